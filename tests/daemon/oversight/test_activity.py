"""The record of what agents have read and done."""

import json
from datetime import timedelta

import pytest

from foreshow.contracts.base.asked import asked
from foreshow.daemon.host import read_log
from foreshow.daemon.store import activity
from tests.support import eventually
from tests.support.daemon import send, step
from tests.support.dovecot import PASSWORD

both = pytest.mark.parametrize("store", ["sqlite", "postgres"])


def listed(daemon, query=""):
    return daemon.call("GET", f"/v1/activity?{query}", daemon.approver).json


@pytest.mark.parametrize(
    ("params", "line"),
    [
        ({"text": "invoice\nfor Q3", "unread": True, "to": None}, "text=invoice for Q3, unread=true"),
        (
            {"since": "2026-03-01T09:00:00Z", "from": "kim2@a.example"},
            "since=2026-03-01T09:00:00Z, from=kim2@a.example",
        ),
        ({"text": "code 482913, or 482 913", "n": 482913}, "text=code [hidden] or [hidden], n=[hidden]"),
        ({"text": "see https://a.example/reset?t=abc"}, "text=see [hidden]"),
        ({"message": "INBOX/17/4821", "cursor": "abc"}, "message=INBOX/17/4821, cursor=[hidden]"),
        ({"id": "fs_" + "a" * 43}, "id=[hidden]"),
        (
            {"params": {"InstanceIds": ["i-0123"], "Password": "x"}},
            "params.InstanceIds=i-0123, params.Password=[hidden]",
        ),
        ({"text": "a " * 5000}, "text=[10,000 characters]"),
    ],
)
def test_what_was_asked_is_kept_without_what_could_be_a_secret(params, line):
    assert asked(params, str) == line


def test_a_huge_request_makes_a_short_line():
    assert len(asked({f"name{'x' * n}": ["word " * 90] * 1000 for n in range(1000)}, str)) <= 300


@both
def test_reads_and_plans_are_listed_newest_first_with_no_content(daemon, mailbox):
    draft = daemon.run(step("mail.draft", to="kim@acme.example", subject="Lunch", text="Canary soup"))
    assert len(daemon.read("mail.search", folder="all", subject="Lunch")) == 1
    assert daemon.ask("mail.search", account="nope", text=f"x {PASSWORD} {daemon.agent}").status == 422
    assert daemon.ask("mail.search", folder="Nowhere").status != 200
    plan = daemon.propose(send(), assertions=[step("mail.search") | {"count": 0}])
    daemon.halt()
    assert daemon.ask("mail.search").status == 403

    every = listed(daemon)["items"]
    items = [each for each in every if each["type"] != "decision"]
    assert [tuple(each[k] for k in ("type", "account", "action", "outcome", "items", "plan")) for each in items] == [
        ("read", "mail", "mail.search", "refused", None, None),
        ("read", "mail", "mail.search", "answered", 0, plan["id"]),
        ("read", "mail", "mail.search", "refused", None, None),
        ("read", None, None, "refused", None, None),
        ("read", "mail", "mail.search", "answered", 1, None),
        ("plan", "mail", "mail.draft", "completed", None, draft["id"]),
    ]
    assert ({each["agent"] for each in items}, items[4]["asked"]) == ({"assistant"}, "folder=all, subject=Lunch")
    assert [each for each in ("Canary", PASSWORD, daemon.agent) if each in json.dumps(every)] == []
    first = listed(daemon, "limit=4")
    assert first["items"] + listed(daemon, f"cursor={first['next']}")["items"] == every
    assert listed(daemon, "type=plan&agent=ASSISTANT")["items"] == items[-1:]
    assert daemon.call("GET", "/v1/activity", daemon.agent).status == 403
    assert [listed(daemon, each)["status"] for each in ("agent=nobody", "cursor=x", "type=x")] == [404, 422, 422]
    assert "mail.search on mail  [1 item]  folder=all, subject=Lunch" in daemon.cli("activity").stdout
    assert json.loads(daemon.cli("activity", "--json", "--limit", "2").stdout)["items"] == every[:2]
    (agent,) = daemon.call("GET", "/v1/agents", daemon.approver).json["items"]
    assert [agent[k] for k in ("reads", "plans_run", "plans_waiting", "last_used_at")] == [5, 1, 1, items[0]["at"]]


def test_a_read_that_fails_is_recorded(configure, account):
    daemon = configure(mail=account | {"username": "nobody"}).start()
    assert daemon.ask("mail.search").status == 502
    assert [each["outcome"] for each in listed(daemon, "type=read")["items"]] == ["failed"]


@both
def test_old_reads_become_counts_and_then_go_but_plans_stay(daemon, monkeypatch):
    monkeypatch.setattr(activity, "READS_IN_FULL", 3)
    monkeypatch.setattr(read_log, "_FOLD_EVERY", 2)
    daemon.skew = timedelta(hours=12 - daemon.inner.clock().hour)  # so that the day does not end meanwhile
    daemon.run(send())
    daemon.call("POST", "/v1/reads", daemon.token("other", "agent"), step("mail.search"))
    daemon.read("mail.search")
    for number in range(20):
        daemon.ask("mail.search", account=f"flood{number}")
    own = [(e["type"], e["account"], e["times"]) for e in listed(daemon, "agent=assistant&type=read")["items"]]
    assert own == [*[("read", None, 1)] * 3, ("reads", None, 17), ("reads", "mail", 1)]
    assert [each["type"] for each in listed(daemon, "agent=other")["items"]] == ["read"]
    daemon.skew += timedelta(days=89)
    daemon.inner.reads.host.read_log.expire()
    assert len(listed(daemon, "type=read")["items"]) == 6
    daemon.skew += timedelta(days=2)
    eventually(lambda: {each["type"] for each in listed(daemon)["items"]} == {"plan", "decision"})
