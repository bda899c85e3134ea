"""Find the people, resources and mail that a clause covers.

If a needed fact is missing, the thing counts as covered.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from fnmatch import translate
from functools import cache, lru_cache
from typing import Any

from foreshow.contracts.plan.clauses import ProtectMessages, ProtectResources
from foreshow.contracts.plan.effects import Breakage, Resource

# Words in a clause's `type` that stand for several types.
_FAMILIES = {
    "backups": ("*snapshot", "*backup", "*recovery_point", "ec2.image"),
    "databases": (
        "rds.instance",
        "rds.cluster",
        "dynamodb.table",
        "*db_instance",
        "*rds_cluster",
        "*dynamodb_table",
        "*_database",
        "*_database_*",
    ),
}
# Types that have no name at the provider. Their names begin with our own words, which `_LABEL` strips.
_LABELLED = re.compile(r"stripe\..*|purchase\.order|sns\.subscription|elbv2\.listener")
_LABEL = re.compile(r"^(?:\w+ )?(?:of|to|by|from|on port) ")


@dataclass(slots=True)
class Target:
    """Something that an effect touches."""

    effect: int
    deleted: bool
    type: str
    names: str  # in lower case, each between two line breaks
    facts: Mapping[str, Any]


def targets(effects: Mapping[int, Any]) -> list[Target]:
    """List everything that the effects touch, including the containers named by the facts `within` and `places`."""
    found, first = [], dict[object, Any]()
    for index, each in effects.items():
        facts, kind = each.facts, each.kind
        if kind == "access":
            found.append(Target(index, False, "", f"\n{each.target}\n{facts.get('arn', '')}\n".lower(), facts))
        elif "unchanged" not in facts:
            change = each.change if kind == "resource" else "update"
            if change != "create":
                names = f"\n{own_name(each)}\n{each.id}\n{facts.get('arn', '')}\n".lower()
                found.append(Target(index, change == "delete", each.type, names, facts))
                # If an earlier step moved or marked this mail, its original folder and flags still protect it.
                if (same := facts.get("message_id")) and (was := first.setdefault(same, each)).step != each.step:
                    found.append(Target(index, change == "delete", each.type, names, was.facts))
            if places := facts.get("places"):
                names = "\n".join(("", *map(str, places if isinstance(places, list) else [places]), "")).lower()
                found.append(Target(index, change == "delete", each.type, names, facts))
            if facts.get("ends_backups"):  # such as a bucket's old versions
                found.append(Target(index, True, "backup", f"\n{each.id}\n".lower(), facts))
            if isinstance(outer := facts.get("within"), dict):
                names = f"\n{outer.get('name', '')}\n".lower()
                found.append(Target(index, change == "delete", outer.get("type", ""), names, outer))
    return found


def own_name(thing: Resource | Breakage) -> str:
    """Return the provider's name for a thing. Patterns must not match our labels, such as "the backups of orders"."""
    if thing.kind == "resource" and thing.approximate:
        return ""
    return _LABEL.sub("", thing.name) if _is_labelled(thing.type) else thing.name


@lru_cache(maxsize=256)
def _is_labelled(type_: str) -> bool:
    return bool(_LABELLED.fullmatch(type_))


@lru_cache(maxsize=1024)
def is_of_type(pattern: str, type_: str) -> bool:
    return any(_like(each)(type_) for each in _FAMILIES.get(pattern.lower(), (pattern,)))


def among(people: Iterable[str], loosely: bool) -> Callable[[str], bool]:
    """Return a test for whether an address is in `people`, or under one of its domains.

    With `loosely`, other spellings of a mailbox match too, such as kim+x@.
    """
    spelt = _mailbox if loosely else str
    listed = {spelt(each) for each in people}

    @cache
    def is_listed(domain: str) -> bool:
        return domain in listed or ("." in domain and is_listed(domain.partition(".")[2]))

    return lambda address: is_listed(address.rpartition("@")[2].rstrip(".")) or spelt(address) in listed


