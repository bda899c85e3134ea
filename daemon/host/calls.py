"""Calling adapter code: always inside the fence, and with every way of failing turned into one."""

import logging
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, Protocol, TypeVar

from foreshow.adapters.kit import Action, Blocked, Owner, Page, Read, Unreachable, Wire
from foreshow.adapters.kit.errors import Refused, Violation
from foreshow.adapters.kit.watchdog import Hung, attended, awaited
from foreshow.adapters.kit.wire.evidence import StandIns
from foreshow.adapters.kit.wire.fence import DeclaredCalls, Pulse, WritePermit, fenced, lifted
from foreshow.adapters.kit.wire.handles import Handles
from foreshow.contracts.base.text import brief
from foreshow.contracts.plan.effects import Effect
from foreshow.contracts.plan.grant import Grant
from foreshow.contracts.plan.modes import Contact
from foreshow.contracts.plan.plan import PlannedStep, PreviewCall
from foreshow.daemon.host.accounts import Account, Accounts
from foreshow.daemon.host.language_model import LanguageModel
from foreshow.daemon.host.other_accounts import Consulting
from foreshow.daemon.host.predecessors import predecessors
from foreshow.daemon.host.read_log import ReadLog
from foreshow.daemon.settings import logs
from foreshow.daemon.store import grants, handles, plans, standing
from foreshow.daemon.store.handles import Held
from foreshow.daemon.store.signed_log import Ledger
from foreshow.daemon.store.sql import Connection

T = TypeVar("T")

_log = logging.getLogger("foreshow")


