"""Calls with no previewer, through a daemon, with moto as the judge."""

import json
from datetime import timedelta
from pathlib import Path

from foreshow import demo
from foreshow.adapters.aws.derived.kinds import Generated
from tests.support.aws import call, effects, error, names, planned, policy, ref
from tests.support.daemon import codes

OPS_POLICY = Path(demo.__file__).with_name("policies").joinpath("ops.toml").read_text()
FREEZE = call("ecr:PutImageTagMutability", repositoryName="web", imageTagMutability="IMMUTABLE")
DELETE = call("kinesis:DeleteStream", StreamName="clicks")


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
