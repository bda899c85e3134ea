"""The plans that one command proposes, and following them to their end."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from foreshow.client import Conflict, ForeshowError, Unreachable
from foreshow.contracts.api import PlanView
from foreshow.contracts.plan.intent import plan_id_for
from foreshow.contracts.preview import waits
from foreshow.ui.aws.batch import Batch
from foreshow.ui.aws.calls import Fault
from foreshow.ui.aws.gate import Gate, as_fault


@dataclass
class Proposal:
    plan: PlanView  # as it was last seen
    batch: Batch
    was_waiting: bool = False  # an earlier run of the same command had proposed it
    displaced: list[str] = field(default_factory=list)  # the earlier run's plans, which were withdrawn for it


def new_seed() -> str:
    return secrets.token_hex(16)


class Proposals:
    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self.made: list[Proposal] = []

    async def propose(self, batch: Batch) -> Proposal:
        """Propose the calls, unless an earlier run has proposed exactly these and they still wait."""
        intent, seed = batch.intent(self._gate.account, self._gate.connection.token), new_seed()
        with _as_faults(seed):
            await self._require_no_halt()
            twins = await self._twins(intent["title"])
            plan = await (self._gate.plan(twins[0]) if twins else self._gate.propose(intent, seed))
        self.made.append(Proposal(plan, batch, was_waiting=bool(twins)))
        return self.made[-1]

    async def extend(self, earlier: Proposal, whole: Batch, seed: str | None = None) -> Proposal:
        """Replace a waiting plan with one that has more calls. If it is too late, only those others are proposed."""
        gate, plan, seed = self._gate, None, seed or new_seed()
        intent = whole.intent(gate.account, gate.connection.token)
        with _as_faults(seed):
            await self._require_no_halt()
            if await self.still_waits(earlier):
                with suppress(Conflict):
                    plan = await gate.propose(intent | {"replaces": earlier.plan.id}, seed)
            if plan is None:
                whole = Batch(whole.calls[len(earlier.batch.calls) :])
                plan = await gate.propose(intent := whole.intent(gate.account, gate.connection.token), seed)
        self.made.append(made := Proposal(plan, whole))
        if plan.supersedes == earlier.plan.id:
            self.made.remove(earlier)
        if plan.status == "awaiting_approval":
            with suppress(ForeshowError):  # the plan's own warning still tells of the other one
                for twin in await self._twins(intent["title"]):
                    await gate.withdraw(twin)
                    made.displaced.append(twin)
        return made

    async def still_waits(self, proposal: Proposal) -> bool:
        proposal.plan = await self._gate.plan(proposal.plan.id)
        return proposal.plan.status == "awaiting_approval"

    async def follow(self, proposal: Proposal, waits_for_people: bool) -> bool:
        """Wait until the plan, or a person's correction of it, ends or is paused. Returns whether there is a halt."""
        seconds = min(2 + len(proposal.batch.calls) / 200, 20)  # a large plan's view is costly
        while True:
            plan = proposal.plan
            if await self._move_on(proposal):
                continue
            if plan.final or (plan.status == "held" and not waits.is_waiting(plan.status, plan.problems)):
                return False
            if plan.status == "awaiting_approval":
                if not waits_for_people:
                    return False
                if (await self._gate.about(is_patient=True)).halted:
                    return True
            proposal.plan = await self._gate.plan(plan.id, seconds)

    async def refresh(self, withdraws: bool) -> None:
        """Bring each plan up to date. With `withdraws`, first end those of this run that have not started."""
        for proposal in self.made:
            if not proposal.plan.final:
                proposal.plan = await self._gate.plan(proposal.plan.id)
            while await self._move_on(proposal):
                pass
            if withdraws and not (proposal.plan.final or proposal.was_waiting):
                with suppress(Conflict):
                    await self._gate.withdraw(proposal.plan.id)
                proposal.plan = await self._gate.plan(proposal.plan.id)

    async def _move_on(self, proposal: Proposal) -> bool:
        """Go to the plan's successor. A plan that the agent put in its place has other steps, and does not count."""
        if proposal.plan.superseded_by:
            successor = await self._gate.plan(proposal.plan.superseded_by)
            if successor.replaces == proposal.plan.replaces:
                proposal.plan = successor
                return True
        return False

    async def _require_no_halt(self) -> None:
        if (await self._gate.about()).halted:
            raise ForeshowError("Everything is halted until a person resumes it.", "halted")

    async def _twins(self, title: str) -> list[str]:
        own = {each.plan.id for each in self.made}
        return [each for each in await self._gate.waiting_as(title) if each not in own]


@contextmanager
def _as_faults(seed: str) -> Iterator[None]:
    try:
        yield
    except ForeshowError as error:
        if isinstance(error, Unreachable) and error.idempotency_key:
            said = f"The daemon stopped answering, so this may or may not have become the plan {plan_id_for(seed)}."
            raise Fault("ForeshowUnknown", f"{said} {error}") from None
        raise as_fault(error, "Nothing has happened, and no plan was made.") from None
