"""Every previewer, through the whole loop. `ops` fails a plan that the twin doubts, or that ends unlike its preview."""

import dataclasses
import json
from pathlib import Path

import pytest

from foreshow.adapters.aws import services
from foreshow.adapters.aws.model import registry, resource
from tests.support.aws import (
    ACCOUNT,
    blob,
    call,
    code,
    effects,
    error,
    monthly,
    names,
    policy,
    port,
    record,
    ref,
    trust,
)
from tests.support.daemon import codes

OTHER = "999999999999"


def public(plan):
    return [each["summary"] for each in effects(plan, "access", public=True)]


def test_every_previewer_is_tried_and_documented():
    tried = "".join(each.read_text() for each in Path(__file__).parent.glob("test_*.py"))
    assert [
        name for name, each in services.PREVIEWERS.items() if f'"{name}"' not in tried or not each.apply.__doc__
    ] == []
    assert set(registry.LINKS) <= set(resource.KINDS)


def test_a_bucket_from_start_to_end(ops, live):
    tags = {"TagSet": [{"Key": "team", "Value": "data"}]}
    plan = ops.run(
        call("s3:CreateBucket", Bucket="data"),
        call("s3:PutBucketTagging", Bucket="data", Tagging=tags),
        call("s3:PutObject", Bucket="data", Key="a", Body="abc"),
        call("s3:CopyObject", Bucket="data", Key="b", CopySource="data/a"),
        call("s3:PutObject", Bucket="data", Key="a", Body=blob(b"\x00\x01")),
    )
    assert [each["bytes"] for each in effects(plan, change="delete")] == [3]
    assert live.s3.get_object(Bucket="data", Key="a")["Body"].read() == b"\x00\x01"
    ops.there_and_back(call("s3:DeleteBucketTagging", Bucket="data"))
    some = call("s3:DeleteObjects", Bucket="data", Delete={"Objects": [{"Key": "a"}, {"Key": "never"}]})
    assert "1 object" in ops.refusal(some, call("s3:DeleteBucket", Bucket="data"))
    plan = ops.run(some, call("s3:DeleteObject", Bucket="data", Key="b"), call("s3:DeleteBucket", Bucket="data"))
    assert names(plan, change="delete") == ["a", "b", "data"]
    assert effects(plan, id="data")[0]["facts"]["tags"] == {"team": "data"}


def test_many_versions_are_named_one_by_one(ops, live):
    versions = live.bucket(versioned=True, **{f"logs/{n}": b"12" for n in range(30)})
    hide = call("s3:DeleteObjects", Bucket="data", Delete={"Objects": [{"Key": key} for key in versions]})
    ops.there_and_back(hide)
    assert live.s3.list_objects_v2(Bucket="data")["KeyCount"] == 30
    named = [{"Key": key, "VersionId": version} for key, version in versions.items()]
    plan = ops.run(call("s3:DeleteObjects", Bucket="data", Delete={"Objects": named}))
    assert {each["facts"]["version_id"] for each in effects(plan, reversibility="irreversible")} == {*versions.values()}
    ops.there_and_back(call("s3:PutObject", Bucket="data", Key="new", Body="x"))


def test_opening_a_bucket(ops, live):
    live.bucket(a=b"x")
    everyone = call("s3:PutBucketPolicy", Bucket="data", Policy=policy(resource="arn:aws:s3:::data/*", principal="*"))
    assert "anyone on the internet" in public(ops.there_and_back(everyone))[0]
    assert public(ops.there_and_back(call("s3:PutBucketAcl", Bucket="data", ACL="public-read")))
    assert public(ops.there_and_back(call("s3:PutObjectAcl", Bucket="data", Key="a", ACL="authenticated-read")))
    ops.run(
        everyone,
        call("s3:PutPublicAccessBlock", Bucket="data", PublicAccessBlockConfiguration={"RestrictPublicBuckets": True}),
    )
    assert public(ops.there_and_back(call("s3:DeletePublicAccessBlock", Bucket="data")))
    assert not public(ops.there_and_back(call("s3:DeleteBucketPolicy", Bucket="data")))
    ops.there_and_back(call("s3:PutBucketVersioning", Bucket="data", VersioningConfiguration={"Status": "Enabled"}))
    assert effects(ops.run(call("s3:DeleteBucketLifecycle", Bucket="data")))[0]["facts"]["unchanged"]


def test_a_network_is_built_and_taken_down_by_reference(ops, live):
    vpc, subnet, gateway = (
        ref("vpc", "Vpc.VpcId"),
        ref("subnet", "Subnet.SubnetId"),
        ref("igw", "InternetGateway.InternetGatewayId"),
    )
    group, instance = ref("group", "GroupId"), ref("host", "Instances[0].InstanceId")
    plan = ops.run(
        call("ec2:CreateVpc", "vpc", CidrBlock="10.1.0.0/16"),
        call("ec2:CreateSubnet", "subnet", VpcId=vpc, CidrBlock="10.1.1.0/24", AvailabilityZone="us-east-1a"),
        call("ec2:CreateInternetGateway", "igw"),
        call("ec2:AttachInternetGateway", InternetGatewayId=gateway, VpcId=vpc),
        call("ec2:CreateSecurityGroup", "group", GroupName="web", Description="Web", VpcId=vpc),
        call(
            "ec2:AuthorizeSecurityGroupIngress",
            GroupId=group,
            IpProtocol="tcp",
            FromPort=443,
            ToPort=443,
            CidrIp="0.0.0.0/0",
        ),
        call(
            "ec2:RunInstances",
            "host",
            ImageId="ami-12345678",
            InstanceType="t3.micro",
            MinCount=1,
            MaxCount=1,
            SubnetId=subnet,
            SecurityGroupIds=[group],
        ),
        call("ec2:CreateTags", Resources=[instance], Tags=[{"Key": "Name", "Value": "web"}]),
        call("ec2:AllocateAddress", "ip"),
        call("ec2:AssociateAddress", AllocationId=ref("ip", "AllocationId"), InstanceId=instance),
    )
    assert "{{" not in json.dumps(plan["receipt"]["did"])
    assert monthly(plan) == 759 + 365
    made = {each["type"]: each["id"] for each in effects(plan, change="create")}
    assert made["ec2.instance"] in ops.refusal(call("ec2:DeleteSubnet", SubnetId=made["ec2.subnet"]))
    address = live.ec2.describe_addresses()["Addresses"][0]
    plan = ops.run(
        call("ec2:DisassociateAddress", AssociationId=address["AssociationId"]),
        call("ec2:ReleaseAddress", AllocationId=address["AllocationId"]),
        call("ec2:TerminateInstances", InstanceIds=[made["ec2.instance"]]),
        call("ec2:DetachInternetGateway", InternetGatewayId=made["ec2.internet_gateway"], VpcId=made["ec2.vpc"]),
        call("ec2:DeleteInternetGateway", InternetGatewayId=made["ec2.internet_gateway"]),
        call("ec2:DeleteSecurityGroup", GroupId=made["ec2.security_group"]),
        call("ec2:DeleteSubnet", SubnetId=made["ec2.subnet"]),
        call("ec2:DeleteVpc", VpcId=made["ec2.vpc"]),
    )
    assert {*made.values()} <= {each["id"] for each in effects(plan, change="delete")}


