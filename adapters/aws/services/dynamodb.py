"""DynamoDB tables and their backups."""

from decimal import Decimal
from typing import Any

from foreshow.adapters.aws.model import prices, wording
from foreshow.adapters.aws.model.change import Change
from foreshow.adapters.aws.model.fields import ApiCall, Fields, tags_of
from foreshow.adapters.aws.model.registry import Service, link
from foreshow.adapters.aws.model.resource import Kind, Thing, World, given, present, tag_list
from foreshow.adapters.aws.model.step import Step, changed
from foreshow.adapters.kit import backups_left, counted, size

dynamodb = Service("dynamodb", "ListTables DescribeTable ListTagsOfResource DescribeContinuousBackups ListBackups")

_RECOVERY = "PointInTimeRecoverySpecification"
_UNITS = ("ReadCapacityUnits", "WriteCapacityUnits")
_NOT_RESTORED = "tags, stream, time to live, scaling policies or alarms"


def _recovery(world: World, thing: Thing) -> Fields:
    said = world.call("dynamodb:DescribeContinuousBackups", TableName=thing.id).get("ContinuousBackupsDescription", {})
    return dict(said.get("PointInTimeRecoveryDescription", {}))


def _throughput(item: Fields | Thing) -> Fields | None:
    units = {name: (item["ProvisionedThroughput"] or {}).get(name) for name in _UNITS}
    return units if all(units.values()) else None


class Table(Kind):
    label, noun, in_stack, billed = "dynamodb.table", "table", "AWS::DynamoDB::Table", "by time"
    id_field, arn_field, binds = "TableName", "TableArn", "TableId"
    status, passing = "TableStatus", "CREATING UPDATING DELETING"
    parts = {
        "Tags": lambda world, thing: tags_of(
            world.listed("dynamodb:ListTagsOfResource", "Tags", ResourceArn=thing.arn)
        ),
        "PointInTimeRecovery": lambda *at: _recovery(*at).get("PointInTimeRecoveryStatus") == "ENABLED",
        "RecoveryPeriodInDays": lambda *at: _recovery(*at).get("RecoveryPeriodInDays") or 35,
    }

    @classmethod
    def read(cls, world: World, given: str) -> Thing | None:
        item = world.call("dynamodb:DescribeTable", TableName=given.rpartition(":table/")[2]).get("Table")
        if not item:
            return None
        on_demand = item.get("BillingModeSummary", {}).get("BillingMode") == "PAY_PER_REQUEST"
        return cls.of(
            world,
            item,
            DeletionProtectionEnabled=bool(item.get("DeletionProtectionEnabled")),
            BillingMode="PAY_PER_REQUEST" if on_demand else "PROVISIONED",
            ProvisionedThroughput=None if on_demand else _throughput({"ProvisionedThroughput": None} | item),
        )

    @classmethod
    def search(cls, world: World, **narrowing: Any) -> list[Thing]:
        return present(
            world.details(
                "tables", lambda name: cls.read(world, name), world.listed("dynamodb:ListTables", "TableNames")
            )
        )

    @classmethod
    def monthly(cls, thing: Thing) -> prices.Bill | None:
        is_standard = (thing["TableClassSummary"] or {}).get("TableClass") in (None, "STANDARD")
        if not (units := _throughput(thing)) or not is_standard:
            return None
        stored = prices.storage("dynamodb", Decimal(thing["TableSizeBytes"] or 0) / wording.GIB) or prices.Bill()
        every = [units, *(each.get("ProvisionedThroughput", {}) for each in thing["GlobalSecondaryIndexes"] or ())]
        reads, writes = (Decimal(sum(each.get(name, 0) for each in every)) for name in _UNITS)
        return prices.flat("read_unit") * reads + prices.flat("write_unit") * writes + stored

    @classmethod
    def recreate(cls, thing: Thing) -> list[ApiCall]:
        def index(each: Fields) -> Fields:
            units = _throughput({"ProvisionedThroughput": None} | each) if thing["ProvisionedThroughput"] else None
            return given(
                each | {"ProvisionedThroughput": units}, "IndexName KeySchema Projection ProvisionedThroughput"
            )

        indexes = {
            name: [*map(index, thing[name])]
            for name in ("GlobalSecondaryIndexes", "LocalSecondaryIndexes")
            if thing[name]
        }
        kept = given(thing, "AttributeDefinitions KeySchema BillingMode ProvisionedThroughput")
        return [("dynamodb:CreateTable", {"TableName": thing.id} | kept | indexes | tag_list(thing))]

    @classmethod
    def destroy(cls, step: Step, thing: Thing) -> None:
        thing = step.need(cls, thing.id, "PointInTimeRecovery")
        if thing["DeletionProtectionEnabled"]:
            step.refuse(f"{thing} has deletion protection. Turn DeletionProtectionEnabled off first.", thing)
        step.require_status(thing, "ACTIVE", "ARCHIVED", "INACCESSIBLE_ENCRYPTION_CREDENTIALS")
        _, count = backups(step, thing.id)
        known = count is not None and (thing.new or "PointInTimeRecovery" in thing.state)
        count = (count or 0) + bool(thing["PointInTimeRecovery"]) if known else None
        items, length = thing["ItemCount"] or 0, thing["TableSizeBytes"] or 0
        change = step.delete(thing, backups_left(count), backups_left=count, backups_of=thing.id)
        # DynamoDB counts only every six hours.
        change.empties(
            f"Deletes everything in {thing}: about {counted(items, 'item')} ({size(length)}) at its last count.",
            "dynamodb.item",
            items,
            length,
            "{total} items ({bytes})",
        )
        if thing["PointInTimeRecovery"]:
            _lose_recovery_points(change, "all recovery points", ", except for one backup that AWS keeps for 35 days")
        if count == 0:
            step.warn("last_backup", f"There is no backup of {thing}, so its items are gone for good.", thing)


