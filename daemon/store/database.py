"""SQLite with one writer, which commits whatever has queued up in one durable transaction."""

import os
import queue
import sqlite3
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import filelock
from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import DatabaseError

from foreshow.contracts.errors import Refusal
from foreshow.daemon.store import migrations

P = ParamSpec("P")
T = TypeVar("T")
_Job = tuple[Callable[[Connection], Any], Future[Any]]


class Database:
    """Both methods block, so the event loop calls them through a thread."""

    def __init__(self, path: Path) -> None:
        # SQLite gives its other files the mode of this one.
        if not path.exists():
            os.close(os.open(path, os.O_CREAT | os.O_RDONLY, 0o600))
        path.chmod(0o600)
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)),
            max_overflow=-1,
            hide_parameters=True,
            connect_args={"timeout": 30},
        )
        event.listen(self._engine, "connect", _configure)
        # `foreshow token` writes from a second process, and SQLite before 3.51.3 can corrupt its
        # write-ahead log when two connections write or checkpoint at the same instant.
        self._turn = filelock.FileLock(path.with_suffix(".lock"), mode=0o600)
        try:
            with self._turn, self._engine.connect() as connection:
                migrations.upgrade(connection)
        except DatabaseError as error:
            raise Refusal("setup", f"{path} cannot be opened ({error.orig}). Restore it from a backup.") from None
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._closing = threading.Lock()
        self._closed = False
        self._writer = threading.Thread(target=self._write_until_closed, name="store", daemon=True)
        self._writer.start()

    def read(self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        with self._engine.connect() as connection:
            connection.exec_driver_sql("BEGIN")
            return query(connection, *args, **kwargs)

    def write(self, change: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """All or nothing, and on disk when this returns."""
        done: Future[T] = Future()
        with self._closing:
            if self._closed:
                raise RuntimeError("the database is closed")
            self._jobs.put((lambda connection: change(connection, *args, **kwargs), done))
        return done.result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._closing:
            self._closed = True
            self._jobs.put(None)
        self._writer.join()
        with self._turn:
            self._engine.dispose()

    def _write_until_closed(self) -> None:
        while True:
            batch = [self._jobs.get()]
            while not self._jobs.empty():
                batch.append(self._jobs.get())
            jobs = [job for job in batch if job]
            try:
                answers = self._commit(jobs)
            except Exception as error:
                answers = [partial(done.set_exception, error) for _, done in jobs]
            for answer in answers:
                answer()
            if None in batch:
                return
            del batch, jobs, answers  # they can hold a large plan for as long as the daemon is idle

    def _commit(self, jobs: list[_Job]) -> list[Callable[[], None]]:
        answers: list[Callable[[], None]] = []
        with self._turn, self._engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            for change, done in jobs:
                connection.exec_driver_sql("SAVEPOINT job")
                try:
                    answers.append(partial(done.set_result, change(connection)))
                except Exception as error:
                    connection.exec_driver_sql("ROLLBACK TO job")
                    answers.append(partial(done.set_exception, error))
                connection.exec_driver_sql("RELEASE job")
        return answers


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # transactions are begun explicitly
    for setting in ("journal_mode=WAL", "synchronous=FULL", "fullfsync=ON", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {setting}")
