"""Security groups: which ports open, and who is cut off."""

import ipaddress
from collections.abc import Iterable

from foreshow.adapters.aws.channel import AwsError
from foreshow.adapters.aws.model.change import Change
from foreshow.adapters.aws.model.fields import Fields, unborn
from foreshow.adapters.aws.model.registry import Service, link, users
from foreshow.adapters.aws.model.resource import KINDS, Thing, World, given
from foreshow.adapters.aws.model.step import Step
from foreshow.adapters.aws.services.ec2.kinds.base import tags_for, where
from foreshow.adapters.aws.services.ec2.kinds.groups import ALL_OUT, Group
from foreshow.adapters.aws.services.ec2.kinds.network import Interface, Vpc
from foreshow.adapters.kit import counted, listing

ec2 = Service(
    "ec2",
    "DescribeSecurityGroupRules DescribeVpcPeeringConnections DescribeTransitGatewayVpcAttachments "
    "DescribeSecurityGroupVpcAssociations",
)

_OWNERS = {"ELB ": "elbv2.load_balancer", "RDSNetworkInterface": "rds.instance", "AWS Lambda VPC": "lambda.function"}
_PRIVATE = [
    ipaddress.ip_network(each)
    for each in "10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 127.0.0.0/8 fc00::/7".split()
]


def interfaces(world: World, **filters: str) -> list[Thing]:
    """List network interfaces, except an instance's own and those of something that an earlier step deletes."""

    def stays(card: Thing) -> bool:
        attached = card["Attachment"] or {}
        if attached.get("InstanceId") and attached.get("DeviceIndex") == 0:
            return False
        owners = (KINDS[label] for start, label in _OWNERS.items() if (card["Description"] or "").startswith(start))
        return not any(None in world.changed(kind).values() for kind in owners)

    return [card for card in world.find(Interface, stays, **where(**filters)) if _matches(card, filters)]


def _matches(card: Thing, filters: dict[str, str]) -> bool:
    names = {card["SubnetId"], card["VpcId"], *(each["GroupId"] for each in card["Groups"] or ())}
    return names.issuperset(filters.values())


link(Interface, "is a member of", "ec2.security_group", find=lambda world, group: interfaces(world, group_id=group.id))
link(Interface, "is in", "ec2.subnet", find=lambda world, subnet: interfaces(world, subnet_id=subnet.id))


@ec2.previews("CreateSecurityGroup", plain="Description", mints="GroupId", also="ec2:CreateTags")
def create_group(step: Step) -> None:
    """Refused for a name that its VPC has already."""
    vpc, name = step.need(Vpc, step["VpcId"]) if step["VpcId"] else _default_vpc(step), step["GroupName"]
    if name.lower() == "default" or name.startswith("sg-"):
        step.refuse("a group cannot be named default, or begin with sg-.")
    step.refuse_while(
        vpc,
        "already has",
        [each for each in groups_in(step.world, vpc.id) if each.name.lower() == name.lower()],
        "Choose another name.",
    )
    state = {"GroupName": name, "Ingress": [], "Tags": tags_for(step, "security-group")} | step.given("VpcId")
    made = step.create(Group, step.minted("GroupId"), state, f" in {vpc}", VpcId=vpc.id, Egress=[ALL_OUT])
    step.undo("DeleteSecurityGroup", GroupId=made.thing.id)


@ec2.previews("DeleteSecurityGroup")
def delete_group(step: Step) -> None:
    """Refused for a default group, one that has members, or one that another group's rule names."""
    thing = _group(step)
    if thing.name == "default":
        step.refuse("a VPC's default group goes only with the VPC.", thing)
    step.refuse_while(thing, "is used by", users(step.world, thing), "Take it off those first.")
    naming = [
        each for each in groups_in(step.world, thing["VpcId"]) if each.id != thing.id and thing.id in Group.peers(each)
    ]
    step.refuse_while(thing, "is named in the rules of", naming, "Revoke those first.")
    step.delete(thing, undoable="compensable")
    step.undo_by_recreating(thing)


