"""Where a preview looked for what would break, and where it did not."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from foreshow.adapters.aws.model import settings
from foreshow.adapters.aws.model.change import Change
from foreshow.adapters.aws.references.search import Coverage
from foreshow.adapters.kit import Examined, counted, listing

_CODE, _ACCOUNTS, _ELSEWHERE = "application code", "other accounts", "other regions and accounts"
_CLIENTS = "clients that connect to it"
_SIGNING_IN = "people and programs that sign in with it"
_SERVICES, _OLD_TEMPLATES = "services that Foreshow does not index", "older versions of launch templates"
_UNLISTED = ("whatever else uses it",)

# For each type, the users that neither a link nor the index finds. It is empty only where AWS itself tracks every use.
UNSEEN_USERS: dict[str, tuple[str, ...]] = {
    "autoscaling.group": ("ECS capacity providers", _CLIENTS),
    "cloudformation.resource": ("users of resources that Foreshow cannot preview",),
    "cloudformation.stack": ("scripts that read the stack's outputs",),
    "cloudformation.change_set": (),
    "cloudtrail.trail": ("whatever reads its logs",),
    "dynamodb.backup": (),
    "dynamodb.table": (_SERVICES, _CODE, _ELSEWHERE),
    "ec2.address": ("outside DNS records and allow-lists", _CLIENTS),
    "ec2.image": (_OLD_TEMPLATES, _ACCOUNTS),
    "ec2.instance": ("routes through it", _CLIENTS),
    "ec2.internet_gateway": (),
    "ec2.key_pair": (_OLD_TEMPLATES, _SERVICES),
    "ec2.nat_gateway": (
        "outside allow-lists that name its addresses",
        "networks that reach it through a transit gateway",
    ),
    "ec2.network_interface": (_CLIENTS,),
    "ec2.route_table": (_CLIENTS,),
    "ec2.security_group": (_OLD_TEMPLATES, _SERVICES),
    "ec2.snapshot": (_OLD_TEMPLATES,),
    "ec2.subnet": (_OLD_TEMPLATES, _SERVICES),
    "ec2.volume": (),
    "ec2.vpc": (),
    "ecr.repository": (_SERVICES, "pipelines and machines that pull from it", _ACCOUNTS),
    "ecs.cluster": ("schedules and scripts that start tasks in it",),
    "ecs.service": ("service discovery", _CLIENTS),
    "ecs.task_definition": ("schedules and scripts that start tasks from it",),
    "elbv2.listener": (_CLIENTS,),
    "elbv2.load_balancer": (_SERVICES, "outside DNS records", _CLIENTS),
    "elbv2.target_group": (),
    "events.rule": (),
    "events.target": (),
    "iam.access_key": (_SIGNING_IN,),
    "iam.group": (),
    "iam.instance_profile": (_OLD_TEMPLATES, _SERVICES),
    "iam.policy": ("permission sets and templates that name it",),
    "iam.role": (_SERVICES, "people and programs that assume it"),
    "iam.user": (_SIGNING_IN,),
    "kms.key": (_SERVICES, _CODE, _ELSEWHERE),
    "lambda.alias": (_SERVICES, _CODE, _ELSEWHERE),
    "lambda.event_source_mapping": (),
    "lambda.function": (_SERVICES, _CODE, _ELSEWHERE),
    "lambda.version": (_SERVICES, _CODE, _ELSEWHERE),
    "logs.filter": (),
    "logs.log_group": (_SERVICES, "dashboards and saved queries", _CODE),
    "rds.cluster": (_SERVICES, _CLIENTS),
    "rds.cluster_snapshot": (),
    "rds.instance": (_SERVICES, _CLIENTS),
    "rds.snapshot": (),
    "rds.subnet_group": (),
    "route53.hosted_zone": ("domains that are delegated to it",),
    "route53.record": ("outside DNS records", "clients that look it up"),
    "s3.bucket": (_SERVICES, _CODE, _ACCOUNTS),
    "s3.object": ("programs and people that read the objects",),
    "secretsmanager.secret": (_SERVICES, _CODE, _ELSEWHERE),
    "sns.subscription": ("what its receiver does with the messages",),
    "sns.topic": (_SERVICES, _CODE, _ELSEWHERE),
    "sqs.queue": (_SERVICES, _CODE, _ELSEWHERE),
}


class Search(NamedTuple):
    """One search for dependents of one kind."""

    plural: str
    region: str  # empty for a global service
    is_complete: bool


def examined(changes: Sequence[Change], searches: Iterable[Search], unsearched: Iterable[str]) -> Examined:
    """Report where the preview looked for dependents.

    A kind of dependent counts as searched in a region only if every look for it there was complete.
    """
    regions: dict[bool, dict[str, set[str]]] = {True: defaultdict(set), False: defaultdict(set)}
    for each in searches:
        regions[each.is_complete][each.plural].add(each.region)
    missed = regions[False]
    covered = {plural: found - missed.get(plural, set()) for plural, found in regions[True].items()}
    labels = (change.thing.kind.label for change in changes if _takes_away(change))
    unseen = (user for label in dict.fromkeys(labels) for user in UNSEEN_USERS.get(label, _UNLISTED))
    not_searched = tuple(dict.fromkeys((*_phrases(missed), *unsearched, *unseen)))
    return Examined(about="breakage", searched=_phrases(covered), not_searched=not_searched or _unasked(changes))


def of_the_index(coverage: Coverage, is_recheck: bool) -> tuple[list[Search], list[str]]:
    """Word where the index was searched, and what it could have missed because of its age.

    A recheck leaves the age out. The preview has said it, and another figure would look like a read that now fails.
    """
    searches = [Search(plural, region, age is not None) for (plural, region), age in coverage.ages.items()]
    if is_recheck:
        return searches, []
    dated = {plural: age for (plural, _), age in coverage.ages.items() if age}
    indexed = {
        region: age for (_, region), age in sorted(coverage.far.items(), key=lambda e: e[1] or 0) if age is not None
    }
    cold = {region for (_, region), age in coverage.far.items() if age is None}
    unsearched = []
    if dated:
        unsearched.append(f"changes to {listing(sorted(dated), 4)} since {_indexed(dated.values())}")
    if indexed:
        searches += (Search("the index of other services", region, True) for region in indexed.keys() - cold)
        unsearched.append(f"changes{in_regions(indexed)} since {_indexed(indexed.values())}")
    if cold:
        unsearched.append(f"some services{in_regions(cold)}, which the index has not read")
    if coverage.unindexed:
        unsearched.append(f"what Resource Explorer lists in {listing(sorted(coverage.unindexed), 10)}")
    return searches, unsearched


def _indexed(ages: Iterable[float]) -> str:
    seconds = math.ceil(max(ages))
    age = counted(seconds, "second") if seconds < 120 else counted(math.ceil(seconds / 60), "minute")
    return f"they were indexed, up to {age} ago"


def in_regions(regions: Iterable[str]) -> str:
    """Return the end of a phrase, such as " in 17 regions"."""
    named = sorted(filter(None, regions))
    return f" in {len(named)} regions" if len(named) > 2 else f" in {listing(named, 2)}" if named else ""


def _phrases(regions: dict[str, set[str]]) -> tuple[str, ...]:
    return tuple(plural + in_regions(found) for plural, found in sorted(regions.items()) if found)


def _unasked(changes: Sequence[Change]) -> tuple[str, ...]:
    """Name what was not searched after an update that caused no search.

    Only settings that are known to be harmless need none.
    """
    updates = (each for each in changes if not (each.thing.new or each.hits) and each.breaks == "nothing")
    names = [*dict.fromkeys(name for each in updates for name in settings.unproven(each))]
    return (f"whatever relies on the present {listing(names, 5)}",) if names else ()


def _takes_away(change: Change) -> bool:
    """Whether something could miss what it removes. Nothing can depend yet on what the same plan makes."""
    removes = (
        (each.kind == "resource" and each.change == "delete") or each.facts.get("change") == "revoke"
        for each in change.effects
    )
    return not change.thing.new and (change.breaks != "nothing" or any(removes))
