"""Commands that add an account or a phone to foreshow.toml."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from foreshow.ui.cli.options import HomeOption, TrustHints, home_of, read_file


class _AnyAdapter(TyperGroup):
    """Accepts any adapter's name as a subcommand, including a plugin's."""

    def get_command(self, context: Any, name: str) -> Any:
        return super().get_command(context, name.strip().lower()) or super().get_command(context, "mail")


app = typer.Typer(cls=_AnyAdapter, help="Add an account, or a phone. A plugin's name works like `mail`.")

PreviewOnly = Annotated[
    bool | None, typer.Option("--preview-only/--no-preview-only", help="Rehearse plans, and never run one.")
]


@app.callback(invoke_without_command=True)
def _which(context: typer.Context, home: HomeOption = None) -> None:
    context.obj = home or context.obj
    if context.invoked_subcommand is None:
        from foreshow.adapters.kit.plugins import installed
        from foreshow.contracts.base.errors import Refusal

        kinds = ", ".join([*(each.name for each in installed()), "phone"])
        if not sys.stdin.isatty():
            raise Refusal("malformed", f"Say what to connect, such as `foreshow connect mail`. Choose from: {kinds}.")
        kind = typer.prompt(f"What to connect ({kinds})", "mail").strip().lower()
        if kind in ("google", "phone"):
            return google(context) if kind == "google" else phone(context)
        if kind == "mcp":
            return mcp(context)
        if kind == "microsoft":
            return microsoft(context)
        context.info_name = kind
        _account(context)
    return None


def _account(
    context: typer.Context,
    name: Annotated[str | None, typer.Option(help="The account's name. By default the adapter's.")] = None,
    pairs: Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="May be repeated.")] = None,
    secret: Annotated[
        list[str] | None, typer.Option(metavar="KEY", help="Ask for this secret, or read a line of standard input.")
    ] = None,
    provider: Annotated[str | None, typer.Option(help="For your own domain at a common one, such as fastmail.")] = None,
    preview_only: PreviewOnly = None,
    home: HomeOption = None,
) -> None:
    from foreshow.ui.setup import providers
    from foreshow.ui.setup.accounts import Connecting

    connecting = Connecting(home_of(context, home), context.info_name or "", name)
    connecting.take(pairs or (), secret or ())
    if connecting.is_at_microsoft(provider):
        print(providers.OUTLOOK.advice, file=sys.stderr)
        return microsoft(context, name=name or "microsoft", preview_only=preview_only, home=home)
    connecting.complete(provider)
    return connecting.finish(preview_only)


for _name, _what in {
    "mail": "a mailbox, by SMTP and IMAP",
    "caldav": "a calendar",
    "aws": "an AWS account",
    "stripe": "a Stripe account",
    "ucp": "a shop",
}.items():
    app.command(_name, help=f"Connect {_what}. On a terminal, it asks for what is missing.")(_account)


@app.command()
def mcp(
    context: typer.Context,
    command: Annotated[
        list[str] | None, typer.Argument(help="After `--`, the command that starts the server. Or its URL.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="The account's name, which its tools' names begin with.")] = None,
    url: Annotated[
        str | None, typer.Option(help="The server's URL. If it wants OAuth, you sign in with a browser.")
    ] = None,
    read: Annotated[
        list[str] | None, typer.Option(metavar="TOOL", help="A tool that needs no approval. May be repeated.")
    ] = None,
    trust_hints: TrustHints = False,
    pairs: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Such as env.MODE=fast. May be repeated.")
    ] = None,
    secret: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY", help="Ask for a secret, such as token or env.API_KEY, or read a line of standard input."
        ),
    ] = None,
    preview_only: PreviewOnly = None,
    home: HomeOption = None,
) -> None:
    """Put an MCP server behind the gate, and pin its tools."""
    from foreshow.ui.setup.mcp.connecting import Connecting

    connecting = Connecting(home_of(context, home), name)
    connecting.take(command or ([url] if url else []), pairs or (), secret or ())
    connecting.finish(read or (), trust_hints, preview_only)


@app.command()
def phone(
    context: typer.Context,
    name: Annotated[str | None, typer.Argument(help="The approver whose phone it is.")] = None,
    url: Annotated[str | None, typer.Option(help="The https address that the phone will open.")] = None,
    notify: Annotated[
        bool, typer.Option("--notify", help="Ask for an Apprise URL, or read it from standard input.")
    ] = False,
    home: HomeOption = None,
) -> None:
    """Review from a phone: an https address, a passkey by QR code, and notifications."""
    from foreshow.ui.setup import phone

    phone.connect(home_of(context, home), name, url, notify)


class Feature(StrEnum):
    mail = "mail"
    calendar = "calendar"
    filters = "filters"
    delete = "delete"


@app.command()
def google(
    context: typer.Context,
    client: Annotated[
        Path | None, typer.Option(help="The JSON file of your desktop OAuth client. Not needed to connect again.")
    ] = None,
    feature: Annotated[
        list[Feature] | None,
        typer.Option(case_sensitive=False, help="May be repeated. By default mail and calendar. `delete` is for good."),
    ] = None,
    name: Annotated[str, typer.Option(help="The account's name in foreshow.toml.")] = "google",
    preview_only: PreviewOnly = None,
    home: HomeOption = None,
) -> None:
    """Connect Gmail and Google Calendar, in a browser."""
    from foreshow.contracts.base.errors import Refusal
    from foreshow.ui.setup import time_zone
    from foreshow.ui.setup.config_file import AccountTable

    try:
        from foreshow.adapters.google.account import Settings
        from foreshow.ui.setup import google_consent
    except ImportError as error:
        raise Refusal("setup", f"Google: {error}") from None

    table = AccountTable(home_of(context, home), name, "google")
    known = table.checked(Settings, "endpoint_url", *(() if client else ("client_id", "client_secret")))
    if client:
        oauth = google_consent.Client.read(read_file(client, 1 << 20))
    elif known.get("client_id") and known.get("client_secret"):
        oauth = google_consent.Client(known["client_id"], known["client_secret"].get_secret_value())
    else:
        raise Refusal(
            "setup",
            "Give --client, the JSON file of a desktop OAuth client. The manual's Google page says how to make one.",
        )
    wanted = [each.value for each in Feature if each in (feature or (Feature.mail, Feature.calendar))]
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    token, granted = google_consent.ask(oauth, wanted, known.get("endpoint_url"), sys.stdout.isatty())
    limited = {} if preview_only is None else {"preview_only": preview_only or None}
    table.save(
        {"client_id": oauth.id, "access_token": None, **limited},
        {"client_secret": oauth.secret, "refresh_token": token},
    )
    time_zone.confirm(home_of(context, home))
    print(f"Connected the account {table.name!r} for: {', '.join(granted)}.")
    if left_out := [each.value for each in Feature if each.value not in wanted]:
        print(
            f"This grant does not cover {', '.join(left_out)}, even if an earlier one did. "
            "Name all that you need with --feature."
        )
    if withheld := [each for each in wanted if each not in granted]:
        print(f"Not granted: {', '.join(withheld)}. To add that, run the command again and tick every box.")


class MicrosoftFeature(StrEnum):
    mail = "mail"
    calendar = "calendar"
    filters = "filters"
    groups = "groups"


@app.command()
def microsoft(
    context: typer.Context,
    client_id: Annotated[
        str | None, typer.Option(help="Your app's ID. Without it, you are shown how to get one.")
    ] = None,
    tenant: Annotated[
        str | None, typer.Option(help="Your organization's ID or domain, if the app is only its own.")
    ] = None,
    mailbox: Annotated[str | None, typer.Option(help="A shared mailbox's address, in place of your own.")] = None,
    feature: Annotated[
        list[MicrosoftFeature] | None,
        typer.Option(case_sensitive=False, help="May be repeated. By default mail and calendar."),
    ] = None,
    device_code: Annotated[bool, typer.Option("--device-code", help="Sign in on another device.")] = False,
    name: Annotated[str, typer.Option(help="The account's name in foreshow.toml.")] = "microsoft",
    preview_only: PreviewOnly = None,
    home: HomeOption = None,
) -> None:
    """Connect Outlook's mail and calendar, at Microsoft 365 or Outlook.com."""
    from foreshow.ui.setup.microsoft import Wishes, connect

    features = [each.value for each in feature or ()]
    connect(home_of(context, home), Wishes(name, client_id, tenant, mailbox, features, device_code, preview_only))
