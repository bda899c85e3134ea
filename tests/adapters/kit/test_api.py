"""The wire for a JSON service: logins, TLS, routes that read, secrets and modes."""

import ssl
from contextlib import closing
from dataclasses import replace
from urllib.parse import parse_qsl

import pytest
import trustme
from pydantic import SecretStr

from foreshow.adapters import kit
from foreshow.adapters.kit.errors import Violation
from foreshow.adapters.kit.wire import http
from foreshow.adapters.kit.wire.fence import fenced
from foreshow.conformance import json_server
from foreshow.demo import web
from tests.support.daemon import step, whole_log
from tests.support.relay import Relay
from tests.support.template import Assign, adapter

ASSIGN = step("tix.assign", "tix", ticket="T-1", to="kim@acme.example")
TICKET = {"id": "T-1", "title": "Fire", "assignee": None}


def test_a_token_is_refreshed_when_it_is_refused_and_a_new_refresh_token_is_used():
    forms, valid = [], set()

    def answer(call):
        if call.path != "/token":
            return (200, {"ok": 1}) if call.headers["Authorization"] in valid else (401, {})
        forms.append(dict(parse_qsl(call.body.decode())))
        valid.add(f"Bearer a{len(forms)}")
        return 200, {"access_token": f"a{len(forms)}", "refresh_token": f"r{len(forms)}", "expires_in": 3600}

    with json_server(answer) as url, kit.Wire(set()) as wire:
        api = kit.Api(kit.ApiSettings(url=url, token_url=f"{url}/token", client_id="me", refresh_token=SecretStr("r0")))
        assert api.get(wire, "/a") == api.get(wire, "/b") == {"ok": 1}
        valid.clear()
        assert api.get(wire, "/c") == {"ok": 1}
    assert [(each["grant_type"], each["refresh_token"]) for each in forms] == [
        ("refresh_token", "r0"),
        ("refresh_token", "r1"),
    ]


@pytest.mark.parametrize(
    ("status", "error", "remedy"),
    [
        (400, "invalid_grant", "has expired or was revoked"),
        (400, "invalid_scope", "the scope"),
        (503, "", "again later"),
    ],
)
def test_a_refused_refresh_names_its_cause(monkeypatch, status, error, remedy):
    monkeypatch.setattr(http, "PAUSES_AFTER_ERRORS", ())
    with json_server(lambda _: (status, {"error": error})) as url, kit.Wire(set()) as wire:
        api = kit.Api(kit.ApiSettings(url=url, token_url=f"{url}/token", client_id="me", refresh_token=SecretStr("r0")))
        with pytest.raises(kit.Unreachable, match=remedy):
            api.get(wire, "/a")


@pytest.mark.parametrize(
    ("status", "challenge", "remedy"),
    [(403, 'error="insufficient_scope"', "lacks a scope"), (401, 'error_description="Token expired"', "has expired")],
)
def test_a_refused_token_names_its_cause(status, challenge, remedy):
    with closing(Relay(0)) as relay, kit.Wire(set()) as wire:
        relay.faults["GET"] = (status, {"WWW-Authenticate": f"Bearer {challenge}"}, b"")
        with pytest.raises(kit.Denied, match=remedy):
            kit.Api(kit.ApiSettings(url=f"http://127.0.0.1:{relay.port}", token=SecretStr("t"))).get(wire, "/a")


def test_a_private_ca_and_a_client_certificate(tmp_path, monkeypatch):
    authority, context, bind = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH), web._Http.server_bind
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.configure_trust(context)
    context.verify_mode = ssl.CERT_REQUIRED
    authority.cert_pem.write_to_path(ca := tmp_path / "ca.pem")
    authority.issue_cert("client.example").private_key_and_cert_chain_pem.write_to_path(own := tmp_path / "own.pem")

    def secured(server):
        bind(server)
        server.socket = context.wrap_socket(server.socket, server_side=True)

    def read(**settings):
        with kit.Wire(set()) as wire:
            return kit.Api(kit.ApiSettings(url=url.replace("http", "https"), **settings)).get(wire, "/")

    monkeypatch.setattr(web._Http, "server_bind", secured)
    with json_server(lambda _: (200, "hello")) as url:
        assert read(ca_file=ca, client_cert=own) == "hello"
        for partly in ({"ca_file": ca}, {"client_cert": own}):
            with pytest.raises(kit.Unreachable):
                read(**partly)


def test_only_declared_posts_read_and_an_id_cannot_change_the_route():
    seen = []
    with json_server(lambda call: (200, seen.append(call.path) or {})) as url, kit.Wire(set()) as wire:
        api = kit.Api(kit.ApiSettings(url=f"{url}/v2/"), reads=["/boards/*/search"])
        with fenced():
            api.post(wire, "/boards/{}/search", "a/b?c", json={})
        with pytest.raises(Violation), fenced():
            api.post(wire, "/boards/{}/archive", "a", json={})
        with pytest.raises(kit.Blocked):
            api.post(wire, "/boards/{}/search", "..", json={})
    assert seen == ["/v2/boards/a/b?c/search"]


def test_secret_fields_are_sent_and_never_shown(with_action):
    class Params(adapter.Params):
        pin: SecretStr

    class Locking(Assign):
        params = Params

        def rehearse(self, params, tickets, stage):
            json = {"pin": params.pin, "key": self.api.settings.token}
            return replace(
                super().rehearse(params, tickets, stage), requests=[self.api.request(stage, "PATCH", "/", json=json)]
            )

    sent = []
    with json_server(lambda call: (400, sent.append(call.json) or call.json) if call.json else (200, TICKET)) as url:
        daemon = with_action(Locking, url=url)
        ended = daemon.run(step("tix.assign", "tix", **ASSIGN["params"], pin="hunter-2"), expect="failed")
    assert sent == [{"pin": "hunter-2", "key": "made-up-token"}]
    stored = b"".join(each.read_bytes() for each in daemon.home.glob("foreshow.db*"))
    assert "hunter-2" not in f"{ended}{whole_log(daemon)}" and b"made-up-token" not in stored


@pytest.mark.parametrize(("change", "field"), [({"live": True}, "mode"), ({"team": {"id": "other"}}, "account")])
def test_the_approval_binds_who_is_signed_in_and_in_what_mode(with_action, change, field):
    class Known(Assign):
        def __init__(self, settings):
            self.api = kit.Api(settings, settings.url, kit.Identity("/me", "team.id", "live"))

    me = {"team": {"id": "ours"}, "live": False}
    with json_server(lambda call: (200, me if call.path == "/me" else TICKET)) as url:
        daemon = with_action(Known, url=url)
        plan = daemon.propose(ASSIGN)
        assert plan["rehearsal"]["planned"][0]["endpoints"][url]["mode"] == "unverified"
        me |= change
        assert daemon.approve(plan, "stale")["problems"][0]["about"][0].endswith(field)


def test_a_redirect_is_named_and_not_followed():
    with closing(Relay(0)) as relay, kit.Wire(set()) as wire:
        relay.faults["GET"] = (301, {"Location": "/moved"}, b"")
        with pytest.raises(kit.Denied, match="redirects to /moved"):
            kit.Api(kit.ApiSettings(url=f"http://127.0.0.1:{relay.port}")).get(wire, "/a")
