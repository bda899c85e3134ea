"""The routes that list and end the policy's entries, and that make a rule with no plan at hand."""

from foreshow.contracts import api
from foreshow.contracts.base.model import Model
from foreshow.daemon.http.routing import Call, Nothing, route


@route("GET /v1/policy", "approver", Nothing, api.PolicyView)
def get_policy(call: Call[Nothing]) -> Model:
    """List the policy's entries and the declared guards, in sentences."""
    return call.daemon.rulebook.policy()


@route("POST /v1/policy/{id}/end", "approver", Nothing, api.Ended)
def end_entry(call: Call[Nothing]) -> Model:
    """End an entry, and rehearse again the plans that it blocked."""
    return call.daemon.rulebook.end(call.caller, call.path["id"])


@route("POST /v1/rule-drafts", "approver", api.Typed, api.Draft)
def draft_rule(call: Call[api.Typed]) -> Model:
    """Say how a rule in English is understood. Nothing is stored."""
    return call.daemon.rulebook.draft(call.caller, call.given)


@route("POST /v1/rules", "approver", api.Confirmed, api.Added, 201)
def add_rule(call: Call[api.Confirmed]) -> Model:
    """Make the rule that a draft has read back."""
    return call.daemon.rulebook.add(call.caller, call.given)
