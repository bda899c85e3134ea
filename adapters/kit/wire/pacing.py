"""Keeping within a provider's quota, by waiting before a call instead of being throttled after it."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from foreshow.adapters.kit.wire.fence import lifted


@contextmanager
def in_turn(lock: "threading.Lock | threading.Semaphore") -> Iterator[None]:
    """Hold a lock whose holder may be waiting for a quota. The wait for it does not count as a hang."""
    with lifted():
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


class Pacer:
    """Lets at most `limit` units be spent in any `period` seconds. Any thread may use it.

    That also fits a token bucket that holds `limit` units and refills in `period`.
    """

    def __init__(
        self,
        limit: int,
        period: float,
        clock: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self._limit, self._period, self._clock, self._sleep = limit, period, clock, sleep
        self._spent = deque[tuple[float, int]]()  # when each cost stops counting, the earliest first
        self._lock = threading.RLock()
        self._queues: dict[int, threading.Lock] = {}

    def take(self, cost: int = 1, *, within: float, reserve: int = 0) -> bool:
        """Wait until `cost` units can be spent with `reserve` left over, and spend them.

        False, with nothing spent, as soon as it is known that this takes more than `within` seconds. Callers with the
        same reserve wait in turn, and one with a smaller reserve does not wait behind them.
        """
        deadline = self._clock() + within
        queue = self._queues.setdefault(reserve, threading.Lock())
        with lifted():
            if not queue.acquire(timeout=max(within, 0)):
                return False
            try:
                while True:
                    with self._lock:
                        if not (wait := self.wait_for(cost + reserve)):
                            self.spend(cost)
                            return True
                    if self._clock() + wait > deadline:
                        return False
                    self._sleep(wait)
            finally:
                queue.release()

    def spend(self, cost: int = 1) -> None:
        """Count a call that must not wait, such as an approved write."""
        with self._lock:
            self._spent.append((self._clock() + self._period, cost))

    def wait_for(self, units: int) -> float:
        """Return the seconds until so many units are free. That is infinite if they are more than the limit."""
        with self._lock:
            now = self._clock()
            while self._spent and self._spent[0][0] <= now:
                self._spent.popleft()
            lacking = sum(cost for _, cost in self._spent) + units - self._limit
            if lacking <= 0:
                return 0
            for freed, cost in self._spent:
                if (lacking := lacking - cost) <= 0:
                    return freed - now
            return float("inf")
