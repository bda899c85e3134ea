"""Correcting a plan on the page, and lifting rules."""

import json
from asyncio import to_thread, wrap_future
from collections import defaultdict
from typing import Any

from aiohttp import web

from foreshow.contracts.documents import read_json, validated
from foreshow.contracts.errors import Refusal
from foreshow.contracts.saying import says
from foreshow.contracts.views import Correction, Tighten
from foreshow.ui import contract
from foreshow.ui.page.rendering import render
from foreshow.ui.page.session import Visit, redirect, show


def is_correction(visit: Visit) -> bool:
    """Whoever has typed or unticked something does not mean to approve the plan as it stands."""
    return bool(visit.form.get("text", "").strip() or _unticked(visit))


async def correct(visit: Visit) -> web.Response:
    """Unticking needs no reading back. Words do."""
    plan_id, text = visit.request.match_info["id"], visit.form.get("text", "").strip()
    unticked = await to_thread(_unticked, visit)
    if not text and not unticked:
        raise Refusal("malformed", "Say what should be different, or untick something.")
    if not text:
        return await _tighten(visit, unticked, visit.form.get("reach", "plan"))
    understood = await wrap_future(
        visit.daemon.understand(visit.caller, plan_id, validated(Correction, {"text": text}))
    )
    clauses = [*understood.clauses, *(validated(Tighten, {"clauses": unticked}).clauses if unticked else ())]
    return await render(
        visit.request,
        "correction.html",
        visit=visit,
        plan=await to_thread(visit.daemon.queries.plan, visit.caller, plan_id),
        text=text,
        understood=understood,
        sentences=[*understood.read_back, *map(says, clauses[len(understood.clauses) :])],
        clauses=json.dumps([each.model_dump(mode="json") for each in clauses]),
        unticked=[*map(json.dumps, unticked)],
        accounts=[*visit.daemon.desk.accounts.by_name],
    )


async def confirm(visit: Visit) -> web.Response:
    clauses = await to_thread(read_json, visit.form.get("clauses", "").encode())
    return await _tighten(visit, clauses, visit.form.get("scope", "plan"))


async def rules(visit: Visit) -> web.Response:
    page = await to_thread(visit.daemon.corrections.rules, visit.caller)
    policy = await to_thread(visit.daemon.oversight.policy_text)
    return await render(visit.request, "rules.html", visit=visit, rules=page.items, policy=policy)


async def lift(visit: Visit) -> web.Response:
    """From a plan's page, that plan is then rehearsed again without the rule."""
    await to_thread(visit.daemon.corrections.lift, visit.caller, visit.form.get("rule", ""))
    if plan_id := visit.request.match_info.get("id"):
        return await show(visit, await to_thread(visit.daemon.lifecycle.rehearse_again, visit.caller, plan_id))
    return redirect("/rules")


async def _tighten(visit: Visit, clauses: object, scope: str) -> web.Response:
    asked = validated(Tighten, {"clauses": clauses, "scope": scope, "account": visit.form.get("account") or None})
    successor = await to_thread(visit.daemon.corrections.tighten, visit.caller, visit.request.match_info["id"], asked)
    return await show(visit, successor)


def _unticked(visit: Visit) -> list[Any]:
    """A browser sends only the boxes that are ticked, so each has a hidden field beside it."""
    form, merged, steps = visit.form, defaultdict[tuple[str, str], list[object]](list), []
    for name in (name for name in form if name.startswith("offer-") and f"keep-{name[6:]}" not in form):
        match _clause(visit, form[name]):
            case {"kind": "never_recipients", "people": list(people)}:
                merged["never_recipients", "people"] += people
            case {"kind": "drop_items", "ids": list(ids)}:
                merged["drop_items", "ids"] += ids
            case other:
                steps.append(other)
    return [*steps, *({"kind": kind, field: values} for (kind, field), values in merged.items())]


def _clause(visit: Visit, key: str) -> Any:
    if not key.startswith("sha256:"):
        return read_json(key.encode())
    rehearsal = visit.daemon.queries.plan(visit.caller, visit.request.match_info["id"]).rehearsal
    for _, offered in contract.choices(rehearsal) if rehearsal else ():
        if found := [each.clause for each in offered if each.key == key]:
            return found[0]
    raise Refusal("malformed", "What was unticked is not in this plan. Reload the page and try again.")
