"""Encoding a reply or an error as AWS would send it. A reply comes as JSON, from the daemon."""

import base64
import json
import re
from datetime import UTC, datetime
from email.utils import format_datetime
from typing import Any
from uuid import uuid4
from xml.sax.saxutils import escape, quoteattr

import cbor2
from botocore.model import Shape

from foreshow.adapters.aws.channel.values import to_bytes
from foreshow.ui.aws.calls import Fault, Fields, Success
from foreshow.ui.aws.protocol.messages import Protocol, Response
from foreshow.ui.aws.protocol.routing import Route

_CBOR = "smithy-rpc-v2-cbor"
_TYPES = {"json": "application/x-amz-json-1.1", "rest-json": "application/json", _CBOR: "application/cbor"}
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def success(answer: Success, route: Route) -> Response:
    operation, protocol, reply = route.operation, route.protocol, answer.reply
    shape, headers = operation.output_shape, _headers(protocol)
    status = answer.status or operation.http.get("responseCode", 200)
    if protocol in ("query", "ec2"):
        fields, request_id = _xml_members(reply, shape) if shape else "", headers["x-amzn-RequestId"]
        if protocol == "ec2":
            inner = _tag("requestId", request_id) + fields
        else:
            wrapper = shape.serialization.get("resultWrapper", f"{operation.name}Result") if shape else ""
            inner = (wrapper and _tag(wrapper, fields)) + _tag("ResponseMetadata", _tag("RequestId", request_id))
        return Response(status, headers, _tag(f"{operation.name}Response", inner).encode())
    if not protocol.startswith("rest-"):
        return Response(status, headers, _dumped(_json(reply, shape, protocol) if shape else {}, protocol))
    if shape is None:
        return Response(status, headers)
    if operation.http["method"] == "HEAD":
        del headers["Content-Type"]
    body = b"" if status == 204 or operation.http["method"] == "HEAD" else _rest_body(reply, shape, route)
    return Response(status, headers | _rest_headers(reply, shape), body)


def failure(fault: Fault, protocol: Protocol, service: str = "s3") -> Response:
    headers, name = _headers(protocol), fault.modelled_as or fault.code
    if protocol in _TYPES:
        headers["x-amzn-ErrorType"] = _in_header(name)
        if fault.modelled_as:
            headers["x-amzn-query-error"] = f"{_in_header(fault.code)};Sender"
        return Response(fault.status, headers, _dumped({"__type": name, "message": str(fault)}, protocol))
    said, request_id = _tag("Code", _text(fault.code)) + _tag("Message", _text(str(fault))), headers["x-amzn-RequestId"]
    if protocol == "ec2":
        body = _tag("Response", _tag("Errors", _tag("Error", said)) + _tag("RequestID", request_id))
    elif service == "s3" and protocol == "rest-xml":
        body = _tag("Error", said + _tag("RequestId", request_id))
    else:
        body = _tag("ErrorResponse", _tag("Error", _tag("Type", "Sender") + said) + _tag("RequestId", request_id))
    return Response(fault.status, headers, b"" if fault.status == 304 else body.encode())


def _dumped(fields: Fields, protocol: Protocol) -> bytes:
    return cbor2.dumps(fields) if protocol == _CBOR else json.dumps(fields).encode()


def _headers(protocol: Protocol) -> dict[str, str]:
    request_id = str(uuid4())
    headers = {"x-amzn-RequestId": request_id, "x-amz-request-id": request_id}
    headers["Content-Type"] = _TYPES.get(protocol, "text/xml")
    return headers | ({"smithy-protocol": "rpc-v2-cbor"} if protocol == _CBOR else {})


def _present(fields: Fields, shape: Shape, place: str | None = None) -> list[tuple[str, Any, Shape]]:
    """Return the name on the wire, the value and the shape of each member that goes in this place, or in the body."""
    return [
        (member.serialization.get("name", name), fields[name], member)
        for name, member in shape.members.items()
        if fields.get(name) is not None and member.serialization.get("location") in _places(place)
    ]


def _places(place: str | None) -> tuple[str | None, ...]:
    # A structure that serves as input too can have members that are bound to a request's URL.
    return (place,) if place else (None, "uri", "querystring")


