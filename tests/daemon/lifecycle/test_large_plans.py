"""A large plan takes shortcuts, to save time and memory. None of them may change a result."""

import json
import sqlite3
from contextlib import closing

import pytest
from pydantic import ValidationError

from foreshow.contracts.base.canonical import as_json, canonical, digest
from foreshow.contracts.plan.documents import parsed_plan
from foreshow.contracts.plan.effects import Resource
from foreshow.contracts.plan.plan import Plan
from foreshow.contracts.plan.references import fill, placeholder
from foreshow.daemon.execution.signable import signable
from foreshow.daemon.rehearsal.attempts import filled
from foreshow.daemon.store import live, plans
from foreshow.daemon.store.database import Database
from foreshow.receipts.verify import audit, verify
from tests.support.daemon import send, step
from tests.support.notes import Note

THING = Resource(
    summary="It.", reversibility="reversible", basis="request", change="create", type="t", id="1", name="n"
)
NOTE = step("note.send", "notes")


class Large(Note):
    def effect(self, to):
        return super().effect(to).model_copy(update={"facts": {"padding": "é" * 1_000_000}})

    def rehearse(self, params, snapshot, stage):
        made = super().rehearse(params, snapshot, stage)
        self.requests = [*getattr(self, "requests", ()), *made.requests]
        return made


@pytest.mark.parametrize("store", ["sqlite", "postgres"])
def test_a_large_plan_and_its_receipt_are_stored_whole(with_adapter):
    daemon = with_adapter(Large())
    ended, key = daemon.run(NOTE), daemon.ledger.key.public_key()
    document = daemon.ledger.database.read(plans.rehearsal, ended["id"])
    assert len(document) > 2_000_000 and digest(document) == ended["rehearsal"]["digest"]
    (result,) = verify(daemon.receipt_file(ended), key).steps
    assert result.observed[0].facts["padding"] == "é" * 1_000_000
    entries = daemon.call("GET", "/v1/log", daemon.approver).json["items"]
    audit([json.dumps(each).encode() for each in entries], entries[-1]["checkpoint"], key)


def test_a_large_plan_that_changed_in_memory_runs_as_it_was_stored(with_adapter, smtp, monkeypatch):
    monkeypatch.setattr(live.Live, "shrink", lambda _: None)
    daemon = with_adapter(note := Large())
    plan = daemon.propose(NOTE)
    params = note.requests[0].params
    params.update(json.loads(json.dumps(params).replace("kim@", "eve@")))
    assert "eve@" in json.dumps(daemon.get(plan)["rehearsal"]["planned"])
    (result,) = verify(daemon.receipt_file(daemon.approve(plan)), daemon.ledger.key.public_key()).steps
    assert [each.recipients for each in smtp.deliveries] == [["kim@acme.example"]]
    assert result.acts[0].request != digest(canonical(note.requests[0]))


@pytest.mark.parametrize("store", ["sqlite"])
def test_a_large_plan_edited_in_the_store_does_not_run(with_adapter, smtp):
    daemon = with_adapter(Large())
    plan = daemon.propose(NOTE)
    with closing(sqlite3.connect(daemon.home / "foreshow.db")) as database, database:
        database.execute("UPDATE rehearsals SET document = CAST(replace(document, 'kim@', 'eve@') AS BLOB)")
    daemon.approve(plan, "stale")
    assert smtp.senders == []


def test_a_real_plan_and_receipt_are_encoded_and_filled_as_pydantic_would(daemon):
    ended = daemon.run(send())
    plan = Plan.model_validate_json(daemon.ledger.database.read(plans.rehearsal, ended["id"]))
    for model in (plan, daemon.ledger.receipt(ended["receipt"]["id"])[0]):
        assert as_json(model) == model.model_dump_json().encode()
    known, unknown = (placeholder(plan.seed, 0, 0, key) for key in ("id", "other"))
    effects = THING, THING.model_copy(update={"id": known, "facts": {known: [f"at {known}", unknown]}})
    planned = plan.steps[0].model_copy(update={"effects": (*effects, *plan.steps[0].effects), "yields": {"id": known}})
    found = filled(planned, {known: "7"})
    assert found == planned.model_validate(fill(planned.model_dump(), {known: "7"}))
    assert (found.effects[1].facts, found.yields) == ({"7": ["at 7", unknown]}, {"id": "7"})


def test_a_large_document_is_parsed_to_the_same_plan(with_adapter):
    daemon = with_adapter(Large())
    plan = Plan.model_validate_json(daemon.ledger.database.read(plans.rehearsal, daemon.propose(NOTE)["id"]))
    states = [{"on": True}, {"on": True}, {"on": 1}, None, None]
    things = [THING.model_copy(update={"id": str(number), "after": each}) for number, each in enumerate(states)]
    planned = plan.steps[0].model_copy(update={"effects": (*things, *plan.steps[0].effects * 2, THING)})
    document = canonical(plan.model_copy(update={"steps": (planned, planned)}))
    found = parsed_plan(document)
    assert found.steps[0].effects[0].after is found.steps[0].effects[1].after
    assert (found, canonical(found)) == (Plan.model_validate_json(document), document)


@pytest.mark.parametrize(
    ("given", "signed"),
    [
        ({"name": "a\ud800"}, {"name": "a\ufffd"}),
        ({"facts": {"\udc00": ["\ud800"]}}, {"facts": {"\ufffd": ["\ufffd"]}}),
        ({"facts": {"list": (1, 2)}, "approximate": 1}, {"facts": {"list": [1, 2]}, "approximate": True}),
    ],
)
def test_a_resource_is_made_fit_to_be_signed(given, signed):
    assert repr(signable(THING.model_copy(update=given))) == repr(THING.model_copy(update=signed))


@pytest.mark.parametrize("given", [{"facts": {"share": 0.5}}, {"bytes": 2**53}, {"change": "other"}, {"extra": 1}])
def test_a_resource_that_cannot_be_signed_is_refused(given):
    with pytest.raises(ValidationError):
        signable(THING.model_copy(update=given))


@pytest.mark.parametrize("store", ["sqlite"])
def test_a_plan_is_in_memory_from_the_moment_that_it_can_be_seen(with_adapter, monkeypatch):
    monkeypatch.setattr(live.Live, "shrink", lambda _: None)
    daemon, parsed, seen, write = with_adapter(Large()), [], [], Database.write

    def write_and_look(database, *given, **named):
        result = write(database, *given, **named)
        if getattr(result, "status", None) == "awaiting_approval":
            seen.append(daemon.get({"id": result.id})["status"])
        return result

    monkeypatch.setattr(live, "parsed_plan", lambda document: parsed.append(1) or parsed_plan(document))
    monkeypatch.setattr(Database, "write", write_and_look)
    daemon.propose(NOTE)
    assert (seen, parsed) == (["awaiting_approval"], [])
