"""Attachments, colours, guests' rights, out-of-office events, searches by text, and the list of calendars."""

import json

import icalendar
import pytest
from pydantic import ValidationError

from foreshow.adapters.calendar.params import CreateParams
from tests.adapters.calendar.test_mailing import received
from tests.adapters.calendar.test_options import SLOT, on_google, rows
from tests.support.calendars import KIM, TOP, Dav, calendar, ics, resources, vevent
from tests.support.outlook import but_outlook

DECK, NOTES = (
    "https://files.acme.example/deck?a=1,2;b",
    "https://docs.google.com/document/d/1aB3dE5fG7hI9jK1lM3nO5pQ7rS9tU1vW3xY5z/edit",
)
on_radicale = pytest.mark.parametrize("side", ["radicale"], indirect=True)


def held(side):
    """The links and the colour of each event and exception, as the server holds them."""
    if isinstance(side, Dav):
        parts = (each for text in side.texts() for each in icalendar.Calendar.from_ical(text).walk("VEVENT"))
        links = ((each.get("ATTACH", []), each.get("COLOR")) for each in parts)
        return [([*map(str, each if isinstance(each, list) else [each])], color) for each, color in links]
    return [
        (
            [e["fileUrl"] for e in each.get("attachments", ())],
            {"11": "red", "9": "blue", None: None}[each.get("colorId")],
        )
        for each in side.google.calendar.events.values()
    ]


def listed(daemon, read="list", **more):
    return daemon.read(f"calendar.{read}", account="calendar", start="2031-03-04", **more)


@but_outlook
def test_links_and_colours_are_set_read_cleared_and_undone(daemon, side, run):
    booked = run(calendar("create", title="Review", **SLOT, attachments=DECK, color="Red", guests=[KIM]))
    assert resources(booked)[0]["summary"].endswith(f"; coloured red; {DECK} attached.")
    event = resources(booked)[0]["id"]
    assert rows(run(calendar("update", event=event, attachments=[DECK, NOTES])))["Attachments"] == f"{DECK}, {NOTES}"
    (item,) = listed(daemon)
    assert ([each["url"] for each in item["attachments"]], item["color"]) == held(side)[0] == ([DECK, NOTES], "red")
    cleared = run(calendar("update", event=event, clear=["attachments", "color"]))
    assert held(side) == [([], None)]
    run(undoing=cleared)
    assert held(side) == [([DECK, NOTES], "red")]


@but_outlook
def test_every_date_of_a_series_gets_them(side, run):
    event = side.add(
        "Review", SLOT["start"], rule="FREQ=WEEKLY;COUNT=3", moved={"2031-03-11T15:00": "2031-03-12T15:00"}
    )
    done = run(calendar("update", event=event, scope="all", attachments=[NOTES], color="blue"))
    assert held(side) == [([NOTES], "blue")] * 2
    run(undoing=done)
    assert held(side) == [([], None)] * 2
    run(calendar("update", event=event, scope="one", occurrence="2031-03-12", attachments=[NOTES]))
    cleared = run(calendar("update", event=event, scope="all", clear=["attachments"]))
    assert resources(cleared)[0]["summary"].endswith(f"{NOTES} no longer attached.")


@on_radicale
def test_guests_are_mailed_links_but_no_stored_file_and_no_colour(configure, side, account, smtp):
    daemon = configure(TOP, mail=account, calendar=side.account).start()
    file = "ATTACH;FILENAME=pay.txt;ENCODING=BASE64;VALUE=BINARY:c2VjcmV0"
    side.put("e", ics(vevent("e", "DTSTART:20310304T140000Z", "DURATION:PT1H", file)))
    daemon.run(calendar("update", event="e", attachments=[NOTES], add_guests=[KIM]))
    daemon.run(calendar("update", event="e", color="red"))
    ((_, _, (sent,)),) = received(smtp.deliveries)
    assert sent["ATTACH"] == NOTES
    daemon.run(calendar("update", event="e", clear=["attachments"]))
    assert (listed(daemon)[0]["attachments"], "c2VjcmV0" in side.texts()[0]) == (
        [{"name": "pay.txt", "url": None}],
        True,
    )


@on_radicale
def test_secrets_and_private_attachments_are_neither_read_nor_found(daemon, side):
    link = "https://acme.example/reset-password?token=Zk93jd8Hs72kLq01Mn54Xc"
    texts = "LOCATION:Café Nord", "DESCRIPTION:Bring the budget. Your verification code is 481516.", f"ATTACH:{link}"
    side.put("a", ics(vevent("a", "SUMMARY:Open", "DTSTART:20310304T140000Z", *texts)))
    side.put("b", ics(vevent("b", "CLASS:PRIVATE", "DTSTART:20310305T140000Z", *texts, f"ATTACH:{NOTES}")))
    assert not any(each in json.dumps(listed(daemon)) for each in ("Zk93", NOTES))
    for words, found in {"cafe BUDGET open": ["a"], "4815": [], "Zk93": [], "docs.google": [], "busy": []}.items():
        assert [each["id"] for each in listed(daemon, "search", text=words)] == found
    assert daemon.problem(calendar("update", event="b", clear=["attachments"]))["code"] == "private_event"


