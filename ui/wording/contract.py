"""Wording for a plan's clauses and for an undo."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from foreshow.contracts.api import Draft, PlanView, PolicyEntry, ReceiptView, RehearsalView, Understood
from foreshow.contracts.base.canonical import digest
from foreshow.contracts.base.nouns import named
from foreshow.contracts.base.text import brief
from foreshow.contracts.plan.contract import EVERY_AGENT, Dropped, Fate, Proof, Rule, Scope, Undo
from foreshow.contracts.plan.effects import Effect
from foreshow.contracts.plan.plan import Notice
from foreshow.contracts.plan.references import is_placeholder
from foreshow.contracts.preview.guests import new_guests
from foreshow.contracts.preview.summary import grouped, headline
from foreshow.ui.wording import review

_ONE_BY_ONE = 100
_DROPPED = {"step": "A whole step", "recipients": "Recipients", "items": "Items"}

ENDING = {
    "envelope": "Such plans will wait for a person again.",
    "forbid": "Agents can then propose this. The plans that it blocked in the last day are rehearsed again, and wait.",
    "require": "Such plans will no longer need these approvers.",
    "guard": "Plans can then run here. The plans that it blocked in the last day are rehearsed again, and wait.",
    "exception": "Such plans will be treated like any other.",
}


@dataclass(frozen=True)
class Choice:
    """A step, person or item that the approver can untick."""

    label: str
    note: str
    clause: dict[str, Any]

    @property
    def key(self) -> str:
        """The form value for this choice: its clause as JSON, or the clause's digest if it lists several ids."""
        text = json.dumps(self.clause)
        return text if not self.clause.get("ids", [])[1:] else digest(text.encode())


def reach(scope: Scope, agent: str) -> str:
    return {
        "plan": "this plan and its retries",
        "day": f"all of {agent}’s plans, for a day",
        "always": f"all of {agent}’s plans, until it is lifted",
    }[scope]


def rule_note(rule: Rule) -> str:
    scope = reach(rule.scope, rule.agent).replace("this plan", f"one plan of {rule.agent}’s")
    scope = scope.replace(f"all of {EVERY_AGENT}’s plans", "every agent’s plans")
    return f"For {scope}, on {rule.account or 'every account'}. From {rule.by}"


def draft_note(draft: Draft) -> str:
    who = f"the agent {draft.agent}" if draft.agent else "every agent, those made later too"
    until = "for 24 hours" if draft.scope == "day" else "until you end it"
    return f"This is for {who}, on {draft.account or 'every account'}, {until}."


def entry_note(entry: PolicyEntry) -> str:
    source = "started by command" if entry.declared_by == "command" else "in the policy"
    return f"“{entry.name}”, {source}.{'' if entry.active else ' It does not apply at the moment.'}"


def earlier_rules(plan: PlanView) -> list[Notice]:
    every = (*plan.problems, *(plan.rehearsal.warnings if plan.rehearsal else ()))
    return [*{each.about: each for each in every if each.code == "earlier_rule"}.values()]


def can_be_corrected(plan: PlanView) -> bool:
    return plan.status in ("awaiting_approval", "blocked") and not plan.superseded_by


def can_be_undone(plan: PlanView) -> bool:
    return bool(
        plan.receipt and not plan.pruned and any(step.way_back and step.way_back.steps for step in plan.receipt.steps)
    )


def futures(plan: PlanView) -> tuple[list[tuple[str, Fate]], list[str]] | None:
    """Return the original plan's sentences with their fates, and the corrected plan's.

    None if nothing was corrected.
    """
    rehearsal = plan.rehearsal
    if rehearsal is None or rehearsal.undo or not (rehearsal.repair or (plan.corrects and plan.status == "blocked")):
        return None
    now = [group.sentence for group in grouped(rehearsal.would)]
    if (repair := rehearsal.repair) is None:
        return [(each, "same") for each in now], now

    def guessed(sentence: str) -> Fate:  # for older plans, which stored no fates
        is_dropped = any(each.what == "step" and sentence in each.summary for each in repair.dropped)
        return "same" if sentence in now else "gone" if is_dropped else "changed"

    return [*zip(repair.first, repair.fates or map(guessed, repair.first), strict=True)], now


