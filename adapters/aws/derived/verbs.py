"""What an operation's name says that it does."""

import re
from functools import cache
from typing import Literal, NamedTuple

from foreshow.adapters.aws.derived.names import Noun, words

# create, delete: of the thing that the name goes on to give.  put: creates it, or overwrites it.
# halt: it stops working.  link, unlink: something is added to it, or taken from it.  act: anything else.
Deed = Literal["create", "delete", "put", "update", "resume", "halt", "link", "unlink", "tag", "untag", "act"]

_DEEDS: dict[Deed, str] = {
    "create": "create allocate copy clone import provision publish register request purchase upload issue",
    "delete": "delete terminate destroy release deregister deprovision purge retire dispose expire erase forget",
    "put": "put set replace",
    "update": "update modify change increase decrease rename configure edit",
    "resume": "start enable resume activate monitor unlock unarchive",
    "halt": "stop disable pause suspend deactivate cancel abort unmonitor close lock archive deprecate",
    "link": "add attach associate authorize grant share assign apply accept subscribe allow",
    "unlink": "remove detach disassociate revoke unassign unshare unsubscribe reject withdraw leave reset",
    "tag": "tag",
    "untag": "untag",
}
_BY_VERB = {verb: deed for deed, verbs in _DEEDS.items() for verb in verbs.split()}
# Starting or making one of these runs a program or a template of the account's, which can do anything.
_PROGRAMS = frozenset(
    "automation build command execution experiment invocation job query run script session statement task".split()
)
_TEMPLATES = ("stack", "change set", "provisioned product", "blueprint")
STOPPING = frozenset("stop disable pause suspend deactivate cancel abort close".split())
# These work a resource as it is configured, and so open it to nobody.
OPERATING = frozenset("failover flush label promote reboot rebuild restart rollback rotate swap switchover".split())
_JOINTS = ("for", "from", "to", "of", "with", "in", "on", "by")


class Name(NamedTuple):
    """An operation's name in parts. `RemoveTagsFromStream` has the noun `tag` and the holder `stream`."""

    verb: str
    deed: Deed
    noun: Noun
    holder: Noun
    phrase: Noun  # all that follows the verb, since the joint in `UpdateTimeToLive` joins nothing


@cache
def parse(operation: str) -> Name:
    parts = [*words(operation)]
    while parts[1:] and (parts[0] in ("batch", "admin", "bulk", "force") or parts[1] in ("and", "or")):
        parts = parts[2:] if parts[1] in ("and", "or") else parts[1:]  # of two verbs, the second is the graver
    verb, *rest = parts
    rest = rest[:-1] if rest[1:] and rest[-1] == "batch" else rest
    joint = next((place for place, word in enumerate(rest) if place and word in _JOINTS), len(rest))
    noun, holder = tuple(rest[:joint]), tuple(rest[joint + 1 :])
    deed = _BY_VERB.get(verb, "act")
    if noun[-1:] == ("tag",) and deed in ("create", "put", "update", "link", "delete", "unlink"):
        deed, holder = "untag" if deed in ("delete", "unlink") else "tag", holder or noun[:-1]
    elif deed in ("tag", "untag"):
        holder = noun
    elif verb in ("register", "deregister") and holder:
        deed = "link" if verb == "register" else "unlink"
    elif deed == "create" and not noun:
        deed = "act"
    elif verb == "restore" and holder:
        deed = "create"
    elif verb == "schedule" and noun[-1:] == ("deletion",):
        deed, noun = "delete", noun[:-1]
    return Name(verb, deed, ("tag",) if deed in ("tag", "untag") else noun, holder, tuple(rest))


def runs_code(says: Name) -> bool:
    if says.verb in ("invoke", "execute", "run", "redrive", "rollback", "provision"):
        return says.verb != "rollback" or not says.noun or says.noun[0] == "stack"
    if any(each in " ".join(says.noun) for each in _TEMPLATES) and says.noun[-1] != "policy":
        return says.deed in ("create", "update", "act")
    is_begun = says.deed == "create" or says.verb in ("start", "submit", "send", "retry", "resume")
    return is_begun and bool(_PROGRAMS & {*says.noun[-1:]})


def present(verb: str) -> str:
    """Return a verb as a summary begins with it: `Detaches`."""
    stem = re.sub(r"(?<![aeiou])y$", "ie", verb)
    return f"{stem}{'es' if stem.endswith(('ch', 'sh', 's')) else 's'}".capitalize()
