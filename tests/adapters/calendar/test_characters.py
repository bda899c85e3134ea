"""Characters that a calendar server cannot store, or cannot list once it has stored them."""

import pytest
from pydantic import ValidationError

from foreshow.adapters.calendar.params import CancelParams, CreateParams, UpdateParams
from tests.adapters.calendar.test_mailing import UID, invitation
from tests.support.calendars import KIM, TOP, calendar
from tests.support.outlook import but_outlook


@pytest.mark.parametrize("character", ["\x00", "\x1b", "\x7f", "\ufffe", "\uffff"])
def test_every_text_refuses_them(character):
    text, named = f"a{character}b", f'"a{character}b" <{KIM}>'
    fields = dict.fromkeys(("title", "location", "description"), text)
    fields |= dict.fromkeys(("guests", "optional_guests", "rooms"), named)
    cases = [(CreateParams, {"title": "T", "start": "2031-03-04", name: value}) for name, value in fields.items()]
    cases += [(UpdateParams, {"event": "e", name: value}) for name, value in (fields | {"add_guests": named}).items()]
    for kind, given in [*cases, (CancelParams, {"event": "e", "note": text}), (CancelParams, {"event": text})]:
        with pytest.raises(ValidationError):
            kind.model_validate(given)


@but_outlook
def test_a_mailed_invitation_is_cleaned_of_them(configure, side, account, mailbox):
    daemon = configure(TOP, mail=account, calendar=side.account).start()
    message = mailbox.add(invitation("LOCATION:a\x00b\x1bc\uffffd\re", "DESCRIPTION:f\x0bg"))
    daemon.run(calendar("respond", event=UID, response="accepted", message=message))
    (item,) = daemon.read("calendar.list", account="calendar", start="2031-03-04")
    assert (item["location"], item["description"]) == ("a b c d e", "f g")


@pytest.mark.parametrize("side", ["radicale"], indirect=True)
def test_one_that_another_program_stored_does_not_hide_the_calendar(daemon, side):
    side.add("a\uffffb", "2031-03-04")
    assert [each["title"] for each in daemon.read("calendar.list", account="calendar", start="2031-03-04")] == ["a b"]
