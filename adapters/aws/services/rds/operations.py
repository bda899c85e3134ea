"""Making, changing, stopping and starting databases."""

import math

from foreshow.adapters.aws.model import prices
from foreshow.adapters.aws.model.change import Change
from foreshow.adapters.aws.model.fields import Fields
from foreshow.adapters.aws.model.registry import Service
from foreshow.adapters.aws.model.resource import Thing, given, present
from foreshow.adapters.aws.model.step import Step, changed
from foreshow.adapters.aws.services.ec2.groups import expose
from foreshow.adapters.aws.services.ec2.kinds.groups import Group
from foreshow.adapters.aws.services.ec2.kinds.network import Gateway, Subnet
from foreshow.adapters.aws.services.rds.deletion import require_identifier, take_snapshot
from foreshow.adapters.aws.services.rds.kinds import DEFERRED, Cluster, Database, Server, SubnetGroup, members, replicas
from foreshow.adapters.kit import counted, listing

rds = Service("rds", "")

_TO_CONFIGURE = "iam:PassRole secretsmanager:CreateSecret secretsmanager:TagResource"  # monitoring; a managed password
_UPKEEP = (
    "PreferredBackupWindow PreferredMaintenanceWindow AutoMinorVersionUpgrade CopyTagsToSnapshot MonitoringInterval "
    "MonitoringRoleArn EnablePerformanceInsights MaxAllocatedStorage"
)
_AT_BIRTH = (
    f"{_UPKEEP} DBName DatabaseName MasterUsername MasterUserPassword ManageMasterUserPassword Port EngineVersion "
    "StorageEncrypted KmsKeyId AvailabilityZone AvailabilityZones DBParameterGroupName LicenseModel "
    "DBClusterParameterGroupName EnableCloudwatchLogsExports EnableIAMDatabaseAuthentication EngineMode"
)
_OUTAGES = {
    "DBInstanceClass": "class",
    "EngineVersion": "version",
    "Port": "port",
    "DBSubnetGroupName": "network",
    "DBInstanceIdentifier": "name",
    "DBClusterIdentifier": "name",
    "CACertificateIdentifier": "certificate",
    "ProcessorFeatures": "processor",
}


def _server(step: Step) -> type[Server]:
    return Cluster if "Cluster" in step.operation else Database


@rds.previews(
    "CreateDBInstance CreateDBCluster RestoreDBInstanceFromDBSnapshot RestoreDBClusterFromSnapshot",
    plain=_AT_BIRTH,
    also=f"rds:AddTagsToResource {_TO_CONFIGURE}",
)
def create(step: Step) -> None:
    """Shows the cost, with Extended Support, and public access, which is the default without a subnet group. Refused
    for a bad or taken name, or a missing part."""
    kind = _server(step)
    name, source = step[kind.id_field].lower(), step["DBSnapshotIdentifier"] or step["SnapshotIdentifier"]
    require_identifier(step, name, 63)
    step.vacant(kind, name)
    _require_retention(step)
    info: Fields = {kind.status: "available", "Tags": step.tags(), "BackupRetentionPeriod": 1} | step.given(
        "DBSubnetGroupName BackupRetentionPeriod StorageType Iops EngineVersion EngineLifecycleSupport"
    )
    if source:
        snapshot = step.need(kind.backup, source)
        step.require_status(snapshot, "available")
        info = given(snapshot, "Engine EngineVersion AllocatedStorage DBInstanceClass StorageType Iops") | info
    if step["DBSubnetGroupName"] not in (None, "default"):  # RDS makes that one itself
        step.need(SubnetGroup, step["DBSubnetGroupName"])
    state = step.given("Engine DeletionProtection")
    if kind is Database:
        state |= step.given("DBInstanceClass MultiAZ PubliclyAccessible")
        if step["DBClusterIdentifier"]:
            cluster = step.need(Cluster, step["DBClusterIdentifier"])
            state["DBClusterIdentifier"] = cluster.id
            info |= given(cluster, "EngineVersion EngineLifecycleSupport StorageType")
        else:
            state |= step.given("AllocatedStorage")
            if not (source or step["AllocatedStorage"]):
                step.refuse("it needs AllocatedStorage.")
    groups = [step.need(Group, each) for each in step["VpcSecurityGroupIds"] or ()]
    detail = listing([*map(str, given(info | state, "Engine DBInstanceClass").values())], 2)
    if kind is Database and Database.extended_support(info | state):
        detail += f", on paid Extended Support for version {info['EngineVersion']}"
    if source:
        detail += _version_restored(step, info | state)
    made = step.create(
        kind,
        name,
        state,
        f" ({detail}){f' from the snapshot {source}' if source else ''}",
        VpcSecurityGroupIds=[each.id for each in groups],
        **info,
    )
    if _is_public(step, (info | state).get("Engine", "")):
        _publish(
            made, groups, "" if step["PubliclyAccessible"] else " That is the default: set PubliclyAccessible to false."
        )
    stem = "DBCluster" if kind is Cluster else "DBInstance"
    step.give(f"{stem}.{kind.id_field}", name)
    step.undo(f"Delete{stem}", **{kind.id_field: name}, SkipFinalSnapshot=True)


