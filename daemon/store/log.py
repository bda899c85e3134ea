"""The signed log, and the receipts in it. Rows are only ever added."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from foreshow.contracts.api import LogHead, ReceiptSummary
from foreshow.contracts.base.errors import Refusal
from foreshow.contracts.plan.modes import Mode
from foreshow.daemon.store import activity, history, standing
from foreshow.daemon.store.sql import Connection
from foreshow.receipts import merkle
from foreshow.receipts.checkpoint import Checkpoint, sign_checkpoint, write_proof
from foreshow.receipts.envelope import Sealed, SignedEntry
from foreshow.receipts.keys import public_pem, to_base64
from foreshow.receipts.verify import LogEntry, ReceiptFile


def size(connection: Connection) -> int:
    # From the tree, so that an entry deleted behind our back leaves a gap that an audit finds.
    last = connection.value("SELECT max(position) FROM log_nodes WHERE level = 0")
    return 0 if last is None else int(last) + 1


def require_current(connection: Connection, key: Ed25519PrivateKey) -> None:
    """Refuse to sign with a key that has been replaced. A replica can sleep through a rotation."""
    if standing.public_keys(connection)[:1] != [_pem(key.public_key().public_bytes_raw())]:
        raise Refusal("unavailable", "The signing key has been rotated. Give this replica the new one, and restart it.")


def append(connection: Connection, key: Ed25519PrivateKey, entry: Sealed) -> int:
    require_current(connection, key)
    position = size(connection)
    known = _peaks(connection, position)
    new = merkle.completed_by(position, merkle.leaf_hash(entry), lambda *node: known[node])
    for (level, place), hashed in new.items():
        connection.run("INSERT INTO log_nodes VALUES (?, ?, ?)", level, place, hashed)
    known |= new
    checkpoint = sign_checkpoint(key, Checkpoint(position + 1, merkle.root(position + 1, lambda *node: known[node])))
    connection.insert_large("log", {"position": position, "checkpoint": checkpoint}, "envelope", entry, entry.size)
    return position


def head(connection: Connection, key: Ed25519PrivateKey, since: int = 0) -> LogHead:
    length, nodes = size(connection), _nodes(connection)
    stored = connection.value("SELECT checkpoint FROM log ORDER BY position DESC LIMIT 1")
    proof = merkle.consistency_proof(since, length, nodes) if 0 < since <= length else []
    checkpoint = stored or sign_checkpoint(key, Checkpoint(0, merkle.root(0, nodes)))
    return LogHead(checkpoint=checkpoint, proof=tuple(map(to_base64, proof)))


def entries(connection: Connection, first: int, most: int) -> list[tuple[int, LogEntry]]:
    query = "SELECT position, checkpoint, envelope FROM log WHERE position >= ? ORDER BY position LIMIT ?"
    return [
        (position, LogEntry(format=1, envelope=SignedEntry.model_validate_json(envelope), checkpoint=checkpoint))
        for position, checkpoint, envelope in connection.rows(query, first, most)
    ]


def index_receipt(connection: Connection, position: int, summary: ReceiptSummary, modes: set[Mode]) -> None:
    row = position, summary.id, summary.plan, " ".join(sorted(modes)), summary.model_dump_json()
    connection.run("INSERT INTO receipts VALUES (?, ?, ?, ?, ?)", *row)
    activity.add_receipt(connection, summary)


def summary(connection: Connection, receipt_id: str) -> ReceiptSummary | None:
    text = connection.value("SELECT summary FROM receipts WHERE id = ?", receipt_id)
    return None if text is None else ReceiptSummary.model_validate_json(text)


def summaries(
    connection: Connection, mode: Mode | None, before: str | None, most: int, accounts: Sequence[str] | None = None
) -> list[ReceiptSummary]:
    condition, values = history.in_mode(mode)
    if accounts is not None:
        own, names = history.within(accounts)
        condition, values = f"{condition} AND plan_id IN (SELECT id FROM plans WHERE {own})", [*values, *names]
    if before is not None:
        condition += " AND position < (SELECT position FROM receipts WHERE id = ?)"
        values.append(before)
    query = f"SELECT summary FROM receipts WHERE {condition} ORDER BY position DESC LIMIT ?"
    return [*map(ReceiptSummary.model_validate_json, connection.column(query, *values, most))]


def receipt_file(connection: Connection, receipt_id: str) -> ReceiptFile:
    """The receipt is proved against the checkpoint that was made with it, so that its file never changes."""
    query = "SELECT position, checkpoint, envelope FROM log JOIN receipts USING (position) WHERE id = ?"
    position, checkpoint, envelope = connection.rows(query, receipt_id)[0]
    proof = write_proof(position, merkle.inclusion_proof(position, position + 1, _nodes(connection)), checkpoint)
    return ReceiptFile(format=1, envelope=SignedEntry.model_validate_json(envelope), proof=proof)


def _nodes(connection: Connection) -> merkle.Nodes:
    def node(level: int, position: int) -> bytes:
        return bytes(connection.value("SELECT hash FROM log_nodes WHERE level = ? AND position = ?", level, position))

    return node


def _peaks(connection: Connection, size: int) -> dict[tuple[int, int], bytes]:
    """Give the roots of the tree's largest complete subtrees, which are all that an append needs."""
    peaks = [(level, (size >> level) - 1) for level in range(size.bit_length()) if size >> level & 1]
    condition = " OR ".join("(level = ? AND position = ?)" for _ in peaks) or "FALSE"
    rows = connection.rows(f"SELECT level, position, hash FROM log_nodes WHERE {condition}", *chain(*peaks))
    return {(level, position): hashed for level, position, hashed in rows}


@lru_cache(maxsize=1)
def _pem(public_key: bytes) -> str:
    return public_pem(Ed25519PublicKey.from_public_bytes(public_key))
