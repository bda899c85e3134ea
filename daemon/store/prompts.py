"""Lodged prompts, encrypted. Each is kept briefly for its agent, and then only with the plans that it led to."""

from datetime import datetime, timedelta

from foreshow.contracts.plan.prompts import Prompt, behind
from foreshow.daemon.store.sql import Connection, instant, micros

LIFE = timedelta(minutes=30)

_LOOSE = ""  # the owner of a prompt that belongs to no plan. The others have their plan's lineage
_MOST = 10  # loose ones, for each agent


def lodge(connection: Connection, agent: str, prompt: Prompt) -> None:
    kept = "SELECT at FROM prompts WHERE owner = ? AND agent = ? AND at < ? ORDER BY at DESC LIMIT ?"
    values = _LOOSE, agent, _LOOSE, agent, micros(prompt.at), _MOST - 1
    connection.run(f"DELETE FROM prompts WHERE owner = ? AND agent = ? AND at NOT IN ({kept})", *values)
    _add(connection, _LOOSE, agent, prompt)


def attach(connection: Connection, lineage: str, agent: str, relayed: str, now: datetime) -> None:
    recent = [each for each in _of(connection, _LOOSE, agent) if each.at > now - LIFE]
    for each in behind(recent, relayed):
        _add(connection, lineage, agent, each)


def of_plan(connection: Connection, lineage: str, agent: str) -> tuple[Prompt, ...]:
    return (*_of(connection, lineage, agent),)


def any_expired(connection: Connection, now: datetime) -> bool:
    return bool(connection.value("SELECT 1 FROM prompts WHERE owner = ? AND at <= ?", _LOOSE, micros(now - LIFE)))


def drop_expired(connection: Connection, now: datetime) -> None:
    connection.run("DELETE FROM prompts WHERE owner = ? AND at <= ?", _LOOSE, micros(now - LIFE))


def drop(connection: Connection, plan_id: str) -> None:
    """Drop a plan's prompts along with its intent, unless a successor still shows them."""
    lineage = "SELECT lineage FROM plans WHERE id = ? AND (superseded_by IS NULL OR superseded_by NOT IN ({}))"
    successors = (
        "SELECT newer.id FROM plans newer WHERE newer.id = plans.superseded_by AND newer.lineage = plans.lineage"
    )
    connection.run(f"DELETE FROM prompts WHERE owner = ({lineage.format(successors)})", plan_id)


def _add(connection: Connection, owner: str, agent: str, prompt: Prompt) -> None:
    document = connection.cipher.encrypt(prompt.text.encode(errors="replace"), f"prompt {agent}")
    connection.run("INSERT INTO prompts VALUES (?, ?, ?, ?)", owner, micros(prompt.at), agent, document)


def _of(connection: Connection, owner: str, agent: str) -> list[Prompt]:
    rows = connection.rows("SELECT at, document FROM prompts WHERE owner = ? AND agent = ? ORDER BY at", owner, agent)
    return [
        Prompt(text=connection.cipher.decrypt(data, f"prompt {agent}").decode(), at=instant(at)) for at, data in rows
    ]
