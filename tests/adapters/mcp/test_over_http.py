"""Against the reference server `everything`, through a relay that counts what is sent."""

import json
import re
import signal
import socket
import threading
import time
import urllib.request
from itertools import repeat
from typing import Annotated
from urllib.parse import parse_qs

import pytest
import uvicorn
from mcp.server.mcpserver import MCPServer
from pydantic import Field

from foreshow.demo import web
from foreshow.demo.wiki import WikiServer
from tests.support import eventually
from tests.support.command import Forked
from tests.support.mcp_servers import Relay, call, free_port, listening, look, node

TOKEN = "upstream-t0ken-of-the-owner"


@pytest.fixture(scope="module")
def everything():
    with listening([*node("server-everything/dist/index.js"), "streamableHttp"], PORT=(port := free_port())):
        yield port


@pytest.fixture
def relay(everything):
    with Relay(everything) as running:
        yield running


@pytest.fixture
def account(relay, monkeypatch):
    monkeypatch.setenv("UPSTREAM_TOKEN", TOKEN)
    login = {"token": '{ env = "UPSTREAM_TOKEN" }', "headers": '{ X-Team = "sales" }'}
    return {"adapter": "mcp", "url": f"{relay.url}/mcp", "reads": ["get-sum"], **login}


def signed_in(home, url):
    """Runs `foreshow connect mcp`, and plays the browser."""
    process = Forked(["connect", "mcp", "--name", "notes", "--url", url, "--home", home], said := home / "said", said)
    found = eventually(
        lambda: said.exists() and (re.search(r"(http\S+authorize\S+)\n", said.read_text()) or process.poll())
    )
    assert isinstance(found, re.Match), said.read_text()
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(found[1]).close()
    assert process.wait(30) == 0, said.read_text()


def test_one_call_after_approval_and_each_token_stays_on_its_side(configure, account, relay):
    daemon = configure(notes=account).start()
    plan = daemon.propose(call("echo", message=TOKEN.upper()))
    assert relay.calls == []
    daemon.approve(plan)
    assert relay.calls == [{"name": "echo", "arguments": {"message": TOKEN.upper()}}]
    assert "is 3.5" in look(daemon, "get-sum", a=1, b=2.5).body.decode()
    assert all(f"Bearer {TOKEN}" in headers and "X-Team: sales" in headers for headers, _ in relay.seen)
    assert daemon.agent not in str(relay.seen)
    assert "Echo: [secret]" in json.dumps(ended := daemon.run(call("echo", message=TOKEN))) and TOKEN not in str(ended)
    assert daemon.problem(call("simulate-research-query", topic="x"))["code"] == "unsupported"
    daemon.inner.accounts.by_name["notes"].settings._upstream.link._session.id = "forgotten"
    assert look(daemon, "get-sum", a=1, b=2).status == 200


def test_nothing_is_sent_again(configure, account, relay):
    daemon, stream = configure(notes=account).start(), {"Content-Type": "text/event-stream"}
    for number, (spoilt, status) in enumerate(
        [
            ("drop", "unknown"),
            ((503, {}, b""), "unknown"),
            ((200, stream, b"id: 1\nretry: 1\ndata:\n\n"), "unknown"),
            ((200, stream, b'data: {"method": "notifications/message"}\n\n' * 40_000), "unknown"),
            ((200, {}, b" " * 17_000_000), "unknown"),
            ((401, {"WWW-Authenticate": "Bearer"}, b""), "failed"),
            ((307, {"Location": "/mcp/"}, b""), "failed"),
            ((404, {}, b""), "failed"),
            ((400, {}, b'{"error": {"code": -32020, "message": "Header mismatch"}}'), "failed"),
        ]
    ):
        relay.spoil = lambda spoilt=spoilt: spoilt
        daemon.run(call("echo", message=str(number)), expect=status)
        assert len(relay.calls) == number + 1


