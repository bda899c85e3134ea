"""What is stored, on both databases."""

import json
import shutil
import sqlite3
from base64 import b64decode, b64encode
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from foreshow.contracts.base.errors import Refusal
from foreshow.contracts.plan.search import Wanted
from foreshow.daemon import config
from foreshow.daemon.oversight.spending import Spending
from foreshow.daemon.settings.home import Home
from foreshow.daemon.store import plans, signing_key, transfer
from foreshow.daemon.store.database import Database
from foreshow.daemon.store.sql import Connection
from foreshow.ui.setup import upkeep
from tests.support import ROOT, eventually
from tests.support.command import cli
from tests.support.daemon import Daemon, codes, outcomes, send, step
from tests.support.mail import letter


@pytest.fixture(params=["sqlite", "postgres"])
def store(request):
    return request.param


@pytest.fixture
def database(configure):
    with config.database(Home(configure().home)) as opened:
        yield opened


def rows(home):
    with config.database(Home(home)) as opened:
        found = {each: opened.read(Connection.rows, f"SELECT * FROM {each}") for each in tables_of(opened)}
    # SQLite has 0 and 1 where PostgreSQL has booleans, and they compare equal.
    return {
        table: sorted(some, key=lambda row: repr([int(e) if type(e) is bool else e for e in row]))
        for table, some in found.items()
    }


def tables_of(database):
    query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'sqlite_sequence'"
    query = "SELECT tablename FROM pg_tables WHERE schemaname = 'public'" if database.is_shared else query
    return set(database.read(Connection.column, query)) - {"alembic_version", "leases", "replicas"}


def is_sound(daemon, receipts, kept, tmp_path):
    key = cli("key", "--home", daemon.home).stdout
    (tmp_path / "kept.txt").write_text(kept)
    checks = [cli("verify", "-", "--key", key, stdin=each.decode()) for each in receipts]
    checks.append(daemon.cli("log", "audit", "--checkpoint", tmp_path / "kept.txt", "--key", key))
    return [each.stderr for each in checks] == [""] * len(checks)


def checkpoint(daemon):
    return daemon.call("GET", "/v1/log/checkpoint", daemon.approver).json["checkpoint"]


def test_commits_are_durable_and_a_backup_knows_every_table(database):
    assert tables_of(database) == set(transfer.TABLES)
    durable = (
        {"SHOW synchronous_commit": "on"}
        if database.is_shared
        else {"PRAGMA journal_mode": "wal", "PRAGMA synchronous": 2}
    )
    assert {sql: database.read(Connection.value, sql) for sql in durable} == durable


def test_a_failed_write_leaves_nothing_and_spoils_no_other(database):
    def write(connection, number):
        connection.insert("principals", {"key": str(number), "name": "", "role": "test"})
        assert number % 4
        connection.run("SELECT 1" if number % 2 else "SELECT * FROM nowhere")

    with ThreadPoolExecutor(20) as pool:
        failed = [bool(each.exception()) for each in [pool.submit(database.write, write, n) for n in range(100)]]
    stored = database.read(Connection.column, "SELECT key FROM principals WHERE role = 'test'")
    assert (failed, sorted(map(int, stored))) == ([True, False] * 50, list(range(1, 100, 2)))


def test_a_newer_database_is_refused_untouched(configure, store):
    home = Home(configure().home)
    with config.database(home) as database:
        database.write(Connection.run, "UPDATE alembic_version SET version_num = '9999'")
    before = {each.name: each.read_bytes() for each in home.path.iterdir()}
    with pytest.raises(Refusal, match="newer release"):
        configure.daemon.start()
    assert {each.name: each.read_bytes() for each in home.path.iterdir()} == before


def test_odd_text_is_stored_and_looked_up(daemon, smtp):
    plan = daemon.propose(send(id="a\0%s?"), title="Nul \0, 100% and ?")
    assert daemon.tell(plan, "reject", reason="\0").json["status"] == "rejected"
    asked = ["/v1/plans/%00", "/v1/plans?cursor=%00", "/v1/receipts/%00", f"/v1/log?cursor={2**52}", "/history?q=%00"]
    assert [daemon.call("GET", each, daemon.approver).status for each in asked] == [404, 200, 404, 200, 200]


