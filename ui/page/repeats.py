"""If a form is sent twice, by a double click, the back button or a reload, show the result of the first submission."""

import asyncio
from collections.abc import Awaitable, Callable
from weakref import WeakValueDictionary

from aiohttp import web

from foreshow.contracts.base.errors import Refusal
from foreshow.daemon.lanes import on_thread
from foreshow.ui.page import corrections, queue, rules, session
from foreshow.ui.page.session import Visit

View = Callable[[Visit], Awaitable[web.Response]]

_turns = WeakValueDictionary[tuple[str, str], asyncio.Lock]()


async def once(visit: Visit, view: View) -> web.Response:
    """Run a form's view. If it is refused because it was already done, show the earlier result.

    A repeat is recognised from stored data, so this works on any replica.
    """
    async with _turns.setdefault((visit.form_key, visit.request.path), asyncio.Lock()):
        try:
            return await view(await session.with_passkey(visit))
        except Refusal:
            if "id" not in visit.request.match_info:
                if path := await on_thread(_list_showing_it, visit):
                    return session.redirect(path)
            elif plan_id := await _plan_showing_it(visit):
                return await session.show(visit, plan_id)
            raise


async def _plan_showing_it(visit: Visit) -> str | None:
    plan = await on_thread(visit.daemon.views.plan, visit.caller, visit.request.match_info["id"])
    verb = visit.request.path.rpartition("/")[2]
    if verb in ("correct", "clauses") or (verb == "approve" and corrections.is_correction(visit)):
        return plan.superseded_by if plan.superseded_by and await corrections.is_made(visit) else None
    is_done = {
        "approve": plan.status != "awaiting_approval" and visit.caller.name in plan.consent.given,
        "revise": plan.status == "blocked" and plan.reason == session.typed(visit.form),
        "reject": plan.status == "rejected" or bool(plan.reason),
        "resolve": bool(plan.receipt and plan.receipt.settles and plan.receipt.settles.person),
    }
    successors = {"undo": plan.undone_by, "lift": plan.superseded_by, "remedy": plan.superseded_by}
    return plan.id if is_done.get(verb) else successors.get(verb)


def _list_showing_it(visit: Visit) -> str | None:
    oversight, form = visit.daemon.oversight, visit.form
    match visit.request.path:
        case "/approvals":
            return queue.after_approving(visit)
        case "/resume" if not oversight.standing().halt:
            return "/"
        case "/rules/lift" if rules.is_lifted(visit):
            return rules.after_lifting(visit)
        case "/incidents/close" if any(e.closed and e.id == form.get("incident") for e in oversight.incidents().items):
            return "/incidents"
        case "/record/accept" if all(each.id != form.get("offer") for each in oversight.offers()):
            return "/rules" if visit.daemon.oversight.policy().envelope else None
    return None
