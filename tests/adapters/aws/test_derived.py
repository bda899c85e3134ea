"""Calls with no previewer, through a daemon, with moto as the judge."""

import json
from datetime import timedelta
from pathlib import Path

from foreshow import demo
from foreshow.adapters.aws.derived.kinds import Generated
from tests.support.aws import ACCOUNT, call, effects, error, names, planned, policy, ref
from tests.support.daemon import codes

OPS_POLICY = Path(demo.__file__).with_name("policies").joinpath("ops.toml").read_text()
FREEZE = call("ecr:PutImageTagMutability", repositoryName="web", imageTagMutability="IMMUTABLE")
DELETE = call("kinesis:DeleteStream", StreamName="clicks")
FOREIGN = "arn:aws:sqs:us-east-1:999988887777:copies"


def repository(live, name="web", **tags):
    listed = [{"Key": key, "Value": value} for key, value in tags.items()]
    return live.ecr.create_repository(repositoryName=name, tags=listed)["repository"]["repositoryArn"]


def stream(live, name="clicks", **tags):
    live.kinesis.create_stream(StreamName=name, ShardCount=1)
    live.kinesis.add_tags_to_stream(StreamName=name, Tags={"team": "shop"} | tags)


def test_an_update_is_shown_bound_and_read_back(ops, daemon, live):
    arn = repository(live, team="shop")
    daemon.set_policy('[[envelope]]\nname = "All"\neffects = ["update *", "derived"]\nblast_radius = 9')
    plan = ops.preview(FREEZE)
    (effect,) = effects(plan)
    assert (effect["type"], effect["id"], effect["reversibility"]) == ("ecr.repository", "web", "irreversible")
    assert (effect["before"], effect["after"]) == tuple({"imageTagMutability": e} for e in ("MUTABLE", "IMMUTABLE"))
    assert {"derived": True, "arn": arn, "tags": {"team": "shop"}}.items() <= effect["facts"].items()
    assert (codes(plan), planned(plan)["way_back"]["steps"]) == (["derived"], [])
    assert "; derived]" in daemon.cli("show", plan["id"]).stdout
    live.ecr.put_image_scanning_configuration(repositoryName="web", imageScanningConfiguration={"scanOnPush": True})
    assert "imageScanningConfiguration" in ops.approve(plan, "stale")["problems"][0]["message"]
    assert [each["basis"] for each in effects(ops.run(FREEZE))] == ["observed"]
    assert live.ecr.describe_repositories()["repositories"][0]["imageTagMutability"] == "IMMUTABLE"


def test_later_steps_see_what_a_derived_step_leaves(ops, live):
    arn = ref("made", "repository.repositoryArn")
    tag = call("ecr:TagResource", resourceArn=arn, tags=[{"Key": "team", "Value": "shop"}])
    thaw = call("ecr:PutImageTagMutability", repositoryName="web", imageTagMutability="MUTABLE")
    plan = ops.run(call("ecr:CreateRepository", "made", repositoryName="web"), tag, FREEZE, thaw)
    assert {(each["id"], each["basis"]) for each in effects(plan)} == {("web", "observed")}
    assert effects(plan)[-1]["before"] == {"imageTagMutability": "IMMUTABLE"}


def test_a_deleted_target_is_gone_for_later_steps_and_plans(ops, live):
    stream(live)
    keep = call("kinesis:IncreaseStreamRetentionPeriod", StreamName="clicks", RetentionPeriodHours=48)
    assert "An earlier step deletes it" in ops.refusal(DELETE, keep, code="not_found")
    assert names(ops.run(DELETE), change="delete", basis="observed") == ["clicks"]
    assert "There is no kinesis stream clicks" in ops.refusal(keep, code="not_found")


