"""Load balancers, their listeners and their target groups."""

from decimal import Decimal

from foreshow.adapters.aws import prices
from foreshow.adapters.aws.service import Service, link
from foreshow.adapters.aws.services.ec2 import Group, Instance, Subnet, Vpc
from foreshow.adapters.aws.services.ec2_groups import expose, require_in_vpc
from foreshow.adapters.aws.services.ec2_network import warn_if_offline
from foreshow.adapters.aws.step import Step, changed
from foreshow.adapters.aws.things import ApiCall, Fields, Kind, Thing, given, host, present, tag_list, tags_of, unborn
from foreshow.adapters.aws.world import World
from foreshow.contracts.text import counted, listing

elbv2 = Service(
    "elbv2",
    "DescribeLoadBalancers DescribeLoadBalancerAttributes DescribeListeners DescribeRules DescribeTargetGroups "
    "DescribeTargetHealth DescribeTags",
)

_PROTECTION = "deletion_protection.enabled"


def _tags(world: World, thing: Thing) -> dict[str, str]:
    said = world.call("elbv2:DescribeTags", ResourceArns=[thing.id]).get("TagDescriptions", ())
    return tags_of([tag for each in said for tag in each.get("Tags", ())])


def _protected(world: World, thing: Thing) -> bool:
    said = world.call("elbv2:DescribeLoadBalancerAttributes", LoadBalancerArn=thing.id)
    return tags_of(said.get("Attributes")).get(_PROTECTION) == "true"


def _targets(world: World, thing: Thing) -> list[str]:
    listed = world.call("elbv2:DescribeTargetHealth", TargetGroupArn=thing.id).get("TargetHealthDescriptions", ())
    return sorted(
        _target(thing, each["Target"]) for each in listed if each.get("TargetHealth", {}).get("State") != "draining"
    )


def _target(group: Thing, target: Fields) -> str:
    return f"{target['Id']} {target.get('Port') or group['Port'] or ''}".strip()


class Balancer(Kind):
    label, noun, billed, shows_id = "elbv2.load_balancer", "load balancer", "by time", False
    in_stack = "AWS::ElasticLoadBalancingV2::LoadBalancer"
    listing, selector = ("elbv2:DescribeLoadBalancers", "LoadBalancers"), "LoadBalancerArns[]"
    id_field = arn_field = "LoadBalancerArn"
    binds, minted_at = "LoadBalancerName Scheme Type", "LoadBalancers.0.LoadBalancerArn"
    parts = {"Tags": _tags, "DeletionProtection": _protected}

    @classmethod
    def parse(cls, world: World, item: Fields) -> Thing:
        subnets = sorted(each["SubnetId"] for each in item.get("AvailabilityZones", ()) if "SubnetId" in each)
        return cls.of(
            world,
            {"Scheme": "internet-facing"} | item,
            Subnets=subnets,
            SecurityGroups=sorted(item.get("SecurityGroups", ())),
        )

    @classmethod
    def name(cls, thing: Thing) -> str:
        return str(thing["LoadBalancerName"])

    @classmethod
    def aliases(cls, thing: Thing) -> list[str | None]:
        return [host(thing["DNSName"])]

    @classmethod
    def monthly(cls, thing: Thing) -> Decimal | None:
        return None if thing["Type"] == "gateway" else prices.flat("balancer")

    @classmethod
    def parents(cls, thing: Thing) -> list[tuple[str, str]]:
        return [("ec2.subnet", each) for each in thing["Subnets"]] + [
            ("ec2.security_group", each) for each in thing["SecurityGroups"] or ()
        ]

    @classmethod
    def recreate(cls, thing: Thing) -> list[ApiCall]:
        return [
            (
                "elbv2:CreateLoadBalancer",
                {"Name": thing.name} | given(thing, "Subnets SecurityGroups Scheme Type") | tag_list(thing),
            )
        ]

    @classmethod
    def destroy(cls, step: Step, thing: Thing) -> None:
        thing = step.need(cls, thing.id, "DeletionProtection")
        if thing["DeletionProtection"]:
            step.refuse(f"{thing} has deletion protection. Turn {_PROTECTION} off first.", thing)
        step.delete(thing, f", and its address {thing['DNSName']}" if thing["DNSName"] else "")
        for listener in listeners(step.world, thing.id):
            change = step.delete(listener, f" of {thing}", "compensable")
            change.breaks, change.evidence = "nothing", "reply"  # it is a part of the load balancer


