"""Setting moto up for any operation, and recording all that can be read of it. None of this uses a recipe."""

import json
import subprocess
import sys
import urllib.request
from contextlib import suppress
from functools import cache
from itertools import count
from typing import Any
from urllib.parse import urlsplit

from botocore import xform_name
from botocore.exceptions import BotoCoreError, ClientError
from botocore.model import Shape
from botocore.parsers import ResponseParserError

from foreshow.adapters.aws.channel import catalogue, values
from foreshow.adapters.aws.derived import examples, verbs
from foreshow.adapters.aws.derived.names import Noun, key, words
from foreshow.adapters.aws.derived.outcome import leaves
from foreshow.adapters.aws.derived.replies import element, members
from foreshow.demo import aws_server

FAILURES = (BotoCoreError, ClientError, ResponseParserError)

_LISTING = """
import json, botocore.session
from botocore import xform_name
from moto.backends import get_backend, list_of_moto_modules
from moto.core.utils import service_name_from_moto_package_name
session, found = botocore.session.Session(), []
for module in list_of_moto_modules():
    try:
        service = service_name_from_moto_package_name(module)
        backend, names = get_backend(module).backend, session.get_service_model(service).operation_names
    except Exception:
        continue
    found += [f"{service}:{name}" for name in names if hasattr(backend, xform_name(name))]
print(json.dumps(sorted(set(found))))
"""
_TRUST = {"Effect": "Allow", "Principal": {"Service": "lambda.amazonaws.com"}, "Action": "sts:AssumeRole"}


@cache
def implemented() -> list[str]:
    """Return the operations that moto has, counted as moto counts them. Batch's jobs would need Docker."""
    said = subprocess.run([sys.executable, "-c", _LISTING], capture_output=True, check=True, text=True).stdout
    return [each for each in json.loads(said) if each != "batch:SubmitJob"]


