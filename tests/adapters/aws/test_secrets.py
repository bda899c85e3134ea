"""Secrets stay where they are: reads mask them, a mask never replaces one, and plans do not hold them."""

import base64
import json

import pytest

from foreshow.adapters.aws.channel import catalogue
from foreshow.adapters.aws.redaction import readable, secrets
from tests.support.aws import call, effects, planned, policy, read, way_back_check

TEMPLATE = json.dumps(
    {
        "Parameters": {"Setting": {"Type": "String", "Default": "hunter2-default"}},
        "Resources": {"Jobs": {"Type": "AWS::SQS::Queue", "Properties": {"QueueName": "jobs"}}},
        "Outputs": {"Link": {"Value": "hunter2-output"}},
    }
)


def variables(live):
    return live.lambda_.get_function_configuration(FunctionName="mailer")["Environment"]["Variables"]


def set_variables(**values):
    return call("lambda:UpdateFunctionConfiguration", FunctionName="mailer", Environment={"Variables": values})


def test_masked_variables_keep_their_values_and_the_change_has_an_undo(ops, daemon, live):
    old = {"DB": "hunter2-db", "LEVEL": "hunter2-info"}
    live.function(Environment={"Variables": old})
    masked = read(daemon, "lambda:GetFunctionConfiguration", FunctionName="mailer").json["items"][0]["Environment"]
    plan = ops.preview(set_variables(**masked["Variables"] | {"LEVEL": "hunter2-debug"}))
    body = f"/v1/plans/{plan['id']}/bodies/{planned(plan)['requests'][0]['body']}"
    assert daemon.call("GET", body, daemon.agent).status in (403, 404)
    plan = ops.approve(plan)
    assert variables(live) == old | {"LEVEL": "hunter2-debug"}
    (change,) = effects(plan)
    assert "overwriting LEVEL" in change["summary"] and way_back_check(plan)["passed"]
    assert [name for name in change["after"] if change["after"][name] != change["before"][name]] == ["Variables.LEVEL"]
    live.lambda_.update_function_configuration(
        FunctionName="mailer", Environment={"Variables": variables(live) | {"DB": "hunter2-rotated"}}
    )
    undo = ops.approve(daemon.undo(plan))
    assert variables(live) == old | {"DB": "hunter2-rotated"}
    receipt = base64.b64decode(json.loads(daemon.receipt_file(plan))["envelope"]["payload"]).decode()
    assert "hunter2" not in json.dumps([plan, undo]) + receipt


def test_an_undo_leaves_a_variable_that_was_changed_since(ops, daemon, live):
    live.function(Environment={"Variables": {"LEVEL": "info"}})
    plan = ops.run(set_variables(LEVEL="debug"))
    live.lambda_.update_function_configuration(FunctionName="mailer", Environment={"Variables": {"LEVEL": "warn"}})
    assert daemon.undo(plan, "blocked")["problems"][0]["code"] == "changed_since"


def test_a_right_guess_at_a_variable_looks_like_a_wrong_one(ops, live):
    live.function(Environment={"Variables": {"PIN": "1234"}})
    right, wrong = (effects(ops.preview(set_variables(PIN=guess))) for guess in ("1234", "0000"))
    assert right == wrong


def test_a_mask_that_stands_for_nothing_is_refused(configure, account, live, relay):
    live.function(Environment={"Variables": {"DB": "old"}})
    live.secretsmanager.create_secret(Name="db", SecretString="old")
    daemon = configure(prod=account | {"allow_unmodelled": ["ecs:RegisterTaskDefinition"]}).start()
    launch = {"ImageId": "ami-12345678", "MinCount": 1, "MaxCount": 1}
    container = {"name": "api", "environment": [{"name": "DB", "value": "(sealed)"}]}
    for step in (
        set_variables(RENAMED="(sealed)"),
        set_variables(DB="(sealed)?ssl=true"),
        call("secretsmanager:PutSecretValue", SecretId="db", SecretString='{"password": "(sealed)"}'),
        call("ec2:RunInstances", **launch, UserData=base64.b64encode(b"(sealed)").decode()),
        call("ecs:RegisterTaskDefinition", family="api", containerDefinitions=[container]),
    ):
        assert daemon.problem(step)["code"] == "masked_value"
    assert not relay.writes


def test_a_secret_s_old_value_comes_back(ops, live):
    live.secretsmanager.create_secret(Name="db", SecretString="old")
    plan = ops.there_and_back(call("secretsmanager:PutSecretValue", SecretId="db", SecretString="new"))
    assert live.secretsmanager.get_secret_value(SecretId="db", VersionStage="AWSCURRENT")["SecretString"] == "old"
    assert "secretsmanager:UpdateSecretVersionStage".endswith(
        planned(plan)["way_back"]["steps"][0]["params"]["operation"]
    )


