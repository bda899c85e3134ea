"""How fast AWS lets an account call each service, and the pacing of reads that follows from it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Literal, NamedTuple

from botocore.exceptions import ClientError

from foreshow.adapters.kit import Pacer

# needed: it is tried again after any passing failure.  optional: only after throttling, so that a service that is down
# does not hold up a preview.  background: never, and it leaves half of the quota to the others.
Manner = Literal["needed", "optional", "background"]

MANNER = ContextVar[Manner]("manner", default="needed")


class Quota(NamedTuple):
    calls: int
    seconds: float
    of: Literal["operation", "service", "all regions"]  # what one count covers, in one account
    source: str  # a page of https://docs.aws.amazon.com/


_DYNAMODB = "amazondynamodb/latest/APIReference/API_{}.html"
_LAMBDA = "lambda/latest/dg/gettingstarted-limits.html"
_LOGS = "AmazonCloudWatch/latest/logs/cloudwatch_limits_cwl.html"
_SNS = "sns/latest/api/API_ListSubscriptionsByTopic.html"

# An operation's row comes before its service's. Where a service has several rates, its row has the lowest for a read.
QUOTAS = {
    "dynamodb:DescribeContinuousBackups": Quota(10, 1, "operation", _DYNAMODB.format("DescribeContinuousBackups")),
    "dynamodb:ListBackups": Quota(5, 1, "operation", _DYNAMODB.format("ListBackups")),
    "dynamodb:ListTagsOfResource": Quota(10, 1, "operation", _DYNAMODB.format("ListTagsOfResource")),
    "ec2": Quota(50, 5, "operation", "ec2/latest/devguide/ec2-api-throttling.html"),
    "ecs": Quota(50, 2.5, "service", "AmazonECS/latest/APIReference/request-throttling.html"),
    "elbv2": Quota(40, 4, "service", "elasticloadbalancing/latest/userguide/elb-api-throttling.html"),
    "events": Quota(50, 1, "service", "eventbridge/latest/userguide/eb-quota.html"),
    "lambda": Quota(15, 1, "service", _LAMBDA),
    "lambda:GetFunction": Quota(100, 1, "operation", _LAMBDA),
    "lambda:GetPolicy": Quota(15, 1, "operation", _LAMBDA),
    "logs": Quota(5, 1, "operation", _LOGS),
    "logs:DescribeLogGroups": Quota(10, 1, "operation", _LOGS),
    "route53": Quota(5, 1, "all regions", "Route53/latest/DeveloperGuide/DNSLimitations.html"),
    "sns": Quota(30, 1, "operation", _SNS),
    # We found no published rate for these, so these are our own.
    "apigateway": Quota(40, 8, "service", ""),
    "apigatewayv2": Quota(40, 8, "service", ""),
    "autoscaling": Quota(20, 1, "service", ""),
    "cloudformation": Quota(10, 1, "service", ""),
    "iam": Quota(20, 1, "all regions", ""),
    "rds": Quota(20, 1, "service", ""),
}
# Also our own, for the index's reads of any other service but S3.
_OTHERS = Quota(50, 10, "operation", "")


@contextmanager
def reading_as(manner: Manner) -> Iterator[None]:
    token = MANNER.set(manner)
    try:
        yield
    finally:
        MANNER.reset(token)


def forgo_retry(response: Any = None, **_: Any) -> bool | None:
    """Tell botocore not to try a read again, by returning False, unless its `Manner` allows that."""
    code = str(response[1].get("Error", {}).get("Code")) if response else ""
    is_throttled = any(word in code for word in ("Throttl", "TooManyRequests", "LimitExceeded", "SlowDown"))
    return None if MANNER.get() == "needed" or (MANNER.get() == "optional" and is_throttled) else False


class Pacing:
    """Paces one account's calls.

    Reads leave a fifth of each quota to approved writes, and to the account's other users.
    """

    def __init__(self, patience: float) -> None:
        self._patience = patience
        self._pacers: dict[tuple[str, str], Pacer] = {}

    def before_read(self, service: str, region: str, operation_name: str, **_: Any) -> None:
        """Wait until a read fits the quota. botocore calls this before each try."""
        quota, pacer = self._pacer(service, operation_name, region)
        reserve = quota.calls * 2 // 5 if quota and MANNER.get() == "background" else 0
        if pacer and not pacer.take(within=self._patience, reserve=reserve):
            said = {"Code": "Throttled", "Message": "Too many of Foreshow's own reads are waiting for AWS's quota"}
            raise ClientError({"Error": said}, operation_name)

    def before_write(self, service: str, region: str, operation_name: str, **_: Any) -> None:
        if pacer := self._pacer(service, operation_name, region)[1]:
            pacer.spend()

    def _pacer(self, service: str, operation: str, region: str) -> tuple[Quota | None, Pacer | None]:
        name, is_extra = f"{service}:{operation}", MANNER.get() != "needed" and service != "s3"
        if not (quota := QUOTAS.get(name) or QUOTAS.get(service) or (_OTHERS if is_extra else None)):
            return None, None
        key = (name if quota.of == "operation" else service, "" if quota.of == "all regions" else region)
        pacer = self._pacers.get(key) or self._pacers.setdefault(key, Pacer(quota.calls * 4 // 5, quota.seconds))
        return quota, pacer
