"""The reading that adapters do in the background. It cannot write, and stops for a halt and at a shutdown."""

import logging
import threading
import time
from functools import partial

from foreshow.adapters.kit import Upkeep, Wire
from foreshow.adapters.kit.wire import threads
from foreshow.adapters.kit.wire.fence import lifted
from foreshow.contracts.base.canonical import digest
from foreshow.daemon.host.accounts import Account
from foreshow.daemon.host.calls import Duties, Failure, Host
from foreshow.daemon.store import standing

_PAUSE = 300  # seconds after a failure

_log = logging.getLogger("foreshow")


class Upkeeper:
    def __init__(self, host: Host) -> None:
        self._host, self._stopped = host, threading.Event()
        self._next: dict[tuple[str, Upkeep], float] = {}  # when each may start again

    def start_due(self) -> None:
        for account in self._host.accounts.by_name.values():
            for each in account.upkeep:
                if self._next.get((account.name, each), 0) <= time.monotonic() and self._may_read():
                    self._next[account.name, each] = float("inf")
                    threads.start(partial(self._run, account, each))

    def stop(self) -> None:
        self._stopped.set()

    def _run(self, account: Account, upkeep: Upkeep) -> None:
        duties, pause = Duties(self._host, "upkeep", digest(account.name.encode())), _PAUSE
        try:
            with Wire(self._host.stand_ins) as wire:
                duties.call(account, partial(upkeep.run, wire, self._may_read))
            pause = 0
        except Failure as failure:
            _log.warning("Account %s: its background reading has paused. %s", account.name, failure)
        finally:
            self._next[account.name, upkeep] = time.monotonic() + pause

    def _may_read(self) -> bool:
        with lifted():  # the store may have to open a connection
            return not self._stopped.is_set() and not self._host.ledger.database.peek(standing.read).halt
