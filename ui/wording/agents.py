"""Agents and their activity, in words."""

from foreshow.contracts.api import Activity, AgentChange, AgentView
from foreshow.contracts.base.text import counted


def standing(agent: AgentView) -> str:
    return f"{agent.name} is cut off." if agent.grant.cut_off else agent.grant.says(agent.name)


def totals(agent: AgentView) -> str:
    return f"{counted(agent.reads, 'read')}, {counted(agent.plans_run, 'plan')} run, {agent.plans_waiting:,} waiting"


def changed(change: AgentChange) -> str:
    return f"{standing(change.agent)} {withdrawn(len(change.withdrawn))}"


def withdrawn(count: int) -> str:
    return f"{counted(count, 'plan was', 'plans were')} withdrawn." if count else "No plan was withdrawn."


def deed(item: Activity) -> str:
    if item.type == "decision":
        return f"{item.action} {item.subject}"
    if item.type == "plan":
        return item.headline or f"{item.action} on {item.account}"
    what = f"{item.action or 'An unknown read'} on {item.account or 'an unknown account'}"
    if item.type == "reads":
        return f"{what}, {counted(item.times, 'time')} that day"
    return f"{what}, to check a plan" if item.plan else what


def result(item: Activity) -> str:
    return counted(item.items or 0, "item") if item.outcome == "answered" else item.outcome
