"""Load balancers, their listeners and their target groups. The previewers are in `operations`."""

from dataclasses import replace

from foreshow.adapters.aws.model import prices
from foreshow.adapters.aws.model.fields import ApiCall, Fields, host, tags_of
from foreshow.adapters.aws.model.registry import Service, link
from foreshow.adapters.aws.model.resource import Kind, Thing, World, given, present, tag_list
from foreshow.adapters.aws.model.step import Step
from foreshow.adapters.aws.services.ec2.kinds.instances import Instance
from foreshow.adapters.aws.services.elbv2 import routing

elbv2 = Service(
    "elbv2",
    "DescribeLoadBalancers DescribeLoadBalancerAttributes DescribeListeners DescribeRules DescribeTargetGroups "
    "DescribeTargetHealth DescribeTags",
)

PROTECTION = "deletion_protection.enabled"
HEALTH_CHECK = (
    "HealthCheckPath HealthCheckProtocol HealthCheckPort HealthCheckEnabled HealthCheckIntervalSeconds "
    "HealthCheckTimeoutSeconds HealthyThresholdCount UnhealthyThresholdCount Matcher ProtocolVersion"
)


def _tags(world: World, thing: Thing) -> dict[str, str]:
    said = world.call("elbv2:DescribeTags", ResourceArns=[thing.id]).get("TagDescriptions", ())
    return tags_of([tag for each in said for tag in each.get("Tags", ())])


def _protected(world: World, thing: Thing) -> bool:
    said = world.call("elbv2:DescribeLoadBalancerAttributes", LoadBalancerArn=thing.id)
    return tags_of(said.get("Attributes")).get(PROTECTION) == "true"


def _targets(world: World, thing: Thing) -> list[str]:
    listed = world.call("elbv2:DescribeTargetHealth", TargetGroupArn=thing.id).get("TargetHealthDescriptions", ())
    return sorted(
        target_name(thing, each["Target"]) for each in listed if each.get("TargetHealth", {}).get("State") != "draining"
    )


def target_name(group: Thing, target: Fields) -> str:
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
    def monthly(cls, thing: Thing) -> prices.Bill | None:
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
            step.refuse(f"{thing} has deletion protection. Turn {PROTECTION} off first.", thing)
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
        kept = given(thing, "LoadBalancerArn Port Protocol SslPolicy Certificates AlpnPolicy")
        if (mutual := thing["MutualAuthentication"] or {}).get("Mode", "off") != "off":
            kept["MutualAuthentication"] = mutual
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
        kept = given(thing, f"Protocol Port VpcId TargetType {HEALTH_CHECK}") | tag_list(thing)
        targets = [("elbv2:RegisterTargets", registration(thing, thing["Targets"]))] if thing["Targets"] else []
        return [("elbv2:CreateTargetGroup", {"Name": thing.name} | kept), *targets]


def registration(group: Thing, targets: list[str]) -> Fields:
    listed = [
        {"Id": name, **({"Port": int(port)} if port else {})}
        for name, _, port in (each.partition(" ") for each in targets)
    ]
    return {"TargetGroupArn": group.id, "Targets": listed}


def listeners(world: World, balancer: str) -> list[Thing]:
    return world.find(Listener, lambda each: each["LoadBalancerArn"] == balancer, LoadBalancerArn=balancer)


def forwarding(world: World, group: Thing) -> list[Thing]:
    """Return the load balancers that forward to a target group. `Routes` has the rules of each of their listeners."""
    made = (each["LoadBalancerArn"] for each in world.changed(Listener).values() if each)
    found = []
    for arn in sorted({*(group["LoadBalancerArns"] or ()), *made}):
        routes = [
            routing.in_order(
                each, world.scan(f"the rules of {each}", "elbv2:DescribeRules", "Rules", ListenerArn=each.id)
            )
            for each in listeners(world, arn)
        ]
        groups = {each for rules in routes for rule in rules for each in routing.groups_of(rule)}
        if group.id in groups and (balancer := world.look(Balancer, arn)):
            found.append(replace(balancer, info=balancer.info | {"Routes": routes, "IsShared": len(groups) > 1}))
    return found


def _holding(world: World, target: Thing) -> list[Thing]:
    kinds = ("lambda",) if target.kind.label == "lambda.function" else ("instance", "ip")
    groups = world.find(
        TargetGroup, lambda each: each["TargetType"] in kinds and each["VpcId"] in (None, "", target["VpcId"])
    )
    read = present(world.each(lambda each: world.look(TargetGroup, each.id, "Targets"), groups))
    return [each for each in read if not target.names.isdisjoint(name.split()[0] for name in each["Targets"] or ())]


link(Balancer, "is a member of", "ec2.security_group", by="SecurityGroups")
link(Balancer, "is in", "ec2.subnet", by="Subnets")
link(Balancer, "forwards to", "elbv2.target_group", find=lambda *at: [e for e in forwarding(*at) if not e["IsShared"]])
link(
    Balancer,
    "forwards some requests to",
    "elbv2.target_group",
    find=lambda *at: [each for each in forwarding(*at) if each["IsShared"]],
    harm="part",
)
link(TargetGroup, "sends traffic to", "lambda.function", find=_holding)
link(TargetGroup, "sends traffic to", "ec2.instance", find=_holding, harm="part")
