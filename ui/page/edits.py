"""Editing a plan on the page, applying a warning's remedy, and asking the agent to revise a plan."""

import json
from base64 import b64encode
from collections.abc import Mapping, Sequence
from typing import Any

from aiohttp import web

from foreshow.contracts.api import Revise, Tighten
from foreshow.contracts.base.errors import Refusal
from foreshow.contracts.base.json_input import read_json, validated
from foreshow.contracts.plan.edits import Change, OpenStep
from foreshow.daemon.lanes import on_thread
from foreshow.ui.page import session
from foreshow.ui.page.edit_form import Form, label
from foreshow.ui.page.renderer import render
from foreshow.ui.page.session import Visit

_TOGETHER = 10  # steps in one form. A longer plan is edited one step at a time.


async def form(visit: Visit) -> web.Response:
    return await filled_in(visit, ())


async def filled_in(
    visit: Visit, changes: Sequence[Change], words: str = "", notes: Sequence[str] = (), errors: Sequence[str] = ()
) -> web.Response:
    """Show the form, with these changes in it but not yet made."""
    plan_id = visit.request.match_info["id"]
    every = (await on_thread(visit.daemon.edits.editable, visit.caller, plan_id)).steps
    chosen = {visit.request.query.get("step"), *(each.step for each in changes)}
    return await render(
        visit.request,
        "edit.html",
        422 if errors else 200,
        visit=visit,
        plan=await on_thread(visit.daemon.views.plan, visit.caller, plan_id),
        forms=await on_thread(_forms, visit, every, changes, chosen if every[_TOGETHER:] else None),
        others=[each for each in every if each.id not in chosen] if every[_TOGETHER:] else [],
        changes=changes,
        start=json.dumps([each.model_dump() for each in changes]),
        said=words,
        notes=notes,
        errors=errors,
    )


async def save(visit: Visit) -> web.Response:
    """Make the edit. If it is refused, show the form again with all that was typed."""
    edits, plan_id = visit.daemon.edits, visit.request.match_info["id"]
    every = (await on_thread(edits.editable, visit.caller, plan_id)).steps
    uploads = [(name, each) for name, each in (await visit.request.post()).items() if isinstance(each, web.FileField)]
    changes = await on_thread(_changes, visit, every, uploads)
    if not changes:
        return session.redirect(f"/plans/{plan_id}")
    try:
        return await session.show(visit, await on_thread(edits.edit, visit.caller, plan_id, changes))
    except Refusal as refusal:
        if refusal.code != "malformed":
            raise
        return await filled_in(visit, changes, errors=[f"{_field(e.field)} {e.message}" for e in refusal.errors])


async def remedy(visit: Visit) -> web.Response:
    daemon, plan_id = visit.daemon, visit.request.match_info["id"]
    offered = await on_thread(daemon.edits.remedies, visit.caller, plan_id)
    chosen = next((each for place, each in enumerate(offered) if str(place) == visit.form.get("remedy")), None)
    if chosen is None:
        raise Refusal("not_found", "The plan has no such remedy. Reload the page and try again.")
    if chosen.change:
        return await session.show(visit, await on_thread(daemon.edits.edit, visit.caller, plan_id, [chosen.change]))
    asked = validated(Tighten, {"clauses": [chosen.clause]})
    return await session.show(visit, await on_thread(daemon.corrections.tighten, visit.caller, plan_id, asked))


async def revise(visit: Visit) -> web.Response:
    plan_id, asked = visit.request.match_info["id"], validated(Revise, {"text": session.typed(visit.form)})
    await on_thread(visit.daemon.edits.ask_to_revise, visit.caller, plan_id, asked.text)
    return await session.show(visit, plan_id)


def _forms(visit: Visit, steps: Sequence[OpenStep], changes: Sequence[Change], only: set[Any] | None) -> list[Form]:
    new, zone = {each.step: each.params for each in changes}, visit.daemon.accounts.owner.timezone
    return [
        Form(f"p{place}", step, _merged(step, new.get(step.id, {})), zone)
        for place, step in enumerate(steps)
        if only is None or step.id in only
    ]


def _merged(step: OpenStep, new: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in {**(step.params or {}), **new}.items() if value is not None}


def _changes(visit: Visit, steps: Sequence[OpenStep], uploads: Sequence[tuple[str, web.FileField]]) -> list[Change]:
    """Compare the form with the plan. Its hidden field `start` has the changes that it was shown with."""
    sent, counts = dict(visit.form), dict[str, int]()
    for name, file in uploads:
        place = counts[name] = counts.get(name, -1) + 1
        sent |= {f"{name}.{place}.name": file.filename, f"{name}.{place}.base64": b64encode(file.file.read()).decode()}
    given = read_json(sent.get("start", "[]").encode())
    start = [validated(Change, each) for each in (given if isinstance(given, list) else [given])]
    shown = {step.id for place, step in enumerate(steps) if f"p{place}" in sent}
    changes = []
    for each in _forms(visit, steps, start, shown):
        old, new = each.step.params or {}, each.read(sent)
        if params := {name: new.get(name) for name in old.keys() | new.keys() if old.get(name) != new.get(name)}:
            changes.append(Change(step=each.step.id, params=params))
    return changes


def _field(path: str) -> str:
    names = [each for each in path.partition("params")[2].split(".") if each and not each.isdecimal()]
    return f"{label(names[-1])}:" if names else "Not accepted:"
