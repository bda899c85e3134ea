"""Turning the options of an `aws SERVICE OPERATION` command into the call's parameters, by botocore's model."""

import base64
import json
from typing import Any

from botocore import xform_name
from botocore.model import Shape

from foreshow.adapters.aws.channel import catalogue
from foreshow.contracts.base.errors import choices
from foreshow.contracts.base.text import brief
from foreshow.ui.aws import shorthand
from foreshow.ui.aws.calls import Call, Fields
from foreshow.ui.aws.command_line import Line

Options = dict[str, list[str]]

# The CLI renames parameters whose names clash with its own options.
_RENAMED = {"notification-endpoint": "Endpoint", "kubernetes-version": "version", "reboot": "no-no-reboot"}
_PROTOCOL_NUMBERS = {"all": "-1"}


def call_of(line: Line) -> tuple[Call, str | None]:
    """Return the call, and the cursor of the page that it asks for. Raises ValueError, with what to do instead."""
    service = catalogue.service_named(line.service)
    if line.command in ("wait", "help"):
        raise ValueError(f"asks for `{line.command}`, which only the CLI itself has. Give a single call")
    operation = catalogue.operation_named(service, line.command)
    shape, options = catalogue.operation(service, operation).input_shape, _options(line.words)
    members: dict[str, Shape] = shape.members if shape else {}
    names = {catalogue.fold(name): name for name in members}
    params = _json(_one("cli-input-json", options.pop("cli-input-json", ["{}"])), "cli-input-json")
    if not isinstance(params, dict):
        raise ValueError("--cli-input-json should be an object")
    cursor = _one("starting-token", options.pop("starting-token", [""])) or None
    if limit := catalogue.paging(service, operation).get("limit_key"):
        options = {limit if name in ("max-items", "page-size") else name: each for name, each in options.items()}
    params |= _ec2_conveniences(operation, options, params) if service == "ec2" else {}
    is_raw = line.settings.get("cli-binary-format") == "raw-in-base64-out"
    for option, words in options.items():
        folded = catalogue.fold(option if catalogue.fold(option) in names else _RENAMED.get(option, option))
        is_negated = folded not in names and folded.startswith("no")
        if (name := names.get(folded[2:] if is_negated else folded)) is None or (is_negated and words):
            known = [f"--{xform_name(each, '-')}" for each in members]
            raise ValueError(f"has --{brief(option)}, which {operation} does not take. {choices(f'--{option}', known)}")
        try:
            params[name] = _value(words, members[name], not is_negated, is_raw)
        except ValueError as error:
            raise ValueError(f"--{option} {error}") from None
    return Call(service, operation, params, line.settings.get("region")), cursor


def _options(words: list[str]) -> Options:
    options, current = Options(), None
    for word in words:
        if word.startswith("--"):
            if word[2:] in options:
                raise ValueError(f"has {brief(word)} twice. Give it once, followed by all of its values")
            current = options[word[2:]] = []
        elif current is None:
            raise ValueError(f"has {brief(word)!r} with no option before it. Put its option first")
        else:
            current.append(word)
    return options


def _one(option: str, words: list[str]) -> str:
    if len(words) != 1:
        raise ValueError(f"{option and f'--{option} '}takes one value. Put a value with spaces in quotes")
    return words[0]


def _json(text: str, option: str = "") -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise ValueError(f"{option and f'--{option} '}is not valid JSON. Put it in single quotes") from None


def _value(words: list[str], shape: Shape, is_on: bool, is_raw: bool) -> Any:
    kind = shape.type_name
    if shape.serialization.get("streaming"):
        raise ValueError("names a file, and Foreshow reads none. Use aws_call, which takes the contents")
    is_wrapper = kind == "structure" and [*shape.members] == ["Value"]  # as EC2's attributes are
    if not words and (kind == "boolean" or (is_wrapper and shape.members["Value"].type_name == "boolean")):
        return {"Value": is_on} if is_wrapper else is_on
    if not is_on:
        raise ValueError("is not a switch. Give the option itself, with a value")
    if kind == "list" and not (len(words) == 1 and words[0].lstrip().startswith("[")):
        return [_value([each], shape.member, True, is_raw) for each in words]
    text = _one("", words)
    if kind not in ("structure", "map", "list"):
        return _fitted(text, shape, is_raw)
    if text.lstrip().startswith(("{", "[")) or getattr(shape, "is_document_type", False):
        return _fitted(_json(text), shape, is_raw)
    return _fitted({"Value": text} if is_wrapper and "=" not in text else shorthand.parse(text), shape, is_raw)


def _fitted(value: Any, shape: Shape, is_raw: bool) -> Any:
    """Give text the type that its shape has. What does not fit is left for the daemon's check, which explains it."""
    kind = shape.type_name
    if kind == "list":
        return [_fitted(each, shape.member, is_raw) for each in (value if isinstance(value, list) else [value])]
    if isinstance(value, dict) and kind == "map":
        return {key: _fitted(each, shape.value, is_raw) for key, each in value.items()}
    if isinstance(value, dict) and kind == "structure":
        return {k: _fitted(each, shape.members[k], is_raw) if k in shape.members else each for k, each in value.items()}
    if isinstance(value, str) and kind == "blob" and not is_raw:
        try:
            base64.b64decode(value, validate=True)
        except ValueError:
            raise ValueError("should be in base64. For text, add --cli-binary-format raw-in-base64-out") from None
        return {"base64": value}
    return value.lower() if isinstance(value, str) and kind == "boolean" else value


def _ec2_conveniences(operation: str, options: Options, params: Fields) -> Fields:
    """Take out the options that the CLI adds to EC2's own, and return the parameters that they stand for."""

    def taken(option: str, default: str = "") -> str:
        return _one(option, options.pop(option, [default]))

    if operation == "RunInstances" and ("count" in options or "MinCount" not in params) and "min-count" not in options:
        least, _, most = taken("count", "1").partition(":")
        return {"MinCount": least, "MaxCount": most or least}
    if not (operation.endswith(("SecurityGroupIngress", "SecurityGroupEgress")) and "protocol" in options):
        return {}
    protocol, ports = taken("protocol"), taken("port")
    rule: Fields = {"IpProtocol": _PROTOCOL_NUMBERS.get(protocol, protocol)}
    if ports:
        first, _, last = ("-1", "", "") if ports in ("-1", "all") else ports.partition("-")
        rule |= {"FromPort": first, "ToPort": last or first}
    if cidr := taken("cidr"):
        rule["IpRanges"] = [{"CidrIp": cidr}]
    if group := taken("source-group"):
        owner = {"UserId": taken("group-owner")} if "group-owner" in options else {}
        rule["UserIdGroupPairs"] = [{"GroupId" if group.startswith("sg-") else "GroupName": group} | owner]
    return {"IpPermissions": [rule]}