def test_the_ops_policy_allows_derived_calls_but_nothing_public_or_guarded(ops, daemon, live):
    daemon.set_policy(OPS_POLICY.replace("version = 1", ""))
    live.function(Environment={"Variables": {"DB": "hunter2-hunter2"}})
    repository(live)
    stream(live)
    stream(live, "held", maintenance="true")
    described = call(
        "lambda:UpdateFunctionConfiguration", FunctionName="mailer", Timeout=9, TracingConfig={"Mode": "Active"}
    )
    plan = ops.preview(
        call("lambda:PutFunctionEventInvokeConfig", FunctionName="mailer", MaximumRetryAttempts=2), described, DELETE
    )
    assert [(each["type"], each["id"]) for each in effects(plan)][:2] == [("lambda.function", "mailer")] * 2
    assert plan["consent"]["required"] and "hunter2" not in json.dumps(plan)
    opening = call("ecr:SetRepositoryPolicy", repositoryName="web", policyText=policy("ecr:BatchGetImage", None, "*"))
    assert "anyone on the internet" in ops.refusal(opening, code="forbidden_by_policy")
    ops.refusal(call("kinesis:DeleteStream", StreamName="held"), code="guarded")
    daemon.set_policy('[[forbid]]\nname = "Only modelled"\neffects = ["derived"]')
    ops.refusal(FREEZE, code="forbidden_by_policy")


def test_a_clause_is_not_proved_on_what_was_not_seen(daemon, live):
    repository(live)
    stream(live)
    plan = daemon.propose(DELETE, clauses=[{"kind": "max_deletions", "count": 5}], expect="blocked")
    assert "Its contents" in json.dumps(plan)
    assert daemon.propose(FREEZE, clauses=[{"kind": "max_deletions", "count": 0}, {"kind": "nothing_public"}])


def test_a_success_that_changed_nothing_is_not_done(ops, live, relay, monkeypatch):
    monkeypatch.setattr(Generated, "lag", timedelta(seconds=0.3))
    repository(live)
    plan = ops.preview(FREEZE)
    relay.faults["PutImageTagMutability"] = lambda _: (200, {}, b"{}")
    assert ops.daemon.approve(plan, "diverged")["receipt"]["did"][0]["kind"] == "unknown"


def test_a_denied_read_blocks_unless_the_operation_is_allowed(configure, account, live, relay):
    repository(live)
    daemon = configure(prod=account | {"allow_unmodelled": ["kinesis:DeleteStream"]}).start()
    relay.faults["DescribeRepositories|DescribeStream|ListStreams"] = error("AccessDeniedException")
    problem = daemon.problem(FREEZE)
    assert (problem["code"], "foreshow aws policy preview ecr" in problem["message"]) == ("unreadable", True)
    assert codes(daemon.propose(DELETE)) == ["not_modelled"]


def test_a_secret_is_neither_read_nor_shown(ops, daemon, live, relay):
    live.ssm.put_parameter(Name="/db", Value="old-hunter2", Type="SecureString")
    plan = ops.run(call("ssm:PutParameter", Name="/db", Value="new-hunter2", Type="SecureString", Overwrite=True))
    assert effects(plan)[0]["summary"].startswith("Overwrote the ssm parameter /db")
    assert b"hunter2" not in json.dumps(plan).encode() + daemon.receipt_file(plan)
    assert "GetParameter" not in {each.operation for each in relay.seen}
    assert live.ssm.get_parameter(Name="/db", WithDecryption=True)["Parameter"]["Value"] == "new-hunter2"


def test_a_command_shows_each_machine_and_goes_only_to_those(ops, daemon, live, relay):
    def machine(role):
        tags = [{"ResourceType": "instance", "Tags": [{"Key": "role", "Value": role}]}]
        launch = {"ImageId": "ami-12345678", "MinCount": 1, "MaxCount": 1, "TagSpecifications": tags}
        return live.ec2.run_instances(**launch)["Instances"][0]["InstanceId"]

    web, _ = sorted([machine("web"), machine("web")]), machine("db")
    asked = {"DocumentName": "AWS-RunShellScript", "Targets": [{"Key": "tag:role", "Values": ["web"]}]}
    send = call("ssm:SendCommand", **asked, Parameters={"commands": ["deploy --password hunter2", "rm -rf /tmp/x"]})
    plan = ops.preview(send)
    assert [each["id"] for each in effects(plan, type="ec2.instance")] == web
    assert "rm -rf /tmp/x" in daemon.cli("show", plan["id"]).stdout and "hunter2" not in json.dumps(plan)
    web = sorted([*web, machine("web")])
    ops.approve(plan, "stale")
    ops.run(send)
    (sent,) = (json.loads(each.body) for each in relay.seen if each.operation == "SendCommand")
    assert (sent["InstanceIds"], "Targets" in sent) == (web, False)


