"""`foreshow connect mcp`: try a server, sign in if it asks, choose its reads, and only then save it."""

import re
import shlex
import sys
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import typer
from pydantic import SecretStr

from foreshow.adapters.kit import Unreachable
from foreshow.adapters.mcp.over_http import NeedsLogin
from foreshow.adapters.mcp.pins import Listing
from foreshow.adapters.mcp.settings import Settings
from foreshow.adapters.mcp.upstream import Upstream
from foreshow.contracts.base.errors import Refusal, choices
from foreshow.daemon.settings.home import Home
from foreshow.ui.cli.options import read_secret
from foreshow.ui.setup.config_file import AccountTable
from foreshow.ui.setup.mcp import entries, exposure, tools
from foreshow.ui.setup.mcp.sign_in import sign_in

_SECRETS = ("token", "client_secret", "refresh_token")


class Connecting:
    def __init__(self, home: Home, name: str | None) -> None:
        asked = name or (typer.prompt("A name for it, such as notes") if sys.stdin.isatty() else "mcp")
        self._home, self._table, self._settings = home, AccountTable(home, asked, "mcp"), dict[str, Any]()

    def take(self, words: Sequence[str], pairs: Sequence[str], secrets: Sequence[str]) -> None:
        for given, has_value, value in (each.partition("=") for each in pairs):
            if not has_value:
                raise Refusal("malformed", "--set takes KEY=VALUE, such as --set env.MODE=fast.")
            if (key := given.strip().lower().replace("-", "_")) in _SECRETS:
                raise Refusal("malformed", f"A secret on the command line is seen by all. Use --secret {key}.")
            self._put(given, value)
        for each in secrets:
            self._put(each, SecretStr(read_secret(each)))
        if not (words or {"command", "url"} & {*self._settings, *self._table.held}):
            if not sys.stdin.isatty():
                raise Refusal("malformed", "Give --url URL, or the server's command after `--`.")
            words = [typer.prompt("The command that starts it, or its URL").strip()]
        if words and re.match(r"(?i)https?://", words[0]):
            self._settings |= entries.sealed({"url": words[0]}) | dict.fromkeys(("command", "env", "cwd"))
        elif words:
            words = words if words[1:] or Path(words[0]).exists() else shlex.split(words[0])
            self._settings |= {"command": entries.sealed_command(words), "url": None}
            if any(each and not Path(each).is_absolute() and _exists(each) for each in words):
                self._settings.setdefault("cwd", str(Path.cwd()))

    def finish(self, reads: Sequence[str], trust_hints: bool, preview_only: bool | None) -> None:
        name, is_new = self._table.name, not self._table.held
        try:
            upstream, live = self._contact()
            pinned = None if is_new else upstream.pins.read()
        except (Unreachable, Refusal) as error:
            raise Refusal("setup", f"Nothing was saved. {error}") from None
        chosen = [*upstream.settings.reads, *(one for each in reads for one in each.replace(",", " ").split())]
        if unknown := [
            each for each in chosen if each not in live.tools and each not in self._table.held.get("reads", ())
        ]:
            raise Refusal(
                "setup", f"Nothing was saved. The server has no tool {unknown[0]!r}. {choices(unknown[0], live.tools)}"
            )
        if pinned is None:
            tools.say("Its tools, in the server's own words:", *tools.overview(live))
        if trust_hints or not chosen:
            chosen += tools.chosen_reads(self._home, name, upstream, live, trust_hints)
        limited = {} if preview_only is None else {"preview_only": preview_only or None}
        self._table.save(self._settings | {"reads": [*dict.fromkeys(chosen)], **limited}, {})
        if pinned is None:
            upstream.pins.write(live)
        said = [*tools.previews(upstream, live, [*dict.fromkeys(chosen)])]
        said += exposure.warnings(upstream.settings, self._home)
        if pinned and pinned.tools != live.tools:
            said.append(f"Its tools differ from the pinned ones. To see how: foreshow mcp accept {name}")
        tools.say(f"Saved the account {name!r} in {self._home.config}.", *(f"  {each}" for each in said))
        tools.say("If the daemon is not running, start it: foreshow serve")

    def _contact(self) -> tuple[Upstream, Listing]:
        upstream = self._opened()
        try:
            return upstream, tools.listed(upstream)
        except NeedsLogin as error:
            if "token" in self._settings or "headers" in self._settings:  # which the owner has just given
                raise
            self._settings |= sign_in(upstream.settings, error.challenge)
        return (upstream := self._opened()), tools.listed(upstream)

    def _opened(self) -> Upstream:
        return tools.opened(self._home, self._table.name, self._table.held | self._settings)

    def _put(self, given: str, value: str | SecretStr) -> None:
        key, _, inner = given.strip().partition(".")
        if (key := key.lower().replace("-", "_")) not in Settings.model_fields or (
            inner and key not in ("env", "headers")
        ):
            raise Refusal("malformed", f"The account has no such setting. {choices(key, Settings.model_fields)}")
        if inner:
            sealed = {inner: value} if isinstance(value, SecretStr) else entries.sealed({inner: value})
            self._settings[key] = self._settings.get(key, self._table.held.get(key, {})) | sealed
            return
        self._settings[key] = value or None
        if isinstance(value, str) and (value[:1] in ("[", "{") or value in ("true", "false")):
            with suppress(tomllib.TOMLDecodeError):
                self._settings[key] = tomllib.loads(f"value = {value}")["value"]
        elif isinstance(value, str) and value and key in ("describe", "cwd", "ca_file") and _exists(value):
            self._settings[key] = str(Path(value).absolute())


def _exists(path: str) -> bool:
    with suppress(OSError):
        return Path(path).exists()
    return False