@ec2.previews(
    "AuthorizeSecurityGroupIngress AuthorizeSecurityGroupEgress", plain="TagSpecifications", also="ec2:CreateTags"
)
def authorize(step: Step) -> None:
    """Shows each port that opens, to whom, and on which members. Refused for a rule that is there already,
    or that names a group in a VPC with no link to its own."""
    thing, side = _group(step), "Ingress" if step.operation.endswith("Ingress") else "Egress"
    asked, before = _asked(step, thing), thing[side] or []
    step.refuse_while(thing, "already allows", [_said(rule) for rule in asked if rule in before], "Leave that out.")
    for peer in (rule.split()[-1] for rule in asked):
        if not (
            "/" in peer
            or peer.startswith("pl-")
            or "UserId" in repr(step["IpPermissions"]).replace("UserIdGroupPairs", "")
        ):
            _require_linked(step, thing, step.need(Group, peer))
    change = step.update(thing, f"Adds {counted(len(asked), 'rule')} to {thing}.", {side: sorted([*before, *asked])})
    _opened(step, change, side, asked)
    step.undo(f"RevokeSecurityGroup{side}", GroupId=thing.id, IpPermissions=Group.permissions(asked))


def _require_linked(step: Step, thing: Thing, peer: Thing) -> None:
    """Refuse a rule that names a group of another VPC, unless a peering, a transit gateway or a VPC association links
    the two.
    """
    vpcs, world = {thing["VpcId"], peer["VpcId"]}, step.world
    if len(vpcs) == 1:
        return
    try:
        peerings = world.listed("ec2:DescribeVpcPeeringConnections", "VpcPeeringConnections")
        if any(vpcs == {each["AccepterVpcInfo"]["VpcId"], each["RequesterVpcInfo"]["VpcId"]} for each in peerings):
            return
        attached = world.listed("ec2:DescribeTransitGatewayVpcAttachments", "TransitGatewayVpcAttachments")
        if vpcs <= {each["VpcId"] for each in attached}:
            return
        shared = world.listed("ec2:DescribeSecurityGroupVpcAssociations", "SecurityGroupVpcAssociations")
    except AwsError as error:
        step.unchecked(f"{peer} is in another VPC, which AWS refuses unless they are linked.", error)
        return
    if not any(each["GroupId"] in (thing.id, peer.id) for each in shared):
        step.refuse(f"{peer} is in another VPC than {thing}, and the two are not linked. Use an address range.", peer)


@ec2.previews("RevokeSecurityGroupIngress RevokeSecurityGroupEgress")
def revoke(step: Step) -> None:
    """Shows the members that lose the traffic. A rule that is not there is refused, except in the default VPC."""
    thing, side = _group(step), "Ingress" if step.operation.endswith("Ingress") else "Egress"
    asked, before = _by_id(step, thing) if step["SecurityGroupRuleIds"] else _asked(step, thing), thing[side] or []
    hit, missed = [rule for rule in asked if rule in before], [_said(rule) for rule in asked if rule not in before]
    step.twin_errs |= bool(missed or step["SecurityGroupRuleIds"]) or not all("/" in rule for rule in hit)
    if missed and not step.need(Vpc, thing["VpcId"])["IsDefault"]:
        step.refuse_while(thing, "has no rule for", missed, "A rule has to match exactly.")
    if missed:
        step.warn("no_match", f"No rule of {thing} matches {listing(missed, 5)}, so that stays as it is.", thing)
    change = step.update(
        thing, f"Removes {counted(len(hit), 'rule')} from {thing}.", {side: sorted({*before} - {*hit})}
    )
    _closed(change, side, hit)
    if hit:
        listed = Group.permissions(hit, Group.details(thing, side))
        step.undo(f"AuthorizeSecurityGroup{side}", GroupId=thing.id, IpPermissions=listed)