class Listener(Kind):
    label, noun, in_stack, shows_id = "elbv2.listener", "listener", "AWS::ElasticLoadBalancingV2::Listener", False
    listing, selector = ("elbv2:DescribeListeners", "Listeners"), "ListenerArns[]"
    id_field = arn_field = "ListenerArn"
    binds, minted_at = "LoadBalancerArn Port Protocol", "Listeners.0.ListenerArn"

    @classmethod
    def name(cls, thing: Thing) -> str:
        return f"on port {thing['Port']}"

    @classmethod
    def recreate(cls, thing: Thing) -> list[ApiCall]:
        # An action that signs users in holds a client secret.
        actions = [each for each in thing["DefaultActions"] if not each["Type"].startswith("authenticate")]
        kept = given(thing, "LoadBalancerArn Port Protocol SslPolicy Certificates")
        return (
            [("elbv2:CreateListener", kept | {"DefaultActions": actions})] if actions == thing["DefaultActions"] else []
        )

    @classmethod
    def for_twin(cls, thing: Thing) -> list[ApiCall]:
        return []

    @classmethod
    def minted(cls, thing: Thing) -> dict[str, str]:
        return {}


class TargetGroup(Kind):
    label, noun, in_stack, shows_id = (
        "elbv2.target_group",
        "target group",
        "AWS::ElasticLoadBalancingV2::TargetGroup",
        False,
    )
    listing, selector = ("elbv2:DescribeTargetGroups", "TargetGroups"), "TargetGroupArns[]"
    id_field = arn_field = "TargetGroupArn"
    binds, minted_at = "TargetGroupName Protocol Port VpcId TargetType", "TargetGroups.0.TargetGroupArn"
    parts = {"Tags": _tags, "Targets": _targets}

    @classmethod
    def name(cls, thing: Thing) -> str:
        return str(thing["TargetGroupName"])

    @classmethod
    def stands_on(cls, world: World, thing: Thing) -> list[str]:
        names = [each.split()[0] for each in thing["Targets"] or ()]
        if thing["TargetType"] != "instance":
            return names
        return [
            each.id
            for each in present(world.each(lambda name: world.look(Instance, name), names))
            if each["State"] == "running"
        ]

    @classmethod
    def parents(cls, thing: Thing) -> list[tuple[str, str]]:
        return [("ec2.vpc", thing["VpcId"])]

    @classmethod
    def recreate(cls, thing: Thing) -> list[ApiCall]:
        kept = given(thing, "Protocol Port VpcId TargetType HealthCheckPath") | tag_list(thing)
        targets = [("elbv2:RegisterTargets", _registration(thing, thing["Targets"]))] if thing["Targets"] else []
        return [("elbv2:CreateTargetGroup", {"Name": thing.name} | kept), *targets]


def _registration(group: Thing, targets: list[str]) -> Fields:
    listed = [
        {"Id": name, **({"Port": int(port)} if port else {})}
        for name, _, port in (each.partition(" ") for each in targets)
    ]
    return {"TargetGroupArn": group.id, "Targets": listed}


def listeners(world: World, balancer: str) -> list[Thing]:
    return world.find(Listener, lambda each: each["LoadBalancerArn"] == balancer, LoadBalancerArn=balancer)


def _forwarding(world: World, group: Thing) -> list[Thing]:
    def forwards(listener: Thing) -> bool:
        rules = world.scan(f"the rules of {listener}", "elbv2:DescribeRules", "Rules", ListenerArn=listener.id)
        return repr(group.id) in repr([listener["DefaultActions"], rules])

    made = (each["LoadBalancerArn"] for each in world.changed(Listener).values() if each)
    arns = sorted({*(group["LoadBalancerArns"] or ()), *made})
    return present(world.look(Balancer, arn) for arn in arns if any(map(forwards, listeners(world, arn))))


def _holding(world: World, target: Thing) -> list[Thing]:
    kinds = ("lambda",) if target.kind.label == "lambda.function" else ("instance", "ip")
    groups = world.find(
        TargetGroup, lambda each: each["TargetType"] in kinds and each["VpcId"] in (None, "", target["VpcId"])
    )
    read = present(world.each(lambda each: world.look(TargetGroup, each.id, "Targets"), groups))
    return [each for each in read if not target.names.isdisjoint(name.split()[0] for name in each["Targets"] or ())]


