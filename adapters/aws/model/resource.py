"""A resource, its kind, and the account that holds it. A kind reads its resources through a `World`.

A read has three results: there, absent, and unknown. The last is recorded as a gap, and becomes an `unknown` effect.
"""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import cached_property
from typing import Any, ClassVar, Literal

from foreshow.adapters.aws.channel import AwsError
from foreshow.adapters.aws.model.fields import ApiCall, Fields, unborn
from foreshow.adapters.aws.model.prices import Bill
from foreshow.adapters.aws.model.reader import Reader

Part = Callable[["World", "Thing"], Any]

KINDS: dict[str, type["Kind"]] = {}


@dataclass(frozen=True, eq=False)
class Thing:
    kind: type["Kind"]
    id: str
    region: str
    state: Fields  # what an approval binds, and a plan shows
    info: Fields = field(default_factory=dict)  # the rest of what AWS said. It moves, and may hold secrets
    new: bool = False  # an earlier step of the plan makes it

    def __getitem__(self, name: str) -> Any:
        return self.state[name] if name in self.state else self.info.get(name)

    def __str__(self) -> str:
        if self.new and unborn(self.name):
            return f"the new {self.kind.noun}"
        also = f" ({self.id})" if self.kind.shows_id and self.name != self.id and not unborn(self.id) else ""
        return f"the {self.kind.noun} {self.name}{also}"

    @property
    def key(self) -> tuple[str, str, str]:
        return self.kind.label, self.region, self.id

    @property
    def name(self) -> str:
        return self.kind.name(self) or self.id

    @property
    def arn(self) -> str:
        return self[self.kind.arn_field] or ""

    @cached_property
    def names(self) -> frozenset[str]:
        """Every name by which another resource could refer to it."""
        return frozenset(filter(None, (self.id, self.arn, *self.kind.aliases(self))))


class Kind:
    """A kind of resource, and how to read it.

    It is never instantiated. The defaults suit a resource with one operation that both lists and describes it.
    """

    label: ClassVar[str]  # an effect's `type`
    noun: ClassVar[str]
    in_stack: ClassVar[str] = ""  # its CloudFormation type
    in_stack_as: ClassVar[str] = ""  # the field that CloudFormation knows it by, if that is not its id
    everywhere: ClassVar[bool] = False  # it has no region
    used_everywhere: ClassVar[bool] = False  # it is in one region, but its name is global
    shows_id: ClassVar[bool] = True
    has_other_names: ClassVar[bool] = True  # a call can name it by something other than its id
    scans_whole: ClassVar[bool] = False  # listing all of them can stand in for a narrow search
    billed: ClassVar[Literal["never", "by use", "by time"]] = "never"

    listing: ClassVar[tuple[str, str]]  # the operation, and the field of its reply that holds the resources
    selector: ClassVar[str]  # the parameter that picks one. `[]` at its end marks a list
    id_field: ClassVar[str]
    arn_field: ClassVar[str] = "Arn"
    binds: ClassVar[str] = ""  # the fields that go into `Thing.state`
    parts: ClassVar[Mapping[str, Part]] = {}  # fields that take a read of their own. Only `Tags` is always read

    status: ClassVar[str] = ""
    passing: ClassVar[str] = ""  # the statuses that AWS moves on from by itself
    lag: ClassVar[timedelta] = timedelta(seconds=10)  # for how long reads may not show a change
    minted_at: ClassVar[str] = ""  # where the reply to the first call of `recreate` has the id, if AWS chooses it

    def __init_subclass__(cls) -> None:
        if "label" in vars(cls):
            KINDS[cls.label] = cls

    @classmethod
    def plural(cls) -> str:
        return re.sub(r"(?<![aeo])y$", "ie", cls.noun) + ("es" if cls.noun.endswith("s") else "s")

    @classmethod
    def read(cls, world: "World", given: str) -> Thing | None:
        """Read one resource, by any name that a call may use for it."""
        selection = {cls.selector.removesuffix("[]"): [given] if cls.selector.endswith("[]") else given}
        found = cls.search(world, **selection)
        return next((each for each in found if given.lower() in map(str.lower, each.names)), None)

    @classmethod
    def read_ahead(cls, world: "World", names: list[str]) -> None:
        """Fill the cache for several resources. Override it where AWS can describe many in one call."""

    @classmethod
    def made_with(cls, world: "World", token: str) -> list[Thing]:
        """Return what the call with this idempotency token created, where AWS can say."""
        return []

    @classmethod
    def search(cls, world: "World", **narrowing: Any) -> list[Thing]:
        return present(cls.parse(world, item) for item in world.listed(*cls.listing, **narrowing))

    @classmethod
    def parse(cls, world: "World", item: Fields) -> Thing | None:
        """Make a `Thing` of a listed item, or return None if it is listed though it is gone."""
        return cls.of(world, item)

    @classmethod
    def of(cls, world: "World", item: Fields, **state: Any) -> Thing:
        bound = {name: item.get(name) for name in cls.binds.split()}
        return Thing(cls, item[cls.id_field], "" if cls.everywhere else world.region, bound | state, item)

    @classmethod
    def name(cls, thing: Thing) -> str | None:
        return None

    @classmethod
    def aliases(cls, thing: Thing) -> Iterable[str | None]:
        return ()

    @classmethod
    def stands_on(cls, world: "World", thing: Thing) -> list[str]:
        """Return the names of resources, any one of which keeps this one working."""
        return []

    @classmethod
    def monthly(cls, thing: Thing) -> Bill | None:
        """Return what it is billed for each month, or None if that is not known."""
        return None

    @classmethod
    def parents(cls, thing: Thing) -> Iterable[tuple[str, str | None]]:
        """Return the label and name of each resource that must exist before the calls of `for_twin`."""
        return ()

    @classmethod
    def recreate(cls, thing: Thing) -> list[ApiCall]:
        """Return the calls that create a like resource, without its data. They are often the way back."""
        return []

    @classmethod
    def for_twin(cls, thing: Thing) -> list[ApiCall]:
        return cls.recreate(thing)

    @classmethod
    def minted(cls, thing: Thing) -> dict[str, str]:
        """Map each of its names that AWS chose to its path in a reply to the calls of `for_twin`."""
        return {thing.id: cls.minted_at} if cls.minted_at else {}


