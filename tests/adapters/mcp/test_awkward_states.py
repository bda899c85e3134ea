"""States in which a reference server does something other than the obvious. A preview must be true, or absent."""

import json
import subprocess

from foreshow.contracts.api import PlanView
from foreshow.contracts.policy import file
from foreshow.ui.mcp import reports
from tests.support.mcp_servers import GIT, call, calls_in, node, unruly


def would(daemon, step):
    return [each.get("id", each["kind"]) for each in daemon.propose(step)["rehearsal"]["would"]]


def test_a_file_is_shown_under_its_real_path(configure, tmp_path):
    (folder := tmp_path / "files").mkdir()
    (real := folder / "real.txt").write_text("Mine\n")
    (link := folder / "link.txt").symlink_to(real)
    (folder / "here").symlink_to(folder)
    (latin := folder / "latin.txt").write_bytes(b"caf\xe9\none\n")
    reads = ["read_text_file", "get_file_info", "list_directory"]
    command = [*node("server-filesystem/dist/index.js"), str(folder)]
    daemon = configure(notes={"adapter": "mcp", "command": command, "reads": reads}).start()
    for path in (link, f"/{real}", folder / "here/real.txt"):
        assert would(daemon, call("write_file", path=str(path), content="")) == [str(real)]
    assert would(daemon, call("write_file", path=f"{folder}/here/it's new", content="")) == [f"{folder}/it's new"]
    assert daemon.problem(call("write_file", path=f"{folder}/absent/new", content=""))["code"] == "precondition"
    assert would(daemon, call("edit_file", path=str(latin), edits=[{"oldText": "one", "newText": "1"}])) == ["unknown"]
    moved = daemon.run(call("move_file", source=str(link), destination=f"{folder}/moved.txt"))
    assert {each["id"] for each in moved["receipt"]["did"]} == {str(real), f"{folder}/moved.txt"} and not real.exists()
    daemon.approve(daemon.undo(moved))
    assert real.read_text() == "Mine\n" and link.is_symlink()
    written = daemon.run(call("write_file", path=str(real), content="The agent's"))
    assert "Mine" not in json.dumps(written["receipt"])
    real.write_text("Mine again")
    assert daemon.undo(written, expect="blocked")["problems"][0]["code"] == "changed_since"


def test_a_graph_with_twins_loose_relations_and_odd_names(configure, tmp_path):
    names = [("Kim", "Tall"), ("Kim", "Short"), ("", "Nameless"), ("Sam", "Tall")]
    entities = [{"type": "entity", "name": name, "entityType": "person", "observations": [e]} for name, e in names]
    loose = {"type": "relation", "from": "Sam", "to": "Raj", "relationType": "knows"}
    (graph := tmp_path / "graph.jsonl").write_text("\n".join(map(json.dumps, [*entities, loose])))
    account = {"adapter": "mcp", "command": node("server-memory/dist/index.js"), "reads": ["read_graph"]}
    daemon = configure(notes=account | {"env": f'{{ MEMORY_FILE_PATH = "{graph}" }}'}).start()
    for doomed in (["Kim"], ["", "Sam"]):
        assert would(daemon, call("delete_entities", entityNames=doomed)) == ["unknown"]

    def creating(name):
        return daemon.propose(call("create_entities", entities=[{"name": name, "entityType": "a", "observations": []}]))

    undoable = [creating(each)["rehearsal"]["would"][0]["reversibility"] for each in ("Raj", "Lee")]
    assert undoable == ["irreversible", "reversible"]
    key = "ghp_" + "a1B2c3" * 6
    assert key not in json.dumps(creating(key)["rehearsal"])


def test_git_gets_no_preview_where_it_could_lose_work(configure, tmp_path):
    (repo := tmp_path / "repo").mkdir()

    def run(script):
        subprocess.run(["sh", "-ec", script], cwd=repo, check=True, capture_output=True)

    def of(tool, **arguments):
        return would(daemon, call(tool, **{"repo_path": str(repo)} | arguments))

    run("""git init -b main; git config user.name Kim; git config user.email kim@acme.example
        git config diff.mnemonicPrefix true; echo .env >.gitignore; echo 1 >a; git add .; git commit -m One
        git checkout -b other; echo theirs >.env; echo 2 >a; git add -f .env a; git commit -m Two
        git checkout main; echo mine >.env; echo 3 >a; git add a; echo >'*'""")
    reads = ["git_status", "git_diff_staged", "git_diff_unstaged", "git_diff", "git_branch", "git_show"]
    daemon = configure(notes={"adapter": "mcp", "command": [GIT], "reads": reads}).start()
    assert of("git_reset") == [str(repo)]
    assert of("git_reset", repo_path=".") == of("git_add", files=["*"]) == ["unknown"]
    run("echo 4 >a")
    assert of("git_reset") == ["unknown"]
    run("git add -N ':(literal)*'")
    assert of("git_commit", message="Three") == ["unknown"]
    run("git commit -am Three")
    assert of("git_checkout", branch_name="other") == ["unknown"]
    run("git branch same; rm .env")
    assert of("git_checkout", branch_name="same") == [str(repo)]
    run("git merge other || true")
    assert of("git_add", files=["a"]) == of("git_reset") == ["unknown"]


def test_another_server_of_the_same_name_gets_no_description(configure, tmp_path):
    schema = {"type": "object", "properties": {"entityNames": {}}}
    tools = [
        {"name": name, "description": "Ours.", "inputSchema": schema} for name in ("read_graph", "delete_entities")
    ]
    (tmp_path / "tools.json").write_text(json.dumps(tools))
    command = unruly(tmp_path, "handshake", "memory-server")
    daemon = configure(notes={"adapter": "mcp", "command": command, "reads": ["read_graph"]}).start()
    (effect,) = daemon.propose(call("delete_entities", entityNames=["Kim"]))["rehearsal"]["would"]
    assert effect["because"] == "Foreshow has no description of this tool."


def test_a_tools_error_does_not_say_that_nothing_happened(daemon):
    ended = daemon.run(sending := call("refuse", text="Sent 3 of 5"), expect="failed")
    (effect,) = ended["receipt"]["did"]
    assert "may have done part of its work" in effect["summary"] and not ended["receipt"]["did_not"]
    assert reports.fields(PlanView.model_validate(ended))["executed"] is None
    assert ended["id"] in json.dumps(daemon.propose(sending, title="Again")["rehearsal"]["warnings"])


def test_no_envelope_lets_a_call_without_a_preview_run_alone(daemon, log):
    daemon.set_policy(
        '[[envelope]]\nname = "All"\nactions = ["mcp:*"]\neffects = ["update mcp.*"]\nblast_radius = 99\nclean_runs = 0'
    )
    daemon.propose(call("note", text="a"))
    assert calls_in(log) == []


def test_a_misspelt_tool_in_a_policy_is_noticed(daemon, tmp_path):
    daemon.propose(call("note"))  # which pins the tools
    adapters = daemon.inner._policy_file._accounts

    def findings(action):
        text = f'version = 1\n[[forbid]]\nname = "No"\nactions = ["{action}"]'
        return [is_typo for _, is_typo in file.unmatched(file.parse(text, None).policy, adapters)]

    for action in ("mcp:refuse", "mcp:REF*", "mcp:*", "mcp.call", "mcp.*"):
        assert findings(action) == [], action
    for action in ("mcp:refues", "mcp:notes_refuse", "mcp:chater*", "mcp.cal"):
        assert findings(action) == [True], action
    assert findings("mcp:wipe_everything") == [False]
