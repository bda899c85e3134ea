"""The Agents page: each account's health, and each agent with its limits and its activity."""

import shutil
import sysconfig
from datetime import timedelta
from urllib.parse import quote

from aiohttp import web

from foreshow.contracts.api import Limits
from foreshow.contracts.base.errors import Refusal
from foreshow.contracts.base.json_input import validated
from foreshow.daemon.http.middleware import origin
from foreshow.daemon.lanes import on_thread
from foreshow.daemon.oversight.agents import ActivityFilter, subject
from foreshow.ui.mcp import entries
from foreshow.ui.page.renderer import render
from foreshow.ui.page.session import Visit, redirect

_ROWS = 50
_CLIENTS = {
    "claude-desktop": "Claude Desktop",
    "claude-code": "Claude Code",
    "cursor": "Cursor",
    "vscode": "VS Code",
    "codex": "Codex",
    "gemini": "Gemini CLI",
    "other": "Another MCP client",
}


async def listed(visit: Visit) -> web.Response:
    daemon = visit.daemon
    await on_thread(daemon.account_checks.start)
    every = sorted((await on_thread(daemon.agents.every)).items, key=lambda each: each.grant.cut_off)
    values = {"agents": every, "checks": daemon.account_checks.known(), "clients": _CLIENTS}
    return await _render(visit, "agents.html", **values)


async def accounts(visit: Visit) -> web.Response:
    """Give the list of accounts alone, for the script that waits for their checks."""
    return await _render(visit, "accounts.html", checks=visit.daemon.account_checks.known())


async def check_again(visit: Visit) -> web.Response:
    await on_thread(visit.daemon.account_checks.start, timedelta())
    return redirect("/agents#accounts")


async def one(visit: Visit) -> web.Response:
    agents, query = visit.daemon.agents, visit.request.query
    agent = await on_thread(agents.one, visit.request.match_info["name"])
    wanted = validated(ActivityFilter, {name: query[name] for name in ("type", "cursor") if name in query})
    own = wanted.model_copy(update={"agent": agent.name, "limit": _ROWS})
    page = await on_thread(agents.activity, visit.caller, own, ("read", "reads", "plan"))
    count = query.get("withdrawn", "")
    withdrawn = int(count) if count.isascii() and count.isdecimal() and len(count) < 9 else None
    values = {"agent": agent, "page": page, "kind": wanted.type, "withdrawn": withdrawn, "clients": _CLIENTS}
    return await _render(visit, "agent.html", **values)


async def limit(visit: Visit) -> web.Response:
    agents, limits = visit.daemon.agents, _limits(visit)
    agent = await on_thread(agents.one, visit.form.get("name", ""))
    is_wider = not (await on_thread(agents.wanted, agent.name, limits)).is_within(agent.grant)
    if is_wider and await _must_ask(visit):
        return await _ask(visit, "grant", agent.name, limits)
    change = await on_thread(agents.limit, visit.caller, agent.name, limits)
    return redirect(f"/agents/{quote(agent.name, safe='')}?withdrawn={len(change.withdrawn)}")


async def cut_off(visit: Visit) -> web.Response:
    change = await on_thread(visit.daemon.agents.cut_off, visit.caller, visit.form.get("name", ""))
    return redirect(f"/agents/{quote(change.agent.name, safe='')}?withdrawn={len(change.withdrawn)}")


async def add(visit: Visit) -> web.Response:
    """Show a new agent's config. The token is in this one answer, and can never be shown again."""
    name, limits, client = visit.form.get("name", ""), _limits(visit), visit.form.get("client", "")
    if await _must_ask(visit):
        return await _ask(visit, "add_agent", name, limits)
    agent, token = await on_thread(visit.daemon.agents.add, visit.caller, name, limits)
    client, url = client if client in entries.PLACES else "other", origin(visit.request)
    command = shutil.which("foreshow", path=sysconfig.get_path("scripts")) or "foreshow"
    entry = await on_thread(entries.entry, client, command, visit.daemon.local_url, token)
    values = {"agent": agent, "entry": entry, "place": entries.PLACES[client], "token": token, "address": url}
    return await _render(visit, "agent_added.html", **values)


def _limits(visit: Visit) -> Limits:
    form, every = visit.form, [*visit.daemon.accounts.by_name]
    ticked = [name for name in every if f"account.{name}" in form]
    is_all = "later" in form and ticked == every
    if not (ticked or is_all):
        raise Refusal("malformed", "Tick at least one account. To leave an agent with none, cut it off.")
    return validated(Limits, {"accounts": None if is_all else ticked, "read_only": form.get("may") != "propose"})


async def _must_ask(visit: Visit) -> bool:
    return not visit.caller.signed and await on_thread(visit.daemon.oversight.needs_passkey)


async def _ask(visit: Visit, deed: str, name: str, limits: Limits) -> web.Response:
    """Show the new limits once more, with a button that has a passkey sign exactly those."""
    grant = await on_thread(visit.daemon.agents.wanted, name, limits)
    values = {"deed": deed, "subject": subject(name, limits), "name": name, "grant": grant}
    return await _render(visit, "agent_confirm.html", **values)


async def _render(visit: Visit, template: str, **values: object) -> web.Response:
    agents = visit.daemon.agents
    values |= {"accounts": [*visit.daemon.accounts.by_name]}
    values |= {"kept_days": agents.reads_kept_for.days, "kept_in_full": agents.reads_in_full}
    return await render(visit.request, template, 200, visit=visit, **values)
