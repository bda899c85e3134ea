"""Everything that binds or frees an agent, apart from any plan: listing it, ending it, and adding to it in English."""

import re
import secrets
from collections.abc import Iterator
from datetime import timedelta
from functools import partial
from typing import NamedTuple

from foreshow.contracts import api, english
from foreshow.contracts.base.canonical import digest
from foreshow.contracts.base.errors import FieldError, Refusal, choices, malformed
from foreshow.contracts.corrections.sentences import says
from foreshow.contracts.english import allowances, bans
from foreshow.contracts.plan.contract import EVERY_AGENT, Rule
from foreshow.contracts.policy import file, guards, mail, sentences
from foreshow.contracts.policy.model import Entry, Exemption, Guard, placed
from foreshow.daemon.consent.authority import Authority
from foreshow.daemon.host.calls import Host
from foreshow.daemon.identity.tokens import Caller
from foreshow.daemon.lifecycle.freeing import Freeing
from foreshow.daemon.lifecycle.successors import Successors
from foreshow.daemon.lifecycle.workers import Workers
from foreshow.daemon.oversight import duplicates, forecast
from foreshow.daemon.store import standing, uses
from foreshow.daemon.store.live import Live
from foreshow.daemon.store.sql import Connection
from foreshow.daemon.store.standing import Standing, StoredRule

_MOST_PEOPLE = 10  # in a mail that runs alone
_EXISTS = "This is in the policy already, and is not stored twice."
_GONE = "That entry has been changed or ended since you saw it, so nothing was ended. Look at the rules again."


class _Listed(NamedTuple):
    entry: Entry
    view: api.PolicyEntry


class _Drafted(NamedTuple):
    view: api.Draft
    rules: list[StoredRule]


