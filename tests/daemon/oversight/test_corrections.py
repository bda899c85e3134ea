"""Corrections through the API: what they supersede, how far they reach, and who may make and lift them."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from foreshow.demo.stripe import StripeServer
from foreshow.receipts.verify import verify
from tests.support import eventually
from tests.support.daemon import outcomes, send, statements, step
from tests.support.mail import letter
from tests.support.payments import billing, charge, stripe_account

KIM, EVE = "kim@acme.example", "eve@else.example"
NOT_EVE = {"kind": "never_recipients", "people": [EVE]}


def people(plan):
    return [one["address"] for each in plan["rehearsal"]["would"] for one in each.get("recipients", ())]


def cap(dollars, **more):
    return {"kind": "max_spend", "amount": {"minor": dollars * 100, "currency": "usd"}, **more}


def test_a_correction_supersedes_the_plan_and_both_proofs_are_signed(daemon, smtp):
    first = daemon.propose(send([KIM, EVE]))
    understood = daemon.understand(first, "Not Eve, and make it shorter")
    assert (understood["read_back"], understood["not_understood"]) == ([f"Do not contact {EVE}."], ["make it shorter"])
    assert (daemon.get(first)["status"], daemon.rules()) == ("awaiting_approval", [])

    second = daemon.tighten(first, *understood["clauses"])
    old = daemon.get(first)
    assert (old["status"], old["final"], old["superseded_by"]) == ("superseded", True, second["id"])
    assert daemon.begin(first).status == daemon.tell(first, "clauses", clauses=[NOT_EVE]).status == 409
    assert daemon.tell(second, "approve", digest=first["rehearsal"]["digest"]).status == 409
    repair = second["rehearsal"]["repair"]
    assert (EVE in repair["first"][0], repair["dropped"][0]["names"], smtp.deliveries) == (True, [EVE], [])

    receipt = verify(daemon.receipt_file(daemon.approve(second)), daemon.ledger.key.public_key())
    assert [each.recipients for each in smtp.deliveries] == [[KIM]]
    assert receipt.rehearsed_proofs[0].effects[0].summary.startswith("Sends")
    assert receipt.observed_proofs[0].effects[0].summary.startswith("The mail server accepted")


def test_what_cannot_be_narrowed_is_blocked_and_the_agent_is_told_why(daemon):
    first = daemon.propose(send([KIM, EVE, "sam@acme.example"]))
    blocked = daemon.correct(first, "2 people max", expect="blocked")
    seen = daemon.call("GET", f"/v1/plans/{blocked['id']}", daemon.agent).json
    assert "“Contact at most 2 people in all.” It contacts 3 people." in seen["problems"][0]["message"]
    assert ([each["passed"] for each in seen["rehearsal"]["proofs"]], daemon.begin(blocked).status) == ([False], 409)
    assert people(daemon.tighten(blocked, NOT_EVE)) == [KIM, "sam@acme.example"]


def test_a_dropped_step_takes_its_dependents_along_in_retries_too(daemon, smtp):
    steps = [send(id="eve", to=EVE), step("mail.label", messages=[{"from_step": "eve", "field": "id"}], add="flagged")]
    plan = daemon.tighten(daemon.propose(*steps, send(KIM, "Lunch")), {"kind": "drop_step", "step": "eve"})
    assert [each["step"] for each in plan["rehearsal"]["repair"]["dropped"]] == ["eve", "step2"]
    assert outcomes(daemon.approve(plan)) == ["done"]
    assert people(daemon.propose(send(KIM, "Other"), send([EVE, "sam@acme.example"], "Q3 (updated)"))) == [KIM]
    assert people(daemon.propose(send(EVE, "Unrelated", id="eve"))) == [EVE]
    assert [each.recipients for each in smtp.deliveries] == [[KIM]]


def test_a_step_that_blocks_a_plan_can_be_dropped(daemon):
    blocked = daemon.propose(step("mail.trash", messages="INBOX/1/99"), send(), expect="blocked")
    assert outcomes(daemon.approve(daemon.correct(blocked, "skip step 1"))) == ["done"]


@pytest.mark.parametrize(
    ("scope", "bound"), [(None, [True, False, False]), ("day", [True, True, False]), ("ALWAYS", [True, True, True])]
)
def test_how_far_a_clause_reaches(daemon, scope, bound):
    corrected = daemon.tighten(daemon.propose(send([KIM, EVE])), NOT_EVE, scope=scope)
    retry, other = daemon.propose(send([EVE, KIM], "Re: q3", "Reworded.")), daemon.propose(send([KIM, EVE], "Other"))
    assert EVE in people(daemon.propose(send([KIM, EVE]), token=daemon.token("another", "agent")))
    daemon.skew = timedelta(hours=25)
    later = daemon.propose(send([KIM, EVE]))
    assert [EVE not in people(each) for each in (retry, other, later)] == bound
    assert people(daemon.tell(corrected, "rehearse", daemon.agent).json) == [KIM]


def test_a_clause_can_hold_on_one_account_and_outlives_a_restart(configure, account):
    daemon = configure(mail=account, home=account).start()
    daemon.tighten(daemon.propose(send([KIM, EVE])), NOT_EVE, account="MAIL", scope="day")
    daemon.stop()
    plan = daemon.start().propose(send([KIM, EVE], "A"), send([KIM, EVE], "B", account="home"))
    assert people(plan) == [KIM, KIM, EVE]


def test_an_earlier_rule_says_so_first_and_only_an_approver_lifts_it(daemon):
    daemon.tighten(daemon.propose(send([KIM, EVE])), NOT_EVE, scope="always")
    narrowed, blocked = daemon.propose(send([KIM, EVE])), daemon.propose(send(EVE), expect="blocked")
    (rule,) = daemon.rules()
    for notice in (narrowed["rehearsal"]["warnings"][0], blocked["problems"][0]):
        assert (notice["code"], notice["about"], EVE in notice["message"]) == ("earlier_rule", [rule["id"]], True)
    lift = f"/v1/rules/{rule['id']}/lift"
    asked = [
        ("GET", "/v1/rules"),
        ("POST", lift),
        *(("POST", f"/v1/plans/{narrowed['id']}/{verb}") for verb in ("clauses", "corrections")),
    ]
    assert {daemon.call(method, path, daemon.agent).status for method, path in asked} == {403}
    assert daemon.tell(narrowed, "rehearse").status == 409
    assert [daemon.call("POST", lift, daemon.approver).status for _ in range(2)] == [200, 404]
    logged = [
        (e["predicate"]["change"], e["predicate"]["approver"], e["predicate"]["rule"]) for e in statements(daemon)
    ]
    assert (logged, daemon.rules()) == ([("made", "alex", rule), ("lifted", "alex", rule)], [])
    assert people(daemon.tell(narrowed, "rehearse").json) == [KIM, EVE]
    assert daemon.get(narrowed)["status"] == "superseded"


def test_a_plan_that_was_already_waiting_is_held_to_a_new_rule(daemon, smtp):
    waiting = daemon.propose(send([KIM, EVE], "Other"))
    daemon.tighten(daemon.propose(send([KIM, EVE])), NOT_EVE, scope="day")
    assert (daemon.begin(waiting).status, smtp.deliveries) == (409, [])
    eventually(lambda: daemon.get(waiting)["status"] == "blocked")
    assert people(daemon.tell(waiting, "rehearse").json) == [KIM]


def test_an_agents_own_clause_binds_that_plan_alone(daemon):
    plan = daemon.propose(send([KIM, EVE]), clauses=[{"kind": "Only_Recipients", "people": " @ACME.example "}])
    assert (people(plan), plan["rehearsal"]["proofs"][0]["rule"], daemon.rules()) == ([KIM], None, [])
    assert people(daemon.propose(send([KIM, EVE]))) == [KIM, EVE]


def test_deletions_add_up_across_plans_and_an_undo_is_not_bound(daemon, mailbox):
    ids = [mailbox.add(letter(subject=str(number))) for number in range(3)]
    first = daemon.propose(step("mail.trash", messages=ids[:2]))
    ended = daemon.approve(daemon.correct(first, "2 deletions at most today"))
    last = daemon.propose(step("mail.trash", messages=ids[2:]), expect="blocked")
    assert "that makes 3" in last["problems"][0]["message"]
    daemon.tighten(last, {"kind": "protect_messages"}, expect="blocked")
    undo = daemon.undo(ended)
    assert (undo["undoes"], daemon.undo(ended)["id"], daemon.get(ended)["undone_by"]) == (
        ended["id"],
        undo["id"],
        undo["id"],
    )
    undone = daemon.approve(undo)
    assert sorted(mailbox.subjects()) == ["0", "1", "2"]
    daemon.undo(undone, "blocked", daemon.agent)  # which would be the deed again


def test_a_plan_that_stopped_is_undone_as_far_as_it_got(daemon, mailbox, smtp):
    smtp.refuse = {EVE}
    first, second = (step("mail.trash", messages=mailbox.add(letter(subject=each))) for each in "AB")
    plan = daemon.propose(first, send(EVE), second)
    assert daemon.tell(plan, "undo").json["code"] == "wrong_status"
    ended = daemon.approve(plan, "failed")
    assert daemon.tell(ended, "undo", daemon.token("another", "agent")).status == 404
    assert outcomes(daemon.approve(daemon.undo(ended))) == ["done"]
    assert (sorted(mailbox.subjects()), mailbox.subjects("Trash")) == (["A", "B"], [])


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"clauses": []}, "clauses: is empty"),
        ({"clauses": [{"kind": "allow_recipients"}]}, "Did you mean"),
        ({"clauses": [NOT_EVE | {"peple": []}]}, "Did you mean 'people'"),
        ({"clauses": [NOT_EVE | {"people": ["eve"]}]}, "should be one address"),
        ({"clauses": [cap(-1)]}, "is negative"),
        ({"clauses": [{"kind": "max_people", "count": 1.5}]}, "integer"),
        ({"clauses": [{"kind": "protect_resources"}]}, "protects nothing"),
        ({"clauses": [{"kind": "meeting_hours", "start": "9:00", "end": "5:00"}]}, "24-hour clock"),
        ({"clauses": [{"kind": "drop_step", "step": "step2"}]}, "no step has this id"),
        ({"clauses": [NOT_EVE] * 101}, "up to 100"),
        ({"clauses": [NOT_EVE], "scope": "week"}, "'plan', 'day' or 'always'"),
        ({"clauses": [NOT_EVE], "account": "mial"}, "Did you mean 'mail'"),
    ],
)
def test_a_bad_clause_changes_nothing(daemon, body, cause):
    plan = daemon.propose(send())
    answer = daemon.tell(plan, "clauses", **body)
    assert (answer.status, daemon.get(plan)["status"], daemon.rules()) == (422, "awaiting_approval", [])
    assert cause in answer.json["detail"]


class TestMoney:
    @pytest.fixture
    def books(self, monkeypatch):
        with StripeServer() as server:
            monkeypatch.setenv("STRIPE_KEY", server.live.key)
            server.live.url = server.url
            yield server.live

    @pytest.fixture
    def daemon(self, configure, books):
        return configure(billing=stripe_account(books.url)).start()

    @pytest.fixture
    def kim(self, books):
        return books.add_customer("Kim Lee", KIM)

    def taken(self, books):
        return sum(each["amount"] for each in books.all("charge", status="succeeded"))

    def test_racing_plans_cannot_together_pass_a_cap(self, daemon, books, kim):
        daemon.correct(daemon.propose(charge(kim, "450")), "keep it under $200", expect="blocked")
        parts = [daemon.propose(charge(kim, "90")) for _ in range(5)]
        with ThreadPoolExecutor(5) as pool:
            answers = sorted(each.status for each in pool.map(daemon.begin, parts))
        assert sorted(daemon.get(each, 60)["status"] for each in parts) == ["blocked"] * 3 + ["completed"] * 2
        assert [daemon.get(each)["rehearsal"]["proofs"][0]["passed"] for each in parts].count(False) == 3
        assert (answers, self.taken(books)) == ([200, 200, 409, 409, 409], 18_000)

    def test_a_waiting_plan_shows_that_its_cap_has_been_used_up(self, daemon, kim):
        daemon.correct(daemon.propose(charge(kim, "450")), "keep it under $200", expect="blocked")
        first, second = (daemon.propose(charge(kim, each)) for each in ("150", "120"))
        assert second["rehearsal"]["proofs"][0]["passed"]
        daemon.approve(first)
        (proof,), (warning,) = (daemon.get(second)["rehearsal"][each] for each in ("proofs", "warnings"))
        assert (proof["passed"], warning["code"], "$270.00" in proof["because"]) == (False, "cap_used_up", True)
        daemon.call("POST", f"/v1/rules/{proof['rule']}/lift", daemon.approver)
        assert daemon.get(second)["rehearsal"]["warnings"] == []

    def test_a_skipped_charge_does_not_come_back_in_two_halves(self, daemon, books, kim):
        sam = books.add_customer("Sam", "sam@acme.example")
        daemon.approve(daemon.correct(daemon.propose(charge(sam, "10"), charge(kim, "150")), "don't charge Kim"))
        daemon.propose(charge(kim, "75"), charge(kim, "75.01"), expect="blocked")
        assert self.taken(books) == 1000

    def test_a_period_counts_what_came_before_and_rolls_on(self, daemon, books, kim):
        daemon.run(charge(kim, "150"))
        daemon.tighten(daemon.propose(charge(kim, "60")), cap(200, per="week"), scope="always", expect="blocked")
        daemon.skew = timedelta(days=6)
        daemon.propose(charge(kim, "50.01"), expect="blocked")
        daemon.skew = timedelta(days=8)
        daemon.propose(charge(kim, "200"))

    def test_a_plan_that_sent_nothing_gives_its_share_back(self, daemon, books, kim):
        plan = daemon.tighten(daemon.propose(charge(kim, "150")), cap(200))
        books.get("customer", kim)["email"] = "other@acme.example"
        daemon.approve(plan, "stale")
        daemon.run(charge(kim, "150"))

    def test_another_currency_is_said_to_be_outside_the_cap(self, daemon, kim):
        plan = daemon.tighten(daemon.propose(charge(kim, "150"), charge(kim, "150", "eur")), cap(200))
        said = [each["message"] for each in plan["rehearsal"]["warnings"]]
        assert "took nothing out" in said[0] and said[1] == "The cap is on USD, and does not limit the EUR here."

    def test_an_undo_refunds_whatever_the_cap_and_makes_no_room(self, daemon, books, kim):
        ended = daemon.approve(daemon.tighten(daemon.propose(charge(kim, "150")), cap(200)))
        undo = daemon.approve(daemon.undo(ended))["rehearsal"]["undo"]
        assert [each["amount"] for each in books.all("refund")] == [15_000]
        assert ("$150.00" in undo["compensated"][0], undo["restored"], undo["contacted_again"]) == (True, [], [KIM])
        daemon.propose(charge(kim, "150"), expect="blocked")

    def test_cancelling_a_subscription_does_not_pass_for_a_refund(self, daemon, books, kim):
        ended = daemon.run(billing("subscription.create", customer=kim, price=books.add_price("Pro", 4900)))
        undo = daemon.approve(daemon.undo(ended))["rehearsal"]["undo"]
        assert [each["status"] for each in books.all("subscription")] == ["canceled"]
        assert "Charged Kim Lee" in undo["left"][0] and "needs a refund of its own" in undo["notes"][0]
