"""Copying one database into another, of either kind, whole and from one snapshot."""

from collections.abc import Callable, Iterator

from foreshow.contracts.base.errors import Refusal
from foreshow.daemon.store.database import Database
from foreshow.daemon.store.sql import Connection, marks

# Each table's key, with a table after those that it refers to. Leases and replicas belong to running daemons.
TABLES = {
    **{"principals": "key", "credentials": "hash", "passkeys": "id", "spent_nonces": "nonce", "standing": "kind, name"},
    **{"plans": "number", "intents": "plan_id", "rehearsals": "plan_id", "uses": "plan_id"},
    **{"bodies": "plan_id, digest", "secrets": "plan_id, digest", "fingerprints": "plan_id, step, fingerprint"},
    **{"approvals": "plan_id, approver", "touches": "plan_id, mark", "races": "plan_id, other"},
    **{"awaits": "earlier, plan_id", "sums": "plan_id, place", "prompts": "owner, at, agent"},
    **{"handles": "plan_id, step", "journal": "plan_id, step, request", "finished_steps": "plan_id, step"},
    **{"rules": "number", "incidents": "number", "tracks": "sort", "lessons": "number"},
    **{"log": "position", "log_nodes": "level, position", "receipts": "position", "activity": "number"},
    **{"sources": "id", "sightings": "digest, source", "answers": "plan_id, step, request", "outbox": "number"},
}
_LARGE = ("intents", "rehearsals", "bodies", "log", "finished_steps")
_BOOLEAN = 16  # PostgreSQL's code for the type, which SQLite stores as a number


def copy(source: Database, target: Database, then: Callable[[Connection], None] = lambda _: None) -> None:
    """Copy everything or nothing. `then` is part of the same transaction on the target."""

    def write(into: Connection, out_of: Connection) -> None:
        if any(into.value(f"SELECT count(*) FROM {each}") for each in ("plans", "principals", "log")):
            raise Refusal("setup", f"{target.engine.name} is not empty, and was left as it is. Choose an empty one.")
        into.run("DELETE FROM standing")  # a daemon that only started there has left its address and key
        for table, key in TABLES.items():
            columns = {each[0]: each[1] for each in into.run(f"SELECT * FROM {table} LIMIT 0").description}
            for row in _rows(out_of, table, [*columns]):
                into.insert(table, {name: bool(v) if columns[name] == _BOOLEAN else v for name, v in row.items()})
            if target.is_shared and key == "number":
                sequence = f"pg_get_serial_sequence('{table}', 'number')"
                into.run(f"SELECT setval({sequence}, coalesce(max(number), 0) + 1, false) FROM {table}")
        then(into)

    source.read(lambda out_of: target.write(write, out_of))


def _rows(connection: Connection, table: str, columns: list[str]) -> Iterator[dict[str, object]]:
    """Read in pages, so that the size of the table does not matter."""
    key, most = TABLES[table], 20 if table in _LARGE else 1000
    query, condition, last = f"SELECT {', '.join(columns)} FROM {table}", "", list[object]()
    while page := connection.rows(f"{query} {condition} ORDER BY {key} LIMIT {most}", *last):
        rows = [dict(zip(columns, each, strict=True)) for each in page]
        yield from rows
        last = [rows[-1][name] for name in key.split(", ")]
        condition = f"WHERE ({key}) > ({marks(len(last))})"
