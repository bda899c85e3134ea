"""Who may do what at this moment: which decisions need a passkey, and what an agent may read."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from foreshow.contracts.api import PolicyEntry
from foreshow.contracts.base.errors import Refusal
from foreshow.contracts.base.text import listing
from foreshow.contracts.plan.grant import Grant
from foreshow.contracts.plan.passkeys import Deed
from foreshow.daemon.consent.policy_file import PolicyFile
from foreshow.daemon.identity.revocation import present
from foreshow.daemon.identity.tokens import Caller, Role, a
from foreshow.daemon.store import standing
from foreshow.daemon.store.database import Database
from foreshow.daemon.store.standing import Standing


@dataclass
class Authority:
    database: Database
    policy_file: PolicyFile
    config_requires_passkey: bool

    def standing(self) -> Standing:
        """Give the standing, after loading any edit of the policy file. Within a transaction, use `standing.read`."""
        self.policy_file.load()
        return self.database.peek(standing.read)

    def needs_passkey(self, now: Standing) -> bool:
        return self.config_requires_passkey or now.policy.require_passkey

    def require_person(self, caller: Caller, deed: Deed, subject: str, words: str) -> None:
        """Refuse a decision that lets more happen, unless an approver makes it, with a passkey if one is required."""
        caller.require("approver", words)
        if caller.signed and (caller.signed.decision.deed, caller.signed.decision.subject) != (deed, subject):
            raise Refusal("forbidden", "The passkey signed another decision. Reload the page and try again.")
        if self.needs_passkey(self.standing()) and not caller.signed:
            remedy = "Use the review page. With no passkey yet, run `foreshow passkey invite NAME` beside the daemon."
            raise Refusal("passkey_required", f"Only a passkey can {words}. {remedy}")

    def may(self, caller: Caller, authors: Collection[str] = ()) -> bool:
        """Tell whether the caller is an admin, or an approver who is the only one of the `authors`."""
        return caller.role == "approver" and ({*authors} == {caller.name} or self.standing().is_admin(caller.name))

    def owners(self, caller: Caller, entry: PolicyEntry) -> Collection[str]:
        """Give the people who may end an entry, besides the admins. Any approver may end an envelope."""
        if entry.declared_by == "command":
            return self.standing().guard_authors(entry.name)
        return [caller.name] if entry.table == "envelope" else ()

    def require_admin(self, caller: Caller, words: str, authors: Collection[str] = ()) -> None:
        """Refuse the caller, unless they are an admin or the only one of the `authors`."""
        caller.require("approver", words)
        if not self.may(caller, authors):
            admins = listing(self.admins(), 10)
            own = next((f"{each} or " for each in self.approvers() if {*authors} == {each}), "")
            who = f"The policy's admins are {admins}" if admins else "None can sign in now, so check `admins`"
            raise Refusal("forbidden", f"Only {own}an admin can {words}. {who}.")

    def require_right(self, caller: Caller, role: Role | None, is_reading: bool, is_scoped: bool) -> None:
        """Refuse a route or a page. It is closed to a viewer unless it `is_reading`, and to a person who is limited to
        some accounts unless it `is_scoped` to those."""
        if role not in (None, caller.role) and (role == "agent" or caller.role == "agent"):
            raise Refusal("forbidden", f"This needs {a(role)}'s token, and {caller.name} is {a(caller.role)}.")
        if caller.role == "viewer" and not is_reading:
            raise Refusal("forbidden", f"{caller.name} is a viewer, who can only read and halt. {self._others()}")
        if caller.role != "agent" and caller.grant.accounts is not None and not is_scoped:
            why = f"{caller.name} is limited to {listing(caller.grant.accounts, 10)}, and this covers every account."
            raise Refusal("forbidden", f"{why} {self._others()}")

    def people(self) -> dict[str, str]:
        return self.database.peek(present)

    def approvers(self) -> list[str]:
        return [name for name, role in self.people().items() if role == "approver"]

    def admins(self) -> list[str]:
        return [*filter(self.standing().is_admin, self.approvers())]

    def _others(self) -> str:
        able = listing([each for each in self.approvers() if self.grant(each).accounts is None], 10)
        return f"Ask an approver of every account: {able}." if able else "Ask an approver of every account."

    def require_reading(self, agent: str, account: str, read: str | None = None) -> None:
        """Refuse a read during a halt, or of an account that is closed to the agent (guarantee 11)."""
        if (now := self.standing()).halt:
            raise Refusal("halted", "Everything is halted, reading too, until a person resumes it. Tell the user.")
        if ban := now.grant(agent).bar(agent, [account], to_change=False) or reading_ban(now, agent, account, read):
            raise Refusal("forbidden", ban)

    def grant(self, agent: str) -> Grant:
        return self.database.peek(standing.read).grant(agent)

    def require_granted(self, agent: str, accounts: Iterable[str], to_change: bool) -> None:
        """Refuse what is outside an agent's limits. A closed account gets the same answer as one that is not there."""
        if bar := self.grant(agent).bar(agent, accounts, to_change):
            raise Refusal("forbidden", bar)

    def is_banned(self, agent: str, account: str) -> bool:
        return reading_ban(self.standing(), agent, account) is not None

    def barred(self, agent: str, account: str, reads: Iterable[str]) -> frozenset[str]:
        """Give those of an account's reads that the agent may not make."""
        now = self.standing()
        return frozenset(each for each in reads if reading_ban(now, agent, account, each))


def reading_ban(now: Standing, agent: str, account: str, read: str | None = None) -> str | None:
    """Give the reason, if the agent's limits or the policy forbid it this read."""
    if not (grant := now.grant(agent)).opens(account):
        return grant.says(agent)
    bans = (each for each in now.policy.forbid if each.bars_reading(agent, account, read))
    return next((f"The policy “{each.name}” forbids {agent} to use the account {account}." for each in bans), None)
