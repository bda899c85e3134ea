"""The real AWS CLI and boto3 under `foreshow run`. What reached moto is the judge."""

import json
import signal
import subprocess

from tests.support.aws_tools import Run, aws_cli, keys, next_plan, python, waiting

ODD_KEYS = ["a b+c%20.txt", "dir/ü&<x>?#.bin", "dir//twice", "plain"]


def test_the_cli_empties_a_bucket_in_one_plan_and_only_after_approval(daemon, relay, live):
    live.bucket("logs", **dict.fromkeys(ODD_KEYS, b"x"))
    run = Run(daemon, aws_cli(), "s3", "rm", "s3://logs", "--recursive", "--profile", "prod").end()
    (plan,) = waiting(daemon)
    assert (run.status, run.stdout, relay.writes, keys(live, "logs")) == (1, "", [], sorted(ODD_KEYS))
    assert run.stderr.count("(ForeshowPending)") == 4 and "Nothing has happened yet" in run.stderr
    assert f"foreshow: Nothing has happened yet. Plan {plan['id']}, with 4 calls," in run.stderr
    assert plan["review_url"] in run.stderr
    assert sorted(each["name"] for each in plan["rehearsal"]["would"]) == sorted(ODD_KEYS)
    daemon.approve(plan)
    assert (relay.writes, keys(live, "logs")) == (["POST /logs?delete"], [])


SCRIPT = """
import boto3, json, sys
from botocore.config import Config
sqs = boto3.client("sqs", config=Config(read_timeout=0.5, retries={"mode": "standard", "max_attempts": 50}))
try:
    sqs.get_queue_url(QueueName="jobs")
except sqs.exceptions.QueueDoesNotExist:
    made = sqs.create_queue(QueueName="jobs")
url, retries = made["QueueUrl"], made["ResponseMetadata"]["RetryAttempts"]
sent = [sqs.send_message(QueueUrl=url, MessageBody=text) for text in [sys.stdin.read()] * 2]
json.dump({"url": url, "sent": sent, "retries": retries, "region": sqs.meta.region_name}, sys.stdout)
sys.exit(7)
"""


def test_a_boto3_script_that_waits_runs_to_its_end_with_real_replies(daemon, relay, live):
    run, sent = Run(daemon, *python(SCRIPT), wait=True, stdin=subprocess.PIPE), []
    run.process.stdin.write("hello")
    run.process.stdin.close()
    run.process.stdin = None
    for operation in ("CreateQueue", "SendMessage", "SendMessage"):
        plan = next_plan(daemon)
        daemon.get(plan, wait=0 if sent else 1)  # for the script's read time-out to pass
        assert relay.writes == sent
        daemon.approve(plan)
        sent.append(operation)
    assert (run.end().status, relay.writes, waiting(daemon)) == (7, sent, []), run.stderr
    said, sqs = json.loads(run.stdout), live.client("sqs", "eu-west-1")
    assert said["url"].endswith("/123456789012/jobs") and said["region"] == "eu-west-1" and said["retries"]
    received = sqs.receive_message(QueueUrl=said["url"], MaxNumberOfMessages=10)["Messages"]
    assert {(e["MessageId"], e["MD5OfBody"]) for e in received} == {
        (e["MessageId"], e["MD5OfMessageBody"]) for e in said["sent"]
    }
    assert [each["Body"] for each in received] == ["hello", "hello"]
    assert run.stderr.count("foreshow: Done.") == 3


def test_a_signal_reaches_the_command_and_withdraws_what_it_waited_for(daemon, relay):
    run = Run(daemon, *python("import boto3; boto3.client('sqs').create_queue(QueueName='never')"), wait=True)
    plan = next_plan(daemon)
    run.process.send_signal(signal.SIGTERM)
    assert run.end().status == -signal.SIGTERM
    assert (daemon.get(plan)["status"], relay.writes) == ("withdrawn", [])
