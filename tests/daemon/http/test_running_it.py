"""Metrics, logs, readiness and shutting down, on a real process."""

import json
import resource

from prometheus_client.parser import text_string_to_metric_families

from foreshow.contracts.base import limits
from tests.support import eventually
from tests.support.daemon import send
from tests.support.dovecot import PASSWORD


def test_a_shutdown_lets_a_send_finish_and_the_log_holds_no_words(configure, account, smtp):
    daemon = configure('public_url = "https://foreshow.example"', mail=account).spawn()
    daemon.run(send(subject="Private subject", text="Private body"))
    daemon.call(
        "GET", "/v1/plans", Authorization=f"Bearer {daemon.agent}\x01"
    )  # which aiohttp itself refuses, and logs
    families = text_string_to_metric_families(daemon.call("GET", "/metrics").body.decode())
    samples = {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}
    assert [
        samples["foreshow_plans", "completed"],
        samples["foreshow_request_seconds_count", "POST /v1/plans", "201"],
    ] == [1, 1]
    assert [daemon.call("GET", "/metrics", each, Host="foreshow.example").status for each in (None, daemon.agent)] == [
        401,
        200,
    ]
    assert [daemon.call("GET", each, Host="192.0.2.7:8443").status for each in ("/readyz", "/")] == [200, 403]

    smtp.after_data = "hang"
    daemon.begin(plan := daemon.propose(send()))
    eventually(lambda: smtp.deliveries[1:])
    daemon.process.terminate()
    eventually(lambda: daemon.call("GET", "/readyz").status == 503)
    smtp.release.set()
    assert daemon.process.wait() == 0
    log = (daemon.home / "stderr").read_text()
    own = [
        (each["message"], each["status"])
        for each in map(json.loads, log.splitlines())
        if each.get("plan") == plan["id"]
    ]
    assert own[-1] == ("receipt signed", "completed")
    assert [each for each in ("Private", "kim@", PASSWORD, daemon.agent, daemon.approver) if each in log] == []


def test_each_stated_limit_refuses_under_a_memory_cap(configure, account, smtp):
    daemon = configure(mail=account).spawn()
    plan, most = daemon.propose(send()), 700 << 20
    resource.prlimit(daemon.process.pid, resource.RLIMIT_DATA, (most, most))
    intents = {
        "levels deep": b"[" * 500_000,
        "values": b'{"steps": [' + b"{}," * 15_000_000 + b"{}]}",
        "1000": {"steps": [send()] * (limits.STEPS + 1)},
        "up to 100": {"steps": [send()], "clauses": [{"kind": "max_people", "count": n} for n in range(1, 102)]},
        "20 ": {"steps": [send()], "assertions": [{"account": "mail", "action": "mail.folders", "count": 1}] * 21},
    }
    answers = {said: daemon.call("POST", "/v1/plans", daemon.agent, body) for said, body in intents.items()}
    answers["2000"] = daemon.tell(plan, "corrections", text="x" * (limits.CORRECTION + 1))
    answers["48 MiB"] = daemon.call("POST", "/v1/plans", daemon.agent, Content_Length=str(limits.BODY_BYTES + 1))
    wrong = {
        said: e.json["detail"]
        for said, e in answers.items()
        if e.status not in (413, 422) or said not in e.json["detail"].replace(",", "")
    }
    assert (wrong, daemon.approve(plan)["status"]) == ({}, "completed")
