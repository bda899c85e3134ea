"""The parameters of every `calendar.*` action and read. They are validated with the owner's zone as context."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

from pydantic import (
    AfterValidator,
    AliasChoices,
    BeforeValidator,
    Field,
    PlainValidator,
    StringConstraints,
    ValidationInfo,
    model_validator,
)
from pydantic.json_schema import SkipJsonSchema

from foreshow.adapters.calendar.ical import rrules, times
from foreshow.adapters.calendar.ical.lines import UNSTORABLE
from foreshow.adapters.calendar.ical.lines import Line as ContentLine
from foreshow.adapters.calendar.ical.model import COLORS, USUAL_RIGHTS
from foreshow.adapters.calendar.ical.times import Span, When
from foreshow.adapters.calendar.screen import has_secret
from foreshow.adapters.kit import Given, Zone, known_zone
from foreshow.adapters.mail import params as mail
from foreshow.adapters.mail.message.addresses import Address
from foreshow.adapters.mail.params import Unmasked

LONGEST_WINDOW = timedelta(days=5 * 366)
_EMPTY: dict[str, object] = {"location": "", "description": "", "guests": [], "recurrence": [], "reminders": []}
_EMPTY |= {"attachments": [], "color": ""}


class Recurrence(NamedTuple):
    rule: str | None  # none: it stops repeating
    dates: tuple[ContentLine, ...] = ()  # EXDATE and RDATE lines


def _when(value: object) -> When:
    text = value.strip().upper() if isinstance(value, str) and len(value) < 60 else ""
    with suppress(ValueError):
        if re.match(r"(19|20|21)\d\d-?\d\d-?\d\d($|[T ])", text):
            whole = len(text) <= 10
            return date.fromisoformat(text) if whole else datetime.fromisoformat(text).replace(microsecond=0)
    raise ValueError("should be a date or a time in ISO 8601 from 1900 to 2199, such as 2027-03-31 or 2027-03-31T09:00")


def _recurrence(value: object) -> Recurrence:
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list) or not all(isinstance(each, str) for each in items) or len(str(items)) > 20_000:
        raise ValueError("should be a rule such as FREQ=WEEKLY;COUNT=10, or a list of RRULE, EXDATE and RDATE lines")
    lines = [line.strip() for item in items for line in item.splitlines() if line.strip().lower() not in ("", "none")]
    dates = [ContentLine.parse(line) for line in lines if re.match("(?i)(EX|R)DATE", line)]
    found = [rrules.checked(line) for line in lines if not re.match("(?i)(EX|R)DATE", line)]
    if found[1:] or (dates and not found):
        raise ValueError("needs exactly one rule, such as FREQ=WEEKLY;COUNT=10")
    for line in dates:
        line.times(lambda name: zone_named(name, UTC))
    return Recurrence(found[0] if found else None, tuple(dates))


def _hours(value: object) -> tuple[timedelta, timedelta]:
    clock = r"\s*(\d\d?)(?::([0-5]\d))?\s*"
    if found := re.fullmatch(f"{clock}[-–]{clock}", str(value)[:40]):
        start, end = (timedelta(hours=int(found[at]), minutes=int(found[at + 1] or 0)) for at in (1, 3))
        if start < end <= timedelta(days=1):
            return start, end
    raise ValueError("should be two times of one day on the 24-hour clock, such as 09:00-17:00")


def zone_named(name: str, default: tzinfo) -> tzinfo:
    if zone := known_zone(name) if name else default:
        return zone
    raise ValueError(f"names the unknown time zone {name[:60]!r}")


def _spelt(**spellings: str) -> BeforeValidator:
    meant = {word: name for name, words in spellings.items() for word in (name, *words.split())}
    return BeforeValidator(lambda value: meant.get(re.sub(r"[\s_-]", "", str(value).lower()), value))


def _paragraphs(text: str) -> str:
    return _storable(re.sub(r"\r\n?|[\x85\u2028\u2029]", "\n", text).strip())


def _storable(text: str) -> str:
    if found := UNSTORABLE.search(text):
        raise ValueError(f"holds the control character U+{ord(found[0]):04X}. Remove it")
    return text


def _storable_people(people: tuple[Address, ...]) -> tuple[Address, ...]:
    for each in people:
        _storable(each.name + each.address)
    return people


def _link(text: str) -> str:
    if not re.fullmatch(r"https://[^\s/@\\]+(/[^\s\\]*)?", text):
        raise ValueError("should be an https link with no spaces and no login. A file itself cannot be attached")
    if has_secret(text):
        raise ValueError("holds a token that would sign its readers in. Give a link without one")
    return text


def _color(text: str) -> str:
    if text and text not in COLORS:
        raise ValueError(f"should be one of {', '.join(sorted(COLORS))}")
    return text


def _rights(given: tuple[str, ...]) -> tuple[str, ...]:
    if "nothing" in given and {*given} != {"nothing"}:
        raise ValueError("has `nothing` beside something else. Choose one")
    return tuple(sorted({*given, *(USUAL_RIGHTS if "edit" in given else ())} - {"nothing"}))


Line = Annotated[mail.Line, AfterValidator(_storable)]
Term = Annotated[mail.Term, AfterValidator(_storable)]
Addresses = Annotated[mail.Addresses, AfterValidator(_storable_people)]
Time = Annotated[When, PlainValidator(_when, json_schema_input_type=str)]
Rule = Annotated[Recurrence, PlainValidator(_recurrence, json_schema_input_type=str | list[str])]
Hours = Annotated[tuple[timedelta, timedelta], PlainValidator(_hours, json_schema_input_type=str)]
Title = Annotated[Line, Field(min_length=1, max_length=1000)]
Description = Annotated[str, StringConstraints(max_length=100_000), AfterValidator(_paragraphs)]
Notify = Annotated[Literal["all", "none"], _spelt(all="true", none="false")]
Scope = Annotated[Literal["one", "following", "all"], _spelt(one="this thisone", following="thisandfollowing", all="")]
_folded = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
_listed = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
Clearable = Annotated[
    Literal["location", "description", "guests", "recurrence", "reminders", "attachments", "color"], _folded
]
Reminders = Annotated[
    tuple[Annotated[int, Field(ge=0, le=40_320)], ...],
    Field(max_length=5),
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value]),
    AfterValidator(lambda minutes: tuple(sorted({*minutes}))),
]
Links = Annotated[tuple[Annotated[Line, Unmasked, AfterValidator(_link)], ...], Field(max_length=25), _listed]
Color = Annotated[str, _folded, AfterValidator(_color)]
Rights = Annotated[tuple[Literal["invite", "see_guests", "edit", "nothing"], ...], _listed, AfterValidator(_rights)]
Answer = Annotated[
    Literal["accepted", "declined", "tentative"],
    _spelt(accepted="accept yes", declined="decline no", tentative="maybe"),
]


class _Timed(Given):
    start: Time | None = None
    end: Time | None = Field(None, description="Exclusive, for dates too.")
    timezone: Zone | None = Field(None, description="By default the owner's.")
    location: Line | None = None
    description: Description | None = None
    recurrence: Rule | None = None
    optional_guests: Addresses = ()
    rooms: Addresses = ()
    reminders: Reminders | None = Field(None, description="Minutes before.")
    busy: bool | None = None
    private: bool | None = None
    video: bool | None = Field(None, description="Make a video link.")
    attachments: Links | None = Field(None, description="Links to add.")
    color: Color | None = None
    guests_can: Rights | None = None

    @property
    def zone_given(self) -> tzinfo | None:
        """The zone that the times were given in, by name or by an offset."""
        given = self.start or self.end
        return (self.timezone or times.zone_of(given)) if given else None

    @model_validator(mode="after")
    def _one_role_each(self) -> Self:
        if both := {each.key for each in self.optional_guests} & {each.key for each in self.rooms}:
            raise ValueError(f"has {min(both)} both as an optional guest and as a room. Choose one")
        return self

    @model_validator(mode="after")
    def _in_order(self, info: ValidationInfo) -> Self:
        zone = self.timezone or info.context or UTC
        start, end = (each and times.placed(each, zone) for each in (self.start, self.end))
        if start and end:
            require_order(start, end)
        if start and self.recurrence and self.recurrence.rule and isinstance(self, CreateParams):
            require_fit(self.recurrence.rule, start)
        return self


def require_order(start: When, end: When) -> None:
    if isinstance(start, datetime) != isinstance(end, datetime):
        raise ValueError("`start` and `end` must both be dates, for whole days, or both be times")
    if times.length(start, end) <= timedelta():
        advice = "Give a later `end`" if isinstance(start, datetime) else "`end` is exclusive, so give the day after"
        raise ValueError(f"the end ({end.isoformat()}) is not after the start ({start.isoformat()}). {advice}")


def require_fit(rule: str, start: When) -> None:
    """Raise ValueError unless the start is one of the rule's dates. Programs disagree on such a series."""
    first = next(rrules.pattern(rule, start), None)
    if first != start:
        remedy = f"Start on {first:%A} {first.isoformat()}, or give another rule" if first else "It matches no date"
        raise ValueError(f"the start ({start:%A} {start.isoformat()}) does not fit the recurrence {rule}. {remedy}")
    if (last := rrules.until(rule, start)) and times.key(last) < times.key(start):
        raise ValueError("the recurrence's UNTIL is before the start. Give a later one")


