"""What every request passes through, one concern to a middleware."""

import logging
from collections.abc import Awaitable, Callable
from http import HTTPStatus

from aiohttp import web
from aiohttp.typedefs import Handler

from foreshow.contracts.api import Problem
from foreshow.contracts.base import limits
from foreshow.contracts.base.errors import Code, Refusal
from foreshow.daemon.app import Daemon
from foreshow.daemon.identity.tokens import Caller
from foreshow.daemon.lanes import on_thread
from foreshow.daemon.lifecycle.quotas import TooFast
from foreshow.daemon.settings.listen import is_address

DAEMON = web.AppKey("daemon", Daemon)
# Routes need a token unless they are listed here, as checking for themselves who may call.
OWN_CHECK = web.AppKey("own_check", set[Handler])
CALLER = web.RequestKey("caller", Caller)
# A front end sets this, to answer a browser with a page where a program gets a problem document.
AS_PAGE = web.AppKey[Callable[[web.Request, Refusal], Awaitable[web.Response]]]("as_page")

STATUS: dict[Code, int] = {
    "malformed": 422,
    "too_large": 413,
    "unauthenticated": 401,
    "forbidden": 403,
    "passkey_required": 403,
    "wrong_host": 403,
    "wrong_origin": 403,
    "not_found": 404,
    "method_not_allowed": 405,
    "digest_mismatch": 409,
    "not_waiting": 409,
    "has_warning": 409,
    "wrong_status": 409,
    "nothing_to_undo": 409,
    "idempotency_conflict": 422,
    "too_many_waiting": 429,
    "rate_limited": 429,
    "pruned": 409,
    "halted": 403,
    "read_failed": 502,
    "unavailable": 503,
    "setup": 500,
    "internal": 500,
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; frame-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # with no-referrer, browsers send our own forms as `Origin: null`
    "Cache-Control": "no-store",
}
_TOO_LARGE = f"The body is over {limits.BODY_BYTES >> 20} MiB. Send fewer or smaller attachments."

_log = logging.getLogger("foreshow")


async def add_headers(_request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(
        {name: value for name, value in _HEADERS.items() if name not in response.headers}, Server="foreshow"
    )


@web.middleware
async def problems(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except Refusal as error:
        refusal = error
    except web.HTTPRequestEntityTooLarge:
        refusal = Refusal("too_large", _TOO_LARGE)
    except web.RequestPayloadError:
        refusal = Refusal("malformed", "The body is cut short, or not in its Content-Encoding. Send it again.")
    except web.HTTPNotFound:
        refusal = Refusal("not_found", "There is no such route. /openapi.json lists them.")
    except web.HTTPMethodNotAllowed as error:
        refusal = Refusal("method_not_allowed", f"This route takes {', '.join(sorted(error.allowed_methods))}.")
    except (web.HTTPException, ConnectionError):
        raise
    except Exception:
        _log.exception("A request failed")
        refusal = Refusal("internal", "The daemon failed; its log has the cause. Check the plan before trying again.")
    status = STATUS[refusal.code]
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    headers |= {"Retry-After": str(refusal.seconds)} if isinstance(refusal, TooFast) else {}
    if wants_page(request) and AS_PAGE in request.app:
        page = await request.app[AS_PAGE](request, refusal)
        page.headers.update(headers)
        return page
    problem = Problem(
        title=HTTPStatus(status).phrase,
        status=status,
        code=refusal.code,
        detail=str(refusal),
        errors=refusal.errors,
        answer=refusal.answer,
    )
    body = problem.model_dump_json().encode()
    return web.Response(body=body, status=status, content_type="application/problem+json", headers=headers)


def wants_page(request: web.Request) -> bool:
    accepted = request.headers.get("Accept", "").lower()
    return "text/html" in accepted and "json" not in accepted


@web.middleware
async def same_site(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Refuse other websites, whether they point their own name at loopback or send a request from their pages."""
    ours, public = origin(request), request.app[DAEMON].public_url
    if request.headers.get("Origin", ours).lower() not in (ours, public):
        raise Refusal("wrong_origin", "Requests from other websites are refused.")
    return await handler(request)


def origin(request: web.Request) -> str:
    """Give the origin that the browser sees. Forwarding headers are ignored, so a proxy must pass `Host` on."""
    daemon, host = request.app[DAEMON], request.headers.get("Host", "").lower()
    if f"https://{host.removesuffix(':443')}" == daemon.public_url:
        return daemon.public_url
    name, _, port = host.rpartition(":") if host[-1:].isdigit() and ":" in host else (host, "", "")
    # A load balancer asks for an address, which no website can make its own.
    is_probe = (
        daemon.public_url and request.path in ("/healthz", "/readyz", "/metrics") and is_address(name.strip("[]"))
    )
    if not (is_probe or name in ("localhost", "127.0.0.1", "[::1]")) or (port and not port.isdecimal()):
        remedy = f"Use {daemon.url}." if daemon.public_url else f"Use {daemon.url}, or run `foreshow connect phone`."
        raise Refusal("wrong_host", f"The daemon answers only to localhost and its `public_url`. {remedy}")
    return f"http://{host}"


@web.middleware
async def bounded(request: web.Request, handler: Handler) -> web.StreamResponse:
    if (request.content_length or 0) > limits.BODY_BYTES:
        raise Refusal("too_large", _TOO_LARGE)
    return await handler(request)


@web.middleware
async def authenticated(request: web.Request, handler: Handler) -> web.StreamResponse:
    found = request.match_info
    if found.http_exception is None and found.handler not in request.app[OWN_CHECK]:
        request[CALLER] = await on_thread(require_token, request)
    return await handler(request)


def require_token(request: web.Request) -> Caller:
    if (caller := bearer(request)) is None:
        remedy = "Send `Authorization: Bearer TOKEN`, with one from `foreshow token create`."
        raise Refusal("unauthenticated", f"The token is missing, wrong, expired or revoked. {remedy}")
    return caller


def bearer(request: web.Request) -> Caller | None:
    return request.app[DAEMON].access.with_token(token) if (token := token_of(request)) else None


def token_of(request: web.Request) -> str:
    scheme, _, token = request.headers.get("Authorization", "").strip().partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""
