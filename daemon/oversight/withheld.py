"""What an agent sees of a plan that it proposed during a halt, or whose account has been closed to it, and what
is kept from a person who is limited to some accounts."""

import json

from foreshow.contracts.api import PlanSummary, PlanView
from foreshow.contracts.base.errors import Refusal
from foreshow.contracts.plan.effects import Unknown
from foreshow.contracts.plan.grant import Grant
from foreshow.contracts.plan.plan import Notice

WHY = "Everything is halted, so this preview is withheld until a person resumes."
CLOSED = "The plan uses an account that has been closed to its agent, so its details are withheld."

_NOT_THEIRS = "This can come from another account, so only an approver of every account can read it."

_UNKNOWN = Unknown(
    summary=WHY,
    about="what it would do",
    because="There is a halt.",
    may_hide=("message", "resource", "money", "access", "breakage"),
)


def plan(view: PlanView) -> PlanView:
    emptied = dict.fromkeys(("warnings", "proofs", "assurances", "checks", "races", "record", "planned"), ())
    unsaid = {"would": (_UNKNOWN,), "touches": WHY, "breaks": WHY, "repair": None, "undo": None}
    return view.model_copy(
        update={
            "problems": _problems(view.problems),
            "consent": view.consent.model_copy(update={"because": ()}),
            "rehearsal": view.rehearsal and view.rehearsal.model_copy(update=emptied | unsaid),
        }
    )


def summary(row: PlanSummary) -> PlanSummary:
    return row.model_copy(update={"headline": WHY, "warning_codes": (), "problems": _problems(row.problems)})


def closed_plan(view: PlanView) -> PlanView:
    """Give the status alone. A plan that ran is refused, since without its receipt it would seem not to have."""
    if view.receipt:
        raise Refusal("forbidden", f"{CLOSED} Its status is {view.status}.")
    consent = view.consent.model_copy(update={"because": ()})
    return view.model_copy(update=_closed(view) | {"rehearsal": None, "progress": None, "consent": consent})


def closed_summary(row: PlanSummary) -> PlanSummary:
    receipt = row.receipt and row.receipt.model_copy(update={"steps": (), "headline": CLOSED})
    return row.model_copy(update=_closed(row) | {"headline": CLOSED, "warning_codes": (), "receipt": receipt})


def private_facts(body: bytes, grant: Grant) -> bytes:
    """Replace the facts that come from an account outside the grant.

    An older body does not record where its facts came from, so all of them are replaced.
    """
    stored = json.loads(body)
    facts, sources = stored["facts"], stored.get("sources")
    hidden = facts if sources is None else [name for name in sources if not all(map(grant.opens, sources[name]))]
    return json.dumps({"facts": facts | dict.fromkeys(hidden, _NOT_THEIRS)}).encode() if hidden else body


def _closed(plan: PlanView | PlanSummary) -> dict[str, object]:
    return {"problems": (Notice(code="not_granted", message=CLOSED),) if plan.problems else (), "edits": ()}


def _problems(problems: tuple[Notice, ...]) -> tuple[Notice, ...]:
    return (Notice(code="halted", message=WHY),) if problems else ()
