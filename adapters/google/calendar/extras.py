"""An event's attachments, colour, guests' rights and kind, from Google's JSON and back."""

from collections.abc import Mapping
from typing import Any

from foreshow.adapters.calendar.ical.model import COLORS, USUAL_RIGHTS, Attachment, Entry, Write
from foreshow.adapters.google.channel import Fields
from foreshow.adapters.kit import Blocked

_COLORS = {str(number): name for number, name in enumerate(COLORS, 1)}
_RIGHTS = {"edit": "guestsCanModify", "invite": "guestsCanInviteOthers", "see_guests": "guestsCanSeeOtherGuests"}
_KINDS = {"outOfOffice": "out_of_office", "focusTime": "focus_time"}
_DECLINES = {
    "declineNone": "",
    "declineOnlyNewConflictingInvitations": "new",
    "declineAllConflictingInvitations": "all",
}
_MOST_ATTACHMENTS = 25


def read(item: Fields) -> dict[str, Any]:
    """Return the values for those fields of an `Entry`."""
    kind = item.get("eventType", "")
    mode = (item.get(f"{kind}Properties") or {}).get("autoDeclineMode", "declineNone")
    return {
        "attachments": tuple(map(_attachment, item.get("attachments") or ())),
        "color": _COLORS.get(item.get("colorId") or "", ""),
        "guests_can": tuple(name for name, field in _RIGHTS.items() if item.get(field, name in USUAL_RIGHTS)),
        "kind": _KINDS.get(kind, ""),
        "declines": _DECLINES.get(mode, "all"),
    }


def changed(entry: Entry, was: Mapping[str, Any]) -> Fields:
    """Return the fields for what differs from `was`, which has at least what `read` gives."""
    fields: Fields = {}
    if entry.attachments != was["attachments"]:
        held = {_attachment(each): each for each in (entry.source or {}).get("attachments") or ()}
        fields["attachments"] = [
            held.get(each) or {"fileUrl": each.url, **({"title": each.name} if each.name else {})}
            for each in entry.attachments
        ]
    if entry.color != was["color"]:
        fields["colorId"] = _name_of(entry.color, _COLORS) if entry.color else None
    if entry.guests_can != was["guests_can"]:
        fields |= {field: name in entry.guests_can for name, field in _RIGHTS.items()}
    if entry.kind and not was["kind"]:
        kind, mode = _name_of(entry.kind, _KINDS), _name_of(entry.declines, _DECLINES)
        fields |= {"eventType": kind, f"{kind}Properties": {"autoDeclineMode": mode}, "transparency": "opaque"}
    return fields


def require_possible(write: Write, is_primary: bool) -> None:
    """Raise `Blocked` if Google would refuse an organizer's write, or do more than the preview can show."""
    if write.after is None:
        return
    main, held = write.after.main, write.after.main.source or {}
    if held.get("locked") or (held.get("eventType", "default") != "default" and not main.kind):
        raise Blocked("unsupported", "Google restricts changes to this kind of event. Use Google Calendar.", "event")
    if write.before and held.get("eventLabelId") and main.color != write.before.main.color:
        raise Blocked("unsupported", "The event's label sets its colour. Change that in Google Calendar.", "color")
    for each in write.after.entries:
        if len(each.attachments) > _MOST_ATTACHMENTS:
            raise Blocked("bad_params", f"Google takes {_MOST_ATTACHMENTS} attachments at most.", "attachments")
        if each.declines == "all":
            problem = "Google would decline the meetings that this event overlaps, even those that you have accepted."
            raise Blocked("unsupported", f"{problem} Use Google Calendar.", "event")
        if each.kind and (each.guests or each.call or each.all_day or not each.busy or not is_primary):
            problem = "Out-of-office and focus time must be busy, have times of day, and be in your primary calendar."
            raise Blocked("unsupported", f"{problem} They take no guests and no video link.", "kind")


def _attachment(item: Fields) -> Attachment:
    return Attachment(item.get("fileUrl", ""), item.get("title", ""))


def _name_of(value: str, names: Mapping[str, str]) -> str:
    return next(name for name, each in names.items() if each == value)
