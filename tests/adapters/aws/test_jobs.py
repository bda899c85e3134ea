"""Whole jobs of an ops team, from the proposal to what moto holds afterwards, and back."""

import base64
import io
import json
import zipfile
from datetime import UTC, datetime, timedelta
from unittest.mock import Mock

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from foreshow.adapters.aws.actions.handover import Handover
from foreshow.adapters.aws.channel import catalogue
from foreshow.adapters.aws.params import Call
from foreshow.adapters.aws.preview import audit
from foreshow.adapters.aws.services import ecr
from tests.support.aws import ACCOUNT, blob, call, effects, monthly, names, planned, policy, ref, way_back_check
from tests.support.daemon import codes


def said(plan):
    return " ".join(each["summary"] for each in plan["rehearsal"]["would"])


def zipped(text):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as opened:
        opened.writestr("main.py", text)
    return archive.getvalue()


def test_a_function_is_released_and_rolled_back(ops, live):
    own = {"FunctionName": "mailer"}
    live.function(Environment={"Variables": {"TOKEN": "first-value"}})
    live.lambda_.publish_version(**own)
    ops.there_and_back(call("lambda:CreateAlias", **own, Name="live", FunctionVersion="1"))
    live.lambda_.create_alias(**own, Name="live", FunctionVersion="1")
    live.lambda_.update_function_configuration(**own, Timeout=60, Environment={"Variables": {"TOKEN": "second-value"}})
    release = ops.run(
        call("lambda:UpdateFunctionCode", **own, ZipFile=blob(zipped("new = 1"))),
        call("lambda:PublishVersion", "new", **own),
        call("lambda:UpdateAlias", **own, Name="live", FunctionVersion=ref("new", "Version")),
    )
    assert "Version 1 keeps the old code" in planned(release)["way_back"]["note"]
    assert live.lambda_.get_alias(**own, Name="live")["FunctionVersion"] == "2"
    back = ops.preview(call("lambda:UpdateAlias", **own, Name="live", FunctionVersion="1"))
    assert "differ in code, Timeout (60 to 3), the variable TOKEN" in said(back) and "-value" not in json.dumps(back)
    ops.undo(ops.approve(back))
    assert live.lambda_.get_alias(**own, Name="live")["FunctionVersion"] == "2"
    ops.refusal(call("lambda:UpdateAlias", **own, Name="live", FunctionVersion="9"), code="not_found")
    ops.there_and_back(call("lambda:DeleteAlias", **own, Name="live"))
    live.lambda_.update_function_code(**own, ZipFile=zipped("by hand"))
    live.bucket("builds", good=zipped("good"))
    plan = ops.preview(call("lambda:UpdateFunctionCode", **own, S3Bucket="builds", S3Key="good"))
    assert "last_backup" in codes(plan)
    live.s3.put_object(Bucket="builds", Key="good", Body=zipped("swapped"))
    ops.approve(plan, "stale")


def test_a_service_is_rolled_back(ops, live):
    secret = live.secretsmanager.create_secret(Name="old-db", SecretString="x")["ARN"]
    first = {
        "image": "api:1",
        "secrets": [{"name": "DB", "valueFrom": secret}],
        "environment": [{"name": "A", "value": "one"}],
    }
    live.service(container=first)
    box = {"name": "api", "image": "api:2", "memory": 256, "environment": [{"name": "A", "value": "two"}]}
    own = {"cluster": "prod", "service": "api"}
    ops.run(
        call("ecs:RegisterTaskDefinition", "new", family="api", containerDefinitions=[box]),
        call("ecs:UpdateService", **own, taskDefinition=ref("new", "taskDefinition.taskDefinitionArn")),
    )
    back = call("ecs:UpdateService", **own, taskDefinition="api:1")
    plan = ops.there_and_back(back)
    assert "image (api:2 to api:1); memory (256 to 128); the variable A (changed); the secret DB (added)" in said(plan)
    assert "will_fail" not in codes(plan)
    waiting = ops.preview(back)
    live.secretsmanager.delete_secret(SecretId="old-db")
    ops.approve(waiting, "stale")
    plan = ops.preview(back)
    assert "will_fail" in codes(plan) and "do not exist: the secret old-db" in said(plan)
    ops.run(call("ecs:DeregisterTaskDefinition", taskDefinition="api:1"))
    assert "INACTIVE" in ops.refusal(back)


