"""Telling an SDK's own retry of a write from a new call."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from hashlib import sha256

from foreshow.ui.aws.calls import Call, Success

Outcome = asyncio.Task[Success]


class Retries:
    """AWS's SDKs send the same invocation id with every try of one call.

    For a tool that sends none, a call is a retry if an equal one lost its connection before it was answered.
    """

    def __init__(self, make: Callable[[Call], Coroutine[None, None, Success]]) -> None:
        self._make = make
        self._by_invocation: dict[tuple[str, bytes], Outcome] = {}
        self._abandoned: dict[bytes, list[Outcome]] = {}

    @contextmanager
    def outcome(self, call: Call, invocation: str | None) -> Iterator[Outcome]:
        """Give the outcome of the write that the call is a try of. It goes on even if this try is given up."""
        digest = sha256(call.text.encode()).digest()
        if invocation:
            outcome = self._by_invocation.get((invocation, digest)) or self._start(call)
            self._by_invocation[invocation, digest] = outcome
        else:
            outcome = self._abandoned[digest].pop(0) if self._abandoned.get(digest) else self._start(call)
        try:
            yield outcome
        except (asyncio.CancelledError, ConnectionError):
            if not invocation:
                self._abandoned.setdefault(digest, []).append(outcome)
            raise

    def _start(self, call: Call) -> Outcome:
        outcome = asyncio.create_task(self._make(call))
        outcome.add_done_callback(lambda done: done.cancelled() or done.exception())  # nobody may be left to take it
        return outcome
