"""The command that explains a Terraform plan which something else will apply."""

import json
from pathlib import Path
from typing import Annotated

import typer

from foreshow.ui.cli.answers import parsed
from foreshow.ui.cli.options import JsonOption, print_json, read_file

app = typer.Typer()

_FORBIDDEN = 3


@app.command()
def explain(
    file: Annotated[Path, typer.Argument(help="The output of `tofu show -json PLANFILE`, or - for standard input.")],
    account: Annotated[str, typer.Option(help="An AWS account or a Terraform account, as foreshow.toml names it.")],
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown, for a pull request.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Print the consequences of a Terraform plan, and run nothing. Exits with 3 if the policy forbids it."""
    from foreshow.contracts.base import limits
    from foreshow.contracts.base.errors import Refusal
    from foreshow.contracts.plan.explanations import Explanation
    from foreshow.ui.cli import remote
    from foreshow.ui.cli.output import explanation, terminal

    raw, remedy = read_file(file, most := limits.BODY_BYTES * 3 // 4), "Give the output of `tofu show -json PLANFILE`."
    if len(raw) > most:
        raise Refusal("too_large", f"{file} is over {most >> 20} MiB. Plan a part of it, with -target.")
    if raw.startswith(b"PK"):
        raise Refusal("malformed", f"{file} is a saved plan, and not its JSON. {remedy}")
    try:
        text = raw.decode(json.detect_encoding(raw))
    except UnicodeDecodeError:
        raise Refusal("malformed", f"{file} is not UTF-8 text. {remedy}") from None
    answer = remote.post("/v1/explanations", account=account.strip(), plan=text)
    found = parsed(Explanation, answer)
    if as_json:
        print_json(answer)
    else:
        terminal.say(explanation.as_markdown(found) if markdown else explanation.as_text(found))
    raise typer.Exit(_FORBIDDEN if found.forbidden else 0)
