"""Launching, stopping, changing and terminating instances."""

import ipaddress
import re
from typing import Any

from foreshow.adapters.aws.channel import AwsError
from foreshow.adapters.aws.model import prices
from foreshow.adapters.aws.model.change import Change
from foreshow.adapters.aws.model.fields import Fields
from foreshow.adapters.aws.model.registry import Service
from foreshow.adapters.aws.model.resource import KINDS, Thing, present
from foreshow.adapters.aws.model.step import Step, changed
from foreshow.adapters.aws.services.ec2.groups import expose, require_in_vpc
from foreshow.adapters.aws.services.ec2.kinds.base import tags_for, where
from foreshow.adapters.aws.services.ec2.kinds.groups import Group
from foreshow.adapters.aws.services.ec2.kinds.instances import Instance
from foreshow.adapters.aws.services.ec2.kinds.network import Address, Subnet, Vpc
from foreshow.adapters.aws.services.ec2.kinds.storage import Image, Volume
from foreshow.adapters.aws.services.ec2.storage import lose_volume
from foreshow.adapters.kit import listing

ec2 = Service("ec2", "DescribeLaunchTemplateVersions")

_LOCAL_DISKS = re.compile(r"(i\d|i[ms]\d|d\d|h1|x1|[a-z]+\d[a-z]*d)")


@ec2.previews(
    "RunInstances",
    plain="KeyName UserData Monitoring Placement MetadataOptions EbsOptimized PrivateIpAddress CreditSpecification "
    "InstanceInitiatedShutdownBehavior PrivateDnsNameOptions MaintenanceOptions HibernationOptions",
    mints="Instances.*.InstanceId",
    also="ec2:CreateTags iam:PassRole",
)
def run_instances(step: Step) -> None:
    """Shows the cost, and the ports that a public address opens. Refused for an unknown subnet or group."""
    template = launch_template(step, pin=True)

    def asked(name: str) -> Any:
        return template.get(name) if step[name] is None else step[name]

    count, card = step["MaxCount"], (asked("NetworkInterfaces") or [{}])[0]
    if len(asked("NetworkInterfaces") or ()) > 1:
        step.unseen.add("NetworkInterfaces after the first")
    if not 1 <= step["MinCount"] <= count <= 1000 or not asked("ImageId"):
        step.refuse("it needs an ImageId, and a MinCount from 1 up to its MaxCount. Foreshow previews up to 1,000.")
    if not (image := step.world.look(Image, asked("ImageId"))):
        step.warn("unchecked", f"No image {asked('ImageId')} can be seen from this account. AWS may refuse it.")
    named = step["SubnetId"] or card.get("SubnetId")
    defaults = (
        [] if named else step.world.find(Subnet, lambda each: each["DefaultForAz"], **where(default_for_az="true"))
    )
    if not named and not defaults and not step.world.gaps:
        step.refuse("the region has no default VPC, so it needs a SubnetId.")
    subnet = step.need(Subnet, named) if named else next(iter(defaults), None)
    groups = [step.need(Group, each) for each in asked("SecurityGroupIds") or card.get("Groups") or ()]
    if subnet and not groups:
        names, vpc = asked("SecurityGroups") or ["default"], subnet["VpcId"]
        groups = step.world.find(Group, lambda each: each["VpcId"] == vpc and each.name in names, **where(vpc_id=vpc))
        if asked("SecurityGroups") and not step.world.gaps:
            step.refuse_while(
                subnet,
                "is in a VPC with no group named",
                sorted({*names} - {each.name for each in groups}),
                "Check the names.",
            )
    for group in groups:
        step.rely(group)
    require_in_vpc(step, groups, subnet["VpcId"] if subnet else None)
    if named and subnet and (address := step["PrivateIpAddress"]) and not _is_inside(address, subnet):
        step.refuse(f"{address} is not an address of {subnet}, which has {subnet['CidrBlock']}.", subnet)
    state = {"InstanceType": asked("InstanceType") or "m1.small", "State": "running"} | (
        {"SubnetId": named} if named else {}
    )
    info = {name: asked(name) for name in ("DisableApiTermination", "DisableApiStop")}
    info |= {
        "Tags": tags_for(step, "instance"),
        "Groups": [each.id for each in groups],
        "VpcId": subnet and subnet["VpcId"],
    }
    info["Platform"] = image and image["Platform"]
    disks = [each["Ebs"] for each in asked("BlockDeviceMappings") or () if "Ebs" in each]
    stored = sum(each.get("VolumeSize", 0) for each in disks)
    detail = (
        f" ({state['InstanceType']}{f', with {stored:,} GiB of volumes' if stored else ''}) from {asked('ImageId')}"
    )
    made = [
        step.create(Instance, step.minted(f"Instances.{n}.InstanceId"), state, detail, **info) for n in range(count)
    ]
    placement = asked("Placement") or {}
    on_host = "host" if placement.keys() & {"HostId", "HostResourceGroupArn"} else None
    tenancies = (placement.get("Tenancy"), on_host, _tenancy(step, subnet))
    for change in made:
        change.surcharges["the volumes"] = _cost_of_disks(image, asked("BlockDeviceMappings") or [])
        if not {*tenancies} <= {None, "default"}:
            change.surcharges["the dedicated hardware"] = None
        if image and image["ProductCodes"]:
            change.surcharges["the Marketplace software"] = None
        if any(each.keys() & {"VolumeInitializationRate", "MultiAvailabilityZoneConfiguration"} for each in disks):
            change.surcharges["the volumes' options"] = None
        if card.get("AssociatePublicIpAddress", subnet and subnet["MapPublicIpOnLaunch"]):
            change.surcharges["the public IPv4 address"] = prices.flat("address")
            expose(change, groups)
        if profile := asked("IamInstanceProfile"):
            name = profile.get("Arn") or profile.get("Name", "")
            change.opens(f"Lets {change.thing} act with the instance profile {name}.", change.thing.id, profile=name)
    step.warn("unpriced", "The estimate leaves out traffic, monitoring and extra CPU credits.")
    step.undo("TerminateInstances", InstanceIds=[change.thing.id for change in made])
    step.twin_errs = bool(template) or count > 20 or bool(asked("IamInstanceProfile"))  # the copy has none of these
    step.twin_errs |= any("Iops" in each for each in disks)  # moto overlooks them


