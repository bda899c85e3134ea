"""No sequence of corrections lets through what an earlier contract refused. On a real daemon, with its own judge."""

import secrets

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.daemon import send

pytestmark = pytest.mark.slow

PEOPLE = ["a@acme.example", "b@acme.example", "c@else.example", "d@other.example"]
_some = st.lists(st.sampled_from([*PEOPLE, "acme.example", "else.example"]), min_size=1, max_size=4, unique=True)
_clause = st.one_of(
    st.fixed_dictionaries({"kind": st.just("only_recipients"), "people": _some}),
    st.fixed_dictionaries({"kind": st.just("never_recipients"), "people": _some.map(lambda each: each[:1])}),
    st.fixed_dictionaries({"kind": st.just("max_people"), "count": st.integers(1, 4)}),
    st.fixed_dictionaries({"kind": st.just("drop_step"), "step": st.sampled_from(["step1", "step2"])}),
)
_mail = st.lists(st.sampled_from(PEOPLE), min_size=1, unique=True)


def allows(clause, sent):
    named = {each: bool({each, each.partition("@")[2]} & {*clause.get("people", ())}) for _, each in sent}
    return {
        "only_recipients": all(named.values()),
        "never_recipients": not any(named.values()),
        "max_people": len(named) <= clause.get("count", 0),
        "drop_step": all(step != clause.get("step") for step, _ in sent),
    }[clause["kind"]]


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    first=_mail,
    second=_mail,
    corrections=st.lists(st.tuples(_clause, st.sampled_from(["plan", "day"])), min_size=2, max_size=4),
)
def test_contracts_only_tighten(daemon, first, second, corrections):
    agent, steps = daemon.token(secrets.token_hex(4), "agent"), (send(first, "One"), send(second, "Two"))
    proposed = {(step, each) for step, people in (("step1", first), ("step2", second)) for each in people}
    plan, contract = daemon.propose(*steps, token=agent), []
    for clause, scope in corrections:
        contract.append(clause)
        plan = daemon.tell(plan, "clauses", clauses=[clause], scope=scope).json
        for each in (plan, daemon.offer(*steps, token=agent).json):
            if each["status"] == "awaiting_approval":
                would = each["rehearsal"]["would"]
                sent = {(effect["step"], one["address"]) for effect in would for one in effect.get("recipients", ())}
                assert sent <= proposed and all(allows(one, sent) for one in contract)
            else:
                assert (each["status"], all(allows(one, proposed) for one in contract)) == ("blocked", False)