def test_a_restored_approval_is_held_and_not_run_again(daemon, smtp, configure, tmp_path_factory, request, store):
    done, waiting = daemon.run(send(subject="Done")), daemon.propose(send(subject="Waiting"))
    smtp.after_data = "hang"
    daemon.begin(sending := daemon.propose(send(subject="Sending"), send(subject="Next")))
    eventually(lambda: smtp.deliveries[1:])
    daemon.halt()
    daemon.becomes(daemon.begin(approved := daemon.propose(send(subject="Approved"))).json, "held")
    kept, folder = checkpoint(daemon), tmp_path_factory.mktemp("kept")
    assert cli("backup", folder / "backup", "--home", daemon.home).returncode == 0
    smtp.release.set()
    daemon.resume()
    assert [daemon.get(each, 30)["status"] for each in (sending, approved)] == ["completed"] * 2
    assert "is not empty" in cli("restore", folder / "backup", "--home", daemon.stop() or daemon.home).stderr

    restored = daemon.replica()
    (home := folder / "home").mkdir()
    url = request.getfixturevalue("postgres").new_database() if store == "postgres" else None
    text = (daemon.home / "foreshow.toml").read_text().removeprefix(daemon.top)
    (home / "foreshow.toml").write_text(f'database = "{url}"\n' * bool(url) + text)
    assert "3 unfinished plans" in cli("restore", folder / "backup", "--home", home).stdout
    restored.home = home
    try:
        restored.start().resume()
        restored.inner._sweeps.sweep()
        now = [restored.get(each) for each in (sending, approved)]
        assert [(each["status"], each["problems"][0]["code"]) for each in now] == [("held", "restored")] * 2
        assert ("restored" in codes(restored.get(waiting)), restored.begin(sending).status) == (True, 409)
        restored.tell(sending, "reject")
        assert (outcomes(restored.get(sending, 30)), len(smtp.deliveries)) == (["done", "unknown"], 4)
        assert "more of it may have run" in restored.get(sending)["receipt"]["steps"][1]["detail"]
        assert outcomes(restored.tell(sending, "resolve", outcome="done").json) == ["done", "done"]
        assert "restored" in codes(restored.correct(waiting, "nothing public", scope="day"))
        restored.approve(approved)  # a person says that it has not run
        assert (len(smtp.deliveries), is_sound(restored, [restored.receipt_file(done)], kept, folder)) == (5, True)
    finally:
        restored.stop()


@pytest.mark.parametrize("store", ["postgres"])
def test_a_restore_never_aims_at_the_database_that_was_backed_up(daemon, tmp_path_factory):
    folder, plan = tmp_path_factory.mktemp("kept"), daemon.run(send())
    assert cli("backup", folder / "backup", "--home", daemon.home).returncode == 0
    assert cli("restore", folder / "backup", "--home", folder / "drill").returncode == 0
    assert ((folder / "drill/foreshow.db").exists(), rows(folder / "drill")["plans"][0][1]) == (True, plan["id"])
    (folder / "backup/foreshow.db").write_bytes(b"")
    assert "damaged" in cli("restore", folder / "backup", "--home", folder / "other").stderr
    assert "No daemon has run" in cli("rotate-key", "--home", folder / "other").stderr


def test_a_restore_keeps_the_backups_settings_or_says_that_it_did_not(tmp_path, postgres):
    old, bare, other = (Home(tmp_path / name) for name in ("old", "bare", "other"))
    old.config.write_text('require_passkey = true\n[accounts.notes]\nadapter = "mcp"\n')
    with config.database(old) as database:
        signing_key.key_of(old, database)
    upkeep.back_up(old, tmp_path / "backup")
    bare.config.write_text(f'database = "{(url := postgres.new_database())}"\n')
    assert upkeep.restore(bare, tmp_path / "backup").kept == []
    assert config.tables(bare.config) == config.tables(old.config) | {"database": url}
    other.config.write_text('timezone = "UTC"\n')
    assert "own foreshow.toml was kept" in cli("restore", tmp_path / "backup", "--home", other.path).stdout
    assert config.tables(other.config) == {"timezone": "UTC"}


@pytest.mark.parametrize("store", ["sqlite"])
def test_a_backup_holds_the_files_that_the_config_names_elsewhere(configure, account, tmp_path_factory):
    folder = tmp_path_factory.mktemp("kept")
    (policy := folder / "rules.toml").write_text(
        text := 'version = 1\n[[forbid]]\nname = "None"\neffects = ["message"]\n'
    )
    daemon = configure(f'policy = "{policy}"\n', mail=account).start()
    assert cli("backup", folder / "backup", "--home", daemon.home).returncode == 0
    assert cli("restore", folder / "backup", "--home", folder / "beside").returncode == 0
    assert config.tables(folder / "beside/foreshow.toml")["policy"] == str(policy)
    policy.write_text("version = 1\n")
    assert cli("restore", folder / "backup", "--home", folder / "other").returncode == 0
    assert (folder / "other/named-files/policy").read_text() == text
    policy.unlink()
    assert f"names {policy}, which is not there" in cli("backup", folder / "lacking", "--home", daemon.home).stdout
    assert f"{policy} is not there" in cli("restore", folder / "backup", "--home", folder / "new").stdout
    assert (folder / "new" / config.tables(folder / "new/foreshow.toml")["policy"]).read_text() == text


