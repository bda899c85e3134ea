"""A prompt hook, by which an assistant's front end tells Foreshow what the person really said."""

import json
import os
import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from foreshow.ui.cli.options import DEFAULT_PORT, HomeOption, home_of

_LONGEST = 10_000  # characters, which always fit in the 64 KiB that a hook may send

app = typer.Typer(help="Lodge your prompts, so that plans are held against your own words.", no_args_is_help=True)


@app.command()
def config(
    context: typer.Context,
    agent: Annotated[str, typer.Option(help="The agent that your prompts go to.")] = "assistant",
    home: HomeOption = None,
) -> None:
    """Print the hook for Claude Code's settings. Its new secret replaces the agent's earlier one."""
    from urllib.parse import quote

    from foreshow.daemon import config
    from foreshow.daemon.identity.tokens import Access

    folder = home_of(context, home)
    with config.database(folder) as database:
        name, secret = Access(database).create_hook(agent)
    file = folder.path.absolute() / f"hook-{quote(name.casefold(), safe='')}.secret"
    file.touch(0o600)
    file.write_text(secret)
    url = os.environ.get("FORESHOW_URL", "").strip() or f"http://localhost:{DEFAULT_PORT}"
    command = shlex.join([str(Path(sys.argv[0]).absolute()), "hook", "lodge", "--secret-file", str(file), "--url", url])
    typer.echo(f"Add this to ~/.claude/settings.json. Keep {name} from reading {file}.", err=True)
    hook = {"type": "command", "command": command, "timeout": 10}
    print(json.dumps({"hooks": {"UserPromptSubmit": [{"hooks": [hook]}]}}, indent=2))


@app.command()
def lodge(
    secret_file: Annotated[Path, typer.Option(help="The file that `foreshow hook config` made.")],
    url: Annotated[str | None, typer.Option(help="The daemon's address.")] = None,
) -> None:
    """Lodge the `prompt` of the JSON object on standard input."""
    # An assistant adds a hook's standard output to the prompt, and drops the prompt if the exit code is 2.
    from foreshow.client.connection import Call, Connection
    from foreshow.contracts.base.errors import Refusal
    from foreshow.contracts.base.json_input import read_json

    given = read_json(sys.stdin.buffer.read())
    if not (isinstance(given, dict) and isinstance(given.get("prompt"), str)):
        raise Refusal("malformed", 'Standard input should be a JSON object with a "prompt". Nothing was lodged.')
    if not secret_file.is_file():
        raise Refusal("setup", f"There is no file {secret_file}. Run `foreshow hook config` again.")
    text = given["prompt"].strip()
    text = text if 0 < len(text) <= _LONGEST else f"{text[:_LONGEST]}…"
    body = json.dumps({"text": text}, ensure_ascii=False).encode()
    Connection.to(url, secret_file.read_text()).send(Call("POST", "/v1/prompts", body))
