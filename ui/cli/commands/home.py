"""Commands that work on a home folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from foreshow.ui.cli.options import (
    DEFAULT_PORT,
    AccountsOption,
    HomeOption,
    JsonOption,
    ReadOnlyOption,
    home_of,
    print_json,
)

if TYPE_CHECKING:
    from foreshow.daemon.identity.tokens import Access

app = typer.Typer()
token = typer.Typer(help="Create, list and revoke tokens.", no_args_is_help=True)
app.add_typer(token, name="token")

PortOption = Annotated[int, typer.Option(min=0, max=65535, help="On loopback. 0 takes any free port.")]


class Role(StrEnum):
    agent = "agent"
    approver = "approver"
    viewer = "viewer"


@app.command()
def demo(
    port: PortOption = 0,
    plugin: Annotated[str | None, typer.Option(help="Show this adapter's examples, on its own stand-in.")] = None,
) -> None:
    """Try it all on a made-up mailbox and cloud. Needs no account."""
    from foreshow.ui import demo

    demo.run(port, plugin)


@app.command()
def serve(context: typer.Context, port: PortOption = DEFAULT_PORT, home: HomeOption = None) -> None:
    """Run the daemon."""
    from foreshow.ui import foreground

    foreground.serve(home_of(context, home), port)


@app.command()
def doctor(context: typer.Context, home: HomeOption = None, as_json: JsonOption = False) -> None:
    """Sign in to each account, check the set-up, and say how well the credentials are protected."""
    from dataclasses import asdict

    from foreshow.contracts.base.safe_text import one_line
    from foreshow.ui.setup import doctor

    findings = []
    for each in doctor.examine(home_of(context, home)):
        findings.append(each)
        if not as_json:
            lines = [f"{each.level.upper():<8} {each.subject}", *(f"{'':9}{line}" for line in each.says)]
            print(*map(one_line, lines), sep="\n", flush=True)
    if as_json:
        print_json({"items": [*map(asdict, findings)]})
    raise typer.Exit(1 if any(each.level == "failed" for each in findings) else 0)


@app.command()
def key(context: typer.Context, home: HomeOption = None, as_json: JsonOption = False) -> None:
    """Print the public signing key as PEM, and after it any earlier ones."""
    from foreshow.daemon import config
    from foreshow.daemon.store import signing_key, standing
    from foreshow.receipts.keys import key_id

    folder = home_of(context, home)
    if not folder.key_file.exists():
        typer.echo(
            f"{folder.path} had no signing key. If you meant another home folder, name it with --home.", err=True
        )
    with config.database(folder) as database:
        public, pem = signing_key.key_of(folder, database).public_key(), "".join(database.read(standing.public_keys))
    print_json({"id": key_id(public), "pem": pem}) if as_json else print(pem, end="")


@token.command()
def create(
    context: typer.Context,
    name: Annotated[str, typer.Argument(help="The person or agent. All of a name's tokens count as one.")],
    role: Annotated[Role, typer.Option(case_sensitive=False)],
    accounts: AccountsOption = None,
    read_only: ReadOnlyOption = False,
    owner: Annotated[str | None, typer.Option(help="The person whose agent it is.")] = None,
    expires: Annotated[str | None, typer.Option(metavar="DURATION", help="How long it lasts, such as 90d.")] = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print a new token. It is shown only this once."""
    from foreshow.ui.setup import agent_token

    secret, reach = agent_token.create(
        home_of(context, home), name, accounts or (), read_only, role.value, owner, expires
    )
    if reach:
        typer.echo(reach, err=True)
    print_json({"token": secret}) if as_json else print(secret)


@token.command("list")
def list_tokens(context: typer.Context, home: HomeOption = None, as_json: JsonOption = False) -> None:
    """List tokens by their ids."""
    with _access(context, home) as access:
        tokens = access.tokens()
    rows = [
        f"{each.id}  {each.role:<8}  {each.created_at:%Y-%m-%d}  {each.name}"
        + (f"  expires {each.expires_at:%Y-%m-%d %H:%M} UTC" if each.expires_at else "")
        for each in tokens
    ]
    items = [each.model_dump(mode="json") for each in tokens]
    print_json({"items": items}) if as_json else print("\n".join(rows) or "No tokens.")


@token.command()
def revoke(
    context: typer.Context,
    name: Annotated[str, typer.Argument(help="A token's id; or a name, for all of its tokens.")],
    home: HomeOption = None,
) -> None:
    """Revoke tokens now, and end the browser sessions that came from them. An agent with none left is cut off."""
    with _access(context, home) as access:
        for each in (revoked := access.revoke(name)):
            print(f"Revoked {each.id} of {each.name}.")
        for agent in sorted({each.name for each in revoked if access.grant(each.name).cut_off}):
            print(f"{agent} has no token left, so any waiting or scheduled plans of its own are withdrawn.")
        for person in sorted({each.name for each in revoked} & access.passkey_holders()):
            print(f"{person} can still approve with a passkey. To end that too, use `foreshow passkey revoke`.")


@contextmanager
def _access(context: typer.Context, home: Path | None) -> Iterator["Access"]:
    from foreshow.daemon import config
    from foreshow.daemon.identity.tokens import Access

    with config.database(home_of(context, home)) as database:
        yield Access(database)
