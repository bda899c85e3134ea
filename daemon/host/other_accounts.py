"""Reading the owner's other accounts for an adapter. Each has its own wire, and a fence with no way to write."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from foreshow.adapters.kit import Unreachable, Wire
from foreshow.adapters.kit.wire.evidence import StandIns
from foreshow.adapters.kit.wire.sharing import Company, Consulted, Shared, Topic
from foreshow.contracts.plan.grant import Grant
from foreshow.contracts.plan.modes import Contact
from foreshow.daemon.host.accounts import Account, Accounts

T = TypeVar("T")
A = TypeVar("A")


class Consulting(Company):
    def __init__(
        self,
        accounts: Accounts,
        stand_ins: StandIns,
        call: Callable[[Account, Callable[[], Any]], Any],
        is_banned: Callable[[str], bool],
        grant: Callable[[], Grant],
        on_close: Callable[[], None],
    ) -> None:
        """`call` runs an account's code, and raises `Unreachable` however that fails."""
        super().__init__()
        self._accounts, self._stand_ins, self._call = accounts, stand_ins, call
        self._is_banned, self._grant, self._on_close = is_banned, grant, on_close
        self.cited: set[str] = set()  # the accounts whose contents an adapter may have repeated
        self.sources = defaultdict[str, set[str]](set)  # the same, for each private fact that alone repeats them
        self._opened: dict[Shared[Any], Any] = {}
        self._failed: dict[Shared[Any], str] = {}  # so that a plan waits for a silent server only once
        self._open_wires, self._wires_of = ExitStack(), defaultdict[str, list[Wire]](list)

    def consult(
        self, topic: Topic[T], read: Callable[[T], A], besides: Shared[T] | None, only: str | None, discreet: bool
    ) -> list[Consulted[A]]:
        accounts = (
            each for each in self._accounts.by_name.values() if not only or each.name.casefold() == only.casefold()
        )
        offers = ((account, each) for account in accounts for each in account.shares)
        asked = (self._ask(account, each, read) for account, each in offers if each.topic is topic and each != besides)
        return [self._described(each, discreet) for each in asked if each]

    def contact(self, account: str) -> Contact | None:
        answered = (each for wire in self._wires_of[account.casefold()] for each in wire.contacts.values())
        return next(answered, None)

    def close(self) -> None:
        super().close()
        self._opened.clear()
        self._failed.clear()
        self._wires_of.clear()
        self._open_wires.close()
        self._on_close()

    def _described(self, found: Consulted[A], discreet: bool) -> Consulted[A]:
        def cite(fact: str = "") -> None:
            (self.sources[fact] if fact else self.cited).add(account.name)

        account, is_withheld = self._accounts.by_name[found.account], self._is_banned(found.account)
        if is_withheld and not self._grant().opens(account.name):
            # The approver still needs its warnings, such as a clash, but the agent reads those too.
            alias = f"#{[*self._accounts.by_name].index(account.name) + 1} (closed to the agent)"
            found = replace(found, account=alias, trouble=found.trouble and "It could not be read.")
        if (found.found or found.trouble) and not discreet:
            cite()
        return replace(
            found, is_withheld=is_withheld, is_preview_only=account.preview_only, scrub=account.scrub, cite=cite
        )

    def _ask(self, account: Account, shared: Shared[T], read: Callable[[T], A]) -> Consulted[A] | None:
        if shared not in self._failed:
            try:
                if shared not in self._opened:
                    wire = self._open_wires.enter_context(Wire(self._stand_ins))
                    self._wires_of[account.name.casefold()].append(wire)
                    self._opened[shared] = self._call(account, partial(shared.open, wire))
                if (source := self._opened[shared]) is None:
                    return None
                return Consulted(account.name, self._call(account, partial(read, source)))
            except Unreachable as error:
                self._failed[shared] = str(error)
        return Consulted(account.name, None, self._failed[shared])
