"""An operation's parameters in their three forms: as given, as kept in a plan, and as handed to botocore.

A plan holds no floats and no secrets. So numbers that are not small integers are kept as text, and secrets and
binary data are sealed into the request's body, with a marker in their place.
"""

import base64
import json
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from botocore.model import Shape

SEALED = "(sealed)"

_SECRET = re.compile(
    r"(password|passphrase|secret|secretstring|secretbinary|secretkey|accesskey|privatekey|presharedkey|sharedsecret"
    r"|userdata|credentials?|([-_]|auth|access|session|refresh|oauth|bearer|api|eventsource)token|apikey|authkey"
    r"|connectionstring|customerkey|customergatewayconfiguration|keymaterial|^mfa|^token)$",
    re.IGNORECASE,
)
# Settings that programs read, whose names are harmless and whose values are often secrets.
_SETTINGS = re.compile(
    r"environment(variables)?|variables|defaultarguments|connectionproperties|userdata", re.IGNORECASE
)
# botocore marks these as sensitive, though a person has to see them to judge a call.
_NOT_SECRET = re.compile(r"(name|id|arn|description|policy|document|key|keys|tags)$", re.IGNORECASE)
_LOGIN = re.compile(r"://[^/\s:@]*:[^/\s@]+@")
_SIGNED = re.compile(
    r"[?&](X-Amz-Signature|Signature|sig|(access_)?token|api_?key)=|-----BEGIN [A-Z ]*PRIVATE KEY", re.I
)
# In a pair such as `{"ParameterKey": "DbPassword", "ParameterValue": ...}`, these say what the value is.
_LABELS = ("ParameterKey", "OptionName", "Attribute", "Name", "name")
_WEBHOOK = re.compile(r"https?://[^/?]+[/?].")  # its path is often its only secret

Visit = Callable[[Any, Shape, tuple[str | int, ...], bool], Any]


def mapped(value: Any, shape: Shape, visit: Visit, path: tuple[str | int, ...] = (), secret: bool = False) -> Any:
    """Copy a value, with `visit(value, shape, path, is_secret)` in place of each leaf."""
    name = path[-1] if path and isinstance(path[-1], str) else ""
    if shape.type_name == "structure" and isinstance(value, dict) and not shape.is_document_type:
        return {
            key: mapped(item, shape.members[key], visit, (*path, key), _holds_secrets(value, key, secret))
            if key in shape.members
            else item
            for key, item in value.items()
        }
    marked = shape.metadata.get("sensitive") and not _NOT_SECRET.search(name)
    secret = bool(secret or marked or _SECRET.search(name))
    if shape.type_name == "list" and isinstance(value, list):
        return [mapped(item, shape.member, visit, (*path, index), secret) for index, item in enumerate(value)]
    if shape.type_name == "map" and isinstance(value, dict):
        return {key: mapped(item, shape.value, visit, (*path, key), secret) for key, item in value.items()}
    if isinstance(value, str) and not secret:
        secret = bool(
            _LOGIN.search(value[:2000]) or _SIGNED.search(value) or (name == "Endpoint" and _WEBHOOK.match(value))
        )
    return visit(value, shape, path, secret and shape.type_name in ("string", "blob", "structure"))


def _holds_secrets(structure: dict[str, Any], member: str, within: bool) -> bool:
    if member in ("Value", "value", "ParameterValue") and any(
        _SECRET.search(str(structure.get(label, ""))) for label in _LABELS
    ):
        return True
    return bool(_SETTINGS.fullmatch(member)) or (within and member.lower() != "name")


class Sealed(NamedTuple):
    shown: dict[str, Any]  # the parameters for a plan
    body: bytes | None  # the rest
    holds_secrets: bool


def sealed(
    params: dict[str, Any],
    shape: Shape | None,
    salt: str,
    is_id: Callable[[str], bool],
    is_private: Callable[[tuple[str | int, ...]], bool],
) -> Sealed:
    """Split the parameters into those that a plan shows, and a body that holds the rest.

    `is_private` names further secrets by their path. The salt keeps the body's digest from being guessed.
    """
    kept: list[tuple[Any, Any]] = []
    secrets: list[bool] = []

    def seal(value: Any, shape: Shape, path: tuple[str | int, ...], secret: bool) -> Any:
        secret = secret or is_private(path)
        if (secret or shape.type_name == "blob") and not (isinstance(value, str) and is_id(value)):
            kept.append((path, value))
            secrets.append(secret)
            return SEALED
        if shape.type_name == "structure":  # a free-form document
            return json.dumps(value, sort_keys=True)
        return repr(value) if isinstance(value, float) or (isinstance(value, int) and abs(value) >= 2**53) else value

    shown = mapped(params, shape, seal) if shape else {}
    body = json.dumps({"salt": salt, "sealed": kept}, sort_keys=True).encode() if kept else None
    return Sealed(shown, body, any(secrets))


def unsealed(params: dict[str, Any], shape: Shape | None, body: bytes) -> dict[str, Any]:
    kept = {tuple(path): value for path, value in json.loads(body)["sealed"]} if body else {}

    def unseal(value: Any, shape: Shape, path: tuple[str | int, ...], _secret: bool) -> Any:
        parse: dict[str, Callable[[Any], Any]] = {"long": int, "float": float, "double": float, "structure": json.loads}
        return kept[path] if path in kept else parse.get(shape.type_name, lambda same: same)(value)

    return for_botocore(mapped(params, shape, unseal), shape) if shape else {}


def for_botocore(params: dict[str, Any], shape: Shape | None) -> dict[str, Any]:
    def convert(value: Any, shape: Shape, *_: object) -> Any:
        return to_bytes(value) if shape.type_name == "blob" else value

    return mapped(params, shape, convert) if shape else {}


def to_bytes(blob: str | dict[str, str]) -> bytes:
    return blob.encode() if isinstance(blob, str) else base64.b64decode(blob["base64"], validate=True)


def secrets_in(params: dict[str, Any], shape: Shape | None) -> Iterator[str]:
    found: list[Any] = []
    if shape:
        mapped(params, shape, lambda value, _shape, _path, secret: found.append(value) if secret else None)
    return (each for each in found if isinstance(each, str) and len(each) > 3)


def scrubbed(text: str, params: dict[str, Any], shape: Shape | None, body: bytes = b"") -> str:
    """Mask a request's sealed values in an error, which can repeat what was sent. `body` comes from `sealed`."""
    kept = (value for _, value in json.loads(body)["sealed"]) if body else ()
    for secret in (*(each for each in kept if isinstance(each, str) and len(each) > 3), *secrets_in(params, shape)):
        text = text.replace(secret, "[secret]")
    return text


def error_answer(response: dict[str, Any], scrub: Callable[[str], str] = str) -> dict[str, Any]:
    """Return what an agent gets of botocore's error response. An error's other fields can hold data."""
    error, names = response.get("Error", {}), ("Code", "Message", "Type", "QueryErrorCode")
    said = {name: scrub(str(error[name]))[:2000] for name in names if error.get(name)}
    return {"status": response.get("ResponseMetadata", {}).get("HTTPStatusCode", 400), "error": said}
