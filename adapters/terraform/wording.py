"""Sentences for a plan's changes, and the plan setting by setting."""

import json
from collections.abc import Iterator, Sequence

from foreshow.adapters.kit import Json, Resource, brief, listing
from foreshow.adapters.terraform.plan import Change

_REASONS = {
    "replace_because_tainted": "it is tainted",
    "replace_by_request": "that was asked for",
    "replace_by_triggers": "something in its replace_triggered_by changes",
    "delete_because_no_resource_config": "it is no longer in the sources",
    "delete_because_no_module": "its module is no longer in the sources",
    "delete_because_wrong_repetition": "its count or for_each was added or removed",
    "delete_because_count_index": "its count is now lower",
    "delete_because_each_key": "its key is no longer in for_each",
    "delete_because_no_move_target": "it was moved to an address that is not in the sources",
}
_PAST = {
    "Changes": "Changed",
    "Creates": "Created",
    "Deletes": "Deleted",
    "Forgets": "Forgot",
    "Imports": "Imported",
    "Moves": "Moved",
}
_MARKS = {"create": "+", "update": "~", "delete": "-", "replace": "-/+", "forget": ".", "keep": " "}


def deletion(change: Change, known: Resource | None) -> str:
    if change.is_imported:
        return f"{_deletion(change, known)} It exists outside the state, and this plan imports it first."
    return _deletion(change, known) + (f" Until now it was {change.moved_from}." if change.moved_from else "")


def _deletion(change: Change, known: Resource | None) -> str:
    forcing = listing([_difference(change, name) for name in change.forced_by], 5, "; ")
    because = f"of the change to {forcing}" if forcing else _REASONS.get(change.reason)
    why = f", because {because}" if because else ""
    if change.verb == "replace":
        order = "after" if change.creates_first else "before"
        lead = known.summary if known else f"Deletes {change.address}."
        replaces = f"Terraform replaces {change.address if known else 'it'}{why}"
        return f"{lead} {replaces}: it is deleted {order} a new one is made."
    return f"{known.summary} Terraform destroys {change.address}{why}." if known else f"Deletes {change.address}{why}."


def creation(change: Change) -> str:
    if change.verb == "replace":
        return f"Creates a new {change.address} in place of the deleted one, with none of its data."
    return f"Creates {change.address}."


def update(change: Change) -> str:
    names = (each for each in change.changed if each != "tags_all" or "tags" not in change.changed)
    settings = listing([_difference(change, each) for each in names], 6, "; ")
    also = f", with a change to {settings}" if settings else ""
    if change.verb == "forget":
        return f"Forgets {change.address}. It is not deleted, and Terraform no longer manages it."
    if change.is_imported:
        return f"Imports {change.address} into the state{also}."
    if change.moved_from:
        return f"Moves {change.moved_from} to {change.address} in the state{also}."
    return f"Changes {change.address}: {settings or 'only which of its values are marked as sensitive'}."


def past(summary: str) -> str:
    """Put a summary's first verb in the past tense, for a receipt."""
    verb, space, rest = summary.partition(" ")
    return f"{_PAST.get(verb, verb)}{space}{rest}"


def in_full(changes: Sequence[Change]) -> str:
    return "\n".join(line for change in changes for line in _lines(change))


def _lines(change: Change) -> Iterator[str]:
    yield f"{_MARKS[change.verb]} {change.address}"
    if change.moved_from or change.is_imported:
        yield f"    # moved from {change.moved_from}" if change.moved_from else "    # imported"
    for name in change.changed:
        old = f"{_json(change.before.get(name))} -> " if change.before else ""
        forces = "  # forces the replacement" if name in change.forced_by else ""
        yield f"    {name} = {old}{_json(change.after[name])}{forces}"


def _difference(change: Change, name: str) -> str:
    old, new = (_json(side.get(name)) for side in (change.before, change.after))
    return name if name not in change.after or max(len(old), len(new)) > 80 else f"{name} from {old} to {new}"


def _json(value: Json) -> str:
    return brief(json.dumps(value, ensure_ascii=False), 20_000)
