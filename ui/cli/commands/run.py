"""The command that runs an AWS tool through the gate. It reads FORESHOW_URL and FORESHOW_TOKEN."""

import os
from typing import Annotated

import typer

app = typer.Typer()


@app.command(context_settings={"allow_interspersed_args": False})
def run(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND", help="Such as: aws s3 ls")],
    account: Annotated[str, typer.Option(help="The AWS account, as foreshow.toml names it.")],
    wait: Annotated[bool, typer.Option("--wait", help="Hold each write until its plan ends.")] = False,
) -> None:
    """Run the AWS CLI, or a program that uses an AWS SDK. Its reads are answered, and its writes become plans."""
    from foreshow.adapters.kit.errors import MissingExtra
    from foreshow.contracts.base.errors import Refusal

    if os.name != "posix":
        raise Refusal("setup", "`foreshow run` needs Linux or macOS. On Windows, use WSL.")
    try:
        from foreshow.ui.aws import runner
    except ImportError:
        raise Refusal("setup", f"To run AWS tools, {MissingExtra('aws')}") from None
    runner.run(command, account.strip(), wait)
