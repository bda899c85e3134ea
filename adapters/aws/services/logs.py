"""CloudWatch log groups."""

from typing import Any

from foreshow.adapters.aws.model.fields import ApiCall, Fields, tags_of
from foreshow.adapters.aws.model.registry import Service, link
from foreshow.adapters.aws.model.resource import Kind, Thing, World, given
from foreshow.adapters.aws.model.step import Step, changed
from foreshow.adapters.kit import counted, size

logs = Service("logs", "DescribeLogGroups ListTagsForResource DescribeSubscriptionFilters DescribeMetricFilters")

_RETENTIONS = (1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653)


class LogGroup(Kind):
    label, noun, in_stack, billed = "logs.log_group", "log group", "AWS::Logs::LogGroup", "by use"
    listing, id_field, binds = ("logs:DescribeLogGroups", "logGroups"), "logGroupName", "retentionInDays"
    parts = {
        "Tags": lambda world, thing: tags_of(world.call("logs:ListTagsForResource", resourceArn=thing.arn).get("tags"))
    }

    @classmethod
    def read(cls, world: World, given: str) -> Thing | None:
        # The name itself sorts first among those that begin with it.
        listed = world.call(cls.listing[0], logGroupNamePrefix=given).get("logGroups", ())
        return next((cls.parse(world, each) for each in listed if each["logGroupName"] == given), None)

    @classmethod
    def parse(cls, world: World, item: Fields) -> Thing:
        return cls.of(
            world,
            item | {"Arn": item.get("arn", "").removesuffix(":*")},
            deletionProtectionEnabled=bool(item.get("deletionProtectionEnabled")),
        )

    @classmethod
    def recreate(cls, thing: Thing) -> list[ApiCall]:
        name: dict[str, Any] = {"logGroupName": thing.id}
        kept = [("logs:PutRetentionPolicy", name | given(thing, "retentionInDays"))] if thing["retentionInDays"] else []
        return [
            (
                "logs:CreateLogGroup",
                name | given(thing, "kmsKeyId logGroupClass") | given({"tags": thing["Tags"]}, "tags"),
            ),
            *kept,
        ]

    @classmethod
    def destroy(cls, step: Step, thing: Thing) -> None:
        if thing["deletionProtectionEnabled"]:
            step.refuse(f"{thing} has deletion protection. Turn that off first.", thing)
        change, stored = step.delete(thing), thing["storedBytes"] or 0
        change.empties(
            f"Deletes every event in {thing}: about {size(stored)} at the preview.", "logs.events", 1, stored, "{bytes}"
        )
        for name, key in (("Subscription", "subscriptionFilters"), ("Metric", "metricFilters")):
            for each in step.world.scan(
                f"the filters of {thing}", f"logs:Describe{name}Filters", key, logGroupName=thing.id
            ):
                change.hits.append(
                    (Thing(Filter, f"{thing.id}:{each['filterName']}", thing.region, {}, each), "reads", "starved")
                )


class Filter(Kind):
    label, noun, shows_id = "logs.filter", "log filter", False

    @classmethod
    def name(cls, thing: Thing) -> str:
        return str(thing["filterName"])


link(LogGroup, "is encrypted with", "kms.key", by="kmsKeyId")


@logs.previews("DeleteLogGroup")
def delete_group(step: Step) -> None:
    """Shows the stored bytes, its filters, and the services that log to it. Refused if it is protected."""
    thing = step.need(LogGroup, step["logGroupName"])
    LogGroup.destroy(step, thing)
    step.undo_by_recreating(thing, "It comes back empty, and with no filters.")


@logs.previews("CreateLogGroup", plain="logGroupClass", also="logs:TagResource")
def create_group(step: Step) -> None:
    """Refused for a taken name."""
    name = step["logGroupName"]
    step.vacant(LogGroup, name)
    state = {"Tags": step.tags("tags"), "retentionInDays": None} | step.given("deletionProtectionEnabled")
    detail = ", which keeps events for only one day" if step["logGroupClass"] == "DELIVERY" else ""
    info = step.given("kmsKeyId logGroupClass") | {"Arn": step.world.arn("logs", f"log-group:{name}")}
    step.create(LogGroup, name, state, detail, **info)
    step.undo("DeleteLogGroup", logGroupName=name)


@logs.previews("PutRetentionPolicy DeleteRetentionPolicy")
def set_retention(step: Step) -> None:
    """A shorter retention deletes the older events. Only certain numbers of days are allowed."""
    thing, days = step.need(LogGroup, step["logGroupName"]), step["retentionInDays"]
    if days is not None and days not in _RETENTIONS:
        step.refuse(f"retentionInDays is one of {', '.join(map(str, _RETENTIONS))}.", thing)
    if thing["retentionPolicyName"]:
        summary = f"Sets a retention on {thing}, which the account's policy {thing['retentionPolicyName']} overrides."
        step.touch(thing, summary, {"retentionInDays": (thing["retentionInDays"], days)})
        return
    change = step.update(thing, changed(thing, {"retentionInDays": days}), {"retentionInDays": days})
    if days and days < (thing["retentionInDays"] or 10**6):
        stored = thing["storedBytes"] or 0
        change.loses(
            f"Marks for deletion the events in {thing} older than {counted(days, 'day')}: up to {size(stored)}.",
            "logs.events",
            1,
            stored,
        )
        step.way_back_note = "Events that have expired by then do not return. That usually takes up to 72 hours."
    step.undo(
        "PutRetentionPolicy" if thing["retentionInDays"] else "DeleteRetentionPolicy",
        logGroupName=thing.id,
        **given(thing, "retentionInDays"),
    )