def _version_restored(step: Step, facts: Fields) -> str:
    """Return a phrase for the summary if a restore may not run its snapshot's version."""
    is_old = Database.extended_support(given(facts, "Engine EngineVersion DBInstanceClass"))
    if is_old and (step["EngineLifecycleSupport"] or "").endswith("disabled"):
        return f", upgraded from {facts['EngineVersion']} to a newer major version"
    return ", at AWS's default version" if _server(step) is Cluster and not step["EngineVersion"] else ""


def _is_public(step: Step, engine: str) -> bool:
    if step["PubliclyAccessible"] is not None:
        return bool(step["PubliclyAccessible"])
    name, is_aurora = step["DBSubnetGroupName"], engine.startswith("aurora")
    if _server(step) is Cluster and engine not in ("mysql", "postgres"):  # only its members have addresses
        return False
    if step.operation == "RestoreDBClusterFromSnapshot" and name not in (None, "default"):
        subnets = present(step.world.look(Subnet, each) for each in step.need(SubnetGroup, name)["SubnetIds"])
        return bool(step.world.find(Gateway, lambda each: each["VpcId"] in {one["VpcId"] for one in subnets}))
    return name == "default" or not (name or is_aurora)


@rds.previews("ModifyDBInstance ModifyDBCluster", plain=_UPKEEP, also=_TO_CONFIGURE)
def modify(step: Step) -> None:
    """Size, protection, backups, groups and public access, with the outage of a new class. Storage never shrinks, and
    a retention of 0 deletes the backups."""
    kind = _server(step)
    thing, now = step.need(kind, step[kind.id_field]), step["ApplyImmediately"]
    step.require_status(thing, "available")
    sizes = "DBInstanceClass AllocatedStorage MultiAZ PubliclyAccessible" if kind is Database else ""
    after = step.given(f"DeletionProtection BackupRetentionPeriod VpcSecurityGroupIds {sizes}")
    if "VpcSecurityGroupIds" in after:
        after["VpcSecurityGroupIds"] = sorted({step.need(Group, each).id for each in after["VpcSecurityGroupIds"]})
    _require_retention(step)
    grows = _grown(step, thing, after)
    if step["MasterUserPassword"]:
        password = {"MasterUserPassword": step.overwritten("MasterUserPassword")}
        reset = step.touch(thing, f"Changes the master password of {thing}.", password, "irreversible")
        reset.interrupts("whatever signs in with the old password is refused", is_sure=False)
        step.way_back_note = "The old password cannot be read, so it cannot be put back."
    differs = {name for name, value in after.items() if value != thing[name]}
    # A database is read as if its waiting changes had been made, so asking for one again differs in nothing.
    hastened = {name: ("waiting", "applied now") for name in (thing["Pending"] or {}) if now and name not in differs}
    if not after and not (hastened and (step.changes or not step.unseen)):
        return
    deferred = differs & {*DEFERRED.split()}
    if thing["BackupRetentionPeriod"] and after.get("BackupRetentionPeriod"):  # only turning them on or off waits
        deferred.discard("BackupRetentionPeriod")
    later = " In part, that waits for its maintenance window." if deferred and not now else ""
    change = step.update(
        thing,
        changed(thing, after) + later if differs else f"Applies the waiting changes of {thing}.",
        after,
        "irreversible" if grows or hastened else "reversible",
        {f"Change of {name}": sides for name, sides in hastened.items()},
    )
    _show_outage(change, differs | hastened.keys(), now)
    if not now and "PreferredMaintenanceWindow" in step.unseen and _OUTAGES.keys() & {*(thing["Pending"] or ())}:
        change.interrupts("its waiting changes restart it in the new maintenance window, which can be now", False)
    if hastened:
        names = ", ".join(sorted(hastened))
        step.warn("pending_changes", f"ApplyImmediately also applies earlier changes to {names}.", thing)
    if "DeletionProtection" in differs and not after["DeletionProtection"]:
        step.warn("protection_removed", f"Deletion protection no longer guards {thing}.", thing)
    if after.get("BackupRetentionPeriod", 99) < (thing["BackupRetentionPeriod"] or 0):
        _shorten_retention(step, change, after["BackupRetentionPeriod"])
    if (thing.state | after).get("PubliclyAccessible") and differs & {"PubliclyAccessible", "VpcSecurityGroupIds"}:
        _publish(change, present(step.world.look(Group, each) for each in (thing.state | after)["VpcSecurityGroupIds"]))
    if back := {name: thing[name] for name in sorted(differs - {"AllocatedStorage"}) if thing[name] not in (None, [])}:
        step.undo(step.operation, **{kind.id_field: thing.id}, **back, ApplyImmediately=True)


