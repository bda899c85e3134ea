"""A seeded random sample of the writes that moto supports and no previewer covers: is each preview what happens?

An operation is passed over unless made-up parameters work on moto, and change something that can be read there.
Each of the others is proposed and approved through a daemon. The judge is the difference between all reads before and
after. Run `python -m benchmarks.derived.sample SEED custodian|moto|OPERATION...` to see each verdict.
"""

import json
import random
import re
import sys
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from benchmarks.derived.custodian import custodians
from benchmarks.derived.scenes import FAILURES, Scene, implemented
from benchmarks.figures import Figure
from benchmarks.setting import daemon_with
from foreshow.adapters.aws import services
from foreshow.adapters.aws.channel import catalogue
from foreshow.adapters.aws.derived.names import spelt
from foreshow.adapters.aws.derived.outcome import leaves
from foreshow.adapters.aws.derived.work import LEFT_OUT
from foreshow.demo.aws_server import aws_server
from tests.support.aws import call
from tests.support.daemon import Daemon

SEED, SIZE = 2718, 60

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
_BOOKKEEPING = re.compile(
    r"\b(time|date|at|timestamp|modified|updated|version|revision|e tag|etag|token|count|quantity)$"
)

Record = set[tuple[str, str]]


class Verdict(NamedTuple):
    operation: str
    is_equal: bool
    understated: str  # what the preview left out
    said: str


def measure() -> Iterator[Figure]:
    for source, called in (("custodian", "Cloud Custodian's writes"), ("moto", "Any writes")):
        names = drawn(SEED, source)
        found = [*verdicts(names)]
        equal = 100 * sum(each.is_equal for each in found) / len(found)
        yield Figure(f"{called} that moto has, with no previewer", len(names), "")
        yield Figure("  passed over", names.index(found[-1].operation) + 1 - len(found), "")
        yield Figure(f"  of {len(found)} at random, equal to what happened", equal, "%", 90, at_least=True)
        yield Figure("  understated", sum(bool(each.understated) for each in found), "", 0)
        for each in (each for each in found if each.understated or not each.is_equal):
            yield Figure(f"    {each.operation} is {'understated' if each.understated else 'not equal'}", 1, "")


def drawn(seed: int, source: str) -> list[str]:
    """Return the writes with no previewer in a random order. A new previewer leaves the others' order as it is."""
    names = {*implemented()} & {*custodians()} if source == "custodian" else {*implemented()}
    writes = (e for e in names if not (catalogue.only_reads(*e.split(":")) or re.search(":(Get|List|Describe)", e)))
    return sorted({*writes} - services.PREVIEWERS.keys(), key=lambda name: random.Random(f"{seed} {name}").random())


def verdicts(names: list[str]) -> Iterator[Verdict]:
    with aws_server() as port, daemon_with(_CONFIG.format(port=port)) as daemon:
        for name in islice((each for each in names if _works(port, each)), SIZE):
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
    after = scene.record({path[-1]: each for path, each in leaves(reply) if isinstance(each, str)})
    return any(not _BOOKKEEPING.search(spelt(path)) for path, _ in before ^ after)  # else moto ignores the setting


def _judged(daemon: Daemon, scene: Scene, name: str) -> Verdict:
    before = scene.record({})
    plan = daemon.offer(call(name, **scene.params)).json
    while plan.get("status") == "rehearsing":
        plan = daemon.get(plan, wait=1)
    if plan.get("status") != "awaiting_approval":
        return Verdict(name, False, "", f"no preview: {plan.get('problems', plan)}")
    would = plan["rehearsal"]["would"]
    daemon.begin(plan)
    plan = daemon.get(plan, wait=60)
    daemon.close_incidents()  # one would hold the later plans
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
    claims = [each for each in did if not each["summary"].startswith("Involve")]
    is_equal = plan["status"] == "completed" and bool(claims) and all(_happened(e, before, after) for e in claims)
    told = " | ".join(each["summary"] for each in would if each["kind"] != "unknown")
    copy = "copy" if plan["rehearsal"]["planned"][0].get("isolation") else "request"
    said = f"{plan['status']}, {did[0]['basis'] if did else 'nothing'}, by {copy}: {told}"
    return Verdict(name, is_equal, _left_out(scene, would, before, after), said)


def _happened(effect: dict[str, Any], before: Record, after: Record) -> bool:
    gone, come = ({value.lower() for _, value in each} for each in (before - after, after - before))
    old, new = ({(path, str(e).lower()) for path, e in leaves(effect[side] or {})} for side in ("before", "after"))
    names = {effect["id"].rpartition("/")[2].lower(), effect["id"].lower(), effect["name"].lower()}
    if effect["change"] == "delete":
        return bool(gone & (names | {value for _, value in old})) or any(map(_DOWN.fullmatch, come))
    if effect["change"] == "create":
        return bool(come & (names | {value for _, value in new}))
    is_shown = come & {value for _, value in new - old} or gone & {value for _, value in old - new}
    fields, values = {path.rpartition(".")[2] for path, _ in after}, {value.lower() for _, value in after}
    return bool(is_shown) and all(e in values for path, e in new - old if path[-1] in fields and e != LEFT_OUT)


def _left_out(scene: Scene, would: list[dict[str, Any]], before: Record, after: Record) -> str:
    """Say what harm was done that no effect shows. The `unknown` effect excuses nothing."""
    sorts = {each.get("change") or each["kind"] for each in would}
    was, now = ({value for _, value in each} for each in (before, after))
    own = [
        {e for e in names.values() if e.startswith("thing-")} & was or {*names.values()} & was
        for names in scene.made.values()
    ]
    has_gone = any(each and not each & now for each in own)
    has_stopped = any(_DOWN.fullmatch(value) for path, value in after - before if re.search("(?i)stat(us|e)$", path))
    has_policy = any('"Statement"' in value for _, value in after - before)
    is_new, told = "create" in sorts, json.dumps([each for each in would if each["kind"] != "unknown"]).lower()
    lost = sorted(
        f"{path} was {value}"
        for path, value in before - after
        if value not in ("", "None", "False", "0")
        and not _BOOKKEEPING.search(spelt(field := path.rpartition(".")[2]))
        and not (field.lower() in told or value.lower() in told)
    )
    harms = {
        "a resource is gone": has_gone and "delete" not in sorts,
        "a resource has stopped": has_stopped and not is_new and not sorts & {"delete", "breakage"},
        "there is a new policy": has_policy and not is_new and "access" not in sorts,
        ", ".join(lost): lost and "delete" not in sorts,
    }
    return next((harm for harm, is_done in harms.items() if is_done), "")


if __name__ == "__main__":
    seed, *chosen = sys.argv[1:]
    for verdict in verdicts(chosen if ":" in chosen[0] else drawn(int(seed), chosen[0])):
        mark = "ok" if verdict.is_equal else "WRONG"
        print(mark, verdict.understated and f"UNDERSTATED ({verdict.understated})", verdict.operation, verdict.said)
        sys.stdout.flush()
