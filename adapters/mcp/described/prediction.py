"""Working out from a description, and from the server's reads, what a call would change."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from foreshow.adapters.kit import Blocked, Refused, Wire, brief, in_quotes, listing
from foreshow.adapters.mcp.described.expressions import NoPreview as NoPreview
from foreshow.adapters.mcp.described.expressions import evaluate
from foreshow.adapters.mcp.described.file import Change, Described, Description, Undo
from foreshow.adapters.mcp.protocol import Fields, excerpt, parsed, text_of, tool_result
from foreshow.adapters.mcp.upstream import Upstream

Key = tuple[str, str]  # a kind of thing, and an id
Way = tuple[str, Any] | None  # the tool that undoes a change and its arguments, if there is one
NEW_ID = "<the id that the server will choose>"


@dataclass(frozen=True)
class Expected:
    """What a plan's earlier steps will have done on the server."""

    states: Mapping[Key, Fields | None] = field(default_factory=dict)
    unsettled: frozenset[str] = frozenset()
    is_lost: bool = False  # one of them has no preview, and could change anything


class Changed(NamedTuple):
    thing: str
    id: str  # empty if the server will choose it
    before: Fields | None
    after: Fields | None
    number: int  # of the entry in `changes`
    undos: tuple[Way, ...]


@dataclass(frozen=True)
class Prediction:
    description: Description
    tool: Described
    arguments: Fields
    changes: list[Changed]
    messages: list[tuple[list[str], str]]  # recipients, and a subject
    shows: dict[str, str]
    seen: dict[Key, Fields | None]
    leaves: Expected


def answer_names(result: Fields) -> Fields:
    """Return a tool's result as expressions see it."""
    text = text_of(result)
    return {"text": text, "answer": result["structuredContent"] if "structuredContent" in result else parsed(text)}


@dataclass
class World:
    """The server's things, as the plan's earlier steps would leave them. Each read is made once."""

    description: Description
    upstream: Upstream
    wire: Wire
    arguments: Fields
    expected: Expected = field(default_factory=Expected)
    seen: dict[Key, Fields | None] = field(default_factory=dict)
    _answers: dict[str, Fields | None] = field(default_factory=dict)
    _lists: dict[str, dict[str, Fields]] = field(default_factory=dict)
    _twins: set[Key] = field(default_factory=set)  # each is the id of several things that differ

    @cached_property
    def names(self) -> Fields:
        return {"args": self.arguments, "state": self.state, "every": self.every}

    def state(self, thing: str, id: object) -> Fields | None:
        """Return one thing's state, or None if there is no such thing. The plan then relies on it."""
        self._require_settled(thing)
        key, kind = (thing, str(id)), self.description.things[thing]
        if key in self.expected.states:
            found = self.expected.states[key]
        elif kind.items:
            found = self.listed(thing).get(key[1])
            if key in self._twins:
                raise NoPreview(f"The server has more than one {thing} with the same name.")
        else:
            said = self._read(thing, {"id": id})
            found = None if said is None else _object(kind.state, said)
        self.seen[key] = found
        return found

    def every(self, thing: str) -> list[Fields]:
        """Return each thing of a kind that has `items`, as its state with its `id`."""
        self._require_settled(thing)
        planned = {id: state for (kind, id), state in self.expected.states.items() if kind == thing}
        listed = self.listed(thing)
        if any(kind == thing for kind, _ in self._twins):
            raise NoPreview(f"The server has more than one {thing} with the same name.")
        return [state | {"id": id} for id, state in (listed | planned).items() if state is not None]

    def listed(self, thing: str) -> dict[str, Fields]:
        kind = self.description.things[thing]
        if not (kind.items and kind.id):
            raise NoPreview(f"Its description asks for every {thing}, which has no `items`.")
        if thing not in self._lists:
            said = self._read(thing, {})
            every = [said | {"item": each} for each in _list(kind.items, said)] if said else []
            pairs = [(str(evaluate(kind.id, each)), _object(kind.state, each)) for each in every]
            by_id = self._lists[thing] = dict(pairs)
            self._twins |= {(thing, id) for id, state in pairs if state != by_id[id]}
        return self._lists[thing]

    def _require_settled(self, thing: str) -> None:
        if self.expected.is_lost or thing in self.expected.unsettled:
            raise NoPreview(
                "An earlier step of this plan changes what its preview would read, in a way that is not known."
            )

    def _read(self, thing: str, more: Fields) -> Fields | None:
        kind, names = self.description.things[thing], {"args": self.arguments, **more}
        arguments = _object(kind.arguments, names)
        if (key := json.dumps([kind.read, arguments, kind.missing, kind.telling])) not in self._answers:
            response = self.upstream.read(self.wire, kind.read, arguments)
            try:
                self.upstream.judged(response)
                self._answers[key] = answer_names(
                    tool_result(response)
                )  # unmasked, so that an undo restores it exactly
            except Refused as error:
                said = text_of(dict(error.answer or {}))
                if any(each in said for each in kind.telling):
                    self._answers[key] = {"text": said, "answer": None}
                elif any(each in said for each in kind.missing):
                    self._answers[key] = None
                else:
                    words = excerpt(self.upstream.link.screen.for_plans(said))
                    raise Blocked("unreadable", f"Its target cannot be read. {kind.read} answered: {words}.") from None
        answer = self._answers[key]
        return answer and answer | names


