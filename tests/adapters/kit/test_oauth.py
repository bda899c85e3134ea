"""A refresh token that the provider rotates: it survives a restart, stays secret, and yields to the config."""

import json
import os
import secrets
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qsl

import pytest
from pydantic import SecretStr

from foreshow.adapters import kit
from foreshow.adapters.kit.wire.fence import fenced
from foreshow.conformance import json_server
from foreshow.daemon.settings.home import Home
from foreshow.ui.setup import upkeep
from tests.support.daemon import step, whole_log
from tests.support.template import Assign


class Provider:
    """Takes each refresh token once, and repeats a refused one in its error."""

    def __init__(self):
        self.valid, self.issued, self.refused, self.access = {"configured"}, [], [], set()
        self.ticket, self._lock = {"id": "T-1", "title": "Fire", "assignee": None}, threading.Lock()

    def answer(self, call):
        if call.path != "/token":
            if call.headers["Authorization"].removeprefix("Bearer ") not in self.access:
                return 401, {}
            self.ticket |= call.json or {}
            return 200, self.ticket
        with self._lock:
            if (given := dict(parse_qsl(call.body.decode()))["refresh_token"]) not in self.valid:
                self.refused.append(given)
                return 400, {"error": f"spent {given}"}
            access, refresh = secrets.token_hex(), secrets.token_hex()
            self.valid ^= {given, refresh}
            self.issued.append(refresh)
            self.access.add(access)
        return 200, {"access_token": access, "refresh_token": refresh, "expires_in": 3600}

    def api(self, token="configured"):
        """As a newly started process has it."""
        table = {
            "url": self.url,
            "token_url": f"{self.url}/token",
            "client_id": "me",
            "refresh_token": SecretStr(token),
        }
        return kit.Api(kit.ApiSettings.model_validate(table, context={"home": self.home}))

    def stored(self):
        return [each for each in (self.home / "oauth").iterdir() if each.suffix != ".lock"]


@pytest.fixture
def provider(tmp_path):
    provider = Provider()
    provider.home = tmp_path
    with json_server(provider.answer) as provider.url:
        yield provider


def read(api):
    with kit.Wire(set()) as wire, fenced():
        return api.get(wire, "/tickets/T-1")["id"]


def test_a_rotated_token_survives_a_restart_and_is_in_no_plan_receipt_or_log(
    provider, with_action, monkeypatch, caplog
):
    caplog.set_level("DEBUG", "foreshow")
    monkeypatch.setenv("REFRESH", "configured")
    login = {"token_url": f"{provider.url}/token", "client_id": "me", "refresh_token": '{ env = "REFRESH" }'}
    daemon = with_action(Assign, url=provider.url, token=None, **login)
    plan = daemon.propose(step("tix.assign", "tix", ticket="T-1", to="kim@acme.example"))
    daemon.stop()
    daemon.start()
    ended = daemon.approve(plan)
    assert (len(provider.issued), provider.refused) == (2, [])
    (file,) = provider.stored()
    assert (file.read_text(), file.stat().st_mode & 0o777) == (provider.issued[-1], 0o600)
    assert file.parent.stat().st_mode & 0o777 == 0o700

    provider.valid.clear()
    provider.access.clear()
    problem = daemon.problem(step("tix.assign", "tix", ticket="T-1", to="raj@acme.example"))
    assert "spent [secret]" in problem["message"]
    others = (each for each in daemon.home.rglob("*") if each.is_file() and each != file)
    written = f"{json.dumps([plan, ended, problem])}{whole_log(daemon)}{caplog.text}{[e.read_bytes() for e in others]}"
    assert [each for each in provider.issued if each in written] == []


def test_a_backup_keeps_a_rotated_token(provider, with_action, monkeypatch, tmp_path_factory):
    monkeypatch.setenv("REFRESH", "configured")
    login = {"token_url": f"{provider.url}/token", "client_id": "me", "refresh_token": '{ env = "REFRESH" }'}
    daemon, folder = with_action(Assign, url=provider.url, token=None, **login), tmp_path_factory.mktemp("kept")
    daemon.propose(step("tix.assign", "tix", ticket="T-1", to="kim@acme.example"))
    upkeep.back_up(Home(daemon.home), folder / "backup")
    upkeep.restore(Home(folder / "new"), folder / "backup")
    (file,) = [e for e in (folder / "new/oauth").iterdir() if e.suffix != ".lock"]
    assert (file.read_text(), file.stat().st_mode & 0o777) == (provider.issued[-1], 0o600)


def test_a_new_token_in_the_config_wins(provider):
    read(provider.api())
    provider.valid = {"renewed"}
    assert [read(provider.api("renewed")) for _ in range(2)] == ["T-1", "T-1"]
    assert provider.refused == []


def test_users_of_one_home_never_present_a_spent_token(provider):
    daemon = provider.api()
    read(daemon)
    with ThreadPoolExecutor(4) as pool:
        assert [*pool.map(read, [provider.api() for _ in range(4)])] == ["T-1"] * 4
    provider.access.clear()
    assert (read(daemon), len(provider.issued), provider.refused) == ("T-1", 6, [])


def test_a_failed_write_keeps_the_old_file_and_is_made_up_for(provider, monkeypatch, caplog):
    def full(_):
        raise OSError(28, "No space left on device")

    read(api := provider.api())
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        provider.access.clear()
        read(api)
    assert [each.read_text() for each in provider.stored()] == provider.issued[:1]
    assert "A restart would lose it" in caplog.text and provider.issued[-1] not in caplog.text
    provider.access.clear()
    assert (read(api), read(provider.api()), provider.refused) == ("T-1", "T-1", [])


def test_a_home_that_cannot_be_written_does_not_stop_the_account(provider):
    (provider.home / "oauth").write_text("not a folder")
    read(api := provider.api())
    provider.access.clear()
    assert (read(api), provider.refused) == ("T-1", [])
