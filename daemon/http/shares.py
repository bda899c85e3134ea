"""Each caller's share of the daemon: open requests, threads, and bytes in flight."""

import asyncio
import gc
import hashlib
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress

from aiohttp import web
from aiohttp.typedefs import Handler

from foreshow.contracts.base import limits
from foreshow.contracts.base.errors import Refusal
from foreshow.daemon.http import middleware
from foreshow.daemon.identity.tokens import Caller
from foreshow.daemon.lanes import LANE, Lane, on_thread
from foreshow.daemon.lifecycle.quotas import TooFast

REQUESTS = 256  # open at once, for each agent or approver
BUSY = 384  # with this many open in all, a caller gets only `WHEN_BUSY`
WHEN_BUSY = 8
FULL = 512  # with this many open in all, agents get none
BYTES = 64 * 1024 * 1024  # of the large bodies that one caller has in flight
PATIENCE = 120  # seconds that a large body waits for room
_THREADS, _PAGE_THREADS = 4, 8
_SMALL, _HUGE = 64 * 1024, 1024 * 1024


class Share:
    def __init__(self) -> None:
        self.requests = 0
        self.lane = Lane(_THREADS)
        self._bytes, self._freed = 0, asyncio.Event()

    async def reserve(self, size: int) -> None:
        """Wait until there is room for a body of this size."""
        with suppress(TimeoutError):
            async with asyncio.timeout(PATIENCE):
                while self._bytes + size > BYTES:
                    self._freed.clear()
                    await self._freed.wait()
                self._bytes += size
                return
        raise TooFast(f"Your other requests hold up to {BYTES >> 20} MiB. Send large ones one at a time.", 5)

    def release(self, size: int) -> None:
        self._bytes -= size
        self._freed.set()


_SHARE = web.RequestKey("share", Share)
_RESERVED = web.RequestKey("reserved", int)


class Shares:
    """It is used only on the event loop."""

    def __init__(self) -> None:
        self._shares: dict[str, Share] = defaultdict(Share)
        self._open = 0
        self._halting, self._page = Lane(2), Lane(_PAGE_THREADS)
        # Whose share a token draws on. That grants nothing: each request is still checked against the store.
        self._owners: dict[bytes, Caller] = {}

    @web.middleware
    async def shared(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """A request is dropped when its client goes, unless it is a halt or a person's decision."""
        if request.path == "/v1/halt":
            LANE.set(self._halting)
            return await asyncio.shield(handler(request))
        LANE.set(self._page)  # for whatever has no token
        caller = None if request.path in ("/healthz", "/readyz") else await self._owner(request)
        if request.method == "POST" and (caller is None or caller.role != "agent"):
            return await asyncio.shield(self._counted(request, handler, caller))
        return await self._counted(request, handler, caller)

    async def _owner(self, request: web.Request) -> Caller | None:
        if not (token := middleware.token_of(request)):
            return None
        key = hashlib.sha256(token.encode(errors="replace")).digest()
        if key not in self._owners and (caller := await on_thread(middleware.bearer, request)):
            self._owners[key] = caller
        return self._owners.get(key)

    async def _counted(self, request: web.Request, handler: Handler, caller: Caller | None) -> web.StreamResponse:
        if caller is None:
            return await handler(request)
        self._admit(caller, share := self._shares[caller.name])
        request[_SHARE] = share
        LANE.set(share.lane)
        share.requests += 1
        self._open += 1
        try:
            return await handler(request)
        finally:
            share.requests -= 1
            self._open -= 1
            share.release(request.get(_RESERVED, 0))

    def _admit(self, caller: Caller, share: Share) -> None:
        if share.requests >= REQUESTS:
            remedy = "Wait for fewer plans at once, or list them with `GET /v1/plans`."
            raise TooFast(f"{caller.name} already has {REQUESTS} requests open. {remedy}", 1)
        if (self._open >= BUSY and share.requests >= WHEN_BUSY) or (self._open >= FULL and caller.role == "agent"):
            raise Refusal("unavailable", "The daemon has too many requests open, and did nothing. Try again shortly.")


async def body_of(request: web.Request, check: Callable[[web.Request], object] | None = None) -> bytes:
    """Read a request's body. A large one is read only once `check` has passed and its sender has room for it."""
    parts, size = [], 0
    async for part in request.content.iter_any():
        if size <= _SMALL < size + len(part):
            await _make_room(request, check)
        if (size := size + len(part)) > limits.BODY_BYTES:
            raise web.HTTPRequestEntityTooLarge(limits.BODY_BYTES, size)
        parts.append(part)
    return b"".join(parts)


async def _make_room(request: web.Request, check: Callable[[web.Request], object] | None) -> None:
    if check:
        await on_thread(check, request)
    if (share := request.get(_SHARE)) is None:
        raise Refusal("too_large", f"This request takes a body of up to {_SMALL >> 10} KiB. Shorten it.")
    is_exact = "Content-Encoding" not in request.headers
    size = request.content_length if request.content_length and is_exact else limits.BODY_BYTES
    await share.reserve(size)
    request[_RESERVED] = size
    if size > _HUGE:  # the traceback of a refusal can hold an earlier body, and the collector seldom runs by itself
        await on_thread(gc.collect, 1)
