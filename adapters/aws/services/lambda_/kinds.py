"""Lambda's kinds of resource. The previewers are in the modules beside this one."""

import base64
import io
import json
import re
import zipfile
from functools import partial
from typing import Any

from foreshow.adapters.aws.channel import AwsError
from foreshow.adapters.aws.model import policies
from foreshow.adapters.aws.model.fields import ApiCall, Fields, mentions, tags_of
from foreshow.adapters.aws.model.registry import Service, link
from foreshow.adapters.aws.model.resource import Kind, Thing, World, given, present
from foreshow.adapters.aws.model.step import Step
from foreshow.adapters.aws.services.logs import LogGroup

lambda_ = Service(
    "lambda",
    "ListFunctions GetFunctionConfiguration ListTags GetPolicy GetFunctionConcurrency ListVersionsByFunction "
    "ListAliases "
    "ListEventSourceMappings GetEventSourceMapping GetFunctionUrlConfig ListFunctionEventInvokeConfigs",
)

_NAMED_IN_SETTINGS = (
    "s3.bucket sqs.queue sns.topic dynamodb.table rds.instance rds.cluster secretsmanager.secret lambda.function "
    "kms.key elbv2.load_balancer route53.record"
)
TRIGGER_SETTINGS = (
    "StartingPosition FilterCriteria FunctionResponseTypes MaximumBatchingWindowInSeconds ScalingConfig "
    "DestinationConfig MaximumRetryAttempts MaximumRecordAgeInSeconds BisectBatchOnFunctionError ParallelizationFactor"
)


def _asks(operation: str, key: str) -> Any:
    return lambda world, thing: world.call(f"lambda:{operation}", FunctionName=thing.id).get(key)


def statements_of(world: World, thing: Thing) -> Fields:
    policy = policies.tidy(_asks("GetPolicy", "Policy")(world, thing))
    return {each.get("Sid", ""): each for each in json.loads(policy or "{}").get("Statement", ())}


class Function(Kind):
    label, noun, in_stack, billed = "lambda.function", "function", "AWS::Lambda::Function", "by use"
    listing, id_field, arn_field = ("lambda:ListFunctions", "Functions"), "FunctionName", "FunctionArn"
    binds, status, passing = "Role Runtime Handler MemorySize Timeout CodeSha256", "Progress", "Pending InProgress"
    parts = {
        "Tags": lambda world, thing: tags_of(world.call("lambda:ListTags", Resource=thing.arn).get("Tags")),
        "Statements": lambda *at: sorted(statements_of(*at)),
        "Concurrency": _asks("GetFunctionConcurrency", "ReservedConcurrentExecutions"),
        "UrlAuthType": _asks("GetFunctionUrlConfig", "AuthType"),
        "Versions": lambda world, thing: sorted(
            each["Version"]
            for each in world.listed("lambda:ListVersionsByFunction", "Versions", FunctionName=thing.id)
            if each["Version"] != "$LATEST"
        ),
    }

    @classmethod
    def read(cls, world: World, given: str) -> Thing | None:
        said = world.call("lambda:GetFunctionConfiguration", FunctionName=split_name(given)[0])
        return cls.parse(world, said) if said else None

    @classmethod
    def parse(cls, world: World, item: Fields) -> Thing:
        variables = item.get("Environment", {}).get("Variables") or {}
        known = {
            "FunctionArn": ":".join(item["FunctionArn"].split(":")[:7]),
            "Progress": "Pending" if item.get("State") == "Pending" else item.get("LastUpdateStatus"),
            "Mentions": mentions(variables),
        }
        return cls.of(world, item | known, Variables=sorted(variables))

    @classmethod
    def for_twin(cls, thing: Thing) -> list[ApiCall]:
        trust = {"Effect": "Allow", "Principal": {"Service": "lambda.amazonaws.com"}, "Action": "sts:AssumeRole"}
        role = {
            "RoleName": f"twin-{abs(hash(thing.id))}",
            "AssumeRolePolicyDocument": json.dumps({"Statement": [trust]}),
        }
        code = io.BytesIO()
        zipfile.ZipFile(code, "w").close()
        made = {
            "FunctionName": thing.id,
            "Role": f"role of {thing.id}",
            "Code": {"ZipFile": {"base64": base64.b64encode(code.getvalue()).decode()}},
        }
        return [
            ("iam:CreateRole", role),
            ("lambda:CreateFunction", made | {"Runtime": "python3.12", "Handler": "twin.run"}),
        ]

    @classmethod
    def minted(cls, thing: Thing) -> dict[str, str]:
        return {f"role of {thing.id}": "Role.Arn"}


