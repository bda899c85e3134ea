"""Making, changing and deleting load balancers, listeners and target groups."""

from foreshow.adapters.aws.model import prices
from foreshow.adapters.aws.model.fields import tags_of, unborn
from foreshow.adapters.aws.model.resource import Kind, Thing, present
from foreshow.adapters.aws.model.step import Step, changed
from foreshow.adapters.aws.services.ec2.groups import expose, require_in_vpc
from foreshow.adapters.aws.services.ec2.kinds.groups import Group
from foreshow.adapters.aws.services.ec2.kinds.instances import Instance
from foreshow.adapters.aws.services.ec2.kinds.network import Subnet, Vpc
from foreshow.adapters.aws.services.ec2.network import warn_if_offline
from foreshow.adapters.aws.services.elbv2.kinds import (
    HEALTH_CHECK,
    PROTECTION,
    Balancer,
    Listener,
    TargetGroup,
    elbv2,
    forwarding,
    listeners,
    registration,
    target_name,
)
from foreshow.adapters.kit import counted, listing

# The service looks at the network with the caller's rights.
_TO_CREATE = (
    "elasticloadbalancing:AddTags ec2:DescribeAccountAttributes ec2:DescribeAddresses ec2:DescribeAvailabilityZones "
    "ec2:DescribeInternetGateways ec2:DescribeSecurityGroups ec2:DescribeSubnets ec2:DescribeVpcs "
    "ec2:GetSecurityGroupsForVpc"
)


def _maybe(step: Step, kind: type[Kind]) -> Thing | None:
    name = step[kind.id_field]
    if not (name.startswith("arn:") or unborn(name)):
        step.refuse(f"{kind.id_field} has to be a full ARN.")
    thing = step.maybe(kind, name, *(["Targets"] if kind is TargetGroup else []))
    if thing is None:
        step.nothing(kind, name, f"there is no {kind.noun} {name}")
        step.twin_errs = True
    return thing


@elbv2.previews("DeleteLoadBalancer")
def delete_balancer(step: Step) -> None:
    """Deletes its listeners too, and shows the DNS records that point at it. Refused if protected. A repeat
    succeeds."""
    if thing := _maybe(step, Balancer):
        kept = listeners(step.world, thing.id)
        Balancer.destroy(step, thing)
        step.undo_by_recreating(
            thing, "It gets another address too, so DNS must be changed. Listeners' rules are not restored."
        )
        made = {"from_step": "step1", "field": Balancer.minted_at}
        step.way_back += [
            (name, params | {"LoadBalancerArn": made}) for each in kept for name, params in Listener.recreate(each)
        ]


@elbv2.previews(
    "CreateLoadBalancer",
    plain="IpAddressType",
    mints="LoadBalancers.*.LoadBalancerArn LoadBalancers.*.DNSName",
    also=_TO_CREATE,
)
def create_balancer(step: Step) -> None:
    """Shows the cost, and the ports that face the internet. An application load balancer needs two zones."""
    name, kind = step["Name"], step["Type"] or "application"
    step.refuse_while(
        Thing(Balancer, name, "", {"LoadBalancerName": name}),
        "has the name of",
        step.world.find(Balancer, lambda each: each.name == name),
        "Choose another.",
    )
    subnets = [
        step.need(Subnet, each)
        for each in step["Subnets"] or [each.get("SubnetId", "") for each in step["SubnetMappings"] or ()]
    ]
    groups = [step.need(Group, each) for each in step["SecurityGroups"] or ()]
    if len({each["AvailabilityZone"] or each.id for each in subnets}) < (2 if kind == "application" else 1):
        step.refuse("it needs subnets, in two zones if it is for applications.")
    state = {
        "LoadBalancerName": name,
        "Type": kind,
        "Scheme": step["Scheme"] or "internet-facing",
        "Subnets": sorted(each.id for each in subnets),
    }
    require_in_vpc(step, groups, subnets[0]["VpcId"])
    if state["Scheme"] == "internet-facing":
        warn_if_offline(step, subnets[0]["VpcId"])
    step.minted("LoadBalancers.0.DNSName")
    made = step.create(
        Balancer,
        step.minted(Balancer.minted_at),
        state,
        f" ({state['Scheme']})",
        Tags=step.tags(),
        SecurityGroups=[each.id for each in groups],
    )
    if state["Scheme"] == "internet-facing" and step["IpAddressType"] != "dualstack-without-public-ipv4":
        made.surcharges["the public IPv4 addresses"] = prices.flat("address") * len(subnets)
    expose(made, groups, state["Scheme"] == "internet-facing")
    step.undo("DeleteLoadBalancer", LoadBalancerArn=made.thing.id)


@elbv2.previews("ModifyLoadBalancerAttributes")
def set_attributes(step: Step) -> None:
    """Its deletion protection."""
    thing, asked = step.need(Balancer, step["LoadBalancerArn"], "DeletionProtection"), tags_of(step["Attributes"])
    step.unseen |= {f"Attributes.{name}" for name in asked if name != PROTECTION}
    if PROTECTION in asked:
        after = {"DeletionProtection": asked[PROTECTION].lower() == "true"}
        step.update(thing, changed(thing, after), after)
        if thing["DeletionProtection"] and not after["DeletionProtection"]:
            step.warn("protection_removed", f"Deletion protection no longer guards {thing}.", thing)
        step.undo(
            step.operation,
            LoadBalancerArn=thing.id,
            Attributes=[{"Key": PROTECTION, "Value": str(bool(thing["DeletionProtection"])).lower()}],
        )


