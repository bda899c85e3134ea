"""The routes under /v1. Each docstring is its summary in the OpenAPI document."""

from collections.abc import Collection
from concurrent.futures import Future
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from foreshow.contracts import api
from foreshow.contracts.api import Page, PlanView
from foreshow.contracts.base.canonical import as_json
from foreshow.contracts.base.errors import FieldError, malformed
from foreshow.contracts.base.model import Model
from foreshow.contracts.plan.contract import Rule
from foreshow.contracts.plan.edits import Change, Editable
from foreshow.contracts.plan.explanations import Explain, Explanation
from foreshow.contracts.plan.intent import Intent
from foreshow.contracts.plan.modes import Mode
from foreshow.contracts.plan.plan import UNFINISHED, Status
from foreshow.contracts.plan.search import Wanted
from foreshow.daemon.http.routing import Call, Nothing, route
from foreshow.daemon.oversight.long_poll import Wait
from foreshow.receipts.verify import LogEntry, ReceiptFile

REHEARSAL_WAIT = 20
LONGEST_WAIT = 300

_lenient = BeforeValidator(lambda text: text.strip().lower() or None)
_Count = Annotated[int, Field(ge=0, lt=2**53)]


class Waiting(Model):
    wait: float = Field(0, ge=0, description=f"Seconds to wait for the plan to be final; {LONGEST_WAIT} at most.")


class Paging(Model):
    cursor: str | None = None
    limit: int = Field(100, ge=1, le=1000)


class PlanFilter(Paging):
    status: Annotated[Status | None, _lenient] = None


class ReceiptFilter(Paging):
    mode: Annotated[Mode | None, _lenient] = Field(None, description="`live` includes `unverified`.")


class LogPaging(Model):
    cursor: _Count = 0
    limit: int = Field(20, ge=1, le=100)


class Since(Model):
    since: _Count = 0


def _plan(call: Call[Any]) -> PlanView:
    return call.daemon.views.plan(call.caller, call.path["id"])


def _after(call: Call[Any], plan_id: str, while_in: Collection[Status], seconds: float) -> Wait[bytes]:
    view = call.daemon.views.view
    return call.daemon.waiting(
        call.caller, plan_id, while_in, seconds, lambda record: as_json(view(call.caller, record))
    )


def _rehearsed(call: Call[Any], plan_id: str) -> Wait[bytes]:
    return _after(call, plan_id, ["rehearsing"], REHEARSAL_WAIT)


def _header(call: Call[Any], name: str) -> str | None:
    text = call.headers.get(name, "").strip()
    if len(text) > 255 or not text.isprintable():
        raise malformed(FieldError(field=name, message="should be up to 255 printable characters."))
    return text or None


@route("POST /v1/plans", "agent", Intent, PlanView, 201)
def propose(call: Call[Intent]) -> Wait[bytes]:
    """Propose an intent. Answers once it is rehearsed, or after 20 s."""
    key, seed = _header(call, "Idempotency-Key"), _header(call, "Plan-Seed")
    return _rehearsed(call, call.daemon.lifecycle.propose(call.caller, call.given, key, seed))


@route("GET /v1/plans", None, PlanFilter, Page[api.PlanSummary])
def list_plans(call: Call[PlanFilter]) -> Model:
    """List plans, newest first. An agent sees its own."""
    given = call.given
    wanted = Wanted([given.status] if given.status else [])
    return call.daemon.views.plans(call.caller, wanted, given.cursor or None, given.limit)


@route("GET /v1/plans/{id}", None, Waiting, PlanView)
def get_plan(call: Call[Waiting]) -> Wait[bytes]:
    """Get a plan, and if asked wait until it is final."""
    return _after(call, call.path["id"], UNFINISHED, min(call.given.wait, LONGEST_WAIT))


