"""Where a plan's reads go, and the cache of what they gave."""

import threading
from collections.abc import Callable, Hashable, Iterable, Set
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, TypeVar

from foreshow.adapters.aws.channel import AwsError
from foreshow.adapters.aws.model import price_list
from foreshow.adapters.aws.model.fields import Fields
from foreshow.adapters.aws.model.prices import Bill
from foreshow.adapters.kit import Unreachable

A = TypeVar("A")
B = TypeVar("B")

# Every `service:Operation` that a preview may call. Each `Service` adds its own.
READS = {"pricing:GetProducts"}


def one_by_one(function: Callable[[A], B], items: Iterable[A]) -> list[B]:
    return [function(item) for item in items]


@dataclass
class Source:
    """Where reads go, and what they gave. Each is made once."""

    read: Callable[[str, str, str, Fields], Fields]
    account: str
    limit: int
    each: Callable[[Callable[[Any], Any], Iterable[Any]], list[Any]] = one_by_one
    other_regions: tuple[str, ...] | None = ()  # none stands for every enabled region
    bulk: bool = False  # the plan is long, so one full listing is cheaper than a narrow one for each step
    just_sent: Set[str] = frozenset()  # "operation region name", of the last minute
    reader: str = ""  # the principal that reads
    own_keys: Set[str] = frozenset()  # the ids of the access keys that Foreshow signs in with
    now: datetime = field(default_factory=lambda: datetime.now(UTC))
    setbacks: list[AwsError] = field(default_factory=list)  # reads that were throttled, or got no answer
    rate: Callable[[str, str], Decimal | None] = lambda _item, _region: None  # from the Price List
    _results: dict[Hashable, Any] = field(default_factory=dict)
    _locks: dict[Hashable, threading.Lock] = field(default_factory=dict)

    def once(self, key: Hashable, compute: Callable[[], A]) -> A:
        if key not in self._results:
            with self._locks.setdefault(key, threading.Lock()):
                if key not in self._results:
                    try:
                        self._results[key] = compute()
                    except AwsError as error:
                        self._results[key] = error.with_traceback(None)
        result: A = self._results[key]
        if isinstance(result, AwsError):
            raise result
        return result

    def price(self, bill: Bill, region: str) -> price_list.Price | None:
        return price_list.price(
            bill, region, lambda item: self.once(("price", item, region), lambda: self.rate(item, region))
        )

    def require_steady(self) -> None:
        """Call it before concluding anything from a gap: a read that failed only for now is worth another try."""
        if self.setbacks:
            raise Unreachable(f"{self.setbacks[0]} Try again in a moment.")
