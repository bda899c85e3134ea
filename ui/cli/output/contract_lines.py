"""Text for the terminal about clauses, undos and rules."""

import shutil
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from foreshow.contracts.api import PlanView, Understood
from foreshow.contracts.base import zones
from foreshow.contracts.base.safe_text import one_line
from foreshow.contracts.corrections.sentences import says
from foreshow.contracts.plan.contract import Proof, Rule, Undo
from foreshow.ui.wording import contract

_MARKS = {"same": "  ", "changed": "~ ", "gone": "- "}


def reading(said: Understood) -> Iterator[str]:
    yield f"You said, for {contract.reach(said.scope, 'the agent')} (--scope {said.scope}):"
    for place, sentence in enumerate(said.read_back):
        yield f"  * {sentence} [a model’s reading]" if place in said.by_model else f"  * {sentence}"
    yield from (f"    Taken as your reason, with no clause: {each}" for each in said.reasons)
    yield from (f"  ! Not understood, and so not applied: {each}" for each in contract.puzzles(said))
    yield from (f"  ? Not applied, as it would change nothing in this plan: {says(each)}" for each in said.idle)
    if said.clauses:
        blocked = [each.headline for each in said.would_block[said.scope]]
        yield from (f"  ! {each}" for each in said.cautions)
        for heading, lines in (*contract.outlook(said), ("It would also block these waiting plans", blocked)):
            yield from ("", f"  {heading}:", *(f"    {line}" for line in lines)) if lines else ()
    yield ""


def earlier_rules(plan: PlanView) -> Iterator[str]:
    for notice in contract.earlier_rules(plan):
        yield from (f"  ! {notice.message}", f"    An approver can lift it: foreshow lift {notice.about[0]}")


def comparison(plan: PlanView) -> Iterator[str]:
    if not (plan.rehearsal and (futures := contract.futures(plan))):
        return
    width = max(shutil.get_terminal_size((120, 24)).columns - 6, 50) // 2

    def column(heading: str, sentences: Iterable[tuple[str, str]]) -> Iterator[str]:
        yield heading
        for each, mark in sentences:
            yield from textwrap.wrap(
                one_line(each), width, initial_indent=mark, subsequent_indent="  ", break_on_hyphens=False
            )

    first, now = futures[0], ["Nothing can run."] if plan.status == "blocked" else futures[1]
    before = ((each, _MARKS[fate]) for each, fate in first)
    after = ((each, "  " if (each, "same") in first or plan.status == "blocked" else "+ ") for each in now)
    rows = zip_longest(
        column("AS PROPOSED (- no longer, ~ changed)", before), column("AS CORRECTED", after), fillvalue=""
    )
    yield from ("", *(f"  {left:<{width}} | {right}".rstrip() for left, right in rows))
    for place, each in enumerate(plan.rehearsal.repair.dropped if plan.rehearsal.repair else ()):
        yield from () if place else ("", "  Dropped:")
        yield "    {} ({})".format(*contract.dropped(each))


def proofs(heading: str, every: Sequence[Proof]) -> Iterator[str]:
    yield from ("", f"  {heading}:") if every else ()
    for each in every:
        yield f"    {'Passed' if each.passed else 'FAILED'}  {each.says} {each.because} ({contract.whose(each)})"


def undoing(undo: Undo) -> Iterator[str]:
    yield from ("", f"  What becomes of the earlier plan (foreshow show {undo.of}):")
    yield from (f"    {heading}: {line}" for heading, lines in contract.fates(undo) for line in lines)


def rules(every: Sequence[Rule]) -> Iterator[str]:
    for rule in every:
        yield from (f"{rule.id}  {rule.says}", f"    {contract.rule_note(rule)}, {zones.when(rule.made_at)}")
