"""Collect a plan's warnings: first those about its clauses, then those of its steps."""

from collections.abc import Iterator

from foreshow.contracts.base.text import listing
from foreshow.contracts.plan.plan import Notice, Plan
from foreshow.contracts.preview import races, waits
from foreshow.contracts.preview.tally import moves

# These warnings are shown, but do not stop a plan from running without approval.
_ROUTINE = (
    *("external_recipient", "history_unknown", "new_recipient", "nothing_matched", "twin_unsure", "unpriced"),
    *("address_disclosed", "fees_kept", "shadow_agrees", "total_not_locked"),
    *waits.CODES,
)
# These say that the plan may not be what its person wants at all, and put it at the head of the queue.
SUSPECT = (
    *("differs_from_request", "from_untrusted_text", "already_over", "made_up_address", "name_at_other_domain"),
    *("repeats_private_mail", "unusually_large", "model_doubts"),
)


def is_routine(code: str) -> bool:
    return code in _ROUTINE


def needs_own_decision(warning: Notice) -> bool:
    """Tell whether a warning keeps its plan from being approved together with others. A likely typo does."""
    return not is_routine(warning.code) or bool(warning.instead)


def doubts(plan: Plan) -> Iterator[str]:
    """Yield each reason why the plan needs a person, even if it fits an envelope."""
    if plan.undo or plan.repair or plan.allowed or any(each.rule and not each.earlier for each in plan.proofs):
        yield "An undo always needs a person." if plan.undo else "A corrected or narrowed plan always needs a person."
    yield from dict.fromkeys(each.message for each in warnings(plan) if not is_routine(each.code))


def warnings(plan: Plan) -> Iterator[Notice]:
    yield from plan.warnings
    dropped = plan.repair.dropped if plan.repair else ()
    for rule, proof in {each.rule or "": each for each in plan.proofs if each.earlier}.items():
        if lost := [each.summary for each in dropped if rule in each.rules]:
            message = f"An earlier rule from {proof.by} narrowed this: “{proof.says}” Dropped: {listing(lost, 5, ' ')}"
            yield Notice(code="earlier_rule", message=message, about=(rule,))
    if not dropped and all(each.passed for each in plan.proofs) and any(e.rule and not e.earlier for e in plan.proofs):
        yield Notice(code="nothing_dropped", message="The correction took nothing out: the plan kept to it already.")
    if capped := {each.clause.amount.currency for each in plan.proofs if each.clause.kind == "max_spend"}:
        moving = (each for step in plan.steps for each in step.effects if each.kind == "money" and moves(each))
        if others := sorted({each.amount.currency for each in moving} - capped):
            message = f"The cap is on {listing(sorted(capped), 5)}, and does not limit the {listing(others, 5)} here."
            yield Notice(code="currency_not_capped", message=message, about=tuple(others))
    yield from (warning for step in plan.steps for warning in step.warnings)
    harmful = (each for each in races.with_noise(plan) if not each.harmless)
    yield from (Notice(code="races_with_event", message=each.message, step=each.step) for each in harmful)
