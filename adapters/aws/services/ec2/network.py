"""VPCs, subnets, internet gateways and Elastic IP addresses."""

import ipaddress
from contextlib import suppress
from dataclasses import replace

from foreshow.adapters.aws.model.registry import Service, users
from foreshow.adapters.aws.model.resource import Thing, World, given, present
from foreshow.adapters.aws.model.step import Step, changed
from foreshow.adapters.aws.services.ec2.groups import expose, groups_in, interfaces
from foreshow.adapters.aws.services.ec2.kinds.base import tags_for, where
from foreshow.adapters.aws.services.ec2.kinds.groups import Group
from foreshow.adapters.aws.services.ec2.kinds.instances import Instance
from foreshow.adapters.aws.services.ec2.kinds.network import Address, Gateway, Interface, Subnet, Vpc
from foreshow.adapters.aws.services.ec2.routes import Nat

ec2 = Service("ec2", "DescribeRouteTables DescribeNetworkAcls DescribeVpcEndpoints DescribeVpnGateways")

# What else keeps a VPC: the operation, its list, its filter, its id, and whether one of them counts.
_HELD_BY_VPC = (
    (
        "RouteTables",
        "vpc_id",
        "RouteTableId",
        lambda each: not any(a.get("Main") for a in each.get("Associations", ())),
    ),
    ("NetworkAcls", "vpc_id", "NetworkAclId", lambda each: not each.get("IsDefault")),
    ("VpcEndpoints", "vpc_id", "VpcEndpointId", lambda each: each.get("State", "").lower() != "deleted"),
    (
        "VpnGateways",
        "attachment__vpc_id",
        "VpnGatewayId",
        lambda each: "'attached'" in repr(each.get("VpcAttachments")),
    ),
)


@ec2.previews(
    "CreateVpc", plain="InstanceTenancy AmazonProvidedIpv6CidrBlock", mints="Vpc.VpcId", also="ec2:CreateTags"
)
def create_vpc(step: Step) -> None:
    """Refused for a range outside /16 to /28."""
    state = {"CidrBlock": str(_range(step)), "Tags": tags_for(step, "vpc")}
    made = step.create(
        Vpc, step.minted("Vpc.VpcId"), state, f" ({state['CidrBlock']})", **step.given("InstanceTenancy")
    )
    step.undo("DeleteVpc", VpcId=made.thing.id)


@ec2.previews("DeleteVpc")
def delete_vpc(step: Step) -> None:
    """Refused while it has subnets, gateways, endpoints, or groups, route tables or ACLs other than its defaults."""
    thing, world = step.need(Vpc, step["VpcId"]), step.world
    groups = groups_in(world, thing.id)
    held: list[Thing | str] = [
        *world.find(Subnet, lambda each: each["VpcId"] == thing.id, **where(vpc_id=thing.id)),
        *world.find(Gateway, lambda each: each["VpcId"] == thing.id, **where(attachment__vpc_id=thing.id)),
        *(each for each in groups if each.name != "default"),
    ]
    for name, by, id_field, counts in _HELD_BY_VPC:
        listed = world.scan(f"the {name} of {thing}", f"ec2:Describe{name}", name, **where(**{by: thing.id}))
        held += [each[id_field] for each in listed if counts(each)]
    step.refuse_while(thing, "still has", held, "Delete or detach those first.")
    step.delete(thing, ", with its default security group, route table and network ACL", "compensable")
    for group in groups:
        world.put(group.key, None)
    step.undo_by_recreating(thing, "The rules of its default group, route table and network ACL are not restored.")


@ec2.previews("CreateSubnet", mints="Subnet.SubnetId", also="ec2:CreateTags")
def create_subnet(step: Step) -> None:
    """Refused for a range outside its VPC's, or one that overlaps another subnet."""
    vpc, wanted = step.need(Vpc, step["VpcId"]), _range(step)
    if not any(wanted.subnet_of(ipaddress.IPv4Network(each)) for each in Vpc.blocks(vpc)):
        step.refuse(f"{wanted} is outside {vpc}, which has {', '.join(Vpc.blocks(vpc))}.", vpc)
    siblings = step.world.find(
        Subnet, lambda each: each["VpcId"] == vpc.id and each["CidrBlock"], **where(vpc_id=vpc.id)
    )
    overlapping = [each for each in siblings if wanted.overlaps(ipaddress.IPv4Network(each["CidrBlock"]))]
    step.refuse_while(vpc, f"has a part of {wanted} in", overlapping, "Choose another range.")
    state = {"VpcId": vpc.id, "CidrBlock": str(wanted), "Tags": tags_for(step, "subnet")} | step.given(
        "AvailabilityZone"
    )
    step.undo(
        "DeleteSubnet",
        SubnetId=step.create(Subnet, step.minted("Subnet.SubnetId"), state, f" ({wanted}) in {vpc}").thing.id,
    )


