"""What providers answered to a plan's requests. It is kept for a day, encrypted, for the agent that proposed it."""

from datetime import datetime, timedelta

from foreshow.contracts.api import StepAnswer
from foreshow.daemon.store.sql import Connection, micros

KEEP = timedelta(days=1)


def add(connection: Connection, plan_id: str, step: int, request: int, answer: StepAnswer, now: datetime) -> None:
    document = connection.cipher.encrypt(answer.model_dump_json().encode(), plan_id)
    insert = "INSERT INTO answers VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"
    connection.run(insert, plan_id, step, request, micros(now), document)


def of_plan(connection: Connection, plan_id: str) -> list[StepAnswer]:
    stored = connection.column("SELECT document FROM answers WHERE plan_id = ? ORDER BY step, request", plan_id)
    documents = (connection.cipher.decrypt(each, plan_id) for each in stored)
    return [StepAnswer.model_validate_json(each) for each in documents if each]


def has_expired(connection: Connection, now: datetime) -> bool:
    return connection.value("SELECT step FROM answers WHERE at < ? LIMIT 1", micros(now - KEEP)) is not None


def expire(connection: Connection, now: datetime) -> None:
    connection.run("DELETE FROM answers WHERE at < ?", micros(now - KEEP))
