"""What of AWS's replies an agent may see. Text passes only if it is known to be safe.

The replies of the operations in `_REVIEWED` pass, less the fields that are named there. Of any other reply, only
numbers, times, tags and fields such as ids, names and states pass. The reply to a write is one of those others, except
for the structures that a reviewed read gives too.
"""

import json
import re
from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple

from botocore.model import Shape

from foreshow.adapters.aws.channel import catalogue
from foreshow.adapters.aws.channel.values import SEALED
from foreshow.adapters.aws.redaction import secrets

Path = tuple[str | int, ...]


class _Review(NamedTuple):
    operations: str = ""  # patterns, besides `List*` and `Describe*`
    withheld: str = ""  # fields that can hold a secret under a harmless name


_API_SETTINGS = "requestParameters requestTemplates responseParameters responseTemplates expectedValues"
_REVIEWED = {
    "acm": _Review("GetCertificate SearchCertificates"),
    "apigateway": _Review("Get*", f"{_API_SETTINGS} stageVariableOverrides uri"),
    "apigatewayv2": _Review("Get*", f"{_API_SETTINGS} StageVariables IntegrationUri PreviewUrl AnyOf"),
    "application-autoscaling": _Review("GetPredictiveScalingForecast"),
    "autoscaling": _Review("GetPredictiveScalingForecast", "NotificationMetadata"),
    "backup": _Review(
        "GetBackupPlan GetBackupSelection GetBackupVault*", "Metadata RestoreMetadataOverrides ParameterValue"
    ),
    "budgets": _Review(),
    "ce": _Review("Get*"),
    "cloudfront": _Review("GetDistribution* Get*Policy* GetInvalidation", "HeaderValue Parameters"),
    "cloudtrail": _Review("GetTrail* GetEventSelectors LookupEvents", "CloudTrailEvent QueryParameters"),
    "cloudwatch": _Review("GetMetric* GetDashboard GetInsightRuleReport"),
    "dynamodb": _Review("GetItem BatchGetItem Query Scan GetResourcePolicy"),
    "ec2": _Review("", "ImportManifestUrl UploadPolicy UploadPolicySignature TokenValue UefiData PurchaseToken"),
    "ecr": _Review("Get*Policy GetLifecyclePolicyPreview BatchGetImage"),
    "ecs": _Review("GetTaskProtection", "command entryPoint options driverOpts dockerLabels hookDetails"),
    "efs": _Review(),
    "eks": _Review("", "configurationValues activationCode"),
    "elasticache": _Review(),
    "elb": _Review(),
    "elbv2": _Review("GetResourcePolicy", "HttpHeaderConfig QueryStringConfig AuthenticationRequestExtraParams"),
    "events": _Review(
        "",
        "Input InputTemplate HeaderParameters QueryStringParameters BodyParameters PathParameterValues "
        "PipelineParameterList InvocationEndpoint Sql Sqls",
    ),
    "iam": _Review(
        "GetAccount* GetAccessKeyLastUsed GetGroup* GetInstanceProfile GetLoginProfile GetOpenIDConnectProvider "
        "GetPolicy* GetRole GetRolePolicy GetServiceLastAccessed* GetUser* Simulate*",
        "Base32StringSeed QRCodePNG RedirectUrl",
    ),
    "kms": _Review("GetKey* GetPublicKey"),
    "lambda": _Review(
        "GetAccountSettings GetAlias GetEventSourceMapping GetFunction* GetLayerVersion* GetPolicy Get*Config",
        "Location Command EntryPoint InputPayload Payload Result ErrorData",
    ),
    "logs": _Review("FilterLogEvents GetLog* GetQueryResults", "headers"),
    "organizations": _Review(),
    "pricing": _Review("Get*"),
    "rds": _Review("", "InitQuery OptionSettings"),
    "resourcegroupstaggingapi": _Review("Get*"),
    "route53": _Review("Get*"),
    "s3": _Review("GetBucket* GetObject?* GetPublicAccessBlock Head*"),
    "secretsmanager": _Review("GetResourcePolicy", "ExternalSecretRotationMetadata"),
    "service-quotas": _Review("Get*"),
    "sns": _Review("GetTopicAttributes GetSubscriptionAttributes GetSMSAttributes"),
    "sqs": _Review("GetQueue*"),
}

