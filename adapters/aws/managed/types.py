"""The AWS provider's types of resource: which kind each is, how Terraform deletes one, and what it is billed for."""

from collections.abc import Callable
from typing import Any, NamedTuple

from foreshow.adapters.aws.model import prices
from foreshow.adapters.aws.model.fields import Fields
from foreshow.adapters.aws.services.rds.kinds import Database


class Type(NamedTuple):
    label: str
    id: str  # the setting that has its name or id
    call: str = ""  # that deletes it, if its previewer knows more than that it goes
    params: str = ""  # pairs of `Parameter=setting`. `[]` makes a list of the value


_FINAL = "SkipFinalSnapshot=skip_final_snapshot FinalDBSnapshotIdentifier=final_snapshot_identifier"
_DATABASE = f"{_FINAL} DeleteAutomatedBackups=delete_automated_backups"

# In the order of deletion: what uses a resource or backs it up goes before it.
TYPES = {
    "aws_cloudformation_stack": Type("cloudformation.stack", "name", "cloudformation:DeleteStack", "StackName=name"),
    "aws_db_snapshot": Type(
        "rds.snapshot", "db_snapshot_identifier", "rds:DeleteDBSnapshot", "DBSnapshotIdentifier=db_snapshot_identifier"
    ),
    "aws_db_cluster_snapshot": Type(
        "rds.cluster_snapshot",
        "db_cluster_snapshot_identifier",
        "rds:DeleteDBClusterSnapshot",
        "DBClusterSnapshotIdentifier=db_cluster_snapshot_identifier",
    ),
    "aws_rds_cluster_instance": Type(
        "rds.instance", "identifier", "rds:DeleteDBInstance", "DBInstanceIdentifier=identifier"
    ),
    "aws_db_instance": Type(
        "rds.instance", "identifier", "rds:DeleteDBInstance", f"DBInstanceIdentifier=identifier {_DATABASE}"
    ),
    "aws_rds_cluster": Type(
        "rds.cluster",
        "cluster_identifier",
        "rds:DeleteDBCluster",
        f"DBClusterIdentifier=cluster_identifier {_DATABASE}",
    ),
    "aws_dynamodb_table": Type("dynamodb.table", "name", "dynamodb:DeleteTable", "TableName=name"),
    "aws_autoscaling_group": Type("autoscaling.group", "name"),
    "aws_instance": Type("ec2.instance", "id", "ec2:TerminateInstances", "InstanceIds=id[]"),
    "aws_ami": Type("ec2.image", "id"),
    "aws_ebs_snapshot": Type("ec2.snapshot", "id", "ec2:DeleteSnapshot", "SnapshotId=id"),
    "aws_ebs_volume": Type("ec2.volume", "id", "ec2:DeleteVolume", "VolumeId=id"),
    "aws_ecs_service": Type("ecs.service", "id"),
    "aws_ecs_cluster": Type("ecs.cluster", "name"),
    "aws_ecr_repository": Type(
        "ecr.repository", "name", "ecr:DeleteRepository", "repositoryName=name force=force_delete"
    ),
    "aws_lambda_event_source_mapping": Type("lambda.event_source_mapping", "uuid"),
    "aws_lambda_function": Type(
        "lambda.function", "function_name", "lambda:DeleteFunction", "FunctionName=function_name"
    ),
    "aws_cloudtrail": Type("cloudtrail.trail", "name", "cloudtrail:DeleteTrail", "Name=name"),
    "aws_cloudwatch_log_group": Type("logs.log_group", "name", "logs:DeleteLogGroup", "logGroupName=name"),
    "aws_s3_bucket": Type("s3.bucket", "bucket", "s3:DeleteBucket", "Bucket=bucket"),
    "aws_sns_topic": Type("sns.topic", "arn", "sns:DeleteTopic", "TopicArn=arn"),
    "aws_sqs_queue": Type("sqs.queue", "name", "sqs:DeleteQueue", "QueueUrl=url"),
    "aws_secretsmanager_secret": Type(
        "secretsmanager.secret",
        "name",
        "secretsmanager:DeleteSecret",
        "SecretId=arn RecoveryWindowInDays=recovery_window_in_days",
    ),
    "aws_kms_key": Type(
        "kms.key", "key_id", "kms:ScheduleKeyDeletion", "KeyId=key_id PendingWindowInDays=deletion_window_in_days"
    ),
    **dict.fromkeys(("aws_lb_listener", "aws_alb_listener"), Type("elbv2.listener", "arn")),
    **dict.fromkeys(
        ("aws_lb", "aws_alb"), Type("elbv2.load_balancer", "arn", "elbv2:DeleteLoadBalancer", "LoadBalancerArn=arn")
    ),
    **dict.fromkeys(("aws_lb_target_group", "aws_alb_target_group"), Type("elbv2.target_group", "arn")),
    "aws_nat_gateway": Type("ec2.nat_gateway", "id", "ec2:DeleteNatGateway", "NatGatewayId=id"),
    "aws_eip": Type("ec2.address", "id"),
    "aws_key_pair": Type("ec2.key_pair", "key_name"),
    "aws_route53_zone": Type("route53.hosted_zone", "zone_id"),
    "aws_iam_instance_profile": Type("iam.instance_profile", "name"),
    "aws_iam_role": Type("iam.role", "name"),
    "aws_iam_user": Type("iam.user", "name"),
    "aws_iam_group": Type("iam.group", "name"),
    "aws_iam_policy": Type("iam.policy", "arn"),
    "aws_db_subnet_group": Type("rds.subnet_group", "name"),
    "aws_security_group": Type("ec2.security_group", "id"),
    "aws_internet_gateway": Type("ec2.internet_gateway", "id"),
    "aws_subnet": Type("ec2.subnet", "id"),
    "aws_vpc": Type("ec2.vpc", "id"),
}


