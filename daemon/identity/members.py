"""People who sign in through the OpenID provider. It is asked about each of them again and again."""

import base64
import json
import logging
import secrets
from collections.abc import Iterator
from datetime import timedelta
from typing import Any, NamedTuple

from foreshow.contracts.base.errors import Refusal
from foreshow.contracts.base.text import listing
from foreshow.contracts.plan.grant import Grant
from foreshow.daemon.identity import namesakes
from foreshow.daemon.identity.issuers import Sso
from foreshow.daemon.identity.revocation import forget, revoke_all
from foreshow.daemon.identity.tokens import LINK_LIFE, Access, Caller, Role, principal, set_role
from foreshow.daemon.store import grants, standing
from foreshow.daemon.store.signed_log import Ledger
from foreshow.daemon.store.sql import Connection
from foreshow.daemon.store.standing import Member

ASKED_EVERY, VOUCHED_FOR = timedelta(minutes=5), timedelta(minutes=15)
TERMINAL_LIFE = timedelta(hours=12)
BY_SSO = "sso"  # in place of the token that a session came from

_RETRY = timedelta(minutes=1)

_log = logging.getLogger("foreshow")


class _Person(NamedTuple):
    subject: str
    name: str
    groups: tuple[str, ...]
    tokens: dict[str, str]
    is_mapped: bool  # the operator has said which name is theirs


