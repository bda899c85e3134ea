import os
import urllib.request
from datetime import timedelta

import pytest

from foreshow.adapters.aws import services
from foreshow.adapters.aws.channel import quotas
from foreshow.adapters.aws.model import resource
from foreshow.adapters.aws.references import index, table
from tests.support.aws import Live, effects, way_back_check
from tests.support.daemon import codes
from tests.support.moto_server import moto_server
from tests.support.pacing import Time
from tests.support.relay import Relay


@pytest.fixture(scope="session")
def moto():
    with moto_server() as port:
        yield port


@pytest.fixture
def live(moto):
    urllib.request.urlopen(f"http://127.0.0.1:{moto}/moto-api/reset", b"").close()
    return Live(moto)


@pytest.fixture
def relay(live):
    running = Relay(live.port)
    yield running
    running.close()


@pytest.fixture
def indexed():
    """The services that the index reads. Each costs every daemon a new client, so only its own tests have them all."""
    return ("s3", "lambda")


@pytest.fixture
def account(relay, indexed, monkeypatch):
    monkeypatch.setattr(table, "ROWS", [row for row in table.ROWS if row.service in indexed])
    monkeypatch.setattr(index, "START_AFTER", float("inf"))
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"):
        monkeypatch.setenv(name, os.devnull)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "test")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "not-a-real-key")
    assert services.PREVIEWERS
    for kind in resource.KINDS.values():  # an emulator shows a change at once
        monkeypatch.setattr(kind, "lag", timedelta(seconds=0.3))
    monkeypatch.setattr(quotas, "Pacer", lambda *quota: Time().pacer(*quota))
    # Searching every region takes a second each time, so only the tests of that search do it.
    url = f"http://127.0.0.1:{relay.port}"
    return {"adapter": "aws", "region": "us-east-1", "endpoint_url": url, "other_regions": []}


@pytest.fixture
def daemon(configure, account):
    return configure(prod=account).start()


class Ops:
    """The loop, with what must hold of every AWS plan checked on the way."""

    def __init__(self, daemon, relay):
        self.daemon, self.relay = daemon, relay

    def preview(self, *steps):
        before = self.relay.writes
        plan = self.daemon.propose(*steps)
        assert self.relay.writes == before
        assert "twin_unsure" not in codes(plan), plan["rehearsal"]["warnings"]
        for each in effects(plan, change="update") if plan["rehearsal"] else ():
            assert each["facts"].get("unchanged") or each["before"] != each["after"], each
        return plan

    def refusal(self, *steps, code="would_be_refused"):
        before = self.relay.writes
        problem = self.daemon.problem(*steps)
        assert self.relay.writes == before
        assert problem["code"] == code, problem
        return problem["message"]

    def approve(self, plan, expect="completed"):
        before = len(self.relay.writes)
        ended = self.daemon.approve(plan, expect)
        sent = [each for each in ended["receipt"]["steps"] if each["acts"]] if ended["receipt"] else []
        assert len(self.relay.writes) - before == len(sent)
        return ended

    def run(self, *steps, expect="completed"):
        return self.approve(self.preview(*steps), expect)

    def undo(self, plan):
        assert all(each["way_back"]["steps"] for each in plan["receipt"]["steps"])
        before = self.relay.writes
        undo = self.daemon.undo(plan)
        assert self.relay.writes == before
        assert undo["rehearsal"]["repair"] is None, undo["rehearsal"]["repair"]["dropped"]
        assert "twin_unsure" not in codes(undo), undo["rehearsal"]["warnings"]
        self.approve(undo)

    def there_and_back(self, *steps):
        plan = self.run(*steps)
        changes = [each for each in plan["rehearsal"]["would"] if each["kind"] in ("resource", "access")]
        if all(each["reversibility"] != "irreversible" for each in changes) and not effects(plan, "unknown"):
            assert way_back_check(plan)["passed"], way_back_check(plan)
        self.undo(plan)
        return plan


@pytest.fixture
def ops(daemon, relay):
    return Ops(daemon, relay)
