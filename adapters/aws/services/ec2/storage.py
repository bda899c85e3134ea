"""Volumes, snapshots and machine images."""

from foreshow.adapters.aws import access
from foreshow.adapters.aws.model.change import Change
from foreshow.adapters.aws.model.fields import unborn
from foreshow.adapters.aws.model.registry import Service, users
from foreshow.adapters.aws.model.resource import Thing, given, present
from foreshow.adapters.aws.model.settings import is_steep
from foreshow.adapters.aws.model.step import Step, changed
from foreshow.adapters.aws.model.wording import GIB
from foreshow.adapters.aws.services.ec2.kinds.base import tags_for, where
from foreshow.adapters.aws.services.ec2.kinds.instances import Instance
from foreshow.adapters.aws.services.ec2.kinds.storage import PROVISIONED, Image, Snapshot, Volume
from foreshow.adapters.kit import backups_left

ec2 = Service("ec2", "")

_UNITS = {"Iops": "IOPS", "Throughput": "MiB/s"}
_SIZES = {
    "gp2": (1, 16384),
    "gp3": (1, 65536),
    "io1": (4, 16384),
    "io2": (4, 65536),
    "st1": (125, 16384),
    "sc1": (125, 16384),
    "standard": (1, 1024),
}


@ec2.previews("CreateVolume", plain="Encrypted KmsKeyId MultiAttachEnabled", mints="VolumeId", also="ec2:CreateTags")
def create_volume(step: Step) -> None:
    """Shows the cost. Refused with no size, a zone of another region, or a size below its snapshot's."""
    source = step.need(Snapshot, step["SnapshotId"]) if step["SnapshotId"] else None
    length, zone = step["Size"] or (source and source["VolumeSize"]), step["AvailabilityZone"] or ""
    if not length or (source and length < source["VolumeSize"]):
        step.refuse("it needs a Size or a SnapshotId, and cannot be smaller than its snapshot.")
    _require_size(step, step["VolumeType"] or "gp2", length)
    zone_id = step["AvailabilityZoneId"]
    if not (zone_id or zone.startswith(step.world.region)):
        step.refuse(f"it needs an AvailabilityZone in {step.world.region}.")
    step.twin_errs = bool(zone_id)  # moto knows zones only by name
    state = {
        "Size": length,
        "VolumeType": step["VolumeType"] or "gp2",
        **step.given("AvailabilityZone"),
        "Tags": tags_for(step, "volume"),
    }
    made = step.create(
        Volume,
        step.minted("VolumeId"),
        state,
        f" of {length:,} GiB in {zone or zone_id}",
        Iops=step["Iops"],
        Throughput=step["Throughput"],
        State="available",
        AttachedTo={},
        MultiAttachEnabled=step["MultiAttachEnabled"],
    )
    step.undo("DeleteVolume", VolumeId=made.thing.id)


@ec2.previews("DeleteVolume")
def delete_volume(step: Step) -> None:
    """Shows its size and the snapshots left. Refused while it is attached."""
    discard(step, step.need(Volume, step["VolumeId"]))


def discard(step: Step, thing: Thing) -> None:
    holders = [step.world.look(Instance, name) or name for name in thing["AttachedTo"] or ()]
    step.refuse_while(thing, "is attached to", holders, "Detach it first.")
    if left := lose_volume(step, thing, ""):
        newest = step.restores_from = max(left, key=lambda each: (each.new, str(each["StartTime"])))
        step.undo("CreateVolume", **thing.kind.recreate(thing)[0][1], SnapshotId=newest.id)
        step.way_back_note = f"This makes a new volume from {newest}. What was written after that is lost."
    else:
        step.way_back_note = "The volume has no snapshot."


def lose_volume(step: Step, thing: Thing, how: str) -> list[Thing]:
    """Record the deletion of a volume, and return its snapshots."""
    left, count = _snapshots(step, thing.id)
    step.delete(
        thing,
        f" ({thing['Size']:,} GiB){how}{backups_left(count)}",
        size=thing["Size"] * GIB,
        backups_left=count,
        backups_of=thing.id,
    )
    return left


