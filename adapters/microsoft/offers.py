"""The actions and reads that a Microsoft account offers, and how it is probed."""

from typing import Any

from foreshow.adapters.calendar.offers import CALENDAR_WORDS, calendar_offers
from foreshow.adapters.kit import Action, Adapter, Owner, Read, Shared, Wire
from foreshow.adapters.mail import MAIL_WORDS, mail_offers
from foreshow.adapters.mail.actions.out_of_office import out_of_office_offers
from foreshow.adapters.microsoft.account import Account, Settings
from foreshow.adapters.microsoft.calendar.backend import CalendarBackend
from foreshow.adapters.microsoft.mail.automatic_replies import AutomaticReplies
from foreshow.adapters.microsoft.mail.backend import Outlook
from foreshow.adapters.microsoft.mail.courier import OutlookCourier
from foreshow.adapters.microsoft.mail.drafts import DiscardDraft
from foreshow.adapters.microsoft.mail.rule_actions import CreateRule, DeleteRule, Rules


def _offers(settings: Settings, owner: Owner) -> list[Action[Any, Any] | Read[Any] | Shared[Any]]:
    account = Account(settings, owner)
    outlook = Outlook(account)
    return [
        *mail_offers(outlook),
        *(offer(outlook) for offer in (DiscardDraft, CreateRule, DeleteRule, Rules)),
        *out_of_office_offers(outlook, AutomaticReplies()),
        OutlookCourier(account).shared(),
        *calendar_offers(CalendarBackend(account)),
    ]


def _probe(settings: Settings, owner: Owner, wire: Wire) -> None:
    """Sign in, and open the mailbox and the calendar as far as the grant covers them."""
    account = Account(settings, owner)
    account.graph(wire)
    Outlook(account).open_for_others(wire)
    CalendarBackend(account).open_for_others(wire)


ADAPTER = Adapter(
    "microsoft", Settings, _offers, contract=1, probe=_probe, words=lambda _: (*MAIL_WORDS, *CALENDAR_WORDS)
)
