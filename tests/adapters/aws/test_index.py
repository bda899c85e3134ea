"""The index is dated honestly, read afresh where it matters, and kept warm without getting in the way."""

import json
from datetime import UTC, datetime

import pytest

from foreshow.adapters.aws.references import index, view
from tests.adapters.aws.test_scope import looked
from tests.support.aws import ACCOUNT, call, effects, error, names, policy, record
from tests.support.daemon import eventually

DELETE_BUCKET = call("s3:DeleteBucket", Bucket="data")
ELSEWHERE = ["eu-west-1", "eu-west-2", "eu-west-3"]


@pytest.fixture
def indexed():
    return ("cloudtrail", "config", "s3")


@pytest.fixture
def large(monkeypatch):
    """Any shelf with something on it is too large for a preview to read again."""
    monkeypatch.setattr(view, "FEW_TO_LIST", 0)
    monkeypatch.setattr(view, "FEW_TO_DETAIL", 0)


@pytest.fixture
def warming(account, monkeypatch):
    monkeypatch.setattr(index, "START_AFTER", 0)
    monkeypatch.setattr(index, "GAP", 0)


def trail(live, name="audit", bucket="data", region="us-east-1"):
    live.client("cloudtrail", region).create_trail(Name=name, S3BucketName=bucket)


def asked(relay, operation):
    return sum(each.operation == operation for each in relay.seen)


def warned(plan, code):
    return " ".join(each["message"] for each in plan["rehearsal"]["warnings"] if each["code"] == code)


def test_each_preview_finds_what_was_made_or_changed_just_before(ops, live):
    live.bucket(), live.bucket("other"), trail(live)
    assert names(ops.preview(DELETE_BUCKET), "breakage") == ["audit"]
    trail(live, "second")
    live.cloudtrail.update_trail(Name="audit", S3BucketName="other")
    plan = ops.preview(DELETE_BUCKET)
    assert names(plan, "breakage") == ["second"]
    assert "trails in us-east-1" in looked(plan)[0] and "indexed" not in looked(plan)[1]


def test_a_large_shelf_shows_its_age_and_the_recheck_reads_it_all(ops, live, relay, large):
    live.bucket(), live.bucket("other"), trail(live, bucket="other")
    ops.preview(DELETE_BUCKET)
    trail(live, "late")
    plan = ops.preview(DELETE_BUCKET)
    assert (names(plan, "breakage"), asked(relay, "DescribeTrails")) == ([], 1)
    assert "trails since they were indexed, up to" in looked(plan)[1]
    assert "late" in ops.approve(plan, "stale")["problems"][0]["message"]
    assert names(ops.preview(DELETE_BUCKET), "breakage") == ["late"]


def test_a_hit_is_confirmed_afresh_and_one_that_has_gone_voids_nothing(ops, live, large):
    live.bucket(), trail(live), trail(live, "second")
    ops.preview(DELETE_BUCKET)
    live.cloudtrail.delete_trail(Name="audit")
    plan = ops.preview(DELETE_BUCKET)
    assert names(plan, "breakage") == ["second"]
    live.cloudtrail.delete_trail(Name="second")
    ops.approve(plan)


def test_foreshow_s_own_writes_and_a_policy_s_callers_are_read_at_once(ops, live, large):
    url, arn = live.queue()
    live.bucket("first"), live.bucket("second")
    delete = call("sqs:DeleteQueue", QueueUrl=url)
    assert not effects(ops.preview(delete), "breakage")
    ops.run(call("s3:CreateBucket", Bucket="ours"))
    sending = {"QueueConfigurations": [{"QueueArn": arn, "Events": ["s3:ObjectCreated:*"]}]}
    for name in ("second", "ours"):
        live.s3.put_bucket_notification_configuration(Bucket=name, NotificationConfiguration=sending)
    sources = ["arn:aws:s3:::first", "arn:aws:s3:::second", "arn:aws:sns:us-east-1:210987654321:news", "arn:aws:s3:::*"]
    granted = policy("sqs:SendMessage", arn, "*", Condition={"ArnLike": {"aws:SourceArn": sources}})
    live.sqs.set_queue_attributes(QueueUrl=url, Attributes={"Policy": granted})
    plan = ops.preview(delete)
    assert names(plan, "breakage") == [sources[2], "ours", "second"]
    assert "lets arn:aws:s3:::first call it" in warned(plan, "in_use")


