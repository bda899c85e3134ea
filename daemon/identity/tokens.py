"""Who is calling: tokens, one-time links and browser sessions. Only their hashes are stored."""

import hashlib
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Literal, cast

from foreshow.contracts.base.errors import Refusal, choices
from foreshow.contracts.base.model import Model
from foreshow.contracts.base.text import listing
from foreshow.contracts.plan.grant import UNLIMITED, Grant
from foreshow.contracts.plan.passkeys import Signed
from foreshow.contracts.plan.search import Wanted
from foreshow.daemon.identity import namesakes
from foreshow.daemon.identity.issuers import Job
from foreshow.daemon.identity.jobs import agent_of
from foreshow.daemon.identity.revocation import ID_LENGTH, forget, revoke_resting, revoke_tokens, unrevoked
from foreshow.daemon.settings.clock import Clock, utc_now
from foreshow.daemon.store import decisions, grants, history, standing
from foreshow.daemon.store.database import Database
from foreshow.daemon.store.plans import Record
from foreshow.daemon.store.sql import Connection, instant, micros

Role = Literal["agent", "approver", "viewer"]
By = Literal["token", "browser", "passkey"]
_Kind = Literal["token", "hook", "link", "session", "keyed_session", "invitation", "sign_in_invitation"]

LINK_LIFE = timedelta(minutes=15)
SESSION_LIFE = timedelta(days=7)
_NEVER = instant(0)


@dataclass(frozen=True)
class Caller:
    name: str
    role: Role
    by: By
    token: str  # the hash of the token, or the passkey's id, that this comes from. Revoking that ends its sessions too.
    signed: Signed | None = None  # checked, and spent on this request
    grant: Grant = UNLIMITED  # as it was when the request began

    def may_see(self, record: Record) -> bool:
        if self.role == "agent":
            return self.name == record.agent
        return grants.shows(self.grant, record)

    def narrowed(self, wanted: Wanted) -> Wanted:
        """Keep a search to the plans that the caller may see."""
        return replace(wanted, agent=self.name) if self.role == "agent" else replace(wanted, within=self.grant.accounts)

    def require(self, role: Role, deed: str) -> None:
        if self.role != role:
            raise Refusal("forbidden", f"Only {a(role)} can {deed}.")

    def require_current(self, now: standing.Standing) -> None:
        """Refuse a caller whose token has been revoked since its request began."""
        if self.by == "token" and self.token and self.token not in now.tokens:
            raise Refusal("unauthenticated", "The token has been revoked. Ask a person for a new one.")


class TokenInfo(Model):
    id: str
    name: str
    role: Role
    created_at: datetime
    expires_at: datetime | None


