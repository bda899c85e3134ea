"""Neither a hung account nor a busy agent holds up the plans of another."""

import threading
from functools import partial

import pytest

from foreshow.daemon.http import plan_routes
from foreshow.daemon.lifecycle.workers import Workers
from tests.support import eventually
from tests.support.daemon import step
from tests.support.notes import Note


@pytest.fixture
def gate():
    yield (event := threading.Event())
    event.set()


def test_agents_take_turns_and_one_worker_is_kept_for_a_newcomer(gate):
    workers, order, turn = Workers(), [], threading.Event()
    held = [workers.submit("rehearse", "mail", gate.wait, "busy") for _ in range(5)]
    first = workers.submit("rehearse", "mail", turn.wait, "a")
    quick = [workers.submit("rehearse", "mail", partial(order.append, each), each) for each in "aabb"]
    eventually(lambda: all(each.running() for each in (first, *held[:3])))
    assert order == []
    turn.set()
    eventually(lambda: all(each.done() for each in quick))
    assert (order, [each.running() for each in held]) == ([*"abab"], [True, True, True, False, False])
    gate.set()
    assert all(each.result(30) for each in held)


def test_a_hung_account_holds_up_only_the_plans_that_use_it(with_adapter, configure, smtp, monkeypatch, gate):
    entered = []

    class Hanging(Note):
        def observe(self, params, earlier, wire):
            if params.to == "slow@acme.example":
                entered.append(params)
                gate.wait(60)
            return super().observe(params, earlier, wire)

    with_adapter(Hanging()).stop()
    notes = {"adapter": "notes", "smtp": f"smtp://127.0.0.1:{smtp.port}"}
    daemon = configure(well=notes, hung=notes).start()
    quick, slow = step("note.send", "well"), step("note.send", "hung", to="slow@acme.example")
    monkeypatch.setattr(plan_routes, "REHEARSAL_WAIT", 0)
    for _ in range(4):
        daemon.offer(quick, slow)
    eventually(lambda: len(entered) == 3)
    own = daemon.offer(quick).json
    theirs = daemon.offer(quick, step("note.send", "hung"), token=daemon.token("other", "agent")).json
    for each in (own, theirs):
        daemon.approve(daemon.becomes(each, "awaiting_approval"))
    assert len(entered) == 3
    gate.set()
