"""`foreshow propose`, as a script uses it."""

import json
import os
import re
import subprocess
from typing import get_args

import pytest

from foreshow.contracts.base.errors import Refusal
from foreshow.contracts.plan.plan import Status
from foreshow.ui.cli.intent_file import read_intent
from foreshow.ui.cli.output.progress import EXIT_CODES
from tests.support import ROOT
from tests.support.command import COMMAND

YAML = """\
# Grüße
steps:
  - account: mail
    action: mail.send
    params:
      to: [kim@acme.example, eve@else.example]
      subject: no
      text: |
        Revenue is up.
"""


@pytest.fixture
def waiting(daemon, tmp_path):
    (tmp_path / "intent.yml").write_text(YAML)
    environment = os.environ | {"FORESHOW_URL": daemon.url, "FORESHOW_TOKEN": daemon.agent}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([COMMAND, "propose", "--wait", tmp_path / "intent.yml"], env=environment, **pipes) as process:
        yield process, daemon.get({"id": re.search(r"plan_\w+", process.stderr.readline())[0]})
        process.kill()


def test_it_waits_through_a_correction_for_the_receipt(daemon, smtp, waiting):
    process, plan = waiting
    daemon.approve(daemon.correct(plan, "nobody outside the company"))
    assert (process.stdout.read()[:7], process.wait()) == ("RECEIPT", 0)
    assert [each.recipients for each in smtp.deliveries] == [["kim@acme.example"]]


def test_the_exit_code_says_how_it_ended(daemon, waiting):
    process, plan = waiting
    daemon.tell(plan, "reject")
    timed_out = daemon.cli("propose", "-", "--wait", "--timeout", "0", "--json", stdin=YAML, token=daemon.agent)
    assert (process.wait(), timed_out.returncode, json.loads(timed_out.stdout)["final"]) == (11, 31, False)


def test_each_status_has_a_documented_code_of_its_own():
    page = (ROOT / "docs" / "agents.md").read_text()
    assert ({*EXIT_CODES, "superseded"}, len({*EXIT_CODES.values()})) == ({*get_args(Status)}, len(EXIT_CODES))
    assert [status for status, code in EXIT_CODES.items() if f"{code} `{status}`" not in page] == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_yaml_is_read_as_json_would_be(tmp_path, encoding):
    text = "a: &a {b: [no, 010, 10:30, 2027-01-04, 5, True, ~, '5']}\r\nc: {<<: *a, d: é}\r\n"
    (tmp_path / "intent").write_bytes(text.encode(encoding))
    values = {"b": ["no", "010", "10:30", "2027-01-04", 5, True, None, "5"]}
    assert json.loads(read_intent(tmp_path / "intent")) == {"a": values, "c": values | {"d": "é"}}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("a: 1\na: 2", "Line 2 has a key that is repeated"),
        ("a: 1\n---\nb: 2", "at line 2"),
        ("a:\n\t- b", "at line 2"),
        ("a: &a [*a]", "nested too deeply"),
        ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(30)), "too large"),
    ],
    ids=range(5),
)
def test_bad_yaml_is_refused(tmp_path, text, said):
    (tmp_path / "intent.yaml").write_text(text)
    with pytest.raises(Refusal, match=said):
        read_intent(tmp_path / "intent.yaml")