def test_a_target_s_input_comes_back_without_being_shown(ops, daemon, live):
    target = {"Id": "a", "Arn": live.queue()[1]}
    live.events.put_rule(Name="nightly", ScheduleExpression="rate(1 day)")
    live.events.put_targets(Rule="nightly", Targets=[target | {"Input": '"hunter2"'}])
    shown = read(daemon, "events:ListTargetsByRule", Rule="nightly").json
    plan = ops.run(call("events:PutTargets", Rule="nightly", Targets=[target]))
    assert effects(plan)[0]["after"]["a.Input"] is None and effects(plan, "breakage")
    undo = ops.approve(daemon.undo(plan))
    assert live.events.list_targets_by_rule(Rule="nightly")["Targets"][0]["Input"] == '"hunter2"'
    assert "hunter2" not in json.dumps([shown, plan, undo])


def test_reads_give_only_what_is_known_to_be_safe(daemon, live):
    given = [{"ParameterKey": "Setting", "ParameterValue": "hunter2-parameter"}]
    live.cloudformation.create_stack(StackName="app", TemplateBody=TEMPLATE, Parameters=given)
    live.service(container={"command": ["--password=hunter2"]})
    live.glue.create_job(
        Name="etl", Role="glue", Command={"Name": "glueetl"}, NonOverridableArguments={"--login-id": "hunter2"}
    )
    for name, params, shown in (
        ("cloudformation:DescribeStacks", {}, "CREATE_COMPLETE"),
        ("cloudformation:GetTemplateSummary", {"StackName": "app"}, "Setting"),
        ("ecs:DescribeTaskDefinition", {"taskDefinition": "api"}, '"image":"api"'),
        ("glue:GetJob", {"JobName": "etl"}, "glueetl"),
    ):
        answer = read(daemon, name, **params).body.decode()
        assert shown in answer and "hunter2" not in answer
    for name in ("cloudformation:GetTemplate", "ssm:GetDocument", "codecommit:GetFile", "ecr:GetDownloadUrlForLayer"):
        assert "allow_reads" in read(daemon, name).json["errors"][0]["message"]


def test_ordinary_descriptions_are_not_masked(daemon, live):
    live.instance(), live.database(), live.balancer(), live.role(), live.zone(www="192.0.2.1"), live.table()
    live.dynamodb.put_item(TableName="carts", Item={"id": {"S": "1"}})
    for name in (
        "ec2:DescribeInstances ec2:DescribeSecurityGroups rds:DescribeDBInstances elbv2:DescribeTargetGroups "
        "iam:ListRoles route53:ListHostedZones"
    ).split():
        answer = read(daemon, name)
        assert answer.status == 200 and b"(sealed)" not in answer.body
    assert read(daemon, "dynamodb:Scan", TableName="carts").json["items"][0]["Items"] == [{"id": {"S": "1"}}]


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("elasticbeanstalk:DescribeConfigurationSettings", ("ConfigurationSettings", 0, "OptionSettings", 0, "Value")),
        ("codecommit:GetCommit", ("commit", "additionalData")),
        ("lambda:GetLayerVersion", ("Content", "Location")),
        ("cloudtrail:LookupEvents", ("Events", 0, "CloudTrailEvent")),
        ("stepfunctions:DescribeExecution", ("input",)),
    ],
)
def test_free_text_is_withheld(name, path):
    service, operation = name.split(":")
    shape = catalogue.operation(service, operation).output_shape
    for part in path:
        shape = shape.member if part == 0 else shape.members[part]
    assert not readable.is_safe(service, operation, "hunter2", shape, path)


def test_the_owner_can_allow_a_read(configure, account, live):
    live.cloudformation.create_stack(StackName="app", TemplateBody=TEMPLATE)
    live.ssm.put_parameter(Name="colour", Value="blue", Type="String")
    daemon = configure(prod=account | {"allow_reads": ["cloudformation:get-template", "ssm:GetParameter"]}).start()
    assert b"hunter2-default" in read(daemon, "cloudformation:GetTemplate", StackName="app").body
    assert b"blue" in read(daemon, "ssm:GetParameter", Name="colour").body
    assert b"hunter2" not in read(daemon, "cloudformation:DescribeStacks").body


def stored(daemon):
    return b"".join(each.read_bytes() for each in daemon.home.glob("foreshow.db*"))


def for_approver(daemon, plan):
    path = f"/v1/plans/{plan['id']}/bodies/{planned(plan)['private']}"
    assert daemon.call("GET", path, daemon.agent).status != 200
    return daemon.call("GET", path, daemon.approver).body.decode()


