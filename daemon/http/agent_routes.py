"""The routes about agents: their limits, and what they have read and done."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from foreshow.contracts import api
from foreshow.contracts.base.model import Model
from foreshow.contracts.plan.prompts import Lodge, Prompt
from foreshow.daemon.http.routing import Call, Nothing, route

_optional = BeforeValidator(lambda text: text.strip().lower() or None)


class ActivityFilter(Model):
    agent: str | None = None
    type: Annotated[Literal["read", "plan"] | None, _optional] = None
    cursor: Annotated[Annotated[int, Field(ge=0, lt=2**53)] | None, _optional] = None
    limit: int = Field(100, ge=1, le=1000)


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
    """List what agents have read, and their plans that ran, newest first."""
    given = call.given
    return call.daemon.agents.activity(given.agent, given.type, given.cursor, given.limit)


@route("POST /v1/prompts", "approver", Lodge, Prompt, 201, takes_hooks=True)
def lodge_prompt(call: Call[Lodge]) -> Model:
    """Lodge what a person has just said to an agent. A prompt hook's secret serves in place of the token."""
    return call.daemon.agents.lodge(call.caller, call.given)