@ec2.previews("DeleteSubnet")
def delete_subnet(step: Step) -> None:
    """Refused while an instance, a load balancer, a NAT gateway or any network interface is in it."""
    thing = step.need(Subnet, step["SubnetId"])
    step.refuse_while(thing, "still holds", users(step.world, thing), "Remove those first.")
    step.delete(thing, f" ({thing['CidrBlock']})", "compensable")
    step.undo_by_recreating(thing, "Its route table and network ACL have to be associated again.")


@ec2.previews("ModifySubnetAttribute")
def modify_subnet(step: Step) -> None:
    """Whether instances that are launched in it get a public address."""
    thing = step.need(Subnet, step["SubnetId"])
    if asked := step["MapPublicIpOnLaunch"]:
        after = {"MapPublicIpOnLaunch": bool(asked.get("Value"))}
        step.update(thing, changed(thing, after), after)
        if after["MapPublicIpOnLaunch"] and not thing["MapPublicIpOnLaunch"]:
            step.warn("protection_removed", f"Instances that are launched in {thing} then get a public address.", thing)
        step.undo(step.operation, SubnetId=thing.id, MapPublicIpOnLaunch={"Value": bool(thing["MapPublicIpOnLaunch"])})


@ec2.previews("CreateInternetGateway", mints="InternetGateway.InternetGatewayId", also="ec2:CreateTags")
def create_gateway(step: Step) -> None:
    """Has no effect until it is attached."""
    state = {"VpcId": None, "Tags": tags_for(step, "internet-gateway")}
    made = step.create(Gateway, step.minted("InternetGateway.InternetGatewayId"), state)
    step.undo("DeleteInternetGateway", InternetGatewayId=made.thing.id)


@ec2.previews("DeleteInternetGateway")
def delete_gateway(step: Step) -> None:
    """Refused while it is attached."""
    thing = step.need(Gateway, step["InternetGatewayId"])
    step.refuse_while(thing, "is attached to", present([step.world.look(Vpc, thing["VpcId"])]), "Detach it first.")
    step.delete(thing, undoable="compensable")
    step.undo_by_recreating(thing)


@ec2.previews("AttachInternetGateway")
def attach_gateway(step: Step) -> None:
    """Refused if either already has a partner."""
    thing, vpc = step.need(Gateway, step["InternetGatewayId"]), step.need(Vpc, step["VpcId"])
    step.refuse_while(thing, "is attached to", [thing["VpcId"]] if thing["VpcId"] else [], "Detach it first.")
    step.refuse_while(
        vpc,
        "already has",
        step.world.find(Gateway, lambda each: each["VpcId"] == vpc.id, **where(attachment__vpc_id=vpc.id)),
        "A VPC has only one.",
    )
    step.update(thing, f"Connects {vpc} to the internet, through {thing}.", {"VpcId": vpc.id})
    step.undo("DetachInternetGateway", InternetGatewayId=thing.id, VpcId=vpc.id)


@ec2.previews("DetachInternetGateway")
def detach_gateway(step: Step) -> None:
    """Refused while anything that runs in the VPC has a public address. Shows what loses the internet."""
    thing, vpc = step.need(Gateway, step["InternetGatewayId"]), step.need(Vpc, step["VpcId"])
    if thing["VpcId"] != vpc.id:
        step.refuse(f"{thing} is not attached to {vpc}.", thing)
    inside = step.world.find(Instance, lambda each: each["VpcId"] == vpc.id, **where(vpc_id=vpc.id))
    addresses = step.world.find(Address, lambda _: True)
    held = {each["AttachedTo"] for each in addresses}
    # An earlier step may have taken an Elastic IP away, which the instance's own description does not know.
    elastic = {each["PublicIp"] for each in World(step.world.source, step.world.region).find(Address, lambda _: True)}
    public = [
        each
        for each in inside
        if each.id in held or (each["State"] == "running" and each["PublicIpAddress"] not in (None, *elastic))
    ]
    public += [
        each
        for each in interfaces(step.world, vpc_id=vpc.id)
        if each.id in held or (each["Association"] or {}).get("PublicIp") not in (None, *elastic)
    ]
    step.refuse_while(vpc, "has public addresses on", public, "Remove those addresses first.")
    change = step.update(thing, f"Cuts {vpc} off from the internet, by detaching {thing}.", {"VpcId": None})
    change.hits += [
        (each, "could reach the internet through", "maybe") for each in inside if each["State"] == "running"
    ]
    step.unsearched.append("IPv6 traffic of anything but instances")
    step.undo("AttachInternetGateway", InternetGatewayId=thing.id, VpcId=vpc.id)


@ec2.previews(
    "AllocateAddress", plain="Domain NetworkBorderGroup", mints="AllocationId PublicIp", also="ec2:CreateTags"
)
def allocate_address(step: Step) -> None:
    """Shows the cost."""
    state = {
        "PublicIp": step["Address"] or step.minted("PublicIp"),
        "AttachedTo": None,
        "Tags": tags_for(step, "elastic-ip"),
    }
    step.undo("ReleaseAddress", AllocationId=step.create(Address, step.minted("AllocationId"), state).thing.id)


