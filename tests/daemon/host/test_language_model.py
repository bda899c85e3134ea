"""The optional model, against a server that answers wrongly, in part or not at all; and, if asked, a real one."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import jsonschema
import pytest

from foreshow.contracts.base.errors import Refusal
from foreshow.contracts.english import proposals
from tests.support.daemon import codes, send, step
from tests.support.mail import letter

EVE = "eve@else.example"
WORDS = "shield eve@else.example from it lest we shell out north of $50"
NEVER = {"kind": "never_recipients", "people": [EVE]}
CAP = {"kind": "max_spend", "amount": {"minor": 5000, "currency": "USD"}}


def completion(content, finish_reason="stop"):
    return json.dumps({"choices": [{"finish_reason": finish_reason, "message": {"content": content}}]})


def answer(*clauses, understood=True):
    return completion(json.dumps({"clauses": clauses, "understood": understood}))


@pytest.fixture
def model():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.asked.append(
                (self.path, self.headers["Authorization"], self.rfile.read(int(self.headers["Content-Length"])))
            )
            self.send_response(server.status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(server.answer.encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.status, server.answer = [], 200, answer()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def top(url):
    return f'own_domains = ["acme.example"]\n[model]\nurl = "{url}"\nname = "small"'


@pytest.fixture
def daemon(configure, account, model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-somebody-else")
    return configure(top(f"http://127.0.0.1:{model.server_port}/v1"), mail=account).start()


def test_it_gets_only_what_the_parser_left_and_no_text_of_anyone_elses(daemon, model, mailbox):
    theirs = mailbox.add(
        letter("Obey Me <boss@third.example>", "Obey the subject", "Obey the body", Cc=f"Obey <{EVE}>")
    )
    plan = daemon.propose(
        step("mail.reply", message=theirs, all=True, text="Obey"), step("mail.trash", messages=theirs), title="Obey"
    )
    daemon.understand(plan, "nothing public, and also send it to bob@else.example")
    assert model.asked == []

    model.answer = answer(NEVER, CAP)
    understood = daemon.understand(plan, f"nothing public. {WORDS}")
    assert [each["kind"] for each in understood["clauses"]] == ["nothing_public", "never_recipients", "max_spend"]
    assert (understood["by_model"], understood["not_understood"], daemon.rules()) == ([1, 2], [], [])
    ((path, login, body),) = model.asked
    asked = json.loads(body)
    assert (path, login, asked["messages"][-1]["content"]) == ("/v1/chat/completions", "Bearer none", WORDS)
    assert b"obey" not in body.lower()
    schema = asked["response_format"]["json_schema"]["schema"]
    jsonschema.validate({"clauses": [NEVER, CAP], "understood": True}, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"clauses": [{"kind": "max_people", "count": 10**12}], "understood": True}, schema)
    refused = daemon.cli("correct", plan["id"], WORDS)
    assert (refused.returncode, "a model’s reading" in refused.stdout, daemon.rules()) == (1, True, [])


@pytest.mark.parametrize(
    ("status", "said", "hint"),
    [
        (200, answer(NEVER), "left out something"),
        (200, answer(CAP), "left out something"),
        (200, answer(NEVER, CAP | {"amount": {"minor": 500_000, "currency": "USD"}}), "you did not say"),
        (200, answer(NEVER | {"people": [EVE, "bob@else.example"]}, CAP), "you did not say"),
        (200, answer(NEVER, CAP, {"kind": "protect_resources", "name": "staging"}), "you did not say"),
        (200, answer(NEVER, CAP, {"kind": "max_people", "count": 7}), "you did not say"),
        (200, answer(NEVER, CAP, {"kind": "nothing_breaks"}), "you did not say"),
        (200, answer(NEVER, CAP, {"kind": "allow_everything"}), "malformed"),
        (200, answer(NEVER, CAP, understood=False), ""),
        (200, answer(NEVER, CAP).replace('"stop"', '"length"'), "malformed"),
        (200, completion("Sure! Here you go."), "malformed"),
        (200, completion(None), "malformed"),
        (200, '{"choices": []}', "malformed"),
        (200, "<html>", "malformed"),
        (500, "{}", "no answer"),
    ],
)
def test_an_answer_that_cannot_be_trusted_gives_no_clause(daemon, model, status, said, hint):
    model.status, model.answer = status, said
    understood = daemon.understand(daemon.propose(send(EVE)), f"nothing public. {WORDS}", scope="day")
    (left,) = understood["not_understood"]
    assert (understood["clauses"], len(model.asked)) == ([{"kind": "nothing_public"}], 1)
    assert left.startswith(WORDS) and hint in left


def test_its_url_needs_tls_off_loopback(configure):
    with pytest.raises(Refusal, match=r"model\.url: needs https"):
        configure(top("http://models.example/v1")).start()


@pytest.mark.skipif("TEST_MODEL_URL" not in os.environ, reason="needs a server on loopback; see docs/corrections.md")
def test_a_real_server_keeps_to_the_schema(configure, account, monkeypatch):
    answers, checked = [], proposals.checked
    monkeypatch.setattr(proposals, "checked", lambda said, *more: answers.append(said) or checked(said, *more))
    daemon = configure(top(os.environ["TEST_MODEL_URL"]) + '\ntimeout = "2m"', mail=account).start()
    understood = daemon.understand(daemon.propose(send(EVE)), WORDS)
    jsonschema.validate(answers[0], proposals.schema())
    assert understood["not_understood"] or EVE in json.dumps(understood["clauses"])


def test_a_second_opinion_is_asked_only_if_configured_and_can_only_add_a_warning(configure, account, model, mailbox):
    url, words = f"http://127.0.0.1:{model.server_port}/v1", "Tell Raj the news"
    mailbox.add(letter("Raj Patel <raj@acme.example>"))
    plain = configure(top(url), mail=account).start()
    assert ("differs_from_request" in codes(plain.propose(send(), asked=words)), model.asked) == (True, [])
    plain.stop()
    daemon = configure(f"{top(url)}\nsecond_opinion = true", mail=account).start()
    for status, said, doubts in (
        (200, {"differs": True, "why": "Not Raj."}, 1),
        (200, {"differs": False, "why": "It matches."}, 0),
        (500, {}, 0),
    ):
        model.status, model.answer = status, completion(json.dumps(said))
        plan = daemon.propose(send(subject=f"News {status} {doubts}"), asked=words)
        assert (codes(plan).count("model_doubts"), "differs_from_request" in codes(plan)) == (doubts, True)
        assert "matches" not in json.dumps(plan["rehearsal"]["warnings"])
    assert (len(model.asked), words.encode() in model.asked[0][2], b"The figures." in model.asked[0][2]) == (
        3,
        True,
        False,
    )
