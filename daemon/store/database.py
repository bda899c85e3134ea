"""Transactions. Writers take turns, and whoever has the turn commits all that has queued up, durably, at once."""

import threading
from collections import deque
from collections.abc import Callable
from contextlib import closing, nullcontext, suppress
from contextvars import Context
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from foreshow.contracts.base.errors import Refusal
from foreshow.daemon.store.cipher import Cipher
from foreshow.daemon.store.engines import Alone, Postgres, Sqlite
from foreshow.daemon.store.sql import Connection

P = ParamSpec("P")
T = TypeVar("T")

_IDLE = 8  # connections that are kept
_LARGE = 1024 * 1024  # bytes, after which a connection is closed to free its memory


class Unavailable(Refusal):
    """The store failed. A write may or may not have been committed."""

    def __init__(self, cause: str) -> None:
        super().__init__("unavailable", f"The database failed ({cause}). Check the plan before trying again.")


@dataclass
class _Job:
    change: Callable[[Connection], Any]
    result: Any = None
    error: Exception | None = None
    is_done: bool = False


class Database:
    """Every method blocks, so the event loop calls them through a thread."""

    def __init__(
        self, where: Path | str, patience: timedelta = timedelta(seconds=30), alone: Alone = nullcontext
    ) -> None:
        """Open a SQLite file or a PostgreSQL URL, and upgrade its schema."""
        self.engine = Sqlite(where, alone) if isinstance(where, Path) else Postgres(where, patience)
        self.is_shared = not isinstance(where, Path)
        # The last one used is used next: SQLite empties the cache of every connection but the one that wrote.
        self._idle, self._jobs = deque[Connection](), deque[_Job]()
        self._turn, self._is_closed = threading.Lock(), False
        self.key: Ed25519PrivateKey | None = None
        self.cipher: Cipher | None = None  # until it is unlocked, intents and bodies can be neither read nor added
        try:
            with self.engine.turn, closing((connection := self.engine.connect()).driver):
                self.engine.upgrade(connection)
        except self.engine.error as error:
            cause = " ".join(str(error).split())
            raise Refusal("setup", f"{self.engine.name} cannot be opened ({cause}). {self.engine.remedy}") from None

    def peek(self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Read with no transaction. This is for a query whose statements need not see the same moment."""
        connection, found = self._first(lambda each: query(each, *args, **kwargs))
        self._keep(connection)
        return found

    def read(self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Read from one snapshot."""
        connection, _ = self._first(lambda each: each.run(self.engine.begin_reading))
        try:
            return query(connection, *args, **kwargs)
        except self.engine.error as error:
            raise _unavailable(error) from None
        finally:
            self._end(connection, "ROLLBACK")

    def write(self, change: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Make a change wholly or not at all. It is on disk when this returns, and may run on another thread."""
        self._jobs.append(job := _Job(lambda connection: change(connection, *args, **kwargs)))
        with self._turn:
            if not job.is_done:
                Context().run(self._commit, [self._jobs.popleft() for _ in range(len(self._jobs))])
        if job.error:
            raise job.error
        result: T = job.result
        return result

    def scrub(self) -> None:
        """Empty SQLite's write-ahead log, where deleted data lingers."""
        if not self.is_shared:
            with (
                self._turn,
                self.engine.turn,
                suppress(self.engine.error),
                closing(self.engine.connect().driver) as own,
            ):
                own.execute("PRAGMA busy_timeout=100")
                own.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._turn:
            self._is_closed = True
        self.close_idle()

    def close_idle(self) -> None:
        """Close the connections that are not in use, which frees their caches."""
        with self._turn, self.engine.turn, suppress(IndexError):
            while True:
                self._idle.pop().driver.close()

    def _commit(self, jobs: list[_Job]) -> None:
        failure: Exception | None = Unavailable("its writer was stopped")
        try:
            with self.engine.turn:
                connection, ending = self._first(self.engine.begin_writing)[0], "ROLLBACK"
                try:
                    for job in jobs:
                        self._apply(connection, job, has_company=len(jobs) > 1)
                    ending = "ROLLBACK" if all(job.error for job in jobs) else "COMMIT"
                finally:
                    self._end(connection, ending)
            failure = None
        except Exception as error:
            failure = error if isinstance(error, Refusal) else _unavailable(error)
        finally:
            for job in jobs:
                job.error, job.is_done = failure or job.error, True

    def _apply(self, connection: Connection, job: _Job, has_company: bool) -> None:
        if has_company:
            connection.run("SAVEPOINT job")  # the commit releases it
        try:
            job.result = job.change(connection)
        except Exception as error:
            job.error = _unavailable(error) if isinstance(error, self.engine.error) else error
            if has_company:
                connection.run("ROLLBACK TO job")

    def _first(self, use: Callable[[Connection], T]) -> tuple[Connection, T]:
        """Take a connection and make its first use. A kept one may have died with its server, so another is tried."""
        while not self._is_closed:
            connection, is_new = None, False
            try:
                try:
                    connection = self._idle.pop()
                except IndexError:
                    is_new = True
                    connection = self.engine.connect()
                connection.key = self.key
                if self.cipher:
                    connection.cipher = self.cipher
                return connection, use(connection)
            except BaseException as error:
                if connection:
                    connection.driver.close()
                if not isinstance(error, self.engine.error):
                    raise
                if is_new:
                    raise _unavailable(error) from None
        raise Unavailable("it is closed")

    def _end(self, connection: Connection, ending: str) -> None:
        try:
            connection.run(ending)
        except self.engine.error as error:
            connection.driver.close()
            raise _unavailable(error) from None
        self._keep(connection)

    def _keep(self, connection: Connection) -> None:
        if len(self._idle) < _IDLE and connection.largest < _LARGE and not self._is_closed:
            self._idle.append(connection)
        else:
            connection.driver.close()


def _unavailable(error: Exception) -> Unavailable:
    """Name the error and say no more, since a driver's message can hold a row."""
    return Unavailable(getattr(error, "sqlite_errorname", type(error).__name__))
