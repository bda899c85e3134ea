"""Lodged prompts, the order of the queue, and the record of which warnings people act on."""

import json
import shlex
from datetime import timedelta

import pytest

from foreshow.daemon.store import queue
from foreshow.daemon.store.sql import Connection
from tests.support import eventually
from tests.support.command import cli
from tests.support.daemon import codes, send
from tests.support.mail import letter

RAJ = "raj@acme.example"


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def store(request):
    return request.param


@pytest.fixture(autouse=True)
def colleagues(mailbox):
    for each in (f"Raj Patel <{RAJ}>", "Kim Lee <kim@acme.example>"):
        mailbox.add(letter(each))


def lodge(daemon, text, token=None, agent="assistant"):
    return daemon.call("POST", "/v1/prompts", token or daemon.approver, {"text": text, "agent": agent})


def page(daemon, plan):
    return daemon.call("GET", f"/plans/{plan['id']}", daemon.approver).body.decode()


def test_the_hook_lodges_what_the_agent_cannot_and_its_secret_does_nothing_else(daemon):
    made = cli("hook", "config", "--agent", "Assistant", "--home", daemon.home, FORESHOW_URL=daemon.url)
    _, *arguments = shlex.split(json.loads(made.stdout)["hooks"]["UserPromptSubmit"][0]["hooks"][0]["command"])
    ran = cli(*arguments, stdin=json.dumps({"session_id": "1", "prompt": "Mail Raj the figures"}))
    assert (ran.returncode, ran.stdout, lodge(daemon, "Mail Kim", daemon.agent).status) == (0, "", 403)
    secret = (file := daemon.home / "hook-assistant.secret").read_text()
    refused = [
        daemon.call(*each, secret).status for each in (("GET", "/v1/plans"), ("POST", "/v1/halt"), ("POST", "/mcp"))
    ]
    assert (refused, file.stat().st_mode & 0o777) == ([401] * 3, 0o600)

    plan = daemon.propose(send(), asked="Mail Kim the figures")  # the agent misquotes
    assert ("differs_from_request" in codes(plan), plan["lodged"]) == (True, [])
    assert ("front end lodged it" in (shown := page(daemon, plan)), "not among your lodged words" in shown) == (
        True,
        True,
    )
    assert "relayed" not in page(daemon, daemon.propose(send(RAJ), asked="mail raj"))
    assert "differs_from_request" not in codes(
        daemon.propose(send(subject="Other"), token=daemon.token("other", "agent"))
    )
    assert cli(*arguments, stdin=json.dumps({"prompt": "é\n" * 90_000})).returncode == 0  # or an older one would stand
    assert daemon.get(daemon.propose(send(subject="Long")))["lodged"][0]["text"].endswith("é\n…")
    daemon.stop()
    assert (ran := cli(*arguments, stdin='{"prompt": "x"}')).returncode == 1 and not ran.stdout


def test_a_prompt_stays_with_its_plans_and_is_otherwise_deleted(daemon):
    for text in ("Mail Raj the figures", "yes, go ahead"):
        assert lodge(daemon, text).status == 201
    plan = daemon.propose(send(), asked="mail Raj")
    assert [each["text"] for each in daemon.get(plan)["lodged"]] == ["Mail Raj the figures", "yes, go ahead"]
    daemon.skew = timedelta(days=2)
    stored = lambda: daemon.inner.database.read(Connection.column, "SELECT document FROM prompts")  # noqa: E731
    eventually(lambda: len(stored()) == 2)
    again = daemon.tell(plan, "rehearse").json
    assert ("differs_from_request" in codes(again), len(again["lodged"])) == (True, 2)
    assert (daemon.get(daemon.propose(send(subject="Later")))["lodged"], b"Raj" in b"".join(stored())) == ([], False)
    assert (lodge(daemon, "x", agent="nobody").status, lodge(daemon, " ").status) == (404, 422)


def test_a_later_prompt_amends_the_one_that_the_agent_quotes(daemon):
    for text in ("Draft a note to Raj", "Looks good, send it"):
        lodge(daemon, text)
    plans = [daemon.propose(send(each), asked="Draft a note to Raj") for each in (RAJ, "kim@acme.example")]
    assert ["differs_from_request" in codes(each) for each in plans] == [False, True]


def test_suspect_plans_lead_the_queue_and_the_record_counts_what_became_of_them(daemon):
    wrong = [daemon.propose(send(subject=f"Wrong {number}"), asked="Mail Raj") for number in range(4)]
    right = [daemon.propose(send(subject=f"Right {number}"), asked="Mail Kim") for number in range(2)]
    assert daemon.inner.database.read(queue.order, None) == [each["id"] for each in (*wrong[::-1], *right[::-1])]
    daemon.tell(wrong[0], "reject")
    daemon.tell(wrong[1], "edit", params={"to": RAJ})
    daemon.tell(wrong[2], "revise", text="To Raj, please")
    for each in (wrong[3], right[0]):
        daemon.approve(each)
    assert daemon.call("GET", "/v1/record", daemon.approver).json["warnings"] == [
        {"code": "differs_from_request", "approved": 1, "rejected": 1, "corrected": 2},
        {"code": "", "approved": 1, "rejected": 0, "corrected": 0},
    ]
    assert "3 of 4 plans" in daemon.call("GET", "/record", daemon.approver).body.decode()
    assert "Differs from what you asked: 3 of 4 plans" in daemon.cli("record").stdout


def test_routine_notices_are_folded_away(daemon):
    shown = page(daemon, daemon.propose(send("priya@northwind.example")))
    assert ("Check before you decide" in shown, '<details class="routine"><summary>2 routine' in shown) == (False, True)
