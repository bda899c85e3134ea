"""What one agent or person may reach. It holds for all of their tokens."""

from collections.abc import Iterable, Sequence
from operator import not_

from pydantic import Field

from foreshow.contracts.base.errors import FieldError, choices, malformed
from foreshow.contracts.base.model import Model
from foreshow.contracts.base.text import listing


class Grant(Model):
    accounts: tuple[str, ...] | None = Field(None, description="Null for every account, including any added later.")
    read_only: bool = False
    cut_off: bool = Field(False, description="Its tokens have been revoked. Its limits are kept for the next one.")
    owner: str | None = Field(None, description="The person whose agent it is.", exclude_if=not_)

    def opens(self, account: str) -> bool:
        return self.accounts is None or account.casefold() in map(str.casefold, self.accounts)

    def is_within(self, other: "Grant") -> bool:
        """Tell whether these limits allow nothing that the other's do not."""
        has_no_more = other.accounts is None or (self.accounts is not None and all(map(other.opens, self.accounts)))
        return has_no_more and (self.read_only or not other.read_only)

    def bar(self, agent: str, accounts: Iterable[str], to_change: bool) -> str | None:
        """Give the reason, if the agent may not use these accounts. It never names one that is closed."""
        if self.cut_off:
            return f"{agent} has been cut off."
        if (to_change and self.read_only) or not all(map(self.opens, accounts)):
            return f"{self.says(agent)} A person can change that on the Agents page."
        return None

    def says(self, agent: str, configured: Iterable[str] = ()) -> str:
        """Put the limits in a sentence. `configured` are the accounts to name if there is no limit on them."""
        if self.accounts is None:
            now = f" (now {listing(names, 20)})" if (names := [*configured]) else ""
            where = f"every account{now}"
        else:
            where = f"only the account{'s' if self.accounts[1:] else ''} {listing(self.accounts, 20)}"
        return f"{agent} can read {where}, and {'cannot' if self.read_only else 'can'} propose changes."


UNLIMITED = Grant()


def known_accounts(given: Sequence[str], configured: Sequence[str], field: str) -> tuple[str, ...]:
    """Give the accounts' names as they are configured. A misspelt one is refused."""
    known, wanted = {each.strip().casefold(): each.strip() for each in configured}, [each.strip() for each in given]
    for name in (each for each in wanted if each.casefold() not in known):
        message = f"no account is named {name!r} in foreshow.toml. {choices(name, configured)}"
        raise malformed(FieldError(field=field, message=message))
    return tuple(sorted({known[each.casefold()] for each in wanted}))
