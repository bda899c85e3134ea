"""Finding the calendar from its own URL or a server's (RFC 6764), and whether the server sends mail (RFC 6638)."""

from dataclasses import dataclass
from urllib.parse import unquote, urljoin, urlsplit
from xml.etree.ElementTree import Element

from foreshow.adapters.caldav.dav import C, D, Dav, hrefs, origin
from foreshow.adapters.calendar.backend import Listed
from foreshow.adapters.kit import Blocked, Denied, choices
from foreshow.adapters.mail.message.addresses import Address

_OF_A_CALENDAR = (
    "D:resourcetype D:displayname D:current-user-principal D:current-user-privilege-set "
    "C:supported-calendar-component-set"
)
_WHO = "If you sign in under another name, make that the account's `username`."
_OF_A_PRINCIPAL = "C:calendar-home-set C:calendar-user-address-set C:schedule-outbox-URL C:schedule-inbox-URL"


@dataclass(frozen=True)
class Found:
    url: str
    name: str
    writable: bool
    schedules: bool
    uris: tuple[str, ...] | None  # by which the server knows its user; none if it does not say
    outbox: str | None
    misses_series: bool  # its search by time overlooks moved and added dates, as that of Xandikos does
    principal: str
    homes: tuple[str, ...]  # the collections that hold the user's calendars

    @property
    def addresses(self) -> list[Address]:
        return [Address(uri[7:]) for uri in self.uris or () if uri.lower().startswith("mailto:")]

    @property
    def other_names(self) -> set[str]:
        """Return the URIs that Apple's programs may write for the user, in place of an address."""
        path = urlsplit(self.principal).path
        own = (self.principal, path, unquote(path)) if self.homes else ()  # else it is no principal
        return {*own, *(uri for uri in self.uris or () if not uri.lower().startswith("mailto:"))}


def discover(dav: Dav, given: str, wanted: str | None) -> Found:
    url, first = _entrance(dav, given)
    principal_url = next((urljoin(url, each) for each in hrefs(first, f"{D}current-user-principal")), url)
    principal = next(iter(dav.properties(principal_url, _OF_A_PRINCIPAL).values()), Element(""))
    if not _is_calendar(first):
        url, first = _chosen(dav, principal_url, principal, wanted)
    elif wanted and wanted.casefold() not in _names(url, first):
        problem = f"The account's `url` is the calendar {_name(url, first)!r}, but `calendar` names another."
        raise Blocked("no_such_calendar", f"{problem} Keep one of the two.")
    url = url.rstrip("/") + "/"
    options = dav.ask("OPTIONS", url)[1]
    features = {each.strip() for each in ",".join(options.headers.get_all("DAV", [])).lower().split(",")}
    outbox = next((urljoin(principal_url, each) for each in hrefs(principal, f"{C}schedule-outbox-URL")), None)
    says_addresses = principal.find(f"{C}calendar-user-address-set") is not None
    return Found(
        url=url,
        name=_name(url, first),
        writable=_is_writable(first),
        # A server that will not say may well send mail.
        schedules=options.status >= 300 or "calendar-auto-schedule" in features,
        uris=tuple(hrefs(principal, f"{C}calendar-user-address-set")) if says_addresses else None,
        outbox=outbox,
        misses_series=features >= {"add-member", "sync-collection", "quota"},  # it gives no name
        principal=principal_url,
        homes=tuple(urljoin(principal_url, each) for each in hrefs(principal, f"{C}calendar-home-set")),
    )