def test_a_group_comes_back_with_its_rules(ops, live):
    group = live.group()
    ops.run(call("ec2:AuthorizeSecurityGroupIngress", GroupName="web", IpPermissions=port(22, "10.0.0.0/8")))
    assert "already" in ops.refusal(
        call("ec2:AuthorizeSecurityGroupIngress", GroupId=group, IpPermissions=port(22, "10.0.0.0/8"))
    )
    ops.there_and_back(call("ec2:AuthorizeSecurityGroupEgress", GroupId=group, IpPermissions=port(25)))
    ops.there_and_back(
        call(
            "ec2:RevokeSecurityGroupEgress",
            GroupId=group,
            IpPermissions=[{"IpProtocol": "-1", "IpRanges": [{"CidrIp": "0.0.0.0/0"}]}],
        )
    )
    ops.there_and_back(call("ec2:DeleteSecurityGroup", GroupId=group))
    (again,) = live.ec2.describe_security_groups(GroupNames=["web"])["SecurityGroups"]
    assert (again["GroupId"] != group, again["IpPermissions"][0]["FromPort"]) == (True, 22)
    instance = live.instance(SecurityGroupIds=[again["GroupId"]])
    plan = ops.there_and_back(
        call("ec2:RevokeSecurityGroupIngress", GroupId=again["GroupId"], IpPermissions=port(22, "10.0.0.0/8"))
    )
    assert names(plan, "breakage") == [instance]


@pytest.mark.parametrize(("cidr", "is_public"), [("0.0.0.0/1", True), ("10.0.0.0/8", False), ("203.0.113.7/32", False)])
def test_what_counts_as_an_open_port(ops, live, cidr, is_public):
    plan = ops.preview(call("ec2:AuthorizeSecurityGroupIngress", GroupId=live.group(), IpPermissions=port(22, cidr)))
    assert [each["public"] for each in effects(plan, "access")] == [is_public]


def test_resizing_an_instance(ops, live):
    instance = live.instance(
        TagSpecifications=[{"ResourceType": "instance", "Tags": [{"Key": "env", "Value": "prod"}]}]
    )
    resize = call("ec2:ModifyInstanceAttribute", InstanceId=instance, InstanceType={"Value": "m5.large"})
    assert "stopped" in ops.refusal(resize)
    plan = ops.there_and_back(
        call("ec2:StopInstances", InstanceIds=[instance]), resize, call("ec2:StartInstances", InstanceIds=[instance])
    )
    assert monthly(plan) == 7008 - 759
    ops.there_and_back(call("ec2:ModifyInstanceAttribute", InstanceId=instance, DisableApiTermination={"Value": True}))
    ops.there_and_back(call("ec2:DeleteTags", Resources=[instance], Tags=[{"Key": "env"}]))
    assert effects(ops.run(call("ec2:RebootInstances", InstanceIds=[instance])))[0]["basis"] == "acknowledged"


def test_a_type_that_is_not_in_the_table_is_unpriced(ops, live):
    plan = ops.preview(
        call("ec2:RunInstances", ImageId="ami-12345678", InstanceType="u-6tb1.112xlarge", MinCount=1, MaxCount=1)
    )
    assert ["public IPv4" in each["summary"] for each in effects(plan, "money")] == [True]
    assert [each["may_hide"] for each in effects(plan, "unknown") if "unpriced" in each["summary"]] == [["money"]]


def test_volumes_and_snapshots(ops, live):
    instance = live.instance(Placement={"AvailabilityZone": "us-east-1a"})
    new = ref("disk", "VolumeId")
    plan = ops.run(
        call("ec2:CreateVolume", "disk", Size=100, VolumeType="gp3", AvailabilityZone="us-east-1a"),
        call("ec2:AttachVolume", VolumeId=new, InstanceId=instance, Device="/dev/sdf"),
        call("ec2:CreateSnapshot", VolumeId=new),
        call("ec2:ModifyVolume", VolumeId=new, Size=200),
    )
    assert monthly(plan) == 1600 + 500  # the volume, and the snapshot at most
    volume, snapshot = (each["id"] for each in effects(plan, change="create"))
    assert "shrink" in ops.refusal(call("ec2:ModifyVolume", VolumeId=volume, Size=10))
    share = {"SnapshotId": snapshot, "Attribute": "createVolumePermission", "OperationType": "add"}
    assert public(ops.there_and_back(call("ec2:ModifySnapshotAttribute", **share, GroupNames=["all"])))
    assert (
        effects(ops.preview(call("ec2:ModifySnapshotAttribute", **share, UserIds=[OTHER])), "access")[0]["grantee"]
        == OTHER
    )
    plan = ops.run(call("ec2:DetachVolume", VolumeId=volume), call("ec2:DeleteVolume", VolumeId=volume))
    assert (names(plan, "breakage"), effects(plan, change="delete")[0]["facts"]["backups_left"]) == ([instance], 1)
    assert plan["receipt"]["steps"][1]["way_back"]["steps"][0]["params"]["params"]["SnapshotId"] == snapshot
    assert "last_backup" in codes(ops.run(call("ec2:DeleteSnapshot", SnapshotId=snapshot)))
    image = live.ec2.create_image(InstanceId=instance, Name="golden")["ImageId"]
    assert names(ops.run(call("ec2:DeregisterImage", ImageId=image)), change="delete") == ["golden"]


def test_a_database_from_start_to_end(ops, live):
    vpc, subnets = live.network()
    group, which = live.group(VpcId=vpc), {"DBInstanceIdentifier": "orders"}
    live.ec2.authorize_security_group_ingress(GroupId=group, IpPermissions=port(5432))
    like = {
        "Engine": "postgres",
        "DBInstanceClass": "db.m5.large",
        "AllocatedStorage": 100,
        "VpcSecurityGroupIds": [group],
    }
    login = {"MasterUsername": "root", "MasterUserPassword": "not-a-secret"}
    plan = ops.run(
        call("rds:CreateDBSubnetGroup", DBSubnetGroupName="data", DBSubnetGroupDescription="Data", SubnetIds=subnets),
        call("rds:CreateDBInstance", **which, **like, **login, DBSubnetGroupName="data", PubliclyAccessible=False),
        call("rds:CreateDBSnapshot", **which, DBSnapshotIdentifier="first"),
    )
    assert monthly(plan) == 12994 + 1150
    assert "orders" in ops.refusal(call("rds:DeleteDBSubnetGroup", DBSubnetGroupName="data"))
    assert "5432" in "".join(public(ops.there_and_back(call("rds:ModifyDBInstance", **which, PubliclyAccessible=True))))
    assert (
        monthly(
            ops.there_and_back(
                call("rds:ModifyDBInstance", **which, DBInstanceClass="db.m5.xlarge", ApplyImmediately=True)
            )
        )
        == 12994
    )
    assert "shrink" in ops.refusal(call("rds:ModifyDBInstance", **which, AllocatedStorage=50))
    ops.run(
        call("rds:StopDBInstance", **which), call("rds:StartDBInstance", **which), call("rds:RebootDBInstance", **which)
    )
    share = call(
        "rds:ModifyDBSnapshotAttribute", DBSnapshotIdentifier="first", AttributeName="restore", ValuesToAdd=["all"]
    )
    assert public(ops.there_and_back(share))
    ops.there_and_back(
        call("rds:RestoreDBInstanceFromDBSnapshot", DBInstanceIdentifier="copy", DBSnapshotIdentifier="first")
    )
    plan = ops.run(
        call("rds:DeleteDBInstance", **which, SkipFinalSnapshot=True),
        call("rds:DeleteDBSnapshot", DBSnapshotIdentifier="first"),
        call("rds:DeleteDBSubnetGroup", DBSubnetGroupName="data"),
    )
    assert [each["facts"]["backups_left"] for each in effects(plan) if "backups_left" in each["facts"]] == [1, 0]


def test_a_cluster_from_start_to_end(ops, live):
    which, saved = {"DBClusterIdentifier": "shop"}, {"DBClusterSnapshotIdentifier": "first"}
    ops.run(
        call(
            "rds:CreateDBCluster",
            **which,
            Engine="aurora-postgresql",
            MasterUsername="root",
            MasterUserPassword="not-a-secret",
        ),
        call("rds:CreateDBClusterSnapshot", **which, **saved),
        call("rds:StopDBCluster", **which),
        call("rds:StartDBCluster", **which),
    )
    ops.there_and_back(call("rds:ModifyDBCluster", **which, DeletionProtection=True))
    plan = ops.there_and_back(
        call("rds:ModifyDBClusterSnapshotAttribute", **saved, AttributeName="restore", ValuesToAdd=[OTHER])
    )
    assert effects(plan, "access")[0]["facts"]["other_account"]
    ops.run(
        call("rds:DeleteDBCluster", **which, SkipFinalSnapshot=True),
        call(
            "rds:RestoreDBClusterFromSnapshot",
            DBClusterIdentifier="copy",
            SnapshotIdentifier="first",
            Engine="aurora-postgresql",
        ),
        call("rds:DeleteDBClusterSnapshot", **saved),
    )


