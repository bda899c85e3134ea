"""Helpers for commands that act on a plan, wait for it and print it."""

import sys
from collections.abc import Collection
from typing import Any

import typer

from foreshow.ui.cli.answers import parsed
from foreshow.ui.cli.options import print_json

# Exit codes of `propose --wait`: 10 to 14 never ran, 20 to 23 have a receipt, and 30 to 33 have not ended.
EXIT_CODES = {
    "completed": 0,
    **{"blocked": 10, "rejected": 11, "withdrawn": 12, "expired": 13, "stale": 14},
    **{"failed": 20, "diverged": 21, "stopped": 22, "unknown": 23},
    **{"rehearsing": 30, "awaiting_approval": 31, "held": 32, "executing": 33},
}


def tell(plan_id: str, verb: str, **body: object) -> Any:
    from foreshow.ui.cli import remote

    return remote.post(f"{remote.path_of('plans', plan_id)}/{verb}", **body)


def after(plan: Any, status: str) -> Any:
    from foreshow.client import ForeshowError
    from foreshow.contracts.base.safe_text import one_line
    from foreshow.ui.cli import remote

    said = None
    try:
        while plan["status"] == status:
            plan = remote.get(f"/v1/plans/{plan['id']}", wait=2)
            if plan["progress"] not in (None, said):
                print(one_line(said := plan["progress"]), file=sys.stderr, flush=True)
    except ForeshowError as error:
        done = "was approved, and may have run" if status == "executing" else "was proposed"
        raise ForeshowError(f"{error} The plan {done}: see `foreshow show {plan['id']}`.") from None
    return plan


def finish(plan: Any, as_json: bool, good: Collection[str]) -> None:
    print_plan(plan, as_json)
    raise typer.Exit(0 if plan["status"] in good else 1)


def finish_waiting(plan: Any, timeout: float | None, as_json: bool) -> None:
    from foreshow.client import Client, ForeshowError

    if not plan["final"]:
        print(f"Waiting for {plan['id']}. Review it at {plan['review_url']}", file=sys.stderr, flush=True)
    try:
        ended = Client().wait(plan["id"], timeout)
    except ForeshowError as error:
        raise ForeshowError(f"{error} The plan was proposed, and may run: see `foreshow show {plan['id']}`.") from None
    print_plan(ended.model_dump(mode="json", exclude_unset=True), as_json)
    raise typer.Exit(EXIT_CODES.get(ended.status, 1))


def print_plan(plan: Any, as_json: bool, everything: bool = False) -> None:
    if as_json:
        return print_json(plan)
    from foreshow.contracts.api import PlanView
    from foreshow.ui.cli import remote
    from foreshow.ui.cli.output import terminal

    def text(plan_id: str, digest: str) -> str:
        return remote.call("GET", f"/v1/plans/{plan_id}/bodies/{digest}").decode(errors="replace")

    shown, earlier = parsed(PlanView, plan), None
    if shown.supersedes and not (shown.corrects or shown.receipt):
        earlier = parsed(PlanView, remote.get(f"/v1/plans/{shown.supersedes}"))
    return terminal.say(terminal.plan_lines(shown, text, everything, earlier))