def test_an_earlier_step_that_deletes_a_dependent_is_allowed_for(ops, live):
    live.bucket(), live.bucket("source", versioned=True)
    rule = {"Status": "Enabled", "Prefix": "", "Destination": {"Bucket": "arn:aws:s3:::data"}}
    live.s3.put_bucket_replication(Bucket="source", ReplicationConfiguration={"Role": live.role(), "Rules": [rule]})
    assert names(ops.preview(DELETE_BUCKET), "breakage") == ["source"]
    assert not effects(ops.run(call("s3:DeleteBucket", Bucket="source"), DELETE_BUCKET), "breakage")


@pytest.mark.parametrize("fault", [error("AccessDeniedException"), error("InternalFailure", 500)])
def test_a_service_that_cannot_be_read_is_not_searched(ops, live, relay, fault):
    live.bucket()
    relay.faults["DescribeTrails"] = fault
    plan = ops.preview(DELETE_BUCKET)
    searched, not_searched = looked(plan)
    assert "trails" not in searched and "trails in us-east-1" in not_searched
    assert (effects(plan, "unknown"), asked(relay, "DescribeTrails")) == ([], 1)
    ops.approve(plan)


def test_the_background_reads_other_regions_but_not_during_a_halt(
    configure, account, live, relay, warming, monkeypatch
):
    live.bucket(), trail(live, region="eu-west-3")
    monkeypatch.setattr(index.Index, "is_due", False)
    daemon = configure(prod=account | {"other_regions": ELSEWHERE}).start()
    assert "some services in 3 regions, which the index has not read" in looked(daemon.propose(DELETE_BUCKET))[1]
    daemon.halt()
    monkeypatch.setattr(index.Index, "is_due", True)
    monkeypatch.setattr(index, "_STAND_BACK", 0)
    relay.faults["DescribeConfigRules"] = error("AccessDeniedException")
    before = len(relay.seen)
    daemon.inner._upkeeper.start_due()
    assert not daemon.inner._upkeeper._may_read() and len(relay.seen) == before
    daemon.resume()
    signed_in = asked(relay, "GetCallerIdentity")
    eventually(lambda: asked(relay, "GetCallerIdentity") > signed_in + 1, 60)  # its second round has begun
    plan = daemon.propose(DELETE_BUCKET)
    assert names(plan, "breakage") == ["audit"]
    assert "changes in 3 regions since they were indexed" in looked(plan)[1]
    assert (asked(relay, "DescribeConfigRules"), relay.writes) == (4, [])  # once in each region


def test_another_account_is_searched_and_its_names_are_kept_from_an_agent_without_it(configure, account, live, relay):
    live.bucket()
    role = "arn:aws:iam::210987654321:role/reader"
    trails = {"trailList": [{"Name": "secret-project", "S3BucketName": "data"}]}
    is_other = lambda seen: "Credential=test/" not in seen.headers["Authorization"]  # noqa: E731
    relay.faults["DescribeTrails"] = lambda seen: (200, {}, json.dumps(trails).encode()) if is_other(seen) else None
    daemon = configure(prod=account, audit=account | {"role_arn": role}).start()
    plan = daemon.propose(DELETE_BUCKET)
    assert names(plan, "breakage") == ["secret-project in the account audit"]
    assert "the account audit" in looked(plan)[0]
    limited = daemon.inner.access.create_token("Lee", "approver", ["prod"])
    assert daemon.call("GET", f"/v1/plans/{plan['id']}", limited).status == 404
    live.bucket("unused")
    plan = daemon.propose(call("s3:DeleteBucket", Bucket="unused"))
    assert "the account audit" in looked(plan)[0]
    assert daemon.call("GET", f"/v1/plans/{plan['id']}", limited).status == 200
    daemon.agent = daemon.inner.access.create_token("narrow", "agent", ["prod"])
    plan = daemon.propose(DELETE_BUCKET)
    assert len(effects(plan, "breakage")) == 1
    assert not any(word in json.dumps(plan) for word in ("secret-project", "account audit", "210987654321"))
    assert daemon.call("GET", f"/v1/plans/{plan['id']}", limited).status == 404


