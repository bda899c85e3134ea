"""The effects of a plan that was made elsewhere, from its JSON alone."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from foreshow.adapters.kit import Explainer, Rehearsed, Unknown, Wire
from foreshow.adapters.terraform import effects
from foreshow.adapters.terraform.cloud import Advisor
from foreshow.adapters.terraform.plan import Plan
from foreshow.adapters.terraform.settings import RUNS_CODE

_UNSEEN = "provisioners in `removed` blocks, which a plan's JSON does not show"


def explainer(advisor: Callable[[Wire], Advisor]) -> Explainer:
    def explain(text: str, wire: Wire) -> Rehearsed[None]:
        plan = Plan(text)
        made = effects.rehearsed(plan, advisor(wire)(plan.changes), [*_code(plan)])
        if not any(each.reason.startswith("delete_because_no_") for each in plan.changes):
            return made
        (record,) = made.examined
        return replace(made, examined=[record.model_copy(update={"not_searched": (*record.not_searched, _UNSEEN)})])

    return Explainer("terraform.apply", explain)


def _code(plan: Plan) -> Iterator[Unknown]:
    provisioned = {(each.type, each.name) for each in plan.changes if each.creates or each.deletes}
    for each in plan.configured:
        address = plan.masks.address(str(each.get("address")))
        if each.get("provisioners") and (each["type"], each["name"]) in provisioned:
            yield effects.doubt(f"what the provisioners of {address} do", "They run code.")
        elif each["type"] in RUNS_CODE:
            yield effects.doubt(f"what {address} does", "It runs code.")
    yield from (effects.doubt(f"what {each} does", "It is an action.") for each in plan.actions)
