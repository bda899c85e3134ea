"""Making a token from the home folder, and saying what it can reach."""

from collections.abc import Sequence

from pydantic import Field

from foreshow.adapters.kit import Duration
from foreshow.contracts.base.json_input import validated
from foreshow.contracts.base.model import Model
from foreshow.contracts.base.safe_text import one_line
from foreshow.contracts.base.text import listing
from foreshow.contracts.plan.grant import UNLIMITED, known_accounts
from foreshow.daemon import config
from foreshow.daemon.identity.tokens import Access, Role
from foreshow.daemon.settings.home import Home


class _Expiry(Model):
    life: Duration = Field(alias="--expires")


def create(
    home: Home,
    name: str,
    accounts: Sequence[str],
    read_only: bool,
    role: Role = "agent",
    owner: str | None = None,
    expires: str | None = None,
) -> tuple[str, str]:
    """Give the token, and a few sentences on its reach."""
    life = None if expires is None else validated(_Expiry, {"--expires": expires}).life
    is_checked = accounts or role == "agent"  # a person can be given a token while the config is broken
    name, configured = " ".join(name.split()), [*config.tables(home.config).get("accounts", {})] if is_checked else []
    # Before there is a config, the names cannot be checked.
    accounts = known_accounts(accounts, configured if home.config.exists() else accounts, "--account")
    with config.database(home) as database:
        access = Access(database)
        has_others, before = any(e.name.casefold() == name.casefold() for e in access.tokens()), access.grant(name)
        token, grant = access.create_token(name, role, accounts, read_only, owner, life), access.grant(name)
        is_stranger = owner and grant.owner and not access.is_known(grant.owner)
    if role != "agent":
        return token, one_line(f"{name} sees only {listing(grant.accounts, 20)}.") if grant.accounts else ""
    said = [grant.says(name, configured)]
    if has_others and not before.is_within(grant):
        said.append("That now holds for its earlier tokens too, and its plans outside those limits are withdrawn.")
    if is_stranger:
        said.append(
            f"Nobody is named {grant.owner} yet. `not_by` leaves out only someone who approves under that name."
        )
    if UNLIMITED.is_within(grant):
        said.append("Reads need no approval. To limit it, use --account or --read-only, or the Agents page.")
    return token, one_line(" ".join(said))