class Scene:
    """An empty moto, to which the resources that one call needs are added."""

    def __init__(self, port: int, name: str) -> None:
        urllib.request.urlopen(f"http://127.0.0.1:{port}/moto-api/reset", b"").close()
        self.port, (self.service, self.operation) = port, name.split(":")
        self.made: dict[Noun, dict[str, Any]] = {}  # each resource's names, by its noun
        self._numbers = count(1)
        role = {"RoleName": "copy", "AssumeRolePolicyDocument": json.dumps({"Statement": [_TRUST]})}
        _client("iam", port).create_role(**role)
        self.params = self._params(self.operation, 0)

    def call(self, operation: str, params: dict[str, Any]) -> dict[str, Any]:
        asked = values.for_botocore(params, catalogue.operation(self.service, operation).input_shape)
        reply: dict[str, Any] = getattr(_client(self.service, self.port), xform_name(operation))(**asked)
        return {name: each for name, each in reply.items() if name != "ResponseMetadata"}

    def record(self, more: dict[str, Any]) -> set[tuple[str, str]]:
        """Return each field and value of every read that the scene's names, and `more`, can fill."""
        nouns = {word for noun in self.made for word in noun} | {*words(self.operation)[1:], "tag"}
        found: set[tuple[str, str]] = set()
        inner = {path[-1]: each for path, each in leaves(self.params) if isinstance(each, str)}
        reads = (each.partition(":")[2] for each in implemented() if each.startswith(f"{self.service}:"))
        for read in (e for e in reads if catalogue.only_reads(self.service, e) and nouns & {*words(e)}):
            shape = catalogue.operation(self.service, read).input_shape
            for noun in [*self.made] or [()]:
                known = {name: e for each in self.made.values() for name, e in each.items()} | self.made.get(noun, {})
                params = {
                    name: _as(e, _named(name, inner | known | more | self.params, noun))
                    for name, e in members(shape).items()
                    if name in shape.required_members
                }
                with suppress(*FAILURES):
                    if None not in params.values():
                        said = leaves(self.call(read, params))
                        found |= {
                            (".".join(path), str(e))
                            for path, e in said
                            if not hasattr(e, "tzinfo") and not hasattr(e, "read")
                        }
        return found

    def _params(self, operation: str, depth: int) -> dict[str, Any]:
        says, shape = verbs.parse(operation), catalogue.operation(self.service, operation).input_shape
        is_making = says.deed == "create" or bool(depth)
        params: dict[str, Any] = {}
        for name, member in members(shape).items():
            found, kind, is_required = key(name), element(member), name in shape.required_members
            is_own = found.is_of(says.noun) or found.is_bare
            is_first = not any(key(each).is_of(says.noun) or key(each).is_bare for each in params)
            is_text = kind.type_name == "string" and not kind.enum and not member.metadata.get("idempotencyToken")
            if is_text and is_own and is_making and found.stem[:1] != ("source",) and found.mark != "arn":
                if is_required or (found.mark == "name" and is_first):
                    params[name] = _as(member, f"thing-{next(self._numbers)}".ljust(kind.metadata.get("min", 0), "x"))
            elif (
                is_text
                and (is_required or (is_own and is_first and not is_making))
                and (value := self._existing(name, says, depth))
            ):
                params[name] = _as(member, value)
            elif is_required and found.is_bare and says.noun == ("tag",):
                raise LookupError("There is nothing to tag.")
            elif name.lower() in ("tags", "taglist") and (depth or says.deed == "tag"):
                params[name] = _tags(member, "team" if depth else "tier")
            elif is_required:
                params[name] = ["team"] if "tag" in words(name) and is_text else examples.made_up(name, member)
        if says.deed in ("update", "put") and not depth:
            plain = (e for e, m in members(shape).items() if e not in params and _is_setting(e, m))
            if name := next(plain, ""):
                member = shape.members[name]
                params[name] = {"boolean": True, "integer": max(member.metadata.get("min", 0), 2)}.get(
                    member.type_name
                ) or (member.enum[-1] if member.enum else "changed")
        return params

    def _existing(self, name: str, says: verbs.Name, depth: int) -> Any:
        """Return a name of the resource that a parameter refers to, which is created first."""
        found = key(name)
        own = [says.noun[:end] for end in range(len(says.noun), 0, -1)]
        nouns = [*own, says.holder] if found.is_bare else [*(e for e in own if found.is_of(e)), found.stem]
        if found.is_bare and says.noun == ("tag",):
            creating = (
                verbs.parse(e.partition(":")[2]) for e in implemented() if e.startswith(f"{self.service}:Create")
            )
            nouns = [says.holder, *sorted((each.noun for each in creating if each.deed == "create"), key=len)[:4]]
        for noun in (each for each in nouns if each and depth < 3):
            makers = (e for e in examples.makers(self.service, noun) if f"{self.service}:{e}" in implemented())
            if noun not in self.made and (maker := next(makers, None)):
                with suppress(*FAILURES):
                    params = self._params(maker, depth + 1)
                    said = sorted(leaves({**params, **self.call(maker, params)}), key=lambda each: -len(each[0]))
                    self.made[noun] = {path[-1]: e for path, e in said if isinstance(e, str) and key(path[-1]).mark} | {
                        n: e for n, e in params.items() if key(n).is_of(noun) and isinstance(e, str)
                    }
            if value := _named(name, self.made.get(noun, {}), noun):
                return value
        return None


def _named(name: str, known: dict[str, Any], noun: Noun) -> Any:
    wanted = key(name)
    is_own = wanted.is_bare or wanted.is_of(noun)
    alike = [e for e in known if key(e) == wanted] or [
        e for e in known if is_own and key(e).names(noun) and wanted.mark in ("", key(e).mark)
    ]
    return known[alike[0]] if alike else None


def _as(shape: Shape, value: Any) -> Any:
    return [value] if shape.type_name == "list" and value is not None and not isinstance(value, list) else value


def _tags(shape: Shape, name: str) -> Any:
    if shape.type_name != "list":
        return {name: "blue"}
    return [dict(zip(members(shape.member), (name, "blue"), strict=False)) if members(shape.member) else name]


def _is_setting(name: str, shape: Shape) -> bool:
    is_plain = shape.type_name in ("boolean", "integer") or getattr(shape, "enum", None)
    return (bool(is_plain) or name.lower() in ("description", "comment")) and name != "DryRun"


@cache
def _client(service: str, port: int) -> Any:
    def stay(request: Any, **_: Any) -> None:  # some services put a name in front of the host
        request.url = urlsplit(request.url)._replace(netloc=f"127.0.0.1:{port}").geturl()

    client = aws_server.client(service, port, session=_session())
    client.meta.events.register_first("request-created", stay)
    return client


@cache
def _session() -> Any:
    session = aws_server.new_session()
    session.register_component("data_loader", catalogue.LOADER)
    return session
