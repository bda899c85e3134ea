"""Reaching the daemon from a phone: an address with TLS, a passkey by QR code, and a test notification."""

import http.client
import sys
from contextlib import closing
from urllib.parse import urlsplit

import segno
import typer
from pydantic import SecretStr

from foreshow.contracts.base.errors import Refusal
from foreshow.contracts.base.json_input import validated
from foreshow.contracts.base.model import Model
from foreshow.daemon import config
from foreshow.daemon.oversight.channels import Channel, Notification, Undelivered
from foreshow.daemon.settings.home import Home
from foreshow.daemon.settings.listen import Reach
from foreshow.ui.cli.options import read_secret
from foreshow.ui.setup import config_file, home_store

_NEEDS = """\
A phone needs an https address for this machine. The tested way is Caddy (caddyserver.com), which gets the
certificate by itself. It needs a name in DNS that leads here, and ports 80 and 443 open to it."""
_RECIPE = """\
Put this in your Caddyfile, and reload Caddy:

{host} {{
\treverse_proxy {local}
}}
"""
_APPRISE = "An Apprise URL for notifications, such as ntfys://ntfy.sh/A-LONG-RANDOM-TOPIC"


class _Channels(Model):
    notify: dict[str, Channel] = {}


def connect(home: Home, name: str | None, url: str | None, notify: bool) -> None:
    is_asking = sys.stdin.isatty()
    if not (url := url or home_store.public_url(home)):
        print(_NEEDS)
    if not is_asking and not (name and url):
        raise Refusal("malformed", "Give your name and that address: foreshow connect phone NAME --url https://HOST")
    url = validated(Reach, {"public_url": url or typer.prompt("The address")}).public_url or ""
    name, channels = name or typer.prompt("Your name, as an approver"), config.some(home.config, _Channels).notify
    if notify or (is_asking and not channels and typer.confirm("Be notified when a plan waits?", default=True)):
        service = read_secret(_APPRISE)
        channels["phone"] = validated(Channel, {"apprise": SecretStr(service)})
        config_file.save(home, ("notify", "phone"), {"webhook": None, "secret": None}, {"apprise": service})
        print("Saved the channel.")
    if url != home_store.public_url(home):
        config_file.save(home, (), {"public_url": url}, {})
    if problem := unreachable(url):
        if not config.some(home.config, Reach).listen:
            print(
                _RECIPE.format(
                    host=url.removeprefix("https://"), local=home_store.local_url(home).removeprefix("http://")
                )
            )
        print("Start or restart the daemon, so that it answers to that address.")
    while problem:
        if not is_asking:
            saved = f"{url} is saved, but does not lead to the daemon yet ({problem})."
            raise Refusal("setup", f"{saved} Once it does, run this again.")
        typer.prompt(f"{url} does not lead to the daemon yet ({problem}). Enter tries again", "", show_default=False)
        problem = unreachable(url)
    print(f"{url} leads to the daemon. Scan this with the phone, within 15 minutes, to give it a passkey:")
    show_link(home_store.invitation(home, name))
    _test(channels, url)
    print("So that no token can approve, put `require_passkey = true` at the top of foreshow.toml.")


def show_link(link: str) -> None:
    if sys.stdout.isatty():
        segno.make(link, error="l").terminal(compact=True, border=2)
    print(link)


def unreachable(url: str) -> str | None:
    try:
        with closing(http.client.HTTPSConnection(urlsplit(url).netloc, timeout=10)) as connection:
            connection.request("GET", "/healthz")
            response = connection.getresponse()
    except (OSError, http.client.HTTPException) as error:
        return str(error) or "no answer"
    if response.status == 403:
        return "the daemon has not been restarted"
    return None if response.status == 200 else f"it answered {response.status}"


def _test(channels: dict[str, Channel], url: str) -> None:
    failed = []
    for name, channel in channels.items():
        try:
            channel.send(Notification(type="test", title="Foreshow can reach you here", url=url))
            print(f"Sent a test notification through {name}.")
        except Undelivered as error:
            failed.append(f"The test notification through {name} was not delivered: {error}.")
    if failed:
        raise Refusal("setup", "\n".join(failed))
    if not channels:
        print("There is no channel for notifications. To add one, run this again with --notify.")
