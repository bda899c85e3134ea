"""Errors for refused requests. Each has a stable code, and a message that says what to do."""

import difflib
import re
from collections.abc import Iterable, Sequence
from typing import Any, Literal

from pydantic import BaseModel
from pydantic_core import ErrorDetails

from foreshow.contracts.base.model import Model
from foreshow.contracts.base.text import brief, listing

Code = Literal[
    "malformed",
    "too_large",
    "unauthenticated",
    "forbidden",
    "halted",
    "passkey_required",
    "wrong_host",
    "wrong_origin",
    "not_found",
    "method_not_allowed",
    "digest_mismatch",
    "not_waiting",
    "has_warning",
    "wrong_status",
    "nothing_to_undo",
    "idempotency_conflict",
    "too_many_waiting",
    "rate_limited",
    "pruned",
    "read_failed",
    "unavailable",
    "setup",
    "internal",
]

_UNQUOTED = {"int_type": r"-?[0-9]+", "bool_type": "true|false"}  # for each pydantic error, text that is valid unquoted


class FieldError(Model):
    field: str
    message: str


class Refusal(Exception):
    """A request that was turned down. Nothing was stored or sent."""

    def __init__(
        self, code: Code, message: str, errors: Sequence[FieldError] = (), answer: dict[str, Any] | None = None
    ) -> None:
        super().__init__(message)
        self.answer = answer  # a provider's own error
        self.code: Code = code
        self.errors = tuple(errors)


def malformed(*errors: FieldError) -> Refusal:
    shown = errors[:20]
    lines = (f"{error.field}: {error.message}" if error.field else error.message for error in shown)
    return Refusal("malformed", "\n".join(lines), shown)


def field_errors(details: Iterable[ErrorDetails], model: type[BaseModel], prefix: str = "") -> list[FieldError]:
    """Turn pydantic's errors into plain messages. They never repeat the value, which may be a secret."""
    errors, details = [], list(details)
    inner = {each["loc"][:length] for each in details for length in range(len(each["loc"]))}
    for detail in (each for each in details if each["type"] != "too_short" or each["loc"] not in inner):
        path = [str(part) for part in detail["loc"]]
        if detail["type"] == "extra_forbidden":
            message = "is not a known field. " + choices(path[-1], _names_beside(model, detail["loc"]))
        elif detail["type"] == "missing":
            message = "is required. Add it."
        elif detail["type"] in ("model_type", "dict_type"):
            message = "should be an object of named fields."
        elif detail["type"] in ("too_short", "string_too_short") and detail.get("ctx", {}).get("min_length") == 1:
            message = "is empty. Fill it in."
        elif isinstance(text := detail["input"], str) and re.fullmatch(_UNQUOTED.get(detail["type"], "(?!)"), text):
            message = "is in quotes, which makes it text. Remove the quotes."
        elif detail["type"] == "tuple_type":
            message = "should be a list."
        else:
            message = detail["msg"].removeprefix("Value error, ").removeprefix("Input ").rstrip(".") + "."
        errors.append(FieldError(field=brief(".".join(filter(None, [prefix, *path])), 200), message=message))
    return errors


def choices(given: str, known: Iterable[str]) -> str:
    """Suggest the nearest known name for a wrong one, and list the valid names."""
    names = sorted(known)
    if not names:
        return "There are none to choose from."
    folded = {name.casefold(): name for name in names}
    near = difflib.get_close_matches(given[:100].casefold(), folded, n=1)
    guess = f"Did you mean {folded[near[0]]!r}? " if near else ""
    return f"{guess}Choose from: {listing(names, 30)}."


def _names_beside(model: type[BaseModel], location: tuple[int | str, ...]) -> list[str]:
    schema = model.model_json_schema()
    definitions = schema.get("$defs", {})
    node = schema
    for part in location[:-1]:
        if tagged := node.get("discriminator", {}).get("mapping", {}).get(part):
            node = {"$ref": tagged}
        else:
            node = node.get("items", {}) if isinstance(part, int) else node.get("properties", {}).get(part, {})
        node = node.get("anyOf", [node])[0]
        node = definitions.get(node.get("$ref", "").rpartition("/")[2], node)
    return list(node.get("properties", {}))
