"""Undoing what botocore does besides serialising and parsing.

The tool's SDK and the daemon's botocore would otherwise both do it: user data would be encoded twice, for example.
"""

import base64
import json
from dataclasses import replace
from typing import Any
from urllib.parse import quote, unquote

from botocore.model import Shape

from foreshow.adapters.aws.channel import values
from foreshow.ui.aws.calls import Call, Fields, invalid

_ENCODES_USER_DATA = ("ec2:RunInstances", "autoscaling:CreateLaunchConfiguration")
_SIGNS_A_URL = ("ec2", "rds", "docdb", "neptune")  # for a copy between regions


def as_meant(call: Call) -> Call:
    """Return a decoded call with the parameters that its caller would have given to boto3."""
    params = dict(call.params)
    if call.service == "s3" and "CopySource" in params:
        path, mark, version = params["CopySource"].partition("?versionId=")
        if "?versionId=" in unquote(path):
            raise invalid("Foreshow cannot copy from a key that contains `?versionId=`. Upload the object instead.")
        params["CopySource"] = unquote(path).removeprefix("/") + mark + version
    if call.name in _ENCODES_USER_DATA and "UserData" in params:
        try:
            params["UserData"] = base64.b64decode(params["UserData"]).decode()
        except ValueError:
            raise invalid("Foreshow carries user data only as text. Give it uncompressed.") from None
    if call.service in _SIGNS_A_URL:  # with the throwaway credentials, so AWS would refuse it
        params = {name: value for name, value in params.items() if name.lower() != "presignedurl"}
    return replace(call, params=params)


def as_sent(call: Call, reply: Fields) -> Fields:
    """Return a reply as it was before the daemon's botocore decoded parts of it."""

    def encoded(value: Any, shape: Shape, *_: object) -> Any:
        if call.service == "iam" and shape.name == "policyDocumentType" and value != values.SEALED:
            return quote(value if isinstance(value, str) else json.dumps(value), safe="")
        return json.dumps(value) if shape.name == "TemplateBody" and isinstance(value, dict) else value

    if call.service in ("iam", "cloudformation") and call.model.output_shape:
        reply = values.mapped(reply, call.model.output_shape, encoded)
    if call.name == "ec2:GetConsoleOutput" and "Output" in reply:
        return reply | {"Output": base64.b64encode(reply["Output"].encode()).decode()}
    if call.service == "s3" and "EncodingType" not in call.params:  # botocore asked for encoded keys, and decoded them
        return {name: value for name, value in reply.items() if name != "EncodingType"}
    return reply