@pytest.mark.parametrize(
    ("word", "calls"),
    [
        (
            "User",
            [
                "iam:CreateUser",
                "iam:AttachUserPolicy",
                "iam:PutUserPolicy",
                "iam:DetachUserPolicy",
                "iam:DeleteUserPolicy",
                "iam:DeleteUser",
            ],
        ),
        (
            "Group",
            [
                "iam:CreateGroup",
                "iam:AttachGroupPolicy",
                "iam:PutGroupPolicy",
                "iam:DetachGroupPolicy",
                "iam:DeleteGroupPolicy",
                "iam:DeleteGroup",
            ],
        ),
        (
            "Role",
            [
                "iam:CreateRole",
                "iam:AttachRolePolicy",
                "iam:PutRolePolicy",
                "iam:DetachRolePolicy",
                "iam:DeleteRolePolicy",
                "iam:DeleteRole",
            ],
        ),
    ],
)
def test_an_identity_gains_only_what_it_lacked(ops, live, word, calls):
    create, attach, put, detach, remove, delete = calls
    who, arn = {f"{word}Name": "deploy"}, f"arn:aws:iam::{ACCOUNT}:policy/storage"
    plan = ops.run(
        call(create, **who, **({"AssumeRolePolicyDocument": trust()} if word == "Role" else {})),
        call("iam:CreatePolicy", "made", PolicyName="storage", PolicyDocument=policy("s3:*")),
        call(attach, "wide", **who, PolicyArn=ref("made", "Policy.Arn")),
        call(put, "within", **who, PolicyName="reads", PolicyDocument=policy("s3:GetObject")),
    )
    assert effects(plan, "access", step="wide")[0]["facts"]["actions"] == ["s3:*"]
    assert not effects(plan, "access", step="within")
    assert "administrator_access" in codes(
        ops.there_and_back(call(put, **who, PolicyName="reads", PolicyDocument=policy("*")))
    )
    assert "storage" in ops.refusal(call(delete, **who))
    ops.there_and_back(
        call(detach, **who, PolicyArn=arn),
        call(remove, **who, PolicyName="reads"),
        call(delete, **who),
        call("iam:DeletePolicy", PolicyArn=arn),
    )


def test_a_groups_members_lose_what_it_loses(ops, live):
    live.iam.create_group(GroupName="ops")
    live.iam.put_group_policy(GroupName="ops", PolicyName="all", PolicyDocument=policy("ec2:*"))
    live.iam.create_user(UserName="kim")
    assert effects(ops.run(call("iam:AddUserToGroup", GroupName="ops", UserName="kim")), "access")[0]["facts"][
        "actions"
    ] == ["ec2:*"]
    assert names(ops.preview(call("iam:DeleteGroupPolicy", GroupName="ops", PolicyName="all")), "breakage") == ["kim"]
    assert "kim" in ops.refusal(call("iam:DeleteGroup", GroupName="ops"))
    ops.there_and_back(call("iam:RemoveUserFromGroup", GroupName="ops", UserName="kim"))


def test_a_new_policy_version_reaches_every_holder(ops, live):
    live.role()
    arn = live.iam.create_policy(PolicyName="reads", PolicyDocument=policy())["Policy"]["Arn"]
    live.iam.attach_role_policy(RoleName="worker", PolicyArn=arn)
    plan = ops.there_and_back(
        call("iam:CreatePolicyVersion", PolicyArn=arn, PolicyDocument=policy("s3:*"), SetAsDefault=True)
    )
    assert [each["grantee"] for each in effects(plan, "access")] == [f"arn:aws:iam::{ACCOUNT}:role/worker"]
    assert "default" in ops.refusal(call("iam:DeletePolicyVersion", PolicyArn=arn, VersionId="v1"))
    assert "v7" in ops.refusal(call("iam:SetDefaultPolicyVersion", PolicyArn=arn, VersionId="v7"))
    plan = ops.there_and_back(
        call(
            "iam:UpdateAssumeRolePolicy",
            RoleName="worker",
            PolicyDocument=policy("sts:AssumeRole", None, {"AWS": OTHER}),
        )
    )
    assert OTHER in effects(plan, "access")[0]["summary"]


def test_keys_passwords_and_profiles(ops, live):
    live.iam.create_user(UserName="kim")
    key = {"UserName": "kim", "AccessKeyId": ref("key", "AccessKey.AccessKeyId")}
    plan = ops.run(
        call("iam:CreateAccessKey", "key", UserName="kim"),
        call("iam:CreateLoginProfile", UserName="kim", Password="correct-horse"),
        call("iam:UpdateAccessKey", **key, Status="Inactive"),
        call("iam:DeleteAccessKey", **key),
        call("iam:DeleteLoginProfile", UserName="kim"),
    )
    assert names(plan, "breakage") == ["kim"]
    live.role()
    both = {"InstanceProfileName": "hosts", "RoleName": "worker"}
    ops.run(
        call("iam:CreateInstanceProfile", InstanceProfileName="hosts"), call("iam:AddRoleToInstanceProfile", **both)
    )
    instance = live.instance(IamInstanceProfile={"Name": "hosts"})
    plan = ops.there_and_back(
        call("iam:RemoveRoleFromInstanceProfile", **both),
        call("iam:DeleteInstanceProfile", InstanceProfileName="hosts"),
    )
    assert instance in names(plan, "breakage")


def test_queues(ops, live):
    url = ref("made", "QueueUrl")
    ops.run(
        call(
            "sqs:CreateQueue", "made", QueueName="orders", Attributes={"VisibilityTimeout": "45"}, tags={"team": "shop"}
        ),
        call("sqs:SetQueueAttributes", QueueUrl=url, Attributes={"DelaySeconds": "5"}),
    )
    url = live.sqs.get_queue_url(QueueName="orders")["QueueUrl"]
    assert public(
        ops.there_and_back(
            call(
                "sqs:SetQueueAttributes", QueueUrl=url, Attributes={"Policy": policy("sqs:SendMessage", principal="*")}
            )
        )
    )
    assert "43,200" in ops.refusal(
        call("sqs:SetQueueAttributes", QueueUrl=url, Attributes={"VisibilityTimeout": "99999"})
    )
    assert effects(ops.run(call("sqs:CreateQueue", QueueName="orders")))[0]["facts"]["unchanged"]


def test_topics(ops, live):
    topic = ref("made", "TopicArn")
    plan = ops.run(
        call("sns:CreateTopic", "made", Name="news"),
        call("sns:Subscribe", TopicArn=topic, Protocol="sqs", Endpoint=live.queue()[1]),
    )
    topic, subscription = (each["id"] for each in effects(plan, change="create"))
    assert names(ops.there_and_back(call("sns:Unsubscribe", SubscriptionArn=subscription)), "breakage") == ["orders"]
    assert public(
        ops.there_and_back(
            call(
                "sns:SetTopicAttributes",
                TopicArn=topic,
                AttributeName="Policy",
                AttributeValue=policy("sns:Publish", topic, "*"),
            )
        )
    )
    plan = ops.preview(call("sns:Subscribe", TopicArn=topic, Protocol="email", Endpoint="kim@elsewhere.example"))
    assert effects(plan, "message")[0]["recipients"][0]["address"] == "kim@elsewhere.example"


