"""One account's index, and the background reading that keeps it warm."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from foreshow.adapters.aws.model.fields import Fields
from foreshow.adapters.aws.references import table
from foreshow.adapters.aws.references.row import Read, Row
from foreshow.adapters.aws.references.shelf import Reading, Shelf

# In seconds.
START_AFTER = 60.0  # so that a daemon which is started for one job reads no more than that job needs
GAP = 0.05  # between two reads in the background
_STAND_BACK = 1.0  # from a preview
_SHIFT = 120.0  # the background signs in again this often
_LONGEST_PAUSE = 6 * 3600.0

_MOST = 100_000  # resources on one shelf


class _Interrupted(Exception):
    pass


class Index:
    def __init__(self, region: str, every: float) -> None:
        """`every` is the seconds between two refreshes of a shelf."""
        self.home, self.made_at = region, time.time()
        self.asked_at = float("-inf")  # when a preview last used it
        self._every, self._due_at = every, time.monotonic() + START_AFTER
        self._shelves: dict[tuple[Row, str], Shelf] = {}
        self._rechecked: dict[tuple[Shelf, object], float] = {}
        self._lock = threading.Lock()

    def shelf(self, row: Row, region: str) -> Shelf:
        key = (row, self.home if row.is_global else region)
        with self._lock:
            return self._shelves.get(key) or self._shelves.setdefault(key, Shelf(*key))

    def shelves(self) -> list[Shelf]:
        with self._lock:
            return [*self._shelves.values()]

    def note_write(self, service: str, operation: str, region: str, params: Fields) -> None:
        if service == "s3" and "Object" in operation:
            return
        names = {name for text in _texts(params) for name in (text, text.rpartition(":")[2], text.rpartition("/")[2])}
        for shelf in self.shelves():
            if shelf.row.service == service and (shelf.row.is_global or shelf.region == region):
                shelf.note_write(names)

    def is_first_recheck(self, shelf: Shelf, plan: object) -> bool:
        """Whether this plan has not rechecked the shelf in the last minute. A plan is rechecked for each step."""
        with self._lock:
            now = time.monotonic()
            self._rechecked = {key: then for key, then in self._rechecked.items() if now - then < 60}
            return (shelf, plan) not in self._rechecked

    def note_recheck(self, shelf: Shelf, plan: object) -> None:
        with self._lock:
            self._rechecked[shelf, plan] = time.monotonic()

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due_at

    def warm(self, read: Read, regions: Sequence[str], may_read: Callable[[], bool]) -> None:
        """Refresh the shelves that are due, one read at a time. If it has to stop, the next call carries on."""
        ends = time.monotonic() + _SHIFT

        def gently(service: str, operation: str, region: str, params: Fields) -> Fields:
            time.sleep(_STAND_BACK if time.monotonic() - self.asked_at < _STAND_BACK else GAP)
            if not may_read():
                raise _Interrupted
            return read(service, operation, region, params)

        def detail(*asked: Any) -> Fields:
            if time.monotonic() > ends:
                raise _Interrupted
            return gently(*asked)

        shelves = [*dict.fromkeys(self.shelf(row, region) for region in regions for row in table.ROWS)]
        try:
            for shelf in shelves:
                if (now := time.monotonic()) > ends:
                    return
                if self._next_time(shelf) <= now and shelf.relist(Reading(gently, _MOST)):
                    ends = max(ends, time.monotonic() + _SHIFT / 2)  # however long the listing took
                    shelf.detail(Reading(detail, _MOST), now - self._every / 2)
        except _Interrupted:
            return
        self._due_at = max(min(map(self._next_time, shelves), default=0), time.monotonic() + self._every / 10)

    def _next_time(self, shelf: Shelf) -> float:
        if shelf.failures:  # each refusal is an entry in the account's audit log
            return shelf.tried_at + min(self._every * 2.0 ** min(shelf.failures - 1, 20), _LONGEST_PAUSE)
        is_idle = shelf.region != self.home and not shelf.entries
        # One that takes longer than `every` to read must not keep the others from their turn.
        return max(shelf.read_at + self._every * (4 if is_idle else 1), shelf.tried_at + self._every / 10)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)
