import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import jsonschema
import pytest
from openapi_spec_validator import validate

from foreshow.contracts.base import limits
from foreshow.daemon.http import plan_routes
from foreshow.daemon.http.routing import ROUTES
from tests.support import eventually
from tests.support.daemon import codes, outcomes, send, step
from tests.support.mail import Smtp, letter, parsed
from tests.support.notes import Note


class TestWhoMayDoWhat:
    def test_every_route_needs_a_token_of_its_role(self, daemon):
        for route in ROUTES:
            path = route.path.format(id="x", digest="y", name="z")
            assert [daemon.call(route.method, path, token).status for token in (None, "fs_wrong")] == [401, 401]
            if route.role:
                other = daemon.approver if route.role == "agent" else daemon.agent
                assert daemon.call(route.method, path, other).json["code"] == "forbidden"
        assert daemon.call("GET", "/healthz").status == 200

    def test_an_agent_can_never_approve(self, daemon, smtp):
        plan = daemon.propose(send())
        assert daemon.begin(plan, daemon.agent).status == 403
        assert daemon.call("GET", f"/plans/{plan['id']}", daemon.agent).status == 401
        assert (daemon.get(plan)["status"], smtp.senders) == ("awaiting_approval", [])

    def test_an_agent_sees_only_its_own_plans(self, daemon):
        other, ended = daemon.token("other", "agent"), daemon.run(send())
        body = ended["rehearsal"]["planned"][0]["requests"][0]["body"]
        base = f"/v1/plans/{ended['id']}"
        paths = [
            base,
            f"{base}?wait=1",
            f"{base}/document",
            f"{base}/bodies/{body}",
            f"/v1/receipts/{ended['receipt']['id']}",
        ]
        assert {daemon.call("GET", path, other).status for path in paths} == {404}
        assert {daemon.call("GET", path, daemon.token(" ASSISTANT ", "agent")).status for path in paths} == {200}
        assert {daemon.tell(ended, verb, other).status for verb in ("withdraw", "rehearse")} == {404}
        assert daemon.call("GET", "/v1/plans", other).json == {"items": [], "next": None}
        twin = daemon.propose(send(), token=other)
        assert (codes(twin), ended["id"] in json.dumps(twin)) == (["duplicate_effect"], False)

    @pytest.mark.parametrize(
        "headers",
        [
            {"Host": "evil.example"},
            {"Host": "localhost.evil.example:80"},
            {"Origin": "https://evil.example"},
            {"Origin": "http://127.0.0.1:1"},
            {"Origin": "null"},
        ],
    )
    def test_other_sites_are_kept_out(self, daemon, headers):
        assert daemon.call("POST", "/v1/plans", daemon.agent, {"steps": [send()]}, **headers).status == 403
        assert daemon.plans() == []


