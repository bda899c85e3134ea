"""`foreshow mcp adopt`: move an assistant's servers behind the gate, and move them back."""

import hashlib
import re
import sys
import tempfile
from base64 import b64decode, b64encode
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import typer
from pydantic import SecretStr

from foreshow.adapters.kit import Unreachable
from foreshow.adapters.kit.errors import MissingExtra
from foreshow.adapters.mcp.pins import Listing
from foreshow.adapters.mcp.upstream import Upstream
from foreshow.contracts.base.errors import Refusal
from foreshow.contracts.base.model import Model
from foreshow.contracts.base.text import counted, listing
from foreshow.daemon import config
from foreshow.daemon.identity.tokens import Access
from foreshow.daemon.settings.home import Home
from foreshow.ui.mcp import entries as own
from foreshow.ui.setup import agent_token, config_file
from foreshow.ui.setup.mcp import clients, entries, exposure, tools
from foreshow.ui.setup.mcp.clients import ClientConfig, Entry


class _Move(NamedTuple):
    entry: Entry
    account: str
    settings: dict[str, Any]
    upstream: Upstream


class _Backup(Model):
    """What the way back needs. It holds the secrets, so it is kept in the home folder, away from the assistant."""

    format: int = 1
    original: str  # the file's bytes, in base64
    written: str  # the digest of what took its place
    moved: list[tuple[tuple[str, ...], str, str]]  # each entry's table and name, and its account
    added: str | None  # the name of Foreshow's own entry, if there was none before


