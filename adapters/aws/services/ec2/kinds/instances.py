"""Instances, and the resources that they depend on."""

from collections.abc import Callable, Iterable
from typing import Any

from foreshow.adapters.aws.model import prices
from foreshow.adapters.aws.model.fields import ApiCall, Fields
from foreshow.adapters.aws.model.registry import link
from foreshow.adapters.aws.model.resource import Thing, World, given, present
from foreshow.adapters.aws.services.ec2.kinds.base import Ec2Kind, by, tagged, where


def _protection(attribute: str) -> Callable[[World, Thing], bool]:
    def read(world: World, thing: Thing) -> bool:
        said = world.call("ec2:DescribeInstanceAttribute", InstanceId=thing.id, Attribute="d" + attribute[1:])
        return bool(said.get(attribute, {}).get("Value"))

    return read


class Instance(Ec2Kind):
    label, noun, in_stack, prefix, billed = "ec2.instance", "instance", "AWS::EC2::Instance", "i", "by time"
    selector, id_field, binds, minted_at = (
        "InstanceIds[]",
        "InstanceId",
        "InstanceType SubnetId",
        "Instances.0.InstanceId",
    )
    status, passing, scans_whole = "State", "pending stopping shutting-down", True
    parts = {name: _protection(name) for name in ("DisableApiTermination", "DisableApiStop")}

    @classmethod
    def search(cls, world: World, **narrowing: Any) -> list[Thing]:
        launches = world.listed("ec2:DescribeInstances", "Reservations", **narrowing)
        return present(cls.parse(world, item) for launch in launches for item in launch["Instances"])

    @classmethod
    def made_with(cls, world: World, token: str) -> list[Thing]:
        return world.find(cls, lambda each: each["ClientToken"] == token, **where(client_token=token))

    @classmethod
    def parse(cls, world: World, item: Fields) -> Thing | None:
        if item["State"]["Name"] == "terminated":
            return None
        disks = (each["Ebs"] for each in item.get("BlockDeviceMappings", ()) if "Ebs" in each)
        return cls.of(
            world,
            item,
            State=item["State"]["Name"],
            Groups=sorted({each["GroupId"] for each in item.get("SecurityGroups", ())}),
            DeleteOnTermination={each["VolumeId"]: bool(each.get("DeleteOnTermination")) for each in disks},
        )

    @classmethod
    def aliases(cls, thing: Thing) -> Iterable[str]:
        return given(thing, "PublicIpAddress PrivateIpAddress PublicDnsName PrivateDnsName").values()

    @classmethod
    def monthly(cls, thing: Thing) -> prices.Bill | None:
        if thing["State"] in ("stopped", "stopping"):
            return prices.Bill()
        is_dedicated = (thing["Placement"] or {}).get("Tenancy") in ("dedicated", "host")
        has_other_price = thing["Platform"] or thing["InstanceLifecycle"] or is_dedicated
        return None if has_other_price else prices.instance(thing["InstanceType"])

    @classmethod
    def parents(cls, thing: Thing) -> list[tuple[str, str]]:
        return [("ec2.subnet", thing["SubnetId"])]

    @classmethod
    def for_twin(cls, thing: Thing) -> list[ApiCall]:
        launch = {"ImageId": "ami-12345678", "MinCount": 1, "MaxCount": 1} | given(thing, "InstanceType SubnetId")
        stop = [("ec2:StopInstances", {"InstanceIds": [thing.id]})] if thing["State"] == "stopped" else []
        return [("ec2:RunInstances", launch | tagged(thing, "instance")), *stop]


def _groups(instance: Thing) -> list[str]:
    others = (each["GroupId"] for card in instance["NetworkInterfaces"] or () for each in card.get("Groups", ()))
    return [*instance["Groups"], *(others if len(instance["NetworkInterfaces"] or ()) > 1 else ())]


link(Instance, "is a member of", "ec2.security_group", by=_groups, narrow=by("instance__group_id"))
link(Instance, "is in", "ec2.subnet", by="SubnetId", narrow=by("subnet_id"))
link(
    Instance,
    "runs as",
    "iam.instance_profile",
    by=lambda each: [(each["IamInstanceProfile"] or {}).get("Arn")],
    harm="part",
)
link(
    Instance,
    "keeps data on",
    "ec2.volume",
    find=lambda world, disk: present(world.look(Instance, each) for each in disk["AttachedTo"] or ()),
)
link(
    Instance,
    "is reached at",
    "ec2.address",
    find=lambda world, ip: present(
        [world.look(Instance, ip["AttachedTo"])] if str(ip["AttachedTo"]).startswith("i-") else []
    ),
    harm="part",
)
