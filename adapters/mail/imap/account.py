"""A mail account: its settings, and its two servers."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Annotated, Self

from pydantic import AfterValidator, StringConstraints, model_validator

from foreshow.adapters.kit import (
    Act,
    Effect,
    Owner,
    PlannedStep,
    Rehearsed,
    Reply,
    Request,
    Secret,
    Server,
    ServerSettings,
    Stage,
    Text,
    Unreachable,
    Wire,
)
from foreshow.adapters.mail.backend import Backend, Kind, Written
from foreshow.adapters.mail.imap import commands, delivery, folder_changes, gmail_commands, providers
from foreshow.adapters.mail.imap.address_book import AddressBook
from foreshow.adapters.mail.imap.channel import Imap
from foreshow.adapters.mail.imap.courier import SmtpCourier
from foreshow.adapters.mail.imap.directory import Directory
from foreshow.adapters.mail.imap.gmail_mailbox import GmailImapMailbox
from foreshow.adapters.mail.imap.mailbox import ImapMailbox
from foreshow.adapters.mail.imap.read_back import move_and_check, trace
from foreshow.adapters.mail.imap.smtp import Smtp
from foreshow.adapters.mail.imap.syntax import is_gmail_id
from foreshow.adapters.mail.imap.urls import server_url
from foreshow.adapters.mail.mailbox.changes import Change
from foreshow.adapters.mail.mailbox.folder_names import Role
from foreshow.adapters.mail.mailbox.folders import Folders
from foreshow.adapters.mail.mailbox.stored import Place, Stored
from foreshow.adapters.mail.message.addresses import Address
from foreshow.adapters.mail.params import Addresses, OneAddress, Signature
from foreshow.adapters.mail.people.contacts import Sighting, Sought
from foreshow.adapters.mail.people.correspondents import Correspondents
from foreshow.adapters.mail.people.person import Person


class Settings(ServerSettings):
    address: OneAddress
    aliases: Addresses = ()
    signature: Signature = ""
    smtp: Annotated[str, AfterValidator(lambda url: server_url(url, "smtp"))]
    imap: Annotated[str, AfterValidator(lambda url: server_url(url, "imap"))] | None = None
    username: Annotated[str, StringConstraints(strip_whitespace=True)] | None = None
    password: Secret | None = None
    unmasked: bool = False
    folders: dict[Role, Text] = {}

    @model_validator(mode="after")
    def _can_sign_in(self) -> Self:
        if self.imap and self.password is None:
            raise ValueError('IMAP needs a login. Add password = { env = "NAME" }')
        return self


class Account(Backend[ImapMailbox]):
    def __init__(self, settings: Settings, owner: Owner) -> None:
        def server(url: str) -> Server:
            username = settings.username or settings.address.address
            return settings.server(url, username, settings.password)

        self.timezone = owner.timezone
        self._person = Person(settings.address, settings.aliases, owner, not settings.unmasked, settings.signature)
        self._smtp = server(settings.smtp)
        self._imap = server(settings.imap) if settings.imap else None
        self._sending = delivery.Sending(self._smtp, self._imap)
        self._folders = settings.folders
        self._address_book = AddressBook(self._person)
        self.courier = SmtpCourier(self._sending, self._person, self.open)
        self._directory = Directory()

    def message_id(self, text: str) -> str:
        return text if is_gmail_id(text) else str(Place.parse(text))

    def label(self, text: str) -> str:
        return text  # what a label can be depends on the server

    def open(self, wire: Wire) -> ImapMailbox:
        if self._imap is None:
            return ImapMailbox(self._person, None, Folders(()))
        imap = wire.open(Imap, self._imap)
        listed = imap.folders()
        # An owner can hide All Mail from IMAP. The labels that are left are then treated as plain folders.
        if imap.can("X-GM-EXT-1") and any("\\all" in each.flags for each in listed):
            return GmailImapMailbox(self._person, imap, listed, self._folders)
        return ImapMailbox(self._person, imap, Folders(listed, self._folders))

    def correspondents(self, mailbox: ImapMailbox, recipients: Sequence[Address]) -> Correspondents | None:
        if self._imap and mailbox.correspondents is None:
            mailbox.correspondents = self._address_book.everyone(mailbox.imap, mailbox.folders, mailbox.homes)
        return mailbox.correspondents

    def sightings(self, mailbox: ImapMailbox, sought: Sought, deadline: float | None) -> list[Sighting]:
        return self._directory.everyone(mailbox, deadline)

    def written_to(self, mailbox: ImapMailbox) -> frozenset[str]:
        return self._address_book.written_to(mailbox.imap, mailbox.folders)

    def prepare_writing(self, mailbox: ImapMailbox, kind: Kind, wire: Wire) -> None:
        if kind == "sent":
            smtp = wire.open(Smtp, self._smtp)
            mailbox.size_limit, mailbox.takes_utf8 = smtp.size_limit, smtp.takes_utf8
            self._sending.prepare(mailbox)

    def plan_writing(self, mailbox: ImapMailbox, written: Written, stage: Stage) -> Rehearsed[None]:
        return self._sending.plan(mailbox, written, stage)

    def read_back_writing(self, step: PlannedStep, acts: Sequence[Act], kind: Kind, wire: Wire) -> Sequence[Effect]:
        return delivery.read_back(step, acts, kind, partial(self.open, wire))

    def prepare_filing(self, mailbox: ImapMailbox, change: Change, messages: Sequence[Stored]) -> None:
        if isinstance(mailbox, GmailImapMailbox):
            return gmail_commands.prepare(mailbox, change, messages)
        return commands.prepare(mailbox, change, messages)

    def plan_filing(
        self, mailbox: ImapMailbox, change: Change, messages: Sequence[Stored], stage: Stage
    ) -> Rehearsed[None]:
        if isinstance(mailbox, GmailImapMailbox):
            return gmail_commands.plan(mailbox, change, messages, self._imap_server.url, stage)
        return commands.plan(mailbox, change, messages, self._imap_server.url, stage)

    def read_back_filing(self, step: PlannedStep, acts: Sequence[Act], wire: Wire) -> Sequence[Effect]:
        if "folder" not in step.requests[0].params:
            return list(trace(step, acts, wire.open(Imap, self._imap_server)))
        if not isinstance(mailbox := self.open(wire), GmailImapMailbox):
            raise Unreachable("Gmail no longer shows All Mail over IMAP. Switch that on in its settings for labels.")
        return list(gmail_commands.read_back(step, len(acts), mailbox))

    def prepare_folder(self, mailbox: ImapMailbox, name: str, creates: bool) -> None:
        if creates:
            folder_changes.require_possible(mailbox, name)

    def plan_folder(self, mailbox: ImapMailbox, name: str, creates: bool, stage: Stage) -> Request:
        return folder_changes.plan(mailbox, name, creates, self._imap_server.url)

    def prepare_renaming(self, mailbox: ImapMailbox, new_name: str) -> None:
        folder_changes.require_possible(mailbox, new_name, "new_name")

    def plan_renaming(self, mailbox: ImapMailbox, names: Mapping[str, str]) -> list[Request]:
        return [folder_changes.plan_renaming(mailbox, names, self._imap_server.url)]

    def execute(self, request: Request, wire: Wire) -> Reply:
        if request.operation == "SEND":
            return wire.open(Smtp, self._smtp).send(request)
        if request.operation == "APPEND":
            return self._sending.append(request, self.open(wire))
        imap = wire.open(Imap, self._imap_server)
        if request.operation == "STORE" and "message_id" in request.params:
            original = delivery.answered_now(request, self.open(wire))
            return imap.send(request, moved_to=original.id if original else None)
        is_doubtful = request.operation == "MOVE" and providers.of_imap(imap).misnumbers_moves
        return move_and_check(request, imap) if is_doubtful else imap.send(request)

    @property
    def _imap_server(self) -> Server:
        assert self._imap, "an account that only sends offers nothing that reads"
        return self._imap
