"""Checks calls and replies against the CSDL in which Microsoft describes Graph, or else against the TypeScript types
that it makes from that. Those lack the actions and the forms of dates. CONTRIBUTING.md says where each goes.
"""

import os
import re
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

from tests.support import ROOT, SAMPLES

FILE = Path(os.environ.get("GRAPH_CSDL") or SAMPLES / "graph" / "cleanMetadata.xml")
_TYPINGS = ROOT / ".venv/graph-types/node_modules/@microsoft/microsoft-graph-types/microsoft-graph.d.ts"
IS_HERE = FILE.exists() or _TYPINGS.exists()
_PLAIN = {"string": "Edm.String", "boolean": "Edm.Boolean", "number": "Edm.Int64"}
_EDM = "{http://docs.oasis-open.org/odata/ns/edm}"
_KINDS = {"Edm.Boolean": bool, "Edm.Int32": int, "Edm.Int64": int}
_FORMS = {"Edm.Date": r"\d{4}-\d\d-\d\d", "Edm.DateTimeOffset": r"\d{4}-\d\d-\d\dT[\d:.]+Z"}
_ACTIONS = "accept createUploadSession decline getMailTips getSchedule move permanentDelete send sendMail".split()
_ACTIONS += ["tentativelyAccept"]
_ROOTS = {"me": "graph.user", "users": "Collection(graph.user)", "groups": "Collection(graph.group)"}


@cache
def _schema():
    if not FILE.exists():
        return _from_typings(), {}
    schemas = ElementTree.parse(FILE).iter(f"{_EDM}Schema")
    graph = next(each for each in schemas if each.get("Namespace") == "microsoft.graph")
    types = {f"graph.{each.get('Name')}": each for each in graph if each.tag.endswith("Type")}
    return types, {(each[0].get("Type"), each.get("Name")): each for each in graph.iter(f"{_EDM}Action") if len(each)}


def _from_typings():
    def named(kind):
        kind = kind.removeprefix("NullableOption<").removesuffix(">")
        if kind.endswith("[]"):
            return f"Collection({named(kind[:-2])})"
        return _PLAIN.get(kind) or f"graph.{kind[0].lower()}{kind[1:]}"

    text, types = _TYPINGS.read_text(), {}
    for name, members in re.findall(r"(?m)^export type (\w+) =([^;]*);", text):
        described = types[named(name)] = ElementTree.Element("EnumType")
        described.extend(ElementTree.Element("Member", Name=each) for each in re.findall(r'"(\w+)"', members))
    for name, base, body in re.findall(r"(?ms)^export interface (\w+)(?:\s+extends (\S+))? \{(\}|.*?^\})", text):
        described = types[named(name)] = ElementTree.Element("EntityType", BaseType=base and named(base))
        fields = re.findall(r"(?m)^    (\w+)\?: (\S+);", body)
        described.extend(ElementTree.Element("Property", Name=each, Type=named(kind)) for each, kind in fields)
    return types


@cache
def _properties(kind):
    described = _schema()[0][kind]
    own = {each.get("Name"): each.get("Type") for each in described if each.tag.endswith("Property")}
    return (_properties(described.get("BaseType")) if described.get("BaseType") else {}) | own


def _inner(kind):
    return kind.removeprefix("Collection(").removesuffix(")")


def faults(call, status, reply):
    """Yields each way in which a call, or its reply, departs from the description."""
    first, *rest = call.path[1:].split("/")
    kind, action = _ROOTS[first], None
    for part in rest:
        if part == "$value" or (part in _ACTIONS and not FILE.exists()):
            return
        if (action := _schema()[1].get((kind, part))) is not None:
            kind = next((each.get("Type") for each in action.iter(f"{_EDM}ReturnType")), None)
        elif kind.startswith("Collection("):
            kind = _inner(kind)
        elif (kind := _properties(kind).get(part)) is None:
            yield f"there is no {part}"
            return
    if action is not None:  # whose parameters the description spells with capitals, and the reference without
        parameters = {each.get("Name").lower(): each.get("Type") for each in action.iter(f"{_EDM}Parameter")}
        for name, value in call.body.items():
            yield from _faults(value, parameters[name.lower()], name) if name.lower() in parameters else [f"no {name}"]
    elif call.body:
        yield from _faults(call.body, _inner(kind), "the request")
    if call.query:
        yield from _option_faults(call.query, _inner(kind))
    if status < 300 and isinstance(reply, dict):
        is_list = kind.startswith("Collection(") and "value" in reply
        yield from _faults(reply["value"] if is_list else reply, kind if is_list else _inner(kind), "the reply")


def _option_faults(query, kind):
    names = [*query.get("$select", "").split(","), *query.get("$orderby", "").split()[:1]]
    names += [query.get("$expand", "").partition("(")[0]]
    names += re.findall(
        r"(?:^|and |or |contains\()([\w/]+)(?: eq| ge| lt|,|/any)", re.sub("'[^']*'", "", query.get("$filter", ""))
    )
    for path in filter(None, names):
        held = "graph.user" if kind == "graph.directoryObject" else kind  # a list of members takes their fields
        for part in path.split("/"):
            if (held := _properties(held).get(part)) is None:
                yield f"{kind} has no {path}"
                break


def _faults(value, kind, place):
    if value is None:
        return
    if kind.startswith("Collection("):
        for each in value if isinstance(value, list) else ():
            yield from _faults(each, _inner(kind), place)
        is_sound = isinstance(value, list)
    elif kind.startswith("Edm."):
        is_sound = type(value) is _KINDS.get(kind, str) and re.fullmatch(_FORMS.get(kind, "(?s).*"), str(value))
    elif (described := _schema()[0][kind]).tag.endswith("EnumType"):
        is_sound = {*value.split(", ")} <= {each.get("Name") for each in described}
    elif is_sound := isinstance(value, dict):
        known = _properties(value.get("@odata.type", kind).removeprefix("#microsoft."))
        for name in (each for each in value if each[0] != "@"):
            yield from (
                _faults(value[name], known[name], f"{place}.{name}") if name in known else [f"{kind} has no {name}"]
            )
    if not is_sound:
        yield f"{place} is no {kind}: {value!r}"
