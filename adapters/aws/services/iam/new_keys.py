"""What stands for a new access key's secret in a plan, and where a plan may put it."""

import re
from collections.abc import Callable

from foreshow.adapters.aws.model import policies
from foreshow.adapters.aws.model.change import Change
from foreshow.adapters.aws.model.resource import World
from foreshow.adapters.aws.model.step import Step
from foreshow.adapters.aws.services.iam.kinds import AccessKey, User
from foreshow.adapters.kit import Blocked

FIELDS = ("AccessKey.SecretAccessKey", "Credentials")  # the secret alone, and as JSON with the key's id and user

_TOKEN = re.compile(r"\(the \S+ of the key (?P<user>\S+)/\w+\)")
_PLACEHOLDER = re.compile(rf"\{{\{{minted:[^}}]*\.(?:{'|'.join(FIELDS).replace('.', '_')})\}}\}}")
_STORING = ("CreateSecret", "PutSecretValue")
_NOT_OURS = "Only a key that an earlier step on this account creates can be stored."


def token(field: str, user: str, key: str) -> str:
    return f"(the {field} of the key {user}/{key})"


def key_in(value: object) -> re.Match[str] | None:
    return _TOKEN.fullmatch(value) if isinstance(value, str) else None


def is_a_key(value: object) -> bool:
    return isinstance(value, str) and bool(key_in(value) or _PLACEHOLDER.fullmatch(value))


def refuse_elsewhere(operation: str, params: dict[str, object], is_minted: Callable[[str], bool]) -> None:
    """Block a call that would be sent the token in place of the secret, or that has another plan's token."""
    if (typed := key_in(params.get("SecretString"))) and not is_minted(typed[0]):
        raise Blocked("bad_reference", _NOT_OURS)
    own = params.get("SecretString") if operation in _STORING else None
    is_whole = isinstance(own, str) and _PLACEHOLDER.fullmatch(own)
    if _PLACEHOLDER.search(repr(params | ({"SecretString": ""} if is_whole else {}))):
        message = "A new key's secret can only be the whole SecretString of CreateSecret or PutSecretValue."
        raise Blocked("bad_reference", f'{message} The field "Credentials" has it as JSON, with the key\'s id.')


def show_who_gets_it(step: Step, change: Change, policy: str | None) -> None:
    """Add the access that storing a key's secret gives, if the call does that."""
    if not is_a_key(value := step["SecretString"]):
        return
    made = (each for each in step.world.changed(AccessKey).values() if each and value in (each["KeyTokens"] or ()))
    found = key_in(value)
    name = found["user"] if found else next((each.id.partition("/")[0] for each in made), None)
    if not name:
        raise Blocked("bad_reference", _NOT_OURS)
    user, thing = step.need(User, name), change.thing
    change.opens(f"Lets whoever can read {thing} act as {user}, with the new key.", user.arn)
    for each in (each for each in policies.grants(policy) if each.allows):
        who = "anyone" if each.public else each.principal
        change.opens(f"Lets {who} act as {user}, by the policy of {thing}.", each.principal, each.public)
    stored(step.world).add(value)


def stored(world: World) -> set[str]:
    """Return the tokens that the plan's steps store."""
    return world.source.once("stored keys", set)
