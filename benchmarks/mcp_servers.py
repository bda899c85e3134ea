"""A read of another MCP server through the gate, beside the same call made directly by the SDK's client."""

import json
import os
import tempfile
import time
from collections.abc import Iterator
from statistics import median

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from benchmarks.figures import Figure, medians
from benchmarks.setting import daemon_with
from tests.support.mcp import Agent, connected
from tests.support.mcp_servers import look, node


def _spaced(job) -> float:
    """A model thinks between its reads, and meanwhile the threads and caches go cold."""
    times = []
    for _ in range(21):
        time.sleep(0.3)
        times += medians(1, job)
    return median(times)


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder, start_blocking_portal() as portal:
        command, graph = node("server-memory/dist/index.js"), f"{folder}/graph.jsonl"
        config = f'[accounts.notes]\nadapter = "mcp"\ncommand = {json.dumps(command)}\nreads = ["search_nodes"]\n'
        server = StdioServerParameters(
            command=command[0], args=command[1:], env=os.environ | {"MEMORY_FILE_PATH": graph}
        )
        with (
            daemon_with(f'{config}env = {{ MEMORY_FILE_PATH = "{graph}" }}') as daemon,
            portal.wrap_async_context_manager(Client(server)) as client,
            connected(daemon.url, daemon.agent) as gated,
        ):
            direct = Agent(portal, client)
            people = [{"name": f"Person {n}", "entityType": "person", "observations": ["Likes tea"]} for n in range(50)]
            direct.call("create_entities", entities=people)
            jobs = {
                "directly": lambda: direct.call("search_nodes", query="Person 7")["entities"][0],
                "through the gate's HTTP API": lambda: look(daemon, "search_nodes", query="Person 7").json["items"],
                "through the gate's MCP": lambda: gated.call("notes_search_nodes", query="Person 7")["entities"][0],
            }
            medians(50, *jobs.values())
            for pace, (peer, *ours) in (
                ("back to back", medians(301, *jobs.values())),
                ("0.3 s apart", map(_spaced, jobs.values())),
            ):
                yield Figure(f"peer: an MCP server's read, {pace}, directly", peer * 1000, "ms")
                for name, taken in zip([*jobs][1:], ours, strict=True):
                    yield Figure(f"  {name}", taken * 1000, "ms")
                    yield Figure("    added", (taken - peer) * 1000, "ms", 5)