def test_functions(ops, live):
    which, (_, queue) = {"FunctionName": "mailer"}, live.queue()
    made = {
        "Runtime": "python3.12",
        "Handler": "main.run",
        "Code": {"ZipFile": blob(code())},
        "Environment": {"Variables": {"A": "1", "B": "2"}},
    }
    plan = ops.run(
        call("lambda:CreateFunction", **which, Role=live.role(), **made),
        call("lambda:CreateEventSourceMapping", **which, EventSourceArn=queue),
    )
    trigger = effects(plan, type="lambda.event_source_mapping")[0]["id"]
    ops.there_and_back(call("lambda:UpdateFunctionConfiguration", **which, MemorySize=512))
    assert (
        "dropping B"
        in effects(ops.run(call("lambda:UpdateFunctionConfiguration", **which, Environment={"Variables": {"A": "3"}})))[
            0
        ]["summary"]
    )
    ops.run(
        call("lambda:PutFunctionConcurrency", **which, ReservedConcurrentExecutions=0),
        call("lambda:DeleteFunctionConcurrency", **which),
    )
    assert public(
        ops.run(call("lambda:AddPermission", **which, StatementId="all", Action="lambda:InvokeFunction", Principal="*"))
    )
    ops.there_and_back(call("lambda:RemovePermission", **which, StatementId="all"))
    assert public(
        ops.run(
            call("lambda:CreateFunctionUrlConfig", **which, AuthType="NONE"),
            call("lambda:DeleteFunctionUrlConfig", **which),
        )
    )
    assert names(
        ops.there_and_back(call("lambda:UpdateEventSourceMapping", UUID=trigger, Enabled=False)), "breakage"
    ) == ["mailer"]
    ops.there_and_back(call("lambda:DeleteEventSourceMapping", UUID=trigger))
    assert len(effects(ops.run(call("lambda:DeleteFunction", **which)), "breakage")) == 1


def test_tables(ops, live):
    which = {"TableName": "carts"}
    layout = {
        "KeySchema": [{"AttributeName": "id", "KeyType": "HASH"}],
        "AttributeDefinitions": [{"AttributeName": "id", "AttributeType": "S"}],
    }
    plan = ops.run(
        call(
            "dynamodb:CreateTable",
            **which,
            **layout,
            ProvisionedThroughput={"ReadCapacityUnits": 100, "WriteCapacityUnits": 100},
        )
    )
    assert monthly(plan) == 5694
    for number in range(3):
        live.dynamodb.put_item(**which, Item={"id": {"S": str(number)}})
    ops.there_and_back(call("dynamodb:UpdateTable", **which, DeletionProtectionEnabled=True))
    ops.there_and_back(
        call(
            "dynamodb:UpdateContinuousBackups",
            **which,
            PointInTimeRecoverySpecification={"PointInTimeRecoveryEnabled": True},
        )
    )
    assert "last_backup" in codes(ops.preview(call("dynamodb:DeleteTable", **which)))
    backup = ref("copy", "BackupDetails.BackupArn")
    plan = ops.run(
        call("dynamodb:CreateBackup", "copy", **which, BackupName="last"),
        call("dynamodb:DeleteTable", **which),
        call("dynamodb:RestoreTableFromBackup", TargetTableName="carts", BackupArn=backup),
        call("dynamodb:DeleteBackup", BackupArn=backup),
    )
    assert effects(plan, type="dynamodb.item")[0]["count"] == 3
    assert effects(plan, type="dynamodb.table", change="delete")[0]["facts"]["backups_left"] == 1


def test_keys_and_secrets(ops, live):
    key = effects(ops.run(call("kms:CreateKey")))[0]["id"]
    ops.run(call("secretsmanager:CreateSecret", Name="db", SecretString="hunter2", KmsKeyId=key))
    live.service(
        container={"secrets": [{"name": "DB", "valueFrom": live.secretsmanager.describe_secret(SecretId="db")["ARN"]}]}
    )
    plan = ops.run(call("kms:DisableKey", KeyId=key), call("kms:EnableKey", KeyId=key))
    assert [[hop["name"] for hop in each["path"]] for each in effects(plan, "breakage")] == [
        [key, "db"],
        [key, "db", "api"],
    ]
    assert "could not change the policy" in ops.refusal(
        call("kms:PutKeyPolicy", KeyId=key, Policy=policy("kms:Decrypt", principal={"AWS": OTHER}))
    )
    assert public(
        ops.there_and_back(
            call("kms:PutKeyPolicy", KeyId=key, PolicyName="default", Policy=policy("kms:*", principal="*"))
        )
    )
    assert "Enabled" in ops.refusal(call("kms:CancelKeyDeletion", KeyId=key))
    reads = policy("secretsmanager:GetSecretValue", principal={"AWS": OTHER})
    ops.run(
        call("secretsmanager:PutResourcePolicy", SecretId="db", ResourcePolicy=reads),
        call("secretsmanager:DeleteResourcePolicy", SecretId="db"),
        call("secretsmanager:PutSecretValue", SecretId="db", SecretString="hunter3"),
        call("secretsmanager:DeleteSecret", SecretId="db", RecoveryWindowInDays=7),
        call("secretsmanager:RestoreSecret", SecretId="db"),
    )
    assert live.secretsmanager.get_secret_value(SecretId="db")["SecretString"] == "hunter3"
    plan = ops.run(call("secretsmanager:DeleteSecret", SecretId="db", ForceDeleteWithoutRecovery=True))
    assert plan["receipt"]["steps"][0]["way_back"]["note"] == "There is no way back. Its value is not kept."


def test_log_groups(ops, live):
    which = {"logGroupName": "/app"}
    ops.run(call("logs:CreateLogGroup", **which))
    assert "3653" in ops.refusal(call("logs:PutRetentionPolicy", **which, retentionInDays=2))
    assert effects(ops.run(call("logs:PutRetentionPolicy", **which, retentionInDays=7)), type="logs.events")
    ops.there_and_back(call("logs:DeleteRetentionPolicy", **which))
    live.service(container={"logConfiguration": {"logDriver": "awslogs", "options": {"awslogs-group": "/app"}}})
    assert names(ops.there_and_back(call("logs:DeleteLogGroup", **which)), "breakage") == ["api"]


def test_event_rules(ops, live):
    url, arn = live.queue()
    ops.run(
        call("events:PutRule", Name="nightly", ScheduleExpression="rate(1 day)"),
        call("events:PutTargets", Rule="nightly", Targets=[{"Id": "q", "Arn": arn}]),
    )
    assert names(ops.preview(call("sqs:DeleteQueue", QueueUrl=url)), "breakage") == ["nightly"]
    assert names(
        ops.run(call("events:DisableRule", Name="nightly"), call("events:EnableRule", Name="nightly")), "breakage"
    ) == ["orders"]
    ops.there_and_back(
        call("events:RemoveTargets", Rule="nightly", Ids=["q"]), call("events:DeleteRule", Name="nightly")
    )
    assert live.events.list_targets_by_rule(Rule="nightly")["Targets"][0]["Arn"] == arn


def test_dns(ops, live):
    def change(zone, *what):
        return call("route53:ChangeResourceRecordSets", HostedZoneId=zone, ChangeBatch=record(*what))

    new = ref("zone", "HostedZone.Id")
    plan = ops.run(
        call("route53:CreateHostedZone", "zone", Name="acme.example", CallerReference="one"),
        change(new, "CREATE", "www", "192.0.2.1"),
        change(new, "CREATE", "shop", "www.acme.example"),
    )
    zone = effects(plan)[0]["id"]
    assert "CNAME" in ops.refusal(change(zone, "CREATE", "www", "other.example"))
    assert "UPSERT" in ops.refusal(change(zone, "CREATE", "www", "192.0.2.2"))
    ops.there_and_back(change(zone, "UPSERT", "www", "192.0.2.2"))
    assert names(ops.there_and_back(change(zone, "DELETE", "www", "192.0.2.1")), "breakage") == [
        "shop.acme.example (CNAME)"
    ]
    ops.run(
        change(zone, "DELETE", "shop", "www.acme.example"),
        change(zone, "DELETE", "www", "192.0.2.1"),
        call("route53:DeleteHostedZone", Id=zone),
    )


