"""What the index knows about one row's resources in one region, and how that is brought up to date."""

import threading
import time
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import jmespath

from foreshow.adapters.aws.channel import AwsError
from foreshow.adapters.aws.model.fields import Fields
from foreshow.adapters.aws.model.reader import ABSENT
from foreshow.adapters.aws.model.source import one_by_one
from foreshow.adapters.aws.references.names import References, references_in
from foreshow.adapters.aws.references.row import Ask, Read, Row
from foreshow.adapters.kit import Unreachable, digest

NEVER = float("-inf")

_FAILURES = (Unreachable, KeyError, TypeError, AttributeError, ValueError)  # the last four, of an odd reply
_IN_A_ROW = 25  # after this many resources in a row could not be read, the rest are not tried


@dataclass(frozen=True)
class Entry:
    """One resource. Times are by `time.monotonic`, and are those at which a read began."""

    id: str
    name: str | None
    arn: str | None
    stamp: str  # changes when the listing shows a change
    asks: tuple[tuple[Ask, Fields], ...]  # the reads of its details
    listed: References
    listed_at: float
    detailed: References = field(default_factory=dict)
    detailed_at: float = NEVER  # when every one of `asks` was last answered


@dataclass(frozen=True)
class Reading:
    """The means of reading, and how much of it may be done."""

    read: Read
    limit: int
    seconds: float = float("inf")  # for one shelf's details
    each: Callable[[Callable[[Any], Any], Iterable[Any]], list[Any]] = one_by_one


class Shelf:
    """Previews and the background refresh it at the same time. No lock is held during a read; the later read wins."""

    def __init__(self, row: Row, region: str) -> None:
        self.row, self.region = row, region  # the region is where a global service is asked
        self.entries: dict[str, Entry] = {}
        self.listed_at = self.written_at = self.tried_at = NEVER
        self.is_cut_off = False
        self.failures, self.is_silent = 0, False  # in a row, and whether the last was a wait for no answer
        self._lock = threading.Lock()

    def all(self) -> list[Entry]:
        with self._lock:
            return [*self.entries.values()]

    @property
    def read_at(self) -> float:
        """When the oldest of it was read. It is `NEVER` if some of it has not been."""
        details = (each.detailed_at for each in self.all() if each.asks)
        return NEVER if self.is_cut_off else min(self.listed_at, min(details, default=self.listed_at))

    def relist(self, reading: Reading) -> bool:
        """List the resources again, and return whether that worked."""
        began, most = time.monotonic(), 10 * reading.limit
        try:
            items = islice(self.row.items(reading.read, self.region), most + 1)
            found = {entry.id: entry for item in items if (entry := self._entry(item, began))}
        except _FAILURES as error:
            return self._ended(error)
        with self._lock:
            if began > self.listed_at:
                was_whole = self.listed_at > NEVER and not self.is_cut_off
                if len(found) <= most:
                    self.listed_at, self.is_cut_off = began, False
                elif not was_whole:
                    self.listed_at, self.is_cut_off = began, True
                merged = {id: _carried_over(self.entries.get(id), entry) for id, entry in found.items()}
                self.entries = merged if len(found) <= most else self.entries | merged
        return True

    def detail(self, reading: Reading, before: float, only: Collection[str] | None = None) -> bool:
        """Read the details that were last read before a time, the oldest first. Return whether no read failed."""
        entries = self.all() if only is None else filter(None, map(self.entries.get, only))
        due = sorted((e for e in entries if e.asks and e.detailed_at < before), key=lambda each: each.detailed_at)
        deadline, errors, streak = time.monotonic() + reading.seconds, list[Exception](), list[Exception]()

        def one(entry: Entry) -> None:
            if len(streak) < _IN_A_ROW and time.monotonic() < deadline:
                if error := self._detail(entry, reading.read):
                    errors.append(error)
                    streak.append(error)
                else:
                    streak.clear()

        reading.each(one, due[: reading.limit])
        return self._ended(errors[0] if errors else None) if only is None else not errors

    def note_write(self, names: Collection[str]) -> None:
        """Forget how fresh it is, since Foreshow has just written to its service. `names` are in the request."""
        with self._lock:
            self.written_at = time.monotonic()
            for id, entry in self.entries.items():
                if id in names or entry.name in names or entry.arn in names:
                    self.entries[id] = replace(entry, detailed_at=NEVER)

    def _ended(self, error: Exception | None) -> bool:
        self.tried_at, self.failures = time.monotonic(), self.failures + 1 if error else 0
        self.is_silent = isinstance(error, AwsError) and error.code == "NoAnswer"
        return error is None

    def _entry(self, item: Fields, began: float) -> Entry | None:
        row = self.row
        if not (id := jmespath.search(row.id, item)):
            return None
        own = {name: value for name, value in item.items() if name != "parent"}
        listed = self._references(jmespath.search(row.listed, own)) if row.listed else {}
        asks = tuple((ask, params) for ask in row.details if (params := ask.about(item)) is not None)
        stamp = digest(repr((asks, [value for name, value in own.items() if _is_version(name)])).encode())
        return Entry(
            str(id), jmespath.search(row.name, item), jmespath.search(row.arn, item), stamp, asks, listed, began
        )

    def _detail(self, entry: Entry, read: Read) -> Exception | None:
        began, failure, kept = time.monotonic(), None, list[Any]()
        for ask, params in entry.asks:
            try:
                kept += ask.answers(read, self.row.service, self.region, params)
            except _FAILURES as error:
                if not (isinstance(error, AwsError) and ABSENT.search(error.code)):
                    failure = error
        kept = [each for page in kept for each in (page if isinstance(page, list) else [page]) if each]
        own = kept[0] if len(kept) == 1 and not isinstance(kept[0], list) and len(entry.asks) == 1 else {}
        found, arn = self._references(kept), entry.arn or jmespath.search(self.row.arn, own)
        with self._lock:
            if (now := self.entries.get(entry.id)) and now.detailed_at < began:
                self.entries[entry.id] = (
                    replace(now, arn=arn, detailed={**now.detailed, **found})
                    if failure
                    else replace(now, arn=arn, detailed=found, detailed_at=began)
                )
        return failure

    def _references(self, configuration: Any) -> References:
        return references_in(configuration, self.row.service, self.region)


def _carried_over(old: Entry | None, new: Entry) -> Entry:
    if old is None:
        return new
    read_at = old.detailed_at if old.stamp == new.stamp else NEVER
    return replace(new, arn=new.arn or old.arn, detailed=old.detailed, detailed_at=read_at)


def _is_version(name: str) -> bool:
    return any(word in name.lower() for word in ("modif", "updated", "version", "revision", "creat"))
