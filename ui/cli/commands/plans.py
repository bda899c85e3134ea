"""Commands to propose, show and decide on plans. They read FORESHOW_URL and FORESHOW_TOKEN."""

import json
import os
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from foreshow.ui.cli.answers import parsed
from foreshow.ui.cli.options import DEFAULT_PORT, JsonOption, PlanId, print_json
from foreshow.ui.cli.output.progress import after, finish, finish_waiting, print_plan, tell

app = typer.Typer()


class Finding(StrEnum):
    done = "done"
    failed = "failed"


@app.command()
def login(
    sso: Annotated[bool, typer.Option("--sso", help="Get a token through the OpenID provider instead.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Print a one-time link that signs a browser in."""
    from foreshow.ui.cli import remote

    if sso:
        daemon = os.environ.get("FORESHOW_URL", "").strip().rstrip("/") or f"http://localhost:{DEFAULT_PORT}"
        link = {"url": f"{daemon}/terminal"}
        typer.echo("Open this page, sign in with your organisation, and copy the token that it gives:", err=True)
    else:
        link = remote.post("/v1/sign-in-links")
    print_json(link) if as_json else print(link["url"])


@app.command()
def propose(
    file: Annotated[Path, typer.Argument(help="The intent, as JSON or YAML; - for standard input.")],
    idempotency_key: Annotated[str | None, typer.Option(help="The same key gives the same plan again.")] = None,
    wait: Annotated[bool, typer.Option("--wait", help="Until the plan ends. The exit code says how.")] = False,
    timeout: Annotated[float | None, typer.Option(min=0, help="Wait for at most these seconds.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Propose an intent, and print its preview."""
    from urllib.parse import quote

    from foreshow.ui.cli import remote
    from foreshow.ui.cli.intent_file import read_intent

    if idempotency_key is not None and not idempotency_key.strip():
        raise typer.BadParameter("--idempotency-key is empty, so a second run would propose again. Give it a value.")
    key = given if (given := idempotency_key or "").isascii() else quote(given)
    plan = json.loads(remote.call("POST", "/v1/plans", read_intent(file), {"Idempotency-Key": key}))
    if wait or timeout is not None:
        finish_waiting(plan, timeout, as_json)
    finish(after(after(plan, "rehearsing"), "executing"), as_json, ("awaiting_approval", "held", "completed"))


@app.command()
def read(
    account: str,
    action: Annotated[str, typer.Argument(help="Such as mail.search.")],
    params: Annotated[str, typer.Argument(help="A JSON object.")] = "{}",
    _as_json: JsonOption = True,
) -> None:
    """Read from an account, as an agent does. Prints JSON."""
    from foreshow.contracts.base.json_input import read_json, unfenced
    from foreshow.ui.cli import remote

    given = read_json(unfenced(params).encode(errors="replace"))
    print_json(remote.post("/v1/reads", account=account, action=action, params=given))


@app.command()
def plans(
    status: Annotated[str | None, typer.Option(help="Only plans with this status.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="How many, newest first.")] = 100,
    as_json: JsonOption = False,
) -> None:
    """List plans."""
    from itertools import islice

    from foreshow.contracts.api import PlanSummary
    from foreshow.ui.cli import remote
    from foreshow.ui.cli.output import terminal

    found = list(islice(remote.every("/v1/plans", status=status), limit + 1))
    if as_json:
        return print_json({"items": found[:limit], "next": found[limit - 1]["id"] if found[limit:] else None})
    terminal.say(terminal.plan_rows([parsed(PlanSummary, each) for each in found[:limit]]))
    return terminal.say(["There are older plans: raise --limit."] if found[limit:] else [])


@app.command()
def show(
    plan_id: PlanId,
    everything: Annotated[bool, typer.Option("--all", help="List every effect and every line.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Show a plan's preview, or its receipt once it has run."""
    from foreshow.ui.cli import remote

    print_plan(remote.get(remote.path_of("plans", plan_id)), as_json, everything)


@app.command()
def approve(
    plan_ids: Annotated[list[str], typer.Argument(metavar="PLAN_ID...", help="Each plan's id, or its review link.")],
    digest: Annotated[str | None, typer.Option(help="Approve only if the plan has this digest.")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not show the preview and ask first.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Approve a plan, and wait for its receipt. Of several, only those with no warning are approved."""
    from foreshow.contracts.api import RehearsalView
    from foreshow.contracts.plan.plan import Notice
    from foreshow.contracts.preview import waits
    from foreshow.ui.cli import remote
    from foreshow.ui.wording.totals import consequence

    asks = not (yes or digest or as_json) and sys.stdin.isatty()
    if plan_ids[1:]:
        if digest is not None:
            raise typer.BadParameter("--digest is for one plan. Approve each on its own, or leave it out.")
        _approve_together(plan_ids, asks, as_json)
    path = remote.path_of("plans", plan_ids[0])
    plan = remote.get(path)
    if plan["status"] == "awaiting_approval" and asks:
        print_plan(plan, as_json=False)
        typer.confirm(f"\nApprove: {consequence(parsed(RehearsalView, plan['rehearsal']).would)}?", abort=True)
    # A plan's digest never changes, so the plan's id identifies the digest that was shown.
    shown = digest if digest is not None else (plan["rehearsal"] or {}).get("digest", "")
    plan = after(remote.post(f"{path}/approve", digest=shown), "executing")
    is_scheduled = waits.is_waiting(plan["status"], [parsed(Notice, each) for each in plan["problems"]])
    finish(plan, as_json, ["held"] if is_scheduled else ["completed", "awaiting_approval"])


def _approve_together(plan_ids: list[str], asks: bool, as_json: bool) -> None:
    from foreshow.ui.cli import remote
    from foreshow.ui.cli.output import terminal

    found = {plan["id"]: plan for plan in (remote.get(remote.path_of("plans", each)) for each in plan_ids)}
    if asks:
        for plan in found.values():
            print_plan(plan, as_json=False)
        typer.confirm("\nApprove all of these that have no warning?", abort=True)
    shown = [{"id": plan["id"], "digest": (plan["rehearsal"] or {}).get("digest", "")} for plan in found.values()]
    results = remote.post("/v1/approvals", plans=shown)["items"]
    for each in results:
        each["status"] = after(each, "executing")["status"]
    if as_json:
        print_json({"items": results})
    else:
        terminal.say(
            [
                f"{e['id']}: " + (f"approved, {e['status']}" if e["approved"] else f"left out. {e['detail']}")
                for e in results
            ]
        )
    is_well = all(each["approved"] and each["status"] in ("completed", "awaiting_approval", "held") for each in results)
    raise typer.Exit(0 if is_well else 1)


@app.command()
def reject(
    plan_id: PlanId,
    reason: Annotated[str, typer.Option(help="For the agent to read.")] = "",
    as_json: JsonOption = False,
) -> None:
    """Reject a plan."""
    print_plan(tell(plan_id, "reject", reason=reason), as_json)


@app.command()
def withdraw(plan_id: PlanId, as_json: JsonOption = False) -> None:
    """Withdraw a plan, as the agent that proposed it."""
    print_plan(tell(plan_id, "withdraw"), as_json)


@app.command()
def rehearse(plan_id: PlanId, as_json: JsonOption = False) -> None:
    """Rehearse an expired, stale or blocked plan again."""
    plan = after(after(tell(plan_id, "rehearse"), "rehearsing"), "executing")
    finish(plan, as_json, ("awaiting_approval", "held", "completed"))


@app.command()
def allow(plan_id: PlanId, as_json: JsonOption = False) -> None:
    """Allow a blocked plan's operation that has no preview. The plan still needs approval."""
    finish(after(tell(plan_id, "allow"), "rehearsing"), as_json, ("awaiting_approval",))


@app.command()
def resolve(
    plan_id: PlanId,
    outcome: Annotated[Finding, typer.Option(case_sensitive=False, help="Whether the request took effect.")],
    note: Annotated[str, typer.Option(help="How you know. It goes into the new receipt.")] = "",
    as_json: JsonOption = False,
) -> None:
    """Settle an unknown outcome. Nothing is sent."""
    print_plan(tell(plan_id, "resolve", outcome=outcome, note=note), as_json)
