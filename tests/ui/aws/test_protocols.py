"""Our side must understand botocore's. `tests.support.aws_round_trip` tries every operation."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from functools import cache

import pytest
from botocore import xform_name
from botocore.exceptions import ClientError
from botocore.parsers import create_parser
from botocore.serialize import create_serializer

from foreshow.adapters.aws.channel import catalogue
from foreshow.demo import aws_server
from foreshow.ui.aws.calls import Call, Fault, Success
from foreshow.ui.aws.protocol import decoding, encoding, routing
from foreshow.ui.aws.protocol.messages import Request
from foreshow.ui.aws.retries import Retries
from tests.support.aws_round_trip import AWKWARD, CREDENTIALS, Loop, as_json, carried, sample

session = cache(aws_server.new_session)


@pytest.mark.parametrize(
    ("service", "every"),
    [
        ("sns", 1),
        ("iam", 6),
        ("ec2", 40),
        ("sqs", 1),
        ("lambda", 3),
        ("apigatewayv2", 6),
        ("s3", 1),
        ("elbv2", 5),
        ("cloudfront", 12),
    ],
)
def test_calls_and_replies_come_through_whole(service, every):
    # These are older names for other operations, or belong to directory buckets and Object Lambda.
    others = ("Lifecycle", "Notification", "DirectoryBuckets", "WriteGetObjectResponse")
    loop, operations = Loop(service, session=session()), [e for e in carried(service) if not e.endswith(others)]
    assert {name: found for name in operations[::every] if (found := loop.differences(name))} == {}


@pytest.mark.parametrize("operation", ["PutMetricAlarm", "GetMetricData", "GetMetricWidgetImage"])
def test_cbor(operation):
    model = catalogue.operation("cloudwatch", operation)
    params, reply = sample(model.input_shape), sample(model.output_shape) or {}
    sent = create_serializer("smithy-rpc-v2-cbor", False).serialize_to_request(params, model)
    request = Request("POST", sent["url_path"], {k.lower(): v for k, v in sent["headers"].items()}, sent["body"])
    route = routing.route(request, ["cloudwatch"])
    assert (route.operation.name, decoding.decode(request, route)) == (operation, as_json(params))
    response = encoding.success(Success(as_json(reply)), route)
    parser, got = create_parser("smithy-rpc-v2-cbor"), {"headers": response.headers, "status_code": 200}
    assert as_json(parser.parse(got | {"body": response.body}, model.output_shape)).items() >= as_json(reply).items()
    failed = encoding.failure(Fault("Nope", AWKWARD), route.protocol)
    assert parser.parse(got | {"body": failed.body, "status_code": 400}, None)["Error"] == {
        "Code": "Nope",
        "Message": AWKWARD,
    }


@pytest.mark.parametrize(
    "name",
    [
        "sns:ListTopics",
        "ec2:DescribeVpcs",
        "sqs:ListQueues",
        "lambda:ListFunctions",
        "s3:ListBuckets",
        "route53:ListHostedZones",
    ],
)
def test_errors_have_each_protocol_s_shape(name):
    service, operation = name.split(":")
    loop = Loop(service, session=session())
    loop.answer = Fault("ForeshowPending", AWKWARD)
    with pytest.raises(ClientError) as raised:
        getattr(loop.client, xform_name(operation))()
    assert raised.value.response["Error"].items() >= {"Code": "ForeshowPending", "Message": AWKWARD}.items()


def test_an_upload_in_virtual_host_style_with_chunks_and_a_trailing_checksum():
    style = {"s3": {"addressing_style": "virtual"}, "request_checksum_calculation": "when_supported"}
    loop = Loop("s3", "https://localhost:1", session(), **style)  # botocore sends chunks only over TLS
    loop.client.put_object(Bucket="my-data", Key="/a/../b c/", Body=b"0\r\n\r\n", ContentEncoding="gzip")
    assert loop.request.headers["host"].startswith("my-data.") and b"x-amz-checksum" in loop.request.body
    assert loop.call.params == {
        **{"Bucket": "my-data", "Key": "/a/../b c/", "Body": as_json(b"0\r\n\r\n"), "ContentEncoding": "gzip"},
        **{"ChecksumAlgorithm": "CRC32", "ChecksumCRC32": loop.call.params["ChecksumCRC32"]},
    }
    with pytest.raises(Fault, match="only requests that are signed"):
        CREDENTIALS.verify(replace(loop.request, target="/other"))


FORM, JSON = {"content-type": "application/x-www-form-urlencoded"}, {"x-amz-target": "AmazonSQS.DeleteQueue"}


@pytest.mark.parametrize(
    ("service", "request_", "words"),
    [
        ("s3", Request("DELETE", "/data?newSetting", {}), "no such call"),
        ("s3", Request("DELETE", "/data/key", {"x-amz-if-new": "1"}), "x-amz-if-new"),
        ("s3", Request("POST", "/data?delete", {}, b"<Delete><Only>old</Only></Delete>"), "Only"),
        ("s3", Request("POST", "/data?delete", {}, b'<!DOCTYPE a [<!ENTITY b "c">]><Delete/>'), "well-formed"),
        ("s3", Request("PUT", "/data/key", {"content-encoding": "aws-chunked"}, b"ff\r\nshort"), "well-formed"),
        ("sqs", Request("POST", "/", JSON, b'{"QueueUrl": "q", "IfEmpty": true}'), "IfEmpty"),
        ("sqs", Request("POST", "/", JSON, b"[" * 100_000), "well-formed"),
        ("sns", Request("POST", "/", FORM, b"Action=DeleteTopic&Version=2010-03-31&IfUnused=true"), "IfUnused"),
    ],
)
def test_what_the_model_does_not_know_is_refused_and_never_left_out(service, request_, words):
    with pytest.raises(Fault, match=words):
        decoding.decode(request_, routing.route(request_, [service]))


def test_a_retry_is_told_from_a_second_call():
    async def never(_call):
        await asyncio.Future()

    async def tries():
        retries, call = Retries(never), Call("sqs", "SendMessage", {})

        def one(invocation, hangs_up=False):
            with suppress(ConnectionError), retries.outcome(call, invocation) as outcome:
                if hangs_up:
                    raise ConnectionError
            return outcome

        assert one("a", hangs_up=True) is one("a") is not one("b")
        assert one(None, hangs_up=True) is one(None) is not one(None)

    asyncio.run(tries())
