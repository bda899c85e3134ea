"""Showing a server's tools to the owner, who chooses the reads and accepts what has changed."""

import difflib
import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import typer

from foreshow.adapters.kit import Unreachable, Wire
from foreshow.adapters.kit.plugins import Plugins
from foreshow.adapters.mcp.calling import description_of
from foreshow.adapters.mcp.pins import Listing
from foreshow.adapters.mcp.protocol import fields
from foreshow.adapters.mcp.settings import Settings
from foreshow.adapters.mcp.upstream import Upstream
from foreshow.contracts.base.errors import Refusal, choices
from foreshow.contracts.base.safe_text import one_line
from foreshow.contracts.base.text import brief, counted, listing
from foreshow.daemon import config
from foreshow.daemon.host.accounts import Account
from foreshow.daemon.settings.home import Home
from foreshow.ui.setup.mcp import exposure


def say(*lines: str) -> None:
    print(*map(one_line, lines), sep="\n", flush=True)


def opened(home: Home, name: str, table: Mapping[str, Any]) -> Upstream:
    """Check an account's table, which may hold a `SecretStr` for each secret. Nothing is contacted yet."""
    given = {key: value for key, value in {**table, "adapter": "mcp"}.items() if value is not None}
    try:
        whole = config.checked_tables({"timezone": "UTC", "accounts": {name: given}}, home.config, Plugins().adapter)
    except Refusal as error:
        raise Refusal("setup", str(error).partition("\n")[2]) from None
    return _upstream(whole.accounts.named(name, "account"))


def listed(upstream: Upstream) -> Listing:
    """Contact the server once. Raises `Unreachable`."""
    try:
        with Wire(frozenset()) as wire:
            return upstream.examine(wire)
    finally:
        if upstream.link.program:
            upstream.link.program.close()


def chosen_reads(home: Home, name: str, upstream: Upstream, live: Listing, trust_hints: bool) -> list[str]:
    """Return the tools that the owner lets run without approval. The server's hints only suggest them."""
    if exposure.warnings(upstream.settings, home):
        say(f"{name} can reach Foreshow's secrets, so only --read lets one of its tools run without approval.")
        return []
    hinted = [tool for tool, each in live.tools.items() if fields(each.get("annotations")).get("readOnlyHint") is True]
    if trust_hints:
        return hinted
    if hinted:
        say(f"The server of {name} says that these only read, which nobody has checked: {', '.join(hinted)}.")
    if not sys.stdin.isatty():
        if hinted:
            say("They need approval too, until you list them in `reads`. --read and --trust-hints do that.")
        return []
    while True:
        answer = typer.prompt("Which tools may run without approval? Type names, `hinted` or `none`", "none")
        names = [
            one
            for each in answer.replace(",", " ").split()
            for one in {"hinted": hinted, "none": []}.get(each.lower(), [each])
        ]
        if not (unknown := [each for each in names if each not in live.tools]):
            return [*dict.fromkeys(names)]
        say(f"There is no {unknown[0]!r}. {choices(unknown[0], live.tools)}")


def overview(live: Listing) -> Iterator[str]:
    for name, each in live.tools.items():
        yield f"  {name}: {brief(' '.join(str(each.get('description', '')).split()), 300)}"


def previews(upstream: Upstream, live: Listing, reads: Sequence[str]) -> Iterator[str]:
    """Say how many of the tools are reads, and which have a real preview."""
    own = [each for each in reads if each in live.tools]
    yield f"It has {counted(len(live.tools), 'tool')}. These need no approval: {listing(own, 30) or 'none'}."
    if absent := [each for each in reads if each not in live.tools]:
        yield f"`reads` names tools that the server does not have: {listing(absent, 10)}."
    if description := description_of(upstream, live):
        needs = {
            name: description.reads_of(each) - {*own} for name, each in description.tools.items() if name in live.tools
        }
        if ready := [name for name, each in needs.items() if not each]:
            yield f"These have a real preview: {listing(ready, 30)}."
        if wanted := sorted({one for each in needs.values() for one in each}):
            yield f"For previews of {listing([e for e in needs if needs[e]], 10)}, add to `reads`: {', '.join(wanted)}."


def health(home: Home, account: Account) -> tuple[list[str], bool]:
    """Return what `foreshow doctor` says of an account's tools, and whether the owner has something to do."""
    upstream = _upstream(account)
    exposed = exposure.warnings(upstream.settings, home)
    try:
        live, pinned = listed(upstream), upstream.pins.read()
    except Unreachable as error:
        return [account.scrub(str(error)), *exposed], True
    says = [*previews(upstream, live, upstream.settings.reads), *exposed]
    if hidden := [name for name, each in live.tools.items() if pinned and pinned.tools.get(name) != each]:
        says += [
            f"These are new or have changed, and are hidden: {listing(hidden, 20)}.",
            f"To see how: foreshow mcp accept {account.name}",
        ]
    return says, bool(hidden or exposed)


def accept(home: Home, given: str, only: Sequence[str], yes: bool) -> None:
    tables = config.tables(home.config).get("accounts", {})
    servers = [name for name, each in tables.items() if str(each.get("adapter")).strip().lower() == "mcp"]
    if not (name := next((each for each in servers if each.casefold() == given.strip().casefold()), None)):
        raise Refusal("not_found", f"No MCP server's account is named {given!r}. {choices(given, servers)}")
    upstream = opened(home, name, tables[name])
    try:
        live, pinned = listed(upstream), upstream.pins.read() or Listing("", {})
        if unknown := [each for each in only if each not in live.tools | pinned.tools]:
            raise Refusal("not_found", f"The server has no tool {unknown[0]!r}. {choices(unknown[0], live.tools)}")
        names = [each for each in only or pinned.tools | live.tools if pinned.tools.get(each) != live.tools.get(each)]
        if not names:
            return say(f"The tools of {name} are as they were pinned.")
        for each in names:
            say(*_difference(each, pinned, live, each in upstream.settings.reads))
        if not (yes or sys.stdin.isatty()):
            raise Refusal("malformed", "Nothing was accepted. Run it again with --yes to accept this.")
        if yes or typer.confirm("Accept this?", abort=True):
            tools = {tool: each for tool, each in pinned.tools.items() if tool not in names}
            upstream.pins.write(
                Listing(live.server, tools | {each: live.tools[each] for each in names if each in live.tools})
            )
    except Unreachable as error:
        raise Refusal("setup", str(error)) from None
    return say(f"Accepted {counted(len(names), 'change')}. An assistant sees it when it next lists its tools.")


def _difference(name: str, pinned: Listing, live: Listing, is_read: bool) -> Iterator[str]:
    if name not in live.tools:
        yield f"{name} is gone."
        return
    yield f"{name} {'has changed' if name in pinned.tools else 'is new'}{', and needs no approval' * is_read}:"
    texts = (
        json.dumps(each.tools.get(name, {}), indent=2, sort_keys=True, ensure_ascii=False) for each in (pinned, live)
    )
    was, now = (each.split("\n") for each in texts)
    yield from (f"  {each}" for each in [*difflib.unified_diff(was, now, lineterm="")][2:])


def _upstream(account: Account) -> Upstream:
    assert isinstance(account.settings, Settings)
    return Upstream.of(account.settings)
