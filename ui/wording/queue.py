"""What a row of the queue shows of a plan, and whether that is enough to approve it by."""

from typing import NamedTuple

from foreshow.contracts.api import PlanView, RehearsalView, RehearsedStep
from foreshow.contracts.base.errors import Code
from foreshow.contracts.plan.agenda import Agenda
from foreshow.contracts.plan.effects import Effect
from foreshow.contracts.preview.cautions import needs_own_decision
from foreshow.ui.wording import oversight, review

_LETTERS, _EFFECTS, _RECIPIENTS, _FILES = 3, 9, 10, 5
_CHARACTERS, _LINES = 1_500, 30
_MAIL = ("mail.message", "mail.mark", "mail.label")

_LEFT_OUT: dict[Code, str] = {
    "digest_mismatch": "It is not the plan that was shown.",
    "has_warning": "It has a warning now, so it needs a decision of its own.",
    "not_waiting": "It has changed since it was shown.",
    "forbidden": "It needs someone else's approval.",
}


class Showing(NamedTuple):
    is_whole: bool = False  # the row has all of its effects, recipients, attachments and text
    can_be_ticked: bool = False
    is_ticked: bool = False
    why_open: str = ""


def showing(plan: PlanView | None, texts: dict[str, str] | None, person: str) -> Showing:
    """Decide how to show a waiting plan. Only one that is shown whole can be approved from the list."""
    if not (plan and plan.rehearsal and plan.status == "awaiting_approval"):
        return Showing(why_open="Open it to see all that it does.")
    is_whole = texts is not None and _is_ordinary(plan.rehearsal) and _is_short(plan.rehearsal, texts)
    if any(map(needs_own_decision, plan.rehearsal.warnings)):
        return Showing(is_whole, why_open="It has a warning, so open it to decide.")
    if not oversight.may_approve(plan, person):
        return Showing(is_whole, why_open=oversight.answers(plan)[-1][1])
    if not is_whole:
        return Showing(why_open="Open it to see all that it does.")
    return Showing(True, True, not plan.rehearsal.warnings)


def steps(plan: PlanView | None) -> dict[str, RehearsedStep]:
    return {step.id: step for step in plan.rehearsal.planned} if plan and plan.rehearsal else {}


def excerpt(plan: PlanView | None, texts: dict[str, str] | None) -> str:
    """Give the first text of a plan that is not shown whole."""
    contents = (each for step in steps(plan).values() for each in step.contents if not each.is_html)
    return next((texts[each.body] for each in contents if texts), "")


def left_out(code: str) -> str:
    return next((words for known, words in _LEFT_OUT.items() if known == code), "It could not be approved.")


def _is_ordinary(rehearsal: RehearsalView) -> bool:
    """Tell whether the plan only writes or files mail, or books or changes meetings. Nothing else fits in a row."""

    def is_filing(effect: Effect) -> bool:
        return effect.kind == "resource" and effect.type in _MAIL and effect.reversibility != "irreversible"

    def is_booking(effect: Effect) -> bool:
        is_kept = effect.kind == "resource" and effect.change != "delete" and effect.reversibility != "irreversible"
        hides_nothing = effect.kind == "unknown" and not effect.may_hide
        return effect.step in meetings and (is_kept or hides_nothing or effect.kind in ("message", "access"))

    meetings = {step.id for step in rehearsal.planned if step.agenda}
    has_more = (
        rehearsal.undo
        or rehearsal.repair
        or review.limits(rehearsal)
        or review.with_other_contents(rehearsal)
        or any(step.private or step.hand_off or not _fits(step.agenda) for step in rehearsal.planned)
        or any(each.is_html for step in rehearsal.planned for each in step.contents)
    )
    return not has_more and all(
        review.is_letter(each) or is_filing(each) or is_booking(each) for each in rehearsal.would
    )


def _fits(agenda: Agenda | None) -> bool:
    """A row has no room for the dates that a series gains or loses. A cancelled meeting has no title afterwards."""
    return agenda is None or (not agenda.notes and bool(agenda.rows and agenda.rows[0].after))


def _is_short(rehearsal: RehearsalView, texts: dict[str, str]) -> bool:
    shown = [texts[each.body] for step in rehearsal.planned for each in step.contents]
    rows = [row for step in rehearsal.planned if step.agenda for row in step.agenda.rows]
    return (
        len(rehearsal.would) <= _EFFECTS
        and sum(map(review.is_letter, rehearsal.would)) <= _LETTERS
        and sum(len(each.recipients) for each in rehearsal.would if each.kind == "message") <= _RECIPIENTS
        and sum(len(step.files) for step in rehearsal.planned) <= _FILES
        and sum(map(len, shown)) + sum(len(row.after) for row in rows) <= _CHARACTERS
        and sum(len(each.splitlines()) for each in shown) <= _LINES
    )
