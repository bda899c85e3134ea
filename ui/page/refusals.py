"""Show a refusal or a failure as a readable page, which keeps whatever the person had typed."""

import logging
import re
from contextlib import suppress

from aiohttp import web

from foreshow.contracts.base.errors import Code, Refusal
from foreshow.daemon.http.middleware import STATUS, wants_page
from foreshow.daemon.lanes import on_thread
from foreshow.ui.page import session
from foreshow.ui.page.renderer import here, render, render_bare

_HEADINGS: dict[Code, str] = {
    "not_found": "That was not found",
    "method_not_allowed": "There is no page here",
    **dict.fromkeys(("internal", "unavailable", "setup"), "Something went wrong"),
}
_FOR_PROGRAMS = "This address is for programs, which send a token with each request."
_OTHER_PLAN = re.compile(r": see `foreshow show (plan_\w+)`")

_log = logging.getLogger("foreshow")


async def refused(request: web.Request, refusal: Refusal) -> web.Response:
    why, status = _why(request, refusal), STATUS[refusal.code]
    other = _OTHER_PLAN.search(why)
    values = {
        "heading": _HEADINGS.get(refusal.code, "That changed nothing" if request.method == "POST" else "Not shown"),
        "why": _OTHER_PLAN.sub("", why),
        "other": other and other[1],
        "back": here(request) if request.method == "POST" else "/",
        "typed": await _typed(request) if refusal.code not in ("too_large", "wrong_origin", "wrong_host") else "",
        "plan": None,
    }
    try:
        visit = await session.visit_of(request)
        if visit and request.method == "POST" and request.path.startswith("/plans/"):
            with suppress(Refusal):
                plan_id = request.path.split("/")[2]
                values["plan"] = await on_thread(visit.daemon.views.plan, visit.caller, plan_id)
        return await render(request, "refused.html", status, visit=visit, **values)
    except Refusal:  # a wrong host, or a database failure
        pass
    except Exception:
        _log.exception("A page failed")
    return await render_bare(request, "refused.html", status, **values | {"plan": None})


async def signed_out(request: web.Request) -> web.Response:
    page = await render(request, "sign_in.html", 401, visit=None, spent=False, typed=await _typed(request))
    if wants_page(request) and request.headers.get("Sec-Fetch-Dest", "document") == "document":
        session.return_to(request, page, here(request))
    return page


async def _typed(request: web.Request) -> str:
    with suppress(Refusal, web.HTTPException, web.RequestPayloadError):
        form = await session.form_of(request)
        return session.typed(form) or form.get("note", "")
    return ""


def _why(request: web.Request, refusal: Refusal) -> str:
    if refusal.code == "unauthenticated" and request.path.startswith(("/v1/", "/mcp", "/metrics")):
        return _FOR_PROGRAMS
    if request.match_info.http_exception and refusal.code in ("not_found", "method_not_allowed"):
        return "Check the address. It may be one that only a button or a program can use."
    if refusal.code == "too_large" and not request.path.startswith("/v1/"):
        return "That is more than Foreshow takes at once. Go back, and send less."
    said = (f"{_field(each.field)} {each.message}".strip() for each in refusal.errors)
    return " ".join(said) or str(refusal)


def _field(path: str) -> str:
    names = [each for each in path.split(".") if each and not each.isdecimal()]
    return f"The {names[-1].replace('_', ' ')} field" if names else ""
