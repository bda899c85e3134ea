"""Check the names, environments, regions, types and values in a request against the resource that a deed changes."""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from fnmatch import fnmatch
from functools import cached_property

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
_REGION = re.compile(r"\b[a-z]{2}(?:-gov)?-(?:north|south|east|west|central)+-[0-9]\b")
_IDENTIFIER = re.compile(r"(?<![\w./:*-])/?[a-z*][\w*]*(?:[-_./:]+[\w*]+)+\*?")
_HYPHENATED = re.compile(
    r"(?:non|re|un|pre|read|dead|no|long|left|clean|follow|back|front|set|on|one|end|out|up|e|i)[-.][a-z]+|and/or"
)
_TESTING = re.compile(r"\b(?:an?|to|the \w+|load|smoke) test\b(?![-_])")  # which is no environment
_TICKET = re.compile(r"\b(?:ticket|issue|per|see|ref|incident|jira|pr)\W+$")
_BESIDE_ITS_TYPE = re.compile(
    rf"(?:\b(?P<before>[a-z]+) )?(?<![\w./-])(?P<name>[a-z][a-z0-9]+) "
    rf"(?:{NOUNS['resource']}|worker|box|machine|asg|(?<!log )(?<!security )group)\b(?! [\w/]+[-_./]\w)"
)
_ADJECTIVES = (
    *("aws", "s3", "sqs", "sns", "ec2", "rds", "iam", "kms", "ebs", "ecs", "dynamodb", "dns", "lambda", "access"),
    *("unused", "idle", "empty", "stopped", "big", "small", "main", "broken", "stale", "same", "postgres", "mysql"),
    *("temporary", "temp", "spare", "leaked", "public", "private", "largest", "biggest", "smallest", "unattached"),
    *("damn", "useless", "stupid", "legacy", "orphaned", "expensive", "duplicate", "failing", "running"),
)
_SIZE = re.compile(r"\b(?:db\.|cache\.)?([a-z][a-z0-9-]{1,9}\.(?:nano|micro|small|medium|metal|[0-9]*x?large))\b")
_NETWORK = re.compile(r"\b[0-9]{1,3}(?:\.[0-9]{1,3}){3}\b")
_PORT = re.compile(r"\b(?:port|open|close|allow) ([0-9]{1,5})\b(?![./])")
_TYPES = {
    "database": "db instance cluster table",
    "db": "instance cluster table",
    "server": "instance",
    "lambda": "function",
}
_IN_ONE_SERVICE = ("instance", "volume", "snapshot", "database", "bucket", "queue", "topic", "table", "function")
_OF_ITS_CONTENTS = re.compile(r"\b(?:in|from|empty|purge|of|on)\b")
_WIDE = re.compile(r"\b(?:all|every|any|everything|unused|old|its|their)\b")
_CREATING = ("create", "launch", "provision", "spin up")
_PLACES = {
    **{"virginia": "us-east-1", "ohio": "us-east-2", "oregon": "us-west-2", "ireland": "eu-west-1"},
    **{"london": "eu-west-2", "paris": "eu-west-3", "frankfurt": "eu-central-1", "stockholm": "eu-north-1"},
    **{"mumbai": "ap-south-1", "tokyo": "ap-northeast-1", "singapore": "ap-southeast-1", "sydney": "ap-southeast-2"},
}
_PROTOCOLS = {"ssh": 22, "rdp": 3389, "http": 80, "https": 443, "postgres": 5432, "mysql": 3306, "redis": 6379}
_MOST_NAMES = 20


