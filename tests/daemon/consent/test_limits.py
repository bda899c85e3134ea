"""An agent that is limited to some accounts or to reading, or is cut off."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from foreshow.contracts.plan.grant import Grant
from tests.support import eventually
from tests.support.command import cli
from tests.support.daemon import send, statements, step
from tests.support.mcp import connected

SEARCH = step("mail.search", "private")


@pytest.fixture
def daemon(configure, account):
    return configure(mail=account, private=account).start()


def private(**params):
    return send(**params) | {"account": "private"}


def limit(daemon, name="assistant", token=None, **limits):
    return daemon.call("POST", f"/v1/agents/{name}/limit", token or daemon.approver, limits)


def schedule(daemon, mail):
    plan = daemon.propose(mail, not_before=(datetime.now(UTC) + timedelta(hours=1)).isoformat())
    assert daemon.begin(plan).json["status"] == "held"
    return plan


def create(daemon, *arguments):
    return cli("token", "create", *arguments, "--home", daemon.home)


@pytest.mark.parametrize(
    ("new", "old", "is_within"),
    [
        (Grant(), Grant(), True),
        (Grant(accounts=("a",), read_only=True), Grant(), True),
        (Grant(accounts=("A",)), Grant(accounts=("a", "b")), True),
        (Grant(), Grant(accounts=("a",)), False),
        (Grant(accounts=("b",), read_only=True), Grant(accounts=("a",)), False),
        (Grant(accounts=("a",)), Grant(read_only=True), False),
    ],
)
def test_what_counts_as_narrower(new, old, is_within):
    assert new.is_within(old) is is_within


def test_a_closed_account_is_refused_like_one_that_is_not_there(daemon):
    assert limit(daemon, accounts=["MAIL"]).json["agent"]["grant"]["accounts"] == ["mail"]
    answers = [
        daemon.offer(send(), private()),
        daemon.offer(send() | {"account": "privat"}),
        daemon.offer(send(), assertions=[SEARCH | {"count": 0}]),
        *(daemon.ask("mail.search", account=each) for each in ("private", "PRIVATE", "privat")),
    ]
    assert {(each.status, each.json["detail"]) for each in answers} == {(403, answers[0].json["detail"])}
    assert "only the account mail" in answers[0].json["detail"] and b"privat" not in answers[0].body
    assert (daemon.plans(), daemon.read("mail.search")) == ([], [])
    daemon.run(send())
    assert "Did you mean" in limit(daemon, accounts=["privat"]).json["detail"]
    assert [limit(daemon, accounts=[]).status, limit(daemon, "alex", read_only=True).status] == [422, 404]
    assert limit(daemon, token=daemon.agent, accounts=None).status == 403


def test_narrowing_withdraws_what_is_outside_and_hides_its_details(daemon, smtp):
    ran = daemon.run(private(subject="Ran"))
    waiting, later = daemon.propose(send(subject="Both"), private()), schedule(daemon, private(subject="Later"))
    kept = daemon.propose(send(subject="Kept"))
    assert limit(daemon, accounts=["mail"]).json["withdrawn"] == [later["id"], waiting["id"]]
    daemon.skew = timedelta(hours=1, seconds=5)
    daemon.inner.lifecycle.release_due()
    daemon.skew = timedelta()
    assert [daemon.get(each)["status"] for each in (waiting, later)] == ["withdrawn"] * 2
    assert len(smtp.deliveries) == 1

    body = ran["rehearsal"]["planned"][0]["contents"][0]["body"]
    paths = [f"plans/{ran['id']}{end}" for end in ("", "/document", f"/bodies/{body}")]
    for path in (*paths, f"receipts/{ran['receipt']['id']}"):
        assert [daemon.call("GET", f"/v1/{path}", e).status for e in (daemon.agent, daemon.approver)] == [403, 200]
    assert daemon.tell(ran, "undo", daemon.agent).status == 403
    seen = daemon.call("GET", f"/v1/plans/{later['id']}", daemon.agent).json
    assert (seen["status"], seen["rehearsal"], "limits" in seen["reason"]) == ("withdrawn", None, True)
    listed = daemon.call("GET", "/v1/plans", daemon.agent).body.decode()
    assert [word in listed for word in ("Kept", "Ran", "Later", "private")] == [True, False, False, False]
    assert statements(daemon)[-1]["predicate"]["details"]["accounts"] == ["mail"]
    assert kept["id"] not in limit(daemon, accounts=["mail"]).json["withdrawn"]


def test_a_reader_cannot_propose_rehearse_or_undo_but_a_person_can_undo(daemon, mailbox):
    made = daemon.run(step("mail.draft", to="kim@acme.example", text="Hello"))
    old = daemon.propose(send())
    daemon.skew = timedelta(days=30)
    daemon.becomes(old, "expired")
    limit(daemon, read_only=True)
    refused = [
        daemon.offer(send()),
        daemon.tell(old, "rehearse", daemon.agent),
        daemon.tell(made, "undo", daemon.agent),
    ]
    assert [(each.status, "cannot propose" in each.json["detail"]) for each in refused] == [(403, True)] * 3
    assert daemon.ask("mail.search").status == 200
    assert [each["code"] for each in daemon.tell(old, "rehearse").json["problems"]] == ["not_granted"]
    undo = daemon.undo(made)
    assert daemon.call("POST", "/v1/agents/assistant/cut-off", daemon.approver).json["withdrawn"] == []
    daemon.approve(undo)


@pytest.mark.parametrize("store", ["sqlite", "postgres"])
@pytest.mark.parametrize("how", ["api", "revoke"])
def test_cutting_off_revokes_withdraws_and_ends_long_polls(daemon, smtp, how):
    second, other = daemon.token("Assistant", "agent"), daemon.token("other", "agent")
    first, later = daemon.propose(send()), schedule(daemon, send(subject="Later"))
    follower = daemon.propose(send(subject="Then"), after=[first["id"]])
    theirs = daemon.offer(send(subject="Theirs"), token=other).json
    with ThreadPoolExecutor() as pool:
        poll = pool.submit(daemon.call, "GET", f"/v1/plans/{first['id']}?wait=100", second)
        eventually(lambda: first["id"] in daemon.inner.changes._waiting)
        if how == "api":
            assert "3 plans were withdrawn" in daemon.cli("agent", "cut-off", "ASSISTANT").stdout
        else:
            one, two = (each.id for each in daemon.inner.access.tokens() if each.name == "assistant")
            assert "no token left" not in cli("token", "revoke", two, "--home", daemon.home).stdout
            assert (poll.result().status, daemon.get(first)["status"]) == (401, "awaiting_approval")
            assert "no token left" in cli("token", "revoke", one, "--home", daemon.home).stdout
        assert poll.result().status == 401
    assert [daemon.get(each)["status"] for each in (first, later, follower)] == ["withdrawn"] * 3
    assert [daemon.ask("mail.search").status, daemon.begin(first).status, smtp.senders] == [401, 409, []]
    daemon.approve(theirs)
    assert "assistant is cut off" in daemon.cli("agent", "list").stdout
    assert daemon.offer(send(), token=daemon.token("assistant", "agent")).json["status"] == "awaiting_approval"


def test_a_running_plan_stops_before_its_next_step(daemon, smtp):
    plan = daemon.propose(send(), send("sam@acme.example"))
    smtp.after_data = "hang"
    daemon.begin(plan)
    eventually(lambda: smtp.deliveries)
    daemon.call("POST", "/v1/agents/assistant/cut-off", daemon.approver)
    smtp.release.set()
    assert [each["outcome"] for each in daemon.get(plan, 60)["receipt"]["steps"]] == ["done", "not_run"]
    assert len(smtp.deliveries) == 1


def test_a_plan_that_is_held_part_way_ends_with_a_receipt(configure, account, smtp):
    daemon = configure(mail=account | {"imap": None}).start()  # with no copy to file, a step is one request
    plan = daemon.propose(send(), send("sam@acme.example"))
    smtp.after_data = "hang"
    daemon.begin(plan)
    eventually(lambda: smtp.deliveries)
    daemon.halt()
    smtp.release.set()
    daemon.becomes(plan, "held")
    limit(daemon, read_only=True)
    assert [each["outcome"] for each in daemon.get(plan, 60)["receipt"]["steps"]] == ["done", "not_run"]
    assert len(smtp.deliveries) == 1


def test_an_assertion_is_not_read_again_from_an_account_that_has_been_closed(daemon, smtp):
    plan = daemon.propose(send(), assertions=[SEARCH | {"count": 0}])
    limit(daemon, accounts=["mail"])
    daemon.approve(plan, "stale")
    assert smtp.senders == []


def test_a_new_token_says_its_reach_and_never_widens_it(daemon):
    assert "every account (now mail, private), and can propose" in create(daemon, "free", "--role", "agent").stderr
    first = create(daemon, "bot", "--role", "agent", "--account", "Mail", "--read-only")
    assert "only the account mail, and cannot propose" in first.stderr
    assert daemon.inner.access.with_token(first.stdout.removesuffix("\n")).name == "bot"
    cli("token", "revoke", "bot", "--home", daemon.home)
    second = cli("mcp", "config", "--agent", "BOT", "--home", daemon.home)
    token = json.loads(second.stdout)["mcpServers"]["foreshow"]["env"]["FORESHOW_TOKEN"]
    assert "only the account mail, and cannot propose" in second.stderr
    assert [daemon.call("POST", "/v1/reads", token, SEARCH).status, daemon.offer(send(), token=token).status] == [
        403
    ] * 2
    for arguments, said in [
        (("bot", "--role", "agent", "--account", "private"), "does not widen"),
        (("new", "--role", "agent", "--account", "privat"), "Did you mean"),
        (("kim", "--role", "approver", "--read-only"), "Only an agent"),
    ]:
        refused = create(daemon, *arguments)
        assert (refused.returncode, refused.stdout, said in refused.stderr) == (1, "", True)
    assert "earlier tokens too" in create(daemon, "assistant", "--role", "agent", "--account", "mail").stderr
    assert daemon.ask("mail.search", account="private").status == 403


def test_only_widening_needs_a_required_passkey(daemon):
    assert "only the account mail" in daemon.cli("agent", "limit", "assistant", "--account", "mail").stdout
    assert "every account, and can" in daemon.cli("agent", "limit", "assistant", "--all-accounts").stdout
    daemon.set_policy("require_passkey = true")
    assert limit(daemon, read_only=True).status == limit(daemon, accounts=["mail"]).status == 200
    for wider in ({"read_only": False}, {"accounts": None}, {"accounts": ["private"]}):
        assert limit(daemon, **wider).json["code"] == "passkey_required"
    after = daemon.call("POST", "/v1/agents/assistant/cut-off", daemon.approver).json["agent"]
    assert (after["grant"], after["tokens"]) == ({"accounts": ["mail"], "read_only": True, "cut_off": True}, 0)


def test_the_tools_and_rules_over_mcp_name_no_closed_account(daemon):
    daemon.set_policy('[[forbid]]\nname = "No sums"\naccounts = ["mail", "private"]\neffects = ["money"]')
    with connected(daemon.url, daemon.agent) as agent:
        assert agent.tools()["mail_send"].input_schema["properties"]["account"]["enum"] == ["mail", "private"]
        limit(daemon, accounts=["mail"])
        assert "account" not in agent.tools()["mail_send"].input_schema["properties"]
        rules = agent.call("list_rules")["message"]
        assert "No sums" in rules and "private" not in rules
        assert "only the account mail" in agent.error("mail_search", account="private")
        assert agent.call("mail_send", to="kim@acme.example", text="Hello")["status"] == "awaiting_approval"
        limit(daemon, read_only=True)
        assert all(each.annotations.read_only_hint for each in agent.tools().values())
        assert agent.call("mail_search")["items"] == []
        assert "cannot propose" in agent.error("mail_send", to="kim@acme.example", text="Again")