def _rest_body(reply: Fields, shape: Shape, route: Route) -> bytes:
    value: Any = reply
    if payload := shape.serialization.get("payload"):
        value, shape = reply.get(payload), shape.members[payload]
    if value is None:
        return b""
    if shape.type_name in ("blob", "string"):
        return to_bytes(value)
    if route.protocol == "rest-json":
        return json.dumps(_json(value, shape, route.protocol)).encode()
    if route.operation.name == "GetBucketLocation":  # its only field is the root
        return _tag("LocationConstraint", _text(value.get("LocationConstraint") or "")).encode()
    return _xml(shape.serialization.get("name", shape.name), value, shape).encode()


def _rest_headers(reply: Fields, shape: Shape) -> dict[str, str]:
    headers = {}
    for name, value, member in _present(reply, shape, "header"):
        if member.serialization.get("jsonvalue"):
            headers[name] = base64.b64encode(json.dumps(value).encode()).decode()
        elif member.type_name == "list":
            headers[name] = ",".join(_scalar(each, member.member, "rfc822") for each in value)
        else:
            headers[name] = _scalar(value, member, "rfc822")
    for prefix, values, _ in _present(reply, shape, "headers"):
        headers |= {prefix + key: value for key, value in values.items()}
    return {name: _in_header(value) for name, value in headers.items()}


def _in_header(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f]", " ", text)


def _json(value: Any, shape: Shape, protocol: Protocol) -> Any:
    kind = shape.type_name
    if value is None or getattr(shape, "is_document_type", False):
        return value
    if kind == "structure":
        return {name: _json(each, member, protocol) for name, each, member in _present(value, shape)}
    if kind == "list":
        return [_json(each, shape.member, protocol) for each in value]
    if kind == "map":
        return {key: _json(each, shape.value, protocol) for key, each in value.items()}
    if kind == "blob":
        return to_bytes(value) if protocol == _CBOR else _scalar(value, shape)
    if kind != "timestamp":
        return value
    seconds = datetime.fromisoformat(value).timestamp()
    if protocol == _CBOR:
        return cbor2.CBORTag(1, seconds)
    is_number = shape.serialization.get("timestampFormat", "unixTimestamp") == "unixTimestamp"
    return seconds if is_number else _scalar(value, shape)


def _xml(name: str, value: Any, shape: Shape) -> str:
    is_flat = shape.serialization.get("flattened")
    if shape.type_name == "structure":
        marked = (
            (key, each) for key, each, member in _present(value, shape) if member.serialization.get("xmlAttribute")
        )
        attributes = "".join(f" {key}={quoteattr(each)}" for key, each in marked)
        space = ' xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"' if attributes else ""
        return f"<{name}{space}{attributes}>{_xml_members(value, shape)}</{name}>"
    if shape.type_name == "list":
        item = shape.member.serialization.get("name", name if is_flat else "member")
        items = "".join(_xml(item, each, shape.member) for each in value)
    elif shape.type_name == "map":
        key, item = shape.key.serialization.get("name", "key"), shape.value.serialization.get("name", "value")
        entries = (_tag(key, _text(each)) + _xml(item, value[each], shape.value) for each in value)
        items = "".join(_tag(name if is_flat else "entry", each) for each in entries)
    else:
        return _tag(name, _text(_scalar(value, shape)))
    return items if is_flat else _tag(name, items)


def _xml_members(fields: Fields, shape: Shape) -> str:
    return "".join(_xml(*each) for each in _present(fields, shape) if not each[2].serialization.get("xmlAttribute"))


def _tag(name: str, inner: str) -> str:
    return f"<{name}>{inner}</{name}>"


def _text(text: str) -> str:
    return escape(_NOT_IN_XML.sub("\ufffd", text), {"\r": "&#13;"})


def _scalar(value: Any, shape: Shape, time_format: str = "iso8601") -> str:
    if shape.type_name == "blob":
        return base64.b64encode(to_bytes(value)).decode()
    if shape.type_name != "timestamp":
        return str(value).lower() if isinstance(value, bool) else str(value)
    moment = datetime.fromisoformat(value).astimezone(UTC)
    match shape.serialization.get("timestampFormat", time_format):
        case "rfc822":
            return format_datetime(moment, usegmt=True)
        case "unixTimestamp":
            return str(moment.timestamp())
    return moment.isoformat(timespec="microseconds" if moment.microsecond % 1000 else "milliseconds")[:-6] + "Z"
