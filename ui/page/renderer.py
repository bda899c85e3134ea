"""Templates. Whatever they print is escaped, and has its invisible characters shown."""

import re
from collections.abc import Callable
from functools import cache, partial
from itertools import islice
from typing import Any

import jinja2
from aiohttp import web
from markupsafe import Markup

from foreshow.contracts.base import text, zones
from foreshow.contracts.base.safe_text import visible
from foreshow.contracts.plan.passkeys import Passkey
from foreshow.contracts.preview.summary import grouped
from foreshow.daemon.http.middleware import DAEMON, origin
from foreshow.daemon.identity.members import BY_SSO
from foreshow.daemon.lanes import on_thread
from foreshow.daemon.recent import Recent
from foreshow.ui.page import day, radius
from foreshow.ui.wording import (
    agents,
    changes,
    contract,
    endings,
    exact,
    money,
    oversight,
    queue,
    review,
    revisions,
    totals,
)

_parts = Recent[Markup](128)


async def render(request: web.Request, template: str, status: int = 200, **values: Any) -> web.Response:
    daemon, authority = request.app[DAEMON], request.app[DAEMON].authority
    values |= _place(request)

    def page() -> str:
        visit, ours = values["visit"], [each for each in daemon.passkeys.every() if each.origin == origin(request)]
        usable = [each for each in ours if not each.revoked_at and (not visit or _signs_for(each, visit.caller.name))]
        now, caller = authority.standing(), visit and visit.caller
        state = {
            "people": authority.people,
            "is_approver": visit and caller.role == "approver",
            "is_admin": visit and authority.may(caller),
            "admins": lambda: authority.admins() if now.policy.admins else (),
            "has_admins": now.policy.admins is not None,
            "standing": daemon.oversight.standing(visit.caller) if visit else None,
            "now": daemon.clock(),
            "has_passkey": bool(usable),
            "may": partial(authority.may, caller),
            "owners": partial(authority.owners, caller),
            "halt_authors": now.halt_authors(),
            "is_by_sso": visit and visit.caller.token == BY_SSO,
            "has_company": bool(daemon.accounts.owner.own_domains),
            "has_sso": daemon.members.settings is not None,
            "needs_passkey": daemon.oversight.needs_passkey(),
        }
        return _environment().get_template(template).render(values | state)

    html = await on_thread(page)
    return web.Response(text=html, status=status, content_type="text/html")


async def render_bare(request: web.Request, template: str, status: int, **values: Any) -> web.Response:
    """Render a page without using the database, which may be what has failed."""
    values |= _place(request) | {"visit": None, "has_passkey": False}
    html = await on_thread(lambda: _environment().get_template(template).render(values))
    return web.Response(text=html, status=status, content_type="text/html")


def here(request: web.Request) -> str:
    """Return the path of the requested page, or for a POST the page that its form was on."""
    if request.method != "POST":
        return "/" + request.path_qs.lstrip("/\\")
    page = re.match(r"/(plans/\w+|rules|incidents|record|agents|passkeys)\b", request.path, re.ASCII)
    return page[0] if page else "/"


def _signs_for(passkey: Passkey, person: str) -> bool:
    return passkey.approver == person and not passkey.rests_on


def _place(request: web.Request) -> dict[str, Any]:
    daemon = request.app[DAEMON]
    when = partial(zones.when, zone=daemon.accounts.owner.timezone)
    return {"url": daemon.local_url, "when": when, "path": request.path, "here": here(request)}


def _kept(digest: str, name: str, caller: Callable[[], Markup]) -> Markup:
    """Cache a part of a page that depends only on the plan's digest, since rendering it walks every effect."""
    return _parts.get(f"{digest} {name}", lambda: (caller(), 0))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("foreshow.ui.page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: visible(value) if isinstance(value, str) and not isinstance(value, Markup) else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"words": review, "grouped": grouped, "counted": text.counted, "draw": radius.draw}
    environment.globals |= {"draw_day": day.draw, "money": money, "contract": contract, "oversight": oversight}
    environment.globals |= {
        "totals": totals,
        "exact": exact,
        "agent_words": agents,
        "kept": _kept,
        "changes": changes.changes,
        "endings": endings,
        "queue": queue,
        "revisions": revisions,
    }
    environment.filters |= {"brief": text.brief, "size": text.size}
    environment.filters |= {"first_of": lambda items, most: [*islice(items, most)]}
    environment.tests["letter"] = review.is_letter
    return environment