def _show_outage(change: Change, changing: set[str], is_now: bool) -> None:
    thing, after = change.thing, change.after or change.thing
    when = "at once" if is_now else "in its next maintenance window"
    if causes := [word for name, word in _OUTAGES.items() if name in changing]:
        how = "is down until it has failed over" if thing["MultiAZ"] else "is down"
        change.interrupts(f"it {how} while its {' and '.join(causes)} changes, {when}")
    elif bool(thing["BackupRetentionPeriod"]) != bool(after["BackupRetentionPeriod"]):
        change.interrupts(f"turning its backups on or off suspends it for up to some minutes, {when}")
    if thing["PubliclyAccessible"] and not after["PubliclyAccessible"]:
        change.closes(f"Takes the public address off {thing}.", "*")
        change.breaks = "maybe"
    if {*(thing["VpcSecurityGroupIds"] or ())} - {*(after["VpcSecurityGroupIds"] or ())}:
        change.interrupts("it loses the traffic that only its old groups allow", is_sure=False)


def _grown(step: Step, thing: Thing, after: Fields) -> bool:
    """Whether the call grows the storage.

    It refuses a cut, and rounds a small increase in `after` up to a tenth, as RDS does.
    """
    old = thing["AllocatedStorage"] or 0
    new = after.get("AllocatedStorage", old)
    if new < old:
        step.refuse(f"{thing} has {old:,} GiB, and cannot shrink.", thing)
    if new > old:
        after["AllocatedStorage"] = max(new, math.ceil(old * 11 / 10))
        step.twin_errs = after["AllocatedStorage"] != new
        step.way_back_note = "Storage cannot shrink again."
    return bool(new > old)


def _shorten_retention(step: Step, change: Change, days: int) -> None:
    thing = change.thing
    assert issubclass(thing.kind, Server)
    if not days and thing.kind is Cluster:
        step.refuse("a cluster keeps its backups for at least one day.", thing)
    step.refuse_while(
        thing, "needs its backups for", [] if days else replicas(step.world, thing), "Keep at least one day."
    )
    backup = thing.kind.backup
    automated = step.world.find(
        backup,
        lambda each: each[backup.source] == thing.id and each["SnapshotType"] == "automated",
        **{backup.source: thing.id},
    )
    which = f"older than {counted(days, 'day')}" if days else "and turns them off"
    change.loses(
        f"Deletes the automated backups of {thing} {which}.",
        backup.label,
        max(len(automated) - days, 0),
        name="automated backups of",
    )
    step.way_back_note = "The backups that are deleted do not return."


def _publish(change: Change, groups: list[Thing], advice: str = "") -> None:
    summary = f"Gives {change.thing} a public address, guarded only by its security groups.{advice}"
    change.opens(summary, "*", public=True)
    if not (change.before and change.before["PubliclyAccessible"]):
        change.surcharges["the public IPv4 address"] = prices.flat("address")
    expose(change, groups)


