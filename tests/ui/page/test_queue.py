"""The queue in Chromium: clearing it, approving together, taking back, and what stays in sight."""

from datetime import timedelta

import pytest
from playwright.sync_api import expect

from tests.support import eventually
from tests.support.browser import authenticator, enrol, serious_findings, sign_in
from tests.support.calendars import TOP, GoogleSide, calendar
from tests.support.command import cli
from tests.support.daemon import send, step
from tests.support.mail import letter

KIM = "kim@acme.example"
WIDTHS = {"desktop": 1280, "phone": 340}


@pytest.fixture
def page(phone):
    return phone


def notes(daemon, count):
    """In the order of the queue."""
    return [daemon.propose(send(KIM, f"Note {each}", f"The text of note {each}.")) for each in range(count)][::-1]


def statuses(daemon, plans):
    return [daemon.get(each)["status"] for each in plans]


def row(page, subject):
    return page.locator(".row", has_text=f"“{subject}”")


def resize(page, width):
    page.set_viewport_size({"width": WIDTHS[width], "height": 700})


@pytest.mark.parametrize("width", WIDTHS)
def test_ten_ordinary_mails_are_read_and_cleared_from_the_list_in_one_action(page, daemon, smtp, width):
    plans = notes(daemon, 10)
    resize(page, width)
    sign_in(page, daemon)
    for number in range(10):
        expect(row(page, f"Note {number}").locator(".letter")).to_contain_text(f"The text of note {number}.")
    assert serious_findings(page) == []
    page.get_by_role("button", name="Approve 10 ticked plans").click()
    expect(page.locator(".decided li")).to_have_count(10)
    assert ([daemon.get(each, 60)["status"] for each in plans], len(smtp.deliveries)) == (["completed"] * 10, 10)


@pytest.mark.parametrize("width", WIDTHS)
def test_ten_are_decided_one_by_one_in_eleven_actions(page, daemon, smtp, width):
    plans = notes(daemon, 10)
    resize(page, width)
    sign_in(page, daemon)
    page.get_by_role("link", name="Note 9").click()
    for number in reversed(range(10)):
        expect(page.locator(".rehearsal .letter")).to_contain_text(f"The text of note {number}.")
        if number == 8:
            assert (page.locator(".beside").is_visible(), serious_findings(page)) == (width == "desktop", [])
        page.wait_for_load_state()
        expect(page.get_by_role("button", name="Approve")).to_be_enabled()
        if width == "desktop":
            page.keyboard.press("r" if number == 5 else "a")
        else:
            page.get_by_role("button", name="Reject" if number == 5 else "Approve").click()
    assert [daemon.get(each, 60)["status"] for each in plans] == ["completed"] * 4 + ["rejected"] + ["completed"] * 5
    assert len(smtp.deliveries) == 9


def test_keys_move_and_edit_but_a_word_decides_nothing_and_they_can_be_turned_off(page, daemon):
    plans = notes(daemon, 3)
    resize(page, "desktop")
    sign_in(page, daemon)
    page.keyboard.type("jjx")
    expect(page.get_by_role("button", name="Approve 2 ticked plans")).to_be_visible()
    for key, plan in (("Enter", 1), ("j", 2), ("j", 0), ("k", 2)):
        page.keyboard.press(key)
        page.wait_for_url(plans[plan]["review_url"])
    page.clock.install()
    page.reload()
    page.clock.pause_at(page.evaluate("Date.now() / 1000") + 5)
    page.keyboard.type("ask a friend r")
    page.clock.run_for(2000)
    page.reload()
    page.clock.run_for(2000)
    page.get_by_role("button", name="Turn the keys off").click()
    page.keyboard.press("r")
    page.clock.run_for(2000)
    page.get_by_role("button", name="Turn the keys on").click()
    page.keyboard.type("car")
    expect(page.get_by_role("textbox")).to_have_value("ar")
    page.keyboard.press("Escape")
    page.keyboard.press("e")
    page.clock.run_for(500)
    page.wait_for_url("**/edit")
    assert statuses(daemon, plans) == ["awaiting_approval"] * 3


def test_only_a_row_that_is_whole_and_has_no_warning_can_be_ticked(page, daemon, mailbox):
    file = {"name": "q3.pdf", "base64": "QUJD"}
    daemon.propose(send(KIM, "Plain", bcc="sam@acme.example", attachments=[file]))
    daemon.propose(send("eve@else.example", "Outside"))
    opened = {
        "Long": send(KIM, "Long", "Words. " * 300),
        "Huge": send(KIM, "Huge", "Words.\n" * 20_000),
        "Crowd": send([f"p{each}@acme.example" for each in range(11)], "Crowd"),
        "Drawn": send(KIM, "Drawn", None, html="<p>Hello</p>"),
        "Secret": send(KIM, "Secret", "The password is hunter22"),
        "Gone": step("mail.delete", messages=mailbox.add(letter(subject="Gone"))),
    }
    for each in opened.values():
        daemon.propose(each)
    sign_in(page, daemon)
    assert [(row(page, each).count(), row(page, each).get_by_role("checkbox").count()) for each in opened] == [
        (1, 0)
    ] * len(opened)
    expect(row(page, "Plain").get_by_role("checkbox")).to_be_checked()
    assert all(each in row(page, "Plain").locator(".letter").inner_text() for each in ("sam@acme.example", "q3.pdf"))
    expect(row(page, "Outside").get_by_role("checkbox")).not_to_be_checked()
    expect(row(page, "Outside")).to_contain_text("is outside acme.example")
    assert serious_findings(page) == []


