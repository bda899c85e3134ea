"""MCP's streamable HTTP transport. The SDK's client sends a call again in several cases, so it is not used."""

import http.client
import json
import re
import time
from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping
from itertools import count
from typing import Any

from foreshow.adapters.kit import Answer, Call, Http, OAuth, Refused, Request, Server, Unreachable, size
from foreshow.adapters.mcp.protocol import ENVELOPE, STATELESS, Fields, fields, parsed
from foreshow.adapters.mcp.settings import Settings, plain

_LARGEST = 16_000_000  # bytes of one answer, with the notifications before it
_MOST_EVENTS = 30_000
_HEADERS = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}

_ids = count(1)


class SessionLost(Unreachable):
    """The server has forgotten the session, so it did not look at the request."""


class NeedsLogin(Unreachable):
    challenge = ""  # the header WWW-Authenticate


class Session:
    """What the handshake has settled. All of an account's connections share it."""

    def __init__(self, target: str) -> None:
        self.target, self.version, self.id = target, "", ""


class Channel(Http):
    is_self_hosted = True

    def __init__(self, settings: Settings, oauth: OAuth | None, server: Server) -> None:
        super().__init__(server, oauth)
        self._settings = settings

    def ask(self, session: Session, method: str, params: Fields, schema: Fields) -> Fields:
        """Make a request that changes nothing, or send a notification. Returns the response."""
        answer = self.read(_call(session, method, params, schema))
        if method == "initialize":
            other = session.target[:-1] if session.target.endswith("/") else f"{session.target}/"
            if (
                answer.status in (307, 308)
                and re.sub(r"^https?://[^/]+", "", answer.headers["Location"] or "") == other
            ):
                session.target = other  # many servers insist on a last slash, or on none
                answer = self.read(_call(session, method, params, schema))
            session.id = "".join(re.findall("[!-~]", answer.headers.get("Mcp-Session-Id", "")))
        elif session.id and answer.status in (400, 404):
            raise SessionLost(f"{self.server.url} has ended the session ({answer.status}).")
        if answer.status in (401, 403):
            error = NeedsLogin(f"{self.server.url} refused the login ({self.reason(answer)}).")
            error.challenge = answer.headers.get("WWW-Authenticate", "")
            raise error
        if (response := fields(parsed(answer.body))).keys() & {"result", "error"} or method.startswith("notif"):
            return response
        raise Unreachable(f"{self.server.url} did not answer as an MCP server ({self.reason(answer)}).")

    def call(self, session: Session, request: Request, schema: Fields, judge: Callable[[Fields], Fields]) -> Fields:
        """Send the approved call once, and return what `judge` makes of the response."""
        self._writing, self._judge, self._refusal = (session, schema), judge, list[Refused]()
        try:
            self.send(request)
        except Refused as error:
            raise (self._refusal or [error])[0] from None
        return self._result

    def encode(self, request: Request, body: bytes) -> Call:
        return _call(self._writing[0], request.operation, json.loads(body), self._writing[1])

    def is_refusal(self, answer: Answer) -> bool:
        response = fields(parsed(answer.body))
        if answer.status in (302, 303, 408) or (answer.status < 300 and not response):
            raise Unreachable(f"{self.server.url} gave no result ({answer.status}), but may have taken the call.")
        if answer.status >= 300 and not (answer.status == 400 and isinstance(response.get("error"), dict)):
            return True
        try:
            self._result = self._judge(response)
        except Refused as refusal:
            self._refusal.append(refusal)
        return bool(self._refusal)

    def reason(self, answer: Answer) -> str:
        if answer.status in (401, 403):
            return f"{answer.status}. Check its `token`, or sign in again with `foreshow connect mcp --name ACCOUNT`"
        if 300 <= answer.status < 400:
            return f"{answer.status}. It redirects, and redirects are not followed. Put the new address in `url`"
        return super().reason(answer)

    def authorization(self) -> dict[str, str]:
        headers = {name: plain(value).strip() for name, value in self._settings.headers.items()}
        token = plain(self._settings.token or "").strip() or self.access_token()
        return headers | ({"Authorization": f"Bearer {token}"} if token else {})

    def only_reads(self, call: Call) -> bool:
        return True  # `Upstream.read` calls only the tools that the owner lists as reads

    def is_throttled(self, answer: Answer) -> bool:
        return False

    def receive(self, call: Call, response: http.client.HTTPResponse) -> bytes:
        """Return the response to the call. It is the whole body, or one event of a stream that may never end."""
        if response.headers.get_content_type() != "text/event-stream":
            return b"".join(self._chunks(response))
        number = json.loads(call.body).get("id")
        for place, event in enumerate(_events(self._chunks(response))):
            if (said := fields(parsed(event))) and said.get("id") == number and "method" not in said:
                return event
            if place > _MOST_EVENTS:
                raise Unreachable(f"{self.server.url} flooded its answer with notifications.")
        return b""

    def _chunks(self, response: http.client.HTTPResponse) -> Iterator[bytes]:
        room, deadline = _LARGEST, time.monotonic() + self.server.timeout
        while chunk := response.read1(1 << 16):
            if (room := room - len(chunk)) < 0:
                raise Unreachable(f"{self.server.url} answered with over {size(_LARGEST)}.")
            yield chunk
            if time.monotonic() > deadline:  # a server's keep-alive comments would otherwise hold the call for ever
                raise TimeoutError("timed out")
        response.read()  # raises if it was cut short


def _events(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Yield the data of each server-sent event."""
    rest, data = list[bytes](), list[bytes]()
    for chunk in chunks:
        *ends, last = chunk.split(b"\n")
        for end in ends:
            line, rest = b"".join([*rest, end]).rstrip(b"\r"), []
            if line.startswith(b"data:"):
                data.append(line[5:])
            elif not line and data:
                yield b"\n".join(data)
                data = []
        rest.append(last)


def _call(session: Session, method: str, params: Fields, schema: Fields) -> Call:
    headers = _HEADERS | {"MCP-Protocol-Version": session.version, "Mcp-Session-Id": session.id}
    headers = {name: value for name, value in headers.items() if value}
    if session.version == STATELESS:
        headers |= {"Mcp-Method": method, **({"Mcp-Name": _in_header(params["name"])} if "name" in params else {})}
        headers |= dict(_mirrored(schema, params.get("arguments")))
        params = params | ENVELOPE
    numbered = {} if method.startswith("notifications/") else {"id": next(_ids), "params": params}
    return Call("POST", session.target, headers, json.dumps({"jsonrpc": "2.0", "method": method, **numbered}).encode())


def _mirrored(schema: Mapping[str, Any], value: object) -> Iterator[tuple[str, str]]:
    """Yield the arguments that the schema wants copied into headers. The prefix keeps them apart from all others."""
    if isinstance(value, dict):
        for name, each in fields(schema.get("properties")).items():
            yield from _mirrored(fields(each), value.get(name))
    elif isinstance(value, str | int) and re.fullmatch(
        r"[\w!#$%&'*+.^`|~-]+", str(schema.get("x-mcp-header", "")), re.A
    ):
        yield f"Mcp-Param-{schema['x-mcp-header']}", _in_header(value if isinstance(value, str) else json.dumps(value))


def _in_header(text: str) -> str:
    is_plain = re.fullmatch("[ -~]*", text) and text == text.strip() and not text.startswith("=?base64?")
    return text if is_plain else f"=?base64?{b64encode(text.encode()).decode()}?="
