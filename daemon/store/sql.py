"""Running SQL. Every statement is plain text that both SQLite and PostgreSQL take, and each `?` takes a value."""

import sys
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from foreshow.daemon.store.cipher import Cipher

_EPOCH, _MICROSECOND = datetime.fromtimestamp(0, UTC), timedelta(microseconds=1)
_LARGE = 2**20  # bytes


class Connection:
    cipher: Cipher  # for intents and bodies. It is set only once the database has been unlocked.
    key: Ed25519PrivateKey | None = None  # it signs decisions. It is set once the database has a ledger.

    def __init__(self, driver: Any, is_postgres: bool = False) -> None:
        self.driver, self._is_postgres = driver, is_postgres
        self.largest = 0  # bytes. SQLite keeps a copy of each statement's last values until the connection closes.

    def run(self, sql: str, *values: object) -> Any:
        """Run a statement, and give the driver's cursor."""
        if not self._is_postgres:
            self.largest = max(self.largest, sum(map(sys.getsizeof, values)))
            return self.driver.execute(sql, values)
        # PostgreSQL's text cannot hold NUL. Documents are JSON, which escapes it, so this changes only what is shown.
        given = [each.replace("\0", "\u2400") if type(each) is str else each for each in values]
        return self.driver.execute(sql.replace("?", "%s"), given or None)

    def rows(self, sql: str, *values: object) -> list[Any]:
        found: list[Any] = self.run(sql, *values).fetchall()
        return found

    def column(self, sql: str, *values: object) -> list[Any]:
        return [row[0] for row in self.run(sql, *values).fetchall()]

    def value(self, sql: str, *values: object) -> Any:
        """Give the first value of the first row, or None if there is no row."""
        rows = self.run(sql, *values).fetchall()
        return rows[0][0] if rows else None

    def insert(self, table: str, row: Mapping[str, object]) -> None:
        self.run(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({marks(len(row))})", *row.values())

    def insert_large(
        self, table: str, row: Mapping[str, object], last: str, pieces: Iterable[bytes], size: int
    ) -> None:
        """Insert a row whose `last` column may be huge. SQLite would make two copies of it as a bound value."""
        if self._is_postgres or size < _LARGE:
            self.insert(table, {**row, last: b"".join(pieces)})
            return
        insert = f"INSERT INTO {table} ({', '.join(row)}, {last}) VALUES ({marks(len(row))}, zeroblob(?))"
        with self.driver.blobopen(table, last, self.run(insert, *row.values(), size).lastrowid) as blob:
            for piece in pieces:
                blob.write(piece)


def marks(count: int) -> str:
    """Give the placeholders for a list of values. An empty list matches nothing."""
    return ", ".join("?" * count) or "NULL"


def micros(moment: datetime) -> int:
    """Give a time as it is stored: in microseconds since 1970, which every database compares alike."""
    return (moment - _EPOCH) // _MICROSECOND


def instant(count: int) -> datetime:
    return _EPOCH + count * _MICROSECOND
