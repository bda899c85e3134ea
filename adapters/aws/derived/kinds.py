"""The `Kind` for a noun: the hand-written one if there is one, and otherwise a generated one."""

import re
from collections.abc import Iterable
from datetime import timedelta
from functools import cache
from typing import Any

from foreshow.adapters.aws.channel import catalogue
from foreshow.adapters.aws.derived import iam
from foreshow.adapters.aws.derived.names import Noun
from foreshow.adapters.aws.model.resource import KINDS, Kind, Thing, World


class Generated(Kind):
    """A kind that is read by the probes of the call that names it, and so has no reads of its own."""

    parts = {"Tags": lambda world, thing: None}  # so that tags which were not read are marked as such

    lag = timedelta(seconds=30)

    @classmethod
    def read(cls, world: World, given: str) -> Thing | None:
        return None

    @classmethod
    def search(cls, world: World, **narrowing: Any) -> list[Thing]:
        return []

    @classmethod
    def name(cls, thing: Thing) -> str | None:
        return thing.info.get("Name")

    @classmethod
    def aliases(cls, thing: Thing) -> Iterable[str | None]:
        return thing.info.get("Name"), *thing.info.get("Aliases", ())


def is_generated(thing: Thing) -> bool:
    return issubclass(thing.kind, Generated)


def written(service: str, noun: Noun) -> type[Kind] | None:
    """Return the hand-written kind for a noun, if there is one that can read a resource by its name."""
    for kind in KINDS.values():
        own, _, called = kind.label.partition(".")
        is_named = "".join(noun) in (catalogue.fold(called), kind.in_stack.rpartition(":")[2].lower())
        if is_named and own in (service, iam.prefix(service)):
            can_read = hasattr(kind, "selector") or any("read" in vars(each) for each in kind.mro()[:-2])
            return kind if can_read else None
    return None


@cache
def generated(service: str, noun: Noun) -> type[Kind]:
    kind: type[Kind] = type("Generated", (Generated,), {})
    typed, like = iam.type_named(service, noun), written(service, noun)
    # They are set afterwards, since a class that is made with a label is listed among the hand-written kinds.
    kind.label = like.label if like else f"{service}.{'_'.join(noun)}"
    kind.noun = like.noun if like else " ".join(noun if service in noun or noun == ("account",) else (service, *noun))
    kind.everywhere = like.everywhere if like else bool(typed and re.match(r"arn:[^:]*:[^:]*::\$", typed.arn))
    return kind
