"""What a write's caller is told, given its plan. Only AWS's own reply to that very call is a success."""

from collections.abc import Iterator, Mapping

from foreshow.contracts.api import PlanView
from foreshow.contracts.base.text import brief
from foreshow.contracts.plan.plan import Status
from foreshow.contracts.plan.receipt import NOT_DONE
from foreshow.ui.aws.batch import Step
from foreshow.ui.aws.calls import Fault, Fields, Success
from foreshow.ui.wording import endings

NOT_YET = "Nothing has happened yet."
_NEVER = "Nothing has happened, and this plan will never run."
_UNSENT: dict[Status, tuple[str, str]] = {
    "blocked": ("ForeshowBlocked", "Nothing has happened. The plan is blocked."),
    "rejected": ("ForeshowRejected", f"{_NEVER} A person rejected it."),
    "withdrawn": ("ForeshowWithdrawn", f"{_NEVER} It was withdrawn."),
    "superseded": ("ForeshowWithdrawn", f"{_NEVER} The agent replaced it with another."),
    "expired": ("ForeshowExpired", f"{_NEVER} It expired."),
    "stale": ("ForeshowStale", f"{_NEVER} Something changed after its preview."),
}


def pending(plan_id: str, url: str, note: str = "") -> Fault:
    said = f"{NOT_YET} This call waits for a person's approval, and runs by itself once it has that. {note}"
    return Fault("ForeshowPending", f"{said.strip()} Plan {plan_id}: {url}")


def queued(plan_id: str, url: str) -> Fault:
    said = "This call is put in a plan for a person's approval, which is previewed when the command pauses or ends."
    return Fault("ForeshowPending", f"{NOT_YET} {said} Plan {plan_id}: {url}")


def about(plan: PlanView, code: str, *sentences: str) -> Fault:
    return Fault(code, " ".join([*filter(None, sentences), f"Plan {plan.id}: {plan.review_url}"]))


def why(plan: PlanView) -> str:
    """Say why a plan has not run, in the daemon's and the approver's words."""
    asks = "A person asks for changes" if endings.is_sent_back(plan) else "The reason"
    reason = f"{asks}: “{brief(plan.reason, 1000)}”" if plan.reason else ""
    return " ".join(filter(None, [*(brief(each.message, 1000) for each in plan.problems[:3]), reason]))


def of_step(step: Step, plan: PlanView, answers: Mapping[str, Fields], is_halted: bool) -> list[Success | Fault]:
    """Return the outcome of each of a step's calls. The plan has ended, or is not going to be waited for."""
    repair = plan.rehearsal.repair if plan.rehearsal else None
    cuts = [f"{each.summary} {each.because}" for each in (repair.dropped if repair else ()) if each.step == step.id]
    edits = [f"{each.by} changed it." for each in plan.edits if each.step == step.id]
    changes, answer = brief(" ".join([*edits, *cuts]), 1000), answers.get(step.id)
    if not plan.receipt:
        return [_unfinished(plan, changes, is_halted)] * len(step.calls)
    otherwise = _without_reply(step, plan, changes)
    if answer is None or edits:
        return [otherwise] * len(step.calls)
    if "error" in answer:
        return [otherwise if cuts else Fault.of_aws(answer)] * len(step.calls)
    if step.calls[1:]:
        return [each or otherwise for each in _of_objects(step, answer["reply"])]
    return [otherwise if cuts else Success(answer["reply"], answer["status"])]


def _unfinished(plan: PlanView, changes: str, is_halted: bool) -> Fault:
    if plan.status in _UNSENT:
        return about(plan, *_UNSENT[plan.status], why(plan))
    if plan.status == "awaiting_approval" and not is_halted:
        return pending(plan.id, plan.review_url, changes and f"It will not run as it was made: {changes}")
    is_halted = is_halted or any(each.code == "halted" for each in plan.problems)
    code, cause = "ForeshowHalted" if is_halted else "ForeshowPaused", why(plan) or "Everything is halted."
    so_far = "The plan is paused part way, so this call may have been made." if plan.started else NOT_YET
    return about(plan, code, so_far, cause, "The plan can still run later, so do not repeat the call.")


def _without_reply(step: Step, plan: PlanView, changes: str) -> Fault:
    assert plan.receipt
    report = next((each for each in plan.receipt.steps if each.id == step.id), None)
    detail = brief(report.detail, 1000) if report else ""
    if report and report.outcome in ("unknown", "pending"):
        return about(
            plan, "ForeshowUnknown", "It is not known whether this call took effect. Do not repeat it.", detail
        )
    if changes or not report:
        rest = "What was left of it, or took its place, ran." if report and report.outcome not in NOT_DONE else ""
        return about(plan, "ForeshowChanged", "This call was not sent as it was made.", changes, rest)
    if report.outcome in NOT_DONE:
        return about(
            plan, "ForeshowFailed", "This call was not made." if not report.acts else "This call failed.", detail
        )
    said = "This call was made, but AWS's reply is lost or withheld. Do not repeat it: read the result instead."
    return about(plan, "ForeshowNoReply", said, detail)


def _of_objects(step: Step, reply: Fields) -> Iterator[Success | Fault | None]:
    """Split the reply to a DeleteObjects into what DeleteObject would have answered for each object."""

    def name(entry: Fields) -> tuple[str, str | None]:
        return entry.get("Key", ""), entry.get("VersionId")

    deleted, failed = ({name(each): each for each in reply.get(part, ())} for part in ("Deleted", "Errors"))
    for call in step.calls:
        if entry := deleted.get(name(call.params)):
            version = entry.get("DeleteMarkerVersionId") or entry.get("VersionId")
            yield Success({"DeleteMarker": entry.get("DeleteMarker"), "VersionId": version})
        elif entry := failed.get(name(call.params)):
            # The status is never a 5xx, even for an InternalError, since the SDK's retry would get this answer again.
            yield Fault(
                entry.get("Code", "Error"),
                entry.get("Message", ""),
                403 if entry.get("Code") == "AccessDenied" else 400,
            )
        else:
            yield None
