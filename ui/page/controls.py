"""The halt, incidents and the record, on the page."""

from aiohttp import web

from foreshow.contracts.api import Note
from foreshow.contracts.base.errors import Refusal
from foreshow.contracts.base.json_input import validated
from foreshow.contracts.base.safe_text import visible
from foreshow.daemon.lanes import on_thread
from foreshow.ui.page.renderer import render
from foreshow.ui.page.session import Visit, redirect, with_pulse


async def halt(visit: Visit) -> web.Response:
    await on_thread(visit.daemon.oversight.halt, visit.caller, "")
    return redirect("/")


async def pulse(visit: Visit) -> web.Response:
    """Answer the poll that each open page makes every few seconds.

    Every page learns of a halt. Only a plan's page and the list of plans also learn that their content has changed.
    """
    query, halt = visit.request.query, (await on_thread(visit.daemon.oversight.standing)).halt
    state = "" if "standing" in query else (await with_pulse(visit)).pulse  # which refuses a plan that is not theirs
    progress = await on_thread(visit.daemon.views.progress, query.get("plan", "")) if state else ""
    return web.json_response(
        {
            "pulse": state,
            "progress": visible(progress or ""),
            "halt": halt.at.isoformat() if halt else "",
            "by": halt.by if halt else "",
            "person": visit.caller.name,
            "key": visit.shown_key,
        }
    )


async def resume(visit: Visit) -> web.Response:
    """End the halt that the page showed. A later halt is not ended."""
    halt = (await on_thread(visit.daemon.oversight.standing)).halt
    if halt and visit.form.get("halt", since := halt.at.isoformat()) != since:
        raise Refusal("wrong_status", f"{halt.by} has halted again since that page was shown. It is still halted.")
    await on_thread(visit.daemon.oversight.resume, visit.caller)
    return redirect("/")


async def incidents(visit: Visit) -> web.Response:
    page = await on_thread(visit.daemon.oversight.incidents)
    return await render(visit.request, "incidents.html", visit=visit, incidents=page.items)


async def close(visit: Visit) -> web.Response:
    note = validated(Note, {"note": visit.form.get("note")}).note
    await on_thread(visit.daemon.oversight.close, visit.caller, visit.form.get("incident", ""), note)
    return redirect("/incidents")


async def record(visit: Visit) -> web.Response:
    return await render(
        visit.request, "record.html", visit=visit, record=await on_thread(visit.daemon.oversight.record)
    )


async def accept(visit: Visit) -> web.Response:
    await on_thread(visit.daemon.oversight.accept, visit.caller, visit.form.get("offer", ""))
    return redirect("/rules?added")
