"""The page's routes. All but its files and the ways to sign in need a signed-in person."""

from importlib.resources import files

from aiohttp import web
from aiohttp.typedefs import Handler

from foreshow.contracts.base.errors import Refusal
from foreshow.daemon.http.middleware import AS_PAGE, OWN_CHECK, wants_page
from foreshow.daemon.lanes import on_thread
from foreshow.ui.page import (
    agents,
    controls,
    corrections,
    edits,
    history,
    passkeys,
    plans,
    queue,
    refusals,
    repeats,
    rules,
    session,
    sso,
)
from foreshow.ui.page.renderer import render
from foreshow.ui.page.repeats import View
from foreshow.ui.page.session import redirect

_SIGNED_IN: list[tuple[str, str, View]] = [
    ("POST", "/sign-out", session.sign_out),
    ("POST", "/key-taken", session.key_taken),
    ("GET", "/", queue.home),
    ("POST", "/approvals", queue.approve_together),
    ("POST", "/take-back", queue.take_back),
    ("GET", "/history", history.show),
    ("GET", "/plans/{id}", plans.show),
    ("GET", "/plans/{id}/effects", plans.effects),
    ("GET", "/plans/{id}/requests", plans.requests),
    ("GET", "/plans/{id}/bodies/{digest}", plans.body),
    ("GET", "/plans/{id}/frames/{digest}", plans.frame),
    ("POST", "/plans/{id}/{verb:approve|reject|resolve|rehearse|allow|undo}", plans.decide),
    ("GET", "/plans/{id}/edit", edits.form),
    ("POST", "/plans/{id}/edit", edits.save),
    ("POST", "/plans/{id}/remedy", edits.remedy),
    ("POST", "/plans/{id}/revise", edits.revise),
    ("POST", "/plans/{id}/correct", corrections.correct),
    ("POST", "/plans/{id}/clauses", corrections.confirm),
    ("POST", "/plans/{id}/lift", rules.lift),
    ("GET", "/rules", rules.listed),
    ("POST", "/rules/lift", rules.lift),
    ("POST", "/rules", rules.read_back),
    ("POST", "/rules/add", rules.add),
    ("POST", "/rules/end", rules.end),
    ("POST", "/halt", controls.halt),
    ("POST", "/resume", controls.resume),
    ("GET", "/incidents", controls.incidents),
    ("POST", "/incidents/close", controls.close),
    ("GET", "/record", controls.record),
    ("POST", "/record/accept", controls.accept),
    ("GET", "/receipts/{id}", plans.receipt),
    ("GET", "/agents", agents.listed),
    ("GET", "/agents/{name}", agents.one),
    ("GET", "/accounts", agents.accounts),
    ("POST", "/agents/add", agents.add),
    ("POST", "/agents/limit", agents.limit),
    ("POST", "/agents/cut-off", agents.cut_off),
    ("POST", "/agents/check", agents.check_again),
    ("GET", "/terminal", sso.terminal),
    ("POST", "/terminal", sso.terminal),
    ("GET", "/passkeys", passkeys.listed),
    ("POST", "/passkeys", passkeys.listed),
    ("POST", "/passkeys/remove", passkeys.remove),
]
_LIVE = (queue.home, plans.show)
_FOR_VIEWERS = (session.sign_out, session.key_taken, controls.halt, sso.terminal)
# These keep a person to the accounts that they are limited to. Every other page is closed to such a person.
_SCOPED_MODULES = (session, queue, history, plans, edits, corrections, passkeys, sso)
_SCOPED = (controls.halt, controls.resume, controls.pulse, rules.lift)


def mount(app: web.Application) -> None:
    routes: list[tuple[str, str, Handler]] = [
        ("GET", "/style.css", _file("style.css", "text/css")),
        ("GET", "/page.js", _file("page.js", "text/javascript")),
        ("GET", "/agents.js", _file("agents.js", "text/javascript")),
        ("GET", "/queue.css", _file("queue.css", "text/css")),
        ("GET", "/queue.js", _file("queue.js", "text/javascript")),
        ("GET", "/challenge", _for_the_script(passkeys.challenge)),
        ("GET", "/pulse", _for_the_script(_signed_in(controls.pulse))),
        ("GET", "/sign-in", _sign_in),
        ("POST", "/sign-in", _explained(passkeys.sign_in)),
        ("GET", "/sign-in/sso", _explained(sso.begin)),
        ("GET", sso.BACK, _explained(sso.finish)),
        ("GET", "/enrol", _explained(passkeys.invited)),
        ("POST", "/enrol", _explained(passkeys.enrol)),
        *((method, path, _signed_in(view)) for method, path, view in _SIGNED_IN),
    ]
    for method, path, handler in routes:
        app.router.add_route(method, path, handler)
        app[OWN_CHECK].add(handler)
    app[AS_PAGE] = refusals.refused


def _file(name: str, kind: str) -> Handler:
    body = files("foreshow.ui.page.templates").joinpath(name).read_bytes()

    async def handle(_request: web.Request) -> web.Response:
        return web.Response(body=body, content_type=kind, charset="utf-8")

    return handle


def _signed_in(view: View) -> Handler:
    async def handle(request: web.Request) -> web.Response:
        visit = await session.visit_of(request)
        if visit is None:
            return await refusals.signed_out(request)
        is_reading = (request.method == "GET" and view is not edits.form) or view in _FOR_VIEWERS
        is_scoped = view in _SCOPED or view.__module__ in (each.__name__ for each in _SCOPED_MODULES)
        await on_thread(visit.daemon.authority.require_right, visit.caller, "approver", is_reading, is_scoped)
        # Halting and signing out need no form key, so any old tab works. The `Origin` check stops other websites.
        if request.method == "POST" and view not in (controls.halt, session.sign_out):
            return await repeats.once(await session.with_form(visit), view)
        return await view(await session.with_pulse(visit) if view in _LIVE else visit)

    return _explained(handle)


def _explained(handler: Handler) -> Handler:
    async def handle(request: web.Request) -> web.StreamResponse:
        try:
            return await handler(request)
        except Refusal as refusal:
            return await refusals.refused(request, refusal)

    return handle


def _for_the_script(handler: Handler) -> Handler:
    async def handle(request: web.Request) -> web.StreamResponse:
        return redirect("/") if wants_page(request) else await handler(request)

    return handle


async def _sign_in(request: web.Request) -> web.Response:
    response = await session.sign_in(request)
    if response is None and "again" not in request.query and await session.visit_of(request):
        return redirect("/")
    return response or await render(request, "sign_in.html", 401, visit=None, spent="code" in request.query, typed="")
