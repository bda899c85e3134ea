"""Races between plans that touch the same things. Each pair is replayed in both orders, on its recorded effects."""

from collections.abc import Iterator
from typing import NamedTuple

from foreshow.contracts.plan.plan import Plan
from foreshow.contracts.plan.verdict import Race
from foreshow.contracts.preview import races
from foreshow.daemon.store import races as stored
from foreshow.daemon.store.live import Live
from foreshow.daemon.store.plans import Record
from foreshow.daemon.store.sql import Connection

_MOST = 20  # rivals that one plan is replayed with
_THEIRS_FIRST = "If that one runs first,"


class NotReplayed(Exception):
    """There are rivals that the plan has yet to be replayed with. That is too slow to do inside a transaction."""


class Replay:
    """A newly rehearsed plan's races. If `require_current` raises `NotReplayed`, call `catch_up` and try again."""

    def __init__(self, live: Live, plan: Plan) -> None:
        self._live, self._plan = live, plan
        self._marks, self._accounts = races.touched(plan.steps), {step.account for step in plan.steps}
        self._rivals: list[str] = []
        self._found: dict[str, list[tuple[str, Race]]] = {}

    @property
    def is_crowded(self) -> bool:
        """Whether there were more rivals than it was replayed with."""
        return len(self._rivals) > _MOST

    def require_current(self, connection: Connection) -> None:
        self._rivals = stored.rivals(connection, self._marks, self._accounts, _MOST + 1)
        if not self._found.keys() >= {*self._rivals[:_MOST]}:
            raise NotReplayed

    def store(self, connection: Connection) -> None:
        stored.enter(connection, self._plan.id, self._marks, self._accounts)
        for rival in self._rivals[:_MOST]:
            for plan_id, race in self._found[rival]:
                stored.add(connection, plan_id, race)

    def catch_up(self) -> None:
        for rival in {*self._rivals[:_MOST]} - self._found.keys():
            self._found[rival] = [*_between(self._plan, self._live.plan(rival).plan)]


class Rivalry(NamedTuple):
    races: tuple[Race, ...] = ()
    is_overtaken: bool = False  # a plan that changes this one's outcome has run since its preview


def rivalry(connection: Connection, record: Record) -> Rivalry:
    """Give a waiting plan's races as they stand now. They never name another agent's plan."""
    found, is_overtaken = [], False
    for race, agent, has_run in stored.of(connection, record.id) if record.status == "awaiting_approval" else ():
        which = "another plan that has not run yet" if agent == record.agent else "a plan of another agent"
        if not has_run:
            message = f"This races with {which}. {race.message}"
        elif race.message.startswith(_THEIRS_FIRST):
            message = f"Another plan has run since this preview, so{race.message.removeprefix(_THEIRS_FIRST)}"
            is_overtaken = True
        else:
            continue
        found.append(race.model_copy(update={"message": message, "plan": race.plan if agent == record.agent else None}))
    return Rivalry(tuple(found), is_overtaken)


def _between(one: Plan, other: Plan) -> Iterator[tuple[str, Race]]:
    """Give the race that each of two plans is warned of, with that plan's id."""
    ours, theirs = races.with_plan(one, other), races.with_plan(other, one)
    for plan, rival, own, caused in ((one, other, ours, theirs), (other, one, theirs, ours)):
        if race := own or caused:
            order = _THEIRS_FIRST if own else "If this one runs first, then for that one"
            step = race.step if own else plan.steps[0].id
            is_elsewhere = not own and not any(
                each.id == race.step and each.account in {e.account for e in plan.steps} for each in rival.steps
            )
            # Only bookings race across accounts, and whoever reads this plan may not see the other's.
            what = "a booking in another account would clash." if is_elsewhere else race.message
            yield plan.id, Race(step=step, message=f"{order} {what}", harmless=False, plan=rival.id)
