"""The history of plans."""

from typing import Annotated
from urllib.parse import urlencode

from aiohttp import web
from pydantic import Field

from foreshow.contracts.base.json_input import validated
from foreshow.contracts.base.model import Model
from foreshow.contracts.plan.modes import Mode
from foreshow.contracts.plan.plan import Status
from foreshow.contracts.plan.search import Wanted
from foreshow.daemon.lanes import on_thread
from foreshow.ui.page.renderer import render
from foreshow.ui.page.session import Visit
from foreshow.ui.wording import review


class _Search(Model):
    q: Annotated[str, Field(max_length=500)] = ""
    outcome: Status | None = None
    mode: Mode | None = None
    account: str | None = None
    agent: str | None = None
    before: str | None = None


async def past(visit: Visit) -> web.Response:
    given = {name: value.strip() for name, value in visit.request.query.items() if value.strip()}
    asked = validated(_Search, given)
    wanted = Wanted([asked.outcome] if asked.outcome else [], asked.agent, asked.account, asked.mode, asked.q)
    page = await on_thread(visit.daemon.views.plans, visit.caller, wanted, asked.before, 30)
    return await render(
        visit.request,
        "history.html",
        visit=visit,
        asked=asked,
        page=page,
        older=page.next and urlencode(given | {"before": page.next}),
        outcomes=[(status, name) for status, (name, _) in review.STATUSES.items()],
        accounts=[(name, name) for name in visit.daemon.accounts.by_name],
        agents=[(name, name) for name in await on_thread(visit.daemon.views.agents)],
    )
