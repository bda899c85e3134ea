"""Recording the answer that a guest has mailed to the owner (RFC 5546, section 3.2.3)."""

from dataclasses import replace
from datetime import datetime

from foreshow.adapters.calendar.actions.mailed_invitations import UNDATED, Mailed, counterpart
from foreshow.adapters.calendar.backend import Calendar
from foreshow.adapters.calendar.edit import edits
from foreshow.adapters.calendar.edit.change import Change
from foreshow.adapters.calendar.edit.target import Aim, aim
from foreshow.adapters.calendar.ical import parsing
from foreshow.adapters.calendar.ical.model import Entry, Event, Write
from foreshow.adapters.calendar.ical.times import key
from foreshow.adapters.calendar.params import RespondParams
from foreshow.adapters.kit import Blocked


def recording(mailed: Mailed, held: Event | None, params: RespondParams, calendar: Calendar, now: datetime) -> Change:
    """Work out the change that puts a guest's answer into the owner's event."""
    if held is None or not edits.is_organizer(held, calendar.person):
        raise Blocked("not_organizer", "That mail is a guest's reply, and not to a meeting of yours.", "message")
    if held.main.private:
        raise Blocked("private_event", "The event is private, so an agent cannot record its guests' answers.", "event")
    if not calendar.tells_nobody(Write(held, held)):
        problem = "This provider lets only guests give their answers."
        raise Blocked("unsupported", f"{problem} mail.attachment shows what the mail says.", "message")
    if params.note or mailed.event.entries[1:]:
        problem = "A guest's reply is recorded with no `note`, and only if it is for one date or the whole event."
        raise Blocked("unsupported", problem, "message")
    (said,) = mailed.event.entries
    own = counterpart(said, held)
    if own is None or _is_outdated(said, own, calendar):
        problem = "That reply is for an earlier time or version of the event."
        raise Blocked("changed_since", f"{problem} Ask the guest to answer again.", "message")
    asked = aim(held, params, calendar.person.timezone) if params.scope else None
    if asked and (asked.scope == "following" or (asked.occurrence if asked.scope == "one" else held.main) != own):
        problem = "That reply is for other dates than `scope` and `occurrence` name."
        raise Blocked("bad_params", f"{problem} Leave them out.", "scope")
    answer = next((each.response for each in said.guests if each.key == mailed.sender), None)
    if answer is None or mailed.sender not in {each.key for each in own.guests}:
        problem = f"The mail is from {mailed.sender}, who is not a guest, or does not give their own answer."
        raise Blocked("not_a_guest", problem, "message")
    if answer != params.response:
        raise Blocked("bad_params", f"The answer of {mailed.sender} in that mail is {answer}.", "response")

    def answered(entry: Entry) -> Entry:
        return replace(
            entry, guests=tuple(e._replace(response=answer) if e.key == mailed.sender else e for e in entry.guests)
        )

    if said.replaces:
        aimed, after = Aim("one", own), edits.with_exception(held, answered(own)) if answered(own) != own else held
    else:
        # An answer to the series does not cover a date that has been moved, or that has an answer of its own.
        usual = [each.response for each in own.guests if each.key == mailed.sender]

        def follows(entry: Entry) -> bool:
            is_in_place = key(entry.start) == key(entry.replaces or entry.start)
            return is_in_place and [each.response for each in entry.guests if each.key == mailed.sender] == usual

        aimed, after = Aim("all", None), held.with_entries(lambda each: answered(each) if follows(each) else each)
    return Change("update", aimed, [Write(held, after)], calendar.person, now, ("replies",))


def _is_outdated(said: Entry, own: Entry, calendar: Calendar) -> bool:
    """Go by the reply's time if it has one, since a SEQUENCE also rises with changes that ask for no new answer."""
    if said.source.first("DTSTART") and not said.source.first(UNDATED):
        has_end = said.source.first("DTEND") or said.source.first("DURATION")
        return key(said.start) != key(own.start) or bool(has_end and key(said.end) != key(own.end))
    return parsing.sequence(said.source) < calendar.sequence(own)
