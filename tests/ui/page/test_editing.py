"""Editing a plan in Chromium."""

from base64 import b64encode
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect
from pydantic import SecretStr

from foreshow.adapters.kit import Given
from foreshow.contracts.plan.edits import OpenStep
from foreshow.ui.page.edit_form import Form
from tests.support.browser import serious_findings, sign_in
from tests.support.calendars import KIM, TOP, GoogleSide, calendar
from tests.support.daemon import send
from tests.support.mail import letter, parsed

PRIYA = "priya@northwind.example"


def opened(page, daemon, plan):
    sign_in(page, daemon)
    page.goto(plan["review_url"])


def press(page, name, then, role="button"):
    page.get_by_role(role, name=name).click()
    expect(page.get_by_role("heading", level=1).first).to_have_text(then, timeout=60_000)


def newest(daemon):
    return daemon.get(daemon.plans()[0])


def test_a_typo_is_fixed_and_a_file_swapped_and_nothing_else_changes(phone, daemon, smtp, tmp_path):
    files = [{"name": name, "base64": b64encode(name.encode()).decode()} for name in ("old.txt", "kept.txt")]
    text = "\nDear <b>Kim</b>,\n\nsee you ☃ then.\n"
    opened(phone, daemon, daemon.propose(send(subject="Lnuch", text=text, attachments=files)))
    press(phone, "Edit", "Edit", "link")
    assert serious_findings(phone) == []
    phone.get_by_label("Subject").fill("Lunch")
    phone.get_by_label("Cc", exact=True).fill("bob at acme")
    phone.get_by_label("Remove old.txt").check()
    (tmp_path / "new.txt").write_text("New")
    phone.get_by_label("Attach files").set_input_files(tmp_path / "new.txt")
    phone.get_by_role("button", name="Preview the edit").click()
    expect(phone.get_by_role("alert")).to_contain_text("Cc:")
    expect(phone.get_by_label("Subject")).to_have_value("Lunch")
    phone.get_by_label("Cc", exact=True).fill("")
    press(phone, "Preview the edit", "Preview")
    assert [each["fields"] for each in newest(daemon)["edits"]] == [["attachments", "subject"]]
    daemon.approve(newest(daemon))
    message = parsed(smtp.deliveries[0].data)
    assert (message["Subject"], [e.get_filename() for e in message.iter_attachments()]) == (
        "Lunch",
        ["kept.txt", "new.txt"],
    )


def test_a_wrong_address_is_mended_and_sent_in_three_actions(phone, daemon, smtp, mailbox):
    mailbox.add(letter("alex@acme.example", to=PRIYA), "Sent")
    daemon.propose(send("priya@northwnd.example"))
    sign_in(phone, daemon)
    phone.get_by_role("link", name="priya@northwnd.example").click()
    press(phone, f"Use {PRIYA}", "Preview")
    expect(phone.get_by_text("Edited by")).to_be_visible()
    phone.get_by_role("button", name="Approve").click()
    daemon.becomes(daemon.plans()[0], "completed")
    assert [each.recipients for each in smtp.deliveries] == [[PRIYA]]


def test_words_open_the_form_filled_in_for_every_step(phone, configure, account, smtp, google, google_account):
    GoogleSide(google, google_account)
    daemon = configure(TOP, mail=account, calendar=google_account).start()
    meeting = calendar("create", title="Plans", start="2031-03-20T11:00", end="2031-03-20T12:00", guests=[KIM])
    opened(phone, daemon, daemon.propose(send(text="It is on Thursday."), meeting))
    phone.get_by_label("Not quite right?").fill("change Thursday to Friday")
    press(phone, "Correct it", "Edit")
    expect(phone.get_by_label("Start")).to_have_value("2031-03-21T11:00")
    phone.get_by_label("End", exact=True).fill("2031-03-21T13:00")
    press(phone, "Preview the edit", "Preview")
    assert [each["fields"] for each in newest(daemon)["edits"]] == [["text"], ["end", "start"]]
    assert ("It is on Friday." in (shown := phone.inner_text("main")), "13:00" in shown) == (True, True)


def test_other_words_go_back_to_the_agent(phone, daemon):
    opened(phone, daemon, plan := daemon.propose(send()))
    phone.get_by_label("Not quite right?").fill("make it friendlier")
    press(phone, "Correct it", "That was not understood")
    press(phone, "Ask the agent to revise it", "Preview · Sent back")
    assert daemon.get(plan)["reason"] == "make it friendlier"


class Item(Given):
    id: str
    quantity: int = 1


class Order(Given):
    items: list[Item]
    express: bool = False
    at: str | None = None
    pin: SecretStr | None = None
    after: str | None = None
    more: dict = {}


ORDER = {
    "items": [{"id": "tea", "quantity": 2}, {"id": "jam"}],
    "at": "2031-03-20T09:00:30Z",
    "pin": "4711",
    "after": {"from_step": "one", "field": "id"},
    "more": {"Size": 20, "Tags": [{"Key": "a"}], "Empty": [], "Odd": " a\r\nb\0", "Null": None}
    | {"Lines": [" a", 1], "Texts": ["a\nb", "", None, "c"]},
}


def leaves(fields, path=""):
    for each in fields:
        yield f"{path}{each.key}", each
        yield from leaves(each.parts, f"{path}{each.key}.")


@pytest.mark.parametrize(
    ("typed", "changed"),
    [
        ({}, {}),
        ({"items.1.quantity": " 3 "}, {"items": [{"id": "tea", "quantity": 3}, {"id": "jam"}]}),
        ({"items.1": None, "items.3.id": "oats"}, {"items": [{"id": "jam"}, {"id": "oats"}]}),
        ({"express": "yes", "at": "2031-07-01T09:00"}, {"express": True, "at": "2031-07-01T07:00+00:00"}),
        ({"more.Size": "40"}, {"more": ORDER["more"] | {"Size": 40}}),
        ({"more.Lines": " a\n1\nb"}, {"more": ORDER["more"] | {"Lines": [" a", 1, "b"]}}),
        ({"more.Texts.4": "d"}, {"more": ORDER["more"] | {"Texts": ["a\nb", "", None, "d"]}}),
        ({"pin": "0", "after": "x"}, {}),
    ],
)
def test_a_plugins_form_gives_back_exactly_what_was_not_touched(typed, changed):
    step = OpenStep(id="s", account="a", action="a.b", params=ORDER, takes=Order.model_json_schema(), files=())
    form = Form("p", step, ORDER, ZoneInfo("Europe/Berlin"))
    fields = dict(leaves(form.fields))
    assert ("4711" in repr([each.shown for each in fields.values()]), fields["at"].shown) == (False, "2031-03-20T10:00")
    sent = {each.name: each.shown.replace("\0", "\ufffd") for each in fields.values()}
    sent |= {fields[key].name + (".remove" if text is None else ""): text for key, text in typed.items()}
    assert form.read(sent) == ORDER | changed


@pytest.mark.parametrize(("typed", "value"), [("final-copy", "final-copy"), ("20", 20), ('["a"]', ["a"])])
@pytest.mark.parametrize("given", [{}, {"more": {"Size": 1}}])
def test_a_parameter_can_be_added_where_the_schema_lists_none(given, typed, value):
    step = OpenStep(id="s", account="a", action="a.b", params=given, takes=Order.model_json_schema(), files=())
    form = Form("p", step, given, ZoneInfo("UTC"))
    name = dict(leaves(form.fields))["more"].name
    assert form.read({}) == given
    assert form.read({f"{name}.key": "New", f"{name}.value": typed}) == {"more": given.get("more", {}) | {"New": value}}
