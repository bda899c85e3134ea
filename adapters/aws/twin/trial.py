"""Trying a call on a copy of what it touches, in moto. The previewers decide; this is a second opinion.

The copy chooses ids of its own. They are swapped for the real ones on the way in and out, so none leaves it.
"""

import json
import re
from contextlib import suppress
from typing import Any

from foreshow.adapters.aws import read_back
from foreshow.adapters.aws.channel import AwsError, values
from foreshow.adapters.aws.model.fields import Fields, unborn
from foreshow.adapters.aws.model.reader import ABSENT
from foreshow.adapters.aws.model.resource import KINDS, Thing, World
from foreshow.adapters.aws.model.source import Source
from foreshow.adapters.aws.params import Call
from foreshow.adapters.aws.preview.consequences import Preview
from foreshow.adapters.aws.twin import faults
from foreshow.adapters.kit import Blocked, Isolated, Notice, brief

_MOST = 50  # resources in one copy


def parents_first(seen: Preview) -> list[Thing]:
    """List the resources that the copy needs, in the order to build them."""
    world = World(seen.before.source, seen.before.region, seen.before.changes)  # its gaps are not the step's
    ordered: dict[tuple[str, str, str], Thing] = {}
    visited = set()

    def visit(thing: Thing | None) -> None:
        if thing and thing.key not in visited:
            visited.add(thing.key)
            for label, name in thing.kind.parents(thing):
                visit(world.look(KINDS[label], name))
            ordered[thing.key] = thing

    changed = (change.before for change in seen.step.changes if change.evidence == "reading")
    for thing in [*seen.step.read, *changed][:_MOST]:
        visit(thing)
    return list(ordered.values())


class Twin:
    def __init__(self, process: Isolated) -> None:
        self._process, self.isolation = process, process.isolation
        self._ids: dict[str, str] = {}

    def try_out(self, call: Call, exact: Fields, sealed: bytes, seen: Preview, is_allowed: bool) -> list[Notice]:
        """Run the call on the copy, and return a warning if it ends differently from its preview.

        Raises `Blocked` if the copy refuses the call itself, unless an operator has allowed the operation.
        """
        step = seen.step
        try:
            self.build(seen)
        except AwsError as error:
            return _doubt(f"The copy could not be built, so this call has no second check. {error}")
        # Later changes follow from the first, in ways that moto often does not model.
        (check,) = read_back.checks(step.changes[:1])
        copied = not check["before"] or self._shows(seen, check | {"expected": check["before"]})
        try:
            self.call(call.service, call.operation, step.world.region, exact)
        except AwsError as error:
            said = values.scrubbed(f"{error.code}: {error.message}", exact, call.shape, sealed)
            if step.twin_errs:
                return []
            is_lacking = error.code == "NotSupported" or ABSENT.search(error.code) or len(step.read) > _MOST
            if is_lacking or faults.is_known(call.name, said):
                return _doubt(f"The copy could not run this call, so it has no second check ({brief(said, 200)}).")
            failed = f"{call.name} failed on the copy ({brief(said, 400).rstrip('.')})."
            if is_allowed:
                return [Notice(code="will_fail", message=f"{failed} AWS may refuse it too.")]
            remedy = "Correct its parameters. If AWS takes them, an operator can allow it with `allow_unmodelled`."
            raise Blocked("would_be_refused", f"{failed} {remedy}") from None
        if step.twin_errs or not copied or self._shows(seen, check) is not False:
            return []
        return _doubt(
            f"On the copy, {step.changes[0].thing} ended otherwise than AWS's documentation says, which is shown."
        )

    def build(self, seen: Preview) -> None:
        """Start a new copy, with the step's resources of hand-written kinds. Raises `AwsError`."""
        self._ids = {}
        self._process.ask({"account": seen.before.source.account})
        for thing in parents_first(seen):
            self._build(thing, seen.step.world.region)

    def stands_for(self, real: str, own: str) -> None:
        """Record that the copy has chosen an id of its own for a real one."""
        self._ids.setdefault(real, own)

    def _shows(self, seen: Preview, check: Fields) -> bool | None:
        """Whether the copy is in the state that a check expects, or None if it cannot tell."""
        if check["evidence"] == "reply" or unborn(json.dumps([check, self._ids])):
            return None
        try:
            sighting = read_back.sight(
                World(Source(self.call, seen.before.source.account, 1000), seen.step.world.region), check
            )
        except AwsError:
            return None
        return None if sighting.busy else sighting.as_expected

    def _build(self, thing: Thing, region: str) -> None:
        for name, params in thing.kind.for_twin(thing):
            service, operation = name.split(":")
            reply = self.call(service, operation, thing.region or region, params)
            for real, path in thing.kind.minted(thing).items():
                with suppress(LookupError):
                    if real and real not in self._ids:
                        self._ids[real] = _at(reply, path)

    def call(self, service: str, operation: str, region: str, params: Fields) -> Fields:
        answer = self._process.ask({"call": [service, operation, region], "params": _swapped(params, self._ids)})
        answer = _swapped(answer, {own: real for real, own in self._ids.items()})
        if "error" in answer:
            code, message = answer["error"]
            raise AwsError(f"{service}:{operation}", code, message)
        reply: Fields = answer["reply"]
        return reply


def _at(value: Any, path: str) -> Any:
    """Return the part of a reply at a path such as `Listeners.0.ListenerArn`. Raises LookupError."""
    for part in path.split("."):
        value = value[int(part) if isinstance(value, list) else part]
    return value


def _swapped(value: Any, ids: dict[str, str]) -> Any:
    if not ids:
        return value
    pattern = "|".join(map(re.escape, sorted(ids, key=len, reverse=True)))
    return json.loads(re.sub(pattern, lambda found: ids[found[0]], json.dumps(value)))


def _doubt(message: str) -> list[Notice]:
    return [Notice(code="twin_unsure", message=message)]
