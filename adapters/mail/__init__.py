"""The `mail` adapter: any mailbox that speaks SMTP and IMAP."""

from collections.abc import Sequence
from typing import Any

from foreshow.adapters.kit import Action, Adapter, Owner, Read, hookimpl
from foreshow.adapters.mail.account import Account, Settings
from foreshow.adapters.mail.filing import Delete, Label, Move, Trash
from foreshow.adapters.mail.reads import Folders, Get, Search
from foreshow.adapters.mail.writing import Draft, Forward, ReplyTo, Send


def _offers(settings: Settings, owner: Owner) -> Sequence[Action[Any, Any] | Read[Any]]:
    account = Account(settings, owner)
    if settings.imap is None:
        return [Send(account)]
    every = (Send, ReplyTo, Forward, Draft, Move, Label, Trash, Delete, Search, Get, Folders)
    return [offer(account) for offer in every]


@hookimpl
def foreshow_adapters() -> list[Adapter[Settings]]:
    return [Adapter("mail", Settings, _offers)]
