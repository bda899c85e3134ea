"""What an adapter supplies. The daemon owns everything between these calls."""

import json
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Generic, TypeVar
from zoneinfo import ZoneInfo

import pluggy

from foreshow.adapters.kit.wire.program import Program
from foreshow.adapters.kit.wire.sharing import Shared
from foreshow.adapters.kit.wire.wire import Wire
from foreshow.contracts.api import Page
from foreshow.contracts.base import bodies
from foreshow.contracts.base.canonical import digest
from foreshow.contracts.base.model import Json, Model
from foreshow.contracts.origins.source import Source
from foreshow.contracts.plan.agenda import Agenda
from foreshow.contracts.plan.effects import Effect
from foreshow.contracts.plan.plan import (
    Content,
    Examined,
    File,
    Isolation,
    Near,
    Noise,
    Notice,
    PlannedStep,
    Readers,
    Request,
    WayBack,
)
from foreshow.contracts.plan.receipt import Act, Outcome, Reply
from foreshow.contracts.plan.references import has_placeholder, placeholder

P = TypeVar("P", bound=Model)
S = TypeVar("S")

CONTRACT = 1  # the version of all that the kit exports

hookimpl = pluggy.HookimplMarker("foreshow")


@dataclass(frozen=True)
class Owner:
    """What the config says about the person or team behind every account."""

    timezone: ZoneInfo
    own_domains: tuple[str, ...]


@dataclass(frozen=True)
class Stage:
    """All that a rehearsal may use besides its snapshot. A recheck gets the same clock and seed."""

    step: str
    account: str
    now: datetime
    runs_at: datetime  # the same as `now`, unless the plan is scheduled for later
    allowed: tuple[str, ...]  # what an approver has let this plan do without a preview; see `NotModelled`
    _plan_seed: str
    _plan_salt: str
    _number: int
    _bodies: dict[str, bytes]
    _withheld: dict[str, Readers]
    _filled: Collection[str] = ()
    approved: PlannedStep | None = None  # at a recheck, with the ids that are known by now

    @property
    def seed(self) -> str:
        """Random hex digits that are fixed for this step. Use them for ids that the adapter chooses."""
        return digest(f"{self._plan_seed}.{self._number}".encode()).removeprefix("sha256:")

    @property
    def salt(self) -> str:
        """Hex digits that only the daemon knows. Hash them in with a secret, so that guesses cannot be tried."""
        return bodies.step_salt(self._plan_salt, self._number)

    def keep(self, body: bytes, shown_to: Readers = "everyone", salted: bool = False) -> str:
        """Store bytes with the plan. Gives their digest, for `Request.body`, `Content.body` or `File.body`.

        What a read would withhold from an agent is shown to `approvers`. A secret is shown to `nobody`, and is
        erased when the plan has ended. The digest is never hidden, so have it `salted` if the body could be guessed.
        """
        body = bodies.stored(body, self.salt if salted else None)
        name = digest(body)
        self._bodies[name] = body
        if shown_to != "everyone" and self._withheld.get(name) != "nobody":
            self._withheld[name] = shown_to
        return name

    def keep_secret(self, secret: str) -> Json:
        """Store a secret that the way back needs. Gives what stands for it, at any depth of `Undoing.params`."""
        return {"from_secret": self.keep(json.dumps({"salt": self.salt, "secret": secret}).encode(), "nobody")}

    def is_minted(self, value: str) -> bool:
        """Whether it is an earlier step's id: its placeholder, or at a recheck what that was filled with."""
        return has_placeholder(value, self._plan_seed) or value in self._filled

    def minted(self, request: int, key: str) -> str:
        """Return a placeholder for `Reply.minted[key]` of one of this step's requests.

        It is filled once that reply exists.
        """
        return placeholder(self._plan_seed, self._number, request, key)


