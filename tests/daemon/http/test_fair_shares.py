"""No agent can starve another, or keep a person from halting (guarantee 11)."""

import http.client
import json
import resource
import select
import socket
import threading
from contextlib import ExitStack, closing
from datetime import timedelta
from functools import partial

import pytest

from foreshow.daemon.http import connections, plan_routes, shares
from foreshow.daemon.lifecycle import quotas
from foreshow.daemon.lifecycle.changes import Changes
from foreshow.daemon.oversight.views import Views
from foreshow.daemon.store import repeats
from tests.support import eventually
from tests.support.daemon import codes, send


@pytest.fixture
def begin(configure):
    """Sends a request, and gives its connection without waiting for the answer."""
    with ExitStack() as stack:

        def start(method, path, token, body=None, **headers):
            connection = http.client.HTTPConnection("127.0.0.1", configure.daemon.port, timeout=60)
            stack.enter_context(closing(connection))
            connection.request(method, path, body, {"Authorization": f"Bearer {token}", **headers})
            return connection

        yield start


def polls(daemon):
    return sum(map(len, [*daemon.inner.changes._waiting.values()]))


def test_polls_past_the_quota_are_refused_and_end_with_their_clients(daemon, begin, monkeypatch):
    monkeypatch.setattr(shares, "REQUESTS", 3)
    plan = daemon.propose(send())
    waiting = [begin("GET", f"/v1/plans/{plan['id']}?wait=300", daemon.agent) for _ in range(3)]
    eventually(lambda: polls(daemon) == 3)
    refused = daemon.call("GET", "/v1/plans", daemon.token("Assistant", "agent"))
    assert (refused.status, refused.json["code"], refused.headers["Retry-After"]) == (429, "rate_limited", "1")
    daemon.propose(send(), token=daemon.token("other", "agent"))
    assert daemon.call("POST", "/v1/halt", daemon.agent).status == 200
    for each in waiting:
        each.close()
    eventually(lambda: polls(daemon) == 0)
    assert daemon.call("GET", "/v1/plans", daemon.agent).status == 200


def test_an_mcp_wait_ends_with_its_client(daemon, begin):
    params = {"name": "wait_for_plan", "arguments": {"plan_id": daemon.propose(send())["id"], "seconds": 300}}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    waiting = begin("POST", "/mcp", daemon.agent, body, **headers)
    eventually(lambda: polls(daemon) == 1)
    waiting.close()
    eventually(lambda: polls(daemon) == 0)


def test_a_busy_daemon_keeps_room_for_quiet_agents_and_then_for_people(daemon, begin, monkeypatch):
    for name, count in {"BUSY": 2, "WHEN_BUSY": 1, "FULL": 3}.items():
        monkeypatch.setattr(shares, name, count)
    second, third = daemon.token("second", "agent"), daemon.token("third", "agent")
    plan, theirs = daemon.propose(send()), daemon.propose(send(), token=second)

    def statuses():
        return [daemon.call("GET", "/v1/plans", each).status for each in (daemon.agent, third, daemon.approver)]

    for _ in range(2):
        begin("GET", f"/v1/plans/{plan['id']}?wait=300", daemon.agent)
    eventually(lambda: polls(daemon) == 2)
    assert statuses() == [503, 200, 200]
    begin("GET", f"/v1/plans/{theirs['id']}?wait=300", second)
    eventually(lambda: polls(daemon) == 3)
    assert statuses() == [503, 503, 200]


def test_slow_requests_take_only_their_callers_threads(daemon, begin, monkeypatch):
    gate, entered, listing = threading.Event(), [], Views.plans

    def slowly(self, caller, *more):
        if caller.name == "assistant":
            entered.append(caller)
            gate.wait(60)
        return listing(self, caller, *more)

    monkeypatch.setattr(Views, "plans", slowly)
    slow = [begin("GET", "/v1/plans", daemon.agent) for _ in range(40)]
    try:
        eventually(lambda: len(entered) == 4)
        daemon.propose(send(), token=daemon.token("other", "agent"))
        assert [daemon.call("GET", each, daemon.approver).status for each in ("/", "/readyz")] == [200, 200]
        assert (daemon.call("POST", "/v1/halt", daemon.agent).status, len(entered)) == (200, 4)
    finally:
        gate.set()
    assert {each.getresponse().status for each in slow} == {200}


def test_a_large_body_waits_for_the_agents_other_ones(daemon, begin, monkeypatch):
    monkeypatch.setattr(shares, "BYTES", 150_000)
    monkeypatch.setattr(shares, "PATIENCE", 0)
    reserved, reserve = threading.Event(), shares.Share.reserve

    async def noting(share, size):
        await reserve(share, size)
        reserved.set()

    monkeypatch.setattr(shares.Share, "reserve", noting)
    large = json.dumps({"steps": [send()]}).encode().ljust(100_000)
    first = begin("POST", "/v1/plans", daemon.agent, large[:-1], **{"Content-Length": str(len(large))})
    assert reserved.wait(30)
    assert daemon.call("POST", "/v1/plans", daemon.agent, large).status == 429
    daemon.propose(send())
    assert daemon.call("POST", "/v1/plans", daemon.token("other", "agent"), large).status == 201
    first.send(large[-1:])
    assert [first.getresponse().status, daemon.call("POST", "/v1/plans", daemon.agent, large).status] == [201, 201]