# All that these give is a document or a link to one, so a masked reply would be of no use.
_DOCUMENTS = frozenset(
    "cloudformation:GetTemplate cloudformation:GetGeneratedTemplate codecommit:GetBlob codecommit:GetFile "
    "ecr:GetDownloadUrlForLayer ssm:GetDocument".split()
)
_PLAIN = re.compile(
    r"(ids?|identifiers?|arns?|names?|types?|status|state|versions?|regions?|zones?|description|cidrs?|cidrblocks?"
    r"|addresse?s?|ips?|date|time|timestamp|(cre|upd)atedat|modified|class|engine|mode|protocol|owner|account|role"
    r"|groups?|subnets?|family|platform|architecture|unit|size|format|tier|level|category|severity|reason|window"
    r"|namespace|domain|bucket|alias(es)?|count|policy|currency|runtime|schedule(expression)?|branch(es)?|title"
    r"|(status|error|failure|service)(code|message)|(parameter|output)key|marker|next(page)?token)$",
    re.IGNORECASE,
)
# What a program needs from a write's reply to check it, or to make its next call.
_RECEIPT = re.compile(r"QueueUrl|ETag|MD5Of\w+|Checksum[A-Z0-9]+|SequenceNumber|KeyFingerprint")
_S3_RECEIPT = ("Key", "Code", "Message", "Location", "Expiration")
_TAGS = re.compile(r"(resource)?tags?(list|set)?", re.IGNORECASE)
_PLACE = re.compile(r"(endpoint|url|uri)s?$", re.IGNORECASE)
_HOST = re.compile(r"(\w+://)?[\w.-]+(:\d+)?/?")  # a path or a query can be all that it takes to get in
_PROBES = ("ResourcePath", "HealthCheckPath", "Target")  # a health check's query can hold its key
_IMAGE_SETTINGS = re.compile(r'"(v1Compatibility|Env|data)"')  # a manifest that embeds the image's environment


def gives_only_secrets(service: str, operation: str) -> bool:
    return f"{service}:{operation}" in _DOCUMENTS or catalogue.reveals_secrets(service, operation)


def is_safe(service: str, operation: str, value: object, shape: Shape, path: Path) -> bool:
    """Whether an agent may see a value that is not already known to be a secret."""
    if shape.type_name not in ("string", "blob", "structure") or getattr(shape, "enum", None):
        return True
    if _is_reviewed(service, operation):
        return not is_withheld(service, path)
    names = [each for each in path if isinstance(each, str)]
    if not catalogue.only_reads(service, operation) and _is_safe_after_a_write(service, operation, path):
        return not is_withheld(service, path)
    if any(map(_TAGS.fullmatch, names[-2:])):
        return True
    if not isinstance(value, str) or _is_named_by_a_user(service, operation, path):
        return False
    return bool(_PLAIN.search(names[-1]) or (_PLACE.search(names[-1]) and _HOST.fullmatch(value)))


def without_secret_parts(value: object, path: Path) -> object:
    """Mask the secret parts of a value that is otherwise safe to show."""
    name = path[-1] if path else ""
    if isinstance(value, dict):  # botocore parses IAM's policies
        return json.loads(secrets.in_policy(json.dumps(value)))
    if not isinstance(value, str):
        return value
    if name == "imageManifest" and _IMAGE_SETTINGS.search(value):
        return SEALED
    if name in _PROBES and "?" in value:
        return f"{value.partition('?')[0]}?{SEALED}"
    return secrets.in_policy(value)


def is_withheld(service: str, path: Path) -> bool:
    withheld = _REVIEWED.get(service, _Review()).withheld.lower().split()
    names = [each.lower() for each in path if isinstance(each, str)]
    return any(name in withheld for name in names) and not names[-1].startswith("awslogs-")


def _is_named_by_a_user(service: str, operation: str, path: Path) -> bool:
    """Whether the path ends in a key of a map. Such a key can be any word, so it says nothing about its value."""
    shape, is_key = catalogue.operation(service, operation).output_shape, False
    for part in path:
        if shape.type_name == "list":
            shape = shape.member
        else:
            is_key = shape.type_name == "map"
            shape = shape.value if is_key else shape.members[part]
    return is_key


def _is_safe_after_a_write(service: str, operation: str, path: Path) -> bool:
    """Whether the value is a field of a structure that a reviewed read gives too, or one that confirms the write."""
    shape, owner, field = catalogue.operation(service, operation).output_shape, "", ""
    for part in path:
        if shape.type_name == "structure":
            owner, field, shape = shape.name, str(part), shape.members[part]
        else:
            shape = shape.member if shape.type_name == "list" else shape.value
    return (
        owner in _reviewed_structures(service)
        or bool(_RECEIPT.fullmatch(field))
        or (service == "s3" and field in _S3_RECEIPT)
    )


@cache
def _reviewed_structures(service: str) -> frozenset[str]:
    names = (each for each in catalogue.model(service).operation_names if _is_reviewed(service, each))
    reads = (catalogue.operation(service, each) for each in names if not gives_only_secrets(service, each))
    ahead, found = [each.output_shape for each in reads if not each.has_streaming_output], set[str]()
    while ahead:
        if (shape := ahead.pop()) is None or shape.name in found:
            continue
        if shape.type_name == "structure":
            found.add(shape.name)
            ahead += shape.members.values()
        elif shape.type_name in ("list", "map"):
            ahead.append(shape.member if shape.type_name == "list" else shape.value)
    return frozenset(found)


@cache
def _is_reviewed(service: str, operation: str) -> bool:
    patterns = ("List*", "Describe*", *_REVIEWED[service].operations.split()) if service in _REVIEWED else ()
    return any(fnmatchcase(operation, each) for each in patterns)
