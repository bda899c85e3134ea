"""A mail account: its settings, and its two servers."""

from collections.abc import Sequence
from typing import Annotated, Self

from pydantic import AfterValidator, StringConstraints, model_validator

from foreshow.adapters.kit import Owner, Rehearsed, Secret, Server, ServerSettings, Stage, Wire
from foreshow.adapters.kit.imap_syntax import Place, is_flag
from foreshow.adapters.mail.addresses import Address
from foreshow.adapters.mail.backend import Backend, Kind, Written
from foreshow.adapters.mail.changes import Change
from foreshow.adapters.mail.correspondents import Correspondents
from foreshow.adapters.mail.imap import filing, sending
from foreshow.adapters.mail.imap.address_book import AddressBook
from foreshow.adapters.mail.imap.mailbox import ImapMailbox
from foreshow.adapters.mail.imap.tracing import trace
from foreshow.adapters.mail.params import Addresses, OneAddress
from foreshow.adapters.mail.person import Person
from foreshow.adapters.mail.stored import Stored
from foreshow.contracts.effects import Effect
from foreshow.contracts.plan import PlannedStep, Request
from foreshow.contracts.receipt import Act, Reply


class Settings(ServerSettings):
    address: OneAddress
    aliases: Addresses = ()
    smtp: Annotated[str, AfterValidator(lambda url: Server.clean_url(url, "smtp"))]
    imap: Annotated[str, AfterValidator(lambda url: Server.clean_url(url, "imap"))] | None = None
    username: Annotated[str, StringConstraints(strip_whitespace=True)] | None = None
    password: Secret | None = None
    unmasked: bool = False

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
        self._person = Person(settings.address, settings.aliases, owner, masks=not settings.unmasked)
        self._smtp = server(settings.smtp)
        self._imap = server(settings.imap) if settings.imap else None
        self._address_book = AddressBook(self._person)

    def message_id(self, text: str) -> str:
        return str(Place.parse(text))

    def label(self, text: str) -> str:
        if not is_flag(text):
            raise ValueError('is not a label that IMAP can hold. Use ASCII with no spaces and none of ( ) { % * " ]')
        return text

    def open(self, wire: Wire) -> ImapMailbox:
        return ImapMailbox(self._person, wire.imap(self._imap) if self._imap else None)

    def correspondents(self, mailbox: ImapMailbox, recipients: Sequence[Address]) -> Correspondents | None:
        if self._imap and mailbox.correspondents is None:
            mailbox.correspondents = self._address_book.everyone(mailbox.imap, mailbox.folders)
        return mailbox.correspondents

    def written_to(self, mailbox: ImapMailbox) -> frozenset[str]:
        return self._address_book.written_to(mailbox.imap, mailbox.folders)

    def prepare_writing(self, mailbox: ImapMailbox, kind: Kind, wire: Wire) -> None:
        if kind == "sent":
            smtp = wire.smtp(self._smtp)
            mailbox.size_limit, mailbox.takes_utf8 = smtp.size_limit, smtp.takes_utf8

    def plan_writing(self, mailbox: ImapMailbox, written: Written, stage: Stage) -> Rehearsed[None]:
        return sending.plan(mailbox, written, self._smtp, self._imap, stage)

    def read_back_writing(self, step: PlannedStep, acts: Sequence[Act], kind: Kind, wire: Wire) -> Sequence[Effect]:
        return sending.read_back(step, acts, kind, self._imap, wire)

    def prepare_filing(self, mailbox: ImapMailbox, change: Change, messages: Sequence[Stored]) -> None:
        filing.prepare(mailbox, change, messages)

    def plan_filing(
        self, mailbox: ImapMailbox, change: Change, messages: Sequence[Stored], stage: Stage
    ) -> Rehearsed[None]:
        return filing.plan(mailbox, change, messages, self._imap_server.url, stage)

    def read_back_filing(self, step: PlannedStep, acts: Sequence[Act], wire: Wire) -> Sequence[Effect]:
        return list(trace(step, acts, wire.imap(self._imap_server)))

    def execute(self, request: Request, wire: Wire) -> Reply:
        if request.operation == "SEND":
            return wire.smtp(self._smtp).send(request)
        imap = wire.imap(self._imap_server)
        return sending.append(request, self._smtp, imap) if request.operation == "APPEND" else imap.send(request)

    @property
    def _imap_server(self) -> Server:
        assert self._imap, "an account that only sends offers nothing that reads"
        return self._imap
