"""The AWS adapter's knowledge, applied to plans.

The plans in `plans/` were made by the last test here, which runs the real AWS provider against moto. It needs
TOFU_PLUGINS, a folder of providers as `plugin_dir` takes it. With KEEP_PLANS=1 it writes those files again.
"""

import json
import os
from pathlib import Path

import pytest

from tests.support import eventually
from tests.support.aws import effects, names
from tests.support.daemon import codes

PLANS = Path(__file__).parent / "plans"
PROVIDER = """
terraform {
  required_providers {
    aws = { source = "registry.terraform.io/hashicorp/aws" }
  }
}
"""
DATABASE = """
resource "aws_db_instance" "orders" {
  identifier              = "orders"
  db_name                 = "shop"
  engine                  = "postgres"
  instance_class          = "db.m5.large"
  allocated_storage       = 100
  backup_retention_period = 7
  username                = "shop"
  password                = "hunter2-made-up"
  skip_final_snapshot     = true
}
"""
SNAPSHOT = """
resource "aws_db_snapshot" "monthly" {
  db_instance_identifier = "orders"
  db_snapshot_identifier = "monthly"
  depends_on             = [aws_db_instance.orders]
}
"""
QUEUE = 'resource "aws_sqs_queue" "jobs" {\n  name = "jobs"\n}\n'
BUCKET = 'resource "aws_s3_bucket" "data" {\n  bucket = "data"\n  force_destroy = true\n}\n'
OPEN = """
resource "aws_security_group" "ssh" {
  ingress {
    from_port   = 22
    to_port     = 22
    protocol    = "tcp"
    cidr_blocks = ["0.0.0.0/0"]
  }
}
resource "aws_security_group" "out" {
  egress {
    from_port   = 0
    to_port     = 0
    protocol    = "-1"
    cidr_blocks = ["0.0.0.0/0"]
  }
}
resource "aws_s3_bucket" "site" {
  bucket = "taken"
}
resource "aws_s3_bucket_policy" "site" {
  bucket = aws_s3_bucket.site.id
  policy = jsonencode({ Statement = [{ Effect = "Allow", Principal = "*", Action = "s3:GetObject", Resource = "*" }] })
}
resource "aws_sqs_queue_policy" "later" {
  queue_url = "https://sqs.us-east-1.amazonaws.com/123456789012/jobs"
  policy    = jsonencode({ Statement = [{ Effect = "Allow", Principal = "*", Resource = aws_s3_bucket.site.arn }] })
}
resource "aws_ebs_volume" "disk" {
  availability_zone = "us-east-1a"
  size              = 100
  type              = "gp3"
}
"""


def said(plan):
    return " ".join(each["summary"] for each in plan["rehearsal"]["would"])


def renamed(plan):
    (gone,) = effects(plan, change="delete", type="rds.instance")
    assert (gone["id"], gone["bytes"], gone["facts"]["backups_left"]) == ("orders", 100 * 2**30, 1)
    assert 'db_name from "shop" to "store": it is deleted before' in gone["summary"]
    assert "all automated backups" in said(plan) and effects(plan, change="create", type="rds.instance")


def destroyed(plan):
    assert {"last_backup"} <= {*codes(plan)} and "100 GiB), leaving no backup" in said(plan)
    assert "monthly" in names(plan, change="delete") and "bucket data, old versions too: 1 object (5 bytes)" in said(
        plan
    )
    assert "Saves about $141.44 a month" in said(plan)


def needed(plan):
    assert "mailer" in names(plan, "breakage") and "Deletes the queue jobs" in said(plan)


def opened(plan):
    public = {each["facts"]["terraform.address"] for each in effects(plan, "access", public=True)}
    assert public == {"aws_security_group.ssh", "aws_s3_bucket_policy.site"}
    (unknown,) = effects(plan, "unknown")
    assert unknown["about"] == "whose access changes with aws_sqs_queue_policy.later"
    assert "Adds about $8.00 a month for aws_ebs_volume.disk" in said(plan)
    assert [each["about"] for each in plan["rehearsal"]["warnings"] if each["code"] == "foreign_state"] == [
        ["aws_s3_bucket.site"]
    ]


def by_hand(live):
    live.function(source=live.queue("jobs")[1])
    live.s3.put_object(Bucket="data", Key="a", Body=b"12345")
    live.bucket("taken")


@pytest.fixture
def daemon(configure, account, live):
    live.database("orders", BackupRetentionPeriod=7)
    live.rds.create_db_snapshot(DBInstanceIdentifier="orders", DBSnapshotIdentifier="monthly")
    live.bucket()
    by_hand(live)
    return configure(prod=account).start()


