"""Turning a prediction into effects, texts to read and a way back."""

import difflib
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal, TypeVar

from foreshow.adapters.kit import (
    Content,
    Effect,
    Examined,
    Json,
    Message,
    Recipient,
    Rehearsed,
    Resource,
    Stage,
    Undoing,
    WayBack,
    brief,
    counted,
    in_quotes,
    is_placeholder,
    listing,
)
from foreshow.adapters.mcp import arguments
from foreshow.adapters.mcp.described.file import arguments_in
from foreshow.adapters.mcp.described.prediction import NEW_ID, Changed, Prediction
from foreshow.adapters.mcp.pins import fingerprint
from foreshow.adapters.mcp.protocol import Fields, strings
from foreshow.adapters.mcp.secrecy import Screen

S = TypeVar("S")
How = Literal["create", "update", "delete"]

_SHORT, _MOST_LINES = 200, 5_000
_WOULD = {"create": "Creates", "update": "Changes", "delete": "Deletes"}
_DID = {"create": "Created", "update": "Changed", "delete": "Deleted"}


def rehearsed(prediction: Prediction, call: Rehearsed[S], stage: Stage, screen: Screen) -> Rehearsed[S]:
    description, effects, steps = prediction.description, list[Effect](), list[Undoing]()
    texts = {title: text or "(nothing)" for title, text in prediction.shows.items()}
    for each in prediction.changes:
        id = screen.text(each.id) or stage.minted(0, f"id{each.number}")
        undoing = _undoing(each, each.id or id, stage, screen)
        steps += [step for step in undoing or () if step not in steps[-50:]]
        effect = resource(description.type_of(each.thing), id, shown(each.before, screen), shown(each.after, screen))
        effects.append(effect.model_copy(update={"reversibility": "reversible" if undoing else "irreversible"}))
        texts |= _long_texts(each, effect.name)
    for people, subject in prediction.messages:
        subject = screen.for_plans(subject)
        summary = f"Sends {in_quotes(brief(subject)) if subject else 'a message'} to {listing(people, 5)}."
        to = tuple(Recipient(address=each, via="to") for each in people)
        effects.append(
            Message(summary=summary, reversibility="irreversible", basis="request", recipients=to, subject=subject)
        )
    contents = [
        Content(title=title, body=stage.keep(screen.for_plans(text).encode(), "approvers"))
        for title, text in texts.items()
    ]
    relies = {
        f"{description.type_of(thing)} {screen.text(id)}.state": fingerprint(state)
        for (thing, id), state in prediction.seen.items()
    }
    for_reads = {name for each in prediction.changes for name in arguments_in(description.things[each.thing])}
    memo: dict[str, Json] = {
        "things": [each.thing for each in prediction.changes],
        "arguments": screen.text(
            json.dumps({name: e for name, e in prediction.arguments.items() if name in for_reads})
        ),
    }
    return replace(
        call,
        effects=effects,
        contents=[*contents, *call.contents],
        relies={**call.relies, **relies, "tool's description file": fingerprint(description.fingerprint)},
        memo=memo,
        way_back=WayBack(steps=tuple(steps), note="" if steps else "The tool's description gives no undo for this."),
        examined=[Examined(about="breakage", searched=prediction.tool.searched)] if prediction.tool.searched else [],
    )


def resource(
    type: str, id: str, before: dict[str, Json] | None, after: dict[str, Json] | None, is_done: bool = False
) -> Resource:
    change: How = "create" if before is None else "delete" if after is None else "update"
    verb, noun = (_DID if is_done else _WOULD)[change], type.removeprefix("mcp.").replace("_", " ")
    plural = re.sub("(?<![aeou])y$", "ie", noun) + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s")
    which = f"a new {noun}" if is_placeholder(id) else f"the {noun} {in_quotes(brief(id, 200))}"
    return Resource(
        summary=f"{verb} {which}.",
        group=f"{verb} {{count}} {plural}: {{names}}.",
        reversibility="irreversible",
        basis="observed",
        change=change,
        type=type,
        id=id,
        name=id,
        before=before,
        after=after,
    )


def shown(state: Fields | None, screen: Screen) -> dict[str, Json] | None:
    """Return a state as effects have it. They go into receipts, so a long text or a secret is only summed up."""

    def short(value: Any, name: str) -> Any:
        if isinstance(value, dict):
            return {screen.text(key): short(each, key) for key, each in value.items()}
        if isinstance(value, list):
            return [short(each, name) for each in value]
        if isinstance(value, str) and (_is_long(value) or arguments.masked(value, screen, name) != value):
            return f"({counted(len(value.splitlines()), 'line')}, digest {fingerprint(value)[7:23]})"
        return arguments.signable(value)

    return None if state is None else {screen.text(name): short(each, name) for name, each in state.items()}


def _is_long(value: object) -> bool:
    return isinstance(value, str) and (len(value) > _SHORT or "\n" in value)


def _long_texts(changed: Changed, name: str) -> Iterator[tuple[str, str]]:
    """Yield a title and a diff for each long text that would be replaced or lost. A new one is in the arguments."""
    for key, old in (changed.before or {}).items():
        new = (changed.after or {}).get(key, "")
        if isinstance(old, str) and isinstance(new, str) and old != new and (_is_long(old) or _is_long(new)):
            was, now = old.split("\n"), new.split("\n")
            if len(was) + len(now) > 2 * _MOST_LINES:  # comparing takes quadratic time
                yield f"The {key} of {brief(name)}, as it is now", old
            else:
                yield (
                    f"Diff of the {key} of {brief(name)}",
                    "\n".join([*difflib.unified_diff(was, now, lineterm="")][2:]),
                )


def _undoing(changed: Changed, id: str, stage: Stage, screen: Screen) -> list[Undoing] | None:
    """Return the calls that undo one change, or None if any part of it has none."""
    steps = []
    for undo in changed.undos:
        if undo is None:
            return None
        tool, given = undo
        text = json.dumps(given)
        if not changed.id:
            given = json.loads(text.replace(NEW_ID, id))
        is_long = len(text) > _SHORT or any(map(_is_long, strings(given)))
        if changed.id and (is_long or arguments.signable(arguments.masked(given, screen)) != given):
            given = {"from_body": stage.keep(text.encode(), "approvers")}
        params = {"tool": tool, "arguments": arguments.signable(given)}
        steps.append(Undoing(account=stage.account, action="mcp.call", params=params))
    return steps
