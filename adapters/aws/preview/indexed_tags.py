"""The tags of a resource that only the index knows. A guard can be on them."""

from foreshow.adapters.aws.channel import catalogue
from foreshow.adapters.aws.derived import iam, tagging
from foreshow.adapters.aws.derived.names import words
from foreshow.adapters.aws.model.fields import Fields, tags_of
from foreshow.adapters.aws.model.resource import Thing, World
from foreshow.adapters.aws.references.view import view_of

_UNTAGGABLE = (
    "autoscaling.launch_configuration config.delivery_channel route53.record scheduler.schedule ses.receipt_rule "
    "sns.subscription wafv2.logging_configuration"
).split()


def tag_facts(world: World, thing: Thing) -> Fields:
    """Return the fact `tags`, or `tags_unread` if they cannot be read."""
    if thing.kind.label in _UNTAGGABLE:
        return {}
    view, region = view_of(world.source), thing.region or "us-east-1"  # which lists the tags of global resources
    arn = "" if thing["OtherAccount"] else thing.arn or _arn(world, thing)
    if view and arn and arn.split(":")[4] in ("", world.source.account):
        listed = view.evidence(tagging.EVERY_SERVICE, region, "ResourceTagMappingList", ResourceARNList=[arn])
        if listed is not None:
            return next(({"tags": tags_of(each.get("Tags"))} for each in listed if each["ResourceARN"] == arn), {})
    return {"tags_unread": True}


def _arn(world: World, thing: Thing) -> str:
    service, _, noun = thing.kind.label.partition(".")
    typed = iam.type_named(service, words(noun)) if service != "aws" else None
    if typed is None:
        return ""
    names = thing.id.split("/") if service == "codedeploy" else [thing.id]
    return iam.arn_of(typed, catalogue.regions()[world.region], thing.region, world.source.account, names)
