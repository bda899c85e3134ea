import pytest

from foreshow.adapters.kit.wire import program
from tests.support.mcp_servers import unruly

KEY = "k3y-0f-the-n0tes-server"


@pytest.fixture
def notes(tmp_path, monkeypatch):
    monkeypatch.setenv("NOTES_SECRET", KEY)
    monkeypatch.setattr(program, "_FIRST_PAUSE", 0.2)
    env = '{ NOTES_KEY = { env = "NOTES_SECRET" } }'
    return {"adapter": "mcp", "command": unruly(tmp_path), "reads": ["look"], "env": env}


@pytest.fixture
def daemon(configure, notes):
    return configure(notes=notes).start()


@pytest.fixture
def log(tmp_path):
    return tmp_path / "received"
