"""Recognising an effect that another plan has too, whatever its ids and timestamps."""

import hashlib
import heapq
import json

from foreshow.contracts.compare import binding
from foreshow.contracts.effects import Effect, principal
from foreshow.contracts.plan import PlannedStep

# A large step keeps only its lowest fingerprints. Two steps that mostly overlap share some of those.
_MOST = 200


def fingerprints(step: PlannedStep) -> list[str]:
    effects = principal(step.effects)
    every = {hashlib.sha256(f"{step.account} {_essence(each)}".encode()).hexdigest()[:32] for each in effects}
    return heapq.nsmallest(_MOST, every)


def _essence(effect: Effect) -> str:
    if effect.kind == "message":
        # Not the body: a model that tries again words it afresh.
        people = sorted({recipient.address.casefold() for recipient in effect.recipients})
        return f"message {people} {effect.subject.casefold().split()}"
    if effect.kind == "resource":
        which = effect.name if effect.change == "create" else effect.id
        return f"{effect.change} {effect.type} {which} {sorted((effect.after or {}).items())}"
    return json.dumps(binding(effect), sort_keys=True)
