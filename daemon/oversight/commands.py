"""What people do above any one plan: halt and resume, declare guards, close incidents, accept an envelope."""

import json

from foreshow.contracts import api
from foreshow.contracts.base.errors import FieldError, Refusal, choices, malformed
from foreshow.contracts.base.text import listing
from foreshow.contracts.plan.grant import UNLIMITED
from foreshow.contracts.plan.verdict import Closing, Halt, Incident, Offer
from foreshow.contracts.policy import guards
from foreshow.contracts.policy.model import Declared, Guard, Policy, placed
from foreshow.contracts.policy.offers import offers
from foreshow.daemon.consent import breaker
from foreshow.daemon.consent.authority import Authority
from foreshow.daemon.host.calls import Host
from foreshow.daemon.identity.tokens import Caller
from foreshow.daemon.lifecycle.freeing import Freeing
from foreshow.daemon.lifecycle.lifecycle import Lifecycle
from foreshow.daemon.store import heeded, incidents, plans, standing, transitions, uses
from foreshow.daemon.store.live import Live
from foreshow.daemon.store.sql import Connection

_MOST = 200
_ASK_AN_ADMIN = "The latest change to its file is not in force. An admin can see why."


class Oversight:
    def __init__(self, host: Host, live: Live, authority: Authority, lifecycle: Lifecycle, freeing: Freeing) -> None:
        self._ledger, self._database, self._clock = host.ledger, host.ledger.database, host.ledger.clock
        self._accounts, self._zone = host.accounts, host.accounts.owner.timezone
        self._live, self._authority, self._lifecycle, self._freeing = live, authority, lifecycle, freeing
        self.config_problem: str | None = None

    def standing(self, caller: Caller | None = None) -> api.Standing:
        """A caller who is limited to some accounts is told only of what bears on those."""
        now, grant = self._authority.standing(), caller.grant if caller else UNLIMITED

        def told(problem: str | None) -> str | None:
            return problem if grant.accounts is None else problem and _ASK_AN_ADMIN

        every = [*((each, "policy") for each in now.policy.guard), *((each, "command") for each in now.guards)]
        return api.Standing(
            halt=now.halt,
            policy=now.policy_digest,
            config_problem=told(self.config_problem),
            policy_problem=told(self._authority.policy_file.problem),
            guards=tuple(
                api.GuardView(
                    **{name: getattr(guard, name) for name in Declared.model_fields}
                    | {"accounts": (*filter(grant.opens, guard.accounts),)}
                    | {"until": guard.until and placed(guard.until, guard.timezone or self._zone)},
                    declared_by=by,
                )
                for guard, by in every
                if guards.holds(guard, self._clock(), self._zone)
                and (not guard.accounts or any(map(grant.opens, guard.accounts)))
            ),
            open_incidents=tuple(each.id for each, _ in now.incidents if grant.opens(each.of.account)),
        )

    def policy(self) -> Policy:
        return self._authority.standing().policy

    def policy_text(self) -> str:
        self._authority.policy_file.load()
        return self._database.peek(standing.policy_text) or ""

    def needs_passkey(self) -> bool:
        return self._authority.needs_passkey(self._authority.standing())

    def halt(self, caller: Caller, reason: str) -> Halt:
        """Anyone may halt, an agent too. The reason is for people only, so an agent is not told an earlier one."""

        def write(connection: Connection) -> Halt:
            now = standing.read(connection)
            # Whoever halts again has halted too, so the first cannot end it for them.
            authors = now.halt_authors()
            if not authors or (caller.role != "agent" and caller.name not in authors):
                standing.put(connection, "authors", json.dumps([*authors, caller.name]), "halt")
                if now.halt:
                    self._ledger.note(connection, "halt", "joined", caller.name, "halt", {"reason": reason})
            if earlier := now.halt:
                return earlier if caller.role != "agent" else Halt(by=caller.name, at=earlier.at, reason="")
            halt = Halt(by=caller.name, at=self._clock(), reason=reason)
            standing.put(connection, "halt", halt.model_dump_json())
            self._ledger.note(connection, "halt", "started", caller.name, "halt", {"reason": reason})
            return halt

        return self._database.write(write)

    def resume(self, caller: Caller) -> None:
        if (before := self._authority.standing()).halt:
            self._authority.require_admin(caller, "end this halt", before.halt_authors())
        self._authority.require_person(caller, "resume", "", "resume")

        def write(connection: Connection) -> None:
            if (now := standing.read(connection)).halt:
                if (now.halt, now.authors.get("halt")) != (before.halt, before.authors.get("halt")):
                    raise Refusal("wrong_status", "Someone has just halted again. It is still halted.")
                standing.put(connection, "halt", None)
                self._ledger.note(connection, "halt", "ended", caller.name, "halt", {})
            self._let_go(connection)

        self._database.write(write)
        self._lifecycle.pick_up_all()

    def incidents(self) -> api.Page[Incident]:
        return api.Page(items=tuple(self._database.read(incidents.newest, _MOST)))

    def close(self, caller: Caller, incident_id: str, note: str) -> Incident:
        self._authority.require_admin(caller, "close an incident")
        self._authority.require_person(caller, "close", incident_id, "close an incident")

        def write(connection: Connection) -> Incident:
            incident = incidents.get(connection, incident_id)
            if incident is None:
                raise Refusal("not_found", "There is no such incident. `foreshow incidents` lists them.")
            if incident.closed:
                raise Refusal("wrong_status", f"{incident.closed.by} has closed that incident already.")
            closed = incident.model_copy(update={"closed": Closing(by=caller.name, at=self._clock(), note=note)})
            incidents.close(connection, closed)
            self._ledger.note(connection, "incident", "closed", caller.name, incident.id, {"note": note})
            self._let_go(connection)
            return closed

        closed = self._database.write(write)
        self._lifecycle.pick_up_all()
        return closed

    def declare(self, caller: Caller, asked: Declared) -> None:
        caller.require("approver", "declare a guard")
        if caller.grant.accounts is not None and not (asked.accounts and all(map(caller.grant.opens, asked.accounts))):
            raise Refusal(
                "forbidden", f"{caller.name} can guard only {listing(caller.grant.accounts, 10)}. Name those."
            )
        for name in asked.accounts:
            self._accounts.named(name, "accounts")
        until = asked.until and placed(asked.until, self._zone)
        if until and until <= self._clock():
            raise malformed(FieldError(field="until", message="has passed. Give a later time, or none."))
        guard = asked.model_copy(update={"until": until})

        def write(connection: Connection) -> None:
            earlier = self._declared(connection).get(guard.name.casefold())
            if earlier and guards.holds(earlier, self._clock(), self._zone):
                raise Refusal(
                    "wrong_status", f"A guard named “{earlier.name}” holds already. End it, or choose another name."
                )
            standing.put(connection, "guard", guard.model_dump_json(exclude_defaults=True), guard.name.casefold())
            standing.put(connection, "authors", json.dumps([caller.name]), f"guard {guard.name.casefold()}")
            self._ledger.note(connection, "guard", "started", caller.name, guard.name, guard.model_dump(mode="json"))

        self._database.write(write)

    def end(self, caller: Caller, name: str) -> None:
        self._authority.require_admin(caller, "end this guard", self._authority.standing().guard_authors(name))
        self._authority.require_person(caller, "end_guard", name, "end a guard")
        in_policy = {each.name.casefold() for each in self.policy().guard}

        def write(connection: Connection) -> str:
            declared = self._declared(connection)
            if name.casefold() in in_policy - declared.keys():
                raise Refusal(
                    "wrong_status",
                    "That guard is in the policy. End it with `foreshow lift`, or edit the policy's file.",
                )
            if (guard := declared.get(name.casefold())) is None:
                known = "" if caller.grant.accounts else choices(name, declared)
                raise Refusal("not_found", f"No command has declared a guard of that name. {known}".strip())
            standing.put(connection, "guard", None, name.casefold())
            self._ledger.note(connection, "guard", "ended", caller.name, guard.name, {})
            return guard.name

        self._freeing.after_entry(caller, "guard", self._database.write(write))

    def record(self) -> api.Accuracy:
        read = self._database.read
        return api.Accuracy(
            items=tuple(read(incidents.every_track)),
            lessons=tuple(read(incidents.lessons, _MOST)),
            offers=self.offers(),
            warnings=tuple(read(heeded.by_warning)),
        )

    def offers(self) -> tuple[Offer, ...]:
        approved = self._database.read(uses.completed, 1000)
        return tuple(offers(self.policy(), approved, self._accounts.owner.own_domains))

    def accept(self, caller: Caller, offer_id: str) -> Offer:
        self._authority.require_admin(caller, "accept an envelope")
        self._authority.require_person(caller, "accept", offer_id, "accept an envelope")
        offer = next((each for each in self.offers() if each.id == offer_id), None)
        if offer is None:
            raise Refusal("not_found", "There is no such offer now. Later plans may have changed it, so look again.")
        self._authority.policy_file.append(offer.toml, caller.name)
        return offer

    def _declared(self, connection: Connection) -> dict[str, Guard]:
        return {each.name.casefold(): each for each in standing.read(connection).guards}

    def _let_go(self, connection: Connection) -> None:
        """Let each held plan go on, unless something else still holds it or it is waiting to be due."""
        now = standing.read(connection)
        for record in (each for each in plans.with_status(connection, "held") if not each.due_at):
            problems = breaker.holds(now, record, self._live.plan(record.id, connection))
            transitions.move(connection, record, "held" if problems else "executing", self._clock(), problems=problems)