def _tenancy(step: Step, subnet: Thing | None) -> str | None:
    vpc = step.world.look(Vpc, subnet["VpcId"]) if subnet else None
    return vpc["InstanceTenancy"] if vpc else None


def _cost_of_disks(image: Thing | None, asked: list[Fields]) -> prices.Bill | None:
    """Return the monthly cost of a new instance's disks. The call's mappings override its image's."""
    disks: dict[str | None, Fields] = {}
    for each in (*((image and image["BlockDeviceMappings"]) or ()), *asked):
        name = each.get("DeviceName")
        disks[name] = {} if "NoDevice" in each else disks.get(name, {}) | each.get("Ebs", {})
    costs = [
        prices.volume(each.get("VolumeType", "gp2"), each.get("VolumeSize"), each.get("Iops"), each.get("Throughput"))
        for each in disks.values()
        if each
    ]
    return None if None in costs else sum(filter(None, costs), prices.Bill())


@ec2.previews("TerminateInstances", plain="Force SkipOsShutdown")
def terminate_instances(step: Step) -> None:
    """Deletes the volumes that are set to go with it. Refused if any is protected or unknown. A repeat succeeds."""
    step.may_half_fail = True
    step.world.each(lambda name: step.world.look(Instance, name, "DisableApiTermination"), step["InstanceIds"])
    for name in dict.fromkeys(step["InstanceIds"]):
        if _was_terminated(step, name):
            step.nothing(Instance, name, f"the instance {name} is terminated already")
            step.twin_errs = True
        else:
            terminate(step, step.need(Instance, name, "DisableApiTermination"))
    step.way_back_note = "A terminated instance cannot be started again."


