"""Finding the ARNs, ids, addresses and names in a configuration, and telling whether one means a given resource.

A configuration can hold secrets, so only a keyed digest of each is kept, with the name of its field.
"""

import hashlib
import json
import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from foreshow.adapters.aws.model.change import Harm
from foreshow.adapters.aws.model.fields import S3_HOST
from foreshow.adapters.aws.model.resource import Thing

_KEY = secrets.token_bytes(16)

# It looks ahead, since one ARN can hold another.
_ARN = re.compile(r"(?=arn:aws[a-z-]*:([\w-]+:[\w-]*:[\w.-]*:[\w+=.@/:*$#{}-]{1,1200}))")
_ID = re.compile(r"(?<![\w-])(?:[a-z]{1,12}-[0-9a-f]{8,17}|[a-z-]{4,20}-\d_[A-Za-z0-9]{9,40})(?![\w-])")
_URL = re.compile(r"(?<![a-z0-9])([a-z0-9]{1,12})://(?:[^\s/@]{0,300}@)?([\w.*${}-]+)(?::\d+)?(/[^\s\"'?,;]*)?")
_HOST = re.compile(r"((?:[\w-]+\.)+[a-zA-Z]{2,})\.?(?::\d+)?(/\S*)?")

# Fields that describe a resource, or say who may use it. What they name is nothing that it needs.
_ASIDE = re.compile(r"tags?(list|set|specifications|filters)?|labels|cors\w*|aliases|notresource|condition|principal")
_PROSE = re.compile(r"\w*(description|comment|reason|createdby|modifiedby)|(status|error|state)message|cause|sid")
_FREE_FORM = re.compile(r"(variables|arguments|^env|^command|^eventpattern|^input|^payload)$")
_LESSER = re.compile(r"log(?!in)|deadletter|dlq|notification|failure|backup|sns|monitoring|cache(?!sub|param)")
_SUFFIXES = ("name", "id", "identifier", "arn")
_TYPES = ("bucket", "role", "profile", "group", "function", "secret", "key", "cluster", "table", "queue", "topic")

# How a field names these types. No other service has one of the same name, as it has a cluster or a table.
_UNMISTAKABLE = {
    "ec2.key_pair": "key",
    "ec2.launch_template": "launchtemplate",
    "elbv2.target_group": "targetgroup",
    "iam.instance_profile": "instanceprofile",
    "iam.role": "role",
    "kms.key": "key",
    "lambda.function": "function",
    "logs.log_group": "loggroup",
    "secretsmanager.secret": "secret",
}
# What a program's own setting, such as TABLE_NAME, is taken to mean.
_IN_PROGRAMS = (
    "cloudfront.distribution dynamodb.table events.event_bus firehose.delivery_stream kinesis.stream lambda.function "
    "secretsmanager.secret sqs.queue ssm.parameter"
).split()


class Reference(NamedTuple):
    field: str
    harm: Harm
    type: str = ""  # for a bare name, what its field says that it is, such as "table"
    services: str = ""  # for a bare name, the words around it that could tell its service
    is_free_form: bool = False


References = Mapping[bytes, tuple[Reference, ...]]


class _Place(NamedTuple):
    path: tuple[str, ...]
    shown: int | None  # how much of the path is AWS's own fields, if the rest is inside a JSON document
    hints: str


def references_in(configuration: Any, service: str, region: str) -> References:
    """Return what a resource's configuration names. `service` and `region` are that resource's."""
    found: dict[bytes, tuple[Reference, ...]] = {}
    for text, place in _texts(configuration, _Place((), None, service)):
        for key, reference in _named_by(text, place, region):
            if reference not in (known := found.get(_digest(key), ())):
                found[_digest(key)] = (*known, reference)
    return found


