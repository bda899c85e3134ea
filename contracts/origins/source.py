"""A text that a read gave to an agent, and the terms of it that are remembered."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import chain, islice

from foreshow.contracts.base.model import Model
from foreshow.contracts.base.text import brief
from foreshow.contracts.origins import passages, values

# For one read. The sources share each of these, and what a short one leaves over goes to the longer ones.
CHARACTERS, VALUES, BLOCKS = 500_000, 5_000, 2_500
_MOST_SOURCES, _MOST_PEOPLE = 1_000, 200


@dataclass(frozen=True)
class Source:
    """One text on a page, such as a message, and whose it is. Give it as the agent sees it, with secrets masked."""

    text: str
    _: KW_ONLY
    title: str
    author: str  # an address, if there is one
    is_trusted: bool = False  # the owner or a colleague wrote it, so its values and its people are not suspect
    is_doubtful: bool = False  # anybody may have written it, even if its author is known, as with junk
    people: Sequence[str] = ()  # the addresses of those who have it already
    is_private: bool = False  # repeating it to anyone else deserves a warning


class Label(Model):
    """What a warning needs to know of a source."""

    title: str
    author: str
    people: tuple[str, ...]
    is_doubtful: bool = False
    account: str = ""  # where it was read


def vouched(term: str) -> str:
    """Give the term under which a value is remembered if its source is trusted."""
    return f"trusted {term}"


def noted(account: str, sources: Sequence[Source]) -> Iterator[tuple[Label, set[str]]]:
    """Yield each source that has anything to remember, with its terms."""
    shortest_first = sorted(sources[:_MOST_SOURCES], key=lambda each: len(each.text))
    characters, room, blocks = CHARACTERS, VALUES, BLOCKS
    for place, source in enumerate(shortest_first):
        left = len(shortest_first) - place
        text = source.text[: characters // left]
        people = [values.address(each[:320]) for each in (source.author, *source.people[:_MOST_PEOPLE])]
        terms = set(islice(_once_each(_terms(source, text, people)), room // left))
        runs = set(islice(passages.blocks(text), blocks // left)) if source.is_private else set()
        characters, room, blocks = characters - len(text), room - len(terms), blocks - len(runs)
        if terms or runs:
            title, author = _line(source.title), _line(source.author)
            label = Label(
                title=title, author=author, people=(*people,), is_doubtful=source.is_doubtful, account=account
            )
            yield label, terms | runs


def _terms(source: Source, text: str, people: Sequence[str]) -> Iterator[str]:
    if not source.is_trusted:
        return (each.term for each in values.in_strangers_text(text))
    found = chain((values.Value("address", each) for each in people), values.in_prose(values.unquoted(text)))
    return (vouched(each.term) for each in found)


def _once_each(terms: Iterator[str]) -> Iterator[str]:
    seen = set[str]()
    for term in terms:
        if term not in seen:
            seen.add(term)
            yield term


def _line(text: str) -> str:
    return brief(" ".join(text[:1000].split()), 120).encode(errors="replace").decode()