@route("POST /v1/plans/{id}/approve", "approver", api.Approve, PlanView)
def approve(call: Call[api.Approve]) -> PlanView:
    """Approve the plan with this digest. The daemon then executes it."""
    return call.daemon.views.view(
        call.caller, call.daemon.lifecycle.approve(call.caller, call.path["id"], call.given.digest)
    )


@route("POST /v1/approvals", "approver", api.ApproveTogether, Page[api.ApprovalResult])
def approve_together(call: Call[api.ApproveTogether]) -> Model:
    """Approve several plans, each by its digest. One that has changed or has a warning is left out."""
    return Page(items=tuple(call.daemon.lifecycle.approve_together(call.caller, call.given.plans)))


@route("POST /v1/plans/{id}/reject", "approver", api.Reject, PlanView)
def reject(call: Call[api.Reject]) -> PlanView:
    """Reject a plan. Its agent can read the reason."""
    call.daemon.lifecycle.reject(call.caller, call.path["id"], call.given.reason)
    return _plan(call)


@route("POST /v1/plans/{id}/withdraw", "agent", Nothing, PlanView)
def withdraw(call: Call[Nothing]) -> PlanView:
    """End a plan that has not started."""
    call.daemon.lifecycle.withdraw(call.caller, call.path["id"])
    return _plan(call)


@route("POST /v1/plans/{id}/rehearse", None, Nothing, PlanView, 201)
def rehearse(call: Call[Nothing]) -> Wait[bytes]:
    """Rehearse an expired, stale or blocked plan again, as a new plan."""
    return _rehearsed(call, call.daemon.successors.rehearse_again(call.caller, call.path["id"]))


@route("POST /v1/plans/{id}/allow", "approver", Nothing, PlanView, 201)
def allow(call: Call[Nothing]) -> Wait[bytes]:
    """Let a blocked plan hold the operation that has no preview. Its successor still needs approval."""
    return _rehearsed(call, call.daemon.successors.allow(call.caller, call.path["id"]))


@route("POST /v1/plans/{id}/corrections", "approver", api.Correction, api.Understood)
def understand(call: Call[api.Correction]) -> Future[Any]:
    """Turn a correction in English into clauses, and say what they would do. Nothing changes."""
    return call.daemon.corrections.understand(call.caller, call.path["id"], call.given)


@route("POST /v1/plans/{id}/clauses", "approver", api.Tighten, PlanView, 201)
def tighten(call: Call[api.Tighten]) -> Wait[bytes]:
    """Bind the agent to clauses, and supersede the plan with one that is held to them."""
    plan_id = call.daemon.corrections.tighten(call.caller, call.path["id"], call.given)
    return _rehearsed(call, plan_id)


@route("GET /v1/plans/{id}/edit", "approver", Nothing, Editable)
def get_editable(call: Call[Nothing]) -> Model:
    """Get the parameters of a waiting or blocked plan, their schemas, and the remedies for its warnings."""
    return call.daemon.edits.editable(call.caller, call.path["id"])


@route("POST /v1/plans/{id}/edit", "approver", Change, PlanView, 201)
def edit(call: Call[Change]) -> Wait[bytes]:
    """Supersede a plan with one whose step has these parameters. It needs its own approval."""
    return _rehearsed(call, call.daemon.edits.edit(call.caller, call.path["id"], [call.given]))


@route("POST /v1/plans/{id}/revise", "approver", api.Revise, PlanView)
def revise(call: Call[api.Revise]) -> PlanView:
    """Block a waiting plan, and ask its agent for a revision."""
    call.daemon.edits.ask_to_revise(call.caller, call.path["id"], call.given.text)
    return _plan(call)


@route("POST /v1/plans/{id}/undo", None, Nothing, PlanView, 201)
def undo(call: Call[Nothing]) -> Wait[bytes]:
    """Propose a plan that undoes this one, as far as that can be done. It needs approval."""
    return _rehearsed(call, call.daemon.successors.undo(call.caller, call.path["id"]))


