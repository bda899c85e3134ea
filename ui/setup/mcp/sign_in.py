"""Getting a grant for an MCP server from a person: OAuth with discovery, registration and PKCE, on loopback."""

import hashlib
import json
import re
import secrets
import sys
import threading
import time
import webbrowser
from base64 import urlsafe_b64encode
from collections.abc import Iterable
from http.server import BaseHTTPRequestHandler
from socketserver import TCPServer
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from pydantic import SecretStr

from foreshow.adapters.kit import Call, Http, Unreachable, Wire, clean_url
from foreshow.adapters.mcp.protocol import Fields, excerpt, fields, parsed
from foreshow.adapters.mcp.settings import Settings, plain
from foreshow.daemon.settings.listen import is_loopback
from foreshow.ui.setup.mcp.tools import say

_SECONDS_TO_CONSENT = 600
_NO_OAUTH = "The server wants a login, and does not say how to get one. Give it a token, with --secret token."


def sign_in(settings: Settings, challenge: str) -> Fields:
    """Return the settings that hold the grant. `challenge` is the server's WWW-Authenticate. Raises `Unreachable`."""
    said = {name: quoted or bare for name, quoted, bare in re.findall(r'(\w+)=(?:"([^"]*)"|([^\s,]+))', challenge)}
    resource, issuer = _discovered(settings, said.get("resource_metadata"))
    audience = str(resource.get("resource") or settings.endpoint)
    scope = settings.scope or said.get("scope") or " ".join(map(str, resource.get("scopes_supported") or ()))
    if scope and "offline_access" in (issuer.get("scopes_supported") or ()) and "offline_access" not in scope:
        scope += " offline_access"
    verifier, state, answer = secrets.token_urlsafe(48), secrets.token_urlsafe(), dict[str, str]()
    with _listener(state, answer) as listener:
        redirect = f"http://127.0.0.1:{listener.server_address[1]}/callback"
        client = _client(settings, issuer, redirect, scope)
        proof = urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")
        common = {"client_id": client["client_id"], "redirect_uri": redirect, "resource": audience}
        query = common | {
            "response_type": "code",
            "state": state,
            "code_challenge": proof,
            "code_challenge_method": "S256",
        }
        page = _safe(settings, issuer["authorization_endpoint"])
        link = f"{page}{'&' if '?' in page else '?'}{urlencode(query | ({'scope': scope} if scope else {}))}"
        say("Open this link in a browser on this machine, and allow access:", "", link, "")
        if sys.stdout.isatty():
            threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()
        deadline = time.monotonic() + _SECONDS_TO_CONSENT
        while not answer and time.monotonic() < deadline:
            listener.handle_request()
    must_name_itself = issuer.get("authorization_response_iss_parameter_supported") or "iss" in answer
    if answer and must_name_itself and answer.get("iss") != issuer["issuer"]:
        raise Unreachable("The answer came from another issuer than the one that was asked.")
    if "code" not in answer:
        raise Unreachable(f"Nothing was granted: {excerpt(answer.get('error', 'no answer came in time'))}.")
    form = common | client | {"grant_type": "authorization_code", "code": answer["code"], "code_verifier": verifier}
    tokens = _fetched(settings, issuer["token_endpoint"], "x-www-form-urlencoded", urlencode(form))
    if not isinstance(tokens.get("access_token"), str):
        raise Unreachable(f"{issuer['token_endpoint']} gave no token: {excerpt(str(tokens.get('error', '')))}.")
    if not tokens.get("refresh_token"):
        say("The server gave no refresh token. When its token expires, run this command again.")
        return {"token": SecretStr(tokens["access_token"]), "token_url": None, "refresh_token": None}
    grant = {
        "token": None,
        "token_url": issuer["token_endpoint"],
        "client_id": client["client_id"],
        "resource": audience,
    }
    secret = SecretStr(client["client_secret"]) if "client_secret" in client else None
    return grant | {"refresh_token": SecretStr(str(tokens["refresh_token"])), "client_secret": secret}


