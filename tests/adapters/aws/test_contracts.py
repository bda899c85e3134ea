"""Clauses on AWS calls, and what an undo of them refuses. Each operation's way back is undone in test_previewers.py."""

import json

from tests.support.aws import call, names, policy, port


def test_a_protected_bucket_keeps_its_objects_too(ops, daemon, live):
    for name in ("logs", "scratch"):
        live.s3.create_bucket(Bucket=name)
        live.s3.put_object(Bucket=name, Key="a", Body=b"1")
    live.s3.put_bucket_tagging(Bucket="logs", Tagging={"TagSet": [{"Key": "env", "Value": "production"}]})
    calls = [
        (call("s3:DeleteObject", Bucket=b, Key="a"), call("s3:DeleteBucket", Bucket=b)) for b in ("logs", "scratch")
    ]
    ops.approve(daemon.correct(ops.preview(*calls[0], *calls[1]), "leave the prod buckets alone"))
    assert [each["Name"] for each in live.s3.list_buckets()["Buckets"]] == ["logs"]
    assert live.s3.list_objects_v2(Bucket="logs")["KeyCount"] == 1


def test_a_word_for_a_kind_of_thing_means_that_kind(ops, daemon, live):
    def snapshots(kind):
        return [e["DBSnapshotIdentifier"] for e in live.rds.describe_db_snapshots(SnapshotType=kind)["DBSnapshots"]]

    live.database("orders", BackupRetentionPeriod=7)
    live.rds.create_db_snapshot(DBInstanceIdentifier="orders", DBSnapshotIdentifier="monthly")
    plan = ops.preview(
        call("rds:DeleteDBInstance", DBInstanceIdentifier="orders", SkipFinalSnapshot=True),
        call("rds:DeleteDBSnapshot", DBSnapshotIdentifier="monthly"),
        call("sqs:DeleteQueue", QueueUrl=live.sqs.create_queue(QueueName="jobs")["QueueUrl"]),
    )
    said = daemon.understand(plan, "keep the database")
    assert ("monthly" in " ".join(said["still"]), "Deletes the database orders" in said["no_longer"][0]) == (True, True)
    said = daemon.understand(plan, "keep the backups")
    kept, going = " ".join(said["no_longer"]), " ".join(said["still"])
    assert "all automated backups" in kept and "snapshot monthly" in kept
    assert "queue jobs" in going and "automated backups of" not in going and "snapshot monthly" not in going
    corrected = daemon.tighten(plan, *said["clauses"])
    assert {each["summary"] for each in corrected["rehearsal"]["would"]} == {*said["still"]}
    ops.approve(corrected)
    assert ("monthly" in snapshots("manual"), live.sqs.list_queues().get("QueueUrls")) == (True, None)
    assert (live.rds.describe_db_instances()["DBInstances"], bool(snapshots("automated"))) == ([], True)


def test_a_deletion_that_still_runs_is_changed_and_not_gone(ops, daemon, live):
    live.database("orders")
    for name in ("weekly", "monthly"):
        live.rds.create_db_snapshot(DBInstanceIdentifier="orders", DBSnapshotIdentifier=name)
    plan = ops.preview(
        call("rds:DeleteDBInstance", DBInstanceIdentifier="orders", SkipFinalSnapshot=True),
        *(call("rds:DeleteDBSnapshot", DBSnapshotIdentifier=name) for name in ("weekly", "monthly")),
    )
    assert "gone" not in daemon.correct(plan, "keep the monthly snapshot")["rehearsal"]["repair"]["fates"]


def test_a_call_that_names_several_is_narrowed(ops, daemon, live):
    live.s3.create_bucket(Bucket="files")
    for key in ("keep.txt", "tmp.txt"):
        live.s3.put_object(Bucket="files", Key=key, Body=b"1")
    instances = [live.instance(), live.instance()]
    live.ec2.create_tags(Resources=instances[:1], Tags=[{"Key": "team", "Value": "pay"}])
    objects = {"Objects": [{"Key": "keep.txt"}, {"Key": "tmp.txt"}]}
    plan = ops.preview(
        call("s3:DeleteObjects", Bucket="files", Delete=objects), call("ec2:StopInstances", InstanceIds=instances)
    )
    ops.approve(daemon.correct(plan, "keep keep.txt and anything tagged team=pay"))
    assert [each["Key"] for each in live.s3.list_objects_v2(Bucket="files")["Contents"]] == ["keep.txt"]
    found = (live.ec2.describe_instances(InstanceIds=[each])["Reservations"][0]["Instances"][0] for each in instances)
    assert [each["State"]["Name"] for each in found] == ["running", "stopped"]


def test_a_step_that_cannot_run_without_a_dropped_one_goes_too(ops, daemon, live):
    live.s3.create_bucket(Bucket="logs")
    live.s3.put_object(Bucket="logs", Key="a", Body=b"1")
    steps = call("s3:DeleteObject", Bucket="logs", Key="a"), call("s3:DeleteBucket", Bucket="logs")
    plan = daemon.correct(ops.preview(*steps, call("sqs:CreateQueue", QueueName="jobs")), "skip step 1")
    assert (names(plan), [each["step"] for each in plan["rehearsal"]["repair"]["dropped"]]) == (
        ["jobs"],
        ["step1", "step2"],
    )


def test_a_deletion_does_not_go_ahead_without_its_dropped_backup(ops, daemon, live):
    volume = live.ec2.create_volume(Size=8, AvailabilityZone="us-east-1a")["VolumeId"]
    plan = ops.preview(call("ec2:CreateSnapshot", VolumeId=volume), call("ec2:DeleteVolume", VolumeId=volume))
    daemon.correct(plan, "skip step 1", expect="blocked")


