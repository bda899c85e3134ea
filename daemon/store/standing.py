"""What stands over all plans, as one value: the policy, a halt, guards, incidents, rules, tokens and grants.

Whatever changes any of them stores a new revision in the same transaction. Reading them then costs one look at the
revision, and a change by another replica or by the command line is seen at once.
"""

import json
import secrets
from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from foreshow.contracts.base.model import Model
from foreshow.contracts.plan.contract import Rule
from foreshow.contracts.plan.grant import UNLIMITED, Grant
from foreshow.contracts.plan.verdict import Halt, Incident
from foreshow.contracts.policy import file
from foreshow.contracts.policy.model import Guard, Policy
from foreshow.daemon.recent import Recent
from foreshow.daemon.store.sql import Connection


class StoredRule(NamedTuple):
    rule: Rule
    lineage: str
    marks: Sequence[str]  # by which a retry of the corrected plan is recognised


class Token(NamedTuple):
    name: str
    role: str
    created_at: int  # in microseconds, as they are stored
    expires_at: int | None


class Member(Model):
    """A person who has signed in through the OpenID provider."""

    subject: str  # the provider's issuer, and its id for them
    groups: tuple[str, ...] = ()
    vouched_until: datetime | None = None  # after this they can do nothing, until they sign in there again
    ask_at: datetime | None = None
    grant: str = ""  # their tokens at the provider, encrypted


@dataclass(frozen=True)
class Standing:
    revision: str
    policy: Policy
    policy_digest: str | None
    halt: Halt | None
    guards: Sequence[Guard]  # those declared by a command. The policy has its own.
    incidents: Sequence[tuple[Incident, Sequence[str]]]  # the open ones, each with the marks of what is related to it
    rules: Mapping[str, Sequence[StoredRule]]  # by agent, the oldest first, without those that have been lifted
    tokens: Mapping[str, Token]  # by the token's hash
    grants: Mapping[str, Grant]  # by the name, case-folded
    roles: Mapping[str, tuple[str, str]]  # by the same, each name as it is spelt, and its role
    members: Mapping[str, Member]  # by the same
    authors: Mapping[str, Sequence[str]]  # who made the `halt`, and each `guard NAME`
    unsigned: Mapping[str, str]  # entries for the log, from a command that had no key

    def grant(self, name: str) -> Grant:
        return self.grants.get(name.casefold(), UNLIMITED)

    def halt_authors(self) -> Sequence[str]:
        return self.authors.get("halt", [self.halt.by]) if self.halt else ()

    def guard_authors(self, name: str) -> Sequence[str]:
        return self.authors.get(f"guard {name.casefold()}", ())

    def agents(self) -> list[str]:
        """Give the agents that have not been cut off. One that is a CI job has no token."""
        return sorted(name for name, role in self.roles.values() if role == "agent" and not self.grant(name).cut_off)

    def can_decide(self, name: str) -> bool:
        """Tell whether a name may be an approver's. One that the policy gives may have no credential yet."""
        return self.roles.get(name.casefold(), ("", "approver"))[1] == "approver"

    def is_admin(self, name: str) -> bool:
        """What an admin does covers every account, so someone who is limited to some is never one."""
        return self.can_decide(name) and self.grant(name).accounts is None and self.policy.is_admin(name)


_loaded = Recent[Standing](most=4)


def read(connection: Connection) -> Standing:
    revision = connection.value("SELECT document FROM standing WHERE kind = 'revision'")
    return _loaded.get(revision, lambda: (_load(connection, revision), 0))


def revise(connection: Connection) -> None:
    """Store a new revision. It is random, so one from a transaction that was rolled back never comes again."""
    _store(connection, "revision", secrets.token_hex(16), "")


def put(connection: Connection, kind: str, document: str | None, name: str = "") -> None:
    """Store a document in the table `standing`, or delete it."""
    _store(connection, kind, document, name)
    revise(connection)


