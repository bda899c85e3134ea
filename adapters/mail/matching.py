"""What a query means. The server narrows the search down; the verdict is ours, the same on every server."""

import re
import unicodedata
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from foreshow.adapters.mail.addresses import Address, ascii_domain, readable_domain, typed
from foreshow.adapters.mail.letter import read_letter
from foreshow.adapters.mail.params import Query
from foreshow.adapters.mail.stored import Stored

Terms = list[tuple[str, str | date | None]]


class Matcher:
    def __init__(self, query: Query, timezone: ZoneInfo) -> None:
        self._query, self._subject = query, _folded(query.subject or "")
        self._sender, self._to = _Person(query.sender or ""), _Person(query.to or "")
        self._before, self._after = (_instant(each, timezone) for each in (query.before, query.after))
        self._thread = f"<{query.thread.strip('<>')}>" if query.thread else None

    @property
    def text_terms(self) -> Terms:
        """Only the server has the bodies, so here its word is final."""
        return [("TEXT", self._query.text)] if self._query.text else []

    @property
    def terms(self) -> Terms:
        """A search that finds every match, and perhaps more."""
        terms = self.text_terms
        for key, text in (("FROM", self._sender.hint), ("SUBJECT", max(self._subject.split(), key=len, default=""))):
            if text and text.isascii():
                terms.append((key, text))
        if self._to.hint and self._to.hint.isascii():
            terms += [("OR TO", self._to.hint), ("OR CC", self._to.hint), ("BCC", self._to.hint)]
        if self._after:  # the server counts whole days, in a zone of its own
            terms.append(("SINCE", self._after.date() - timedelta(days=2)))
        return terms

    def accepts(self, message: Stored) -> bool:
        """Every condition but `text`."""
        query, headers = self._query, message.headers
        return (
            (query.unread is None or query.unread != message.has("\\Seen"))
            and (not query.sender or any(map(self._sender.is_, headers.addresses("from"))))
            and (not query.to or any(self._to.is_(each) for f in ("to", "cc", "bcc") for each in headers.addresses(f)))
            and (not query.subject or self._subject in _folded(headers.subject))
            and (not self._thread or self._thread in headers.thread)
            and (not self._before or message.date < self._before)
            and (not self._after or message.date >= self._after)
        )

    def finds_text_in(self, raw: bytes) -> bool:
        """For a message that the server does not have yet."""
        letter = read_letter(raw)
        people = (str(each) for name in ("from", "to", "cc", "bcc") for each in letter.headers.addresses(name))
        whole = "\n".join([letter.headers.subject, letter.text or "", letter.html or "", *people])
        return (self._query.text or "").casefold() in whole.casefold()


class _Person:
    """A whole address matches only itself, so kim@x never sweeps up joakim@x. Anything else is a fragment."""

    def __init__(self, term: str) -> None:
        self._fragment, self._address = _folded(term), None
        with suppress(ValueError):
            (self._address,) = typed(term)
        domain = re.fullmatch(r"\*?@([^\s@]+\.[^\s@]+)", term)
        self._domain = ascii_domain(domain[1]) if domain else None
        exact = self._address.address if self._address else self._domain
        # An international domain may be written either way in a header.
        self.hint = "" if "xn--" in (exact or "") else exact or term

    def is_(self, address: Address) -> bool:
        if self._address:
            return address.key == self._address.key
        if self._domain:
            return address.domain == self._domain
        spellings = f"{address.name}\n{address.address}\n{readable_domain(address.domain)}"
        return self._fragment in _folded(spellings)


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).lower().split())


def _instant(given: date | datetime | None, timezone: ZoneInfo) -> datetime | None:
    if given is None:
        return None
    moment = given if isinstance(given, datetime) else datetime.combine(given, time())
    return moment if moment.tzinfo else moment.replace(tzinfo=timezone)
