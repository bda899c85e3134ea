"""Which replica works on a plan. On SQLite there is one daemon, and all is its own."""

import hashlib
import json
import logging
import secrets
import threading
from collections.abc import Callable, Iterator, Set
from contextlib import contextmanager, suppress
from datetime import timedelta

from foreshow.adapters.kit.wire import threads
from foreshow.contracts.base.errors import Refusal
from foreshow.daemon.lifecycle.workers import Work
from foreshow.daemon.store import log
from foreshow.daemon.store.signed_log import Ledger
from foreshow.daemon.store.sql import Connection

# The server's clock, so that replicas need not agree on the time.
_NOW = "(extract(epoch FROM clock_timestamp()) * 1000000)::bigint"
_ALIVE = f"leases JOIN replicas ON replicas.id = replica AND until > {_NOW}"

_log = logging.getLogger("foreshow")


class Lapsed(Exception):
    """The plan is no longer this replica's to change."""


class Leases:
    """For a daemon that has no replicas."""

    @contextmanager
    def living(self) -> Iterator[None]:
        yield

    def work(self, work: Work, job: Callable[[str], None], plan_id: str) -> None:
        """Do the job, unless another replica has it."""
        job(plan_id)

    def holds(self, connection: Connection, plan_id: str, work: Work) -> bool:
        return True

    def require(self, connection: Connection, plan_id: str, work: Work) -> None:
        if not self.holds(connection, plan_id, work):
            raise Lapsed

    def reserve(self, plan_id: str, things: Set[str]) -> bool:
        """Claim the things that a plan changes. Gives false while a plan on another replica is changing any of them."""
        return True


class SharedLeases(Leases):
    """A lease that has lapsed is never renewed: the replica goes on under a new id, with none of its claims."""

    def __init__(self, ledger: Ledger, life: timedelta) -> None:
        self._database, self._key, self._life = ledger.database, ledger.key, life
        self._id = ""
        self._claims: dict[tuple[str, Work], str] = {}  # the id that each was claimed under

    @contextmanager
    def living(self) -> Iterator[None]:
        stopped, has_ended = threading.Event(), threading.Event()

        def beat() -> None:
            while not stopped.wait(self._life.total_seconds() / 5):
                try:
                    self._id = self._database.write(self._renew)
                except Refusal as error:
                    _log.warning("The lease could not be renewed. %s", error)
            has_ended.set()

        self._id = self._database.write(self._renew)
        threads.start(beat)
        try:
            yield
        finally:
            stopped.set()
            has_ended.wait()
            with suppress(Refusal):
                self._database.write(Connection.run, "DELETE FROM replicas WHERE id = ?", self._id)

    def work(self, work: Work, job: Callable[[str], None], plan_id: str) -> None:
        own = self._id
        if self._database.read(_is_taken, plan_id, work, own) or not self._database.write(
            self._claim, plan_id, work, own
        ):
            return
        self._claims[plan_id, work] = own
        try:
            job(plan_id)
        except Lapsed:
            _log.warning("Plan %s: this replica's lease lapsed, so it has let go", plan_id)
        finally:
            del self._claims[plan_id, work]
            self._database.write(
                Connection.run, "DELETE FROM leases WHERE (plan_id, work, replica) = (?, ?, ?)", plan_id, work, own
            )

    def holds(self, connection: Connection, plan_id: str, work: Work) -> bool:
        return _holder(connection, plan_id, work) == self._claims.get((plan_id, work), "")

    def reserve(self, plan_id: str, things: Set[str]) -> bool:
        own = {hashlib.sha256(each.encode()).hexdigest()[:16] for each in things}

        def write(connection: Connection) -> bool:
            self.require(connection, plan_id, "execute")
            # Also after its lease has lapsed: until that plan has its receipt, its send may be on the way.
            query = "SELECT marks FROM leases JOIN plans ON id = plan_id WHERE status = 'executing' AND id != ?"
            if any(own.intersection(json.loads(each)) for each in connection.column(query, plan_id)):
                return False
            change = "UPDATE leases SET marks = ? WHERE plan_id = ? AND work = 'execute'"
            return bool(connection.run(change, json.dumps([*own]), plan_id).rowcount)

        return not own or self._database.write(write)

    def _claim(self, connection: Connection, plan_id: str, work: Work, own: str) -> bool:
        """Renew the lease too. After an outage it can be about to lapse, and the work would then stop half way."""
        renewal = f"UPDATE replicas SET until = {_NOW} + ? WHERE id = ? AND until > {_NOW}"
        is_alive = connection.run(renewal, self._life // timedelta(microseconds=1), own).rowcount
        return bool(is_alive) and _take(connection, plan_id, work, own)

    def _renew(self, connection: Connection) -> str:
        log.require_current(connection, self._key)
        life = self._life // timedelta(microseconds=1)
        connection.run(f"DELETE FROM replicas WHERE until <= {_NOW}")
        if connection.run(f"UPDATE replicas SET until = {_NOW} + ? WHERE id = ?", life, self._id).rowcount:
            return self._id
        connection.run(f"INSERT INTO replicas VALUES (?, {_NOW} + ?)", fresh := secrets.token_hex(8), life)
        return fresh


def any_alive(connection: Connection) -> bool:
    return bool(connection.value(f"SELECT count(*) FROM replicas WHERE until > {_NOW}"))


def _holder(connection: Connection, plan_id: str, work: Work) -> str | None:
    found: str | None = connection.value(f"SELECT replica FROM {_ALIVE} WHERE plan_id = ? AND work = ?", plan_id, work)
    return found


def _is_taken(connection: Connection, plan_id: str, work: Work, own: str) -> bool:
    return _holder(connection, plan_id, work) not in (None, own)


def _take(connection: Connection, plan_id: str, work: Work, own: str) -> bool:
    if _is_taken(connection, plan_id, work, own):
        return False
    upsert = (
        "INSERT INTO leases VALUES (?, ?, ?, '[]') ON CONFLICT (plan_id, work) DO UPDATE SET replica = excluded.replica"
    )
    connection.run(upsert, plan_id, work, own)
    return _holder(connection, plan_id, work) == own
