"""What `mcp.call` and `mcp.read` take."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from foreshow.adapters.kit import Given, Text, parse_json


def _decoded(given: object) -> object:
    return parse_json(given) if isinstance(given, str) else given


class ToolCall(Given):
    tool: Text = Field(max_length=200, description="The server's own name for it.")
    arguments: Annotated[dict[str, Any], BeforeValidator(_decoded)] = {}