class Adoption:
    def __init__(self, home: Home, client: str, file: Path | None) -> None:
        if not (path := file.expanduser().absolute() if file else clients.default_path(client)):
            raise Refusal("malformed", "Name that client's config with --file.")
        self._home, self._config = home, ClientConfig(client, path)
        self._stem = f"adopted-{hashlib.sha256(bytes(path.resolve())).hexdigest()[:8]}"
        self._again = f"foreshow mcp adopt {client}{f' --file {path}' if file else ''}"

    def run(self, agent: str, command: str, url: str, trust_hints: bool, yes: bool) -> None:
        if not find_spec("mcp"):  # the assistant would be left with one entry, which cannot start
            raise Refusal("setup", f"Nothing was changed, since {MissingExtra('mcp')}")
        path, has_gate = (
            self._config.path,
            any(each.is_foreshow and each.table[0] != "projects" for each in self._config.entries()),
        )
        if not (moves := self._planned()):
            return tools.say(f"There is no server in {path} to move. Nothing was changed.")
        entry = (
            "Its entry for Foreshow stays."
            if has_gate
            else f"It gets one entry, with a new token for the agent {agent}."
        )
        tools.say(f"This takes {counted(len(moves), 'server')} out of {path}. {entry}")
        if not (yes or sys.stdin.isatty()):
            return tools.say("Nothing was changed. To go ahead, run it again with --yes.")
        if not yes:
            typer.confirm("Close the assistant first. Go ahead?", abort=True)
        # A tool that is not pinned is hidden, so a server with a filter is never left to be pinned at first contact.
        listings = {each.account: Listing("", {}) for each in moves if entries.has_filter(each.entry)}
        if tried := [each for each in moves if trust_hints or not yes or each.account in listings]:
            listings |= self._tried(tried, trust_hints, asks=not yes)
        backup = self._home.path / f"{self._stem}.{len(self._backups()) + 1:03}.json"
        try:
            self._move(moves, None if has_gate else (agent, command, url), backup)
        except (OSError, Refusal):
            for each in moves:
                config_file.remove_account(self._home, each.account)
            backup.unlink(missing_ok=True)
            raise
        for each in moves:
            each.upstream.pins.file.path.unlink(missing_ok=True)  # of an earlier account with this name
            if each.account in listings:
                each.upstream.pins.write(listings[each.account])
        return tools.say(
            f"Moved {listing([each.account for each in moves], 30)} into {self._home.config}.",
            f"The old config is kept in {backup}. To go back: {self._again} --undo",
            "Every tool needs approval unless it is in its account's `reads`. To choose those, or to sign in to a",
            "server that uses OAuth, run `foreshow connect mcp --name ACCOUNT`. `foreshow doctor` tries each server.",
            "If the daemon is not running, start it with `foreshow serve`. Then restart the assistant.",
            "To approve plans, put a token from `foreshow token create NAME --role approver` in FORESHOW_TOKEN,",
            "and run `foreshow login`.",
        )

    def undo(self) -> None:
        if not (backups := self._backups()):
            raise Refusal("not_found", f"This home has adopted nothing from {self._config.path}.")
        backup, now = _Backup.model_validate_json(backups[-1].read_bytes()), self._config
        ours = next((each for each in now.entries() if each.name == backup.added and each.is_foreshow), None)
        is_shadowed = any((each.table, each.name) in [one[:2] for one in backup.moved] for each in now.entries())
        if hashlib.sha256(now.raw).hexdigest() == backup.written:
            now.save(b64decode(backup.original))
        else:  # keep what has been changed since
            old = ClientConfig(now.client, now.path, b64decode(backup.original))
            if ours:
                del now.table(ours.table)[ours.name]
            for table, name, _ in backup.moved:
                now.table(table).setdefault(name, old.table(table)[name])
            now.save()
        kept = self._keep_newer(backup, backups[-1], is_shadowed)
        for *_, account in backup.moved:
            config_file.remove_account(self._home, account)
            (self._home.path / f"{account}.tools.json").unlink(missing_ok=True)
        with config.database(self._home) as database:
            access = Access(database)
            if ours and (caller := access.with_token(str(ours.given.get("env", {}).get("FORESHOW_TOKEN")))):
                access.revoke(next(each.id for each in access.tokens() if caller.token.startswith(each.id)))
        backups[-1].unlink()
        names = listing([name for _, name, _ in backup.moved], 30)
        tools.say(
            f"{now.path} has these servers again: {names}.",
            f"These accounts are removed: {listing([account for *_, account in backup.moved], 30)}.",
            *([f"Settings or secrets have changed since the move. Both versions are kept in {kept}."] if kept else []),
            "Restart the assistant.",
        )

    def _keep_newer(self, backup: _Backup, path: Path, is_shadowed: bool) -> Path | None:
        """Copy what an undo would lose: a secret that was replaced since the move, or an entry whose name is taken."""
        files = [each for *_, account in backup.moved for each in self._home.path.glob(f"{account}.*")]
        files = [each for each in files if each.is_file() and each.name.split(".")[1] not in ("tools", "db", "toml")]
        if not (is_shadowed or any(each.stat().st_mtime_ns > path.stat().st_mtime_ns for each in files)):
            return None
        folder = Path(tempfile.mkdtemp(prefix="before-undo-", dir=self._home.path))
        for each in (*files, self._home.config):
            config_file.write(folder / each.name, each.read_bytes())
        config_file.write(folder / f"original-{self._config.path.name}", b64decode(backup.original))
        return folder

    def _planned(self) -> list[_Move]:
        """Say what would become of each server, and return those that can move."""
        taken, moves = {each.casefold() for each in config.tables(self._home.config).get("accounts", {})}, []
        for entry in (each for each in self._config.entries() if not each.is_foreshow):
            stem = re.sub(r"[^a-z0-9_-]+", "-", entry.name.lower()).strip("-")[:40] or "server"
            name = next(
                each for each in (stem, *(f"{stem}-{n}" for n in range(2, len(taken) + 3))) if each not in taken
            )
            try:
                settings = entries.settings_of(entry, self._config.client)
                upstream = tools.opened(self._home, name, settings)
            except (entries.CannotMove, Refusal) as why:
                cause = (
                    why if isinstance(why, entries.CannotMove) else f"its settings are refused ({str(why).rstrip('.')})"
                )
                tools.say(f"{entry.name} stays, and still goes round the gate, since {cause}.")
                continue
            taken.add(name)
            moves.append(_Move(entry, name, settings, upstream))
            shown = [*_shown(settings, entry), *exposure.warnings(upstream.settings, self._home)]
            tools.say(f"{entry.name} becomes the account {name}.", *(f"  {each}" for each in shown))
        return moves

    def _tried(self, moves: list[_Move], trust_hints: bool, asks: bool) -> dict[str, Listing]:
        """Start each server, and let the owner choose its reads. One that fails is moved all the same."""
        tools.say("Asking each server for its tools.")
        listings = {}
        with ThreadPoolExecutor(8) as pool:
            for move, answer in [(each, pool.submit(tools.listed, each.upstream)) for each in moves]:
                try:
                    server, offered = answer.result()
                except Unreachable as error:
                    tools.say(f"{move.account}: {error}")
                    continue
                allowed = {name: each for name, each in offered.items() if entries.allows(move.entry, name)}
                live = listings[move.account] = Listing(server, allowed)
                move.settings["reads"] = (
                    tools.chosen_reads(self._home, move.account, move.upstream, live, trust_hints)
                    if asks or trust_hints
                    else []
                )
                tools.say(f"{move.account}: {' '.join(tools.previews(move.upstream, live, move.settings['reads']))}")
        return listings

    def _move(self, moves: list[_Move], gate: tuple[str, str, str] | None, backup: Path) -> None:
        """Write the accounts and the backup first, so that at no moment is a secret nowhere."""
        client, added = self._config, None
        main = client.main_table
        for each in moves:
            config_file.AccountTable(self._home, each.account, "mcp").save(
                each.settings | {"reads": each.settings.get("reads", [])}, {}
            )
        if gate:
            agent, command, url = gate
            token, reach = agent_token.create(self._home, agent, (), False)
            added = next(each for each in ("foreshow", "foreshow-gate") if each not in client.table(main))
            client.table(main)[added] = own.server(client.client, command, url, token)
            tools.say(reach)
        for each in moves:
            del client.table(each.entry.table)[each.entry.name]
        written = hashlib.sha256(client.text().encode(errors="backslashreplace")).hexdigest()
        moved = [(each.entry.table, each.entry.name, each.account) for each in moves]
        config_file.write(
            backup,
            _Backup(
                original=b64encode(client.raw).decode(), written=written, moved=moved, added=added
            ).model_dump_json(),
        )
        client.save()

    def _backups(self) -> list[Path]:
        return sorted(self._home.path.glob(f"{self._stem}.*.json"))


def _shown(settings: dict[str, Any], entry: Entry) -> list[str]:
    def plain(value: object) -> str:
        return "[a secret]" if isinstance(value, SecretStr) else str(value)

    said = [
        f"It runs: {' '.join(map(plain, settings['command']))}"
        if "command" in settings
        else f"It is at: {plain(settings['url'])}"
    ]
    named = {"token": settings.get("token"), **(settings.get("env") or {}), **(settings.get("headers") or {})}
    if secrets := [name for name, each in named.items() if isinstance(each, SecretStr)]:
        said.append(f"These secrets move into files that only you can read: {', '.join(secrets)}.")
    if others := [name for name, each in named.items() if isinstance(each, str)]:
        said.append(f"These settings move into foreshow.toml: {', '.join(others)}.")
    if entry.table[0] == "projects":
        said.append(f"It was only for {entry.project}, and will be offered in every project.")
    return [*said, *entries.left_out(entry)]