class Failure(Exception):
    """A step cannot go on. The message is safe to store and show."""

    def __init__(
        self,
        code: str,
        message: str,
        field: str | None = None,
        step: str | None = None,
        answer: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(message)
        self.code = code
        self.field = field
        self.step = step
        self.answer = answer  # the provider's own error


class Mismatched(Failure):
    """The provider's state does not allow the step. At a recheck, that is drift."""


class Unread(Mismatched):
    """Something that the preview could read cannot be read now. That may be temporary."""


class ReadingGate(Protocol):
    """Which accounts an agent may read."""

    def require_reading(self, agent: str, account: str, read: str | None = None) -> None: ...

    def require_granted(self, agent: str, accounts: Iterable[str], to_change: bool) -> None: ...

    def grant(self, agent: str) -> Grant: ...

    def is_banned(self, agent: str, account: str) -> bool: ...

    def barred(self, agent: str, account: str, reads: Iterable[str]) -> frozenset[str]: ...


@dataclass(frozen=True)
class Host:
    """The accounts, and what their adapters' code runs with."""

    accounts: Accounts
    stand_ins: StandIns
    ledger: Ledger
    gate: ReadingGate
    read_log: ReadLog
    model: LanguageModel | None = None


@dataclass
class Duties:
    """The calls to adapters for one plan or one read."""

    host: Host
    # What entries in the signed log are about: a plan's id or a read's name, and the digest of what was asked.
    name: str
    subject: str
    agent: str = ""  # for whom reads are made
    # Each `Wire` is given these.
    deadline: float | None = None
    is_approved: bool = False
    # A replica whose lease has lapsed must not release or replace the handles of the one that has taken over.
    has_lease: Callable[[Connection], bool] = lambda _: True

    def __post_init__(self) -> None:
        self.accounts, self.ledger = self.host.accounts, self.host.ledger
        is_banned, grant = partial(self.host.gate.is_banned, self.agent), partial(self.host.gate.grant, self.agent)
        self.company = Consulting(
            self.accounts, self.host.stand_ins, self._consult, is_banned, grant, self._wires_closed
        )

    def newly_cited(self) -> set[str]:
        """Give the accounts that adapters have cited, apart from those that are already stored with the plan."""
        record = self.ledger.database.peek(plans.get, self.name) if self.company.cited else None
        return self.company.cited - {*grants.reach_of(record)} if record else set()

    def would_hide(self) -> bool:
        """Tell whether storing the newly cited accounts would hide the plan from someone."""
        names = self.newly_cited()
        return bool(names) and self.ledger.database.peek(grants.would_hide, self.name, names)

    def record_cited(self) -> None:
        """Hide the plan from people who lack a cited account. Call it before storing text that may quote one."""
        if names := self.newly_cited():
            self.ledger.database.write(grants.extend_reach, self.name, names)

    def _wires_closed(self) -> None:
        if self.is_approved:  # a rehearsal's cited accounts are stored together with its preview
            self.record_cited()

    def wire(self) -> Wire:
        wire = Wire(self.host.stand_ins, self.company)
        wire.deadline, wire.is_approved = self.deadline, self.is_approved
        return wire

    def _consult(self, account: Account, duty: Callable[[], T]) -> T:
        try:
            return self.call(account, duty)
        except Failure as failure:
            raise Unreachable(str(failure)) from None

    def find(self, account: str, action: str) -> tuple[Account, Action[Any, Any]]:
        found = self.accounts.by_name.get(account)
        if found and found.broken:
            raise Failure("adapter_error", found.broken)
        if found is None or action not in found.actions:
            raise Mismatched("account_changed", f"The config no longer has {action} on {account!r}.", "account")
        return found, found.actions[action]

    def read(self, account: Account, read: Read[Any], params: Any, waiting: Sequence[Effect] = ()) -> Page[Any]:
        names = sorted({read.name, account.checking(lambda: read.operation(params))})
        for name in (*names, *read.reveals):
            self.host.gate.require_reading(self.agent, account.name, name)
        logs.event("read", agent=self.agent, account=account.name, action=" ".join(names))
        with self.wire() as wire:
            wire.done, wire.waiting = self.done_by(account.name), waiting
            wire.barred = self.host.gate.barred(self.agent, account.name, account.reads)
            return self.call(account, lambda: given(Page, read.read(params, wire), "read"))

    def done_by(self, account: str) -> Iterator[Effect]:
        """Give what `Wire.done` holds. Receipts are read only as far as it is iterated."""
        return _unfenced(self.ledger.done_by(account))

    def predecessors(self, account: str) -> Iterable[tuple[PlannedStep, str]]:
        """Give what `Wire.predecessors` holds. Plans are read only as far as it is iterated."""
        return _Repeatable(lambda: _unfenced(predecessors(self.ledger, self.name, account)))

    def handles(self, step: int, account: Account, action: Action[Any, Any]) -> Handles:
        if not action.declares:
            return Handles()
        database, nothing = self.ledger.database, Held(step, account.name, action.name, {})
        held = database.peek(handles.of_plan, self.name).get(step, nothing)
        database.peek(self._require_lease)
        return Handles(held.names, lambda names: self.keep(held._replace(names=names)))

    def keep(self, held: Held) -> None:
        def write(connection: Connection) -> None:
            self._require_lease(connection)
            handles.save(connection, self.name, held)

        self.ledger.database.write(write)

    def _require_lease(self, connection: Connection) -> None:
        if not self.has_lease(connection):
            raise Failure("halted", "This replica's lease has lapsed.")

    def leave(
        self, account: Account, action: Action[Any, Any], made: list[PreviewCall], to_clean_up: bool = False
    ) -> DeclaredCalls:
        """Permit the calls that an action declares. Each is put in the signed log and in `made` before it leaves."""

        def record(endpoint: str, operation: str, summary: str, contact: Contact) -> None:
            if not to_clean_up and self.ledger.database.peek(standing.read).halt:
                raise Failure(
                    "halted", "Everything is halted, and this preview needs a call that a provider would see."
                )
            fields = {"account": account.name, "endpoint": endpoint, "operation": operation, "summary": summary}
            made.append(PreviewCall(**fields, at=self.ledger.clock(), mode=contact.mode, evidence=contact))
            self.ledger.preview_call(self.name, self.subject, made[-1])

        return DeclaredCalls(action.declares, record)

    def call(
        self,
        account: Account,
        duty: Callable[[], T | Awaitable[T]],
        permit: WritePermit | None = None,
        connected: bool = True,
        leave: DeclaredCalls | None = None,
    ) -> T:
        violated = partial(self.ledger.violation, self.name, self.subject, account.name)
        return _call(account, duty, violated, permit, connected, leave)


def probe(account: Account, owner: Owner, stand_ins: StandIns = frozenset()) -> dict[str, Contact]:
    """Sign in to an account's endpoints, with no way to write. Gives who answered at each."""
    if account.broken:
        raise Failure("adapter_error", account.broken)
    with Wire(stand_ins) as wire:
        if signing_in := account.adapter.probe:
            _call(account, partial(signing_in, account.settings, owner, wire), lambda _: None)
        return wire.contacts


def _call(
    account: Account,
    duty: Callable[[], T | Awaitable[T]],
    violated: Callable[[str], None],
    permit: WritePermit | None = None,
    connected: bool = True,
    leave: DeclaredCalls | None = None,
) -> T:
    pulse, adapter = Pulse(), f"The adapter {account.adapter.name!r}"

    def job() -> T:
        with fenced(permit, connected, leave, pulse):
            return awaited(duty())

    try:
        return attended(job, account.hang_after.total_seconds(), pulse)
    except Failure:
        raise
    except Blocked as error:
        raise Mismatched(error.code, account.scrub(str(error)), error.field) from None
    except (Unreachable, Refused) as error:
        code = "refused" if isinstance(error, Refused) else "unreachable"
        answer = account.scrub_json(error.answer and dict(error.answer))
        raise Failure(code, account.scrub(str(error)), answer=answer) from None
    except Violation as error:
        _log.error("Account %s: %s", account.name, error)
        violated(str(error))
        raise Failure("violation", str(error)) from None
    except Hung as error:
        _log.error("Account %s: %s hangs", account.name, adapter)
        raise Failure("adapter_error", f"{adapter} hangs ({error}). If it is only slow, raise `hang_after`.") from None
    except BaseException as error:  # it was raised on the adapter's own thread, so it is no signal to the daemon
        _log.exception("Account %s: its adapter raised", account.name)
        cause = brief(account.scrub(f"{type(error).__name__}: {error}"), 300)
        raise Failure("adapter_error", f"{adapter} failed ({cause}). The daemon's log has more.") from None


def given(kind: type[T], result: object, duty: str) -> T:
    """Check the type of what an adapter gave. Call it inside `Duties.call`, so that the adapter is blamed."""
    if not isinstance(result := awaited(result), kind):
        raise TypeError(f"`{duty}` should give a {kind.__name__}, and gave {type(result).__name__}")
    return result


@dataclass(frozen=True)
class _Repeatable(Generic[T]):
    start: Callable[[], Iterator[T]]

    def __iter__(self) -> Iterator[T]:
        return self.start()


def _unfenced(items: Iterator[T]) -> Iterator[T]:
    """Iterate outside the fence, since the store may have to open a connection."""
    while True:
        with lifted():
            if (item := next(items, None)) is None:
                return
        yield item
