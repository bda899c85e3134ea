"""The lanes that adapter code runs in."""

import threading
import time
from collections.abc import Callable, Hashable, Iterator, Set
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Literal, TypeVar

from foreshow.daemon import lanes

T = TypeVar("T")
Work = Literal["rehearse", "execute", "read", "check", "notify"]

_AT_ONCE, _SPARE = 3, 1  # in each lane. Mail servers commonly allow one user ten connections.


class Workers:
    """Each set of accounts has its own lanes, so that an account that hangs holds up only the jobs that use it."""

    def __init__(self) -> None:
        self.is_stopping = False
        self._changed = threading.Condition()
        self._lanes: dict[tuple[Work, str], lanes.Lane] = {}
        self._claims: list[Set[Hashable]] = []  # of the plans that are running

    def put(self, work: Work, accounts: str, job: Callable[[], None], agent: str = "") -> None:
        """The job must catch its own errors. Once the daemon is stopping, it is dropped."""
        if (lane := self._lanes.get((work, accounts))) is None:
            lane = self._lanes.setdefault((work, accounts), lanes.Lane(_AT_ONCE, _SPARE))
        lane.put(lambda: None if self.is_stopping else job(), agent)

    def submit(self, work: Work, accounts: str, job: Callable[[], T], agent: str = "") -> Future[T]:
        def run() -> None:
            if future.set_running_or_notify_cancel():
                value, error = lanes.outcome_of(job)
                future.set_exception(error) if error else future.set_result(value)

        future = Future[T]()
        self.put(work, accounts, run, agent)
        return future

    def pause(self, seconds: float) -> None:
        """Sleep on a worker, while another takes its place. A provider can be busy for an hour."""
        with lanes.aside():
            time.sleep(seconds)

    @contextmanager
    def running(self, things: Set[Hashable]) -> Iterator[None]:
        """Run a plan that changes these things, once no other does. Else both could pass their recheck."""

        def is_free() -> bool:
            return all(map(things.isdisjoint, self._claims))

        with self._changed:
            if not is_free():
                with lanes.aside():
                    self._changed.wait_for(is_free)
            self._claims.append(things)
        try:
            yield
        finally:
            with self._changed:
                self._claims.remove(things)
                self._changed.notify_all()

    def stop(self, seconds: float) -> None:
        """Let running plans finish. Queued work waits in the store for the next start."""
        with self._changed:
            self.is_stopping = True
            self._changed.wait_for(lambda: not self._claims, seconds)
