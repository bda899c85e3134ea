"""Reading arguments as clients and models send them, by the schema of the model that takes them.

Some clients send a list, an object or a number as JSON text, and models fill the fields that they do not use with "".
This runs once, where a request comes in. A stored intent, an undo and a value from an earlier step are taken exactly.
"""

import re
from functools import lru_cache
from typing import Any

from pydantic import AliasChoices, BaseModel

from foreshow.contracts.base import limits
from foreshow.contracts.base.errors import FieldError, Refusal, malformed
from foreshow.contracts.base.json_input import read_json, unfenced, values_in
from foreshow.contracts.base.shapes import Shape

_SCALAR = re.compile(r"true|false|null|-?(0|[1-9][0-9]{0,30})(\.[0-9]{1,30})?")
_MEANT_AS_JSON = re.compile(r"""[\[{]\s*["'{]""")  # this must not match a name such as [Gmail]/Sent


class Arguments:
    """Normalises one request's arguments. Use one instance throughout, since it tracks the limit on JSON values."""

    def __init__(self) -> None:
        self._room = limits.JSON_VALUES

    def as_meant(self, model: type[BaseModel], given: Any, path: str = "") -> Any:
        """Decode values that were sent as JSON text, and drop empty fields. The result is not yet validated."""
        return self._read(given, _shape_of(model), path)[0]

    def _read(self, value: Any, shape: Shape, path: str) -> tuple[Any, bool]:
        """Normalise one value, and say whether it is empty.

        A value is empty if it is null, blank text, or a list or object that holds only empty values. `[]` and `{}` do
        not count as empty, and nor does "" in a field that declares `min_length=0`.
        """
        if shape.is_free:
            return value, value is None
        if isinstance(value, str):
            value = self._decoded(value, shape, path)
        if isinstance(value, float) and value.is_integer() and shape.types == {"integer"}:
            value = int(value)
        if isinstance(value, list):
            items = [self._read(each, shape.item, f"{path}.{place}") for place, each in enumerate(value)]
            return [each for each, _ in items], bool(items) and all(is_empty for _, is_empty in items)
        if isinstance(value, dict) and "from_step" not in value:
            # A single object is accepted in place of a list of objects.
            return self._fields(value, shape if "object" in shape.types else shape.item, path)
        return value, value is None or (isinstance(value, str) and not value.strip() and not shape.takes_blanks)

    def _fields(self, given: dict[str, Any], shape: Shape, path: str) -> tuple[dict[str, Any], bool]:
        meant = {}
        for key, value in given.items():
            found, is_empty = self._read(value, shape.fields.get(key, shape.other), f"{path}.{key}".lstrip("."))
            if not (is_empty and key in shape.fields) or value is None:
                meant[key] = found
        return meant, bool(given and shape.fields) and all(each is None for each in meant.values())

    def _decoded(self, given: str, shape: Shape, path: str) -> Any:
        if "string" in shape.types and shape.types != {"string", "array"}:
            return given
        text = unfenced(given).strip()
        if "string" in shape.types and not text.startswith("["):
            return given
        if not (_SCALAR.fullmatch(text) or (text.startswith(("[", "{")) and shape.types & {"array", "object"})):
            return given
        try:
            value = read_json(text.encode(), self._room)
        except Refusal as refusal:
            if refusal.code == "malformed" and _MEANT_AS_JSON.match(text):
                raise malformed(FieldError(field=path, message=f"was sent as text. {refusal}")) from None
            if refusal.code == "malformed":
                return given
            raise Refusal("too_large", f"The JSON has over {limits.JSON_VALUES:,} values. Split it up.") from None
        self._room -= values_in(text)
        is_lone_item = "array" in shape.types and not isinstance(value, list | dict | None)
        return given if is_lone_item else value


@lru_cache(256)
def _shape_of(model: type[BaseModel]) -> Shape:
    shape = Shape.of(model.model_json_schema())
    for field in model.model_fields.values():  # a schema has only the first of a field's names
        if isinstance(field.validation_alias, AliasChoices):
            first, *others = map(str, field.validation_alias.choices)
            shape.fields.update(dict.fromkeys(others, shape.fields[first]) if first in shape.fields else {})
    return shape
