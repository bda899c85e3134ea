"""Who is calling: tokens, one-time links and browser sessions. Only their hashes are stored."""

import hashlib
import re
import secrets
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal, cast

from foreshow.contracts.base.errors import Refusal, choices
from foreshow.contracts.base.model import Model
from foreshow.contracts.plan.grant import UNLIMITED, Grant
from foreshow.contracts.plan.passkeys import Passkey, Signed
from foreshow.daemon.settings.clock import Clock, utc_now
from foreshow.daemon.store import grants, history, journal, plans, standing, transitions
from foreshow.daemon.store.database import Database
from foreshow.daemon.store.sql import Connection, instant, marks, micros

Role = Literal["agent", "approver"]
_Kind = Literal["token", "hook", "link", "session", "keyed_session", "invitation", "sign_in_invitation"]

ID_LENGTH = 12  # a token's id is the start of its hash
LINK_LIFE = timedelta(minutes=15)
SESSION_LIFE = timedelta(days=7)


@dataclass(frozen=True)
class Caller:
    name: str
    role: Role
    by: Literal["token", "browser", "passkey"]
    token: str  # the hash of the token, or the passkey's id, that this comes from. Revoking that ends its sessions too.
    signed: Signed | None = None  # checked, and spent on this request
    grant: Grant = UNLIMITED  # as it was when the request began

    def may_see(self, proposer: str) -> bool:
        return self.role == "approver" or self.name == proposer

    def require(self, role: Role, deed: str) -> None:
        if self.role != role:
            raise Refusal("forbidden", f"Only an {role} can {deed}.")

    def require_current(self, now: standing.Standing) -> None:
        """Refuse a caller whose token has been revoked since its request began."""
        if self.by == "token" and self.token and self.token not in now.tokens:
            raise Refusal("unauthenticated", "The token has been revoked. Ask a person for a new one.")


class TokenInfo(Model):
    id: str
    name: str
    role: Role
    created_at: datetime


class Access:
    def __init__(self, database: Database, clock: Clock = utc_now) -> None:
        self._database, self._clock = database, clock

    def create_token(self, name: str, role: Role, accounts: Sequence[str] = (), read_only: bool = False) -> str:
        """Make a token. An agent keeps the limits that it has, and those given here can only narrow them."""
        if role != "agent" and (accounts or read_only):
            raise Refusal("malformed", "Only an agent can be limited to some accounts, or to reading.")

        def write(connection: Connection) -> str:
            key = principal(connection, name, role)
            old = standing.read(connection).grant(key)
            new = Grant(accounts=tuple(accounts) or old.accounts, read_only=read_only or old.read_only)
            if new != old:
                agent = connection.value("SELECT name FROM principals WHERE key = ?", key)
                if not new.is_within(old):
                    remedy = "To widen it, use the Agents page or `foreshow agent limit`. Or choose another name."
                    raise Refusal("forbidden", f"{old.says(agent)} A new token does not widen that. {remedy}")
                grants.put(connection, agent, new, self._clock())
            return self.issue(connection, "token", key, None, None)

        return self._database.write(write)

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
        query = """SELECT hash, name, role, created_at FROM credentials JOIN principals ON key = principal
            WHERE kind = 'token' ORDER BY created_at"""
        rows = self._database.read(Connection.rows, query)
        return [
            TokenInfo(id=hashed[:ID_LENGTH], name=name, role=role, created_at=instant(at))
            for hashed, name, role, at in rows
        ]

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
        if (found := now.tokens.get(hashed := _hash(token))) is None:
            return None
        return Caller(found.name, cast(Role, found.role), "token", hashed, grant=now.grant(found.name))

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
        query = """SELECT name, role, token FROM credentials JOIN principals ON key = principal
            WHERE hash = ? AND kind = ? AND (expires_at IS NULL OR expires_at > ?)"""
        for name, role, token in connection.rows(query, _hash(secret), kind, micros(self._clock())):
            return Caller(name, role, "browser", token)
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
    elif known[0][1] != role:
        problem = f"{known[0][0]} is an {known[0][1]}, and nobody can both propose and approve."
        raise Refusal("forbidden", f"{problem} Choose another name.")
    return name.casefold()


def revoke_tokens(connection: Connection, ids: Collection[str], names: Collection[str], now: datetime) -> list[str]:
    """Revoke tokens, and the passkeys that were added with them.

    An agent that has no token left is cut off, and the ids of its withdrawn plans are given.
    """
    passkeys = map(Passkey.model_validate_json, connection.column("SELECT document FROM passkeys"))
    resting = [each for each in passkeys if each.rests_on in ids and not each.revoked_at]
    for each in resting:
        mark_revoked(connection, each, now)
    forget(connection, [*ids, *(each.id for each in resting)], names, now)
    left, withdrawn = standing.read(connection), []
    for agent in {*history.agents(connection)} & {*names} - {each.name for each in left.tokens.values()}:
        withdrawn += grants.put(connection, agent, left.grant(agent).model_copy(update={"cut_off": True}), now)
    return withdrawn


def mark_revoked(connection: Connection, passkey: Passkey, now: datetime) -> None:
    document = passkey.model_copy(update={"revoked_at": now}).model_dump_json()
    connection.run("UPDATE passkeys SET document = ? WHERE id = ?", document, passkey.id)


def forget(connection: Connection, ids: Collection[str], names: Collection[str], now: datetime) -> None:
    """Delete the tokens or passkey sessions that begin with these ids, and all that was issued through them.

    They may have been stolen, so their owners' approvals are withdrawn from plans that wait, or are held unstarted.
    """
    for each in ids:
        connection.run("DELETE FROM credentials WHERE substr(token, 1, ?) = ?", len(each), each)
    for held in plans.with_status(connection, "held"):
        is_theirs = any(each.approver in names for each in plans.approvals(connection, held.id))
        if is_theirs and not held.restored and journal.is_empty(connection, held.id):
            transitions.move(connection, held, "awaiting_approval", now, problems=())
    waiting = "SELECT id FROM plans WHERE status = 'awaiting_approval'"
    connection.run(f"DELETE FROM approvals WHERE approver IN ({marks(len(names))}) AND plan_id IN ({waiting})", *names)
    standing.revise(connection)


def _hash(secret: str) -> str:
    # Secrets are 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