@rds.previews("StopDBInstance StopDBCluster")
def stop(step: Step) -> None:
    """Shows what loses it. Refused for a cluster's member, a replica or its source. AWS starts it again after 7
    days."""
    kind = _server(step)
    thing = step.need(kind, step[kind.id_field])
    step.require_status(thing, "available")
    _require_alone(step, thing)
    step.refuse_while(
        thing,
        "is in replication with",
        [*replicas(step.world, thing), *filter(None, [thing["ReplicaOf"]])],
        "It cannot be stopped.",
    )
    change = step.update(thing, f"Stops {thing}, for 7 days at most.", {kind.status: "stopped"})
    change.stops("it takes no connection until it is started")
    if step["DBSnapshotIdentifier"]:
        take_snapshot(step, thing, step["DBSnapshotIdentifier"])
    for member in members(step.world, thing) if kind is Cluster else ():
        step.world.assume(member, DBInstanceStatus="stopped")
    step.undo(step.operation.replace("Stop", "Start"), **{kind.id_field: thing.id})


@rds.previews("StartDBInstance StartDBCluster")
def start(step: Step) -> None:
    """Shows the cost. Refused unless it is stopped."""
    kind = _server(step)
    thing = step.need(kind, step[kind.id_field])
    step.require_status(thing, "stopped", "inaccessible-encryption-credentials-recoverable")
    _require_alone(step, thing)
    step.update(thing, f"Starts {thing}.", {kind.status: "available"})
    for member in members(step.world, thing) if kind is Cluster else ():
        step.world.assume(member, DBInstanceStatus="available")
    step.undo(step.operation.replace("Start", "Stop"), **{kind.id_field: thing.id})


@rds.previews("PromoteReadReplica", plain="PreferredBackupWindow")
def promote(step: Step) -> None:
    """Ends its replication for good. Its backups are then kept for one day, unless the call says otherwise. Refused
    unless it is an available replica."""
    thing, step.twin_errs = step.need(Database, step["DBInstanceIdentifier"]), True  # the copy is no replica
    step.require_status(thing, "available")
    if not thing["ReplicaOf"]:
        step.refuse(f"{thing} is not a read replica.", thing)
    _require_retention(step)
    retention = {"BackupRetentionPeriod": 1} | step.given("BackupRetentionPeriod")
    step.resolved |= retention
    summary = f"Promotes {thing}, cutting it off from {thing['ReplicaOf']}."
    change = step.update(thing, summary, {"ReplicaOf": None} | retention, "irreversible")
    change.interrupts("it restarts, and gets no more changes from its source")
    if (days := retention["BackupRetentionPeriod"]) < (thing["BackupRetentionPeriod"] or 0):
        _shorten_retention(step, change, days)
    step.way_back_note = "A promoted replica cannot follow its source again."


@rds.previews("RebootDBInstance")
def reboot(step: Step) -> None:
    """Shows what may be interrupted. A failover needs a second zone."""
    thing = step.need(Database, step["DBInstanceIdentifier"])
    step.require_status(thing, "available", "incompatible-parameters")
    if step["ForceFailover"] and not thing["MultiAZ"]:
        step.refuse(f"{thing} has no standby to fail over to.", thing)
    step.touch(thing, f"Reboots {thing}.", {"System": ("running", "restarted")}).interrupts(
        "it is down while it restarts"
    )
    step.way_back_note = "It comes back up by itself."


@rds.previews("CreateDBSubnetGroup", plain="DBSubnetGroupDescription Tags", also="rds:AddTagsToResource")
def create_subnet_group(step: Step) -> None:
    """Refused unless its subnets span two zones of one VPC."""
    name, subnets = step["DBSubnetGroupName"].lower(), [step.need(Subnet, each) for each in step["SubnetIds"]]
    step.vacant(SubnetGroup, name)
    if (
        len({each["AvailabilityZone"] or each.id for each in subnets}) < 2
        or len({each["VpcId"] for each in subnets}) > 1
    ):
        step.refuse("it needs subnets in at least two zones, all of one VPC.", *subnets)
    step.create(SubnetGroup, name, {"SubnetIds": sorted({each.id for each in subnets})})
    step.give("DBSubnetGroup.DBSubnetGroupName", name)
    step.undo("DeleteDBSubnetGroup", DBSubnetGroupName=name)


def _require_alone(step: Step, thing: Thing) -> None:
    if thing.kind is Database and thing["DBClusterIdentifier"]:
        step.refuse(f"{thing} is a member of the cluster {thing['DBClusterIdentifier']}. Stop or start that.", thing)


def _require_retention(step: Step) -> None:
    if not 0 <= (step["BackupRetentionPeriod"] or 0) <= 35:
        step.refuse("BackupRetentionPeriod is from 0 to 35 days.")
