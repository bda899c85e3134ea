"""A mailed invitation, as the owner's own copy in Google Calendar. Google gives the copy an id, and tells nobody."""

from dataclasses import replace

from foreshow.adapters.calendar.ical import parsing, times
from foreshow.adapters.calendar.ical.model import Event
from foreshow.adapters.google.calendar import events
from foreshow.adapters.google.channel import Fields
from foreshow.adapters.kit import Blocked, known_zone
from foreshow.adapters.mail.people.person import Person


def copy_of(invitation: Event, person: Person) -> Event:
    """Return the copy, with its UID in place of the id that it has yet to get."""
    main = replace(invitation.main, source=None, reminders=None, call="", attachments=(), color="")
    zone = times.zone_of(main.start)
    has_odd_zone = invitation.repeats and zone and not known_zone(str(zone))
    if invitation.exceptions or invitation.intricate or has_odd_zone:
        problem = "Google cannot take this invitation in one request: it has edited dates, or a time zone of its own."
        raise Blocked("unsupported", f"{problem} Add it in Google Calendar, and then answer it.", "message")
    item: Fields = {
        "id": invitation.id,
        "iCalUID": invitation.id,
        "organizer": {"email": main.organizer},
        "sequence": parsing.sequence(invitation.main.source),
        **events.settings(main),
        **events.patch(None, main),
        **({"recurrence": events.recurrence(invitation)} if invitation.repeats else {}),
    }
    return events.event_of(item, (), person)


def is_copy(event: Event) -> bool:
    """Whether an event is such a copy, which Google does not hold yet."""
    item = event.main.source or {}
    return "etag" not in item and item.get("iCalUID") == event.id


def body(event: Event) -> Fields:
    item = {name: value for name, value in event.main.source.items() if name != "id"}
    return item | events.patch(None, event.main)
