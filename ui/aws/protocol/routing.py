"""Finding the operation that a request is for."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote

from botocore.model import OperationModel, Shape

from foreshow.adapters.aws.channel import catalogue
from foreshow.ui.aws.calls import invalid
from foreshow.ui.aws.protocol.messages import Protocol, Request

_CBOR_PATH = re.compile(r"/service/(?:[\w.]+\.)?(\w+)/operation/(\w+)")
_BUCKET_IN_HOST = re.compile(r"(.+?)\.(?:localhost|127\.0\.0\.1|s3[\w.-]*\.amazonaws\.com)(?::\d+)?")


class Route(NamedTuple):
    operation: OperationModel
    protocol: Protocol
    labels: dict[str, str] = {}  # the values in a REST call's path


def route(request: Request, services: list[str]) -> Route:
    for service in services:
        if found := _route_in(service, request):
            return found
    asked = request.headers.get("x-amz-target") or f"{request.method} {request.target}"
    asked = request.form.get("Action", asked) if request.path == "/" else asked
    raise invalid(
        f"Foreshow's botocore knows no such call: {asked[:200]!r}. Upgrade the tool or botocore, whichever is older."
    )


def likely_protocol(request: Request) -> Protocol:
    """Guess the protocol of a request that has no route, so that the tool can read the error."""
    signed_as = re.search(r"/([\w-]+)/aws4_request", request.headers.get("authorization", ""))
    kind, service = request.headers.get("content-type", ""), signed_as[1] if signed_as else "s3"
    if "smithy-protocol" in request.headers:
        return "smithy-rpc-v2-cbor"
    if "x-amz-target" in request.headers:
        return "json"
    if kind.startswith("application/x-www-form-urlencoded") and service != "s3":
        return "ec2" if service == "ec2" else "query"
    return "rest-xml" if service in ("s3", "route53", "cloudfront") and "json" not in kind else "rest-json"


def _route_in(service: str, request: Request) -> Route | None:
    model = catalogue.model(service)
    protocols: list[Protocol] = model.metadata.get("protocols") or [model.protocol]
    if protocols[0].startswith("rest-"):
        return _rest_route(service, protocols[0], request)
    protocol: Protocol
    if "smithy-protocol" in request.headers and (named := _CBOR_PATH.fullmatch(request.path)):
        protocol, is_its, name = "smithy-rpc-v2-cbor", named[1] == model.metadata.get("targetPrefix"), named[2]
    elif "x-amz-target" in request.headers:
        prefix, _, name = request.headers["x-amz-target"].rpartition(".")
        own = model.metadata.get("targetPrefix", "")
        protocol, is_its = "json", prefix.rpartition(".")[2] == own.rpartition(".")[2]
    else:
        protocol, name = "ec2" if "ec2" in protocols else "query", request.form.get("Action", "")
        is_its = request.form.get("Version") == model.api_version
    is_known = is_its and protocol in protocols and name in model.operation_names
    return Route(model.operation_model(name), protocol) if is_known else None


class _Pattern(NamedTuple):
    operation: OperationModel
    path: re.Pattern[str]
    labels: list[str]
    fixed: dict[str, str]  # the query fields that mark the operation
    fields: set[str] | None  # all the query fields that it takes, or None if it takes any
    needs: set[tuple[str, str]]  # the location and the name of each required query field and header

    def fits(self, request: Request) -> bool:
        """A query field that the operation does not take rules it out: `DELETE /bucket?new` is no DeleteBucket."""
        query = dict(request.query)
        return (
            all(query.get(name) in ((value,) if value else ("", "true")) for name, value in self.fixed.items())
            and (self.fields is None or query.keys() - {"x-id"} <= self.fields)
            and all(name in (query if place == "querystring" else request.headers) for place, name in self.needs)
        )


def _rest_route(service: str, protocol: Protocol, request: Request) -> Route | None:
    path = request.path
    if service == "s3":
        if "x-amz-account-id" in request.headers:  # S3 Control is signed as S3, and its paths look like keys
            return None
        if bucket := _BUCKET_IN_HOST.fullmatch(request.headers.get("host", "")):
            path = f"/{bucket[1]}{path}"
    for pattern in _patterns(service, request.method):
        if (found := pattern.path.fullmatch(path)) and pattern.fits(request):
            values = (unquote(each, errors="strict") for each in found.groups())
            return Route(pattern.operation, protocol, dict(zip(pattern.labels, values, strict=True)))
    return None


@cache
def _patterns(service: str, method: str) -> list[_Pattern]:
    """Return the patterns of a service's operations, with the most specific first."""
    operations = (catalogue.operation(service, name) for name in catalogue.model(service).operation_names)

    def rank(each: _Pattern) -> tuple[object, ...]:
        segments = ["{" in part for part in _uri(each.operation).partition("?")[0].rstrip("/").split("/")]
        return [*segments, 2], -len(each.fixed), -len(each.needs), each.operation.deprecated, each.operation.name

    return sorted((_pattern(each) for each in operations if each.http["method"] == method), key=rank)


def _pattern(operation: OperationModel) -> _Pattern:
    path, _, query = _uri(operation).partition("?")
    parts = re.split(r"\{([^}]+)\}", path.rstrip("/"))
    regex = "".join(
        re.escape(part) if place % 2 == 0 else "(.+)" if part.endswith("+") else "([^/]+)"
        for place, part in enumerate(parts)
    )
    fixed, bound = dict(parse_qsl(query, keep_blank_values=True)), [*_bound(operation.input_shape)]
    is_open = any(place == "querystring" and shape.type_name == "map" for place, _, shape, _ in bound)
    return _Pattern(
        operation,
        re.compile(regex + "/?", re.DOTALL),
        [each.rstrip("+") for each in parts[1::2]],
        fixed,
        None if is_open else {*fixed, *(name for place, name, _, _ in bound if place == "querystring")},
        {
            (place, name)
            for place, name, shape, is_required in bound
            if is_required and shape.type_name not in ("list", "map")
        },
    )


def _bound(shape: Shape | None) -> Iterator[tuple[str, str, Shape, bool]]:
    """Yield the location, name and shape of each query field and header, and whether it is required."""
    for name, member in shape.members.items() if shape else ():
        place, sent_as = member.serialization.get("location"), member.serialization.get("name", name)
        if shape and place in ("querystring", "header"):
            yield place, sent_as.lower() if place == "header" else sent_as, member, name in shape.required_members


def _uri(operation: OperationModel) -> str:
    # A botocore client takes the bucket out of S3's model, which it shares with us, and leaves `authPath` there.
    return ("/{Bucket}" if "authPath" in operation.http else "") + str(operation.http["requestUri"])
