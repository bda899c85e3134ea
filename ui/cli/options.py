"""Options and arguments that several commands take."""

import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from foreshow.daemon.settings.home import Home

DEFAULT_PORT = 8470

HomeOption = Annotated[
    Path | None,
    typer.Option("--home", help="The folder with foreshow.toml, the database and the key. Or set FORESHOW_HOME."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
AccountsOption = Annotated[
    list[str] | None, typer.Option("--account", help="Limit it to this account. It can be repeated.")
]
ReadOnlyOption = Annotated[bool, typer.Option("--read-only", help="Let the agent read, but not propose.")]
TrustHints = Annotated[
    bool, typer.Option("--trust-hints", help="Let the tools that a server calls read-only run without approval.")
]
PlanId = Annotated[str, typer.Argument(metavar="PLAN_ID", help="A plan's id, or its review link.")]


def print_json(data: object) -> None:
    print(json.dumps(data, indent=2))


def read_file(path: Path, most: int = 2**31) -> bytes:
    """Read a file, or standard input for `-`. Reading stops a little past `most` bytes."""
    from foreshow.contracts.base.errors import Refusal

    try:
        with sys.stdin.buffer if str(path) == "-" else path.open("rb") as file:
            chunks: list[bytes] = []
            while len(chunks) << 20 <= most and (chunk := file.read(1 << 20)):
                chunks.append(chunk)
            return b"".join(chunks)
    except OSError as error:
        raise Refusal("not_found", f"{path} cannot be read: {error.strerror}. Check the path.") from None


def home_of(context: typer.Context, given: Path | None) -> "Home":
    from platformdirs import user_data_path

    from foreshow.daemon.settings.home import Home

    path = given or context.obj or os.environ.get("FORESHOW_HOME", "").strip() or user_data_path("foreshow", False)
    return Home(Path(path).expanduser())


def read_secret(question: str) -> str:
    """Prompt for a secret without echoing it. With no terminal, read one line of standard input."""
    from foreshow.contracts.base.errors import Refusal

    secret = typer.prompt(question, hide_input=True) if sys.stdin.isatty() else sys.stdin.readline()
    if not (secret := secret.removeprefix("\ufeff").strip("\r\n")):
        raise Refusal("malformed", f"{question} is empty. Give it on a line of standard input.")
    return str(secret)
