"""What each agent has seen in its reads. Terms are kept as keyed digests, and their sources' labels are encrypted."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime, timedelta
from typing import TypeVar

from foreshow.contracts.origins.source import Label
from foreshow.contracts.origins.tracing import Sighting
from foreshow.daemon.store.cipher import Cipher
from foreshow.daemon.store.sql import Connection, instant, marks, micros

T = TypeVar("T")

KEEP = timedelta(days=7)  # after a source was last read
ROOM = 200_000  # digests, for each agent

_OVERHEAD = 20  # what a source itself counts as, in digests
_AT_ONCE = 500  # rows in one statement
_EARLIEST = 20  # sources that are recalled for one term
_CONTEXT = "sightings"
_EXPIRED = f"SELECT id FROM sources WHERE last_at < ? LIMIT {_AT_ONCE}"

Digested = dict[int, tuple[bytes, set[int]]]  # by its id, each source's label and digests


def digested(cipher: Cipher, agent: str, noted: Iterator[tuple[Label, set[str]]]) -> Digested:
    """Do the work that needs no transaction. A source that is read again gets the same id."""
    short, found = cipher.shortener(agent), Digested()
    for label, terms in noted:
        document = label.model_dump_json()
        sealed = cipher.encrypt(document.encode(), _CONTEXT)
        found[short("\n".join([document, *sorted(terms)]))] = sealed, {*map(short, terms)}
    return found


def add(connection: Connection, agent: str, sources: Digested, now: datetime) -> None:
    new = dict(sources)
    for ids in _batches([*sources]):
        renew = f"UPDATE sources SET last_at = ? WHERE id IN ({marks(len(ids))}) RETURNING id"
        for each in connection.column(renew, micros(now), *ids):
            del new[each]
    if new:
        at = micros(now)
        rows = [(each, agent, at, at, len(digests) + _OVERHEAD, label) for each, (label, digests) in new.items()]
        _insert(connection, "sources", rows)
        _insert(connection, "sightings", sorted((one, each) for each, (_, digests) in new.items() for one in digests))
        _make_room(connection, agent)


def recall(connection: Connection, agent: str, now: datetime, terms: Collection[str]) -> dict[str, list[Sighting]]:
    short, found = connection.cipher.shortener(agent), dict[str, list[Sighting]]()
    by_digest, labels = {short(each): each for each in terms}, dict[int, Label]()
    for digests in _batches([*by_digest]):
        query = f"""SELECT digest, id, first_at, label FROM sightings CROSS JOIN sources
            WHERE digest IN ({marks(len(digests))}) AND id = source AND last_at >= ? ORDER BY first_at, id"""
        for digest, source, at, sealed in connection.rows(query, *digests, micros(now - KEEP)):
            if len(seen := found.setdefault(by_digest[digest], [])) < _EARLIEST:
                labels[source] = labels.get(source) or _opened(connection.cipher, sealed)
                seen.append(Sighting(instant(at), labels[source]))
    return found


def has_expired(connection: Connection, now: datetime) -> bool:
    return connection.value(_EXPIRED, micros(now - KEEP)) is not None


def expire(connection: Connection, now: datetime) -> None:
    _forget(connection, connection.column(_EXPIRED, micros(now - KEEP)))


def _opened(cipher: Cipher, sealed: bytes) -> Label:
    """A label that has been damaged must not take its warning away."""
    document = cipher.decrypt(sealed, _CONTEXT)
    return Label.model_validate_json(document) if document else Label(title="", author="", people=())


def _make_room(connection: Connection, agent: str) -> None:
    """Forget the sources that were read longest ago."""
    excess, oldest = connection.value("SELECT sum(size) FROM sources WHERE agent = ?", agent) - ROOM, []
    query = "SELECT id, size FROM sources WHERE agent = ? ORDER BY last_at LIMIT ?"
    for source, size in connection.rows(query, agent, int(excess) // _OVERHEAD + 1) if excess > 0 else ():
        if excess > 0:
            oldest.append(source)
            excess -= size
    _forget(connection, oldest)


def _forget(connection: Connection, sources: Sequence[int]) -> None:
    for ids in _batches(sources):
        connection.run(f"DELETE FROM sightings WHERE source IN ({marks(len(ids))})", *ids)
        connection.run(f"DELETE FROM sources WHERE id IN ({marks(len(ids))})", *ids)


def _insert(connection: Connection, table: str, rows: Sequence[tuple[object, ...]]) -> None:
    for batch in _batches(rows):
        places = ", ".join([f"({marks(len(batch[0]))})"] * len(batch))
        connection.run(f"INSERT INTO {table} VALUES {places}", *(value for row in batch for value in row))


def _batches(items: Sequence[T]) -> Iterator[Sequence[T]]:
    return (items[start : start + _AT_ONCE] for start in range(0, len(items), _AT_ONCE))
