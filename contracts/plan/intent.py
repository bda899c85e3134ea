"""An intent: what an agent asks for, before anything has been looked at."""

from contextlib import suppress
from datetime import datetime
from hashlib import sha256
from operator import not_
from typing import Annotated, Any, Self

from pydantic import (
    AwareDatetime,
    BeforeValidator,
    Field,
    StringConstraints,
    ValidationInfo,
    field_validator,
    model_validator,
)

from foreshow.contracts.base import limits
from foreshow.contracts.base.errors import choices
from foreshow.contracts.base.model import Given
from foreshow.contracts.plan.clauses import Clauses

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]


def as_plan_id(given: object) -> object:
    """Give the id that was meant. A review link serves as the id that it ends with."""
    return given.strip().rstrip("/").rpartition("/")[2].lower() if isinstance(given, str) else given


def plan_id_for(seed: str) -> str:
    """Give the id of the plan with this seed. It is a digest, so that no agent can choose an id like another plan's."""
    return "plan_" + sha256(seed.encode()).hexdigest()[:20]


def _listed(given: object) -> object:
    return [given] if isinstance(given, str) else given


def _moment(given: object) -> datetime:
    with suppress(ValueError):
        if (moment := datetime.fromisoformat(str(given).strip().upper())).tzinfo:
            return moment
    raise ValueError("should be an ISO 8601 time with its zone's offset, such as 2031-03-04T09:00+01:00")


Words = Annotated[str, StringConstraints(strip_whitespace=True, max_length=limits.REQUEST)]
Moment = Annotated[AwareDatetime, BeforeValidator(_moment)]
PlanId = Annotated[Name, BeforeValidator(as_plan_id)]
PlanIds = Annotated[tuple[PlanId, ...], Field(max_length=limits.EARLIER_PLANS), BeforeValidator(_listed)]


class Step(Given):
    id: Annotated[str, StringConstraints(strip_whitespace=True, max_length=100)] = Field(
        "", description="What later steps call this one. By default `step1`, `step2`, ..."
    )
    account: Name
    action: Name
    params: dict[str, Any] = {}


class Assertion(Given):
    """What a read must give, now and again before the plan runs."""

    account: Name
    action: Name
    params: dict[str, Any] = {}
    count: Annotated[int, Field(ge=0, lt=2**53)] | None = Field(None, description="Of its items.")
    field: Name | None = Field(None, description="A dotted path that every item has the value `equals` at.")
    equals: Any = None

    @model_validator(mode="after")
    def _asserts_something(self) -> Self:
        is_whole = self.equals is not None if self.field else self.equals in (None, "") and self.count is not None
        if not is_whole:
            raise ValueError("needs `count`, or `field` and `equals`")
        return self


class Intent(Given):
    title: Annotated[str, StringConstraints(strip_whitespace=True, max_length=1000)] = ""
    steps: tuple[Step, ...]
    clauses: Clauses = Field((), description="Limits that the agent holds its own plan to.")
    assertions: tuple[Assertion, ...] = Field((), max_length=limits.ASSERTIONS)
    not_after: AwareDatetime | None = Field(None, description="Shortens the plan's expiry.")
    # These are left out when they are not given, so that the intent keeps the digest that it had without them.
    asked: Words = Field("", description="The person's request, in their own words.", exclude_if=not_)
    replaces: PlanId | None = Field(None, description="A waiting plan that this one revises.", exclude_if=not_)
    after: PlanIds = Field((), description="Plans that must complete before this one runs.", exclude_if=not_)
    not_before: Moment | None = Field(None, description="Once approved, it waits until then.", exclude_if=not_)

    @field_validator("steps", mode="before")
    @classmethod
    def _within_limit(cls, steps: object) -> object:
        if isinstance(steps, list) and not 1 <= len(steps) <= limits.STEPS:
            raise ValueError(f"has {len(steps):,} steps. Give from 1 to {limits.STEPS:,} in one plan")
        return steps

    @field_validator("steps")
    @classmethod
    def _named(cls, steps: tuple[Step, ...]) -> tuple[Step, ...]:
        taken: set[str] = set()
        for step in steps:
            if step.id and step.id in taken:
                raise ValueError(f"two steps have the id {step.id!r}. Give each its own")
            taken.add(step.id)
        named = []
        for number, step in enumerate(steps, 1):
            name = f"step{number}"
            while name in taken:
                name += "_"
            named.append(step if step.id else step.model_copy(update={"id": name}))
        return tuple(named)

    @field_validator("clauses")
    @classmethod
    def _of_its_steps(cls, clauses: Clauses, info: ValidationInfo) -> Clauses:
        ids = [step.id for step in info.data.get("steps", ())]
        if unknown := [each.step for each in clauses if each.kind == "drop_step" and each.step not in ids]:
            raise ValueError(f"no step has the id {unknown[0]!r}. {choices(unknown[0], ids)}")
        return clauses
