"""The Graph stand-in's mail and calendar, behind the questions that the shared suites ask of every back end."""

from datetime import date, datetime

import pytest
from tzlocal.windows_tz import tz_win

from foreshow.demo.microsoft.events import DAYS
from foreshow.demo.microsoft.odata import recipient
from tests.support.calendars import ALL_TIME, BERLIN, _end, shown, when
from tests.support.mail import OWNER, Mailbox

_ANSWERS = {"needs-action": "none", "tentative": "tentativelyAccepted"}
_SHOWN = {"none": "pending", "tentativelyAccepted": "tentative"}

# For the steps that Outlook refuses, as its own tests show.
but_outlook = pytest.mark.parametrize("side", ["radicale", "xandikos", "google_side"], indirect=True)


class OutlookBox(Mailbox):
    PLACES = {"INBOX": "inbox", "Sent": "sentitems", "Drafts": "drafts", "Trash": "deleteditems"}
    PLACES |= {"Archive": "archive", "Junk": "junkemail", "Spam": "junkemail"}

    def __init__(self, graph):
        self.mail = graph.mail

    def add(self, raw, folder="INBOX", flags=(), when=None):
        state = {"isRead": "\\Seen" in flags, "categories": [each for each in flags if each[0] != "\\"]}
        state |= {"flag": {"flagStatus": "flagged" if "\\Flagged" in flags else "notFlagged"}}
        state |= {"@answered": "\\Answered" in flags}
        return self.mail.add(raw, self.PLACES.get(folder) or self._id(folder), when, **state)

    def create_folder(self, name):
        parent, _, leaf = name.rpartition("/")
        if name not in self.PLACES:
            self.mail.add_folder(leaf, *([self._id(parent)] if parent else []))

    def remove(self, message_id):
        del self.mail.messages[message_id]

    def move(self, message_id, folder):
        self.mail.messages[message_id].folder = self._id(folder)

    def names(self):
        def path(folder):
            parent, name = self.mail.folders[folder]
            return f"{path(parent)}/{name}" if parent in self.mail.folders else name

        return {path(each): each for each in self.mail.folders}

    def held(self, folder="INBOX"):
        def flags(state):
            marks = {"\\Seen": state["isRead"], "\\Flagged": state["flag"]["flagStatus"] == "flagged"}
            return {*filter(marks.get, marks), *(["\\Draft"] if state["isDraft"] else []), *state["categories"]}

        return [
            (each.raw, flags(each.state)) for each in self.mail.messages.values() if each.folder == self._id(folder)
        ]

    def _id(self, folder):
        return self.mail.known[self.PLACES[folder]] if folder in self.PLACES else self.names()[folder]


class OutlookSide:
    mails = True

    def __init__(self, graph, account):
        self.graph, self.account, self.deliveries = graph, account, graph.deliveries

    def add(
        self,
        title,
        start,
        hours=1,
        rule=None,
        guests=(),
        organizer=OWNER,
        skipped=(),
        moved=(),
        free=False,
        zone=BERLIN,
    ):
        def span(at):
            ends = {"start": at, "end": _end(at, hours)}
            return {e: {"dateTime": f"{ends[e]:%Y-%m-%dT%H:%M:%S}", "timeZone": tz_win[str(zone)]} for e in ends}

        first = when(start, zone)
        answers = {each: {"response": _ANSWERS.get(reply, reply)} for each, reply in dict(guests).items()}
        fields = {
            "subject": title,
            "isAllDay": not isinstance(first, datetime),
            "organizer": recipient(organizer),
            "isOrganizer": organizer == OWNER,
            "attendees": [recipient(each) | {"type": "required", "status": answers[each]} for each in answers],
            "responseStatus": answers.get(OWNER, {"response": "organizer"}),
            "showAs": "free" if free else "busy",
            "reminderMinutesBeforeStart": 7,
            "categories": ["Kept"],
            "recurrence": rule and _recurrence(rule, first),
        }
        event = self.graph.calendar.add(fields | span(first))
        event.cancelled |= {date.fromisoformat(each[:10]) for each in skipped}
        event.exceptions |= {date.fromisoformat(at[:10]): span(when(to, zone)) for at, to in dict(moved).items()}
        return event.id

    def occurrences(self):
        def seen(each):
            start, end = (
                e["dateTime"][:10] if each["isAllDay"] else shown(datetime.fromisoformat(e["dateTime"] + "Z"))
                for e in (each["start"], each["end"])
            )
            answers = {one["emailAddress"]["address"]: one.get("status", {}) for one in each["attendees"]}
            answers |= {} if each["isOrganizer"] else {OWNER: each["responseStatus"]}
            return {
                "title": each["subject"],
                "start": start,
                "end": end,
                "guests": {name: _SHOWN.get(said := e.get("response", "none"), said) for name, e in answers.items()},
                "extras": (each.get("categories"), each["reminderMinutesBeforeStart"]) == (["Kept"], 7),
            }

        found = (each for event in self.graph.calendar.events.values() for each in event.between(*ALL_TIME))
        return sorted(map(seen, found), key=lambda each: each["start"])

    def retitle(self, event, title):
        self.graph.calendar.edit(event, subject=title)

    @property
    def writes(self):
        return self.graph.writes

    def on_write(self, fault):
        def act(seen):
            result = fault() if seen.is_write else None
            return (result, {"error": {"code": "No", "message": "No."}}) if isinstance(result, int) else result

        self.graph.intercept = act


def _recurrence(rule, first):
    """Only the rules that the suites start from."""
    parts = dict(each.split("=") for each in rule.split(";"))
    pattern = {"type": parts["FREQ"].lower(), "interval": int(parts.get("INTERVAL", 1))}
    if parts["FREQ"] == "WEEKLY":
        days = [each for each in DAYS if each[:2].upper() in parts.get("BYDAY", "").split(",")]
        pattern |= {"daysOfWeek": days or [DAYS[first.weekday()]], "firstDayOfWeek": "monday"}
    if parts["FREQ"] == "MONTHLY":
        index = ("first", "second", "third", "fourth")[int(parts["BYDAY"][0]) - 1]
        pattern |= {"type": "relativeMonthly", "daysOfWeek": [DAYS[first.weekday()]], "index": index}
    span = {"type": "noEnd", "startDate": f"{first:%Y-%m-%d}"}
    if "COUNT" in parts:
        span |= {"type": "numbered", "numberOfOccurrences": int(parts["COUNT"])}
    if "UNTIL" in parts:
        span |= {"type": "endDate", "endDate": str(date.fromisoformat(parts["UNTIL"][:8]))}
    return {"pattern": pattern, "range": span}
