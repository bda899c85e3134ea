"""What a mail back end supplies: transport, and its provider's quirks."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, Literal, NamedTuple, TypeVar
from zoneinfo import ZoneInfo

from foreshow.adapters.kit import Act, Effect, Examined, PlannedStep, Readers, Rehearsed, Reply, Request, Stage, Wire
from foreshow.adapters.mail.mailbox.changes import Change
from foreshow.adapters.mail.mailbox.snapshot import Mailbox
from foreshow.adapters.mail.mailbox.stored import Stored
from foreshow.adapters.mail.mailbox.threads import Thread
from foreshow.adapters.mail.mailbox.trail import Trail
from foreshow.adapters.mail.message.addresses import Address
from foreshow.adapters.mail.message.headers import Headers
from foreshow.adapters.mail.message.letter import Letter
from foreshow.adapters.mail.people.contacts import Sighting, Sought
from foreshow.adapters.mail.people.correspondents import Correspondents

M = TypeVar("M", bound=Mailbox)
Kind = Literal["sent", "drafts"]
NOTHING_CAN_BREAK = Examined(about="breakage")  # no service depends on a message, a filter or an event


@dataclass
class Snapshot:
    """The mail state that is passed from step to step within one account."""

    mailbox: Mailbox
    correspondents: Correspondents | None = None
    written_to: frozenset[str] = frozenset()
    # What the step in hand has read: the messages that it files, or those that it answers or quotes.
    selected: list[Stored] = field(default_factory=list)
    attached: set[str] | None = None  # which of them have attachments, if a clause asks
    opened: dict[str, tuple[Stored, Letter]] = field(default_factory=dict)
    thread: Thread | None = None
    draft_body: bytes = b""  # of the draft that it sends
    out_of_office: dict[str, Any] | None = None  # the provider's settings, once a step has needed them
    answered: dict[str, str] = field(default_factory=dict)  # the ids of what earlier steps answer, by Message-ID
    written: list[Headers] = field(default_factory=list)  # by the plan's earlier steps, on any account


class Written(NamedTuple):
    """A message in its final form."""

    kind: Kind
    raw: bytes  # as its recipients get it, so without Bcc
    letter: Letter
    title: str  # its subject, for a plan
    bcc: Sequence[Address]
    answers: tuple[Stored, Letter] | None
    readers: Readers  # of its bytes


class Backend(ABC, Generic[M]):
    """What a mail back end supplies.

    A `plan_` method has no wire. It lays its result over the mailbox, for later steps.
    """

    timezone: ZoneInfo

    @cached_property
    def trail(self) -> Trail:
        return Trail()

    @abstractmethod
    def message_id(self, text: str) -> str:
        """Check and normalise a message's id. Raises ValueError, as does `label`."""

    @abstractmethod
    def label(self, text: str) -> str: ...

    @abstractmethod
    def open(self, wire: Wire) -> M: ...

    def open_for_others(self, wire: Wire) -> M | None:
        """Open the mailbox for another account to consult, or return None if this account has none."""
        return self.open(wire)

    def snapshot(self, wire: Wire) -> Snapshot:
        """Return the mailbox as the account's earlier mail steps leave it.

        The step just before may have been on its calendar.
        """
        return wire.recall(self, lambda: Snapshot(self.open(wire), written=wire.recall(Written, list[Headers])))

    @abstractmethod
    def correspondents(self, mailbox: M, recipients: Sequence[Address]) -> Correspondents | None:
        """Read enough of the mailbox to tell whether these recipients are known.

        Returns None if that cannot be told.
        """

    @abstractmethod
    def sightings(self, mailbox: M, sought: Sought, deadline: float | None) -> Iterable[Sighting]:
        """Return where the mailbox shows the people sought, and perhaps others. Set `mailbox.unsearched`."""

    @abstractmethod
    def written_to(self, mailbox: M) -> frozenset[str]: ...

    @abstractmethod
    def prepare_writing(self, mailbox: M, kind: Kind, wire: Wire) -> None:
        """Read what else planning needs. Raises `Blocked` if the provider would refuse, as does `prepare_filing`."""

    def prepare_recipients(self, mailbox: M, recipients: Callable[[], Sequence[Address]]) -> None:
        """Read who is on the lists among a message's recipients, if the provider tells."""
        return

    @abstractmethod
    def plan_writing(self, mailbox: M, written: Written, stage: Stage) -> Rehearsed[None]: ...

    @abstractmethod
    def read_back_writing(self, step: PlannedStep, acts: Sequence[Act], kind: Kind, wire: Wire) -> Sequence[Effect]: ...

    @abstractmethod
    def prepare_filing(self, mailbox: M, change: Change, messages: Sequence[Stored]) -> None: ...

    @abstractmethod
    def plan_filing(self, mailbox: M, change: Change, messages: Sequence[Stored], stage: Stage) -> Rehearsed[None]: ...

    @abstractmethod
    def read_back_filing(self, step: PlannedStep, acts: Sequence[Act], wire: Wire) -> Sequence[Effect]: ...

    @abstractmethod
    def prepare_folder(self, mailbox: M, name: str, creates: bool) -> None:
        """Raise `Blocked` if the folder cannot be created, or else removed."""

    @abstractmethod
    def plan_folder(self, mailbox: M, name: str, creates: bool, stage: Stage) -> Request: ...

    @abstractmethod
    def prepare_renaming(self, mailbox: M, new_name: str) -> None:
        """Raise `Blocked` if no folder can be given this name."""

    @abstractmethod
    def plan_renaming(self, mailbox: M, names: Mapping[str, str]) -> list[Request]:
        """`names` has the new name of a folder, and then of those inside it. Give a request for each, or fewer."""

    def folder_id(self, mailbox: M, name: str) -> str:
        return name

    @abstractmethod
    def execute(self, request: Request, wire: Wire) -> Reply: ...
