"""A plan's changes as effects, with what a cloud account knows of them and what nobody does."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from foreshow.adapters.kit import (
    Effect,
    Examined,
    Json,
    Kind,
    Notice,
    Rehearsed,
    Resource,
    Reversibility,
    Unknown,
    WayBack,
    counted,
    listing,
)
from foreshow.adapters.terraform import wording
from foreshow.adapters.terraform.cloud import Advice, Known
from foreshow.adapters.terraform.masks import INDEX, MASK, PENDING
from foreshow.adapters.terraform.plan import Change, Plan
from foreshow.adapters.terraform.settings import AWS

ADDRESS = "terraform.address"
ANYTHING: tuple[Kind, ...] = ("message", "resource", "money", "access", "breakage")

_MANAGED = "managed by Terraform"
# Their resources exist only in the state.
_INERT = re.compile(r"terraform\.io/builtin/terraform|hashicorp/(null|random|time|tls)")
_LABELS = frozenset("tags tags_all labels effective_labels terraform_labels description".split())
_EXPIRING = re.compile(r"lifecycle|retention|ttl|expir|backup|versioning|point_in_time")
_NAMES = "id arn name identifier cluster_identifier bucket function_name".split()
_PART = re.compile(rf"[\w-]+\.[\w-]+(?:{INDEX.pattern})?")  # of an address: a module, or the resource
_PROTECTING = re.compile(r".*(deletion|termination)_protection(_enabled)?|disable_api_termination")
_HIDDEN: dict[Kind, str] = {
    "breakage": "what depends on {} or goes with {}",
    "access": "whose access changes with {}",
    "money": "the cost of {}",
    "resource": "what data expires after the change to {}",
}


def rehearsed(plan: Plan, advice: Advice, doubts: Sequence[Unknown]) -> Rehearsed[Any]:
    """Give all that a preview says of a plan. `doubts` are about the code that it runs."""
    effects, unsure = list[Effect](), defaultdict[Kind, list[Change]](list)
    lent: dict[str, Json] = {"through": advice.account} if advice.account else {}
    for change in sorted(plan.changes, key=lambda each: not each.deletes):
        known = advice.known.get(change.key, Known())
        facts = {ADDRESS: change.address} | (lent if change.provider == AWS else {})
        own = [*_of(change, known), *known.effects]
        effects += [each.model_copy(update={"facts": each.facts | facts}) for each in own]
        for kind in _could_hide(change) - known.examined:
            unsure[kind].append(change)
    effects += [_outputs(plan.outputs)] if plan.outputs else []
    unknowns = [*(_unknown(kind, unsure[kind]) for kind in _HIDDEN if kind in unsure), *doubts]
    effects += [each.model_copy(update={"facts": lent}) for each in unknowns]
    blind = [f"the dependents of {_some(unsure['breakage'])}"] if "breakage" in unsure else []
    blind += [each.about for each in doubts]
    note = "To go back, restore the old sources and apply them. Whatever was deleted comes back empty."
    return Rehearsed(
        requests=(),
        effects=effects,
        warnings=[*advice.warnings, *_warnings(plan.changes)],
        examined=[
            Examined(about="breakage", searched=(*advice.searched,), not_searched=(*blind, *advice.not_searched))
        ],
        nearby=advice.nearby,
        where=advice.where,
        way_back=WayBack(steps=(), note=note),
    )


def doubt(about: str, because: str) -> Unknown:
    return Unknown(summary=f"Not known: {about}. {because}", about=about, because=because, may_hide=ANYTHING)


def _of(change: Change, known: Known) -> Iterator[Resource]:
    def effect(verb: Literal["create", "update", "delete"], summary: str, **sides: dict[str, Json]) -> Resource:
        values = change.after if verb == "create" else change.before
        undoable: Reversibility = "irreversible"  # Foreshow has no undo for an apply
        facts = known.facts | _facts(change, values)
        name = change.address if verb == "create" else known.id or change.address
        return Resource(
            summary=summary,
            reversibility=undoable,
            basis="request",
            facts=facts,
            change=verb,
            group=f"Creates {{count}} resources of the type {change.type}: {{names}}."
            if change.verb == "create"
            else None,
            type=known.type or change.type,
            id=name,
            name=change.address,
            before=sides.get("before"),
            after=sides.get("after"),
        )

    if change.deletes:
        own = effect("delete", wording.deletion(change, known.deletion), before=_set(change.before))
        if found := known.deletion:
            more = {"facts": own.facts | found.facts, "id": found.id, "name": found.name, "bytes": found.bytes}
            own = own.model_copy(update=more)
        yield own
    if change.creates:
        yield effect("create", wording.creation(change), after=_set(change.after))
    if not (change.deletes or change.creates):
        before, after = ({name: side.get(name) for name in change.changed} for side in (change.before, change.after))
        if change.is_imported or change.verb == "forget":
            before[_MANAGED], after[_MANAGED] = not change.is_imported, change.is_imported
        if change.moved_from:
            before["address in the state"], after["address in the state"] = change.moved_from, change.address
        yield effect("update", wording.update(change), before=before, after=after)


def _facts(change: Change, values: dict[str, Json]) -> dict[str, Json]:
    """Let a clause name a resource by its address, with or without its module and index, or by its provider's name."""
    own = [each for each in map(values.get, _NAMES) if each and isinstance(each, str) and each != PENDING]
    facts: dict[str, Json] = {"terraform.type": change.type}
    if values is change.before:
        places = [change.address, *_spellings(change.address), *_spellings(change.moved_from), *own]
        facts["places"] = [*dict.fromkeys(each for each in places if each != MASK)]
        if masked := [each.replace(MASK, "*") for each in dict.fromkeys(places) if MASK in each]:
            facts["name_unread"] = [*masked]
    old, new = (_tags(each) for each in (values, change.after))
    if old is None or MASK in str(old):
        facts["tags_unread"] = True
    if old and change.verb == "update" and (lost := {k: v for k, v in old.items() if (new or {}).get(k) != v}):
        facts["tags_lost"] = lost
    return facts | ({"tags": old} if old else {}) | ({"replaced": "yes"} if change.verb == "replace" else {})


