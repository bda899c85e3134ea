"""Commands for the `aws` adapter. They need no daemon and no credentials."""

from enum import StrEnum
from typing import Annotated

import typer

from foreshow.ui.cli.options import JsonOption, print_json

app = typer.Typer(help="Set up AWS.", no_args_is_help=True)


class Purpose(StrEnum):
    preview = "preview"
    references = "index"  # `index` is a method of every string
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
    """Print a least-privilege IAM policy, for previewing, for the index of references, or for executing."""
    from foreshow.contracts.base.errors import Refusal

    if only and purpose == Purpose.references:
        raise Refusal("malformed", "The index policy takes no services: a call's dependents can be in any of them.")
    try:
        from foreshow.adapters.aws import permissions
        from foreshow.adapters.aws.references.policy import for_the_index

        printing = permissions.for_previews if purpose == Purpose.preview else permissions.for_executing
        print_json(for_the_index() if purpose == Purpose.references else printing(only or ()))
    except (ImportError, ValueError) as error:
        raise Refusal("malformed", str(error)) from None
