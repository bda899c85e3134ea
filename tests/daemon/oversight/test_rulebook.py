"""Rules with no plan at hand, ending the policy's entries, and mail that runs alone."""

from base64 import b64encode
from datetime import timedelta

import pytest

from foreshow.contracts.policy import ending
from tests.support.daemon import codes, send, statements, step
from tests.support.mail import letter

KIM, SAM, EVE = "kim@acme.example", "sam@acme.example", "eve@else.example"
NOT_EVE = {"kind": "never_recipients", "people": [EVE]}
COLLEAGUES = "let mail to colleagues run alone"
FILE = [{"name": "a.txt", "base64": b64encode(b"A").decode()}]
BANS = """# Ours.
[[forbid]]
name = "No mail"  # for now
actions = "mail.send"

[[forbid]]
name = "B"
effects = "money"
"""


def draft(daemon, text, **more):
    return daemon.call("POST", "/v1/rule-drafts", daemon.approver, {"text": text, **more}).json


def add(daemon, text, expect=201, **more):
    asked = {"text": text, "draft": draft(daemon, text, **more)["id"], **more}
    answer = daemon.call("POST", "/v1/rules", daemon.approver, asked)
    assert answer.status == expect, answer.body
    return answer.json


def policy(daemon):
    return daemon.call("GET", "/v1/policy", daemon.approver).json


def end(daemon, entry):
    return daemon.call("POST", f"/v1/policy/{entry['id']}/end", daemon.approver)


def lift(daemon, rule):
    freed = daemon.call("POST", f"/v1/rules/{rule['id']}/lift", daemon.approver).json["freed"]
    return [daemon.becomes({"id": each}, "awaiting_approval") for each in freed]


def why(plan):
    return " ".join(plan["consent"]["because"])


def offers(daemon):
    return daemon.call("GET", "/v1/record", daemon.approver).json["offers"]


class TestANewRule:
    def test_for_all_agents_binds_waiting_plans_and_agents_made_later(self, daemon):
        waiting = daemon.propose(send(EVE))
        read = draft(daemon, "nobody outside the company")
        assert ([each["id"] for each in read["would_block"]], daemon.rules()) == ([waiting["id"]], [])
        (rule,) = add(daemon, "nobody outside the company")["rules"]
        assert (rule["agent"], rule["plan"], statements(daemon)[0]["predicate"]["rule"]) == ("*", None, rule)
        daemon.becomes(waiting, "blocked")
        daemon.propose(send(EVE), token=daemon.token("later", "agent"), expect="blocked")

    def test_for_one_agent_binds_no_other(self, daemon):
        other = daemon.token("other", "agent")
        add(daemon, f"never email {EVE}", agent="Assistant")
        daemon.propose(send(EVE), expect="blocked")
        daemon.propose(send(EVE), token=other)
        assert draft(daemon, "let the assistant email colleagues without asking")["agent"] == "assistant"
        assert draft(daemon, "nothing public", agent="nobody")["errors"][0]["field"] == "agent"

    def test_is_never_stored_twice(self, daemon):
        daemon.token("other", "agent")
        daemon.tighten(daemon.propose(send([KIM, EVE])), NOT_EVE)
        add(daemon, f"not {EVE} today", agent="assistant")
        add(daemon, f"not {EVE}", agent="other", account="mail")
        assert len(daemon.rules()) == 2
        add(daemon, f"not {EVE}")
        assert draft(daemon, f"leave {EVE} out", agent="other")["exists"]
        add(daemon, f"leave {EVE} out", agent="other")
        daemon.tighten(daemon.propose(send(subject="Other")), NOT_EVE, scope="always")
        assert [(each["agent"], each["scope"], each["account"]) for each in daemon.rules()] == [("*", "always", None)]

    def test_a_correction_does_not_lengthen_a_rule_for_every_agent(self, daemon):
        add(daemon, f"not {EVE} today")
        daemon.tighten(daemon.propose(send()), NOT_EVE, scope="always")
        assert [(each["agent"], each["scope"]) for each in daemon.rules()] == [("assistant", "always"), ("*", "day")]

    def test_a_ban_goes_into_the_policy_once_and_needs_no_passkey(self, daemon, mailbox):
        daemon.set_policy("require_passkey = true")
        forward = step("mail.forward", message=mailbox.add(letter()), to=KIM)
        add(daemon, "never forward mail", agent="assistant", account="mail")
        add(daemon, "no forwarding", agent="assistant", account="mail")
        assert [each["says"] for each in policy(daemon)["items"]] == [
            "The agent assistant may not forward mail on the account mail."
        ]
        assert daemon.problem(forward)["code"] == "forbidden_by_policy"
        daemon.propose(send())
        assert daemon.read("mail.search")
        for words in ("no filters", "don't book meetings", "no purchases", "no refunds", "no spending"):
            add(daemon, words)
        add(daemon, "never delete mail for good")
        add(daemon, "don't send mail")
        assert daemon.problem(send(subject="Banned"))["code"] == "forbidden_by_policy"

    def test_is_made_only_as_it_was_read_back_and_only_by_an_approver(self, daemon):
        asked = {"text": COLLEAGUES, "draft": draft(daemon, f"{COLLEAGUES}, 2 a day")["id"]}
        assert daemon.call("POST", "/v1/rules", daemon.approver, asked).json["code"] == "digest_mismatch"
        assert "not understood" in add(daemon, "be nicer", expect=422)["detail"]
        paths = ("/v1/rules", "/v1/rule-drafts", "/v1/policy/entry_1/end")
        assert {daemon.call("POST", each, daemon.agent, asked).status for each in paths} == {403}
        assert (daemon.rules(), policy(daemon)["items"]) == ([], [])


