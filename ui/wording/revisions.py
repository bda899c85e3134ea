"""What differs between a plan and the earlier one whose place it has taken."""

import re
import textwrap
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import NamedTuple

from foreshow.contracts.api import PlanView, RehearsalView
from foreshow.contracts.base.text import brief, in_quotes, listing, size
from foreshow.contracts.plan.effects import principal
from foreshow.contracts.plan.references import is_placeholder, readable
from foreshow.contracts.preview import waits
from foreshow.ui.wording import changes

ReadBody = Callable[[str, str], str]  # given a plan's id and a body's digest

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")
_LONGEST = 300  # characters. A longer sentence is compared in pieces, so that a change is never cut off.
_TEXTS, _TEXT_BYTES = 20, 200_000


class Difference(NamedTuple):
    gone: list[str]
    new: list[str]
    notes: list[str]  # what the two lists cannot show


def since(
    earlier: PlanView | None, plan: PlanView, read: ReadBody, when: Callable[[datetime], str]
) -> Difference | None:
    """Compare the two plans. A correction has a comparison of its own."""
    return None if plan.corrects or plan.receipt else between(earlier, plan, read, when)


def between(
    earlier: PlanView | None, plan: PlanView, read: ReadBody, when: Callable[[datetime], str]
) -> Difference | None:
    if not (earlier and earlier.rehearsal and plan.rehearsal):
        return None
    old, new = earlier.rehearsal, plan.rehearsal
    effects, texts = _effects(old, new), _texts(earlier.id, old, plan.id, new, read)
    had, has = Counter(_details(old, when)), Counter(_details(new, when))
    gone, come = [*effects.gone, *texts.gone, *(had - has)], [*effects.new, *texts.new, *(has - had)]
    notes = texts.notes if gone or come or texts.notes else ["Its effects, warnings and texts read the same."]
    if all(any(step.files for step in each.planned) for each in (old, new)):
        notes.append("Its files were compared only by name and size.")
    return Difference(gone, come, notes)


def _effects(old: RehearsalView, new: RehearsalView) -> Difference:
    """Two effects can read alike and be on different things, so those are told apart by their ids."""

    def identified(rehearsal: RehearsalView) -> Iterator[tuple[str, str]]:
        for each in rehearsal.would:
            exists = each.kind == "resource" and each.change != "create" and not is_placeholder(each.id)
            yield readable(each.summary), getattr(each, "id", "") if exists else ""

    was, now = Counter(identified(old)), Counter(identified(new))
    gone, come = was - now, now - was
    alike = {summary for summary, _ in gone} & {summary for summary, _ in come}
    said, says = (
        [f"{text} ({name})" if text in alike else text for text, name in each.elements()] for each in (gone, come)
    )
    return Difference(said, says, [])


def _details(rehearsal: RehearsalView, when: Callable[[datetime], str]) -> Iterator[str]:
    for effect in rehearsal.would:
        for each in effect.recipients if effect.kind == "message" else ():
            if each.address not in effect.summary:  # which names only the first few
                yield f"{each.via.title()}, for {in_quotes(brief(getattr(effect, 'subject', '')))}: {each.address}"
    yield from map(str, changes.changes(rehearsal.would))
    for step in rehearsal.planned:
        yield from (f"Attached: {each.name} ({size(each.bytes)})" for each in step.files)
        yield from (f"{row.name}: {row.after}" for row in (step.agenda.rows if step.agenda else ()) if row.after)
    if timing := rehearsal.timing:
        yield from [f"Waits until {when(timing.not_before)}."] if timing.not_before else ()
        yield from (f"Waits for {each}." for each in timing.after)
    yield from (each.message for each in rehearsal.warnings if each.code not in waits.CODES)


def _texts(old_id: str, old: RehearsalView, new_id: str, new: RehearsalView, read: ReadBody) -> Difference:
    too_long = Difference([], [], ["Its texts may differ. They are too long to compare here, so read them below."])
    if any(sum(len(step.contents) for step in each.planned) > _TEXTS for each in (old, new)):
        return too_long
    has_several = any(sum(bool(step.contents) for step in each.planned) > 1 for each in (old, new))
    before, after = (
        [
            (f"{each.title}{_whose(rehearsal, step.id) if has_several else ''}", read(plan_id, each.body))
            for step in rehearsal.planned
            for each in step.contents
        ]
        for plan_id, rehearsal in ((old_id, old), (new_id, new))
    )
    if before == after:
        return Difference([], [], [])
    if sum(len(text) for _, text in (*before, *after)) > _TEXT_BYTES:
        return too_long
    was, now = (Counter(line for each in texts for line in _sentences(*each)) for texts in (before, after))
    notes = ["Its texts have the same sentences, arranged differently."] if was == now else []
    return Difference([*(was - now)], [*(now - was)], notes)


def _whose(rehearsal: RehearsalView, step: str) -> str:
    """Say whom or what a step's texts are for, so that a text which moves to another step counts as changed."""
    for each in principal([each for each in rehearsal.would if each.step == step]):
        if each.kind == "message":
            return f" to {listing([one.address for one in each.recipients], 5)}"
        if each.kind == "resource":
            return f" of {in_quotes(brief(each.name))}"
    return ""


def _sentences(title: str, text: str) -> Iterator[str]:
    for sentence in _SENTENCE_END.split(text):
        yield from (f"{title}: {in_quotes(piece)}" for piece in textwrap.wrap(sentence, _LONGEST))