def test_a_secret_in_the_reply_is_not_kept(ops, daemon, live):
    plan = ops.run(call("iot:CreateKeysAndCertificate", setAsActive=True))
    assert len(live.iot.list_certificates()["certificates"]) == 1
    assert b"PRIVATE KEY" not in json.dumps(plan).encode() + daemon.receipt_file(plan)


def test_what_stops_or_opens_does_not_pass_for_a_plain_change(ops, live):
    key = live.kms.create_key()["KeyMetadata"]["KeyId"]
    live.kms.enable_key_rotation(KeyId=key)
    document = json.dumps({"schemaVersion": "2.2", "mainSteps": [{"action": "aws:runShellScript", "name": "a"}]})
    live.ssm.create_document(Name="fix", Content=document, DocumentType="Command")
    share = call("ssm:ModifyDocumentPermission", Name="fix", PermissionType="Share", AccountIdsToAdd=["all"])
    plan = ops.preview(call("kms:DisableKeyRotation", KeyId=key), share)
    assert effects(plan, type="kms.key", id=key)[0]["after"] == {"KeyRotationEnabled": False}
    assert [each["id"] for each in effects(plan, "breakage")] == [key]
    assert [(each["target"], each["public"]) for each in effects(plan, "access")] == [("fix", True)]


def test_a_network_rule_is_read_with_its_action(ops, live):
    acl = live.ec2.create_network_acl(VpcId=live.network()[0])["NetworkAcl"]["NetworkAclId"]
    rule = {"NetworkAclId": acl, "RuleNumber": 1, "Protocol": "-1", "Egress": False, "CidrBlock": "0.0.0.0/0"}
    for action, expected in (("allow", ("grant", True)), ("deny", ("revoke", False))):
        plan = ops.preview(call("ec2:CreateNetworkAclEntry", RuleAction=action, **rule))
        assert [(each["facts"]["change"], each["public"]) for each in effects(plan, "access")] == [expected]


def test_another_accounts_destination_a_role_and_a_dropped_block_are_access(ops, live):
    live.bucket()
    live.account_blocks(BlockPublicAcls=True, BlockPublicPolicy=True)
    queues = {"QueueConfigurations": [{"QueueArn": FOREIGN, "Events": ["s3:ObjectCreated:*"]}]}
    fewer = {"BlockPublicAcls": True}
    plan = ops.preview(
        call("s3:PutBucketNotificationConfiguration", Bucket="data", NotificationConfiguration=queues),
        call("ec2:AssociateIamInstanceProfile", InstanceId=live.instance(), IamInstanceProfile={"Name": "admin"}),
        call("s3control:PutPublicAccessBlock", AccountId=ACCOUNT, PublicAccessBlockConfiguration=fewer),
    )
    shared, role, lifted = effects(plan, "access")
    assert (shared["grantee"], shared["facts"]["other_account"]) == (FOREIGN, True)
    assert "act as admin" in role["summary"]
    assert lifted["public"] and "BlockPublicPolicy" in lifted["summary"]


def test_what_a_whole_new_definition_drops_and_each_deleted_part_are_named(ops, live):
    live.glue.create_database(DatabaseInput={"Name": "db"})
    for name in "ab":
        live.glue.create_table(DatabaseName="db", TableInput={"Name": name, "Owner": "kim"})
    plan = ops.preview(call("glue:UpdateTable", DatabaseName="db", TableInput={"Name": "a", "Description": "New"}))
    assert "Owner" in effects(plan, "breakage")[0]["summary"]
    plan = ops.run(call("glue:BatchDeleteTable", DatabaseName="db", TablesToDelete=["a", "b"]))
    assert names(plan, change="delete", basis="observed") == ["a", "b"]
    assert not live.glue.get_tables(DatabaseName="db")["TableList"]


