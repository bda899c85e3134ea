"""A preview says where it looked for what breaks, and a failed read is never taken for an answer."""

import pytest

from foreshow.adapters.aws import services
from foreshow.adapters.aws.model import resource
from foreshow.adapters.aws.preview import scope
from tests.support.aws import call, code, effects, error, names, planned

DELETE_ROLE = call("iam:DeleteRole", RoleName="worker")


@pytest.fixture
def by_default(configure, account):
    del account["other_regions"]
    return configure(prod=account).start()


def records(plan, place=0):
    return [each for each in planned(plan, place)["examined"] if each["about"] == "breakage"]


def looked(plan, place=0):
    (record,) = records(plan, place)
    return " | ".join(record["searched"]), " | ".join(record["not_searched"])


def far_function(live, **more):
    made = {"Runtime": "python3.12", "Handler": "main.run", "Code": {"ZipFile": code()}}
    live.client("lambda", "eu-west-1").create_function(FunctionName="far", Role=live.role(), **made, **more)


def test_every_type_says_which_users_are_not_searched():
    assert services.PREVIEWERS and set(scope.UNSEEN_USERS) == set(resource.KINDS)


def test_global_resources_are_searched_in_every_enabled_region(by_default, live, relay):
    live.bucket()
    far_function(live, Environment={"Variables": {"BUCKET": "data"}})
    by_default.propose(call("sqs:DeleteQueue", QueueUrl=live.queue()[0]))
    assert "DescribeRegions" not in [each.operation for each in relay.seen]
    for deletion in (DELETE_ROLE, call("s3:DeleteBucket", Bucket="data")):
        plan = by_default.propose(deletion)
        assert (names(plan, "breakage"), effects(plan, "unknown")) == (["far"], [])
        assert " regions" in looked(plan)[0] and looked(plan)[1]


def test_regions_that_cannot_be_listed_or_read_are_not_searched(by_default, live, relay):
    far_function(live)
    relay.faults["GET /2015-03-31/functions"] = error("AccessDeniedException")
    plan = by_default.propose(DELETE_ROLE)
    assert "functions" not in looked(plan)[0] and "functions in" in looked(plan)[1]
    assert len(effects(plan, "unknown")) == 1
    relay.faults = {"DescribeRegions": error("UnauthorizedOperation")}
    searched, not_searched = looked(by_default.propose(DELETE_ROLE))
    assert "functions in us-east-1" in searched and "other regions" in not_searched


def test_a_record_is_complete_only_where_aws_tracks_every_use(ops, live):
    live.bucket(a=b"x")
    plan = ops.preview(
        call("sqs:CreateQueue", QueueName="jobs"),
        call("ec2:DeleteVolume", VolumeId=live.volume()),
        call("ec2:DeleteSecurityGroup", GroupId=live.group()),
        call("sns:DeleteTopic", TopicArn=live.sns.create_topic(Name="news")["TopicArn"]),
        call("s3:DeleteObject", Bucket="data", Key="a"),
    )
    assert looked(plan) == ("", "")
    assert looked(plan, 1) == ("instances in us-east-1", "")
    assert "network interfaces" in looked(plan, 2)[0] and "older versions of launch templates" in looked(plan, 2)[1]
    assert "event rules" in looked(plan, 3)[0] and "does not index" in looked(plan, 3)[1]
    assert "read the objects" in looked(plan, 4)[1]


def test_a_call_with_no_previewer_has_examined_nothing(configure, account):
    daemon = configure(prod=account | {"allow_unmodelled": ["ses:VerifyDomainIdentity"]}).start()
    assert records(daemon.propose(call("ses:VerifyDomainIdentity", Domain="acme.example"))) == []


@pytest.mark.parametrize(
    ("read", "step"),
    [
        ("DescribeTable", call("dynamodb:DeleteTable", TableName="carts")),
        ("DescribeVpcs", call("ec2:CreateSecurityGroup", GroupName="web", Description="web")),
    ],
)
def test_a_throttled_read_is_no_refusal(ops, live, relay, read, step):
    live.table()
    relay.faults[read] = error("ThrottlingException", 400)
    assert "failed for now" in ops.refusal(step, code="unreachable")


@pytest.mark.parametrize("read", ["GetQueueAttributes", "ListQueueTags", "GET /2015-03-31/event-source-mappings"])
def test_a_read_that_is_throttled_at_the_recheck_is_no_drift(ops, live, relay, read):
    url, arn = live.queue()
    live.sqs.tag_queue(QueueUrl=url, Tags={"env": "test"})
    live.function(source=arn)
    plan = ops.preview(call("sqs:DeleteQueue", QueueUrl=url))
    refusals = [error("ThrottlingException", 400)] * 3  # as many times as botocore tries
    relay.faults[read] = lambda seen: refusals.pop()(seen) if refusals else None
    ops.approve(plan)
    assert not refusals
