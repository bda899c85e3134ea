"""The tools that accounts learn from their providers, for the list that an agent gets over MCP."""

import logging
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from functools import partial
from typing import NamedTuple

from foreshow.adapters.kit import Tool, Toolbox
from foreshow.contracts.base.canonical import digest
from foreshow.daemon.host.accounts import Account
from foreshow.daemon.host.calls import Duties, Failure, Host
from foreshow.daemon.lifecycle.workers import Workers
from foreshow.daemon.store import standing

# Seconds to wait for a list: the first one, a later one, and one from a server that has just failed.
_FIRST, _LATER, _FAILING = 9, 3, 1

_log = logging.getLogger("foreshow")


class Refresh(NamedTuple):
    succeeded: Future[bool]
    deadline: float  # by `time.monotonic`. After that, go on with the tools as last seen


class Toolboxes:
    def __init__(self, host: Host, workers: Workers) -> None:
        self._host, self._workers, self._lock = host, workers, threading.Lock()
        self._latest: dict[str, Refresh] = {}

    @property
    def by_account(self) -> dict[str, Toolbox]:
        accounts = self._host.accounts.by_name.items()
        return {
            name: each for name, account in accounts for each in account.reads.values() if isinstance(each, Toolbox)
        }

    def known(self, agent: str) -> dict[str, Sequence[Tool]]:
        return {name: self._known(name) for name in self.by_account if not self._host.gate.is_banned(agent, name)}

    def refresh(self, agent: str) -> list[Refresh]:
        """Start asking each of the agent's accounts for its tools, unless that is under way or everything is halted."""
        if not self.by_account or self._host.ledger.database.peek(standing.read).halt:
            return []
        known = self.known(agent)
        with self._lock:
            for name, tools in known.items():
                if (last := self._latest.get(name)) is None or last.succeeded.done():
                    seconds = _FAILING if last and not last.succeeded.result() else _LATER if tools else _FIRST
                    job = partial(self._refresh, self._host.accounts.by_name[name])
                    self._latest[name] = Refresh(self._workers.submit("check", name, job), time.monotonic() + seconds)
            return [self._latest[name] for name in known]

    def _known(self, name: str) -> Sequence[Tool]:
        try:
            return tuple(self.by_account[name].known())
        except Exception:  # a refresh logs the cause, and the other accounts' tools still work
            return ()

    def _refresh(self, account: Account) -> bool:
        duties = Duties(self._host, "tools", digest(account.name.encode()))
        try:
            with duties.wire() as wire:
                duties.call(account, partial(self.by_account[account.name].refresh, wire))
        except Failure as failure:
            _log.warning("Account %s: its tools could not be listed. %s", account.name, failure)
            return False
        return True
