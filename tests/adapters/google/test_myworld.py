"""A cross-check against myworld, an emulator that somebody else wrote. It ignores If-Match."""

import pytest

from tests.support.calendars import KIM, TOP, calendar, told
from tests.support.daemon import send, step
from tests.support.myworld import World

pytestmark = pytest.mark.slow

SERIES = {
    "title": "Review",
    "start": "2031-03-17T09:00",
    "end": "2031-03-17T10:00",
    "recurrence": "FREQ=WEEKLY;COUNT=4",
}


@pytest.fixture
def start(myworld, configure, monkeypatch):
    def started(**spec):
        world, owners = World(myworld, **spec), {"mail": "alex", "calendar": "alex", "kim": "kim"}
        accounts = {account: world.account(who, monkeypatch) for account, who in owners.items()}
        return configure(TOP, **accounts).start(), world

    return started


def test_mail_goes_out_is_answered_and_is_filed(start):
    daemon, world = start()
    daemon.run(send(subject="Größe", attachments=[{"name": "a.txt", "base64": "QQ"}]))
    (got,) = world.mail("kim")
    assert (got["Subject"], [each.get_filename() for each in got.iter_attachments()]) == ("Größe", ["a.txt"])
    (item,) = daemon.read("mail.search", account="kim", subject="Größe")
    daemon.run(step("mail.reply", "kim", message=item["id"], text="Thanks"))
    query = {"from": KIM}
    daemon.run(step("mail.label", query=query, add=["Done", "read"]), step("mail.trash", query=query))
    assert ([each["Subject"] for each in world.mail("alex", "TRASH")], daemon.read("mail.search", **query)) == (
        ["Re: Größe"],
        [],
    )
    daemon.run(step("mail.delete", query={"folder": "trash"}))
    assert world.mail("alex", "TRASH") == []


def test_a_send_that_times_out_after_it_went_is_settled_by_reading(start):
    daemon, world = start(
        faults=[{"server": "gmail", "tool": "*drafts.send*", "kind": "timeout_after_commit", "on_call": 1}]
    )
    ended = daemon.run(send())
    assert ([act["answer"] for act in ended["receipt"]["steps"][0]["acts"]], len(world.mail("kim"))) == (
        ["accepted", "none"],
        1,
    )


def test_a_filter_is_made_and_removed(start):
    daemon, _ = start()
    daemon.run(step("mail.create_filter", subject="Invoice", to_folder="archive"))
    (made,) = [each for each in daemon.read("mail.filters") if "Invoice" in each["matches"]]
    daemon.run(step("mail.delete_filter", filter=made["id"]))


def test_a_series_is_booked_edited_answered_and_cancelled(start):
    daemon, world = start()
    plan = daemon.run(calendar("create", **SERIES, guests=[KIM]))
    event = plan["rehearsal"]["would"][0]["id"]
    assert (told(plan), len(world.mail("kim"))) == ([(KIM, "invitation")], 1)
    daemon.run(step("calendar.respond", "kim", event=event, scope="all", response="accepted"))
    daemon.run(calendar("update", event=event, scope="following", occurrence="2031-04-07", start="2031-04-07T13:00"))
    # Unlike Google, it does not list a series' exceptions, so these two cannot be read back.
    daemon.run(calendar("cancel", event=event, scope="one", occurrence="2031-03-24"), expect="diverged")
    daemon.close_incidents()
    move = calendar("update", event=event, scope="one", occurrence="2031-03-17", start="2031-03-18T15:00")
    daemon.run(move, expect="diverged")
    daemon.close_incidents()
    assert world.starts("alex") == world.starts("kim") == ["03-18T15:00", "03-31T09:00", "04-07T13:00"]
    daemon.run(calendar("cancel", event=event, scope="all"))
    assert world.starts("kim") == ["04-07T13:00"]


def test_a_draft_is_sent_and_a_label_is_made_and_removed(start):
    daemon, world = start()
    daemon.run(step("mail.draft", to=KIM, subject="Offer", text="90k"))
    (draft,) = daemon.read("mail.search", folder="drafts", subject="Offer")
    daemon.run(step("mail.send_draft", message=draft["id"]))
    assert [each.get_body().get_content().strip() for each in world.mail("kim")] == ["90k"]
    assert "Offer" not in [each["Subject"] for each in world.mail("alex", "DRAFT")]
    made = daemon.run(step("mail.create_folder", name="Offers"))
    assert "Offers" in [each["name"] for each in world.gmail("labels")["labels"]]
    renamed = daemon.run(step("mail.rename_folder", name="Offers", new_name="Bids"))
    deleted = daemon.run(step("mail.delete_folder", name="Bids"))
    assert {"Offers", "Bids"}.isdisjoint(each["name"] for each in world.gmail("labels")["labels"])
    for each in (deleted, renamed, made):
        daemon.approve(daemon.undo(each))
    assert "Offers" not in [each["name"] for each in world.gmail("labels")["labels"]]


def test_an_event_has_its_options_and_is_found_by_its_guest(start):
    daemon, _ = start()
    once = {name: value for name, value in SERIES.items() if name != "recurrence"}
    plan = daemon.run(calendar("create", **once, optional_guests=[KIM], reminders=[10], busy=False))
    event = plan["rehearsal"]["would"][0]["id"]
    reply = step("calendar.respond", "kim", event=event, response="tentative", note="I may be late.")
    # It does not store a guest's comment, and the read-back notices.
    assert daemon.run(reply, expect="diverged")["receipt"]["did"][0]["after"]["differs_in"] == ["note"]
    (found,) = daemon.read("calendar.list", account="calendar", start="2031-03-01")
    assert [e["id"] for e in daemon.read("calendar.search", account="calendar", guest="kim", start="2031-03-01")] == [
        event
    ]
    assert (found["busy"], found["guests"][0]["optional"], found["guests"][0]["response"]) == (False, True, "tentative")


def test_a_conversation_its_people_and_its_files_are_read(start):
    daemon, _ = start()
    daemon.run(send(subject="Offer", text="Is 95k fine?", attachments=[{"name": "a.txt", "base64": "QQ"}]))
    (waiting,) = daemon.read("mail.search", folder="sent", subject="Offer", unanswered=True)
    (item,) = daemon.read("mail.search", account="kim", folder="all", subject="Offer", has_attachments=True)
    (file,) = daemon.read("mail.get", account="kim", message=item["id"])[0]["attachments"]
    assert daemon.read("mail.attachment", account="kim", message=item["id"], part=file["part"])[0]["text"] == "A"
    daemon.run(step("mail.reply", "kim", message=item["id"], text="Agreed"))
    thread = daemon.read("mail.thread", message=waiting["id"])
    assert [each["snippet"] for each in thread] == ["Is 95k fine?", "Agreed"]
    assert daemon.read("mail.search", folder="sent", subject="Offer", unanswered=True) == []
    assert daemon.read("contacts.search", name="kim")[0]["address"] == KIM
