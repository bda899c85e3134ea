"""An account's table in foreshow.toml."""

import re
import shlex
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import (
    BeforeValidator,
    PlainValidator,
    SecretStr,
    StrictBool,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from foreshow.adapters.kit import Secret, ServerSettings, Text, Url, clean_url
from foreshow.adapters.mcp.described.file import Description, load

_SECRET: TypeAdapter[SecretStr] = TypeAdapter(Secret)
_OURS = ("accept", "content-type", "content-length", "host", "mcp-session-id", "mcp-protocol-version")


def plain(value: str | SecretStr) -> str:
    return value.get_secret_value() if isinstance(value, SecretStr) else value


def _value(given: object, info: ValidationInfo) -> str | SecretStr:
    if isinstance(given, str | int | float):
        return str(given).lower() if isinstance(given, bool) else str(given)
    try:
        return _SECRET.validate_python(given, context=info.context)
    except ValidationError as error:
        raise ValueError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None


def _path(given: object, info: ValidationInfo) -> Path:
    if not isinstance(given, str | Path):
        raise ValueError("should be a path, in quotes")
    return Path((info.context or {}).get("home", ""), Path(str(given).strip()).expanduser()).absolute()


def _description(given: object, info: ValidationInfo) -> Description | bool:
    return given if isinstance(given, bool) else load(_path(given, info))


def _words(given: object) -> object:
    return shlex.split(given) if isinstance(given, str) else given


def _names(given: object) -> object:
    return re.findall(r"[^\s,;]+", given) if isinstance(given, str) else given


Value = Annotated[str | SecretStr, PlainValidator(_value)]  # text, or where a secret is kept


class Settings(ServerSettings):
    command: Annotated[tuple[Value, ...], BeforeValidator(_words)] = ()
    env: dict[str, Value] = {}
    cwd: Annotated[Path, BeforeValidator(_path)] | None = None
    url: Value | None = None
    headers: dict[str, Value] = {}
    token: Secret | None = None
    token_url: Url | None = None
    client_id: Text | None = None
    client_secret: Secret | None = None
    refresh_token: Secret | None = None
    scope: Text | None = None
    resource: Text | None = None
    reads: Annotated[tuple[Text, ...], BeforeValidator(_names)] = ()
    describe: Annotated[Description | bool, PlainValidator(_description)] = True
    listed: StrictBool = True
    _upstream: Any = None

    @model_validator(mode="after")
    def _one_server(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError('needs either `command`, such as ["notes-server", "--stdio"], or `url`')
        for_url = ("headers", "token", "token_url", "client_id", "client_secret", "refresh_token", "scope", "resource")
        if unused := [each for each in (for_url if self.command else ("env", "cwd")) if getattr(self, each)]:
            remedy = "Give a program its secrets in `env`" if self.command else "Remove it"
            raise ValueError(
                f"has `{unused[0]}`, which does not go with `{'command' if self.command else 'url'}`. {remedy}"
            )
        if (self.token_url or self.refresh_token) and (self.token or not (self.token_url and self.client_id)):
            raise ValueError("needs `token_url` and `client_id` for OAuth, or else a `token` alone")
        for name, value in [*self.headers.items(), ("token", self.token or "")]:
            if name.lower() in _OURS or not re.fullmatch(r"[\w-]+ [ -~]*", f"{name} {plain(value).strip()}", re.ASCII):
                raise ValueError(f"cannot send {name!r} in a header. Remove it, or give it one line of ASCII")
        if self.url and not re.fullmatch(r"[!-~]+", self.target):
            raise ValueError("has a space or a letter outside ASCII in its `url`. Write it with % codes")
        return self

    @property
    def endpoint(self) -> str:
        """The URL as plans show it: with no query, and with no path if the URL is a secret."""
        parts = urlsplit(whole := self._clean_url)
        return f"{parts.scheme}://{parts.netloc}" if isinstance(self.url, SecretStr) else whole

    @property
    def target(self) -> str:
        query = plain(self.url or "").strip().partition("#")[0].partition("?")[2]
        return (urlsplit(self._clean_url).path or "/") + (f"?{query}" if query else "")

    @property
    def _clean_url(self) -> str:
        try:
            return clean_url(re.split("[?#]", plain(self.url or ""))[0])
        except ValueError as error:
            raise ValueError(f"has a `url` that {error}") from None
