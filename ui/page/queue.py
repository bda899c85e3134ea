"""The home page: the plans that need a person."""

from typing import get_args

from aiohttp import web

from foreshow.contracts.api import Page
from foreshow.contracts.plan.plan import Status
from foreshow.contracts.plan.search import Wanted
from foreshow.daemon.lanes import on_thread
from foreshow.ui.page.renderer import render
from foreshow.ui.page.session import Visit

_SECTIONS: dict[str, tuple[Status, ...]] = {
    "unknown": ("unknown",),
    "held": ("held",),
    "waiting": ("awaiting_approval",),
    "busy": ("rehearsing", "executing"),
}


async def home(visit: Visit) -> web.Response:
    plans, query = visit.daemon.views.plans, visit.request.query
    sections = {
        name: await on_thread(plans, visit.caller, Wanted(statuses), query.get(name), 50)
        for name, statuses in _SECTIONS.items()
    }
    if sections["waiting"].next and not query.get("waiting"):  # so that a looping agent hides no other's plans
        agents = await on_thread(visit.daemon.views.agents)
        pages = [
            await on_thread(plans, visit.caller, Wanted(_SECTIONS["waiting"], agent), None, 20) for agent in agents
        ]
        fair = tuple(each for page in sorted(pages, key=lambda page: len(page.items)) for each in page.items)
        sections["waiting"] = Page(items=fair, next=sections["waiting"].items[19].id)
    ended = [status for status in get_args(Status) if not any(status in each for each in _SECTIONS.values())]
    sections["earlier"] = await on_thread(plans, visit.caller, Wanted(ended), None, 5)
    offers = await on_thread(visit.daemon.oversight.offers)
    return await render(visit.request, "home.html", 200, visit=visit, offers=offers, **sections)