def rotation(old, field="Credentials"):
    return (
        call("iam:CreateAccessKey", "key", UserName="ci"),
        call("secretsmanager:PutSecretValue", SecretId="ci", SecretString=ref("key", field)),
        call("iam:UpdateAccessKey", UserName="ci", AccessKeyId=old, Status="Inactive"),
    )


@pytest.fixture
def old_key(live):
    live.iam.create_user(UserName="ci")
    live.secretsmanager.create_secret(Name="ci", SecretString="old")
    return live.iam.create_access_key(UserName="ci")["AccessKey"]["AccessKeyId"]


def test_a_key_is_rotated_and_nobody_sees_its_secret(ops, live, old_key, tmp_path, caplog):
    assert "secret_discarded" in codes(ops.preview(rotation(old_key)[0]))
    plan = ops.run(*rotation(old_key))
    stored = json.loads(live.secretsmanager.get_secret_value(SecretId="ci")["SecretString"])
    keys = {
        each["AccessKeyId"]: each["Status"] for each in live.iam.list_access_keys(UserName="ci")["AccessKeyMetadata"]
    }
    assert keys == {old_key: "Inactive", stored["AccessKeyId"]: "Active"} and len(stored["SecretAccessKey"]) == 40
    assert "secret_discarded" not in codes(plan) and "whoever can read the secret ci act as the user ci" in said(plan)
    kept = [each.read_bytes() for each in tmp_path.rglob("*") if each.is_file()]
    assert kept and not any(stored["SecretAccessKey"].encode() in each for each in (*kept, json.dumps(plan).encode()))
    assert stored["SecretAccessKey"] not in caplog.text
    token = f"(the Credentials of the key ci/{stored['AccessKeyId']})"
    ops.refusal(call("secretsmanager:CreateSecret", Name="mine", SecretString=token), code="bad_reference")
    ops.undo(plan)
    assert live.secretsmanager.get_secret_value(SecretId="ci", VersionStage="AWSCURRENT")["SecretString"] == "old"
    assert [each["Status"] for each in live.iam.list_access_keys(UserName="ci")["AccessKeyMetadata"]] == ["Active"]


def test_a_keys_secret_goes_nowhere_else(ops, live, old_key, monkeypatch):
    make, store, retire = rotation(old_key, "AccessKey.SecretAccessKey")
    tag = call("iam:TagUser", UserName="ci", Tags=[{"Key": "a", "Value": ref("key", "AccessKey.SecretAccessKey")}])
    assert "whole SecretString" in ops.refusal(make, tag, code="bad_reference")
    outsider = policy("secretsmanager:GetSecretValue", principal={"AWS": "999999999999"})
    live.secretsmanager.put_resource_policy(SecretId="ci", ResourcePolicy=outsider)
    plan = ops.preview(make, store, retire)
    assert "999999999999:root act as the user ci" in said(plan)
    take = Handover.take
    monkeypatch.setattr(Handover, "take", lambda _, key: take(Handover(), key))  # as a restart would lose it
    assert "secret is lost" in json.dumps(ops.daemon.approve(plan, "failed"))
    assert live.secretsmanager.get_secret_value(SecretId="ci")["SecretString"] == "old"
    assert {each["Status"] for each in live.iam.list_access_keys(UserName="ci")["AccessKeyMetadata"]} == {"Active"}


