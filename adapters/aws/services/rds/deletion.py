"""Deleting databases, and their backups."""

import re

from foreshow.adapters.aws import access
from foreshow.adapters.aws.model.registry import Service, users
from foreshow.adapters.aws.model.resource import Thing, given, tag_list
from foreshow.adapters.aws.model.step import Step
from foreshow.adapters.aws.model.wording import GIB
from foreshow.adapters.aws.services.rds.kinds import (
    Backup,
    Cluster,
    ClusterSnapshot,
    Database,
    Server,
    Snapshot,
    SubnetGroup,
    members,
    replicas,
)
from foreshow.adapters.kit import backups_left, counted

rds = Service("rds", "")

_BROKEN = ("failed", "incompatible-restore", "incompatible-network")
_RESTORED_AS = {
    "IAMDatabaseAuthenticationEnabled": "EnableIAMDatabaseAuthentication",
    "EnabledCloudwatchLogsExports": "EnableCloudwatchLogsExports",
}


@rds.previews("DeleteDBInstance", also="rds:CreateDBSnapshot rds:AddTagsToResource")
def delete_database(step: Step) -> None:
    """Takes its automated backups, and promotes its replicas. Refused if protected, or without a word on a final
    snapshot."""
    thing = step.need(Database, step["DBInstanceIdentifier"])
    final, keep = step["FinalDBSnapshotIdentifier"], step["DeleteAutomatedBackups"] is False
    if thing["DBClusterIdentifier"]:
        cluster = step.need(Cluster, thing["DBClusterIdentifier"])
        step.unseen.discard("SkipFinalSnapshot")
        if final:
            step.refuse(f"{thing} is a member of {cluster}, which alone has snapshots.", cluster)
        if cluster["ReplicationSourceIdentifier"] and len(members(step.world, cluster)) == 1:
            step.refuse(f"{thing} is the only member of {cluster}, a read replica. Promote that first.", cluster)
    else:
        _require_a_word_on_the_snapshot(step, thing)
    if final and (thing["ReplicaOf"] or thing["DBInstanceStatus"] in _BROKEN):
        step.refuse(
            f"{thing} is {'a replica' if thing['ReplicaOf'] else thing['DBInstanceStatus']}, so it takes "
            "SkipFinalSnapshot.",
            thing,
        )
    remove(step, thing, final, keep)


@rds.previews("DeleteDBCluster", also="rds:CreateDBClusterSnapshot rds:DeleteDBInstance rds:AddTagsToResource")
def delete_cluster(step: Step) -> None:
    """The same for a cluster. Refused while it has members, unless the call deletes those too."""
    thing = step.need(Cluster, step["DBClusterIdentifier"])
    _require_a_word_on_the_snapshot(step, thing)
    inside = members(step.world, thing)
    if not step["DeleteDBInstances"] and thing["Engine"].startswith("aurora"):
        step.refuse_while(thing, "still has", inside, "Delete those first, or set DeleteDBInstances.")
    remove(step, thing, step["FinalDBSnapshotIdentifier"], step["DeleteAutomatedBackups"] is False)
    for member in inside:
        step.delete(member, f", with {thing}")
    step.twin_errs = bool(inside)


def remove(step: Step, thing: Thing, final: str | None, keep_automated: bool) -> None:
    kind = thing.kind
    assert issubclass(kind, Server)
    if thing["DeletionProtection"] and not (kind is Database and thing["DBClusterIdentifier"]):
        step.refuse(f"{thing} has deletion protection. Turn DeletionProtection off first.", thing)
    if thing[kind.status] == "deleting" or (final and thing[kind.status] != "available"):
        step.require_status(thing, "available")
    if kind is Database and thing["DBClusterIdentifier"]:
        step.delete(thing, ", leaving the data with its cluster", "compensable")
        step.undo("CreateDBInstance", **kind.for_twin(thing)[0][1])
        return
    found, known = _backups(step, kind.backup, thing.id)
    automated = [each for each in found if each["SnapshotType"] == "automated"]
    left = [each for each in found if keep_automated or each not in automated]
    restorable = [each for each in left if each["SnapshotType"] != "automated"]
    step.counts_on(restorable)
    count = len(left) + bool(final) if known else None
    gibibytes = thing["AllocatedStorage"] if kind is Database or (thing["AllocatedStorage"] or 0) > 1 else None
    detail = f" ({thing['Engine']}{f', {gibibytes:,} GiB' if gibibytes else ''}){backups_left(count)}"
    change = step.delete(
        thing,
        detail,
        "compensable" if final else "irreversible",
        gibibytes and gibibytes * GIB,
        backups_left=count,
        backups_of=thing.id,
    )
    if not keep_automated and (automated or thing["BackupRetentionPeriod"]):
        summary = (
            f"Deletes all automated backups of {thing}: {counted(len(automated), 'snapshot')} now, and recovery to a "
            "point in time."
        )
        change.loses(summary, kind.backup.label, len(automated), name="the automated backups of")
        for each in automated:
            step.world.put(each.key, None)
    if final:
        restorable = [take_snapshot(step, thing, final)]
    elif count == 0 and not thing["ReplicaOf"]:
        step.warn(
            "last_backup",
            f"No final snapshot is taken and no backup is left, so the data of {thing} is gone for good.",
            thing,
        )
    for replica in replicas(step.world, thing):
        step.update(replica, f"Promotes {replica}, a replica, to stand alone.", {"ReplicaOf": None}, "irreversible")
    _undo_by_restoring(step, thing, restorable, bool(final))


