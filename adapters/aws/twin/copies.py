"""Trying a derived call on a copy of its target, to learn what changes beyond what its request sets."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from foreshow.adapters.aws.channel import AwsError, catalogue, values
from foreshow.adapters.aws.derived import checks, examples, kinds, outcome, probes
from foreshow.adapters.aws.derived.names import key
from foreshow.adapters.aws.derived.previewer import as_shown
from foreshow.adapters.aws.derived.probes import Seen
from foreshow.adapters.aws.derived.replies import Path
from foreshow.adapters.aws.derived.targets import Target
from foreshow.adapters.aws.derived.work import Trial
from foreshow.adapters.aws.model.fields import Fields
from foreshow.adapters.aws.model.reader import Reader
from foreshow.adapters.aws.model.source import Source
from foreshow.adapters.aws.params import Call
from foreshow.adapters.aws.preview.consequences import Preview
from foreshow.adapters.aws.twin.trial import Twin
from foreshow.adapters.kit import brief, listing

NO_COPY = "It was not run on a copy, so the result is worked out from the request."

_MOST = 10  # targets in one copy


def try_out(twin: Twin, call: Call, exact: Fields, sealed: bytes, seen: Preview) -> Fields:
    """Run the call on a copy. Return a sentence about that, and by each change's place what else changed there."""
    assert seen.derivation
    trials, region = seen.derivation.trials, seen.step.world.region
    if not 0 < len(trials) <= _MOST or any(each.target.thing.new for each in trials):
        return {"said": NO_COPY}

    def copy() -> Reader:
        return Reader(Source(twin.call, seen.before.source.account, 1000), region)

    try:
        twin.build(seen)
        for target in (each for trial in trials for each in (*trial.target.holders, trial.target)):
            _build(twin, target, region)
        before = [probes.look(copy(), each.focus.probe) for each in trials]
    except AwsError:
        return {"said": NO_COPY}
    if any(each.focus.seen and each.focus.view.own and not was for each, was in zip(trials, before, strict=True)):
        return {"said": NO_COPY}
    try:
        twin.call(call.service, call.operation, region, exact)
        after = [probes.look(copy(), each.focus.probe) for each in trials]
        results = [checks.result(copy(), each.change.check) for each in trials if each.change.check]
    except AwsError as error:
        said = brief(values.scrubbed(f"{error.code}: {error.message}", exact, call.shape, sealed), 200).rstrip(".")
        is_lacking = error.code in ("NotSupported", "Crashed")
        return {
            "said": NO_COPY
            if is_lacking
            else f"A rough copy refused it ({said}), so the result is worked out from the request."
        }
    asked = {str(value) for _, value in outcome.leaves(as_shown(seen.step, call))}
    more = {
        str(seen.step.changes.index(trial.change)): [*_side_effects(trial, was, now, asked)]
        for trial, was, now in zip(trials, before, after, strict=True)
        if was and now and trial.change.after
    }
    is_met = all(each.is_met or each.is_pending for each in results)
    said = "It was run on a copy of its target" + ("." if is_met else ", which did not end as the request says.")
    return {"said": said, "more": more}


def apply(seen: Preview, tried: Fields) -> None:
    """Add what was learnt on the copy to the effects, and to what is read back. A recheck applies the same again."""
    for trial in seen.derivation.trials if seen.derivation else ():
        change, main = trial.change, trial.change.effects[0]
        if (found := tried.get("more", {}).get(str(seen.step.changes.index(change)))) and main.kind == "resource":
            old, new = ({".".join(each[0]): each[side] for each in found} for side in (1, 2))
            told = listing([f"{name} from {json.dumps(old[name])} to {json.dumps(new[name])}" for name in new], 4)
            kept = [
                {name: e for name, e in (side or {}).items() if "leaves it" not in str((main.after or {}).get(name))}
                for side in (main.before, main.after)
            ]
            said = {"summary": f"{main.summary} On a copy, it also changed {told}."}
            change.effects[0] = main.model_copy(update=said | {"before": kept[0] | old, "after": kept[1] | new})
            wants = [[".".join(path), path, "is", value] for path, _, value in found]
            if not (change.check or {}).get("gone"):
                change.check = {
                    "probe": trial.focus.probe,
                    "held": False,
                    "wants": [*(change.check or {}).get("wants", ()), *wants],
                }


def _build(twin: Twin, target: Target, region: str) -> None:
    """Create a resource like one of a generated kind. The twin builds those of hand-written kinds itself."""
    if not (target.view and target.seen) or not kinds.is_generated(target.thing):
        return
    service, noun, raw = target.view.service, target.view.noun, target.seen.raw
    known = {name: target.given[name] for name in target.view.offers if name in target.given} | raw
    names = {name: value for name, value in known.items() if key(name).mark or not isinstance(value, dict | list)}
    for operation in examples.makers(service, noun)[:1]:
        shape = catalogue.operation(service, operation).input_shape
        whole = examples.filled(shape, known, noun)
        least = {
            name: each
            for name, each in whole.items()
            if name in shape.required_members or (name in names and key(name).names(noun))
        }
        for params in (whole, least):  # moto may lack what the real one refers to, such as its subnets
            with suppress(AwsError):
                made = {
                    path[-1]: value
                    for path, value in outcome.leaves(twin.call(service, operation, region, params))
                    if len(path) < 4
                }
                for name, real in known.items():
                    own = next(
                        (e for each, e in made.items() if key(each).names(noun) and key(each).mark == key(name).mark),
                        None,
                    )
                    if key(name).names(noun) and isinstance(real, str) and isinstance(own, str) and own != real:
                        twin.stands_for(real, own)
                return


def _side_effects(trial: Trial, was: Seen, now: Seen, asked: set[str]) -> Iterator[list[Any]]:
    """Yield each switch, status or given value that the call changed on the copy, as its path, before and after.

    It counts only if the copy began with the real value. moto's own ids, counts and passing states do not count.
    """
    real = trial.focus.seen.shown if trial.focus.seen else {}
    covered = [tuple(each[1]) for each in (trial.change.check or {}).get("wants", ())]
    for path, new in _plain_fields(now.shown, ()):
        old = outcome.at(was.shown, path)
        is_status = probes.is_status(path[-1] if path[-1] != "Name" else path[0]) and not probes.is_passing(new)
        is_telling = isinstance(new, bool) or is_status or (str(new) in asked and key(path[-1]).mark != "id")
        is_new = old != new and old == outcome.at(real, path) and (old is not None or str(new) in asked or new is True)
        if is_new and is_telling and new != values.SEALED and not any(path[: len(e)] == e for e in covered):
            yield [[*path], old, new]


def _plain_fields(state: Fields, path: Path) -> Iterator[tuple[Path, Any]]:
    for name, value in state.items():
        if isinstance(value, dict):
            yield from _plain_fields(value, (*path, name))
        elif not isinstance(value, list):
            yield (*path, name), value
