"""What the first release stored is kept from the people whom later releases let in."""

import json
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

from foreshow.daemon.settings.home import Home
from tests.support import ROOT
from tests.support.command import cli
from tests.support.daemon import Daemon

STORED = ROOT / "tests/stored/0001"
WAS = json.loads((STORED / "expected.json").read_text())
REJECTED = next(name for name, status in WAS["plans"].items() if status == "rejected")


@pytest.fixture
def old(tmp_path):
    """The first release's database, not yet upgraded. Its home has only mail, so each test writes in what it needs."""
    shutil.copytree(STORED, tmp_path / "home")
    with closing(sqlite3.connect(tmp_path / "home/foreshow.db", isolation_level=None)) as database:
        database.executescript((STORED / "foreshow.sql").read_text())
        yield database


@pytest.fixture
def upgrade(old, tmp_path, request):
    def start():
        daemon = Daemon(tmp_path / "home")
        daemon.skew = datetime.fromisoformat(WAS["at"]) - datetime.now(UTC)
        request.addfinalizer(daemon.stop)
        return daemon.start()

    return start


def document(old, table):
    return json.loads(old.execute(f"SELECT document FROM {table} WHERE plan_id = ?", (REJECTED,)).fetchone()[0])


def store(old, table, changed):
    old.execute(f"UPDATE {table} SET document = ? WHERE plan_id = ?", (json.dumps(changed).encode(), REJECTED))


@pytest.mark.parametrize(
    ("account", "is_pruned", "is_seen"), [("mail", False, True), ("billing", False, False), ("billing", True, False)]
)
def test_a_limited_approver_sees_no_old_plan_that_asserts_of_another_account(old, upgrade, account, is_pruned, is_seen):
    if is_pruned:
        said = f'The agent asserts that payment.customers {{}} on {account} gives name = "A", but it is "B".'
        problems = json.dumps([{"code": "assertion_failed", "message": said}])
        old.execute("UPDATE plans SET pruned = 1, problems = ? WHERE id = ?", (problems, REJECTED))
        old.execute("DELETE FROM intents WHERE plan_id = ?", (REJECTED,))
    else:
        assertion = {"account": account, "action": "payment.customers", "count": 1}
        store(old, "intents", document(old, "intents") | {"assertions": [assertion]})
    daemon = upgrade()
    limited = daemon.inner.access.create_token("Sam", "approver", ["mail"])
    listed = {each["id"] for each in daemon.call("GET", "/v1/plans", limited).json["items"]}
    assert listed == WAS["plans"].keys() - (set() if is_seen else {REJECTED})
    answers = [daemon.call("GET", f"/v1/plans/{REJECTED}", each).status for each in (limited, daemon.approver)]
    assert answers == [200 if is_seen else 404, 200]


@pytest.mark.parametrize(
    ("shown", "others_get"), [("(sealed)", 403), ("{{sealed:0123456789abcdef.0}}", 403), ("plain", 200)]
)
def test_only_an_approver_fetches_what_an_old_plan_sealed(old, upgrade, shown, others_get):
    plan = document(old, "rehearsals")
    request = next(each for each in plan["steps"][0]["requests"] if each["body"])
    request["params"]["value"] = shown
    store(old, "rehearsals", plan)
    daemon = upgrade()
    tokens = daemon.approver, daemon.token("Intern", "viewer"), daemon.token(plan["agent"], "agent")
    path = f"/v1/plans/{REJECTED}/bodies/{request['body']}"
    assert [daemon.call("GET", path, each).status for each in tokens] == [200, others_get, others_get]


def test_a_database_is_not_upgraded_under_a_daemon_that_would_ignore_new_limits(old, tmp_path):
    def revision():
        return old.execute("SELECT version_num FROM alembic_version").fetchone()[0]

    home = Home(tmp_path / "home")
    with home.claimed():
        refused = cli("token", "create", "reader", "--role", "agent", "--read-only", "--home", home.path)
    assert (refused.returncode, "earlier release" in refused.stderr, revision()) == (1, True, "0001")
    assert (cli("rotate-key", "--home", home.path).stderr, revision() > "0001") == ("", True)
