"""Turning a server's entry in an assistant's config into an account's settings."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import SecretStr

from foreshow.adapters.mcp.secrecy import looks_secret, secret_words
from foreshow.ui.setup.mcp.clients import Entry

_URLS, _HEADERS = ("httpUrl", "url", "serverUrl"), ("headers", "http_headers")
_UNDERSTOOD = {
    *_URLS,
    *_HEADERS,
    "command",
    "args",
    "env",
    "cwd",
    "type",
    "transport",
    "disabled",
    "enabled",
    "description",
}
_UNDERSTOOD |= {"env_vars", "env_http_headers", "bearer_token", "bearer_token_env_var"}
_ONLY, _EXCEPT = ("includeTools", "enabled_tools"), ("excludeTools", "disabled_tools", "disabledTools")


class CannotMove(Exception):
    """The message says why, in words that can follow "since"."""


def settings_of(entry: Entry, client: str) -> dict[str, Any]:
    """Each secret in the result is a `SecretStr`."""
    try:
        given = _expanded({key: value for key, value in entry.given.items() if key in _UNDERSTOOD}, entry, client)
        if "envFile" in entry.given:
            raise CannotMove("it takes its variables from another file")
        return _of_program(given, entry) if given.get("command") else _of_url(given)
    except (TypeError, AttributeError, ValueError):
        raise CannotMove("its entry is not in a known form") from None


def left_out(entry: Entry) -> list[str]:
    """Say which of an entry's keys have no counterpart in an account."""
    keys = [key for key, value in entry.given.items() if key not in {*_UNDERSTOOD, *_ONLY, *_EXCEPT} and value]
    hidden = ["The tools that are turned off stay hidden, until you accept them."] if has_filter(entry) else []
    return [*([f"Not carried over: {', '.join(keys)}."] if keys else []), *hidden]


def has_filter(entry: Entry) -> bool:
    return any(entry.given.get(key) is not None for key in _ONLY) or any(entry.given.get(key) for key in _EXCEPT)


def allows(entry: Entry, tool: str) -> bool:
    """Whether the assistant was allowed to use this tool."""
    lists = {key: each for key in (*_ONLY, *_EXCEPT) if (each := entry.given.get(key)) is not None}
    return all(isinstance(each, list) and (tool in each) == (key in _ONLY) for key, each in lists.items())


def sealed_command(words: Sequence[str]) -> list[str | SecretStr]:
    return [SecretStr(word) if is_secret else word for word, is_secret in zip(words, secret_words(words), strict=True)]


def sealed(values: Mapping[str, Any]) -> dict[str, str | SecretStr]:
    texts = {
        name: str(each).lower() if isinstance(each, bool) else str(each)
        for name, each in values.items()
        if each is not None
    }
    return {name: SecretStr(each) if looks_secret(name, each) else each for name, each in texts.items()}


def _of_program(given: dict[str, Any], entry: Entry) -> dict[str, Any]:
    command, more = given["command"], given.get("args") or []
    if not isinstance(more, list):
        raise TypeError
    is_line = (
        isinstance(command, str) and " " in command and not more and not Path(command).exists() and "\\" not in command
    )
    words = [
        *map(str, [*(shlex.split(command) if is_line else command if isinstance(command, list) else [command]), *more])
    ]
    env = {name: os.environ[name] for name in given.get("env_vars") or () if name in os.environ} | (
        given.get("env") or {}
    )
    if not (cwd := given.get("cwd") or entry.project) and any(re.match(r"\.\.?(/|$)", each) for each in words):
        raise CannotMove("it has a relative path, which depends on where the assistant is started")
    folder = str(Path(entry.project or "", Path(cwd).expanduser()).absolute()) if cwd else None
    return {"command": sealed_command(words), "env": sealed(env) or None, "cwd": folder}


def _of_url(given: dict[str, Any]) -> dict[str, Any]:
    if not (url := next((given[key].strip() for key in _URLS if given.get(key)), None)):
        raise CannotMove("it has neither a command nor a URL")
    kind = str(given.get("type") or given.get("transport") or ("http" if "httpUrl" in given else "")).lower()
    if kind in ("sse", "ws") or (not kind and url.partition("?")[0].rstrip("/").endswith("/sse")):
        raise CannotMove("it does not use streamable HTTP. Many such servers offer that too, at /mcp")
    headers = {name: value for key in _HEADERS for name, value in (given.get(key) or {}).items()}
    headers |= {name: _variable(each) for name, each in (given.get("env_http_headers") or {}).items()}
    token = _variable(given["bearer_token_env_var"]) if "bearer_token_env_var" in given else given.get("bearer_token")
    for name in [each for each in headers if each.lower() in ("accept", "content-type", "authorization")]:
        if name.lower() != "authorization":
            del headers[name]
        elif headers[name].lower().startswith("bearer "):
            token = headers.pop(name)[7:].strip()
    return {**sealed({"url": url}), "headers": sealed(headers) or None, "token": SecretStr(token) if token else None}


def _expanded(value: Any, entry: Entry, client: str) -> Any:
    """Fill in the variables that the assistant would, such as `${env:TOKEN}`."""

    def filled(found: re.Match[str]) -> str:
        name, has_default, default = (found[1] or found[2]).removeprefix("env:").partition(":-")
        own = {"userHome": Path.home(), "workspaceFolder": entry.project, "pathSeparator": os.sep, "/": os.sep}
        if name.startswith("input:") or (name in own and not own[name]):
            raise CannotMove(f"only the assistant knows the value of {found[0]}")
        if name in own:
            return str(own[name])
        # `mcp-remote` fills in such a name itself, from the entry's own variables.
        if name in (entry.given.get("env") or {}) and found[0] not in str(entry.given["env"]):
            return found[0]
        return os.environ.get(name) or default if has_default else _variable(name)

    if isinstance(value, dict):
        return {key: _expanded(each, entry, client) for key, each in value.items()}
    if isinstance(value, list):
        return [_expanded(each, entry, client) for each in value]
    if not isinstance(value, str) or client in ("claude-desktop", "codex"):  # which fill in nothing
        return value
    return re.sub(r"\$\{([^{}]+)\}|" + (r"\$([A-Za-z_]\w*)" if client == "gemini" else "((?!))"), filled, value)


def _variable(name: str) -> str:
    if name not in os.environ:
        raise CannotMove(f"it needs the variable {name}, which is not set here")
    return os.environ[name]
