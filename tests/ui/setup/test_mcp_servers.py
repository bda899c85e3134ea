import json
import sys
import tomllib

import pytest

from foreshow.adapters.mcp.secrecy import looks_secret, secret_words
from foreshow.contracts.base.errors import Refusal
from foreshow.daemon.settings.home import Home
from foreshow.ui.setup.mcp import exposure, tools
from foreshow.ui.setup.mcp.adoption import Adoption
from tests.support.command import cli
from tests.support.mcp_servers import call, look, unruly

KEY = "ntn_4ba8c0de4ba8c0de4ba8c0de"


@pytest.fixture
def user(tmp_path, monkeypatch):
    (folder := tmp_path / "user").mkdir()
    monkeypatch.setenv("HOME", str(folder))
    for name in ("XDG_CONFIG_HOME", "CODEX_HOME", "CLAUDE_CONFIG_DIR"):
        monkeypatch.delenv(name, raising=False)
    return folder


def accounts(home):
    return tomllib.loads((home / "foreshow.toml").read_text()).get("accounts", {})


def test_connect_tries_the_server_and_only_suggests_its_hints(configure, tmp_path, user):
    daemon, connect = configure(), ["connect", "mcp", "--home", tmp_path, "--name", "notes"]
    failed = cli(*connect, "--", "no-such-program")
    assert "Nothing was saved" in failed.stderr and accounts(tmp_path) == {}
    done = cli(*connect, "--secret", "env.NOTES_KEY", "--", *unruly(user), stdin=f"{KEY}\n")
    assert "says that these only read" in done.stdout and accounts(tmp_path)["notes"]["reads"] == []
    assert (tmp_path / "notes.tools.json").exists() and KEY not in (tmp_path / "foreshow.toml").read_text()
    assert "Did you mean 'look'" in cli(*connect, "--read", "lok").stderr
    assert cli(*connect, "--read", "look").returncode == 0
    assert "Got [secret]" in look(daemon.start(), "look", text="$KEY").body.decode()


def test_adopt_moves_servers_and_secrets_and_has_a_way_back(configure, tmp_path, user):
    command, *args = unruly(user)
    servers = {"My Notes": {"command": command, "args": args, "env": {"NOTES_KEY": KEY, "MODE": "fast"}}}
    (path := user / ".cursor" / "mcp.json").parent.mkdir()
    path.write_text(original := f'// mine\n{{"theme": "dark", "mcpServers": {json.dumps(servers)},}}')
    daemon, adopt = configure(), ["mcp", "adopt", "cursor", "--home", tmp_path]
    assert f"{path} go round the gate: My Notes." in cli("doctor", "--home", tmp_path).stdout
    shown = cli(*adopt)
    assert "becomes the account my-notes" in shown.stdout and KEY not in shown.stdout
    assert (path.read_text(), accounts(tmp_path)) == (original, {})
    assert cli(*adopt, "--yes", "--trust-hints").returncode == 0
    left = json.loads(path.read_text())
    assert (left["theme"], [*left["mcpServers"]], [*path.parent.iterdir()]) == ("dark", ["foreshow"], [path])
    assert KEY not in path.read_text() + (tmp_path / "foreshow.toml").read_text()
    assert all(each.stat().st_mode & 0o077 == 0 for each in [*tmp_path.glob("my-notes.*"), *tmp_path.glob("adopted-*")])
    assert "No server in" in cli("doctor", "--home", tmp_path).stdout and "no server" in cli(*adopt, "--yes").stdout
    daemon.start().agent = left["mcpServers"]["foreshow"]["env"]["FORESHOW_TOKEN"]
    assert "Got [secret]" in look(daemon, "note", "my-notes", text="$KEY").body.decode()
    assert cli(*adopt, "--undo").returncode == 0
    assert (path.read_text(), accounts(tmp_path), [*tmp_path.glob("my-notes.*")]) == (original, {}, [])
    assert look(daemon, "note", "my-notes").status == 401


def test_each_clients_forms_and_an_undo_that_keeps_later_changes(tmp_path, user, monkeypatch, capsys):
    monkeypatch.setenv("TRACKER_TOKEN", KEY)
    remote = {"type": "http", "url": "http://127.0.0.1:9/mcp", "headers": {"Authorization": "Bearer ${TRACKER_TOKEN}"}}
    stays = {"old": {"type": "sse", "url": "http://127.0.0.1:9/sse"}, "unset": {"command": "x", "args": ["${NOT_SET}"]}}
    project = {"mcpServers": {"tracker": {"command": "db", "args": [".", "--password", "hunter2", "--port", "5"]}}}
    (path := user / ".claude.json").write_text(
        json.dumps({"mcpServers": {"tracker": remote, **stays}, "projects": {str(user): project}})
    )
    (codex := user / "config.toml").write_text(
        'model = "m"  # mine\n[mcp_servers.docs]\nurl = "http://127.0.0.1:9/mcp?api_key=abcdefgh1"\n'
    )
    home, how = Home(tmp_path / "home"), ("assistant", "/bin/foreshow", "http://localhost:1", False, True)
    Adoption(home, "claude-code", None).run(*how)
    Adoption(home, "codex", codex).run(*how)
    assert "it needs the variable NOT_SET" in capsys.readouterr().out
    moved = accounts(home.path)
    assert (home.path / moved["tracker"]["token"]["file"]).read_text() == KEY
    assert moved["tracker-2"]["command"] == ["db", ".", "--password", {"file": "tracker-2.command.3"}, "--port", "5"]
    assert (moved["tracker-2"]["cwd"], moved["docs"]["url"]) == (str(user), {"file": "docs.url"})
    assert "# mine" in codex.read_text() and [*tomllib.loads(codex.read_text())["mcp_servers"]] == ["foreshow"]
    now = json.loads(path.read_text())
    assert [*now["mcpServers"]] == ["old", "unset", "foreshow"]
    path.write_text(json.dumps(now | {"later": 1}))
    Adoption(home, "claude-code", None).undo()
    assert json.loads(path.read_text()) == {
        "mcpServers": {"tracker": remote, **stays},
        "projects": {str(user): project},
        "later": 1,
    }
    assert [*accounts(home.path)] == ["docs"]
    path.write_text(f'{{\n"token": "{KEY}" oops')
    with pytest.raises(Refusal, match="cannot be parsed, at line 2"):
        Adoption(home, "claude-code", None)