def terminate(step: Step, thing: Thing, by_its_group: bool = False) -> None:
    if thing["DisableApiTermination"] and not by_its_group:
        step.refuse(f"{thing} has termination protection. Turn DisableApiTermination off first.", thing)
    change = step.delete(thing, f", a {thing['InstanceType']}", verb="Terminates")
    named = {} if step.made_by_the_plan(thing) else thing["DeleteOnTermination"]
    if step.made_by_the_plan(thing):  # the volumes of its launch have no ids yet
        change.loses(
            f"Deletes the volumes that were launched to go with {thing}.", Volume.label, 1, name="the volumes of"
        )
        for later in present(step.world.changed(Volume).values()):
            step.world.assume(
                later, AttachedTo={holder: at for holder, at in later["AttachedTo"].items() if holder != thing.id}
            )
    for name, doomed in named.items():
        if volume := step.world.look(Volume, name):
            if doomed:
                lose_volume(step, volume, f" with {thing}")
            else:
                others = {holder: device for holder, device in volume["AttachedTo"].items() if holder != thing.id}
                step.update(volume, f"Detaches {volume}, which is kept and still billed.", {"AttachedTo": others})
                _warn_if_abrupt(step, thing, volume)
    for address in _addresses(step, thing):
        step.world.assume(address, AttachedTo=None)
        step.warn("left_behind", f"You keep {address}, and go on paying for it.", address)
    _warn_of_losses(step, thing, by_its_group)


@ec2.previews("StopInstances", plain="Force SkipOsShutdown")
def stop_instances(step: Step) -> None:
    """Refused with stop protection, or for an instance-store root. Local disks and the public address are lost, and a
    scaling group terminates its member. Forcing it, or skipping the shutdown, puts its file systems at risk."""
    for thing in _named(step, "DisableApiStop"):
        if thing["DisableApiStop"]:
            step.refuse(f"{thing} has stop protection. Turn DisableApiStop off first.", thing)
        if thing["RootDeviceType"] == "instance-store":
            step.refuse(f"{thing} has its root on an instance store, so it can only be terminated.", thing)
        if step["Hibernate"] and not (thing["HibernationOptions"] or {}).get("Configured"):
            step.refuse(f"{thing} was not launched with hibernation.", thing)
        step.require_status(thing, "running", "stopped", "stopping")
        change = step.update(thing, f"Stops {thing}.", {"State": "stopped"})
        if thing["State"] != "running":
            continue
        change.breaks = "surely"
        if _LOCAL_DISKS.match(thing["InstanceType"]):
            change.make_irreversible()
        group = _replacing_group(step, thing)
        _warn_of_losses(step, thing, by_its_group=not group)
        if group:
            _lose_to_group(step, change, group)
            continue
        change.stops("it serves nothing until it is started")
        _warn_if_abrupt(step, thing, thing)
        step.undo("StartInstances", InstanceIds=[thing.id])
        if thing["PublicIpAddress"] and not _addresses(step, thing):
            step.way_back_note = "An instance with no Elastic IP comes back at another public address."
            if change.effects[0].reversibility == "reversible":
                change.effects[0] = change.effects[0].model_copy(update={"reversibility": "compensable"})


def _replacing_group(step: Step, thing: Thing) -> str | None:
    """Return the Auto Scaling group that would replace this instance if it stopped.

    A member in standby is not replaced.
    """
    name: str | None = (thing["Tags"] or {}).get("aws:autoscaling:groupName")
    if not (group := step.world.look(KINDS["autoscaling.group"], name)):
        return name
    suspended = {each["ProcessName"] for each in group["SuspendedProcesses"] or ()}
    states = [each.get("LifecycleState") for each in group["Instances"] or () if each["InstanceId"] == thing.id]
    return None if "Standby" in states or suspended & {"HealthCheck", "ReplaceUnhealthy", "Terminate"} else name