class CreateParams(_Timed):
    title: Annotated[Title, Unmasked]
    start: Time
    location: Annotated[Line, Unmasked] | None = None
    description: Annotated[Description, Unmasked] | None = None
    guests: Addresses = ()
    notify: Notify = "all"
    kind: Literal["out_of_office", "focus_time"] | None = None
    auto_decline: bool | None = None

    @model_validator(mode="after")
    def _declines_with_cause(self) -> Self:
        if self.auto_decline and not self.kind:
            raise ValueError("has `auto_decline`, which needs a `kind`: out_of_office or focus_time")
        return self

    @model_validator(mode="after")
    def _ends(self) -> Self:
        if self.end is None and isinstance(self.start, datetime):
            raise ValueError("has a time of day but no `end`. Add it")
        return self


class Target(Given):
    event: Term = Field(description="Its `id`.")
    scope: Scope | None = Field(None, description="Required for a series.")
    occurrence: Time | None = Field(None, description="Its date or start.")
    notify: Notify = "all"


class UpdateParams(Target, _Timed):
    title: Title | None = None
    guests: Addresses | None = Field(None, description="Replaces the whole list.")
    add_guests: Addresses = ()
    remove_guests: Addresses = ()
    clear: Annotated[tuple[Clearable, ...], _listed] = ()

    @model_validator(mode="before")
    @classmethod
    def _cleared(cls, data: Any) -> Any:
        named = data.get("clear") if isinstance(data, dict) else None
        for name in (str(each).strip().lower() for each in (named if isinstance(named, list) else [named])):
            if name in _EMPTY and data.get(name):
                raise ValueError(f"both sets and clears `{name}`. Choose one")
            data = data | {name: _EMPTY[name]} if name in _EMPTY else data
        return data

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if self.timezone and not (self.start or self.end or self.occurrence):
            raise ValueError("has a `timezone` but no time. Give `start` too")
        if not self.model_fields_set - {*Target.model_fields, "timezone", "clear"}:
            raise ValueError("changes nothing. Give a field to change, such as `start` or `add_guests`")
        if self.guests is not None and (self.add_guests or self.remove_guests):
            raise ValueError("has both `guests`, which replaces the list, and changes to it. Give one")
        added = (*self.add_guests, *self.optional_guests, *self.rooms)
        if both := {each.key for each in added} & {each.key for each in self.remove_guests}:
            raise ValueError(f"both adds and removes {min(both)}. Choose one")
        if self.scope == "one" and self.recurrence:
            raise ValueError("gives one occurrence a recurrence. Use the scope `following` or `all`")
        return self


