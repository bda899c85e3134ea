"""WebDAV's requests and answers (RFC 4918), over the wire."""

import re
from collections.abc import Callable
from dataclasses import replace
from urllib.parse import quote, urljoin, urlsplit
from xml.etree.ElementTree import Element, ParseError, fromstring

from foreshow.adapters.caldav import logins
from foreshow.adapters.caldav.hosts import is_related
from foreshow.adapters.kit import Answer, Blocked, Call, Denied, Http, Server, Unreachable, Wire, brief, clean_url

D, C = "{DAV:}", "{urn:ietf:params:xml:ns:caldav}"
NAMESPACES = 'xmlns:D="DAV:" xmlns:C="urn:ietf:params:xml:ns:caldav"'
_XML = "application/xml; charset=utf-8"


class DavChannel(Http):
    is_self_hosted = True

    def only_reads(self, call: Call) -> bool:
        """Count a POST that holds only a free/busy query as a read (RFC 6638, section 5)."""
        begun = re.findall(rb"(?im)^BEGIN:(\w+)", call.body)
        return super().only_reads(call) or (call.method == "POST" and begun == [b"VCALENDAR", b"VFREEBUSY"])

    def is_throttled(self, answer: Answer) -> bool:
        return super().is_throttled(answer) and not logins.is_locked_out(answer)

    def reason(self, answer: Answer) -> str:
        condition = re.search(rb"<(?:\w+:)?error\b[^>]*>\s*<(?:\w+:)?([a-z-]{1,60})[\s/>]", answer.body)
        return f"{answer.status}, by its rule {condition[1].decode()}" if condition else super().reason(answer)


class Dav:
    def __init__(self, login: Server, wire: Wire) -> None:
        self._login, self._wire, self.username = login, wire, login.username

    def channel(self, url: str, kind: Callable[[Server], Http] | None = None) -> Http:
        """Open a channel to a URL's origin, or a second one of another `kind`.

        The login goes only to the configured server, and to other hosts of its domain over TLS.
        """
        there = origin(url)
        if not is_related(there, self._login.url):
            problem = f"The server points to {there}, which is not given the login."
            raise Blocked("no_such_calendar", f"{problem} If you trust it, make it the account's `url`.")
        return self._wire.open(kind or DavChannel, replace(self._login, url=there), "second" if kind else "")

    def ask(self, method: str, url: str, body: str = "", **headers: str) -> tuple[str, Answer]:
        """Make a read, following redirects. Return the URL that answered, and its answer."""
        sent = {"Content-Type": _XML} if body else {}
        sent |= {name.replace("_", "-").title(): value for name, value in headers.items()}
        for _ in range(6):
            answer = self.channel(url).read(Call(method, path_of(url), sent, body.encode()))
            if refusal := logins.refusal(replace(self._login, url=origin(url)), answer):
                raise refusal
            if answer.status not in (301, 302, 303, 307, 308):
                return url, answer
            url = urljoin(url, answer.headers.get("Location", ""))
        raise Unreachable(f"{origin(url)} redirects in a circle. Check the account's `url`.")

    def properties(self, url: str, names: str, depth: int = 0) -> dict[str, Element]:
        """Read each resource's properties, by its URL. The result is empty if the server has nothing there."""
        asked = "".join(f"<{name}/>" for name in names.split())
        body = f"<D:propfind {NAMESPACES}><D:prop>{asked}</D:prop></D:propfind>"
        url, answer = self.ask("PROPFIND", url, body, depth=str(depth))
        if answer.status >= 500 or answer.status == 429:
            raise failure(url, answer)
        return _multistatus(url, answer) if answer.status == 207 else {}

    def report(self, url: str, event_filter: str) -> dict[str, Element]:
        body = (
            f"<C:calendar-query {NAMESPACES}><D:prop><D:getetag/><C:calendar-data/></D:prop><C:filter>"
            f'<C:comp-filter name="VCALENDAR"><C:comp-filter name="VEVENT">{event_filter}</C:comp-filter>'
            "</C:comp-filter></C:filter></C:calendar-query>"
        )
        url, answer = self.ask("REPORT", url, body, depth="1")
        if answer.status != 207:
            raise failure(url, answer)
        return _multistatus(url, answer)


def failure(url: str, answer: Answer) -> Denied:
    return Denied(f"{origin(url)} refused to be read ({answer.status}, for {brief(path_of(url), 200)}).")


def origin(url: str) -> str:
    parts = urlsplit(url)
    try:
        return clean_url(f"{parts.scheme}://{parts.netloc}")
    except ValueError:
        raise Unreachable(f"The server points to {brief(url)!r}, which is not an HTTP address.") from None


def path_of(url: str) -> str:
    return quote(urlsplit(url).path or "/", safe="/%@:+,=;~!$&'()*")


def xml(url: str, answer: Answer) -> Element:
    try:
        if b"<!DOCTYPE" not in answer.body[:2000]:  # so that no entity is expanded
            return fromstring(re.sub(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]|\xef\xbf[\xbe\xbf]", b" ", answer.body))
    except ParseError:
        pass
    raise Denied(f"{origin(url)} gave an answer that is not WebDAV's XML.")


def hrefs(properties: Element, name: str) -> list[str]:
    return [each.text.strip() for each in properties.iterfind(f"{name}/{D}href") if each.text]


def _multistatus(url: str, answer: Answer) -> dict[str, Element]:
    found = {}
    for response in xml(url, answer).iterfind(f"{D}response"):
        if " 507" in response.findtext(f"{D}status", ""):
            raise Denied(f"{origin(url)} cut its answer short. Ask for a shorter time.")
        properties = Element("properties")
        for each in response.iterfind(f"{D}propstat"):
            if " 200" in each.findtext(f"{D}status", ""):
                properties.extend(each.findall(f"{D}prop/*"))
        found[urljoin(url, response.findtext(f"{D}href", "").strip())] = properties
    return found