def _lose_to_group(step: Step, change: Change, group: str) -> None:
    """Record that a group terminates its stopped member. AWS does that minutes later, so only the stop is read back."""
    thing, first = change.thing, len(step.changes)
    step.delete(thing, f", as the Auto Scaling group {group} replaces a member that is stopped", verb="Terminates")
    for name, is_doomed in (thing["DeleteOnTermination"] or {}).items():
        if is_doomed and (volume := step.world.look(Volume, name)):
            lose_volume(step, volume, f" with {thing}")
    change.effects += [effect for each in step.changes[first:] for effect in each.effects]
    del step.changes[first:]
    step.world.put(thing.key, change.after)
    change.make_irreversible()
    change.priced = False
    step.way_back_note = "Its group terminates it. To stop a member, first put it in standby."


@ec2.previews("StartInstances")
def start_instances(step: Step) -> None:
    """Shows the cost. Refused while it is stopping."""
    for thing in _named(step):
        step.require_status(thing, "stopped", "running", "pending")
        step.update(thing, f"Starts {thing}.", {"State": "running"})
        if thing["State"] == "stopped":
            step.undo("StopInstances", InstanceIds=[thing.id])


@ec2.previews("RebootInstances")
def reboot_instances(step: Step) -> None:
    """Shows what may be interrupted. Only AWS's reply is evidence of it."""
    for thing in _named(step):
        step.require_status(thing, "running")
        change = step.touch(thing, f"Reboots {thing}.", {"System": ("running", "restarted")})
        change.interrupts("it is down while it restarts")
    step.way_back_note = "It comes back up by itself."


@ec2.previews("ModifyInstanceAttribute")
def modify_instance(step: Step) -> None:
    """Type, groups, protections, and which volumes go with it. One at a time; the type only while it is stopped.
    A mapping that leaves DeleteOnTermination out turns it on."""
    asked = step.given("InstanceType DisableApiTermination DisableApiStop Groups BlockDeviceMappings")
    attribute = (step["Attribute"] or " ")[0].upper() + (step["Attribute"] or " ")[1:]
    if attribute in ("InstanceType", "DisableApiTermination", "DisableApiStop") and step["Value"] is not None:
        asked[attribute] = {"Value": step["Value"] if attribute == "InstanceType" else step["Value"].lower() == "true"}
    if len(asked) > 1:
        step.refuse("it changes only one attribute at a time.")
    for name, value in asked.items():
        thing = step.need(Instance, step["InstanceId"], name)
        if name == "BlockDeviceMappings":
            return _set_deletion(step, thing, value)
        after: Any = sorted({*value}) if name == "Groups" else value.get("Value")
        change = step.update(thing, changed(thing, {name: after}), {name: after})
        step.undo(
            step.operation,
            InstanceId=thing.id,
            **{name: thing[name] if name == "Groups" else {"Value": thing[name] or False}},
        )
        if name == "InstanceType":
            step.require_status(thing, "stopped")
            old, new = (step.world.source.price(prices.instance(each), thing.region) for each in (thing[name], after))
            if old and new:
                step.warn(
                    "cost_when_started",
                    f"Once started it costs about ${new.dollars:,.2f} a month, in place of ${old.dollars:,.2f}.",
                    thing,
                )
        elif name == "Groups":
            joined = [step.need(Group, each) for each in after if each not in thing[name]]
            require_in_vpc(step, joined, thing["VpcId"])
            expose(change, joined, bool(thing["PublicIpAddress"]))
            if {*thing[name]} - {*after}:
                change.interrupts("it loses the traffic that only its old groups allow", is_sure=False)
        elif thing[name] and not after:
            step.warn("protection_removed", f"{name} no longer guards {thing}.", thing)
    return None


