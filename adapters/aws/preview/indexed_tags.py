"""The tags of resources that only the index knows. A guard or a clause can be on them."""

from collections import defaultdict
from collections.abc import Iterable

from foreshow.adapters.aws.channel import catalogue
from foreshow.adapters.aws.derived import iam, tagging
from foreshow.adapters.aws.derived.names import words
from foreshow.adapters.aws.model.fields import Fields, tags_of
from foreshow.adapters.aws.model.resource import KINDS, Thing, World
from foreshow.adapters.aws.references.view import view_of

_UNTAGGABLE = (
    "autoscaling.launch_configuration config.delivery_channel route53.record scheduler.schedule ses.receipt_rule "
    "sns.subscription wafv2.logging_configuration"
).split()
_AT_ONCE = 100  # ARNs in one call


def tag_facts(world: World, things: Iterable[Thing]) -> dict[tuple[str, str, str], Fields]:
    """Return by each indexed resource's key the fact `tags`, or `tags_unread` if they cannot be read."""
    own = [each for each in things if _is_only_indexed(each) and each.kind.label not in _UNTAGGABLE]
    facts: dict[tuple[str, str, str], Fields] = {each.key: {"tags_unread": True} for each in own}
    if not (view := view_of(world.source)):
        return facts
    arns = {each.key: each.arn or _arn(world, each) for each in own if not each["OtherAccount"]}
    by_region = defaultdict[str, set[str]](set)
    for each in own:
        if arns.get(each.key, "").split(":")[4:5] in ([""], [world.source.account]):
            by_region[each.region or "us-east-1"].add(arns[each.key])  # which lists the tags of global resources
    read: dict[str, Fields] = {}
    for region, every in ((region, sorted(each)) for region, each in by_region.items()):
        for some in (every[at : at + _AT_ONCE] for at in range(0, len(every), _AT_ONCE)):
            listed = view.evidence(tagging.EVERY_SERVICE, region, "ResourceTagMappingList", ResourceARNList=some)
            if listed is not None:
                tagged = {each["ResourceARN"]: {"tags": tags_of(each.get("Tags"))} for each in listed}
                read |= {arn: tagged.get(arn, {}) for arn in some}
    return facts | {key: read[arn] for key, arn in arns.items() if arn in read}


def _is_only_indexed(thing: Thing) -> bool:
    return thing["Tags"] is None and not issubclass(thing.kind, KINDS.get(thing.kind.label, ()))


def _arn(world: World, thing: Thing) -> str:
    service, _, noun = thing.kind.label.partition(".")
    typed = iam.type_named(service, words(noun)) if service != "aws" else None
    if typed is None:
        return ""
    names = thing.id.split("/") if service == "codedeploy" else [thing.id]
    return iam.arn_of(typed, catalogue.regions()[world.region], thing.region, world.source.account, names)
