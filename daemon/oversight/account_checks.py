"""Each account's health and mode, found by signing in. Nobody ever waits for that."""

import threading
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import partial

from foreshow.contracts.plan.modes import Contact
from foreshow.daemon.host.accounts import Account
from foreshow.daemon.host.calls import Failure, Host, probe
from foreshow.daemon.lifecycle.workers import Workers

FRESH = timedelta(minutes=5)  # servers lock an account whose wrong password is tried too often


@dataclass(frozen=True)
class AccountCheck:
    name: str
    adapter: str
    preview_only: bool
    checking_since: datetime | None = None
    checked_at: datetime | None = None
    problem: str = ""
    contacts: dict[str, Contact] = field(default_factory=dict)  # by endpoint. Empty if the adapter has no probe.


class AccountChecks:
    def __init__(self, host: Host, workers: Workers) -> None:
        self._host, self._workers, self._clock, self._lock = host, workers, host.ledger.clock, threading.Lock()
        self.forget()

    def forget(self) -> None:
        accounts = self._host.accounts.by_name.items()
        with self._lock:
            self._known = {name: AccountCheck(name, each.adapter.name, each.preview_only) for name, each in accounts}

    def known(self) -> list[AccountCheck]:
        return [*self._known.values()]

    def start(self, unless_within: timedelta = FRESH) -> None:
        """Start a check of each account that has none under way, and no recent result."""
        now = self._clock()
        with self._lock:
            for name, last in self._known.items():
                if not (last.checking_since or (last.checked_at and abs(now - last.checked_at) < unless_within)):
                    self._known[name] = replace(last, checking_since=now)
                    self._workers.put("check", name, partial(self._check, self._host.accounts.by_name[name]))

    def _check(self, account: Account) -> None:
        contacts, problem = {}, ""
        try:
            contacts = probe(account, self._host.accounts.owner, self._host.stand_ins)
        except Failure as failure:
            problem = str(failure)
        except Exception as error:  # such as from closing a connection. Its text could hold a secret.
            problem = f"The check failed ({type(error).__name__})."
        found = AccountCheck(account.name, account.adapter.name, account.preview_only, None, self._clock(), problem)
        with self._lock:
            if self._host.accounts.by_name.get(account.name) is account:
                self._known[account.name] = replace(found, contacts=contacts)
