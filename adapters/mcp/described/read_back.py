"""Finding out by the server's reads what a described call did."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from foreshow.adapters.kit import Act, Blocked, Effect, PlannedStep, Resource, Unreachable, Wire, is_placeholder
from foreshow.adapters.mcp.described.effects import resource, shown
from foreshow.adapters.mcp.described.expressions import NoPreview, evaluate
from foreshow.adapters.mcp.described.file import Description
from foreshow.adapters.mcp.described.prediction import World, answer_names
from foreshow.adapters.mcp.protocol import Fields
from foreshow.adapters.mcp.upstream import Upstream


def minted(description: Description | None, tool: str, result: Fields) -> dict[str, str]:
    """Return the ids that the server has chosen, by the keys of their placeholders."""
    ids = {}
    for number, change in enumerate(
        description.tools[tool].changes if description and tool in description.tools else ()
    ):
        with suppress(NoPreview):
            if change.new_id and (id := evaluate(change.new_id, answer_names(result))) not in (None, ""):
                ids[f"id{number}"] = str(id)
    return ids


def found(step: PlannedStep, act: Act, description: Description | None, upstream: Upstream, wire: Wire) -> list[Effect]:
    memo: dict[str, Any] = step.memo
    if description is None or not description.things.keys() >= {*memo["things"]}:
        raise Blocked("account_changed", "The tool's description has changed, so the result cannot be read.")
    world = World(description, upstream, wire, json.loads(memo["arguments"]))
    resources = (each for each in step.effects if each.kind == "resource")
    try:
        effects: list[Effect] = [
            one
            for thing, each in zip(memo["things"], resources, strict=True)
            for one in _as_found(thing, each, act, world)
        ]
    except NoPreview as error:
        raise Unreachable(str(error)) from None
    for each in (each for each in step.effects if each.kind == "message" and act.answer == "accepted"):
        summary = f"The server says that it sent {each.summary.removeprefix('Sends ')}"
        effects.append(each.model_copy(update={"summary": summary, "basis": "acknowledged"}))
    return effects


def _as_found(thing: str, expected: Resource, act: Act, world: World) -> Iterator[Resource]:
    if is_placeholder(expected.id):
        if act.answer == "accepted":
            raise NoPreview("The server's answer did not give the new id, so the result cannot be read.")
        return
    now = shown(world.state(thing, expected.id), world.upstream.link.screen)
    if now != expected.before:
        if now is not None and expected.after is not None and expected.change == "create":
            now = {name: now.get(name) for name in expected.after}  # the server fills in the rest
        effect = resource(expected.type, expected.id, expected.before, now, is_done=True)
        yield effect.model_copy(update={"reversibility": expected.facts.get("claimed", expected.reversibility)})
