"""A state machine over the lifecycle. The mail server's record is the judge."""

import secrets
from collections import Counter
from datetime import timedelta

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import Bundle, RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from tests.support import eventually
from tests.support.daemon import send

pytestmark = pytest.mark.slow


def test_no_sequence_sends_twice_or_without_an_approval_or_a_receipt(configure, account, smtp):
    daemon, seen = configure(mail=account | {"imap": None}).start(), set()

    class Lifecycle(RuleBasedStateMachine):
        plans = Bundle("plans")

        def __init__(self):
            super().__init__()
            self.agent, self.known, self.approved = daemon.token(secrets.token_hex(4), "agent"), {}, set()
            self.allowed = None  # while halted, how many have been sent
            daemon.resume()

        def note(self, answer, otherwise=None):
            assert answer.status in (200, 201, 409), answer.body
            if answer.status == 409:
                return otherwise
            self.known.setdefault(answer.json["id"], answer.json)
            return answer.json

        @rule(target=plans)
        def propose(self):
            return self.note(daemon.offer(send(f"{secrets.token_hex(6)}@acme.example"), token=self.agent))

        @rule(plan=plans, fault=st.sampled_from([None, None, "drop", "554 No"]))
        def approve(self, plan, fault):
            smtp.after_data = fault
            if self.note(daemon.begin(plan)):
                assert plan["id"] not in self.approved
                self.approved.add(plan["id"])

        @rule(plan=plans, other=plans)
        def approve_another_digest(self, plan, other):
            if plan["id"] != other["id"]:
                assert daemon.tell(plan, "approve", digest=other["rehearsal"]["digest"]).status == 409

        @rule(target=plans, plan=plans, verb=st.sampled_from(["reject", "withdraw", "rehearse", "clauses", "resolve"]))
        def tell(self, plan, verb):
            body = {"clauses": {"clauses": [{"kind": "nothing_public"}]}, "resolve": {"outcome": "done"}}.get(verb, {})
            return self.note(daemon.tell(plan, verb, self.agent if verb == "withdraw" else None, **body), plan)

        @rule(event=st.sampled_from(["halt", "resume", "restart", "a day passes"]))
        def meanwhile(self, event):
            if event == "halt":
                daemon.halt()
                self.allowed = len(smtp.deliveries)
            elif event == "resume":
                self.allowed = None
                daemon.resume()
            elif event == "restart":
                daemon.stop()
                daemon.start()
            else:
                daemon.skew += timedelta(hours=25)

        @invariant()
        def the_record_agrees(self):
            eventually(lambda: all(daemon.get(each)["status"] != "executing" for each in self.known.values()))
            now, accounted = [*map(daemon.get, self.known.values())], Counter()
            for plan in now:
                before, address = self.known[plan["id"]], plan["rehearsal"]["would"][0]["recipients"][0]["address"]
                assert not before["final"] or before["status"] in (plan["status"], "unknown")
                assert plan["id"] in self.approved or not plan["receipt"]
                accounted[address] += plan["status"] in ("completed", "unknown")
                self.known[plan["id"]] = plan
                seen.add(plan["status"])
            sent = Counter(each.recipients[0] for each in smtp.deliveries)
            assert {each: sent[each] for each in accounted} == dict(accounted)
            assert max(accounted.values(), default=0) <= 1 and self.allowed in (None, len(smtp.deliveries))

        def teardown(self):
            for plan in self.known.values():
                daemon.tell(plan, "reject")

    run_state_machine_as_test(Lifecycle, settings=settings(max_examples=20, stateful_step_count=20))
    assert {"completed", "unknown", "failed", "expired", "held", "superseded"} <= seen