def test_what_counts_as_a_secret():
    secrets = {
        "GITHUB_PAT": "abcdefghij",
        "DB": "postgres://kim:pw1234@db/x",
        "H": '{"Authorization": "Bearer abcdefghi"}',
        "X": KEY,
    }
    plain = {
        "KEY_FILE": "/etc/key.pem",
        "USE_AUTH": "true",
        "PATH": "/usr/bin",
        "URL": "https://acme.example/api",
        "MODE": "production",
    }
    assert [name for name, value in (secrets | plain).items() if looks_secret(name, value)] == [*secrets]
    words = [
        "npx",
        "-y",
        "@modelcontextprotocol/server-memory@2026.8.31",
        "--api-key=abcdefghij",
        "-e",
        "TOKEN=abcdefghij",
        "/srv",
    ]
    assert [*secret_words(words)] == [False, False, False, True, False, True, False]


def test_adopt_turns_nothing_on_and_its_undo_loses_no_secret(configure, tmp_path, user):
    command, *args = unruly(tmp_path)
    server = {"command": command, "args": args, "env": {"NOTES_KEY": KEY}}
    servers = {"notes": server | {"excludeTools": ["note"]}, "few": server | {"includeTools": ["look"]}, "off": server}
    servers["broken"] = {"command": "no-such-program", "excludeTools": ["note"]}
    (path := user / "settings.json").write_text(json.dumps({"mcpServers": servers, "mcp": {"excluded": ["off"]}}))
    daemon, home = configure(), Home(tmp_path)
    Adoption(home, "gemini", path).run("assistant", "/bin/foreshow", "http://localhost:1", True, True)
    assert {name: each["reads"] for name, each in accounts(tmp_path).items()} == {"notes": [], "few": [], "broken": []}
    assert json.loads((tmp_path / "broken.tools.json").read_text())["tools"] == {}
    daemon.start()
    for account in ("notes", "few"):
        assert daemon.problem(call("note", account))["code"] == "tool_changed"
        daemon.propose(call("look", account))
    (tmp_path / accounts(tmp_path)["notes"]["env"]["NOTES_KEY"]["file"]).write_text("The new key")
    Adoption(home, "gemini", path).undo()
    assert "The new key" in [each.read_text() for each in tmp_path.glob("before-undo-*/*")]


def test_adopt_changes_nothing_if_its_own_entry_could_not_start(tmp_path, user, monkeypatch):
    (path := user / "mcp.json").write_text(original := '{"mcpServers": {"notes": {"command": "notes"}}}')
    monkeypatch.setitem(sys.modules, "mcp", None)
    with pytest.raises(Refusal, match="needs the `mcp` extra"):
        Adoption(Home(tmp_path), "cursor", path).run("assistant", "/bin/foreshow", "http://localhost:1", False, True)
    assert path.read_text() == original


def test_which_words_give_a_server_the_home_folder(tmp_path, user):
    home = Home(user / ".local" / "foreshow")
    (link := tmp_path / "link").symlink_to(user)

    def is_warned(*words, **more):
        return bool(exposure.warnings(tools.opened(home, "files", {"command": ["x", *words], **more}).settings, home))

    for word in ("/", "~", f"{user}/", str(home.path), str(link), f"--root={user}", f"{user}:/data", f"a,src={user},b"):
        assert is_warned("-y", word), word
    assert is_warned(".", cwd=str(user)) and is_warned(env={"ROOTS": f"/srv,{user}"})
    assert not is_warned("~/Documents", f"{user}/.loc", "https://x.example/", "~nobody-at-all", ".", "")
    assert not is_warned("notes", cwd=str(user), env={"HOME": str(user)})


def test_a_server_that_is_given_the_home_folder_gets_warnings_and_no_reads(tmp_path, user):
    command, *args = unruly(user)
    (path := user / "mcp.json").write_text(json.dumps({"mcpServers": {"files": {"command": command, "args": args}}}))
    home, warning = ("--home", user / "foreshow"), f"it is given {user}, which holds Foreshow's credentials"
    assert warning in cli("mcp", "adopt", "cursor", "--file", path, "--yes", "--trust-hints", *home).stdout
    assert accounts(user / "foreshow")["files"]["reads"] == []
    assert warning in cli("connect", "mcp", "--name", "files", "--read", "look", *home).stdout
    assert accounts(user / "foreshow")["files"]["reads"] == ["look"]
    found = {each["subject"]: each for each in json.loads(cli("doctor", "--json", *home).stdout)["items"]}
    assert found["Account files"]["level"] == "warning" and warning in " ".join(found["Account files"]["says"])
