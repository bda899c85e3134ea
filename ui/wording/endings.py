"""Wording for how a plan ended."""

from collections.abc import Sequence

from foreshow.contracts.api import PlanSummary, PlanView, ReceiptView, StepOutcome
from foreshow.contracts.plan.effects import is_unverified
from foreshow.contracts.plan.plan import Notice
from foreshow.contracts.plan.receipt import Outcome
from foreshow.contracts.preview import waits
from foreshow.contracts.preview.summary import Group, grouped
from foreshow.ui.wording import review

# A plan is `stopped` in these cases too, but nothing has gone wrong.
_UNFINISHED: dict[Outcome, tuple[str, str]] = {
    "pending": ("Pending", "It was sent, and the provider has not finished with it. Foreshow goes on checking."),
    "needs_person": ("Left to you", "It can go no further without a person."),
}
UNCHECKED = "It ran. For a call that had no preview, only the server's answer is known, and not what the call did."


def status(plan: PlanView | PlanSummary) -> tuple[str, str]:
    """Return the display name of the plan's status, and a sentence that explains it."""
    if waits.is_about_to_start(plan.status, plan.problems):
        return "Approved", "Nothing has happened yet. It starts in a few seconds, unless the approval is taken back."
    if waits.is_waiting(plan.status, plan.problems):
        return "Scheduled", "Nothing has happened yet. It is cleared to run later, and can be called off until then."
    if is_sent_back(plan):
        return (
            "Sent back",
            "Nothing has happened. The agent has been asked for a revision, which will come as a new plan.",
        )
    if isinstance(plan, PlanView) and is_unchecked(plan):
        return "Completed", UNCHECKED
    return _UNFINISHED.get(waits_for(plan) or "done") or review.STATUSES[plan.status]


def is_unchecked(plan: PlanView) -> bool:
    """Whether the plan completed, and a server's answer is all that is known of one of its calls."""
    did = plan.receipt.did if plan.receipt and plan.status == "completed" else ()
    return any(map(is_unverified, did))


def what_happened(plan: PlanSummary) -> str:
    """Describe a plan in one line. Only a receipt's words are in the past tense."""
    if plan.receipt and plan.receipt.headline:
        return plan.receipt.headline
    if plan.headline:
        return f"Previewed: {plan.headline}"
    return plan.problems[0].message if plan.problems else "No preview." if plan.final else "No preview yet."


def is_sent_back(plan: PlanView | PlanSummary) -> bool:
    return plan.status == "blocked" and any(each.code == "revision_requested" for each in plan.problems)


def waits_for(plan: PlanView | PlanSummary) -> Outcome | None:
    outcome = _deciding(plan.receipt.steps) if plan.receipt else None
    return outcome if outcome in _UNFINISHED else None


def nothing_found(receipt: ReceiptView) -> str:
    """Explain why a receipt lists no effects."""
    if _deciding(receipt.steps) == "pending":
        return "Its result is not confirmed yet. Do not repeat it."
    return "No effect was found." if any(each.acts for each in receipt.steps) else "Nothing was sent."


def unconfirmed(plan: PlanView) -> list[str]:
    """List the previewed effects of pending steps. If nobody approved the plan, add what it did not search."""
    if not (plan.receipt and plan.rehearsal):
        return []
    pending = {each.id for each in plan.receipt.steps if each.outcome == "pending"}
    awaited = [f"Pending: {each.sentence}" for each in grouped(e for e in plan.rehearsal.would if e.step in pending)]
    return [*awaited, *(() if plan.receipt.approvals else review.limits(plan.rehearsal))]


def deeds(receipt: ReceiptView, is_undo: bool) -> list[Group]:
    """Group a receipt's effects, the most serious first. For an undo, what was restored comes first."""

    def is_back(group: Group) -> bool:
        first = group.first
        return (first.kind == "resource" and first.change != "delete") or (first.kind == "money" and not first.estimate)

    def rank(group: Group) -> int:
        return 0 if is_back(group) else 1 if group.first.kind in ("resource", "access") else 2

    return sorted(grouped(receipt.did), key=rank) if is_undo else grouped(receipt.did)


def left_undone(plan: PlanView) -> list[str]:
    """Repeat the warnings about guests who were not notified, since a finished step may suggest that they were."""
    ran = {each.id for each in plan.receipt.steps if each.outcome in ("done", "diverged")} if plan.receipt else set()
    warnings = plan.rehearsal.warnings if plan.rehearsal else ()
    return [*dict.fromkeys(each.message for each in warnings if _is_of_untold_guests(each) and each.step in ran)]


def _is_of_untold_guests(warning: Notice) -> bool:
    return warning.code == "nobody_told" or (warning.code == "silence_not_promised" and bool(warning.about))


def _deciding(steps: Sequence[StepOutcome]) -> Outcome | None:
    return next((each.outcome for each in steps if each.outcome != "done"), None)
