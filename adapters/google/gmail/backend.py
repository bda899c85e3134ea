"""The Gmail back end."""

import re
from collections.abc import Mapping, Sequence
from functools import partial

from foreshow.adapters.google.account import Account
from foreshow.adapters.google.gmail import directory, drafts, label_changes
from foreshow.adapters.google.gmail.address_book import AddressBook
from foreshow.adapters.google.gmail.labels import RESERVED
from foreshow.adapters.google.gmail.mailbox import GmailMailbox
from foreshow.adapters.google.gmail.message_cache import MessageCache
from foreshow.adapters.kit import Act, Blocked, Effect, PlannedStep, Rehearsed, Reply, Request, Stage, Wire
from foreshow.adapters.mail.backend import Backend, Kind, Written
from foreshow.adapters.mail.mailbox.changes import Change
from foreshow.adapters.mail.mailbox.stored import Stored
from foreshow.adapters.mail.message.addresses import Address
from foreshow.adapters.mail.people.contacts import Sighting, Sought
from foreshow.adapters.mail.people.correspondents import Correspondents


class Gmail(Backend[GmailMailbox]):
    def __init__(self, account: Account) -> None:
        self._account, self.timezone = account, account.owner.timezone
        self._address_book, self._cache = AddressBook(), MessageCache()

    def message_id(self, text: str) -> str:
        if not re.fullmatch(r"[\w-]{1,64}", text, re.ASCII):
            raise ValueError("is not a message's id. Use an `id` from mail.search")
        return text

    def label(self, text: str) -> str:
        if text.casefold() in RESERVED:
            raise ValueError(
                'is a folder. Use mail.trash, or mail.move: `to_folder` "Archive" takes mail out of the inbox'
            )
        if len(text) > 225:
            raise ValueError("is over 225 characters. Shorten it")
        return text

    def open(self, wire: Wire) -> GmailMailbox:
        google, settings = self._account.gmail(wire), self._account.settings
        listed = google.listed("gmail.users.settings.sendAs.list", "sendAs", userId="me")
        names = {each["sendAsEmail"].lower(): each.get("displayName", "") for each in listed}
        # A blank status is an alias that needs no verifying.
        usable = {each["sendAsEmail"].lower() for each in listed if each.get("verificationStatus") != "pending"}
        usual = next((each["sendAsEmail"] for each in listed if each.get("isDefault")), google.account)
        address = settings.address or Address(usual)
        address = Address(address.address, address.name or names.get(address.key, ""))
        person = self._account.person(
            address, (Address(each, names.get(each, "")) for each in [google.account, *usable])
        )
        # Gmail would replace an alias that only the config names.
        person.senders = {key: each for key, each in person.senders.items() if key in {*usable, address.key}}
        senders = sorted({*usable, google.account.lower()})
        return GmailMailbox(google, person, senders, self._cache, for_agent=wire.deadline is not None)

    def open_for_others(self, wire: Wire) -> GmailMailbox | None:
        return self._account.if_granted(lambda: self.open(wire))

    def correspondents(self, mailbox: GmailMailbox, recipients: Sequence[Address]) -> Correspondents:
        return self._address_book.everyone(mailbox, recipients)

    def sightings(self, mailbox: GmailMailbox, sought: Sought, deadline: float | None) -> list[Sighting]:
        return directory.sightings(mailbox, sought)

    def written_to(self, mailbox: GmailMailbox) -> frozenset[str]:
        return self._address_book.written_to(mailbox)

    def prepare_writing(self, mailbox: GmailMailbox, kind: Kind, wire: Wire) -> None:
        drafts.prepare(mailbox)

    def plan_writing(self, mailbox: GmailMailbox, written: Written, stage: Stage) -> Rehearsed[None]:
        return drafts.plan(mailbox, written, stage)

    def read_back_writing(self, step: PlannedStep, acts: Sequence[Act], kind: Kind, wire: Wire) -> Sequence[Effect]:
        return drafts.read_back(step, acts, kind, self.reopen(step, wire), wire.salt)

    def prepare_filing(self, mailbox: GmailMailbox, change: Change, messages: Sequence[Stored]) -> None:
        label_changes.prepare(mailbox, change, messages)

    def plan_filing(
        self, mailbox: GmailMailbox, change: Change, messages: Sequence[Stored], stage: Stage
    ) -> Rehearsed[None]:
        return label_changes.plan(mailbox, change, messages, stage)

    def read_back_filing(self, step: PlannedStep, acts: Sequence[Act], wire: Wire) -> Sequence[Effect]:
        return list(label_changes.read_back(step, acts, self.reopen(step, wire)))

    def prepare_folder(self, mailbox: GmailMailbox, name: str, creates: bool) -> None:
        mailbox.google.require(label_changes.NEW_LABEL if creates else label_changes.DROP_LABEL)
        if creates:
            _require_free(mailbox, name, "name")

    def plan_folder(self, mailbox: GmailMailbox, name: str, creates: bool, stage: Stage) -> Request:
        if creates:
            return label_changes.new_labels(mailbox, [name], stage)[0][0]
        mailbox.labels.remove(label := self.folder_id(mailbox, name))
        mailbox.folders = mailbox.labels.folders()
        return mailbox.google.request(label_changes.DROP_LABEL, {"userId": "me", "id": label})

    def prepare_renaming(self, mailbox: GmailMailbox, new_name: str) -> None:
        mailbox.google.require(label_changes.RENAME_LABEL)
        _require_free(mailbox, new_name, "new_name")

    def plan_renaming(self, mailbox: GmailMailbox, names: Mapping[str, str]) -> list[Request]:
        """A label is nested only by its name, so each one inside it has a request of its own."""
        ids = {self.folder_id(mailbox, old): new for old, new in names.items()}
        mailbox.rename(names)
        request = partial(mailbox.google.request, label_changes.RENAME_LABEL)
        return [request({"userId": "me", "id": label, "body": {"name": new}}) for label, new in ids.items()]

    def folder_id(self, mailbox: GmailMailbox, name: str) -> str:
        return mailbox.labels.id_of(name) or name

    def execute(self, request: Request, wire: Wire) -> Reply:
        google = self._account.gmail(wire)
        if request.operation in (drafts.CREATE, drafts.SEND):
            return drafts.execute(request, google)
        answer = google.send(request)
        made = google.fields(answer).get("id")
        return Reply(text=str(answer.status), minted={"id": made} if made else {})

    def reopen(self, step: PlannedStep, wire: Wire) -> GmailMailbox:
        mailbox = self.open(wire)
        wire.require_as_approved(step)
        return mailbox


def _require_free(mailbox: GmailMailbox, name: str, field: str) -> None:
    is_gmails = mailbox.labels.id_of(name) and not mailbox.is_label(name)
    if is_gmails or name.casefold() in RESERVED | {"starred", "unread"}:
        raise Blocked("unsupported", f"Gmail keeps the name {name!r} for itself. Choose another.", field)