def test_a_new_key_strands_no_receipt(daemon, tmp_path):
    first, kept, old = daemon.run(send()), checkpoint(daemon), cli("key", "--home", daemon.home).stdout
    assert cli("rotate-key", "--home", daemon.home).returncode == 1  # while it runs
    daemon.stop()
    retired = (daemon.home / "signing-key.pem").read_bytes()
    assert cli("rotate-key", "--home", daemon.home).returncode == 0
    (daemon.home / "signing-key.pem").rename(daemon.home / "signing-key.next.pem")  # as after a crash half way
    (daemon.home / "signing-key.pem").write_bytes(retired)
    files = [daemon.start().receipt_file(first), daemon.receipt_file(daemon.run(send(subject="Later")))]
    assert is_sound(daemon, files, kept, tmp_path)
    assert [cli("verify", "-", "--key", old, stdin=each.decode()).returncode for each in files] == [0, 1]
    daemon.stop()
    (daemon.home / "signing-key.pem").write_bytes(retired)
    with pytest.raises(Refusal, match="is not the key"):
        daemon.start()


def test_retention_drops_bodies_and_leaves_receipts(configure, account, mailbox, smtp, tmp_path):
    daemon = configure('keep_bodies = "30d"\nplan_ttl = "90d"', mail=account).start()
    old = daemon.run(step("mail.trash", messages=mailbox.add(letter())), send(text="Words to forget"))
    waiting, kept, file = daemon.propose(send(subject="Still")), checkpoint(daemon), daemon.receipt_file(old)
    body = f"/v1/plans/{old['id']}/bodies/{old['rehearsal']['planned'][1]['requests'][0]['body']}"
    assert b"Words to forget" in daemon.call("GET", body, daemon.approver).body
    daemon.skew = timedelta(days=31)
    eventually(lambda: daemon.get(old)["pruned"])
    assert (daemon.call("GET", body, daemon.approver).status, daemon.get(old)["receipt"]) == (404, old["receipt"])
    undo = daemon.undo(old, expect="blocked")
    assert ("keep_bodies" in undo["problems"][0]["message"], daemon.tell(undo, "rehearse").status) == (True, 409)
    assert [daemon.call("GET", f"/plans/{each['id']}", daemon.approver).status for each in (old, undo)] == [200, 200]
    assert (daemon.receipt_file(old), is_sound(daemon, [file], kept, tmp_path)) == (file, True)
    daemon.approve(waiting)
    daemon.stop()
    assert "Words to forget" not in repr(rows(daemon.home))
    assert [each.name for each in daemon.home.iterdir() if b"Words to forget" in each.read_bytes()] == []


def test_a_looping_agent_is_slowed_and_no_other(configure, account, smtp):
    daemon = configure("proposals_per_hour = 3", mail=account).start()
    first, *_ = [daemon.propose(send(subject=str(number))) for number in range(3)]
    refused = daemon.offer(send())
    assert (refused.status, refused.json["code"], 0 < int(refused.headers["Retry-After"]) <= 1200) == (
        429,
        "rate_limited",
        True,
    )
    daemon.propose(send(), token=daemon.token("another", "agent"))
    daemon.approve(first)
    assert [daemon.offer(send()).status for _ in range(2)] == [201, 429]
    daemon.skew = timedelta(minutes=21)
    assert ([daemon.offer(send()).status for _ in range(2)], len(daemon.plans())) == ([201, 429], 6)


@pytest.mark.parametrize("store", ["sqlite"])
def test_a_home_moves_to_postgres_whole(daemon, postgres, smtp, tmp_path):
    done, waiting = (
        daemon.run(send()),
        daemon.correct(daemon.propose(send(subject="Next")), "nothing public", scope="day"),
    )
    kept, url = checkpoint(daemon), postgres.new_database()
    assert "Another daemon" in cli("move-to-postgres", url, "--home", daemon.home).stderr
    daemon.stop()
    before = rows(daemon.home)
    assert cli("move-to-postgres", "-", "--home", daemon.home, stdin=url).returncode == 0
    assert (rows(daemon.home), (daemon.home / "foreshow.db").exists()) == (before, False)
    daemon.start()
    files = [daemon.receipt_file(each) for each in (done, daemon.approve(waiting), daemon.run(send(subject="New")))]
    assert (is_sound(daemon, files, kept, tmp_path), len(smtp.deliveries)) == (True, 3)


