"""What a call does besides what it asks for is an effect, and what is called reversible has a way back."""

import json
from datetime import date
from pathlib import Path
from urllib.parse import parse_qs

import pytest

from foreshow.adapters.aws.model import policies, price_list, prices
from foreshow.adapters.aws.preview import ownership
from tests.support.aws import ACCOUNT, call, effects, monthly, names, policy, port, way_back_check
from tests.support.daemon import codes

GITHUB = "token.actions.githubusercontent.com"
COGNITO = "cognito-identity.amazonaws.com"
BUCKET = ["arn:aws:s3:::data", "arn:aws:s3:::data/*"]


def is_for_good(plan):
    return effects(plan)[0]["reversibility"] == "irreversible" and not way_back_check(plan)["passed"]


def test_a_new_volume_type_shows_the_speed_that_is_lost_and_the_undo_restores_it(ops, live):
    volume = live.ec2.create_volume(Size=500, AvailabilityZone="us-east-1a", VolumeType="io1", Iops=20_000)["VolumeId"]
    plan = ops.there_and_back(call("ec2:ModifyVolume", VolumeId=volume, VolumeType="gp3"))
    assert (effects(plan)[0]["before"]["Iops"], effects(plan)[0]["after"]["Iops"]) == (20_000, 3000)
    assert "from 20,000 to 3,000 IOPS" in effects(plan, "breakage")[0]["summary"]
    (found,) = live.ec2.describe_volumes(VolumeIds=[volume])["Volumes"]
    assert (found["VolumeType"], found["Iops"]) == ("io1", 20_000)
    assert not effects(ops.preview(call("ec2:ModifyVolume", VolumeId=live.volume(), VolumeType="gp3")), "breakage")


def test_a_new_database_class_is_an_outage(ops, live):
    live.database(PreferredBackupWindow="01:00-02:00")
    modify = {"DBInstanceIdentifier": "orders", "ApplyImmediately": True}
    plan = ops.preview(call("rds:ModifyDBInstance", **modify, DBInstanceClass="db.t3.large"))
    assert [(each["name"], each["facts"]["certain"]) for each in effects(plan, "breakage")] == [("orders", True)]
    step = call("rds:ModifyDBInstance", **modify, DeletionProtection=True, PreferredBackupWindow="10:00-11:00")
    plan = ops.there_and_back(step)
    assert effects(plan)[0]["before"]["PreferredBackupWindow"] == "01:00-02:00" and not effects(plan, "breakage")
    assert live.rds.describe_db_instances()["DBInstances"][0]["PreferredBackupWindow"] == "01:00-02:00"


def test_a_new_database_shows_its_surcharges_and_its_public_default(ops):
    made = {"DBInstanceClass": "db.t3.micro", "Engine": "postgres", "AllocatedStorage": 20, "EngineVersion": "12.22"}
    plan = ops.preview(call("rds:CreateDBInstance", DBInstanceIdentifier="a", **made, PubliclyAccessible=False))
    assert monthly(plan) >= 1553 + 14_600 and not effects(plan, "access")
    assert effects(ops.preview(call("rds:CreateDBInstance", DBInstanceIdentifier="b", **made)), "access", public=True)
    days = (date(2025, 2, 28), date(2026, 6, 1), date(2027, 3, 1))
    bills = (prices.extended_support("postgres", "12.22", "db.t3.micro", day) for day in days)
    assert [price_list.price(each, "us-east-1", {}.get).dollars for each in bills] == [0, 146, 292]


def test_a_launch_shows_what_its_volumes_cost(ops, live):
    disk = {"DeviceName": "/dev/sdf", "Ebs": {"VolumeType": "io1", "VolumeSize": 400, "Iops": 20_000}}
    launch = {"ImageId": "ami-12345678", "InstanceType": "t3.micro", "MinCount": 1, "MaxCount": 1}
    assert monthly(ops.preview(call("ec2:RunInstances", **launch, BlockDeviceMappings=[disk]))) > 135_000


def test_stopping_a_scaling_group_s_member_terminates_it(ops, live):
    member, other = live.fleet()
    plan = ops.run(call("ec2:StopInstances", InstanceIds=[member]))
    assert is_for_good(plan) and names(plan, change="delete", type="ec2.instance") == [member]
    assert not effects(plan, "money")
    live.autoscaling.suspend_processes(AutoScalingGroupName="web", ScalingProcesses=["ReplaceUnhealthy"])
    assert way_back_check(ops.preview(call("ec2:StopInstances", InstanceIds=[other])))["passed"]