class Backup(Kind):
    label, noun, billed, shows_id = "dynamodb.backup", "table backup", "by use", False
    listing, id_field, arn_field = ("dynamodb:ListBackups", "BackupSummaries"), "BackupArn", "BackupArn"
    binds, status, passing = "TableName BackupName", "BackupStatus", "CREATING"

    @classmethod
    def read(cls, world: World, given: str) -> Thing | None:
        table = given.partition(":table/")[2].partition("/")[0]
        return (
            next((each for each in cls.search(world, TableName=table, BackupType="ALL") if each.id == given), None)
            if table
            else None
        )

    @classmethod
    def parse(cls, world: World, item: Fields) -> Thing | None:
        return None if item.get("BackupStatus") == "DELETED" else cls.of(world, item)

    @classmethod
    def name(cls, thing: Thing) -> str:
        return str(thing["BackupName"])


def _lose_recovery_points(change: Change, which: str, detail: str = "") -> None:
    change.loses(f"Deletes {which} of {change.thing}{detail}.", Backup.label, 1, name="the recovery points of")
    change.effects[-1] = change.effects[-1].model_copy(update={"id": f"{change.thing.id}/*?recovery"})


def backups(step: Step, table: str) -> tuple[list[Thing], int | None]:
    found, count = step.world.count(Backup, lambda each: each["TableName"] == table, TableName=table, BackupType="ALL")
    step.counts_on(each for each in found if each["BackupType"] in ("USER", None))
    return found, count


link(Table, "is encrypted with", "kms.key", by=lambda each: [(each["SSEDescription"] or {}).get("KMSMasterKeyArn")])


