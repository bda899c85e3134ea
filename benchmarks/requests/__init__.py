"""Model-written requests, each held against a real preview that is right or wrong for it.

Change the checks only for what the requests in `tuning` show, and do not read those in `untuned`.
"""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.requests.scenes import NOW, scene
from tests.support.requests import held

_HALVES = ("tuning", "untuned")
_AREAS = ("aws", "payments", "purchases", "mail", "calendar")


@dataclass(frozen=True)
class Case:
    half: str
    area: str
    plan: str
    request: str
    is_right: bool


def cases() -> list[Case]:
    return [
        Case(half, area, plan, request, label == "right")
        for half in _HALVES
        for area in _AREAS
        for plan, labelled in tomllib.loads((Path(__file__).parent / half / f"{area}.toml").read_text()).items()
        for label, requests in labelled.items()
        for request in requests
    ]


def measure() -> Iterator[Figure]:
    with scene() as (daemon, plans):
        previews = {name: held(daemon, *steps, now=NOW) for name, steps in plans.items()}
        yield from figures({each: bool(previews[each.plan](each.request)) for each in cases()})


def figures(flagged: dict[Case, bool]) -> Iterator[Figure]:
    for half in _HALVES:
        for area in (*_AREAS, "all"):
            for is_right, name, target in ((False, "wrong", 90), (True, "right", 5)):
                own = [
                    is_flagged
                    for case, is_flagged in flagged.items()
                    if (case.half, case.is_right) == (half, is_right) and area in (case.area, "all")
                ]
                title = f"Requests, {half}, {area}: {sum(own)} of {len(own)} {name} plans flagged"
                yield Figure(title, 100 * sum(own) / len(own), "%", target if area == "all" else None, not is_right)