@on_radicale
def test_an_undo_does_not_reveal_what_was_attached_while_private(daemon, side):
    event = side.add("Review", SLOT["start"])
    done = daemon.run(calendar("update", event=event, private=True))
    side.put(event, side.texts()[0].replace("CLASS:PRIVATE", f"CLASS:PRIVATE\r\nATTACH:{NOTES}"))
    undo = daemon.tell(done, "undo").json
    assert (undo["problems"][0]["code"], NOTES in json.dumps(undo)) == ("changed_since", False)


@pytest.mark.parametrize(
    "given",
    [
        {"attachments": "file:///etc/passwd"},
        {"attachments": "https://acme.example@else.example/"},
        {"attachments": "https://acme.example/reset-password?token=Zk93jd8Hs72kLq01Mn54Xc"},
        {"color": "mauve"},
        {"guests_can": ["nothing", "edit"]},
        {"auto_decline": True},
    ],
)
def test_bad_values_are_refused(given):
    with pytest.raises(ValidationError):
        CreateParams.model_validate({"title": "T", **SLOT, **given})


@on_radicale
def test_caldav_refuses_what_it_cannot_do(daemon):
    for given in (
        {"kind": "focus_time"},
        {"guests_can": "nothing"},
        {"guests_can": ["invite", "see_guests"]},
        {"guests_can": []},
    ):
        assert daemon.problem(calendar("create", title="T", **SLOT, **given))["code"] == "unsupported"


@on_google
def test_guests_rights_are_set_and_undone(daemon, side, run):
    def rights():
        (event,) = side.google.calendar.events.values()
        return [event[f"guestsCan{each}"] for each in ("SeeOtherGuests", "InviteOthers", "Modify")]

    booked = run(calendar("create", title="Talk", guests=[KIM], guests_can="nothing", **SLOT))
    assert "guests can not see the guest list or invite others or edit" in resources(booked)[0]["summary"]
    assert (rights(), listed(daemon)[0]["guests_can"]) == ([False] * 3, ["nothing"])
    opened = run(calendar("update", event=resources(booked)[0]["id"], guests_can=["edit"]))
    assert rights() == [True] * 3
    run(undoing=opened)
    assert rights() == [False] * 3


@on_google
def test_an_out_of_office_event_says_that_it_declines(daemon, side, run):
    away = {"title": "Away", "start": "2031-03-04", "kind": "out_of_office"}
    assert "it declines no invitations" in resources(daemon.propose(calendar("create", **away)))[0]["summary"]
    assert daemon.problem(calendar("create", **away, guests=[KIM]))["code"] == "unsupported"
    booked = run(calendar("create", **away, auto_decline=True))
    ((name, event),) = side.google.calendar.events.items()
    assert (event["eventType"], event["start"]["dateTime"]) == ("outOfOffice", "2031-03-04T00:00:00+01:00")
    assert event["outOfOfficeProperties"] == {"autoDeclineMode": "declineOnlyNewConflictingInvitations"}
    assert (listed(daemon)[0]["kind"], listed(daemon)[0]["auto_decline"]) == ("out_of_office", True)
    for plan in (booked, run(calendar("update", event=name, end="2031-03-06T00:00"))):
        assert "it declines new invitations for that time" in resources(plan)[0]["summary"]
        assert [e["may_hide"] for e in plan["rehearsal"]["would"] if e["kind"] == "unknown"] == [["message"]]
    side.google.calendar.edit(name, outOfOfficeProperties={"autoDeclineMode": "declineAllConflictingInvitations"})
    assert daemon.problem(calendar("update", event=name, end="2031-03-09T00:00"))["code"] == "unsupported"


def calendars(daemon):
    return [tuple(each.values()) for each in daemon.read("calendar.calendars", account="calendar")]


@on_google
def test_googles_calendars_are_listed(daemon, side):
    side.google.calendar.add_calendar("Family")
    side.google.calendar.add_calendar("Holidays", accessRole="reader")
    assert calendars(daemon)[1:] == [("Family", True, False, None, True), ("Holidays", False, False, None, False)]
    assert calendars(daemon)[0][1:] == (True, True, None, True)


@on_radicale
def test_a_calendar_that_the_policy_closes_is_not_listed(configure, side):
    side.ask("MKCALENDAR", f"/{side.user}/home/")
    home = side.account | {"url": side.account["url"].replace("/work/", "/home/")}
    daemon = configure(TOP, calendar=side.account, home=home).start()
    assert [(name[-4:], *rest) for name, *rest in calendars(daemon)] == [
        ("work", True, True, None, True),
        ("home", True, False, "home", True),
    ]
    daemon.set_policy('[[forbid]]\nname = "Closed"\nagents = ["assistant"]\naccounts = ["home"]')
    assert len(calendars(daemon)) == 1
