"""MCP's messages, in the versions with a handshake (up to 2025-11-25) and in the one without (2026-07-28)."""

import json
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import version
from typing import Any

from foreshow.adapters.kit import Refused, Unreachable, brief, in_quotes

Fields = dict[str, Any]

STATELESS = "2026-07-28"
_CLIENT = {"name": "Foreshow", "version": version("foreshow")}
# No capability is offered, so a server may not ask for input, a model's help or the roots.
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": _CLIENT}
_META = {"protocolVersion": STATELESS, "clientCapabilities": {}, "clientInfo": _CLIENT}
ENVELOPE = {"_meta": {f"io.modelcontextprotocol/{name}": value for name, value in _META.items()}}
_INTERNAL_ERROR = -32603
TOOL_ERROR = "The server answered with an error"


def fields(value: object) -> Fields:
    return value if isinstance(value, dict) else {}


def parsed(text: str | bytes) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return None


def texts(result: Fields) -> Iterator[str]:
    content = result.get("content")
    for block in map(fields, content if isinstance(content, list) else ()):
        if isinstance(text := block.get("text", fields(block.get("resource")).get("text")), str):
            yield text


def text_of(result: Fields) -> str:
    said, structured = [*texts(result)], result.get("structuredContent")
    return "\n".join(said) if said or not structured else json.dumps(structured, ensure_ascii=False)


def strings(value: object) -> Iterator[str]:
    """Yield every text in a JSON value, its keys included."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from strings(each)


def excerpt(text: str, most: int = 300) -> str:
    return in_quotes(brief(" ".join(text[: most * 10].split()), most))


def tool_result(response: Fields) -> Fields:
    """Return the result of `tools/call`. Raises `Refused` for an error, or `Unreachable` if the outcome is not known.

    The error repeats the server's words, so mask the response first.
    """
    result, error = response.get("result"), response.get("error")
    if error is not None:
        said = str(fields(error).get("message", error))
        if fields(error).get("code") == _INTERNAL_ERROR:
            raise Unreachable(f"The server failed inside the call, and may have done part of it: {excerpt(said)}.")
        result = {"content": [{"type": "text", "text": said}], "isError": True}
    if not isinstance(result, dict):
        raise Unreachable("The server's answer is not a tool's result.")
    if result.get("resultType", "complete") != "complete":
        raise Unreachable("The server asked to be called again, or for more input. Foreshow sends a call only once.")
    result = {name: result[name] for name in ("content", "structuredContent", "isError") if name in result}
    if result.get("isError"):
        refusal = Refused(f"{TOOL_ERROR}: {excerpt(text_of(result), 1000)}.")
        refusal.answer = result
        raise refusal
    return result
