"""Notifications that are yet to be delivered. A row is deleted only once its channel has taken it."""

import secrets
from collections.abc import Collection
from datetime import datetime, timedelta
from typing import NamedTuple

from foreshow.daemon.store.sql import Connection, marks, micros

_CLAIMED = timedelta(minutes=1)  # longer than a delivery can take
_RAREST = 30  # seconds between tries
_DUE = "channel = ? AND (due_at <= ? OR due_at > ?)"  # the second holds if the clock has been set back


class Letter(NamedTuple):
    number: int
    id: str
    document: str
    tries: int


def add(connection: Connection, channel: str, document: str, now: datetime) -> None:
    row = {"channel": channel, "id": f"msg_{secrets.token_hex(12)}", "document": document}
    connection.insert("outbox", row | {"due_at": micros(now), "tries": 0})


def count(connection: Connection, channel: str) -> int:
    return int(connection.value("SELECT count(*) FROM outbox WHERE channel = ?", channel))


def next_due(connection: Connection, channel: str, now: datetime) -> Letter | None:
    query = f"SELECT number, id, document, tries FROM outbox WHERE {_DUE} ORDER BY due_at, number LIMIT 1"
    return next(
        (Letter(*each) for each in connection.rows(query, channel, micros(now), micros(now + 2 * _CLAIMED))), None
    )


def claim(connection: Connection, channel: str, now: datetime) -> Letter | None:
    """Take the next one that is due. If this replica dies with it, it becomes due again."""
    if letter := next_due(connection, channel, now):
        connection.run("UPDATE outbox SET due_at = ? WHERE number = ?", micros(now + _CLAIMED), letter.number)
    return letter


def remove(connection: Connection, letter: Letter) -> None:
    connection.run("DELETE FROM outbox WHERE number = ?", letter.number)


def postpone(connection: Connection, letter: Letter, now: datetime) -> None:
    due = now + timedelta(seconds=min(2 ** min(letter.tries, 10), _RAREST))
    connection.run("UPDATE outbox SET due_at = ?, tries = tries + 1 WHERE number = ?", micros(due), letter.number)


def keep_only(connection: Connection, channels: Collection[str]) -> None:
    known = f"channel NOT IN ({marks(len(channels))})" if channels else "TRUE"
    connection.run(f"DELETE FROM outbox WHERE {known}", *channels)
