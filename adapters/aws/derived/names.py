"""The words in AWS's names, by which an operation, a parameter and a field are matched with each other."""

import re
from functools import lru_cache
from typing import NamedTuple

Noun = tuple[str, ...]

_WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+\d*(?![a-z])|[A-Z]?[a-z]+\d*|\d+")
_IRREGULAR = {"aliases": "alias", "caches": "cache", "indices": "index", "statuses": "status", "analyses": "analysis"}
_MARKS = {"id": "id", "identifier": "id", "uuid": "id", "arn": "arn", "name": "name", "url": "url"}

# Words that a read or a field may add to a noun, and still be about the same thing.
FILLERS = frozenset(
    "attribute config configuration description detail info list metadata property set setting state status "
    "summary v2".split()
)


class Key(NamedTuple):
    """A parameter or a field, as a way to name a resource. `JobName` has the stem `job` and the mark `name`."""

    stem: Noun
    mark: str  # id, arn, name or url. It is empty for a name such as `Bucket`

    def is_of(self, noun: Noun) -> bool:
        """Whether its stem is the end of this noun, as `DomainName` is for an Elasticsearch domain."""
        stem, whole = "".join(self.stem), "".join(noun)
        tails = {"".join(noun[start:]) for start in range(len(noun))}
        return bool(stem) and (stem in tails or (len(self.stem) == len(noun) + 1 and stem.endswith(whole)))

    def names(self, noun: Noun) -> bool:
        """Whether it is an id, a name or an ARN of this noun."""
        return bool(self.mark) and (self.is_bare or self.is_of(noun) or self.is_of(core(noun)))

    @property
    def is_bare(self) -> bool:
        return self.stem in ((), ("resource",)) and bool(self.mark or self.stem)


@lru_cache(maxsize=20_000)
def words(name: str) -> Noun:
    """Split a name into lower-case words, each in the singular."""
    return tuple(_singular(word) for word in _WORD.findall(name))


@lru_cache(maxsize=20_000)
def key(name: str) -> Key:
    parts = words(name)
    parts = parts[:-2] if parts[2:] and parts[-2:] == ("to", "delete") else parts
    parts = parts[:-1] if parts[1:] and parts[-1] == "list" else parts
    if parts and parts[-1].endswith("name") and parts[-1] != "name":  # Username
        parts = (*parts[:-1], parts[-1].removesuffix("name"), "name")
    return Key(parts[:-1], _MARKS[parts[-1]]) if parts and parts[-1] in _MARKS else Key(parts, "")


def same(one: Noun, other: Noun) -> bool:
    return "".join(one) == "".join(other)


def core(noun: Noun) -> Noun:
    """Return a noun without the fillers at its end."""
    return core(noun[:-1]) if noun[1:] and noun[-1] in FILLERS else noun


def spelt(name: str) -> str:
    """Return a name as lower-case words with spaces between, for a pattern to search."""
    return " ".join(words(name))


def _singular(word: str) -> str:
    if word[:-1].isupper() and word[2:] and word.endswith("s"):  # ARNs
        return word[:-1].lower()
    if word.isupper():
        return word.lower()
    word = word.lower()
    if word in _IRREGULAR or word.endswith(("ss", "us", "is", "alias", "cors", "dns", "tls", "https", "ebs", "nfs")):
        return _IRREGULAR.get(word, word)
    return re.sub(r"(?<=..)ies$", "y", re.sub(r"((?<=ss)|(?<=x)|(?<=ch)|(?<=sh))es$|(?<=..)(?<!ie)s$", "", word))
