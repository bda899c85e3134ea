"""Commands to invite, list and revoke passkeys. They need access to the home folder, so a token is not enough."""

import sys
from typing import Annotated

import typer

from foreshow.ui.cli.options import HomeOption, JsonOption, home_of, print_json

app = typer.Typer(help="Invite, list and revoke approvers' passkeys.", no_args_is_help=True)


@app.command()
def invite(
    context: typer.Context,
    name: Annotated[str, typer.Argument(help="The approver.")],
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print a link that enrols one passkey, within 15 minutes."""
    from foreshow.ui.setup import home_store, phone

    link = home_store.invitation(home_of(context, home), name)
    if as_json:
        return print_json({"url": link})
    print("Open this on the device that will hold the passkey, and keep it from your agent:", file=sys.stderr)
    return phone.show_link(link) if link.startswith("https") else print(link)


@app.command("list")
def list_passkeys(context: typer.Context, home: HomeOption = None, as_json: JsonOption = False) -> None:
    """List passkeys. With --json, it is the file that `verify --approvers` takes."""
    from foreshow.contracts.base.safe_text import one_line
    from foreshow.contracts.plan.passkeys import Pinned
    from foreshow.ui.setup import home_store

    with home_store.passkeys(home_of(context, home)) as passkeys:
        every = passkeys.every()
    if as_json:
        return print_json(Pinned(format=1, items=tuple(e for e in every if not e.rests_on)).model_dump(mode="json"))
    rows = [
        f"{each.id[:12]}  {each.enrolled_at:%Y-%m-%d}  {each.approver}: {each.label}, for {each.origin}"
        + (" (only signs in)" if each.rests_on else "")
        + (" (revoked)" if each.revoked_at else "")
        for each in every
    ]
    return print("\n".join(map(one_line, rows)) or "No passkeys.")


@app.command(context_settings={"ignore_unknown_options": True})  # an id can start with a dash
def revoke(
    context: typer.Context,
    name: Annotated[str, typer.Argument(help="A passkey's id; or a name, for all of its passkeys.")],
    home: HomeOption = None,
) -> None:
    """Revoke passkeys now, and end the browser sessions that came from them."""
    from foreshow.ui.setup import home_store

    with home_store.passkeys(home_of(context, home)) as passkeys:
        for each in passkeys.revoke(name):
            print(f"Revoked {each.id[:12]} of {each.approver}.")