def test_a_call_s_secrets_are_sealed_and_the_approver_sees_the_rest(configure, account, live):
    daemon = configure(prod=account | {"allow_unmodelled": ["cloudformation:CreateStack", "apigateway:CreateApiKey"]})
    daemon = daemon.start()
    live.events.put_rule(Name="nightly", ScheduleExpression="rate(1 day)")
    target = {"Id": "a", "Arn": live.queue()[1], "Input": '{"job": "sweep", "password": "hunter2"}'}
    headers = {"HttpParameters": {"HeaderParameters": {"Authorization": "hunter2", "Accept": "text/csv"}}}
    plan = daemon.propose(call("events:PutTargets", Rule="nightly", Targets=[target | headers]))
    assert "sweep" in for_approver(daemon, plan) and "text/csv" in for_approver(daemon, plan)
    daemon.approve(plan)
    assert live.events.list_targets_by_rule(Rule="nightly")["Targets"][0]["Input"] == target["Input"]
    given = {"DBPass": "hunter2", "StripeKey": "hunter2", "Seed": "hunter2", "Size": "t3.large"}
    parameters = [{"ParameterKey": key, "ParameterValue": value} for key, value in given.items()]
    declared = "".join(f"  {name}: {{Type: String, NoEcho: {name == 'Seed'}}}\n" for name in given)
    queue = "  Jobs:\n    Type: AWS::SQS::Queue\n    Properties:\n      QueueName: !Ref DBPass\n"
    template = f"Parameters:\n{declared}Resources:\n{queue}"
    stack = daemon.propose(
        call("cloudformation:CreateStack", StackName="app", TemplateBody=template, Parameters=parameters)
    )
    assert "t3.large" in for_approver(daemon, stack) and "!Ref DBPass" in for_approver(daemon, stack)
    daemon.propose(call("apigateway:CreateApiKey", name="shop", value="hunter2" * 4))
    assert b"hunter2" not in stored(daemon)


def test_a_policy_s_shared_secret_is_masked_everywhere_and_comes_back(ops, daemon, live):
    def needing(referer):
        return policy(resource="arn:aws:s3:::data/*", principal="*", Condition={"StringLike": {"aws:Referer": referer}})

    live.bucket()
    live.s3.put_bucket_policy(Bucket="data", Policy=needing(["hunter2-old", "https://acme.example/*"]))
    shown = read(daemon, "s3:GetBucketPolicy", Bucket="data").json["items"][0]["Policy"]
    assert "acme.example" in shown and "hunter2" not in shown
    ops.refusal(call("s3:PutBucketPolicy", Bucket="data", Policy=shown), code="masked_value")
    plan = ops.run(call("s3:PutBucketPolicy", Bucket="data", Policy=needing("hunter2-new")))
    assert "hunter2-new" in live.s3.get_bucket_policy(Bucket="data")["Policy"]
    ops.undo(plan)
    assert "hunter2-old" in live.s3.get_bucket_policy(Bucket="data")["Policy"]
    assert b"hunter2" not in stored(daemon)


def test_a_health_check_s_query_and_an_image_s_environment_are_masked(daemon, live):
    check = {"Type": "HTTPS", "FullyQualifiedDomainName": "acme.example", "ResourcePath": "/health?k=hunter2"}
    live.route53.create_health_check(CallerReference="a", HealthCheckConfig=check)
    assert b'"/health?(sealed)"' in read(daemon, "route53:ListHealthChecks").body
    kind = "application/vnd.docker.distribution.manifest.v1+json"
    manifest = {"mediaType": kind, "layers": [], "history": [{"v1Compatibility": '{"Env": ["A=hunter2"]}'}]}
    live.ecr.create_repository(repositoryName="api")
    live.ecr.put_image(repositoryName="api", imageTag="a", imageManifest=json.dumps(manifest))
    answer = read(daemon, "ecr:BatchGetImage", repositoryName="api", imageIds=[{"imageTag": "a"}])
    assert answer.json["items"][0]["images"][0]["imageManifest"] == "(sealed)"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("run --db-password=hunter:2== --level=info", "run --db-password=(sealed) --level=info"),
        ("create user x password 'hunter2'", "create user x password (sealed)"),
        ("https://acme.example/a?key=hunter2&page=2", "https://acme.example/a?key=(sealed)&page=2"),
        ('[{"name": "API_TOKEN", "value": "hunter2"}]', '[{"name": "API_TOKEN", "value": "(sealed)"}]'),
        ('{"bucket":"data","key":"a.csv","secretName":"db"}', '{"bucket":"data","key":"a.csv","secretName":"db"}'),
    ],
)
def test_only_the_secret_in_a_text_is_masked(text, shown):
    assert secrets.in_text(text) == shown


def test_an_attribute_that_is_named_like_a_secret_stays_out_of_the_plan(ops, live):
    live.table()
    item = {"id": {"S": "kim"}, "login": {"M": {"password": {"S": "hunter2"}}}, "apiToken": {"L": [{"S": "hunter3"}]}}
    done = json.dumps(ops.run(call("dynamodb:PutItem", TableName="carts", Item=item)))
    assert "kim" in done and "hunter" not in done
    assert live.dynamodb.scan(TableName="carts")["Items"] == [item]
