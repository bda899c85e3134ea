import json
import os

import pytest

from tests.adapters.aws.conftest import account, indexed, live, moto, relay  # noqa: F401
from tests.support import program


class Infra:
    """A folder of sources, as an agent edits it, and a daemon with an account for it."""

    def __init__(self, folder, configure):
        self.folder, self._configure = folder, configure
        folder.mkdir()

    def configure(self, accounts=None, **settings):
        own = {"adapter": "terraform", "dir": str(self.folder), "program": program("tofu"), **settings}
        self.daemon = self._configure(infra=own, **accounts or {})
        return self.daemon

    def write(self, text, name="main.tf"):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def propose(self, text=None, expect="awaiting_approval", **params):
        if text:
            self.write(text)
        return self.daemon.propose({"account": "infra", "action": "terraform.apply", "params": params}, expect=expect)

    def refusal(self, text=None, **params):
        (problem,) = self.propose(text, "blocked", **params)["problems"]
        return problem["message"]

    def apply(self, text=None, **params):
        return self.daemon.approve(self.propose(text, **params))

    @property
    def state(self):
        path = self.folder / "terraform.tfstate"
        stored = json.loads(path.read_text() or "{}") if path.exists() else {}
        return {
            each["name"]: each["instances"][0]["attributes"]
            for each in stored.get("resources", ())
            if each["instances"]
        }

    @property
    def runs(self):
        return sorted(self.daemon.home.glob("terraform/*/run-*"))


@pytest.fixture
def unstarted(tmp_path_factory, configure, monkeypatch):
    monkeypatch.setenv("CHECKPOINT_DISABLE", "1")
    monkeypatch.setenv("TF_CLI_CONFIG_FILE", os.devnull)
    return Infra(tmp_path_factory.mktemp("agent") / "infra", configure)


@pytest.fixture
def infra(unstarted):
    unstarted.configure().start()
    return unstarted