def _require_size(step: Step, kind: str, length: int) -> None:
    low, high = _SIZES.get(kind, (1, length))
    if not low <= length <= high:
        step.refuse(f"a volume of type {kind} has from {low:,} to {high:,} GiB.")


def _snapshots(step: Step, volume: str) -> tuple[list[Thing], int | None]:
    found, count = step.world.count(
        Snapshot, lambda each: each["VolumeId"] == volume, OwnerIds=["self"], **where(volume_id=volume)
    )
    step.counts_on(found)
    return found, count


@ec2.previews("AttachVolume")
def attach_volume(step: Step) -> None:
    """Refused if it is in use, in another zone, or the device is taken."""
    thing, host, device = step.need(Volume, step["VolumeId"]), step.need(Instance, step["InstanceId"]), step["Device"]
    if not thing["MultiAttachEnabled"]:
        step.refuse_while(thing, "is attached to", list(thing["AttachedTo"]), "Detach it first.")
    step.require_status(host, "running", "stopped")
    if (zone := (host["Placement"] or {}).get("AvailabilityZone")) not in (None, thing["AvailabilityZone"]):
        step.refuse(f"{thing} is in {thing['AvailabilityZone']}, and {host} is in {zone}.", thing)
    others = present(step.world.look(Volume, name) for name in host["DeleteOnTermination"] or ())
    step.refuse_while(
        host,
        f"has {device} taken by",
        [each for each in others if each["AttachedTo"].get(host.id) == device],
        "Choose another Device.",
    )
    step.update(
        thing, f"Attaches {thing} to {host} as {device}.", {"AttachedTo": thing["AttachedTo"] | {host.id: device}}
    )
    if "DeleteOnTermination" in host.state:
        step.world.assume(host, DeleteOnTermination=host["DeleteOnTermination"] | {thing.id: False})
    step.undo("DetachVolume", VolumeId=thing.id, InstanceId=host.id)


@ec2.previews("DetachVolume")
def detach_volume(step: Step) -> None:
    """Shows the instance that loses it. Refused for the root of a running instance, or one that AWS manages."""
    thing = step.need(Volume, step["VolumeId"])
    name = step["InstanceId"] or next(iter(thing["AttachedTo"]), "")
    if name not in thing["AttachedTo"] or step["Device"] not in (None, thing["AttachedTo"][name]):
        step.refuse(f"{thing} is not attached{' there' if thing['AttachedTo'] else ''}.", thing)
    if (thing["Operator"] or {}).get("Managed"):
        step.refuse(f"{thing} is managed by a service of AWS.", thing)
    host, device = step.need(Instance, name), thing["AttachedTo"][name]
    if device == host["RootDeviceName"] and host["State"] != "stopped":
        step.refuse(f"{thing} is the root of {host}, which is {host['State']}. Stop it first.", host)
    others = {holder: place for holder, place in thing["AttachedTo"].items() if holder != name}
    step.update(thing, f"Detaches {thing} from {host}.", {"AttachedTo": others}).breaks = "surely"
    if "DeleteOnTermination" in host.state:
        step.world.assume(
            host,
            DeleteOnTermination={disk: goes for disk, goes in host["DeleteOnTermination"].items() if disk != thing.id},
        )
    if step["Force"]:
        step.warn("data_loss", f"Forcing it can corrupt the file system on {thing}.", thing)
    step.undo("AttachVolume", VolumeId=thing.id, InstanceId=name, Device=device)
    if (host["DeleteOnTermination"] or {}).get(thing.id):  # an attached volume starts without that
        mapping = {"DeviceName": device, "Ebs": {"DeleteOnTermination": True}}
        step.undo("ModifyInstanceAttribute", InstanceId=name, BlockDeviceMappings=[mapping])
    step.resolved = {"InstanceId": name, "Device": device}
    step.twin_errs = True  # it is attached elsewhere on the copy


