"""Commands for the `aws` adapter. They need no daemon and no credentials."""

from enum import StrEnum
from typing import Annotated

import typer

from foreshow.ui.cli.options import JsonOption, print_json

app = typer.Typer(help="Set up AWS.", no_args_is_help=True)


class Purpose(StrEnum):
    preview = "preview"
    execute = "execute"


@app.command()
def policy(
    purpose: Annotated[Purpose, typer.Argument(case_sensitive=False)],
    only: Annotated[
        list[str] | None,
        typer.Argument(help="Such as sqs s3:DeleteBucket: what to execute, or whose derived previews to allow."),
    ] = None,
    _as_json: JsonOption = True,
) -> None:
    """Print a least-privilege IAM policy, for previewing or for executing."""
    from foreshow.contracts.base.errors import Refusal

    try:
        from foreshow.adapters.aws import permissions

        print_json(
            permissions.for_previews(only or ())
            if purpose == Purpose.preview
            else permissions.for_executing(only or ())
        )
    except (ImportError, ValueError) as error:
        raise Refusal("malformed", str(error)) from None