class TestMailThatRunsAlone:
    def test_only_ordinary_mail_to_colleagues_goes_and_only_up_to_the_limit(self, daemon, smtp, mailbox):
        asked = mailbox.add(letter())
        add(daemon, f"{COLLEAGUES}, 2 a day")
        waiting = {
            EVE: [send([KIM, EVE], "A")],
            "Contact only": [send(subject="B", bcc=EVE)],
            "1 attachment": [send(subject="C", attachments=FILE)],
            "appears nowhere": [send("kmi@acme.example", "D")],
            "no mail with a warning": [send(subject="E", text="It is attached.")],
            "one mail": [send(subject="F"), send(subject="G")],
            "No envelope": [step("mail.forward", message=asked, to=KIM)],
        }
        assert [words for words, steps in waiting.items() if words not in why(daemon.propose(*steps))] == []
        assert smtp.deliveries == []
        assert daemon.alone(send(subject="One"))["receipt"]["policy"]["envelope"].startswith("Mail to acme.example")
        daemon.alone(step("mail.reply", message=asked, text="Yes."))
        assert "all that it allows" in why(daemon.propose(send(subject="Three")))
        assert [each.recipients for each in smtp.deliveries] == [[KIM], [KIM]]
        daemon.skew = timedelta(hours=25)
        daemon.alone(send(subject="Next day"))

    def test_through_the_gmail_api(self, configure, google_account):
        daemon = configure(mail=google_account).start()
        add(daemon, COLLEAGUES)
        daemon.alone(send())
        assert "1 attachment" in why(daemon.propose(send(subject="B", attachments=FILE)))

    def test_a_requirement_still_wins(self, daemon):
        daemon.set_policy('[[require]]\nname = "Final"\nno_way_back = true')
        add(daemon, COLLEAGUES)
        assert "“Final” requires" in why(daemon.propose(send()))

    def test_saying_it_again_adds_nothing_and_a_new_limit_replaces_the_old(self, daemon):
        add(daemon, COLLEAGUES)
        text = (daemon.home / "policy.toml").read_text()
        add(daemon, "internal mail needs no approval")
        assert (daemon.home / "policy.toml").read_text() == text
        daemon.alone(send())
        assert "takes the place of" in draft(daemon, f"{COLLEAGUES}, one a day")["cautions"][0]
        assert add(daemon, f"{COLLEAGUES}, one a day")["entries"] == policy(daemon)["items"]
        daemon.propose(send(subject="Second"))

    def test_it_is_offered_after_five_approvals_for_the_same_colleagues(self, daemon, smtp):
        daemon.run(send(EVE))
        daemon.run(send())
        assert codes(daemon.run(send(SAM))) == ["new_recipient"]
        for number in range(4):
            assert offers(daemon) == []
            daemon.run(send([KIM, SAM][number % 2], f"Note {number}", attachments=FILE if number == 3 else []))
        (offer,) = offers(daemon)
        assert all(each in offer["says"] for each in (f"{KIM} or {SAM}", "5 mails a day", "cannot be unsent"))
        assert daemon.call("POST", f"/v1/offers/{offer['id']}/accept", daemon.approver).status == 200
        daemon.alone(send(SAM, "Alone"))
        for each in (send("raj@acme.example", "A"), send(EVE, "B"), send(subject="C", attachments=FILE)):
            daemon.propose(each)
        daemon.propose(send(subject="D"), token=daemon.token("other", "agent"))
        assert (offers(daemon), len(smtp.deliveries)) == ([], 8)


