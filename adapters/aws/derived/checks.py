"""Reading back the result of a derived call, by the probe that previewed it."""

import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

from foreshow.adapters.aws.channel import AwsError
from foreshow.adapters.aws.derived import outcome, probes, tagging
from foreshow.adapters.aws.derived.probes import Seen
from foreshow.adapters.aws.model.fields import Fields
from foreshow.adapters.aws.model.reader import Reader
from foreshow.adapters.kit import digest

_ENDED = re.compile(
    r"deleted|terminated|inactive|deregistered|revoked|pending.?delet|delete.?(complete|pending)|schedul", re.I
)


class Result(NamedTuple):
    is_met: bool
    busy: str = ""  # the status, if AWS is still at work on it
    is_pending: bool = False  # AWS has taken the change, and no read shows it yet
    found: Fields = {}  # the settings that differ from the preview, as they may be shown


def of_absence(probe: Fields, was: Seen | None = None) -> Fields:
    """Return a check that a thing is gone. With what it `was`, it is enough that it differs, as a default would."""
    return {"probe": probe, "gone": True, "was": was and _summed(was)}


def of_settings(probe: Fields, settings: list[outcome.Setting]) -> Fields:
    wants = [[e.name, [*e.path], e.test, e.checked] for e in settings if e.path and e.checked is not None]
    return {"probe": probe, "wants": wants}


def result(world: Reader, check: Fields) -> Result:
    """Read a change back. Raises `AwsError` if that fails, unless the preview could not try the read either."""
    try:
        return _result(world, check)
    except AwsError as error:
        if check.get("is_untried"):
            return Result(False, is_pending=True)
        if spare := check.get("spare"):  # AWS has many ways to say that a thing is gone, and a listing needs none
            with suppress(AwsError):
                return _result(world, check | {"probe": spare})
        if check.get("gone") and re.search("BadRequest|Validation|Invalid", error.code):  # it took that name before
            return Result(False, is_pending=True)
        raise error from None


def _result(world: Reader, check: Fields) -> Result:
    if "tags" in check:
        if "path" in check["probe"]:
            seen = probes.look(world, check["probe"])
            tags = (seen and tagging.among(seen.raw)) or {}
        else:
            tags = tagging.read(world, check["probe"])
        return Result(all(tags.get(name) == value for name, value in check["tags"].items()), found={"Tags": tags})
    seen = probes.look(world, check["probe"])
    if seen is None:
        is_emptied = bool(check.get("wants")) and not missed(check, None)
        return Result(bool(check.get("gone")) or is_emptied)
    busy = seen.status if probes.is_passing(seen.status) and not check.get("is_a_job") else ""
    if check.get("gone"):
        is_gone = (
            _summed(seen) != check["was"]
            if check["was"]
            else seen.is_marked_deleted or not any(seen.raw.values()) or bool(_ENDED.search(seen.status))
        )
        return Result(is_gone, busy=busy, is_pending=bool(busy) and not is_gone)
    wanting = missed(check, seen)
    is_pending = bool(wanting) and all(_is_pending(seen, *each[1:]) for each in wanting)
    found = {name: outcome.at(seen.shown, path) for name, path, test, _ in wanting if test not in ("has", "lacks")}
    return Result(not wanting, busy=busy, is_pending=is_pending, found=found)


def missed(check: Fields, seen: Seen | None) -> list[Any]:
    """Return the settings that a check wants and a state lacks."""
    state = seen.raw if seen else {}
    return [
        [name, path, test, wanted]
        for name, path, test, wanted in check["wants"]
        if not outcome.passes(test, wanted, outcome.at(state, path))
    ]


def _is_pending(seen: Seen, path: list[str], test: str, wanted: Any) -> bool:
    if test in ("on", "off"):
        return probes.is_passing(outcome.at(seen.raw, (*path,)))
    waiting = (each for name, each in seen.raw.items() if name.lower().startswith("pending") and isinstance(each, dict))
    return any(path[-1] in each and outcome.passes(test, wanted, each[path[-1]]) for each in waiting)


def _summed(seen: Seen) -> str:
    return digest(json.dumps(seen.shown, sort_keys=True).encode())