def mark(connection: Connection, kind: str, name: str, document: str | None) -> None:
    """Store a document that is no part of `Standing`, and so needs no new revision."""
    _store(connection, kind, document, name)


def marked(connection: Connection, kind: str) -> dict[str, str]:
    return dict(connection.rows("SELECT name, document FROM standing WHERE kind = ?", kind))


def policy_text(connection: Connection) -> str | None:
    """Give the text of the last good policy."""
    return next(iter(_documents(connection, "policy")), None)


def address(connection: Connection) -> str | None:
    """Give the address at which the daemon last listened."""
    return next(iter(_documents(connection, "address")), None)


def public_keys(connection: Connection) -> list[str]:
    """Give the keys that have signed the log, as PEM, the newest first."""
    return _documents(connection, "key")[::-1]


def add_key(connection: Connection, pem: str) -> None:
    put(connection, "key", pem, f"{len(public_keys(connection)):06}")


def data_key(connection: Connection) -> str | None:
    return next(iter(_documents(connection, "data_key")), None)


def _load(connection: Connection, revision: str) -> Standing:
    rules: dict[str, list[StoredRule]] = {}
    for text, lineage, marks in connection.rows(
        "SELECT document, lineage, marks FROM rules WHERE NOT lifted ORDER BY number"
    ):
        rule = Rule.model_validate_json(text)
        rules.setdefault(rule.agent, []).append(StoredRule(rule, lineage, json.loads(marks)))
    incidents = connection.rows("SELECT document, marks FROM incidents WHERE is_open = ? ORDER BY number", True)
    tokens = connection.rows(
        """SELECT hash, name, role, created_at, expires_at FROM credentials JOIN principals ON key = principal
        WHERE kind = 'token'"""
    )
    stored: dict[str, dict[str, str]] = defaultdict(dict)  # by kind, and then by name
    for kind, name, text in connection.rows("SELECT kind, name, document FROM standing ORDER BY name"):
        stored[kind][name] = text
    roles = {key: (name, role) for key, name, role in connection.rows("SELECT key, name, role FROM principals")}
    members = {name: Member.model_validate_json(text) for name, text in stored["member"].items()}
    policy, policy_digest = _parsed(stored["policy"].get(""))
    return Standing(
        revision,
        _with_groups(policy, members, roles.keys()),
        policy_digest,
        halt=next(map(Halt.model_validate_json, stored["halt"].values()), None),
        guards=[*map(Guard.model_validate_json, stored["guard"].values())],
        incidents=[(Incident.model_validate_json(text), json.loads(marks)) for text, marks in incidents],
        rules=rules,
        tokens={hashed: Token(*rest) for hashed, *rest in tokens},
        grants={name: Grant.model_validate_json(text) for name, text in stored["grant"].items()},
        roles=roles,
        members=members,
        authors={name: json.loads(text) for name, text in stored["authors"].items()},
        unsigned=stored["unsigned"],
    )


def _with_groups(policy: Policy, members: Mapping[str, Member], names: Set[str]) -> Policy:
    """Add the provider's groups to the policy's. One with a person's name would stand for them, so it is left out."""
    groups = dict(policy.groups)
    for name, member in members.items():
        for group in (each for each in member.groups if each not in names):
            groups[group] = (*dict.fromkeys((*groups.get(group, ()), name)),)
    return policy.model_copy(update={"groups": groups}) if members else policy


@lru_cache(maxsize=2)
def _parsed(policy: str | None) -> file.InForce:
    return file.NONE if policy is None else file.parse(policy, None)


def _store(connection: Connection, kind: str, document: str | None, name: str) -> None:
    connection.run("DELETE FROM standing WHERE kind = ? AND name = ?", kind, name)
    if document is not None:
        connection.run("INSERT INTO standing VALUES (?, ?, ?)", kind, name, document)


def _documents(connection: Connection, kind: str) -> list[str]:
    return connection.column("SELECT document FROM standing WHERE kind = ? ORDER BY name", kind)
