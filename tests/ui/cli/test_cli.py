import json
import os
import pty
import subprocess
import sys
from urllib.parse import urlencode

from foreshow.conformance import json_server
from tests.support.command import COMMAND, cli
from tests.support.daemon import send, step
from tests.support.mail import letter


def test_the_loop_from_a_terminal(daemon, smtp, tmp_path):
    file = tmp_path / "intent.json"
    file.write_text(json.dumps({"title": "Figures", "steps": [send(bcc="bo@else.example")]}))
    plan = json.loads(daemon.cli("propose", file, "--json", token=daemon.agent).stdout)
    assert plan["id"] in daemon.cli("plans").stdout
    shown = daemon.cli("show", plan["review_url"]).stdout
    for fact in ("Nothing has happened yet", "Bcc: bo@else.example", "| The figures.", "agent's own words: “Figures”"):
        assert fact in shown
    refused = [
        daemon.cli("approve", plan["id"], token=daemon.agent),
        daemon.cli("approve", plan["id"], "--digest", "x"),
    ]
    assert ([each.returncode for each in refused], smtp.senders) == ([1, 1], [])
    approved = daemon.cli("approve", plan["id"])
    assert (approved.returncode, approved.stdout[:7], len(smtp.deliveries)) == (0, "RECEIPT", 1)
    assert daemon.cli("approve", plan["id"]).returncode == 1
    assert "unverified (handled as live)" in daemon.cli("receipts", "--mode", "Live").stdout
    assert json.loads(daemon.cli("receipts", "--mode", "test", "--json").stdout)["items"] == []


def test_on_a_terminal_approve_shows_the_plan_and_asks(daemon, smtp):
    plan, (keyboard, terminal) = daemon.propose(send()), pty.openpty()
    environment = os.environ | {"FORESHOW_URL": daemon.url, "FORESHOW_TOKEN": daemon.approver}
    for answer, code in ((b"n\n", 1), (b"y\n", 0)):
        os.write(keyboard, answer)
        done = subprocess.run([COMMAND, "approve", plan["id"]], stdin=terminal, env=environment, capture_output=True)
        assert (done.returncode, done.stdout[:7], len(smtp.deliveries)) == (code, b"PREVIEW", 1 - code)
    os.close(keyboard)
    os.close(terminal)


def test_endings_other_than_success_exit_non_zero(daemon, smtp, mailbox):
    blocked = daemon.cli(
        "propose", "-", stdin=json.dumps({"steps": [step("mail.trash", query={})]}), token=daemon.agent
    )
    assert (blocked.returncode, "nothing to approve" in blocked.stdout) == (1, True)
    mailbox.add(letter())
    again = json.loads(daemon.cli("rehearse", blocked.stdout.split()[1], "--json").stdout)
    assert "Reason given: “Keep it”" in daemon.cli("reject", again["id"], "--reason", "Keep it").stdout
    plan, smtp.after_data = daemon.propose(send()), "drop"
    assert daemon.cli("approve", plan["id"]).returncode == 1
    assert "A person's word" in daemon.cli("resolve", plan["id"], "--outcome", "Done").stdout


def test_nobodys_text_can_command_the_terminal_or_forge_a_line(daemon, mailbox):
    message = mailbox.add(b"From: a@else.example\r\nSubject: =?utf-8?q?=1B[2Jgone=C2=9B?=\r\n\r\nHi")
    steps = send(text="\x1b]0;x\x07\nRECEIPT fake"), step("mail.trash", messages=message)
    plan = daemon.propose(*steps, title="a\x1b[31m\nRECEIPT\u202e")
    printed = daemon.cli("show", plan["id"]).stdout + daemon.cli("show", plan["id"], "--json").stdout
    assert not set(printed) & set("\x1b\x07\x9b\u202e")
    assert "‹U+001B›[2Jgone" in printed
    assert "\nRECEIPT" not in printed


def test_tokens_are_made_and_revoked_beside_a_running_daemon(daemon):
    def token(*arguments):
        return cli("token", *arguments, "--home", daemon.home)

    first, second = (token("create", "Bot", "--role", "AGENT").stdout.removesuffix("\n") for _ in range(2))

    def working():
        return [daemon.call("GET", "/v1/plans", each).status == 200 for each in (first, second, daemon.agent)]

    assert working() == [True, True, True]
    assert "nobody can both propose and approve" in token("create", "bot", "--role", "approver").stderr
    token("revoke", json.loads(token("list", "--json").stdout)["items"][-2]["id"])
    assert working() == [False, True, True]
    token("revoke", "bot")
    assert working() == [False, False, True]


def test_trouble_is_a_sentence_with_its_remedy(daemon, tmp_path):
    results = {
        "Set FORESHOW_TOKEN": cli("plans", FORESHOW_URL=daemon.url),
        "missing, wrong, expired or revoked": daemon.cli("plans", token="fs_no"),
        "no such plan": daemon.cli("show", "what?"),
        "Check the path": daemon.cli("propose", tmp_path / "absent.json"),
    }
    daemon.stop()
    results["Start it with `foreshow serve`"] = daemon.cli("plans")
    for message, result in results.items():
        assert (result.returncode, result.stderr.count("\n"), message in result.stderr) == (1, 1, True), result.stderr


def test_help_loads_nothing_heavy():
    traced = subprocess.run([sys.executable, "-X", "importtime", COMMAND, "--help"], capture_output=True, text=True)
    loaded = {line.rpartition("|")[2].strip() for line in traced.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"aiohttp", "pydantic", "sqlalchemy", "cryptography"}


def test_fields_that_a_later_daemon_adds_are_ignored(daemon):
    plan = daemon.run(send())

    def later(call):
        answer = daemon.call("GET", f"{call.path}?{urlencode(call.query)}", daemon.approver).json
        for each in (answer, *answer.get("items", ()), answer.get("receipt") or {}):
            each["added_later"] = True
        return 200, answer

    commands = [["plans"], ["show", plan["id"]], ["receipts"], ["status"], ["record"], ["rules"], ["activity"]]
    with json_server(later) as url:
        ran = [cli(*each, FORESHOW_URL=url, FORESHOW_TOKEN=daemon.approver) for each in commands]
    assert [(each.returncode, each.stderr) for each in ran] == [(0, "")] * len(commands)
    assert "kim@acme.example" in ran[0].stdout
