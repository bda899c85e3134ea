"""The actions and reads that a Google account offers, and how it is probed."""

from contextlib import suppress
from typing import Any

from foreshow.adapters.calendar.offers import calendar_offers
from foreshow.adapters.google.account import Account, Settings
from foreshow.adapters.google.calendar.backend import CalendarBackend
from foreshow.adapters.google.gmail.backend import Gmail
from foreshow.adapters.google.gmail.courier import GmailCourier
from foreshow.adapters.google.gmail.filters import CreateFilter, DeleteFilter, Filters
from foreshow.adapters.google.gmail.vacation import Vacation
from foreshow.adapters.kit import Action, Blocked, Owner, Read, Shared, Wire
from foreshow.adapters.mail import mail_offers
from foreshow.adapters.mail.actions.out_of_office import out_of_office_offers


def offers(settings: Settings, owner: Owner) -> list[Action[Any, Any] | Read[Any] | Shared[Any]]:
    account = Account(settings, owner)
    gmail = Gmail(account)
    return [
        *mail_offers(gmail),
        *(offer(gmail) for offer in (CreateFilter, DeleteFilter, Filters)),
        *out_of_office_offers(gmail, Vacation()),
        GmailCourier(account, gmail).shared(),
        *calendar_offers(CalendarBackend(account)),
    ]


def probe(settings: Settings, owner: Owner, wire: Wire) -> None:
    """Sign in to Gmail and to Calendar. It is enough if the grant covers one of the two."""
    account = Account(settings, owner)
    try:
        account.gmail(wire)
    except Blocked:
        account.calendar(wire)
    else:
        with suppress(Blocked):
            account.calendar(wire)
