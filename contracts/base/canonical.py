"""Models as JSON, canonical JSON (RFC 8785), and digests."""

import hashlib
import re
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import cache
from typing import Any

import orjson
import rfc8785
from pydantic_core import to_jsonable_python

from foreshow.contracts.base.model import Model

_LATE_IN_A_KEY = re.compile(rb'[\xee\xef](?:[^"\\\xee\xef]|\\.)*+":')
_LONG = 1_000  # items
_ASK_FOR_THE_REST = orjson.OPT_PASSTHROUGH_DATETIME | orjson.OPT_PASSTHROUGH_DATACLASS


def as_json(model: Model) -> bytes:
    """Encode a model as pydantic does. For a large plan, this takes a fraction of the time."""
    try:
        return orjson.dumps(model, _as_plain_data, _ASK_FOR_THE_REST)
    except TypeError:
        return model.__pydantic_serializer__.to_json(model)


def canonical(value: Model | Any) -> bytes:
    """Encode the value as canonical JSON (RFC 8785), so that equal values have equal digests."""
    if not isinstance(value, Model):
        return rfc8785.dumps(value)
    return _of_models(value)


def canonical_pieces(value: Model | Any) -> Iterator[bytes]:
    """Yield a model's canonical JSON in pieces, so that one with very long tuples is never held whole."""
    if not _is_long(value):
        yield _of_models(value)
    elif isinstance(value, Model):
        for place, (name, each) in enumerate(sorted(_as_plain_data(value).items())):
            yield b'%b"%b":' % (b"," if place else b"{", name.encode())
            yield from canonical_pieces(each)
        yield b"}"
    else:
        for place, each in enumerate(value):
            yield b"," if place else b"["
            yield from [_of_models(each)] if len(value) > _LONG else canonical_pieces(each)
        yield b"]"


def _is_long(value: Any) -> bool:
    if isinstance(value, tuple):
        return len(value) > _LONG or any(map(_is_long, value))
    return bool(_omissions(value.__class__)) and any(_is_long(e) for e in vars(value).values() if isinstance(e, tuple))


def _of_models(value: Any) -> bytes:
    # A model holds no floats and no huge integers. orjson then gives the same bytes many times faster,
    # unless a key has a character from U+E000 to U+FFFF: those alone sort differently in UTF-16.
    try:
        text = orjson.dumps(value, _as_plain_data, _ASK_FOR_THE_REST | orjson.OPT_SORT_KEYS)
    except TypeError:
        text = orjson.dumps(to_jsonable_python(value, by_alias=False), option=orjson.OPT_SORT_KEYS)
    unsure = (b"\xee" in text or b"\xef" in text) and _LATE_IN_A_KEY.search(text)
    return rfc8785.dumps(to_jsonable_python(value, by_alias=False)) if unsure else text


def digest(data: bytes) -> str:
    return "sha256:" + hashlib.sha256(data).hexdigest()


def _as_plain_data(value: Any) -> Any:
    """Let orjson read a model's fields in place, with no copy. Raises `TypeError` for what only pydantic can encode."""
    kind: type = type(value)
    if (count := _plain_fields(kind)) and len(fields := value.__dict__) == count:
        return fields
    if (omissions := _omissions(kind)) and len(fields := value.__dict__) == len(omissions):
        return {name: each for name, each in fields.items() if not ((omits := omissions[name]) and omits(each))}
    if isinstance(value, datetime):
        return to_jsonable_python(value)
    raise TypeError


@cache
def _plain_fields(kind: type) -> int:
    """Count the fields of one of our own models whose JSON always has them all. Give 0 for any other class."""
    return 0 if any(_omissions(kind).values()) else len(_omissions(kind))


@cache
def _omissions(kind: type) -> dict[str, Callable[[Any], bool] | None]:
    """For each field of one of our own models, give the test by which it is left out, if it has one."""
    if not (issubclass(kind, Model) and kind.__module__.startswith("foreshow.contracts.")):
        return {}
    return {name: each.exclude_if for name, each in kind.model_fields.items()}
