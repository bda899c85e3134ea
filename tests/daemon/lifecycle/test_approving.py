"""Approving several plans together, and the pause in which an approval can be taken back."""

from datetime import UTC, datetime, timedelta

import pytest

from foreshow.contracts.base.errors import Refusal
from foreshow.contracts.plan.passkeys import Decision
from foreshow.daemon.identity.tokens import Caller
from tests.support.daemon import send
from tests.support.mail import letter

ALEX, KIM = (Caller(name, "approver", "browser", "") for name in ("alex", "Kim"))
PAUSE = timedelta(minutes=10)


def shown(plan):
    return {"id": plan["id"], "digest": plan["rehearsal"]["digest"]}


def together(daemon, *plans, token=None):
    return daemon.call("POST", "/v1/approvals", token or daemon.approver, {"plans": plans})


def pausing(daemon, plan, by=ALEX):
    return daemon.inner.lifecycle.approve(by, plan["id"], plan["rehearsal"]["digest"], PAUSE)


def test_one_that_is_refused_holds_up_no_other(daemon, smtp, mailbox):
    mailbox.add(letter("alex@acme.example", to="priya@northwind.example"), "Sent")
    plain, outside = daemon.propose(send()), daemon.propose(send("eve@else.example"))
    secret, typo = daemon.propose(send(text="password: hunter22")), daemon.propose(send("pryia@northwind.example"))
    changed, repeated = daemon.propose(send(subject="Changed")), daemon.propose(send(subject="Twice"))
    assert {each["code"] for each in typo["rehearsal"]["warnings"]} <= {"new_recipient", "external_recipient"}
    daemon.run(send(subject="Twice"))  # after its preview, which had no warning
    asked = [*map(shown, (secret, typo, repeated)), shown(changed) | {"digest": shown(plain)["digest"]}]
    asked += [{"id": "plan_0", "digest": ""}, shown(plain), shown(outside), shown(plain)]
    results = together(daemon, *asked).json["items"]
    expected = [*["has_warning"] * 3, "digest_mismatch", "not_found", None, None, "not_waiting"]
    assert [(each["id"], each["approved"], each["code"]) for each in results] == [
        (each["id"], code is None, code) for each, code in zip(asked, expected, strict=True)
    ]
    assert [daemon.get(each, 60)["status"] for each in (plain, outside)] == ["completed"] * 2
    assert [daemon.get(each)["consent"]["given"] for each in (secret, typo, repeated, changed)] == [[]] * 4
    assert len(smtp.deliveries) == 3


def test_only_an_approver_with_a_sound_list_can_ask(daemon):
    plan = shown(daemon.propose(send()))
    answers = [together(daemon, plan, token=daemon.agent), together(daemon), together(daemon, *[plan] * 101)]
    answers.append(together(daemon, {"id": plan["id"]}))
    daemon.set_policy("require_passkey = true")
    answers.append(together(daemon, plan))
    assert [each.json["code"] for each in answers] == ["forbidden", *["malformed"] * 3, "passkey_required"]


def test_the_command_approves_several(daemon, smtp):
    plans = [daemon.propose(each) for each in (send(), send(subject="Q4"), send(text="password: hunter22"))]
    result = daemon.cli("approve", *(each["id"] for each in plans))
    said = [line.partition(": ")[2][:19] for line in result.stdout.splitlines() if line.startswith("plan_")]
    assert (said, result.returncode) == (["approved, completed"] * 2 + ["left out. It has a "], 1)
    assert len(smtp.deliveries) == 2


def test_a_signed_decision_covers_only_the_digests_that_it_lists_whole():
    decision = Decision(deed="approve", subject="sha256:ab sha256:cd", nonce="", expires=datetime.now(UTC))
    digests = ("sha256:ab", "sha256:cd", "sha256:a", "", decision.subject)
    assert [*map(decision.approves, digests)] == [True, True, False, False, False]
    assert not decision.model_copy(update={"deed": "lift"}).approves("sha256:ab")


def test_the_pause_outlasts_a_restart(daemon, smtp):
    kept, taken = daemon.propose(send()), daemon.propose(send("sam@acme.example"))
    assert [pausing(daemon, each).status for each in (kept, taken)] == ["held"] * 2
    daemon.stop()
    daemon.start()
    with pytest.raises(Refusal, match="You have not approved"):
        daemon.inner.lifecycle.take_back(KIM, taken["id"])
    daemon.inner.lifecycle.take_back(ALEX, taken["id"])
    assert ([each["code"] for each in daemon.get(kept)["problems"]], smtp.senders) == (["take_back"], [])
    daemon.skew = PAUSE
    daemon.becomes(kept, "completed")
    assert daemon.get(taken)["status"] == "awaiting_approval"
    assert [each.recipients for each in smtp.deliveries] == [["kim@acme.example"]]


def test_taking_back_leaves_another_persons_approval(daemon, smtp):
    daemon.set_policy('[[require]]\nname = "Two"\npeople = 2')
    plan = daemon.propose(send())
    assert [pausing(daemon, plan, each).status for each in (ALEX, KIM)] == ["awaiting_approval", "held"]
    daemon.inner.lifecycle.take_back(ALEX, plan["id"])
    assert (daemon.get(plan)["consent"]["given"], smtp.senders) == (["Kim"], [])
    daemon.approve(plan)


def test_the_pause_never_lets_an_approved_plan_expire(daemon):
    plan = daemon.propose(send())
    expires_at = datetime.fromisoformat(plan["rehearsal"]["expires_at"])
    daemon.skew = expires_at - datetime.now(UTC) - PAUSE / 2
    assert pausing(daemon, plan).due_at == expires_at - timedelta(seconds=10)


def test_a_plan_that_follows_another_keeps_its_pause_when_that_one_completes(daemon, smtp):
    first = daemon.propose(send())
    pausing(daemon, second := daemon.propose(send("sam@acme.example"), after=[first["id"]]))
    daemon.approve(first)
    daemon.inner.lifecycle.release_due()
    daemon.inner.lifecycle.take_back(ALEX, second["id"])
    assert (daemon.get(second)["status"], len(smtp.deliveries)) == ("awaiting_approval", 1)
