"""Build an undo from a receipt, keep it from overwriting later changes, and describe what it restores."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from foreshow.contracts.base import limits
from foreshow.contracts.base.text import listing
from foreshow.contracts.corrections.repair import Cut
from foreshow.contracts.plan import references
from foreshow.contracts.plan.contract import Dropped, Undo
from foreshow.contracts.plan.effects import Breakage, Effect, Resource, binds_nothing
from foreshow.contracts.plan.intent import Step
from foreshow.contracts.plan.plan import PlannedStep, Undoing, WayBack
from foreshow.contracts.plan.receipt import UNSETTLED, StepResult
from foreshow.contracts.preview.summary import grouped
from foreshow.contracts.preview.tally import contacted
from foreshow.contracts.preview.ways_back import claimed


def undone_by(step_id: str) -> int:
    """Return the index of the original step that this undo step reverses."""
    return int(step_id.removeprefix("undo").partition(".")[0]) - 1


def steps(results: Sequence[StepResult], done: Collection[str], body: Callable[[str], bytes]) -> list[Step]:
    """Build the undo's steps, from the last original step to the first.

    Any that do not fit are left for a second undo.
    """
    found: list[Step] = []
    for place, result in reversed([*enumerate(results)]):
        way = _way(place, result)
        names, rest = {f"step{call}": name for call, name in enumerate(way, 1)}, [e for e in way if e not in done]
        if len(found) + len(rest) > limits.STEPS:
            break
        asked = {name: _renamed(way[name].params, names) for name in rest}
        # A call cannot refer to what an earlier undo made.
        if all(each["from_step"] in asked for _, each in references.references([*asked.values()])):
            for name, params in asked.items():
                params = _with_snapshots(params, way[name].snapshots, body)
                found.append(Step(id=name, account=way[name].account, action=way[name].action, params=params))
    return found


def snapshots_needed(results: Sequence[StepResult], done: Collection[str]) -> set[str]:
    """Return the digests of the stored texts that the remaining undo steps need."""
    ways = (each for place, result in enumerate(results) for each in _way(place, result).items())
    return {digest for name, undoing in ways if name not in done for digest in undoing.snapshots}


def _with_snapshots(value: Any, kept: Collection[str], body: Callable[[str], bytes]) -> Any:
    if isinstance(value, list):
        return [_with_snapshots(each, kept, body) for each in value]
    if not (kept and isinstance(value, dict)):
        return value
    if [*value] == ["from_body"] and str(value["from_body"]) in kept:
        return body(value["from_body"]).decode()
    if [*value] == ["from_secret"]:
        return json.loads(body(value["from_secret"]))["secret"]
    return {key: _with_snapshots(each, kept, body) for key, each in value.items()}


def _way(place: int, result: StepResult) -> dict[str, Undoing]:
    way = result.way_back.steps if result.way_back else ()
    return {f"undo{place + 1}{f'.{call}' if way[1:] else ''}": each for call, each in enumerate(way, 1)}


def followed(result: StepResult, later: Iterable[Effect]) -> StepResult:
    """Update a step's result with the ids that later plans gave to its resources. `later` must be oldest first."""
    origins: dict[str, str] = {}
    for each in (each for each in later if each.kind == "resource" and each.account == result.account):
        old, new = str(each.facts.get("old_id", each.id)), str(each.facts.get("new_id", each.id))
        origins |= {new: origins.pop(old, old)} if old != new else {}
    if not (origins and result.way_back):
        return result
    now = {old: new for new, old in origins.items()}

    def current(value: Any) -> Any:
        if isinstance(value, dict):
            return {now.get(key, key): current(item) for key, item in value.items()}
        return [*map(current, value)] if isinstance(value, list) else now.get(value, value)

    observed = (
        each.model_copy(update={"facts": each.facts | {"new_id": now[name]}})
        if (name := str(each.facts.get("new_id", getattr(each, "id", "")))) in now
        else each
        for each in result.observed
    )
    way_back = WayBack.model_validate(current(result.way_back.model_dump(mode="json")))
    return result.model_copy(update={"way_back": way_back, "observed": tuple(observed)})


def _renamed(params: dict[str, Any], names: dict[str, str]) -> dict[str, Any]:
    return dict(references.resolve(params, lambda _, found: found | {"from_step": names[found["from_step"]]}))


def overwrites(results: Sequence[StepResult], undoing: Sequence[PlannedStep]) -> Iterator[Cut]:
    """Cut each undo step that would overwrite a change that someone else has made since."""
    states = [{(each.type, each.id): each for each in did.observed if each.kind == "resource"} for did in results]
    for step in undoing:
        left = states[undone_by(step.id)]
        if user := _new_user(step, left):
            yield Cut(step.id, f"It has been put to use since, by {user}.", code="changed_since")
            continue
        for now in (each for each in step.effects if each.kind == "resource"):
            if lost := put_to_use(now) or _lost(left.get((now.type, now.id)), now):
                yield Cut(step.id, f"{lost} Undoing this would overwrite that.", code="changed_since")
                break
            if (was := left.get((now.type, now.id))) and was.after:  # for the next call of the same way back
                left[now.type, now.id] = was.model_copy(update={"after": was.after | (now.after or {})})


