"""One byte string for one value (RFC 8785), and its digest."""

import hashlib
import json
import re
from typing import Any

import rfc8785

from foreshow.contracts.model import Model

# UTF-8 for U+E000 to U+FFFF: the only characters that sort differently in UTF-16.
_SORTS_DIFFERENTLY = re.compile(rb"[\xee\xef]")


def canonical(value: Model | Any) -> bytes:
    if not isinstance(value, Model):
        return rfc8785.dumps(value)
    # A model holds no floats and no huge integers. The standard library then gives the same
    # bytes several times faster, which matters for a plan of 10,000 effects.
    data = value.model_dump(mode="json")
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":"), sort_keys=True).encode()
    return rfc8785.dumps(data) if _SORTS_DIFFERENTLY.search(text) else text


def digest(data: bytes) -> str:
    return "sha256:" + hashlib.sha256(data).hexdigest()
