"""A tool's reads, and what its user should know about their answers."""

import asyncio
from collections.abc import Iterator
from typing import Any

from foreshow.adapters.aws.channel.values import SEALED
from foreshow.client import ForeshowError
from foreshow.ui.aws.calls import Call, Fields
from foreshow.ui.aws.gate import Gate, as_fault

_AT_ONCE = 8  # a tool can have a thousand threads, which is more than an agent's share of the daemon


class Reads:
    def __init__(self, gate: Gate) -> None:
        self._gate, self._turns = gate, asyncio.Semaphore(_AT_ONCE)
        self.pending: dict[str, None] = {}  # the waiting plans that would change what was read

    async def make(self, call: Call) -> Fields:
        try:
            async with self._turns:
                page = await self._gate.read(call)
        except ForeshowError as error:
            raise as_fault(error, "Nothing was read.") from None
        self.pending |= dict.fromkeys(each.plan for each in page.pending or ())
        return page.items[0]


def sealed_in(value: Any, name: str = "") -> Iterator[str]:
    """Yield the name of each field of a reply that is masked, in whole or in part."""
    if isinstance(value, dict):
        for key, each in value.items():
            yield from sealed_in(each, key)
    elif isinstance(value, list):
        for each in value:
            yield from sealed_in(each, name)
    elif isinstance(value, str) and SEALED in value:
        yield name
