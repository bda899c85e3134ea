"""Halting, guards, incidents and the record."""

from enum import StrEnum
from typing import Annotated, Any

import typer

from foreshow.ui.cli.answers import parsed
from foreshow.ui.cli.options import JsonOption, print_json

app = typer.Typer()
guard = typer.Typer(help="Declare and end guarded states.", no_args_is_help=True)
app.add_typer(guard, name="guard")


class State(StrEnum):
    freeze = "freeze"
    maintenance = "maintenance"
    incident = "incident"
    override = "override"


@app.command()
def halt(reason: Annotated[str, typer.Option(help="For whoever resumes.")] = "", as_json: JsonOption = False) -> None:
    """Stop all execution before its next send, until a person resumes it."""
    from foreshow.ui.cli import remote
    from foreshow.ui.cli.output import terminal

    halted = remote.post("/v1/halt", reason=reason)
    said = f"Halted by {halted['by']}. Nothing more is sent until the halt is ended with `foreshow resume`."
    print_json(halted) if as_json else terminal.say([said])


@app.command()
def resume(as_json: JsonOption = False) -> None:
    """End a halt. Held plans are rechecked, and continue."""
    from foreshow.ui.cli import remote

    _print_standing(remote.post("/v1/resume"), as_json)


@app.command()
def status(as_json: JsonOption = False) -> None:
    """Show the current halt, policy, guards and open incidents."""
    from foreshow.ui.cli import remote

    _print_standing(remote.get("/v1/status"), as_json)


@guard.command()
def start(
    name: str,
    state: Annotated[State, typer.Option(case_sensitive=False)] = State.freeze,
    account: Annotated[list[str] | None, typer.Option(help="By default all. It can be repeated.")] = None,
    target: Annotated[
        list[str] | None, typer.Option(help="A name or id, with * for any text. It can be repeated.")
    ] = None,
    tag: Annotated[str | None, typer.Option(help="Only what has this tag, as KEY=VALUE.")] = None,
    until: Annotated[str | None, typer.Option(help="A date or a time. By default until it is ended.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Block plans on these accounts, or near these resources."""
    from foreshow.ui.cli import remote

    given = {"name": name, "state": state, "accounts": account or None, "targets": target or None}
    _print_standing(remote.post("/v1/guards", **given, tag=tag, until=until), as_json)


@guard.command()
def end(name: str, as_json: JsonOption = False) -> None:
    """End a guarded state that `foreshow guard start` declared."""
    from urllib.parse import quote

    from foreshow.ui.cli import remote

    _print_standing(remote.post(f"/v1/guards/{quote(name.strip() or '-', safe='')}/end"), as_json)


@app.command()
def incidents(as_json: JsonOption = False) -> None:
    """List incidents, each with what was rehearsed and what was observed."""
    from foreshow.contracts.plan.verdict import Incident
    from foreshow.ui.cli import remote
    from foreshow.ui.cli.output import oversight_lines, terminal

    page = remote.get("/v1/incidents")
    print_json(page) if as_json else terminal.say(
        oversight_lines.incidents([parsed(Incident, each) for each in page["items"]])
    )


@app.command()
def close(
    incident_id: Annotated[str, typer.Argument(metavar="INCIDENT_ID")],
    note: Annotated[str, typer.Option(help="What you found. It goes into the signed log.")] = "",
    as_json: JsonOption = False,
) -> None:
    """Close an incident. The plans that it held are rechecked, and continue."""
    from foreshow.ui.cli import remote

    closed = remote.post(f"{remote.path_of('incidents', incident_id)}/close", note=note)
    print_json(closed) if as_json else print(f"Closed {closed['id']}.")


@app.command()
def record(as_json: JsonOption = False) -> None:
    """Show how often results have matched their previews, and the envelopes on offer."""
    from foreshow.contracts.api import Accuracy
    from foreshow.ui.cli import remote
    from foreshow.ui.cli.output import oversight_lines, terminal

    found = remote.get("/v1/record")
    print_json(found) if as_json else terminal.say(oversight_lines.record(parsed(Accuracy, found)))


def _print_standing(standing: Any, as_json: bool) -> None:
    from foreshow.contracts.api import Standing
    from foreshow.ui.cli.output import oversight_lines, terminal

    print_json(standing) if as_json else terminal.say(oversight_lines.standing(parsed(Standing, standing)))
