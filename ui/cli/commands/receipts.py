"""Receipts and the signed log. `verify` and `log audit` need no daemon and no home folder."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from foreshow.ui.cli.answers import parsed
from foreshow.ui.cli.options import JsonOption, print_json, read_file

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

app = typer.Typer()
log = typer.Typer(help="Keep checkpoints of the signed log, and audit it against them.", no_args_is_help=True)
app.add_typer(log, name="log")

_KEY_HELP = "The trusted public key from `foreshow key`: a PEM file, or the PEM itself."
KeyOption = Annotated[str, typer.Option("--key", metavar="PEM", help=_KEY_HELP)]


@app.command()
def receipts(
    mode: Annotated[str | None, typer.Option(help="Only this mode. `live` includes `unverified`.")] = None,
    as_json: JsonOption = False,
) -> None:
    """List receipts, with each step's mode."""
    from foreshow.contracts.api import ReceiptSummary
    from foreshow.ui.cli import remote
    from foreshow.ui.cli.output import terminal

    found = list(remote.every("/v1/receipts", mode=mode))
    if as_json:
        return print_json({"items": found, "next": None})
    return terminal.say(terminal.receipt_rows([parsed(ReceiptSummary, each) for each in found]))


@app.command()
def receipt(
    given: Annotated[str, typer.Argument(metavar="ID", help="A receipt's id, or a plan's for its newest.")],
    _as_json: JsonOption = True,
) -> None:
    """Print the file that `verify` takes."""
    from foreshow.contracts.base.errors import Refusal
    from foreshow.ui.cli import remote

    if "plan_" in given.lower():
        plan = remote.get(remote.path_of("plans", given))
        if plan["receipt"] is None:
            raise Refusal("not_found", f"The plan has no receipt: its status is {plan['status']}.")
        given = plan["receipt"]["id"]
    print_json(remote.get(remote.path_of("receipts", given)))


@app.command()
def verify(
    file: Annotated[Path, typer.Argument(metavar="RECEIPT")],
    key: KeyOption,
    approvers: Annotated[
        Path | None, typer.Option(help="From `passkey list --json`. Each approval must be by one of these passkeys.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Check a receipt offline. Exits 0 if sound, 1 if not."""
    from foreshow.contracts.api import ReceiptView
    from foreshow.contracts.base.json_input import read_json, validated
    from foreshow.contracts.plan.passkeys import Pinned
    from foreshow.receipts.passkeys import check_approvals
    from foreshow.receipts.verify import verify
    from foreshow.ui.cli.output import terminal

    sound = verify(read_file(file), *_keys(key))
    if approvers:
        check_approvals(sound, validated(Pinned, read_json(read_file(approvers, 1 << 24)), "approvers"))
    if as_json:
        return print_json(sound.model_dump(mode="json"))
    terminal.say(["Sound: signed by this key, and included in its log."])
    if approvers:
        terminal.say(["Each approval was signed by a pinned passkey, for this very plan."])
    elif any(each.passkey for each in sound.approvals):
        terminal.say(["Its passkeys were not checked. Pin them with --approvers."])
    terminal.say([f"Plan {sound.plan}: {sound.status}"])
    terminal.say(terminal.receipt_lines(ReceiptView.of(sound)))
    return terminal.say([f"Proposed by {sound.proposed_by}"])


@log.command()
def checkpoint(
    since: Annotated[Path | None, typer.Option(help="An earlier checkpoint that this one must extend.")] = None,
    key: Annotated[str, typer.Option("--key", metavar="PEM", help=f"With --since. {_KEY_HELP}")] = "",
    as_json: JsonOption = False,
) -> None:
    """Print the newest checkpoint, to keep elsewhere."""
    from foreshow.receipts import merkle
    from foreshow.receipts.checkpoint import open_checkpoint
    from foreshow.receipts.keys import from_base64
    from foreshow.ui.cli import remote

    if since and not key:
        raise typer.BadParameter("--since needs --key.")
    old = open_checkpoint(_note(since), *_keys(key)) if since else None
    head = remote.get("/v1/log/checkpoint", since=old.size if old else None)
    if old and old.size:
        new = open_checkpoint(head["checkpoint"], *_keys(key))
        merkle.check_consistency(old.size, new.size, old.root, new.root, [*map(from_base64, head["proof"])])
    # As bytes: a signed note is UTF-8 whatever the terminal's encoding.
    print_json(head) if as_json else typer.echo(head["checkpoint"].encode(), nl=False)


@log.command()
def export(_as_json: JsonOption = True) -> None:
    """Print the whole log, an entry to a line."""
    for line in _served_entries():
        typer.echo(line)


@log.command()
def audit(
    kept: Annotated[Path, typer.Option("--checkpoint", help="A checkpoint that was kept elsewhere.")],
    key: KeyOption,
    file: Annotated[Path | None, typer.Argument(help="From `log export`. By default the daemon's own log.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Find an edited, dropped or reordered entry. Exits 0 if sound, 1 if not."""
    from foreshow.contracts.base.text import counted
    from foreshow.receipts.verify import audit

    size = audit(_saved_entries(file) if file else _served_entries(), _note(kept), *_keys(key))
    sentence = f"Sound: {counted(size, 'entry', 'entries')}, in agreement with the checkpoint."
    print_json({"entries": size}) if as_json else print(sentence)


def _served_entries() -> Iterator[bytes]:
    from foreshow.ui.cli import remote

    return (json.dumps(entry).encode() for entry in remote.every("/v1/log"))


def _saved_entries(file: Path) -> Iterator[bytes]:
    with file.open("rb") as start:
        encoding = json.detect_encoding(start.read(4))
    with file.open(encoding=encoding, errors="replace") as lines:
        yield from (line.encode() for line in lines if line.strip())


def _text(path: Path) -> str:
    raw = read_file(path)
    return raw.decode(json.detect_encoding(raw), "replace")


def _note(path: Path) -> str:
    return re.sub(r"[ \t\r]*\n", "\n", _text(path).strip() + "\n")


def _keys(given: str) -> list["Ed25519PublicKey"]:
    from foreshow.receipts.keys import read_all

    pem = given if "-----BEGIN" in given else _text(Path(given))
    return read_all("\n".join(line.strip() for line in pem.splitlines() if line.strip()))
