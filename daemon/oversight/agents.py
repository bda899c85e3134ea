"""Seeing what agents have done, and adding, limiting and cutting them off."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from foreshow.contracts import api
from foreshow.contracts.base.errors import FieldError, Refusal, choices, malformed
from foreshow.contracts.base.model import Model
from foreshow.contracts.plan.grant import Grant, known_accounts
from foreshow.contracts.plan.prompts import Lodge, Prompt
from foreshow.daemon.consent.authority import Authority
from foreshow.daemon.host.calls import Host
from foreshow.daemon.identity.revocation import ID_LENGTH, revoke_tokens
from foreshow.daemon.identity.tokens import Access, Caller, agent_named, principal
from foreshow.daemon.lifecycle.changes import Changes
from foreshow.daemon.store import activity, grants, history, prompts, standing
from foreshow.daemon.store.sql import Connection

_optional = BeforeValidator(lambda text: text.strip().lower() or None)
_Number = Annotated[Annotated[int, Field(ge=0, lt=2**53)] | None, _optional]


class ActivityFilter(Model):
    agent: str | None = None
    type: Annotated[Literal["read", "plan", "decision"] | None, _optional] = None
    after: _Number = Field(None, description="An item's id. Gives the later items, the oldest first.")
    cursor: _Number = None
    limit: int = Field(100, ge=1, le=1000)


class Agents:
    reads_kept_for, reads_in_full = activity.KEEP_READS, activity.READS_IN_FULL

    def __init__(self, host: Host, authority: Authority, access: Access, changes: Changes) -> None:
        self._ledger, self._database, self._clock = host.ledger, host.ledger.database, host.ledger.clock
        self._accounts, self._authority, self._access, self._changes = host.accounts, authority, access, changes

    def every(self) -> api.Page[api.AgentView]:
        found = self._database.read(lambda c: [_view(c, name) for name in history.agents(c)])
        return api.Page(items=tuple(found))

    def one(self, name: str) -> api.AgentView:
        return self._database.read(lambda connection: _view(connection, _named(connection, name)))

    def grant(self, name: str) -> Grant:
        return self._database.peek(standing.read).grant(name)

    def lodge(self, caller: Caller, given: Lodge) -> Prompt:
        """The caller is an approver, or stands for the agent whose hook this is."""
        if not (agent := given.agent if caller.role == "approver" else caller.name):
            raise malformed(FieldError(field="agent", message="is required. Name the agent that was told this."))
        prompt = Prompt(text=given.text, at=self._clock())
        self._database.write(lambda connection: prompts.lodge(connection, agent_named(connection, agent), prompt))
        return prompt

    def activity(self, caller: Caller, asked: ActivityFilter, types: Sequence[str] = ()) -> api.Page[api.Activity]:
        types = {"read": ("read", "reads"), None: types}.get(asked.type, (asked.type or "",))

        def find(connection: Connection) -> list[api.Activity]:
            agent = _named(connection, asked.agent) if asked.agent else None
            before, after = (asked.cursor, None) if asked.after is None else (None, asked.cursor or asked.after)
            sought = activity.Sought(agent, types, before, after, caller.grant.accounts)
            return activity.find(connection, sought, asked.limit + 1)

        found, limit = self._database.read(find), asked.limit
        return api.Page(items=tuple(found[:limit]), next=found[limit - 1].id if found[limit:] else None)

    def wanted(self, name: str, limits: api.Limits) -> Grant:
        """Give an agent's grant as it would be with these limits. What they leave out stays as it is."""
        return self._changed(self.grant(" ".join(name.split())), limits)

    def limit(self, caller: Caller, name: str, limits: api.Limits) -> api.AgentChange:
        """Change an agent's limits. Only to widen them needs a passkey, if passkeys are required."""
        self._authority.require_admin(caller, "limit an agent")
        refusal = None
        try:
            self._authority.require_person(caller, "grant", subject(name, limits), "let an agent do more")
        except Refusal as error:
            refusal = error

        def write(connection: Connection) -> api.AgentChange:
            old = standing.read(connection).grant(agent := _named(connection, name))
            if not (new := self._changed(old, limits)).is_within(old) and refusal:
                raise refusal
            if new != old:
                self._ledger.note(connection, "agent", "limited", caller.name, agent, new.model_dump(mode="json"))
            return _change(connection, agent, grants.put(connection, agent, new, self._clock()))

        return self._announced(self._database.write(write))

    def cut_off(self, caller: Caller, name: str) -> api.AgentChange:
        """Revoke all of an agent's tokens, and withdraw its plans that have not started."""
        self._authority.require_admin(caller, "cut an agent off")

        def write(connection: Connection) -> api.AgentChange:
            agent, now = _named(connection, name), standing.read(connection)
            if not now.grant(agent).cut_off:
                self._ledger.note(connection, "agent", "cut off", caller.name, agent, {})
            own = [hashed[:ID_LENGTH] for hashed, token in now.tokens.items() if token.name == agent]
            return _change(connection, agent, revoke_tokens(connection, own, [agent], self._clock(), caller.name))

        return self._announced(self._database.write(write))

    def add(self, caller: Caller, name: str, limits: api.Limits) -> tuple[api.AgentView, str]:
        """Give a token to a new agent, or to one that has been cut off."""
        self._authority.require_admin(caller, "add an agent")
        self._authority.require_person(caller, "add_agent", subject(name, limits), "add an agent")

        def write(connection: Connection) -> tuple[api.AgentView, str]:
            key = principal(connection, name, "agent")
            if (agent := _view(connection, _named(connection, key))).tokens:
                remedy = "To give it a new one, cut it off and connect it again. Or choose another name."
                raise Refusal("wrong_status", f"{agent.name} has a token already, which was shown only once. {remedy}")
            # Whoever is given the token can act as the agent.
            owned = {"cut_off": False, "owner": agent.grant.owner or caller.name}
            grant = self._changed(agent.grant, limits).model_copy(update=owned)
            grants.put(connection, agent.name, grant, self._clock())
            self._ledger.note(connection, "agent", "added", caller.name, agent.name, grant.model_dump(mode="json"))
            token = self._access.issue_token(connection, key, None, caller.name)
            return _view(connection, agent.name), token

        return self._database.write(write)

    def _changed(self, grant: Grant, limits: api.Limits) -> Grant:
        changes = {name: getattr(limits, name) for name in limits.model_fields_set}
        if limits.accounts:
            changes["accounts"] = known_accounts(limits.accounts, [*self._accounts.by_name], "accounts")
        return grant.model_copy(update=changes)

    def _announced(self, change: api.AgentChange) -> api.AgentChange:
        for plan_id in change.withdrawn:
            self._changes.announce(plan_id)
        self._changes.wake_all()
        return change


def subject(name: str, limits: api.Limits) -> str:
    """Give what a passkey signs, so that its signature allows these limits and no others."""
    return f"{' '.join(name.split()).casefold()} {limits.model_dump_json(exclude_unset=True)}"


def _named(connection: Connection, name: str) -> str:
    known, wanted = history.agents(connection), " ".join(name.split()).casefold()
    if found := next((each for each in known if each.casefold() == wanted), None):
        return found
    raise Refusal("not_found", f"No agent has that name. {choices(wanted, known)}")


def _view(connection: Connection, name: str) -> api.AgentView:
    now, (reads, ran) = standing.read(connection), activity.counts(connection, name)
    return api.AgentView(
        name=name,
        grant=now.grant(name),
        tokens=sum(each.name == name for each in now.tokens.values()),
        last_used_at=activity.last_use(connection, name),
        reads=reads,
        plans_run=ran,
        plans_waiting=grants.count_unfinished(connection, name),
    )


def _change(connection: Connection, name: str, withdrawn: Sequence[str]) -> api.AgentChange:
    return api.AgentChange(agent=_view(connection, name), withdrawn=tuple(withdrawn))
