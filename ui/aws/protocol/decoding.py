"""Decoding a request into the parameters of its operation, as JSON.

moto has parsers for this, but they skip what the model does not know. A gate must refuse it: a call that has lost a
condition is another call.
"""

import base64
import csv
import json
import math
import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any
from xml.etree.ElementTree import Element, ParseError

import cbor2
from botocore.model import Shape
from botocore.utils import parse_timestamp
from defusedxml.ElementTree import fromstring

from foreshow.ui.aws.calls import Fields, invalid, unknown_part
from foreshow.ui.aws.protocol.messages import Request
from foreshow.ui.aws.protocol.routing import Route

# These describe the message, and are no parameters unless the model says so.
_TRANSPORT = re.compile(
    r"x-amz-(date|content-sha256|security-token|user-agent|trailer|decoded-content-length|te|api-version"
    r"|glacier-version|sdk-checksum-algorithm|checksum-\w+)"
)
# These hold only for the very bytes that came, and Foreshow serialises a structured body anew.
_OF_THE_BYTES = ("content-md5", "x-amz-sdk-checksum-algorithm")


def decode(request: Request, route: Route) -> Fields:
    shape = route.operation.input_shape
    if shape is None:
        return {}
    try:
        params: Fields
        if route.protocol in ("query", "ec2"):
            params = _from_query(_nested(request.form), shape, route.protocol == "ec2")
        elif route.protocol == "smithy-rpc-v2-cbor":
            params = _from_json(cbor2.loads(request.body) if request.body else {}, shape)
        elif route.protocol == "json":
            params = _from_json(json.loads(request.body or "{}"), shape)
        else:
            params = _from_rest(_unchunked(request), route, shape)
    except (
        ValueError,
        TypeError,
        KeyError,
        AttributeError,
        OverflowError,
        RecursionError,
        ParseError,
        cbor2.CBORError,
    ):
        # The error's own text can repeat a value, which may be a secret.
        raise invalid(f"The request is not a well-formed {route.operation.name} in {route.protocol}.") from None
    return params


def _leaf(value: Any, shape: Shape) -> Any:
    kind = shape.type_name
    if kind == "blob":
        data = value if isinstance(value, bytes) else base64.b64decode(value, validate=True)
        return {"base64": base64.b64encode(data).decode()}
    if kind == "timestamp":
        return (value if isinstance(value, datetime) else parse_timestamp(value)).astimezone(UTC).isoformat()
    if kind in ("float", "double"):
        if not math.isfinite(number := float(value)):
            raise invalid("Foreshow does not carry NaN or infinity. Give a finite number.")
        return number
    if not isinstance(value, str) or kind == "string":
        return value
    return {"true": True, "false": False}[value.lower()] if kind == "boolean" else int(value)


def _from_json(value: Any, shape: Shape) -> Any:
    if value is None or getattr(shape, "is_document_type", False):
        return value
    if shape.type_name == "structure":
        names = {member.serialization.get("name", name): name for name, member in shape.members.items()}
        names = {name: name for name in shape.members} | names
        given = ((_known(names, key), each) for key, each in value.items() if each is not None and key != "__type")
        return {name: _from_json(each, shape.members[name]) for name, each in given}
    if shape.type_name == "list" and isinstance(value, list):
        return [_from_json(each, shape.member) for each in value]
    if shape.type_name == "map":
        return {key: _from_json(each, shape.value) for key, each in value.items()}
    return _leaf(value, shape)


def _known(names: Mapping[str, str], given: str) -> str:
    if given not in names:
        raise unknown_part(given)
    return names[given]


def _nested(form: Mapping[str, str]) -> Fields:
    """Turn keys such as `Tags.member.1.Key` into a tree."""
    tree: Fields = {}
    for key, value in form.items():
        *parents, last = key.split(".")
        node = tree
        for part in parents:
            node = node.setdefault(part, {})
        node[last] = value
    tree.pop("Action")
    tree.pop("Version")
    return tree


def _from_query(node: Any, shape: Shape, is_ec2: bool) -> Any:
    if shape.type_name == "structure":
        names = {_query_name(name, member, is_ec2): name for name, member in shape.members.items()}
        given = ((_known(names, key), each) for key, each in (node or {}).items())
        return {name: _from_query(each, shape.members[name], is_ec2) for name, each in given}
    if shape.type_name not in ("list", "map"):
        return _leaf(node, shape)
    if node and not (is_ec2 or shape.serialization.get("flattened")):
        (node,) = node.values()  # `member` or `entry`
    items = [node[number] for number in sorted(node, key=int)]
    if shape.type_name == "list":
        return [_from_query(each, shape.member, is_ec2) for each in items]
    key, value = shape.key.serialization.get("name", "key"), shape.value.serialization.get("name", "value")
    return {each[key]: _from_query(each.get(value, ""), shape.value, is_ec2) for each in items}


