"""The demo: a daemon on stand-ins, with plans that wait."""

import asyncio
import os
import sys
import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from foreshow.adapters.kit.plugins import Plugins
from foreshow.conformance import rig
from foreshow.contracts.api import ReadRequest
from foreshow.contracts.base.errors import Refusal
from foreshow.contracts.base.safe_text import one_line
from foreshow.daemon.app import Daemon
from foreshow.daemon.lanes import on_thread
from foreshow.daemon.settings import logs
from foreshow.daemon.settings.home import Home
from foreshow.demo import world
from foreshow.demo.mail_servers import Delivery
from foreshow.ui import foreground

_WELCOME = """
Foreshow's demo is running on a made-up {world}. Nothing leaves this machine.{more}

  Sign in and review:  {link}

The link works once. To use the command line instead, or to get another link with `foreshow login`:

  export FORESHOW_URL={url}
  export FORESHOW_TOKEN={approver}
  {command} plans

To propose as the agent, use the token {agent}
The demo's home folder, for `foreshow key --home`, is {home}
The policy.toml there takes effect as you save it.
Ctrl-C ends the demo and forgets all of it.
"""


def run(port: int, plugin: str | None) -> None:
    async def ready(daemon: Daemon) -> None:
        access = daemon.access
        tokens = {
            "agent": await on_thread(access.create_token, "assistant", "agent"),
            "approver": await on_thread(access.create_token, "Alex", "approver"),
        }
        agent, approver = [await on_thread(access.with_token, each) for each in tokens.values()]
        assert agent and approver
        accounts = daemon.accounts.by_name
        for intent in started.scenes:
            if (first := intent.steps[0]).action not in accounts[first.account].reads:
                plan_id = await on_thread(daemon.lifecycle.propose, agent, intent)
                await daemon.wait(agent, plan_id, ["rehearsing"], 60)
            elif not plugin:
                read = ReadRequest(account=first.account, action=first.action, params=first.params)
                await asyncio.wrap_future(await on_thread(daemon.reads.start, agent.name, read))
        link = (await on_thread(daemon.sign_in_link, approver)).url
        has = {"world": f"{plugin} service", "more": ""} if plugin else _contents()
        print(_WELCOME.format(link=link, url=daemon.url, home=folder, command=sys.argv[0], **tokens, **has), flush=True)
        if sys.stdout.isatty() and (sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ)):
            threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()

    logs.start(with_events=False)
    print("Starting the demo's servers. This takes a few seconds.", flush=True)
    with tempfile.TemporaryDirectory(prefix="foreshow-demo-") as folder:
        home = Home(Path(folder))
        with _world_of(plugin.strip().lower(), home) if plugin else world.started(home.path, _delivered) as started:
            foreground.run(home, port, started.stand_ins, ready)


@contextmanager
def _world_of(plugin: str, home: Home) -> Iterator[world.World]:
    """Start a plugin's stand-in. Its mode is not `emulated`, since only the plugin knows where it listens."""
    try:
        Plugins().adapter(plugin)
    except LookupError as error:
        raise Refusal("setup", str(error)) from None
    with rig.stand_in_of(plugin)() as stand_in:
        rig.configure(home, plugin, stand_in)
        yield world.World(set(), [rig.intent_of(plugin, each) for each in stand_in.examples])


def _contents() -> dict[str, str]:
    extras = {"calendar": world.has_google(), "AWS account": world.has_aws(), "Stripe account": world.has_stripe()}
    more = '\nFor its calendar, AWS and Stripe scenes, install the extras: pip install ".[all]"'
    return {
        "world": ", ".join(["mailbox", "shop", "wiki", *filter(extras.get, extras)]),
        "more": "" if all(extras.values()) else more,
    }


def _delivered(delivery: Delivery) -> None:
    print(one_line(f"The stand-in mail server took a message for {', '.join(delivery.recipients)}"), flush=True)
