"""RDS's kinds of resource. The previewers are in the modules beside this one."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Any, ClassVar

from foreshow.adapters.aws.model import prices
from foreshow.adapters.aws.model.fields import ApiCall, Fields, host, tags_of
from foreshow.adapters.aws.model.registry import Service, link
from foreshow.adapters.aws.model.resource import Kind, Thing, World, given, present, tag_list

Service(
    "rds",
    "DescribeDBInstances DescribeDBClusters DescribeDBSnapshots DescribeDBClusterSnapshots DescribeDBSubnetGroups "
    "DescribeDBSnapshotAttributes DescribeDBClusterSnapshotAttributes",
)

# It serves as usual through these, and passes into them by itself.
_ROUTINE = "backing-up storage-optimization configuring-enhanced-monitoring configuring-log-exports".split()
_LOGIN = {"MasterUsername": "twin", "MasterUserPassword": "twin-password"}


class RdsKind(Kind):
    passing = (
        "creating deleting modifying starting stopping rebooting renaming upgrading copying "
        "resetting-master-credentials"
    )
    lag = timedelta(seconds=20)

    @classmethod
    def of(cls, world: World, item: Fields, **state: Any) -> Thing:
        status = "available" if item.get(cls.status) in _ROUTINE else item.get(cls.status)
        return super().of(world, item | {cls.status: status}, Tags=tags_of(item.get("TagList")), **state)


class Server(RdsKind):
    """What instances and clusters share."""

    backup: ClassVar[type["Backup"]]

    @classmethod
    def of(cls, world: World, item: Fields, **state: Any) -> Thing:
        groups = (each for each in item.get("VpcSecurityGroups", ()) if each.get("Status") != "removing")
        own = {"VpcSecurityGroupIds": sorted(each["VpcSecurityGroupId"] for each in groups)}
        own_flags = {name: bool(item.get(name)) for name in ("DeletionProtection", "PubliclyAccessible")}
        return super().of(world, item, **own, **own_flags, **state)


class Backup(RdsKind):
    billed, status = "by use", "Status"
    source: ClassVar[str]  # the field that names what it is of

    @classmethod
    def read(cls, world: World, given: str) -> Thing | None:
        return super().read(world, given.partition("snapshot:")[2] or given)

    @classmethod
    def shared_with(cls, world: World, thing: Thing) -> list[str]:
        stem = cls.id_field.removesuffix("Identifier")
        said = world.call(f"rds:Describe{stem}Attributes", **{cls.id_field: thing.id})
        attributes = said.get(f"{stem}AttributesResult", {}).get(f"{stem}Attributes", ())
        return sorted(
            who for each in attributes if each["AttributeName"] == "restore" for who in each["AttributeValues"]
        )

    @classmethod
    def for_twin(cls, thing: Thing) -> list[ApiCall]:
        stem, source = cls.id_field.removesuffix("Identifier"), {cls.source: f"twin-{abs(hash(thing.id))}"}
        server = Database if cls is Snapshot else Cluster
        stand_in = Thing(
            server, source[cls.source], thing.region, {"Engine": "postgres" if cls is Snapshot else "aurora-postgresql"}
        )
        return [*server.for_twin(stand_in), (f"rds:Create{stem}", {cls.id_field: thing.id.replace(":", "-"), **source})]


class Snapshot(Backup):
    label, noun, source = "rds.snapshot", "database snapshot", "DBInstanceIdentifier"
    listing, selector = ("rds:DescribeDBSnapshots", "DBSnapshots"), "DBSnapshotIdentifier"
    id_field, arn_field, binds = selector, "DBSnapshotArn", "DBInstanceIdentifier SnapshotType"
    parts = {"SharedWith": lambda *at: Snapshot.shared_with(*at)}


class ClusterSnapshot(Backup):
    label, noun, source = "rds.cluster_snapshot", "cluster snapshot", "DBClusterIdentifier"
    listing, selector = ("rds:DescribeDBClusterSnapshots", "DBClusterSnapshots"), "DBClusterSnapshotIdentifier"
    id_field, arn_field, binds = selector, "DBClusterSnapshotArn", "DBClusterIdentifier SnapshotType"
    parts = {"SharedWith": lambda *at: ClusterSnapshot.shared_with(*at)}


class Database(Server):
    label, noun, in_stack = "rds.instance", "database", "AWS::RDS::DBInstance"
    backup, billed = Snapshot, "by time"
    listing, selector, status = ("rds:DescribeDBInstances", "DBInstances"), "DBInstanceIdentifier", "DBInstanceStatus"
    id_field, arn_field = selector, "DBInstanceArn"
    binds = "Engine DBInstanceClass AllocatedStorage MultiAZ BackupRetentionPeriod DBInstanceStatus DbiResourceId"

    @classmethod
    def parse(cls, world: World, item: Fields) -> Thing:
        pending = given(item.get("PendingModifiedValues", {}), DEFERRED)
        return cls.of(
            world,
            item
            | pending
            | {"Pending": _waiting(item), "DBSubnetGroupName": item.get("DBSubnetGroup", {}).get("DBSubnetGroupName")},
            DBClusterIdentifier=item.get("DBClusterIdentifier") or None,
            ReplicaOf=item.get("ReadReplicaSourceDBInstanceIdentifier")
            or item.get("ReadReplicaSourceDBClusterIdentifier")
            or None,
        )

    @classmethod
    def aliases(cls, thing: Thing) -> list[str | None]:
        return [host((thing["Endpoint"] or {}).get("Address"))]

    @classmethod
    def monthly(cls, thing: Thing) -> prices.Bill | None:
        running = prices.database(thing["Engine"], thing["DBInstanceClass"])
        stored = prices.Bill() if thing["DBClusterIdentifier"] else prices.storage("rds", thing["AllocatedStorage"])
        kind = thing["StorageType"] or ("io1" if thing["Iops"] else "gp3")
        included = 12_000 if (thing["AllocatedStorage"] or 0) >= 400 else 3000
        if stored is None or kind in ("io1", "io2", "aurora-iopt1") or (thing["Iops"] or 0) > included:
            return None
        running += cls.extended_support(thing)
        return (stored + (prices.Bill() if thing[cls.status] == "stopped" else running)) * (
            2 if thing["MultiAZ"] else 1
        )

    @classmethod
    def extended_support(cls, thing: Thing | Fields) -> prices.Bill:
        """Return a month of Extended Support, which RDS bills for an old version unless told not to."""
        facts = given(thing, "Engine EngineVersion DBInstanceClass EngineLifecycleSupport")
        if facts.get("EngineLifecycleSupport", "").endswith("disabled"):
            return prices.Bill()
        engine, version, size = (facts.get(name) for name in ("Engine", "EngineVersion", "DBInstanceClass"))
        return prices.extended_support(engine, version, size, datetime.now(UTC).date())

    @classmethod
    def parents(cls, thing: Thing) -> list[tuple[str, str]]:
        return [("rds.cluster", thing["DBClusterIdentifier"])]

    @classmethod
    def for_twin(cls, thing: Thing) -> list[ApiCall]:
        made = {"DBInstanceIdentifier": thing.id, "DBInstanceClass": "db.t3.micro"} | tag_list(thing)
        made |= given(thing, "Engine DBInstanceClass DBClusterIdentifier")
        if not thing["DBClusterIdentifier"]:
            made |= _LOGIN | {"AllocatedStorage": 20} | given(thing, "AllocatedStorage BackupRetentionPeriod MultiAZ")
        stop = [("rds:StopDBInstance", {cls.id_field: thing.id})] if thing[cls.status] == "stopped" else []
        return [("rds:CreateDBInstance", made), *stop]


# Without ApplyImmediately these wait for the maintenance window. A database is read as it will be after that.
DEFERRED = "DBInstanceClass AllocatedStorage MultiAZ BackupRetentionPeriod EngineVersion StorageType Iops"


def _waiting(item: Fields) -> list[str]:
    """Return the names of the changes that the next ApplyImmediately sets off. A password never waits for that."""
    pending = item.get("PendingModifiedValues", {})
    return sorted(given(pending, " ".join(pending.keys() - {"MasterUserPassword", "PendingCloudwatchLogsExports"})))


class Cluster(Server):
    label, noun, in_stack, backup, billed = (
        "rds.cluster",
        "database cluster",
        "AWS::RDS::DBCluster",
        ClusterSnapshot,
        "by use",
    )
    listing, selector, status = ("rds:DescribeDBClusters", "DBClusters"), "DBClusterIdentifier", "Status"
    id_field, arn_field, binds = selector, "DBClusterArn", "Engine BackupRetentionPeriod Status DbClusterResourceId"

    @classmethod
    def parse(cls, world: World, item: Fields) -> Thing:
        return cls.of(world, item | {"Pending": _waiting(item), "DBSubnetGroupName": item.get("DBSubnetGroup")})

    @classmethod
    def aliases(cls, thing: Thing) -> Iterable[str | None]:
        return map(host, (thing["Endpoint"], thing["ReaderEndpoint"], *(thing["CustomEndpoints"] or ())))

    @classmethod
    def for_twin(cls, thing: Thing) -> list[ApiCall]:
        made = {cls.id_field: thing.id, "Engine": thing["Engine"], **_LOGIN, **tag_list(thing)}
        stop = [("rds:StopDBCluster", {cls.id_field: thing.id})] if thing[cls.status] == "stopped" else []
        return [("rds:CreateDBCluster", made), *stop]


class SubnetGroup(Kind):
    label, noun, in_stack = "rds.subnet_group", "database subnet group", "AWS::RDS::DBSubnetGroup"
    listing, selector = ("rds:DescribeDBSubnetGroups", "DBSubnetGroups"), "DBSubnetGroupName"
    id_field, arn_field = selector, "DBSubnetGroupArn"

    @classmethod
    def parse(cls, world: World, item: Fields) -> Thing:
        return cls.of(world, item, SubnetIds=sorted(each["SubnetIdentifier"] for each in item.get("Subnets", ())))

    @classmethod
    def parents(cls, thing: Thing) -> list[tuple[str, str]]:
        return [("ec2.subnet", each) for each in thing["SubnetIds"]]

    @classmethod
    def recreate(cls, thing: Thing) -> list[ApiCall]:
        described = {"DBSubnetGroupDescription": thing["DBSubnetGroupDescription"] or thing.id}
        return [("rds:CreateDBSubnetGroup", {cls.id_field: thing.id, "SubnetIds": thing["SubnetIds"], **described})]


def members(world: World, cluster: Thing) -> list[Thing]:
    return world.find(Database, lambda each: each["DBClusterIdentifier"] == cluster.id)


def replicas(world: World, source: Thing) -> list[Thing]:
    return world.find(Database, lambda each: each["ReplicaOf"] in source.names)


for _kind in (Database, Cluster):
    link(_kind, "is a member of", "ec2.security_group", by="VpcSecurityGroupIds")
    link(_kind, "is placed by", "rds.subnet_group", by="DBSubnetGroupName")
for _stored in (Database, Cluster, Snapshot, ClusterSnapshot):
    link(_stored, "is encrypted with", "kms.key", by="KmsKeyId")
link(Database, "follows", "rds.instance", find=replicas, harm="part")
link(Database, "is a member of", "rds.cluster", find=members)
link(
    Cluster,
    "is served by",
    "rds.instance",
    find=lambda world, one: present([world.look(Cluster, one["DBClusterIdentifier"])]),
    harm="maybe",
)
link(SubnetGroup, "lists", "ec2.subnet", by="SubnetIds", harm="maybe")
