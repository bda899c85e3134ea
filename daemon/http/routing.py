"""A route's declaration. It serves the request and writes the OpenAPI document, so the two cannot part."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from aiohttp import web

from foreshow.contracts.base.arguments import Arguments
from foreshow.contracts.base.canonical import as_json
from foreshow.contracts.base.json_input import read_json, validated
from foreshow.contracts.base.model import Model
from foreshow.daemon.app import Daemon
from foreshow.daemon.http import middleware
from foreshow.daemon.http.shares import body_of
from foreshow.daemon.identity.tokens import Caller, Role
from foreshow.daemon.lanes import on_thread
from foreshow.daemon.oversight.long_poll import Wait

M = TypeVar("M", bound=Model)

_PIECE = 1024 * 1024  # bytes
_FOR_VIEWERS = ("POST /v1/halt", "POST /v1/sign-in-links")
# The routes that keep a person to the accounts that they are limited to. Every other is closed to such a person.
_SCOPED = re.compile(
    r"\w+ /v1/((plans|receipts|guards)(/.*)?|approvals|activity|status|halt|resume|explanations|sign-in-links"
    r"|rules/\{id\}/lift)"
)


class Nothing(Model):
    pass


@dataclass(frozen=True)
class Call(Generic[M]):
    daemon: Daemon
    caller: Caller
    path: Mapping[str, str]
    headers: Mapping[str, str]
    given: M  # a POST's body, or a GET's query


# It runs on a thread. Whatever would keep that waiting, it hands back instead.
Endpoint = Callable[[Call[Any]], Model | bytes | Wait[bytes] | Future[Any]]


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    role: Role | None  # none: either
    takes: type[Model]
    gives: type[Model] | None  # none: bytes
    status: int
    endpoint: Endpoint
    takes_hooks: bool = False  # a prompt hook's secret serves as well as a token of that role

    async def handle(self, request: web.Request) -> web.Response:
        """One trip to a thread does it all. Only a large body waits for its token to be checked before it is read."""
        answer = await on_thread(self._answer, request, await body_of(request, self._caller))
        if isinstance(answer, Wait):
            answer = await answer.result()
        elif isinstance(answer, Future):
            answer = await on_thread(as_json, await asyncio.wrap_future(answer))
        if self.gives is None:
            return web.Response(body=answer, headers={"Content-Disposition": "attachment"})
        body, length = _in_pieces(answer) if len(answer) > _PIECE else answer, {"Content-Length": str(len(answer))}
        return web.Response(body=body, headers=length, status=self.status, content_type="application/json")

    def _caller(self, request: web.Request) -> Caller:
        access = request.app[middleware.DAEMON].access
        if self.takes_hooks and (hooked := access.with_hook(middleware.token_of(request))):
            return hooked
        caller = middleware.require_token(request)
        line = f"{self.method} {self.path}"
        is_reading = (self.method == "GET" and not self.path.endswith("/edit")) or line in _FOR_VIEWERS
        request.app[middleware.DAEMON].authority.require_right(
            caller, self.role, is_reading, bool(_SCOPED.fullmatch(line))
        )
        return caller

    def _answer(self, request: web.Request, body: bytes) -> bytes | Wait[bytes] | Future[Any]:
        caller = self._caller(request)
        data = dict(request.query) if self.method == "GET" else read_json(body) if body.strip() else {}
        data = Arguments().as_meant(self.takes, data) if self.role == "agent" else data
        call = Call(
            request.app[middleware.DAEMON], caller, request.match_info, request.headers, validated(self.takes, data)
        )
        return as_json(answer) if isinstance(answer := self.endpoint(call), Model) else answer


async def _in_pieces(body: bytes) -> AsyncIterator[bytes]:
    """aiohttp copies what it writes, and the answer about a large plan can be 80 MB."""
    for start in range(0, len(body), _PIECE):
        yield body[start : start + _PIECE]


ROUTES: list[Route] = []


def route(
    line: str,
    role: Role | None,
    takes: type[Model],
    gives: type[Model] | None,
    status: int = 200,
    takes_hooks: bool = False,
) -> Callable[[Endpoint], None]:
    method, path = line.split()
    return lambda endpoint: ROUTES.append(Route(method, path, role, takes, gives, status, endpoint, takes_hooks))
