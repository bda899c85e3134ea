"""Hosted zones and DNS records."""

import ipaddress
from dataclasses import replace
from functools import partial
from typing import Any

from foreshow.adapters.aws.model import prices
from foreshow.adapters.aws.model.fields import ApiCall, Fields, host, tags_of
from foreshow.adapters.aws.model.registry import Service, link
from foreshow.adapters.aws.model.resource import Kind, Thing, World
from foreshow.adapters.aws.model.step import Step, changed
from foreshow.adapters.aws.services.elbv2 import routing
from foreshow.adapters.aws.services.elbv2.kinds import forwarding
from foreshow.adapters.kit import brief, listing

route53 = Service("route53", "ListHostedZones GetHostedZone ListResourceRecordSets ListTagsForResource GetDNSSEC")

_ROUTING = (
    "Failover Region GeoLocation GeoProximityLocation CidrRoutingConfig AZAffinity MultiValueAnswer HealthCheckId"
).split()


def _domain(name: str) -> str:
    return name.lower().rstrip(".").replace("\\052", "*")


class Zone(Kind):
    label, noun, in_stack, billed = "route53.hosted_zone", "hosted zone", "AWS::Route53::HostedZone", "by time"
    listing, id_field, everywhere = ("route53:ListHostedZones", "HostedZones"), "Id", True
    parts = {
        "Tags": lambda world, thing: tags_of(
            world.call("route53:ListTagsForResource", ResourceType="hostedzone", ResourceId=thing.id)
            .get("ResourceTagSet", {})
            .get("Tags")
        )
    }

    @classmethod
    def read(cls, world: World, given: str) -> Thing | None:
        said = world.call("route53:GetHostedZone", Id=given.rpartition("/")[2])
        return cls.parse(world, said["HostedZone"]) if said else None

    @classmethod
    def parse(cls, world: World, item: Fields) -> Thing:
        return cls.of(world, item | {"Id": item["Id"].rpartition("/")[2]}, Name=_domain(item["Name"]))

    @classmethod
    def name(cls, thing: Thing) -> str:
        return str(thing["Name"])

    @classmethod
    def monthly(cls, thing: Thing) -> prices.Bill | None:
        return prices.flat("zone") if (thing["Config"] or {}).get("HostedZoneTier") in (None, "STANDARD") else None

    @classmethod
    def for_twin(cls, thing: Thing) -> list[ApiCall]:
        return [("route53:CreateHostedZone", {"Name": thing.name, "CallerReference": "twin"})]

    @classmethod
    def minted(cls, thing: Thing) -> dict[str, str]:
        return {thing.id: "HostedZone.Id"}

    @classmethod
    def destroy(cls, step: Step, thing: Thing) -> None:
        records = step.world.find(
            Record, lambda each: each["Zone"] == thing.id and not _is_own(each, thing), HostedZoneId=thing.id
        )
        step.refuse_while(thing, "still has", records, "Delete those first.")
        if not (thing["Config"] or {}).get("PrivateZone"):
            keys = step.world.scan(
                f"whether {thing} is signed", "route53:GetDNSSEC", "KeySigningKeys", HostedZoneId=thing.id
            )
            step.refuse_while(thing, "is signed with", [each["Name"] for each in keys], "Turn DNSSEC off first.")
        step.delete(thing)