def test_load_balancers(ops, live):
    vpc, subnets = live.network()
    instance, balancer, group = (
        live.instance(SubnetId=subnets[0]),
        ref("lb", "LoadBalancers.0.LoadBalancerArn"),
        ref("tg", "TargetGroups.0.TargetGroupArn"),
    )
    plan = ops.run(
        call("elbv2:CreateLoadBalancer", "lb", Name="front", Subnets=subnets),
        call("elbv2:CreateTargetGroup", "tg", Name="web", Protocol="HTTP", Port=80, VpcId=vpc),
        call(
            "elbv2:CreateListener",
            LoadBalancerArn=balancer,
            Protocol="HTTP",
            Port=80,
            DefaultActions=[{"Type": "forward", "TargetGroupArn": group}],
        ),
        call("elbv2:RegisterTargets", TargetGroupArn=group, Targets=[{"Id": instance}]),
    )
    assert public(plan)
    balancer, group, listener = (each["id"] for each in effects(plan, change="create"))
    live.zone(www=live.elbv2.describe_load_balancers()["LoadBalancers"][0]["DNSName"])
    plan = ops.preview(call("ec2:StopInstances", InstanceIds=[instance]))
    assert [hop["name"] for hop in effects(plan, "breakage")[-1]["path"]] == [
        instance,
        "web",
        "front",
        "www.acme.example (CNAME)",
    ]
    assert "front" in names(
        ops.there_and_back(call("elbv2:DeregisterTargets", TargetGroupArn=group, Targets=[{"Id": instance}])),
        "breakage",
    )
    ops.there_and_back(
        call(
            "elbv2:ModifyLoadBalancerAttributes",
            LoadBalancerArn=balancer,
            Attributes=[{"Key": "deletion_protection.enabled", "Value": "true"}],
        )
    )
    ops.there_and_back(call("elbv2:DeleteListener", ListenerArn=listener))
    assert names(ops.there_and_back(call("elbv2:DeleteLoadBalancer", LoadBalancerArn=balancer)), "breakage") == [
        "www.acme.example (CNAME)"
    ]
    again = live.elbv2.describe_load_balancers()["LoadBalancers"][0]["LoadBalancerArn"]
    ops.run(
        call("elbv2:DeleteLoadBalancer", LoadBalancerArn=again), call("elbv2:DeleteTargetGroup", TargetGroupArn=group)
    )


def test_services(ops, live):
    live.service()
    which = {"cluster": "prod", "service": "api"}
    assert "api" in ops.refusal(call("ecs:DeleteCluster", cluster="prod"))
    ops.there_and_back(
        call("ecs:CreateCluster", clusterName="next"),
        call("ecs:CreateService", cluster="next", serviceName="api", taskDefinition="api", desiredCount=1),
    )
    ops.there_and_back(
        call("ecs:UpdateService", **which, desiredCount=0),
        call("ecs:DeleteService", **which),
        call("ecs:DeleteCluster", cluster="prod"),
    )
    assert live.ecs.describe_services(cluster="prod", services=["api"])["services"][0]["desiredCount"] == 2


def test_scaling_groups(ops, live):
    which, instances = {"AutoScalingGroupName": "web"}, live.fleet()
    assert "MaxSize" in ops.refusal(call("autoscaling:SetDesiredCapacity", **which, DesiredCapacity=9))
    ops.run(
        call(
            "autoscaling:TerminateInstanceInAutoScalingGroup",
            InstanceId=instances[0],
            ShouldDecrementDesiredCapacity=True,
        )
    )
    assert monthly(ops.run(call("autoscaling:SetDesiredCapacity", **which, DesiredCapacity=3))) == 3037
    assert (
        effects(ops.run(call("autoscaling:UpdateAutoScalingGroup", **which, DesiredCapacity=0)), change="delete")[0][
            "count"
        ]
        == 3
    )
    ops.there_and_back(call("autoscaling:DeleteAutoScalingGroup", **which))
    assert "exists" in ops.refusal(call("autoscaling:CreateAutoScalingGroup", **which, MinSize=0, MaxSize=1))


def test_a_stack_in_yaml(ops, live):
    template = "Resources:\n  Jobs:\n    Type: AWS::SQS::Queue\n    Properties:\n      QueueName: !Ref AWS::StackName\n"
    live.cloudformation.create_stack(StackName="app", TemplateBody=template)
    live.function(source=live.queue("app")[1])
    guard = call("cloudformation:UpdateTerminationProtection", StackName="app", EnableTerminationProtection=True)
    assert "protection" in ops.refusal(guard, call("cloudformation:DeleteStack", StackName="app"))
    assert names(ops.run(call("cloudformation:DeleteStack", StackName="app")), "breakage") == ["mailer"]


def test_what_a_plan_makes_starts_with_aws_s_defaults(ops, live):
    blocks = dict.fromkeys(("BlockPublicAcls", "IgnorePublicAcls", "BlockPublicPolicy", "RestrictPublicBuckets"), True)
    topic, theirs = ref("topic", "TopicArn"), policy("sns:Publish", principal={"AWS": OTHER})
    ops.run(
        call("s3:CreateBucket", Bucket="data"),
        call("s3:PutPublicAccessBlock", Bucket="data", PublicAccessBlockConfiguration=blocks),
        call(
            "s3:PutBucketOwnershipControls",
            Bucket="data",
            OwnershipControls={"Rules": [{"ObjectOwnership": "ObjectWriter"}]},
        ),
        call("sns:CreateTopic", "topic", Name="news"),
        call("sns:SetTopicAttributes", TopicArn=topic, AttributeName="Policy", AttributeValue=theirs),
        call("kms:CreateKey", "key"),
        call(
            "kms:PutKeyPolicy",
            KeyId=ref("key", "KeyMetadata.KeyId"),
            PolicyName="default",
            Policy=policy("kms:*", principal={"AWS": [ACCOUNT, OTHER]}),
        ),
    )


def test_a_records_routing_is_shown_and_bound(ops, live):
    def weighted(action, **weights):
        sets = (
            {
                "Name": "API.acme.example",
                "Type": "A",
                "TTL": 60,
                "SetIdentifier": name,
                "Weight": weight,
                "ResourceRecords": [{"Value": "192.0.2.1"}],
            }
            for name, weight in weights.items()
        )
        return call(
            "route53:ChangeResourceRecordSets",
            HostedZoneId=zone,
            ChangeBatch={"Changes": [{"Action": action, "ResourceRecordSet": each} for each in sets]},
        )

    zone = live.zone()
    ops.run(weighted("CREATE", blue=100, green=0))
    waiting = ops.preview(weighted("UPSERT", blue=50))
    assert "(A, blue): Weight from 100 to 0" in effects(ops.run(weighted("UPSERT", blue=0, green=100)))[0]["summary"]
    assert "Weight" in ops.approve(waiting, "stale")["problems"][0]["message"]
    assert "beside" in ops.refusal(
        call("route53:ChangeResourceRecordSets", HostedZoneId=zone, ChangeBatch=record("CREATE", "api", "192.0.2.2"))
    )


def test_instances_that_are_protected_from_scale_in_stay(ops, live):
    which, instances = {"AutoScalingGroupName": "web"}, live.fleet()
    live.autoscaling.set_instance_protection(**which, InstanceIds=instances, ProtectedFromScaleIn=True)
    plan = ops.run(call("autoscaling:SetDesiredCapacity", **which, DesiredCapacity=0))
    assert (codes(plan), effects(plan, change="delete"), monthly(plan)) == (["left_behind"], [], 0)
    assert instances[0] in ops.refusal(call("autoscaling:DeleteAutoScalingGroup", **which))
    forced = ops.preview(call("autoscaling:DeleteAutoScalingGroup", **which, ForceDelete=True))
    assert names(forced, type="ec2.instance") == sorted(instances)


