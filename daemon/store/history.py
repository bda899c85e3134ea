"""Listing and searching plans."""

import re
from collections.abc import Iterable, Sequence

from foreshow.contracts.plan.effects import Effect
from foreshow.contracts.plan.modes import Mode
from foreshow.contracts.plan.search import Wanted, terms, unaccented
from foreshow.daemon.store import plans, sums
from foreshow.daemon.store.plans import Record
from foreshow.daemon.store.sql import Connection, marks, micros

_WORDS = 15_000  # characters


def lines(names: Iterable[str]) -> str:
    return "".join(f"\n{name}\n" for name in sorted(set(names)))


def further(names: Iterable[str]) -> str:
    """Give the lines for accounts that no step of a plan names, but that it acts through or tells of."""
    return lines(f"\t{name}" for name in names)


def words(title: str, actions: Iterable[str], effects: Sequence[Effect]) -> str:
    """Give the text that a search looks through. It has each word without its accents too."""
    people = (f"{each.address} {each.name}" for e in effects if e.kind == "message" for each in e.recipients)
    every = dict.fromkeys([title, *actions, *people, *(each.summary for each in effects[:1000])])
    said = [" ".join(each.casefold().split()) for each in every]
    text = "\n".join(said)
    whole = text[:_WORDS]  # beyond this, only single words are kept
    known, others = {*whole.split()}, (text if text.isascii() else f"{text} {unaccented(text)}").split()
    return " ".join([whole, *(each for each in dict.fromkeys(others) if each not in known)])[: 2 * _WORDS]


def newest(connection: Connection, wanted: Wanted, before: str | None, most: int) -> list[Record]:
    condition, values = matching(connection, wanted)
    key = ("changed_at", "number") if wanted.is_by_change else ("number",)
    if before is not None:
        condition += f" AND ({', '.join(key)}) < (SELECT {', '.join(key)} FROM plans WHERE id = ?)"
        values.append(before)
    return plans.where(connection, f"{condition} ORDER BY {' DESC, '.join(key)} DESC LIMIT ?", *values, most)


def matching(connection: Connection, wanted: Wanted) -> tuple[str, list[object]]:
    """Give a condition on `plans`, and its values."""
    conditions: list[tuple[str, Sequence[object]]] = [*map(_with_any, terms(wanted.text))]
    if wanted.agent is not None:
        conditions.append(("agent = ?", [wanted.agent]))
    if wanted.statuses:
        conditions.append((f"status IN ({marks(len(wanted.statuses))})", wanted.statuses))
    if wanted.account:
        conditions.append(("accounts LIKE ? ESCAPE '/'", [_containing(lines([wanted.account]))]))
    if wanted.within is not None:
        conditions.append(within(wanted.within))
    if wanted.mode:
        conditions.append(in_mode(wanted.mode))
    if wanted.since:
        conditions.append(("changed_at >= ?", [micros(wanted.since)]))
    if wanted.until:
        conditions.append(("changed_at < ?", [micros(wanted.until)]))
    if wanted.money:
        conditions.append(sums.moving(connection, wanted.money, wanted.at_least))
    return " AND ".join(text for text, _ in conditions) or "TRUE", [e for _, values in conditions for e in values]


def _with_any(spellings: Sequence[str]) -> tuple[str, list[str]]:
    """The headline is searched too, since the first release stored each word only once, and so no phrases."""
    either = " OR ".join("words LIKE ? ESCAPE '/'" for _ in spellings)
    values = [*map(_containing, (*spellings, spellings[0])), spellings[0].partition("?")[0].rpartition("/")[2]]
    return f"({either} OR lower(headline) LIKE ? ESCAPE '/' OR id = ?)", values


def within(accounts: Sequence[str] | None) -> tuple[str, list[str]]:
    """Give a condition on `plans` that every account of the plan is one of these, and its values."""
    if accounts is None:
        return "TRUE", []
    own = [form([each]) for each in accounts for form in (lines, further)]
    rest = "replace(" * len(own) + "plans.accounts" + ", ?, '')" * len(own)
    return f"(plans.account IN ({marks(len(accounts))}) AND {rest} = '')", [*accounts, *own]


def in_mode(mode: Mode | None) -> tuple[str, list[str]]:
    """Give a condition on the column `modes`, and its values. What was not verified counts as live."""
    modes = ["live", "unverified"] if mode == "live" else [mode or ""]
    return f"({' OR '.join('modes LIKE ?' for _ in modes)})", [*map(_containing, modes)]


def agents(connection: Connection) -> list[str]:
    return connection.column("SELECT name FROM principals WHERE role = 'agent' ORDER BY key")


def _containing(text: str) -> str:
    return "%" + re.sub("[/%_]", r"/\g<0>", text) + "%"