def test_a_meeting_is_shown_whole_and_ticked_but_its_cancellation_is_not(page, configure, google, google_account):
    GoogleSide(google, google_account)
    daemon = configure(TOP, calendar=google_account).start()

    def meeting(title, day, **more):
        return calendar("create", title=title, start=f"2031-03-{day}T11:00", end=f"2031-03-{day}T12:00", **more)

    daemon.run(meeting("Old", 18))
    (old,) = daemon.read("calendar.list", account="calendar", start="2031-03-18", end="2031-03-19")
    daemon.propose(calendar("cancel", event=old["id"]))
    daemon.propose(meeting("Team", 19, guests=[KIM], description="Bring the figures."))
    plan = daemon.propose(meeting("Focus", 20, location="Room 4", description="No calls."))
    sign_in(page, daemon)
    assert [row(page, each).get_by_role("checkbox").count() for each in ("Old", "Team", "Focus")] == [0, 1, 1]
    for title, details in (("Focus", ("Room 4", "No calls.")), ("Team", (KIM, "Bring the figures."))):
        assert all(each in row(page, title).locator(".agenda").inner_text() for each in details)
    assert serious_findings(page) == []
    page.get_by_role("button", name="ticked").click()
    daemon.becomes(plan, "completed")


def test_a_row_says_what_was_asked_for_and_who_edited_it(page, daemon):
    plan = daemon.propose(send(KIM, "Lnuch"), asked="Ask Kim to lunch")
    daemon.tell(plan, "edit", daemon.token("Sam", "approver"), params={"subject": "Lunch"})
    sign_in(page, daemon)
    expect(row(page, "Lunch")).to_contain_text("Ask Kim to lunch")
    expect(row(page, "Lunch")).to_contain_text("Edited by Sam, who changed “subject”")


def test_one_touch_signs_each_digest_and_what_has_changed_is_left_out_and_named(
    phone, configure, account, smtp, tmp_path
):
    daemon = configure('require_passkey = true\nown_domains = ["acme.example"]', mail=account).start()
    authenticator(phone)
    enrol(phone, cli("passkey", "invite", "alex", "--home", daemon.home).stdout.strip())
    plans = notes(daemon, 4)
    phone.goto(daemon.url)
    row(phone, "Note 0").get_by_role("checkbox").uncheck()
    daemon.tell(plans[2], "withdraw", daemon.agent)
    late = daemon.propose(send(subject="Late"))
    expect(phone.locator("#notice")).to_contain_text("The list has changed")
    with phone.expect_request("**/approvals") as sent:
        phone.get_by_role("button", name="Approve 3 ticked plans").click()
    expect(phone.locator(".decided .warning")).to_contain_text("Left out: Sends “Note 1”")
    again = phone.request.post(sent.value.url, form=sent.value.post_data_json)
    assert (again.status, again.text().count("Left out:")) == (200, 1)
    ended = [daemon.get(each, 60) for each in plans[:2]]
    assert (statuses(daemon, [plans[3], late]), len(smtp.deliveries)) == (["awaiting_approval"] * 2, 2)

    first, second = (each["receipt"]["approvals"][0]["passkey"] for each in ended)
    assert (first, first["decision"]["subject"].split()) == (second, [e["rehearsal"]["digest"] for e in plans[:3]])
    key, pinned = (cli(*each, "--home", daemon.home).stdout for each in (["key"], ["passkey", "list", "--json"]))
    (tmp_path / "pins.json").write_text(pinned)
    (tmp_path / "receipt.json").write_bytes(daemon.receipt_file(ended[1]))
    checked = cli("verify", tmp_path / "receipt.json", "--key", key, "--approvers", tmp_path / "pins.json")
    assert "signed by a pinned passkey" in checked.stdout

    form = {"key": phone.locator("[name=key]").first.input_value(), f"plan-{late['id']}": late["rehearsal"]["digest"]}
    asked = {"deed": "approve", "subject": plans[3]["rehearsal"]["digest"]}
    other = phone.evaluate("asked => sign(asked).then(JSON.stringify)", asked)
    answers = [phone.request.post(f"{daemon.url}/approvals", form=form | more) for more in ({}, {"passkey": other})]
    assert ([each.status for each in answers], statuses(daemon, [late])) == ([403, 403], ["awaiting_approval"])


