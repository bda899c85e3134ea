"""Volumes, snapshots and machine images."""

from decimal import Decimal

from foreshow.adapters.aws.model import prices
from foreshow.adapters.aws.model.fields import ApiCall, Fields
from foreshow.adapters.aws.model.registry import link
from foreshow.adapters.aws.model.resource import Thing, World, given
from foreshow.adapters.aws.services.ec2.kinds.base import Ec2Kind, tagged, where

# The types of volume for which each is a setting of its own.
PROVISIONED = {"Iops": ("gp3", "gp3a", "io1", "io2", "io2a"), "Throughput": ("gp3", "gp3a")}


class Volume(Ec2Kind):
    label, noun, in_stack, prefix, billed = "ec2.volume", "volume", "AWS::EC2::Volume", "vol", "by time"
    listing, selector, id_field, minted_at = ("ec2:DescribeVolumes", "Volumes"), "VolumeIds[]", "VolumeId", "VolumeId"
    binds, status, passing = "Size VolumeType AvailabilityZone", "State", "creating deleting attaching detaching"

    @classmethod
    def parse(cls, world: World, item: Fields) -> Thing | None:
        attached = [each for each in item.get("Attachments", ()) if each.get("State") != "detached"]
        state = next((each["State"] for each in attached if each.get("State", "").endswith("ing")), item.get("State"))
        holders = {each.get("InstanceId", "a service of AWS"): each.get("Device") for each in attached}
        speed = {
            name: item.get(name) if item.get("VolumeType") in kinds else None for name, kinds in PROVISIONED.items()
        }
        return None if state == "deleted" else cls.of(world, item | {"State": state}, AttachedTo=holders, **speed)

    @classmethod
    def monthly(cls, thing: Thing) -> prices.Bill | None:
        return prices.volume(thing["VolumeType"], thing["Size"], thing["Iops"], thing["Throughput"])

    @classmethod
    def parents(cls, thing: Thing) -> list[tuple[str, str]]:
        return [("ec2.instance", each) for each in thing["AttachedTo"] or ()]

    @classmethod
    def recreate(cls, thing: Thing) -> list[ApiCall]:
        kept = given(thing, "Size VolumeType AvailabilityZone Iops Throughput")
        return [("ec2:CreateVolume", kept | tagged(thing, "volume"))]

    @classmethod
    def for_twin(cls, thing: Thing) -> list[ApiCall]:
        holders = list(thing["AttachedTo"] or ())[:1]
        attach = [
            ("ec2:AttachVolume", {"VolumeId": thing.id, "InstanceId": each, "Device": _spare(thing)})
            for each in holders
        ]
        return cls.recreate(thing) + attach


def _spare(volume: Thing) -> str:
    """Return an unused device name for a volume, since an instance of the twin has a root volume of its own."""
    return f"/dev/twin-{volume.id[-8:].strip('}')}"


def _shared_with(world: World, thing: Thing) -> list[str]:
    said = world.call("ec2:DescribeSnapshotAttribute", SnapshotId=thing.id, Attribute="createVolumePermission")
    return sorted(each.get("Group") or each["UserId"] for each in said.get("CreateVolumePermissions", ()))


class Snapshot(Ec2Kind):
    label, noun, prefix, billed = "ec2.snapshot", "snapshot", "snap", "by time"
    listing, selector, id_field = ("ec2:DescribeSnapshots", "Snapshots"), "SnapshotIds[]", "SnapshotId"
    binds, status, passing, minted_at = "VolumeId VolumeSize", "State", "pending", "SnapshotId"
    parts = {"SharedWith": _shared_with}

    @classmethod
    def monthly(cls, thing: Thing) -> prices.Bill | None:
        written = thing["FullSnapshotSizeInBytes"]
        size = Decimal(written) / 2**30 if written else thing["VolumeSize"]
        return None if thing["StorageTier"] == "archive" else prices.storage("snapshot", size)

    @classmethod
    def for_twin(cls, thing: Thing) -> list[ApiCall]:
        volume = {"Size": thing["VolumeSize"] or 1, "AvailabilityZone": f"{thing.region}a"}
        return [("ec2:CreateVolume", volume), ("ec2:CreateSnapshot", {"VolumeId": f"volume of {thing.id}"})]

    @classmethod
    def minted(cls, thing: Thing) -> dict[str, str]:
        return {f"volume of {thing.id}": "VolumeId", thing.id: "SnapshotId"}


def _launchable_by(world: World, thing: Thing) -> list[str]:
    said = world.call("ec2:DescribeImageAttribute", ImageId=thing.id, Attribute="launchPermission")
    return sorted(who for each in said.get("LaunchPermissions", ()) for who in each.values())


class Image(Ec2Kind):
    label, noun, prefix = "ec2.image", "machine image", "ami"
    listing, selector, id_field, binds = ("ec2:DescribeImages", "Images"), "ImageIds[]", "ImageId", "Name"
    parts = {"SharedWith": _launchable_by}

    @classmethod
    def parse(cls, world: World, item: Fields) -> Thing | None:
        disks = (each.get("Ebs", {}).get("SnapshotId") for each in item.get("BlockDeviceMappings", ()))
        return (
            None if item.get("State") == "deregistered" else cls.of(world, item, Snapshots=sorted(filter(None, disks)))
        )

    @classmethod
    def name(cls, thing: Thing) -> str | None:
        return thing["Name"] or None


link(Volume, "is encrypted with", "kms.key", by="KmsKeyId", narrow=lambda _: where(encrypted="true"))
link(
    Snapshot,
    "is encrypted with",
    "kms.key",
    by="KmsKeyId",
    narrow=lambda _: {"OwnerIds": ["self"], **where(encrypted="true")},
)
link(Image, "is made from", "ec2.snapshot", by="Snapshots", narrow=lambda _: {"Owners": ["self"]})
