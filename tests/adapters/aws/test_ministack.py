"""Against an emulator that shares no code with the twin."""

import json
import os
import socket
import subprocess
import urllib.request

import pytest

from tests.support import ROOT, eventually
from tests.support.aws import Live, call, effects, names, port, ref
from tests.support.daemon import codes

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def ministack(tmp_path_factory):
    program, folder = ROOT / ".venv" / "ministack" / "bin" / "ministack", tmp_path_factory.mktemp("ministack")
    if not program.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("ministack is missing. Run `make emulators`")
    with socket.create_server(("127.0.0.1", 0)) as free:
        number = free.getsockname()[1]
    settings = {
        "GATEWAY_PORT": str(number),
        "BIND_HOST": "127.0.0.1",
        "SFTP_ENABLED": "0",
        "IOT_MTLS_ENABLED": "0",
        "DOCKER_HOST": f"unix://{folder}/no-docker",
        "MINISTACK_ACCOUNT_ID": "123456789012",
        "TMPDIR": str(folder),
    }

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", number)) == 0

    with (
        (folder / "log").open("w") as log,
        subprocess.Popen([program], env=os.environ | settings, cwd=folder, stdout=log, stderr=log) as process,
    ):
        try:
            eventually(listens)
            yield number
        finally:
            process.kill()


@pytest.fixture
def live(ministack):
    urllib.request.urlopen(f"http://127.0.0.1:{ministack}/_ministack/reset", b"").close()
    return Live(ministack)


def test_objects_and_their_bucket(ops, live):
    live.bucket(a=b"abc", b=b"de")
    assert "2 objects" in ops.refusal(call("s3:DeleteBucket", Bucket="data"))
    named = {"Objects": [{"Key": "a"}, {"Key": "b"}]}
    ops.run(call("s3:DeleteObjects", Bucket="data", Delete=named), call("s3:DeleteBucket", Bucket="data"))
    assert live.s3.list_buckets()["Buckets"] == []


def test_where_moto_is_wrong_the_preview_matches_this_server(ops, live):
    live.bucket(versioned=True, a=b"abc")
    live.s3.put_bucket_versioning(Bucket="data", VersioningConfiguration={"Status": "Suspended"})
    ops.run(call("s3:DeleteObject", Bucket="data", Key="a"))
    assert len(live.s3.list_object_versions(Bucket="data")["Versions"]) == 1
    group = live.group()
    ops.run(call("ec2:RevokeSecurityGroupIngress", GroupId=group, IpPermissions=port(22)))


def test_a_queue_and_what_needs_it(ops, live):
    url, arn = live.queue("dead")
    live.function(source=arn)
    live.queue(RedrivePolicy=json.dumps({"deadLetterTargetArn": arn, "maxReceiveCount": 3}))
    assert names(ops.run(call("sqs:DeleteQueue", QueueUrl=url)), "breakage") == ["mailer", "orders"]


def test_ids_that_the_server_mints_are_carried_on(ops, live):
    vpc = ref("vpc", "Vpc.VpcId")
    plan = ops.run(
        call("ec2:CreateVpc", "vpc", CidrBlock="10.1.0.0/16"),
        call("ec2:CreateSecurityGroup", "group", GroupName="web", Description="Web", VpcId=vpc),
        call("ec2:AuthorizeSecurityGroupIngress", GroupId=ref("group", "GroupId"), IpPermissions=port(22)),
    )
    made = effects(plan, type="ec2.security_group")[0]["id"]
    assert live.ec2.describe_security_groups(GroupIds=[made])["SecurityGroups"][0]["IpPermissions"][0]["ToPort"] == 22


def test_a_change_by_hand_is_named(ops, live):
    url, _ = live.queue()
    plan = ops.preview(call("sqs:DeleteQueue", QueueUrl=url))
    live.sqs.set_queue_attributes(QueueUrl=url, Attributes={"VisibilityTimeout": "99"})
    assert "VisibilityTimeout" in ops.approve(plan, "stale")["problems"][0]["message"]


def test_a_lost_reply_causes_no_second_send(ops, live, relay):
    live.table()
    relay.faults["DeleteTable"] = "lose"
    ops.run(call("dynamodb:DeleteTable", TableName="carts"))
    assert relay.writes == ["DeleteTable"]


def test_roles_keys_and_databases(ops, live):
    live.function(role=live.role())
    assert names(ops.there_and_back(call("iam:DeleteRole", RoleName="worker")), "breakage") == ["mailer"]
    ops.there_and_back(call("kms:ScheduleKeyDeletion", KeyId=live.kms.create_key()["KeyMetadata"]["KeyId"]))
    live.database()
    assert "last_backup" in codes(
        ops.run(call("rds:DeleteDBInstance", DBInstanceIdentifier="orders", SkipFinalSnapshot=True))
    )


def test_a_load_balancer_and_a_scaling_group(ops, live):
    ops.run(call("elbv2:DeleteLoadBalancer", LoadBalancerArn=live.balancer()[0]["LoadBalancerArn"]))
    live.fleet()
    plan = ops.run(call("autoscaling:DeleteAutoScalingGroup", AutoScalingGroupName="web", ForceDelete=True))
    assert [each["count"] for each in effects(plan, type="ec2.instance")] == [2]
    group = live.group("by-name")
    plan = ops.preview(call("ec2:AuthorizeSecurityGroupIngress", GroupName="by-name", IpPermissions=port(22)))
    assert plan["rehearsal"]["planned"][0]["requests"][0]["params"]["params"]["GroupId"] == group
    ops.approve(plan)
