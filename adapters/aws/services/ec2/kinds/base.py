"""What all of EC2's kinds share: the reads, the filters and the tags."""

from collections.abc import Callable
from typing import Any, ClassVar

from foreshow.adapters.aws.model.fields import Fields, tags_of
from foreshow.adapters.aws.model.registry import Service
from foreshow.adapters.aws.model.resource import Kind, Thing, World, tag_list
from foreshow.adapters.aws.model.step import Step

ec2 = Service(
    "ec2",
    "DescribeInstances DescribeInstanceAttribute DescribeVolumes DescribeSnapshots DescribeSnapshotAttribute "
    "DescribeImages DescribeImageAttribute DescribeSecurityGroups DescribeSubnets DescribeVpcs DescribeAddresses "
    "DescribeNetworkInterfaces DescribeInternetGateways DescribeRegions",
)

BY_PREFIX: dict[str, type[Kind]] = {}


def where(**filters: str) -> Fields:
    return {
        "Filters": [
            {"Name": name.replace("__", ".").replace("_", "-"), "Values": [value]} for name, value in filters.items()
        ]
    }


def by(name: str) -> Callable[[Thing], Fields]:
    """Return a function that narrows a search by this filter, with a resource's id as its value."""
    return lambda thing: where(**{name: thing.id})


def tags_for(step: Step, resource: str) -> dict[str, str]:
    asked = (each for each in step["TagSpecifications"] or () if each.get("ResourceType") == resource)
    return tags_of([tag for each in asked for tag in each.get("Tags", ())])


def tagged(thing: Thing, resource: str) -> Fields:
    tags = tag_list(thing)
    return {"TagSpecifications": [{"ResourceType": resource, **tags}]} if tags else {}


class Ec2Kind(Kind):
    prefix: ClassVar[str]  # of its ids
    has_other_names = False

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        BY_PREFIX[cls.prefix] = cls

    @classmethod
    def of(cls, world: World, item: Fields, **state: Any) -> Thing:
        return super().of(world, item, Tags=tags_of(item.get("Tags") or item.get("TagSet")), **state)

    @classmethod
    def name(cls, thing: Thing) -> str | None:
        return (thing["Tags"] or {}).get("Name")
