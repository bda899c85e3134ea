"""The text in a call that is kept out of its plan, beyond the fields that are secrets by their name alone."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import Any

import yaml
from botocore.model import Shape

from foreshow.adapters.aws.channel import values
from foreshow.adapters.aws.model.fields import Fields
from foreshow.adapters.aws.params import Call
from foreshow.adapters.aws.redaction import secrets
from foreshow.adapters.aws.redaction.readable import Path, is_withheld

# Secrets under a name that says nothing of that.
_SECRETS = {
    "apigateway:CreateApiKey": "value",
    "apigateway:ImportApiKeys": "body",
    "cloudfront": "HeaderValue",
    "elbv2": "HttpHeaderConfig.Values",
}
_LABELS = ("ParameterKey", "OptionName", "Name", "name")
_TYPED = ("S", "SS", "N", "NS", "StringValue")
# These say what a call acts on, and its effects show them anyway.
_NAMING = re.compile(r"(name|id|arn|key|prefix|copysource|description)s?$|^tag", re.IGNORECASE)


def withheld(call: Call, params: Fields, is_id: Callable[[str], bool]) -> dict[Path, str]:
    """Find the values that a read would mask or that hold a secret.

    Return each as an approver may see it, by its path.
    """
    found: dict[Path, str] = {}
    unechoed = _no_echo(params.get("TemplateBody"))

    def visit(value: Any, shape: Shape, path: Path, is_secret: bool) -> None:
        if is_secret or shape.type_name not in ("string", "blob") or (isinstance(value, str) and is_id(value)):
            return
        names = [each for each in path if isinstance(each, str)]
        label = _label(params, path)
        is_masked = is_withheld(call.service, path) or names[-1] == "ParameterValue"
        hidden = _SECRETS.get(call.name) or _SECRETS.get(call.service)
        if (
            (hidden and f".{'.'.join(names)}".endswith(f".{hidden}"))
            or label in unechoed
            or secrets.is_secret_name(label or (names[-1] if is_masked else ""))
            or (is_masked and _follows_a_secret_flag(params, path))
        ):
            found[path] = values.SEALED
        elif is_masked:
            text = value if isinstance(value, str) else values.to_bytes(value).decode(errors="replace")
            found[path] = secrets.in_text(text)
        elif shape.type_name == "string" and not (_NAMING.search(names[-1]) or _NAMING.match(names[0])):
            shown = secrets.in_policy(value) if '"Statement"' in value else secrets.in_text(value)
            if shown != value:
                found[path] = shown

    if call.shape:
        values.mapped(params, call.shape, visit)
    return found


def for_approver(shown: Mapping[Path, str]) -> dict[str, str]:
    return {".".join(map(str, path)): text for path, text in shown.items() if text != values.SEALED}


def _label(params: Fields, path: Path) -> str:
    """Return the name in a pair such as `{"ParameterKey": "DBPass", "ParameterValue": ...}`."""
    if attribute := _attribute(path):
        return attribute
    if path[-1] not in ("Value", "value", "ParameterValue"):
        return ""
    pair: Any = reduce(getitem, path[:-1], params)  # type: ignore[arg-type]
    return next((str(pair[each]) for each in _LABELS if each in pair), "")


def _attribute(path: Path) -> str:
    """Return the name of a typed value, as in DynamoDB's `{"password": {"S": ...}}`. An item's key has to be shown."""
    names = [each for each in path if isinstance(each, str)]
    if names[-1] not in _TYPED or "Key" in names:
        return ""
    return next((each for each in reversed(names) if each not in (*_TYPED, "L", "M", "Value")), "")


def _follows_a_secret_flag(params: Fields, path: Path) -> bool:
    """Whether the value follows a flag that names a secret, as in the command `["login", "--password", "x"]`."""
    *parent, place = path
    if not isinstance(place, int) or not place:
        return False
    flag = str(reduce(getitem, (*parent, place - 1), params))  # type: ignore[arg-type]
    return flag.startswith("-") and secrets.is_secret_name(flag)


def without_secret_defaults(template: str) -> str:
    """Mask the default of each parameter that a stack's template marks as secret."""
    for default in _no_echo(template).values():
        if default:
            template = re.sub(rf"(Default[\"']?\s*:\s*[\"']?){re.escape(default)}", rf"\1{values.SEALED}", template)
    return template


def _no_echo(template: object) -> dict[str, str]:
    """Return the parameters that a stack's template marks as secret, each with its default."""
    if isinstance(template, str) and "NoEcho" in template:
        with suppress(yaml.YAMLError, KeyError, TypeError, AttributeError, RecursionError):
            declared = yaml.load(template.expandtabs(), yaml.BaseLoader)["Parameters"]
            secret = (name for name, each in declared.items() if each.get("NoEcho", "").lower() == "true")
            return {name: str(declared[name].get("Default", "")) for name in secret}
    return {}
