"""Bringing a database up to this release's schema. The migrations are the only definition of the tables."""

from pathlib import Path

from foreshow.contracts.base.errors import Refusal
from foreshow.daemon.store.sql import Connection

HEAD = "0010"
NEWER = "The database is from a newer release of Foreshow, and was left as it is. Install that release."


def is_current(connection: Connection) -> bool:
    """Tell whether a database that has tables needs no upgrade. A newer one is refused."""
    current: str | None = connection.value("SELECT version_num FROM alembic_version")
    if current is not None and not (current.isdecimal() and len(current) == len(HEAD) and current <= HEAD):
        raise Refusal("setup", NEWER)
    return current == HEAD


def upgrade(dialect: str, connection: Connection, begin: str) -> None:
    """Run the missing migrations in one transaction."""
    # These are slow to import, and needed only once for each release.
    import sqlalchemy
    from alembic import command, config

    engine = sqlalchemy.create_engine(
        dialect, creator=lambda: connection.driver, poolclass=sqlalchemy.NullPool, isolation_level="AUTOCOMMIT"
    )
    try:
        with engine.begin() as wrapped:  # so that Alembic commits nothing itself
            settings = config.Config(attributes={"connection": wrapped})
            settings.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
            connection.run(begin)
            command.upgrade(settings, HEAD)
            connection.run("COMMIT")
    except sqlalchemy.exc.DBAPIError as error:
        raise error.orig or error from None
