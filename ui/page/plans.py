"""One plan's pages, and deciding on it."""

from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import quote

from aiohttp import web

from foreshow.contracts.api import Approve, PlanView, Reject, Resolve
from foreshow.contracts.base.errors import Refusal
from foreshow.contracts.base.json_input import validated
from foreshow.contracts.base.model import Model
from foreshow.contracts.base.safe_text import visible
from foreshow.contracts.preview import waits
from foreshow.contracts.preview.summary import grouped
from foreshow.daemon.lanes import on_thread
from foreshow.ui.page import corrections, frames, queue, session
from foreshow.ui.page.renderer import render
from foreshow.ui.page.session import Visit
from foreshow.ui.wording import review

_PAGE = 200


class _Slice(Model):
    of: str = "would"
    group: int | None = None  # None means all of the effects
    start: int = 0


async def _about(visit: Visit) -> dict[str, Any]:
    """Build the template values that all views of a plan share."""
    queries = visit.daemon.views
    plan: PlanView = await on_thread(queries.plan, visit.caller, visit.request.match_info["id"])

    def read_of(plan_id: str, digest: str) -> str:
        return queries.body(visit.caller, plan_id, digest).decode(errors="replace")

    return {
        "visit": visit,
        "plan": plan,
        "flagged": review.flagged(plan.rehearsal),
        "planned": {step.id: step for step in plan.rehearsal.planned} if plan.rehearsal else {},
        "read": partial(read_of, plan.id),
        "read_of": read_of,
    }


async def show(visit: Visit) -> web.Response:
    about, earlier, query = await _about(visit), None, visit.request.query
    is_expired = (plan := about["plan"]).status == "expired" and "earlier" not in query
    if is_expired and (renewal := await on_thread(visit.daemon.queue.renewal, visit.caller, plan.id)):
        return session.redirect(f"/plans/{renewal}")
    # The page's script then asks for a fresh preview: never twice running, and never because another site led here.
    is_own_visit = visit.request.headers.get("Sec-Fetch-Site") in ("none", "same-origin")
    about["renews"] = is_expired and is_own_visit and "renewed" not in query
    about["place"] = await on_thread(visit.daemon.queue.around, visit.caller, plan.id)
    about |= await on_thread(queue.just_decided, visit, plan.id)
    if plan.supersedes and not (plan.corrects or plan.receipt):
        with suppress(Refusal):  # it tells of an account that is not this person's
            earlier = await on_thread(visit.daemon.views.plan, visit.caller, plan.supersedes)
    remedies = []
    if plan.status == "awaiting_approval":
        with suppress(Refusal):  # it is an undo, or has just been decided
            remedies = await on_thread(visit.daemon.edits.remedies, visit.caller, plan.id)
    return await render(visit.request, "plan.html", earlier=earlier, remedies=remedies, **about)


async def requests(visit: Visit) -> web.Response:
    start = max(validated(_Slice, dict(visit.request.query)).start, 0)
    return await render(visit.request, "requests.html", start=start, most=_PAGE, **await _about(visit))


async def frame(visit: Visit) -> web.Response:
    path = visit.request.match_info
    data = await on_thread(visit.daemon.views.body, visit.caller, path["id"], path["digest"])
    html = await on_thread(frames.framed, data.decode(errors="replace"))
    return web.Response(text=html, content_type="text/html", headers=frames.HEADERS)


async def effects(visit: Visit) -> web.Response:
    wanted, about = validated(_Slice, dict(visit.request.query)), await _about(visit)
    plan, did = about["plan"], wanted.of == "did"
    source = plan.receipt if did else plan.rehearsal
    groups = await on_thread(grouped, (source.did if did else source.would) if source else ())
    if (wanted.group is not None and not 0 <= wanted.group < len(groups)) or wanted.start < 0:
        raise Refusal("not_found", "The plan has no such list.")
    chosen = groups if wanted.group is None else [groups[wanted.group]]
    listed = {"effects": [each for group in chosen for each in group.effects], "wanted": wanted, "most": _PAGE}
    sentence = "All of its effects, the weightiest first." if wanted.group is None else chosen[0].sentence
    return await render(visit.request, "effects.html", 200, sentence=sentence, **listed, **about)


async def decide(visit: Visit) -> web.Response:
    lifecycle, caller = visit.daemon.lifecycle, visit.caller
    plan_id, verb = visit.request.match_info["id"], visit.request.match_info["verb"]
    form = visit.form
    if verb == "approve" and corrections.is_correction(visit):
        return await corrections.correct(visit)
    if verb == "approve":
        shown = validated(Approve, {"digest": form.get("digest")}).digest
        await on_thread(lifecycle.approve, caller, plan_id, shown, waits.PAUSE)
    elif verb == "undo":
        earlier = (await on_thread(visit.daemon.views.plan, caller, plan_id)).undone_by
        plan_id = earlier or await on_thread(visit.daemon.successors.undo, caller, plan_id)
    elif verb == "reject":
        await on_thread(lifecycle.reject, caller, plan_id, validated(Reject, {"reason": session.typed(form)}).reason)
    elif verb == "resolve":
        await on_thread(lifecycle.resolve, caller, plan_id, validated(Resolve, form))
    elif verb == "allow":
        plan_id = await on_thread(visit.daemon.successors.allow, caller, plan_id)
    else:
        plan_id = await on_thread(visit.daemon.successors.rehearse_again, caller, plan_id)
    if verb in ("approve", "reject") and (following := form.get("next", "")).isidentifier():
        return session.redirect(f"/plans/{quote(following)}?after={plan_id}")
    return await session.show(visit, plan_id)


async def body(visit: Visit) -> web.Response:
    path = visit.request.match_info
    data = await on_thread(visit.daemon.views.body, visit.caller, path["id"], path["digest"])
    if visit.request.query.get("as") == "file":
        files = (each for step in (await _about(visit))["planned"].values() for each in step.files)
        return _download(data, next((visible(each.name) for each in files if each.body == path["digest"]), "file"))
    return _download(data, "message.eml" if visit.request.query.get("as") == "eml" else "text.txt")


async def receipt(visit: Visit) -> web.Response:
    receipt_id = visit.request.match_info["id"]
    file = await on_thread(lambda: visit.daemon.views.receipt_file(visit.caller, receipt_id).model_dump_json())
    return _download(file.encode(), f"{receipt_id}.json")


def _download(data: bytes, name: str) -> web.Response:
    named = f'filename="{name}"' if name == quote(name, " ") else f"filename*=UTF-8''{quote(name, '')}"
    return web.Response(body=data, headers={"Content-Disposition": f"attachment; {named}"})
