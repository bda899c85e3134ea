"""The routes about agents: their limits, and what they have read and done."""

from foreshow.contracts import api
from foreshow.contracts.base.model import Model
from foreshow.contracts.plan.prompts import Lodge, Prompt
from foreshow.daemon.http.routing import Call, Nothing, route
from foreshow.daemon.oversight.agents import ActivityFilter


@route("GET /v1/agents", "approver", Nothing, api.Page[api.AgentView])
def list_agents(call: Call[Nothing]) -> Model:
    """List agents, with their limits and their last use."""
    return call.daemon.agents.every()


@route("POST /v1/agents/{name}/limit", "approver", api.Limits, api.AgentChange)
def limit_agent(call: Call[api.Limits]) -> Model:
    """Change an agent's limits, and withdraw its plans that they no longer allow."""
    return call.daemon.agents.limit(call.caller, call.path["name"], call.given)


@route("POST /v1/agents/{name}/cut-off", "approver", Nothing, api.AgentChange)
def cut_off_agent(call: Call[Nothing]) -> Model:
    """Revoke an agent's tokens, and withdraw its waiting and scheduled plans."""
    return call.daemon.agents.cut_off(call.caller, call.path["name"])


@route("GET /v1/activity", "approver", ActivityFilter, api.Page[api.Activity])
def list_activity(call: Call[ActivityFilter]) -> Model:
    """List reads, decisions and plans that ran, newest first."""
    return call.daemon.agents.activity(call.caller, call.given)


@route("POST /v1/prompts", "approver", Lodge, Prompt, 201, takes_hooks=True)
def lodge_prompt(call: Call[Lodge]) -> Model:
    """Lodge what a person has just said to an agent. A prompt hook's secret serves in place of the token."""
    return call.daemon.agents.lodge(call.caller, call.given)
