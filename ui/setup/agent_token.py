"""Making an agent's token from the home folder, and saying what it can reach."""

from collections.abc import Sequence

from foreshow.contracts.base.safe_text import one_line
from foreshow.contracts.plan.grant import UNLIMITED, known_accounts
from foreshow.daemon import config
from foreshow.daemon.identity.tokens import Access
from foreshow.daemon.settings.home import Home


def create(home: Home, name: str, accounts: Sequence[str], read_only: bool) -> tuple[str, str]:
    """Give the token, and a few sentences on its reach."""
    name, configured = " ".join(name.split()), [*config.tables(home.config).get("accounts", {})]
    # Before there is a config, the names cannot be checked.
    accounts = known_accounts(accounts, configured if home.config.exists() else accounts, "--account")
    with config.database(home) as database:
        access = Access(database)
        has_others, before = any(e.name.casefold() == name.casefold() for e in access.tokens()), access.grant(name)
        token, grant = access.create_token(name, "agent", accounts, read_only), access.grant(name)
    said = [grant.says(name, configured)]
    if has_others and grant != before:
        said.append("That now holds for its earlier tokens too, and its plans outside those limits are withdrawn.")
    if grant == UNLIMITED:
        said.append("Reads need no approval. To limit it, use --account or --read-only, or the Agents page.")
    return token, one_line(" ".join(said))
