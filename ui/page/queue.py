"""The home page: the plans that need a person, approving several together, and taking approvals back."""

from typing import Annotated, Any, get_args
from urllib.parse import urlencode

from aiohttp import web
from pydantic import Field

from foreshow.contracts.api import ApproveTogether
from foreshow.contracts.base import limits
from foreshow.contracts.base.errors import Code, Refusal
from foreshow.contracts.base.json_input import validated
from foreshow.contracts.base.model import Model
from foreshow.contracts.base.text import brief
from foreshow.contracts.plan.plan import UNFINISHED, Status
from foreshow.contracts.plan.search import Wanted
from foreshow.contracts.preview import waits
from foreshow.daemon.lanes import on_thread
from foreshow.daemon.oversight.queue import PAGE
from foreshow.ui.page.renderer import render
from foreshow.ui.page.session import Visit, redirect

_SECTIONS: dict[str, tuple[Status, ...]] = {
    "unknown": ("unknown",),
    "held": ("held",),
    "busy": ("rehearsing", "executing"),
}
_ENDED = [each for each in get_args(Status) if each not in (*UNFINISHED, "unknown")]


class _Start(Model):
    start: Annotated[int, Field(ge=0)] = 0


async def home(visit: Visit) -> web.Response:
    return await render(visit.request, "home.html", 200, visit=visit, **await on_thread(_home, visit))


def _home(visit: Visit) -> dict[str, Any]:
    daemon, caller, query = visit.daemon, visit.caller, visit.request.query
    place = daemon.queue.page(caller, validated(_Start, {"start": query.get("start", 0)}).start)
    sections = {
        name: daemon.views.plans(caller, Wanted(statuses), query.get(name), 50) for name, statuses in _SECTIONS.items()
    }
    stopped = daemon.queue.ended(caller, ("blocked", "stale", "failed"), 10)
    expired = daemon.queue.ended(caller, ("expired",), 5)
    listed = {each.id for each in (*stopped, *expired)}
    return {
        **sections,
        **just_decided(visit),
        "place": place,
        "per_page": PAGE,
        "waiting": daemon.queue.rows(caller, place),
        "stopped": stopped,
        "expired": expired,
        "earlier": [e for e in daemon.views.plans(caller, Wanted(_ENDED), None, 5).items if e.id not in listed],
        "offers": daemon.oversight.offers() if caller.grant.accounts is None else (),
    }


def just_decided(visit: Visit, *also: str) -> dict[str, Any]:
    """Build the values for decided.html. The address only names plans, and their state is read from the store."""
    named = visit.request.query.get("after", "").split()[: limits.APPROVED_TOGETHER]
    codes = {plan_id: code for plan_id, _, code in (each.partition(":") for each in named) if plan_id.isidentifier()}
    return {"decided": visit.daemon.queue.decided(visit.caller, [*codes, *also]), "refused": codes}


async def approve_together(visit: Visit) -> web.Response:
    ticked = [{"id": plan_id, "digest": digest} for plan_id, digest in _ticked(visit).items()]
    if not ticked:
        raise Refusal("malformed", "No plan was ticked. Tick those that you want to approve.")
    shown = validated(ApproveTogether, {"plans": ticked}).plans
    results = await on_thread(visit.daemon.lifecycle.approve_together, visit.caller, shown, waits.PAUSE)
    return redirect(_showing({each.id: each.code for each in results}))


def after_approving(visit: Visit) -> str | None:
    """Give the page that shows this form's result, if it was sent before and has nothing left to approve."""
    plan_ids = [each for each in _ticked(visit) if each.isidentifier()][: limits.APPROVED_TOGETHER]
    found = [each for each in visit.daemon.queue.decided(visit.caller, plan_ids) if each.plan.id in plan_ids]
    is_left = any(each.plan.status == "awaiting_approval" and not each.is_own for each in found)
    if is_left or not any(each.is_own for each in found):
        return None
    return _showing({each.plan.id: None if each.is_own else "not_waiting" for each in found})


def _ticked(visit: Visit) -> dict[str, str]:
    return {name.removeprefix("plan-"): digest for name, digest in visit.form.items() if name.startswith("plan-")}


def _showing(codes: dict[str, Code | None]) -> str:
    """Give the address of the list, headed by these plans. A code says why one was left out."""
    named = " ".join(f"{plan_id}:{code}" if code else plan_id for plan_id, code in codes.items())
    return f"/?{urlencode({'after': named})}"


async def take_back(visit: Visit) -> web.Response:
    """Take back each approval for which there is still time, and name the plans for which there is not."""
    named = visit.form.get("plans", "").split()[: limits.APPROVED_TOGETHER]
    plan_ids, late = [each for each in named if each.isidentifier()], []
    for plan_id in plan_ids:
        try:
            await on_thread(visit.daemon.lifecycle.take_back, visit.caller, plan_id)
        except Refusal as refusal:
            record = await on_thread(visit.daemon.views.record, visit.caller, plan_id)
            late.append(f"{brief(record.headline, 200)} {refusal}")
    if late:
        rest = " The other approvals were taken back." if len(late) < len(plan_ids) else ""
        raise Refusal("not_waiting", f"Not taken back: {' '.join(late)}{rest}")
    return redirect(f"/plans/{plan_ids[0]}" if len(plan_ids) == 1 else "/")
