"""Masked values that come back in a call. A previewer may put the real value in a mask's place. Others are refused."""

import base64
import json
from contextlib import suppress
from typing import Any

from botocore.model import Shape

from foreshow.adapters.aws.channel import values
from foreshow.adapters.aws.model.fields import Fields
from foreshow.adapters.kit import Blocked

_OF_AWS = "****"  # what CloudFormation gives for a NoEcho parameter
SHORTENED = "/…"  # what a preview shows in place of a webhook's path


def refuse_any(params: Fields, shape: Shape | None) -> None:
    def check(value: Any, _shape: Shape, path: tuple[str | int, ...], _secret: bool) -> None:
        if _is_masked(value):
            field = ".".join(map(str, ("params", *path)))
            message = (
                f"{field} holds a masked value, which would overwrite the real one. Give the real value, or leave "
                "the field out if the call allows that. Only a function's existing variables can be sent back masked."
            )
            raise Blocked("masked_value", message, field)

    if shape:
        values.mapped(params, shape, check)


def _is_masked(value: Any) -> bool:
    if isinstance(value, str) and (value == _OF_AWS or (value.endswith(SHORTENED) and "://" in value)):
        return True
    encoded = value.get("base64", "") if isinstance(value, dict) else value
    with suppress(ValueError, TypeError):  # user data and files come in Base64
        if values.SEALED.encode() in base64.b64decode(encoded, validate=True):
            return True
    return values.SEALED in (value if isinstance(value, str) else json.dumps(value))
