"""Sends made-up calls from a real botocore client into our decoder, and our replies back into it, with no socket.

`python -m tests.support.aws_round_trip [SERVICE...]` tries every operation, and prints those that fail.
"""

import base64
import io
import sys
from datetime import UTC, datetime
from urllib.parse import urlsplit

from botocore import xform_name
from botocore.awsrequest import AWSResponse
from botocore.config import Config
from urllib3 import HTTPResponse

from foreshow.adapters.aws.channel import catalogue, values
from foreshow.demo import aws_server
from foreshow.ui.aws.calls import Call, Fault, Success
from foreshow.ui.aws.protocol import customisations, decoding, encoding, routing, services
from foreshow.ui.aws.protocol.messages import Request
from foreshow.ui.aws.protocol.signature import Credentials

CREDENTIALS = Credentials()
MOMENT = datetime(2031, 3, 4, 9, 30, 15, tzinfo=UTC)
AWKWARD = "a b+c%20&<é>=?#'\"/ü"
# botocore works these out, checks their form or rewrites them, so no made-up value comes back as it went.
_COMPUTED = """ContentLength ContentMD5 ChecksumAlgorithm SSECustomerKey CopySourceSSECustomerKey PreSignedUrl
    PresignedUrl SourceRegion Expires ExpiresString OutpostId EndpointId PredictEndpoint""".split()


class Loop:
    """A client whose requests are decoded into `call`, and answered with `answer`."""

    def __init__(self, service, url="http://127.0.0.1:1", session=None, **config):
        variable = "AWS_ENDPOINT_URL_" + catalogue.model(service).service_id.hyphenize().replace("-", "_").upper()
        url += dict(services.own_paths()).get(variable, "")
        session = session or aws_server.new_session()
        session.set_credentials(CREDENTIALS.key_id, CREDENTIALS.secret)
        config = {"request_checksum_calculation": "when_required", **config}
        config = Config(
            retries={"total_max_attempts": 1},
            parameter_validation=False,
            inject_host_prefix=False,
            disable_request_compression=True,
            endpoint_discovery_enabled=False,
            **config,
        )
        self.client, self.answer = (
            session.create_client(service, "eu-west-1", endpoint_url=url, config=config),
            Success({}),
        )
        self.client.meta.events.register("before-send", self._serve)

    def _serve(self, request, **_):
        parts, body = urlsplit(request.url), request.body or b""
        body = body.read() if hasattr(body, "read") else body.encode() if isinstance(body, str) else bytes(body)
        headers = {k.lower(): v.decode() if isinstance(v, bytes) else v for k, v in request.headers.items()}
        target = (parts.path or "/") + (parts.query and f"?{parts.query}")
        self.request = Request(request.method, target, {"host": parts.netloc} | headers, body)
        CREDENTIALS.verify(self.request)
        plain, candidates = services.candidates(self.request, CREDENTIALS.scope_of(self.request).service)
        route = routing.route(plain, candidates)
        service = route.operation.service_model.service_name
        self.call = customisations.as_meant(Call(service, route.operation.name, decoding.decode(plain, route)))
        if isinstance(self.answer, Fault):
            response = encoding.failure(self.answer, route.protocol, service)
        else:
            response = encoding.success(Success(customisations.as_sent(self.call, self.answer.reply)), route)
        raw = HTTPResponse(io.BytesIO(response.body), preload_content=False)
        return AWSResponse(request.url, response.status, response.headers, raw)

    def differences(self, operation):
        """Make the call with every parameter, and get a reply with every field. Gives what did not come through."""
        model = catalogue.operation(self.client.meta.service_model.service_name, operation)
        params, reply = sample(model.input_shape) or {}, sample(model.output_shape) or {}
        self.answer = Success(as_json(reply := _with_policies(reply, model)))
        got = getattr(self.client, xform_name(operation))(**params)
        found = [] if self.call.operation == operation else [f"taken for {self.call.name}"]
        return [
            *found,
            *_unequal(as_json(params), self.call.params, "in"),
            *_unequal(as_json(reply), as_json(got), "out"),
        ]