@ec2.previews("ModifySecurityGroupRules")
def modify_rules(step: Step) -> None:
    """Shows the ports that close and those that open."""
    thing, step.twin_errs = _group(step), True  # its rules have other ids
    stored, sides = _stored_rules(step, thing), {side: {*(thing[side] or ())} for side in ("Ingress", "Egress")}
    asked = {each["SecurityGroupRuleId"]: each.get("SecurityGroupRule", {}) for each in step["SecurityGroupRules"]}
    step.refuse_while(thing, "has no rule", [name for name in asked if name not in stored], "Check the ids.")
    for name, rule in asked.items():
        side = "Egress" if stored[name].get("IsEgress") else "Ingress"
        sides[side] = sides[side] - {_rule_of(step, thing, stored[name])} | {_rule_of(step, thing, rule)}
    # A description that is left out is removed.
    described = {
        name: (stored[name].get("Description") or None, rule.get("Description") or None) for name, rule in asked.items()
    }
    change = step.update(
        thing,
        f"Changes {counted(len(asked), 'rule')} of {thing}.",
        {side: sorted(sides[side]) for side in sides},
        unread={f"Description of {name}": (old, new) for name, (old, new) in described.items() if old != new},
    )
    for side, after in sides.items():
        _opened(step, change, side, sorted(after - {*(thing[side] or ())}))
        _closed(change, side, sorted({*(thing[side] or ())} - after))
    fields = "IpProtocol FromPort ToPort CidrIpv4 CidrIpv6 PrefixListId ReferencedGroupId Description"
    step.undo(
        step.operation,
        GroupId=thing.id,
        SecurityGroupRules=[
            {"SecurityGroupRuleId": name, "SecurityGroupRule": given(stored[name], fields)} for name in asked
        ],
    )


def _opened(step: Step, change: Change, side: str, rules: list[str]) -> None:
    thing = change.thing
    members = users(step.world, thing) if side == "Ingress" and rules else []
    used = f", used by {listing([*map(str, members)], 3)}," if members else ""
    for rule in rules:
        if side == "Ingress":
            _open(change, rule, f"{thing}{used}", members)
        else:
            change.opens(
                f"Lets the members of {thing} reach {_peer(rule)} on {_ports(rule)}.", thing.id, direction="out"
            )


def _closed(change: Change, side: str, rules: list[str]) -> None:
    for rule in rules:
        way = "to" if side == "Ingress" else "towards"
        change.closes(f"Closes {_ports(rule)} of {change.thing} {way} {_peer(rule)}.", rule.split()[-1])
        change.breaks = "maybe"


def expose(change: Change, groups: Iterable[Thing], reachable: bool = True) -> None:
    """Add an `access` effect for each public rule of these groups, if the resource is within reach of the internet."""
    for rule in sorted({rule for group in groups for rule in group["Ingress"] or ()}):
        if reachable and _is_public(rule):
            _open(change, rule, str(change.thing), [])


def require_in_vpc(step: Step, groups: Iterable[Thing], vpc: str | None) -> None:
    for group in groups:
        if vpc and group["VpcId"] != vpc:
            step.refuse(f"{group} is in {group['VpcId']}, not in {vpc}.", group)


def groups_in(world: World, vpc: str) -> list[Thing]:
    return world.find(Group, lambda each: each["VpcId"] == vpc, **where(vpc_id=vpc))


def _open(change: Change, rule: str, what: str, members: list[Thing]) -> None:
    protocol, low, high, peer = rule.split(" ", 3)
    facts: Fields = {
        "protocol": protocol,
        "from_port": int(low),
        "to_port": int(high),
        "members": [each.id for each in members],
    }
    change.opens(f"Opens {_ports(rule)} of {what} to {_peer(rule)}.", peer, _is_public(rule), **facts)


def _is_public(rule: str) -> bool:
    """Whether a rule admits at least a /8 of the internet, which is how S3 defines public.

    So two halves of the internet are as public as the whole.
    """
    if "/" not in rule:
        return False
    network = ipaddress.ip_network(rule.split()[-1], strict=False)
    private = any(network.version == each.version and network.subnet_of(each) for each in _PRIVATE)  # type: ignore[arg-type]
    return network.prefixlen <= (8 if network.version == 4 else 16) and not private


def _ports(rule: str) -> str:
    protocol, low, high, _ = rule.split(" ", 3)
    if protocol not in ("tcp", "udp"):
        return "every port" if protocol == "-1" else f"protocol {protocol}"
    return f"{protocol.upper()} port {low}" if low == high else f"{protocol.upper()} ports {low} to {high}"


def _peer(rule: str) -> str:
    peer = rule.split()[-1]
    if peer.endswith("/0"):
        return f"anyone on the internet ({peer})"
    return (
        "the members of the new security group"
        if unborn(peer)
        else f"the members of {peer}"
        if peer.startswith("sg-")
        else peer
    )


def _said(rule: str) -> str:
    return f"{_ports(rule)} and {_peer(rule)}"


def _default_vpc(step: Step) -> Thing:
    found = step.world.find(Vpc, lambda each: each["IsDefault"], **where(is_default="true"))
    return found[0] if found else step.refuse("no default VPC could be found, so it needs a VpcId or GroupId.")