def _spellings(address: str) -> Iterator[str]:
    """Yield an address, each module that it is in, and its last parts, all with and without their indexes."""
    parts = [each[0] for each in _PART.finditer(address)]
    for some in (parts, [INDEX.sub("", each) for each in parts]):
        yield from (".".join(some[:end]) for end in range(len(some), 0, -1))
        yield from some
    yield from (INDEX.sub("", each).partition(".")[2] for each in parts[-1:])


def _tags(values: dict[str, Json]) -> dict[str, Json] | None:
    found = [values.get(name) or {} for name in ("labels", "tags", "tags_all")]
    if any(isinstance(each, str) for each in found):
        return None
    return {key: value for each in found if isinstance(each, dict) for key, value in each.items()}


def _set(values: dict[str, Json]) -> dict[str, Json]:
    return {name: value for name, value in values.items() if value not in (None, "", [], {})}


def _could_hide(change: Change) -> set[Kind]:
    hidden = set[Kind]()
    settings = {*change.changed} - _LABELS
    if change.deletes:
        hidden |= {"breakage", "access"}
    if change.creates or (change.verb == "update" and settings):
        hidden |= {"access", "money"} if change.creates else {"access", "money", "breakage"}
        expiring = [change.type, *([] if change.creates else settings)]
        hidden |= {"resource"} if any(map(_EXPIRING.search, expiring)) else set()
    return hidden & {"breakage"} if _INERT.fullmatch(change.provider) else hidden


def _unknown(kind: Kind, changes: list[Change]) -> Unknown:
    about = _HIDDEN[kind].format(_some(changes), "them" if changes[1:] else "it")
    because = "Its dependents are not known." if kind == "breakage" else "A Terraform plan does not say."
    because = because.replace("Its", "Their") if changes[1:] else because
    return Unknown(summary=f"Not known: {about}. {because}", about=about, because=because, may_hide=(kind,))


def _some(changes: list[Change]) -> str:
    return listing([each.address for each in changes], 5)


def _outputs(names: list[str]) -> Resource:
    return Resource(
        summary=f"Changes {counted(len(names), 'output')} in the state: {listing(names, 10)}.",
        reversibility="irreversible",
        basis="request",
        change="update",
        type="terraform.outputs",
        id="outputs",
        name="outputs",
    )


def _warnings(changes: Sequence[Change]) -> Iterator[Notice]:
    if replaced := [each.address for each in changes if each.verb == "replace"]:
        message = f"A replacement is a deletion. The new resource has none of the data of {listing(replaced, 5)}."
        yield Notice(code="replaced", message=message, about=(*replaced[:100],))
    for change in (each for each in changes if each.verb == "update"):
        for name in change.changed:
            is_off = _PROTECTING.fullmatch(name) and change.before.get(name) and change.after[name] is not True
            if is_off or (name in ("skip_final_snapshot", "force_destroy") and change.after[name]):
                message = f"The change to {name} lets a later plan delete {change.address} with its data."
                yield Notice(code="protection_removed", message=message, about=(change.address,))
