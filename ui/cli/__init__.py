"""The `foreshow` command. Its modules import what they need when a command runs, so that help is instant."""

import sys
from typing import Annotated

import typer

from foreshow.ui.cli.commands import (
    agents,
    aws,
    connect,
    corrections,
    edits,
    explain,
    home,
    hook,
    mcp,
    oversight,
    passkeys,
    plans,
    plugins,
    policy,
    receipts,
    rules,
    run,
    upkeep,
)
from foreshow.ui.cli.options import HomeOption

app = typer.Typer(
    help="Rehearse what an agent wants to do, approve it, execute it once, and keep a signed receipt.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(home.app)
app.add_typer(plans.app)
app.add_typer(run.app)
app.add_typer(explain.app)
app.add_typer(corrections.app)
app.add_typer(rules.app)
app.add_typer(edits.app)
app.add_typer(oversight.app)
app.add_typer(agents.app)
app.add_typer(policy.app, name="policy")
app.add_typer(receipts.app)
app.add_typer(upkeep.app)
app.add_typer(mcp.app, name="mcp")
app.add_typer(hook.app, name="hook")
app.add_typer(connect.app, name="connect")
app.add_typer(passkeys.app, name="passkey")
app.add_typer(plugins.app, name="plugin")
app.add_typer(aws.app, name="aws")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("foreshow"))
        raise typer.Exit


@app.callback()
def _before(
    context: typer.Context,
    home: HomeOption = None,
    _version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    context.obj = home


def main() -> None:
    # Escape characters that the terminal cannot show, instead of failing.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="foreshow")
    except Exception as error:
        from foreshow.client import ForeshowError
        from foreshow.contracts.base.errors import Refusal
        from foreshow.contracts.base.safe_text import visible
        from foreshow.receipts.errors import Unsound

        if not isinstance(error, Refusal | ForeshowError | Unsound | OSError):
            raise
        sys.exit(f"{'Not sound' if isinstance(error, Unsound) else 'Error'}: {visible(str(error))}")