class Rulebook:
    def __init__(
        self, host: Host, live: Live, authority: Authority, successors: Successors, freeing: Freeing, workers: Workers
    ) -> None:
        self._ledger, self._database, self._clock = host.ledger, host.ledger.database, host.ledger.clock
        self._host, self._accounts, self._zone = host, host.accounts, host.accounts.owner.timezone
        self._live, self._authority, self._file = live, authority, authority.policy_file
        self._successors, self._freeing, self._workers = successors, freeing, workers

    def agents(self) -> list[str]:
        return self._authority.standing().agents()

    def limits(self) -> list[str]:
        """Say the limits of each agent that is kept to some accounts, or to reading."""
        grants = ((name, self._authority.grant(name)) for name in self.agents())
        return [grant.says(name) for name, grant in grants if grant.read_only or grant.accounts is not None]

    def policy(self) -> api.PolicyView:
        entries = tuple(each.view for each in self._listed(self._authority.standing()))
        return api.PolicyView(items=entries, locked=self._file.obstacle())

    def end(self, caller: Caller, entry_id: str) -> api.Ended:
        """End an entry. Its id depends on all that it says, so an entry that has changed is not ended."""
        caller.require("approver", "end an entry")
        listed = next((each for each in self._listed(self._authority.standing()) if each.view.id == entry_id), None)
        if listed is None:
            raise Refusal("not_found", _GONE)
        entry, view = listed
        self._authority.require_admin(caller, "end this entry", self._authority.owners(caller, view))
        if view.table != "envelope":  # an exception also keeps other agents off its targets
            self._authority.require_person(caller, "lift", entry_id, "end this entry")

        def write(connection: Connection) -> None:
            if entry not in standing.read(connection).guards:
                raise Refusal("not_found", _GONE)
            standing.put(connection, "guard", None, entry.name.casefold())
            self._ledger.note(connection, "guard", "ended", caller.name, entry.name, {})

        if view.declared_by == "command":
            self._database.write(write)
        else:
            self._file.end(view.table, entry, caller.name)
        return api.Ended(**dict(view), freed=self._freeing.after_entry(caller, view.table, entry.name))

    def draft(self, caller: Caller, asked: api.Typed) -> api.Draft:
        """Say how a new rule is understood, and change nothing."""
        return self._drafted(caller, asked).view

    def add(self, caller: Caller, asked: api.Confirmed) -> api.Added:
        draft, new = self._drafted(caller, asked)
        if not draft.read_back:
            raise malformed(FieldError(field="text", message=f"was not understood: {'; '.join(draft.not_understood)}"))
        if draft.id != asked.draft:
            raise Refusal("digest_mismatch", "Those words are not understood as that draft says. Read them back again.")
        if draft.toml:
            if draft.frees:
                self._authority.require_admin(caller, "let mail run alone")
                self._authority.require_person(caller, "accept", draft.id, "let mail run alone")
            self._file.append(draft.toml, caller.name)
            _, wanted = file.entry_in(draft.toml)
            listed = self._listed(self._authority.standing())
            return api.Added(rules=(), entries=tuple(each.view for each in listed if _is_like(each.entry, wanted)))

        def write(connection: Connection) -> tuple[Rule, ...]:
            earlier = self._in_force(standing.read(connection))
            return tuple(duplicates.keep(connection, self._ledger, each, earlier) for each in new)

        made = self._database.write(write)
        for agent in [draft.agent] if draft.agent else self.agents():
            self._workers.submit("read", "", partial(self._successors.block_those_in_breach, agent))
        return api.Added(rules=made, entries=())

    def _listed(self, now: Standing) -> Iterator[_Listed]:
        every = [(table, each, "policy") for table in file.TABLES for each in getattr(now.policy, table)]
        every += [("guard", each, "command") for each in now.guards if self._is_active(each)]
        for table, entry, source in every:
            first, *rest = sentences.of(entry, now.policy, self._zone)
            view = {
                "id": "entry_" + digest(f"{table} {source} {entry!r}".encode())[-16:],
                "table": table,
                "name": entry.name,
                "says": first,
                "limits": rest,
                "active": self._is_active(entry),
                "declared_by": source,
            }
            yield _Listed(entry, api.PolicyEntry.model_validate(view))

    def _is_active(self, entry: Entry) -> bool:
        if isinstance(entry, Guard):
            return guards.holds(entry, self._clock(), self._zone)
        return not isinstance(entry, Exemption) or self._clock() < placed(entry.until, self._zone)

    def _drafted(self, caller: Caller, asked: api.Typed) -> _Drafted:
        caller.require("approver", "make a rule")
        text, agent = self._addressed(asked)
        account = self._accounts.named(asked.account, "account").name if asked.account else None
        recent = self._database.read(uses.completed, 1000)
        known = sorted({address for use in recent for step in use.steps.values() for address in step.people})
        scene = english.Scene({}, (), self._accounts.owner.own_domains, known=known)
        draft, new = api.Draft(id="", agent=agent, account=account), list[StoredRule]()
        if ban := bans.read(text):
            draft = self._with_ban(draft, ban)
        elif (allowance := allowances.read(text, scene)) is None:
            draft, new = self._with_clauses(draft, english.read_rule(text, scene), caller.name)
        elif isinstance(allowance, english.Puzzle):
            draft = draft.model_copy(update={"not_understood": (str(allowance),)})
        else:
            draft = self._with_envelope(draft, allowance)
        meaning = draft.model_dump_json(include={"agent", "account", "scope", "clauses", "toml"})
        return _Drafted(draft.model_copy(update={"id": "draft_" + digest(meaning.encode())[-32:]}), new)

    def _addressed(self, asked: api.Typed) -> tuple[str, str | None]:
        """Give the words and their agent, whom they may name themselves, as in "let the assistant …"."""
        agents, text = {each.casefold(): each for each in self.agents()}, asked.text
        agent = agents.get((asked.agent or "").casefold())
        if asked.agent and not agent:
            message = f"no agent has this name. {choices(asked.agent, agents.values())}"
            raise malformed(FieldError(field="agent", message=message))
        for name in [agent] if agent else agents.values():
            form = rf"(?i)^((?:(?:don'?t|do not|never) )?let |)(?:the |my )?{re.escape(name)}(?::|(?= (?!to |from )))"
            if found := re.match(form, text):
                return f"{found[1]}it {text[found.end() :]}" if found[1] else text[found.end() :].strip(), name
        return text, agent

    def _with_clauses(self, draft: api.Draft, reading: english.Reading, by: str) -> _Drafted:
        now, agents = self._clock(), [draft.agent] if draft.agent else self.agents()
        shared = {"agent": draft.agent or EVERY_AGENT, "scope": reading.scope, "account": draft.account, "by": by}
        shared |= {"plan": None}
        times = {"made_at": now, "ends_at": now + timedelta(days=1) if reading.scope == "day" else None}
        named = ({"id": "rule_" + secrets.token_hex(8), "clause": e, "says": says(e)} for e in reading.clauses)
        new = [StoredRule(Rule.model_validate({**each, **shared, **times}), "", ()) for each in named]
        earlier = self._in_force(self._authority.standing())
        held = [each.rule.says for each in new if duplicates.covering(each, earlier)]
        cautions = [f"“{each}” is a rule already, and is not stored twice." for each in held]
        if not draft.agent and any(each.kind.startswith("max_") for each in reading.clauses):
            cautions.append("Each agent has this limit to itself: their plans are not added together.")
        if any(each.kind == "nothing_irreversible" for each in reading.clauses):
            cautions.append("Mail cannot be unsent, so this also stops all mail from being sent.")
        if reading.has_mixed_scopes:
            cautions.append("Part of this asks for a day, so all of it holds for a day. Give the rest by itself.")
        found = {
            "scope": reading.scope,
            "clauses": tuple(reading.clauses),
            "read_back": tuple(each.rule.says for each in new),
            "not_understood": tuple(map(str, reading.puzzles)),
            "cautions": tuple(cautions),
            "exists": bool(new) and len(held) == len(new),
            "would_block": tuple(e for one in agents for e in forecast.would_block(self._host, self._live, one, new)),
        }
        return _Drafted(draft.model_copy(update=found), new)

    def _with_envelope(self, draft: api.Draft, allowance: allowances.Allowance) -> api.Draft:
        toml = mail.table(
            agent=draft.agent,
            account=draft.account,
            people=allowance.people,
            actions=["mail.reply"] if allowance.only_replies else mail.ACTIONS,
            per_day=allowance.per_day,
            most_people=_MOST_PEOPLE,
            attachments=allowance.attachments,
        )
        new, policy = file.envelope_in(toml), self._authority.standing().policy
        exists = any(_is_like(each, new) for each in policy.envelope)
        cautions = [_EXISTS] if exists else []
        for old in (each for each in policy.envelope if each.cannot_be_unsent and not exists):
            lead = "This takes the place of" if old.name == new.name else "This has its own limit, beside"
            cautions.append(f"{lead}: {sentences.of_envelope(old)[0]}")
        if any("@" not in each for each in allowance.people):
            cautions.append("The address of a list, such as all@, counts as one colleague, whoever is on it.")
        if policy.require:
            cautions.append("Mail for which the policy requires approvers still waits for them.")
        cautions += filter(None, [self._file.obstacle()])
        found = {"toml": toml, "read_back": (*sentences.of_envelope(new),), "cautions": (*cautions,), "exists": exists}
        return draft.model_copy(update=found | {"frees": True})

    def _with_ban(self, draft: api.Draft, ban: bans.Ban) -> api.Draft:
        reach = {"agents": draft.agent and [draft.agent], "accounts": draft.account and [draft.account]}
        fields = reach | {"actions": ban.actions or None, "effects": ban.effects or None}
        name = f"{ban.name} ({digest(repr(fields).encode())[-4:]})"
        toml, policy = file.written("forbid", {"name": name, **fields}), self._authority.standing().policy
        _, new = file.entry_in(toml)
        exists = any(_is_like(each, new) for each in policy.forbid)
        caution = _EXISTS if exists else "No such plan can then be approved, even one that is waiting now."
        cautions = (caution, *filter(None, [self._file.obstacle()]))
        found = {"toml": toml, "read_back": (*sentences.of(new, policy, self._zone),), "cautions": cautions}
        return draft.model_copy(update=found | {"exists": exists})

    def _in_force(self, now: Standing) -> list[StoredRule]:
        every = (each for own in now.rules.values() for each in own)
        return [each for each in every if not each.rule.ends_at or each.rule.ends_at > self._clock()]


def _is_like(entry: Entry, other: Entry) -> bool:
    return entry.model_copy(update={"name": other.name}) == other
