"""Security groups, and a comparable form of their rules."""

from collections.abc import Iterable, Mapping

from foreshow.adapters.aws.model.fields import ApiCall, Fields
from foreshow.adapters.aws.model.resource import Thing, World, given
from foreshow.adapters.aws.services.ec2.kinds.base import Ec2Kind, tagged


class Group(Ec2Kind):
    label, noun, in_stack, prefix = "ec2.security_group", "security group", "AWS::EC2::SecurityGroup", "sg"
    listing, selector, id_field = ("ec2:DescribeSecurityGroups", "SecurityGroups"), "GroupIds[]", "GroupId"
    binds, minted_at = "GroupName VpcId", "GroupId"

    @classmethod
    def parse(cls, world: World, item: Fields) -> Thing:
        inbound, outbound = (cls.rules(item.get(side, ())) for side in ("IpPermissions", "IpPermissionsEgress"))
        return cls.of(world, item, Ingress=inbound, Egress=outbound)

    @staticmethod
    def rules(permissions: Iterable[Fields]) -> list[str]:
        """Write each rule as `protocol from to peer`."""
        found = set()
        for each in permissions:
            protocol = str(each.get("IpProtocol", "")).lower()
            protocol = {"6": "tcp", "17": "udp", "1": "icmp", "58": "icmpv6", "all": "-1"}.get(protocol, protocol)
            ported = protocol in ("tcp", "udp", "icmp", "icmpv6")
            ports = f"{each.get('FromPort', -1)} {each.get('ToPort', -1)}" if ported else "-1 -1"
            found |= {
                f"{protocol} {ports} {peer.get(key)}" for name, key in PEERS.items() for peer in each.get(name, ())
            }
        return sorted(found)

    @staticmethod
    def permissions(rules: Iterable[str], details: Mapping[str, Fields] = {}) -> list[Fields]:
        def permission(rule: str) -> Fields:
            protocol, low, high, peer = rule.split(" ", 3)
            name = "PrefixListIds" if peer.startswith("pl-") else "UserIdGroupPairs"
            if "/" in peer:
                name = "Ipv6Ranges" if ":" in peer else "IpRanges"
            ports = {"FromPort": int(low), "ToPort": int(high)} if protocol in ("tcp", "udp", "icmp", "icmpv6") else {}
            return {"IpProtocol": protocol, **ports, name: [{PEERS[name]: peer} | details.get(rule, {})]}

        return [*map(permission, rules)]

    @classmethod
    def details(cls, thing: Thing, side: str) -> dict[str, Fields]:
        """Map each rule to its description and the other account that it names."""
        return {
            cls.rules([given(each, "IpProtocol FromPort ToPort") | {name: [peer]}])[0]: given(
                peer, "Description" if peer.get("UserId") == thing["OwnerId"] else "Description UserId"
            )
            for each in thing["IpPermissions" if side == "Ingress" else "IpPermissionsEgress"] or ()
            for name in PEERS
            for peer in each.get(name, ())
        }

    @classmethod
    def peers(cls, thing: Thing) -> list[str]:
        return [rule.split()[-1] for side in ("Ingress", "Egress") for rule in thing[side] or ()]

    @classmethod
    def name(cls, thing: Thing) -> str:
        return str(thing["GroupName"])

    @classmethod
    def parents(cls, thing: Thing) -> list[tuple[str, str]]:
        return [("ec2.vpc", thing["VpcId"])]

    @classmethod
    def recreate(cls, thing: Thing) -> list[ApiCall]:
        made = {"Description": thing["Description"] or thing.name} | given(thing, "GroupName VpcId")
        calls: list[ApiCall] = [("ec2:CreateSecurityGroup", made | tagged(thing, "security-group"))]
        inbound, outbound = {*(thing["Ingress"] or ())}, {*(thing["Egress"] or ())}
        for operation, rules in (
            ("AuthorizeSecurityGroupIngress", inbound),
            ("AuthorizeSecurityGroupEgress", outbound - {ALL_OUT}),
            ("RevokeSecurityGroupEgress", {ALL_OUT} - outbound),
        ):
            if rules:
                listed = cls.permissions(sorted(rules), cls.details(thing, operation.partition("Group")[2]))
                calls.append((f"ec2:{operation}", {"GroupId": thing.id, "IpPermissions": listed}))
        return calls

    @classmethod
    def for_twin(cls, thing: Thing) -> list[ApiCall]:
        """Return the calls that copy a group, without the rules that name other groups.

        `default` is renamed, since every VPC has its own.
        """
        own = {side: [rule for rule in thing[side] or () if "/" in rule] for side in ("Ingress", "Egress")}
        name = "the default" if thing.name == "default" else thing.name
        return cls.recreate(Thing(cls, thing.id, thing.region, thing.state | own | {"GroupName": name}, thing.info))


PEERS = {"IpRanges": "CidrIp", "Ipv6Ranges": "CidrIpv6", "UserIdGroupPairs": "GroupId", "PrefixListIds": "PrefixListId"}
ALL_OUT = "-1 -1 -1 0.0.0.0/0"
