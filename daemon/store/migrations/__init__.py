"""Bringing a database up to this release's schema."""

from pathlib import Path

from sqlalchemy import Connection, inspect

from foreshow.contracts.errors import Refusal

HEAD = "0001"


def upgrade(connection: Connection) -> None:
    current = None
    if inspect(connection).has_table("alembic_version"):
        current = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
    if current == HEAD:
        return
    if current is not None and current > HEAD:
        raise Refusal("setup", "The database is from a newer release of Foreshow. Install that release.")
    from alembic import command, config  # slow to import, and needed once for each release

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    connection.exec_driver_sql("BEGIN IMMEDIATE")
    command.upgrade(settings, HEAD)
    connection.commit()