class Target:
    """A resource, as others would name it."""

    def __init__(self, thing: Thing, addresses: Sequence[str] = ()) -> None:
        self.thing, self.addresses = thing, addresses
        self._label, self._region = thing.kind.label, thing.region
        service, _, kind = self._label.partition(".")
        self._services = {service, *thing.arn.split(":")[2:3]}
        self._type = _UNMISTAKABLE.get(self._label) or "".join(_singulars(kind))
        anywhere = {f"arn:{name.split(':', 2)[2]}" for name in thing.names if _ARN.match(name)}
        anywhere |= {
            f"host:{name.lower()}" for name in {*thing.names, *addresses} - {thing.id} if _HOST.fullmatch(name)
        }
        if service in ("cognito-idp", "ec2", "efs", "fsx"):
            anywhere |= {f"id:{name}" for name in thing.names if _ID.fullmatch(name)}
        self._anywhere = sorted(map(_digest, anywhere))
        self._bare = sorted(_digest(f"name:{name}") for name in {*thing.names, thing.name})

    def named_in(self, references: References, region: str | None) -> list[Reference]:
        """Return the references that mean it. `region` is their resource's, or None for one in another account."""
        found = [each for key in self._anywhere for each in references.get(key, ())]
        if region is not None and self._region in ("", region):
            found += (each for key in self._bare for each in references.get(key, ()) if self._is_meant(each))
        return found

    def _is_meant(self, bare: Reference) -> bool:
        if not bare.type.endswith(self._type):
            return False
        if bare.is_free_form and self._label in (*_IN_PROGRAMS, "iam.role"):
            return self._label in _IN_PROGRAMS  # ROLE=admin is seldom an IAM role
        return self._label in _UNMISTAKABLE or any(each in bare.services for each in self._services if each)


def _texts(value: Any, place: _Place) -> Iterator[tuple[str, _Place]]:
    if len(place.path) > 100:
        return
    if isinstance(value, str):
        inner = None
        if value.lstrip()[:1] in ("{", "["):
            with suppress(ValueError, RecursionError):
                inner = json.loads(value)
        if inner is not None:
            yield from _texts(inner, place._replace(shown=place.shown or len(place.path)))
        elif value:
            yield value, place
    elif isinstance(value, list):
        for each in value:
            yield from _texts(each, place)
    elif isinstance(value, dict) and value.get("Effect") != "Deny":
        for name, each, hints in _fields(value):
            is_state = place.path[-1:] == ("States",)  # a state machine's author can call it anything
            if is_state or not (_ASIDE.fullmatch(_folded(name)) or _is_prose(name, each)):
                yield from _texts(each, _Place((*place.path, name), place.shown, place.hints + hints))


def _fields(value: dict[str, Any]) -> Iterator[tuple[str, Any, str]]:
    """Yield each field, with what the fields beside it say about its service."""
    lower = {name.lower(): each for name, each in value.items()}
    if isinstance(lower.get("name"), str) and (lower.keys() & {"value", "valuefrom"}):  # a variable, or a dimension
        given = lower.get("value") or lower.get("valuefrom")
        yield lower["name"], given, ""
        if lower.get("type") == "SECRETS_MANAGER":  # CodeBuild's "name:json-key"
            yield "secret", str(given).partition(":")[0], ""
        elif (lower.get("type") == "PARAMETER_STORE" or "valuefrom" in lower) and not str(given).startswith("arn:"):
            yield "ssmParameterName", given, ""
        return
    said = f"{lower.get('resource')} {lower.get('namespace')} {lower.get('arn')}"
    hints = "".join(f" {each.lower()}" for each in re.findall(r"(?::::(?:aws-sdk:)?|AWS/)(\w+)", said))
    if isinstance(action := lower.get("actiontypeid"), dict):  # in CodePipeline
        hints += f" {action.get('provider')}".lower()
    for name, each in value.items():
        is_bucket = name == "location" and lower.get("type") == "S3"  # in CodeBuild and CodePipeline
        yield "bucket" if is_bucket else name, each, hints


def _is_prose(name: str, value: Any) -> bool:
    return isinstance(value, str) and bool(_PROSE.fullmatch(_folded(name)))


def _named_by(text: str, place: _Place, region: str) -> Iterator[tuple[str, Reference]]:
    reference, kind = _reference(place.path, place.shown), _type_of(place.path[-2:])
    for arn in _ARN.findall(text):
        yield from ((key, reference) for key in _within_arn(arn))
    yield from ((f"id:{each}", reference) for each in _ID.findall(text))
    addresses = _URL.findall(text)
    if (bare := _HOST.fullmatch(text[:2000])) and (not kind.endswith("bucket") or S3_HOST.fullmatch(bare[1])):
        addresses.append(("", bare[1], bare[2] or ""))
    for scheme, host, path in addresses:
        yield from ((key, reference) for key in _at_address(scheme, host.lower().rstrip("."), path, region))
        if api := re.match(r"(\w+)\.execute-api\.", host):
            yield f"name:{api[1]}", reference._replace(type="restapi", services="apigatewayv2")
    if reference.is_free_form and text.startswith("/") and len(text) <= 512:
        yield f"name:{text}", reference._replace(type="parameter")
    if kind.endswith("bucket"):
        yield f"arn:s3:::{text.partition('/')[0]}", reference
    elif kind and len(text) <= 512:
        services = f"{place.hints} {_folded(' '.join(place.path[-3:]))}"
        for name in {text, _unqualified(text, kind)}:
            yield f"name:{name}", reference._replace(type=kind, services=services)


