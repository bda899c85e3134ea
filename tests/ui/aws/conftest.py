"""One daemon and one moto serve all of these tests, so each names its own resources."""

import pytest

from foreshow.adapters.aws.references import index, table
from foreshow.ui.aws import writes
from tests.support.aws import Live
from tests.support.aws_tools import tool_of, waiting
from tests.support.daemon import Daemon
from tests.support.moto_server import moto_server
from tests.support.relay import Relay

CONFIG = """
[accounts.prod]
adapter = "aws"
region = "eu-west-1"
access_key_id = {{ env = "MAIL_PASSWORD" }}
secret_access_key = {{ env = "MAIL_PASSWORD" }}
endpoint_url = "http://127.0.0.1:{}"
other_regions = []
allow_unmodelled = ["sqs:SendMessage"]
"""


@pytest.fixture(scope="package")
def world(tmp_path_factory):
    with moto_server() as port, pytest.MonkeyPatch.context() as patch:
        patch.setattr(table, "ROWS", [row for row in table.ROWS if row.service == "s3"])
        patch.setattr(index, "START_AFTER", float("inf"))
        relay, daemon = Relay(port), Daemon(tmp_path_factory.mktemp("home"))
        (daemon.home / "foreshow.toml").write_text(CONFIG.format(relay.port))
        yield daemon.start(), relay, Live(port)
        daemon.stop()
        relay.close()


@pytest.fixture
def daemon(world):
    yield (daemon := world[0])
    for plan in waiting(daemon):
        daemon.tell(plan, "reject")
    if daemon.status()["halt"]:
        daemon.resume()
    daemon.close_incidents()
    daemon.set_policy()


@pytest.fixture
def relay(world):
    world[1].seen.clear()
    world[1].faults.clear()
    return world[1]


@pytest.fixture
def live(world):
    return world[2]


@pytest.fixture
def tool(daemon, monkeypatch):
    monkeypatch.setattr(writes, "ALONE", 0)
    monkeypatch.setattr(writes, "REVISE", 3600)
    with tool_of(daemon, waits=False) as running:
        yield running


@pytest.fixture
def waiting_tool(daemon, monkeypatch):
    monkeypatch.setattr(writes, "ALONE", 0)
    with tool_of(daemon, waits=True) as running:
        yield running
