"""Only a change that is known to be harmless is called so, and harm to the target itself is an effect."""

import http.client
import json
import re

import pytest

from tests.support.aws import call, effects, names, planned, policy
from tests.support.daemon import codes

RECOVERY = "PointInTimeRecoverySpecification"


def is_clear(plan):
    (record,) = (each for each in planned(plan)["examined"] if each["about"] == "breakage")
    return not record["not_searched"] and not effects(plan, "breakage")


def queue(url, **attributes):
    return call("sqs:SetQueueAttributes", QueueUrl=url, Attributes=attributes)


def function(**settings):
    return call("lambda:UpdateFunctionConfiguration", FunctionName="mailer", **settings)


def tasks(count):
    return call("ecs:UpdateService", cluster="prod", service="api", desiredCount=count)


def test_only_what_is_known_to_be_harmless_is_clear(ops, live):
    redrive = json.dumps({"deadLetterTargetArn": live.queue("dead")[1], "maxReceiveCount": 5})
    url, arn = live.queue(RedrivePolicy=redrive)
    target = {"Id": "a", "Arn": live.function(Timeout=10)}
    live.events.put_rule(Name="nightly", ScheduleExpression="rate(1 day)")
    live.events.put_targets(Rule="nightly", Targets=[target | {"Input": "1"}])
    for step in (
        queue(url, VisibilityTimeout="90"),
        function(Timeout=60, MemorySize=512, Description="Sends mail"),
        call("sqs:TagQueue", QueueUrl=url, Tags={"team": "shop"}),
        call("events:PutTargets", Rule="nightly", Targets=[{"Id": "b", "Arn": arn}]),
        call("ec2:ModifyVolume", VolumeId=live.volume(), VolumeType="gp3"),
    ):
        assert is_clear(ops.preview(step)), step
    for step in (
        queue(url, DelaySeconds="600"),
        queue(url, RedrivePolicy=""),
        call("events:PutTargets", Rule="nightly", Targets=[target | {"Input": "2"}]),
    ):
        plan = ops.daemon.propose(step)
        assert not is_clear(plan) and not effects(plan, "breakage"), step


def test_stopping_something_is_its_own_outage(ops, live):
    live.database(), live.service(count=20), live.fleet()
    instance = live.instance()
    for step, name in (
        (call("rds:StopDBInstance", DBInstanceIdentifier="orders"), "orders"),
        (call("ec2:StopInstances", InstanceIds=[instance]), instance),
        (tasks(0), "api"),
        (call("autoscaling:SetDesiredCapacity", AutoScalingGroupName="web", DesiredCapacity=0), "web"),
    ):
        (outage,) = effects(ops.preview(step), "breakage")
        assert (outage["name"], outage["facts"]["certain"]) == (name, True)
    (outage,) = effects(ops.preview(call("ec2:RebootInstances", InstanceIds=[instance])), "breakage")
    assert outage["facts"]["harm"] == "will be down for a while"


def test_leaving_a_security_group_may_break_an_instance(ops, live):
    old, new = live.group("old"), live.group("new")
    instance = live.instance(SecurityGroupIds=[old])
    for groups, broken in (([old, new], []), ([new], [instance])):
        plan = ops.preview(call("ec2:ModifyInstanceAttribute", InstanceId=instance, Groups=groups))
        assert names(plan, "breakage") == broken


def test_a_steep_cut_is_an_effect_and_a_modest_one_is_not(ops, live):
    live.function(Timeout=900, MemorySize=4096), live.service(count=20), live.fleet()
    live.autoscaling.update_auto_scaling_group(AutoScalingGroupName="web", HealthCheckGracePeriod=600)
    volume = live.ec2.create_volume(Size=500, AvailabilityZone="us-east-1a", VolumeType="io1", Iops=20_000)["VolumeId"]
    grace = call("autoscaling:UpdateAutoScalingGroup", AutoScalingGroupName="web", MaxSize=5, HealthCheckGracePeriod=0)
    for step in (function(Timeout=1), function(MemorySize=128), tasks(1), grace):
        assert "falls from" in effects(ops.preview(step), "breakage")[0]["summary"]
    plan = ops.preview(call("ec2:ModifyVolume", VolumeId=volume, VolumeType="gp3", Iops=3000, Throughput=125))
    assert effects(plan, "breakage")[0]["facts"]["harm"] == "will slow down"
    for step in (
        function(Timeout=600, MemorySize=2048),
        tasks(15),
        call("ec2:ModifyVolume", VolumeId=volume, Iops=15_000),
    ):
        plan = ops.preview(step)
        assert not effects(plan, "breakage") and not is_clear(plan)


def test_timings_that_contradict_each_other(ops, live):
    url, arn = live.queue(VisibilityTimeout="60", MessageRetentionPeriod="300")
    live.function(source=arn, Timeout=30)
    assert names(ops.preview(function(Timeout=900)), "breakage") == ["mailer"]
    assert names(ops.preview(queue(url, VisibilityTimeout="25")), "breakage") == ["mailer"]
    assert "orders" in names(ops.preview(queue(url, DelaySeconds="900")), "breakage")
    assert is_clear(ops.preview(function(Timeout=60)))
    assert not effects(ops.preview(queue(url, VisibilityTimeout="45")), "breakage")


