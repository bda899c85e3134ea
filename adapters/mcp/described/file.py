"""The format of a description file, and reading one."""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, StringConstraints, ValidationError, model_validator

from foreshow.adapters.kit import Model, Text, choices
from foreshow.adapters.mcp.described.expressions import checked

FOLDER = Path(__file__).parent
_LARGEST = 1_000_000  # bytes

Expression = Annotated[Text, AfterValidator(checked)]
Noun = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, pattern=r"^[A-Za-z][A-Za-z0-9_]*$")]
Texts = Annotated[tuple[Text, ...], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)]


class _Table(Model):
    @model_validator(mode="before")
    @classmethod
    def _in_any_case(cls, given: object) -> object:
        if not isinstance(given, dict):
            return given
        folded = {key.strip().lower().replace("-", "_"): value for key, value in given.items()}
        if len(folded) < len(given):
            raise ValueError("has a key twice, in two spellings. Keep one")
        if unknown := [key for key in folded if key not in cls.model_fields]:
            raise ValueError(f"has no key {unknown[0]!r}. {choices(unknown[0], cls.model_fields)}")
        return folded


class Thing(_Table):
    """A kind of thing on the server, and the read that gives its state."""

    read: Text
    arguments: Expression = "{}"
    items: Expression | None = None  # if the read gives every thing of the kind
    id: Expression | None = None  # of each item
    state: Expression
    missing: Texts = ()  # an error with one of these in it means that there is no such thing
    telling: Texts = ()  # an error with one of these in it is an answer like any other
    noun: Noun | None = None

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if bool(self.items) != bool(self.id):
            raise ValueError("needs both `items` and `id`, or neither")
        return self


class Undo(_Table):
    tool: Text
    arguments: Expression
    only_if: Expression = "true"


class Change(_Table):
    thing: Noun
    each: Expression = "[none]"
    id: Expression | None = None
    new_id: Expression | None = None  # in the call's own answer
    requires: dict[str, Expression] = {}  # by what to say if it does not hold
    after: Expression
    undo: Undo | None = None

    @model_validator(mode="after")
    def _one_id(self) -> Self:
        if bool(self.id) == bool(self.new_id) or (self.new_id and "each" in self.model_fields_set):
            raise ValueError("needs `id`, or else `new_id` with no `each`")
        return self


class Sending(_Table):
    to: Expression
    subject: Expression = "''"


class Described(_Table):
    changes: tuple[Change, ...] = ()
    messages: tuple[Sending, ...] = ()
    only_if: Expression = "true"
    otherwise: Text = "Its description does not cover a call like this one."
    shows: dict[str, Expression] = {}  # by title
    ignores: Texts = ()  # arguments that make no difference to the effects
    unsettles: Texts = ()  # things that it also changes, in a way that is not described
    searched: Texts = ()  # where anything that depends on its targets would be

    @model_validator(mode="after")
    def _does_something(self) -> Self:
        if not (self.changes or self.messages):
            raise ValueError("needs `changes` or `messages`")
        return self


class Example(_Table):
    tool: Text
    arguments: dict[str, Any] = {}


class Check(_Table):
    command: tuple[Text, ...] = ()
    env: dict[str, str] = {}
    prepare: tuple[tuple[str, ...], ...] = ()
    examples: tuple[Example, ...] = ()


class Description(_Table):
    version: Literal[1] = 1
    server: Text | None = None
    known_by: dict[Text, Text] = {}  # words in the server's own description of each of these tools
    things: dict[Noun, Thing] = {}
    tools: dict[Text, Described]
    check: Check = Check()

    @model_validator(mode="after")
    def _of_its_things(self) -> Self:
        for name, tool in self.tools.items():
            for thing in {*self._things_of(tool), *tool.unsettles} - self.things.keys():
                raise ValueError(f"tools.{name} has no such thing as {thing!r}. {choices(thing, self.things)}")
        return self

    def is_of(self, tools: Mapping[str, Mapping[str, Any]]) -> bool:
        """Tell the server from another that gives the same name."""
        return all(words in str(tools.get(name, {}).get("description")) for name, words in self.known_by.items())

    def type_of(self, thing: str) -> str:
        return f"mcp.{self.things[thing].noun or thing}"

    def reads_of(self, tool: Described) -> set[str]:
        return {self.things[each].read for each in self._things_of(tool)}

    def arguments_of(self, tool: Described) -> set[str]:
        """Return the arguments that the description accounts for."""
        parts: list[Model] = [tool, *(self.things[each] for each in self._things_of(tool))]
        return {*tool.ignores, *(name for each in parts for name in arguments_in(each))}

    @cached_property
    def fingerprint(self) -> str:
        return self.model_dump_json(exclude={"check"})

    def _things_of(self, tool: Described) -> Iterator[str]:
        yield from (each.thing for each in tool.changes)
        yield from re.findall(r"\b(?:state|every)\(\s*\\?['\"](\w+)", tool.model_dump_json())


def arguments_in(part: Model) -> list[str]:
    """Return the names that follow `args` in the expressions of a part."""
    return re.findall(
        r"(?:\b|\\n)args(?:\.|\[\\?['\"](?=[\w-]+\\?['\"]))(\w+(?:-\w+)*(?=\\?['\"]\])|\w+)", part.model_dump_json()
    )


def load(path: Path) -> Description:
    """Read a description. Raises ValueError with the place and the remedy."""
    try:
        with path.open("rb") as file:
            raw = file.read(_LARGEST + 1)
        if len(raw) > _LARGEST:
            raise ValueError(f"{path} has over {_LARGEST:,} bytes. Shorten it")
        text = re.sub(r"\r\n?", "\n", raw.decode(json.detect_encoding(raw))).replace("\xa0", " ")
        return Description.model_validate(tomllib.loads(re.sub(r"(?s)\A\s*```\w*(\n.*\n)```\s*\Z", r"\1", text)))
    except OSError as error:
        raise ValueError(f"{path} cannot be read ({error.strerror}). Check the path") from None
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8. Save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(f'{path}: {error}. Correct the TOML; text goes in straight quotes, "like this"') from None
    except ValidationError as error:
        said = (
            (".".join(map(str, e["loc"])) or "the file", e["msg"].removeprefix("Value error, ")) for e in error.errors()
        )
        raise ValueError(
            f"{path}: " + "; ".join([f"{where}: {what.rstrip('.')}" for where, what in said][:5])
        ) from None


@cache
def shipped() -> dict[str | None, Description]:
    """Return the descriptions that come with Foreshow, by the name that their server gives itself."""
    return {each.server: each for each in map(load, sorted(FOLDER.glob("*.toml")))}