class Members:
    def __init__(self, ledger: Ledger, access: Access) -> None:
        self.settings: Sso | None = None
        self._ledger, self._database, self._clock, self._access = ledger, ledger.database, ledger.clock, access

    def begin(self, back: str) -> tuple[str, str]:
        """Give the provider's page, and the sealed value that the browser must bring back from it."""
        sso, (state, nonce, verifier) = self._required(), (secrets.token_urlsafe(48) for _ in range(3))
        kept = [state, nonce, verifier, (self._clock() + LINK_LIFE).timestamp()]
        return sso.provider.address(sso.client_id, back, state, nonce, verifier), self._sealed(kept, "sign-in")

    def finish(self, back: str, sealed: str, state: str, code: str) -> str:
        """Give a session."""
        try:
            expected, nonce, verifier, ends = self._opened(sealed, "sign-in")
        except ValueError:
            expected, nonce, verifier, ends = "", "", "", 0
        if ends < self._clock().timestamp() or not secrets.compare_digest(state.encode(), expected.encode()):
            raise Refusal("unauthenticated", "This sign-in was not begun in this browser, or took too long. Try again.")
        person = self._asked({}, nonce, code=code, redirect_uri=back, code_verifier=verifier)

        def write(connection: Connection) -> str:
            name = self._admit(connection, person)
            self._ledger.note(connection, "person", "signed in", name, name, {})
            return self._access.start_session(connection, name, BY_SSO)

        return self._database.write(write)

    def terminal_token(self, caller: Caller) -> str:
        if caller.token != BY_SSO:
            raise Refusal("forbidden", "Only a browser that signed in through the OpenID provider can make this token.")
        return self._database.write(self._access.issue_token, caller.name.casefold(), TERMINAL_LIFE, caller.name)

    def sweep(self) -> Iterator[str]:
        """End the sign-ins that have lapsed, and yield the names to `ask_about`. No two replicas get the same one."""
        for key, member in self._database.peek(standing.read).members.items():
            if self.settings is None or (member.vouched_until and member.vouched_until <= self._clock()):
                self._database.write(self._end, key, member)
            elif member.ask_at and member.ask_at <= self._clock() and self._database.write(self._claim, key, member):
                yield key

    def ask_about(self, key: str) -> None:
        if (member := self._database.peek(standing.read).members.get(key)) is None or not member.grant:
            return
        try:
            tokens = self._opened(member.grant, key)
            renewal = {"grant_type": "refresh_token", "refresh_token": tokens.get("refresh_token")}
            person = self._asked(tokens, None, **renewal if renewal["refresh_token"] else {})
            if person.subject != member.subject:
                raise Refusal("unauthenticated", "The provider now names someone else.")
            self._database.write(self._admit, person)
        except Refusal as refusal:
            _log.warning("The sign-in of %s was not renewed. %s", key, refusal)
            if refusal.code != "unavailable":
                self._database.write(self._end, key, member)

    def _asked(self, kept: dict[str, str], nonce: str | None, **grant: str) -> _Person:
        sso = self._required()
        secret = sso.client_secret.get_secret_value() if sso.client_secret else None
        given = sso.provider.tokens(sso.client_id, secret, **grant) if grant else {}
        tokens = kept | {name: str(given[name]) for name in ("access_token", "refresh_token") if given.get(name)}
        claims = {}
        if nonce or "id_token" in given:
            claims = sso.provider.verified(str(given.get("id_token")), sso.client_id, self._clock().timestamp(), nonce)
        if not {sso.name_claim, sso.groups_claim} <= claims.keys():
            more = sso.provider.user(tokens.get("access_token", ""))
            claims = more | claims if claims.get("sub") in (None, more.get("sub")) else claims
        name, groups = claims.get(sso.name_claim), claims.get(sso.groups_claim) or []
        if not isinstance(name, str) or (
            sso.name_claim == "email" and claims.get("email_verified") in (False, "false")
        ):
            raise Refusal("forbidden", f"The provider gave no verified `{sso.name_claim}`. Ask whoever runs it.")
        folded = {" ".join(str(each).split()).casefold() for each in (groups if isinstance(groups, list) else [groups])}
        spelt = next((known for given, known in sso.names.items() if given.casefold() == name.casefold()), None)
        return _Person(f"{sso.issuer} {claims.get('sub')}", spelt or name, (*sorted(folded),), tokens, bool(spelt))

    def _admit(self, connection: Connection, person: _Person) -> str:
        """Store what the provider says. A person keeps the name that they first had, so they never count twice."""
        now, (role, accounts) = standing.read(connection), self._rights(person)
        known = (key for key, each in now.members.items() if each.subject == person.subject)
        key = next(known, " ".join(person.name.split()).casefold())
        if key in now.members and now.members[key].subject != person.subject:
            remedy = "An operator can give you another name, with `names` in [sso]."
            raise Refusal("forbidden", f"Someone else at the provider has signed in as {person.name}. {remedy}")
        if key not in now.roles and not person.is_mapped:
            namesakes.require_distinct_address(now, person.name)
        if now.roles.get(key, ("", "agent"))[1] == "agent":
            principal(connection, person.name, role)  # it refuses an agent's name
        name, old = standing.read(connection).roles[key][0], now.members.get(key)
        had = (now.roles.get(key, ("", ""))[1], now.grant(key).accounts, old.groups if old else None)
        if had != (role, accounts, person.groups):
            set_role(connection, key, role)
            grants.put(connection, name, Grant(accounts=accounts), self._clock())
            rights: dict[str, Any] = {"role": role, "accounts": accounts and [*accounts], "groups": [*person.groups]}
            self._ledger.note(connection, "person", "changed", None, name, rights)
            if old and not (had[0] in (role, "viewer") and Grant(accounts=had[1]).is_within(Grant(accounts=accounts))):
                forget(connection, [], [name], self._clock())  # which withdraws their approvals
        times = {"vouched_until": self._clock() + VOUCHED_FOR, "ask_at": self._clock() + ASKED_EVERY}
        member = Member(subject=person.subject, groups=person.groups, grant=self._sealed(person.tokens, key), **times)
        standing.put(connection, "member", member.model_dump_json(), key)
        return name

    def _rights(self, person: _Person) -> tuple[Role, tuple[str, ...] | None]:
        every = self._required().roles
        fitting = [each for each in every if {*each.groups} & {"*", *person.groups}]
        if not (own := [each for each in fitting if each.role == "approver"] or fitting):
            groups = listing(sorted({group for each in every for group in each.groups}), 10)
            raise Refusal("forbidden", f"{person.name} is in none of the groups that may use Foreshow: {groups}.")
        accounts = (*sorted({name for each in own for name in each.accounts or ()}),)
        return own[0].role, accounts if all(each.accounts for each in own) else None

    def _claim(self, connection: Connection, key: str, member: Member) -> bool:
        if is_same := standing.read(connection).members.get(key) == member:
            later = member.model_copy(update={"ask_at": self._clock() + _RETRY})
            standing.put(connection, "member", later.model_dump_json(), key)
        return is_same

    def _end(self, connection: Connection, key: str, member: Member) -> None:
        """End a person's sessions, and withdraw their approvals of the plans that have not started."""
        now = standing.read(connection)
        if (current := now.members.get(key)) is None or current.grant != member.grant:
            return  # they have just signed in again
        name, lapsed = now.roles[key][0], Member(subject=member.subject).model_dump_json()
        if not (self.settings or current.vouched_until):  # they may have left, and nothing else would bar them now
            revoke_all(connection, name, self._clock())
        standing.put(connection, "member", lapsed if self.settings else None, key)
        connection.run("DELETE FROM credentials WHERE principal = ? AND expires_at IS NOT NULL", key)
        forget(connection, [], [name], self._clock())
        self._ledger.note(connection, "person", "signed out", None, name, {})

    def _required(self) -> Sso:
        if self.settings is None:
            raise Refusal("not_found", "No OpenID provider is set up. Add [sso] to foreshow.toml.")
        return self.settings

    def _sealed(self, value: object, context: str) -> str:
        assert self._database.cipher
        return base64.urlsafe_b64encode(
            self._database.cipher.encrypt(json.dumps(value).encode(), f"sso {context}")
        ).decode()

    def _opened(self, text: str, context: str) -> Any:
        assert self._database.cipher
        return json.loads(self._database.cipher.decrypt(base64.urlsafe_b64decode(text), f"sso {context}"))
