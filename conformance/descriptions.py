"""Check a description file: run its examples on its own server, through a real daemon, in a scratch folder."""

import json
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from foreshow.adapters.kit import Blocked, Effect, Unreachable, Wire
from foreshow.adapters.kit.plugins import Plugins
from foreshow.adapters.mcp.described import file
from foreshow.adapters.mcp.described.prediction import NoPreview, World
from foreshow.adapters.mcp.settings import Settings
from foreshow.adapters.mcp.upstream import Upstream
from foreshow.conformance.report import Fault, Finding, Report
from foreshow.conformance.rig import Rig, rig
from foreshow.contracts.api import PlanView
from foreshow.contracts.base.errors import Refusal
from foreshow.contracts.plan.compare import differences
from foreshow.contracts.plan.stand_in import Example, StandIn, State

_UNSEEN = (
    "Changes to anything that is not one of the file's things, or to a thing without `items` that no effect names.",
    "Arguments and states that no example has.",
)


class _Finding(Finding):
    @property
    def fix(self) -> str:
        part = "`undo`" if self.fault.startswith("undo") else "description or the example"
        return f"Correct the {part} of {self.action}."


def check(path: Path, command: Sequence[str]) -> Report:
    """The examples really run, in order, and each builds on those before it."""
    path = path if path.exists() or not (file.FOLDER / path).is_file() else file.FOLDER / path
    try:
        description = file.load(path)
    except ValueError as error:
        raise Refusal("setup", f"{error}.") from None
    how = description.check
    if not how.examples:
        return Report(path.name, ("its syntax",), (), ("Whether it is true. Add `[[check.examples]]`.",))
    if not (command := command or how.command):
        raise Refusal("setup", "Give the server's command after `--`, or as `command` under `[check]`.")
    with tempfile.TemporaryDirectory(prefix="foreshow-check-") as folder:

        def filled(value: Any) -> Any:
            return json.loads(
                json.dumps(value, default=str).replace("{scratch}", json.dumps(str(Path(folder).resolve()))[1:-1])
            )

        for each in filled(how.prepare):
            if (ran := subprocess.run(each, cwd=folder, capture_output=True, text=True)).returncode:
                raise Refusal("setup", f"`prepare` failed at {each[0]}: {ran.stderr.strip()}")
        words = [str(Path(each).absolute()) if each != "." and Path(each).is_file() else each for each in command]
        settings = {"command": filled(words), "env": filled(how.env), "cwd": folder, "describe": path.absolute()}
        settings["reads"] = sorted({each.read for each in description.things.values()})
        examples = [Example("mcp.call", filled(each.model_dump())) for each in how.examples]
        with rig(Plugins().adapter("mcp"), lambda: nullcontext(StandIn(settings, State, examples)), 0) as first:
            findings = _findings(first, description)
    names = tuple(each.tool for each in how.examples)
    untried = [each for each in description.tools if each not in names]
    return Report(
        path.name, names, findings, (*([f"What has no example: {', '.join(untried)}."] if untried else []), *_UNSEEN)
    )


def _findings(first: Rig, description: file.Description) -> tuple[Finding, ...]:
    assert isinstance(first.account.settings, Settings)
    upstream = Upstream.of(first.account.settings)
    with Wire(frozenset()) as wire:
        try:
            upstream.examine(wire)
        except Unreachable as error:
            raise Refusal("setup", f"{error} You can give another command after `--`.") from None
        for example in first.stand_in.examples:
            world = World(description, upstream, wire, example.params["arguments"])
            if faults := [*_faults(replace(first, example=example), world)]:  # later examples would build on it
                return tuple(_Finding(fault, example.params["tool"], where, said) for fault, where, said in faults)
    return ()


def _faults(trial: Rig, world: World) -> Iterator[tuple[Fault, str, str]]:
    before, plan = _everything(world), trial.propose()
    if plan.rehearsal is None or plan.status != "awaiting_approval":
        yield "does_not_run", "the preview", _why(plan)
        return
    effects = trial.document(plan).steps[0].effects
    if unknown := [each.because for each in effects if each.kind == "unknown"]:
        yield "not_previewed", "the preview", unknown[0]
        return
    if changed := _changed(before, _everything(world)):
        yield "rehearsal_acts", changed[0], "A read of the description changed it."
    ended, named = trial.approve(plan), {f"{each.type} {each.id}" for each in effects if each.kind == "resource"}
    if ended.status != "completed" or not ended.receipt:
        yield "did_not_happen" if ended.status == "diverged" else "does_not_run", "the read-back", _why(ended)
        return
    named |= {f"{each.type} {each.id}" for each in ended.receipt.did if each.kind == "resource"}
    for each in (each for each in _changed(before, _everything(world)) if each not in named):
        yield "not_previewed", each, "It changed, and no effect says so."
    if any("claimed" in each.facts for each in effects):
        yield "undo_does_not_rehearse", "undo", " ".join(trial.document(plan).way_back.values())
    elif all(each.reversibility == "reversible" for each in effects):
        if (undone := trial.approve(trial.undo(ended))).status != "completed":
            yield "undo_does_not_restore", "undo", _why(undone)
            return
        for each in _changed(before, _everything(world)):
            yield "undo_does_not_restore", each, "After the undo, it is not as it was."
        again = trial.propose()
        fresh = trial.document(again).steps[0].effects if again.rehearsal else ()
        for name in _changed(_starts(effects), _starts(fresh)):
            yield "undo_does_not_restore", name, "After the undo, the preview does not start from the same state."
        trial.approve(again)


def _everything(world: World) -> dict[str, Any]:
    """Read every thing of each kind that can be listed."""
    fresh, found = World(world.description, world.upstream, world.wire, world.arguments), dict[str, Any]()
    for thing in (name for name, each in world.description.things.items() if each.items):
        try:
            found |= {f"{world.description.type_of(thing)} {id}": each for id, each in fresh.listed(thing).items()}
        except (NoPreview, Blocked):  # it needs an argument that this tool does not have
            continue
    return found


def _starts(effects: Sequence[Effect]) -> dict[str, Any]:
    return {f"{each.type} {each.id}": each.before for each in effects if each.kind == "resource"}


def _changed(before: dict[str, Any], after: dict[str, Any]) -> list[str]:
    return [name for name in before | after if any(differences(before.get(name), after.get(name), ""))]


def _why(plan: PlanView) -> str:
    steps = plan.receipt.steps if plan.receipt else ()
    said = [
        *(each.message for each in plan.problems),
        *(str(e) for step in steps for e in (step.detail, *step.mismatches)),
    ]
    return " ".join([f"The plan is {plan.status}.", *said])