class Access:
    def __init__(self, database: Database, clock: Clock = utc_now) -> None:
        self._database, self._clock = database, clock
        self._jobs: Sequence[Job] = ()

    def admit(self, jobs: Sequence[Job]) -> None:
        """Let these CI jobs act as their agents."""

        def write(connection: Connection, job: Job) -> None:
            key = principal(connection, job.agent, "agent")
            now = standing.read(connection)
            if job.owner and (owner := _person_named(now, job.owner)) != now.grant(key).owner:
                name, owned = now.roles[key][0], now.grant(key).model_copy(update={"owner": owner})
                grants.put(connection, name, owned, self._clock())
                decisions.note(connection, "agent", "limited", None, name, self._clock(), owned.model_dump(mode="json"))

        for each in jobs:
            self._database.write(write, each)
        self._jobs = jobs

    def create_token(
        self,
        name: str,
        role: Role,
        accounts: Sequence[str] = (),
        read_only: bool = False,
        owner: str | None = None,
        life: timedelta | None = None,
    ) -> str:
        """Make a token. Whoever has other tokens keeps their limits, and those given here can only narrow them."""
        if role != "agent" and (read_only or owner):
            remedy = "For a person who only reads, use --role viewer." if read_only else "Leave out --owner."
            raise Refusal("malformed", f"Only an agent can be limited to reading, or have an owner. {remedy}")

        def write(connection: Connection) -> str:
            if role != "agent":
                namesakes.require_distinct_name(standing.read(connection), name)
            key, at = principal(connection, name, role), self._clock()
            now = standing.read(connection)
            known, old = now.roles[key][0], now.grant(key)
            is_afresh = (
                role != "agent"
                and key not in now.members
                and not any(each.name == known for each in now.tokens.values())
            )
            # Renewing a token that has expired is no reason to lose a limit.
            is_lifted = is_afresh and key not in standing.marked(connection, "expired")
            standing.mark(connection, "expired", key, None)
            kept = tuple(accounts) or (None if is_lifted else old.accounts)
            whose = _person_named(now, owner) if owner else old.owner
            if (new := Grant(accounts=kept, read_only=read_only or old.read_only, owner=whose)) != old:
                if not (is_afresh or new.is_within(old)):
                    remedy = (
                        "use the Agents page or `foreshow agent limit`"
                        if role == "agent"
                        else "revoke their tokens first"
                    )
                    says = (
                        old.says(known)
                        if role == "agent"
                        else f"{known} is limited to {listing(old.accounts or (), 20)}."
                    )
                    raise Refusal(
                        "forbidden",
                        f"{says} A new token does not widen that. To widen it, {remedy}. Or choose another name.",
                    )
                grants.put(connection, known, new, at)
                kind = "agent" if role == "agent" else "person"
                decisions.note(connection, kind, "limited", None, known, at, new.model_dump(mode="json"))
            return self.issue_token(connection, key, life, None)

        return self._database.write(write)

    def issue_token(self, connection: Connection, key: str, life: timedelta | None, by: str | None) -> str:
        ends = self._clock() + life if life else None
        secret = self.issue(connection, "token", key, None, ends)
        name, role = standing.read(connection).roles[key]
        details = {"id": _hash(secret)[:ID_LENGTH], "role": role, "expires_at": ends.isoformat() if ends else None}
        decisions.note(connection, "token", "created", by, name, self._clock(), details)
        return secret

    def expire(self) -> None:
        """Delete the tokens that have expired, with the sessions and passkeys that came from them."""

        def overdue(connection: Connection) -> dict[str, str]:
            tokens, at = standing.read(connection).tokens.items(), micros(self._clock())
            return {hashed[:ID_LENGTH]: each.name for hashed, each in tokens if (each.expires_at or at + 1) <= at}

        def write(connection: Connection) -> None:
            for token, name in (ended := overdue(connection)).items():
                decisions.note(connection, "token", "expired", None, name, self._clock(), {"id": token})
                standing.mark(connection, "expired", name.casefold(), "")
            forget(connection, [*ended, *revoke_resting(connection, ended, self._clock())], [], self._clock())

        if self._database.peek(overdue):
            self._database.write(write)

    def create_hook(self, agent: str) -> tuple[str, str]:
        """Make the secret that lodges prompts for one agent, and does nothing else. Also gives the agent's name."""

        def write(connection: Connection) -> tuple[str, str]:
            name = agent_named(connection, agent)
            connection.run("DELETE FROM credentials WHERE kind = 'hook' AND principal = ?", name.casefold())
            return name, self.issue(connection, "hook", name.casefold(), None, None)

        return self._database.write(write)

    def with_hook(self, secret: str) -> Caller | None:
        """Give the agent that a hook's secret is for. Only the route that lodges prompts may ask."""
        return self._database.peek(self.find, "hook", secret)

    def grant(self, name: str) -> Grant:
        return self._database.peek(standing.read).grant(" ".join(name.split()))

    def tokens(self) -> list[TokenInfo]:
        query = """SELECT hash, name, role, created_at, expires_at FROM credentials JOIN principals ON key = principal
            WHERE kind = 'token' ORDER BY created_at"""
        rows = self._database.read(Connection.rows, query)
        return [
            TokenInfo(
                id=hashed[:ID_LENGTH], name=name, role=role, created_at=instant(at), expires_at=ends and instant(ends)
            )
            for hashed, name, role, at, ends in rows
        ]

    def passkey_holders(self) -> set[str]:
        return {each.approver for each in self._database.peek(unrevoked)}

    def is_known(self, name: str) -> bool:
        return name.casefold() in self._database.peek(standing.read).roles

    def revoke(self, name_or_id: str) -> list[TokenInfo]:
        """Revoke one token by its id, or all of a name's tokens."""
        wanted, every = " ".join(name_or_id.split()).casefold(), self.tokens()
        revoked = [token for token in every if wanted in (token.id, token.name.casefold())]
        if not revoked:
            raise Refusal("not_found", f"No token has that name or id. {choices(wanted, {t.name for t in every})}")
        self._database.write(revoke_tokens, [e.id for e in revoked], {e.name for e in revoked}, self._clock())
        return revoked

    def with_token(self, token: str) -> Caller | None:
        now = self._database.peek(standing.read)
        found = now.tokens.get(hashed := _hash(token))
        if found is None and self._jobs and (agent := agent_of(self._jobs, token, self._clock())):
            name = now.roles[" ".join(agent.split()).casefold()][0]
            return None if now.grant(name).cut_off else self.caller(now, name, "token", "")
        if found is None or (found.expires_at and found.expires_at <= micros(self._clock())):
            return None
        return self.caller(now, found.name, "token", hashed)

    def caller(
        self, now: standing.Standing, name: str, by: By, token: str, signed: Signed | None = None
    ) -> Caller | None:
        """Give whoever has shown a credential, unless they belong to the OpenID provider and it no longer vouches."""
        if (member := now.members.get(key := name.casefold())) and (member.vouched_until or _NEVER) <= self._clock():
            return None
        return Caller(name, cast(Role, now.roles[key][1]), by, token, signed, now.grant(key))

    def with_session(self, session: str) -> tuple[Caller | None, bool]:
        """Also gives whether the browser has taken the session's form key into its own storage."""

        def find(connection: Connection) -> tuple[Caller | None, bool]:
            # In this order, so that a session which is keyed between the two reads is still found.
            if caller := self.find(connection, "session", session):
                return caller, False
            return self.find(connection, "keyed_session", session), True

        return self._database.read(find)

    def key_session(self, session: str) -> None:
        change = "UPDATE credentials SET kind = 'keyed_session' WHERE hash = ? AND kind = 'session'"
        self._database.write(Connection.run, change, _hash(session))

    def form_key(self, session: str) -> str:
        """Give the key that a session's forms must carry."""
        assert self._database.cipher
        return self._database.cipher.salt(f"form {session!a}")

    def create_link(self, caller: Caller) -> tuple[str, datetime]:
        expires_at = self._clock() + LINK_LIFE
        return self._database.write(self.issue, "link", caller.name.casefold(), caller.token, expires_at), expires_at

    def redeem(self, code: str) -> str | None:
        """Exchange a sign-in link for a session."""

        def redeem(connection: Connection) -> str | None:
            caller = self.spend(connection, "link", code)
            return self.start_session(connection, caller.name, caller.token) if caller else None

        return self._database.write(redeem)

    def spend(self, connection: Connection, kind: _Kind, code: str) -> Caller | None:
        if caller := self.find(connection, kind, code):
            connection.run(
                "DELETE FROM credentials WHERE hash = ? OR expires_at <= ?", _hash(code), micros(self._clock())
            )
        return caller

    def start_session(self, connection: Connection, name: str, token: str) -> str:
        return self.issue(connection, "session", name.casefold(), token, self._clock() + SESSION_LIFE)

    def end_session(self, session: str) -> None:
        self._database.write(
            Connection.run, "DELETE FROM credentials WHERE hash = ? AND kind != 'token'", _hash(session)
        )

    def issue(
        self, connection: Connection, kind: _Kind, principal: str, token: str | None, expires_at: datetime | None
    ) -> str:
        secret = "fs_" + secrets.token_urlsafe(32)
        row = {"hash": _hash(secret), "kind": kind, "principal": principal, "token": token or _hash(secret)}
        times = {"created_at": micros(self._clock()), "expires_at": micros(expires_at) if expires_at else None}
        connection.insert("credentials", {**row, **times})
        if kind == "token":
            standing.revise(connection)
        return secret

    def find(self, connection: Connection, kind: _Kind, secret: str) -> Caller | None:
        query = """SELECT name, token FROM credentials JOIN principals ON key = principal
            WHERE hash = ? AND kind = ? AND (expires_at IS NULL OR expires_at > ?)"""
        for name, token in connection.rows(query, _hash(secret), kind, micros(self._clock())):
            return self.caller(standing.read(connection), name, "browser", token)
        return None


