"""Browser sessions. A review URL grants nothing: only the cookie from a one-time link or a passkey does.

A browser sends that cookie to every port of the host, where an agent may run a server. So each form also needs a key.
The page's script moves the key into storage that only this port can read, and from then on no page holds it.
"""

import hmac
import re
from dataclasses import dataclass, field, replace
from urllib.parse import quote, unquote

from aiohttp import web

from foreshow.contracts.base.errors import Refusal
from foreshow.contracts.base.json_input import read_json, validated
from foreshow.contracts.plan.passkeys import Signed
from foreshow.daemon.app import Daemon
from foreshow.daemon.http.middleware import DAEMON, bearer, origin
from foreshow.daemon.identity.tokens import LINK_LIFE, SESSION_LIFE, Caller
from foreshow.daemon.lanes import on_thread

# No part can be empty or begin with a dot, and a browser reads a backslash as a slash, so this cannot name a host.
_OWN_PAGE = re.compile(r"/([\w%@+'~-][\w%@+'~.-]*(/[\w%@+'~-][\w%@+'~.-]*)*)?(\?[!-\[\]-~]*)?", re.ASCII)
_NOT_PAGES = re.compile(r"/(sign-in|enrol|v1|plans/\w+/(frames|bodies))\b|[^?]*/\.")
_LONGEST_PATH = 1000


@dataclass(frozen=True)
class Visit:
    request: web.Request
    daemon: Daemon
    caller: Caller
    form_key: str
    is_key_taken: bool
    form: dict[str, str] = field(default_factory=dict)
    pulse: str = ""  # the state of the plan or list before the page was read, to detect changes

    @property
    def shown_key(self) -> str:
        return "" if self.is_key_taken else self.form_key


async def visit_of(request: web.Request) -> Visit | None:
    daemon, session = request.app[DAEMON], request.cookies.get(cookie(request), "")
    caller, is_key_taken = await on_thread(daemon.access.with_session, session) if session else (None, True)
    if caller is None and request.method == "GET":
        caller = await on_thread(bearer, request)
    if caller is None or caller.role == "agent":
        return None
    return Visit(request, daemon, caller, daemon.access.form_key(session), is_key_taken)


async def with_form(visit: Visit) -> Visit:
    form = await form_of(visit.request)
    if not hmac.compare_digest(form.pop("key", "").encode(), visit.form_key.encode()):
        raise Refusal(
            "forbidden", "That page is from an earlier sign-in. Open it again; if that fails too, sign out and in."
        )
    return replace(visit, form=form)


async def with_passkey(visit: Visit) -> Visit:
    form, caller = dict(visit.form), visit.caller
    if signed := form.pop("passkey", ""):
        caller = await on_thread(visit.daemon.passkeys.signer, validated(Signed, read_json(signed.encode())))
        if caller.name != visit.caller.name:
            raise Refusal("forbidden", f"That passkey is not {visit.caller.name}'s. Sign out, and sign in with it.")
    return replace(visit, caller=caller, form=form)


async def with_pulse(visit: Visit) -> Visit:
    plan_id = visit.request.match_info.get("id") or visit.request.query.get("plan")
    return replace(visit, pulse=await on_thread(visit.daemon.views.pulse, visit.caller, plan_id))


async def form_of(request: web.Request) -> dict[str, str]:
    try:
        return {name: value for name, value in (await request.post()).items() if isinstance(value, str)}
    except (ValueError, LookupError):
        raise Refusal("malformed", "That is not a form from this page. Reload it and try again.") from None


def typed(form: dict[str, str]) -> str:
    """Return the text in the form's text box."""
    return form.get("text", "").replace("\r\n", "\n").strip()


async def sign_in(request: web.Request) -> web.Response | None:
    session = await on_thread(request.app[DAEMON].access.redeem, request.query.get("code", "").strip())
    return started(request, session, asked_for(request)) if session else None


def asked_for(request: web.Request) -> str:
    return own_page(unquote(request.cookies.get(_return_cookie(request), "")))


def own_page(path: str) -> str:
    """Give the path if it is that of a page here, and otherwise the home page's."""
    is_ours = len(path) <= _LONGEST_PATH and _OWN_PAGE.fullmatch(path) and not _NOT_PAGES.match(unquote(path))
    return path if is_ours else "/"


def return_to(request: web.Request, response: web.Response, path: str) -> None:
    """Have a sign-in link lead to this page. The link comes from a terminal, so only a cookie can carry that."""
    life, is_secure = int(LINK_LIFE.total_seconds()), origin(request).startswith("https:")
    value = quote(own_page(path), safe="")
    response.set_cookie(_return_cookie(request), value, max_age=life, httponly=True, samesite="Lax", secure=is_secure)


def started(request: web.Request, session: str, path: str) -> web.Response:
    response, is_secure = redirect(path), origin(request).startswith("https:")
    # Lax, so that a review link opened from a chat finds the person signed in. No GET changes a plan.
    life = int(SESSION_LIFE.total_seconds())
    response.set_cookie(cookie(request), session, max_age=life, httponly=True, samesite="Lax", secure=is_secure)
    if _return_cookie(request) in request.cookies:
        response.del_cookie(_return_cookie(request), secure=is_secure)
    return response


async def key_taken(visit: Visit) -> web.Response:
    await on_thread(visit.daemon.access.key_session, visit.request.cookies[cookie(visit.request)])
    return web.Response(status=204)


async def sign_out(visit: Visit) -> web.Response:
    name = cookie(visit.request)
    await on_thread(visit.daemon.access.end_session, visit.request.cookies[name])
    response = redirect("/")
    response.del_cookie(name, secure=name.startswith("__Host-"))
    return response


async def show(visit: Visit, plan_id: str) -> web.Response:
    """Redirect to the plan's page, after waiting up to 3 s so that it can show the result instead of progress."""
    await visit.daemon.wait(visit.caller, plan_id, ["rehearsing", "executing"], 3)
    return redirect(f"/plans/{plan_id}")


def redirect(path: str) -> web.Response:
    return web.Response(status=303, headers={"Location": path})


def cookie(request: web.Request) -> str:
    # Browsers share cookies between ports, and the demo may run beside the real daemon.
    return "__Host-foreshow" if origin(request).startswith("https:") else f"foreshow_{request.app[DAEMON].port}"


def _return_cookie(request: web.Request) -> str:
    return f"{cookie(request)}_return"
