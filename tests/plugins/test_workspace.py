import base64
import socket
import subprocess

import pytest

from foreshow.adapters.kit.wire import sandbox
from tests.support.workspace import CLEAN_UP, apply, repository

LINK = "diff --git a/{0} b/{0}\nnew file mode 120000\n--- /dev/null\n+++ b/{0}\n"
LINK += "@@ -0,0 +1 @@\n+{1}\n\\ No newline at end of file\n"
NEW = "--- /dev/null\n+++ b/{}\n@@ -0,0 +1 @@\n+x\n"


@pytest.fixture(autouse=True)
def tmp_path(outside_dev):
    return outside_dev


@pytest.fixture
def repo(configure):
    with repository(configure) as made:
        yield made


def would(plan, kind="resource"):
    return [each.get("id", each.get("because")) for each in plan["rehearsal"]["would"] if each["kind"] == kind]


def test_a_clean_up_shows_what_goes_and_what_breaks(repo):
    _, start, files = repo
    before, plan = files(), start().propose(apply(**CLEAN_UP))
    assert would(plan) == [
        "build/bundle.bin",
        "old/report-2019.txt",
        "tests/fixtures/orders.csv",
        "tests/fixtures/refunds.csv",
    ]
    assert would(plan, "breakage") == ["tests/run.sh", "the tests"]
    assert (plan["rehearsal"]["planned"][0]["where"]["Disk use"], files()) == ("2.0 MB less", before)


def test_bytes_are_exact_whatever_git_would_convert_and_steps_build_on_each_other(repo):
    root, start, files = repo
    (root / ".gitattributes").write_text("* text=auto eol=lf ident\n")
    (root / "dos.txt").write_bytes(b"$Id$\r\nb\r\n")
    (root / "total.sh").chmod(0o755)
    daemon, before, data = start(), files(), bytes(range(256))
    written = [
        {"path": "a b/ü.bin", "base64": base64.b64encode(data).decode()},
        {"path": "dos.txt", "text": "$Id$ \r\n"},
    ]
    ended = daemon.run(apply(write=written, delete=["total.sh"]), apply(move=[{"path": "a b", "to": "c"}]))
    assert ((root / "c/ü.bin").read_bytes(), (root / "dos.txt").read_bytes()) == (data, b"$Id$ \r\n")
    daemon.approve(daemon.undo(ended))
    assert files() == before


@pytest.mark.parametrize(
    ("command", "field"),
    [
        ("git -c user.name=a -c user.email=a@b.example commit --allow-empty -m x", "HEAD"),
        ("git add notes.txt", "index"),
        ("echo more >> old/report-2019.txt", "old/report-2019.txt"),
        ("echo more >> total.sh", "the tests ran on"),
    ],
)
def test_drift(repo, command, field):
    root, start, _ = repo
    plan = (daemon := start()).propose(apply(delete=["old"]))
    subprocess.run(command, shell=True, cwd=root, check=True, capture_output=True)
    assert field in daemon.approve(plan, "stale")["problems"][0]["message"]
    assert (root / "old").exists()


def test_with_no_tests_another_file_may_change_but_an_undo_overwrites_nothing(repo):
    root, start, _ = repo
    plan = (daemon := start(test=None)).propose(apply(write=[{"path": "notes.txt", "text": "New.\n"}]))
    (root / "total.sh").write_text("")
    ended = daemon.approve(plan)
    (root / "notes.txt").write_text("Mine.\n")
    daemon.undo(ended, expect="blocked")


def test_nothing_leaves_the_workspace(repo, tmp_path):
    root, start, files = repo
    (outside := tmp_path / "outside").mkdir()
    (outside / "key").write_text("secret")
    (root / "out").symlink_to(outside)
    (root / "key").symlink_to(outside / "key")
    daemon, before = start(), files()
    for path in ("../x", str(outside / "key"), "a/../../x", ".git/config", "a/.GIT/hooks/x", "."):
        assert daemon.offer(apply(delete=[path])).status == 422
    for params in (
        {"delete": ["out/key"]},
        {"write": [{"path": "out/new", "text": ""}]},
        {"write": [{"path": "key", "text": ""}]},
        {"move": [{"path": "notes.txt", "to": "out/notes.txt"}]},
        {"move": [{"path": "out/key", "to": "mine"}]},
        *({"patch": NEW.format(each)} for each in ("../x", "out/x", ".git/hooks/x")),
        *({"patch": LINK.format("l", each)} for each in ("..", str(outside), "old/../..", "out/key")),
    ):
        assert daemon.problem(apply(**params))["code"] in ("outside_workspace", "bad_params"), params
    two_steps = apply(patch=LINK.format("l", "old")), apply(write=[{"path": "l/x", "text": ""}])
    assert (daemon.problem(*two_steps)["code"], files()) == ("outside_workspace", before)
    daemon.run(apply(delete=["out", "key"]))
    assert [each.read_text() for each in outside.iterdir()] == ["secret"]


def test_the_tests_see_uncommitted_work_and_reach_nothing(repo, tmp_path, monkeypatch):
    root, start, files = repo
    monkeypatch.setenv("DAEMONS_OWN", "a-credential")
    (tmp_path / "secret").write_text("a-credential")
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        tries = f"env; cat {tmp_path}/secret; bash -c 'echo > /dev/tcp/127.0.0.1/{server.getsockname()[1]}'"
        test = f"{tries}; cat notes.txt; wc -c build/bundle.bin; git log --format=%s; rm -rf {root}/*; true"
        before, daemon = files(), start(test=test)
        output = daemon.contents(daemon.propose(apply(delete=["old"])))["Output of the tests"]
        with pytest.raises(BlockingIOError):
            server.accept()
    assert all(each in output for each in ("Ask Kim", "2000000", "Add up orders")), output
    assert ("a-credential" in output, files()) == (False, before)


@pytest.mark.parametrize(
    ("settings", "because"),
    [
        ({}, "no sandbox"),
        ({"test": "sleep 20", "test_timeout": "0.2s"}, "had not ended"),
        ({"test": "false"}, "without it too"),
    ],
)
def test_a_result_that_cannot_be_had_is_unknown(repo, monkeypatch, settings, because):
    if not settings:
        monkeypatch.setattr(sandbox, "works", lambda: False)
    daemon = repo[1](**settings)
    daemon.propose(apply(delete=["old"]), clauses=[{"kind": "nothing_breaks"}], expect="blocked")
    assert because in would(daemon.run(apply(delete=["old"])), "unknown")[0]


@pytest.mark.parametrize("name", ["old", "old/", "old/*", "*.txt"])
def test_protected_paths_cover_new_files_and_both_ends_of_a_move(repo, name):
    change = apply(
        delete=["build"], move=[{"path": "total.sh", "to": "old/sum.txt"}], write=[{"path": "old/a/b.txt", "text": ""}]
    )
    plan = repo[1]().propose(change, clauses=[{"kind": "protect_resources", "name": name}])
    assert would(plan) == ["build/bundle.bin"]