def _set_deletion(step: Step, thing: Thing, mappings: list[Fields]) -> None:
    if thing.new:
        step.not_yet_known(f"The volumes of {thing}")
    devices = {
        each["DeviceName"]: each["Ebs"]["VolumeId"] for each in thing["BlockDeviceMappings"] or () if "Ebs" in each
    }
    here = step.world.changed(Volume).values()
    devices |= {
        each["AttachedTo"][thing.id]: each.id for each in here if each and thing.id in (each["AttachedTo"] or ())
    }
    mappings = [each | {"Ebs": {"DeleteOnTermination": True} | each.get("Ebs", {})} for each in mappings]
    step.resolved["BlockDeviceMappings"] = mappings
    after, back = dict(thing["DeleteOnTermination"] or {}), []
    for each in mappings:
        if (volume := devices.get(each.get("DeviceName"))) not in after:
            step.refuse(f"{thing} has no volume at {each.get('DeviceName')}.", thing)
        back.append({"DeviceName": each["DeviceName"], "Ebs": {"DeleteOnTermination": after[volume]}})
        after[volume] = each["Ebs"]["DeleteOnTermination"]
    doomed = listing([volume for volume, goes in after.items() if goes], 10) or "none"
    step.update(thing, f"Sets which volumes are deleted with {thing}: {doomed}.", {"DeleteOnTermination": after})
    step.undo(step.operation, InstanceId=thing.id, BlockDeviceMappings=back)
    step.twin_errs = True  # its instances have no volumes but a root of their own


def _is_inside(address: str, subnet: Thing) -> bool:
    try:
        return ipaddress.ip_address(address) in ipaddress.ip_network(subnet["CidrBlock"])
    except ValueError:
        return False


def _addresses(step: Step, thing: Thing) -> list[Thing]:
    return step.world.find(Address, lambda each: each["AttachedTo"] == thing.id)


def _named(step: Step, *parts: str) -> list[Thing]:
    step.world.each(lambda name: step.world.look(Instance, name, *parts), step["InstanceIds"])
    return [step.need(Instance, name, *parts) for name in dict.fromkeys(step["InstanceIds"])]


def _was_terminated(step: Step, name: str) -> bool:
    if (step.world.region, name) in step.world.changed(Instance):
        return not step.maybe(Instance, name)
    return not step.maybe(Instance, name) and bool(
        step.world.call("ec2:DescribeInstances", InstanceIds=[name]).get("Reservations")
    )


def _warn_if_abrupt(step: Step, instance: Thing, kept: Thing) -> None:
    """Warn if the call skips a clean shutdown. `kept` holds the data that outlasts it."""
    if instance["State"] == "running" and (how := [name for name in ("SkipOsShutdown", "Force") if step[name]]):
        step.warn("data_loss", f"{how[0]} can lose unsaved writes, and corrupt the file systems of {kept}.", kept)


def _warn_of_losses(step: Step, thing: Thing, by_its_group: bool = False) -> None:
    if _LOCAL_DISKS.match(thing["InstanceType"]) or thing["RootDeviceType"] == "instance-store":
        step.warn("data_loss", f"Whatever is on the local disks of {thing} is lost.", thing)
    if not by_its_group and (group := (thing["Tags"] or {}).get("aws:autoscaling:groupName")):
        step.warn("replaced", f"The Auto Scaling group {group} will replace {thing} with a new instance.", thing)


def launch_template(step: Step, pin: bool) -> Fields:
    if not (named := step["LaunchTemplate"]):
        return {}
    which = {key: value for key, value in named.items() if key != "Version"}
    try:
        said = step.world.call(
            "ec2:DescribeLaunchTemplateVersions", **which, Versions=[named.get("Version", "$Default")]
        )
    except AwsError as error:
        step.cannot_read("The launch template", str(error))
    if not said.get("LaunchTemplateVersions"):
        step.refuse("there is no such launch template, or no such version of it.")
    if pin:
        step.resolved["LaunchTemplate"] = which | {"Version": str(said["LaunchTemplateVersions"][0]["VersionNumber"])}
    data: Fields = said["LaunchTemplateVersions"][0]["LaunchTemplateData"]
    return data
