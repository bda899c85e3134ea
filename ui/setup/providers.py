"""The servers of common mail providers. None of them has been tried."""

from typing import NamedTuple

from foreshow.contracts.base.errors import Refusal, choices

_APP_PASSWORD = "It needs an app password, not your usual one. Make it in the account's security settings."
_SWITCH_ON = "Switch IMAP access on in its mail settings first."


class Provider(NamedTuple):
    domains: str
    smtp: str = ""
    imap: str = ""
    url: str = ""  # CalDAV
    advice: str = _APP_PASSWORD


OUTLOOK = Provider(
    "outlook.com hotmail.com live.com msn.com outlook.de outlook.fr outlook.es outlook.it outlook.jp hotmail.co.uk "
    "hotmail.de hotmail.fr hotmail.es hotmail.it live.co.uk live.de live.fr live.nl live.ca",
    advice="Microsoft no longer takes passwords for mail, so this connects through `foreshow connect microsoft`.",
)
PROVIDERS = {
    "gmail": Provider(
        "gmail.com googlemail.com",
        "smtps://smtp.gmail.com",
        "imaps://imap.gmail.com",
        advice="It needs an app password, from myaccount.google.com/apppasswords.",
    ),
    "icloud": Provider(
        "icloud.com me.com mac.com", "smtp://smtp.mail.me.com", "imaps://imap.mail.me.com", "https://caldav.icloud.com"
    ),
    "fastmail": Provider(
        "fastmail.com fastmail.fm",
        "smtps://smtp.fastmail.com",
        "imaps://imap.fastmail.com",
        "https://caldav.fastmail.com",
    ),
    "yahoo": Provider(
        "yahoo.com yahoo.co.uk yahoo.de yahoo.fr ymail.com",
        "smtps://smtp.mail.yahoo.com",
        "imaps://imap.mail.yahoo.com",
        "https://caldav.calendar.yahoo.com",
    ),
    "aol": Provider("aol.com", "smtps://smtp.aol.com", "imaps://imap.aol.com"),
    "gmx": Provider("gmx.de gmx.net gmx.at gmx.ch", "smtp://mail.gmx.net", "imaps://imap.gmx.net", advice=_SWITCH_ON),
    "web.de": Provider("web.de", "smtp://smtp.web.de", "imaps://imap.web.de", advice=_SWITCH_ON),
    "zoho": Provider("zoho.com zohomail.com", "smtps://smtp.zoho.com", "imaps://imap.zoho.com", advice=_SWITCH_ON),
    "posteo": Provider("posteo.de posteo.net", "smtps://posteo.de", "imaps://posteo.de", "https://posteo.de:8443", ""),
    "mailbox.org": Provider(
        "mailbox.org", "smtps://smtp.mailbox.org", "imaps://imap.mailbox.org", "https://dav.mailbox.org", ""
    ),
    "outlook": OUTLOOK,
    "microsoft": OUTLOOK,
    "proton": Provider(
        "proton.me protonmail.com pm.me",
        advice="Proton is reached only through its Bridge. Give the servers, password and `ca_file` that Bridge shows.",
    ),
}


def find(name: str | None, address: str) -> Provider | None:
    if name is None:
        domain = address.strip(" >").rpartition("@")[2].lower()
        return next((each for each in PROVIDERS.values() if domain in each.domains.split()), None)
    if name.strip().lower() not in PROVIDERS:
        raise Refusal("malformed", f"That provider is not known. {choices(name, PROVIDERS)}")
    return PROVIDERS[name.strip().lower()]