def predict(tool: Described, world: World) -> Prediction:
    """Raises `NoPreview` if the description does not cover the call, or `Blocked` if the call cannot work."""
    description = world.description
    if absent := sorted(description.reads_of(tool) - {*world.upstream.settings.reads}):
        raise NoPreview(f"Its preview needs {listing(absent, 5)} in the account's `reads`.")
    if others := sorted(world.arguments.keys() - description.arguments_of(tool)):
        raise NoPreview(f"Its description does not cover the argument {brief(others[0])!r}.")
    if not evaluate(tool.only_if, world.names):
        raise NoPreview(tool.otherwise)
    shows = {title: str(evaluate(each, world.names)) for title, each in tool.shows.items()}
    changes: dict[object, Changed] = {}
    for number, change in enumerate(tool.changes):
        for item in _list(change.each, world.names):
            id = str(evaluate(change.id, world.names | {"item": item})) if change.id else ""
            if change.id and (not id or world.upstream.link.screen.for_plans(id) != id):
                raise NoPreview("The name of what it changes is empty, or holds a secret.")
            key = (change.thing, id or number)
            now = world.state(change.thing, id) if id else None
            first = changes.get(key) or Changed(change.thing, id, now, now, number, ())
            changes[key] = _applied(
                change, first, world.names | {"item": item, "id": id or NEW_ID, "before": first.after}
            )
    real = [each for each in changes.values() if each.before != each.after]
    states = {**world.expected.states, **{(each.thing, each.id): each.after for each in real if each.id}}
    unsettled = world.expected.unsettled | {*tool.unsettles, *(each.thing for each in real if not each.id)}
    leaves = replace(world.expected, states=states, unsettled=unsettled)
    return Prediction(description, tool, world.arguments, real, [*_messages(tool, world)], shows, world.seen, leaves)


def _applied(change: Change, so_far: Changed, names: Fields) -> Changed:
    for problem, condition in change.requires.items():
        if not evaluate(condition, names):
            raise Blocked("precondition", f"{in_quotes(brief(so_far.id, 200))}: {problem.rstrip('.')}.")
    if not isinstance(given := evaluate(change.after, names), dict | None):
        raise NoPreview("In its description, `after` should give an object, or none.")
    after = None if given is None else (so_far.after or {}) | given
    if after == so_far.after:
        return so_far
    return so_far._replace(after=after, undos=(_undo(change.undo, names | {"after": after}), *so_far.undos))


def _undo(undo: Undo | None, names: Fields) -> Way:
    with suppress(NoPreview):
        if undo and evaluate(undo.only_if, names):
            return undo.tool, evaluate(undo.arguments, names)
    return None


def _messages(tool: Described, world: World) -> Iterator[tuple[list[str], str]]:
    for each in tool.messages:
        given = evaluate(each.to, world.names)
        if people := [str(one).strip() for one in (given if isinstance(given, list) else [given]) if one]:
            if any(one.count("@") > 1 or ("@" in one and {*one} & {*",;<> \n"}) for one in people):
                raise NoPreview("A recipient is not one plain address, so whom it reaches is not known.")
            yield people, str(evaluate(each.subject, world.names))


def _object(expression: str, names: Mapping[str, Any]) -> Fields:
    if not isinstance(value := evaluate(expression, names), dict):
        raise NoPreview(f"In its description, `{expression}` should give an object.")
    return value


def _list(expression: str, names: Mapping[str, Any]) -> list[Any]:
    if not isinstance(value := evaluate(expression, names), list):
        raise NoPreview(f"In its description, `{expression}` should give a list.")
    return value