def test_a_policy_that_locks_foreshow_out_has_no_way_back(ops, live):
    live.bucket()
    url, arn = live.queue()

    def denying(**condition):
        return call("s3:PutBucketPolicy", Bucket="data", Policy=policy("s3:*", BUCKET, "*", "Deny", **condition))

    for step in (
        denying(),
        denying(Condition={"StringNotEquals": {"aws:SourceVpce": "vpce-1"}}),
        call("sqs:SetQueueAttributes", QueueUrl=url, Attributes={"Policy": policy("sqs:*", arn, "*", "Deny")}),
    ):
        plan = ops.preview(step)
        assert is_for_good(plan) and "lockout" in codes(plan)
    plan = ops.preview(denying(Condition={"Bool": {"aws:SecureTransport": "false"}}))
    assert way_back_check(plan)["passed"] and "lockout" not in codes(plan)


@pytest.mark.parametrize(
    ("operator", "variable", "denies"),
    [
        ("StringEquals", "aws:ResourceAccount", True),
        ("StringNotEquals", "aws:ResourceAccount", False),
        ("StringEquals", "aws:PrincipalTag/account", None),
        ("StringNotEquals", "aws:PrincipalTag/account", None),
    ],
)
def test_a_policy_s_variables_stand_for_their_values(operator, variable, denies):
    condition = {operator: {"aws:PrincipalAccount": f"${{{variable}}}"}}
    document = policies.tidy(policy("s3:*", BUCKET, "*", "Deny", Condition=condition))
    assert policies.denies(document, f"arn:aws:iam::{ACCOUNT}:user/gate", "s3:PutBucketPolicy", BUCKET[0]) is denies


def test_taking_away_foreshow_s_own_access_has_no_way_back(configure, account, live, monkeypatch):
    live.iam.create_user(UserName="gate")
    live.iam.put_user_policy(UserName="gate", PolicyName="all", PolicyDocument=policy("*"))
    own, spare = (live.iam.create_access_key(UserName="gate")["AccessKey"]["AccessKeyId"] for _ in range(2))
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", own)
    daemon = configure(prod=account).start()
    assert is_for_good(daemon.propose(call("iam:DeleteUserPolicy", UserName="gate", PolicyName="all")))
    for key in (own, spare):
        plan = daemon.propose(call("iam:UpdateAccessKey", UserName="gate", AccessKeyId=key, Status="Inactive"))
        assert is_for_good(plan) == (key == own)


def test_a_revoked_rule_comes_back_with_its_description(ops, live):
    group, (rule,) = live.group(), port(22, "10.0.0.0/8")
    ranges = [{"CidrIp": "10.0.0.0/8", "Description": "The office"}]
    live.ec2.authorize_security_group_ingress(GroupId=group, IpPermissions=[rule | {"IpRanges": ranges}])
    ops.there_and_back(call("ec2:RevokeSecurityGroupIngress", GroupId=group, IpPermissions=[rule]))
    (found,) = live.ec2.describe_security_groups(GroupIds=[group])["SecurityGroups"]
    assert found["IpPermissions"][0]["IpRanges"] == ranges


@pytest.mark.parametrize(
    ("issuer", "tests", "is_public"),
    [
        (GITHUB, {}, True),
        (GITHUB, {"aud": "sts.amazonaws.com"}, True),
        (GITHUB, {"sub": "repo:*"}, True),
        (GITHUB, {"sub": "repo:acme*"}, True),
        (GITHUB, {"sub": ["repo:acme/*", "repo:*/shop:*"]}, True),
        (GITHUB, {"sub": "repo:acme/*"}, False),
        (GITHUB, {"sub": "environment:prod:*"}, True),
        (GITHUB, {"sub": "environment:prod"}, True),
        (GITHUB, {"sub": "repository_visibility:public:*"}, True),
        (GITHUB, {"sub": "repo:*", "job_workflow_ref": "acme/workflows/*"}, True),
        (GITHUB, {"sub": "environment:prod:repository_owner:acme"}, False),
        (GITHUB, {"repository": "acme/*"}, False),
        ("accounts.google.com", {"oaud": "sts.amazonaws.com"}, True),
        (COGNITO, {"aud": "us-east-1:1", "amr": "*"}, True),
        (COGNITO, {"aud": "us-east-1:1"}, True),
        ("gitlab.com", {"sub": "project_path:*"}, True),
        ("app.terraform.io", {"sub": "organization:acme:*"}, False),
        (COGNITO, {"amr": "authenticated"}, True),
        (COGNITO, {"aud": "us-east-1:1", "amr": "unauthenticated"}, True),
        (COGNITO, {"aud": "us-east-1:1", "amr": "authenticated"}, False),
        ("login.acme.example", {}, False),
    ],
)
def test_trusting_a_shared_issuer_is_public_unless_it_names_a_customer(issuer, tests, is_public):
    principal = {"Federated": issuer if issuer == COGNITO else f"arn:aws:iam::{ACCOUNT}:oidc-provider/{issuer}"}
    condition = {"StringLike": {f"{issuer}:{claim}": value for claim, value in tests.items()}}
    (grant,) = policies.grants(
        policies.tidy(policy("sts:AssumeRoleWithWebIdentity", None, principal, Condition=condition))
    )
    assert grant.public == is_public


