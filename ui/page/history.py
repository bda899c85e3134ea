"""The history: what was done, when, and what it cost."""

import re
from collections import defaultdict
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Annotated, Literal
from urllib.parse import urlencode

from aiohttp import web
from pydantic import Field

from foreshow.contracts.base.errors import Refusal
from foreshow.contracts.base.json_input import validated
from foreshow.contracts.base.model import Model
from foreshow.contracts.english import quantities
from foreshow.contracts.plan.effects import Money
from foreshow.contracts.plan.modes import Mode
from foreshow.contracts.plan.plan import Status
from foreshow.contracts.plan.search import Wanted, terms
from foreshow.daemon.lanes import on_thread
from foreshow.ui.page.renderer import render
from foreshow.ui.page.session import Visit
from foreshow.ui.wording import money, review

_Day = Annotated[date, Field(ge=date(1970, 1, 2), le=date(9000, 1, 1))]
_PERIOD = re.compile(r"""["“][^"”]*["”]|\b(today|yesterday|(?:this|last) (?:week|month))\b""", re.IGNORECASE)
_COST = r"(?:costs?|spen[dt]|spending|pay|paid|money|totals?)"
_ASKS_THE_COST = re.compile(rf"\bhow much\b|^what\b.*\b{_COST}\b|^(?:{_COST}\W*)+$", re.IGNORECASE)
_QUOTED = r"""["“][^"”]*["”]"""


class _Search(Model):
    q: Annotated[str, Field(max_length=500)] = ""
    outcome: Status | None = None
    mode: Mode | None = None
    account: str | None = None
    agent: str | None = None
    since: _Day | None = None
    until: _Day | None = None
    money: Literal["any", "in", "out"] | None = None
    at_least: Annotated[str, Field(max_length=30)] = ""
    before: str | None = None


async def show(visit: Visit) -> web.Response:
    daemon, zone = visit.daemon, visit.daemon.accounts.owner.timezone
    given = {name: value.strip() for name, value in visit.request.query.items() if value.strip()}
    asked = _with_money(_with_period(validated(_Search, given), daemon.clock().astimezone(zone).date()))
    if asked.since and asked.until and asked.until < asked.since:
        raise Refusal("malformed", "The last day is before the first. Go back, and swap them.")
    wanted = Wanted(
        [asked.outcome] if asked.outcome else [],
        asked.agent,
        asked.account,
        asked.mode,
        asked.q,
        since=datetime.combine(asked.since, time(), zone) if asked.since else None,
        until=datetime.combine(asked.until + timedelta(days=1), time(), zone) if asked.until else None,
        money=asked.money or ("any" if asked.at_least else None),
        at_least=_amount(asked.at_least),
        is_by_change=True,
    )
    page = await on_thread(daemon.views.plans, visit.caller, wanted, asked.before, 30)
    spent = await on_thread(daemon.spending.of, visit.caller.narrowed(wanted))
    by_plan, by_reality = defaultdict[str, list[Money]](list), defaultdict[bool, list[Money]](list)
    for plan_id, is_real, each in spent.sums:
        by_plan[plan_id].append(each)
        by_reality[is_real].append(each)
    return await render(
        visit.request,
        "history.html",
        visit=visit,
        asked=asked,
        page=page,
        spent=spent,
        by_plan=by_plan,
        real=await on_thread(money.totals, by_reality[True]),
        unreal=await on_thread(money.totals, by_reality[False]),
        older=page.next and urlencode(given | {"before": page.next}),
        outcomes=[(status, name) for status, (name, _) in review.STATUSES.items()],
        accounts=[(name, name) for name in daemon.accounts.by_name if visit.caller.grant.opens(name)],
        agents=[(name, name) for name in await on_thread(daemon.views.agents, visit.caller.grant)],
    )


def _with_period(asked: _Search, today: date) -> _Search:
    """Move words such as "last week" out of the search and into the dates, where the person can see them."""
    found = next((each for each in _PERIOD.finditer(asked.q) if each[1]), None)
    if found is None:
        return asked
    monday, first, day = today - timedelta(days=today.weekday()), today.replace(day=1), timedelta(days=1)
    since, until = {
        "today": (today, today),
        "yesterday": (today - day, today - day),
        "this week": (monday, today),
        "last week": (monday - 7 * day, monday - day),
        "this month": (first, today),
        "last month": ((first - day).replace(day=1), first - day),
    }[found[1].lower()]
    rest = " ".join(f"{asked.q[: found.start()]} {asked.q[found.end() :]}".split()).rstrip(" ?")
    return asked.model_copy(update={"q": rest, "since": since, "until": until})


def _with_money(asked: _Search) -> _Search:
    """Turn "what did it cost?" into the money filter. As words to find, it would miss the plans that cost something."""
    if not _ASKS_THE_COST.search(re.sub(_QUOTED, '""', asked.q)):
        return asked
    rest = re.sub(rf"(?i)({_QUOTED})|\b(?:how much|so far|{_COST})\b", lambda found: found[1] or " ", asked.q)
    words = [each for each in re.findall(rf"{_QUOTED}|[^\s?]+", rest) if terms(f"what {each}")]
    return asked.model_copy(update={"q": " ".join(words), "money": asked.money or "any"})


def _amount(text: str) -> Decimal | None:
    found = quantities.whole(text.lower(), "NUMBER")
    if text and (found is None or found.is_ambiguous or found.value >= 10**12):
        raise Refusal("malformed", "“At least” takes a plain amount, such as 50 or 19.99. Go back, and change it.")
    return found.value if found else None