def test_a_stream_that_is_only_kept_alive_ends_at_the_time_limit(configure, account, relay, monkeypatch):
    def dripping(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n")
        for each in repeat(b": ping\n\n"):
            handler.wfile.write(each)
            time.sleep(0.1)

    daemon, respond = configure(notes=account | {"timeout": "2s"}).start(), web._Handler.send_response
    relay.spoil = lambda: (299, {}, b"")
    monkeypatch.setattr(web._Handler, "send_response", lambda self, n: dripping(self) if n == 299 else respond(self, n))
    daemon.run(call("echo", message="slow"), expect="unknown")
    assert len(relay.calls) == 1


def test_nothing_is_sent_again_after_the_daemon_is_killed(configure, account, relay):
    daemon, released = configure(notes=account).fork(), threading.Event()
    relay.spoil = lambda: released.wait(30) and None
    daemon.begin(plan := daemon.propose(call("echo", message="once")))
    eventually(lambda: relay.calls)
    daemon.signal(signal.SIGKILL)
    released.set()
    daemon.stop()
    daemon.start().becomes(plan, "unknown")
    assert len(relay.calls) == 1


def test_oauth_against_the_sdks_own_server(configure, tmp_path):
    command, port = (
        [*node("sdk/dist/esm/examples/server/simpleStreamableHttp.js"), "--oauth", "--oauth-strict"],
        free_port(),
    )
    with listening(command, MCP_PORT=port, MCP_AUTH_PORT=free_port()):
        daemon = configure()
        signed_in(tmp_path, f"http://localhost:{port}/mcp")
        ended = daemon.start().run(call("greet", name="Kim"))
    assert "Hello, Kim" in ended["receipt"]["did"][0]["summary"]
    assert (tmp_path / "notes.token").read_text() not in (tmp_path / "foreshow.toml").read_text() + (
        tmp_path / "said"
    ).read_text()


class Renewing(WikiServer):
    """Is its own authorization server, and rotates its refresh token. The SDK's example gives none."""

    refresh, forms, refuses = "first-refresh-token", (), False

    def respond(self, verb, target, headers, data):
        path, _, query = target.partition("?")
        if path == "/authorize":
            given = parse_qs(query)
            return 302, {"Location": f"{given['redirect_uri'][0]}?code=c&state={given['state'][0]}&iss={self.url}"}, b""
        if path == "/token":
            self.forms = [*self.forms, form := parse_qs(data.decode())]
            assert form.get("refresh_token", [self.refresh]) == [self.refresh]
            self.token, self.refresh = f"access-token-{len(self.forms)}", f"refresh-token-{len(self.forms)}"
        places = {
            f"{each}_endpoint": f"{self.url}/{name}"
            for each, name in (("authorization", "authorize"), ("token", "token"), ("registration", "register"))
        }
        said = {
            "/token": {"access_token": self.token, "refresh_token": self.refresh, "expires_in": 3600},
            "/register": {"client_id": "ours"},
            "/.well-known/oauth-protected-resource/mcp": {
                "resource": f"{self.url}/mcp",
                "authorization_servers": [self.url],
            },
            "/.well-known/oauth-authorization-server": {
                "issuer": self.url,
                "code_challenge_methods_supported": ["S256"],
                **places,
            },
        }
        answer = (
            (200, {}, json.dumps(said[path]).encode()) if path in said else super().respond(verb, target, headers, data)
        )
        return (401, {}, b"") if self.refuses and b"tools/call" in data else answer


def test_a_401_renews_the_token_but_never_repeats_the_call(configure, tmp_path):
    with Renewing() as server:
        daemon, sharing = configure(), call("share_page", title="Pricing", email="kim@acme.example")
        signed_in(tmp_path, f"{server.url}/mcp")
        server.refuses = True
        daemon.start().run(sharing, expect="failed")
        assert len(server.shared) == 1
        server.refuses = False
        daemon.run(sharing)
        server.pages["Token"] = server.token
        assert "answered: “[secret]”" in daemon.run(call("get_page", title="Token"))["receipt"]["did"][0]["summary"]
    assert len(server.shared) == 2 and len(server.forms) == 4
    assert all(each["resource"] == [f"{server.url}/mcp"] for each in server.forms)


class WithoutHandshake(Relay):
    def respond(self, verb, target, headers, data):
        if target == "/mcp/":
            return 307, {"Location": f"{self.url}/mcp"}, b""
        if b'"initialize"' in data:
            return 400, {}, b'{"error": {"code": -32022, "message": "Unsupported protocol version"}}'
        return super().respond(verb, target, headers, data)


def test_the_python_sdks_server_with_no_handshake_and_an_argument_in_a_header(configure):
    app, taken = MCPServer("regions", log_level="ERROR"), []

    @app.tool()
    def deploy(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]) -> str:
        taken.append(region)
        return "Deployed"

    with socket.create_server(("127.0.0.1", 0)) as listener, WithoutHandshake(listener.getsockname()[1]) as relay:
        server = uvicorn.Server(uvicorn.Config(app.streamable_http_app(), log_config=None))
        (thread := threading.Thread(target=server.run, args=([listener],), daemon=True)).start()
        daemon = configure(notes={"adapter": "mcp", "url": f"{relay.url}/mcp/"}).start()
        daemon.run(call("deploy", region="Zürich\r\nX: y"))
        server.should_exit = True
        thread.join()
    assert taken == ["Zürich\r\nX: y"]
    assert (
        "MCP-Protocol-Version: 2026-07-28" in relay.seen[-1][0] and "Mcp-Param-Region: =?base64?" in relay.seen[-1][0]
    )
