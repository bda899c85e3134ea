"""The routes that stand over all plans."""

from foreshow.contracts import api
from foreshow.contracts.base.model import Model
from foreshow.contracts.plan.verdict import Halt, Incident, Offer
from foreshow.contracts.policy.model import Declared
from foreshow.daemon.http.routing import Call, Nothing, route


@route("GET /v1/status", "approver", Nothing, api.Standing)
def get_status(call: Call[Nothing]) -> Model:
    """Get the halt, the policy, the guards and the incidents that hold now."""
    return call.daemon.oversight.standing(call.caller)


@route("POST /v1/halt", None, api.Reject, Halt)
def halt(call: Call[api.Reject]) -> Model:
    """Stop all execution before its next send, until a person resumes it."""
    return call.daemon.oversight.halt(call.caller, call.given.reason)


@route("POST /v1/resume", "approver", Nothing, api.Standing)
def resume(call: Call[Nothing]) -> Model:
    """End a halt. Held plans are rechecked, and go on."""
    call.daemon.oversight.resume(call.caller)
    return call.daemon.oversight.standing(call.caller)


@route("POST /v1/guards", "approver", Declared, api.Standing, 201)
def declare_guard(call: Call[Declared]) -> Model:
    """Declare a guarded state."""
    call.daemon.oversight.declare(call.caller, call.given)
    return call.daemon.oversight.standing(call.caller)


@route("POST /v1/guards/{name}/end", "approver", Nothing, api.Standing)
def end_guard(call: Call[Nothing]) -> Model:
    """End a guarded state that was declared here."""
    call.daemon.oversight.end(call.caller, call.path["name"].strip())
    return call.daemon.oversight.standing(call.caller)


@route("GET /v1/incidents", "approver", Nothing, api.Page[Incident])
def list_incidents(call: Call[Nothing]) -> Model:
    """List incidents, the open ones first."""
    return call.daemon.oversight.incidents()


@route("POST /v1/incidents/{id}/close", "approver", api.Note, Incident)
def close_incident(call: Call[api.Note]) -> Model:
    """Close an incident. The plans that it held are rechecked, and go on."""
    return call.daemon.oversight.close(call.caller, call.path["id"], call.given.note)


@route("GET /v1/record", "approver", Nothing, api.Accuracy)
def get_record(call: Call[Nothing]) -> Model:
    """Get the record of rehearsed against observed, and the envelopes on offer."""
    return call.daemon.oversight.record()


@route("POST /v1/offers/{id}/accept", "approver", Nothing, Offer)
def accept_offer(call: Call[Nothing]) -> Model:
    """Add an offered envelope to the policy's file."""
    return call.daemon.oversight.accept(call.caller, call.path["id"])