class TestEndingAnEntry:
    def test_it_keeps_the_file_is_logged_and_frees_plans_that_then_need_a_person(self, daemon, smtp):
        (path := daemon.home / "policy.toml").write_bytes(f"version = 1\n{BANS}".replace("\n", "\r\n").encode())
        add(daemon, COLLEAGUES)
        blocked, before = daemon.propose(send(), expect="blocked"), path.read_bytes()
        (freed,) = end(daemon, policy(daemon)["items"][0]).json["freed"]
        successor = daemon.becomes({"id": freed}, "awaiting_approval")
        assert (successor["supersedes"], "freed" in why(successor), smtp.deliveries) == (blocked["id"], True, [])
        assert b'# name = "No mail"  # for now\r\n' in path.read_bytes()
        assert path.read_bytes().endswith(before[before.index(b'[[forbid]]\r\nname = "B"') :])
        logged = statements(daemon)[-1]["predicate"]
        assert (logged["by"], "# Ended by alex" in logged["details"]["text"]) == ("alex", True)
        daemon.approve(successor)

    def test_an_entry_that_has_changed_is_not_ended(self, daemon):
        daemon.set_policy(BANS)
        first, second = policy(daemon)["items"]
        daemon.set_policy('[[forbid]]\nname = "New"\neffects = "access"', BANS.replace("mail.send", "mail.*"))
        assert (end(daemon, first).status, end(daemon, second).status, end(daemon, second).status) == (404, 200, 404)
        assert [each["name"] for each in policy(daemon)["items"]] == ["New", "No mail"]

    def test_an_edit_in_the_same_moment_is_not_overwritten(self, daemon, monkeypatch):
        def edited_meanwhile(*given, without=ending.without):
            daemon.set_policy(BANS, "# Mine.")
            return without(*given)

        daemon.set_policy(BANS)
        monkeypatch.setattr(ending, "without", edited_meanwhile)
        assert "edited meanwhile" in end(daemon, policy(daemon)["items"][0]).json["detail"]
        assert (daemon.home / "policy.toml").read_text() == f"version = 1\n{BANS}\n# Mine."

    @pytest.mark.parametrize("fault", ["read-only", "Mend the policy"])
    def test_a_file_that_cannot_be_changed_says_so(self, daemon, fault):
        daemon.set_policy(BANS)
        entry, path = policy(daemon)["items"][0], daemon.home / "policy.toml"
        path.chmod(0o444) if fault == "read-only" else daemon.set_policy(BANS, "[[")
        before = path.read_text()
        said = [policy(daemon)["locked"], end(daemon, entry).json["detail"], add(daemon, COLLEAGUES, 409)["detail"]]
        assert ([fault in each for each in said], path.read_text()) == ([True] * 3, before)

    def test_only_what_lets_more_happen_needs_a_passkey(self, daemon):
        envelope = draft(daemon, COLLEAGUES)["toml"]
        daemon.set_policy("require_passkey = true", BANS, envelope)
        daemon.call("POST", "/v1/guards", daemon.approver, {"name": "G", "state": "freeze"})
        ended = {each["table"]: end(daemon, each).status for each in policy(daemon)["items"]}
        assert ended == {"forbid": 403, "envelope": 200, "guard": 403}
        assert add(daemon, COLLEAGUES, 403)["code"] == "passkey_required"
        add(daemon, "nothing public")

    @pytest.mark.parametrize("by_name", [False, True])
    def test_ending_a_guard_frees_what_it_blocked(self, daemon, by_name):
        daemon.call("POST", "/v1/guards", daemon.approver, {"name": "Move", "state": "freeze"})
        blocked, (entry,) = daemon.propose(send(), expect="blocked"), policy(daemon)["items"]
        daemon.call("POST", "/v1/guards/move/end", daemon.approver) if by_name else end(daemon, entry)
        daemon.becomes({"id": daemon.get(blocked)["superseded_by"]}, "awaiting_approval")


def test_lifting_a_rule_frees_the_plans_that_it_held_back_and_no_old_or_abandoned_one(daemon, smtp):
    (rule,) = add(daemon, f"not {EVE}")["rules"]
    daemon.propose(send(EVE, "Old"), expect="blocked")
    daemon.skew = timedelta(hours=25)
    daemon.propose(send(EVE, "Retried"), expect="blocked")
    retry = daemon.propose(send([KIM, EVE], "Retried"))
    blocked = daemon.propose(send(EVE, "Blocked"), expect="blocked")
    daemon.tell(daemon.propose(send([KIM, EVE], "Rejected")), "reject")
    daemon.tell(daemon.propose(send([KIM, EVE], "Sent back")), "revise", text="Shorter.")
    daemon.propose(send(EVE, "Cut off"), token=daemon.token("gone", "agent"), expect="blocked")
    daemon.inner.access.revoke("gone")
    untouched = daemon.propose(send(subject="Untouched"))
    freed = lift(daemon, rule)
    assert [each["supersedes"] for each in freed] == [retry["id"], blocked["id"]]
    assert (daemon.get(untouched)["status"], smtp.deliveries) == ("awaiting_approval", [])
    daemon.approve(freed[0])
    assert [each.recipients for each in smtp.deliveries] == [[KIM, EVE]]


def test_in_a_terminal(daemon, smtp):
    unconfirmed = daemon.cli("rule", COLLEAGUES)
    assert (unconfirmed.returncode, "cannot be unsent" in unconfirmed.stdout, policy(daemon)["items"]) == (1, True, [])
    assert daemon.cli("rule", COLLEAGUES, "--agent", "assistant", "--yes").returncode == 0
    daemon.alone(send())
    listed = daemon.cli("rules").stdout
    assert "The agent assistant may send mail" in listed
    assert daemon.cli("lift", listed.split()[0]).stdout.startswith("Ended “Mail to")
    daemon.propose(send(subject="Waits"))
    assert len(smtp.deliveries) == 1