def test_a_group_is_scaled_to_nothing_and_deleted_in_one_plan(ops, live):
    which, _ = {"AutoScalingGroupName": "web"}, live.fleet()
    ops.run(
        call("autoscaling:SetDesiredCapacity", **which, DesiredCapacity=0),
        call("autoscaling:DeleteAutoScalingGroup", **which),
    )


def test_a_stack_cannot_take_a_subnet_that_others_use(ops, live):
    subnet = {"Type": "AWS::EC2::Subnet", "Properties": {"VpcId": {"Ref": "Net"}, "CidrBlock": "10.9.0.0/24"}}
    resources = {"Net": {"Type": "AWS::EC2::VPC", "Properties": {"CidrBlock": "10.9.0.0/16"}}, "Part": subnet}
    live.cloudformation.create_stack(StackName="app", TemplateBody=json.dumps({"Resources": resources}))
    delete = call("cloudformation:DeleteStack", StackName="app")
    assert len(effects(ops.preview(delete), change="delete")) == 3
    live.instance(SubnetId=effects(ops.preview(delete), type="ec2.subnet")[0]["id"])
    assert "will_fail" in codes(ops.preview(delete))


def test_archiving_is_counted(ops, live):
    live.bucket(a=b"abc")
    rule = {"Status": "Enabled", "Filter": {}, "Transitions": [{"Days": 0, "StorageClass": "DEEP_ARCHIVE"}]}
    plan = ops.run(call("s3:PutBucketLifecycleConfiguration", Bucket="data", LifecycleConfiguration={"Rules": [rule]}))
    assert [(each["count"], each["bytes"]) for each in effects(plan, type="s3.object")] == [(1, 3)]


def test_a_target_group_is_down_only_with_its_last_target(ops, live):
    balancer, group = live.balancer()
    hosts = [live.instance(SubnetId=balancer["AvailabilityZones"][0]["SubnetId"]) for _ in range(2)]
    live.elbv2.register_targets(TargetGroupArn=group, Targets=[{"Id": each} for each in hosts])
    plans = (ops.preview(call("ec2:TerminateInstances", InstanceIds=hosts[:count])) for count in (1, 2))
    assert [effects(plan, "breakage", name="front")[0]["facts"]["certain"] for plan in plans] == [False, True]


def test_calls_that_name_what_is_not_there_or_make_no_sense(ops, live):
    balancer, group = live.balancer()
    live.bucket(a=b"x")
    launch, sizes = {"ImageId": "ami-12345678", "MinCount": 1, "MaxCount": 1}, {"MinSize": 0, "MaxSize": 1}
    forward = {
        "LoadBalancerArn": balancer["LoadBalancerArn"],
        "DefaultActions": [{"Type": "forward", "TargetGroupArn": group}],
    }
    for words, step in {
        "nosuch": call("ec2:RunInstances", **launch, SecurityGroups=["nosuch"]),
        "launch template": call("autoscaling:CreateAutoScalingGroup", AutoScalingGroupName="a", **sizes),
        "onto itself": call("s3:CopyObject", Bucket="data", Key="a", CopySource={"Bucket": "data", "Key": "a"}),
        "certificate": call("elbv2:CreateListener", **forward, Protocol="HTTPS", Port=443),
        "in that bucket": call(
            "s3:PutBucketPolicy", Bucket="data", Policy=policy(resource="arn:aws:s3:::other/*", principal="*")
        ),
    }.items():
        assert words in ops.refusal(step)
    ops.refusal(
        call("elbv2:RegisterTargets", TargetGroupArn=group, Targets=[{"Id": "i-0123456789abcdef0"}]), code="not_found"
    )


def test_later_steps_see_the_dependencies_that_earlier_ones_make(ops, live):
    url, _ = live.queue()
    live.function()
    named = call("lambda:UpdateFunctionConfiguration", FunctionName="mailer", Environment={"Variables": {"Q": url}})
    assert names(ops.run(named, call("sqs:DeleteQueue", QueueUrl=url)), "breakage") == ["mailer"]
    live.service(taskRoleArn=live.role("old"))
    live.ecs.register_task_definition(
        family="api",
        containerDefinitions=[{"name": "api", "image": "api", "memory": 128}],
        taskRoleArn=live.role("new"),
    )
    deploy = call("ecs:UpdateService", cluster="prod", service="api", taskDefinition="api")
    assert [
        names(ops.preview(deploy, call("iam:DeleteRole", RoleName=each)), "breakage") for each in ("old", "new")
    ] == [[], ["api"]]


def test_a_new_id_can_go_into_a_sealed_setting(ops, live):
    live.function()
    variables = {"Variables": {"Q": ref("made", "QueueUrl"), "KEY": "hunter2"}}
    ops.run(
        call("sqs:CreateQueue", "made", QueueName="jobs"),
        call("lambda:UpdateFunctionConfiguration", FunctionName="mailer", Environment=variables),
    )
    assert live.lambda_.get_function_configuration(FunctionName="mailer")["Environment"]["Variables"]["Q"].endswith(
        "/jobs"
    )


def test_every_kind_of_dead_letter_queue_is_found(ops, live):
    (url, arn), topic = live.queue("dead"), live.sns.create_topic(Name="news")["TopicArn"]
    function = live.function()
    live.lambda_.put_function_event_invoke_config(
        FunctionName="mailer", DestinationConfig={"OnFailure": {"Destination": arn}}
    )
    live.sns.subscribe(
        TopicArn=topic,
        Protocol="lambda",
        Endpoint=function,
        Attributes={"RedrivePolicy": json.dumps({"deadLetterTargetArn": arn})},
    )
    live.events.put_rule(Name="nightly", ScheduleExpression="cron(0 12 * * ? *)")
    live.events.put_targets(Rule="nightly", Targets=[{"Id": "t", "Arn": topic, "DeadLetterConfig": {"Arn": arn}}])
    plan = ops.preview(call("sqs:DeleteQueue", QueueUrl=url))
    assert {each["type"] for each in effects(plan, "breakage") if each["facts"]["hops"] == 1} == {
        "lambda.function",
        "sns.subscription",
        "events.rule",
    }
    assert not effects(plan, "unknown")


def test_a_setting_that_changes_is_never_shown_as_unchanged(ops, live):
    live.table()
    live.database()
    recovery = {"PointInTimeRecoveryEnabled": True}
    live.dynamodb.update_continuous_backups(TableName="carts", PointInTimeRecoverySpecification=recovery)
    live.events.put_rule(Name="nightly", ScheduleExpression="rate(1 day)", RoleArn=live.role())
    plan = ops.run(
        call(
            "dynamodb:UpdateContinuousBackups",
            TableName="carts",
            PointInTimeRecoverySpecification=recovery | {"RecoveryPeriodInDays": 1},
        ),
        call(
            "sqs:SetQueueAttributes",
            QueueUrl=live.queue(SqsManagedSseEnabled="true")[0],
            Attributes={"SqsManagedSseEnabled": "false"},
        ),
        call("events:PutRule", Name="nightly", ScheduleExpression="rate(1 day)"),
        call("rds:ModifyDBInstance", DBInstanceIdentifier="orders", DeletionProtection=False, CopyTagsToSnapshot=True),
    )
    assert [each["facts"].get("unchanged") for each in effects(plan, change="update")] == [None] * 4
    assert names(plan, change="delete") == ["the recovery points of carts"]
    assert effects(plan)[0]["reversibility"] == "irreversible"