class CancelParams(Target):
    note: Annotated[Description, Field(max_length=1000), Unmasked] | None = None

    @model_validator(mode="after")
    def _reaches_someone(self) -> Self:
        if self.note and self.notify == "none":
            raise ValueError("has a `note`, but `notify` is none. Leave one of them out")
        return self


class RespondParams(CancelParams):
    response: Answer
    message: Term | None = Field(None, description="Its mail. `event` is then its `uid`.")
    known_as: SkipJsonSchema[dict[Term, Term]] = {}  # pinned by the rehearsal: the Message-ID of `message`


class RestoreParams(Given):
    event: Term
    was: str | None = None  # its snapshot, unless the step that is undone made it
    left: dict[str, Any] | None = None  # its state after that step
    occurrence: Time | None = None  # where the pattern puts the one that was changed
    only: bool = False  # `left` is of that date alone, and the other dates stay as they are
    mailed: bool = False  # the step mailed its guests
    notify: Notify


class Window(Given):
    usual_length: ClassVar[timedelta] = timedelta(days=30)

    start: Time | None = Field(None, description="By default today.")
    end: Time | None = Field(None, description="Exclusive. By default 30 days on.")

    def span(self, zone: tzinfo) -> Span:
        start = self.start or datetime.now(zone).date()
        end = self.end or start + self.usual_length
        if end == start and not isinstance(end, datetime):  # that one day
            end += timedelta(days=1)
        return times.instant(times.placed(start, zone), zone), times.instant(times.placed(end, zone), zone)

    @model_validator(mode="after")
    def _within_limit(self, info: ValidationInfo) -> Self:
        start, end = self.span(info.context or UTC)
        require_order(start, end)
        if end - start > LONGEST_WINDOW:
            raise ValueError("spans over five years. Ask for less")
        return self


class ListParams(Window):
    limit: Annotated[int, Field(ge=1, le=2500)] = 500
    cursor: Term | None = Field(None, validation_alias=AliasChoices("cursor", "next"))


class SearchParams(ListParams):
    usual_length = timedelta(days=366)

    start: Time | None = None
    end: Time | None = None
    title: Term | None = None
    text: Term | None = Field(None, description="Anywhere in the event.")
    guest: Term | None = Field(None, description="Part of a name or address.")
    limit: Annotated[int, Field(ge=1, le=2500)] = 20


class FreeBusyParams(Window):
    people: Annotated[Addresses, Field(max_length=50)] = Field((), description="By default the owner.")


class SlotsParams(Window):
    usual_length = timedelta(days=14)

    start: Time | None = None
    end: Time | None = None
    people: Annotated[Addresses, Field(max_length=50)] = ()
    minutes: Annotated[int, Field(ge=1, le=1440)] = 30
    hours: Hours = Field(default_factory=lambda: _hours("9-17"), description="By default 09:00-17:00.")
    timezone: Zone | None = Field(None, description="Of `hours`.")
    weekends: bool = False
    limit: Annotated[int, Field(ge=1, le=200)] = 20