def test_aws_config_s_records_are_searched_where_it_is_on(ops, live, relay):
    live.bucket()
    flow = {"arn": f"arn:aws:appflow:us-east-1:{ACCOUNT}:flow/sales", "resourceType": "AWS::AppFlow::Flow"}
    flow |= {"resourceName": "sales", "configuration": {"Destination": {"S3": {"BucketName": "data"}}}}
    relay.faults["SelectResourceConfig"] = 200, {}, json.dumps({"Results": [json.dumps(flow)]}).encode()
    assert not effects(ops.preview(DELETE_BUCKET), "breakage")
    recording = {"ConfigurationRecordersStatus": [{"name": "all", "recording": True}]}
    relay.faults["DescribeConfigurationRecorderStatus"] = 200, {}, json.dumps(recording).encode()
    assert names(ops.preview(DELETE_BUCKET), "breakage") == ["AWS::AppFlow::Flow sales"]


def test_recent_use_and_backups_in_vaults_are_shown(ops, live, relay):
    live.table()
    delete = call("dynamodb:DeleteTable", TableName="carts")
    plan = ops.preview(delete)
    assert not warned(plan, "in_use") and "vaults, which could not be read" in warned(plan, "last_backup")
    used = {"MetricName": "ConsumedReadCapacityUnits", "Dimensions": [{"Name": "TableName", "Value": "carts"}]}
    live.cloudwatch.put_metric_data(
        Namespace="AWS/DynamoDB", MetricData=[used | {"Value": 42, "Timestamp": datetime.now(UTC)}]
    )
    points = [
        {"RecoveryPointArn": f"arn:aws:backup:::recovery-point:{each}", "Status": each}
        for each in ("COMPLETED", "EXPIRED")
    ]
    relay.faults["GET /resources/"] = lambda _: (200, {}, json.dumps({"RecoveryPoints": points}).encode())
    plan = ops.preview(delete)
    assert "counted 42 read units" in warned(plan, "in_use") and not warned(plan, "last_backup")
    (table,) = effects(plan, type="dynamodb.table")
    assert table["facts"]["backups_left"] == 1 and "leaving 1 backup" in table["summary"]
    points.clear()
    ops.approve(plan, "stale")


def test_a_service_on_a_shared_load_balancer_breaks_only_its_own_dns_record(ops, live):
    balancer, web = live.balancer()
    made = live.elbv2.create_target_group(Name="api", Protocol="HTTP", Port=80, VpcId=balancer["VpcId"])
    api = made["TargetGroups"][0]["TargetGroupArn"]
    live.elbv2.create_rule(
        ListenerArn=live.elbv2.describe_listeners(LoadBalancerArn=balancer["LoadBalancerArn"])["Listeners"][0][
            "ListenerArn"
        ],
        Priority=1,
        Conditions=[{"Field": "host-header", "Values": ["api.acme.example"]}],
        Actions=[{"Type": "forward", "TargetGroupArn": api}],
    )
    zone = live.zone(www=balancer["DNSName"])
    live.route53.change_resource_record_sets(HostedZoneId=zone, ChangeBatch=record("CREATE", "api", "www.acme.example"))
    live.service("base")
    for name, group, host in (("api", api, "api"), ("web", web, "www")):
        served = [{"targetGroupArn": group, "containerName": "base", "containerPort": 80}]
        live.ecs.create_service(
            cluster="prod", serviceName=name, taskDefinition="base", desiredCount=1, loadBalancers=served
        )
        plan = ops.preview(call("ecs:DeleteService", cluster="prod", service=name, force=True))
        assert names(plan, "breakage", type="route53.record") == [f"{host}.acme.example (CNAME)"]
        assert effects(plan, "breakage", name="front")[0]["summary"].startswith("Breaks a part of")


