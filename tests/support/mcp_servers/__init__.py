"""MCP servers to put behind the gate: the reference ones, one that misbehaves, and a relay that spoils answers."""

import http.client
import json
import os
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from foreshow.demo.web import HangUp, WebServer
from tests.support import ROOT, eventually, program
from tests.support.daemon import step

HERE = Path(__file__).parent
MODULES = ROOT / ".venv" / "mcp-servers" / "node_modules"
GIT = str(Path(sys.executable).with_name("mcp-server-git"))


def call(tool, account="notes", /, **arguments):
    return step("mcp.call", account, tool=tool, arguments=arguments)


def look(daemon, tool, account="notes", /, **arguments):
    return daemon.ask("mcp.read", account=account, tool=tool, arguments=arguments)


def calls_in(log, tool=None):
    messages = [json.loads(each) for each in log.read_text().splitlines()] if log.exists() else []
    made = [each["params"] for each in messages if each.get("method") == "tools/call"]
    return [each["arguments"] for each in made if tool in (None, each["name"])]


def unruly(folder, *more):
    return [sys.executable, "-I", "-S", str(HERE / "unruly.py"), str(folder), *more]


def node(script):
    if not MODULES.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("run `make .venv/mcp-servers/installed`")
    return [program("node"), "--require", str(HERE / "loopback.cjs"), str(MODULES / "@modelcontextprotocol" / script)]


def tapped(command, log):
    """Notes what a program receives, before the program gets it."""
    return [
        "sh",
        "-c",
        'while IFS= read -r l; do printf "%s\\n" "$l" >>"$0"; printf "%s\\n" "$l"; done | "$@"',
        str(log),
        *command,
    ]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def listening(command, **ports):
    def is_up(port):
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    environment = {"PATH": os.environ["PATH"]} | {name: str(port) for name, port in ports.items()}
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            eventually(lambda: all(map(is_up, ports.values())))
            yield
        finally:
            process.kill()


class Relay(WebServer):
    """Passes requests on. After the server has taken a tool's call, `spoil` can lose or replace the answer."""

    def __init__(self, port):
        self.target, self.seen, self.spoil = port, [], lambda: None

    @property
    def calls(self):
        return [body["params"] for _, body in self.seen if body.get("method") == "tools/call"]

    def respond(self, verb, target, headers, data):
        self.seen.append((str(headers), body := json.loads(data or "{}")))
        connection = http.client.HTTPConnection("127.0.0.1", self.target)
        connection.request(verb, target, data, {name: each for name, each in headers.items() if name != "Host"})
        answer = connection.getresponse()
        kept = {
            name: each for name, each in answer.headers.items() if name.lower() in ("content-type", "mcp-session-id")
        }
        real = answer.status, kept, answer.read()
        connection.close()
        if (spoilt := self.spoil() if body.get("method") == "tools/call" else None) == "drop":
            raise HangUp
        return spoilt or real
