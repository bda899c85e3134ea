"""Backups, the move to PostgreSQL, and a new key."""

from pathlib import Path
from typing import Annotated

import typer

from foreshow.ui.cli.options import HomeOption, home_of, read_secret

app = typer.Typer()


@app.command()
def backup(
    context: typer.Context, folder: Annotated[Path, typer.Argument(help="A new folder.")], home: HomeOption = None
) -> None:
    """Copy the database, the key, the config and the files that it names. The daemon can go on running."""
    from foreshow.ui.setup import upkeep

    for name in upkeep.back_up(home_of(context, home), folder.expanduser().absolute()):
        print(f"The config names {name}, which is not there. So the backup lacks it.")
    print(f"Backed up to {folder}. It holds the signing key and secrets, so keep it as safe as the home folder.")
    print("Secrets that the config takes from the environment or the keyring are not in it.")


@app.command()
def restore(
    context: typer.Context, folder: Annotated[Path, typer.Argument(help="From `backup`.")], home: HomeOption = None
) -> None:
    """Restore a backup into an empty home. Plans that were approved are held until approved again."""
    from foreshow.contracts.base.text import counted
    from foreshow.ui.setup import upkeep

    done = upkeep.restore(home_of(context, home), folder.expanduser())
    print(f"Restored. {done.database} has {counted(done.unfinished, 'unfinished plan')}.")
    if done.unfinished:
        print("An unfinished plan does not run until a person approves it anew.")
    for name in done.kept:
        print(f"This home's own {name} was kept. It differs from the backup's, which is not in use.")
    for name in done.lost:
        print(f"{name} is not there as it was, so the config now names the backup's copy of it.")
    print("Tokens and passkeys that were revoked after the backup work again: revoke them once more.")


@app.command()
def move_to_postgres(
    context: typer.Context,
    url: Annotated[str, typer.Argument(help="Of an empty database; - reads it from standard input.")],
    home: HomeOption = None,
) -> None:
    """Move all data from SQLite to PostgreSQL. Stop the daemon first."""
    from foreshow.ui.setup import upkeep

    upkeep.move(home_of(context, home), read_secret("The database's URL") if url == "-" else url)
    print("Moved, and foreshow.toml now names that database. Once all is well, delete foreshow.db.moved.")


@app.command()
def rotate_key(context: typer.Context, home: HomeOption = None) -> None:
    """Sign with a new key from now on. Stop the daemon first. Old receipts stay valid."""
    from foreshow.ui.setup import upkeep

    upkeep.rotate_key(folder := home_of(context, home))
    print(f"Rotated. Copy {folder.key_file} to any other replica, and give verifiers what `foreshow key` now prints.")
