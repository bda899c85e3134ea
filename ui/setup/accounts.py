"""Add an account: ask for its settings, test the login, and only then save it."""

import sys
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from email.utils import parseaddr
from typing import Any

import typer
from pydantic import SecretStr

from foreshow.adapters.kit import Adapter
from foreshow.adapters.kit.plugins import Plugins
from foreshow.contracts.base.errors import Refusal, choices
from foreshow.contracts.base.safe_text import one_line
from foreshow.daemon import config
from foreshow.daemon.host.calls import Failure, probe
from foreshow.daemon.settings.home import Home
from foreshow.ui.cli.options import read_secret
from foreshow.ui.setup import doctor, providers, time_zone
from foreshow.ui.setup.config_file import AccountTable

# These settings are optional, but most accounts need them, so ask anyway.
_WORTH_ASKING = ("imap", "profile", "password", "token")
_QUESTIONS = {
    "address": "Your mail address",
    "smtp": "Server for sending, such as smtps://mail.example.com",
    "imap": "Server for reading, such as imaps://mail.example.com",
    "url": "Its URL",
    "region": "Region, such as us-east-1",
    "profile": "Profile in your AWS config",
    "api_key": "API key",
}


class Connecting:
    def __init__(self, home: Home, kind: str, name: str | None) -> None:
        try:
            self._adapter: Adapter[Any] = Plugins().adapter(kind.strip().lower())
        except LookupError as error:
            raise Refusal("setup", f"{str(error)[:1].upper()}{str(error)[1:]}") from None
        self._home, self._fields = home, self._adapter.settings.model_fields
        self._table = AccountTable(home, name or self._adapter.name, self._adapter.name)
        self._settings: dict[str, object] = {}
        self._secrets: dict[str, str] = {}

    def take(self, pairs: Sequence[str], secrets: Sequence[str]) -> None:
        for pair in pairs:
            given, has_value, value = pair.partition("=")
            if not has_value:
                raise Refusal("malformed", "--set takes KEY=VALUE, such as --set address=alex@acme.example.")
            if self._is_secret(key := self._key(given)):
                raise Refusal("malformed", f"A secret on the command line is seen by all. Use --secret {key}.")
            self._settings[key] = self._typed(key, value.strip())
        for key in map(self._key, secrets):
            if not self._is_secret(key):
                raise Refusal("malformed", f"`{key}` is no secret. Use --set {key}=VALUE.")
            self._secrets[key] = read_secret(_QUESTIONS.get(key, key.replace("_", " ").capitalize()))

    def put(self, settings: Mapping[str, object], secrets: Mapping[str, str]) -> None:
        self._settings |= settings
        self._secrets |= secrets

    def is_at_microsoft(self, provider_name: str | None) -> bool:
        """Whether a mailbox or a calendar is Outlook's, which takes no password. It asks for the address if need be."""
        if self._adapter.name not in ("mail", "caldav") or any(map(self._has, ("smtp", "imap", "url"))):
            return False
        self._ask("address")
        return providers.find(provider_name, str(self._settings.get("address", ""))) is providers.OUTLOOK

    def complete(self, provider_name: str | None) -> None:
        self._ask("address")
        address = str(self._settings.get("address") or self._table.held.get("address", ""))
        servers = {"mail": ("smtp", "imap"), "caldav": ("url",)}.get(self._adapter.name, ())
        provider = providers.find(provider_name, address) if servers else None
        if provider and not any(map(self._has, servers)):
            self._settings |= {key: getattr(provider, key) for key in servers if getattr(provider, key)}
            if provider.advice:
                print(provider.advice, file=sys.stderr)
        for key in self._fields:
            self._ask(key)
            if key == "username" and self._adapter.name == "caldav" and not (provider and provider.url):
                self._ask_for_user(address)
        if missing := [key for key, field in self._fields.items() if field.is_required() and not self._has(key)]:
            flags = (f"--secret {key}" if self._is_secret(key) else f"--set {key}=..." for key in missing)
            raise Refusal("malformed", f"The account also needs: {' '.join(flags)}")

    def finish(self, preview_only: bool | None) -> None:
        name = self._table.name
        if preview_only is None and sys.stdin.isatty() and not self._table.held:
            preview_only = typer.confirm("Only preview for now, so that nothing can be sent or changed?")
        if preview_only is not None:
            self._settings["preview_only"] = preview_only or None
        secrets = {key: SecretStr(value) for key, value in self._secrets.items()}
        merged = self._table.held | {"adapter": self._adapter.name} | self._settings | secrets
        table = {key: value for key, value in merged.items() if value is not None}
        try:
            tried = {"timezone": "UTC", "accounts": {name: table}}  # a login needs no zone, which is asked for below
            accounts = config.checked_tables(tried, self._home.config, lambda _: self._adapter)[0]
            contacts = probe(accounts.by_name[name], accounts.owner)
        except Refusal as error:
            raise Refusal("setup", f"Nothing was saved. {str(error).partition(chr(10))[2]}") from None
        except Failure as failure:
            if failure.field == "calendar" and sys.stdin.isatty():  # only the server knows the choices
                print(one_line(str(failure)), file=sys.stderr)
                self._settings["calendar"] = typer.prompt("Which calendar").strip()
                return self.finish(bool(table.get("preview_only")))
            raise Refusal("setup", f"The login did not work, so nothing was saved. {failure}") from None
        self._table.save(self._settings, self._secrets)
        lines = [f"Saved the account {name!r} in {self._home.config}.", *(f"  {e}" for e in doctor.reached(contacts))]
        if self._secrets:
            lines.append("  Its secret is beside that, in a file that only you can read.")
        if table.get("preview_only"):
            lines.append("  It can only preview.")
        print(*map(one_line, lines), sep="\n")
        time_zone.confirm(self._home)
        print("Start the daemon with `foreshow serve`. One that is running needs a restart only for a new time zone.")
        return None

    def _ask(self, key: str) -> None:
        field = self._fields.get(key)
        if field is None or self._has(key) or not sys.stdin.isatty():
            return
        if field.is_required() or (key in _WORTH_ASKING and not self._table.held):
            question = _QUESTIONS.get(key) or field.description or key.replace("_", " ").capitalize()
            optional: dict[str, Any] = {} if field.is_required() else {"default": "", "show_default": False}
            if optional:
                question += " (Enter for none)"
            answer = typer.prompt(question, hide_input=self._is_secret(key), **optional)
            if answer and self._is_secret(key):
                self._secrets[key] = answer
            elif answer.strip():
                self._settings[key] = self._typed(key, answer.strip())

    def _ask_for_user(self, address: str) -> None:
        """Ask for the user name, which on a self-hosted server is seldom the address."""
        if sys.stdin.isatty() and not (self._table.held or self._has("username")):
            name = typer.prompt("User name on that server", parseaddr(address)[1] or address).strip()
            self._settings["username"] = name or None

    def _has(self, key: str) -> bool:
        return key in self._settings or key in self._secrets or key in self._table.held

    def _key(self, given: str) -> str:
        if (key := given.strip().lower().replace("-", "_")) not in self._fields:
            raise Refusal("malformed", f"The account has no such setting. {choices(key, self._fields)}")
        return key

    def _is_secret(self, key: str) -> bool:
        return "SecretStr" in str(self._fields[key].annotation)

    def _typed(self, key: str, text: str) -> object:
        """Parse a typed setting. Numbers, lists and booleans use TOML syntax, and a bare mail host gets a scheme."""
        kind = str(self._fields[key].annotation)
        if key in ("smtp", "imap") and text and "://" not in text:
            return f"{key}{'' if text.endswith((':25', ':587', ':143')) else 's'}://{text}"
        if text[:1] in "[{" or "'int'" in kind or "'bool'" in kind or kind.startswith(("int ", "bool ")):
            with suppress(tomllib.TOMLDecodeError):
                return tomllib.loads(f"value = {text}")["value"]
        return text or None
