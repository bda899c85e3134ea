"""What a derived preview cannot rule out. Clauses and the policy treat whatever it may hide as if it were there.

It goes by the words of the operation and of the settings that change, and errs towards hiding more.
"""

import re
from collections.abc import Collection, Iterable

from foreshow.adapters.aws.derived import iam, verbs
from foreshow.adapters.aws.derived.names import spelt
from foreshow.adapters.aws.derived.recipes import Recipe
from foreshow.adapters.aws.derived.replies import Path, members
from foreshow.adapters.kit import Kind, Unknown

EVERYTHING: tuple[Kind, ...] = ("message", "resource", "money", "access", "breakage")


def _any_of(listed: str) -> re.Pattern[str]:
    return re.compile(rf"\b({'|'.join(each.replace('_', ' ') for each in listed.split())})\b")


_GUARDING = (
    r"(?<!lifecycle\s)(?<!scaling\s)(?<!backup\s)(?<!retry\s)(?<!restart\s)(?<!update\s)policy\w* acl block "
    r"authoriz\w+ auth authenticat\w+ firewall waf restriction boundary guardrail mfa "
    r"allow\w* whitelist ip_set rule_group"
)
_OPENING = (
    r"permission grant\w* shar(e|ed|ing) public\w* access ingress cidr\w* principal trust\w* anonymous unauthenticated "
    r"security_group subnet vpc route gateway address ip internet scheme endpoint listener website cors visibility "
    r"network_(configuration|interface|type) peering connectivity identity_provider login member\w* invitation"
)
_GUARDS, _OPENS = _any_of(_GUARDING), _any_of(f"{_GUARDING} {_OPENING}")
_SERVES = _any_of("url method integration rule target origin subscription credential key user group role domain stage")
_REACHABLE = _any_of(r"endpoint url uri dns domain_name public\w* address hostname")
_DESTROYS = _any_of(
    r"lifecycle retention retain expir\w+ ttl time_to_live delete remove force purge replace\w* overwrite prune "
    r"(desired|target|min|max|new)\w*_(\w+_)?(size|capacity|count) num\w*_(\w+_)?(node|cluster|replica) node_count "
    r"instance_count replica_count"
)
_CONTACTS = _any_of("email phone sms invitation invite recipient contact")
# These only describe something. Nothing runs, or can be reached, until another call uses them.
_INERT = frozenset("alias backup configuration definition image revision snapshot template version".split())
_SETTINGS = frozenset(
    "attribute block config configuration control cors encryption lifecycle logging notification permission policy "
    "replication setting website".split()
)


def may_hide(recipe: Recipe, changed: Iterable[Path], has_policy: bool, is_blind: bool) -> tuple[Kind, ...]:
    """Return the kinds of effect that a call may have beyond those shown.

    `changed` are the settings that no effect accounts for. `has_policy` if the effects cover the policy that the call
    is about. `is_blind` if what it replaces could not be read.
    """
    says = recipe.says
    if verbs.runs_code(says):
        return EVERYTHING
    if says.deed in ("tag", "untag"):
        return ()
    name, is_taking = " ".join(says.noun), says.deed in ("delete", "halt", "unlink")
    is_inert = says.deed == "create" and says.noun[-1:] != () and says.noun[-1] in _INERT
    found = set(by_parameters(() if is_inert else changed))
    is_permission = iam.manages_permissions(recipe.service, recipe.operation) or says.verb in ("authorize", "grant")
    opens: object
    if is_taking:
        opens = _GUARDS.search(name) or (says.deed != "delete" and is_permission)
    else:
        is_served = says.deed in ("create", "link", "put") and _SERVES.search(name)
        opens = is_permission or _OPENS.search(name) or is_served
        opens = opens or (says.deed == "act" and says.verb not in verbs.OPERATING)
        opens = opens or (says.deed == "create" and not is_inert and _is_reachable(recipe))
    if (opens and not has_policy) or (is_blind and (opens or not is_taking)):
        found.add("access")
    is_setting = not recipe.is_whole and not _SETTINGS.isdisjoint(says.noun[-1:])
    if (says.deed == "delete" and not is_setting) or says.deed == "act" or (not is_taking and _DESTROYS.search(name)):
        found.add("resource")
    if says.verb == "start" and (says.deed == "create" or not (recipe.is_whole or recipe.setting)):
        found.add("resource")
    if says.verb in ("cancel", "close", "remove", "reset", "decrease", "replace", "leave"):
        found.add("resource")
    if says.deed == "create" and says.verb not in ("import", "start"):
        found -= {"resource", "breakage"} if is_inert else {"resource"}
    if (says.verb in ("send", "publish", "post", "invite") and not is_inert) or (
        not is_taking and _CONTACTS.search(name)
    ):
        found.add("message")
    return tuple(each for each in EVERYTHING if each in found)


def by_parameters(paths: Iterable[Path]) -> tuple[Kind, ...]:
    """Return the kinds of effect that setting these parameters may have."""
    names = " , ".join(spelt(" ".join(path)) for path in paths if not re.fullmatch("(?i)tags?", path[0]))
    found = {"message": _CONTACTS.search(names), "resource": _DESTROYS.search(names), "access": _OPENS.search(names)}
    return tuple(each for each in EVERYTHING if found.get(each, True))


def unknown(about: str, because: str, hides: Collection[str], is_confined: bool = True) -> Unknown:
    """Return the effect that stands for what was not seen.

    If it `is_confined`, the resources that it may hide are only what the targets hold or own.
    """
    return Unknown(
        summary=f"Not known: {about}. {because}",
        about=about,
        because=because,
        may_hide=tuple(each for each in EVERYTHING if each in hides),
        facts={"derived": True, "confined": is_confined},
    )


def _is_reachable(recipe: Recipe) -> bool:
    """Whether a new resource may have an address, and so be public unless it is told otherwise."""
    fields = recipe.resource[0].fields if recipe.is_whole and recipe.resource else {}
    names = [*fields, *(name for shape in fields.values() for name in members(shape))]
    return not fields or any(_REACHABLE.search(spelt(name)) or _OPENS.search(spelt(name)) for name in names)
