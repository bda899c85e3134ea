"""What the accounts hold besides the plan's own targets. It is read only when a check needs it."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta, tzinfo
from functools import lru_cache
from typing import Any, NamedTuple

from foreshow.contracts.english.scene import spelt
from foreshow.contracts.plan.search import unaccented

# Makes a read on an account, or with no account on each that offers it. A read that fails gives nothing.
Read = Callable[[str | None, str, Mapping[str, Any]], Sequence[Mapping[str, Any]]]

_MOST_READS = 12  # for one plan


class Person(NamedTuple):
    address: str
    name: str = ""
    written_to: int = 0

    def __str__(self) -> str:
        return self.name or self.address

    @property
    def in_full(self) -> str:
        return f"{self.name} ({self.address})" if self.name and self.address else str(self)

    def is_called(self, name: str) -> bool:
        """Whether each word of a name is a whole word of this person's name, address or firm."""
        if "@" in name:
            return name.lower() == self.address.lower()
        return words_of(name) <= words_of(f"{self.name} {self.address.rpartition('.')[0] or self.address}")


@dataclass
class World:
    now: datetime
    zone: tzinfo
    own_domains: Sequence[str]
    read: Read
    _seen: dict[str, Sequence[Mapping[str, Any]]] = field(default_factory=dict)

    def items(self, account: str | None, action: str, **params: Any) -> Sequence[Mapping[str, Any]]:
        if (key := repr((account, action, params))) not in self._seen and len(self._seen) < _MOST_READS:
            self._seen[key] = self.read(account, action, params)
        return self._seen.get(key, ())

    def around_now(self) -> dict[str, Any]:
        """Give the parameters for searching a calendar's recent past and its coming months."""
        today = self.now.date()
        return {"start": f"{today - timedelta(days=45)}", "end": f"{today + timedelta(days=120)}", "limit": 200}

    def people(self, name: str) -> list[Person]:
        """Give the people with this name whom the mail knows, the likeliest first."""
        found = self.items(None, "contacts.search", name=name)
        known = (Person(each["address"], each.get("name", ""), each.get("written_to", 0)) for each in found)
        return [each for each in known if each.is_called(name)]


@lru_cache(maxsize=4096)
def words_of(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W\d_]+|\d+", spelt(unaccented(text))))