class Record(Kind):
    """Its id is `zone/name/type`, and then its set's identifier if it has one."""

    label, noun, everywhere, shows_id, has_other_names = "route53.record", "DNS record", True, False, False

    @classmethod
    def read(cls, world: World, given: str) -> Thing | None:
        zone, name, kind = given.split("/")[:3]
        start = {"HostedZoneId": zone, "StartRecordName": name, "StartRecordType": kind}
        listed = world.call("route53:ListResourceRecordSets", **start).get("ResourceRecordSets", ())
        return next((thing for each in listed if (thing := cls.within(zone, each)).id == given), None)

    @classmethod
    def search(cls, world: World, **narrowing: Any) -> list[Thing]:
        def in_zone(zone: str) -> list[Thing]:
            return [
                cls.within(zone, each)
                for each in world.listed("route53:ListResourceRecordSets", "ResourceRecordSets", HostedZoneId=zone)
            ]

        zones = [*narrowing.values()] or [each.id for each in Zone.search(world)]
        return [thing for found in world.details("records", in_zone, zones) for thing in found]

    @classmethod
    def within(cls, zone: str, item: Fields) -> Thing:
        name, alias = _domain(item["Name"]), host(item.get("AliasTarget", {}).get("DNSName"))
        values = [alias] if alias else sorted(each["Value"] for each in item.get("ResourceRecords", ()))
        id = "/".join(filter(None, (zone, name.replace("/", "\\057"), item["Type"], item.get("SetIdentifier"))))
        state = {"Values": values, "TTL": None if alias else item.get("TTL"), "Weight": item.get("Weight")}
        state |= {field: item.get(field) or None for field in _ROUTING}
        state["EvaluateTargetHealth"] = bool(item.get("AliasTarget", {}).get("EvaluateTargetHealth"))
        return Thing(cls, id, "", state, {"Zone": zone, "Domain": name, "Type": item["Type"], "Set": item})

    @classmethod
    def name(cls, thing: Thing) -> str:
        return f"{thing['Domain']} ({', '.join(filter(None, (thing['Type'], thing['Set'].get('SetIdentifier'))))})"

    @classmethod
    def aliases(cls, thing: Thing) -> list[str]:
        return [thing["Domain"]] if thing["Type"] in ("A", "AAAA", "CNAME") else []

    @classmethod
    def for_twin(cls, thing: Thing) -> list[ApiCall]:
        return [("route53:ChangeResourceRecordSets", _batch(thing["Zone"], [("UPSERT", thing)]))]


def _batch(zone: str, changes: list[tuple[str, Thing]]) -> Fields:
    listed = [{"Action": action, "ResourceRecordSet": thing["Set"]} for action, thing in changes]
    return {"HostedZoneId": zone, "ChangeBatch": {"Changes": listed}}


def _is_own(record: Thing, zone: Thing) -> bool:
    return record["Type"] in ("NS", "SOA") and record["Domain"] == zone.name


def _pointed_at(record: Thing) -> list[str | None]:
    if record["Type"] not in ("A", "AAAA", "CNAME"):
        return []
    # An alias to a website names only S3's endpoint. The bucket is the one with the record's own name.
    return [host(f"{record['Domain']}.{each}" if each.startswith("s3-website") else each) for each in record["Values"]]


def _pointing_at(world: World, target: Thing) -> list[Thing]:
    return world.find(Record, lambda each: not target.names.isdisjoint(_pointed_at(each)))


def _routed_to(world: World, group: Thing, is_alone: bool) -> list[Thing]:
    """Return the records whose requests a shared load balancer sends to this group: only to it, or to others too."""
    found = []
    for balancer in (each for each in forwarding(world, group) if each["IsShared"]):
        records, seen = _pointing_at(world, balancer), set[str]()
        while records:  # a request has the name that it began with, however many records it went through
            seen.add((record := records.pop()).id)
            records += (each for each in _pointing_at(world, record) if each.id not in seen)
            groups = routing.groups_for(record["Domain"], balancer["Routes"])
            if group.id in groups and (len(groups) == 1) == is_alone:
                found.append(replace(record, info=record.info | {"IsShared": True}))
    return found


link(
    Record,
    "points at",
    "elbv2.load_balancer ec2.address ec2.instance rds.instance rds.cluster s3.bucket route53.record",
    by=_pointed_at,
    unless=lambda target: target["IsShared"],  # the two links below have dealt with those
)
link(Record, "is routed to", "elbv2.target_group", find=partial(_routed_to, is_alone=True))
link(Record, "is partly routed to", "elbv2.target_group", find=partial(_routed_to, is_alone=False), harm="maybe")


@route53.previews("DeleteHostedZone")
def delete_zone(step: Step) -> None:
    """Refused while it has records besides its own NS and SOA, or is signed."""
    thing = step.need(Zone, step["Id"])
    Zone.destroy(step, thing)
    step.way_back_note = (
        "A new zone gets other name servers. Until the domain's are changed, someone else could take it over."
    )


@route53.previews(
    "CreateHostedZone",
    plain="CallerReference HostedZoneConfig VPC",
    mints=lambda reply: {"HostedZone_Id": reply["HostedZone"]["Id"].rpartition("/")[2]},
    also="ec2:DescribeVpcs",
)
def create_zone(step: Step) -> None:
    """Shows the cost. The advanced tier is unpriced."""
    state = {"Name": _domain(step["Name"])}
    made = step.create(Zone, step.minted("HostedZone.Id"), state, Config=step["HostedZoneConfig"])
    step.undo("DeleteHostedZone", Id=made.thing.id)


