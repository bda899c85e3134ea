"""The policy's entries and the read-back of a new rule, as lines for a terminal."""

from collections.abc import Iterator, Sequence

from foreshow.contracts.api import Draft, PolicyEntry
from foreshow.ui.wording import contract


def entries(every: Sequence[PolicyEntry]) -> Iterator[str]:
    for entry in every:
        yield f"{entry.id}  {entry.says}"
        yield from (f"    {each}" for each in (*entry.limits, contract.entry_note(entry)))


def draft(read: Draft) -> Iterator[str]:
    if read.read_back:
        yield from ("Understood as:", *(f"  {each}" for each in read.read_back), contract.draft_note(read))
    yield from (f"Not understood, and so not applied: {each}" for each in read.not_understood)
    yield from (f"! {each}" for each in read.cautions)
    yield from (f"! It would block {each.id}: {each.headline}" for each in read.would_block)