def take_snapshot(step: Step, thing: Thing, name: str) -> Thing:
    assert issubclass(thing.kind, Server)
    kind = thing.kind.backup
    require_identifier(step, name, 255)
    step.vacant(kind, name.lower())
    state = {kind.source: thing.id, "SnapshotType": "manual"}
    like = given(thing, "Engine EngineVersion AllocatedStorage KmsKeyId DBInstanceClass") | {
        "Encrypted": thing["StorageEncrypted"]
    }
    return step.create(kind, name.lower(), state, f" of {thing}", Status="available", **like).thing


def require_identifier(step: Step, name: str, most: int) -> None:
    if not re.fullmatch(rf"(?!.*--)[A-Za-z][A-Za-z0-9-]{{0,{most - 1}}}(?<!-)", name):
        step.refuse(
            f"a name is up to {most} letters, digits and single hyphens, begins with a letter and ends with no hyphen."
        )


@rds.previews("CreateDBSnapshot CreateDBClusterSnapshot", plain="Tags", also="rds:AddTagsToResource")
def create_snapshot(step: Step) -> None:
    """Counts as a backup for later steps. Refused unless the database is available."""
    server = Cluster if "Cluster" in step.operation else Database
    thing = step.need(server, step[server.id_field])
    step.require_status(thing, "available")
    if server is Database and thing["DBClusterIdentifier"]:
        step.refuse(f"{thing} is a member of a cluster. Use CreateDBClusterSnapshot.", thing)
    made = take_snapshot(step, thing, step[server.backup.id_field])
    step.give(f"{step.operation.removeprefix('Create')}.{server.backup.id_field}", made.id)
    step.undo(step.operation.replace("Create", "Delete"), **{server.backup.id_field: made.id})


@rds.previews("DeleteDBSnapshot DeleteDBClusterSnapshot")
def delete_snapshot(step: Step) -> None:
    """Shows the backups left. Refused for an automated one, or one that is not available."""
    server = Cluster if "Cluster" in step.operation else Database
    thing = _manual(step, server.backup)
    step.require_status(thing, "available")
    source = thing[server.backup.source]
    found, known = _backups(step, server.backup, source)
    step.counts_on(each for each in found if each["SnapshotType"] != "automated")
    count = len([each for each in found if each.id != thing.id]) if known else None
    gibibytes = thing["AllocatedStorage"]
    detail = f" of {source}{f' ({gibibytes:,} GiB)' if gibibytes else ''}{backups_left(count)}"
    step.delete(thing, detail, size=gibibytes and gibibytes * GIB, backups_left=count, backups_of=source)
    if count == 0:
        gone = "" if step.world.look(server, source) else " The database is gone too, so no copy of its data is left."
        step.warn("last_backup", f"This deletes the last backup of {source}.{gone}", thing)
    step.way_back_note = "A deleted snapshot cannot be brought back."