def test_a_nat_gateway_and_its_address_are_cleaned_up(ops, live, relay):
    def free_the_address(_):  # AWS does this by itself, and moto does not
        live.ec2.disassociate_address(AssociationId=live.ec2.describe_addresses()["Addresses"][0]["AssociationId"])

    relay.faults["DeleteNatGateway"] = free_the_address
    vpc, (public, private) = live.network()
    address = live.ec2.allocate_address(Domain="vpc")["AllocationId"]
    made = ops.run(call("ec2:CreateNatGateway", SubnetId=public, AllocationId=address))
    gateway, table = effects(made)[0]["id"], live.ec2.create_route_table(VpcId=vpc)["RouteTable"]["RouteTableId"]
    live.ec2.associate_route_table(RouteTableId=table, SubnetId=private)
    route = {"RouteTableId": table, "DestinationCidrBlock": "0.0.0.0/0"}
    ops.run(call("ec2:CreateRoute", **route, NatGatewayId=gateway))
    worker, _ = live.instance(SubnetId=private), live.instance(SubnetId=public)
    ops.there_and_back(call("ec2:DeleteRoute", **route))
    release = call("ec2:ReleaseAddress", AllocationId=address)
    assert gateway in ops.refusal(release) and gateway in ops.refusal(call("ec2:DeleteSubnet", SubnetId=public))
    plan = ops.run(call("ec2:DeleteNatGateway", NatGatewayId=gateway))
    assert names(plan, "breakage") == sorted([worker, table]) and "left_behind" in codes(plan)
    assert monthly(plan | {"receipt": None}) == -3285
    assert [each["params"]["operation"] for each in planned(plan)["way_back"]["steps"]][1:] == ["ReplaceRoute"]
    ops.undo(plan)
    routes = live.ec2.describe_route_tables(RouteTableIds=[table])["RouteTables"][0]["Routes"]
    again = routes[-1]["NatGatewayId"]
    assert again != gateway
    ops.run(call("ec2:DeleteNatGateway", NatGatewayId=again), release)
    assert not live.ec2.describe_addresses()["Addresses"]
    internet = live.ec2.create_internet_gateway()["InternetGateway"]["InternetGatewayId"]
    assert effects(ops.preview(call("ec2:ReplaceRoute", **route, GatewayId=internet)), "access", public=True)


def test_a_key_pair_is_deleted_and_imported_again(ops, live, relay):
    public = Ed25519PrivateKey.generate().public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH)
    ops.run(call("ec2:ImportKeyPair", KeyName="deploy", PublicKeyMaterial=public.decode()))
    instance = live.instance(KeyName="deploy")
    listed = f"<keyName>deploy</keyName><keyPairId>key-1</keyPairId><publicKey>{public.decode()}</publicKey>"
    relay.faults["DescribeKeyPairs"] = (
        200,
        {},
        f"<R><keySet><item>{listed}</item></keySet></R>".encode(),
    )  # moto has none
    plan = ops.preview(call("ec2:DeleteKeyPair", KeyName="deploy"))
    assert planned(plan)["way_back"]["steps"][0]["params"]["params"]["PublicKeyMaterial"] == public.decode()
    relay.faults = {}
    plan = ops.run(call("ec2:DeleteKeyPair", KeyName="deploy"))
    assert instance in plan["rehearsal"]["warnings"][0]["message"] and not live.ec2.describe_key_pairs()["KeyPairs"]


def rule(priority, count, kind="imageCountMoreThan", **selection):
    selected = {"tagStatus": "any", "countType": kind, "countNumber": count} | selection
    return {"rulePriority": priority, "selection": selected, "action": {"type": "expire"}}


