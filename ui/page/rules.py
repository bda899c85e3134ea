"""The page that lists everything that binds or frees an agent."""

from urllib.parse import urlencode

from aiohttp import web

from foreshow.daemon.lanes import on_thread
from foreshow.ui.page.renderer import render
from foreshow.ui.page.session import Visit, redirect, show

_JUST_LIFTED = 50


async def listed(visit: Visit) -> web.Response:
    """Show the rules. One that was just lifted keeps its place, so that a second tap cannot lift another."""
    just = visit.request.query.get("lifted", "").split()[-_JUST_LIFTED:]
    listed = await on_thread(visit.daemon.corrections.listed, just)
    policy = await on_thread(visit.daemon.oversight.policy_text)
    return await render(visit.request, "rules.html", visit=visit, rules=listed, policy=policy)


async def lift(visit: Visit) -> web.Response:
    """Lift a rule. If this was done on a plan's page, rehearse that plan again without the rule."""
    if not await on_thread(is_lifted, visit):
        await on_thread(visit.daemon.corrections.lift, visit.caller, visit.form.get("rule", ""))
    if plan_id := visit.request.match_info.get("id"):
        return await show(visit, await on_thread(visit.daemon.successors.rehearse_again, visit.caller, plan_id))
    return redirect(after_lifting(visit))


def is_lifted(visit: Visit) -> bool:
    return visit.daemon.corrections.is_lifted(visit.form.get("rule", ""))


def after_lifting(visit: Visit) -> str:
    just = [*visit.form.get("lifted", "").split(), visit.form.get("rule", "")][-_JUST_LIFTED:]
    return f"/rules?{urlencode({'lifted': ' '.join(just)})}"
