"""What each approved plan has taken from its agent's caps and from the policy's budgets."""

from datetime import datetime

from foreshow.contracts.preview.tally import Use
from foreshow.daemon.store.sql import Connection, micros


def get(connection: Connection, plan_id: str) -> Use | None:
    text = connection.value("SELECT document FROM uses WHERE plan_id = ?", plan_id)
    return Use.model_validate_json(text) if text else None


def put(connection: Connection, plan_id: str, used: Use) -> None:
    upsert = """INSERT INTO uses VALUES (?, ?, ?, ?)
        ON CONFLICT (plan_id) DO UPDATE SET at = excluded.at, document = excluded.document"""
    connection.run(upsert, plan_id, used.agent, micros(used.at), used.model_dump_json())


def give_back(connection: Connection, plan_id: str) -> None:
    connection.run("DELETE FROM uses WHERE plan_id = ?", plan_id)


def since(connection: Connection, moment: datetime, other_than: str, agent: str | None = None) -> list[Use]:
    """Give one agent's uses, or everyone's. A use in the future counts, since the clock may have been set back."""
    query = "SELECT document FROM uses WHERE at > ? AND plan_id != ?"
    if agent:
        texts = connection.column(f"{query} AND agent = ?", micros(moment), other_than, agent)
    else:
        texts = connection.column(query, micros(moment), other_than)
    return [*map(Use.model_validate_json, texts)]


def plans_after(connection: Connection, moment: datetime) -> list[str]:
    return connection.column("SELECT plan_id FROM uses WHERE at > ?", micros(moment))


def redate(connection: Connection, plan_id: str, at: datetime) -> None:
    if used := get(connection, plan_id):
        put(connection, plan_id, used.model_copy(update={"at": at}))


def completed(connection: Connection, most: int, agent: str | None = None) -> list[Use]:
    """Give the uses of one agent's newest completed plans, or of everyone's."""
    whose, values = ("AND uses.agent = ?", (agent,)) if agent else ("", ())
    query = f"SELECT document FROM uses JOIN plans ON id = plan_id WHERE status = 'completed' {whose} ORDER BY at DESC"
    return [*map(Use.model_validate_json, connection.column(f"{query} LIMIT ?", *values, most))]