@ec2.previews("ReleaseAddress", plain="NetworkBorderGroup")
def release_address(step: Step) -> None:
    """Shows the DNS records that point at it. Refused while it is associated, except in the default VPC."""
    thing = step.need(Address, step.one_of("AllocationId", "PublicIp"))
    gateways = step.world.find(Nat, lambda each: thing.id in each["Addresses"])
    step.refuse_while(thing, "belongs to", gateways, "Delete that first.")
    if thing["AttachedTo"]:
        holder = _holder(step, thing["AttachedTo"])
        vpc = step.need(Vpc, holder["VpcId"])
        step.refuse_while(thing, "is associated with", [] if vpc["IsDefault"] else [holder], "Disassociate it first.")
    step.delete(thing, ", which anyone may then be given")
    step.undo("AllocateAddress", Domain="vpc", Address=thing["PublicIp"])
    step.way_back_note = "This works only until AWS gives the address to another account."


@ec2.previews("AssociateAddress", plain="PrivateIpAddress", mints="AssociationId")
def associate_address(step: Step) -> None:
    """Shows the ports that open, and who loses this address or an earlier one."""
    thing = step.need(Address, step.one_of("AllocationId", "PublicIp"))
    holder = _holder(step, step.one_of("InstanceId", "NetworkInterfaceId"))
    name = (holder["Attachment"] or {}).get("InstanceId") or holder.id
    warn_if_offline(step, holder["VpcId"])
    moves = thing["AttachedTo"] not in (None, name)
    if step["AllowReassociation"] is False and moves:
        step.refuse(f"{thing} is associated with {thing['AttachedTo']}, and AllowReassociation is off.", thing)
    # A private address has one public address at most. Without a word, the call means the primary one.
    private = step["PrivateIpAddress"] or holder["PrivateIpAddress"]
    is_primary = private == holder["PrivateIpAddress"]
    others = step.world.find(Address, lambda each: each["AttachedTo"] == name and each.id != thing.id)
    earlier = [each for each in others if (each["PrivateIpAddress"] or holder["PrivateIpAddress"]) == private]
    was, association = thing, {"AssociationId": step.minted("AssociationId"), "PrivateIpAddress": private}
    thing = replace(thing, info=thing.info | association)
    change = step.update(thing, f"Points {thing} at {holder}.", {"AttachedTo": name})
    change.breaks = "maybe" if moves else "nothing"
    groups = (each["GroupId"] if isinstance(each, dict) else each for each in holder["Groups"] or ())
    expose(change, present(step.world.look(Group, each) for each in groups), thing["AttachedTo"] != name)
    if holder["PublicIpAddress"] not in (None, thing["PublicIp"]) and is_primary and not earlier:
        step.unsearched.append(f"users of its present address, {holder['PublicIpAddress']}")
    if moves:
        _undo_by_associating(step, was)
    else:
        step.undo("DisassociateAddress", AssociationId=thing["AssociationId"])
    for other in earlier:
        step.update(other, f"Takes {other} off {holder}.", {"AttachedTo": None}).breaks = "surely"
        _undo_by_associating(step, other)
    step.twin_errs = holder.kind is Interface  # the copy has none


@ec2.previews("DisassociateAddress")
def disassociate_address(step: Step) -> None:
    """Shows what can no longer be reached. The address is still billed."""
    name = step.one_of("AssociationId", "PublicIp")
    thing = step.need(
        Address, next((each.id for each in step.world.find(Address, lambda each: name in each.names)), name)
    )
    change = step.update(thing, f"Takes {thing} off {thing['AttachedTo']}.", {"AttachedTo": None})
    if thing["AttachedTo"]:
        change.breaks = "surely"
        _undo_by_associating(step, thing)
    step.twin_errs = True  # its addresses are not associated


def warn_if_offline(step: Step, vpc: str | None) -> None:
    """Warn if the VPC has no internet gateway.

    It is only a warning, since the API's documentation does not state this refusal.
    """
    network = step.world.look(Vpc, vpc)
    if network and not network["IsDefault"]:
        _, count = step.world.count(Gateway, lambda each: each["VpcId"] == vpc, **where(attachment__vpc_id=network.id))
        if count == 0:
            step.warn("will_fail", f"AWS is likely to refuse this, as {network} has no internet gateway.", network)


def _undo_by_associating(step: Step, thing: Thing) -> None:
    field = "NetworkInterfaceId" if thing["AttachedTo"].startswith("eni-") else "InstanceId"
    step.undo(
        "AssociateAddress", AllocationId=thing.id, **{field: thing["AttachedTo"]}, **given(thing, "PrivateIpAddress")
    )


def _holder(step: Step, name: str) -> Thing:
    return step.need(Interface if name.startswith("eni-") else Instance, name)


def _range(step: Step) -> ipaddress.IPv4Network:
    with suppress(ValueError):
        wanted = ipaddress.IPv4Network(step["CidrBlock"] or "", strict=False)
        if 16 <= wanted.prefixlen <= 28:
            return wanted
    return step.refuse("it needs a CidrBlock from /16 to /28, such as 10.0.0.0/24.")
