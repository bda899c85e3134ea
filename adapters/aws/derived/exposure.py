"""The `access` effects that a request's own values show: policies, public switches, open ranges and shares."""

import ipaddress
import re
from collections.abc import Iterable, Iterator
from typing import Any

from foreshow.adapters.aws import access
from foreshow.adapters.aws.derived.names import spelt
from foreshow.adapters.aws.derived.outcome import leaves
from foreshow.adapters.aws.derived.replies import Path
from foreshow.adapters.aws.model import policies
from foreshow.adapters.aws.model.change import Change
from foreshow.adapters.aws.model.step import Step
from foreshow.adapters.kit import brief

Leaf = tuple[Path, Any]

_PUBLIC = re.compile(r"\b(public|publicly|anonymous|unauthenticated)\b(?! (key|cidr|cert))")
_AGAINST = re.compile(r"\b(block|restrict|ignore|disable|deny|no)\b")
_TAKING = re.compile(r"\b(remove|removal|revoke|delete|deny|denied|(?<!cidr )block|blocked|exclude)\b")
_SHARING = re.compile(r"\b(account|principal|grantee|user|group|value|share|permission|acl|organization|registry)\b")
_ACCOUNT = re.compile(r"(?:arn:[\w-]+:[\w-]+:[\w-]*:)?(\d{12})(?::.*)?")
# Another account's resource gets nothing by being one of these.
_USED = re.compile(r"\b(layer|image|snapshot|certificate|kms|template|product|document|model)\b")
_ROLE = re.compile(r"\b(role|instance profile)( arn| name)?$")
_OPEN_WORDS = re.compile(
    r"internet-facing|public(-read.*)?|authenticated-read|.*/(AllUsers|AuthenticatedUsers).?", re.I
)


def show(step: Step, change: Change, old: Any, new: Any, shown: Any, is_taking: bool = False) -> set[Path]:
    """Add the `access` effects of going from `old` to `new`, and return the paths that they fully account for.

    `shown` is `new` without its secrets. `is_taking` if the call removes the values that it names.
    """
    was, documents = [*_policies(leaves(old))], [*_policies(leaves(new))]
    explained = {path for path, _ in documents}
    if was or documents:
        old_ones, named = ([each for _, each in side] for side in (was, documents))
        before, after = (named, []) if is_taking else (old_ones, named)
        is_identity = not any(grant.principal for each in (*before, *after) for grant in policies.grants(each))
        if access.compare(step, change, before, after, change.thing if is_identity else None):
            change.breaks = "maybe" if change.breaks == "nothing" else change.breaks
    held = {(path[-1:], str(value).lower()) for path, value in leaves(old)}
    actions = {str(value).lower() for path, value in leaves(shown) if spelt(path[-1]).endswith("action")}
    is_denying = bool(actions) and actions <= {"deny", "block", "drop"}
    for path, value in dict.fromkeys(leaves(shown)):
        name, is_new = spelt(" ".join(path)), (path[-1:], str(value).lower()) not in held
        takes = is_taking or is_denying or bool(_TAKING.search(name))
        said = f"{path[-1]} {'denies' if is_denying else 'loses' if takes else 'is set to'} {brief(str(value), 100)}"
        if (switch := public_switch(path, value)) is not None:
            explained.add(path)
            if is_new and switch:
                change.opens(f"Opens {change.thing} to the public: {path[-1]} is set to {value}.", "*", True)
            elif is_new and change.before:
                change.closes(f"Closes {change.thing} to the public: {path[-1]} is set to {value}.", "*")
        elif isinstance(value, str) and (is_new or takes) and (grantee := _grantee(step, name, value)):
            if takes:
                change.closes(f"Takes access to {change.thing} from {_who(grantee)}: {said}.", grantee)
            else:
                summary = f"Opens {change.thing} to {_who(grantee)}: {said}."
                change.opens(summary, grantee, grantee == "*", other_account=grantee != "*")
        elif isinstance(value, str) and value and is_new and not takes and _ROLE.search(name):
            change.opens(f"Lets {change.thing} act as {brief(value, 200)}.", change.thing.arn or change.thing.id)
    return explained


def _policies(found: Iterable[Leaf]) -> Iterator[tuple[Path, str | None]]:
    for path, value in found:
        if isinstance(value, str) and "Statement" in value and policies.grants(tidied := policies.tidy(value)):
            yield path, tidied


def public_switch(path: Path, value: Any) -> bool | None:
    """Whether a setting that turns public access on or off turns it on. None for any other setting."""
    name = spelt(" ".join(path[-2:] if path[-1] in ("Value", "Enabled") else path[-1:]))
    states = {"true": True, "enabled": True, "false": False, "disabled": False}
    if (is_on := states.get(str(value).lower())) is None or not _PUBLIC.search(name):
        return None
    return is_on != bool(_AGAINST.search(name))


def _grantee(step: Step, name: str, value: str) -> str | None:
    """Return whom a value lets in: `*` for anyone, or another account."""
    if re.search(r"\btag\b|\bdescription\b", name):
        return None
    is_unchecked = value.upper() == "NONE" and re.search(r"\b(auth|authorization|authentication) type$", name)
    is_shared = _SHARING.search(name)
    is_whom = re.search(r"\b(account|principal|grantee|user|group|value)( id| to add| to remove)*$", name)
    if is_unchecked or (is_whom and value.lower() in ("all", "*") and not re.search("parameter|filter", name)):
        return "*"
    if (_is_wide(value) and "destination" not in name) or (_OPEN_WORDS.fullmatch(value) and not name.endswith("name")):
        return "*"
    is_given_to = value.startswith("arn:") and (":iam::" in value or not _USED.search(name))
    found = _ACCOUNT.fullmatch(value) if is_shared or is_given_to else None
    return value if found and found[1] != step.world.source.account else None


def _is_wide(value: str) -> bool:
    try:
        network = ipaddress.ip_network(value, strict=False)
    except ValueError:
        return False
    return network.prefixlen <= 8 and (network.prefixlen < 7 or not network.is_private)


def _who(grantee: str) -> str:
    return "anyone" if grantee == "*" else f"another AWS account ({brief(grantee, 200)})"
