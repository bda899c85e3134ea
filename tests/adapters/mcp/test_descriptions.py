"""Against the reference memory, filesystem and Git servers, over standard input."""

import json
import os
import signal
from pathlib import Path

import pytest

from foreshow.adapters.mcp.described import file
from foreshow.conformance import descriptions
from foreshow.demo.wiki import DESCRIPTION, WikiServer
from tests.support import eventually
from tests.support.command import cli
from tests.support.mcp_servers import GIT, call, calls_in, node, tapped

MEMORY, FILES = "server-memory/dist/index.js", "server-filesystem/dist/index.js"


def said(plan):
    return [(each["change"], each["id"], each["reversibility"]) for each in plan["rehearsal"]["would"]]


@pytest.fixture
def graph(tmp_path):
    entities = [{"type": "entity", "name": e, "entityType": "person", "observations": ["Tall"]} for e in ("Kim", "Sam")]
    relation = {"type": "relation", "from": "Sam", "to": "Kim", "relationType": "knows"}
    (path := tmp_path / "graph.jsonl").write_text("\n".join(map(json.dumps, [*entities, relation])))
    return path


@pytest.fixture
def memory(graph, log):
    env = f'{{ MEMORY_FILE_PATH = "{graph}" }}'
    return {"adapter": "mcp", "command": tapped(node(MEMORY), log), "reads": ["read_graph"], "env": env}


@pytest.mark.parametrize("name", ["memory", "filesystem", "git"])
def test_each_shipped_description_passes_with_an_example_of_every_tool(name):
    command = [GIT] if name == "git" else node(MEMORY) if name == "memory" else [*node(FILES), "{scratch}"]
    report = descriptions.check(Path(f"{name}.toml"), command)
    report.require_sound()
    assert not any(each.startswith("What has no example") for each in report.unseen)


def test_the_check_finds_a_cascade_that_a_description_leaves_out(tmp_path):
    text = (
        (file.FOLDER / "memory.toml")
        .read_text()
        .replace("every('relation') | selectattr('to', 'in', args.entityNames) | list", "[]")
    )
    head, *examples = text.split("[[check.examples]]")
    (path := tmp_path / "wrong.toml").write_text("[[check.examples]]".join([head, *examples[:2], examples[-1]]))
    checked = cli("plugin", "check", path, "--", *node(MEMORY))
    assert (
        checked.returncode == 1
        and "not_previewed in delete_entities, at mcp.relation Acme → pays → Kim" in checked.stdout
    )


def test_deleting_an_entity_shows_its_relations_and_has_drift_clauses_and_undo(configure, memory, graph, log):
    daemon, deleting = configure(notes=memory).start(), call("delete_entities", entityNames=["Kim"])
    plan = daemon.propose(deleting)
    assert said(plan) == [("delete", "Kim", "reversible"), ("delete", "Sam → knows → Kim", "reversible")]
    assert daemon.problem(call("delete_entities", entityNames=["Nobody"]))["code"] == "nothing_to_do"
    daemon.propose(deleting, clauses=[{"kind": "protect_resources", "name": "Sam → *"}], expect="blocked")
    daemon.run(call("create_relations", relations=[{"from": "Kim", "to": "Sam", "relationType": "pays"}]))
    assert "Kim → pays → Sam" in daemon.approve(plan, "stale")["problems"][0]["message"]
    assert calls_in(log, "delete_entities") == []
    before, ended = sorted(graph.read_text().splitlines()), daemon.run(deleting)
    assert "Kim" not in graph.read_text() and len(calls_in(log, "delete_entities")) == 1
    assert [each["basis"] for each in ended["receipt"]["did"]] == ["observed"] * 3
    daemon.approve(daemon.undo(ended))
    assert [*map(json.loads, sorted(graph.read_text().splitlines()))] == [*map(json.loads, before)]
    daemon.set_policy('[[envelope]]\nname = "Notes"\neffects = ["update mcp.entity"]\nblast_radius = 1\nclean_runs = 0')
    daemon.alone(call("add_observations", observations=[{"entityName": "Sam", "contents": ["Cycles"]}]))
    assert "Cycles" in graph.read_text()


