"""The backups that AWS Backup holds of a deleted resource, which the resource's own service may not list."""

from foreshow.adapters.aws.model.change import Change
from foreshow.adapters.aws.model.resource import Thing, World
from foreshow.adapters.aws.model.step import Step
from foreshow.adapters.aws.references.view import view_of
from foreshow.adapters.kit import backups_left

_BACKED_UP = ("dynamodb.table", "ec2.volume", "rds.cluster", "rds.instance")
# These recovery points are snapshots or backups that the service lists too, so they have been counted.
_COUNTED = (":snapshot/", ":snapshot:", ":cluster-snapshot:", ":table/")


def count_backups(step: Step) -> None:
    """Add the recovery points in vaults to each deletion's `backups_left`."""
    if (view := view_of(step.world.source)) is None:
        return
    for change in step.changes:
        thing, count = change.thing, change.effects[0].facts.get("backups_left")
        if thing.new or thing.kind.label not in _BACKED_UP or not isinstance(count, int):
            continue
        asked = {"ResourceArn": _arn(step.world, thing)}
        points = view.evidence("backup:ListRecoveryPointsByResource", thing.region, "RecoveryPoints", **asked)
        if points is None:
            _doubt_last_backup(step, thing)
            continue
        usable = {each["RecoveryPointArn"] for each in points if each.get("Status") in ("COMPLETED", "AVAILABLE")}
        if count:
            usable = {arn for arn in usable if not any(mark in arn for mark in _COUNTED)}
        if usable:
            step.relies |= {f"backups left.{arn}": "there" for arn in sorted(usable)}
            _recount(step, change, count, count + len(usable))


def _arn(world: World, thing: Thing) -> str:
    return thing.arn or world.arn("ec2", f"volume/{thing.id}")


def _recount(step: Step, change: Change, old: int, new: int) -> None:
    summary = change.effects[0].summary.replace(backups_left(old), backups_left(new))
    change.effects[0] = change.effects[0].model_copy(update={"summary": summary})
    change.add_facts(0, backups_left=new)
    step.warnings = [each for each in step.warnings if (each.code, each.about) != ("last_backup", (change.thing.id,))]


def _doubt_last_backup(step: Step, thing: Thing) -> None:
    doubt = "That leaves out AWS Backup's vaults, which could not be read."
    step.warnings = [
        each.model_copy(update={"message": f"{each.message} {doubt}"})
        if (each.code, each.about) == ("last_backup", (thing.id,))
        else each
        for each in step.warnings
    ]