def put_to_use(effect: Effect) -> str:
    is_filled = effect.kind == "resource" and effect.count and "contents" in effect.facts
    return f"It has been put to use since: {effect.summary}" if is_filled else ""


def _new_user(step: PlannedStep, left: Mapping[tuple[str, str], Resource]) -> str | None:
    """Name something that has since become a dependent or a part of what the undo would delete, if there is one."""
    main, *rest = step.effects or (None,)
    if not (main and main.kind == "resource" and main.change == "delete" and (made := left.get((main.type, main.id)))):
        return None
    # A part that is deleted irreversibly with it, such as an instance's own disk, was there from the start.
    parts = (e for e in rest if e.kind == "resource" and e.change == "delete" and claimed(e) != "irreversible")
    # So was its owner, such as a key's user, which counts only once the provider has seen it in use.
    is_used = any(each.code == "in_use" for each in step.warnings)
    users: list[Resource | Breakage] = [
        *(e for e in parts if e.type != main.type),
        *(e for e in rest if e.kind == "breakage" and (is_used or not main.id.startswith(f"{e.id}/"))),
    ]
    return next((each.name for each in users if made.change == "create" and (each.type, each.id) not in left), None)


def _lost(left: Resource | None, now: Resource) -> str:
    if left is None or now.approximate:
        return ""
    if now.change == "delete" and len({each.facts.get("revision") for each in (left, now)} - {None}) > 1:
        return f"{now.name} has been given other contents since."
    if left.change == "delete" and left.after is None and now.change == "update" and not now.before:
        return f"Another {now.name} has been made since."
    was, found = left.after or {}, now.before or {}
    after = {} if now.change == "delete" else found | (now.after or {})
    changed = [name for name in was if name in found and not _survives(was[name], found[name], after.get(name))]
    return f"{now.name} has been changed since, in {listing(changed, 5)}." if changed else ""


def _survives(left: Any, found: Any, after: Any) -> bool:
    if left == found or (after is not None and after == found) or not (left or found):
        return True
    if isinstance(found, list) and isinstance(left, list | None):
        was, now, then = ({str(item) for item in each or ()} for each in (left, found, after))
        return now - was <= then and then.isdisjoint(was - now)
    if isinstance(found, dict) and isinstance(left, dict | None) and isinstance(after, dict | None):
        return all(
            _survives(*((each or {}).get(key) for each in (left, found, after))) for key in {*found, *(left or ())}
        )
    return found is None and after is None


def account(
    plan_id: str,
    results: Sequence[StepResult],
    done: Collection[str],
    undoing: Sequence[PlannedStep],
    dropped: Sequence[Dropped],
) -> Undo:
    """Sort the original plan's effects by what the undo does about each."""
    planned: dict[int, list[Effect]] = defaultdict(list)
    for step in (step for step in undoing if step.requests):
        planned[undone_by(step.id)] += step.effects
    why = {undone_by(each.step): each.because for each in dropped}
    skipped = {name for each in dropped for name in each.names}
    for step in undoing:
        for warning in (each for each in step.warnings if each.code == "changed_since"):
            skipped |= set(warning.about)
            why[undone_by(step.id)] = warning.message
    lines: dict[str, list[str]] = {"restored": [], "compensated": [], "gone": [], "left": [], "notes": []}
    for place, result in enumerate(results):
        fates: dict[str, list[Effect]] = defaultdict(list)
        for effect in () if (way := _way(place, result)) and all(name in done for name in way) else result.observed:
            if effect.kind == "unknown" and result.outcome in UNSETTLED:
                fates["left"].append(effect)
            elif effect.kind not in ("unknown", "breakage") and not binds_nothing(effect):
                is_skipped = effect.facts.get("new_id", getattr(effect, "id", "")) in skipped
                fates[_fate(effect, [] if is_skipped else planned[place])].append(effect)
        for fate, effects in fates.items():
            said = [group.sentence for group in grouped(effects)]
            said[-1] += f" {why[place]}" if fate == "left" and place in why else ""
            lines[fate] += said
        if fates and result.way_back and result.way_back.note and place not in why:
            lines["notes"].append(result.way_back.note)
    people = dict.fromkeys(each for effects in planned.values() for effect in effects for each in contacted(effect))
    return Undo(
        of=plan_id,
        contacted_again=tuple(people),
        **{name: tuple(dict.fromkeys(each) if name == "notes" else each) for name, each in lines.items()},
    )


def _fate(effect: Effect, undoing: Sequence[Effect]) -> str:
    if effect.kind == "resource":
        alike = (each for each in undoing if each.kind == "resource")
        undoing = [
            each for each in alike if each.type == effect.type or each.id == effect.id or effect.change == "delete"
        ]
        if effect.change == "delete" and effect.after and effect.reversibility == "irreversible" and undoing:
            return "restored"  # it was only waiting to be deleted
    # A way back that failed in rehearsal may turn out to work.
    reversibility = claimed(effect) if undoing else effect.reversibility
    if reversibility == "irreversible":
        return "gone"
    if effect.kind == "money" and effect.when == "now":
        undoing = [each for each in undoing if each.kind == "money" and each.direction != effect.direction]
        undoing = [each for each in undoing if getattr(each, "when", "") == "now"]
    elif effect.kind == "message":
        undoing = [each for each in undoing if each.kind == "message"]
    return "left" if not undoing else "restored" if reversibility == "reversible" else "compensated"