link(Balancer, "is a member of", "ec2.security_group", by="SecurityGroups")
link(Balancer, "is in", "ec2.subnet", by="Subnets")
link(Balancer, "forwards to", "elbv2.target_group", find=_forwarding)
link(TargetGroup, "sends traffic to", "lambda.function", find=_holding)
link(TargetGroup, "sends traffic to", "ec2.instance", find=_holding, harm="part")


def _maybe(step: Step, kind: type[Kind]) -> Thing | None:
    name = step[kind.id_field]
    if not (name.startswith("arn:") or unborn(name)):
        step.refuse(f"{kind.id_field} has to be a full ARN.")
    thing = step.maybe(kind, name, *(["Targets"] if kind is TargetGroup else []))
    if thing is None:
        step.nothing(kind, name, f"there is no {kind.noun} {name}")
        step.twin_errs = True
    return thing


@elbv2.rule("DeleteLoadBalancer")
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


@elbv2.rule(
    "CreateLoadBalancer",
    plain="IpAddressType",
    mints="LoadBalancers.*.LoadBalancerArn LoadBalancers.*.DNSName",
    also="elasticloadbalancing:AddTags",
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
    expose(made, groups, state["Scheme"] == "internet-facing")
    step.undo("DeleteLoadBalancer", LoadBalancerArn=made.thing.id)


@elbv2.rule("ModifyLoadBalancerAttributes")
def set_attributes(step: Step) -> None:
    """Its deletion protection."""
    thing, asked = step.need(Balancer, step["LoadBalancerArn"], "DeletionProtection"), tags_of(step["Attributes"])
    step.unseen |= {f"Attributes.{name}" for name in asked if name != _PROTECTION}
    if _PROTECTION in asked:
        after = {"DeletionProtection": asked[_PROTECTION].lower() == "true"}
        step.update(thing, changed(thing, after), after)
        if thing["DeletionProtection"] and not after["DeletionProtection"]:
            step.warn("protection_removed", f"Deletion protection no longer guards {thing}.", thing)
        step.undo(
            step.operation,
            LoadBalancerArn=thing.id,
            Attributes=[{"Key": _PROTECTION, "Value": str(bool(thing["DeletionProtection"])).lower()}],
        )


@elbv2.rule("DeleteListener")
def delete_listener(step: Step) -> None:
    """Shows the load balancer that stops answering on that port."""
    thing, step.twin_errs = step.need(Listener, step["ListenerArn"]), True  # the copy has none
    step.delete(thing, ", with its rules", "compensable").hits += [
        (each, "answers through", "part") for each in present([step.world.look(Balancer, thing["LoadBalancerArn"])])
    ]
    step.way_back += Listener.recreate(thing)
    step.way_back_note = "Its rules are not restored."


@elbv2.rule("CreateListener", plain="SslPolicy Certificates AlpnPolicy Tags", mints="Listeners.*.ListenerArn")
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
            others = [other for other in _forwarding(step.world, group) if other.id != balancer.id]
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


@elbv2.rule("DeleteTargetGroup")
def delete_target_group(step: Step) -> None:
    """Refused while a listener or a rule forwards to it."""
    if thing := _maybe(step, TargetGroup):
        step.refuse_while(
            thing, "is used by a listener of", _forwarding(step.world, thing), "Change or delete that first."
        )
        step.delete(thing, f", with {counted(len(thing['Targets'] or ()), 'target')}", "compensable")
        step.undo_by_recreating(thing)


@elbv2.rule(
    "CreateTargetGroup",
    plain="HealthCheckPath HealthCheckProtocol HealthCheckPort HealthCheckEnabled HealthCheckIntervalSeconds "
    "HealthCheckTimeoutSeconds HealthyThresholdCount UnhealthyThresholdCount Matcher ProtocolVersion",
    mints="TargetGroups.*.TargetGroupArn",
    also="elasticloadbalancing:AddTags",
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


@elbv2.rule("RegisterTargets DeregisterTargets")
def set_targets(step: Step) -> None:
    """Taking the last target away breaks the load balancers that forward to the group."""
    thing, adding = step.need(TargetGroup, step["TargetGroupArn"], "Targets"), step.operation.startswith("Register")
    before, asked = {*(thing["Targets"] or ())}, {_target(thing, each) for each in step["Targets"]}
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
    step.undo("DeregisterTargets" if adding else "RegisterTargets", **_registration(thing, sorted(before ^ after)))
    step.twin_errs = not adding and not asked <= before