@route("POST /v1/plans/{id}/resolve", "approver", api.Resolve, PlanView)
def resolve(call: Call[api.Resolve]) -> PlanView:
    """Settle an unknown outcome on a person's word. Adds a receipt."""
    call.daemon.lifecycle.resolve(call.caller, call.path["id"], call.given)
    return _plan(call)


@route("GET /v1/plans/{id}/document", None, Nothing, None)
def get_document(call: Call[Nothing]) -> bytes:
    """Get the canonical JSON whose SHA-256 is the plan's digest."""
    return call.daemon.views.document(call.caller, call.path["id"])


@route("GET /v1/plans/{id}/bodies/{digest}", None, Nothing, None)
def get_body(call: Call[Nothing]) -> bytes:
    """Get the bytes that a request or a content names by digest."""
    return call.daemon.views.body(call.caller, call.path["id"], call.path["digest"])


@route("GET /v1/plans/{id}/answers", "agent", Nothing, Page[api.StepAnswer])
def list_answers(call: Call[Nothing]) -> Model:
    """List what providers answered to the plan's requests, masked as reads are. They are kept for a day."""
    return call.daemon.views.answers(call.caller, call.path["id"])


@route("GET /v1/accounts/{name}", "agent", Nothing, api.AccountView)
def get_account(call: Call[Nothing]) -> Model:
    """Get the adapter and the region of an account that the agent may use."""
    return call.daemon.reads.account(call.caller.name, call.path["name"])


@route("POST /v1/explanations", None, Explain, Explanation)
def explain(call: Call[Explain]) -> Future[Any]:
    """Give the consequences of a Terraform plan's JSON, and what the policy forbids in it. Nothing is stored or run."""
    return call.daemon.explanations.start(call.caller, call.given)


@route("POST /v1/reads", "agent", api.ReadRequest, Page[dict[str, Any]])
def read(call: Call[api.ReadRequest]) -> Future[Any]:
    """Read from an account. Nothing changes, and no approval is needed."""
    return call.daemon.reads.start(call.caller.name, call.given)


@route("GET /v1/rules", "approver", Nothing, Page[Rule])
def list_rules(call: Call[Nothing]) -> Model:
    """List the clauses that bind agents, newest first."""
    return call.daemon.corrections.rules()


@route("POST /v1/rules/{id}/lift", "approver", Nothing, api.Lifted)
def lift(call: Call[Nothing]) -> Model:
    """Lift a rule, log that, and rehearse again the plans that it narrowed or blocked."""
    return call.daemon.corrections.lift(call.caller, call.path["id"])


@route("GET /v1/receipts", "approver", ReceiptFilter, Page[api.ReceiptSummary])
def list_receipts(call: Call[ReceiptFilter]) -> Model:
    """List receipts, newest first."""
    return call.daemon.views.receipts(call.caller, call.given.mode, call.given.cursor or None, call.given.limit)


@route("GET /v1/receipts/{id}", None, Nothing, ReceiptFile)
def get_receipt(call: Call[Nothing]) -> Model:
    """Get the file that `foreshow verify` takes."""
    return call.daemon.views.receipt_file(call.caller, call.path["id"])


@route("GET /v1/log", "approver", LogPaging, Page[LogEntry])
def list_log(call: Call[LogPaging]) -> Model:
    """List the signed log's entries, oldest first."""
    return call.daemon.views.log_entries(call.given.cursor, call.given.limit)


@route("GET /v1/log/checkpoint", "approver", Since, api.LogHead)
def get_checkpoint(call: Call[Since]) -> Model:
    """Get the log's newest signed checkpoint."""
    return call.daemon.views.log_head(call.given.since)


@route("POST /v1/sign-in-links", "approver", Nothing, api.SignInLink, 201)
def create_sign_in_link(call: Call[Nothing]) -> Model:
    """Make a link that signs one browser in, once."""
    return call.daemon.sign_in_link(call.caller)