@dynamodb.previews("DeleteTable")
def delete_table(step: Step) -> None:
    """Shows its items, the backups left and its stream's consumers. Refused if it is protected or busy."""
    thing = step.need(Table, step["TableName"], "PointInTimeRecovery")
    Table.destroy(step, thing)
    if kept := backups(step, thing.id)[0]:
        newest = step.restores_from = max(kept, key=lambda each: (each.new, str(each["BackupCreationDateTime"])))
        step.undo("RestoreTableFromBackup", TargetTableName=thing.id, BackupArn=newest.id)
        step.way_back_note = f"This restores {newest}. What was written after that is lost."
        step.way_back_note += f" The table comes back with no {_NOT_RESTORED}."
    elif thing["PointInTimeRecovery"]:
        step.undo_by_recreating(
            thing, f"It comes back empty. For 35 days AWS keeps a backup, {thing.id}$DeletedTableBackup."
        )
    else:
        step.undo_by_recreating(thing, "It comes back empty.")


@dynamodb.previews("CreateTable", plain="StreamSpecification SSESpecification TableClass", also="dynamodb:TagResource")
def create_table(step: Step) -> None:
    """Shows the cost of provisioned capacity. Refused for a taken name."""
    name = step.give("TableDescription.TableName", step["TableName"])
    step.vacant(Table, name)
    state = {
        "BillingMode": step["BillingMode"] or "PROVISIONED",
        "ProvisionedThroughput": _throughput(step.given("ProvisionedThroughput") or {"ProvisionedThroughput": None}),
    }
    if (state["BillingMode"] == "PROVISIONED") != bool(state["ProvisionedThroughput"]):
        step.refuse("it takes ProvisionedThroughput, or else the BillingMode PAY_PER_REQUEST.")
    state |= {"DeletionProtectionEnabled": bool(step["DeletionProtectionEnabled"]), "Tags": step.tags()}
    layout = step.given("AttributeDefinitions KeySchema GlobalSecondaryIndexes LocalSecondaryIndexes")
    arn = step.give("TableDescription.TableArn", step.world.arn("dynamodb", f"table/{name}"))
    layout["TableClassSummary"] = step.given("TableClass")
    made = step.create(Table, name, state, TableArn=arn, TableStatus="ACTIVE", **layout)
    if any("WarmThroughput" in each for each in step["GlobalSecondaryIndexes"] or ()):
        made.surcharges["the warm throughput"] = None
    step.undo("DeleteTable", TableName=name)


@dynamodb.previews("UpdateTable")
def update_table(step: Step) -> None:
    """Capacity, billing mode and deletion protection. Refused if it is busy, or the capacity stays the same."""
    thing, after = (
        step.need(Table, step["TableName"]),
        step.given("DeletionProtectionEnabled BillingMode ProvisionedThroughput"),
    )
    step.require_status(thing, "ACTIVE")
    if after == {"ProvisionedThroughput": thing["ProvisionedThroughput"]}:
        step.refuse(f"{thing} has that capacity already.", thing)
    if "ProvisionedThroughput" in after and after.get("BillingMode", thing["BillingMode"]) == "PAY_PER_REQUEST":
        step.refuse(f"{thing} is then billed by request, so it takes no ProvisionedThroughput.", thing)
    if after.get("BillingMode") == "PAY_PER_REQUEST":
        after["ProvisionedThroughput"] = None
    if after:
        step.update(thing, changed(thing, after), after)
        back = {name: thing[name] for name in after if thing[name] is not None}
        if after.get("BillingMode") == "PAY_PER_REQUEST" != thing["BillingMode"] and thing["GlobalSecondaryIndexes"]:
            back["GlobalSecondaryIndexUpdates"] = [
                {"Update": {"IndexName": each["IndexName"], "ProvisionedThroughput": _throughput(each)}}
                for each in thing["GlobalSecondaryIndexes"]
            ]
        step.undo(step.operation, TableName=thing.id, **back)
    old, new = thing["ProvisionedThroughput"], after.get("ProvisionedThroughput")
    if new and (not old or any(new[name] < old[name] for name in _UNITS)):
        step.unsearched.append("traffic above the new capacity")
    if thing["DeletionProtectionEnabled"] and after.get("DeletionProtectionEnabled") is False:
        step.warn("protection_removed", f"Deletion protection no longer guards {thing}.", thing)