def test_idle_connections_make_room_and_polls_are_spared(daemon, begin, monkeypatch):
    monkeypatch.setattr(connections, "MOST", 4)
    plan = daemon.propose(send())
    waiting = begin("GET", f"/v1/plans/{plan['id']}?wait=300", daemon.agent)
    eventually(lambda: polls(daemon) == 1)
    with ExitStack() as stack:
        idle = [stack.enter_context(socket.create_connection(("127.0.0.1", daemon.port), 60)) for _ in range(6)]
        assert (daemon.tell(plan, "reject").status, idle[0].recv(1)) == (200, b"")
    assert json.load(waiting.getresponse())["status"] == "rejected"


def test_more_polls_than_descriptors_leave_room_to_run_and_halt(configure, account, begin):
    if resource.getrlimit(resource.RLIMIT_NOFILE)[0] < 2048:
        pytest.skip("The test itself needs more descriptors than the daemon has.")
    daemon = configure(mail=account).spawn()
    plan, other = daemon.propose(send()), daemon.propose(send(subject="Other"))
    resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, (1024, 1024))
    answered = select.poll()
    for _ in range(1100):
        answered.register(begin("GET", f"/v1/plans/{plan['id']}?wait=300", daemon.agent).sock, select.POLLIN)
    eventually(lambda: len(answered.poll(0)) == 1100 - shares.REQUESTS)
    daemon.approve(other)
    daemon.halt()
    assert [daemon.call("GET", each, daemon.approver).status for each in ("/", "/healthz")] == [200, 200]
    assert {json.loads(line)["level"] for line in (daemon.home / "stderr").read_text().splitlines()} == {"info"}


def test_the_poll_behind_notify_wakes_only_for_a_change():
    changes, states = Changes(), {"quiet": 1, "moved": 1}
    changes.poll(lambda _: dict(states))
    woken = []
    for each in states:
        changes.watch(each, partial(woken.append, each))
    changes.poll(lambda _: states | {"moved": 2})
    assert woken == ["moved"]


@pytest.mark.parametrize("store", ["sqlite", "postgres"])
def test_a_listing_finds_the_repeats_without_comparing_each_pair(daemon, monkeypatch):
    plans = [daemon.propose(send(subject=each)) for each in "aaabbc"]
    daemon.tell(plans[0], "reject")
    daemon.approve(plans[4])
    expected = [[], [], ["duplicate_effect"], ["duplicate_effect"], [], []]
    assert [codes(daemon.get(each)) for each in plans] == expected
    monkeypatch.delattr(repeats, "twins")
    assert [each["warning_codes"] for each in daemon.plans()[::-1]] == expected
    assert daemon.call("GET", "/v1/plans?limit=3", daemon.agent).json["items"][2]["warning_codes"] == expected[3]


@pytest.mark.parametrize("store", ["sqlite", "postgres"])
def test_among_many_repeats_only_a_few_are_read_and_the_one_that_ran_is_named_first(daemon, monkeypatch):
    plans, made, twin = [daemon.propose(send()) for _ in range(9)], [], repeats.Twin
    daemon.approve(plans[7])
    monkeypatch.setattr(repeats, "Twin", lambda *fields: made.append(fields) or twin(*fields))
    named = [each["about"][0] for each in daemon.get(plans[8])["rehearsal"]["warnings"]]
    assert named == [plans[each]["id"] for each in (7, 0, 1)]
    assert len({*made}) == 4


@pytest.mark.parametrize("store", ["sqlite", "postgres"])
def test_withdrawing_frees_no_storage_and_approving_does(daemon, monkeypatch):
    monkeypatch.setattr(quotas, "BYTES", 800_000)
    large = send(attachments=[{"name": "a.bin", "base64": "AAAA" * 50_000}])  # stored in the intent and in the body

    def post(key):
        return daemon.call("POST", "/v1/plans", daemon.agent, {"steps": [large]}, Idempotency_Key=key)

    first, second = post("first").json, post("second").json
    daemon.tell(first, "withdraw", daemon.agent)
    daemon.stop()
    daemon.start()
    refused = post("third")
    assert (refused.status, refused.json["code"], len(daemon.plans())) == (429, "rate_limited", 2)
    assert post("second").json["id"] == second["id"]
    daemon.propose(large, token=daemon.token("other", "agent"))
    daemon.approve(daemon.tighten(second, {"kind": "max_people", "count": 5}))
    assert post("third").status == 429  # the plan that was superseded still counts
    daemon.skew = timedelta(hours=25)
    daemon.approve(post("third").json)
    assert [post(each).status for each in ("fourth", "fifth", "sixth")] == [201, 201, 429]


def test_a_queued_plan_is_blocked_once_the_storage_is_used_up(daemon, monkeypatch):
    lifecycle = daemon.inner.lifecycle
    with monkeypatch.context() as queued:
        queued.setattr(lifecycle, "pick_up", lambda record: record.id)
        queued.setattr(plan_routes, "REHEARSAL_WAIT", 0)
        plan = daemon.propose(send(), expect="rehearsing")
        monkeypatch.setattr(quotas, "BYTES", 1000)
    assert daemon.becomes(plan, "blocked")["problems"][0]["code"] == "too_large"