@route53.previews("ChangeResourceRecordSets")
def change_records(step: Step) -> None:
    """All or nothing. A deletion must match exactly, a creation must be new, and a CNAME stands alone."""
    zone = step.need(Zone, step["HostedZoneId"])
    step.resolved["ChangeBatch"] = step["ChangeBatch"] | {
        "Changes": [*map(_in_lower_case, step["ChangeBatch"]["Changes"])]
    }
    before: dict[str, Thing | None] = {}
    after: dict[str, Thing | None] = {}
    for each in step.resolved["ChangeBatch"]["Changes"]:
        asked = Record.within(zone.id, each["ResourceRecordSet"])
        if asked.id not in before:
            before[asked.id] = after[asked.id] = step.maybe(Record, asked.id)
        _require_valid(step, zone, each["Action"], asked, after[asked.id])
        after[asked.id] = None if each["Action"] == "DELETE" else asked
    back = [change for name in before for change in _apply(step, before[name], after[name])]
    for name, thing in after.items():
        if thing and not before[name]:
            _require_no_clash(step, thing)
    step.undo(step.operation, **_batch(zone.id, sorted(back, key=lambda each: each[0] != "DELETE")))
    step.way_back_note = "Resolvers keep an answer until its TTL is over."


def _in_lower_case(change: Fields) -> Fields:
    """Put a record's name in lower case, as Route 53 stores it."""
    return change | {
        "ResourceRecordSet": change["ResourceRecordSet"] | {"Name": change["ResourceRecordSet"]["Name"].lower()}
    }


def _require_no_clash(step: Step, made: Thing) -> None:
    def clashes(each: Thing) -> bool:
        beside = (each["Zone"], each["Domain"]) == (made["Zone"], made["Domain"])
        mixed = each["Type"] == made["Type"] and ("SetIdentifier" in each["Set"]) != ("SetIdentifier" in made["Set"])
        return bool(beside and (mixed or (each["Type"] == "CNAME") != (made["Type"] == "CNAME")))

    found = step.world.find(Record, clashes, HostedZoneId=made["Zone"])
    step.refuse_while(
        made, "cannot stand beside", found, "A CNAME has its name to itself, and a plain record its name and type."
    )


def _require_valid(step: Step, zone: Thing, action: str, asked: Thing, there: Thing | None) -> None:
    if not f".{asked['Domain']}".endswith(f".{zone.name}"):
        step.refuse(f"{asked['Domain']} is not inside {zone}.", zone)
    if ("AliasTarget" in asked["Set"]) == bool(asked["Set"].get("ResourceRecords") and "TTL" in asked["Set"]):
        step.refuse(f"{asked} takes either an AliasTarget, or ResourceRecords and a TTL.", asked)
    if asked["Type"] in ("A", "AAAA") and "AliasTarget" not in asked["Set"]:
        try:
            [*map(ipaddress.IPv4Address if asked["Type"] == "A" else ipaddress.IPv6Address, asked["Values"])]
        except ValueError:
            step.refuse(f"{asked} takes IP addresses. A host name needs a CNAME or an alias.", asked)
    if action == "CREATE" and there:
        step.refuse(f"{there} exists already. Use UPSERT to replace it.", there)
    if action == "DELETE" and (there is None or there.state != asked.state):
        found = f"It has {_values(there)}, and a TTL of {there['TTL']}." if there else "There is none."
        step.refuse(f"deleting {asked} takes its exact values. {found}", asked)
    if action == "DELETE" and _is_own(asked, zone):
        step.refuse(f"{zone} needs its own NS and SOA records.", asked)


def _apply(step: Step, old: Thing | None, new: Thing | None) -> list[tuple[str, Thing]]:
    """Record one change to a record, and return the changes that put it back."""
    if old and new:
        change = step.update(replace(old, info=new.info), changed(old, new.state), new.state)
        change.before, change.breaks = old, "nothing" if old.state | {"TTL": new["TTL"]} == new.state else "maybe"
        return [("UPSERT", old)]
    if old:
        step.delete(old, f", which points at {_values(old)}", "compensable")
        if policy := old["Set"].get("TrafficPolicyInstanceId"):
            step.warn("left_behind", f"The traffic policy instance {policy} stays, and is still billed.", old)
        return [("CREATE", old)]
    if new:
        step.create(Record, new.id, new.state, f", pointing at {_values(new)}", **new.info)
        return [("DELETE", new)]
    return []


def _values(record: Thing) -> str:
    return listing([brief(each, 120) for each in record["Values"]], 4)
