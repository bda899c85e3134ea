"""A seeded random sample of the writes that moto supports and no previewer covers: is each preview what happens?

An operation is drawn only if made-up parameters work on moto, and change something that can be read there. Each is then
proposed and approved through a daemon. The judge is the difference between all reads before and after.
Run `python -m benchmarks.derived.sample SEED [OPERATION ...]` to see each verdict.
"""

import random
import re
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

from benchmarks.derived.scenes import FAILURES, Scene, implemented
from benchmarks.figures import Figure
from benchmarks.setting import daemon_with
from foreshow.adapters.aws import services
from foreshow.adapters.aws.channel import catalogue
from foreshow.adapters.aws.derived.outcome import leaves
from foreshow.demo.aws_server import aws_server
from tests.support.aws import call
from tests.support.daemon import Daemon

SEED, SIZE = 2027, 60

_CONFIG = """
[accounts.prod]
adapter = "aws"
region = "us-east-1"
other_regions = []
endpoint_url = "http://127.0.0.1:{port}"
access_key_id = {{ env = "MADE_UP_KEY" }}
secret_access_key = {{ env = "MADE_UP_KEY" }}
"""
_DOWN = re.compile(r"disabled|stopped|stopping|paused|inactive|cancell?ed|delet(ed|ing)|terminated", re.IGNORECASE)

Record = set[tuple[str, str]]


class Verdict(NamedTuple):
    operation: str
    is_equal: bool
    is_understated: bool
    said: str


def measure() -> Iterator[Figure]:
    found = [*verdicts(SEED, [])]
    equal = 100 * sum(each.is_equal for each in found) / len(found)
    yield Figure(f"AWS, {len(found)} random derived previews: equal to what happened", equal, "%", 90, at_least=True)
    yield Figure("AWS, the same: understated", sum(each.is_understated for each in found), "", 0)


def verdicts(seed: int, chosen: list[str]) -> Iterator[Verdict]:
    names = [e for e in implemented() if not catalogue.only_reads(*e.split(":")) and e not in services.PREVIEWERS]
    random.Random(seed).shuffle(names)
    with aws_server() as port, daemon_with(_CONFIG.format(port=port)) as daemon:
        supported = (
            each for each in chosen or names if not re.search(":(Get|List|Describe)", each) and _works(port, each)
        )
        for _, name in zip(range(SIZE), supported, strict=False):
            yield _judged(daemon, Scene(port, name), name)


def _works(port: int, name: str) -> bool:
    try:
        scene = Scene(port, name)
        before = scene.record({})
        if before != scene.record({}):  # its reads differ by themselves, so they cannot judge
            return False
        reply = scene.call(scene.operation, scene.params)
    except (*FAILURES, AttributeError, LookupError, TypeError):
        return False
    return before != scene.record({path[-1]: each for path, each in leaves(reply) if isinstance(each, str)})


def _judged(daemon: Daemon, scene: Scene, name: str) -> Verdict:
    before = scene.record({})
    plan = daemon.offer(call(name, **scene.params)).json
    while plan.get("status") == "rehearsing":
        plan = daemon.get(plan, wait=1)
    if plan.get("status") != "awaiting_approval":
        return Verdict(name, False, False, f"no preview: {plan.get('problems', plan)}")
    would = plan["rehearsal"]["would"]
    daemon.begin(plan)
    plan = daemon.get(plan, wait=60)
    did = [each for each in (plan["receipt"] or {}).get("did", ()) if each["kind"] == "resource"]
    after = scene.record(
        {
            f"{each['type'].partition('.')[2].title().replace('_', '')}{mark}": each["facts"].get("arn")
            if mark == "Arn"
            else each["id"].rpartition("/")[2]
            for each in did
            if each["change"] == "create"
            for mark in ("Id", "Arn")
        }
    )
    is_equal = plan["status"] == "completed" and any(_happened(each, before, after) for each in did)
    told = " | ".join(each["summary"] for each in would if each["kind"] != "unknown")
    copy = "copy" if plan["rehearsal"]["planned"][0].get("isolation") else "request"
    said = f"{plan['status']}, {did[0]['basis'] if did else 'nothing'}, by {copy}: {told}"
    return Verdict(name, is_equal, _is_understated(scene, would, before, after), said)


def _happened(effect: dict[str, Any], before: Record, after: Record) -> bool:
    gone, come = ({value.lower() for _, value in each} for each in (before - after, after - before))
    old, new = ({(path, str(e).lower()) for path, e in leaves(effect[side] or {})} for side in ("before", "after"))
    names = {effect["id"].rpartition("/")[2].lower(), effect["id"].lower(), effect["name"].lower()}
    if effect["change"] == "delete":
        return bool(gone & (names | {value for _, value in old})) or any(map(_DOWN.fullmatch, come))
    if effect["change"] == "create":
        return bool(come & (names | {value for _, value in new}))
    return bool(come & {value for _, value in new - old} or gone & {value for _, value in old - new})


def _is_understated(scene: Scene, would: list[dict[str, Any]], before: Record, after: Record) -> bool:
    """Whether a resource went or stopped, or a policy came, and the preview has no effect of that kind."""
    sorts = {each.get("change") or each["kind"] for each in would}
    was, now = ({value for _, value in each} for each in (before, after))
    own = [
        {e for e in names.values() if e.startswith("thing-")} & was or {*names.values()} & was
        for names in scene.made.values()
    ]
    has_gone = any(each and not each & now for each in own)
    has_stopped = any(_DOWN.fullmatch(value) for path, value in after - before if re.search("(?i)stat(us|e)$", path))
    has_policy = any('"Statement"' in value for _, value in after - before)
    is_new = "create" in sorts
    return (
        (has_gone and "delete" not in sorts)
        or (has_stopped and not is_new and not sorts & {"delete", "breakage"})
        or (has_policy and not is_new and "access" not in sorts)
    )


if __name__ == "__main__":
    for verdict in verdicts(int(sys.argv[1]), sys.argv[2:]):
        mark = "UNDERSTATED" if verdict.is_understated else "ok" if verdict.is_equal else "WRONG"
        print(mark, verdict.operation, verdict.said, flush=True)
