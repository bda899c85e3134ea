"""An account's link to its server, by either transport: the handshake, requests that read, and the one write."""

import re
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path

from foreshow.adapters.kit import OAuth, Process, Program, Request, Unreachable, Wire, in_turn
from foreshow.adapters.mcp.over_http import Channel, NeedsLogin, Session, SessionLost
from foreshow.adapters.mcp.protocol import ENVELOPE, HELLO, STATELESS, Fields, excerpt, fields
from foreshow.adapters.mcp.secrecy import Screen
from foreshow.adapters.mcp.settings import Settings, plain

_TO_START = 30  # seconds, at most, for a program's handshake or list of tools
_CHANGED = "notifications/tools/list_changed"


class Link:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._seconds, self._lock = settings, settings.timeout.total_seconds(), threading.Lock()
        self._session: Session | None = None
        self._greeted: Process | None = None
        self._oauth, self.server_name, self.program = _oauth(settings), "", _program(settings)
        self.announces = False  # whether `has_news` can be relied on
        self.endpoint = self.program.endpoint if self.program else settings.endpoint
        self.screen = Screen(settings, self._oauth)

    def open(self, wire: Wire) -> object:
        """Connect, and shake hands if need be. The value is another object whenever the tools may have changed."""
        return self._opened(wire)[1]

    def has_news(self) -> bool:
        """Whether the program has announced a change of its tools since this was last asked."""
        notified = self._greeted.notified if self._greeted else set()
        has_news = _CHANGED in notified
        notified.discard(_CHANGED)
        return has_news

    def ask(self, wire: Wire, method: str, params: Fields, schema: Fields | None = None) -> Fields:
        """Make a request that changes nothing. The response is not masked."""
        way, session = self._opened(wire)
        try:
            return self._ask(way, session, method, params, schema)
        except SessionLost:
            self._session = None
            return self._ask(*self._opened(wire), method, params, schema)

    def send(self, wire: Wire, request: Request, schema: Fields, judge: Callable[[Fields], Fields]) -> Fields:
        way, session = self._opened(wire)
        if isinstance(way, Channel):
            return way.call(session, request, schema, judge)
        return way.send(request, ENVELOPE if session.version == STATELESS else {}, self._seconds, judge)

    def result(self, response: Fields, method: str) -> Fields:
        if not isinstance(result := response.get("result"), dict):
            said = self.screen.for_plans(str(fields(response.get("error")).get("message", "It gave no result.")))
            raise Unreachable(f"{self.endpoint} refused {method}: {excerpt(said)}.")
        return result

    def _opened(self, wire: Wire) -> tuple[Process | Channel, Session]:
        way: Process | Channel
        if self.program:
            way = wire.process(self.program)
        else:
            way = wire.open(partial(Channel, self._settings, self._oauth), self._settings.server(self.endpoint))
        process = way if isinstance(way, Process) else None
        with in_turn(self._lock):
            if (session := self._session) is None or self._greeted is not process:
                session = self._session = self._greet(way)
                self._greeted = process
            return way, session

    def _greet(self, way: Process | Channel) -> Session:
        """Try the handshake first. A server without one gives an error, while an old one may ignore anything else."""
        session = Session("" if self.program else self._settings.target)
        response = self._ask(way, session, "initialize", HELLO)
        if isinstance(said := response.get("result"), dict):
            session.version = "".join(re.findall(r"[\w-]", str(said.get("protocolVersion", "")), re.ASCII))
            self._ask(way, session, "notifications/initialized", {})
            about, offers = said.get("serverInfo"), fields(fields(said.get("capabilities")).get("tools"))
            self.announces = bool(self.program and offers.get("listChanged"))
        else:
            session.version, self.announces = STATELESS, False
            found = self._ask(way, session, "server/discover", {})
            said = self.result(found if "result" in found else response, "the handshake")
            about = said.get("serverInfo") or fields(said.get("_meta")).get("io.modelcontextprotocol/serverInfo")
        self.server_name = self.screen.text(str(fields(about).get("name", "")))[:200]
        return session

    def _ask(
        self, way: Process | Channel, session: Session, method: str, params: Fields, schema: Fields | None = None
    ) -> Fields:
        if isinstance(way, Channel):
            return way.ask(session, method, params, schema or {})
        if method.startswith("notifications/"):
            way.notify(method)
            return {}
        seconds = self._seconds if method == "tools/call" else min(self._seconds, _TO_START)
        return way.read(method, params | (ENVELOPE if session.version == STATELESS else {}), seconds)


def _program(settings: Settings) -> Program | None:
    if not (command := [*map(plain, settings.command)]):
        return None
    name = Path(command[0]).name if isinstance(settings.command[0], str) else "program"
    command[0] = str(Path(command[0]).expanduser()) if command[0].startswith("~") else command[0]
    return Program(name, command, {key: plain(value) for key, value in settings.env.items()}, settings.cwd)


def _oauth(settings: Settings) -> OAuth | None:
    if not (settings.token_url and settings.client_id):
        return None
    more = {"resource": settings.resource or settings.endpoint}
    more |= {"scope": settings.scope} if settings.scope and not settings.refresh_token else {}
    return _Login(
        settings, settings.token_url, settings.client_id, settings.client_secret, settings.refresh_token, fields=more
    )


class _Login(OAuth):
    def refusal(self, status: int, error: str) -> Exception:
        remedy = (
            "Sign in again with `foreshow connect mcp --name ACCOUNT`, or check its `client_id` and `client_secret`."
        )
        return NeedsLogin(f"The server's sign-in gave no access token ({status} {error}). {remedy}")
