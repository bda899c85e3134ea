"""Running the daemon in the foreground."""

import asyncio
import signal
import sys
from collections.abc import Awaitable, Callable

from foreshow.adapters.kit.wire.evidence import StandIns
from foreshow.contracts.base.safe_text import one_line
from foreshow.daemon.app import Daemon
from foreshow.daemon.settings import logs
from foreshow.daemon.settings.home import Home
from foreshow.ui import memory
from foreshow.ui.root import run_loop, serving


def serve(home: Home, port: int) -> None:
    async def ready(daemon: Daemon) -> None:
        names = ", ".join(daemon.accounts.by_name) or f"none yet in {home.config}; run `foreshow connect`"
        print(f"Foreshow is listening on {daemon.local_url}\nAccounts: {one_line(names)}", flush=True)
        if daemon.has_replicas and home.database.exists():
            unused = f"{home.database} is not in use. To bring it along, stop and run `foreshow move-to-postgres`."
            print(one_line(unused), flush=True)
        if daemon.public_url:
            print(f"Its links lead to {daemon.public_url}", flush=True)
        for account in (each for each in daemon.accounts.by_name.values() if each.broken):
            print(one_line(account.broken), file=sys.stderr, flush=True)
        print("To review plans in a browser, run `foreshow login` with an approver's token.", flush=True)

    logs.start(with_events=True)
    run(home, port, frozenset(), ready)


def run(home: Home, port: int, stand_ins: StandIns, ready: Callable[[Daemon], Awaitable[None]]) -> None:
    async def until_stopped() -> None:
        loop, stopped = asyncio.get_running_loop(), asyncio.Event()

        def stop(number: int, _frame: object) -> None:
            signal.signal(number, signal.SIG_DFL)  # a second signal does not wait for running plans
            loop.call_soon_threadsafe(stopped.set)

        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, stop)
        async with serving(home, port, stand_ins) as daemon:
            await ready(daemon)
            tidying = asyncio.create_task(memory.give_back(daemon.database))
            await stopped.wait()
            tidying.cancel()

    memory.tune()
    run_loop(until_stopped())
