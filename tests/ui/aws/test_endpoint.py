"""What a boto3 client gets from the endpoint, for each way that a read or a plan can end."""

import io
import json
import re
from datetime import timedelta
from hashlib import sha256

import pytest

from foreshow.ui.aws import writes
from tests.support import eventually
from tests.support.aws import call, error, trust
from tests.support.aws_tools import error_of, keys, next_plan, outcome, waiting


def plan_in(daemon, response):
    """Follow the id in an error to the plan that it leads to."""
    plan = daemon.get({"id": re.search(r"Plan (plan_\w+): http://localhost:\d+/plans/\1$", error_of(response)[1])[1]})
    while plan["superseded_by"]:
        plan = daemon.get({"id": plan["superseded_by"]})
    return plan


def test_reads_get_real_pages_and_aws_s_own_errors(daemon, tool, live):
    live.bucket("pages", **dict.fromkeys(["a+b c", "d%2F", "é"], b"xy"))
    s3, iam = tool.client("s3"), tool.client("iam")
    pages = s3.get_paginator("list_objects_v2").paginate(Bucket="pages", PaginationConfig={"PageSize": 2})
    assert [[each["Key"] for each in page["Contents"]] for page in pages] == [["a+b c", "d%2F"], ["é"]]
    assert s3.head_object(Bucket="pages", Key="a+b c")["ContentLength"] == 2
    s3.get_waiter("object_not_exists").wait(Bucket="pages", Key="none")
    with pytest.raises(s3.exceptions.NoSuchBucket):
        s3.list_objects_v2(Bucket="none")
    live.role("reader")
    assert iam.get_role(RoleName="reader")["Role"]["AssumeRolePolicyDocument"] == json.loads(trust())
    code, said = error_of(outcome(s3.get_object, Bucket="pages", Key="é"))
    assert code == "ForeshowRefused" and "file's contents" in said
    (read, *_) = daemon.call("GET", "/v1/activity?type=read", daemon.approver).json["items"]
    assert (read["action"], read["outcome"]) == ("aws.read", "refused")


def test_only_the_throwaway_credentials_are_taken(tool, relay):
    assert error_of(outcome(tool.client("sqs", "guess").list_queues))[0] == "ForeshowWrongCredentials"
    assert "ListQueues" not in [each.operation for each in relay.seen]


def test_a_loop_of_writes_ends_as_one_plan_that_every_error_leads_to(daemon, tool, relay, live):
    live.bucket("loop", a=b"1", b=b"2", c=b"3")
    s3 = tool.client("s3")
    errors = [outcome(s3.delete_object, Bucket="loop", Key=key) for key in "abbc"]
    errors.append(outcome(s3.put_object, Bucket="loop", Key="new", Body=b"\xff"))
    assert {(error_of(e)[0], e["ResponseMetadata"]["RetryAttempts"]) for e in errors} == {("ForeshowPending", 0)}
    said = tool.end()
    (plan,) = waiting(daemon)
    assert {plan_in(daemon, each)["id"] for each in errors} == {plan["id"]} and "with 4 calls" in said
    assert relay.writes == []
    daemon.approve(plan)
    assert (relay.writes, keys(live, "loop")) == (["POST /loop?delete", "PUT /loop/new"], ["new"])
    assert live.s3.get_object(Bucket="loop", Key="new")["Body"].read() == b"\xff"


def test_calls_that_come_after_the_approval_get_a_plan_of_their_own(daemon, tool, live):
    live.bucket("late", a=b"1", b=b"2")
    s3 = tool.client("s3")
    first, second = (outcome(s3.delete_object, Bucket="late", Key=key) for key in "ab")
    daemon.approve(plan_in(daemon, first))
    tool.end()
    assert [each["name"] for each in plan_in(daemon, second)["rehearsal"]["would"]] == ["b"]


def test_a_blocked_plan_says_why_and_leaves_the_waiting_one(daemon, tool, live, monkeypatch):
    monkeypatch.setattr(writes, "REVISE", -1)  # as if the tool paused before each call
    live.bucket("full", a=b"1", b=b"2")
    s3 = tool.client("s3")
    first = outcome(s3.delete_object, Bucket="full", Key="a")
    code, said = error_of(outcome(s3.delete_bucket, Bucket="full"))
    assert code == "ForeshowBlocked" and "AWS would refuse s3:DeleteBucket" in said
    assert [each["id"] for each in waiting(daemon)] == [plan_in(daemon, first)["id"]]


def test_the_same_command_again_finds_its_waiting_plan(daemon, tool, waiting_tool, relay):
    secret = {"Name": "again", "SecretString": "hunter2-hunter2"}  # the SDK makes up a token for each call
    plan = plan_in(daemon, outcome(tool.client("secretsmanager").create_secret, **secret))
    held = waiting_tool.begin(waiting_tool.client("secretsmanager").create_secret, **secret)
    eventually(lambda: waiting_tool.writes.proposals.made)
    assert [each["id"] for each in waiting(daemon)] == [plan["id"]]
    daemon.approve(plan)
    assert (held.result()["Name"], relay.writes) == ("again", ["CreateSecret"])


def test_what_cannot_be_planned_says_what_to_do(daemon, tool):
    s3 = tool.client("s3")
    assert "multipart_threshold" in error_of(outcome(s3.create_multipart_upload, Bucket="any", Key="k"))[1]
    assert "35 MB" in error_of(outcome(s3.put_object, Bucket="any", Key="k", Body=io.BytesIO(bytes(38_000_000))))[1]
    assert waiting(daemon) == []


