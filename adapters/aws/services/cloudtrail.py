"""CloudTrail's trails."""

from foreshow.adapters.aws.model.fields import ApiCall, tags_of
from foreshow.adapters.aws.model.registry import Service
from foreshow.adapters.aws.model.resource import Kind, Thing, World, given, tag_list
from foreshow.adapters.aws.model.step import Step

trails = Service("cloudtrail", "GetTrail GetTrailStatus ListTags")

_SWITCHES = "IsMultiRegionTrail IncludeGlobalServiceEvents IsOrganizationTrail"
_DESTINATIONS = "S3BucketName S3KeyPrefix SnsTopicName CloudWatchLogsLogGroupArn CloudWatchLogsRoleArn KmsKeyId"


class Trail(Kind):
    label, noun, in_stack, billed = "cloudtrail.trail", "trail", "AWS::CloudTrail::Trail", "by use"
    id_field, arn_field, binds = "Name", "TrailARN", "S3BucketName IsMultiRegionTrail"
    parts = {
        "IsLogging": lambda world, thing: bool(
            world.call("cloudtrail:GetTrailStatus", Name=thing.arn).get("IsLogging")
        ),
        "Tags": lambda world, thing: tags_of(
            (world.call("cloudtrail:ListTags", ResourceIdList=[thing.arn]).get("ResourceTagList") or [{}])[0].get(
                "TagsList"
            )
        ),
    }

    @classmethod
    def read(cls, world: World, given: str) -> Thing | None:
        said = world.call("cloudtrail:GetTrail", Name=given).get("Trail")
        return cls.of(world, said) if said else None

    @classmethod
    def recreate(cls, thing: Thing) -> list[ApiCall]:
        kept = given(thing, f"Name {_SWITCHES} {_DESTINATIONS}") | tag_list(thing, "TagsList")
        made = ("cloudtrail:CreateTrail", kept | {"EnableLogFileValidation": bool(thing["LogFileValidationEnabled"])})
        return [made, ("cloudtrail:StartLogging", {"Name": thing.id})] if thing["IsLogging"] else [made]

    @classmethod
    def for_twin(cls, thing: Thing) -> list[ApiCall]:
        return []


def _trail(step: Step) -> Thing:
    thing, step.twin_errs = step.need(Trail, step["Name"], "IsLogging"), True  # the copy has none
    if thing["HomeRegion"] not in (None, step.world.region):
        step.refuse(f"{thing} can be changed only in its home region, {thing['HomeRegion']}.", thing)
    return thing


def _warn_of_the_gap(step: Step, thing: Thing) -> None:
    if thing["IsLogging"] is not False:
        where = "every region" if thing["IsMultiRegionTrail"] else step.world.region
        step.warn("audit_weakened", f"From then on, {thing} keeps no record of what is done in {where}.", thing)


@trails.previews("StartLogging StopLogging")
def set_logging(step: Step) -> None:
    """Warns when it stops. What happens meanwhile is never delivered."""
    thing, is_on = _trail(step), step.operation == "StartLogging"
    summary = f"{'Starts' if is_on else 'Stops'} {thing}, which logs to the bucket {thing['S3BucketName']}."
    change = step.update(thing, summary, {"IsLogging": is_on}, "reversible" if is_on else "compensable")
    if is_on:
        change.harmless.add("IsLogging")
    else:
        _warn_of_the_gap(step, thing)
        step.way_back_note = "What happens while it is stopped is not delivered afterwards."
    step.undo("StopLogging" if is_on else "StartLogging", Name=thing.id)


@trails.previews("DeleteTrail")
def delete_trail(step: Step) -> None:
    """Warns that its record ends. The logs that it has delivered stay."""
    thing = _trail(step)
    step.delete(thing, f". Its logs stay in the bucket {thing['S3BucketName']}", "compensable")
    _warn_of_the_gap(step, thing)
    step.undo_by_recreating(thing)


@trails.previews("CreateTrail", plain=f"{_SWITCHES} {_DESTINATIONS} EnableLogFileValidation", also="cloudtrail:AddTags")
def create_trail(step: Step) -> None:
    """It records nothing until it is started."""
    name, step.twin_errs = step.give("Name", step["Name"]), True
    step.vacant(Trail, name)
    arn = step.give("TrailARN", step.world.arn("cloudtrail", f"trail/{name}"))
    state = {"S3BucketName": step["S3BucketName"], "IsLogging": False, "Tags": step.tags("TagsList")}
    step.create(Trail, name, state, f", to log to the bucket {step['S3BucketName']}", TrailARN=arn)
    step.undo("DeleteTrail", Name=name)