def _group(step: Step) -> Thing:
    if step["GroupId"]:
        step.unseen.discard("GroupName")
        return step.need(Group, step["GroupId"])
    thing = step.need(Group, _id_of(step, step.one_of("GroupId", "GroupName"), _default_vpc(step).id))
    step.resolved |= {"GroupId": thing.id, "GroupName": None}
    return thing


def _id_of(step: Step, name: str, vpc: str) -> str:
    step.twin_errs = True  # the copy's VPC is not its default one
    return next((each.id for each in groups_in(step.world, vpc) if each.name == name), name)


def _asked(step: Step, thing: Thing) -> list[str]:
    permissions = list(step["IpPermissions"] or ())
    flat = step.given("IpProtocol FromPort ToPort")
    if step["CidrIp"]:
        permissions.append(flat | {"IpRanges": [{"CidrIp": step["CidrIp"]}]})
    if name := step["SourceSecurityGroupName"]:
        every = [{"IpProtocol": each, "FromPort": 0, "ToPort": 65535} for each in ("tcp", "udp")] + [
            {"IpProtocol": "icmp"}
        ]
        permissions += [each | {"UserIdGroupPairs": [{"GroupName": name}]} for each in ([flat] if flat else every)]
    if not permissions:
        step.refuse("it needs at least one rule.")
    return Group.rules(_checked(step, thing, each) for each in permissions)


def _checked(step: Step, thing: Thing, rule: Fields) -> Fields:
    ported = str(rule.get("IpProtocol")).lower() in ("tcp", "udp", "6", "17")
    if (
        not rule.get("IpProtocol")
        or " " in rule["IpProtocol"]
        or (ported and not 0 <= rule.get("FromPort", -1) <= rule.get("ToPort", -1) <= 65535)
    ):
        step.refuse("each rule needs an IpProtocol, and for TCP or UDP a FromPort and a ToPort from 0 to 65535.")
    try:
        ranges = {
            name: [{key: str(network(each[key], strict=False))} for each in rule.get(name, ()) if each[key].index("/")]
            for name, key, network in (
                ("IpRanges", "CidrIp", ipaddress.IPv4Network),
                ("Ipv6Ranges", "CidrIpv6", ipaddress.IPv6Network),
            )
        }
    except (ValueError, KeyError):
        step.refuse("an address range has to be in CIDR form, such as 203.0.113.0/24.")
    pairs = [
        {"GroupId": each.get("GroupId") or _id_of(step, each.get("GroupName", ""), thing["VpcId"])}
        for each in rule.get("UserIdGroupPairs", ())
    ]
    clean = rule | ranges | {"UserIdGroupPairs": pairs}
    if not Group.rules([clean]):
        step.refuse("each rule needs an address range, a prefix list or a group.")
    return clean


def _stored_rules(step: Step, thing: Thing) -> dict[str, Fields]:
    try:
        listed = step.world.listed("ec2:DescribeSecurityGroupRules", "SecurityGroupRules", **where(group_id=thing.id))
    except AwsError as error:
        step.cannot_read(f"The rules of {thing}", str(error), thing.id)
    return {
        each["SecurityGroupRuleId"]: each | {"ReferencedGroupId": each.get("ReferencedGroupInfo", {}).get("GroupId")}
        for each in listed
    }


def _rule_of(step: Step, thing: Thing, rule: Fields) -> str:
    """Convert a rule from the flat form that goes with a rule's id."""
    peer = next(iter(given(rule, "CidrIpv4 CidrIpv6 PrefixListId ReferencedGroupId").values()), "")
    (permission,) = Group.permissions(
        [f"{rule.get('IpProtocol')} {rule.get('FromPort', -1)} {rule.get('ToPort', -1)} {peer}"]
    )
    return Group.rules([_checked(step, thing, rule | permission)])[0]


def _by_id(step: Step, thing: Thing) -> list[str]:
    outbound, asked = step.operation.endswith("Egress"), step["SecurityGroupRuleIds"]
    rules = {name: each for name, each in _stored_rules(step, thing).items() if bool(each.get("IsEgress")) == outbound}
    step.refuse_while(thing, "has no rule", [name for name in asked if name not in rules], "Check the ids.")
    return sorted({_rule_of(step, thing, rules[name]) for name in asked})