def test_concurrent_held_writes_share_a_plan_and_each_gets_its_own_reply(daemon, waiting_tool, live, monkeypatch):
    monkeypatch.setattr(writes, "ALONE", 1)
    live.bucket("shared", versioned=True, a=b"1", b=b"2", c=b"3")
    s3 = waiting_tool.client("s3")
    held = {key: waiting_tool.begin(s3.delete_object, Bucket="shared", Key=key) for key in "abc"}
    kept = {"kind": "protect_resources", "name": "c"}
    daemon.approve(daemon.tighten(next_plan(daemon), kept))
    markers = {e["Key"]: e["VersionId"] for e in live.s3.list_object_versions(Bucket="shared")["DeleteMarkers"]}
    assert {key: held[key].result()["VersionId"] for key in "ab"} == markers
    assert (error_of(held["c"].result())[0], keys(live, "shared")) == ("ForeshowChanged", ["c"])


def test_a_secret_in_a_reply_is_sealed_and_the_reply_is_only_for_its_agent(daemon, waiting_tool, relay, live):
    live.iam.create_user(UserName="kim")
    held = waiting_tool.begin(waiting_tool.client("iam").create_access_key, UserName="kim")
    plan = daemon.approve(next_plan(daemon))
    (made,) = live.iam.list_access_keys(UserName="kim")["AccessKeyMetadata"]
    key = held.result()["AccessKey"]
    assert (key["AccessKeyId"], key["SecretAccessKey"]) == (made["AccessKeyId"], "(sealed)")
    assert waiting_tool.endpoint.sealed == {"iam:CreateAccessKey": {"SecretAccessKey": None}}
    assert "answer" not in plan["receipt"]["steps"][0]["acts"][0]["reply"]

    def answers(token):
        return daemon.call("GET", f"/v1/plans/{plan['id']}/answers", token)

    assert [answers(each).status for each in (daemon.approver, daemon.token("other", "agent"))] == [403, 404]
    assert answers(daemon.agent).json["items"]
    daemon.skew += timedelta(days=1, minutes=1)
    eventually(lambda: not answers(daemon.agent).json["items"])


def _rejected(daemon, plan, **_):
    daemon.tell(plan, "reject", reason="Keep it")


def _expired(daemon, **_):
    daemon.skew += timedelta(days=2)


def _stale(daemon, plan, live, bucket, **_):
    live.s3.put_object(Bucket=bucket, Key="a", Body=b"other")
    daemon.approve(plan, "stale")


def _refused(daemon, plan, relay, **_):
    relay.faults["DELETE"] = error("AccessDenied", message="Not you.")
    daemon.approve(plan, "failed")


def _edited(daemon, plan, bucket, **_):
    daemon.approve(daemon.tell(plan, "edit", params={"params": {"Bucket": bucket, "Key": "b"}}).json)


def _lost(daemon, plan, relay, **_):
    relay.faults["DELETE"] = "lose"
    daemon.approve(plan)


def _unknown(daemon, plan, relay, **_):
    relay.faults["DELETE"] = "drop"
    daemon.approve(plan, "unknown")


def _halted(daemon, **_):
    daemon.halt()


@pytest.mark.parametrize(
    ("ending", "code", "words", "sent"),
    [
        (_rejected, "ForeshowRejected", "Keep it", 0),
        (_expired, "ForeshowExpired", "will never run", 0),
        (_stale, "ForeshowStale", "Something changed", 0),
        (_refused, "AccessDenied", "Not you.", 1),
        (_edited, "ForeshowChanged", "took its place, ran", 1),
        (_lost, "ForeshowNoReply", "This call was made", 1),
        (_unknown, "ForeshowUnknown", "Do not repeat it", 1),
        (_halted, "ForeshowHalted", "can still run later", 0),
    ],
)
def test_a_held_write_that_gets_no_real_reply_says_what_is_true(
    daemon, waiting_tool, relay, live, ending, code, words, sent
):
    live.bucket(bucket := ending.__name__.strip("_"), a=b"1", b=b"2")
    held = waiting_tool.begin(waiting_tool.client("s3").delete_object, Bucket=bucket, Key="a")
    ending(daemon=daemon, plan=next_plan(daemon), relay=relay, live=live, bucket=bucket)
    assert error_of(held.result())[0] == code and words in error_of(held.result())[1]
    assert (held.result()["ResponseMetadata"]["RetryAttempts"], len(relay.writes)) == (0, sent)


def test_a_write_that_the_policy_lets_run_alone_gets_its_real_reply_without_waiting(daemon, tool, live):
    live.bucket("alone")
    daemon.set_policy(
        '[[envelope]]\nname = "uploads"\nactions = ["s3:PutObject"]\neffects = ["create"]\nblast_radius = 1'
    )
    reply = tool.client("s3").put_object(Bucket="alone", Key="k", Body=b"x")
    assert reply["ETag"] == live.s3.head_object(Bucket="alone", Key="k")["ETag"]


def test_a_seed_gives_its_id_to_one_plan_only(daemon):
    def offer(key):
        intent = {"steps": [call("sqs:CreateQueue", QueueName="seeded")]}
        return daemon.call("POST", "/v1/plans", daemon.agent, intent, Plan_Seed="seed", Idempotency_Key=key).json

    assert offer("first")["id"] == offer("first")["id"] == "plan_" + sha256(b"seed").hexdigest()[:20]
    assert offer("second")["code"] == "idempotency_conflict"
