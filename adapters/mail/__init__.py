"""The `mail.*` actions and reads, for any back end (see `backend`); and the `mail` adapter, over SMTP and IMAP."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from foreshow.adapters.kit import Action, Adapter, Owner, Read, Shared, Wire, hookimpl
from foreshow.adapters.mail.actions.attachment import ReadAttachment
from foreshow.adapters.mail.actions.contacts import Contacts
from foreshow.adapters.mail.actions.delete_folder import DeleteFolder
from foreshow.adapters.mail.actions.file import Delete, Label, Move, Trash
from foreshow.adapters.mail.actions.file_back import LabelBack, MoveBack
from foreshow.adapters.mail.actions.folders import CreateFolder, RemoveFolder
from foreshow.adapters.mail.actions.reads import Conversation, Folders, Get, Search
from foreshow.adapters.mail.actions.rename_folder import RenameFolder
from foreshow.adapters.mail.actions.send import Draft, Forward, ReplyTo, Send
from foreshow.adapters.mail.actions.send_draft import SendDraft
from foreshow.adapters.mail.actions.unsubscribe import Unsubscribe
from foreshow.adapters.mail.backend import Backend
from foreshow.adapters.mail.courier import shared_invitations
from foreshow.adapters.mail.imap.account import Account, Settings
from foreshow.adapters.mail.message.addresses import Address
from foreshow.adapters.mail.people.correspondents import ADDRESS_BOOKS, Correspondents

_NAMES = (
    "send reply forward draft move label trash delete move_back label_back create_filter delete_filter "
    "message filter send_draft folder create_folder rename_folder delete_folder remove_folder unsubscribe "
    "automatic_reply set_out_of_office end_out_of_office restore_out_of_office "
    "discard_draft search thread get attachment folders filters"
)
MAIL_WORDS = (*(f"mail.{each}" for each in _NAMES.split()), "contacts.search")


def mail_offers(backend: Backend[Any]) -> list[Action[Any, Any] | Read[Any] | Shared[Any]]:
    def address_book(wire: Wire) -> Callable[[Sequence[Address]], Correspondents | None] | None:
        mailbox = backend.open_for_others(wire)
        return mailbox and partial(backend.correspondents, mailbox)

    actions = (
        Send,
        ReplyTo,
        Forward,
        Draft,
        SendDraft,
        Unsubscribe,
        Move,
        Label,
        Trash,
        Delete,
        MoveBack,
        LabelBack,
        CreateFolder,
        RenameFolder,
        DeleteFolder,
        RemoveFolder,
    )
    return [
        *(offer(backend) for offer in (*actions, Search, Conversation, Get, ReadAttachment, Folders, Contacts)),
        Shared(ADDRESS_BOOKS, address_book),
        shared_invitations(backend),
    ]


def _offers(settings: Settings, owner: Owner) -> Sequence[Action[Any, Any] | Read[Any] | Shared[Any]]:
    account = Account(settings, owner)
    offers = mail_offers(account) if settings.imap else [Send(account)]
    return [*offers, account.courier.shared()]


def _probe(settings: Settings, owner: Owner, wire: Wire) -> None:
    account = Account(settings, owner)
    account.prepare_writing(account.open(wire), "sent", wire)


@hookimpl
def foreshow_adapters() -> list[Adapter[Settings]]:
    return [Adapter("mail", Settings, _offers, contract=1, probe=_probe, words=lambda _: MAIL_WORDS)]
