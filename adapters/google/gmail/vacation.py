"""Gmail's out-of-office reply, which it calls the vacation responder."""

from collections.abc import Callable
from datetime import datetime

from foreshow.adapters.google.gmail.mailbox import GmailMailbox
from foreshow.adapters.kit import Blocked, Request, Unreachable, canonical
from foreshow.adapters.mail.actions.responder import Answering, Away, Responder, Settings
from foreshow.adapters.mail.message.addresses import Address
from foreshow.adapters.mail.people.lookalikes import is_public

_GET, _UPDATE = "gmail.users.settings.getVacation", "gmail.users.settings.updateVacation"


class Vacation(Answering):
    def read(self, mailbox: GmailMailbox) -> Settings:
        mailbox.google.require(_UPDATE)
        if (settings := mailbox.google.get(_GET, userId="me")) is None:
            raise Unreachable("Gmail did not give the out-of-office settings. Check the account's `endpoint_url`.")
        return settings

    def responder(self, settings: Settings, mailbox: GmailMailbox) -> Responder:
        def moment(name: str) -> datetime | None:
            milliseconds = int(settings.get(name) or 0)
            return datetime.fromtimestamp(milliseconds // 1000, mailbox.person.timezone) if milliseconds else None

        who = "anyone in your contacts" if settings.get("restrictToContacts") else "anyone"
        return Responder(
            "Gmail",
            bool(settings.get("enableAutoReply")),
            " ".join(settings.get("responseSubject", "").split()),
            settings.get("responseBodyPlainText", ""),
            settings.get("responseBodyHtml") or None,
            f"{who} at {Address(mailbox.google.account).domain}" if settings.get("restrictToDomain") else who,
            moment("startTime"),
            moment("endTime"),
        )

    def turned_on(self, away: Away, mailbox: GmailMailbox, now: datetime) -> Settings:
        if away.audience == "domain" and is_public(Address(mailbox.google.account).domain):
            problem = "Only a Google Workspace account can answer its own domain alone."
            raise Blocked("unsupported", f"{problem} Choose `contacts` or `anyone`.", "audience")
        times = {"startTime": away.start, "endTime": away.end}
        return {
            "enableAutoReply": True,
            "responseSubject": away.subject,
            "responseBodyPlainText": away.text,
            "restrictToContacts": away.audience == "contacts",
            "restrictToDomain": away.audience == "domain",
            **{name: str(int(each.timestamp()) * 1000) for name, each in times.items() if each},
        }

    def turned_off(self, settings: Settings) -> Settings:
        return settings | {"enableAutoReply": False}

    def request(self, settings: Settings, mailbox: GmailMailbox, keep: Callable[[bytes], str]) -> Request:
        return mailbox.google.request(_UPDATE, {"userId": "me"}, keep(canonical(settings)))
