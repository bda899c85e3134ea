"""Commands for a plugin's author."""

from pathlib import Path
from typing import Annotated

import typer

from foreshow.ui.cli.options import JsonOption, print_json

app = typer.Typer(help="List, write and check adapters.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="The adapter's name, as in foreshow.toml.")]


@app.command("list")
def list_plugins(as_json: JsonOption = False) -> None:
    """List the installed adapters. It imports each, to see that it loads."""
    from foreshow.adapters.kit.plugins import Plugins, installed
    from foreshow.contracts.base.safe_text import one_line

    items, plugins = list[dict[str, object]](), Plugins()
    for entry in installed():
        item: dict[str, object] = {
            "name": entry.name,
            "package": entry.dist and f"{entry.dist.name} {entry.dist.version}",
        }
        try:
            items.append(item | {"contract": plugins.adapter(entry.name.lower()).contract, "problem": None})
        except LookupError as error:
            items.append(item | {"contract": None, "problem": str(error)})
    if as_json:
        return print_json({"items": items})
    for each in items:
        state = f"cannot be used: {each['problem']}" if each["problem"] else f"contract {each['contract']}"
        print(one_line(f"{each['name']!s:<12}  {each['package']!s:<28}  {state}"))
    return None


@app.command()
def new(name: Name) -> None:
    """Write the package ./NAME, with a stand-in and tests."""
    from foreshow.ui import scaffold

    folder = scaffold.write(Path(), name)
    print(f"Wrote ./{folder}. Next:\n\n  pip install -e ./{folder}\n  foreshow plugin check {folder}")
    print(f"  foreshow demo --plugin {folder}")


@app.command()
def check(
    name: Annotated[str, typer.Argument(help="An adapter's name, or the description file of an MCP server.")],
    command: Annotated[
        list[str] | None, typer.Argument(help="For a description: after `--`, the server's command.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Run the conformance kit on an installed adapter, or on a description file. Exits 1 if it finds a fault."""
    from foreshow import conformance
    from foreshow.contracts.base.errors import Refusal
    from foreshow.contracts.base.safe_text import visible

    try:
        if name.lower().endswith(".toml") or Path(name).is_file():
            from foreshow.conformance import descriptions

            report = descriptions.check(Path(name), command or ())
        else:
            report = conformance.check(name.strip().rstrip("/").removeprefix("./").lower())
    except LookupError as error:
        if isinstance(error, KeyError | IndexError):  # from the stand-in, whose author wants the traceback
            raise
        raise Refusal("setup", str(error)) from None
    findings = [each._asdict() | {"fix": each.fix} for each in report.findings]
    print_json(vars(report) | {"findings": findings}) if as_json else print(visible(str(report)))
    raise typer.Exit(bool(findings))
