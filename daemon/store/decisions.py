"""Recording a decision, in the activity and in the signed log, within the transaction that makes it."""

import secrets
from collections.abc import Mapping
from datetime import datetime
from typing import Literal

from foreshow.contracts.base.canonical import canonical, digest
from foreshow.contracts.base.model import Json, Model
from foreshow.daemon.store import activity, log, standing
from foreshow.daemon.store.plans import Record
from foreshow.daemon.store.sql import Connection, micros
from foreshow.receipts.envelope import OVERSIGHT, seal


class _Note(Model):
    type: Literal[
        "policy", "guard", "halt", "incident", "passkey", "agent", "backup", "plan", "token", "person", "config"
    ]
    change: str
    by: str | None
    at: datetime
    details: dict[str, Json]


class _Unsigned(Model):
    name: str
    note: _Note


def note(
    connection: Connection, kind: str, change: str, by: str | None, name: str, at: datetime, details: Mapping[str, Json]
) -> None:
    """A command that changes tokens has no signing key, so its entry waits for a daemon to sign it."""
    entry = _Note.model_validate({"type": kind, "change": change, "by": by, "at": at, "details": details})
    activity.add_decision(connection, f"{kind}.{change.replace(' ', '_')}", by, name, at, details)
    if connection.key:
        _sign(connection, name, entry)
    else:
        document = _Unsigned(name=name, note=entry).model_dump_json()
        standing.put(connection, "unsigned", document, f"{micros(at):020} {secrets.token_hex(4)}")


def on_plan(connection: Connection, record: Record, change: str, by: str | None, at: datetime) -> None:
    """It holds no text of the plan, of its agent or of a person."""
    details: dict[str, Json] = {"agent": record.agent, "account": record.account, "digest": record.digest}
    details |= {"follows": record.supersedes} if record.supersedes else {}
    details |= {"undoes": record.undoes} if record.undoes else {}
    if change in ("blocked", "stale"):
        details["because"] = " ".join(dict.fromkeys(each.code for each in record.problems))
    note(connection, "plan", change, by, record.id, at, details)


def sign_the_rest(connection: Connection) -> None:
    for key, document in standing.read(connection).unsigned.items():
        waiting = _Unsigned.model_validate_json(document)
        _sign(connection, waiting.name, waiting.note)
        standing.put(connection, "unsigned", None, key)


def _sign(connection: Connection, name: str, entry: _Note) -> None:
    assert connection.key
    log.append(connection, connection.key, seal(connection.key, OVERSIGHT, entry, name, digest(canonical(entry))))