def puzzles(understood: Understood) -> Sequence[str]:
    """Return the parts that were not understood, without the final lines about idle clauses."""
    return understood.not_understood[: len(understood.not_understood) - len(understood.idle)]


def outlook(understood: Understood) -> list[tuple[str, Sequence[str]]]:
    return [("Would no longer happen", understood.no_longer), ("Would still happen", understood.still)]


def dropped(each: Dropped) -> tuple[str, str]:
    return f"{_DROPPED[each.what]}: {each.summary}", each.because


def whose(proof: Proof) -> str:
    source = f"{'An earlier rule' if proof.earlier else 'A correction'} from {proof.by}"
    return (source if proof.rule else "The agent’s own clause") + (f", on {proof.account}" if proof.account else "")


def fates(undo: Undo) -> list[tuple[str, Sequence[str]]]:
    parts = {
        "Put back as it was": undo.restored,
        "Only made up for": undo.compensated,
        "Contacted again": [", ".join(undo.contacted_again)] if undo.contacted_again else [],
        "Gone for good": undo.gone,
        "Left as it is": undo.left,
        "Bear in mind": undo.notes,
    }
    return [(heading, lines) for heading, lines in parts.items() if lines]


def broken(receipt: ReceiptView) -> list[Proof]:
    return [each for each in receipt.observed_proofs if not each.passed]


def choices(rehearsal: RehearsalView) -> Iterator[tuple[str, list[Choice]]]:
    """Yield each heading with its choices. Long lists of items are offered by sender or type instead of one by one."""
    by_step: dict[str, list[Effect]] = {step.id: [] for step in rehearsal.planned if step.requests or step.hand_off}
    for effect in rehearsal.would:
        by_step.get(effect.step, []).append(effect)
    if len(by_step) > 1:
        yield (
            "Steps",
            [
                Choice(headline(e), "", {"kind": "drop_step", "step": step})
                for step, e in [*by_step.items()][:_ONE_BY_ONE]
            ],
        )
    people = {each.address.lower(): each.name for e in rehearsal.would if e.kind == "message" for each in e.recipients}
    people |= {
        address: name for e in rehearsal.would for address, name in new_guests(e).items() if address not in people
    }
    if len(people) > 1:
        yield (
            "People",
            [
                Choice(each, people[each], {"kind": "never_recipients", "people": [each]})
                for each in [*people][:_ONE_BY_ONE]
            ],
        )
    items = [each for own in by_step.values() if (some := _items(own))[1:] for each in some]
    if items[_ONE_BY_ONE:]:
        alike = review.buckets(items, set())[:_ONE_BY_ONE]
        yield "Items", [Choice(brief(e.name, 150), _counted(e.effects), _without(e.effects)) for e in alike]
    elif items:
        yield "Items", item_choices(items)


def item_choices(effects: Sequence[Effect]) -> list[Choice]:
    return [
        Choice(brief(getattr(each, "name", ""), 300) or "(no subject)", str(each.facts["sender"]), _without([each]))
        if "sender" in each.facts
        else Choice(each.summary, "", _without([each]))
        for each in _items(effects)
    ]


def _items(effects: Sequence[Effect]) -> list[Effect]:
    held = (each for each in effects if each.kind == "resource" and each.change != "create" and not each.approximate)
    return [each for each in held if not is_placeholder(each.id)]


def _counted(effects: Sequence[Effect]) -> str:
    return named((each.type, 1) for each in effects if each.kind == "resource")


def _without(effects: Sequence[Effect]) -> dict[str, Any]:
    return {"kind": "drop_items", "ids": [getattr(each, "id", "") for each in effects]}
