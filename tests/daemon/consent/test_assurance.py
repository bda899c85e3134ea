"""A reassurance names its scope or is not given, and only a change for the worse stops a plan."""

import html
import re

import pytest

from foreshow.adapters.kit import Examined, Unreachable
from foreshow.daemon.execution import executor
from tests.support.daemon import outcomes, send, step
from tests.support.mail import letter, newsletter
from tests.support.mcp import connected
from tests.support.shelf import Shelf, put

BREAKS, LASTS = {"kind": "nothing_breaks"}, {"kind": "nothing_irreversible"}
PARTLY = [Examined(about="breakage", searched=("dashboards",), not_searched=("scripts",))]


@pytest.fixture
def shelf():
    return Shelf()


@pytest.fixture
def gate(with_adapter, shelf, monkeypatch):
    monkeypatch.setattr(executor, "_RETRIES", (0, 0, 0))
    return with_adapter(shelf)


def shown(daemon, plan):
    """The page's text, and the terminal's."""
    page = daemon.call("GET", f"/plans/{plan['id']}", daemon.approver).body.decode()
    return " ".join(html.unescape(re.sub("<[^>]+>", "", page)).split()), daemon.cli("show", plan["id"]).stdout


def test_finding_nothing_says_where_it_looked(gate):
    plan = gate.propose(put(), clauses=[BREAKS])
    said = "Nothing was found among dashboards."
    assert (plan["rehearsal"]["breaks"], plan["rehearsal"]["proofs"][0]["because"]) == (said, said)
    assert [(said in each, "Not searched" in each) for each in shown(gate, plan)] == [(True, False)] * 2


@pytest.mark.parametrize(("examined", "gap"), [(PARTLY, "scripts"), ([], "whatever depends on what shelf.put changes")])
def test_what_was_not_searched_is_said_everywhere_and_proves_nothing(gate, shelf, examined, gap):
    shelf.examined = examined
    with connected(gate.url, gate.agent) as agent:
        told = agent.call("shelf_put", name="report", value="new")
    assert [gap in each for each in (*shown(gate, {"id": told["plan_id"]}), told["message"])] == [True] * 3
    assert f"cannot be proved. Not searched: {gap}" in str(gate.propose(put(), clauses=[BREAKS], expect="blocked"))
    envelope = '[[envelope]]\nname = "Shelf"\neffects = ["update shelf.*"]\nblast_radius = 5\n'
    gate.set_policy(envelope + 'within = [{ kind = "nothing_breaks" }]')
    assert gap in str(gate.propose(put("plans"))["consent"]["because"])
    shelf.users, guard = [], '[[guard]]\nname = "G"\nstate = "freeze"\ntargets = ["x"]'
    for name, policy in {"a": envelope, "b": envelope.replace('.*"]', '.*", "breakage"]') + guard}.items():
        gate.set_policy(policy.replace("update", "delete"))
        assert gap in str(gate.propose(put(name, None))["consent"]["because"])
    gate.set_policy(envelope)
    assert gap in shown(gate, gate.alone(put("other")))[1]


@pytest.mark.parametrize("undo", ["is missing", "is refused"])
def test_reversibility_follows_from_the_check(gate, shelf, undo):
    assert ["can be put back" in each for each in shown(gate, gate.propose(put("plans")))] == [True] * 2
    shelf.undo = undo
    gate.propose(put(), clauses=[LASTS], expect="blocked")
    plan = gate.propose(put())
    assert plan["rehearsal"]["would"][0]["reversibility"] == "irreversible"
    ended = gate.approve(plan)
    assert ["can be put back" in each.lower() for each in (*shown(gate, plan), *shown(gate, ended))] == [False] * 4
    assert ended["receipt"]["steps"][0]["detail"] == ""


def test_an_undo_that_was_not_rehearsed_is_not_vouched_for_unless_a_clause_has_it_tried(daemon, mailbox):
    steps = [step("mail.trash", messages=mailbox.add(newsletter(number))) for number in range(21)]
    for each in shown(daemon, daemon.propose(*steps)):
        assert ("Undo not rehearsed" in each, "can be put back" in each.lower()) == (True, False)
    assert "All can be put back" in shown(daemon, daemon.propose(*steps, clauses=[LASTS]))[0]


