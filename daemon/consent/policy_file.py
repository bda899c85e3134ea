"""Loading policy.toml into the store whenever it changes. If it is faulty, the last good policy stays in force."""

import logging
import os
import shutil
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from foreshow.adapters.kit import Adapter
from foreshow.contracts.base.errors import Refusal
from foreshow.contracts.policy import ending, file
from foreshow.contracts.policy.model import Entry
from foreshow.daemon.settings.files import read_text
from foreshow.daemon.store import standing
from foreshow.daemon.store.database import Unavailable
from foreshow.daemon.store.signed_log import Ledger
from foreshow.daemon.store.sql import Connection

_log = logging.getLogger("foreshow")


class PolicyFile:
    def __init__(self, path: Path, accounts: Mapping[str, Adapter[Any]], has_sso: bool, ledger: Ledger) -> None:
        self.problem: str | None = None
        self._path, self._ledger, self._database = path, ledger, ledger.database
        self._accounts, self._has_sso = accounts, has_sso
        self._lock = threading.RLock()
        self._seen: str | None = None
        self._had_policy = self._database.peek(standing.policy_text) is not None
        self.load()
        # With no good policy to fall back on, starting would allow what this one forbids.
        if self.problem and not self._had_policy:
            raise Refusal("setup", self.problem)

    def load(self, by: str | None = None) -> None:
        """It may write to the store, so never call it within a transaction. On replicas, the last load counts."""
        with self._lock:
            try:
                self._load(by)
            except Unavailable:
                raise
            except Refusal as error:
                if (problem := f"{self._path.name} was not loaded:\n{error}") != self.problem:
                    _log.error("%s", problem)
                self.problem = problem

    def check_against(self, accounts: Mapping[str, Adapter[Any]], has_sso: bool) -> None:
        """Take on a changed config, under which a file that was refused may be sound, or a sound one faulty."""
        with self._lock:
            self._accounts, self._has_sso = accounts, has_sso
            self._seen = None if self.problem else self._seen
            try:
                file.parse(self._seen or "version = 1", accounts, has_sso)
            except Refusal:  # an entry for an account that has been renamed would silently match nothing
                self._seen = None

    def obstacle(self) -> str | None:
        """Say why the daemon cannot change the file now, or return None if it can."""
        with self._lock:
            self.load()
            if self.problem:
                return f"Mend the policy first. {self.problem}"
            if self._seen != self._database.peek(standing.policy_text):
                return "This replica's policy file is not the one in force. Change that one by hand."
        target = self._path.resolve()
        # Replacing a file needs no permission on it, but whoever made it read-only wants it left alone.
        if not all(os.access(e, os.W_OK) and e.stat().st_mode & 0o222 for e in (target, target.parent) if e.exists()):
            return f"{target.name} is read-only, so it cannot be changed here. Edit it by hand, or make it writable."
        return None

    def append(self, table: str, by: str) -> None:
        """Add an entry, unless it is there already. An envelope takes the place of one with the same name."""
        kind, new = file.entry_in(table)

        def added(text: str) -> str:
            for old in getattr(file.parse(text, None).policy, kind):
                if old.model_copy(update={"name": new.name}) == new:
                    return text
                if old.name == new.name and kind == "envelope":
                    text = ending.without(text, kind, old, self._remark("Replaced", by))
            return text.rstrip("\n") + f"\n\n# {self._remark('Accepted', by)}\n{table}"

        self._change(added, by)

    def end(self, table: str, entry: Entry, by: str) -> None:
        def ended(text: str) -> str:
            if entry not in getattr(file.parse(text, None).policy, table):
                raise self._edited_meanwhile()
            return ending.without(text, table, entry, self._remark("Ended", by))

        self._change(ended, by)

    def _change(self, edit: Callable[[str], str], by: str) -> None:
        with self._lock:
            if obstacle := self.obstacle():
                raise Refusal("wrong_status", obstacle)
            before, target = self._seen or "", self._path.resolve()
            if (text := edit(before or "version = 1")) == before:
                return
            draft = target.with_name(f".{target.name}.new")
            try:
                file.parse(text, self._accounts, self._has_sso)
                has_crlf = target.exists() and b"\r\n" in target.read_bytes()
                draft.write_text(text, encoding="utf-8", newline="\r\n" if has_crlf else "\n")
                if target.exists():
                    shutil.copymode(target, draft)
                is_untouched = read_text(self._path) == before
                draft.replace(target) if is_untouched else draft.unlink()
            except (OSError, Refusal) as error:
                raise Refusal("wrong_status", f"{target.name} cannot be changed ({error}). Edit it by hand.") from None
            if not is_untouched:
                raise self._edited_meanwhile()
            self.load(by)

    def _remark(self, deed: str, by: str) -> str:
        return f"{deed} by {by} on {self._ledger.clock():%Y-%m-%d}."

    def _edited_meanwhile(self) -> Refusal:
        return Refusal("wrong_status", f"{self._path.name} was edited meanwhile, so nothing was changed. Look again.")

    def _load(self, by: str | None) -> None:
        if not os.access(self._path, os.F_OK):
            self._seen = None
            # A file can be missing for a moment, as during a checkout. A replica may have none of its own.
            if self._had_policy and not self._database.is_shared:
                raise Refusal("setup", "It is missing. To have no policy, leave a file with only `version = 1`.")
            self.problem = None
            return
        if (text := read_text(self._path)) == self._seen:
            return
        self._seen = text
        digest, self.problem = file.parse(text, self._accounts, self._has_sso).digest, None

        def keep(connection: Connection) -> None:
            if digest != (earlier := standing.read(connection).policy_digest):
                standing.put(connection, "policy", text)
                said = {"digest": digest, "replaces": earlier, "text": text}
                self._ledger.note(connection, "policy", "loaded", by, self._path.name, said)

        try:
            self._database.write(keep)
        except Unavailable:
            self._seen = None
            raise
        self._had_policy = True
