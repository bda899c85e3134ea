"""What happened: the signed part of a receipt."""

from collections.abc import Sequence
from datetime import datetime
from operator import not_
from typing import Any, Literal, Protocol

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from foreshow.contracts.base.model import Model
from foreshow.contracts.plan.compare import Mismatch
from foreshow.contracts.plan.contract import Proof
from foreshow.contracts.plan.edits import Edit
from foreshow.contracts.plan.effects import Effect, is_unverified
from foreshow.contracts.plan.modes import Contact, Mode
from foreshow.contracts.plan.passkeys import Signed
from foreshow.contracts.plan.plan import Status, WayBack
from foreshow.contracts.plan.verdict import Judged

Outcome = Literal["done", "diverged", "failed", "declined", "pending", "needs_person", "not_run", "unknown"]
NOT_DONE: tuple[Outcome, ...] = ("failed", "declined", "needs_person", "not_run")
UNSETTLED: tuple[Outcome, ...] = ("unknown", "pending")


class Reply(Model):
    """What a provider answered to a write."""

    text: str = ""
    request_id: str | None = None
    minted: dict[str, str] = {}
    errors: tuple[str, ...] = ()  # failures that it reported inside a successful answer
    # The whole answer as JSON, masked as a read would be. Only the proposing agent gets it, and no receipt holds it.
    answer: SkipJsonSchema[dict[str, Any] | None] = Field(None, exclude_if=lambda _: True, repr=False)


class Act(Model):
    """One request that was handed to a provider."""

    number: int  # its place among the step's requests
    endpoint: str
    operation: str
    request: str  # digests, never the request or its body
    body: str | None
    idempotency_key: str | None = None
    dispatched_at: datetime
    mode: Mode
    evidence: Contact
    answer: Literal["none", "accepted", "refused"] = "none"
    reply: Reply | None = None


class StepResult(Model):
    id: str
    account: str
    action: str
    outcome: Outcome
    mode: Mode | None  # None if nothing was handed to a provider
    detail: str
    rehearsed: tuple[Effect, ...]
    observed: tuple[Effect, ...]
    mismatches: tuple[Mismatch, ...]
    acts: tuple[Act, ...]
    way_back: WayBack | None = None  # undoes the observed effects, and has their real ids
    private: str | None = None  # see `PlannedStep.private`

    @property
    def did_not_happen(self) -> bool:
        """False for a step that failed after it may have done part of its work."""
        return self.outcome in NOT_DONE and not any(map(is_unverified, self.observed))


class Approval(Model):
    approver: str
    digest: str
    at: datetime
    authenticated_by: Literal["token", "browser", "passkey"]
    passkey: Signed | None = None


class Settlement(Model):
    """How an outcome that an earlier receipt left unknown or pending became known."""

    earlier_receipt: str
    earlier_digest: str  # of that receipt's signed payload
    by: Literal["reading", "person"]
    person: str | None = None
    note: str = ""


class Receipt(Model):
    type: Literal["receipt"] = "receipt"
    id: str
    plan: str
    plan_digest: str
    status: Status
    proposed_by: str
    approvals: tuple[Approval, ...]
    issued_at: datetime
    steps: tuple[StepResult, ...]
    rehearsed_proofs: tuple[Proof, ...] = ()
    observed_proofs: tuple[Proof, ...] = ()
    policy: Judged | None = None
    undoes: str | None = None
    settles: Settlement | None = None
    edits: tuple[Edit, ...] = Field((), exclude_if=not_)


class _Ended(Protocol):
    @property
    def outcome(self) -> Outcome: ...


def ending(steps: Sequence[_Ended]) -> Status:
    """Derive a plan's final status from its first step that is not `done`."""
    for step in steps:
        match step.outcome:
            case "not_run" | "pending" | "needs_person":
                return "stopped"
            case "declined":
                return "failed"
            case "diverged" | "failed" | "unknown":
                return step.outcome
    return "completed"
