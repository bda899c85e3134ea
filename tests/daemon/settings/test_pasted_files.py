"""Configs, policies and intents as they are pasted from a chat."""

import json

import pytest

from foreshow.contracts.base.errors import Refusal
from foreshow.contracts.base.json_input import read_json
from foreshow.contracts.policy import file as policy_file
from foreshow.daemon import config
from foreshow.daemon.settings.files import read_text
from foreshow.ui.cli.intent_file import read_intent


@pytest.fixture
def saved(tmp_path):
    def save(text, name="file"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return save


def policy(path):
    return policy_file.parse(read_text(path), None).policy


def test_a_fence_round_a_file_is_ignored(saved):
    assert config.tables(saved('```toml\r\ntimezone = "UTC"\r\n```\r\n')) == {"timezone": "UTC"}
    assert policy(saved('\ufeff```\nversion = "1"\nhops = 3\n```')).hops == 3
    for text, name in (('```json\n{"title": "a"}\n```', "a.json"), ("```yaml\ntitle: a\n```\n", "a")):
        assert json.loads(read_intent(saved(text, name))) == {"title": "a"}


@pytest.mark.parametrize("read", [config.tables, policy, read_intent, lambda path: read_json(path.read_bytes())])
def test_a_fence_among_other_words_is_named(saved, read):
    with pytest.raises(Refusal, match="Line 2 is a Markdown code fence"):
        read(saved("Here it is:\n```\nversion = 1\n```\n"))


@pytest.mark.parametrize("text", ["title:\xa0a\nsteps: []", "\ttitle: a"])
def test_a_space_that_yaml_does_not_take_is_named(saved, text):
    with pytest.raises(Refusal, match="Line 1 has a tab or a no-break space"):
        read_intent(saved(text))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("hops = 1", "version: is missing"),
        ("version = 2", "version: is not one that this Foreshow reads"),
        ('```toml\nversion = 1\nhops = "3"\n```', "line 3: hops: is in quotes"),
        ('version = 1\nrequire_passkey = "true"', "require_passkey: is in quotes"),
        # Left out, it would mean every agent.
        ('version = 1\n[[forbid]]\nname = "a"\nagents = ""', "agents: is empty"),
    ],
)
def test_a_fault_in_a_policy_names_its_cause(saved, text, said):
    with pytest.raises(Refusal, match=said):
        policy(saved(text))
