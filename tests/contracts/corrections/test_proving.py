from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from foreshow.contracts.corrections.prover import Situation, prove
from foreshow.contracts.plan.clauses import KINDS
from foreshow.contracts.plan.contract import Term
from tests.support.effects import access, breakage, message, money, resource, stored, unknown

NOW = Situation(datetime(2026, 1, 10, tzinfo=UTC))


def term(kind, **fields):
    return Term(clause=KINDS[kind].model_validate({"kind": kind, **fields}))


def usd(dollars, **more):
    return term("max_spend", amount={"minor": dollars * 100, "currency": "USD"}, **more)


def meeting(start, end, **facts):
    return resource("calendar.event", "Sync", "create", times=[[start, end]], **{"clashes": []} | facts)


INSIDE, NOT_BOB = term("only_recipients", people="acme.example"), term("never_recipients", people="b.ob@gmail.com")
PROD = term("protect_resources", name="prod-*", type="s3.bucket")
TAGGED = term("protect_resources", tag="env=prod", against="deletion")
HOURS = term("meeting_hours", start="9:00", end="17:00", days=["mon"])
MONTHLY = [money(5000), money(5000, when="next_invoice"), money(5000, when="recurring", period="month")]
# A clause, effects that keep to it, effects that break it, and what an unknown must be able to hide to fail it.
CASES = [
    (INSIDE, [message("Kim@ACME.example", "a@eu.acme.example")], [message("a@notacme.example")], "message"),
    (INSIDE, [access("a@x.example", forwards=False)], [access("a@acme.example.evil.example")], "message"),
    (NOT_BOB, [message("bobby@gmail.com")], [message("Bob+x@googlemail.com")], "message"),
    (term("max_people", count=1), [message("a@x.example")] * 2, [message("a@x.example", "b@x.example")], "message"),
    (usd(100), MONTHLY, [money(6000), money(6000, direction="in")], "money"),
    (usd(50, per="month"), MONTHLY, [money(1200, when="recurring", period="week")], "money"),
    (usd(599, per="year"), [money(59900, when="recurring", period="2 years")], MONTHLY, "money"),
    (usd(0), [money(900, direction="in", prices="list"), money(900, stops=True)], [money(1)], "money"),
    (term("max_deletions", count=2), [stored("a@x.example")] * 2, [resource("s3.object", "all", count=3)], "resource"),
    (PROD, [resource("sqs.queue", "prod-jobs")], [resource("s3.bucket", "PROD-logs", "update")], "resource"),
    (PROD, [resource("s3.bucket", "prod-new", "create")], [breakage("s3.bucket", "prod-site")], "breakage"),
    (PROD, [], [resource("s3.object", "a", within={"type": "s3.bucket", "name": "prod-logs"})], "access"),
    (
        TAGGED,
        [resource("x", "a", "update", tags={"env": "prod"})],
        [resource("x", "a", tags={"Env": "Prod"})],
        "resource",
    ),
    (TAGGED, [resource("x", "a", tags={"env": "preprod"})], [resource("x", "a", tags_unread=True)], "resource"),
    (
        PROD,
        [resource("s3.bucket", "a", name_unread=["test-*"])],
        [resource("s3.bucket", "a", name_unread=["pr*-db"])],
        "resource",
    ),
    (term("protect_resources", name="a[1]?*"), [resource("x", "a1x")], [resource("x", "a[1]?x")], "resource"),
    (term("protect_messages", sender="x.example"), [stored("a@y.example")], [stored("A@m.X.example")], "resource"),
    (
        term("protect_messages", folder="work"),
        [stored("", folder="Homework")],
        [stored("", folder="Work/26")],
        "resource",
    ),
    (term("protect_messages", with_attachments=True), [stored("", has_attachments=False)], [stored("")], "resource"),
    (
        term("protect_messages", newer_than_days=7),
        [stored("")],
        [stored("", date="2026-01-04T00:00+01:00")],
        "resource",
    ),
    (term("protect_messages", marked="unread"), [stored("")], [stored("", "update", flags=[])], "resource"),
    (
        term("nothing_irreversible"),
        [money(1, reversibility="compensable")],
        [message(reversibility="irreversible")],
        "resource",
    ),
    (term("nothing_public"), [access("role")], [access("*", public=True)], "access"),
    (term("nothing_breaks"), [resource("x", "a")], [breakage("x", "b")], "breakage"),
    (term("no_clashes"), [meeting("", ""), unknown(clashes_of="guests")], [unknown(clashes_of="own")], "resource"),
    (term("no_invitations"), [message("a@x.example")], [message("a@x.example", via="invitation")], "message"),
    (usd(50, direction="out"), [money(9000, direction="in"), money(5000)], [money(5001)], "money"),
    (usd(50, direction="in"), [money(9000), money(5000, direction="in")], [money(5001, direction="in")], "money"),
    (
        term("protect_resources", type="backups"),
        [resource("rds.instance", "backups"), resource("rds.snapshot", "new", "create")],
        [resource("dynamodb.backup", "monthly")],
        "resource",
    ),
    (
        term("protect_resources", name="*backup*"),
        [resource("rds.snapshot", "the automated backups of db", id="db/*").model_copy(update={"approximate": True})],
        [resource("s3.bucket", "db-backups")],
        "resource",
    ),
    (
        term("protect_resources", name="*sub*"),
        [resource("stripe.subscription", "Subscription of Kim", id="1")],
        [resource("stripe.subscription", "Subscription of Subway", id="2")],
        "resource",
    ),
    (term("no_clashes"), [], [meeting("", "", clashes=[{"id": "other"}])], "resource"),
    (
        HOURS,
        [meeting("2026-01-12T17:00+01:00", "2026-01-12T17:00Z")],
        [meeting("2026-01-12", "2026-01-13")],
        "resource",
    ),
    (HOURS, [], [meeting("2026-01-12T16:00Z", "2026-01-19T10:00Z")], "resource"),
    (
        term("meeting_hours", days=["mon", "wed"]),
        [meeting("2026-01-12", "2026-01-13")],
        [meeting("2026-01-12", "2026-01-15")],
        "resource",
    ),
    (term("drop_items", ids="a"), [resource("x", "b")], [resource("x", "a")], "resource"),
    (term("drop_step", step="b"), [message()], [message(step="b")], None),
]


@pytest.mark.parametrize(("clause", "keeping", "breaking", "hidden"), CASES)
def test_each_clause(clause, keeping, breaking, hidden):
    def proof(effects):
        return prove([clause], effects, NOW)[0]

    assert proof([*keeping, unknown()]).passed
    failed = proof([unknown(), *breaking])
    assert (failed.passed, failed.effects[-1].index, failed.effects[-1].summary) == (
        False,
        len(breaking),
        breaking[-1].summary,
    )
    assert not hidden or proof([*keeping, unknown(hidden)]).because.startswith("It cannot be proved")
    assert prove([clause.model_copy(update={"account": "other"})], breaking, NOW)[0].passed or not hidden


def test_every_kind_has_a_case():
    assert {each[0].clause.kind for each in CASES} == set(KINDS)


@given(
    st.lists(st.sampled_from([effect for case in CASES for effect in (*case[1], *case[2])]), max_size=4),
    st.lists(st.lists(st.sampled_from([case[0] for case in CASES]), min_size=1, max_size=3), max_size=5),
)
def test_adding_clauses_changes_no_earlier_proof(effects, corrections):
    contract, earlier = [], ()
    for correction in corrections:
        contract += correction
        proofs = prove(contract, effects, NOW)
        assert proofs[: len(earlier)] == earlier
        earlier = proofs