def test_access_that_is_easy_to_overlook(ops, live):
    bound = live.iam.create_policy(PolicyName="bound", PolicyDocument=policy())["Policy"]["Arn"]
    live.iam.create_role(RoleName="worker", AssumeRolePolicyDocument=trust(), PermissionsBoundary=bound)
    assert "administrator_access" in codes(
        ops.preview(call("iam:CreatePolicyVersion", PolicyArn=bound, PolicyDocument=policy("*"), SetAsDefault=True))
    )
    buried = policy([*(f"ec2:Describe{number}" for number in range(9)), "iam:AttachUserPolicy"])
    plan = ops.preview(call("iam:PutRolePolicy", RoleName="worker", PolicyName="p", PolicyDocument=buried))
    assert "iam:AttachUserPolicy" in effects(plan, "access")[0]["summary"] and "administrator_access" in codes(plan)
    ops.there_and_back(call("iam:DeleteRole", RoleName="worker"))
    assert live.iam.get_role(RoleName="worker")["Role"]["PermissionsBoundary"]["PermissionsBoundaryArn"] == bound
    live.events.put_rule(Name="nightly", ScheduleExpression="rate(1 day)")
    theirs = [{"Id": "t", "Arn": f"arn:aws:events:us-east-1:{OTHER}:event-bus/default"}]
    assert effects(ops.preview(call("events:PutTargets", Rule="nightly", Targets=theirs)), "access")[0]["facts"][
        "other_account"
    ]


@pytest.mark.parametrize(
    ("add", "remove", "make"),
    [
        ("dynamodb:TagResource", "dynamodb:UntagResource", lambda live: {"ResourceArn": live.table()["TableArn"]}),
        ("iam:TagRole", "iam:UntagRole", lambda live: live.role() and {"RoleName": "worker"}),
        ("iam:TagUser", "iam:UntagUser", lambda live: live.iam.create_user(UserName="kim") and {"UserName": "kim"}),
        ("kms:TagResource", "kms:UntagResource", lambda live: {"KeyId": live.kms.create_key()["KeyMetadata"]["KeyId"]}),
        ("lambda:TagResource", "lambda:UntagResource", lambda live: {"Resource": live.function()}),
        (
            "rds:AddTagsToResource",
            "rds:RemoveTagsFromResource",
            lambda live: {"ResourceName": live.database()["DBInstanceArn"]},
        ),
        (
            "secretsmanager:TagResource",
            "secretsmanager:UntagResource",
            lambda live: {"SecretId": live.secretsmanager.create_secret(Name="db", SecretString="x")["ARN"]},
        ),
        (
            "sns:TagResource",
            "sns:UntagResource",
            lambda live: {"ResourceArn": live.sns.create_topic(Name="news")["TopicArn"]},
        ),
        ("sqs:TagQueue", "sqs:UntagQueue", lambda live: {"QueueUrl": live.queue()[0]}),
    ],
)
def test_tags(ops, live, add, remove, make):
    spelt = {"lambda": {"env": "prod"}, "sqs": {"env": "prod"}, "kms": [{"TagKey": "env", "TagValue": "prod"}]}
    which, tags = make(live), spelt.get(add.partition(":")[0], [{"Key": "env", "Value": "prod"}])
    assert effects(ops.run(call(add, **which, Tags=tags)))[0]["after"] == {"Tags": {"env": "prod"}}
    assert "no env" in effects(ops.there_and_back(call(remove, **which, TagKeys=["env"])))[0]["summary"]


def test_more_ways_of_opening_up(ops, live):
    image = live.ec2.create_image(InstanceId=live.instance(), Name="golden")["ImageId"]
    assert public(
        ops.there_and_back(
            call("ec2:ModifyImageAttribute", ImageId=image, LaunchPermission={"Add": [{"Group": "all"}]})
        )
    )
    subnet = live.network()[1][0]
    assert codes(
        ops.there_and_back(call("ec2:ModifySubnetAttribute", SubnetId=subnet, MapPublicIpOnLaunch={"Value": True}))
    ) == ["protection_removed"]
    group = live.group()
    rule = live.ec2.authorize_security_group_ingress(GroupId=group, IpPermissions=port(22, "10.0.0.0/8"))[
        "SecurityGroupRules"
    ][0]["SecurityGroupRuleId"]
    wider = {"IpProtocol": "tcp", "FromPort": 22, "ToPort": 22, "CidrIpv4": "0.0.0.0/0"}
    assert public(
        ops.there_and_back(
            call(
                "ec2:ModifySecurityGroupRules",
                GroupId=group,
                SecurityGroupRules=[{"SecurityGroupRuleId": rule, "SecurityGroupRule": wider}],
            )
        )
    )
    ops.there_and_back(call("ec2:RevokeSecurityGroupIngress", GroupId=group, SecurityGroupRuleIds=[rule]))
    live.function()
    live.lambda_.create_function_url_config(FunctionName="mailer", AuthType="AWS_IAM")
    assert public(ops.there_and_back(call("lambda:UpdateFunctionUrlConfig", FunctionName="mailer", AuthType="NONE")))


def test_shares_with_another_account(ops, live):
    queue, topic = (
        {"QueueUrl": live.queue()[0], "Label": "theirs"},
        {"TopicArn": live.sns.create_topic(Name="news")["TopicArn"], "Label": "theirs"},
    )
    key = live.kms.create_key()["KeyMetadata"]["KeyId"]
    plan = ops.there_and_back(
        call("sqs:AddPermission", **queue, AWSAccountIds=[OTHER], Actions=["ReceiveMessage"]),
        call("sns:AddPermission", **topic, AWSAccountId=[OTHER], ActionName=["Subscribe"]),
        call("kms:CreateGrant", KeyId=key, GranteePrincipal=f"arn:aws:iam::{OTHER}:root", Operations=["Decrypt"]),
    )
    assert [each["facts"]["other_account"] for each in effects(plan, "access")] == [True] * 3
    for again in (call("sqs:RemovePermission", **queue), call("sns:RemovePermission", **topic)):
        assert "no statement theirs" in ops.refusal(again)
    assert live.kms.list_grants(KeyId=key)["Grants"] == []
    assert effects(ops.preview(call("kms:RevokeGrant", KeyId=key, GrantId="any")))[0]["reversibility"] == "irreversible"


def test_boundaries_and_replicas(ops, live):
    bound = live.iam.create_policy(PolicyName="bound", PolicyDocument=policy())["Policy"]["Arn"]
    live.role()
    live.iam.put_role_policy(RoleName="worker", PolicyName="all", PolicyDocument=policy("*"))
    ops.run(call("iam:PutRolePermissionsBoundary", RoleName="worker", PermissionsBoundary=bound))
    assert "administrator_access" in codes(
        ops.there_and_back(call("iam:DeleteRolePermissionsBoundary", RoleName="worker"))
    )
    live.iam.create_user(UserName="kim")
    ops.preview(
        call("iam:PutUserPermissionsBoundary", UserName="kim", PermissionsBoundary=bound),
        call("iam:DeleteUserPermissionsBoundary", UserName="kim"),
    )
    live.database()
    live.rds.create_db_instance_read_replica(DBInstanceIdentifier="copy", SourceDBInstanceIdentifier="orders")
    assert "not a read replica" in ops.refusal(call("rds:PromoteReadReplica", DBInstanceIdentifier="orders"))
    assert (
        effects(ops.preview(call("rds:PromoteReadReplica", DBInstanceIdentifier="copy")))[0]["reversibility"]
        == "irreversible"
    )