def test_making_an_image_restarts_its_instance(ops, live):
    image = {"InstanceId": live.instance(), "Name": "base"}
    assert not effects(ops.preview(call("ec2:CreateImage", NoReboot=True, **image)), "breakage")
    assert [each["id"] for each in effects(ops.run(call("ec2:CreateImage", **image)), "breakage")] == [
        image["InstanceId"]
    ]


def test_a_parameter_that_a_previewer_does_not_know_is_shown_and_read_back(ops, live):
    live.service()
    first, second = ({"deploymentConfiguration": {"maximumPercent": most}} for most in (150, 300))
    service = {"cluster": "prod", "service": "api"}
    plan = ops.run(
        *(call("ecs:UpdateService", desiredCount=n, **service, **more) for n, more in ((3, first), (4, second)))
    )
    _, last = (each for each in effects(plan) if each["facts"].get("derived"))
    assert (last["before"], last["after"], last["basis"]) == (first, second, "observed")
    (found,) = live.ecs.describe_services(cluster="prod", services=["api"])["services"]
    assert found["deploymentConfiguration"]["maximumPercent"] == 300


def test_the_ops_policy_lets_a_derived_rollback_through(ops, daemon, live):
    daemon.set_policy(OPS_POLICY.replace("version = 1", ""))
    launch = {"LaunchTemplateName": "web"}
    live.ec2.create_launch_template(**launch, LaunchTemplateData={"ImageId": "ami-12345678"})
    live.ec2.create_launch_template_version(**launch, LaunchTemplateData={"ImageId": "ami-87654321"})
    live.ec2.modify_launch_template(**launch, DefaultVersion="2")
    ops.run(call("ec2:ModifyLaunchTemplate", DefaultVersion="1", **launch))
    assert live.ec2.describe_launch_templates()["LaunchTemplates"][0]["DefaultVersionNumber"] == 1


def test_tags_are_read_back_where_a_description_omits_them(ops, live):
    arn = live.ecs.create_cluster(clusterName="prod")["cluster"]["clusterArn"]
    plan = ops.run(call("ecs:TagResource", resourceArn=arn, tags=[{"key": "team", "value": "shop"}]))
    assert [(each["after"], each["basis"]) for each in effects(plan)] == [({"Tags": {"team": "shop"}}, "observed")]


def test_a_tag_that_its_model_calls_sensitive_is_shown_unless_it_is_a_secret(ops, live):
    arn = live.client("workspaces-web").create_portal()["portalArn"]
    tags = [{"Key": "team", "Value": "shop"}, {"Key": "password", "Value": "hunter2"}]
    plan = ops.run(call("workspaces-web:TagResource", resourceArn=arn, tags=tags))
    assert effects(plan)[0]["after"]["Tags"]["team"] == "shop" and "hunter2" not in json.dumps(plan)


def test_an_update_to_the_present_values_says_so_and_weakens_nothing(ops, live):
    live.bucket()
    live.cloudtrail.create_trail(Name="audit", S3BucketName="data")
    plan = ops.daemon.propose(call("cloudtrail:UpdateTrail", Name="audit", S3BucketName="data"))
    assert effects(plan)[0]["summary"].startswith("Sets S3BucketName of the trail audit to the present value.")
    assert codes(plan) == ["derived"]


def test_a_batch_names_each_of_its_tables(ops, live):
    for name in ("carts", "users"):
        live.table(name)
    items = {name: [{"PutRequest": {"Item": {"id": {"S": name}}}}] for name in ("carts", "users")}
    plan = ops.run(call("dynamodb:BatchWriteItem", RequestItems=items))
    assert [each["id"] for each in effects(plan)] == ["carts", "users"]
    assert live.dynamodb.scan(TableName="users")["Count"] == 1
