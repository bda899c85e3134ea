"""What a derived preview cannot rule out. Clauses and the policy treat whatever it may hide as if it were there.

It goes by the words of the operation and of the settings that change, and errs towards hiding more.
"""

import re
from collections.abc import Collection, Iterable

from foreshow.adapters.aws.derived import iam, verbs
from foreshow.adapters.aws.derived.names import spelt
from foreshow.adapters.aws.derived.outcome import leaves
from foreshow.adapters.aws.derived.recipes import Recipe
from foreshow.adapters.aws.derived.replies import Path, members
from foreshow.adapters.aws.model.fields import Fields
from foreshow.adapters.kit import Kind, Unknown

EVERYTHING: tuple[Kind, ...] = ("message", "resource", "money", "access", "breakage")


def _any_of(listed: str) -> re.Pattern[str]:
    return re.compile(rf"\b({'|'.join(each.replace('_', ' ') for each in listed.split())})\b")


_GUARDING = (
    r"(?<!lifecycle\s)(?<!scaling\s)(?<!backup\s)(?<!retry\s)(?<!restart\s)(?<!update\s)policy\w* acl block "
    r"authoriz\w+ auth authenticat\w+ firewall waf restriction boundary guardrail mfa "
    r"allow\w* whitelist ip_set rule_group http_token"
)
_OPENING = (
    r"permission grant\w* shar(e|ed|ing) public\w* access ingress cidr\w* principal trust\w* anonymous unauthenticated "
    r"security_group subnet vpc route gateway address ip internet scheme endpoint listener website cors visibility "
    r"network_(configuration|interface|type) peering connectivity identity_provider login member\w* invitation "
    r"execute_command"
)
_GUARDS, _OPENS = _any_of(_GUARDING), _any_of(f"{_GUARDING} {_OPENING}")
_SERVES = _any_of("url method integration rule target origin subscription credential key user group role domain stage")
_REACHABLE = _any_of(r"endpoint url uri dns domain_name public\w* address hostname")
_DESTROYS = _any_of(
    r"lifecycle retention retain expir\w+ ttl time_to_live delete remove force purge replace\w* overwrite prune "
    r"(desired|target|min|max|new)\w*_(\w+_)?(size|capacity|count) num\w*_(\w+_)?(node|cluster|replica) node_count "
    r"instance_count replica_count lifetime"
)
_OVERWRITES = _any_of("overwrite force replace replication_configuration deployment")
# A value that orders a deletion, as in `{"Action": "DELETE"}`. Auto Scaling terminates what is marked unhealthy.
_ORDER = re.compile(r"(?i)(delete|remove|terminate|destroy|overwrite|replace|unhealthy)(_\w+)?")
# These set up or set off work that AWS does later or elsewhere, with rights of its own.
_SETS_OFF = re.compile(
    r"scheduler:(Create|Update)Schedule$|cloudcontrol:(Create|Update|Delete)|events:(PutEvents|PutTargets|StartReplay)"
    r"|ssm:(Create|Update|Start)Association|ssm:(RegisterTa|UpdateMaintenanceWindowTa)|emr:AddJobFlowSteps"
    r"|cloudwatch:SetAlarmState|glue:(Create|Update|Start)Trigger|pipes:(Create|Update|Start)"
    r"|iot:(Create|Replace)TopicRule|config:PutRemediationConf|budgets:(Create|Update)BudgetAction"
)
_ACTION = re.compile(r"arn:[\w-]+:(automate:|scheduler:::|swf:.*:action/)")  # such as an alarm's, to stop a machine
_PROGRAM = re.compile(r"\b(user data|script|buildspec|bootstrap action|template (body|url))\b|^body\b")
_TAKES_EFFECT = _any_of("default activate active reboot policy account launch_template replication lifecycle")
_CONTACTS = _any_of("email phone sms invitation invite recipient contact")
# These only describe something. Nothing runs, or can be reached, until another call uses them.
_INERT = frozenset("alias backup configuration definition image revision snapshot template version".split())
_SETTINGS = frozenset(
    "attribute block config configuration control cors encryption lifecycle logging notification permission policy "
    "replication setting website".split()
)


def does_anything(recipe: Recipe, params: Fields, changed: Collection[Path]) -> bool:
    """Whether a call runs code or a template, or arranges for AWS to act, and so is not confined to its target."""
    if verbs.runs_code(recipe.says) or _SETS_OFF.match(f"{recipe.service}:{recipe.operation}"):
        return True
    has_action = any(isinstance(value, str) and _ACTION.match(value) for _, value in leaves(params))
    names = () if _is_inert(recipe, changed) else (spelt(" ".join(path)) for path in changed)
    return has_action or any(map(_PROGRAM.search, names))


def orders(params: Fields) -> set[Path]:
    """Return the values that order a deletion, each as a setting of that name."""
    texts = ((path, value) for path, value in leaves(params) if (path[-1], value) != ("op", "replace"))
    return {(*path, "Delete") for path, value in texts if isinstance(value, str) and _ORDER.fullmatch(value)}


def may_hide(recipe: Recipe, changed: Collection[Path], has_policy: bool, is_blind: bool) -> tuple[Kind, ...]:
    """Return the kinds of effect that a call may have beyond those shown.

    `changed` are the settings that no effect accounts for. `has_policy` if the effects cover the policy that the call
    is about. `is_blind` if what it replaces could not be read.
    """
    says = recipe.says
    if verbs.runs_code(says):
        return EVERYTHING
    if says.deed in ("tag", "untag"):
        return ()
    name, is_taking = " ".join(says.phrase), says.deed in ("delete", "halt", "unlink")
    is_inert = _is_inert(recipe, changed)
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
    if (
        (opens and not has_policy)
        or re.search("waf|firewall|fms", recipe.service)
        or (is_blind and (opens or not is_taking))
    ):
        found.add("access")
    is_setting = not recipe.is_whole and not _SETTINGS.isdisjoint(says.noun[-1:])
    if (says.deed == "delete" and not is_setting) or says.deed == "act" or (not is_taking and _DESTROYS.search(name)):
        found.add("resource")
    if says.verb == "start" and (says.deed == "create" or not (recipe.is_whole or recipe.setting)):
        found.add("resource")
    if says.verb in ("abort", "cancel", "close", "remove", "reset", "decrease", "rename", "replace", "leave"):
        found.add("resource")
    if (says.deed == "halt" and not recipe.own) or (says.deed in ("put", "update") and name in ("item", "record")):
        found.add("resource")  # a service that is turned off may drop its data, and no read shows what an item held
    if says.deed == "create" and _OVERWRITES.search(" , ".join((name, *(spelt(path[0]) for path in changed)))):
        found.add("resource")
    elif says.deed == "create" and says.verb not in ("import", "start"):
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


def _is_inert(recipe: Recipe, changed: Iterable[Path]) -> bool:
    says = recipe.says
    names = " , ".join((" ".join(says.phrase), *(spelt(path[0]) for path in changed)))
    is_description = says.deed == "create" and not _INERT.isdisjoint(says.noun[-1:])
    return is_description and not _TAKES_EFFECT.search(names)


def _is_reachable(recipe: Recipe) -> bool:
    """Whether a new resource may have an address, and so be public unless it is told otherwise."""
    fields = recipe.resource[0].fields if recipe.is_whole and recipe.resource else {}
    names = [*fields, *(name for shape in fields.values() for name in members(shape))]
    return not fields or any(_REACHABLE.search(spelt(name)) or _OPENS.search(spelt(name)) for name in names)
