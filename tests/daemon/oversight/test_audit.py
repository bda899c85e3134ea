"""Every decision is signed and listed, and a webhook misses none."""

import json
import subprocess
from datetime import timedelta

import pytest
from standardwebhooks import Webhook

from tests.support import eventually
from tests.support.daemon import COMMAND, send, whole_log


def listed(daemon, query):
    return daemon.call("GET", f"/v1/activity?{query}", daemon.approver).json


def test_each_decision_is_in_the_log_and_the_activity(daemon):
    start = len(whole_log(daemon)), listed(daemon, "")["items"][:1]
    after = start[1][0]["id"] if start[1] else 0
    daemon.tell(daemon.propose(send(text="A private word.")), "reject", reason="Another private word.")
    daemon.approve(daemon.tell(daemon.propose(send()), "edit", step="step1", params={"subject": "Q4"}).json)
    daemon.set_policy('[[forbid]]\nname = "Quiet"\neffects = ["message"]')
    daemon.propose(send(), expect="blocked")
    daemon.halt()
    daemon.call("POST", "/v1/agents/assistant/cut-off", daemon.approver)
    expected = [
        *(("plan.proposed", "assistant"), ("plan.rejected", "alex")),
        *(
            ("plan.proposed", "assistant"),
            ("plan.superseded", "alex"),
            ("plan.edited", "alex"),
            ("plan.approved", "alex"),
        ),
        *(("plan.proposed", "assistant"), ("policy.loaded", None), ("plan.blocked", None)),
        *(("halt.started", "alex"), ("agent.cut_off", "alex"), ("token.revoked", "alex")),
    ]
    first = listed(daemon, f"type=decision&after={after}&limit=5")
    items = first["items"] + listed(daemon, f"type=decision&after={after}&cursor={first['next']}")["items"]
    signed = [each["predicate"] for each in whole_log(daemon)[start[0] :] if "change" in each["predicate"]]
    said = [(f"{each['type']}.{each['change'].replace(' ', '_')}", each["by"]) for each in signed]
    assert said == [(each["action"], each["by"]) for each in items] and sorted(said, key=str) == sorted(
        expected, key=str
    )
    assert "private word" not in json.dumps([items, signed])
    assert [each["outcome"] for each in items if each["action"] == "plan.blocked"] == ["forbidden_by_policy"]
    assert not any(isinstance(value, dict | list) for each in items for value in each.values())


def test_a_correction_and_a_renewal_name_who_asked(daemon):
    plan = daemon.propose(send())
    blocked = daemon.tighten(plan, {"kind": "max_people", "count": 0}, expect="blocked")
    daemon.tell(blocked, "rehearse", daemon.agent)
    by = {each["action"]: each["by"] for each in listed(daemon, "type=decision")["items"]}
    assert (by["plan.corrected"], by["plan.renewed"]) == ("alex", "assistant")


def test_the_command_follows_across_a_restart(daemon):
    environment = {"FORESHOW_URL": daemon.url, "FORESHOW_TOKEN": daemon.approver}
    command = [COMMAND, "activity", "--follow", "--json", "--after", "0"]
    daemon.halt()
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as following:
        try:
            actions = (json.loads(each)["action"] for each in following.stdout)
            assert "halt.started" in actions
            daemon.stop()
            assert b"Waiting, to go on after item" in following.stderr.readline()
            daemon.start(port=daemon.port).resume()
            assert next(actions) == "halt.ended"
        finally:
            following.kill()


@pytest.fixture
def hooked(configure, account, receiver, monkeypatch):
    monkeypatch.setenv("HOOK", "whsec_" + "a" * 32)

    def start(**channels):
        tables = (
            f'[notify.{name}]\nwebhook = "http://{receiver.host}/{name}"\nsecret = {{ env = "HOOK" }}\n{more}\n'
            for name, more in channels.items()
        )
        return configure("".join(tables), mail=account, other=account).start()

    return start


def test_a_receiver_that_is_down_for_a_minute_misses_nothing(hooked, receiver):
    daemon, receiver.is_down = hooked(siem='checkpoint_every = "1s"'), True
    waiting, _ = daemon.propose(send(subject="One")), daemon.run(send(subject="Two"))
    daemon.read("mail.search", subject="A private word")
    eventually(lambda: len(receiver.refused) > 2)
    daemon.stop()
    daemon.skew, receiver.is_down = timedelta(seconds=61), False
    every = {each["id"] for each in listed(daemon.start(), "")["items"] if each["action"] != "token.created"}
    eventually(lambda: {each["event"]["id"] for each in receiver.at("/siem") if "event" in each} >= every)
    eventually(
        lambda: any(each["type"] == "plan.waiting" and waiting["id"] in each["url"] for each in receiver.at("/siem"))
    )
    latest = daemon.call("GET", "/v1/log/checkpoint", daemon.approver).json["checkpoint"]
    eventually(lambda: latest in [each.get("checkpoint") for each in receiver.at("/siem")])
    for _, headers, body in receiver.posts:
        assert b"private word" not in body and Webhook("whsec_" + "a" * 32).verify(body, headers)
    assert receiver.refused[0] in [headers["webhook-id"] for _, headers, _ in receiver.posts]


def test_a_notification_goes_to_those_who_can_approve_and_again_before_the_end(hooked, receiver):
    daemon = hooked(kim='people = ["Kim"]', sam='people = ["Sam"]', lee='people = ["Lee"]')
    daemon.inner.access.create_token("Lee", "approver", ["other"])
    daemon.inner.access.create_token("Kim", "approver", life=timedelta(hours=25))
    daemon.set_policy('admins = ["alex"]\n[[require]]\nname = "Leads"\napprovers = ["Kim", "Lee"]')
    daemon.propose(send())
    eventually(lambda: receiver.at("/kim"))
    daemon.skew = timedelta(hours=23, minutes=30)
    eventually(lambda: len(receiver.at("/kim")) == 3)
    assert sorted(each["type"] for each in receiver.at("/kim")) == ["plan.expiring", "plan.waiting", "token.expiring"]
    assert receiver.at("/sam") == receiver.at("/lee") == []
