"""Editing a plan, and asking its agent to revise it."""

from typing import Annotated

import typer

from foreshow.ui.cli.answers import parsed
from foreshow.ui.cli.options import JsonOption, PlanId, print_json
from foreshow.ui.cli.output.progress import after, finish, tell

app = typer.Typer()


@app.command()
def edit(
    plan_id: PlanId,
    changes: Annotated[
        list[str] | None, typer.Argument(metavar="NAME=VALUE", help="A list or an object is JSON. NAME= removes one.")
    ] = None,
    step: Annotated[str, typer.Option(help="The step's id, if the plan has several.")] = "",
    remedy: Annotated[int | None, typer.Option(min=1, help="Apply the remedy with this number instead.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Change a step's parameters, and see the new preview. With no change, list the parameters and the remedies."""
    from foreshow.contracts.plan.edits import Editable
    from foreshow.ui.cli import remote
    from foreshow.ui.cli.output import edit_lines, terminal

    if bad := next((each for each in changes or () if "=" not in each), None):
        raise typer.BadParameter(f"{bad!r} should be NAME=VALUE, such as subject='Lunch on Friday'.")
    if changes and remedy:
        raise typer.BadParameter("Give either changes or --remedy, and then edit the new plan.")
    if changes:
        params = {name.strip(): value or None for name, _, value in (each.partition("=") for each in changes)}
        if len(params) < len(changes):
            raise typer.BadParameter(
                "A name is given twice. Give it once, as in cc='kim@acme.example, raj@acme.example'."
            )
        successor = tell(plan_id, "edit", step=step, params=params)
    else:
        found = remote.get(f"{remote.path_of('plans', plan_id)}/edit")
        if remedy is None:
            return print_json(found) if as_json else terminal.say(edit_lines.editable(parsed(Editable, found)))
        if remedy > len(found["remedies"]):
            raise typer.BadParameter(f"The plan has no remedy {remedy}. `foreshow edit {plan_id}` lists them.")
        chosen = found["remedies"][remedy - 1]
        change = chosen["change"]
        successor = tell(plan_id, "edit", **change) if change else tell(plan_id, "clauses", clauses=[chosen["clause"]])
    return finish(after(successor, "rehearsing"), as_json, ("awaiting_approval",))


@app.command()
def revise(
    plan_id: PlanId,
    words: Annotated[list[str], typer.Argument(metavar="TEXT", help="Such as 'make it shorter'.")],
    as_json: JsonOption = False,
) -> None:
    """Send a plan back to its agent, with what you want changed."""
    finish(tell(plan_id, "revise", text=" ".join(words)), as_json, ("blocked",))