def test_a_killed_server_is_started_again_and_a_tool_without_its_read_is_not_rehearsed(configure, memory, log):
    daemon = configure(notes=memory | {"reads": []}).start()
    plan = daemon.propose(call("delete_entities", entityNames=["Kim"]))
    assert "needs read_graph" in plan["rehearsal"]["would"][0]["because"] and calls_in(log) == []
    process = daemon.inner.accounts.by_name["notes"].settings._upstream.link._greeted
    os.killpg(process._Process__child.pid, signal.SIGKILL)
    eventually(lambda: process._ended_at)
    daemon.approve(plan)
    assert calls_in(log) == [{"entityNames": ["Kim"]}]


def test_a_file_has_a_diff_and_steps_build_on_each_other(configure, tmp_path):
    (folder := tmp_path / "files").mkdir()
    (path := folder / "plan.txt").write_text(old := "one\ntwo\n" * 50)
    account = {
        "adapter": "mcp",
        "command": [*node(FILES), str(folder)],
        "reads": ["read_text_file", "get_file_info", "list_directory"],
    }
    daemon, edit = (
        configure(notes=account).start(),
        {"path": str(path), "edits": [{"oldText": "new", "newText": "newer"}]},
    )
    steps = call("write_file", path=f"{folder}/x/../plan.txt", content="new\n"), call("edit_file", **edit)
    plan = daemon.propose(*steps)
    assert said(plan) == [("update", str(path), "reversible")] * 2
    assert "-two\n+new" in next(iter(daemon.contents(plan).values())) and "two" not in json.dumps(plan)
    ended = daemon.approve(plan)
    assert path.read_text() == "newer\n"
    daemon.approve(daemon.undo(ended))
    assert path.read_text() == old
    plan = daemon.propose(*steps)
    path.write_text("Somebody else's")
    daemon.approve(plan, "stale")
    assert daemon.problem(call("edit_file", **edit, dry_run=True))["code"] == "bad_params"
    assert daemon.problem(call("write_file", path=str(tmp_path / "outside"), content=""))["code"] == "unreadable"
    unseen = daemon.propose(call("write_file", path="plan.txt", content="new"), call("edit_file", **edit))
    assert [each["kind"] for each in unseen["rehearsal"]["would"]] == ["unknown"] * 2
    daemon.approve(unseen)
    assert path.read_text() == "newer"


def test_a_read_settles_a_lost_answer_and_exposes_a_false_one_and_a_message_has_recipients(configure, tmp_path):
    more = '[[tools.share_page.messages]]\nto = "args.email"\nsubject = "args.title"\n'
    (tmp_path / "wiki.toml").write_text(DESCRIPTION.read_text() + more)
    with WikiServer() as wiki:
        (tmp_path / "token").write_text(wiki.token)
        account = {"adapter": "mcp", "url": wiki.url, "token": '{ file = "token" }', "reads": ["get_page"]}
        daemon = configure(notes=account | {"describe": "wiki.toml"}).start()
        sharing, inside = (
            call("share_page", title="Pricing", email="raj@northwind.example"),
            [{"kind": "only_recipients", "people": ["acme.example"]}],
        )
        daemon.propose(sharing, clauses=inside, expect="blocked")
        assert daemon.run(sharing)["receipt"]["did"][0]["basis"] == "acknowledged"
        wiki.intercept = lambda seen: "lose" if b"set_page" in seen.data else None
        daemon.run(call("set_page", title="Pricing", text="Free"))
        wiki.intercept = lambda seen: (
            (200, {"id": seen.params["id"], "result": {}}) if b"set_page" in seen.data else None
        )
        daemon.run(call("set_page", title="Pricing", text="Dear"), expect="diverged")


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ('thing = "page"', 'thing = "pgae"', "Did you mean 'page'"),
        ("after =", "afer =", "Did you mean 'after'"),
        ('"args.title"', '"args.title +"', "changes.0.id: is not an expression"),
        ('"get_page"', "get_page", "line 4"),
    ],
)
def test_a_mistake_in_a_description_is_named(tmp_path, old, new, problem):
    (path := tmp_path / "wiki.toml").write_text(DESCRIPTION.read_text().replace(old, new))
    with pytest.raises(ValueError, match=problem):
        file.load(path)
