"""The wire: an adapter's only way to a provider."""

import threading
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from types import TracebackType
from typing import Self, TypeVar, cast

from foreshow.adapters.kit.errors import Blocked
from foreshow.adapters.kit.settings import Server
from foreshow.adapters.kit.wire import kept
from foreshow.adapters.kit.wire.channel import Channel
from foreshow.adapters.kit.wire.evidence import StandIns
from foreshow.adapters.kit.wire.fence import lifted
from foreshow.adapters.kit.wire.folder import Folder
from foreshow.adapters.kit.wire.gateway import Gateway
from foreshow.adapters.kit.wire.handles import Handles
from foreshow.adapters.kit.wire.http import Http
from foreshow.adapters.kit.wire.isolated import Isolated
from foreshow.adapters.kit.wire.parallel import Parallel
from foreshow.adapters.kit.wire.program import Process, Program
from foreshow.adapters.kit.wire.runner import Runner
from foreshow.adapters.kit.wire.sharing import Company, Consulted, Shared, Topic
from foreshow.contracts.plan.effects import Effect
from foreshow.contracts.plan.modes import Contact
from foreshow.contracts.plan.plan import PlannedStep

A = TypeVar("A")
B = TypeVar("B")

C = TypeVar("C", bound=Channel | Http)
G = TypeVar("G", bound=Gateway)
Opened = TypeVar("Opened", bound=Channel | Http | Folder | Runner)


