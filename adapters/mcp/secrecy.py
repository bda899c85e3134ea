"""Telling which of a server's settings are secrets, and keeping them out of all that it says."""

import json
import math
import re
from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from pydantic import SecretStr

from foreshow.adapters.kit import OAuth, leaks
from foreshow.adapters.mcp.settings import Settings, plain

_MASK, _DEEPEST = "[secret]", 60
_SECRET_NAME = re.compile(
    r"(?i)token|secret|passw|cred|cookie|bearer|authorization|apikey|(?<![a-z])(key|pat|pass|pwd|auth)(?![a-z])"
)
_RANDOM = re.compile(
    r"(?<![a-zA-Z0-9+])(?=[\w+-]{0,200}?\d)(?=[\w+-]{0,200}?[a-zA-Z])(?:[a-zA-Z0-9+]{20}[\w+=-]*|[0-9a-f-]{36})"
)
_PLACE = re.compile(r"[/~]|\.\.?/|[A-Za-z]:\\")


def looks_secret(name: str, value: str) -> bool:
    """Guess whether a variable, a header or an argument is a secret, from its name and its value."""
    if _PLACE.match(value) and not (re.search(r"(?i)secret|passw", name) and not re.search(r"(?i)file|path|dir", name)):
        return False
    if "://" in value and not re.search(r"\s", value):
        _, _, rest = value.partition("://")
        pairs = re.findall(r"[?&]([^=&]+)=([^&]+)", rest)
        return bool(leaks.find(value) or _RANDOM.search(rest)) or any(looks_secret(*each) for each in pairs)
    is_long_enough = len(value) >= (4 if "pass" in name.lower() else 8) and value.lower() not in ("true", "false")
    is_login = re.search(r"(?i)\b(bearer|basic) \S{8}", value)
    return bool(
        (_SECRET_NAME.search(name) and is_long_enough) or is_login or leaks.find(value) or _RANDOM.search(value)
    )


def secret_words(command: Sequence[str]) -> Iterator[bool]:
    """Say of each word of a command whether it looks like a secret, or holds one."""
    for before, word in zip(["", *command], command, strict=False):
        if named := re.fullmatch(r"([\w.-]+)(?:=|:(?!//) ?)(.+)", word, re.DOTALL):
            yield bool(before) and looks_secret(named[1], named[2])
        else:
            yield bool(before) and not word.startswith("-") and looks_secret(before if before[0] == "-" else "", word)


class Screen:
    """Masks an account's secrets: those that the config calls secrets, and plain settings that look like one."""

    def __init__(self, settings: Settings, oauth: OAuth | None) -> None:
        named = [*settings.env.items(), *settings.headers.items(), ("", settings.url or "")]
        words = zip(settings.command, secret_words([*map(plain, settings.command)]), strict=True)
        whole = [
            *(value for name, value in named if isinstance(value, SecretStr) or looks_secret(name, value)),
            *(word for word, is_secret in words if is_secret or isinstance(word, SecretStr)),
            *filter(None, (settings.token, settings.client_secret, settings.refresh_token)),
        ]
        forms = {form for each in whole for part in _parts(plain(each).strip()) for form in _forms(part) if form}
        # A very short one is also part of ordinary words.
        options = (
            re.escape(e) if len(e) >= 8 else rf"(?<!\w){re.escape(e)}(?!\w)" for e in sorted(forms, key=len)[::-1]
        )
        self._pattern, self._oauth = re.compile("|".join(options) or "(?!)") if forms else None, oauth

    def text(self, text: str) -> str:
        text = self._pattern.sub(_MASK, text) if self._pattern else text
        text = self._oauth.scrub(text) if self._oauth else text
        return text if text.isascii() else text.encode(errors="replace").decode()

    def json(self, value: Any, depth: int = 0) -> Any:
        """Mask each text in a server's JSON, and replace what could not be stored or passed on."""
        if isinstance(value, str):
            return self.text(value)
        if depth > _DEEPEST:
            return "[nested too deeply]"
        if isinstance(value, dict):
            return {self.text(name): self.json(each, depth + 1) for name, each in value.items()}
        if isinstance(value, list):
            return [self.json(each, depth + 1) for each in value]
        return str(value) if isinstance(value, float) and not math.isfinite(value) else value

    def for_plans(self, text: str) -> str:
        """Also mask anything else that looks like a key, since plans and receipts are kept and passed around."""
        return leaks.with_masks(text := self.text(text), leaks.find(text))


def _parts(secret: str) -> Iterator[str]:
    """Yield a secret, and each part that a server could repeat alone, such as the token after `Bearer`."""
    yield secret
    yield from (secret[each.start : each.end] for each in leaks.find(secret))
    yield from _RANDOM.findall(secret)
    yield from re.findall(r"(?i)\b(?:bearer|basic) ([^\s\"']{8,})", secret)
    if "://" in secret:
        pairs = re.findall(r"([^=&]+)=([^&]+)", urlsplit(secret.replace("[", "").replace("]", "")).query)
        yield from (unquote(value) for name, value in pairs if looks_secret(name, value))
    elif named := re.fullmatch(r"[\w.-]+(?:=|: ?)([^=].{7,})", secret):
        yield named[1]


def _forms(secret: str) -> Iterable[str]:
    encoded = b64encode(secret.encode()).decode().rstrip("=") if len(secret) >= 8 else ""
    return secret, json.dumps(secret)[1:-1], quote(secret, safe=""), encoded
