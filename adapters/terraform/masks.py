"""Masking secrets by Terraform's marks, by their values, and by the names of settings."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from foreshow.adapters.kit import Json

MASK = "(sensitive)"
PENDING = "(known after apply)"
INDEX = re.compile(r'\[(?:\d+|"(?:[^"\\]|\\.)*")\]')  # in an address

_SHORTEST = 4  # a shorter secret is masked only where it is a whole value
_SECRET_NAME = re.compile(
    r"(.*[_-])?(password|passwd|passphrase|secret|token|credentials?|(private|secret|api|access)_?key(_pem)?"
    r"|secret_string|connection_string|user_data(_base64)?)",
    re.IGNORECASE,
)
_LOGIN = re.compile(r"(?<=://)([^/\s:@]*):[^/\s@]+@")


class Masks:
    def __init__(self, secrets: Iterable[Any] = ()) -> None:
        """`secrets` are JSON values. Terraform does not mark every copy of one."""
        every = [part for each in secrets for part in _parts(each)]
        self._texts = {each for each in every if isinstance(each, str)}
        self._texts |= {str(each) for each in every if type(each) in (int, float) and len(str(each)) >= _SHORTEST}
        self._texts -= {""}
        self._wholes = {json.dumps(each, sort_keys=True) for each in every if each and isinstance(each, dict)}

    @cached_property
    def _pattern(self) -> re.Pattern[str] | None:
        spelt = {form for each in self._texts if len(each) >= _SHORTEST for form in (each, json.dumps(each)[1:-1])}
        return re.compile("|".join(map(re.escape, sorted(spelt, key=len, reverse=True)))) if spelt else None

    def text(self, text: str) -> str:
        text = self._pattern.sub(MASK, text) if self._pattern else text
        return _LOGIN.sub(rf"\1:{MASK}@", text).encode(errors="replace").decode()

    def address(self, address: str) -> str:
        """Mask the keys in a resource's address. The rest are names in the sources, which no value can reach."""
        return INDEX.sub(lambda found: self.text(found[0]), address).encode(errors="replace").decode()

    def value(self, value: Any, marks: Any = False, pending: Any = False, name: str = "") -> Json:
        """Return a value that can be shown and signed. `marks` and `pending` have its shape, with true at places."""
        if pending is True:
            return PENDING
        if value is not None and (marks is True or (value and isinstance(value, str) and is_secret(name))):
            return MASK
        if isinstance(value, dict):
            if self._wholes and json.dumps(value, sort_keys=True) in self._wholes:
                return MASK
            keys = {**value, **{key: None for key, each in _inner(pending).items() if each is True}}
            # A program's variables often hold secrets, and no provider marks them.
            inner = dict.fromkeys(value, True) if name == "variables" else _inner(marks)
            return {self.text(e): self.value(value.get(e), inner.get(e), _inner(pending).get(e), e) for e in keys}
        if isinstance(value, list):
            marked, unknown = _inner(marks), _inner(pending)
            return [self.value(each, marked.get(n), unknown.get(n), name) for n, each in enumerate(value)]
        if value is None or isinstance(value, bool):
            return value
        if str(value) in self._texts:
            return MASK
        return value if isinstance(value, int) and abs(value) < 2**53 else self.text(str(value))


def is_secret(name: str) -> bool:
    return bool(_SECRET_NAME.fullmatch(name))


def marked(value: Any, marks: Any) -> Iterator[Any]:
    """Yield each part of a value that is marked as sensitive."""
    if marks is True:
        yield value
    elif marks:
        parts = _inner(value)
        for key, each in _inner(marks).items():
            yield from marked(parts.get(key), each)


def _inner(value: Any) -> dict[Any, Any]:
    return value if isinstance(value, dict) else dict(enumerate(value)) if isinstance(value, list) else {}


def _parts(value: Any) -> Iterator[Any]:
    yield value
    for each in _inner(value).values():
        yield from _parts(each)