@ec2.previews("ModifyVolume")
def modify_volume(step: Step) -> None:
    """Shows the cost, and the speed that a new type or a steep cut takes away. A volume can grow, and never shrink."""
    thing, after = step.need(Volume, step["VolumeId"]), step.given("Size VolumeType Iops Throughput")
    kind, length = after.get("VolumeType", thing["VolumeType"]), after.get("Size", thing["Size"])
    if length < thing["Size"]:
        step.refuse(f"{thing} has {thing['Size']:,} GiB, and cannot shrink.", thing)
    _require_size(step, kind, length)
    if wrong := [name for name, kinds in PROVISIONED.items() if name in after and kind not in kinds]:
        step.refuse(f"a volume of type {kind} takes no {wrong[0]}.", thing)
    if not after:
        return
    left_out = [name for name in PROVISIONED if name not in after and kind != thing["VolumeType"]]
    defaults = {"Iops": 3000, "Throughput": thing["Throughput"] or 125}
    after |= {name: defaults[name] if kind in PROVISIONED[name] else None for name in left_out}
    step.resolved |= given(after, "Iops Throughput")
    grows = length > thing["Size"]
    change = step.update(thing, changed(thing, after), after, "irreversible" if grows else "reversible")
    assert change.after
    old, new = _speed(thing), _speed(change.after)
    lower = [name for name in new if new[name] < 0.9 * old[name]]
    at_default = [name for name in new if kind != thing["VolumeType"] and after.get(name) in (None, defaults[name])]
    felt = (name for name in lower if name in at_default or is_steep(old[name], new[name]))
    if falls := [f"from {old[name]:,} to {new[name]:,} {_UNITS[name]}" for name in felt]:
        change.interrupts(f"as {kind} it falls {', and '.join(falls)}", verb="Slows")
    if lower:
        step.unsearched.append("work that needs the volume's present speed")
    change.harmless |= {"VolumeType", "Iops", "Throughput"}  # they matter only for its speed
    if back := given(thing, " ".join(sorted(after.keys() - {"Size"}))):
        step.undo("ModifyVolume", VolumeId=thing.id, **back)
    step.way_back_note = "A volume cannot shrink again." if grows else "AWS first has to finish this modification."


