"""The form for an action's parameters, built from their schema and values, and read back into parameters.

A field that comes back as it was shown keeps its exact value, so that only what the person changed counts as edited.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from typing import Any, Literal

from foreshow.contracts.base.errors import Refusal
from foreshow.contracts.base.json_input import read_json
from foreshow.contracts.base.shapes import Shape
from foreshow.contracts.english.swaps import moment, on_clock, written_like
from foreshow.contracts.plan.edits import OpenStep

Kind = Literal["line", "date", "datetime-local", "choice", "lines", "text", "fixed", "group", "items", "files"]

_LONGEST_LINE, _LONGEST_TEXT, _MOST_ITEMS = 2_000, 200_000, 200
_ORDER = {"text": 1, "group": 2, "items": 2, "files": 3}
_LABELS = {"html": "HTML version", "all": "Reply to all"}
_HINTS = {"html": "Most readers see this version and not the text, so make your changes in both."}
_UNTYPED = Shape([], {})


@dataclass
class Field:
    name: str  # in the form
    key: str  # in its parent
    kind: Kind
    value: Any
    shape: Shape
    shown: str = ""
    hint: str = ""
    choices: Sequence[str] = ()
    parts: list["Field"] = field(default_factory=list)
    is_required: bool = False

    @property
    def is_open(self) -> bool:
        """Whether it is a group that takes names which its schema does not list, as an AWS call's parameters do."""
        return self.kind == "group" and not self.shape.fields

    @property
    def label(self) -> str:
        return label(self.key)

    @property
    def is_main(self) -> bool:
        """Whether it is shown at once, and not folded away with the fields that the step does not use."""
        return self.value is not None or self.is_required or self.kind == "files" or self.key == "cc"


class Form:
    """One step's fields."""

    def __init__(self, name: str, step: OpenStep, params: Mapping[str, Any], zone: tzinfo) -> None:
        self.name, self.step, self._zone = name, step, zone
        self._named_zone = params.get("timezone")
        self._file_names = dict(
            zip(map(repr, _listed((step.params or {}).get("attachments"))), step.files, strict=False)
        )
        self.fields = self._parts(name, Shape.of(step.takes), params)

    def read(self, sent: Mapping[str, str]) -> dict[str, Any]:
        """Give the parameters as the form was sent. A file is sent as `NAME.PLACE.name` and `NAME.PLACE.base64`."""
        return self._group(self.fields, sent)

    def _parts(self, name: str, shape: Shape, given: Mapping[str, Any]) -> list[Field]:
        keys = [*shape.fields, *sorted(given.keys() - shape.fields.keys())]
        parts = [
            self._field(f"{name}.{place}", key, shape.fields.get(key, shape.other), given.get(key))
            for place, key in enumerate(keys)
            if key in given or not shape.fields[key].first("writeOnly")
        ]
        for each in parts:
            each.is_required = each.key in (shape.first("required") or ())
        usable = (each for each in parts if each.value is not None or each.kind != "fixed")
        return sorted(usable, key=lambda each: _ORDER.get(each.kind, 0))

    def _field(self, name: str, key: str, shape: Shape, value: Any) -> Field:
        made = Field(name, key, "fixed", value, shape, hint=str(shape.first("description") or "").replace("`", ""))
        made.hint = made.hint or _HINTS.get(key, "")
        if why := _why_fixed(shape, value):
            made.shown = why
        elif "base64" in shape.item.fields:
            made.kind, made.hint = "files", ""
            names = (self._file_names.get(repr(each)) or each.get("name") or "A file" for each in _listed(value))
            made.parts = [
                Field(f"{name}.{place}", "", "fixed", each, _UNTYPED, str(shown))
                for place, (each, shown) in enumerate(zip(_listed(value), names, strict=True))
            ]
        elif shape.item.fields or (isinstance(value, list) and not all(map(_fits_a_line, value))):
            items = [*_listed(value), *([None] if shape.item.fields else [])]  # the last is for a new one
            made.kind = "items"
            made.parts = [self._field(f"{name}.{n}", f"{n + 1}", shape.item, each) for n, each in enumerate(items)]
        elif isinstance(value, dict) or (value is None and (shape.fields or shape.types == {"object"})):
            made.kind, made.parts = "group", self._parts(name, shape, value or {})
        else:
            self._as_text(made)
        return made

    def _as_text(self, made: Field) -> None:
        shape, value = made.shape, made.value
        if isinstance(value, list) or (value is None and shape.types == {"array"}):
            made.kind, made.shown = "lines", "\n".join(map(_text, value or ()))
            made.hint = f"{made.hint} One on each line.".strip()
        elif isinstance(value, bool) or shape.types == {"boolean"} or shape.first("enum"):
            made.kind, made.shown = "choice", _text(value)
            listed = map(_text, shape.first("enum") or (True, False))
            made.choices = [*dict.fromkeys(("", *listed, made.shown))]
        elif (then := moment(value)) and not value[10:]:
            made.kind, made.shown = "date", value
        elif then:
            made.kind, made.shown = "datetime-local", f"{on_clock(then, self._zone):%Y-%m-%dT%H:%M}"
            zone = self._zone if then.tzinfo else self._named_zone
            made.hint = f"In {zone}." if zone else ""
        else:
            made.shown = _text(value)
            is_long = (shape.first("maxLength") or 0) > _LONGEST_LINE or len(made.shown) > 200
            made.kind = "text" if is_long or re.search("[\r\n]", made.shown) else "line"

    def _group(self, fields: Sequence[Field], sent: Mapping[str, str]) -> dict[str, Any]:
        return {each.key: value for each in fields if (value := self._value(each, sent)) is not None}

    def _value(self, each: Field, sent: Mapping[str, str]) -> Any:
        if f"{each.name}.remove" in sent:
            return None
        if each.kind == "group":
            nulls = {key: None for key, value in (each.value or {}).items() if value is None}
            key, typed = (sent.get(f"{each.name}.{part}", "").strip() for part in ("key", "value"))
            added = {key: _json_or_text(typed)} if each.is_open and key else {}
            return nulls | self._group(each.parts, sent) | added or (None if each.value is None else {})
        if each.kind in ("items", "files"):
            given = _listed(each.value)
            values = [(part, self._value(part, sent)) for part in each.parts]
            nulls_given = {part.name for part in each.parts[: len(given)] if part.value is None}
            stay = {name for name in nulls_given if f"{name}.remove" not in sent}
            kept = [value for part, value in values if value is not None or part.name in stay]
            items = [*kept, *_uploaded(f"{each.name}.new", sent)]
            return each.value if items == given else items
        typed = _plain(sent.get(each.name, each.shown))
        if each.kind == "fixed" or typed == _plain(each.shown):
            return each.value
        return self._typed(each, typed)

    def _typed(self, each: Field, typed: str) -> Any:
        if each.kind == "lines":
            like = next(iter(each.value or ()), None)
            given = {_text(one): one for one in each.value or ()}
            lines = (line for line in typed.split("\n") if line.strip())
            return [given.get(line, _like(like, each.shape.item, line.strip())) for line in lines]
        if not typed.strip():
            return "" if each.shape.takes_blanks else None
        if each.kind == "datetime-local" and (was := moment(each.value)) and was.tzinfo:
            with suppress(ValueError, OverflowError):
                return written_like(was, datetime.fromisoformat(typed), self._zone)
        return typed if each.kind == "text" else _like(each.value, each.shape, typed.strip())


