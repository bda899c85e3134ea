"""Recording each of an agent's reads: what was asked and how many items came back, but never the items."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from foreshow.contracts.api import Activity, ReadRequest
from foreshow.contracts.base.asked import asked
from foreshow.contracts.base.errors import Refusal
from foreshow.contracts.origins.source import Source, noted
from foreshow.contracts.plan.intent import Assertion
from foreshow.daemon.host.accounts import EXPLAINING, Accounts
from foreshow.daemon.store import activity, sightings
from foreshow.daemon.store.signed_log import Ledger
from foreshow.daemon.store.sql import Connection

_FOLD_EVERY = 100  # reads of one agent


class ReadLog:
    def __init__(self, accounts: Accounts, ledger: Ledger) -> None:
        self._accounts, self._database, self._clock = accounts, ledger.database, ledger.clock
        self._made = Counter[str]()  # by agent. It changes only within a write, so it needs no lock.

    def note(
        self,
        agent: str,
        read: ReadRequest | Assertion,
        result: int | Exception,
        plan: str | None = None,
        sources: Sequence[Source] = (),
    ) -> None:
        """Store a read with its number of items, or its error. It is on disk before the agent has its answer.

        An account or an action that does not exist is the agent's own text, so it is kept only as part of `asked`.
        Digests of the `sources` are stored with it, so the agent's next plan sees them on any replica.
        """
        named = (each for each in self._accounts.by_name.values() if each.name.casefold() == read.account.casefold())
        account = next(named, None)
        action = read.action.lower() if account and read.action.lower() in (*account.reads, EXPLAINING) else None
        unknown = {"account": None if account else read.account, "action": None if action else read.action}
        entry = Activity(
            type="read",
            at=self._clock(),
            agent=agent,
            account=account.name if account else None,
            action=action,
            asked=asked([unknown, read.params], self._scrub),
            outcome=_outcome(result),
            items=result if isinstance(result, int) else None,
            plan=plan,
        )
        assert self._database.cipher
        seen = sightings.digested(self._database.cipher, agent, noted(entry.account or "", sources))

        def write(connection: Connection) -> None:
            activity.add_read(connection, entry)
            sightings.add(connection, agent, seen, entry.at)
            if self._made[agent] % _FOLD_EVERY == 0:
                activity.fold(connection, agent)
            self._made[agent] += 1

        self._database.write(write)

    def saw(self, agent: str, account: str, sources: Sequence[Source]) -> None:
        """Store digests of texts that an agent gets in the answer to a write."""
        assert self._database.cipher
        if seen := sightings.digested(self._database.cipher, agent, noted(account, sources)):
            self._database.write(sightings.add, agent, seen, self._clock())

    def expire(self) -> None:
        for store in (activity, sightings):
            if self._database.peek(store.has_expired, self._clock()):
                self._database.write(store.expire, self._clock())

    def _scrub(self, text: str) -> str:
        for account in self._accounts.by_name.values():
            text = account.scrub(text)
        return text


def _outcome(result: int | Exception) -> Literal["answered", "refused", "failed"]:
    if isinstance(result, int):
        return "answered"
    return "refused" if isinstance(result, Refusal) and result.code != "read_failed" else "failed"
