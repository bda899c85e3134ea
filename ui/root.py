"""The composition root: loads the plugins, builds the daemon and mounts the page and `/mcp`."""

import asyncio
import errno
import socket
import sys
from collections.abc import AsyncIterator, Coroutine, Iterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, contextmanager
from functools import partial
from ssl import SSLContext
from typing import Any

from aiohttp import web

from foreshow.adapters.kit.plugins import Plugins
from foreshow.adapters.kit.wire.evidence import StandIns
from foreshow.contracts.base.errors import Refusal
from foreshow.daemon import config
from foreshow.daemon.app import Daemon
from foreshow.daemon.http.app import application
from foreshow.daemon.http.connections import Connections
from foreshow.daemon.lanes import on_thread
from foreshow.daemon.settings.clock import Clock, utc_now
from foreshow.daemon.settings.home import Home
from foreshow.daemon.store import soundness
from foreshow.daemon.store.signed_log import Ledger
from foreshow.ui import page
from foreshow.ui.mcp import route as mcp
from foreshow.ui.reloading import Reloader


def run_loop(main: Coroutine[Any, Any, None]) -> None:
    """Run on uvloop, which takes less of each request's time than asyncio's own loop. Windows does not have it."""
    if sys.platform == "win32":
        asyncio.run(main)
    else:
        import uvloop

        uvloop.run(main)


@asynccontextmanager
async def serving(
    home: Home, port: int, stand_ins: StandIns = frozenset(), clock: Clock = utc_now
) -> AsyncIterator[Daemon]:
    """Build the daemon, and serve it until the block ends.

    `stand_ins` must be servers that this process started, because they alone get the mode `emulated`.
    """
    async with AsyncExitStack() as stack:

        def prepare() -> tuple[Daemon, list[tuple[socket.socket, SSLContext | None]]]:
            reloader = Reloader(home.config)
            settings = config.load(home.config, Plugins().adapter)
            if not (database := stack.enter_context(config.database(home))).is_shared:
                stack.enter_context(home.claimed())
            listeners = stack.enter_context(_listening(port))
            sites: list[tuple[socket.socket, SSLContext | None]] = [(each, None) for each in listeners]
            if address := settings.reach.address:
                sites.append((stack.enter_context(_beyond(*address)), settings.reach.tls()))
            soundness.require(database)
            ledger = Ledger.open(home, database, clock)
            daemon = Daemon(settings, ledger, stand_ins, listeners[0].getsockname()[1])
            daemon.watch_config = partial(reloader.look, daemon)
            return daemon, sites

        daemon, sites = await on_thread(prepare)
        app = application(daemon, connections := Connections())
        page.mount(app)
        mcp.mount(app)
        # No access log: a sign-in link's code is in its URL.
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=2, handler_cancellation=True)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        stack.push_async_callback(connections.stop)
        await stack.enter_async_context(daemon.running())
        assert runner.server
        for listener, tls in sites:
            connections.listen(runner.server, listener, tls)
        yield daemon


def _beyond(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        remedy = "Give `listen` an address of this machine, and a free port other than --port."
        raise Refusal("setup", f"Port {port} on {host} cannot be opened ({error.strerror}). {remedy}") from None


@contextmanager
def _listening(port: int) -> Iterator[list[socket.socket]]:
    """Listen on both IPv4 and IPv6 loopback, so that no other program can answer as localhost on this port."""
    with ExitStack() as stack:
        listeners: list[socket.socket] = []
        for family, host in ((socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1")):
            try:
                listeners.append(stack.enter_context(socket.create_server((host, port), family=family)))
            except OSError as error:
                if family == socket.AF_INET or error.errno == errno.EADDRINUSE:
                    why = "is in use" if error.errno == errno.EADDRINUSE else "cannot be opened"
                    raise Refusal("setup", f"Port {port} {why}. Choose another with --port.") from None
            port = listeners[0].getsockname()[1]
        yield listeners
