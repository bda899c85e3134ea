"""Headlines tell the end state, and a plan that would now leave less than it showed does not run."""

from tests.support.aws import call
from tests.support.daemon import codes

DELETE = call("rds:DeleteDBInstance", DBInstanceIdentifier="orders", SkipFinalSnapshot=True)


def snapshot(live, name):
    live.rds.create_db_snapshot(DBInstanceIdentifier="orders", DBSnapshotIdentifier=name)
    return call("rds:DeleteDBSnapshot", DBSnapshotIdentifier=name)


def test_it_leads_with_the_database_and_counts_by_name(ops, daemon, live):
    live.database()
    plan = ops.preview(snapshot(live, "one"), DELETE, snapshot(live, "two"))
    headline, shown = daemon.plans()[0]["headline"], daemon.cli("show", plan["id"]).stdout
    assert headline.startswith("Deletes the database orders") and "leaving no backup" in headline.split(". ")[0]
    assert ("1 database, 3 backups destroyed" in shown, "leaving 1 backup" in shown) == (True, False)


def test_two_plans_cannot_each_leave_the_copy_that_the_other_deletes(ops, daemon, live):
    live.database()
    last = snapshot(live, "only")
    first, second = ops.preview(DELETE), ops.preview(last)
    assert "races_with_plan" in codes(second)
    ops.approve(first)
    assert "leaving no backup" in ops.approve(second, "stale")["problems"][0]["message"]
    assert len(live.rds.describe_db_snapshots(SnapshotType="manual")["DBSnapshots"]) == 1


def test_a_queue_that_was_shown_as_empty_is_not_deleted_once_it_fills(ops, live):
    queue = live.sqs.create_queue(QueueName="jobs")["QueueUrl"]
    plan = ops.preview(call("sqs:DeleteQueue", QueueUrl=queue))
    live.sqs.send_message(QueueUrl=queue, MessageBody="work")
    assert "shown as empty" in ops.approve(plan, "stale")["problems"][0]["message"]


def test_a_ban_on_an_operation_covers_that_read(daemon):
    daemon.set_policy(
        f'[[forbid]]\nname = "No"\nagents = ["assistant"]\naccounts = ["{DELETE["account"]}"]\nactions = ["sqs:List*"]'
    )
    asked = {"sqs": "ListQueues", "sns": "ListTopics"}.items()
    answers = [daemon.ask("aws.read", account=DELETE["account"], service=name, operation=each) for name, each in asked]
    assert [each.status for each in answers] == [403, 200]


def test_keeping_the_backups_keeps_a_buckets_versions(ops, daemon, live):
    live.bucket(versioned=True, a=b"old")
    suspend = call("s3:PutBucketVersioning", Bucket="data", VersioningConfiguration={"Status": "Suspended"})
    ops.approve(daemon.correct(ops.preview(suspend, call("sqs:CreateQueue", QueueName="jobs")), "keep the backups"))
    assert live.s3.get_bucket_versioning(Bucket="data")["Status"] == "Enabled"
