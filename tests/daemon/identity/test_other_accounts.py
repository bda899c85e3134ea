"""What a plan learns from another account, at any stage, reaches nobody who lacks that account."""

import json

import pytest

from foreshow.adapters.kit import Adapter, Blocked, Notice, Rehearsed, Shared, Topic, Unreachable
from foreshow.adapters.kit.plugins import Plugins
from foreshow.contracts.plan.grant import Grant
from foreshow.daemon.oversight import withheld
from tests.support.daemon import step
from tests.support.limited import all_that_lee_reads, staffed, status_for_lee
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
    assert "an account that is not yours" in refusal and "Hidden" not in all_that_lee_reads(daemon)
    assert "Hidden" in json.dumps(daemon.get({"id": daemon.get(plan)["superseded_by"]}))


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