def _discovered(settings: Settings, named: str | None) -> tuple[Fields, Fields]:
    """Return the server's metadata (RFC 9728), and that of its authorization server (RFC 8414)."""
    origin, path = _split(settings.endpoint)
    known = f"{origin}/.well-known/oauth-protected-resource"
    resource = _first(settings, [named] if named else [known + path, known], "authorization_servers")
    claimed_origin, claimed_path = _split(str(resource.get("resource") or origin))
    if claimed_origin != origin or not f"{settings.target.partition('?')[0]}/".startswith(f"{claimed_path}/"):
        raise Unreachable(
            f"The server asks for a token that is meant for another: {excerpt(str(resource['resource']))}."
        )
    name = str(next(iter(resource.get("authorization_servers") or [origin])))
    origin, path = _split(name)
    places = [f"{origin}/.well-known/{each}{path}" for each in ("oauth-authorization-server", "openid-configuration")]
    issuer = _first(settings, [*places, f"{origin}{path}/.well-known/openid-configuration"], "token_endpoint")
    if not all(isinstance(issuer.get(each), str) for each in ("issuer", "authorization_endpoint", "token_endpoint")):
        raise Unreachable(_NO_OAUTH)
    if _split(issuer["issuer"]) != (origin, path):
        raise Unreachable(f"The metadata of {name} is that of another issuer.")
    if "S256" not in (issuer.get("code_challenge_methods_supported") or ()):
        raise Unreachable(f"{name} does not offer PKCE, without which a sign-in is not safe. Use --secret token.")
    return resource, issuer


def _client(settings: Settings, issuer: Fields, redirect: str, scope: str) -> dict[str, str]:
    """Use the owner's own client, or register one. One from an earlier sign-in is tied to another port and issuer."""
    can_register = isinstance(issuer.get("registration_endpoint"), str)
    if settings.client_id and not (
        settings.refresh_token and (can_register or settings.token_url != issuer["token_endpoint"])
    ):
        secret = {"client_secret": plain(settings.client_secret)} if settings.client_secret else {}
        return {"client_id": settings.client_id, **secret}
    if not can_register:
        raise Unreachable(
            "This server needs a client of your own. Give --set client_id=ID, or a token with --secret token."
        )
    is_public = "none" in (issuer.get("token_endpoint_auth_methods_supported") or ["none"])
    wanted = {
        "client_name": "Foreshow",
        "application_type": "native",
        "redirect_uris": [redirect],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": "none" if is_public else "client_secret_post",
    }
    made = _fetched(
        settings, issuer["registration_endpoint"], "json", json.dumps(wanted | ({"scope": scope} if scope else {}))
    )
    if not made.get("client_id"):
        raise Unreachable(
            f"Foreshow could not register as a client: {excerpt(str(made.get('error', '')))}. Give --set client_id=ID."
        )
    return {key: str(made[key]) for key in ("client_id", "client_secret") if made.get(key)}


def _listener(state: str, answer: dict[str, str]) -> TCPServer:
    class Handler(BaseHTTPRequestHandler):
        timeout = 2  # a browser opens spare connections, and says nothing on them

        def do_GET(self) -> None:
            query = dict(parse_qsl(urlsplit(self.path).query))
            if is_ours := secrets.compare_digest(query.get("state", "").encode(), state.encode()):
                answer.update(query)
            self.send_response(200 if is_ours else 404)
            self.send_header("Content-Type", "text/plain")
            self.end_headers()
            self.wfile.write(b"You can close this tab, and go back to the terminal." if is_ours else b"")

        def log_message(self, format: str, *args: Any) -> None:
            pass

    listener = TCPServer(("127.0.0.1", 0), Handler)
    listener.timeout = 1
    return listener


def _first(settings: Settings, urls: Iterable[str], key: str) -> Fields:
    return next((each for each in (_fetched(settings, url) for url in urls) if each.get(key)), {})


def _fetched(settings: Settings, url: str, kind: str = "", body: str = "") -> Fields:
    origin, parts = _split(_safe(settings, url))[0], urlsplit(url)
    headers = {"Accept": "application/json", **({"Content-Type": f"application/{kind}"} if kind else {})}
    call = Call(
        "POST" if kind else "GET", (parts.path or "/") + f"?{parts.query}" * bool(parts.query), headers, body.encode()
    )
    with Wire(frozenset()) as wire:
        return fields(parsed(wire.open(_Channel, settings.server(origin)).read(call).body))


def _safe(settings: Settings, url: str) -> str:
    """Refuse a URL from the server that has no TLS, or that leads from another host to this one."""
    origin = _split(url)[0]
    if not (is_loopback(settings.endpoint) if is_loopback(origin) else url.lower().startswith("https://")):
        raise Unreachable(f"The server's sign-in leads to {excerpt(origin)}, which is not safe.")
    return url


def _split(url: str) -> tuple[str, str]:
    try:
        parts = urlsplit(clean_url(url.partition("?")[0]))
    except ValueError:
        raise Unreachable(f"The server's sign-in names {excerpt(url)}, which is not a URL.") from None
    return f"{parts.scheme}://{parts.netloc}", parts.path.rstrip("/")


class _Channel(Http):
    def only_reads(self, call: Call) -> bool:
        return True  # the owner is signing in, and no plan is involved