@elbv2.previews("DeleteListener")
def delete_listener(step: Step) -> None:
    """Shows the load balancer that stops answering on that port."""
    thing, step.twin_errs = step.need(Listener, step["ListenerArn"]), True  # the copy has none
    step.delete(thing, ", with its rules", "compensable").hits += [
        (each, "answers through", "part") for each in present([step.world.look(Balancer, thing["LoadBalancerArn"])])
    ]
    step.way_back += Listener.recreate(thing)
    step.way_back_note = "Its rules, tags, attributes and further certificates are not restored."


@elbv2.previews(
    "CreateListener",
    plain="SslPolicy Certificates AlpnPolicy Tags",
    mints="Listeners.*.ListenerArn",
    also="elasticloadbalancing:AddTags",
)
def create_listener(step: Step) -> None:
    """Shows a port that opens to the internet. Refused for a port that is taken."""
    balancer, port = step.need(Balancer, step["LoadBalancerArn"]), step["Port"]
    step.refuse_while(
        balancer,
        "already has",
        [each for each in listeners(step.world, balancer.id) if each["Port"] == port],
        "Choose another port.",
    )
    if step["Protocol"] in ("HTTPS", "TLS") and len(step["Certificates"] or ()) != 1:
        step.refuse(f"a listener for {step['Protocol']} takes exactly one certificate.")
    for action in step["DefaultActions"]:
        for each in [action] if "TargetGroupArn" in action else action.get("ForwardConfig", {}).get("TargetGroups", ()):
            group = step.need(TargetGroup, each["TargetGroupArn"])
            others = [other for other in forwarding(step.world, group) if other.id != balancer.id]
            step.refuse_while(group, "belongs to", others, "A target group serves one load balancer.")
    made = step.create(
        Listener,
        step.minted(Listener.minted_at),
        step.given("LoadBalancerArn Port Protocol"),
        f" of {balancer}",
        DefaultActions=step["DefaultActions"],
    )
    if balancer["Scheme"] == "internet-facing":
        made.opens(
            f"Opens port {port} of {balancer} to the internet, as far as its security groups allow.", "*", public=True
        )
    step.undo("DeleteListener", ListenerArn=made.thing.id)
    step.twin_errs = bool(step["Certificates"])  # the copy has none


@elbv2.previews("DeleteTargetGroup")
def delete_target_group(step: Step) -> None:
    """Refused while a listener or a rule forwards to it."""
    if thing := _maybe(step, TargetGroup):
        step.refuse_while(
            thing, "is used by a listener of", forwarding(step.world, thing), "Change or delete that first."
        )
        step.delete(thing, f", with {counted(len(thing['Targets'] or ()), 'target')}", "compensable")
        step.undo_by_recreating(thing)


@elbv2.previews(
    "CreateTargetGroup",
    plain=HEALTH_CHECK,
    mints="TargetGroups.*.TargetGroupArn",
    also=_TO_CREATE,
)
def create_target_group(step: Step) -> None:
    """Refused for a taken name."""
    state = {"TargetGroupName": step["Name"], "TargetType": step["TargetType"] or "instance"} | step.given(
        "Protocol Port VpcId"
    )
    if step.world.find(TargetGroup, lambda each: each.name == step["Name"]):
        step.refuse(f"there is a target group named {step['Name']} already.")
    if step["VpcId"]:
        step.need(Vpc, step["VpcId"])
    step.undo(
        "DeleteTargetGroup",
        TargetGroupArn=step.create(TargetGroup, step.minted(TargetGroup.minted_at), state, Tags=step.tags()).thing.id,
    )


@elbv2.previews("RegisterTargets DeregisterTargets", also="ec2:DescribeInstances ec2:DescribeVpcs")
def set_targets(step: Step) -> None:
    """Taking the last target away breaks the load balancers that forward to the group."""
    thing, adding = step.need(TargetGroup, step["TargetGroupArn"], "Targets"), step.operation.startswith("Register")
    before, asked = {*(thing["Targets"] or ())}, {target_name(thing, each) for each in step["Targets"]}
    for name in (each.split()[0] for each in sorted(asked - before) if adding and thing["TargetType"] == "instance"):
        step.require_status(step.need(Instance, name), "running")
    after = before | asked if adding else before - asked
    names = listing(sorted(each.split()[0] for each in before ^ after), 5)
    change = step.update(
        thing,
        f"Adds {names} to {thing}."
        if adding
        else f"Takes {names} out of {thing}, leaving {counted(len(after), 'target')}.",
        {"Targets": sorted(after)},
    )
    if not adding and change.after and TargetGroup.stands_on(step.world, thing):
        change.breaks = "nothing" if TargetGroup.stands_on(step.world, change.after) else "surely"
    step.undo("DeregisterTargets" if adding else "RegisterTargets", **registration(thing, sorted(before ^ after)))
    if before - after:
        step.unsearched.append("whether the remaining targets can carry the load")
    step.twin_errs = not adding and not asked <= before
