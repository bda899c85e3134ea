"""Warnings about an event itself."""

import re
from collections.abc import Iterator
from datetime import datetime

from foreshow.adapters.calendar import wording
from foreshow.adapters.calendar.edit.change import Change
from foreshow.adapters.calendar.ical import rrules, times
from foreshow.adapters.calendar.ical.model import Entry
from foreshow.adapters.kit import Notice, counted
from foreshow.adapters.mail.message.hidden import smuggled
from foreshow.adapters.mail.preview.contents import about_html, leaks_in
from foreshow.adapters.mail.redaction.sign_ins import find_sign_ins


def cautions(change: Change) -> Iterator[Notice]:
    yield from _about_new_texts(change)
    yield from leaks_in(change.note, "the note")
    if smuggled(change.note):
        yield Notice(code="hidden_text", message="The note holds text that a reader would not see.")
    yield from _about_dates(change)
    yield from _about_replies(change)


def about_text(text: str, place: str, may_be_html: bool, has_new_readers: bool) -> Iterator[Notice]:
    yield from leaks_in(text, place)
    for kind in sorted({each.kind for each in find_sign_ins(text, of_event=True)}) if has_new_readers else ():
        yield Notice(code="secret_in_body", message=f"There seems to be {kind} in {place}.")
    if smuggled(text):
        yield Notice(code="hidden_text", message=f"T{place[1:]} holds text that a reader would not see.")
    elif may_be_html and re.search(r"<\w+[\s>]", text):
        yield from about_html(text)


def _about_new_texts(change: Change) -> Iterator[Notice]:
    before, after = change.focus
    for name in ("title", "location", "description") if after else ():
        if (text := getattr(after, name)) != getattr(before, name, ""):
            yield from about_text(text, f"the {name}", name == "description", has_new_readers=False)


def _about_replies(change: Change) -> Iterator[Notice]:
    def own(entry: Entry) -> list[str]:
        return [guest.response for guest in entry.guests if change.person.is_exactly(guest.address)]

    if change.kind == "respond" and change.aim.scope == "all" and change.old and change.new:
        usual = (own(change.old.main), own(change.new.main), ["pending"])
        if apart := [each for each in change.old.exceptions if own(each) and own(each) not in usual]:
            message = f"This replaces your own answer for {wording.dates(apart, change.person.timezone, 5)}."
            yield Notice(code="exceptions_lost", message=message)


def _about_dates(change: Change) -> Iterator[Notice]:
    zone, old, new = change.person.timezone, change.old, change.new
    if new is None or not change.gained:
        return
    if change.gained[-1].span(zone)[1] < change.now:
        yield Notice(code="in_the_past", message=f"{wording.moment(change.gained[-1].start, zone)} has passed.")
    if odd := [e for e in change.gained if isinstance(e.start, datetime) and times.is_skipped_by_clocks(e.start)]:
        message = f"The clocks skip its time on {wording.day(odd[0].start, zone)}. Some programs drop that date."
        yield Notice(code="odd_dates", message=f"{message} Others, and this preview, put it an hour later.")
    for given in map(rrules.parts, new.rules if change.aim.scope != "one" else ()):
        days = given.get("BYMONTHDAY", "" if "BYDAY" in given else str(new.main.start.day))
        if given["FREQ"] == "MONTHLY" and days in ("29", "30", "31"):
            message = f"Months with fewer than {days} days are skipped. BYMONTHDAY=-1 means each month's last day."
            yield Notice(code="odd_dates", message=message)
        if given["FREQ"] == "YEARLY" and days == "29" and new.main.start.month == 2:
            yield Notice(code="odd_dates", message="It takes place only in leap years.")
    remaining = sum(len(write.after.exceptions) for write in change.writes if write.after)
    if old and change.aim.scope != "one" and (lost := len(old.exceptions) - remaining) > 0:
        message = f"The new dates have no place for {counted(lost, 'occurrence')} that had been moved or edited."
        yield Notice(code="exceptions_lost", message=message)
