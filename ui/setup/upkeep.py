"""Maintain a home folder: back it up, restore it, move it to PostgreSQL and rotate its key."""

import filecmp
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from foreshow.contracts.base.errors import Refusal
from foreshow.daemon import config
from foreshow.daemon.consent import breaker
from foreshow.daemon.lifecycle import leases
from foreshow.daemon.settings.clock import utc_now
from foreshow.daemon.settings.home import Home
from foreshow.daemon.store import plans, signing_key, soundness, standing, transitions
from foreshow.daemon.store.database import Database
from foreshow.daemon.store.signed_log import Ledger
from foreshow.daemon.store.sql import Connection
from foreshow.daemon.store.transfer import copy
from foreshow.ui.setup import config_file, named_files

_NOT_COPIED = ("foreshow.db*", "*.lock")


class Restored(NamedTuple):
    database: str
    unfinished: int  # plans
    kept: list[str]  # the home's own files, which differ from the backup's
    lost: list[str]  # files elsewhere, for which the config now names the backup's copy


def back_up(home: Home, folder: Path) -> list[str]:
    """Back up the home, and return the names of any files that the config refers to but that are missing.

    Unfinished plans are marked as held in the backup itself, so they stay held however the backup is used.
    """
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Refusal("setup", f"{folder} is there already. Name a new folder.")
    _require_used(home)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch, config.database(home) as source:
        soundness.require(source)
        signing_key.key_of(home, source)
        draft = Home(Path(scratch, "backup"))
        _copy_files(home.path, draft)
        missing = named_files.back_up(home, draft.path)
        with Database(draft.database) as target:
            copy(source, target, _hold_unfinished)
        draft.path.replace(folder)
    return missing


def restore(home: Home, folder: Path) -> Restored:
    """Restore a backup into SQLite, or into PostgreSQL if the home already has a config that names it.

    A file that the home already has is kept, except that a config with only `database` gains the backup's settings.
    """
    unusable = Refusal("setup", f"{folder} is no backup, or is damaged. Name a folder that `foreshow backup` made.")
    if not all((folder / name).is_file() for name in (home.database.name, home.key_file.name)):
        raise unusable
    if home.key_file.exists() and home.key_file.read_bytes() != (folder / home.key_file.name).read_bytes():
        raise Refusal("setup", f"{home.path} has a key of its own, and was left as it is. Restore into a new --home.")
    with tempfile.TemporaryDirectory(dir=home.path) as scratch:
        backup = Home(Path(scratch))  # a copy, since opening it may migrate it
        _copy_files(folder, backup)
        shutil.copy(folder / home.database.name, backup.database)
        if "database" in config.tables(backup.config):
            config_file.save(backup, (), {"database": None}, {})
        with Database(backup.database) as source, _idle(home, to_restore=True) as target:
            if not source.read(standing.public_keys):
                raise unusable
            ledger = Ledger(target, signing_key.key_of(backup, source), utc_now)
            copy(source, target, _hold_unfinished)
            if [*(own := config.tables(home.config))] == ["database"]:
                config_file.save(backup, (), own, {})
                config_file.write(home.config.resolve(), backup.config.read_bytes())
            kept = _copy_files(backup.path, home)
            target.write(ledger.note, "backup", "restored", None, "backup", {})
            unfinished = len(target.read(plans.where, "restored = ?", True))
            return Restored(target.engine.name, unfinished, kept, named_files.restore(folder, home))


def move(home: Home, url: str) -> None:
    _require_used(home)
    if not home.database.exists():
        raise Refusal("setup", f"{home.path} has no SQLite database, so there is nothing to move.")
    with home.claimed(), Database(home.database) as source, Database(config.database_url(url)) as target:
        signing_key.key_of(home, source)
        _require_no_replica(target)
        copy(source, target)
        config_file.save(home, (), {}, {"database": url.strip()})
    home.database.rename(home.path / "foreshow.db.moved")  # or a daemon on an old config would run its plans too


def rotate_key(home: Home) -> None:
    _require_used(home)
    with _idle(home) as database:
        signing_key.rotate(home, database, utc_now())


@contextmanager
def _idle(home: Home, to_restore: bool = False) -> Iterator[Database]:
    with config.database(home, to_restore) as database, home.claimed():
        _require_no_replica(database)
        yield database


def _require_no_replica(database: Database) -> None:
    if database.is_shared and database.read(leases.any_alive):
        raise Refusal("setup", f"{database.engine.name} is in use. Stop its replicas, or name another database.")


def _require_used(home: Home) -> None:
    if not home.key_file.exists():
        raise Refusal("setup", f"No daemon has run on {home.path}. If you meant another home, name it with --home.")


def _hold_unfinished(connection: Connection) -> None:
    for record in plans.with_status(connection, "rehearsing", "awaiting_approval"):
        plans.change(connection, record, restored=True)
    for record in plans.with_status(connection, "executing", "held"):
        held = {"restored": True, "problems": [breaker.RESTORED], "resume_at": None}
        transitions.move(connection, record, "held", record.changed_at, **held)


def _copy_files(source: Path, target: Home) -> list[str]:
    """Copy the files that the target lacks. Return the names of those that it has with other contents."""
    kept = []
    for file in sorted(source.iterdir()):
        if file.is_file() and not any(map(file.match, _NOT_COPIED)):
            if not (there := target.path / file.name).exists():
                shutil.copy(file, there)
            elif not filecmp.cmp(file, there, shallow=False):
                kept.append(file.name)
    if (rotated := source / "oauth").is_dir() and not (target.path / rotated.name).exists():
        shutil.copytree(rotated, target.path / rotated.name)  # the config's refresh tokens may no longer work
    return kept