def test_kept_plans_are_explained(daemon, relay):
    for check in (renamed, destroyed, needed, opened):
        text = (PLANS / f"{check.__name__}.json").read_text()
        answer = daemon.call("POST", "/v1/explanations", daemon.agent, {"account": "prod", "plan": text})
        assert answer.status == 200 and b"hunter2" not in answer.body
        check({"rehearsal": answer.json, "receipt": None})
    assert not relay.writes and not daemon.plans()
    assert daemon.call("GET", "/v1/activity", daemon.approver).json["items"][0]["action"] == "terraform.explain"


def test_the_command_exits_by_the_policy(daemon, tmp_path):
    def explain(file, *more):
        return daemon.cli("explain", str(file), "--account", "prod", *more, token=daemon.agent)

    ran = explain(PLANS / "needed.json")
    assert ran.returncode == 0 and "* Breaks the function mailer" in ran.stdout
    daemon.set_policy('[[forbid]]\nname = "No `deleting` ```"\neffects = ["delete"]')
    ran = explain(PLANS / "needed.json", "--markdown")
    assert ran.returncode == 3 and "````text\nx The policy “No `deleting` ```” forbids this." in ran.stdout
    plan = json.loads((PLANS / "needed.json").read_text())
    change = plan["resource_changes"][0]
    for changed, words in (
        (plan | {"format_version": "2.0"}, "knows only 1.x"),
        (plan | {"errored": True}, "planning failed"),
        (plan | {"resource_changes": [change | {"change": {"actions": ["shred"]}}]}, "the action shred"),
        ({"format_version": "1.0", "values": {}}, "may be a state"),
        ([], "not a plan"),
    ):
        (tmp_path / "bad.json").write_text(json.dumps(changed), "utf-16")
        assert words in str(explain(tmp_path / "bad.json").stderr)
    daemon.halt()
    assert "halt" in explain(PLANS / "needed.json").stderr


@pytest.mark.skipif(not os.environ.get("TOFU_PLUGINS"), reason="set TOFU_PLUGINS to run the real AWS provider")
def test_with_the_real_provider(unstarted, account, live, relay):
    infra = unstarted
    infra.configure({"prod": account}, aws="prod", plugin_dir=os.environ["TOFU_PLUGINS"]).start(
        {("127.0.0.1", relay.port)}
    )

    def propose(check, text=None, **params):
        before, known = relay.writes, infra.runs
        plan = infra.propose(text and PROVIDER + text, **params)
        check(plan)
        assert relay.writes == before and "hunter2" not in json.dumps([plan, infra.daemon.contents(plan)])
        if os.environ.get("KEEP_PLANS"):
            (run,) = {*infra.runs} - {*known}
            shown = json.loads((run / "saved.json").read_text())
            changes = [each for each in shown["resource_changes"] if each["change"]["actions"] != ["no-op"]]
            kept = {name: shown[name] for name in ("format_version", "terraform_version", "configuration")}
            (PLANS / f"{check.__name__}.json").write_text(json.dumps(kept | {"resource_changes": changes}) + "\n")
        return plan

    def approve(plan):
        infra.daemon.begin(plan)
        ended = eventually(lambda: (found := infra.daemon.get(plan, wait=60))["final"] and found, 600)
        assert ended["status"] == "completed", (
            ended["problems"],
            ended["receipt"] and ended["receipt"]["steps"][0]["mismatches"],
            ended["receipt"] and ended["receipt"]["steps"][0]["detail"],
        )
        return ended

    made = approve(infra.propose(PROVIDER + DATABASE + SNAPSHOT + QUEUE + BUCKET))
    assert made["receipt"]["steps"][0]["mode"] == "emulated" and relay.writes.count("CreateDBInstance") == 1
    by_hand(live)
    propose(renamed, DATABASE.replace('"shop"', '"store"', 1) + SNAPSHOT + QUEUE + BUCKET)
    propose(opened, DATABASE + SNAPSHOT + QUEUE + BUCKET + OPEN)
    plan = propose(needed, DATABASE + SNAPSHOT + BUCKET)
    live.sqs.set_queue_attributes(QueueUrl=live.queue("jobs")[0], Attributes={"DelaySeconds": "5"})
    assert "delay_seconds" in infra.daemon.approve(plan, "stale")["problems"][0]["message"]
    ended = approve(propose(destroyed, destroy=True))
    assert {e["basis"] for e in ended["receipt"]["did"] if "terraform.type" in e["facts"]} == {"observed"}
    assert not live.rds.describe_db_instances()["DBInstances"] and "QueueUrls" not in live.sqs.list_queues()