class Trigger(Kind):
    label, noun, in_stack = "lambda.event_source_mapping", "event source mapping", "AWS::Lambda::EventSourceMapping"
    listing, id_field, binds = (
        ("lambda:ListEventSourceMappings", "EventSourceMappings"),
        "UUID",
        "EventSourceArn BatchSize",
    )
    status, passing, scans_whole = "State", "Creating Enabling Disabling Updating Deleting", True

    @classmethod
    def read(cls, world: World, given: str) -> Thing | None:
        said = world.call("lambda:GetEventSourceMapping", UUID=given)
        return cls.parse(world, said) if said else None

    @classmethod
    def parse(cls, world: World, item: Fields) -> Thing:
        return cls.of(
            world,
            item,
            Function=split_name(item["FunctionArn"])[0],
            Enabled=item.get("State") not in ("Disabled", "Disabling"),
        )

    @classmethod
    def recreate(cls, thing: Thing) -> list[ApiCall]:
        kept = given(thing, f"EventSourceArn BatchSize Enabled {TRIGGER_SETTINGS}")
        return [
            ("lambda:CreateEventSourceMapping", {"FunctionName": thing["FunctionArn"] or thing["Function"], **kept})
        ]

    @classmethod
    def for_twin(cls, thing: Thing) -> list[ApiCall]:
        return []


def split_name(name: str) -> tuple[str, str | None]:
    """Split a function's name, partial ARN or ARN into the name, and its version or alias."""
    function, _, qualifier = name.rpartition(":function:")[2].partition(":")
    return function, qualifier or None


def consumers(world: World, source: Thing) -> list[Thing]:
    arns = {source.arn, source["LatestStreamArn"]} - {None}
    narrowing = {"EventSourceArn": source["LatestStreamArn"] or source.arn}
    if source.kind.label == "dynamodb.table" and len(arns) == 1:
        return []
    triggers = world.find(Trigger, lambda each: each["EventSourceArn"] in arns, **narrowing)
    return present(world.look(Function, each["Function"]) for each in triggers)


def _log_sources(world: World, function: Thing) -> list[Thing]:
    """Find the log groups that invoke a function.

    Logs has no look-up by destination, but a function's policy names each group that may invoke it.
    """
    try:
        named = re.findall(r":logs:[^:]*:\d+:log-group:([^:'*]+)", repr(statements_of(world, function)))
    except AwsError as error:
        world.gaps[f"which log groups invoke {function}"] = str(error)
        return []
    return present(world.look(LogGroup, name) for name in named)


def link_by_settings(kind: type[Kind]) -> None:
    """Link a kind of program to whatever its `Mentions` name."""

    def named(prefix: str, program: Thing) -> list[str]:
        return [each.removeprefix(prefix) for each in program["Mentions"] or ()]

    def arns(program: Thing) -> list[str]:
        return [each for each in program["Mentions"] or () if each.startswith("arn:")]

    for label in _NAMED_IN_SETTINGS.split():
        link(kind, "has a setting that names", label, by=partial(named, f"{label.partition('.')[2]}:"), harm="maybe")
    link(kind, "has a setting that names", "iam.role", by=arns, harm="maybe")  # ROLE=admin is seldom an IAM role


def _in_vpc(key: str) -> Any:
    return lambda thing: (thing["VpcConfig"] or {}).get(key, ())


link(LogGroup, "may stream to", "lambda.function", find=_log_sources, harm="maybe")
link(Function, "runs as", "iam.role", by="Role")
link(Function, "is triggered by", "sqs.queue dynamodb.table", find=consumers, harm="starved")
link(
    Function,
    "sends its failed events to",
    "sqs.queue sns.topic",
    by=lambda each: [(each["DeadLetterConfig"] or {}).get("TargetArn")],
    harm="part",
)
link(Function, "has its settings encrypted with", "kms.key", by="KMSKeyArn")
link(Function, "is a member of", "ec2.security_group", by=_in_vpc("SecurityGroupIds"))
link(Function, "is in", "ec2.subnet", by=_in_vpc("SubnetIds"))
link_by_settings(Function)


def need_function(step: Step, *parts: str) -> Thing:
    step.require_here(Function, step["FunctionName"])
    name, qualifier = split_name(step["FunctionName"])
    if qualifier and step.operation != "DeleteFunction":
        step.unseen.add("FunctionName's qualifier")
    return step.need(Function, name, *parts)