class Wire:
    """An adapter's only way to a provider. It connects on first use, and never retries a write."""

    def __init__(self, stand_ins: StandIns, company: Company | None = None) -> None:
        self.now = datetime.now(UTC)  # in a rehearsal and its rechecks, the rehearsal's
        self.runs_at = self.now  # the same, unless the plan is scheduled for later
        self.wanted: frozenset[str] = frozenset()  # costly facts that a clause needs: `clashes`, `has_attachments`
        self.hops: int | None = None  # how far to look around a step's targets, if some resource is guarded
        self.deadline: float | None = None  # for an agent's own read: when to wrap up, by `time.monotonic`
        self.is_approved = False  # it rechecks, runs or reads back an approved plan, which goes first under a quota
        self.handles = Handles()  # of the step in hand
        # In `read_back`, the `Stage.salt` that the step had in `rehearse`, so that a salted digest can be made again.
        self.salt = ""
        self.done: Iterable[Effect] = ()  # what receipts show that the account did, the newest first
        # In a preview, the account's steps in the plans that this one succeeds or replaces, the latest plan first. Each
        # comes with the `Stage.salt` that it had.
        self.predecessors: Iterable[tuple[PlannedStep, str]] = ()
        self.barred: frozenset[str] = frozenset()  # in a read, the account's reads that the agent may not make
        self.waiting: Sequence[Effect] = ()  # in a read, what the agent's unfinished plans would do to what it covers
        self.progress: Callable[[str], None] = lambda _: None  # in `execute`: shows how far a long write has come
        self.is_halted: Callable[[], bool] = lambda: False
        self._stand_ins, self._company = stand_ins, company or Company()
        self._channels: dict[str, Channel | Http | Folder | Runner] = {}
        self._gateway: Gateway | None = None
        self._isolated: dict[str, Isolated] = {}
        self._processes: dict[str, Contact] = {}
        self._parallel, self._connecting = Parallel(), threading.RLock()

    def open(self, kind: Callable[[Server], C], server: Server, login: str = "") -> C:
        """Connect a `Channel` or an `Http` to the server and sign in, or return the one that is already open.

        To have a second channel to the same server, such as one with another key, give it a name in `login`.
        """

        def connect() -> C:
            if self.deadline is not None and (waiting := kept.take(kind, server)):
                return cast(C, waiting)
            channel = kind(server)
            channel._open(self._stand_ins)
            return channel

        return self._channel(f"{server.url} ({login})" if login else server.url, connect)

    def folder(self, path: Path) -> Folder:
        """Open a folder on this machine."""
        return self._channel(path.as_uri(), lambda: Folder(path))

    def runner(self, place: Path, work: Path, acts_as: str | None = None, only_there: bool = False) -> Runner:
        """Open a way to run programs on what is in `place`.

        `acts_as` is a consulted account whose credentials they get, so that the approval covers its identity. If they
        can act `only_there`, the mode is the one that was observed on that account. Otherwise it is `unverified`.
        """

        def make() -> Runner:
            own = Contact(mode="unverified", peer=str(place), tls=None, account=None)
            lent = self._company.contact(acts_as) if acts_as else None
            contact = own if not lent else lent if only_there else lent.model_copy(update={"mode": own.mode})
            return Runner(place.as_uri(), work, contact, lambda: self.is_halted())

        return self._channel(place.as_uri(), make)

    def gateway(self, make: Callable[[], G]) -> G:
        """Return this wire's one `Gateway`, which `make` builds on first use."""
        with self._connecting:
            if self._gateway is None:
                gateway = make()
                gateway._open(self._stand_ins)
                self._gateway = gateway
        return cast(G, self._gateway)

    def process(self, program: Program) -> Process:
        """Return the program's running process, which all wires share. It is started if there is none."""
        process = program._running()
        self._processes[process.endpoint] = process.contact
        return process

    def isolated(self, module: str, topics: Iterable[str]) -> Isolated:
        """Start a process that runs `module` with no credentials and no network.

        It lasts until it is closed, or this wire is.
        """
        if module not in self._isolated or self._isolated[module].is_closed:
            self._isolated[module] = Isolated(module, topics)
        return self._isolated[module]

    def each(self, read: Callable[[A], B], items: Iterable[A]) -> list[B]:
        """Call `read` on each item concurrently. The calls can share an `Api` or an `Http`, but not a `Channel`."""
        return self._parallel.map(read, items)

    def consult(
        self,
        topic: Topic[A],
        read: Callable[[A], B],
        besides: Shared[A] | None = None,
        only: str | None = None,
        discreet: bool = False,
    ) -> list[Consulted[B]]:
        """Read each of the owner's accounts that shares the topic, or `only` one. One that fails gives its trouble.

        The plan is hidden from people who lack an account that gave anything. With `discreet`, only those that you
        `cite` count.
        """
        with lifted():  # `read` runs on another thread, inside a fence of that account's own
            return self._company.consult(topic, read, besides, only, discreet)

    def recall(self, key: object, make: Callable[[], A]) -> A:
        """Return the value under a key, making it on first use.

        All steps of a rehearsal or a recheck share it, whichever account each is on.
        """
        if key not in self._company.memory:
            self._company.memory[key] = make()
        return cast(A, self._company.memory[key])

    @property
    def contacts(self) -> dict[str, Contact]:
        """Who has answered, by endpoint."""
        opened = self._processes | {name: each.contact for name, each in self._channels.items()}
        return {**self._gateway.contacts, **opened} if self._gateway else opened

    def contact(self, endpoint: str) -> Contact | None:
        return self.contacts.get(endpoint)

    def require_as_approved(self, step: PlannedStep) -> None:
        """Block a read-back if the wire is signed in to another account than was approved.

        Call it after connecting. In another account, everything would seem to have been deleted.
        """
        for endpoint, expected in step.endpoints.items():
            if (contact := self.contact(endpoint)) is None or contact.account != expected.account:
                raise Blocked("wrong_account", f"The account no longer leads to {endpoint} as {expected.account}.")

    def _channel(self, key: str, connect: Callable[[], Opened]) -> Opened:
        with self._connecting:
            if key not in self._channels:
                self._channels[key] = connect()
        return cast(Opened, self._channels[key])

    def __enter__(self) -> Self:
        self._company.join()
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: BaseException | TracebackType | None) -> None:
        try:
            self._company.leave()
        finally:
            self._close(failure)

    def _close(self, failure: type[BaseException] | None) -> None:
        for process in [*self._isolated.values()]:
            process.close()
        for channel in [*self._channels.values()]:
            if isinstance(channel, Folder):
                channel.close()
            elif isinstance(channel, Channel) and channel.is_kept and self.deadline is not None and not failure:
                kept.put(channel)
            elif not isinstance(channel, Runner):
                channel._close()
