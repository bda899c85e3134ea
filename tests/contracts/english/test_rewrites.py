"""Words that ask for a change, read into new parameters."""

from datetime import date, datetime, time
from zoneinfo import ZoneInfo

import pytest

from foreshow.adapters.calendar.params import CreateParams, UpdateParams
from foreshow.adapters.mail.params import SendParams
from foreshow.adapters.stripe.params import ChargeParams
from foreshow.adapters.ucp.buying import BuyParams
from foreshow.contracts.corrections.remedies import with_address
from foreshow.contracts.english import rewrites
from foreshow.contracts.plan.edits import OpenStep

KIM, RAJ = "Kim Lee <kim@acme.example>", "raj@acme.example"
PDF, SHEET = {"name": "Q3 report.pdf", "base64": ""}, {"message": "INBOX/1/2", "part": "2"}
PEOPLE = {"raj": [RAJ], "sam": ["sam@acme.example", "sam@else.example"]}


def opened(model, params, files=()):
    return OpenStep(
        id=model.__name__, account="a", action="a.b", params=params, takes=model.model_json_schema(), files=files
    )


MAIL = opened(
    SendParams,
    {
        "to": [KIM],
        "subject": "Thursday",
        "text": "Shall we meet on Thursday at 3pm? It is 90k.",
        "attachments": [PDF, SHEET],
    },
    ("Q3 report.pdf", "figures.xlsx"),
)
MEETING = opened(
    CreateParams, {"title": "Plans", "start": "2031-03-20T11:00", "end": "2031-03-20T12:30", "guests": [KIM]}
)
CHARGE = opened(ChargeParams, {"customer": "cus_90", "amount": "90.00", "currency": "usd"})
ORDER = opened(BuyParams, {"items": [{"id": "tea", "quantity": 2}]})
FRIDAY = {"start": "2031-03-21T11:00", "end": "2031-03-21T12:30"}
ON_FRIDAY = {"subject": "Friday", "text": "Shall we meet on Friday at 3pm? It is 90k."}


def read(text, *steps, today=date(2031, 3, 17)):
    now = datetime.combine(today, time(9), ZoneInfo("Europe/Berlin"))
    return rewrites.read(text, steps, lambda name: PEOPLE.get(name.lower(), []), now)


@pytest.mark.parametrize(
    ("step", "text", "params"),
    [
        (MAIL, "change Thursday to Friday", ON_FRIDAY),
        (MAIL, "friday, not thursday", {"subject": "Friday", "text": "Shall we meet on Friday at 3pm? It is 90k."}),
        (MAIL, "Please replace “Thursday” with “Friday”.", ON_FRIDAY),
        (MAIL, "90k should be 95k", {"text": "Shall we meet on Thursday at 3pm? It is 95k."}),
        (MAIL, "cc Raj", {"cc": [RAJ]}),
        (MAIL, "copy Raj in please", {"cc": [RAJ]}),
        (MAIL, "put raj and eve@else.example on bcc", {"bcc": [RAJ, "eve@else.example"]}),
        (MAIL, "also send it to Raj", {"to": [KIM, RAJ]}),
        (MAIL, "send it to Raj instead", {"to": [RAJ]}),
        (MAIL, "Raj instead of Kim", {"to": [RAJ]}),
        (MAIL, "without the pdf", {"attachments": [SHEET]}),
        (MAIL, "don't attach the spreadsheet", {"attachments": [PDF]}),
        (MAIL, "drop the report", {"attachments": [SHEET]}),
        (MAIL, "no attachments", {"attachments": []}),
        (MAIL, "change the subject to Lunch and learn", {"subject": "Lunch and learn"}),
        (MAIL, "subject: Are you coming too?", {"subject": "Are you coming too?"}),
        (MAIL, "Subject: Re: plans", {"subject": "Re: plans"}),
        (MAIL, "cc Raj and change Thursday to Friday", {"cc": [RAJ], **ON_FRIDAY}),
        (MEETING, "change Thursday to Friday", FRIDAY),
        (MEETING, "move it to Friday", FRIDAY),
        (MEETING, "change 20 March to March 21st", FRIDAY),
        (MEETING, "move it to tomorrow at 9am", {"start": "2031-03-18T09:00", "end": "2031-03-18T10:30"}),
        (MEETING, "move it to next Monday", {"start": "2031-03-24T11:00", "end": "2031-03-24T12:30"}),
        (MEETING, "make it 3pm", {"start": "2031-03-20T15:00", "end": "2031-03-20T16:30"}),
        (MEETING, "Friday at 9:30 instead", {"start": "2031-03-21T09:30", "end": "2031-03-21T11:00"}),
        (MEETING, "2pm instead of 11am", {"start": "2031-03-20T14:00", "end": "2031-03-20T15:30"}),
        (MEETING, "invite Raj too", {"guests": [KIM, RAJ]}),
        (MEETING, "call it Budget review", {"title": "Budget review"}),
        (MEETING, "set the room to 4B", {"location": "4B"}),
        (opened(UpdateParams, {"event": "x", "title": "New"}), "add Raj", {"add_guests": [RAJ]}),
        (CHARGE, "change 90 to 75.50", {"amount": "75.5"}),
        (CHARGE, "make it $1,200", {"amount": "1200"}),
        (ORDER, "make it three", {"items": [{"id": "tea", "quantity": "3"}]}),
    ],
)
def test_words_fill_in_the_parameters(step, text, params):
    found = read(text, step)
    assert ([each.params for each in found.changes], found.notes) == ([params], [])


