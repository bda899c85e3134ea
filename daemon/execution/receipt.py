"""Signing a plan's receipt, and everything that is stored with it in the same transaction."""

from collections.abc import Callable, Sequence
from datetime import datetime
from secrets import token_hex

from foreshow.contracts.api import ReceiptSummary, StepOutcome
from foreshow.contracts.plan.contract import Proof
from foreshow.contracts.plan.plan import Plan
from foreshow.contracts.plan.receipt import UNSETTLED, Approval, Receipt, Settlement, StepResult, ending
from foreshow.contracts.plan.verdict import Judged
from foreshow.contracts.preview.summary import headline
from foreshow.contracts.preview.tally import Use
from foreshow.daemon.consent import bound_clauses, breaker
from foreshow.daemon.store import history, journal, log, plans, repeats, secrets, sums, transitions, uses
from foreshow.daemon.store.signed_log import Ledger
from foreshow.daemon.store.sql import Connection
from foreshow.receipts.envelope import RECEIPT, seal


def made(
    record: plans.Record,
    plan: Plan,
    approvals: tuple[Approval, ...],
    steps: Sequence[StepResult],
    proofs: tuple[Proof, ...],
    settles: Settlement | None,
    now: datetime,
) -> Receipt:
    verdict = record.verdict
    assert record.digest and verdict
    return Receipt(
        id="rcpt_" + token_hex(12),
        plan=record.id,
        plan_digest=record.digest,
        status=ending(steps),
        proposed_by=record.asked_by or record.agent,
        approvals=approvals,
        issued_at=now,
        steps=tuple(steps),
        rehearsed_proofs=plan.proofs,
        observed_proofs=proofs,
        policy=Judged(digest=verdict.policy, envelope=verdict.envelope, exceptions=verdict.exceptions),
        undoes=record.undoes,
        settles=settles,
        edits=record.edits,
    )


def signed(
    ledger: Ledger, record: plans.Record, plan: Plan, receipt: Receipt, used: Use | None, read: Sequence[int]
) -> Callable[[Connection], bool]:
    """Sign a receipt. Gives the transaction that logs it, ends the plan, and learns from the steps that were `read`.

    The transaction gives false if something else ended the plan first.
    """
    steps, settles = receipt.steps, receipt.settles
    envelope = seal(ledger.key, RECEIPT, receipt, record.id, receipt.plan_digest)
    taken = bound_clauses.taken(used, steps) if used else None
    summary = ReceiptSummary(
        id=receipt.id,
        plan=record.id,
        issued_at=receipt.issued_at,
        steps=tuple(StepOutcome.model_validate(step, from_attributes=True) for step in steps),
        settles=settles.earlier_receipt if settles else None,
        headline=headline(effect for step in steps for effect in step.observed),
    )

    modes = {act.mode for step in steps for act in step.acts}
    is_watched = any(step.outcome in UNSETTLED for step in steps)
    ended = {"receipt_id": receipt.id, "watched": is_watched, "modes": history.lines(modes)}

    def write(connection: Connection) -> bool:
        if not transitions.move(connection, record, receipt.status, receipt.issued_at, **ended):
            return False
        position = log.append(connection, ledger.key, envelope)
        log.index_receipt(connection, position, summary, modes)
        sums.put(connection, receipt)
        if used and taken != used.steps:
            uses.put(connection, record.id, used.model_copy(update={"steps": taken}))
        for incident in breaker.learn(connection, plan, receipt, read):
            ledger.note(connection, "incident", "opened", None, incident.id, {"receipt": receipt.id})
        if steps[1:]:
            journal.drop_finished_steps(connection, record.id)
        if record.undoes:
            secrets.reconsider(connection, record.undoes)
        never = (step for step in steps if step.did_not_happen and step.outcome != "needs_person")
        repeats.forget(connection, record.id, [step.id for step in never])  # a person may have finished those
        return True

    return write