def agent_named(connection: Connection, name: str) -> str:
    known = history.agents(connection)
    if found := next((each for each in known if each.casefold() == " ".join(name.split()).casefold()), None):
        return found
    raise Refusal("not_found", f"No agent has that name. {choices(name, known)}")


def principal(connection: Connection, name: str, role: Role) -> str:
    """Give the key of the person or agent with this name, who is added if new."""
    name = " ".join(name.split())
    if not re.fullmatch(r"\w[\w .@+'-]{0,63}", name):
        raise Refusal("malformed", "A name has up to 64 letters, digits, spaces and . @ + ' - _")
    known = connection.rows("SELECT name, role FROM principals WHERE key = ?", name.casefold())
    if not known:
        connection.insert("principals", {"key": name.casefold(), "name": name, "role": role})
        standing.revise(connection)
    elif "agent" in (role, known[0][1]) and known[0][1] != role:
        problem = f"{known[0][0]} is {a(known[0][1])}, and nobody can both propose and approve."
        raise Refusal("forbidden", f"{problem} Choose another name.")
    elif known[0][1] != role:
        now = standing.read(connection)
        if name.casefold() in now.members or any(each.name == known[0][0] for each in now.tokens.values()):
            remedy = "To change that, revoke their tokens first, or change their groups at the OpenID provider."
            raise Refusal("forbidden", f"{known[0][0]} is {a(known[0][1])}. {remedy}")
        set_role(connection, name.casefold(), role)
    return name.casefold()


def set_role(connection: Connection, key: str, role: Role) -> None:
    connection.run("UPDATE principals SET role = ? WHERE key = ?", role, key)
    standing.revise(connection)


def a(role: str) -> str:
    return f"{'a' if role == 'viewer' else 'an'} {role}"


def _person_named(now: standing.Standing, given: str) -> str:
    """An owner may have no token yet, but is never an agent."""
    name, role = now.roles.get((given := " ".join(given.split())).casefold(), (given, ""))
    if role == "agent" or not name:
        raise Refusal("malformed", "An owner is a person. Give the name that they approve with.")
    namesakes.require_distinct_name(now, name)
    return name


def _hash(secret: str) -> str:
    # Secrets are 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
