"""The HTTP API."""

from foreshow.daemon.http import agent_routes, oversight_routes, plan_routes, rule_routes  # noqa: F401  this declares their routes