def test_a_plan_can_undo_what_it_made(ops, live):
    host, disk, arn = ref("host", "Instances.0.InstanceId"), ref("disk", "VolumeId"), ref("policy", "Policy.Arn")
    login = {"MasterUsername": "root", "MasterUserPassword": "not-a-secret"}
    ops.run(
        call(
            "ec2:RunInstances",
            "host",
            ImageId="ami-12345678",
            InstanceType="t3.micro",
            MinCount=1,
            MaxCount=1,
            Placement={"AvailabilityZone": "us-east-1a"},
        ),
        call("ec2:CreateVolume", "disk", Size=5, AvailabilityZone="us-east-1a"),
        call("ec2:AttachVolume", VolumeId=disk, InstanceId=host, Device="/dev/sdf"),
        call("ec2:TerminateInstances", InstanceIds=[host]),
        call("ec2:DeleteVolume", VolumeId=disk),
        call(
            "rds:CreateDBInstance",
            DBInstanceIdentifier="a",
            Engine="postgres",
            DBInstanceClass="db.t3.micro",
            AllocatedStorage=20,
            **login,
        ),
        call("rds:DeleteDBInstance", DBInstanceIdentifier="a", SkipFinalSnapshot=True),
        call("kms:CreateKey", "key"),
        call("kms:DisableKey", KeyId=ref("key", "KeyMetadata.KeyId")),
        call("iam:CreatePolicy", "policy", PolicyName="p", PolicyDocument=policy()),
        call("iam:CreatePolicyVersion", PolicyArn=arn, PolicyDocument=policy("s3:*"), SetAsDefault=True),
        call("iam:DeletePolicyVersion", PolicyArn=arn, VersionId="v1"),
    )
    assert live.ec2.describe_volumes()["Volumes"] == []


def test_instances_that_a_group_has_yet_to_launch_have_no_preview(ops, live):
    which, _ = {"AutoScalingGroupName": "web"}, live.fleet(0)
    grow, force = (
        call("autoscaling:SetDesiredCapacity", **which, DesiredCapacity=2),
        call("autoscaling:DeleteAutoScalingGroup", **which, ForceDelete=True),
    )
    assert "afterwards" in ops.refusal(grow, force, code="bad_reference")


def test_a_stopped_target_does_not_keep_a_group_up(ops, live):
    balancer, group = live.balancer()
    hosts = [live.instance(SubnetId=balancer["AvailabilityZones"][0]["SubnetId"]) for _ in range(2)]
    live.elbv2.register_targets(TargetGroupArn=group, Targets=[{"Id": each} for each in hosts])
    for last in (
        call("ec2:StopInstances", "last", InstanceIds=hosts[1:]),
        call("elbv2:DeregisterTargets", "last", TargetGroupArn=group, Targets=[{"Id": hosts[1]}]),
    ):
        plan = ops.preview(call("ec2:StopInstances", InstanceIds=hosts[:1]), last)
        assert effects(plan, "breakage", name="front", step="last")[0]["facts"]["certain"]


def test_a_policy_that_shuts_a_queue_shows_its_consumer(ops, live):
    url, arn = live.queue()
    live.function(source=arn)
    shut = call("sqs:SetQueueAttributes", QueueUrl=url, Attributes={"Policy": policy("sqs:*", arn, "*", "Deny")})
    assert names(ops.preview(shut), "breakage") == ["mailer"]


def test_values_outside_aws_s_ranges(ops, live):
    live.database()
    live.function()
    launch = {"ImageId": "ami-12345678", "MinCount": 1, "MaxCount": 1, "SubnetId": live.network()[1][0]}
    for words, step in {
        "10.0.0.0/24": call("ec2:RunInstances", **launch, PrivateIpAddress="10.9.9.9"),
        "35": call("rds:ModifyDBInstance", DBInstanceIdentifier="orders", BackupRetentionPeriod=40),
        "125": call("ec2:CreateVolume", VolumeType="st1", Size=10, AvailabilityZone="us-east-1a"),
        "Window": call(
            "lambda:CreateEventSourceMapping", FunctionName="mailer", EventSourceArn=live.queue()[1], BatchSize=100
        ),
    }.items():
        assert words in ops.refusal(step)


def test_what_the_twin_does_not_copy_raises_no_doubt(ops, live):
    group, key = live.group(), live.kms.create_key(Tags=[{"TagKey": "a", "TagValue": "1"}])["KeyMetadata"]["KeyId"]
    rule = {"IpProtocol": "tcp", "FromPort": 1, "ToPort": 1, "UserIdGroupPairs": [{"GroupId": live.group("db")}]}
    live.ec2.authorize_security_group_ingress(GroupId=group, IpPermissions=[rule])
    live.function()
    live.lambda_.add_permission(
        FunctionName="mailer", StatementId="theirs", Action="lambda:InvokeFunction", Principal=OTHER
    )
    ops.run(
        call("ec2:AuthorizeSecurityGroupIngress", GroupId=group, IpPermissions=port(22)),
        call("kms:TagResource", KeyId=key, Tags=[{"TagKey": "b", "TagValue": "2"}]),
        call("lambda:RemovePermission", FunctionName="mailer", StatementId="theirs"),
    )


def test_a_twin_that_ends_otherwise_than_a_previewer_is_reported(daemon, live, monkeypatch):
    def wrong(step):
        step.update(
            step.need(resource.KINDS["logs.log_group"], step["logGroupName"]), "Keeps it.", {"retentionInDays": 1}
        )

    name = "logs:DeleteLogGroup"
    monkeypatch.setitem(services.PREVIEWERS, name, dataclasses.replace(services.PREVIEWERS[name], apply=wrong))
    live.logs.create_log_group(logGroupName="app")
    assert codes(daemon.propose(call(name, logGroupName="app"))) == ["twin_unsure"]


def test_a_rule_names_a_group_of_another_vpc_only_across_a_link(ops, live, relay):
    vpcs = [live.ec2.create_vpc(CidrBlock=f"10.{n}.0.0/16")["Vpc"]["VpcId"] for n in (1, 2)]
    ours, theirs = (live.group(f"in-{vpc}", VpcId=vpc) for vpc in vpcs)
    rule = [{"IpProtocol": "tcp", "FromPort": 22, "ToPort": 22, "UserIdGroupPairs": [{"GroupId": theirs}]}]
    opening = call("ec2:AuthorizeSecurityGroupIngress", GroupId=ours, IpPermissions=rule)
    relay.faults["DescribeSecurityGroupVpcAssociations"] = error("UnauthorizedOperation")
    assert "unchecked" in codes(ops.preview(opening))
    relay.faults["DescribeSecurityGroupVpcAssociations"] = (
        200,
        {},
        b"<Response><securityGroupVpcAssociationSet/></Response>",
    )
    assert "not linked" in ops.refusal(opening)
    live.ec2.create_vpc_peering_connection(VpcId=vpcs[0], PeerVpcId=vpcs[1])
    ops.run(opening)


def test_a_replicated_bucket_keeps_its_versioning(ops, live):
    live.bucket("data", versioned=True)
    live.bucket("copy", versioned=True)
    rules = [{"Status": "Enabled", "Prefix": "", "Destination": {"Bucket": "arn:aws:s3:::copy"}}]
    live.s3.put_bucket_replication(Bucket="data", ReplicationConfiguration={"Role": live.role(), "Rules": rules})
    suspend = call("s3:PutBucketVersioning", Bucket="data", VersioningConfiguration={"Status": "Suspended"})
    assert "is replicated" in ops.refusal(suspend)


def test_no_secret_is_stored_under_a_disabled_key(ops, live):
    key = live.kms.create_key()["KeyMetadata"]["KeyId"]
    ops.run(call("secretsmanager:CreateSecret", Name="db", SecretString="one", KmsKeyId=key))
    disable = call("kms:DisableKey", KeyId=key)
    assert "Disabled" in ops.refusal(disable, call("secretsmanager:PutSecretValue", SecretId="db", SecretString="two"))
    another = call("secretsmanager:CreateSecret", Name="api", SecretString="one", KmsKeyId=key)
    assert "Disabled" in ops.refusal(disable, another)


def test_a_function_cannot_set_a_reserved_variable(ops, live):
    live.function()
    change = {"FunctionName": "mailer", "Environment": {"Variables": {"AWS_REGION": "eu-west-1", "TZ": "UTC"}}}
    assert "sets AWS_REGION itself" in ops.refusal(call("lambda:UpdateFunctionConfiguration", **change))