def resources(clause: ProtectResources, every: list[Target]) -> list[Target]:
    """Select the targets that the clause protects. Removing a protecting tag counts as a deletion."""
    found = every
    if clause.against == "deletion":
        found = [each for each in every if each.deleted or (clause.tag and "tags_lost" in each.facts)]
    if clause.type:
        found = [each for each in found if is_of_type(clause.type, each.type)]
    if clause.tag:
        key, paired, value = (part.strip() for part in clause.tag.partition("="))
        is_key, is_value = _like(key), _like(value or "*")

        @cache
        def is_tag(name: str, text: str) -> object:
            return (is_key(name) and is_value(text)) or (
                not paired and (is_key(text) or (":" in key and is_key(f"{name}:{text}")))
            )

        def is_tagged(each: Target) -> bool:
            tags = each.facts.get("tags" if each.deleted or clause.against == "change" else "tags_lost")
            if any(is_tag(name, str(text)) for name, text in (tags or {}).items()):
                return True
            # A plugin's own facts have its prefix, and count as tags.
            return "." in key and any(is_key(name) and is_value(str(fact)) for name, fact in each.facts.items())

        found = [each for each in found if is_tagged(each) or "tags_unread" in each.facts]
    if clause.name:
        # Looking for its longest part first is many times faster than trying the pattern on each name.
        fits_name, part = _like(clause.name), max(f"\n{clause.name.lower()}\n".split("*"), key=len)
        found = [
            each
            for each in found
            if (part in each.names and any(map(fits_name, each.names.split("\n"))))
            or any(_may_both_fit(clause.name, unread) for unread in each.facts.get("name_unread", ()))
        ]
    return found


def messages(clause: ProtectMessages, every: list[Target], now: datetime) -> list[Target]:
    """Select the stored mail that the clause protects."""
    found = [each for each in every if each.deleted] if clause.against == "deletion" else every

    def keep(fact: str, test: Callable[[Any], object]) -> list[Target]:
        return [each for each in found if (value := each.facts.get(fact)) is None or test(value)]

    if clause.with_attachments:
        found = keep("has_attachments", bool)
    if clause.sender:
        is_theirs = among([clause.sender], loosely=True)
        found = keep("sender", cache(lambda sender: is_theirs(sender.lower())))
    if clause.folder:
        # Subfolders count. In Gmail each label is a folder, and older plans store labels as flags.
        inside = cache(re.compile(rf"(?:.*[/.])?{re.escape(clause.folder)}(?:[/.].*)?", re.IGNORECASE).fullmatch)
        found = [
            each
            for each in found
            if inside(each.facts.get("folder", clause.folder))
            or any(inside(name) for fact in ("folders", "roles", "flags") for name in each.facts.get(fact, ()))
        ]
    if clause.marked:
        found = keep(
            "flags", lambda flags: "\\Flagged" in flags if clause.marked == "flagged" else "\\Seen" not in flags
        )
    if clause.newer_than_days:
        since = now - timedelta(days=clause.newer_than_days)
        found = keep("date", lambda date: datetime.fromisoformat(date) >= since)
    if clause.older_than_days:
        until = now - timedelta(days=clause.older_than_days)
        found = keep("date", lambda date: datetime.fromisoformat(date) <= until)
    return found


def _may_both_fit(pattern: str, unread: str) -> bool:
    """Whether one name could fit both. `unread` has `*` for each part of a name that is not known."""
    if "*" not in pattern or "*" not in unread:
        return bool(_like(unread)(pattern) or _like(pattern)(unread))
    (start, *_, end), (first, *_, last) = pattern.lower().split("*"), unread.lower().split("*")
    return (start.startswith(first) or first.startswith(start)) and (end.endswith(last) or last.endswith(end))


def _like(pattern: str) -> Callable[[str], object]:
    """Only `*` is special, since names hold brackets and question marks."""
    return re.compile(translate(re.sub(r"([\[?])", r"[\1]", pattern)), re.IGNORECASE).match


def _mailbox(address: str) -> str:
    local, at, domain = address.rpartition("@")
    if at and domain in ("gmail.com", "googlemail.com"):
        local, domain = local.replace(".", ""), "gmail.com"
    return local.strip('"').partition("+")[0] + at + domain
