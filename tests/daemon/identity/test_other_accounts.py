"""What a plan learns from another account, at any stage, reaches nobody who lacks that account."""

import json
from datetime import timedelta
from urllib.parse import urlencode

import pytest

from foreshow.adapters.kit import Adapter, Blocked, Notice, Rehearsed, Shared, Topic, Unreachable
from foreshow.adapters.kit.plugins import Plugins
from foreshow.contracts.plan.grant import Grant
from foreshow.daemon.oversight import withheld
from tests.support.daemon import cookie_of, send, step
from tests.support.limited import all_that_lee_reads, staffed, status_for_lee
from tests.support.mail import letter
from tests.support.notes import Note, Settings

GOSSIP, NOTE = Topic(), step("note.send", "work")


class Nosy(Note):
    """A plugin that repeats what another account says, in words of its own."""

    def __init__(self):
        self.news, self.then = "", None

    def heard(self, wire):
        return "".join(each.found or each.trouble for each in wire.consult(GOSSIP, lambda tell: tell()))

    def tell(self):
        if self.then == "down":
            raise Unreachable(self.news)
        return self.news

    def observe(self, params, earlier, wire):
        super().observe(params, earlier, wire)
        if (heard := self.heard(wire)) and self.then == "blocks":
            raise Blocked("unsupported", heard)
        return heard

    def rehearse(self, params, heard, stage):
        made = super().rehearse(params, heard, stage)
        warnings = [Notice(code="gossip", message=heard)] if heard else []
        return Rehearsed(made.requests, made.effects, warnings=warnings, hazards={heard: heard} if heard else {})

    def execute(self, request, wire):
        self.news = "Hidden" if self.then == "late" else self.news
        return super().execute(request, wire)

    def read_back(self, step, acts, wire):
        return [each.model_copy(update={"facts": {"heard": self.heard(wire)}}) for each in step.effects]


@pytest.fixture
def nosy(configure, smtp, monkeypatch):
    action = Nosy()
    source = Adapter("source", Settings, lambda *_: [Shared(GOSSIP, lambda _: action.tell)], contract=1)
    monkeypatch.setattr(Plugins, "adapter", lambda _, name: source if name == "source" else action.adapter())
    server = {"smtp": f"smtp://127.0.0.1:{smtp.port}"}
    daemon = staffed(configure(work=server | {"adapter": "notes"}, home=server | {"adapter": "source"}))
    return daemon, action


@pytest.mark.parametrize("then", ["warns", "blocks", "down"])
def test_a_preview_that_repeats_another_account_is_hidden_whatever_its_words(nosy, then):
    daemon, action = nosy
    assert status_for_lee(daemon, daemon.propose(NOTE)) == 200
    action.news, action.then = "Hidden", then
    plan = daemon.offer(NOTE, token=daemon.wide if then == "down" else None).json
    assert "Hidden" in json.dumps(plan) and "Hidden" not in all_that_lee_reads(daemon)


@pytest.mark.parametrize("then", ["warns", "blocks"])
def test_a_recheck_says_that_another_account_stopped_it_and_no_more(nosy, then, smtp):
    daemon, action = nosy
    plan = daemon.propose(NOTE)
    action.news, action.then = "Hidden", then
    daemon.approve(plan, "stale", daemon.lee)
    (problem,) = daemon.call("GET", f"/v1/plans/{plan['id']}", daemon.lee).json["problems"]
    assert "another account" in problem["message"] and not smtp.deliveries
    refusal = daemon.tell(plan, "rehearse", daemon.lee).json["detail"]
    assert refusal.startswith("The new plan") and refusal.endswith("not yours. These approvers can see it: alex.")
    assert "Hidden" not in all_that_lee_reads(daemon)
    assert "Hidden" in json.dumps(daemon.get({"id": daemon.get(plan)["superseded_by"]}))


def test_a_plan_that_follows_none_of_a_persons_own_looks_like_no_plan(nosy):
    daemon, action = nosy
    action.news = "Hidden"
    ids = daemon.propose(NOTE, replaces=daemon.propose(NOTE)["id"])["id"], "plan_" + "0" * 20
    hidden, missing = (daemon.call("GET", f"/v1/plans/{each}", daemon.lee).json["detail"] for each in ids)
    assert hidden == missing


def test_a_corrections_forecast_repeats_no_other_account(nosy):
    daemon, action = nosy
    plan, clauses = daemon.propose(NOTE, NOTE), [{"kind": "drop_step", "step": "step2"}]
    action.news, action.then = "Hidden", "blocks"
    assert b"Hidden" in daemon.tell(plan, "corrections", clauses=clauses).body
    (caution,) = daemon.tell(plan, "corrections", daemon.lee, clauses=clauses).json["cautions"]
    assert "Hidden" not in caution and status_for_lee(daemon, plan) == 200


def test_a_read_back_that_repeats_another_account_hides_the_receipt(nosy):
    daemon, action = nosy
    action.then = "late"
    ended = daemon.approve(daemon.propose(NOTE), token=daemon.lee)
    assert "Hidden" in json.dumps(ended["receipt"]) and "Hidden" not in all_that_lee_reads(daemon)