def test_lifecycle_rules_name_the_images_and_who_runs_them(ops, live):
    uri = live.ecr.create_repository(repositoryName="api")["repository"]["repositoryUri"]
    for tag in ("v1", "v2"):
        layers = [{"size": 1000, "digest": f"sha256:{base64.b16encode(tag.encode()).decode():0>64}"}]
        manifest = {
            "schemaVersion": 2,
            "mediaType": "application/vnd.docker.distribution.manifest.v2+json",
            "layers": layers,
        }
        live.ecr.put_image(repositoryName="api", imageManifest=json.dumps(manifest), imageTag=tag)
    live.service(container={"image": f"{uri}:v1"})
    rules = {"rules": [rule(1, 1, "sinceImagePushed", tagStatus="tagged", tagPrefixList=["v"], countUnit="days")]}
    expire = call("ecr:PutLifecyclePolicy", repositoryName="api", lifecyclePolicyText=json.dumps(rules))
    assert not effects(ops.there_and_back(expire), change="delete")
    ops.run(expire)
    ops.there_and_back(call("ecr:DeleteLifecyclePolicy", repositoryName="api"))
    assert "malformed" in ops.refusal(
        call("ecr:PutLifecyclePolicy", repositoryName="api", lifecyclePolicyText="{}" + " " * 99)
    )
    assert "2 images" in ops.refusal(call("ecr:DeleteRepository", repositoryName="api"))
    plan = ops.run(call("ecr:DeleteRepository", repositoryName="api", force=True))
    assert "Deletes 2 images" in said(plan) and names(plan, "breakage") == ["api"]


@pytest.mark.parametrize(
    ("rules", "expired"),
    [
        ([rule(1, 2)], "c d"),
        ([rule(1, 25, "sinceImagePushed")], "d"),
        ([rule(1, 1, tagStatus="tagged", tagPrefixList=["prod"])], "d"),
        ([rule(1, 1, tagStatus="tagged", tagPatternList=["prod*", "*-eu"])], ""),
        ([rule(1, 5, tagStatus="tagged", tagPrefixList=["prod"]), rule(2, 1)], "b c"),
        ([rule(1, 1, "sinceImagePushed", tagStatus="untagged")], "c"),
    ],
)
def test_which_images_expire(rules, expired):
    now, tags = datetime.now(UTC), {"a": ["prod-2"], "b": ["beta"], "c": [], "d": ["prod-1", "x-eu"]}
    images = [
        {"imageDigest": name, "imageTags": own, "imagePushedAt": now - timedelta(days=10 * age)}
        for age, (name, own) in enumerate(tags.items())
    ]
    assert [each["imageDigest"] for each in ecr._expired(Mock(), rules, images, now)] == expired.split()


def test_a_bucket_is_locked_down(ops, live):
    live.bucket()
    live.bucket("logs")
    key = live.kms.create_key()["KeyMetadata"]["Arn"]
    rules = [{"ApplyServerSideEncryptionByDefault": {"SSEAlgorithm": "aws:kms", "KMSMasterKeyID": key}}]
    encrypt = call("s3:PutBucketEncryption", Bucket="data", ServerSideEncryptionConfiguration={"Rules": rules})
    target = {"LoggingEnabled": {"TargetBucket": "logs", "TargetPrefix": "data/"}}
    log = call("s3:PutBucketLogging", Bucket="data", BucketLoggingStatus=target)
    assert "will_fail" in codes(ops.preview(log))
    delivery = policy("s3:PutObject", "arn:aws:s3:::logs/*", {"Service": "logging.s3.amazonaws.com"})
    live.s3.put_bucket_policy(Bucket="logs", Policy=delivery)
    owner = {"Rules": [{"ObjectOwnership": "BucketOwnerEnforced"}]}
    steps = encrypt, log, call("s3:PutBucketOwnershipControls", Bucket="data", OwnershipControls=owner)
    assert not codes(ops.there_and_back(*steps))
    assert "LoggingEnabled" not in live.s3.get_bucket_logging(Bucket="data")
    ops.run(*steps)
    assert key in repr(live.s3.get_bucket_encryption(Bucket="data"))
    assert "audit_weakened" in codes(ops.run(call("s3:PutBucketLogging", Bucket="data", BucketLoggingStatus={})))
    assert codes(ops.run(call("s3:DeleteBucketEncryption", Bucket="data"))) == ["protection_removed"]
    live.kms.disable_key(KeyId=key)
    assert "takes no new objects" in said(ops.preview(encrypt))