def test_an_update_shows_what_it_overwrites(gate):
    plan = gate.propose(put())
    before = shown(gate, plan)
    after = shown(gate, gate.approve(plan))
    assert ["old → new" in each for each in (*before, after[0].partition("The preview")[0], after[1])] == [True] * 4
    assert ("1 file changed" in before[0], "Change 1 file" in before[0]) == (True, True)


def test_less_harm_goes_on_and_the_receipt_says_so(gate, shelf, smtp):
    plan = gate.propose(put(value=None), put("plans", None))
    smtp.on_data = lambda _: shelf.users.clear()
    shelf.read_back = lambda step, *_: step.effects
    ended = gate.approve(plan)
    details = [each["detail"] for each in ended["receipt"]["steps"]]
    assert (len(smtp.deliveries), details[0], gate.status()["open_incidents"]) == (2, "", [])
    assert "less harm" in details[1] and "Breaks export." in details[1]
    assert [each["step"] for each in ended["receipt"]["did"] if each["kind"] == "breakage"] == ["step1"] * 2


@pytest.mark.parametrize("worse", ["another user", "now certain"])
def test_more_harm_stops_it(gate, shelf, smtp, worse):
    shelf.is_certain = False
    plan = gate.propose(put(value=None))
    if worse == "another user":
        shelf.users = ["billing"]
    else:
        shelf.is_certain = True
    assert ("Breaks" in gate.approve(plan, "stale")["problems"][0]["message"], smtp.deliveries) == (True, [])


@pytest.mark.parametrize(("failures", "status"), [(2, "completed"), (99, "stale")])
def test_a_read_that_fails_at_the_recheck_is_tried_again(gate, shelf, smtp, failures, status):
    plan = gate.propose(put(value=None))
    shelf.unreadable = failures
    ended = gate.approve(plan, status)
    assert (len(smtp.deliveries), "less harm" in str(ended)) == (status == "completed", False)


def test_so_is_a_provider_that_could_not_be_reached(gate, shelf, smtp):
    plan, observe, faults = gate.propose(put()), shelf.observe, [Unreachable("Throttled.")] * 2

    def flaky(*given):
        if faults:
            raise faults.pop()
        return observe(*given)

    shelf.observe = flaky
    assert (outcomes(gate.approve(plan)), len(smtp.deliveries)) == (["done"], 1)


def test_after_a_cut_each_repeated_mail_is_named_with_its_fate(daemon, smtp):
    mails = [send(f"p{number}@acme.example", f"Offer {number}") for number in range(1, 6)]
    smtp.on_data = lambda _: setattr(smtp, "after_data", "drop" if smtp.deliveries[1:] else None)
    assert outcomes(daemon.run(*mails, expect="unknown")) == ["done", "done", "unknown", "not_run", "not_run"]
    warnings = [each for each in daemon.propose(*mails)["rehearsal"]["warnings"] if each["code"] == "duplicate_effect"]
    assert [(each["step"], "already sent" in each["message"], "unknown" in each["message"]) for each in warnings] == [
        ("step1", True, False),
        ("step2", True, False),
        ("step3", False, True),
    ]
    assert ("Offer 2" in warnings[1]["message"], "plan_" in warnings[1]["message"]) == (True, False)


def test_mail_that_is_trashed_and_then_deleted_counts_once_and_the_rest_can_come_back(daemon, mailbox):
    trash = step(
        "mail.trash",
        id="trash",
        messages=[mailbox.add(letter(subject=each, Message_ID=f"<{each}@x>")) for each in "abc"],
    )
    plan = daemon.propose(trash, step("mail.delete", messages=[{"from_step": "trash", "field": "messages.0"}]))
    assert "1 mail message destroyed · 2 mail messages removed · No undo for part of it" in shown(daemon, plan)[1]
    daemon.approve(daemon.undo(daemon.approve(plan)))
    assert sorted(mailbox.subjects()) == ["b", "c"]


def test_a_correction_is_not_called_idle_where_the_search_was_partial(gate, shelf):
    shelf.examined = PARTLY
    understood = gate.understand(gate.propose(put()), "don't break anything")
    assert ([each["kind"] for each in understood["clauses"]], understood["idle"]) == (["nothing_breaks"], [])
    assert "Not searched: scripts" in understood["cautions"][0]
