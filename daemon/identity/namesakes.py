"""Noticing that a name and an address at the OpenID provider may be one person, who must not count twice."""

import re

from foreshow.contracts.base.errors import Refusal
from foreshow.contracts.plan.search import unaccented
from foreshow.daemon.store.standing import Standing


def require_distinct_name(now: Standing, name: str) -> None:
    """Refuse a new name for a token or an owner, if someone who signs in through the provider may be meant."""
    if " ".join(name.split()).casefold() in map(str.casefold, _people(now)):
        return
    if twin := next((now.roles[key][0] for key in now.members if _may_be(name, key)), None):
        remedy = f"If that is the same person, use the name {twin}. If not, choose a fuller name."
        raise Refusal("forbidden", f"{twin} signs in through the OpenID provider, and may be {name}. {remedy}")


def require_distinct_address(now: Standing, address: str) -> None:
    """Refuse a first sign-in, if the person may have a token or own an agent under another name."""
    for name in _people(now):
        if name.casefold() not in (address.casefold(), *now.members) and _may_be(name, address):
            same, other = (f'"{address}" = "{each}"' for each in (name, address))
            remedy = f"Ask an operator to add {same} to `names` in [sso], or {other} if you are someone else."
            raise Refusal(
                "forbidden", f"Foreshow already knows a {name}, and one person must not count twice. {remedy}"
            )


def _people(now: Standing) -> list[str]:
    owners = (each.owner for each in now.grants.values() if each.owner)
    return [*(name for name, role in now.roles.values() if role != "agent"), *owners]


def _may_be(name: str, address: str) -> bool:
    """Tell whether each word of a name is in an address, before its @."""
    own, theirs = (
        set(re.findall(r"[^\W_]+", unaccented(each.partition("@")[0].casefold()))) for each in (name, address)
    )
    return own <= theirs
