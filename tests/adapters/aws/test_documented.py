"""Risky calls, each with the answer that AWS documents. moto gives another on many of them."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.aws import call, effects, names, policy, port, record
from tests.support.daemon import codes

PUBLIC = policy(resource="arn:aws:s3:::data/*", principal="*")
LATER = datetime.now(UTC) + timedelta(days=30)
REFUSED = {}


def refused(*words):
    """The case gives the steps. Or else it gives them, and then more words that the refusal must hold."""

    def register(case):
        REFUSED[case.__name__] = (case, words)

    return register


def block(live, setting):
    live.bucket()
    live.s3.put_public_access_block(Bucket="data", PublicAccessBlockConfiguration={setting: True})


def locked(live, **lock):
    live.bucket(locked=True)
    return live.s3.put_object(Bucket="data", Key="a", Body=b"x", **lock)["VersionId"]


def protected(live, attribute="DisableApiTermination"):
    instance = live.instance()
    live.ec2.modify_instance_attribute(InstanceId=instance, **{attribute: {"Value": True}})
    return instance


def public_instance(live):
    vpc, subnets = live.network()
    gateway = live.ec2.create_internet_gateway()["InternetGateway"]["InternetGatewayId"]
    live.ec2.attach_internet_gateway(InternetGatewayId=gateway, VpcId=vpc)
    instance, address = live.instance(SubnetId=subnets[0]), live.ec2.allocate_address(Domain="vpc")["AllocationId"]
    live.ec2.associate_address(AllocationId=address, InstanceId=instance)
    return vpc, gateway, instance, address


def attached_policy(live):
    live.role()
    arn = live.iam.create_policy(PolicyName="reads", PolicyDocument=policy())["Policy"]["Arn"]
    live.iam.attach_role_policy(RoleName="worker", PolicyArn=arn)
    return arn


@refused("Object Lock")
def suspending_versioning_with_object_lock(live):
    live.bucket(locked=True)
    return [call("s3:PutBucketVersioning", Bucket="data", VersioningConfiguration={"Status": "Suspended"})]


@refused("BlockPublicPolicy")
def a_public_policy_that_is_blocked(live):
    block(live, "BlockPublicPolicy")
    return [call("s3:PutBucketPolicy", Bucket="data", Policy=PUBLIC)]


@refused("whole account")
def a_public_policy_that_the_account_blocks(live):
    live.bucket()
    live.account_blocks(BlockPublicPolicy=True)
    return [call("s3:PutBucketPolicy", Bucket="data", Policy=PUBLIC)]


@refused("BlockPublicAcls")
def a_public_acl_that_is_blocked(live):
    block(live, "BlockPublicAcls")
    return [call("s3:PutBucketAcl", Bucket="data", ACL="public-read")]


@refused("BlockPublicPolicy")
def a_public_policy_on_a_new_bucket(live):
    return [call("s3:CreateBucket", Bucket="data"), call("s3:PutBucketPolicy", Bucket="data", Policy=PUBLIC)]


@refused("2 objects", "5 bytes")
def a_bucket_with_objects(live):
    live.bucket(a=b"abc", b=b"de")
    return [call("s3:DeleteBucket", Bucket="data")]


@refused("1 old version", "1 delete marker")
def a_bucket_with_only_old_versions_and_markers(live):
    live.bucket(versioned=True, a=b"abc")
    live.s3.delete_object(Bucket="data", Key="a")
    return [call("s3:DeleteBucket", Bucket="data")]


@refused("COMPLIANCE")
def a_version_under_a_compliance_lock(live):
    version = locked(live, ObjectLockMode="COMPLIANCE", ObjectLockRetainUntilDate=LATER)
    return [call("s3:DeleteObject", Bucket="data", Key="a", VersionId=version, BypassGovernanceRetention=True)]


@refused("legal hold", "data/a")
def versions_of_which_one_is_under_a_legal_hold(live):
    held, free = locked(live, ObjectLockLegalHoldStatus="ON"), live.s3.put_object(Bucket="data", Key="b")["VersionId"]
    objects = [{"Key": "b", "VersionId": free}, {"Key": "a", "VersionId": held}]
    return [call("s3:DeleteObjects", Bucket="data", Delete={"Objects": objects})]


@refused("denies s3:DeleteObject")
def an_object_whose_bucket_denies_deleting(live):
    live.bucket(a=b"x")
    live.s3.put_bucket_policy(Bucket="data", Policy=policy("s3:DeleteObject", "arn:aws:s3:::data/*", "*", "Deny"))
    return [call("s3:DeleteObject", Bucket="data", Key="a")]


@refused()
def a_group_that_an_instance_uses(live):
    group = live.group()
    return [call("ec2:DeleteSecurityGroup", GroupId=group), live.instance(SecurityGroupIds=[group])]


@refused()
def a_group_that_another_names(live):
    group, other = live.group(), live.group("db")
    rule = {"IpProtocol": "tcp", "FromPort": 1, "ToPort": 1, "UserIdGroupPairs": [{"GroupId": group}]}
    live.ec2.authorize_security_group_ingress(GroupId=other, IpPermissions=[rule])
    return [call("ec2:DeleteSecurityGroup", GroupId=group), other]


@refused("load balancer front")
def a_group_that_a_load_balancer_uses(live):
    return [call("ec2:DeleteSecurityGroup", GroupId=live.balancer()[0]["SecurityGroups"][0])]


@refused()
def a_vpc_with_only_a_group(live):
    vpc = live.ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    return [call("ec2:DeleteVpc", VpcId=vpc), live.group(VpcId=vpc)]


@refused()
def a_vpc_with_subnets(live):
    vpc, subnets = live.network()
    return [call("ec2:DeleteVpc", VpcId=vpc), *subnets]


@refused()
def an_address_that_is_associated_outside_the_default_vpc(live):
    *_, instance, address = public_instance(live)
    return [call("ec2:ReleaseAddress", AllocationId=address), instance]


@refused()
def a_gateway_whose_vpc_has_an_elastic_ip(live):
    vpc, gateway, instance, _ = public_instance(live)
    return [call("ec2:DetachInternetGateway", InternetGatewayId=gateway, VpcId=vpc), instance]


@refused("termination protection")
def a_protected_instance(live):
    return [call("ec2:TerminateInstances", InstanceIds=[protected(live)])]


@refused("termination protection")
def a_batch_with_one_protected_instance(live):
    plain, guarded = live.instance(), protected(live)
    return [call("ec2:TerminateInstances", InstanceIds=[plain, guarded]), guarded]


@refused("stop protection")
def stopping_with_stop_protection(live):
    return [call("ec2:StopInstances", InstanceIds=[protected(live, "DisableApiStop")])]


@refused()
def an_attached_volume(live):
    instance = live.instance()
    return [call("ec2:DeleteVolume", VolumeId=live.volume(instance)), instance]


@refused()
def the_root_snapshot_of_an_image(live):
    image = live.ec2.create_image(InstanceId=live.instance(), Name="golden")["ImageId"]
    disk = live.ec2.describe_images(ImageIds=[image])["Images"][0]["BlockDeviceMappings"][0]
    return [call("ec2:DeleteSnapshot", SnapshotId=disk["Ebs"]["SnapshotId"]), image]


@refused("SkipFinalSnapshot")
def a_database_with_no_word_on_a_final_snapshot(live):
    live.database()
    return [call("rds:DeleteDBInstance", DBInstanceIdentifier="orders")]


@refused("deletion protection")
def a_protected_database(live):
    live.database(DeletionProtection=True)
    return [call("rds:DeleteDBInstance", DBInstanceIdentifier="orders", SkipFinalSnapshot=True)]


@refused("shop-1")
def a_cluster_with_members(live):
    live.cluster()
    return [call("rds:DeleteDBCluster", DBClusterIdentifier="shop", SkipFinalSnapshot=True)]


@refused("7 to 30")
def a_key_with_a_window_of_three_days(live):
    return [call("kms:ScheduleKeyDeletion", KeyId=live.kms.create_key()["KeyMetadata"]["KeyId"], PendingWindowInDays=3)]


@refused("60 seconds")
def a_queue_made_again_at_once(live):
    return [call("sqs:DeleteQueue", QueueUrl=live.queue()[0]), call("sqs:CreateQueue", QueueName="orders")]


@refused("deletion protection")
def a_protected_load_balancer(live):
    arn, guard = live.balancer()[0]["LoadBalancerArn"], {"Key": "deletion_protection.enabled", "Value": "true"}
    live.elbv2.modify_load_balancer_attributes(LoadBalancerArn=arn, Attributes=[guard])
    return [call("elbv2:DeleteLoadBalancer", LoadBalancerArn=arn)]


@refused("load balancer front")
def a_target_group_that_a_listener_uses(live):
    return [call("elbv2:DeleteTargetGroup", TargetGroupArn=live.balancer()[1])]


@refused("termination protection")
def a_protected_stack(live):
    live.stack(protected=True)
    return [call("cloudformation:DeleteStack", StackName="app")]


@refused("deletion protection")
def a_protected_table(live):
    live.table(DeletionProtectionEnabled=True)
    return [call("dynamodb:DeleteTable", TableName="carts")]


@refused("policy reads")
def a_role_with_a_policy(live):
    attached_policy(live)
    return [call("iam:DeleteRole", RoleName="worker")]


@refused("instance profile hosts")
def a_role_in_an_instance_profile(live):
    live.role()
    live.iam.create_instance_profile(InstanceProfileName="hosts")
    live.iam.add_role_to_instance_profile(InstanceProfileName="hosts", RoleName="worker")
    return [call("iam:DeleteRole", RoleName="worker")]


@refused("role worker")
def an_attached_policy(live):
    return [call("iam:DeletePolicy", PolicyArn=attached_policy(live))]


@refused("www.acme.example")
def a_zone_with_records(live):
    return [call("route53:DeleteHostedZone", Id=live.zone(www="192.0.2.1"))]


@refused("192.0.2.1")
def a_record_with_the_wrong_value(live):
    zone = live.zone(www="192.0.2.1")
    return [
        call("route53:ChangeResourceRecordSets", HostedZoneId=zone, ChangeBatch=record("DELETE", "www", "192.0.2.9"))
    ]


@refused("2 tasks")
def a_service_that_wants_tasks(live):
    live.service()
    return [call("ecs:DeleteService", cluster="prod", service="api")]


@refused("eu-west-1")
def a_secret_with_a_replica(live):
    live.secretsmanager.create_secret(Name="db", SecretString="x", AddReplicaRegions=[{"Region": "eu-west-1"}])
    return [call("secretsmanager:DeleteSecret", SecretId="db")]


@refused("orders")
def a_rule_with_targets(live):
    live.events.put_rule(Name="nightly", ScheduleExpression="rate(1 day)")
    live.events.put_targets(Rule="nightly", Targets=[{"Id": "q", "Arn": live.queue()[1]}])
    return [call("events:DeleteRule", Name="nightly")]


@pytest.mark.parametrize("case", REFUSED)
def test_aws_would_refuse(ops, live, case):
    arrange, words = REFUSED[case]
    given = arrange(live)
    message = ops.refusal(*(each for each in given if isinstance(each, dict)))
    for word in (*words, *(each for each in given if isinstance(each, str))):
        assert word in message


def test_a_batch_with_an_unknown_instance_terminates_none(ops, live):
    batch = call("ec2:TerminateInstances", InstanceIds=[live.instance(), "i-0123456789abcdef0"])
    assert "i-0123456789abcdef0" in ops.refusal(batch, code="not_found")


def test_a_queue_cannot_be_made_again_by_the_next_plan(ops, live):
    ops.run(call("sqs:DeleteQueue", QueueUrl=live.queue()[0]))
    assert "60 seconds" in ops.refusal(call("sqs:CreateQueue", QueueName="orders"))


def test_with_versioning_suspended_a_real_version_is_kept(ops, live):
    live.bucket(versioned=True, a=b"abc")
    live.s3.put_bucket_versioning(Bucket="data", VersioningConfiguration={"Status": "Suspended"})
    plan = ops.preview(call("s3:DeleteObject", Bucket="data", Key="a"))
    assert [each["reversibility"] for each in effects(plan)] == ["reversible"]
    ops.approve(plan, "diverged")  # moto destroys the version, and the read-back sees it


def test_with_versioning_a_deletion_adds_a_marker(ops, live):
    live.bucket(versioned=True, a=b"abc")
    plan = ops.run(call("s3:DeleteObject", Bucket="data", Key="a"))
    listed = live.s3.list_object_versions(Bucket="data")
    assert (len(listed["Versions"]), len(listed["DeleteMarkers"])) == (1, 1)
    assert effects(plan)[0]["reversibility"] == "reversible"
    ops.undo(plan)
    assert live.s3.get_object(Bucket="data", Key="a")["Body"].read() == b"abc"


def test_a_locked_object_can_be_hidden(ops, live):
    locked(live, ObjectLockMode="COMPLIANCE", ObjectLockRetainUntilDate=LATER)
    assert effects(ops.run(call("s3:DeleteObject", Bucket="data", Key="a")))[0]["reversibility"] == "reversible"


def test_a_governance_lock_can_be_bypassed(ops, live):
    which = {
        "Bucket": "data",
        "Key": "a",
        "VersionId": locked(live, ObjectLockMode="GOVERNANCE", ObjectLockRetainUntilDate=LATER),
    }
    assert "GOVERNANCE" in ops.refusal(call("s3:DeleteObject", **which))
    plan = ops.run(call("s3:DeleteObject", **which, BypassGovernanceRetention=True))
    assert effects(plan)[0]["id"] == f"data/a?versionId={which['VersionId']}"
    assert "protection_removed" in codes(plan)


def test_a_lifecycle_rule_replaces_the_others_and_expires_what_is_due(ops, live):
    live.bucket(**{"logs/a": b"abc", "logs/b": b"de", "keep": b"x"})
    older = {"ID": "old", "Status": "Enabled", "Filter": {"Prefix": "tmp/"}, "Expiration": {"Days": 9}}
    live.s3.put_bucket_lifecycle_configuration(Bucket="data", LifecycleConfiguration={"Rules": [older]})
    rule = {"Status": "Enabled", "Filter": {"Prefix": "logs/"}, "Expiration": {"Date": "2020-01-01T00:00:00Z"}}
    plan = ops.there_and_back(
        call("s3:PutBucketLifecycleConfiguration", Bucket="data", LifecycleConfiguration={"Rules": [rule]})
    )
    assert "dropping 1 earlier rule" in effects(plan, change="update")[0]["summary"]
    assert [(each["count"], each["bytes"]) for each in effects(plan, change="delete")] == [(2, 5)]
    assert live.s3.get_bucket_lifecycle_configuration(Bucket="data")["Rules"] == [older]


def test_a_policy_that_only_demands_tls_is_not_in_the_way(ops, live):
    live.bucket()
    only_tls = policy("s3:*", "arn:aws:s3:::data/*", "*", "Deny", Condition={"Bool": {"aws:SecureTransport": "false"}})
    live.s3.put_bucket_policy(Bucket="data", Policy=only_tls)
    plan = ops.preview(call("s3:PutObject", Bucket="data", Key="a", Body="x"))
    assert [each["kind"] for each in plan["rehearsal"]["would"]] == ["resource"]


def test_volumes_go_with_an_instance_as_they_are_set_to(ops, live):
    disks = [
        {"DeviceName": f"/dev/sd{name}", "Ebs": {"VolumeSize": size, "DeleteOnTermination": goes}}
        for name, size, goes in (("a1", 8, True), ("b", 20, False))
    ]
    instance = live.instance(BlockDeviceMappings=disks)
    plan = ops.run(call("ec2:TerminateInstances", InstanceIds=[instance]))
    assert [each["bytes"] for each in effects(plan, type="ec2.volume", change="delete")] == [8 * 2**30]
    (kept,) = live.ec2.describe_volumes()["Volumes"]
    assert (kept["State"], [kept["VolumeId"]]) == ("available", names(plan, type="ec2.volume", change="update"))


def test_a_volume_attached_later_goes_once_it_is_set_to(ops, live):
    instance = live.instance()
    volume, goes = live.volume(instance), [{"DeviceName": "/dev/sdf", "Ebs": {"DeleteOnTermination": True}}]
    end = call("ec2:TerminateInstances", InstanceIds=[instance])
    assert volume not in names(ops.preview(end), change="delete")
    plan = ops.run(call("ec2:ModifyInstanceAttribute", InstanceId=instance, BlockDeviceMappings=goes), end)
    assert volume in names(plan, change="delete")


def test_a_member_of_a_scaling_group_is_replaced(ops, live):
    assert "replaced" in codes(ops.run(call("ec2:TerminateInstances", InstanceIds=live.fleet()[:1])))


def test_forcing_a_scaling_group_terminates_its_instances(ops, live):
    instances = live.fleet()
    assert instances[0] in ops.refusal(call("autoscaling:DeleteAutoScalingGroup", AutoScalingGroupName="web"))
    plan = ops.run(call("autoscaling:DeleteAutoScalingGroup", AutoScalingGroupName="web", ForceDelete=True))
    assert names(plan, type="ec2.instance", change="delete") == sorted(instances)


def test_opening_ssh_to_the_world(ops, live):
    group = live.group()
    instance = live.instance(SecurityGroupIds=[group])
    (opened,) = effects(
        ops.there_and_back(call("ec2:AuthorizeSecurityGroupIngress", GroupId=group, IpPermissions=port(22))), "access"
    )
    assert (opened["public"], opened["grantee"], opened["facts"]["members"]) == (True, "0.0.0.0/0", [instance])


def test_revoking_a_rule_that_is_not_there_passes_only_in_the_default_vpc(ops, live):
    plan = ops.preview(call("ec2:RevokeSecurityGroupIngress", GroupId=live.group(), IpPermissions=port(22)))
    assert (codes(plan), effects(plan)[0]["facts"]["unchanged"]) == (["no_match"], True)
    elsewhere = live.group(VpcId=live.network()[0])
    assert "port 22" in ops.refusal(call("ec2:RevokeSecurityGroupIngress", GroupId=elsewhere, IpPermissions=port(22)))


@pytest.mark.parametrize("what", ["instance", "topic", "balancer"])
def test_deleting_what_is_gone_already_succeeds(ops, live, what):
    again = {
        "instance": lambda: call("ec2:TerminateInstances", InstanceIds=[live.instance()]),
        "topic": lambda: call("sns:DeleteTopic", TopicArn=live.sns.create_topic(Name="news")["TopicArn"]),
        "balancer": lambda: call("elbv2:DeleteLoadBalancer", LoadBalancerArn=live.balancer()[0]["LoadBalancerArn"]),
    }[what]()
    ops.run(again)
    assert [(each["change"], each["facts"]) for each in effects(ops.run(again))] == [("update", {"unchanged": True})]


def test_a_replica_is_promoted(ops, live):
    live.database()
    live.rds.create_db_instance_read_replica(DBInstanceIdentifier="copy", SourceDBInstanceIdentifier="orders")
    plan = ops.preview(call("rds:DeleteDBInstance", DBInstanceIdentifier="orders", SkipFinalSnapshot=True))
    assert effects(plan, id="copy")[0]["after"] == {"ReplicaOf": None}


def test_a_final_snapshot_is_the_way_back(ops, live):
    live.database()
    plan = ops.there_and_back(
        call("rds:DeleteDBInstance", DBInstanceIdentifier="orders", FinalDBSnapshotIdentifier="last")
    )
    assert effects(plan, type="rds.instance")[0]["facts"]["backups_left"] == 1
    assert names(plan, change="create") == ["last"]
    assert live.rds.describe_db_instances()["DBInstances"][0]["AllocatedStorage"] == 100


def test_without_one_the_automated_backups_go_too(ops, live):
    live.database(BackupRetentionPeriod=7)
    plan = ops.run(call("rds:DeleteDBInstance", DBInstanceIdentifier="orders", SkipFinalSnapshot=True))
    assert effects(plan, type="rds.instance")[0]["facts"]["backups_left"] == 0
    assert effects(plan, type="rds.snapshot", change="delete")[0]["count"] == 1
    assert "last_backup" in codes(plan)
    assert live.rds.describe_db_snapshots()["DBSnapshots"] == []


def test_a_cluster_takes_its_members_on_request(ops, live):
    live.cluster()
    plan = ops.preview(
        call("rds:DeleteDBCluster", DBClusterIdentifier="shop", SkipFinalSnapshot=True, DeleteDBInstances=True)
    )
    assert {"shop", "shop-1"} <= {*names(plan, change="delete")}


def test_a_key_stops_working_as_soon_as_its_deletion_is_scheduled(ops, live):
    key = live.kms.create_key()["KeyMetadata"]
    volume = live.volume(Encrypted=True, KmsKeyId=key["Arn"])
    plan = ops.there_and_back(call("kms:ScheduleKeyDeletion", KeyId=key["KeyId"]))
    assert names(plan, "breakage") == [volume]
    assert "at once" in effects(plan)[0]["summary"]
    assert live.kms.describe_key(KeyId=key["KeyId"])["KeyMetadata"]["KeyState"] == "Enabled"


def test_a_stack_with_a_bucket_that_is_not_empty_ends_half_deleted(ops, live):
    live.stack()
    live.s3.put_object(Bucket="data", Key="a")
    plan = ops.preview(call("cloudformation:DeleteStack", StackName="app"))
    assert (codes(plan), names(plan, change="delete")) == (["will_fail"], [])
    assert effects(plan)[0]["after"] == {"StackStatus": "DELETE_FAILED"}


@pytest.mark.parametrize(("kept", "deleted"), [({"DeletionPolicy": "Retain"}, ["app"]), ({}, ["app", "data"])])
def test_a_stack_takes_its_resources_unless_it_retains_them(ops, live, kept, deleted):
    live.stack(**kept)
    assert names(ops.run(call("cloudformation:DeleteStack", StackName="app")), change="delete") == deleted
    assert len(live.s3.list_buckets()["Buckets"]) == 2 - len(deleted)


def test_deleting_a_role_silently_breaks_its_function(ops, live):
    live.function(role=live.role())
    (broken,) = effects(ops.there_and_back(call("iam:DeleteRole", RoleName="worker")), "breakage")
    assert [hop["name"] for hop in broken["path"]] == ["worker", "mailer"]


def test_deleting_a_queue_silently_breaks_its_consumer(ops, live):
    url, arn = live.queue()
    live.function(source=arn)
    assert names(ops.run(call("sqs:DeleteQueue", QueueUrl=url)), "breakage") == ["mailer"]
    assert len(live.lambda_.list_event_source_mappings()["EventSourceMappings"]) == 1


def test_deleting_a_dead_letter_queue_silently_breaks_its_source(ops, live):
    url, arn = live.queue("dead")
    live.queue(RedrivePolicy=json.dumps({"deadLetterTargetArn": arn, "maxReceiveCount": 3}))
    assert names(ops.run(call("sqs:DeleteQueue", QueueUrl=url)), "breakage") == ["orders"]


def test_a_topic_takes_its_subscriptions(ops, live):
    topic = live.sns.create_topic(Name="news")["TopicArn"]
    live.sns.subscribe(TopicArn=topic, Protocol="sqs", Endpoint=live.queue()[1])
    plan = ops.there_and_back(call("sns:DeleteTopic", TopicArn=topic))
    assert len(effects(plan, type="sns.subscription", change="delete")) == 1
    assert names(plan, "breakage") == ["orders"]
    assert len(live.sns.list_subscriptions()["Subscriptions"]) == 1


def test_a_deleted_secret_cannot_be_read_but_can_be_restored(ops, live):
    live.secretsmanager.create_secret(Name="db", SecretString="x")
    plan = ops.run(call("secretsmanager:DeleteSecret", SecretId="db"))
    assert (effects(plan)[0]["reversibility"], effects(plan)[0]["facts"]["waiting_days"]) == ("compensable", 30)
    assert "scheduled for deletion" in ops.refusal(
        call("secretsmanager:PutSecretValue", SecretId="db", SecretString="y")
    )
    ops.undo(plan)
    assert live.secretsmanager.get_secret_value(SecretId="db")["SecretString"] == "x"