class TestPlans:
    def test_steps_run_in_order_across_accounts(self, configure, account, servers, smtp):
        second = Smtp()
        other = {"adapter": "mail", "address": "bot@acme.example", "smtp": f"smtp://127.0.0.1:{servers.smtp(second)}"}
        daemon = configure(mail=account, Bot=other).start()
        note = step(" Mail.Send ", "BOT", to={"from_step": "step1", "field": "recipients"})
        note["params"]["text"] = {"from_step": "step1", "field": "message_id"}
        assert outcomes(daemon.run(send(), note)) == ["done", "done"]
        assert parsed(second.deliveries[0].data).get_content().strip() == parsed(smtp.deliveries[0].data)["Message-ID"]
        assert "Choose from: mail.send." in daemon.offer(step("mail.trash", "Bot", query={})).json["detail"]
        unknown = send(text={"from_step": "step1", "field": "subjet"})
        assert "Did you mean 'subject'" in daemon.problem(send(), unknown)["message"]

    @pytest.mark.parametrize(("verb", "status"), [("reject", "rejected"), ("withdraw", "withdrawn")])
    def test_an_ended_plan_never_runs(self, daemon, smtp, verb, status):
        plan = daemon.propose(send())
        with ThreadPoolExecutor() as pool:
            waiting = pool.submit(daemon.get, plan, 100)
            daemon.tell(plan, "reject", reason="No") if verb == "reject" else daemon.tell(plan, verb, daemon.agent)
            assert (waiting.result(30)["status"], waiting.result()["final"]) == (status, True)
        assert [daemon.begin(plan).status, daemon.tell(plan, "rehearse").status] == [409, 409]
        assert (daemon.plans()[0]["reason"], smtp.senders) == ("No" if verb == "reject" else None, [])

    def test_a_long_poll_ends_at_expiry(self, daemon):
        plan = daemon.propose(send())
        assert daemon.get(plan, wait=0.05)["final"] is False
        with ThreadPoolExecutor() as pool:
            waiting = pool.submit(daemon.get, plan, 100)
            eventually(lambda: daemon.inner.changes._waiting)
            daemon.skew = timedelta(days=2)
            assert waiting.result(30)["status"] == "expired"

    def test_a_slow_rehearsal_reports_progress_and_outlives_a_restart(self, with_adapter, monkeypatch):
        gates = [threading.Event()]

        class Slow(Note):
            def observe(self, params, earlier, wire):
                if gates:
                    gates.pop().wait(20)
                return super().observe(params, earlier, wire)

        monkeypatch.setattr(plan_routes, "REHEARSAL_WAIT", 0.2)
        daemon = with_adapter(Slow())
        plan = daemon.propose(step("note.send", "notes"), expect="rehearsing")
        assert eventually(lambda: daemon.get(plan)["progress"]) == "Rehearsing step 1 of 1: note.send"
        assert daemon.tell(plan, "approve", digest="").status == 409
        daemon.stop()
        daemon.start()
        eventually(lambda: daemon.get(plan)["status"] == "awaiting_approval")

    def test_a_hanging_send_holds_up_no_other_plan(self, daemon, smtp):
        stuck, smtp.after_data = daemon.propose(send()), "hang"
        daemon.begin(stuck)
        eventually(lambda: smtp.deliveries)
        smtp.after_data = None
        daemon.run(send(subject="Other"))
        assert (daemon.get(stuck)["status"], daemon.tell(stuck, "withdraw", daemon.agent).status) == ("executing", 409)
        smtp.release.set()

    def test_a_dead_server_at_execution_fails_with_nothing_sent(self, daemon, relay, smtp):
        plan, relay.down = daemon.propose(send()), True
        assert (daemon.approve(plan, "failed")["receipt"]["steps"][0]["mode"], smtp.senders) == (None, [])
        relay.down, smtp.refuse = False, {"kim@acme.example"}
        refused = daemon.approve(daemon.tell(plan, "rehearse").json, "failed")
        assert daemon.tell(refused, "rehearse").status == 409

    def test_a_listing_leaves_out_no_harm(self, daemon, mailbox):
        daemon.propose(send(), step("mail.delete", messages=[mailbox.add(letter()) for _ in range(2)]))
        expected = "Permanently deletes 2 of the 2 messages in INBOX."
        assert daemon.plans()[0]["headline"] == f"Sends “Q3” to kim@acme.example. {expected}"

    def test_an_idempotency_key_gives_one_plan(self, daemon):
        def post(intent, token=daemon.agent):
            return daemon.call("POST", "/v1/plans", token, {"steps": [intent]}, Idempotency_Key="k")

        with ThreadPoolExecutor(8) as pool:
            assert len({answer.json["id"] for answer in pool.map(post, [send()] * 8)}) == 1
        assert post(send(subject="Other")).json["code"] == "idempotency_conflict"
        assert post(send(), daemon.token("other", "agent")).status == 201
        assert len(daemon.plans()) == 2

    def test_listing_is_paged(self, daemon):
        ids = [daemon.propose(send(subject=str(number)))["id"] for number in range(3)]
        first = daemon.call("GET", "/v1/plans?limit=2", daemon.agent).json
        rest = daemon.call("GET", f"/v1/plans?limit=2&cursor={first['next']}", daemon.agent).json
        assert ([each["id"] for each in first["items"] + rest["items"]], rest["next"]) == (ids[::-1], None)

    @pytest.mark.parametrize("imap_server", ["dovecot"])
    def test_a_burst_stays_within_the_servers_connection_limit(self, daemon, smtp):
        with ThreadPoolExecutor(40) as pool:
            list(pool.map(lambda number: daemon.run(send(subject=str(number))), range(40)))
        assert len({each.data for each in smtp.deliveries}) == len(smtp.deliveries) == 40


