"""Outlook's out-of-office reply. It has one text for colleagues and one for outsiders, and no subject."""

from collections.abc import Callable
from datetime import UTC, datetime

from foreshow.adapters.kit import Blocked, Denied, Request, canonical
from foreshow.adapters.mail.actions.responder import Answering, Away, Responder, Settings
from foreshow.adapters.mail.message.hidden import as_html, as_text
from foreshow.adapters.mail.people.lookalikes import is_public
from foreshow.adapters.microsoft import zones
from foreshow.adapters.microsoft.mail.mailbox import OutlookMailbox

_OUTSIDERS = {"anyone": "all", "contacts": "contactsOnly", "domain": "none"}
_AUDIENCES = {
    "all": "anyone",
    "contactsOnly": "anyone in your organization or your contacts",
    "none": "anyone in your organization",
}
_TEXTS = ("internalReplyMessage", "externalReplyMessage")
_TIMES = ("scheduledStartDateTime", "scheduledEndDateTime")


class AutomaticReplies(Answering):
    def read(self, mailbox: OutlookMailbox) -> Settings:
        graph = mailbox.graph
        graph.grant.require("filters")
        if (found := graph.get(graph.own("/mailboxSettings/automaticRepliesSetting"))) is None:
            raise Denied("Microsoft did not give the out-of-office settings.")
        kept = ("status", "externalAudience", *_TEXTS, *(_TIMES if found.get("status") == "scheduled" else ()))
        return {name: found[name] for name in kept if name in found}

    def responder(self, settings: Settings, mailbox: OutlookMailbox) -> Responder:
        zone, outsiders = mailbox.person.timezone, settings.get("externalAudience") or "none"
        start, end = (
            zones.instant(settings[name], zone).astimezone(zone) if settings["status"] == "scheduled" else None
            for name in _TIMES
        )
        html, outer = (settings.get(name) or "" for name in _TEXTS)
        if outsiders != "none" and as_text(outer).split() != as_text(html).split():
            html += as_html("To outsiders:") + outer
        return Responder(
            "Outlook", settings["status"] != "disabled", "", "", html or None, _AUDIENCES[outsiders], start, end
        )

    def turned_on(self, away: Away, mailbox: OutlookMailbox, now: datetime) -> Settings:
        if away.subject:
            raise Blocked("unsupported", "Outlook writes the reply's subject itself. Leave it out.", "subject")
        if away.start and not away.end:
            raise Blocked("unsupported", "Outlook can start a reply later only if it also ends. Give `end`.", "end")
        if away.audience == "domain" and is_public(mailbox.graph.address.domain.lower()):
            problem = "A personal account has no organization to answer alone."
            raise Blocked("unsupported", f"{problem} Choose `contacts` or `anyone`.", "audience")
        settings: Settings = {"status": "alwaysEnabled", "externalAudience": _OUTSIDERS[away.audience]}
        if away.end:
            span = (
                zones.written(each.astimezone(UTC), mailbox.person.timezone) for each in (away.start or now, away.end)
            )
            settings |= {"status": "scheduled", **dict(zip(_TIMES, span, strict=True))}
        return settings | dict.fromkeys(_TEXTS, as_html(away.text))

    def turned_off(self, settings: Settings) -> Settings:
        return {name: value for name, value in settings.items() if name not in _TIMES} | {"status": "disabled"}

    def request(self, settings: Settings, mailbox: OutlookMailbox, keep: Callable[[bytes], str]) -> Request:
        return mailbox.graph.request("PATCH /mailboxSettings", keep(canonical({"automaticRepliesSetting": settings})))
