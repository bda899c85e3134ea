"""What differs between SQLite and PostgreSQL: how to connect, and how a writer takes its turn."""

import os
import sqlite3
import sys
import weakref
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from datetime import timedelta
from functools import partial
from pathlib import Path

import filelock

from foreshow.contracts.base.errors import Refusal
from foreshow.daemon.store import migrations
from foreshow.daemon.store.sql import Connection

if sys.platform != "win32":
    import fcntl

Alone = Callable[[], AbstractContextManager[object]]  # keeps daemons off the database, or refuses if one runs


class _Turn:
    """A lock between processes. filelock takes longer than the commit, so it serves only where flock is missing."""

    def __init__(self, path: Path) -> None:
        if sys.platform == "win32":
            self._lock = filelock.FileLock(path)
        else:
            self._file = os.open(path, os.O_CREAT | os.O_RDWR, 0o600)
            weakref.finalize(self, os.close, self._file)

    def __enter__(self) -> None:
        if sys.platform == "win32":
            self._lock.acquire()
        else:
            fcntl.flock(self._file, fcntl.LOCK_EX)

    def __exit__(self, *_: object) -> None:
        if sys.platform == "win32":
            self._lock.release()
        else:
            fcntl.flock(self._file, fcntl.LOCK_UN)


class Sqlite:
    error: type[Exception] = sqlite3.Error
    begin_reading = "BEGIN"
    remedy = "Check that its disk has room. If it is damaged, restore it from a backup."

    def __init__(self, path: Path, alone: Alone) -> None:
        self.name, self._alone = str(path), alone
        if not path.exists():  # SQLite gives its other files the mode of this one
            os.close(os.open(path, os.O_CREAT | os.O_RDONLY, 0o600))
        path.chmod(0o600)
        # `foreshow token` writes from a second process, and SQLite before 3.51.3 can corrupt its
        # write-ahead log when two connections write or checkpoint at the same instant.
        self.turn: AbstractContextManager[object] = _Turn(path.with_suffix(".lock"))

    def connect(self) -> Connection:
        driver = sqlite3.connect(self.name, timeout=30, isolation_level=None, check_same_thread=False)
        for setting in ("synchronous=FULL", "fullfsync=ON", "foreign_keys=ON", "secure_delete=ON"):
            driver.execute(f"PRAGMA {setting}")
        return Connection(driver)

    def upgrade(self, connection: Connection) -> None:
        is_made = connection.value("SELECT 1 FROM sqlite_master WHERE name = 'alembic_version'")
        is_current = is_made and migrations.is_current(connection)  # before even the journal mode is touched
        connection.run("PRAGMA journal_mode=WAL")
        if not is_current:
            # A daemon of the earlier release would go on, and ignore whatever is stored in the new tables.
            with self._alone() if is_made else nullcontext():
                migrations.upgrade("sqlite://", connection, "BEGIN IMMEDIATE")

    def begin_writing(self, connection: Connection) -> None:
        connection.run("BEGIN IMMEDIATE")


class Postgres:
    """Writers take turns on one row's lock, so every transaction means just what it does on SQLite."""

    begin_reading = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
    remedy = "Check that the server runs, and `database` in foreshow.toml."
    turn: AbstractContextManager[object] = nullcontext()

    def __init__(self, url: str, patience: timedelta) -> None:
        try:
            import psycopg
        except ImportError:
            raise Refusal("setup", 'PostgreSQL needs an extra. Install it: pip install "foreshow[postgres]"') from None
        try:
            given = {name: str(value) for name, value in psycopg.conninfo.conninfo_to_dict(url).items()}
        except psycopg.Error:  # its message would repeat the password
            raise Refusal("setup", "`database` should be a URL like postgresql://USER@HOST/NAME. Correct it.") from None
        self.error: type[Exception] = psycopg.Error
        self.name = f"The database {given.get('dbname', '')} on {given.get('host', 'this machine')}"
        timeouts = {"connect_timeout": "10", "keepalives_idle": "10", "tcp_user_timeout": "30000"}
        whole = psycopg.conninfo.make_conninfo("", **(timeouts | given | {"client_encoding": "utf8"}))
        self._open = partial(psycopg.connect, whole, autocommit=True)
        # A replica that is paused during its turn is cut off, or it would hold up all the others.
        self._begin = (
            "BEGIN ISOLATION LEVEL READ COMMITTED; "
            f"SET LOCAL idle_in_transaction_session_timeout = {int(patience.total_seconds() * 1000)}"
        )

    def connect(self) -> Connection:
        connection = Connection(self._open(), is_postgres=True)
        if connection.value("SHOW synchronous_commit") == "off":
            connection.run("SET synchronous_commit = on")
        return connection

    def upgrade(self, connection: Connection) -> None:
        connection.run("SELECT pg_advisory_lock(hashtext('foreshow'))")  # held until the connection closes
        if not (connection.value("SELECT to_regclass('alembic_version')") and migrations.is_current(connection)):
            migrations.upgrade("postgresql+psycopg://", connection, "BEGIN")

    def begin_writing(self, connection: Connection) -> None:
        connection.run(self._begin)
        if connection.value("SELECT version_num FROM alembic_version FOR UPDATE") != migrations.HEAD:
            raise Refusal("unavailable", migrations.NEWER)
