"""Enrol a passkey, sign in with one, and give the page's script a decision to sign."""

import hashlib
from typing import Any

import segno
from aiohttp import web
from markupsafe import Markup

from foreshow.contracts.base.errors import Refusal
from foreshow.contracts.base.json_input import read_json, validated
from foreshow.contracts.base.model import Model
from foreshow.contracts.plan.passkeys import Decision, Deed, Signed
from foreshow.daemon.http.middleware import DAEMON, origin
from foreshow.daemon.identity.passkeys import base64url
from foreshow.daemon.lanes import on_thread
from foreshow.ui.page import session
from foreshow.ui.page.renderer import render
from foreshow.ui.page.session import Visit


class _Asked(Model):
    deed: Deed
    subject: str = ""


class _Made(Model):
    decision: Decision
    credential: dict[str, Any]


async def challenge(request: web.Request) -> web.Response:
    """Return a challenge to sign. Anyone may ask, but only a signed-in person is told their passkeys' ids."""
    asked, passkeys = validated(_Asked, dict(request.query)), request.app[DAEMON].passkeys
    decision, visit = passkeys.decision(asked.deed, asked.subject), await session.visit_of(request)
    own = await on_thread(passkeys.of, visit.caller.name, origin(request)) if visit and asked.deed != "sign_in" else []
    return web.json_response(
        {
            "decision": decision.model_dump(mode="json"),
            "challenge": base64url(decision.challenge),
            "passkeys": [each.id for each in own],
        }
    )


async def sign_in(request: web.Request) -> web.Response:
    form = await session.form_of(request)
    signed = validated(Signed, read_json(form.get("passkey", "{}").encode()))
    path = session.own_page(form.get("next", ""))
    return session.started(request, await on_thread(request.app[DAEMON].passkeys.sign_in, signed), path)


async def invited(request: web.Request) -> web.Response:
    code = request.query.get("code", "").strip()
    name, only_signs_in = await on_thread(request.app[DAEMON].passkeys.invited, code)
    # An authenticator replaces a passkey that has the same handle, and two daemons can share `localhost`.
    handle = base64url(hashlib.sha256(f"{origin(request)} {name}".encode()).digest())
    return await render(
        request, "enrol.html", visit=None, code=code, name=name, handle=handle, only_signs_in=only_signs_in
    )


async def enrol(request: web.Request) -> web.Response:
    form = await session.form_of(request)
    made = validated(_Made, read_json(form.get("passkey", "{}").encode()))
    if made.decision.deed != "enrol":
        raise Refusal("forbidden", "The passkey was made for something else. Open the link again.")
    given = form.get("code", ""), origin(request), form.get("label", ""), made.decision, made.credential
    return session.started(request, await on_thread(request.app[DAEMON].passkeys.enrol, *given), "/passkeys")


async def listed(visit: Visit) -> web.Response:
    own, link, code = visit.daemon.own_passkeys, "", None
    if visit.request.method == "POST":
        path = f"/enrol?code={await on_thread(own.invite, visit.caller)}"
        if "here" in visit.form:
            return session.redirect(path)
        drawn = await on_thread(segno.make, link := visit.daemon.url + path)
        code = Markup(drawn.svg_inline(omitsize=True, light="#fff", svgclass="qr", title="The same link, as a QR code"))
    passkeys, can_add = await on_thread(lambda: (own.of(visit.caller), own.can_add_unsigned(visit.caller)))
    values = {"passkeys": passkeys, "can_add": can_add, "link": link, "code": code}
    return await render(visit.request, "passkeys.html", 200, visit=visit, **values)


async def remove(visit: Visit) -> web.Response:
    await on_thread(visit.daemon.own_passkeys.remove, visit.caller, visit.form.get("remove", ""))
    return session.redirect("/passkeys")