def _unqualified(name: str, kind: str) -> str:
    """Return a name without a function's alias, a parameter's version, or a role's path."""
    if name.startswith("arn:"):
        return name
    if kind.endswith("role"):
        return name.rpartition("/")[2]
    return name.partition(":")[0] if kind.endswith(("function", "ssmparameter")) else name


def _within_arn(arn: str) -> Iterator[str]:
    """Yield an ARN, and those of what holds it: an alias's function, a stream's table, an object's bucket."""
    service, region, account, resource = arn.split(":", 3)
    if service == "apigateway" and resource.startswith("path/"):  # its "account" is the service that it calls
        first, _, rest = resource.removeprefix("path/").partition("/")
        if account in ("s3", "sqs"):
            yield f"arn:s3:::{first}" if account == "s3" else f"arn:sqs:{region}:{first}:{rest}"
        return
    parts = resource.removesuffix("/invocations").split(":")
    wholes = {":".join(parts[:end]) for end in range(1, min(len(parts), 4) + 1)}
    if depth := {"s3": 1, "dynamodb": 2, "kinesis": 2}.get(service):
        wholes.add("/".join(resource.split("/")[:depth]))
    yield from (f"arn:{service}:{region}:{account}:{each}" for each in wholes)


def _at_address(scheme: str, host: str, path: str, region: str) -> Iterator[str]:
    if scheme in ("s3", "s3a", "s3n"):
        yield f"arn:s3:::{host}"
    elif bucket := S3_HOST.fullmatch(host):
        yield f"arn:s3:::{bucket[1] or path[1:].partition('/')[0]}"
    elif registry := re.match(r"(\d{12})\.dkr\.ecr\.([\w-]+)\.", host):
        yield f"arn:ecr:{registry[2]}:{registry[1]}:repository{re.split('[:@]', path)[0]}"
    elif queue := re.fullmatch(r"/(\d{12})/([\w.-]+)", path):
        named = re.search(r"[a-z]{2}(?:-[a-z]+)+-\d", host)
        yield f"arn:sqs:{named[0] if named else region}:{queue[1]}:{queue[2]}"
    else:
        yield f"host:{host.removeprefix('dualstack.')}"


@lru_cache(4096)
def _reference(path: tuple[str, ...], shown: int | None) -> Reference:
    own = path[:shown]
    is_free_form = any(_FREE_FORM.search(_folded(each)) for each in path)
    is_lesser = any(_LESSER.match(word) for each in own for word in (_folded(each), *_words(each)))
    field = ".".join(own[-2:] if own and len(_words(own[-1])) == 1 else own[-1:])
    harm: Harm = "maybe" if is_free_form else "part" if is_lesser else "whole"
    return Reference(field[:80], harm, is_free_form=is_free_form)


@lru_cache(4096)
def _type_of(path: tuple[str, ...]) -> str:
    """Return what a field's name says that it holds: "s3bucket" for S3BucketName. It is empty if it says nothing."""
    words = _singulars(path[-1]) if path else []
    if not words or not (words[-1] in (*_SUFFIXES, "definition") or words[-1].endswith(_TYPES)):
        return ""
    if words[-1] in _SUFFIXES:
        words.pop()
    if words in ([], ["group"]) and path[1:]:
        words = [*_singulars(path[0].removesuffix("InfoList")), *words]
    return "".join(words)


def _singulars(name: str) -> list[str]:
    return [word.removesuffix("s") for word in _words(name)]


def _words(name: str) -> list[str]:
    return [each.lower() for each in re.findall(r"[A-Z]?[a-z0-9]+|[A-Z0-9]+(?![a-z])", name)]


@lru_cache(4096)
def _folded(name: str) -> str:
    return "".join(_words(name))


def _digest(key: str) -> bytes:
    return hashlib.blake2b(key.encode(errors="replace"), digest_size=12, key=_KEY).digest()
