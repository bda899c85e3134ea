"""The form of a row in `table.py`: how to list one kind of resource, and how to read its configuration."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

import jmespath

from foreshow.adapters.aws.channel import AwsError, catalogue
from foreshow.adapters.aws.model.change import Harm
from foreshow.adapters.aws.model.fields import Fields
from foreshow.adapters.aws.model.reader import ABSENT
from foreshow.adapters.aws.model.resource import Kind, Thing

Read = Callable[[str, str, str, Fields], Fields]  # a service, an operation, a region and the parameters


class Ask:
    """One read. `keep` is a JMESPath into its reply. A parameter such as "{Name}" is one into the listed item.

    With `then`, each item that is kept leads to that second read. The item's `parent` is this read's parameters.
    """

    def __init__(self, operation: str, keep: str, then: "Ask | None" = None, /, **params: Any) -> None:
        self.operation, self.keep, self.then, self.params = operation, keep, then, params

    def about(self, item: Fields) -> Fields | None:
        """Return the parameters for one item, or None if it lacks one of them."""
        params = {name: _filled(value, item) for name, value in self.params.items()}
        return None if any(each in (None, [None]) for each in params.values()) else params

    def name(self, service: str) -> tuple[str, str]:
        other, _, operation = self.operation.rpartition(":")
        return other or service, operation

    def answers(self, read: Read, service: str, region: str, params: Fields) -> Iterator[Any]:
        """Yield what is kept of each page, or of each answer to `then`."""
        pages = self._pages(read, service, region, params)
        if self.then is None:
            yield from pages
            return
        for item in (_as_item(each) for page in pages for each in page or ()):
            try:
                if (further := self.then.about(item | {"parent": params})) is not None:
                    yield from self.then.answers(read, service, region, further)
            except AwsError as error:
                if not ABSENT.search(error.code):  # one that has gone must not hide the others
                    raise

    def _pages(self, read: Read, service: str, region: str, params: Fields) -> Iterator[Any]:
        service, operation = self.name(service)
        seen: list[Fields] = []
        cursor: Fields | None = {}
        while cursor is not None:
            if cursor in seen:
                raise AwsError(operation, "BadAnswer", "its pages go round in a circle")
            seen.append(cursor)
            page = read(service, operation, region, params | cursor)
            yield jmespath.search(self.keep, page)
            # botocore has no paginator for some operations.
            tokens = {name: page[name] for name in ("NextToken", "nextToken", "NextMarker") if page.get(name)}
            is_known = catalogue.paging(service, operation)
            cursor = catalogue.next_page(service, operation, page) if is_known else tokens or None


@dataclass(frozen=True, eq=False)
class Row:
    label: str  # an effect's `type`. It begins with botocore's name for the service
    noun: str
    names: str  # what it can name, as `topic_of` words that. "*" is anything outside a VPC
    listing: Ask
    id: str  # this, `arn` and `name` are JMESPaths into a listed item. A listed string is the item's `id`
    details: tuple[Ask, ...] = ()
    _: KW_ONLY
    within: Ask | None = None  # lists the parents, if `listing` has to be asked about each. The item's is its `parent`
    arn: str = "Arn || arn || ARN"  # it can also be in the only detail
    name: str = "Name || name"
    listed: str = "@"  # the part of a listed item that is configuration, if any
    searched: str = ""  # what `examined` calls them, if not the noun's plural
    how: str = ""  # as in a link. By default the field is named
    harm: Harm = "whole"  # at the most
    is_global: bool = False
    is_modelled: bool = False  # a `Kind` has the same label and id
    linked: str = ""  # the label of a kind whose links read the same. For a target that has such a link, it is used
    is_weak: bool = False  # it matters only if what it names is deleted, and its own dependents are not harmed

    @property
    def service(self) -> str:
        return self.label.partition(".")[0]

    @property
    def asks(self) -> list[Ask]:
        return [*filter(None, (self.within, self.listing, *self.details, *(each.then for each in self.details)))]

    @property
    def operations(self) -> list[tuple[str, str]]:
        return [each.name(self.service) for each in self.asks]

    @property
    def plural(self) -> str:
        return self.searched or self.kind.plural()

    @cached_property
    def kind(self) -> type[Kind]:
        return kind_called(self.label, self.noun)

    def can_name(self, topic: str) -> bool:
        return topic in self.names.split() or ("*" in self.names and topic != "vpc")

    def items(self, read: Read, region: str) -> Iterator[Fields]:
        def listed(ask: Ask, parent: Fields) -> Iterator[Fields]:
            params = ask.about({"parent": parent, "region": region})
            for page in ask.answers(read, self.service, region, params) if params is not None else ():
                yield from map(_as_item, page or ())

        for parent in listed(self.within, {}) if self.within else [{}]:
            yield from (item | {"parent": parent} for item in listed(self.listing, parent))


class _Named(Kind):
    shows_id = False

    @classmethod
    def name(cls, thing: Thing) -> str | None:
        return thing.info.get("Name")


def kind_called(label: str, noun: str) -> type[Kind]:
    """Make a kind that can only be a dependent. It is not among `KINDS`, since nothing can read it by name."""
    kind: type[Kind] = type("Indexed", (_Named,), {"noun": noun})
    kind.label = label
    return kind


def _filled(value: Any, item: Fields) -> Any:
    if isinstance(value, list):
        return [_filled(each, item) for each in value]
    path = re.fullmatch(r"\{(.+)\}", value) if isinstance(value, str) else None
    return jmespath.search(path[1], item) if path else value


def _as_item(listed: Fields | str) -> Fields:
    return listed if isinstance(listed, dict) else json.loads(listed) if listed.startswith("{") else {"id": listed}