@rds.previews("ModifyDBSnapshotAttribute ModifyDBClusterSnapshotAttribute")
def share_snapshot(step: Step) -> None:
    """Shows who can restore it. An encrypted one cannot be public."""
    kind = ClusterSnapshot if "Cluster" in step.operation else Snapshot
    thing = _manual(step, kind, "SharedWith")
    add, remove, before = {*(step["ValuesToAdd"] or ())}, {*(step["ValuesToRemove"] or ())}, thing["SharedWith"] or []
    if step["AttributeName"] != "restore" or not all(re.fullmatch(r"all|\d{12}", each) for each in add | remove):
        step.refuse("its AttributeName is `restore`, and its values are account ids or `all`.")
    if "all" in add and (thing["Encrypted"] or thing["StorageEncrypted"]):
        step.refuse(f"{thing} is encrypted, so it cannot be public.", thing)
    after = sorted(({*before} | add) - remove)
    access.share(step, step.update(thing, f"Changes who can restore {thing}.", {"SharedWith": after}), before, after)
    back = {"ValuesToAdd": sorted({*before} - {*after}), "ValuesToRemove": sorted({*after} - {*before})}
    step.undo(
        step.operation,
        **{kind.id_field: thing.id},
        AttributeName="restore",
        **given(back, "ValuesToAdd ValuesToRemove"),
    )
    step.way_back_note = "Copies that were made meanwhile stay with those who made them." if add else ""


@rds.previews("DeleteDBSubnetGroup")
def delete_subnet_group(step: Step) -> None:
    """Refused while a database is in it."""
    thing = step.need(SubnetGroup, step["DBSubnetGroupName"])
    step.refuse_while(thing, "is used by", users(step.world, thing), "Delete or move those first.")
    step.delete(thing, undoable="compensable")
    step.undo_by_recreating(thing)


def _manual(step: Step, kind: type[Backup], *parts: str) -> Thing:
    thing = step.need(kind, step[kind.id_field], *parts)
    if thing["SnapshotType"] not in ("manual", None):
        step.refuse(f"{thing} is {thing['SnapshotType']}, and only a manual one can be deleted or shared.", thing)
    return thing


def _backups(step: Step, kind: type[Backup], source: str) -> tuple[list[Thing], bool]:
    found, count = step.world.count(kind, lambda each: each[kind.source] == source, **{kind.source: source})
    return [each for each in found if each["Status"] != "failed"], count is not None


def _require_a_word_on_the_snapshot(step: Step, thing: Thing) -> None:
    if bool(step["SkipFinalSnapshot"]) == bool(step["FinalDBSnapshotIdentifier"]):
        step.refuse(
            f"deleting {thing} takes either FinalDBSnapshotIdentifier or SkipFinalSnapshot, and not both.", thing
        )


def _undo_by_restoring(step: Step, thing: Thing, snapshots: list[Thing], whole: bool) -> None:
    if not snapshots:
        step.way_back_note = "No manual snapshot is left to restore from."
        return
    newest = step.restores_from = max(snapshots, key=lambda each: (each.new, str(each["SnapshotCreateTime"])))
    # A restore puts whatever it is not told back to AWS's default.
    like = given(thing, "VpcSecurityGroupIds DBSubnetGroupName EngineLifecycleSupport") | tag_list(thing)
    like |= {asked: thing[read] for read, asked in _RESTORED_AS.items() if thing[read]}
    if thing.kind is Database:
        like |= given(thing, "DBInstanceClass MultiAZ PubliclyAccessible StorageType")
        like |= given(thing, "Iops") if thing["StorageType"] in ("io1", "io2") else {}
        for group in thing["DBParameterGroups"] or ():
            like |= {} if group["DBParameterGroupName"].startswith("default.") else given(group, "DBParameterGroupName")
        step.undo(
            "RestoreDBInstanceFromDBSnapshot", DBInstanceIdentifier=thing.id, DBSnapshotIdentifier=newest.id, **like
        )
    else:
        like |= given(thing, "EngineVersion") | given(newest, "EngineVersion")
        like |= {} if thing["Engine"].startswith("aurora") else given(thing, "PubliclyAccessible")
        if not (thing["DBClusterParameterGroup"] or "default.").startswith("default."):
            like["DBClusterParameterGroupName"] = thing["DBClusterParameterGroup"]
        step.undo(
            "RestoreDBClusterFromSnapshot",
            DBClusterIdentifier=thing.id,
            SnapshotIdentifier=newest.id,
            Engine=thing["Engine"],
            **like,
        )
    lost = "" if whole else f" All that was written after {str(newest['SnapshotCreateTime'] or 'it')[:16]} is lost."
    step.way_back_note = f"This restores {newest}, as long as that exists.{lost}"