def test_stopping_a_trail_is_a_warning(ops, live):
    live.bucket("audit")
    own = {"Name": "main"}
    create = call("cloudtrail:CreateTrail", **own, S3BucketName="audit", EnableLogFileValidation=True)
    plan = ops.run(create, call("cloudtrail:StartLogging", **own))
    assert not codes(plan)
    for step in (call("cloudtrail:StopLogging", **own), call("cloudtrail:DeleteTrail", **own)):
        assert codes(ops.there_and_back(step)) == ["audit_weakened"]
        assert live.cloudtrail.get_trail_status(**own)["IsLogging"]
    assert "audit_weakened" in codes(ops.preview(call("cloudtrail:UpdateTrail", **own, EnableLogFileValidation=False)))


@pytest.mark.parametrize(
    ("name", "params", "warns"),
    [
        ("guardduty:UpdateDetector", {"DetectorId": ACCOUNT, "Enable": False}, True),
        ("guardduty:UpdateDetector", {"DetectorId": ACCOUNT, "Enable": True}, False),
        ("ec2:DeleteFlowLogs", {"FlowLogIds": ["fl-1"]}, True),
        ("rds:ModifyDBInstance", {"DBInstanceIdentifier": "a", "MultiAZ": False}, False),
    ],
)
def test_other_audit_settings(name, params, warns):
    step, (service, operation) = Mock(changes=[]), name.split(":")
    audit.warn_if_weakened(step, Call(service=service, operation=operation, params=params))
    assert step.warn.called == warns


def test_every_call_that_weakens_auditing_exists():
    assert [
        each for each in audit._BY_CALL if catalogue.operation(*each.split(":")).name != each.partition(":")[2]
    ] == []


def test_a_rollback_says_that_a_canary_goes_on(ops, live):
    own = {"FunctionName": "mailer"}
    live.function()
    for number in range(3):
        live.lambda_.update_function_code(**own, ZipFile=zipped(f"n = {number}"), Publish=True)
    canary = {"AdditionalVersionWeights": {"3": 0.25}}
    live.lambda_.create_alias(**own, Name="live", FunctionVersion="2", RoutingConfig=canary)
    plan = ops.preview(call("lambda:UpdateAlias", **own, Name="live", FunctionVersion="1"))
    assert "version 3 still gets 25%" in str(plan["rehearsal"]["warnings"])


def test_any_setting_of_a_task_definition_is_a_difference(ops, live):
    ports = [{"containerPort": 53}]
    live.service(container={"portMappings": ports})
    login = {"credentialsParameter": f"arn:aws:secretsmanager:us-east-1:{ACCOUNT}:secret:registry-abcdef"}
    box = {"name": "api", "image": "api", "memory": 128, "repositoryCredentials": login}
    box["portMappings"] = [ports[0] | {"protocol": "udp"}]
    live.ecs.register_task_definition(family="api", containerDefinitions=[box], pidMode="host")
    own = {"cluster": "prod", "service": "api"}
    plan = ops.preview(call("ecs:UpdateService", **own, taskDefinition="api:2"))
    assert "They differ in pidMode; portMappings; repositoryCredentials." in said(plan)
    live.ecs.update_service(**own, taskDefinition="api:2")
    for each in (plan, ops.preview(call("ecs:UpdateService", **own, forceNewDeployment=True))):
        assert "do not exist: the secret registry-abcdef" in said(each)


def test_a_published_version_has_a_way_back(ops, live):
    live.function()
    plan = ops.preview(call("lambda:PublishVersion", FunctionName="mailer"))
    assert way_back_check(plan)["passed"], way_back_check(plan)
