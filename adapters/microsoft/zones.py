"""Graph's times, whose zones have Windows names."""

from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

from tzlocal.windows_tz import tz_win, win_tz

from foreshow.adapters.calendar.ical import times
from foreshow.adapters.calendar.ical.model import Unreadable
from foreshow.adapters.calendar.ical.times import When
from foreshow.adapters.kit import brief, known_zone
from foreshow.adapters.microsoft.channel import Fields


def zone_named(name: str | None, owners: ZoneInfo) -> tzinfo | None:
    """Return the zone of a Windows or an IANA name. A Windows name stands for several, and the owner's comes first."""
    name = (name or "").removeprefix("tzone://Microsoft/")
    if name.upper() == "UTC":
        return ZoneInfo("UTC")
    return owners if name == windows_name(owners) else known_zone(win_tz.get(name, name))


def windows_name(zone: tzinfo | None) -> str | None:
    """Return the Windows zone whose clocks are those of this one, if there is one."""
    if str(zone) in ("UTC", "Etc/UTC"):
        return "UTC"
    name: str = tz_win.get(str(zone), "")
    usual, today = known_zone(win_tz.get(name, "")), datetime.now(UTC)
    days = (today + timedelta(weeks=each) for each in range(0 if usual == zone else 53))
    return (
        name if usual and all(e.astimezone(usual).utcoffset() == e.astimezone(zone).utcoffset() for e in days) else None
    )


def written(when: When, owners: ZoneInfo) -> Fields:
    """Write a dateTimeTimeZone. A time that Exchange could read in two ways, or not at all, goes in UTC."""
    if not isinstance(when, datetime):
        return {"dateTime": f"{when}T00:00:00", "timeZone": windows_name(owners) or "UTC"}
    name = windows_name(when.tzinfo)
    if name is None or when.replace(fold=0).utcoffset() != when.replace(fold=1).utcoffset():
        when, name = when.astimezone(UTC), "UTC"
    return {"dateTime": times.wall(when).isoformat(timespec="seconds"), "timeZone": name}


def instant(given: Fields, owners: ZoneInfo) -> datetime:
    """Read a dateTimeTimeZone."""
    if (zone := zone_named(given.get("timeZone") or "UTC", owners)) is None:
        raise Unreadable(f"its time zone {brief(given['timeZone'])!r} is not known")
    return datetime.fromisoformat(given["dateTime"][:19]).replace(tzinfo=zone)