def calendars_of(dav: Dav, found: Found) -> dict[str, Listed]:
    """List the user's calendars by URL. The personal ones are their own, unless said not to take up their time."""

    def is_personal(url: str, properties: Element) -> bool:
        kinds = {each.tag.rpartition("}")[2] for each in properties.iterfind(f"{D}resourcetype/*")}
        owners = {_path(urljoin(url, each)) for each in hrefs(properties, f"{D}owner")}
        return (
            kinds.isdisjoint(("shared", "subscribed"))  # as Apple's server and sabre/dav mark other people's
            and owners <= {_path(found.principal)}
            and _is_writable(properties)
            and properties.find(f"{C}schedule-calendar-transp/{C}transparent") is None
        )

    listed = {}
    for home in found.homes:
        members = dav.properties(home, f"{_OF_A_CALENDAR} D:owner C:schedule-calendar-transp", 1)
        if not members:
            raise Denied(f"{origin(home)} did not list its calendars.")
        for url, each in ((url.rstrip("/") + "/", each) for url, each in members.items() if _is_calendar(each)):
            listed[url] = Listed(unquote(url), _name(url, each), _is_writable(each), is_personal(url, each))
    return listed


def _entrance(dav: Dav, given: str) -> tuple[str, Element]:
    """Find the URL at which discovery starts.

    A path that the server does not have is an error, and is never swapped for another calendar.
    """
    is_server = given.rstrip("/") == origin(given)
    for start in [given, urljoin(given, "/.well-known/caldav")] if is_server else [given]:
        for url, properties in dav.properties(start, _OF_A_CALENDAR).items():
            if _is_calendar(properties) or hrefs(properties, f"{D}current-user-principal"):
                return url, properties
    if dav.ask("PROPFIND", given, depth="0")[1].status == 403:
        raise Blocked("no_such_calendar", f"The user {dav.username} may not see {given}. {_WHO}")
    problem = f"There is no CalDAV calendar or server at {given}, or the user {dav.username} may not see it."
    raise Blocked("no_such_calendar", f"{problem} Check the account's `url` and `username`.")


def _chosen(dav: Dav, principal_url: str, principal: Element, wanted: str | None) -> tuple[str, Element]:
    homes = (urljoin(principal_url, each) for each in hrefs(principal, f"{C}calendar-home-set"))
    members = (each for home in homes for each in dav.properties(home, _OF_A_CALENDAR, 1).items())
    calendars = {url: properties for url, properties in members if _is_calendar(properties)}
    fitting = [url for url, each in calendars.items() if not wanted or wanted.casefold() in _names(url, each)]
    for inbox in hrefs(principal, f"{C}schedule-inbox-URL") if fitting[1:] and not wanted else ():
        said = dav.properties(urljoin(principal_url, inbox), "C:schedule-default-calendar-URL").values()
        usual = {
            urljoin(principal_url, href).rstrip("/")
            for e in said
            for href in hrefs(e, f"{C}schedule-default-calendar-URL")
        }
        fitting = [url for url in fitting if url.rstrip("/") in usual] or fitting
    if len(fitting) == 1:
        return fitting[0], calendars[fitting[0]]
    if not calendars:
        raise Blocked(
            "no_such_calendar",
            f"The server has no calendar for the user {dav.username}. {_WHO} Else make a calendar there.",
        )
    problem = "The server has several calendars." if fitting else f"The server has no calendar named {wanted!r}."
    names = choices(wanted or "", (_name(*each) for each in calendars.items()))
    raise Blocked("no_such_calendar", f"{problem} Set the account's `calendar`, or give its `url`. {names}", "calendar")


def _is_calendar(properties: Element) -> bool:
    holds = [each.get("name") for each in properties.iterfind(f"{C}supported-calendar-component-set/*")]
    return properties.find(f"{D}resourcetype/{C}calendar") is not None and (not holds or "VEVENT" in holds)


def _is_writable(properties: Element) -> bool:
    privileges = {each.tag for each in properties.iterfind(f"{D}current-user-privilege-set/{D}privilege/*")}
    return not privileges or bool(privileges & {f"{D}{each}" for each in ("all", "write", "write-content", "bind")})


def _path(url: str) -> str:
    return unquote(urlsplit(url).path).rstrip("/")


def _name(url: str, properties: Element) -> str:
    return (properties.findtext(f"{D}displayname") or "").strip() or _last_segment(url)


def _names(url: str, properties: Element) -> set[str]:
    return {_name(url, properties).casefold(), _last_segment(url).casefold()}


def _last_segment(url: str) -> str:
    return unquote(url.rstrip("/").rpartition("/")[2])
