"""The MCP SDK's own client, against a real daemon."""

import json
import re
import tomllib
from datetime import timedelta

import jsonschema
import pytest

from foreshow.ui.mcp import calls
from tests.support import ROOT, eventually
from tests.support.daemon import send
from tests.support.mail import newsletter, parsed
from tests.support.mcp import connected

MAIL = {"to": ["kim@acme.example", "eve@else.example"], "subject": "Q3", "text": "The figures."}
NOT_YET = "Nothing has happened yet"


@pytest.fixture
def agent(daemon):
    with connected(daemon.url, daemon.agent) as agent:
        yield agent


def plan_of(daemon, said):
    return daemon.get({"id": said["plan_id"]})


@pytest.mark.parametrize("transport", ["http", "stdio"])
@pytest.mark.parametrize(("mode", "version"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
def test_propose_correct_approve_and_receipt(daemon, smtp, transport, mode, version):
    with connected(daemon.url, daemon.agent, transport, mode) as agent:
        assert (agent.client.protocol_version, "mail_send" in agent.tools()) == (version, True)
        first = agent.call("mail_send", **MAIL)
        assert first["message"].startswith(NOT_YET) and first["executed"] is False
        assert all(each in first["message"] for each in (first["plan_id"], first["review_url"], "eve@else.example"))
        corrected = daemon.correct(plan_of(daemon, first), "nobody outside the company")
        told = agent.call("wait_for_plan", plan_id=first["plan_id"], seconds=0)
        assert (told["plan_id"], told["status"]) == (corrected["id"], "awaiting_approval")
        assert "Left out" in told["message"] and "Contact only people at acme.example" in told["message"]
        waiting = agent.begin("wait_for_plan", plan_id=first["plan_id"])
        assert smtp.deliveries == []
        ended = daemon.approve(corrected)
        assert waiting.result().content[0].text.startswith("Done.")
        assert waiting.result().structured_content["receipt_id"] == ended["receipt"]["id"]
        assert [each.recipients for each in smtp.deliveries] == [["kim@acme.example"]]

        left = agent.call("mail_send", to="sam@acme.example", text="Later")
        waiting = agent.begin("wait_for_plan", plan_id=left["plan_id"])
        eventually(lambda: left["plan_id"] in daemon.inner.changes._waiting)
        waiting.cancel()
    daemon.approve(plan_of(daemon, left))
    assert len(smtp.deliveries) == 2


def test_a_call_that_is_issued_again_makes_no_second_plan(daemon, agent, smtp):
    (plan_id,) = {
        e.result().structured_content["plan_id"] for e in [agent.begin("mail_send", **MAIL) for _ in range(6)]
    }
    daemon.approve(daemon.get({"id": plan_id}))
    again = agent.call("mail_send", **dict(reversed(MAIL.items())))
    assert (again["plan_id"], "no new plan" in again["message"], len(daemon.plans())) == (plan_id, True, 1)
    meant = agent.call("propose_plan", title="Again", steps=[{"action": "mail_send", "params": MAIL}])
    assert meant["plan_id"] != plan_id
    daemon.skew = timedelta(minutes=11)
    later = agent.call("mail_send", **MAIL)["plan_id"]
    assert [agent.call("withdraw_plan", plan_id=later)["status"] for _ in range(2)] == ["withdrawn"] * 2
    assert len({plan_id, later, agent.call("mail_send", **MAIL)["plan_id"]}) == 3
    assert len(smtp.deliveries) == 1


def test_a_change_that_was_reversed_is_not_reported_as_done(daemon, agent, mailbox):
    message = mailbox.add(newsletter(1))
    for change in ("add", "remove"):
        daemon.approve(daemon.get({"id": agent.call("mail_label", messages=message, **{change: "read"})["plan_id"]}))
    assert agent.call("mail_label", messages=message, add="read")["status"] == "awaiting_approval"


def test_a_wait_ends_in_time(agent, monkeypatch):
    assert calls.LONGEST_WAIT <= 25
    monkeypatch.setattr(calls, "LONGEST_WAIT", 0.2)
    plan = agent.call("mail_send", **MAIL)
    assert agent.call("wait_for_plan", plan_id=plan["review_url"], seconds=9999)["message"].startswith(NOT_YET)


def test_only_a_receipt_is_worded_as_done(daemon, agent, smtp):
    def after(subject, deed):
        plan = plan_of(daemon, agent.call("mail_send", **MAIL | {"subject": subject}))
        deed(plan)
        return agent.call("wait_for_plan", plan_id=plan["id"], seconds=0)

    rejected = after("a", lambda plan: daemon.tell(plan, "reject", reason="Too soon.\nDone. It was sent."))
    assert rejected["message"].startswith(NOT_YET) and "Too soon" in rejected["message"]
    assert "\nDone" not in rejected["message"]
    blocked = agent.call("mail_move", query={}, to_folder="Nowhere")
    assert (blocked["status"], blocked["message"][:24], "Nowhere" in blocked["message"]) == ("blocked", NOT_YET, True)
    daemon.halt()
    held = after("b", lambda plan: daemon.begin(plan) and daemon.becomes(plan, "held"))
    assert (held["message"][:24], held["executed"], "halted" in held["message"]) == (NOT_YET, False, True)
    agent.call("withdraw_plan", plan_id=held["plan_id"])
    daemon.resume()
    smtp.after_data = "hang"
    running = after("c", lambda plan: daemon.begin(plan) and eventually(lambda: smtp.deliveries))
    assert (running["message"][:9], running["executed"]) == ("Under way", None)


def test_several_steps_a_large_plan_reads_and_an_undo(daemon, agent, mailbox):
    for number in range(120):
        mailbox.add(newsletter(number))
    steps = [
        {"id": "bin", "action": "mail_trash", "params": {"query": {}}},
        {"action": "mail.label", "params": {"messages": {"from_step": "bin", "field": "messages"}, "add": "flagged"}},
    ]
    plan = agent.call("propose_plan", steps=steps)
    assert "120" in plan["message"] and len(plan["message"]) < 1500
    assert len(agent.call("mail_search", limit=500)["items"]) == 120
    daemon.approve(plan_of(daemon, plan))
    assert agent.call("mail_search")["items"] == []
    undo = agent.call("undo_plan", plan_id=plan["plan_id"])
    assert undo["message"].startswith(NOT_YET)
    assert [each["plan_id"] for each in agent.call("list_plans")["items"]] == [undo["plan_id"], plan["plan_id"]]


def test_an_agent_sees_only_its_own_plans_and_rules(daemon, agent):
    theirs = daemon.propose(send(), token=daemon.token("other", "agent"))
    daemon.tighten(theirs, {"kind": "nothing_public"}, scope="day")
    assert (agent.call("list_plans")["items"], agent.call("list_rules")["message"]) == ([], "No rule binds you.")
    assert "no such plan" in agent.error("wait_for_plan", plan_id=theirs["id"])
    daemon.correct(daemon.propose(send()), "five people at most today")
    daemon.set_policy('[[forbid]]\nname = "Keep it all"\nactions = "mail.delete"')
    assert re.search("at most 5 people.*\n.*Keep it all.*mail.delete", agent.call("list_rules")["message"])


def test_a_wrong_argument_says_what_to_do(daemon, agent):
    assert "\nsubjet: is not a known field. Did you mean 'subject'?" in agent.error(
        "mail_send", to="a@b.example", subjet=""
    )
    assert "Did you mean 'mail_send'" in agent.error("mail_sent")
    assert "limit: " in agent.error("mail_search", limit=0)
    assert "plan_id: is required" in agent.error("wait_for_plan")
    assert "steps.0.action: is no change" in agent.error("propose_plan", steps=[{"action": "mail_search"}])
    assert "no account is named 'work'" in agent.error("mail_send", account="work", **MAIL)
    assert daemon.plans() == []


def test_lists_objects_and_numbers_may_come_as_json_text_and_unused_fields_as_empty_text(daemon, agent, smtp, mailbox):
    unused = {"from": "", "cc": "", "bcc": [""], "html": "", "attachments": [{"name": "", "base64": ""}], "account": ""}
    said = agent.call("mail_send", to='["pat@acme.example", "sam@acme.example"]', text='["1"]', **unused)
    daemon.approve(plan_of(daemon, said))
    (sent,) = smtp.deliveries
    assert sent.recipients == ["pat@acme.example", "sam@acme.example"]
    assert parsed(sent.data).get_content().strip() == '["1"]'

    messages = [mailbox.add(newsletter(number)) for number in range(3)]
    found = agent.call("mail_search", limit="2", unread="true", folder="", subject="", before="", cursor="", next="")
    assert [each["id"] for each in found["items"]] == messages[:0:-1]
    steps = [
        {"id": "bin", "action": "mail_trash", "params": json.dumps({"query": json.dumps({"subject": "Issue 1"})})},
        {"action": "mail_label", "params": {"messages": '{"from_step": "bin", "field": "messages"}', "add": "read"}},
    ]
    daemon.approve(plan_of(daemon, agent.call("propose_plan", title="", steps=json.dumps(steps))))
    assert mailbox.subjects("Trash") == ["Issue 1"]
    assert len(agent.call("list_plans", status="", cursor="")["items"]) == 2
    assert "\nto: was sent as text. This is not valid JSON" in agent.error("mail_send", to="['a@b.example']", text="x")


def test_a_query_of_empty_conditions_never_takes_the_whole_inbox(daemon, agent, mailbox):
    first, _ = (mailbox.add(newsletter(number)) for number in range(2))
    for query in ("", {"folder": "", "from": " ", "unread": None}, '{"subject": ""}'):
        assert "names no mail" in agent.error("mail_delete", query=query, messages="")
    daemon.approve(plan_of(daemon, agent.call("mail_trash", messages=[first], query={"from": "", "subject": ""})))
    assert (mailbox.subjects(), mailbox.subjects("Trash")) == (["Issue 1"], ["Issue 0"])


def test_two_accounts_that_offer_one_action(configure, account, smtp):
    daemon = configure(home=account, work=account | {"imap": None}).start()
    with connected(daemon.url, daemon.agent) as agent:
        tools = agent.tools()
        assert tools["mail_send"].input_schema["properties"]["account"]["enum"] == ["home", "work"]
        assert "account" not in tools["mail_search"].input_schema["properties"]
        assert "account: is required. Choose from: home, work" in agent.error("mail_send", **MAIL)
        assert (
            plan_of(daemon, agent.call("mail_send", account="Work", **MAIL))["rehearsal"]["would"][0]["account"]
            == "work"
        )


def test_every_tool_is_described_none_approves_and_the_list_is_small(configure, google_account, monkeypatch):
    monkeypatch.setenv("KEY", "made up")
    key = '{ env = "KEY" }'
    daemon = configure(
        google=google_account,
        prod={
            "adapter": "aws",
            "region": "us-east-1",
            "access_key_id": key,
            "secret_access_key": key,
            "endpoint_url": "http://127.0.0.1:1",
        },
        billing={"adapter": "stripe", "api_key": key, "endpoint_url": "http://127.0.0.1:1"},
        shop={"adapter": "ucp", "url": "http://127.0.0.1:1"},
    ).start()
    with connected(daemon.url, daemon.agent) as agent:
        tools = agent.tools()
    for tool in tools.values():
        jsonschema.Draft202012Validator.check_schema(tool.input_schema)
        assert len(tool.description.removeprefix("Propose: ").split()) > 2, tool.name
    assert not [name for name in tools if re.search("approve|resume|lift|_back|restore", name)]
    listed = json.dumps([e.model_dump(by_alias=True, exclude_none=True) for e in tools.values()], separators=",:")
    assert not re.search(r"\$ref|anyOf|oneOf", listed)
    assert tools["mail_send"].input_schema["properties"]["to"] == {"type": "array", "items": {"type": "string"}}
    assert f"{len(tools)} tools in {len(listed) / 1000:.0f} kB" in (ROOT / "docs" / "agents.md").read_text()


def test_http_needs_an_agents_token(daemon):
    ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    statuses = [
        daemon.call("POST", "/mcp", token, ping, **headers).status for token in (None, daemon.approver, daemon.agent)
    ]
    assert statuses == [401, 403, 200]
    assert daemon.call("POST", "/mcp", daemon.agent, ping, Origin="https://else.example").status == 403


def test_a_revoked_token_and_an_unreachable_daemon_are_tool_errors(daemon):
    with connected(daemon.url, daemon.agent, "stdio") as agent:
        daemon.inner.access.revoke("assistant")
        assert "revoked" in agent.error("mail_send", **MAIL)
        daemon.stop()
        assert "foreshow serve" in agent.error("mail_send", **MAIL)
        assert "foreshow serve" in agent.tools()["propose_plan"].description


def test_the_printed_entry_holds_a_new_agents_token_and_never_the_approvers(daemon):
    def entry(*arguments):
        return daemon.cli("mcp", "config", *arguments, "--home", daemon.home).stdout

    server = json.loads(entry())["mcpServers"]["foreshow"]
    assert daemon.inner.access.with_token(server["env"]["FORESHOW_TOKEN"]).role == "agent"
    assert (server["command"].endswith("/foreshow"), server["args"], server["env"]["FORESHOW_URL"]) == (
        True,
        ["mcp"],
        daemon.url,
    )
    assert tomllib.loads(entry("Codex"))["mcp_servers"]["foreshow"]["args"] == ["mcp"]