def test_shutting_the_public_out_breaks_a_website(ops, live):
    live.bucket()
    live.s3.put_bucket_policy(Bucket="data", Policy=policy(resource=BUCKET[1], principal="*"))
    block = call(
        "s3:PutPublicAccessBlock", Bucket="data", PublicAccessBlockConfiguration={"RestrictPublicBuckets": True}
    )
    assert not effects(ops.preview(block), "breakage")
    live.s3.put_bucket_website(Bucket="data", WebsiteConfiguration={"IndexDocument": {"Suffix": "index.html"}})
    for step in (block, call("s3:DeleteBucketPolicy", Bucket="data")):
        assert effects(ops.preview(step), "breakage")[0]["summary"].startswith(
            "Breaks the bucket data: it serves a web"
        )


def test_a_resource_that_a_stack_owns_says_so(ops, live):
    queue = {"Type": "AWS::SQS::Queue", "Properties": {"QueueName": "jobs"}}
    live.cloudformation.create_stack(StackName="app", TemplateBody=json.dumps({"Resources": {"Jobs": queue}}))
    for url, owners in ((live.sqs.get_queue_url(QueueName="jobs")["QueueUrl"], ["app"]), (live.queue()[0], [])):
        plan = ops.preview(call("sqs:SetQueueAttributes", QueueUrl=url, Attributes={"DelaySeconds": "5"}))
        assert [each["facts"]["stack"] for each in effects(plan) if "stack app owns it" in each["summary"]] == owners
        assert not effects(plan, "breakage")
        assert names(ops.preview(call("sqs:DeleteQueue", QueueUrl=url)), "breakage") == owners


def test_among_many_stacks_the_owner_is_asked_for(ops, live, relay, monkeypatch):
    monkeypatch.setattr(ownership, "_FEW_STACKS", 0)
    live.stack()
    url, _ = live.queue()
    member = f"<StackName>app</StackName><PhysicalResourceId>{url}</PhysicalResourceId>"
    listed = f"<StackResources><member>{member}<ResourceType>AWS::SQS::Queue</ResourceType></member></StackResources>"
    reply = f"<R><DescribeStackResourcesResult>{listed}</DescribeStackResourcesResult></R>"
    relay.faults["DescribeStackResources"] = (200, {}, reply.encode())  # moto cannot look a resource up
    assert names(ops.preview(call("sqs:DeleteQueue", QueueUrl=url)), "breakage") == ["app"]
    (asked,) = (each for each in relay.seen if each.operation == "DescribeStackResources")
    assert parse_qs(asked.body.decode())["PhysicalResourceId"] == [url]


def test_a_tag_says_what_it_overwrites(ops, live):
    volume = live.volume(
        TagSpecifications=[{"ResourceType": "volume", "Tags": [{"Key": "env", "Value": "production"}]}]
    )
    plan = ops.run(call("ec2:CreateTags", Resources=[volume], Tags=[{"Key": "env", "Value": "staging"}]))
    for (change,) in (plan["rehearsal"]["would"], effects(plan)):
        assert "env=staging (overwriting env=production)" in change["summary"]
        assert (change["before"], change["after"]) == ({"Tags": {"env": "production"}}, {"Tags": {"env": "staging"}})


def test_the_example_policy_lets_only_tuning_run_alone(daemon, live):
    example = (Path(__file__).parents[3] / "demo" / "policies" / "ops.toml").read_text()
    daemon.set_policy(example.replace("version = 1", "").replace("clean_runs = 20", "clean_runs = 0"))
    url, _ = live.queue()
    function = live.function(Timeout=900, Environment={"Variables": {"LEVEL": "info"}})
    daemon.alone(call("sqs:SetQueueAttributes", QueueUrl=url, Attributes={"VisibilityTimeout": "60"}))
    for step in (
        call("sqs:SetQueueAttributes", QueueUrl=url, Attributes={"MaximumMessageSize": "1024"}),
        call("lambda:UpdateFunctionConfiguration", FunctionName="mailer", Environment={"Variables": {"LEVEL": "x"}}),
        call("sqs:SetQueueAttributes", QueueUrl=url, Attributes={"VisibilityTimeout": "0"}),
        call("lambda:UpdateFunctionConfiguration", FunctionName="mailer", Timeout=1),
        call("lambda:TagResource", Resource=function, Tags={"a": "b"}),
    ):
        assert daemon.propose(step)["consent"]["envelope"] is None