def test_a_variable_that_means_something_else_is_no_dependent(ops, live):
    live.bucket()
    for name, variable in (("staged", "STAGE"), ("tabled", "TABLE_NAME"), ("typed", "uploadBucket"), ("plain", "OUT")):
        live.function(name, Environment={"Variables": {variable: "data"}})
    assert names(ops.preview(DELETE_BUCKET), "breakage") == ["plain", "typed"]


@pytest.mark.parametrize("indexed", [("lambda",)])
def test_a_function_needs_the_role_in_its_variable_and_what_an_alias_s_version_names(ops, live):
    live.bucket()
    role, functions = live.role("reader"), live.client("lambda")
    for name in ("aliased", "published"):
        live.function(name, Environment={"Variables": {"BUCKET": "data"}})
        version = functions.publish_version(FunctionName=name)["Version"]
        variables = {"ASSUME": role} if name == "published" else {"ROLE": "reader"}
        functions.update_function_configuration(FunctionName=name, Environment={"Variables": variables})
        functions.create_alias(
            FunctionName=name, Name="live", FunctionVersion=version if name == "aliased" else "$LATEST"
        )
    assert names(ops.preview(DELETE_BUCKET), "breakage") == ["aliased"]
    assert names(ops.preview(call("iam:DeleteRole", RoleName="reader")), "breakage") == ["published"]


@pytest.mark.parametrize("indexed", [("ecs",)])
def test_a_service_needs_what_the_revision_that_it_runs_names(ops, live):
    image = live.client("ecr").create_repository(repositoryName="shop")["repository"]["repositoryUri"]
    live.ecs.create_cluster(clusterName="prod")
    for each in (f"{image}:1", "nginx"):
        live.ecs.register_task_definition(
            family="web", containerDefinitions=[{"name": "a", "image": each, "memory": 9}]
        )
    for name, revision in (("behind", 1), ("current", 2)):
        live.ecs.create_service(cluster="prod", serviceName=name, taskDefinition=f"web:{revision}", desiredCount=1)
    delete = call("ecr:DeleteRepository", repositoryName="shop")
    assert names(ops.preview(delete), "breakage") == ["behind"]
    assert not effects(
        ops.preview(call("ecs:DeleteService", cluster="prod", service="behind", force=True), delete), "breakage"
    )


@pytest.mark.parametrize("indexed", [("cloudtrail", "resource-explorer-2")])
def test_resource_explorer_names_the_services_that_were_not_searched(ops, live, relay):
    live.bucket()
    listed = [{"Arn": f"arn:aws:{each}:::x", "Service": each} for each in ("amplify", "cloudtrail", "secretsmanager")]
    indexes = []
    relay.faults["POST /ListIndexes"] = lambda _: (200, {}, json.dumps({"Indexes": indexes}).encode())
    relay.faults["POST /ListResources"] = lambda _: (200, {}, json.dumps({"Resources": listed}).encode())
    assert "Explorer" not in str(looked(ops.preview(DELETE_BUCKET)))
    indexes.append({"Region": "us-east-1", "Type": "LOCAL"})
    plan = ops.preview(DELETE_BUCKET)
    assert "what Resource Explorer lists in amplify |" in looked(plan)[1] and "Explorer" not in looked(plan)[0]
    ops.approve(plan)