def test_a_key_that_cannot_be_used_breaks_a_topic_or_a_queue(ops, live):
    topic, key = live.sns.create_topic(Name="alarms")["TopicArn"], live.kms.create_key()["KeyMetadata"]["KeyId"]
    step = call("sns:SetTopicAttributes", TopicArn=topic, AttributeName="KmsMasterKeyId", AttributeValue=key)
    assert not effects(ops.preview(step), "breakage")
    live.kms.disable_key(KeyId=key)
    assert names(ops.preview(step), "breakage") == ["alarms"]
    assert names(ops.preview(queue(live.queue()[0], KmsMasterKeyId=key)), "breakage") == ["orders"]


def test_a_rule_that_gets_all_events_is_disabled_and_comes_back_so(ops, live):
    state = "ENABLED_WITH_ALL_CLOUDTRAIL_MANAGEMENT_EVENTS"
    live.events.put_rule(Name="audit", EventPattern='{"source": ["aws.iam"]}', State=state)
    live.events.put_targets(Rule="audit", Targets=[{"Id": "a", "Arn": live.function()}])
    assert names(ops.there_and_back(call("events:DisableRule", Name="audit")), "breakage") == ["mailer"]
    assert live.events.describe_rule(Name="audit")["State"] == state


@pytest.mark.parametrize(
    ("operation", "params"),
    [("UpdateContinuousBackups", {RECOVERY: {"PointInTimeRecoveryEnabled": False}}), ("DeleteTable", {})],
)
def test_keeping_the_backups_keeps_a_table_s_recovery_points(ops, daemon, live, operation, params):
    live.table()
    live.dynamodb.update_continuous_backups(TableName="carts", **{RECOVERY: {"PointInTimeRecoveryEnabled": True}})
    step = call(f"dynamodb:{operation}", TableName="carts", **params)
    plan = ops.preview(step, call("logs:CreateLogGroup", logGroupName="new"))
    assert names(daemon.correct(plan, "keep the backups")) == ["new"]


def test_a_new_password_shows_the_waiting_change_that_it_sets_off(daemon, live, relay):
    def with_a_waiting_class(seen):
        connection = http.client.HTTPConnection("127.0.0.1", live.port)
        connection.request(seen.method, seen.path, seen.body, dict(seen.headers))
        body = re.sub(
            rb"(?s)<PendingModifiedValues(/>|>.*?</PendingModifiedValues>)", b"", connection.getresponse().read()
        )
        connection.close()
        waiting = b"<PendingModifiedValues><DBInstanceClass>db.m5.xlarge</DBInstanceClass></PendingModifiedValues>"
        return 200, {}, body.replace(b"</DBInstance>", waiting + b"</DBInstance>")

    live.database()
    relay.faults["DescribeDBInstances"] = with_a_waiting_class
    for is_now in (True, False):
        asked = {"DBInstanceIdentifier": "orders", "MasterUserPassword": "new-password", "ApplyImmediately": is_now}
        plan = daemon.propose(call("rds:ModifyDBInstance", **asked))
        is_down = any("its class changes" in each["summary"] for each in effects(plan, "breakage"))
        assert is_down == ("pending_changes" in codes(plan)) == is_now


def test_a_service_that_acts_for_any_account_is_public(ops, live):
    live.function()
    url, arn = live.queue()
    permit = {
        "FunctionName": "mailer",
        "StatementId": "a",
        "Action": "lambda:InvokeFunction",
        "Principal": "s3.amazonaws.com",
    }
    assert effects(ops.preview(call("lambda:AddPermission", **permit)), "access", public=True)
    sending = policy("sqs:SendMessage", arn, {"Service": "sns.amazonaws.com"})
    assert effects(ops.preview(queue(url, Policy=sending)), "access", public=True)
    (grant,) = effects(ops.preview(call("lambda:AddPermission", **permit, SourceArn="arn:aws:s3:::data")), "access")
    assert not grant["public"] and grant["summary"].endswith(", if AWS:SourceArn is like arn:aws:s3:::data.")


def test_ordinary_plans_raise_no_alarm(ops, daemon, live):
    live.function(Environment={"Variables": {"DB": "x"}})
    (change,) = effects(ops.preview(function(MemorySize=256, Environment={"Variables": {"DB": "(sealed)"}})))
    assert change["after"] == {"MemorySize": 256}
    deleted = ops.run(call("sns:DeleteTopic", TopicArn=live.sns.create_topic(Name="news")["TopicArn"]))
    assert not effects(daemon.undo(deleted), "access")
    live.bucket()
    live.s3.put_object(Bucket="data", Key="a", Body=b"x", ACL="public-read")
    daemon.set_policy('[[guard]]\nname = "Upkeep"\nstate = "maintenance"\ntag = "maintenance=true"')
    private = call("s3:PutObjectAcl", Bucket="data", Key="a", ACL="private")
    ops.preview(private)
    live.s3.put_bucket_tagging(Bucket="data", Tagging={"TagSet": [{"Key": "maintenance", "Value": "true"}]})
    daemon.propose(private, expect="blocked")