@dataclass(frozen=True)
class World(Reader):
    """An account as read once for a plan, with the changes of its earlier steps laid over it."""

    changes: dict[str, dict[tuple[str, str], Thing | None]] = field(default_factory=dict)

    def fork(self, region: str) -> "World":
        return World(self.source, region, {label: dict(things) for label, things in self.changes.items()})

    def within(self, region: str) -> "World":
        return self if region in ("", self.region) else replace(self, region=region)

    def put(self, key: tuple[str, str, str], thing: Thing | None) -> None:
        """Record a resource's new state, or None if it is deleted.

        Parts that an earlier step changed and this one did not read are kept.
        """
        things = self.changes.setdefault(key[0], {})
        if thing and (earlier := things.get(key[1:])):
            kept = {name: value for name, value in earlier.state.items() if name in thing.kind.parts}
            thing = replace(thing, state=kept | thing.state)
        things[key[1:]] = thing

    def assume(self, thing: Thing | None, **state: Any) -> None:
        """Record a side effect that later steps must allow for, but that is too small to show."""
        if thing:
            self.put(thing.key, replace(thing, state=thing.state | state))

    def note(self, thing: Thing, **info: Any) -> None:
        """Record a side effect like `assume`, but so that later steps do not rely on it.

        Use it where a read would word the value differently.
        """
        state = {name: value for name, value in thing.state.items() if name not in info}
        self.put(thing.key, replace(thing, state=state, info=thing.info | info))

    def changed(self, kind: type[Kind]) -> dict[tuple[str, str], Thing | None]:
        return self.changes.get(kind.label, {})

    def get(self, kind: type[Kind], name: str, *parts: str) -> Thing | None:
        """Read a resource with the given parts.

        Raises `AwsError` if it cannot be read. A part that cannot be read is a gap.
        """
        thing = self._bare(kind, name)
        if thing is None:
            return None
        wanted = [part for part in dict.fromkeys(("Tags", *parts)) if part in kind.parts]
        state = {name: value for name, value in thing.state.items() if name not in kind.parts or name in wanted}
        missing = [part for part in wanted if part not in state and not thing.new]
        for read in self.source.each(lambda part: self._part(thing, part), missing):
            state |= read
        return replace(thing, state=state)

    def look(self, kind: type[Kind], name: str | None, *parts: str) -> Thing | None:
        """Read a resource like `get`, but record a failure as a gap."""
        try:
            return self.get(kind, name, *parts) if name else None
        except AwsError as error:
            self.gaps[f"the {kind.noun} {name}"] = str(error)
            return None

    def find(self, kind: type[Kind], keep: Callable[[Thing], Any], **narrowing: Any) -> list[Thing]:
        """List the resources of a kind that pass `keep`. `narrowing` lets AWS leave out what `keep` would drop."""
        ways = [narrowing, {}][:: -1 if self.source.bulk else 1] if kind.scans_whole else [narrowing]
        found, gaps = self._search(kind, ways[0])
        if gaps and not (other := self._search(kind, ways[-1]))[1]:
            found, gaps = other
        self.gaps.update(gaps)
        changed, region = self.changed(kind), "" if kind.everywhere else self.region
        things = {thing.id: thing for thing in found}
        for (where, name), thing in changed.items():
            if where == region:
                listed = things.pop(name, None)
                if thing:  # a search can learn more than a read does
                    things[name] = replace(thing, info=listed.info | thing.info) if listed and not thing.new else thing
        return sorted(filter(keep, things.values()), key=lambda thing: thing.id)

    def count(self, kind: type[Kind], keep: Callable[[Thing], Any], **narrowing: Any) -> tuple[list[Thing], int | None]:
        """List resources like `find`, and count them. The count is None if the search had a gap."""
        own = replace(self, gaps={})
        found = own.find(kind, keep, **narrowing)
        self.gaps.update(own.gaps)
        return found, None if own.gaps else len(found)

    def _bare(self, kind: type[Kind], name: str) -> Thing | None:
        changed, region = self.changed(kind), "" if kind.everywhere else self.region
        if (region, name) in changed:
            return changed[region, name]
        if kind.has_other_names:
            for (where, _), thing in changed.items():
                if thing and thing.new and where == region and name in thing.names:
                    return thing
        if unborn(name):
            return None

        def read() -> tuple[Thing | None, dict[str, str]]:
            world = World(self.source, self.region)
            return kind.read(world, name), world.gaps

        found, gaps = self.source.once((kind.label, region, name), read)
        if gaps and not found:
            raise AwsError(f"Looking for the {kind.noun}", "Incomplete", next(iter(gaps.values())))
        self.gaps.update(gaps)
        return found and changed.get((region, found.id), found)

    def _part(self, thing: Thing, part: str) -> Fields:
        try:
            return {part: thing.kind.parts[part](self, thing)}
        except AwsError as error:
            self.gaps[f"the {_in_words(part)} of {thing}"] = str(error)
            return {}

    def _search(self, kind: type[Kind], narrowing: Fields) -> tuple[list[Thing], dict[str, str]]:
        def search() -> tuple[list[Thing], dict[str, str]]:
            world = World(self.source, self.region)
            what = f"which {kind.plural()} are involved" + ("" if kind.everywhere else f" in {self.region}")
            try:
                found = kind.search(world, **narrowing)
            except AwsError as error:
                return [], {what: str(error)}
            except (KeyError, TypeError, AttributeError) as error:  # one odd resource must not block every plan
                return [], {
                    what: f"One of them is described in a way that Foreshow does not know ({type(error).__name__})."
                }
            return found, {what: min(world.gaps.values())} if world.gaps else {}

        region = "" if kind.everywhere else self.region
        return self.source.once((kind.__name__, kind.label, region, json.dumps(narrowing, sort_keys=True)), search)


def _in_words(part: str) -> str:
    special = {"Attached": "attached policies", "Inline": "inline policies", "SharedWith": "shares", "Acl": "ACL"}
    return special.get(part) or re.sub(r"(?<=[a-z])(?=[A-Z])", " ", part).lower() + (
        " setting" if part[-1] != "s" else ""
    )


def present(things: Iterable[Thing | None]) -> list[Thing]:
    return [thing for thing in things if thing]


def given(fields: Mapping[str, Any] | Thing, names: str) -> Fields:
    """Return those of these fields that have a value."""
    found = {name: fields[name] if isinstance(fields, Thing) else fields.get(name) for name in names.split()}
    return {name: value for name, value in found.items() if value not in (None, "", [], {})}


def tag_list(thing: Thing, field: str = "Tags") -> Fields:
    """Return a resource's tags as a call's parameter, without AWS's own tags, which cannot be set."""
    own = {key: value for key, value in (thing["Tags"] or {}).items() if not key.startswith("aws:")}
    return {field: [{"Key": key, "Value": value} for key, value in own.items()]} if own else {}
