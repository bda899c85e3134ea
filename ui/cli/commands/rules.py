"""Listing, making and ending what binds or frees an agent."""

import sys
from typing import Annotated

import typer

from foreshow.ui.cli.answers import parsed
from foreshow.ui.cli.options import JsonOption, print_json

app = typer.Typer()


@app.command()
def rules(as_json: JsonOption = False) -> None:
    """List the rules, the policy's entries and the guards."""
    from foreshow.contracts.api import PolicyView
    from foreshow.contracts.plan.contract import Rule
    from foreshow.ui.cli import remote
    from foreshow.ui.cli.output import contract_lines, rule_lines, terminal

    page, policy = remote.get("/v1/rules"), remote.get("/v1/policy")
    if as_json:
        return print_json(page | {"policy": policy})
    lines = [*contract_lines.rules([parsed(Rule, each) for each in page["items"]])]
    return terminal.say([*lines, *rule_lines.entries(parsed(PolicyView, policy).items)] or ["No rules."])


@app.command()
def rule(
    words: Annotated[list[str], typer.Argument(metavar="TEXT", help="Such as 'let mail to colleagues run alone'.")],
    agent: Annotated[str | None, typer.Option(help="By default every agent, those made later too.")] = None,
    account: Annotated[str | None, typer.Option(help="By default every account.")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Make what was understood without asking.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Make a rule in English, with no plan at hand."""
    from foreshow.contracts.api import Added, Draft
    from foreshow.contracts.base.errors import Refusal
    from foreshow.contracts.base.safe_text import one_line
    from foreshow.ui.cli import remote
    from foreshow.ui.cli.output import rule_lines, terminal

    asked = {"text": " ".join(words), "agent": agent, "account": account}
    draft = parsed(Draft, remote.post("/v1/rule-drafts", **asked))
    print(*map(one_line, rule_lines.draft(draft)), sep="\n", file=sys.stderr if as_json else sys.stdout, flush=True)
    if not draft.read_back:
        raise Refusal("malformed", "Nothing was changed. Put it another way.")
    if not (yes or as_json) and sys.stdin.isatty():
        typer.confirm("Make this rule?", abort=True)
    elif not yes and (draft.frees or draft.not_understood or draft.would_block):
        raise Refusal("malformed", "Nothing was changed. Give --yes to make the rule above.")
    answer = remote.post("/v1/rules", **asked, draft=draft.id)
    added = parsed(Added, answer)
    ids = [*(each.id for each in added.rules), *(each.id for each in added.entries)]
    print_json(answer) if as_json else terminal.say([f"In force: {' '.join(ids)}"])


@app.command()
def lift(rule_id: Annotated[str, typer.Argument(metavar="RULE_ID")], as_json: JsonOption = False) -> None:
    """Lift a rule, or end an entry of the policy. That is written to the signed log."""
    from foreshow.ui.cli import remote
    from foreshow.ui.cli.output import terminal

    is_entry = rule_id.strip().startswith("entry_")
    path = f"{remote.path_of('policy', rule_id)}/end" if is_entry else f"{remote.path_of('rules', rule_id)}/lift"
    ended = remote.post(path)
    freed = [f"Rehearsed again without it: foreshow show {each}" for each in ended["freed"]]
    said = f"Ended “{ended['name']}”." if is_entry else f"Lifted: {ended['says']}"
    print_json(ended) if as_json else terminal.say([said, *freed])
