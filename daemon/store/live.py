"""Plans in memory, so that each stage of a plan's life finds it parsed, with what earlier stages worked out.

Only what never changes is held here. A plan's status and approvals are always read from the database, so that
replicas agree.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from foreshow.contracts.base.errors import Refusal
from foreshow.contracts.plan.documents import parsed_plan
from foreshow.contracts.plan.intent import Intent
from foreshow.contracts.plan.plan import Plan
from foreshow.contracts.plan.prompts import Prompt
from foreshow.contracts.plan.receipt import Receipt
from foreshow.daemon.recent import Recent
from foreshow.daemon.store import plans, prompts
from foreshow.daemon.store.signed_log import Ledger
from foreshow.daemon.store.sql import Connection

T = TypeVar("T")

SMALL = 64 * 1024  # bytes of a document
_IDLE = 512 * 1024  # bytes of the documents that an idle daemon keeps parsed


class Altered(Exception):
    """The stored intent cannot be decrypted."""


class LivePlan:
    """A rehearsed plan, and what has been worked out from it, such as its verdict and its view."""

    def __init__(self, plan: Plan, size: int) -> None:
        self.plan, self.size = plan, size
        self._memory: dict[object, tuple[object, Any]] = {}

    def derived(self, work_out: Callable[[Plan], T]) -> T:
        """Give a function of the plan alone, which is called only once."""
        return self.remember(work_out, None, lambda: work_out(self.plan))

    def remember(self, name: object, grounds: object, work_out: Callable[[], T]) -> T:
        """Give the last value of this name, unless the `grounds` that it rests on, besides the plan, have changed."""
        if (known := self._memory.get(name)) is None or known[0] != grounds:
            known = self._memory[name] = grounds, work_out()
        value: T = known[1]
        return value


class Live:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._database = ledger, ledger.database
        self._intents, self._plans, self._receipts = (
            Recent[Intent](256, SMALL),
            Recent[LivePlan](256),
            Recent[Receipt](64),
        )
        self._in_use = WeakValueDictionary[str, LivePlan]()  # so that a plan that runs for long is not parsed twice

    def intent(self, plan_id: str, connection: Connection | None = None) -> Intent:
        """Give the intent of an unfinished plan. A large one is parsed again each time, to bound the memory used."""

        def load() -> tuple[Intent, int]:
            document = plans.intent(connection, plan_id) if connection else self._database.read(plans.intent, plan_id)
            if not document:
                raise Altered
            return Intent.model_validate_json(document), len(document)

        return self._intents.get(plan_id, load)

    def plan(self, plan_id: str, connection: Connection | None = None) -> LivePlan:
        """Give a plan that has been rehearsed."""

        def load() -> tuple[LivePlan, int]:
            if in_use := self._in_use.get(plan_id):
                return in_use, in_use.size
            document = (
                plans.rehearsal(connection, plan_id) if connection else self._database.read(plans.rehearsal, plan_id)
            )
            return self._in_use.setdefault(plan_id, LivePlan(parsed_plan(document), len(document))), len(document)

        return self._plans.get(plan_id, load)

    def request(self, live: LivePlan, lineage: str, connection: Connection) -> tuple[str, tuple[Prompt, ...]]:
        """Give a plan's request as it was relayed and as it was lodged, unless it may hold the plan's secret."""

        def load() -> tuple[str, tuple[Prompt, ...]]:
            if not any("nobody" in step.withheld.values() for step in live.plan.steps):
                with suppress(Altered, Refusal, ValueError):  # the intent has been erased, or tampered with
                    relayed = self.intent(live.plan.id, connection).asked
                    return relayed, prompts.of_plan(connection, lineage, live.plan.agent)
            return "", ()

        return live.remember("request", None, load)

    def receipt(self, receipt_id: str) -> Receipt:
        return self._receipts.get(receipt_id, lambda: (self._ledger.receipt(receipt_id)[0], 1))

    def keep_intent(self, plan_id: str, document: bytes) -> None:
        """It is parsed from the stored form, whose keys are sorted, so that every replica rehearses the same intent."""
        if len(document) <= SMALL:
            self._intents.put(plan_id, Intent.model_validate_json(document), len(document))

    def keep_plan(self, live: LivePlan) -> None:
        self._in_use[live.plan.id] = live
        self._plans.put(live.plan.id, live, live.size)

    def keep_receipt(self, receipt: Receipt) -> None:
        self._receipts.put(receipt.id, receipt, 1)

    def forget_plan(self, plan_id: str) -> None:
        self._in_use.pop(plan_id, None)
        self._plans.forget(plan_id)

    def forget_intent(self, plan_id: str) -> None:
        self._intents.forget(plan_id)

    def shrink(self) -> None:
        self._intents.shrink(_IDLE)
        self._plans.shrink(_IDLE)
        self._receipts.shrink(0)