@dynamodb.previews("UpdateContinuousBackups")
def set_recovery(step: Step) -> None:
    """Turning it off discards every point to recover to, and a shorter period the older ones. A period that is left
    out becomes 35 days."""
    thing, asked = step.need(Table, step["TableName"], "PointInTimeRecovery", "RecoveryPeriodInDays"), step[_RECOVERY]
    on, was, old = (
        asked["PointInTimeRecoveryEnabled"],
        bool(thing["PointInTimeRecovery"]),
        thing["RecoveryPeriodInDays"] or 35,
    )
    after = {"PointInTimeRecovery": on} | given(asked if on else {}, "RecoveryPeriodInDays")
    if on and old != 35 and "RecoveryPeriodInDays" not in after:
        after["RecoveryPeriodInDays"] = 35
        step.resolved[_RECOVERY] = asked | {"RecoveryPeriodInDays": 35}
    loses = was and (not on or after.get("RecoveryPeriodInDays", old) < old)
    change = step.update(thing, changed(thing, after), after, "irreversible" if loses else "reversible")
    if loses and on:
        days = counted(after["RecoveryPeriodInDays"], "day")
        _lose_recovery_points(change, "the recovery points", f" that are older than {days}")
    elif loses:
        _lose_recovery_points(change, "all recovery points")
    before = {"PointInTimeRecoveryEnabled": was} | ({"RecoveryPeriodInDays": old} if was else {})
    step.undo(step.operation, TableName=change.thing.id, **{_RECOVERY: before})
    step.way_back_note = "The points that are lost do not return." if loses else ""
    step.twin_errs = "RecoveryPeriodInDays" in after


@dynamodb.previews("CreateBackup", mints="BackupDetails.BackupArn")
def create_backup(step: Step) -> None:
    """Counts as a backup for later steps."""
    table = step.need(Table, step["TableName"])
    state = {"TableName": table.id, "BackupName": step["BackupName"]}
    step.undo(
        "DeleteBackup",
        BackupArn=step.create(Backup, step.minted("BackupDetails.BackupArn"), state, f" of {table}").thing.id,
    )


@dynamodb.previews("DeleteBackup")
def delete_backup(step: Step) -> None:
    """Shows the backups left. Refused for one that AWS or AWS Backup made."""
    thing, step.twin_errs = step.need(Backup, step["BackupArn"]), True  # the copy has none
    if thing["BackupType"] not in ("USER", None):
        step.refuse(f"{thing} was made by {thing['BackupType']}, and cannot be deleted here.", thing)
    count = backups(step, thing["TableName"])[1]
    count = count and count - 1
    step.delete(
        thing, f" of {thing['TableName']}{backups_left(count)}", backups_left=count, backups_of=thing["TableName"]
    )
    if count == 0:
        step.warn("last_backup", f"This deletes the last backup of {thing['TableName']}.", thing)


@dynamodb.previews(
    "RestoreTableFromBackup",
    also="dynamodb:PutItem dynamodb:UpdateItem dynamodb:DeleteItem dynamodb:GetItem dynamodb:Query dynamodb:Scan "
    "dynamodb:BatchWriteItem",
)
def restore_table(step: Step) -> None:
    """Says which settings a backup does not bring back. Refused for a taken name."""
    backup, name, step.twin_errs = step.need(Backup, step["BackupArn"]), step["TargetTableName"], True
    step.vacant(Table, name)
    detail = f" from {backup}, with no {_NOT_RESTORED}"
    step.create(Table, name, {}, detail, TableArn=step.world.arn("dynamodb", f"table/{name}"), TableStatus="ACTIVE")
    step.undo("DeleteTable", TableName=name)