@pytest.mark.parametrize("store", ["sqlite"])
@pytest.mark.parametrize("stored", sorted(ROOT.glob("tests/stored/*/")), ids=lambda each: each.name)
def test_a_home_of_each_release_opens_whole(stored, tmp_path, store):
    """These folders never change, and their keys and tokens are for nothing else."""
    shutil.copytree(stored, home := tmp_path / "home")
    with closing(sqlite3.connect(home / "foreshow.db")) as database:
        database.executescript((home / "foreshow.sql").read_text())
    was, daemon = json.loads((home / "expected.json").read_text()), Daemon(home)
    daemon.approver, daemon.skew = was["token"], datetime.fromisoformat(was["at"]) - datetime.now(UTC)
    try:
        daemon.start()
        assert {each["id"]: each["status"] for each in daemon.plans()} == was["plans"]
        for plan in map(daemon.get, daemon.plans()):
            assert daemon.call("GET", f"/plans/{plan['id']}", daemon.approver).status == 200
            assert plan["rehearsal"]["digest"] == was["digests"][plan["id"]]
        files = {each.stem: each.read_bytes() for each in home.glob("rcpt_*.json")}
        assert {name: daemon.call("GET", f"/v1/receipts/{name}", daemon.approver).body for name in files} == files
        ran = daemon.call("GET", "/v1/activity?type=plan", daemon.approver).json["items"]
        assert {each["receipt"] for each in ran} == files.keys()
        daemon.halt()  # the log goes on
        assert is_sound(daemon, files.values(), was["checkpoint"], tmp_path)
        assert ([each["says"] for each in daemon.rules()], len(files)) == (was["rules"], was["receipts"])
        pinned = cli("passkey", "list", "--json", "--home", home).stdout
        checked = (home / f"{was['by_passkey']}.json", "--key", home / "keys.pem", "--approvers", "-")
        assert cli("verify", *checked, stdin=pinned).returncode == 0
    finally:
        daemon.stop()


@pytest.mark.parametrize("store", ["sqlite"])
@pytest.mark.parametrize("moved", [False, True])
def test_what_a_release_stored_in_clear_is_encrypted_and_reads_the_same(tmp_path, store, moved, request):
    shutil.copytree(ROOT / "tests/stored/0001", home := tmp_path / "home")
    with closing(sqlite3.connect(home / "foreshow.db")) as database:
        database.executescript((home / "foreshow.sql").read_text())
        bodies = database.execute("SELECT plan_id, digest, data FROM bodies").fetchall()
        intents = database.execute("SELECT plan_id, document FROM intents").fetchall()
    was, daemon = json.loads((home / "expected.json").read_text()), Daemon(home)
    daemon.skew = datetime.fromisoformat(was["at"]) - datetime.now(UTC)
    if moved:
        url = request.getfixturevalue("postgres").new_database()
        assert cli("move-to-postgres", url, "--home", home).returncode == 0
    try:
        read = daemon.start().ledger.database.read
        assert bodies and [(*key, read(plans.body, *key)) for *key, _ in bodies] == bodies
        assert [(plan_id, read(plans.intent, plan_id)) for plan_id, _ in intents] == intents
    finally:
        daemon.stop()
    stored = rows(home)
    assert {row[-1] for row in (*stored["bodies"], *stored["intents"])}.isdisjoint(row[-1] for row in bodies + intents)


def test_the_money_in_a_releases_receipts_is_counted_after_the_upgrade(tmp_path):
    """The stored home has no payment, so one is written into a copy of a receipt. The migration checks no signature."""
    paid = {"kind": "money", "summary": "Paid.", "direction": "out", "when": "now", "basis": "observed"}
    paid |= {"reversibility": "irreversible"}
    with closing(sqlite3.connect(tmp_path / "old.db")) as old:
        old.executescript((ROOT / "tests/stored/0001/foreshow.sql").read_text())
        newest = "SELECT position, plan_id, envelope FROM log JOIN receipts USING (position) ORDER BY position DESC"
        position, plan_id, stored = old.execute(newest).fetchone()
        statement = json.loads(b64decode(json.loads(stored)["payload"]))
        statement["predicate"]["steps"][0]["observed"].append(paid | {"amount": {"minor": 1999, "currency": "EUR"}})
        envelope = json.dumps({"payload": b64encode(json.dumps(statement).encode()).decode()}).encode()
        old.execute("UPDATE log SET envelope = ? WHERE position = ?", (envelope, position))
        old.commit()
    with Database(tmp_path / "old.db") as database:
        ((found, is_real, money),) = Spending(database).of(Wanted(money="out", at_least=Decimal("19.99"))).sums
    assert (found, is_real, money.amount.minor) == (plan_id, True, 1999)