def label(key: str) -> str:
    words = re.sub("(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|_", " ", key)
    return _LABELS.get(key, words[:1].upper() + words[1:])


def _why_fixed(shape: Shape, value: Any) -> str:
    if isinstance(value, dict) and "from_step" in value:
        return f"It comes from the step {value['from_step']}."
    if shape.first("writeOnly"):
        return "A secret, which is not shown."
    too_many = isinstance(value, list | dict) and len(value) > _MOST_ITEMS
    return "Too long to edit here." if too_many or (isinstance(value, str) and len(value) > _LONGEST_TEXT) else ""


def _fits_a_line(value: Any) -> bool:
    text = _text(value)
    return not isinstance(value, dict | list) and bool(text.strip()) and not re.search("[\r\n]", text)


def _json_or_text(typed: str) -> Any:
    """Read the value of a parameter that no schema describes."""
    with suppress(Refusal):
        return read_json(typed.encode())
    return typed


def _uploaded(name: str, sent: Mapping[str, str]) -> Iterator[dict[str, str]]:
    place = 0
    while f"{name}.{place}.name" in sent:
        yield {part: sent.get(f"{name}.{place}.{part}", "") for part in ("name", "base64")}
        place += 1


def _like(old: Any, shape: Shape, typed: str) -> Any:
    """Give typed text the type that the schema asks for, or that the old value had."""
    if isinstance(old, bool) or shape.types == {"boolean"}:
        return {"yes": True, "no": False}.get(typed, typed)
    is_number = isinstance(old, int | float) and "string" not in shape.types
    if (is_number or shape.types == {"integer"}) and re.fullmatch("-?[0-9]{1,15}", typed):
        return int(typed)
    return float(typed) if is_number and re.fullmatch(r"-?[0-9]{1,15}\.[0-9]{1,15}", typed) else typed


def _text(value: Any) -> str:
    return "" if value is None else "yes" if value is True else "no" if value is False else str(value)


def _plain(text: str) -> str:
    """Undo what a browser does to a text that nobody has changed."""
    return re.sub("\r\n?", "\n", text).replace("\0", "\ufffd")


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]