def deleting(kind: Type, values: Fields) -> Fields:
    """Return the parameters with which the provider deletes a resource."""
    pairs = (each.split("=") for each in kind.params.split())
    params = {name: [values[e[:-2]]] if e.endswith("[]") else values.get(e) for name, e in pairs}
    if params.get("SkipFinalSnapshot"):
        del params["FinalDBSnapshotIdentifier"]
    if params.get("RecoveryWindowInDays") == 0:
        params |= {"RecoveryWindowInDays": None, "ForceDeleteWithoutRecovery": True}
    return {name: value for name, value in params.items() if value not in (None, "")}


def _database(values: Fields) -> prices.Bill | None:
    facts = {
        "Engine": values["engine"],
        "EngineVersion": values.get("engine_version"),
        "DBInstanceClass": values["instance_class"],
    }
    running = prices.database(values["engine"], values["instance_class"])
    running += Database.extended_support(facts | {"EngineLifecycleSupport": values.get("engine_lifecycle_support")})
    stored = (
        prices.Bill() if values.get("cluster_identifier") else prices.storage("rds", values.get("allocated_storage"))
    )
    if stored is None or values.get("storage_type") in ("io1", "io2") or (values.get("iops") or 0) > 3000:
        return None
    return (running + stored) * (2 if values.get("multi_az") else 1)


def _volume(values: Fields, prefix: str = "") -> prices.Bill | None:
    kind, size = values.get(f"{prefix}type") or "gp2", values.get(f"{prefix}size")
    return prices.volume(kind, size, values.get("iops"), values.get("throughput"))


def _instance(values: Fields) -> prices.Bill | None:
    disks = [
        _volume(each, "volume_")
        for name in ("root_block_device", "ebs_block_device")
        for each in values.get(name) or ()
    ]
    return None if None in disks else sum(filter(None, disks), prices.instance(values["instance_type"]))


def _table(values: Fields) -> prices.Bill | None:
    every = [values, *(values.get("global_secondary_index") or ())]
    reads, writes = (sum(each.get(f"{name}_capacity") or 0 for each in every) for name in ("read", "write"))
    return prices.flat("read_unit") * reads + prices.flat("write_unit") * writes if reads else None


def _flat(item: str) -> Callable[[Any], prices.Bill]:
    return lambda _: prices.flat(item)


BILLS: dict[str, Callable[[Fields], prices.Bill | None]] = {
    **dict.fromkeys(("aws_db_instance", "aws_rds_cluster_instance"), _database),
    **dict.fromkeys(("aws_lb", "aws_alb"), _flat("balancer")),
    "aws_instance": _instance,
    "aws_ebs_volume": _volume,
    "aws_dynamodb_table": _table,
    "aws_nat_gateway": _flat("nat_gateway"),
    "aws_eip": _flat("address"),
    "aws_secretsmanager_secret": _flat("secret"),
}