class TestRepeats:
    def test_a_waiting_or_recent_plan_is_repeated(self, daemon):
        first = daemon.propose(send(cc="sam@acme.example"))
        retry = daemon.propose(send(["Sam <SAM@acme.example>", "kim@acme.example"], "q3", "Reworded"), title="Again")
        assert (codes(first), codes(retry)) == ([], ["duplicate_effect"])
        assert retry["rehearsal"]["warnings"][0]["about"] == [first["id"]]
        daemon.approve(retry)
        assert codes(daemon.get(first)) == ["duplicate_effect"]
        daemon.tell(first, "reject")
        assert "already sent" in daemon.propose(send(cc="sam@acme.example"))["rehearsal"]["warnings"][0]["message"]
        daemon.skew = timedelta(hours=25)
        assert codes(daemon.propose(send(cc="sam@acme.example"))) == []

    def test_the_warning_follows_the_other_plan(self, daemon, smtp):
        rejected, lost, last = (daemon.propose(send()) for _ in range(3))
        daemon.tell(rejected, "reject")
        assert codes(daemon.get(lost)) == []
        smtp.after_data = "drop"
        daemon.approve(lost, "unknown")
        assert "may have happened" in daemon.get(last)["rehearsal"]["warnings"][0]["message"]
        daemon.tell(lost, "resolve", outcome="failed")
        assert codes(daemon.get(last)) == []

    def test_what_is_no_repeat(self, daemon):
        daemon.tell(daemon.propose(send()), "reject")
        for different in (send(), send(subject="Q4"), send([], bcc="a@acme.example"), send([], bcc="b@acme.example")):
            assert codes(daemon.propose(different)) == []

    def test_repeats_within_a_plan_and_of_a_clean_up(self, daemon, mailbox):
        assert codes(daemon.propose(send(), send())) == ["duplicate_effect"]
        message = mailbox.add(letter("x@else.example"))
        assert codes(daemon.propose(step("mail.trash", messages=[message]))) == []
        assert codes(daemon.propose(step("mail.trash", query={}))) == ["duplicate_effect", "races_with_plan"]

    def test_of_racing_twins_only_one_is_the_first(self, daemon):
        with ThreadPoolExecutor(4) as pool:
            plans = [*pool.map(daemon.propose, [send()] * 4)]
        # The first to be proposed may be the last to be rehearsed, so they are judged once all four wait.
        assert sorted(len(codes(daemon.get(each))) for each in plans) == [0, 1, 1, 1]


def nested(depth):
    return b'{"steps":[{"account":"mail","action":"mail.send","params":{"to":' + b"[" * depth + b"]" * depth + b"}}]}"


BAD_INTENTS = [
    (b"", "steps: is required"),
    (b"{", "not valid JSON"),
    (b"[]", "should be an object"),
    (b'{"steps": [], "steps": []}', "appears twice"),
    (b'{"title": NaN}', "NaN is not"),
    (b'{"title": "\\ud800"}', "surrogate"),
    (b'{"title": "\xe9"}', "not UTF-8"),
    (b'{"title": ' + b"9" * 5000 + b"}", "not valid JSON"),
    (nested(limits.JSON_DEPTH), "nested more than"),
    (nested(200_000), "nested more than"),
    ({"steps": []}, "steps: has 0 steps"),
    ({"steps": [send()] * (limits.STEPS + 1)}, "from 1 to 1,000"),
    ({"steps": [send(id="a"), send(id="a")]}, "two steps have the id"),
    ({"steps": [send()], "not_after": "2020-01-01T00:00:00Z"}, "not_after: has passed"),
    ({"steps": [send()], "not_after": "2999-01-01T00:00:00"}, "not_after: should have timezone"),
    ({"steps": [send(account="mial")]}, "steps.0.account: no account is named 'mial' in foreshow.toml. Did you mean"),
    ({"steps": [step("mail.sned")]}, "Did you mean 'mail.send'"),
    ({"steps": [step("mail.search")]}, "is a read"),
    ({"steps": [send(subjct="x")]}, "steps.0.params.subjct: is not a known field. Did you mean 'subject'"),
    ({"steps": [send(to=[])]}, "names no recipient"),
    ({"steps": [send(to=[7])]}, "steps.0.params.to: should be an address"),
    ({"steps": [send(cc="boss@acme.example <eve@else.example>")]}, "steps.0.params.cc: 'boss@"),
    ({"steps": [send(to=["a@acme.example"] * 1001)]}, "over 1,000 addresses"),
    ({"steps": [send(subject="Hi\r\nBcc: eve@else.example")]}, "subject: holds a line break"),
    ({"steps": [send(attachments=[{"path": "notes.txt"}])]}, "attachments.0.path: is not a known field"),
    ({"steps": [send(attachments=[{"name": "../a", "base64": ""}])]}, "not a path"),
    ({"steps": [send(attachments=[{"name": "a", "base64": "no!"}])]}, "attachments.0.base64: is not base64"),
    ({"steps": [send(text={"from_step": "step1", "field": "subject"})]}, "no earlier step"),
    ({"steps": [send(), send(text={"from_step": "step1"})]}, "is exactly"),
    ({"steps": [send(), send("kim", text={"from_step": "step1", "field": "subject"})]}, "steps.1.params.to"),
    ({"steps": [step("mail.delete")]}, "names no mail"),
    ({"steps": [step("mail.delete", messages=["1:*"])]}, "is not a message's id"),
    ({"steps": [step("mail.delete", messages=["INBOX/1/1"], query={})]}, "Give one"),
    ({"steps": [step("mail.delete", query={"form": "x"})]}, "Did you mean 'from'"),
    ({"steps": [step("mail.delete", query={"from": "a@x.example, b@x.example"})]}, "takes one address"),
    ({"steps": [step("mail.delete", query={"from": None})]}, "only null conditions"),
    ({"steps": [step("mail.delete", query={"from": " "})]}, "or empty ones"),
    ({"steps": [step("mail.delete", query={"before": "01/02/2026"})]}, "ISO 8601"),
    ({"steps": [step("mail.delete", query={"subject": "a\r\nz EXPUNGE"})]}, "line break"),
    ({"steps": [step("mail.label", query={}, add="\\Deleted")]}, "use mail.trash"),
    ({"steps": [step("mail.label", query={}, add=["read", "unread"])]}, "both adds and removes"),
]