@dataclass(frozen=True)
class Rehearsed(Generic[S]):
    """What a step would do: its exact requests and their effects. `PlannedStep` describes the fields that both have."""

    requests: Sequence[Request]
    effects: Sequence[Effect]
    # The snapshot after this step. The account's next step gets it as `earlier`, and so does the rehearsal of the undo.
    # If it is omitted, they get what this step was given as `earlier`.
    leaves: S | None = None
    warnings: Sequence[Notice] = ()
    contents: Sequence[Content] = ()
    relies: Mapping[str, Json] = field(default_factory=dict)
    pinned: Mapping[str, Json] = field(default_factory=dict)
    yields: Mapping[str, Json] = field(default_factory=dict)
    memo: Mapping[str, Json] = field(default_factory=dict)
    operation: str = ""
    region: str = ""
    nearby: Sequence[Near] = ()  # as far as `Wire.hops`
    where: Mapping[str, str] = field(default_factory=dict)
    way_back: WayBack | None = None
    isolation: Isolation | None = None
    agenda: Agenda | None = None
    private: Mapping[str, str] = field(default_factory=dict)  # for the approver alone, such as an address
    hand_off: str | None = None
    expires_at: datetime | None = None  # of the provider's quote
    examined: Sequence[Examined] = ()
    # Such as a clash, or a later message in the thread. One that is new at a recheck stops the plan, so read them in
    # `observe`. The agent can see the sentences.
    hazards: Mapping[str, str] = field(default_factory=dict)
    files: Sequence[File] = ()
    # Endpoints that must not hear from us before approval. They count as real, and are written to with no login.
    strangers: Collection[str] = ()
    # Called with this, and no wire, once a preview has rehearsed every step. It gives a revision if later steps remove
    # a harm, and otherwise None. A recheck may cover this step alone, so note in `memo` what was taken back.
    at_the_end: "Callable[[Rehearsed[S]], Rehearsed[S] | None] | None" = None


@dataclass(frozen=True)
class Without:
    """The people and items that a correction has excluded from a step."""

    addresses: frozenset[str]  # in lower case
    items: frozenset[str]  # the ids of resources
    only_invitations: bool = False  # the people may stay on a guest list, as long as they are sent nothing


class Action(ABC, Generic[P, S]):
    """One kind of write, with parameters `P` and snapshot `S`. Each duty has a thread, and can be `async`."""

    name: str
    description = ""  # for an agent, which also sees the schema of `params`
    params: type[P]
    context: object = None  # what the validators of `params` get as pydantic's context
    # The parameters that may take an id which an earlier step has yet to create, as patterns of dotted paths such as
    # "messages.*". In a preview, such a parameter holds a placeholder: see `Stage.is_minted`.
    id_params: tuple[str, ...] = ()
    only_to_undo = False  # if true, a `WayBack` may use this action, and agents cannot propose it

    # The calls that `prepare` and `release` may make, such as "POST /carts/*/cancel", each with what it does.
    declares: Mapping[str, str] = {}

    def is_visible(self, given: Mapping[str, Any]) -> bool:
        """Whether a preview with these unchecked parameters may make a declared call. A forecast does not repeat it."""
        return bool(self.declares)

    def survey(self, steps: Sequence[P], wire: Wire) -> S | Awaitable[S | None] | None:
        """Read ahead for this action's steps on the account, all at once. Gives the first step's `earlier`.

        Steps that hold a reference are left out, and a recheck of one step skips this.
        """
        return None

    @abstractmethod
    def observe(self, params: P, earlier: S | None, wire: Wire) -> S | Awaitable[S]:
        """Read what the step needs, on top of what the account's earlier steps leave.

        Open every endpoint that the step will write to: that is how its mode gets into the digest.
        """

    def prepare(self, params: P, snapshot: S, wire: Wire) -> S | Awaitable[S]:
        """Make the declared calls that a preview needs. A recheck skips this, and has `wire.handles` instead."""
        return snapshot

    def release(self, outcome: Outcome, wire: Wire) -> Awaitable[None] | None:
        """Clean up what `wire.handles` names. It is called at any ending, and again if it fails."""
        return None

    def advise(self, params: P, snapshot: S, wire: Wire) -> S | Awaitable[S]:
        """Read what only the warnings need. A recheck skips this, since warnings do not bind."""
        return snapshot

    @abstractmethod
    def rehearse(self, params: P, snapshot: S, stage: Stage) -> Rehearsed[S] | Awaitable[Rehearsed[S]]:
        """Work out the exact requests and their effects. The same input must give the same output."""

    @abstractmethod
    def execute(self, request: Request, wire: Wire) -> Reply | Awaitable[Reply]:
        """Send one approved request. The wire lets it out once, and nothing else."""

    @abstractmethod
    def read_back(
        self, step: PlannedStep, acts: Sequence[Act], wire: Wire
    ) -> Sequence[Effect] | Awaitable[Sequence[Effect]]:
        """Read the provider, and return the effects for which there is positive evidence.

        The last act may have had no answer. Raise `NotYet` to be asked again, or `NotDone`.
        """

    def narrow(self, params: P, step: PlannedStep, without: Without) -> Mapping[str, Json] | None:
        """Return new parameters, by dotted path, without the excluded recipients or items.

        With None, the whole step is dropped.
        """
        return None

    def noise(self, step: PlannedStep) -> Sequence[Noise]:
        """Return the things that someone else could do just before this step, so that such races can be tried."""
        return ()

    def sources(self, request: Request, answer: Mapping[str, Any]) -> Iterable[Source]:
        """Return the texts in a `Reply.answer` that other people may have written, as `Read.sources` does."""
        return ()

    def way_back(self, step: PlannedStep, observed: Sequence[Effect], is_done: bool) -> WayBack | None:
        """Return the way back for the receipt.

        Override it where part of a step can be undone, or the read-back gives the ids.
        """
        return step.way_back if is_done else None


