"""A resource as Foreshow sees it, and what each kind of resource has to say about itself."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from botocore.utils import parse_to_aware_datetime

if TYPE_CHECKING:
    from foreshow.adapters.aws.step import Step
    from foreshow.adapters.aws.world import World

Fields = dict[str, Any]
ApiCall = tuple[str, Fields]  # `service:Operation`, and its parameters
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
        """Whatever another resource could know it by."""
        return frozenset(filter(None, (self.id, self.arn, *self.kind.aliases(self))))


class Kind:
    """Never instantiated. The defaults suit a resource with one operation that both lists and describes it."""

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
        """By any name that a call may use for it."""
        selection = {cls.selector.removesuffix("[]"): [given] if cls.selector.endswith("[]") else given}
        found = cls.search(world, **selection)
        return next((each for each in found if given.lower() in map(str.lower, each.names)), None)

    @classmethod
    def read_ahead(cls, world: "World", names: list[str]) -> None:
        """Where AWS can describe many in one call."""

    @classmethod
    def made_with(cls, world: "World", token: str) -> list[Thing]:
        """What the call with this idempotency token made, where AWS can say."""
        return []

    @classmethod
    def search(cls, world: "World", **narrowing: Any) -> list[Thing]:
        return present(cls.parse(world, item) for item in world.listed(*cls.listing, **narrowing))

    @classmethod
    def parse(cls, world: "World", item: Fields) -> Thing | None:
        """Gives none for a resource that is listed though it is gone."""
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
        """Names of resources, any one of which keeps it working."""
        return []

    @classmethod
    def monthly(cls, thing: Thing) -> Decimal | None:
        """In dollars. None if it is not in the price table."""
        return None

    @classmethod
    def parents(cls, thing: Thing) -> Iterable[tuple[str, str | None]]:
        """What `for_twin` needs to exist, by label and name."""
        return ()

    @classmethod
    def recreate(cls, thing: Thing) -> list[ApiCall]:
        """Calls that make one like it, without its data. They are often the way back."""
        return []

    @classmethod
    def for_twin(cls, thing: Thing) -> list[ApiCall]:
        return cls.recreate(thing)

    @classmethod
    def minted(cls, thing: Thing) -> dict[str, str]:
        """Its names that AWS chose, each with its place in a reply to the calls of `for_twin`."""
        return {thing.id: cls.minted_at} if cls.minted_at else {}

    @classmethod
    def destroy(cls, step: "Step", thing: Thing) -> None:
        """What deleting it takes and refuses, whether by its own call or with its stack."""
        step.delete(thing)


class Private(str):
    """A parameter of a way back that can be a secret. It is kept apart from the plan and the receipt."""


def unborn(text: str) -> bool:
    """Whether it holds an id that AWS has yet to choose."""
    return "{{minted:" in text


def present(things: Iterable[Thing | None]) -> list[Thing]:
    return [thing for thing in things if thing]


def given(fields: Mapping[str, Any] | Thing, names: str) -> Fields:
    """Those of these fields that have a value."""
    found = {name: fields[name] if isinstance(fields, Thing) else fields.get(name) for name in names.split()}
    return {name: value for name, value in found.items() if value not in (None, "", [], {})}


def tags_of(listed: Any) -> dict[str, str]:
    """Services spell tags in four ways."""
    if isinstance(listed, dict):
        return listed
    pairs = ({name.lower().removeprefix("tag"): value for name, value in each.items()} for each in listed or ())
    return {pair.get("key", ""): pair.get("value", "") for pair in pairs}


def tag_list(thing: Thing, field: str = "Tags") -> Fields:
    """As a parameter. AWS's own tags cannot be set."""
    own = {key: value for key, value in (thing["Tags"] or {}).items() if not key.startswith("aws:")}
    return {field: [{"Key": key, "Value": value} for key, value in own.items()]} if own else {}


def host(name: str | None) -> str | None:
    return name and name.lower().rstrip(".").removeprefix("dualstack.")


def mentions(settings: Iterable[str]) -> frozenset[str]:
    """The names that a program's settings may be holding."""
    found: set[str] = set()
    for word in (word for setting in settings for word in re.split(r"""[\s,;="'\[\]{}]+""", setting)):
        found.add(word)
        if word.startswith("arn:"):
            found |= {":".join(word.split(":")[:7]), word.partition("/")[0]}
        elif address := re.fullmatch(r"(?:[\w:+]+://)?(?:.*@)?([\w.-]+)(?::\d+)?(/[^?]*)?(?:\?.*)?", word[:2000]):
            found |= {address[1].lower(), address[1].partition(".s3")[0]}
            if address[2] and re.search(r"sqs|queue|/\d{12}/", word):
                found.add(address[2].rpartition("/")[2])
    return frozenset(found)


def moment(value: Any) -> datetime:
    parsed: datetime = parse_to_aware_datetime(value)
    return parsed
