"""Whom a resource's own policy lets call it. That is evidence of use, even where no configuration can be read."""

import json
import re
from typing import NamedTuple

from foreshow.adapters.aws.channel import AwsError
from foreshow.adapters.aws.model import policies
from foreshow.adapters.aws.model.resource import Thing, World

_WITH_POLICY = ("kms.key", "s3.bucket", "secretsmanager.secret", "sns.topic", "sqs.queue")
_SERVICES = {"execute-api": "apigateway", "states": "stepfunctions", "elasticloadbalancing": "elbv2"}


class Caller(NamedTuple):
    arn: str
    service: str  # as botocore names it
    region: str
    account: str
    name: str


def callers(world: World, thing: Thing) -> list[Caller]:
    """Return the resources, and other accounts' identities, that the policy names. A wildcard names nobody."""
    found: set[str] = set()
    for grant in policies.grants(_policy(World(world.source, thing.region or world.region, world.changes), thing)):
        if not grant.allows:
            continue
        for operator, tests in json.loads(grant.condition or "{}").items():
            sources = (values for key, values in tests.items() if key.lower() == "aws:sourcearn")
            found |= {each for values in sources for each in values if "Not" not in operator}
        account = policies.account_of(grant.principal)
        if account and account != world.source.account and not grant.principal.startswith("!"):
            found.add(grant.principal if grant.principal.startswith("arn:") else f"arn:aws:iam::{account}:root")
    return [*filter(None, map(_caller, sorted(found - thing.names)))]


def _policy(world: World, thing: Thing) -> str | None:
    if thing.kind.label == "lambda.function":
        try:
            return policies.tidy(world.call("lambda:GetPolicy", FunctionName=thing.id).get("Policy"))
        except AwsError:
            return None
    if thing.kind.label not in _WITH_POLICY:
        return None
    read = world.look(thing.kind, thing.id, "Policy") if "Policy" in thing.kind.parts else thing
    return policies.tidy(read["Policy"]) if read else None


def _caller(arn: str) -> Caller | None:
    if not (parts := re.fullmatch(r"arn:[^:]+:([\w-]+):([\w-]*):(\d*):(.+)", arn)):
        return None
    service, region, account, resource = parts.groups()
    name = resource.partition("/")[0] if service == "execute-api" else re.split("[:/]", resource.removesuffix(":*"))[-1]
    return None if re.search(r"[*?]", name) else Caller(arn, _SERVICES.get(service, service), region, account, name)
