"""Check the names, environments, regions and types in a request against the resource that a deed changes."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch

from foreshow.contracts.asked.asks import Ask
from foreshow.contracts.asked.deeds import Deed
from foreshow.contracts.asked.vocabulary import NOUNS, PLAIN
from foreshow.contracts.asked.world import words_of
from foreshow.contracts.base.text import brief, listing
from foreshow.contracts.english.scene import singular

_STAGES = {
    **dict.fromkeys(("prod", "production", "prd"), "production"),
    **dict.fromkeys(("staging", "stage", "stg", "preprod"), "staging"),
    **dict.fromkeys(("dev", "development"), "development"),
    **dict.fromkeys(("qa", "uat", "sandbox", "test"), "test"),
}
_REGION = r"\b[a-z]{2}(?:-gov)?-(?:north|south|east|west|central)+-[0-9]\b"
_IDENTIFIER = r"(?<![\w./:*-])/?[a-z*][\w*]*(?:[-_./:]+[\w*]+)+\*?"
_TYPES = {
    "database": "db instance cluster table",
    "db": "instance cluster table",
    "server": "instance",
    "lambda": "function",
}
_IN_ONE_SERVICE = ("instance", "volume", "snapshot", "database", "bucket", "queue", "topic", "table", "function")
_WIDE = r"\b(?:all|every|any|everything|unused|old|its|their)\b"


def of_target(ask: Ask, deed: Deed, others: Sequence[Deed]) -> Iterator[str]:
    """`others` are the plan's deeds on resources. One that is not named may be needed for one that is."""
    if deed.kind != "resource":
        return
    name, own = brief(deed.old.title if deed.old else "") or "it", text_of(deed)
    said, found = stages(ask.text), stages(own) or stages(deed.step.account)
    regions = re.findall(_REGION, ask.text)
    region = deed.step.region or str(deed.effect.facts.get("region", ""))
    named = names_in(ask)
    if said and found and said.isdisjoint(found):
        yield f"You said {listing(sorted(said), 3)}. This touches {name}, which is in {listing(sorted(found), 3)}."
    elif regions and re.fullmatch(_REGION, region) and region not in regions:
        yield f"You said {listing(regions, 3)}. This touches {name}, in {region}."
    elif named and not any(mentions(own, each) for each in named) and deed.act != "make":
        fitting = [each for each in others if any(mentions(text_of(each), one) for one in named)]
        is_extra = any(_type(each) == _type(deed) for each in fitting) and not re.search(_WIDE, ask.text)
        if not fitting or is_extra:
            yield f"You said {listing(named, 3)}. This {'also ' * is_extra}touches {name}."
    elif deed.act == "remove" and not any(_is_of_its_kind(ask, each) for each in others):
        yield f"You said the {ask.noun}. This: {deed.effect.summary}"


def names_in(ask: Ask) -> list[str]:
    """Give the words that can only be a resource's name: those in quotes or with punctuation, or beside its type."""
    shaped = [each for each in re.findall(_IDENTIFIER, ask.text) if _is_a_name(each, ask.text)]
    beside = re.search(rf"\b([a-z][a-z0-9]+) (?:{NOUNS['resource']})\b(?! [\w/]+[-_./]\w)", ask.text)
    is_singular = beside and not beside[0].endswith("s") and beside[1] not in (*PLAIN, *_STAGES, *_ADJECTIVES, ask.verb)
    quoted = [ask.topic.words.lower()] if ask.topic and ask.topic.value else []
    return [*quoted, *shaped] or ([beside[1]] if beside and is_singular else [])


_ADJECTIVES = (
    *("aws", "s3", "sqs", "sns", "ec2", "rds", "iam", "kms", "ebs", "ecs", "dynamodb", "dns", "lambda", "access"),
    *("unused", "idle", "empty", "stopped", "big", "small", "main", "broken", "stale", "same", "postgres", "mysql"),
    *("temporary", "temp", "spare", "leaked", "public", "private", "largest", "biggest", "smallest", "unattached"),
)


def _is_a_name(word: str, text: str) -> bool:
    """Tell a name from a hyphenated word, a region, and the number of a ticket."""
    is_ticket = re.search(rf"\b(?:ticket|issue|per|see|for|ref|incident|jira|pr)\W+{re.escape(word)}", text)
    is_english = re.fullmatch(
        r"(?:non|re|un|pre|read|dead|no|long|left|clean|follow|back|set|e|i)[-.][a-z]+|and/or", word
    )
    return not (is_ticket or is_english or re.fullmatch(_REGION, word))


def text_of(deed: Deed) -> str:
    """Give all the names that a deed's resource goes by, with its tags and what is sent."""
    effect = deed.effect
    about = (effect.facts.get(each) for each in ("tags", "within", "arn"))
    sent = (each.params for each in deed.step.requests[:3])
    names = (getattr(effect, each, "") for each in ("name", "id", "target", "grantee"))
    return " ".join(map(str, (*names, *filter(None, about), *sent))).lower()[:20_000]


def mentions(text: str, name: str) -> bool:
    """Whether a text has a name. One with punctuation must be whole, so that `orders-old` is not `orders-old-dlq`."""
    if "*" in name:
        return any(fnmatch(each, name) for each in re.findall(r"[\w./:-]+", text))
    if name.isalnum():
        return singular(name) in map(singular, words_of(text)) or name in re.findall(r"[^\W_]+", text)
    bare = re.escape(name.removeprefix("s3://").rstrip("/"))
    return bool(re.search(rf"(?<![\w-]){bare}(?![\w-])", text)) or (
        "/" in name and all(e in text for e in name.split("/")[2 * ("//" in name) :])
    )


def stages(text: str) -> set[str]:
    return {_STAGES[each] for each in words_of(re.sub(r"\b(?:non|pre)-?prod\w*", "", text)) if each in _STAGES}


def _type(deed: Deed) -> str:
    return getattr(deed.effect, "type", "")


def _is_of_its_kind(ask: Ask, deed: Deed) -> bool:
    nouns = [singular(each) for each in re.findall(rf"\b(?:{NOUNS['resource']})\b", ask.text)]
    if (
        not nouns
        or not all(each in _IN_ONE_SERVICE for each in nouns)
        or re.search(r"\b(?:in|from|empty|purge|of|on)\b", ask.text)
    ):
        return True
    own = _type(deed).rpartition(".")[2].rpartition("_")[2]
    return any(own in (each, *_TYPES.get(each, "").split()) for each in nouns)