def _query_name(name: str, shape: Shape, is_ec2: bool) -> str:
    sent_as: str = shape.serialization.get("name", name)
    if is_ec2:
        return str(shape.serialization.get("queryName", sent_as[0].upper() + sent_as[1:]))
    is_flat_list = shape.type_name == "list" and shape.serialization.get("flattened")
    return str(shape.member.serialization.get("name", sent_as)) if is_flat_list else sent_as


def _from_xml(node: Element, shape: Shape) -> Any:
    if shape.type_name == "list":
        return [_from_xml(each, shape.member) for each in node]
    if shape.type_name == "map":
        return {key.text or "": _from_xml(value, shape.value) for key, value in node}
    if shape.type_name != "structure":
        return _leaf(node.text or "", shape)
    names = {each.serialization.get("name", name).rpartition(":")[2]: name for name, each in shape.members.items()}
    attributes = ((key.rpartition("}")[2], value) for key, value in node.attrib.items())
    fields: Fields = {names[key]: value for key, value in attributes if key in names}
    for child in node:
        member = shape.members[name := _known(names, child.tag.rpartition("}")[2])]
        if member.type_name == "list" and member.serialization.get("flattened"):
            fields.setdefault(name, []).append(_from_xml(child, member.member))
        else:
            fields[name] = _from_xml(child, member)
    return fields


def _from_rest(request: Request, route: Route, shape: Shape) -> Fields:
    payload = shape.serialization.get("payload")
    inner = shape.members[payload] if payload else shape
    headers = {
        name: value
        for name, value in request.headers.items()
        if name != "content-length" and (inner.type_name == "blob" or name not in _OF_THE_BYTES)
    }
    params = dict(_outside_the_body(request, headers, route.labels, shape))
    if unknown := [name for name in headers if name.startswith("x-amz-") and not _TRANSPORT.fullmatch(name)]:
        raise unknown_part(unknown[0])
    if not request.body:
        return params
    if inner.type_name in ("blob", "string"):
        body = _leaf(request.body if inner.type_name == "blob" else request.body.decode(), inner)
    elif route.protocol == "rest-xml":
        body = _from_xml(fromstring(request.body), inner)
    else:
        body = _from_json(json.loads(request.body), inner)
    return params | ({payload: body} if payload else body)


def _outside_the_body(
    request: Request, headers: dict[str, str], labels: Mapping[str, str], shape: Shape
) -> Iterator[tuple[str, Any]]:
    """Yield the parameters in the path, the query and the headers. Each header that is used leaves `headers`."""
    query: dict[str, list[str]] = {}
    for key, value in request.query:
        query.setdefault(key, []).append(value)
    # A map takes what no other member names, so maps come last.
    for name, member in sorted(shape.members.items(), key=lambda each: each[1].type_name == "map"):
        place, sent_as = member.serialization.get("location"), member.serialization.get("name", name)
        if place == "uri":
            yield name, _leaf(labels[sent_as], member)
        elif place == "querystring" and member.type_name == "map" and query:
            yield name, {key: _from_texts(texts, member.value) for key, texts in query.items()}
        elif place == "querystring" and sent_as in query:
            yield name, _from_texts(query.pop(sent_as), member)
        elif place == "header" and (text := headers.pop(sent_as.lower(), None)) is not None:
            if member.serialization.get("jsonvalue"):
                yield name, json.loads(base64.b64decode(text))
            else:
                items = csv.reader([text], skipinitialspace=True, escapechar="\\")
                yield name, _from_texts(next(items) if member.type_name == "list" else [text], member)
        elif place == "headers" and (keys := [each for each in headers if each.startswith(sent_as.lower())]):
            yield name, {each[len(sent_as) :]: headers.pop(each) for each in keys}


def _from_texts(texts: list[str], shape: Shape) -> Any:
    return [_leaf(each, shape.member) for each in texts] if shape.type_name == "list" else _leaf(texts[-1], shape)


def _unchunked(request: Request) -> Request:
    """Take a body out of its `aws-chunked` framing. Its trailers, which hold a checksum, become headers."""
    headers = dict(request.headers)
    encodings = [each.strip() for each in headers.pop("content-encoding", "").split(",") if each.strip()]
    if "aws-chunked" not in encodings and not headers.get("x-amz-content-sha256", "").startswith("STREAMING-"):
        return request
    if others := [each for each in encodings if each != "aws-chunked"]:
        headers["content-encoding"] = ",".join(others)
    framed, pieces, at = request.body, [], 0
    while True:
        start = framed.index(b"\r\n", at) + 2
        if (size := int(framed[at:start].partition(b";")[0], 16)) <= 0:
            break
        pieces.append(framed[start : start + size])
        at = start + size + 2
    trailers = (line.partition(":") for line in framed[start:].decode().split())
    headers |= {name.lower(): value for name, _, value in trailers if name.lower().startswith("x-amz-checksum-")}
    body = b"".join(pieces)
    if len(body) != int(headers.get("x-amz-decoded-content-length", len(body))):
        raise ValueError("the body is cut short")
    return Request(request.method, request.target, headers, body)
