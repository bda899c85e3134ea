"""Correcting a plan on the page."""

import json
from asyncio import wrap_future
from collections import defaultdict
from typing import Any

from aiohttp import web

from foreshow.contracts.api import Correction, Tighten, Understood
from foreshow.contracts.base.errors import Refusal
from foreshow.contracts.base.json_input import read_json, validated
from foreshow.contracts.base.safe_text import visible
from foreshow.contracts.corrections.sentences import says
from foreshow.daemon.lanes import on_thread
from foreshow.ui.page import edits
from foreshow.ui.page.renderer import render
from foreshow.ui.page.session import Visit, show, typed
from foreshow.ui.wording import contract


def is_correction(visit: Visit) -> bool:
    """Whether the approver typed or unticked anything. If so, they do not mean to approve the plan as it is."""
    return bool(typed(visit.form) or _unticked_names(visit))


async def correct(visit: Visit) -> web.Response:
    """Show how a correction was understood, for the approver to confirm.

    A correction that only unticks things is applied at once, unless it has a caution or affects other plans.
    """
    daemon, plan_id, text = visit.daemon, visit.request.match_info["id"], typed(visit.form)
    await on_thread(daemon.corrections.require_correctable, visit.caller, plan_id)
    unticked = await on_thread(_unticked, visit)
    if not text and not unticked:
        raise Refusal("malformed", "Say what should be different, or untick something.")
    understood = await _understood(visit, unticked)
    if (understood.changes or understood.change_notes) and (not understood.clauses or "as-edit" in visit.form):
        return await edits.filled_in(visit, understood.changes, text, understood.change_notes)
    if not (text or understood.cautions or understood.would_block["plan"]) and understood.scope == "plan":
        return await _tighten(visit, unticked, "plan")
    return await render(
        visit.request,
        "correction.html",
        visit=visit,
        plan=await on_thread(daemon.views.plan, visit.caller, plan_id),
        text=text,
        understood=understood,
        idle=[*map(says, understood.idle)],
        clauses=json.dumps([each.model_dump(mode="json") for each in understood.clauses or understood.idle]),
        unticked=[visit.form[name] for name in _unticked_names(visit)],
        accounts=[*filter(visit.caller.grant.opens, daemon.accounts.by_name)],
    )


async def confirm(visit: Visit) -> web.Response:
    """Apply the confirmed clauses. If the text was edited since it was interpreted, interpret it again instead."""
    if visible(typed(visit.form)) != visit.form.get("read", "").replace("\r\n", "\n") and "read" in visit.form:
        return await correct(visit)
    clauses = await on_thread(read_json, visit.form.get("clauses", "").encode())
    return await _tighten(visit, clauses, visit.form.get("scope", "plan"))


async def is_made(visit: Visit) -> bool:
    """Whether this form's correction is the one that superseded its plan."""
    if "clauses" in visit.form and visit.request.path.endswith("/clauses"):
        clauses = validated(Tighten, {"clauses": await on_thread(read_json, visit.form["clauses"].encode())}).clauses
    else:
        clauses = (await _understood(visit, await on_thread(_unticked, visit))).clauses if is_correction(visit) else ()
    plan_id = visit.request.match_info["id"]
    return bool(clauses) and await on_thread(visit.daemon.corrections.is_made, visit.caller, plan_id, clauses)


async def _understood(visit: Visit, unticked: list[Any]) -> Understood:
    scope = None if (reach := visit.form.get("reach", "plan")) == "plan" or not unticked else reach
    asked = validated(Correction, {"text": typed(visit.form), "clauses": unticked, "scope": scope})
    return await wrap_future(visit.daemon.corrections.understand(visit.caller, visit.request.match_info["id"], asked))


async def _tighten(visit: Visit, clauses: object, scope: str) -> web.Response:
    asked = validated(Tighten, {"clauses": clauses, "scope": scope, "account": visit.form.get("account") or None})
    successor = await on_thread(visit.daemon.corrections.tighten, visit.caller, visit.request.match_info["id"], asked)
    return await show(visit, successor)


def _unticked_names(visit: Visit) -> list[str]:
    """List the unticked boxes. A browser sends only ticked ones, so each box has a hidden field beside it."""
    return [name for name in visit.form if name.startswith("offer-") and f"keep-{name[6:]}" not in visit.form]


def _unticked(visit: Visit) -> list[Any]:
    form, merged, steps = visit.form, defaultdict[tuple[str, str], list[object]](list), []
    for name in _unticked_names(visit):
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
    rehearsal = visit.daemon.views.plan(visit.caller, visit.request.match_info["id"]).rehearsal
    for _, offered in contract.choices(rehearsal) if rehearsal else ():
        if found := [each.clause for each in offered if each.key == key]:
            return found[0]
    raise Refusal("malformed", "What was unticked is not in this plan. Reload the page and try again.")
