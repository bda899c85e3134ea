"""The schema of policy.toml."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Annotated, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainValidator,
    StrictBool,
    StringConstraints,
    model_validator,
)

from foreshow.contracts.base.model import Given, Integer
from foreshow.contracts.base.zones import Zone
from foreshow.contracts.plan.clauses import WEEK, Cap, Clauses, folded, listed
from foreshow.contracts.plan.effects import Effect
from foreshow.contracts.plan.plan import PlannedStep
from foreshow.contracts.preview.tally import Tally

_State = Literal["freeze", "maintenance", "incident", "override"]
STATES: tuple[str, ...] = get_args(_State)
_SORT = re.compile(r"message|money( in| out)?|(public )?access|breakage|derived|(create|update|delete) \S+")
_POINT = rf"(?:({'|'.join(WEEK)})[a-z]* )?([01]?\d|2[0-3]|24(?=:00)):([0-5]\d)"


def sort_of(effect: Effect) -> str:
    if effect.kind == "resource":
        return f"{effect.change} {effect.type}"
    if effect.kind == "money":
        return f"money {effect.direction}"
    return "public access" if effect.kind == "access" and effect.public else effect.kind


def is_of(sort: str, sorts: tuple[str, ...]) -> bool:
    return any(fnmatchcase(sort, each) or sort.startswith(f"{each} ") for each in sorts)


def _sort(text: str) -> str:
    sort = " ".join(text.lower().split())
    if not _SORT.fullmatch(sort := f"{sort} *" if sort in ("create", "update", "delete") else sort):
        kinds = '"message", "money", "money in", "money out", "access", "public access", "breakage", "derived"'
        raise ValueError(f'should be {kinds}, or a change and a type, such as "delete s3.*"')
    if sort.partition(" ")[0] in ("create", "update", "delete") and not re.search(r"[.*]", sort):
        raise ValueError('needs a whole type or a pattern, such as "delete s3.bucket" or "delete s3.*"')
    return sort


def _action(name: str) -> str:
    if not re.search(r"[.:*]", name):
        raise ValueError(
            'should be an action, an operation or a pattern, such as "mail.send", "ecs:Update*" or "mail.*"'
        )
    return name


def _one(name: str) -> str:
    if "," in name:
        raise ValueError('holds a comma. Give each name its own quotes: ["one", "another"]')
    return name


def is_like(name: object, patterns: Iterable[str]) -> bool:
    """Whether the name matches any pattern. Only `*` is a wildcard, since names can contain `[` and `?`."""
    return any(fnmatchcase(str(name).casefold(), re.sub(r"([\[?])", r"[\1]", each)) for each in patterns)


def _moment(value: object, is_end: bool) -> datetime:
    """Parse a date or a time. A bare date means the start of that day, or its end if `is_end`."""
    with suppress(ValueError):
        text = str(value).strip().upper()
        is_date = len(text) == 10
        moment = datetime.combine(date.fromisoformat(text), time()) if is_date else datetime.fromisoformat(text)
        # The first and last years that datetime supports would overflow in a change of zone.
        moment = moment.replace(year=min(max(moment.year, 4), 9996))
        return moment + timedelta(days=is_date and is_end)
    raise ValueError("should be a date or a time, such as 2027-01-04 or 2027-01-04T08:00:00")


def placed(moment: datetime, zone: tzinfo) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)


def window(text: str) -> tuple[int, int, int]:
    """Parse a window such as "Fri 16:00 to Mon 08:00" into its start, end and period, all in minutes.

    A weekly window counts from the start of Monday, and a daily one from midnight.
    """
    found = re.fullmatch(rf"{_POINT} ?(?:to|-|–|until) ?{_POINT}", " ".join(text.lower().split()))
    if not found or bool(found[1]) != bool(found[4]) or found.groups()[:3] == found.groups()[3:]:
        raise ValueError('should be like "Fri 16:00 to Mon 08:00", or "22:00 to 06:00" for every day')
    start, end = (
        (WEEK.index(day) if day else 0) * 1440 + int(hour) * 60 + int(minute)
        for day, hour, minute in (found.groups()[:3], found.groups()[3:])
    )
    return start, end, 1440 * (7 if found[1] else 1)


def _standing(clauses: Clauses) -> Clauses:
    if any(each.kind == "drop_step" for each in clauses):
        raise ValueError("`drop_step` is about one plan. Use `actions` or `effects`")
    return clauses


Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
_Name = Annotated[Text, AfterValidator(lambda name: " ".join(name.casefold().split()))]
_Targets = Annotated[tuple[_Name, ...], listed, Field(min_length=1)]
Names = Annotated[tuple[Annotated[_Name, AfterValidator(_one)], ...], listed, Field(min_length=1)]
_Actions = Annotated[
    tuple[Annotated[_Name, AfterValidator(_one), AfterValidator(_action)], ...], listed, Field(min_length=1)
]
_Sorts = Annotated[tuple[Annotated[str, AfterValidator(_sort)], ...], listed, Field(min_length=1)]
_Clauses = Annotated[
    Clauses, BeforeValidator(lambda given: [given] if isinstance(given, dict) else given), AfterValidator(_standing)
]
_Start = Annotated[datetime, PlainValidator(lambda value: _moment(value, False), json_schema_input_type=str)]
_End = Annotated[datetime, PlainValidator(lambda value: _moment(value, True), json_schema_input_type=str)]
_Count = Annotated[Integer, Field(ge=1, le=10**9)]


class Scoped(Given):
    """A policy entry that can be limited to some agents, accounts and actions. An omitted list means all."""

    name: Text
    agents: Names = ()
    accounts: Names = ()
    actions: _Actions = ()

    def binds(self, agent: str) -> bool:
        return not self.agents or is_like(agent, self.agents)

    def reaches(self, step: PlannedStep | Tally) -> bool:
        is_named = not self.actions or any(is_like(e, self.actions) for e in (step.action, step.operation) if e)
        return is_named and (not self.accounts or step.account.casefold() in self.accounts)

    def part_of(self, step: PlannedStep) -> PlannedStep | None:
        """Return the step if this reaches it, or else its effects that go `through` an account that this reaches."""
        if self.reaches(step):
            return step
        if not (lent := tuple(each for each in step.effects if "through" in each.facts)):
            return None
        part = step.model_copy(update={"account": lent[0].facts["through"], "effects": lent})
        return part if self.reaches(part) else None


class Forbid(Scoped):
    effects: _Sorts = ()
    unless: _Clauses = ()

    def bars_reading(self, agent: str, account: str, read: str | None) -> bool:
        """Whether this ban stops the agent from making this read. If `read` is None, whether it stops all reads.

        Only a ban that lists agents and accounts, and no effects or clauses, covers reads.
        """
        if not (self.agents and self.accounts) or self.effects or self.unless:
            return False
        is_named = not self.actions or (read is not None and is_like(read, self.actions))
        return is_named and self.binds(agent) and account.casefold() in self.accounts


class Require(Forbid):
    people: Annotated[Integer, Field(ge=1, le=10)] = 1
    approvers: Names = ()
    no_way_back: bool = False
    not_by: Annotated[tuple[Annotated[Literal["owner", "editor"], folded], ...], listed] = ()


class Envelope(Scoped):
    effects: _Sorts
    blast_radius: _Count
    targets: _Targets = ()
    fields: Names = ()
    values: dict[_Name, Annotated[tuple[str | bool | Integer, ...], listed]] = {}
    senders: _Targets = ()
    plans_per_day: _Count | None = None
    within: _Clauses = ()
    clean_runs: Annotated[Integer, Field(ge=0)] = 0
    cannot_be_unsent: StrictBool = False
    attachments: Annotated[Integer, Field(ge=0)] = 0

    @model_validator(mode="after")
    def _limits_its_mail(self) -> Self:
        if self.attachments and not self.cannot_be_unsent:
            raise ValueError("has `attachments`, which count only with `cannot_be_unsent = true`")
        if self.cannot_be_unsent and not (self.plans_per_day and any(e.kind == "only_recipients" for e in self.within)):
            raise ValueError("lets mail run alone without end. Give `plans_per_day`, and `only_recipients` in `within`")
        return self


class Declared(Given):
    """A guard that an approver starts by command."""

    name: Text
    state: Annotated[_State, folded]
    accounts: Names = ()
    targets: _Targets = ()
    tag: Text | None = None
    until: _End | None = None


class Guard(Declared):
    start: _Start | None = Field(None, alias="from")
    during: Annotated[tuple[Annotated[str, AfterValidator(lambda text: window(text) and text)], ...], listed] = ()
    timezone: Zone | None = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        start, until = (each and placed(each, self.timezone or UTC) for each in (self.start, self.until))
        if start and until and until <= start:
            raise ValueError("ends before it starts. Give a later `until`")
        return self


class Exemption(Scoped):
    """An `[[exception]]`."""

    owner: Text
    until: _End
    targets: _Targets = ()
    guards: Names = ()
    irreversible: _Sorts = ()
    fields: Names = ()
    budget: _Clauses = ()
    plans_per_day: _Count | None = None

    @model_validator(mode="after")
    def _is_narrow(self) -> Self:
        if not (self.guards or self.irreversible):
            raise ValueError("is an exception to nothing. Give `guards` or `irreversible`")
        if not (self.agents or self.accounts or self.actions or self.targets):
            raise ValueError("has no scope. Give `agents`, `accounts`, `actions` or `targets`")
        if self.irreversible and not self.targets:
            raise ValueError("allows what cannot be undone, so it needs `targets`")
        for sort in self.irreversible:
            cap = {"delete": "max_deletions", "money": "max_spend"}.get(sort.split()[0])
            ways = (None, "both", sort.partition(" ")[2])  # a cap on money going out does not limit what comes in
            fitting = (each.kind == cap and getattr(each, "direction", None) in ways for each in self.budget)
            if not (any(fitting) if cap else self.plans_per_day):
                limit = f"a `budget` with `{cap}`" if cap else "`plans_per_day`"
                raise ValueError(f'allows "{sort}" without end. Give it {limit}')
        if not all(isinstance(each, Cap) and each.per != "plan" for each in self.budget):
            raise ValueError(
                "takes only caps over a period as its `budget`: `max_people`, `max_deletions`, `max_spend`"
            )
        return self


Entry = Forbid | Envelope | Guard | Exemption


class Policy(Given):
    version: Annotated[Literal[1], BeforeValidator(lambda given: 1 if given in ("1", "1.0") else given)]
    hops: Annotated[Integer, Field(ge=0, le=6)] = 2
    require_passkey: StrictBool = False
    admins: Names | None = None
    groups: dict[_Name, Names] = {}
    forbid: tuple[Forbid, ...] = ()
    require: tuple[Require, ...] = ()
    envelope: tuple[Envelope, ...] = ()
    guard: tuple[Guard, ...] = ()
    exception: tuple[Exemption, ...] = ()

    def people(self, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(person for name in names for person in self.groups.get(name, (name,))))

    def is_admin(self, person: str) -> bool:
        return self.admins is None or person.casefold() in self.people(self.admins)

    @cached_property
    def clauses(self) -> Clauses:
        held = [*(e.unless for e in (*self.forbid, *self.require)), *(e.within for e in self.envelope)]
        return tuple(clause for some in (*held, *(each.budget for each in self.exception)) for clause in some)