def _speed(thing: Thing) -> dict[str, int]:
    """Return a volume's sustained IOPS and MiB/s, from "Amazon EBS volume types" in the EBS User Guide."""
    kind, length = thing["VolumeType"], thing["Size"]
    usual = {"gp2": min(max(3 * length, 100), 16_000), "st1": 500, "sc1": 250, "standard": 100}
    iops = thing["Iops"] or usual.get(kind, 3000)
    throughput = {
        "gp2": 250 if length >= 334 else 128,
        "io1": min(iops // 4, 500 if iops <= 32_000 else 1000),
        "io2": min(iops // 4, 4000),
        "st1": min(40 * length // 1024, 500),
        "sc1": min(12 * length // 1024, 192),
        "standard": 90,
    }
    return {"Iops": iops, "Throughput": thing["Throughput"] or throughput.get(kind, 125)}


@ec2.previews("CreateSnapshot", plain="Description", mints="SnapshotId", also="ec2:CreateTags")
def create_snapshot(step: Step) -> None:
    """Counts as a backup for later steps, which wait until it is complete."""
    volume = step.need(Volume, step["VolumeId"])
    state = {"VolumeId": volume.id, "VolumeSize": volume["Size"], "Tags": tags_for(step, "snapshot")}
    made = step.create(
        Snapshot, step.minted("SnapshotId"), state, f" of {volume}", **given(volume, "Encrypted KmsKeyId")
    )
    step.undo("DeleteSnapshot", SnapshotId=made.thing.id)


@ec2.previews("DeleteSnapshot")
def delete_snapshot(step: Step) -> None:
    """Shows the backups left. Refused while a registered image is made from it."""
    thing = step.need(Snapshot, step["SnapshotId"])
    step.refuse_while(thing, "is used by", users(step.world, thing), "Deregister that first.")
    _lose_snapshot(step, thing)


def _lose_snapshot(step: Step, thing: Thing) -> Change:
    left, count = _snapshots(step, thing["VolumeId"])
    count = count and len([each for each in left if each.id != thing.id])
    detail = (
        f" of {thing['VolumeId'] if not unborn(thing['VolumeId']) else 'the new volume'} ({thing['VolumeSize']:,} "
        f"GiB){backups_left(count)}"
    )
    if count == 0:
        gone = (
            ""
            if step.world.look(Volume, thing["VolumeId"])
            else " The volume is gone too, so no copy of its data is left."
        )
        step.warn("last_backup", f"This is the last snapshot of {thing['VolumeId']}.{gone}", thing)
    step.way_back_note = "Only a Recycle Bin rule, if you have one, keeps a deleted snapshot."
    return step.delete(thing, detail, size=thing["VolumeSize"] * GIB, backups_left=count, backups_of=thing["VolumeId"])


@ec2.previews("ModifySnapshotAttribute")
def share_snapshot(step: Step) -> None:
    """Shows who can copy it. An encrypted one cannot be public. Adding and removing take separate calls."""
    thing, asked = step.need(Snapshot, step["SnapshotId"], "SharedWith"), step["CreateVolumePermission"] or {}
    add, remove = ({who for each in asked.get(side, ()) for who in each.values()} for side in ("Add", "Remove"))
    (remove if step["OperationType"] == "remove" else add).update(step["UserIds"] or (), step["GroupNames"] or ())
    if step["Attribute"] == "productCodes" or bool(add) == bool(remove):
        step.refuse("it either adds or removes permissions to create volumes.")
    if "all" in add and thing["Encrypted"]:
        step.refuse(f"{thing} is encrypted, so it cannot be public.", thing)
    before = thing["SharedWith"] or []
    after = sorted(({*before} | add) - remove)
    access.share(step, step.update(thing, f"Changes who can copy {thing}.", {"SharedWith": after}), before, after)
    if differing := sorted({*before} ^ {*after}):
        named = {
            "GroupNames": [each for each in differing if each == "all"],
            "UserIds": [each for each in differing if each != "all"],
        }
        step.undo(
            step.operation,
            SnapshotId=thing.id,
            Attribute="createVolumePermission",
            OperationType="remove" if add else "add",
            **given(named, "GroupNames UserIds"),
        )
    step.way_back_note = "Copies that were made meanwhile stay with those who made them." if add else ""
    step.twin_errs = bool(asked)  # moto reads only the other spelling


@ec2.previews("DeregisterImage", also="ec2:DeleteSnapshot")
def deregister_image(step: Step) -> None:
    """On request deletes its snapshots too, except those that another image uses."""
    thing = step.need(Image, step["ImageId"])
    step.delete(thing)
    for snapshot in present(step.world.look(Snapshot, name) for name in thing["Snapshots"]):
        if step["DeleteAssociatedSnapshots"] and not users(step.world, snapshot):
            _lose_snapshot(step, snapshot)
    step.unseen.discard("DeleteAssociatedSnapshots")
    step.unknown_dependents(f"which launch templates name {thing}", "They are not searched.")
    step.twin_errs = True  # the copy has no images


@ec2.previews("ModifyImageAttribute")
def share_image(step: Step) -> None:
    """Shows who can launch it, and so read its disks. One with an encrypted disk cannot be public."""
    thing, asked, step.twin_errs = step.need(Image, step["ImageId"], "SharedWith"), step["LaunchPermission"] or {}, True
    add, remove = ({who for each in asked.get(side, ()) for who in each.values()} for side in ("Add", "Remove"))
    if step["Attribute"] == "launchPermission":
        (remove if step["OperationType"] == "remove" else add).update(step["UserIds"] or (), step["UserGroups"] or ())
    if not add | remove:
        return
    if "all" in add and any(each.get("Ebs", {}).get("Encrypted") for each in thing["BlockDeviceMappings"] or ()):
        step.refuse(f"{thing} has an encrypted disk, so it cannot be public.", thing)
    before = thing["SharedWith"] or []
    after = sorted(({*before} | add) - remove)
    access.share(step, step.update(thing, f"Changes who can launch {thing}.", {"SharedWith": after}), before, after)
    back = {
        "Add": [*map(_grantee, sorted({*before} - {*after}))],
        "Remove": [*map(_grantee, sorted({*after} - {*before}))],
    }
    step.undo(step.operation, ImageId=thing.id, LaunchPermission=given(back, "Add Remove"))


def _grantee(who: str) -> dict[str, str]:
    organisation = "OrganizationalUnitArn" if ":ou/" in who else "OrganizationArn"
    return {"Group" if who == "all" else "UserId" if who.isdecimal() else organisation: who}
