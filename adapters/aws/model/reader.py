"""Cached reads of AWS in one region, page by page, with a record of what could not be read."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

from foreshow.adapters.aws.channel import AwsError, catalogue
from foreshow.adapters.aws.model.fields import Fields, unborn
from foreshow.adapters.aws.model.source import READS, Source

A = TypeVar("A")
B = TypeVar("B")

ABSENT = re.compile(r"NotFound|NoSuch|NonExistent|DoesNotExist|Id\.Malformed|ID\.Malformed|Invalid\w+\.Unavailable")
# CloudFormation and ECS have no code of their own for it.
_ABSENT_IN_WORDS = re.compile(r"ValidationError: Stack .* does not exist|ClientException: Unable to describe task def")


@dataclass(frozen=True)
class Reader:
    source: Source
    region: str
    gaps: dict[str, str] = field(default_factory=dict, kw_only=True)  # what is not known, and why

    def regions(self) -> list[str]:
        """Return the regions in which to look for the users of a global resource, beginning with this one."""
        others = self.source.other_regions
        return list(dict.fromkeys((self.region, *(self._enabled_regions() if others is None else others))))

    def arn(self, service: str, resource: str) -> str:
        region = "" if service == "iam" else self.region
        return f"arn:{catalogue.regions()[self.region]}:{service}:{region}:{self.source.account}:{resource}"

    def each(self, read: Callable[[A], B], items: Iterable[A]) -> list[B]:
        return self.source.each(read, items)

    def details(self, what: str, read: Callable[[A], B], items: Iterable[A]) -> list[B]:
        """Read each item concurrently. One that cannot be read is left out, and recorded as a gap."""

        def one(item: A) -> list[B]:
            try:
                return [read(item)]
            except AwsError as error:
                self.gaps[what] = str(error)
                return []

        return [result for results in self.each(one, items) for result in results]

    def capped(self, what: str, items: Iterable[A]) -> list[A]:
        """Return the first items, up to the account's `scan_limit`. If there are more, record a gap."""
        kept: list[A] = []
        for item in items:
            if len(kept) == self.source.limit:
                self.gaps[what] = f"Only the first {len(kept):,} were looked at. `scan_limit` sets how many."
                break
            kept.append(item)
        return kept

    def call(self, name: str, /, **params: Any) -> Fields:
        """Make one read, which is cached. The result is empty if AWS says that there is no such thing."""
        key = (name, self._home(name), json.dumps(params, sort_keys=True))
        return self.source.once(key, lambda: self._fetch(name, params))

    def listed(self, name: str, key: str, /, **params: Any) -> list[Any]:
        def items() -> Iterator[Any]:
            for page in self.pages(name, params, remember=True):
                yield from page.get(key) or ()

        return self.capped(f"all that {name} lists", items())

    def scan(self, what: str, name: str, key: str, /, **params: Any) -> list[Any]:
        """List items like `listed`, but record a failure as a gap."""
        try:
            return self.listed(name, key, **params)
        except AwsError as error:
            self.gaps[what] = str(error)
            return []

    def pages(self, name: str, params: Fields, remember: bool = False) -> Iterator[Fields]:
        service, operation = name.split(":")
        seen: list[Fields] = []
        cursor: Fields | None = {}
        while cursor is not None:
            if cursor in seen:
                raise AwsError(name, "BadAnswer", "its pages go round in a circle")
            seen.append(cursor)
            page = self.call(name, **params | cursor) if remember else self._fetch(name, params | cursor)
            yield page
            cursor = catalogue.next_page(service, operation, page)

    def _enabled_regions(self) -> list[str]:
        try:
            listed = self.call("ec2:DescribeRegions").get("Regions", ())
        except AwsError as error:
            self.gaps["users in other regions"] = str(error)
            return []
        if not listed:
            self.gaps["users in other regions"] = "ec2:DescribeRegions listed none."
        names = {each["RegionName"] for each in listed if each.get("OptInStatus") != "not-opted-in"}
        known = {name for name in names if catalogue.regions().get(name) == catalogue.regions()[self.region]}
        if strange := sorted(names - catalogue.regions().keys()):
            self.gaps[f"users in {', '.join(strange)}"] = "botocore does not know those regions. Upgrade it."
        return sorted(known)

    def _home(self, name: str) -> str:
        return "" if name.startswith(("iam:", "route53:")) else self.region

    def _fetch(self, name: str, params: Fields) -> Fields:
        assert name in READS, f"{name} is not among its service's `reads`"
        if unborn(repr(params)):
            return {}
        service, operation = name.split(":")
        try:
            return self.source.read(service, operation, self.region, params)
        except AwsError as error:
            if error.is_transient:
                self.source.setbacks.append(error)
            elif ABSENT.search(error.code) or _ABSENT_IN_WORDS.search(f"{error.code}: {error.message}"):
                return {}
            raise
