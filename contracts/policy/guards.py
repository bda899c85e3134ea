"""Whether a guard is active at a given time, and whether it covers a plan."""

from collections.abc import Iterator, Sequence
from datetime import datetime, tzinfo

from foreshow.contracts.base.text import counted
from foreshow.contracts.corrections import protection
from foreshow.contracts.plan.clauses import ProtectResources
from foreshow.contracts.plan.plan import PlannedStep
from foreshow.contracts.policy.model import Guard, is_like, placed, window
from foreshow.contracts.preview import tally


def holds(guard: Guard, now: datetime, usual: tzinfo) -> bool:
    zone = guard.timezone or usual
    if (guard.start and now < placed(guard.start, zone)) or (guard.until and now >= placed(guard.until, zone)):
        return False
    local = now.astimezone(zone)
    minute = local.weekday() * 1440 + local.hour * 60 + local.minute
    windows = map(window, guard.during)
    return not guard.during or any((minute - a) % cycle < ((b - a) % cycle or cycle) for a, b, cycle in windows)


def is_local(guard: Guard) -> bool:
    """Whether the guard covers particular resources, as opposed to whole accounts."""
    return bool(guard.targets or guard.tag)


def conflict(guard: Guard, steps: Sequence[PlannedStep], hops: int) -> str | None:
    """Say how the steps conflict with the guard, or return None. A conflict that cannot be ruled out counts."""
    name = f"the {guard.state} “{guard.name}”"
    lenders = (str(each.facts["through"]) for step in steps for each in step.effects if "through" in each.facts)
    if not is_local(guard) and (lender := next((each for each in lenders if each.casefold() in guard.accounts), None)):
        return f"It sends mail through the account {lender}, which is under {name}."
    for step in (each for each in steps if not guard.accounts or each.account.casefold() in guard.accounts):
        if not is_local(guard):
            return f"The account {step.account} is under {name}."
        if not guard.tag and (aimed := next((each for each in _aimed_at(step) if is_like(each, guard.targets)), None)):
            return f"{aimed} is under {name}."
        near = [each for each in step.nearby if each.hops <= hops]
        own = dict(enumerate(step.effects))
        # If the adapter lists no nearby resources, use the dependents that break instead.
        kinds = ("resource",) if near else ("resource", "breakage")
        touching = {n: e for n, e in own.items() if e.kind in kinds and len(getattr(e, "path", ())) <= hops + 1}
        around = [
            protection.Target(~n, False, e.type, f"\n{e.name}\n{e.id}\n".lower(), e.facts) for n, e in enumerate(near)
        ]
        every = [*protection.targets(touching), *around]
        for pattern in guard.targets or (None,):
            for hit in protection.resources(ProtectResources(name=pattern, tag=guard.tag), every):
                unread = "tags" if guard.tag and "tags_unread" in hit.facts else ""
                unread = "name" if pattern and "name_unread" in hit.facts else unread
                under = f"may be, since its {unread} could not be read," if unread else "is"
                if hit.effect >= 0:
                    return f"{getattr(own[hit.effect], 'name', '')} {under} under {name}."
                return f"{near[~hit.effect].name}, {counted(near[~hit.effect].hops, 'hop')} away, {under} under {name}."
        # What a target holds is under the same guards as the target, which was checked above.
        unbounded = (each for each in step.effects if not each.facts.get("confined"))
        hiding = (each.about for each in unbounded if each.kind == "unknown" and "resource" in each.may_hide)
        if gap := next(hiding, None) or next((each.name for each in near if each.type == "unknown"), None):
            return f"Something near may be under {name}. Not known: {gap}."
    return None


def _aimed_at(step: PlannedStep) -> Iterator[object]:
    """Yield the step's people, payers and folders, and each string in its requests, such as a queue's URL."""
    for effect in step.effects:
        for address in tally.contacted(effect):
            yield from (address, address.rpartition("@")[2])
        yield from filter(None, map(effect.facts.get, ("party", "customer", "folder")))
    for value in (value for request in step.requests for value in request.params.values()):
        yield from (each for each in (value.values() if isinstance(value, dict) else [value]) if isinstance(each, str))