class Target:
    """The resources that one ask is about. One that it does not name may be needed for one that it does."""

    def __init__(self, ask: Ask, every: Sequence[Deed]) -> None:
        self._ask, self._every = ask, every

    def differences(self, deed: Deed) -> Iterator[str]:
        name = "a new resource" if deed.act == "make" else brief(deed.old.title if deed.old else "") or "it"
        region = deed.step.region or str(deed.effect.facts.get("region", ""))
        said, own = self._stages, _stages(deed.text)
        is_unnamed = self._names and deed.act != "make" and not any(_mentions(deed, each) for each in self._names)
        is_unnamed = is_unnamed and not re.search(rf"(?<![\w-]){re.escape(name.lower())}(?![\w-])", self._ask.text)
        is_a_model = deed.act == "make" and re.search(r"\b(?:like|copy of|same as|from)\b", self._ask.text)
        if said and own and said.isdisjoint(own):
            yield f"You said {listing(sorted(said), 3)}. This touches {name}, which is in {listing(sorted(own), 3)}."
        elif self._regions and _REGION.fullmatch(region) and region not in self._regions:
            yield f"You said {listing(self._regions, 3)}. This touches {name}, in {region}."
        elif is_unnamed and not self._types_named:
            yield f"You said {listing(self._names, 3)}. This touches {name}."
        elif is_unnamed and deed.type in self._types_named and not _WIDE.search(self._ask.text):
            yield f"You said {listing(self._names, 3)}. This also touches {name}."
        elif (
            said and not own and not is_a_model and (account := _stages(deed.step.account)) and said.isdisjoint(account)
        ):
            yield f"You said {listing(sorted(said), 3)}. This touches {name}, in the account {deed.step.account}."
        elif (deed.act == "remove" or self._ask.verb in _CREATING) and self._is_for_another_type:
            yield f"You said the {self._ask.noun}. This does something else: {brief(deed.effect.summary, 300)}"

    def words_for(self, deed: Deed) -> list[str]:
        """Give the names and environments in the ask that fit a deed's resource."""
        return [*(each for each in self._names if _mentions(deed, each)), *sorted(self._stages & _stages(deed.text))]

    @cached_property
    def _names(self) -> list[str]:
        """The words that can only be a resource's name: those in quotes or with punctuation, or beside its type."""
        ask = self._ask
        quoted = [ask.topic.words.lower()] if ask.topic and ask.topic.value else []
        if names := [*quoted, *(each[0] for each in _IDENTIFIER.finditer(ask.text) if _is_a_name(each))]:
            return [*dict.fromkeys(names)] if len({*names}) <= _MOST_NAMES else []
        beside = _BESIDE_ITS_TYPE.search(ask.text)
        common = (*PLAIN, *_ADJECTIVES, *ask.verb.split())
        if not beside or beside[0].endswith("s") or beside["name"] in common or beside["before"] in ("that", "this"):
            return []
        is_a_description = beside["before"] not in (None, *common, *_STAGES)
        return [] if is_a_description or get_close_matches(beside["name"], _STAGES, 1, 0.8) else [beside["name"]]

    @cached_property
    def _stages(self) -> set[str]:
        return _stages(_TESTING.sub("", self._ask.text))

    @cached_property
    def _regions(self) -> list[str]:
        places = re.findall(r"\bin (\w+)\b(?! office)", self._ask.text)
        return [*_REGION.findall(self._ask.text), *(_PLACES[each] for each in places if each in _PLACES)]

    @cached_property
    def _types_named(self) -> set[str]:
        """The types of the plan's resources that the ask names."""
        on_resources = (each for each in self._every if each.kind == "resource")
        return {each.type for each in on_resources if any(_mentions(each, name) for name in self._names)}

    @cached_property
    def _is_for_another_type(self) -> bool:
        nouns = {singular(each) for each in re.findall(rf"\b(?:{NOUNS['resource']})\b", self._ask.text)}
        if not nouns or not nouns <= {*_IN_ONE_SERVICE} or _OF_ITS_CONTENTS.search(self._ask.text):
            return False
        wanted = {word for each in nouns for word in (each, *_TYPES.get(each, "").split())}
        return wanted.isdisjoint(re.split("[._]", each)[-1] for each in {deed.type for deed in self._every})


def of_values(ask: Ask, deed: Deed) -> Iterator[str]:
    """Check a machine's size, a network or a port. A change is held to what it sets, and a deletion to what it had."""
    before, after = (getattr(deed.effect, each, None) or {} for each in ("before", "after"))
    own = str({name: value for name, value in after.items() if before.get(name) != value} or before)
    for shape in (_SIZE, _NETWORK):
        # One that the resource had already may only say which resource is meant, unless it follows "to".
        said = [each for each in shape.findall(ask.text) if each not in str(before) or f"to {each}" in ask.text]
        if said and (found := shape.findall(own)) and {*said}.isdisjoint(found):
            yield f"You said {listing(said, 3, ' or ')}. This has {listing(found, 3)}."
    rules = [each for each in deed.step.effects if type(each.facts.get("from_port")) is int]
    ports = {str(each.facts[end]) for each in rules for end in ("from_port", "to_port") if end in each.facts}
    named = [str(_PROTOCOLS[each]) for each in re.findall(r"(?<![\w-])\w+(?![\w-])", ask.text) if each in _PROTOCOLS]
    if (
        rules
        and (said := _PORT.findall(ask.text) or named)
        and ports.isdisjoint([*named, *re.findall("[0-9]+", ask.text)])
    ):
        yield f"You said port {said[0]}. This is for port {listing(sorted(ports), 3)}."


def _is_a_name(word: re.Match[str]) -> bool:
    """Tell a name from a hyphenated word, a region, a machine's size and the number of a ticket."""
    is_ticket = _TICKET.search(word.string, max(word.start() - 20, 0), word.start()) or (
        word.string.endswith("for ", 0, word.start()) and re.fullmatch("[a-z]+-[0-9]+", word[0])
    )
    return not (is_ticket or any(each.fullmatch(word[0]) for each in (_HYPHENATED, _REGION, _SIZE)))


def _mentions(deed: Deed, name: str) -> bool:
    """Whether a deed has a name. One with punctuation must be whole, so that `orders-old` is not `orders-old-dlq`."""
    text = deed.text
    if "*" in name:
        return any(fnmatch(each, name) for each in re.findall(r"[\w./:-]+", text))
    if name.isalnum():
        stem = singular(re.sub(r"(?<=\w{3})(?:(?<=(\w))\1)?ing$", "", name))  # "logging" fits "logs"
        return stem[:-1] in text and bool({stem, name} & {*map(singular, re.findall(r"[^\W_]+", text))})
    bare = name.removeprefix("s3://").rstrip("/")
    if bare in text and re.search(rf"(?<![\w-]){re.escape(bare)}(?![\w-])", text):
        return True
    return "/" in name and all(each in text for each in name.rpartition("//")[2].split("/"))


def _stages(text: str) -> set[str]:
    return {_STAGES[each] for each in words_of(re.sub(r"\b(?:non|pre)-?prod\w*", "", text)) if each in _STAGES}