class TestBadInput:
    def test_each_error_names_its_cause_and_nothing_is_stored_or_sent(self, daemon, smtp, relay):
        for body, message in BAD_INTENTS:
            answer = daemon.call("POST", "/v1/plans", daemon.agent, body)
            assert (answer.status, answer.headers.get_content_type()) == (422, "application/problem+json"), message
            assert message in answer.json["detail"]
        assert (daemon.plans(), smtp.senders, relay.commands) == ([], [], [])

    @pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
    def test_any_unicode_encoding(self, daemon, encoding):
        text = json.dumps({"steps": [send(subject="Größe")]}, indent=1, ensure_ascii=False).replace("\n", "\r\n")
        plan = daemon.call("POST", "/v1/plans", daemon.agent, text.encode(encoding)).json
        assert plan["rehearsal"]["would"][0]["subject"] == "Größe"

    def test_null_means_left_out(self, daemon):
        sparse = send(cc=None, subject=None, attachments=None) | {"id": None}
        daemon.approve(daemon.propose(sparse, title=None, not_after=None))

    def test_a_body_past_the_limit_is_refused_unread(self, daemon):
        with socket.create_connection(("127.0.0.1", daemon.port), timeout=10) as connection:
            head = f"POST /v1/plans HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {daemon.agent}\r\n"
            connection.sendall(f"{head}Content-Length: {limits.BODY_BYTES + 1}\r\n\r\n".encode())
            assert connection.recv(12) == b"HTTP/1.1 413"
        assert daemon.call("POST", "/v1/plans", daemon.agent, b"[" + b"0," * limits.JSON_VALUES + b"0]").status == 413

    def test_waiting_plans_are_limited_for_each_agent(self, daemon, monkeypatch):
        monkeypatch.setattr(limits, "WAITING_PLANS", 2)
        first, _ = daemon.propose(send()), daemon.propose(send())
        assert daemon.offer(send()).json["code"] == "too_many_waiting"
        daemon.propose(send(), token=daemon.token("other", "agent"))
        daemon.tell(first, "withdraw", daemon.agent)
        daemon.propose(send())

    def test_other_routes(self, daemon):
        answers = [
            daemon.call("GET", "/v1/plans/x?wait=soon", daemon.agent),
            daemon.call("GET", "/v1/plans/x?wait=nan", daemon.agent),
            daemon.ask("mail.send", to="kim@acme.example"),
            daemon.ask("mail.search", folder="Nowhere"),
            daemon.ask("mail.get", message="INBOX/1/1"),
            daemon.call("GET", "/v2"),
            daemon.call("DELETE", "/v1/plans"),
        ]
        assert [each.json["code"] for each in answers] == ["malformed"] * 5 + ["not_found", "method_not_allowed"]


def test_the_openapi_document_is_valid_and_describes_real_answers(daemon):
    document = daemon.call("GET", "/openapi.json").json
    validate(document)
    ended = daemon.run(send())
    for path, answer in {
        "/v1/plans/{id}": ended,
        "/v1/plans": daemon.call("GET", "/v1/plans", daemon.agent).json,
        "/v1/receipts/{id}": json.loads(daemon.receipt_file(ended)),
    }.items():
        schema = document["paths"][path]["get"]["responses"]["200"]["content"]["application/json"]["schema"]
        jsonschema.validate(answer, schema | {"components": document["components"]})
