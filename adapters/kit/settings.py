"""Types for an account's settings in foreshow.toml."""

import json
import os
import re
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, SecretStr, StringConstraints, ValidationInfo, model_validator

from foreshow.adapters.kit.errors import Unreachable
from foreshow.contracts.base.model import Model

_UNITS = {
    "seconds": ("s", "sec", "secs", "second", "seconds"),
    "minutes": ("m", "min", "mins", "minute", "minutes"),
    "hours": ("h", "hr", "hrs", "hour", "hours"),
    "days": ("d", "day", "days"),
}
_SPAN = re.compile(r"\s*([0-9]{1,9}(?:\.[0-9]{1,2})?)\s*([a-z]+)\s*")


def _duration(value: object) -> timedelta:
    if isinstance(value, timedelta):
        return value
    text = value.lower() if isinstance(value, str) and len(value) < 100 else ""
    units = {spelling: unit for unit, spellings in _UNITS.items() for spelling in spellings}
    spans = _SPAN.findall(text)
    if not spans or _SPAN.sub("", text) or any(unit not in units for _, unit in spans):
        raise ValueError('should be a duration with its unit, in quotes, such as "30s", "15m", "24h" or "7d"')
    seconds = sum(float(count) * timedelta(**{units[unit]: 1}).total_seconds() for count, unit in spans)
    if not 0 < seconds <= 366 * 86400:
        raise ValueError("should be longer than zero, and at most a year")
    return timedelta(seconds=seconds)


def _place(value: object, info: ValidationInfo) -> Path:
    if not isinstance(value, str | Path) or not str(value).strip():
        raise ValueError("should be a path, in quotes")
    return Path((info.context or {}).get("home", ""), Path(str(value).strip()).expanduser())


def _path(value: object, info: ValidationInfo) -> Path:
    if not isinstance(value, str | Path):
        raise ValueError("should be a file's path, in quotes")
    if not (path := _place(value, info)).is_file():
        raise ValueError(f"there is no file {path}. A relative path starts from the home folder")
    return path


def _secret(value: object, info: ValidationInfo) -> SecretStr:
    if isinstance(value, SecretStr):
        return value
    source, name = next(iter(value.items())) if isinstance(value, dict) and len(value) == 1 else ("", None)
    if source not in ("env", "file", "keyring") or not isinstance(name, str):
        raise ValueError(
            "a secret does not go in this file. Say where it is kept: "
            '{ env = "NAME" }, { file = "PATH" } or { keyring = "NAME" }'
        )
    name = name.strip()
    if source == "env":
        found, remedy = os.environ.get(name), f"Set the environment variable {name} for the daemon"
    elif source == "file":
        found, remedy = _from_file(_path(name, info)), f"Write it into {name}"
    else:
        found, remedy = _from_keyring(name), f"Store it with `keyring set foreshow {name}`"
    if not found:
        raise ValueError(f"the secret is missing or empty. {remedy}")
    return SecretStr(found)


def _from_file(path: Path) -> str:
    try:
        raw = path.read_bytes()
        return raw.decode(json.detect_encoding(raw)).strip("\r\n")
    except (OSError, UnicodeDecodeError):
        raise ValueError(f"{path} cannot be read as text. Check its permissions and encoding") from None


def _from_keyring(name: str) -> str | None:
    import keyring.errors  # slow to import, and most configs do without

    try:
        return keyring.get_password("foreshow", name)
    except keyring.errors.KeyringError:
        raise ValueError("the system keyring is missing or locked. Unlock it, or use env or file") from None


def clean_url(text: str) -> str:
    """Check an http or https URL, and put its scheme and host in lower case. Raises ValueError with the remedy."""
    text = text.strip()
    try:
        parts = urlsplit(text if "://" in text else f"https://{text}")
        host = (parts.hostname or "").encode("idna").decode()
        port = "" if parts.port in (None, {"http": 80, "https": 443}.get(parts.scheme)) else f":{parts.port}"
    except ValueError:
        raise ValueError("has a bad host or port. Write it such as https://api.example.com") from None
    if "@" in parts.netloc:
        raise ValueError("should hold no login. Give that in the account's other settings")
    if parts.scheme not in ("http", "https") or not host or " " in host or parts.query or parts.fragment:
        raise ValueError("should be a URL with no query, such as https://api.example.com")
    return f"{parts.scheme}://{f'[{host}]' if ':' in host else host}{port}{parts.path}"


Duration = Annotated[timedelta, BeforeValidator(_duration)]
HomeFolder = Annotated[Path, BeforeValidator(_place)]
HomePath = Annotated[Path, BeforeValidator(_path)]
Secret = Annotated[SecretStr, BeforeValidator(_secret)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Url = Annotated[str, AfterValidator(clean_url)]


class ServerSettings(Model):
    """What every account on a server has."""

    ca_file: HomePath | None = None
    timeout: Duration = timedelta(seconds=60)
    _home: Path | None = None  # where `OAuth` keeps a rotated refresh token
    _account: str = ""

    @model_validator(mode="after")
    def _remember_home(self, info: ValidationInfo) -> Self:
        if isinstance(info.context, dict) and info.context.get("home"):
            self._home, self._account = Path(info.context["home"]).absolute(), info.context.get("account", "")
        return self

    def server(self, url: str, username: str = "", password: SecretStr | None = None) -> "Server":
        return Server(url, username, password, self.ca_file, self.timeout.total_seconds())


@dataclass(frozen=True)
class Server:
    """A server, and how to sign in to it."""

    url: str
    username: str
    password: SecretStr | None = None
    ca_file: Path | None = None
    timeout: float = 60
    client_cert: tuple[Path, Path | None] | None = None  # and its key, if that is apart

    def login_refused(self) -> Unreachable:
        """Return the error for a refused login. It leaves out the server's words, which can repeat the password."""
        return Unreachable(
            f"{self.url} refused the login for {self.username}. Check `username` and `password`; "
            "many providers want an app password."
        )

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def port(self) -> int:
        return urlsplit(self.url).port or 0

    @property
    def implicit_tls(self) -> bool:
        return urlsplit(self.url).scheme.endswith("s")
