"""Finishing a derived preview: its run on the twin, its mark and its warning."""

from collections.abc import Sequence

from foreshow.adapters.aws.derived import replies
from foreshow.adapters.aws.model.change import Change
from foreshow.adapters.aws.model.fields import Fields
from foreshow.adapters.aws.model.registry import PREVIEWERS, Previewer
from foreshow.adapters.aws.params import Call
from foreshow.adapters.aws.preview.consequences import Preview
from foreshow.adapters.aws.twin import copies
from foreshow.adapters.aws.twin.trial import Twin
from foreshow.adapters.kit import Effect, Notice, PlannedStep, Unknown


def finish(
    call: Call, exact: Fields, sealed: bytes, seen: Preview, twin: Twin | None, approved: PlannedStep | None
) -> tuple[Fields, Notice]:
    """Complete the step's effects, and return what was learnt on the twin, for the memo, and the step's warning.

    A recheck has no twin, so it goes by what the approved step learnt.
    """
    memo: Fields = approved.memo if approved else {}
    tried = copies.try_out(twin, call, exact, sealed, seen) if twin else memo.get("tried", {"said": copies.NO_COPY})
    copies.apply(seen, tried)
    tried = {"made": [place for place, each in enumerate(seen.step.changes) if each.thing.new]} | tried
    for place, change in enumerate(seen.step.changes):
        if approved and place in tried["made"]:
            _forget_own_harm(change, approved)
        for number in range(len(change.effects)):
            change.add_facts(number, derived=True)
    message = f"This preview of {call.name} is derived from AWS's schemas, and covers only its target. {tried['said']}"
    return tried, Notice(code="derived", message=message, about=(call.name,))


def _forget_own_harm(change: Change, approved: PlannedStep) -> None:
    """Drop harm to a resource that the plan itself made. It shows only now that the resource's defaults can be read."""
    if not any(each.kind == "breakage" and each.id == change.thing.id for each in approved.effects):
        change.effects = [e for e in change.effects if not (e.kind == "breakage" and e.id == change.thing.id)]


def as_approved(unknowns: Sequence[Unknown], approved: PlannedStep | None) -> list[Effect]:
    """Keep an approved unknown in place of one that now hides less, as when an earlier step has made the target."""
    shown = {e.about: e for e in approved.effects if e.kind == "unknown" and e.facts.get("derived")} if approved else {}
    pairs = ((each, shown.get(each.about, each)) for each in unknowns)
    return [was if {*now.may_hide} < {*was.may_hide} else now for now, was in pairs]


def previewer_of(name: str) -> Previewer:
    """Return an operation's previewer, or a stand-in that knows only which names its reply gives."""
    paths = replies.names_in(*name.split(":")).values()
    return PREVIEWERS.get(name) or Previewer(name, lambda _: None, (), (*map(".".join, paths),), ())
