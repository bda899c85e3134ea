"""Serving MCP on standard input and output, setting a client up for that, and looking after other MCP servers."""

import os
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from foreshow.ui.cli.options import (
    DEFAULT_PORT,
    AccountsOption,
    HomeOption,
    JsonOption,
    ReadOnlyOption,
    TrustHints,
    home_of,
)
from foreshow.ui.mcp.entries import PLACES, entry

app = typer.Typer()

Assistant = StrEnum("Assistant", {name: name for name in PLACES})  # type: ignore[misc]


@app.callback(invoke_without_command=True)
def mcp(context: typer.Context) -> None:
    """Serve MCP on standard input and output, in front of the daemon."""
    if context.invoked_subcommand:
        return
    import asyncio
    from importlib.util import find_spec

    if not find_spec("mcp"):
        from foreshow.adapters.kit.errors import MissingExtra

        sys.exit(f"Error: {MissingExtra('mcp')}")
    from foreshow.ui.mcp import stdio

    if sys.stdin.isatty():
        typer.echo("This is for an MCP client to start. `foreshow mcp config` prints the entry for yours.", err=True)
    asyncio.run(stdio.serve())


@app.command()
def config(
    context: typer.Context,
    client: Annotated[Assistant, typer.Argument(case_sensitive=False)] = Assistant("other"),  # noqa: B008
    agent: Annotated[str, typer.Option(help="The agent that the entry's new token is for.")] = "assistant",
    accounts: AccountsOption = None,
    read_only: ReadOnlyOption = False,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print the entry for an MCP client, with a new agent's token."""
    from foreshow.ui.setup import agent_token

    # Never FORESHOW_TOKEN, which in a person's shell is an approver's.
    folder, token = home_of(context, home), "AGENT_TOKEN"
    note = f"{folder.path} has no config. Replace {token} with one from `foreshow token create NAME --role agent`."
    if folder.config.exists():
        token, reach = agent_token.create(folder, agent, accounts or (), read_only)
        note = f"It holds a new token for the agent {agent}.\n{reach}"
    elif accounts or read_only:
        note += " Give the limits to that command, since none were set here."
    others = " `foreshow mcp config --help` lists clients with other forms." if client == "other" else ""
    typer.echo(f"{PLACES[client]}{others} {note}", err=True)
    print(entry(client, *_how_to_start(), token, as_json))


Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]


@app.command()
def adopt(
    context: typer.Context,
    client: Annotated[Assistant, typer.Argument(case_sensitive=False)],
    file: Annotated[Path | None, typer.Option(help="The client's config, if it is not in the usual place.")] = None,
    agent: Annotated[str, typer.Option(help="The agent that the entry's new token is for.")] = "assistant",
    trust_hints: TrustHints = False,
    undo: Annotated[bool, typer.Option("--undo", help="Give the client its servers back.")] = False,
    yes: Yes = False,
    home: HomeOption = None,
) -> None:
    """Move an assistant's MCP servers, and their secrets, behind the gate."""
    from foreshow.ui.setup.mcp.adoption import Adoption

    adoption = Adoption(home_of(context, home), client.value, file)
    adoption.undo() if undo else adoption.run(agent, *_how_to_start(), trust_hints, yes)


@app.command()
def accept(
    context: typer.Context,
    account: str,
    tools: Annotated[list[str] | None, typer.Argument(help="By default, every tool that differs.")] = None,
    yes: Yes = False,
    home: HomeOption = None,
) -> None:
    """Show how a server's tools differ from the pinned ones, and accept them."""
    from foreshow.ui.setup.mcp.tools import accept

    accept(home_of(context, home), account, tools or (), yes)


def _how_to_start() -> tuple[str, str]:
    """Return this command's path, and the daemon's URL."""
    return str(Path(sys.argv[0]).absolute()), os.environ.get(
        "FORESHOW_URL", ""
    ).strip() or f"http://localhost:{DEFAULT_PORT}"