def test_an_approval_is_taken_back_until_the_plan_starts(page, daemon, smtp, pause):
    pause(600)
    plans = notes(daemon, 2)
    sign_in(page, daemon)
    page.get_by_role("button", name="Approve 2").click()
    page.get_by_role("button", name="Take back all 2").click()
    page.get_by_role("link", name="Note 1").click()
    page.get_by_role("button", name="Approve").click()
    expect(page.locator(".decided")).to_contain_text("Approved")
    assert (statuses(daemon, plans), serious_findings(page)) == (["held", "awaiting_approval"], [])
    page.get_by_role("button", name="Take back").click()
    expect(page.locator(".rehearsal.awaiting_approval")).to_contain_text("Note 1")
    assert (daemon.get(plans[0])["consent"]["given"], smtp.senders) == ([], [])

    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_role("button", name="Take back")).to_be_visible()
    daemon.skew = timedelta(seconds=601)
    daemon.becomes(plans[0], "completed")
    page.get_by_role("button", name="Take back").click()
    expect(page.locator("main")).to_contain_text("too late to take the approval back")
    assert len(smtp.deliveries) == 1


def test_an_expired_plan_is_renewed_once_by_the_persons_own_visit_and_never_runs_alone(page, daemon, mailbox):
    plan = daemon.propose(step("mail.label", messages=mailbox.add(letter()), add="read"))
    daemon.set_policy('[[envelope]]\nname = "Tidy"\neffects = ["update mail.message"]\nblast_radius = 2')
    daemon.skew, path = timedelta(days=2), f"/plans/{plan['id']}"
    sign_in(page, daemon)

    def renews(query, site):
        return b"data-renews" in daemon.call("GET", path + query, daemon.approver, Sec_Fetch_Site=site).body

    asked = [("", "none"), ("", "cross-site"), ("", "same-site"), ("?renewed", "same-origin"), ("?earlier", "none")]
    assert ([renews(*each) for each in asked], len(daemon.plans())) == ([True] + [False] * 4, 1)
    page.get_by_role("link", name="Expired").click()
    expect(page.locator(".awaiting_approval .diff")).to_contain_text("read the same")
    fresh = daemon.get(daemon.plans()[0])
    assert fresh["consent"]["because"][1:] == ["A fresh preview of an expired plan always needs a person."]
    page.goto(plan["review_url"])
    assert (page.url, len(daemon.plans())) == (fresh["review_url"], 2)
    page.get_by_role("link", name="the earlier preview").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Preview · Expired")


def test_a_plan_that_became_blocked_stays_in_sight(page, daemon, pause):
    pause(600)
    plan = daemon.propose(send(subject="Barred"))
    sign_in(page, daemon)
    page.get_by_role("button", name="Approve 1").click()
    daemon.becomes(plan, "held")
    daemon.set_policy('[[forbid]]\nname = "No mail"\neffects = ["message"]')
    daemon.skew = timedelta(seconds=601)
    eventually(lambda: statuses(daemon, [plan]) == ["blocked"])
    for each in range(12):
        daemon.propose(send(subject=f"Later {each}"), expect="blocked")
    page = page.context.new_page()  # the first reloads itself for each change, which would cut a visit short
    page.goto(daemon.url)
    expect(page.locator(".plans li").first).to_contain_text("Barred")
    expect(page.locator(".plans li").first).to_contain_text("No mail")


@pytest.mark.parametrize("width", WIDTHS)
def test_correcting_and_editing_are_in_view_beside_the_decision(page, daemon, width):
    plan = daemon.propose(send(text="A line.\n" * 200))
    resize(page, width)
    sign_in(page, daemon)
    page.goto(plan["review_url"])
    for each in (page.get_by_role("textbox"), page.get_by_role("link", name="Edit"), page.locator("button.approve")):
        expect(each).to_be_in_viewport(ratio=1)


def test_next_skips_a_plan_that_waits_only_for_someone_else(page, daemon):
    daemon.set_policy('[[require]]\nname = "Two"\npeople = 2')
    plans = notes(daemon, 3)
    daemon.begin(plans[1])
    sign_in(page, daemon)
    assert row(page, "Note 1").get_by_role("checkbox").count() == 0
    page.get_by_role("link", name="Note 2").click()
    page.get_by_role("button", name="Approve").click()
    expect(page.locator(".decided")).to_contain_text("Needs another approver")
    expect(page.locator(".lead")).to_contain_text("Note 0")
    page.goto(plans[1]["review_url"])
    page.get_by_role("button", name="Take back").click()
    expect(page.get_by_role("button", name="Approve, as one of 2")).to_be_visible()


def test_the_queue_has_pages_and_a_looping_agent_hides_no_other(page, daemon):
    daemon.propose(send(subject="Other"), token=daemon.token("Helper", "agent"))
    notes(daemon, 21)
    sign_in(page, daemon)
    assert (page.locator(".row").count(), "Other" in page.locator(".row").first.inner_text()) == (20, True)
    page.get_by_role("link", name="Next page").click()
    expect(page.locator(".row .open")).to_contain_text(["Note 1", "Note 0"])
    assert daemon.call("GET", "/?start=-1", daemon.approver).status == 422
