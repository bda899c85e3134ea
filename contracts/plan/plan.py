"""A rehearsed plan. An approval covers the digest of this document's canonical form."""

from collections.abc import Iterator
from datetime import datetime
from typing import Literal

from foreshow.contracts.base.model import Json, Model
from foreshow.contracts.plan.agenda import Agenda
from foreshow.contracts.plan.contract import Proof, Repair, Undo
from foreshow.contracts.plan.effects import Effect
from foreshow.contracts.plan.modes import Contact, Mode
from foreshow.contracts.plan.timing import Timing

Status = Literal[
    "rehearsing",
    "awaiting_approval",
    "blocked",
    "rejected",
    "withdrawn",
    "expired",
    "superseded",
    "executing",
    "held",
    "stale",
    "completed",
    "diverged",
    "failed",
    "stopped",
    "unknown",
]
Topic = Literal["breakage", "clashes", "way_back"]
Readers = Literal["everyone", "approvers", "nobody"]
UNFINISHED: tuple[Status, ...] = ("rehearsing", "awaiting_approval", "executing", "held")


class Notice(Model):
    """A warning or a problem."""

    code: str
    message: str
    step: str | None = None
    about: tuple[str, ...] = ()  # the addresses, ids or fields that it concerns
    instead: tuple[tuple[str, str], ...] = ()  # pairs of an address that seems wrong, and the one that may be meant


class Request(Model):
    """One write, exactly as it will be sent."""

    endpoint: str
    operation: str
    params: dict[str, Json]
    body: str | None = None  # a digest: the bytes are kept apart, and stay out of receipts
    idempotency_key: str | None = None  # if the request carries one


class Expected(Model):
    """The mode and identity that an endpoint must have before anything is written to it."""

    mode: Mode
    account: str | None
    principal: str | None = None
    contacted: bool = True  # if false, the rehearsal has not seen it, and so takes it for real

    @classmethod
    def of(cls, contact: Contact) -> "Expected":
        return cls(mode=contact.mode, account=contact.account, principal=contact.principal)

    @classmethod
    def of_stranger(cls) -> "Expected":
        return cls(mode="unverified", account=None, contacted=False)

    def admits(self, contact: Contact) -> bool:
        """Tell whether a write may go to whoever has answered. A stranger gets one only with nobody signed in."""
        return self == Expected.of(contact) if self.contacted else not (contact.account or contact.principal)

    def __str__(self) -> str:
        return f"{self.mode} as {self.principal or self.account}"


class Content(Model):
    """Text for a person to read before approving, such as a mail's body."""

    title: str
    body: str  # a digest, as in a request
    is_html: bool = False  # for the page's sandboxed frame alone, so another content must say the same in text


class File(Model):
    """A file that a step sends, for the approver to open."""

    name: str  # as it is sent
    media_type: str
    bytes: int
    body: str  # a digest, as in a request
    origin: str = ""  # where it was taken from and what it is called there, unless the agent supplied it


class Examined(Model):
    """Where a step's rehearsal looked for one kind of harm, and where it did not. With no record, it looked nowhere.

    Each entry is a short noun phrase, such as "Lambda functions in 17 regions" or "the calendar home". A record with
    neither says that the harm cannot arise: nothing can depend on what the step changes.
    """

    about: Topic  # only the daemon records `way_back`
    searched: tuple[str, ...] = ()
    not_searched: tuple[str, ...] = ()


class Undoing(Model):
    """One step of an undo."""

    account: str
    action: str
    params: dict[str, Json]

    @property
    def snapshots(self) -> set[str]:
        """The digests of the stored texts that this step needs.

        A parameter refers to one as `{"from_body": DIGEST}`, or at any depth as `{"from_secret": DIGEST}`.
        """
        whole = (each for each in self.params.values() if isinstance(each, dict) and [*each] == ["from_body"])
        return {*(str(each["from_body"]) for each in whole), *_secrets_in(self.params)}


def _secrets_in(value: Json) -> Iterator[str]:
    if isinstance(value, dict) and [*value] == ["from_secret"]:
        yield str(value["from_secret"])
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _secrets_in(each)