@pytest.mark.parametrize(
    ("step", "text"),
    [
        (MAIL, "make it friendlier"),
        (MAIL, "nobody outside the company"),
        (MAIL, "change Monday to Friday"),
        (opened(SendParams, {"to": [KIM], "text": "Hi Kim, thanks."}), "move Kim to bcc"),
        (MAIL, "add a line about the budget for next year"),
        (MEETING, "change Monday to Friday"),
        (CHARGE, "make it €75"),
        (CHARGE, "make it 1.500"),
        (opened(SendParams, None), "cc Raj"),
    ],
)
def test_other_words_fill_in_nothing(step, text):
    assert read(text, step) == rewrites.Rewrite()


def test_a_day_changes_in_every_step_and_never_moves_into_the_past():
    assert [each.params for each in read("change Thursday to Friday", MAIL, MEETING).changes] == [ON_FRIDAY, FRIDAY]
    (change,) = read("move it to Monday", MEETING, today=date(2031, 3, 19)).changes
    assert change.params["start"] == "2031-03-24T11:00"


def test_what_could_not_be_filled_in_is_said():
    found = read("cc Sam, bcc Zoe; make it shorter; without the pdf", MAIL)
    assert [each.params for each in found.changes] == [{"attachments": [SHEET]}]
    assert ["sam@else.example" in found.notes[0], "Zoe" in found.notes[1], "shorter" in found.notes[2]] == [True] * 3


def test_an_address_is_replaced_in_lists_and_not_in_prose_or_within_another():
    params = {
        "to": "Kim <KIM@acme.exmple>, akim@acme.exmple",
        "subject": "Ask kim@acme.exmple",
        "cc": ["kim@acme.exmple.org"],
    }
    assert with_address(params, "kim@acme.exmple", "kim@acme.example") == {"to": "kim@acme.example, akim@acme.exmple"}


@pytest.mark.parametrize(
    ("words", "name", "before", "after"),
    [
        ("change 90 to 95", "text", "$90, 90.50, 1.90, 2:90 or 90.", "$95, 90.50, 1.90, 2:90 or 95."),
        ("change may to june", "text", "In may: https://x.example/may", "In june: https://x.example/may"),
        ("change Jo to Al", "text", "Jo is jo@acme.example", "Al is jo@acme.example"),
        ("change jo@x.example to al@x.example", "text", "Ask jo@x.example", "Ask al@x.example"),
        ("change Monday to Friday", "text", "On Monday.\n> When?", "On Friday.\n> When?"),
        ("change amp to R&D", "html", '<p id="amp">amp &amp; so</p>', '<p id="amp">R&amp;D &amp; so</p>'),
    ],
)
def test_a_swap_changes_whole_words_and_leaves_numbers_links_and_markup_intact(words, name, before, after):
    assert [each.params for each in read(words, opened(SendParams, {name: before})).changes] == [{name: after}]


@pytest.mark.parametrize(
    ("words", "start", "moved"),
    [
        ("make it 3pm", "2031-03-20T10:00Z", "2031-03-20T14:00+00:00"),
        ("change 11am to 2pm", "2031-03-20T10:00Z", "2031-03-20T13:00+00:00"),
        ("move it to Sunday", "2031-03-27T11:00+01:00", "2031-03-30T11:00+02:00"),
        ("make it 00:00", "2031-03-20T11:00", "2031-03-20T00:00"),
    ],
)
def test_a_time_in_words_is_on_the_owners_clock(words, start, moved):
    assert [each.params for each in read(words, opened(UpdateParams, {"start": start})).changes] == [{"start": moved}]