def test_an_operation_with_no_preview_proves_nothing(daemon, live):
    blocked = daemon.propose(call("ses:VerifyEmailIdentity", EmailAddress="ops@acme.example"), expect="blocked")
    plan = daemon.correct(daemon.tell(blocked, "allow").json, "nothing public", expect="blocked")
    assert "cannot be proved" in plan["problems"][0]["message"]


def test_an_undo_leaves_a_setting_that_someone_changed_since(ops, daemon, live):
    urls = [live.sqs.create_queue(QueueName=name)["QueueUrl"] for name in ("ours", "theirs")]
    ended = ops.run(*(call("sqs:SetQueueAttributes", QueueUrl=url, Attributes={"DelaySeconds": "10"}) for url in urls))
    live.sqs.set_queue_attributes(QueueUrl=urls[0], Attributes={"VisibilityTimeout": "99"})
    live.sqs.set_queue_attributes(QueueUrl=urls[1], Attributes={"DelaySeconds": "20"})
    undo = ops.approve(daemon.undo(ended))["rehearsal"]["undo"]
    found = [live.sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["All"])["Attributes"] for url in urls]
    assert [(each["DelaySeconds"], each["VisibilityTimeout"]) for each in found] == [("0", "99"), ("20", "30")]
    assert "ours" in undo["restored"][0] and "theirs has been changed since, in DelaySeconds" in undo["left"][0]


def test_an_undo_closes_its_own_port_and_keeps_another(ops, daemon, live):
    group = live.ec2.create_security_group(GroupName="web", Description="web")["GroupId"]
    ended = ops.run(call("ec2:AuthorizeSecurityGroupIngress", GroupId=group, IpPermissions=port(22)))
    live.ec2.authorize_security_group_ingress(GroupId=group, IpPermissions=port(443))
    ops.approve(daemon.undo(ended))
    (found,) = live.ec2.describe_security_groups(GroupIds=[group])["SecurityGroups"]
    assert [each["FromPort"] for each in found["IpPermissions"]] == [443]


def test_an_undo_destroys_nothing_of_anyone_elses(ops, daemon, live):
    live.s3.create_bucket(Bucket="files")
    ended = ops.run(
        call("sqs:CreateQueue", QueueName="jobs"),
        call("s3:PutObject", Bucket="files", Key="a", Body="ours"),
        call("s3:PutBucketPolicy", Bucket="files", Policy=policy(resource="arn:aws:s3:::files/a", principal="*")),
    )
    live.sqs.send_message(QueueUrl=live.sqs.get_queue_url(QueueName="jobs")["QueueUrl"], MessageBody="work")
    live.s3.put_object(Bucket="files", Key="a", Body=b"them")
    live.s3.put_bucket_policy(Bucket="files", Policy=policy(resource="arn:aws:s3:::files/b", principal="*"))
    said = json.dumps(daemon.undo(ended, "blocked")["problems"])
    assert all(each in said for each in ("put to use since", "ETag", "changed since, in Policy")), said


def test_a_move_does_not_lose_its_copy_and_keep_its_deletion(ops, daemon, live):
    for name in ("files", "dev-tmp"):
        live.s3.create_bucket(Bucket=name)
    live.s3.put_object(Bucket="files", Key="a", Body=b"1")
    copy = call("s3:CopyObject", Bucket="dev-tmp", Key="a", CopySource="files/a")
    plan = daemon.correct(
        ops.preview(copy, call("s3:DeleteObject", Bucket="files", Key="a")), "don't touch dev-tmp", expect="blocked"
    )
    assert "copied or passed it on first" in plan["problems"][-1]["message"]


def test_neither_untagging_nor_a_lifecycle_rule_gets_round_a_clause(daemon, live):
    live.s3.create_bucket(Bucket="orders")
    live.s3.put_bucket_tagging(Bucket="orders", Tagging={"TagSet": [{"Key": "env", "Value": "prod"}]})
    rules = {"Rules": [{"Status": "Enabled", "Filter": {"Prefix": ""}, "Expiration": {"Days": 1}}]}
    expire = call("s3:PutBucketLifecycleConfiguration", Bucket="orders", LifecycleConfiguration=rules)
    for text, step in (
        ("don't delete anything tagged prod", call("s3:DeleteBucketTagging", Bucket="orders")),
        ("don't delete anything", expire),
        ("keep orders", call("s3:PutBucketVersioning", Bucket="orders", VersioningConfiguration={"Status": "Enabled"})),
    ):
        daemon.correct(
            daemon.propose(step, token=daemon.token(step["params"]["operation"], "agent")), text, expect="blocked"
        )


def test_what_a_plan_made_is_not_deleted_once_others_use_it(ops, daemon, live):
    ended = ops.run(
        call("secretsmanager:CreateSecret", Name="key", SecretString="one"), call("sns:CreateTopic", Name="news")
    )
    live.secretsmanager.put_secret_value(SecretId="key", SecretString="two")
    live.sns.subscribe(
        TopicArn=live.sns.list_topics()["Topics"][0]["TopicArn"], Protocol="email", Endpoint="a@b.example"
    )
    daemon.undo(ended, "blocked")
    undo = daemon.undo(ops.run(call("sqs:CreateQueue", QueueName="jobs")))
    live.sqs.send_message(QueueUrl=live.sqs.get_queue_url(QueueName="jobs")["QueueUrl"], MessageBody="work")
    assert "put to use" in ops.approve(undo, "stale")["problems"][0]["message"]