@pytest.mark.parametrize("indexed", [("lambda", "route53")])
def test_what_names_only_the_address_that_aws_gave_is_a_dependent(ops, live, relay):
    host = live.client("opensearch").create_domain(DomainName="search")["DomainStatus"]["Endpoint"]
    live.zone(www=host), live.function()
    url = live.lambda_.create_function_url_config(FunctionName="mailer", AuthType="NONE")["FunctionUrl"]
    live.function("caller", Environment={"Variables": {"A": url, "B": f"https://{host}:443"}})
    found = names(ops.preview(call("opensearch:DeleteDomain", DomainName="search")), "breakage")
    assert found == ["caller", "www.acme.example."]
    delete = call("lambda:DeleteFunction", FunctionName="mailer")
    assert names(ops.preview(delete), "breakage") == ["caller"]
    relay.faults[r"GET \S+/mailer/url"] = error("AccessDeniedException")
    assert "references to the address of the function mailer" in looked(ops.preview(delete))[1]


@pytest.mark.parametrize("indexed", [("ecs",)])
def test_a_service_and_the_definition_that_it_runs_are_one_dependent(ops, live):
    url, _ = live.queue()
    live.service(container=(box := {"environment": [{"name": "EVENTS", "value": url}]}))
    live.ecs.register_task_definition(
        family="job", containerDefinitions=[{"name": "a", "image": "a", "memory": 9} | box]
    )
    assert names(ops.preview(call("sqs:DeleteQueue", QueueUrl=url)), "breakage") == ["api", "job:1"]


@pytest.mark.parametrize("indexed", [("cloudtrail", "stepfunctions")])
def test_a_guard_on_a_tag_covers_what_the_index_finds(ops, daemon, live, relay):
    daemon.set_policy('[[guard]]\nname = "Works"\nstate = "maintenance"\ntag = "maintenance=true"')
    live.bucket()
    tags = [{"Key": "maintenance", "Value": "true"}]
    live.cloudtrail.create_trail(Name="audit", S3BucketName="data", TagsList=tags)
    assert "audit, 1 hop away, is under" in ops.refusal(DELETE_BUCKET, code="guarded")
    url, queue = live.queue()
    made = {"name": "flow", "definition": json.dumps({"Resource": queue}), "roleArn": live.role()}
    flow = live.stepfunctions.create_state_machine(**made)["stateMachineArn"]
    purge = call("sqs:PurgeQueue", QueueUrl=url)

    def listed(*tagged):
        return 200, {}, json.dumps({"ResourceTagMappingList": tagged}).encode()

    relay.faults["GetResources"] = listed({"ResourceARN": flow, "Tags": tags})
    assert "flow, 1 hop away, is under" in ops.refusal(purge, code="guarded")
    relay.faults["GetResources"] = error("AccessDeniedException")
    assert "its tags could not be read" in ops.refusal(purge, code="guarded")
    relay.faults["GetResources"] = listed()
    assert ops.preview(purge)["status"] == "awaiting_approval"


@pytest.mark.parametrize("indexed", [("stepfunctions",)])
def test_a_clause_on_a_tag_covers_what_the_index_finds(ops, daemon, live, relay):
    url, queue = live.queue()
    made = {"name": "flow", "definition": json.dumps({"Resource": queue}), "roleArn": live.role()}
    flow = live.stepfunctions.create_state_machine(**made)["stateMachineArn"]
    clause = {"kind": "protect_resources", "tag": "env=prod", "against": "change"}

    def tagged(value):
        listed = [{"ResourceARN": flow, "Tags": [{"Key": "env", "Value": value}]}]
        return 200, {}, json.dumps({"ResourceTagMappingList": listed}).encode()

    delete = call("sqs:DeleteQueue", QueueUrl=url)
    relay.faults["GetResources"] = tagged("prod")
    daemon.tighten(ops.preview(delete), clause, expect="blocked")
    relay.faults["GetResources"] = error("AccessDeniedException")
    assert "Breaks the state machine flow" in ops.refusal(delete, code="earlier_rule")
    relay.faults["GetResources"] = tagged("test")
    assert names(ops.preview(delete), "breakage") == ["flow"]
