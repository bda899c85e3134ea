"""Take one entry out of a policy's text, and leave every other line as it is."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import tomlkit

from foreshow.contracts.base.errors import Refusal
from foreshow.contracts.policy import file
from foreshow.contracts.policy.model import Entry

_HEADER = re.compile(r"""\s*\[\[?\s*["']?([\w-]+)["']?\s*(\.[^\]]*)?\]\]?\s*(#.*)?$""")


def without(text: str, table: str, entry: Entry, remark: str) -> str:
    """Turn the entry's lines into comments, under `remark`. The result is checked to differ in that entry alone."""
    policy = file.parse(text, None).policy
    entries = getattr(policy, table)
    wanted = {**dict(policy), table: tuple(each for each in entries if each != entry)}
    for candidate in _candidates(text, table, entries.index(entry), remark):
        with suppress(Refusal):
            found = file.parse(candidate, None).policy
            if all(getattr(found, name) == wanted[name] for name in type(policy).model_fields):
                return candidate
    raise Refusal("wrong_status", f"“{entry.name}” is written in a way that cannot be edited here. Remove it by hand.")


def _candidates(text: str, table: str, place: int, remark: str) -> Iterator[str]:
    lines = text.split("\n")
    headers = [(number, found) for number, line in enumerate(lines) if (found := _HEADER.match(line))]
    tops = [(number, found[1].lower()) for number, found in headers if not found[2]]
    for start in [number for number, name in tops if name == table][place : place + 1]:
        end = next((number for number, _ in tops if number > start), len(lines))
        while not lines[end - 1].strip() or lines[end - 1].lstrip().startswith("#"):
            end -= 1  # these lines introduce the next entry
        ended = [f"# {line}" if line.strip() else line for line in lines[start:end]]
        yield "\n".join([*lines[:start], f"# {remark}", *ended, *lines[end:]])
    # The entries can also be written as one array, such as `forbid = [{...}, {...}]`.
    document: Any = tomlkit.parse(text)
    del document[next(key for key in document if key.strip().lower() == table)][place]
    yield tomlkit.dumps(document)