class WayBack(Model):
    """The exact steps that undo a step, and a note on what they do not restore. No steps means no way back."""

    steps: tuple[Undoing, ...]
    note: str
    # The ids of resources that those steps restore from, such as a backup. If a later step of the same plan deletes
    # one of them, this step has no way back.
    needs: tuple[str, ...] = ()


class Isolation(Model):
    """How the copy on which a step was tried was isolated, as reported by that copy's own process."""

    mode: Literal["shadow"] = "shadow"
    started_by: Literal["fork", "spawn"]
    guards: tuple[Literal["network_namespace", "socket_guard"], ...]


class PreviewCall(Model):
    """A call that a preview needed and its provider could see, such as asking a shop for a quote."""

    type: Literal["preview_call"] = "preview_call"
    account: str
    endpoint: str
    operation: str
    summary: str
    at: datetime
    mode: Mode
    evidence: Contact


class Near(Model):
    """A resource within reach of a step's targets. The type `unknown` stands for what could not be read."""

    type: str
    id: str
    name: str
    hops: int
    facts: dict[str, Json] = {}


class Noise(Model):
    """An outside event that could happen just before a step, used to check for races."""

    event: str  # in words that can follow "If"
    effect: Effect


class Asserted(Model):
    says: str
    holds: bool
    found: str


class PlannedStep(Model):
    id: str
    account: str
    action: str
    endpoints: dict[str, Expected]
    requests: tuple[Request, ...]
    relies: dict[str, Json]  # observed facts that must still hold
    effects: tuple[Effect, ...]
    warnings: tuple[Notice, ...]
    contents: tuple[Content, ...]
    pinned: dict[str, Json]  # parameters, by dotted path, that the rehearsal froze
    yields: dict[str, Json]  # what later steps can refer to
    memo: dict[str, Json]  # the adapter's notes for its read-back
    operation: str = ""  # if the action has many. The record is kept per operation and region
    region: str = ""
    nearby: tuple[Near, ...] = ()
    noise: tuple[Noise, ...] = ()
    where: dict[str, str] = {}  # for a person to read, such as the account, region and role
    way_back: WayBack | None = None  # None if the adapter does not say
    isolation: Isolation | None = None
    agenda: Agenda | None = None
    calls: tuple[PreviewCall, ...] = ()
    private: str | None = None  # the digest of a JSON body with `facts` by name, which only an approver can read
    hand_off: str | None = None  # if the step sends nothing, why a person has to finish it
    examined: tuple[Examined, ...] = ()
    hazards: dict[str, str] = {}  # by id, a sentence for each thing that makes these requests more harmful
    files: tuple[File, ...] = ()
    withheld: dict[str, Readers] = {}  # by digest, the bodies that not everyone may read

    @property
    def relied_on(self) -> dict[str, set[str]]:
        """The field names in `relies`, grouped by resource id.

        A key has the form `TYPE ID.FIELD`. Any other key is about the step's own target, and is grouped under "".
        """
        found: dict[str, set[str]] = {}
        for key in self.relies:
            about, _, name = key.rpartition(".")
            found.setdefault(about.partition(" ")[2], set()).add(name)
        return found


class Plan(Model):
    format: Literal[1, 2] = 2  # a step of format 1 has none of the fields from `examined` on
    id: str
    agent: str
    intent: str  # a digest. Since format 2 it is keyed
    seed: str
    allowed: tuple[str, ...] = ()  # operations with no preview that an approver has allowed
    rehearsed_at: datetime
    expires_at: datetime
    steps: tuple[PlannedStep, ...]  # the intent's steps, except those that a repair dropped
    proofs: tuple[Proof, ...] = ()
    assertions: tuple[Asserted, ...] = ()
    way_back: dict[str, str] = {}  # for each step whose undo does not rehearse cleanly, why
    repair: Repair | None = None
    undo: Undo | None = None
    warnings: tuple[Notice, ...] = ()  # about the plan as a whole. Each step has its own too
    timing: Timing | None = None  # with this, `expires_at` limits only the approval

    @property
    def runs_at(self) -> datetime:
        """The time that it is scheduled for, or else the time of its rehearsal."""
        return max(self.rehearsed_at, (self.timing and self.timing.not_before) or self.rehearsed_at)

    @property
    def is_scheduled(self) -> bool:
        return self.runs_at > self.rehearsed_at
