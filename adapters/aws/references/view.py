"""The index as one preview or recheck sees it: read afresh where that is cheap, and dated where it is not."""

import json
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

from foreshow.adapters.aws.channel import AwsError
from foreshow.adapters.aws.model.fields import Fields
from foreshow.adapters.aws.model.reader import ABSENT, Reader
from foreshow.adapters.aws.model.source import READS, Source
from foreshow.adapters.aws.references.index import Index
from foreshow.adapters.aws.references.names import Reference, Target
from foreshow.adapters.aws.references.row import Ask, Read
from foreshow.adapters.aws.references.shelf import NEVER, Entry, Reading, Shelf
from foreshow.adapters.kit import Consulted, Unreachable

# Up to these numbers of resources, each preview lists a shelf again, and reads all of their details again.
FEW_TO_LIST, FEW_TO_DETAIL = 100, 25
_SECONDS, _AT_A_RECHECK = 30.0, 120.0  # for the details of one shelf
_SILENCE = 60.0  # for how long previews do not wait for a service that gave no answer


class Hit(NamedTuple):
    shelf: Shelf
    entry: Entry
    references: list[Reference]
    is_confirmed: bool


@dataclass
class View:
    """It is asked only while the wire is open, and does each piece of reading once."""

    index: Index
    source: Source  # for its cache and its threads
    read: Read
    recheck: datetime | None  # at a recheck, the time of the plan's preview
    consult: Callable[[Callable[["View"], Any]], list[Consulted[Any]]]  # the other accounts
    began: float = field(default_factory=time.monotonic)

    def refresh(self, shelf: Shelf) -> float | None:
        """Bring a shelf as far up to date as is cheap, and return its age. That is None if some of it is unread."""
        return self.source.once(("shelf", shelf), partial(self._refresh, shelf))

    def hits(self, shelf: Shelf, target: Target, is_own: bool, suspects: Collection[str] = ()) -> list[Hit]:
        """Return the resources that name the target, each confirmed by a fresh read.

        `suspects` are ids that other evidence points to. They are read afresh even if the index has nothing on them.
        """
        region = None if not is_own else "" if shelf.row.is_global else shelf.region

        def naming(entry: Entry) -> list[Reference]:
            return [*target.named_in(entry.listed, region), *target.named_in(entry.detailed, region)]

        def confirmed(id: str) -> Hit | None:
            entry, is_sure = shelf.entries.get(id), True
            if entry is None or not entry.asks or target.named_in(entry.listed, region):
                is_sure = self._relist(shelf)
            is_sure &= self.source.once(("entry", shelf, id), lambda: shelf.detail(self._reading, self.began, [id]))
            entry = shelf.entries.get(id)
            return Hit(shelf, entry, found, is_sure) if entry and (found := naming(entry)) else None

        ids = {each.id for each in shelf.all() if (each.listed or each.detailed) and naming(each)}
        return [*filter(None, self.source.each(confirmed, sorted({*ids, *suspects})))]

    def evidence(self, name: str, region: str, key: str, /, **params: Any) -> list[Any] | None:
        """List something that only adds to a preview, such as a metric. It is None if it cannot be read."""

        def listed() -> list[Any] | None:
            try:
                return [each for page in Ask(name, key).answers(self._read, "", region, params) for each in page or ()]
            except Unreachable as error:
                return [] if isinstance(error, AwsError) and ABSENT.search(error.code) else None

        return self.source.once((name, region, repr(params)), listed)

    @property
    def _reading(self) -> Reading:
        return Reading(self._read, self.source.limit, _AT_A_RECHECK if self.recheck else _SECONDS, self.source.each)

    def _read(self, service: str, operation: str, region: str, params: Fields) -> Fields:
        self.index.asked_at = time.monotonic()
        return self.read(service, operation, region, params)

    def _refresh(self, shelf: Shelf) -> float | None:
        if shelf.is_silent and not self.recheck and self.began - shelf.tried_at < _SILENCE:
            return None
        is_thorough = bool(self.recheck) and self.index.is_first_recheck(shelf, self.recheck)
        is_outdated = shelf.listed_at == NEVER or shelf.written_at > shelf.listed_at
        if (is_thorough or is_outdated or len(shelf.entries) <= FEW_TO_LIST) and not self._relist(shelf):
            return None
        is_all_due = is_thorough or len(shelf.entries) <= FEW_TO_DETAIL
        if not shelf.detail(self._reading, self.began if is_all_due else 0):
            return None
        if is_thorough:
            self.index.note_recheck(shelf, self.recheck)
        return None if (read_at := shelf.read_at) == NEVER else max(self.began - read_at, 0)

    def _relist(self, shelf: Shelf) -> bool:
        def shared(service: str, operation: str, region: str, params: Fields) -> Fields:
            if (name := f"{service}:{operation}") in READS:  # a link may want it too
                return Reader(self.source, region).call(name, **params)
            key = ("listing", service, operation, region, json.dumps(params))  # several rows can have one listing
            return self.source.once(key, lambda: self._read(service, operation, region, params))

        return self.source.once(("relist", shelf), lambda: shelf.relist(replace(self._reading, read=shared)))


@dataclass
class IndexedSource(Source):
    view: View | None = None


def view_of(source: Source) -> View | None:
    return source.view if isinstance(source, IndexedSource) else None