@pytest.mark.parametrize(
    ("sources", "readable"),
    [({"sources": {"B": ["home"]}}, ["A"]), ({"sources": {"B": ["Work"]}}, ["A", "B"]), ({}, [])],
)
def test_a_private_fact_is_kept_back_by_its_source_and_so_is_one_from_before_sources_were_stored(sources, readable):
    body = json.dumps({"facts": {"A": "said", "B": "said"}, **sources}).encode()
    shown = json.loads(withheld.private_facts(body, Grant(accounts=("work",))))
    assert [name for name, text in shown["facts"].items() if text == "said"] == readable and "home" not in str(shown)


@pytest.fixture
def mailboxes(configure, account):
    return staffed(configure(work=account, home=account))


def test_an_undo_is_hidden_with_the_plan_that_it_undoes(mailboxes, mailbox):
    daemon, trash = mailboxes, step("mail.trash", "work", messages=[mailbox.add(letter())])
    daemon.agent = daemon.wide
    undo = daemon.undo(daemon.run(trash, send(subject="Hidden", account="home")))
    assert "Hidden" in json.dumps(undo) and "Hidden" not in all_that_lee_reads(daemon)


def test_a_plan_that_follows_a_hidden_one_is_hidden(nosy):
    daemon, action = nosy
    action.news = "Hidden"
    first = daemon.propose(NOTE)
    action.news = ""
    daemon.propose(NOTE, after=[first["id"]])
    assert status_for_lee(daemon, first) == 404 and daemon.call("GET", "/v1/plans", daemon.lee).json["items"] == []


def test_a_plan_opens_though_the_one_before_or_after_it_is_hidden(nosy):
    def page(plan):
        return daemon.call("GET", f"/plans/{plan['id']}", Cookie=cookie_of(daemon, daemon.lee))

    daemon, action = nosy
    first = daemon.propose(NOTE)
    daemon.skew, action.news = timedelta(days=2), "Hidden"
    hidden = daemon.tell(first, "rehearse").json
    assert (page(first).status, page(hidden).status) == (200, 404)
    action.news = ""
    assert page(daemon.propose(NOTE, replaces=hidden["id"])).status == 200


def test_a_rule_for_another_account_is_not_among_a_plans_clauses(mailboxes):
    daemon, never = mailboxes, {"kind": "never_recipients", "people": ["hidden@else.example"]}
    theirs = daemon.offer(send(account="home"), token=daemon.wide).json
    daemon.tighten(theirs, never, scope="always", account="home")
    assert daemon.offer(send("hidden@else.example", account="home"), token=daemon.wide).json["status"] == "blocked"
    assert status_for_lee(daemon, daemon.offer(send(account="work"), token=daemon.wide).json) == 200
    assert "hidden@" not in all_that_lee_reads(daemon)


def test_ending_a_guard_twice_names_no_guard_of_another_account(mailboxes):
    daemon = mailboxes
    for name, account, token in (("Hidden", "home", daemon.approver), ("Own", "work", daemon.lee)):
        daemon.call("POST", "/v1/guards", token, {"name": name, "state": "freeze", "accounts": [account]})
    first, second = (daemon.call("POST", "/v1/guards/Own/end", daemon.lee) for _ in range(2))
    assert (first.status, second.status, b"hidden" in second.body.lower()) == (200, 404, False)


def test_other_accounts_plans_neither_stir_nor_crowd_a_limited_approvers_list(mailboxes):
    def pulse():
        return daemon.call("GET", "/pulse", Cookie=cookie_of(daemon, daemon.lee)).json["pulse"]

    daemon = mailboxes
    daemon.set_policy('[[forbid]]\nname = "Quiet"\neffects = ["message"]')
    own, before = daemon.propose(send(account="work"), expect="blocked"), pulse()
    for number in range(10):
        daemon.offer(send(subject=str(number), account="home"), token=daemon.wide)
    lee = daemon.inner.access.with_token(daemon.lee)
    assert [each.id for each in daemon.inner.queue.ended(lee, ["blocked"], 10)] == [own["id"]]
    assert pulse() == before


def test_a_guard_on_several_accounts_shows_only_a_persons_own(mailboxes):
    mailboxes.call(
        "POST", "/v1/guards", mailboxes.approver, {"name": "Both", "state": "freeze", "accounts": ["work", "home"]}
    )
    assert [each["accounts"] for each in mailboxes.call("GET", "/v1/status", mailboxes.lee).json["guards"]] == [
        ["work"]
    ]


def test_the_pages_offer_no_other_account_and_none_of_its_agents(configure, account):
    daemon = staffed(configure(work=account, hidden=account))
    daemon.inner.access.create_token("hidden-bot", "agent", ["hidden"])
    plan, cookie = daemon.propose(send(account="work")), cookie_of(daemon, daemon.lee)
    form = urlencode({"key": daemon.call("GET", "/pulse", Cookie=cookie).json["key"], "text": "never mail kim"})
    headers = {"Origin": f"http://127.0.0.1:{daemon.port}", "Content_Type": "application/x-www-form-urlencoded"}
    correction = daemon.call("POST", f"/plans/{plan['id']}/correct", None, form.encode(), Cookie=cookie, **headers)
    history = daemon.call("GET", "/history", Cookie=cookie).body
    assert (correction.status, b">hidden<" in correction.body) == (200, False)
    assert (b">bot<" in history, b">assistant<" in history, b"hidden-bot" in history) == (True, True, False)