class Read(ABC, Generic[P]):
    name: str
    description = ""  # for an agent, which also sees the schema of `params`
    params: type[P]
    context: object = None
    reveals: tuple[str, ...] = ()  # other reads whose data it also gives. A ban on one of them covers this read too
    spans_accounts = False  # it also shows the owner's other accounts, so plans that wait there bear on it too
    tool_defaults: Mapping[str, Json] = {}  # replace those of `params` over MCP, where a model has little room

    @abstractmethod
    def read(self, params: P, wire: Wire) -> Page[Any] | Awaitable[Page[Any]]: ...

    def operation(self, params: P) -> str:
        """Return the name that a policy can match. Override it for a read that has many operations."""
        return self.name

    def sources(self, params: P, page: Page[Any]) -> Iterable[Source]:
        """Return the texts on this page, and whose each is. It has no wire.

        A later plan that takes an address, a link or an account number from an untrusted one gets a warning.
        """
        return ()

    def changed_by(self, params: P, page: Page[Any], effects: Sequence[Effect]) -> Iterable[Effect]:
        """Return those of a waiting plan's effects that would change this page. They go in the page's `pending`.

        It has no wire. By default they are the effects that create something, or change one of the items by its `id`.
        """
        shown = {str(each.get("id") if isinstance(each, dict) else getattr(each, "id", "")) for each in page.items}
        return (each for each in effects if each.kind == "resource" and (each.change == "create" or each.id in shown))


@dataclass(frozen=True)
class Upkeep:
    """Reading that an account does in the background, such as refreshing an index. No agent can call it.

    The daemon calls `run` about once a second, unless its last call is still running or everything is halted. `run`
    gets a wire that cannot write, and a function to call before each read. Once that gives False, it must return.
    """

    run: Callable[[Wire, Callable[[], bool]], None]


@dataclass(frozen=True)
class Explainer:
    """Works out the effects of a plan file that another tool has made, for `foreshow explain`. Nothing can run them."""

    action: str  # what the policy takes the file for
    explain: Callable[[str, Wire], Rehearsed[Any]]


@dataclass(frozen=True)
class Adapter(Generic[P]):
    name: str
    settings: type[P]
    offers: Callable[[P, Owner], Sequence[Action[Any, Any] | Read[Any] | Shared[Any] | Program | Upkeep | Explainer]]
    _: KW_ONLY
    contract: int  # the version that it was written against, as a literal
    # Signs in to every endpoint, for `foreshow connect` and `foreshow doctor`.
    probe: Callable[[P, Owner, Wire], object] | None = None
    # Given a word of a policy: the actions, operations and types that it could mean. It catches a misspelt rule.
    words: Callable[[str], Iterable[str]] | None = None
    # In place of `words`, if they differ by account. It first gets the home folder and the account's name.
    account_words: Callable[[Path, str, str], Iterable[str]] | None = None
