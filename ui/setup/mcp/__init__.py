"""Putting other MCP servers behind the gate."""