def sample(shape, name="", within=(), is_required=False):
    if shape is None or shape.name in within or len(within) > 7:
        return None
    place, kind, within = shape.serialization.get("location"), shape.type_name, (*within, shape.name)
    is_computed = name in _COMPUTED or (name.startswith("Checksum") and place == "header")
    is_computed = is_computed and not is_required
    if (
        is_computed
        or place == "statusCode"
        or shape.serialization.get("jsonvalue")
        or shape.serialization.get("eventstream")
    ):
        return None
    if kind == "structure" and shape.is_document_type:
        return {"any": [1, "two"]}
    if kind == "structure":
        members = [
            (key, sample(each, key, within, key in shape.required_members)) for key, each in shape.members.items()
        ]
        return dict([each for each in members if each[1] is not None][: 1 if shape.is_tagged_union else None]) or None
    if kind in ("list", "map"):
        item = sample(shape.member if kind == "list" else shape.value, "", within)
        item = "plain" if place in ("header", "headers") and isinstance(item, str) else item
        return (
            None if item is None else [item] * (2 if len(within) < 3 else 1) if kind == "list" else {"some-key": item}
        )
    if name == "SourceRegion":
        return "eu-west-2"
    if kind == "string":
        is_plain = place == "header" or name in ("Bucket", "AccountId") or shape.name == "ResourceId"
        is_plain = is_plain or shape.serialization.get("hostLabel") or "contextParam" in shape.metadata
        return shape.enum[0] if shape.enum else "plain" if is_plain else AWKWARD
    return {"boolean": False, "timestamp": MOMENT, "blob": b"\x00text", "float": 1.5, "double": 1.5}.get(kind, 7)


def _with_policies(reply, model):
    """botocore parses the policies in IAM's replies."""
    if model.service_model.service_name != "iam" or not model.output_shape:
        return reply
    policy = {"Statement": AWKWARD}
    return values.mapped(
        reply, model.output_shape, lambda v, shape, *_: policy if shape.name == "policyDocumentType" else v
    )


def as_json(value):
    if isinstance(value, dict):
        return {key: as_json(each) for key, each in value.items()}
    if isinstance(value, list):
        return [*map(as_json, value)]
    value = value.read() if hasattr(value, "read") else value
    if isinstance(value, bytes):
        return {"base64": base64.b64encode(value).decode()}
    return value.astimezone(UTC).isoformat() if isinstance(value, datetime) else value


def _unequal(sent, got, path):
    if isinstance(sent, dict) and isinstance(got, dict):
        return [each for key in sent for each in _unequal(sent[key], got.get(key), f"{path}.{key}")]
    if isinstance(sent, list) and isinstance(got, list) and len(sent) == len(got):
        return [each for pair in zip(sent, got, strict=True) for each in _unequal(*pair, f"{path}[]")]
    return [] if sent == got else [f"{path}: {sent!r:.60} became {got!r:.60}"]


def carried(service):
    """Give the operations that Foreshow could be asked for: all but streams of events."""
    models = (catalogue.operation(service, each) for each in catalogue.model(service).operation_names)
    return [each.name for each in models if not (each.has_event_stream_input or each.has_event_stream_output)]


if __name__ == "__main__":
    tried = whole = 0
    for service in sys.argv[1:] or catalogue.LOADER.list_available_services("service-2"):
        loop = Loop(service)
        for operation in carried(service):
            try:
                found = loop.differences(operation)
            except Exception as error:
                found = [f"{type(error).__name__}: {error!s:.150}"]
            tried, whole = tried + 1, whole + (not found)
            if found:
                print(f"{service}:{operation}", found[0], flush=True)
    print(f"{whole:,} of {tried:,} operations came through whole.")
