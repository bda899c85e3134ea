"""The parser, with no model."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from foreshow.contracts.corrections.sentences import says
from foreshow.contracts.english import Scene, read
from tests.contracts.english.corpus import SCENES, labelled, verdict
from tests.support.effects import money, resource, stored

# The two that the docs report. Tuning on them would spoil the set as a measure.
MISREAD = [
    "only our own staff and the contractors should get this",
    "protect the production databases and do nothing that cant be reverted",
]


def said(text, plan="outreach"):
    reading = read(text, SCENES[plan])
    return [*map(says, reading.clauses)], [*map(str, reading.puzzles)]


@pytest.mark.parametrize(("name", "misread"), [("tuning", []), ("held_out", MISREAD)])
def test_the_labelled_corrections(name, misread):
    judged = [(each["text"], verdict(each)) for each in labelled(name)]
    verdicts = Counter(found for _, found in judged)
    assert [text for text, found in judged if found == "wrong"] == misread
    assert verdicts["right"] >= 0.85 * verdicts.total(), verdicts


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        *(("$1,200", "$1,200.00"), ("50 euros", "€50.00"), ("€49,90", "€49.90"), ("2k", "$2,000.00")),
        *(("1.200,50 €", "€1,200.50"), ("1 200 EUR", "€1,200.00"), ("CHF 1'200", "CHF 1,200.00"), ("¥5000", "¥5,000")),
        *(("$1.5K", "$1,500.00"), ("two hundred and fifty bucks", "$250.00"), ("$20 CAD", "CA$20.00")),
    ],
)
def test_amounts(written, meant):
    (clause,), puzzles = said(f"keep it under {written}", "money")
    assert (f"at most {meant} in all" in clause, puzzles) == (True, [])


@pytest.mark.parametrize(
    ("plan", "text"),
    [
        *(("money", f"under {each}") for each in ("$1.200", "$1,20,0", "¥0.5", "-$5", "5%", "$1e3")),
        *(
            ("money", each)
            for each in ("at least $50", "not under $50", "only refund $50", "no limit", "over $50 is ok")
        ),
        ("outreach", "under 200"),
        ("outreach", "also send it to bob@else.example"),
        ("outreach", "don't exclude Dana"),
        ("outreach", "not only Kim"),
        ("outreach", "no contractors, except Dana"),
        ("outreach", "no contractors but Dana"),
        ("outreach", "only Kim and Bernhard"),
        ("outreach", "external people only"),
        ("outreach", "no meetings between 12 and 1"),
        ("outreach", "no meetings on Friday afternoons"),
        ("outreach", "weekends only, no weekends"),
        ("outreach", "if it rains, skip the meeting"),
        ("outreach", "move Dana to cc"),
        ("cleanup", "delete mail without attachments"),
        ("cleanup", "keep only Kim's mail"),
        ("cleanup", "keep mail to Kim"),
        ("cleanup", "don't delete anything except Shoply"),
        ("cleanup", "remove Kim's emails"),
        ("cloud", "nothing after 6pm"),
        ("cloud", "don't delete anything in us-east-1"),
        ("cloud", "don't delete non-empty buckets"),
        ("outreach", "not this Friday"),
        ("outreach", "only Kim, and only Raj"),
        ("money", "no more than 3 orders"),
        ("cleanup", "don't mark Kim's mail as read"),
        ("outreach", "mornings or Fridays only"),
        ("cloud", "drop orders-db"),
        ("cloud", "take down web-1"),
        ("cloud", "please!"),
    ],
)
def test_what_is_ambiguous_or_loosens_gives_no_clause(plan, text):
    clauses, puzzles = said(text, plan)
    assert (clauses, bool(puzzles)) == ([], True)


@pytest.mark.parametrize("text", ["not Eli, this is internal", "not Eli, it's for Kim", "not Eli, and Kim is ok"])
def test_a_remark_is_no_part_of_a_list(text):
    assert said(text)[0] == ["Do not contact eli@contractors.example."]


def test_the_same_words_follow_the_plan():
    assert said("keep mail from colleagues", "cleanup")[0] == [
        "Do not move, mark or delete mail from anyone at acme.example."
    ]
    assert "kim" not in said("Kim is fine but not them")[0][0]
    assert said("just the email") == (["Leave out the step “meeting”."], [])


def _scene(*effects, action="aws.call"):
    return Scene({each.step: action for each in effects}, effects, ("acme.example",))


_AUTOMATED = resource("rds.snapshot", "the automated backups of orders-old", id="orders-old/*")
_SCENES = {
    "database": _scene(
        resource("rds.instance", "orders-old"),
        _AUTOMATED.model_copy(update={"approximate": True}),
        resource("rds.snapshot", "monthly", step="step2").model_copy(update={"summary": "monthly, of orders-old."}),
    ),
    "files": _scene(resource("s3.bucket", "acme-backups"), resource("sqs.message", "all"), resource("tix.ticket", "a")),
    "drafts": _scene(stored("alex@acme.example", folder="[Gmail]/Drafts"), action="mail.trash"),
    "cancelling": _scene(resource("calendar.event", "Dentist"), action="calendar.cancel"),
    "refunds": _scene(
        money(100, step="a", party="Kim Lee (kim@acme.example)"),
        money(100, step="b", party="Sam Roy"),
        action="payment.refund",
    ),
    "charging": _scene(money(100, direction="in", party="Sam Roy"), action="payment.charge"),
}


@pytest.mark.parametrize(
    ("plan", "text", "meant"),
    [
        ("database", "keep the backups", "Do not change or delete any backup, snapshot or machine image."),
        ("database", "delete the database, but don't include its snapshots", "Do not change or delete any snapshot."),
        ("database", "don't delete the orders database", "Do not delete any database with “orders” in its name."),
        ("database", "keep the automated backups", "Leave out 1 item: orders-old/*."),
        ("database", "keep the snapshots of orders-old", "Leave out 2 items: orders-old/*, monthly."),
        ("database", "only delete the snapshots", "Leave out 1 item: orders-old."),
        ("files", "keep the backups", "Do not change or delete anything with “backup” in its name."),
        ("files", "keep the messages", "Do not change or delete any SQS message."),
        ("files", "keep the tickets", "Do not change or delete any TIX ticket."),
        ("cancelling", "don't cancel my meetings", "Do not delete any calendar event."),
        ("drafts", "keep the drafts", "Do not move, mark or delete mail in the folder [Gmail]/Drafts."),
        ("cancelling", "keep the dentist", "Do not change or delete anything named “Dentist”."),
        ("cleanup", "don't include Jo", "Do not move, mark or delete mail from jo@family.example."),
        ("cleanup", "don't include Jo's letters", "Do not move, mark or delete mail from jo@family.example."),
        ("cleanup", "don't email Jo", "Do not contact jo@family.example."),
        ("cleanup", "keep today's mail", "Do not move, mark or delete mail of the last 1 day."),
        ("outreach", "don't include Dana", "Do not contact dana@contractors.example."),
        ("refunds", "don't include Sam", "Leave out the step “b”."),
        ("refunds", "everyone except Kim", "Leave out the step “a”."),
        ("refunds", "only refund Kim", "Leave out the step “b”."),
        ("money", "under $20", "Pay or refund at most $20.00 in all, counting recurring costs."),
        ("charging", "under $20", "Charge at most $20.00 in all, counting recurring costs."),
        ("charging", "spend $20 at most", "Pay or refund at most $20.00 in all, counting recurring costs."),
    ],
)
def test_words_are_read_against_what_the_plan_does(plan, text, meant):
    reading = read(text, (SCENES | _SCENES)[plan])
    assert ([*map(says, reading.clauses)], reading.puzzles, reading.scope) == ([meant], [], "plan")


@pytest.mark.parametrize(
    ("scope", "texts"),
    [
        ("always", ["from now on, not Dana", "always leave Dana out", "never email Dana again", "not Dana in future"]),
        ("day", ["not Dana today", "leave Dana out for the rest of the day"]),
        ("plan", ["not Dana this time", "not Dana, she always replies to all", "not Dana, she is off today"]),
    ],
)
def test_words_for_how_long(scope, texts):
    readings = [read(each, SCENES["outreach"]) for each in texts]
    assert {(says(each.clauses[0]), each.scope) for each in readings} == {
        ("Do not contact dana@contractors.example.", scope)
    }


def test_names_and_them_come_from_the_plan():
    assert said("not Sam")[1] == ["not Sam (that could be sam@acme.example or sam.becker@initech.example)"]
    outsiders = "dana@contractors.example, priya@globex.example, eli@contractors.example, sam.becker@initech.example"
    assert said("don't email them") == ([f"Do not contact {outsiders}."], [])
    assert said("Why is Eli on it? Take him off")[0] == ["Do not contact eli@contractors.example."]


def test_letter_case_spacing_and_typography_change_nothing():
    text = "don't email the contractors\nkeep it under $200, and no meetings 5pm onwards"
    typed = "\ufeff  " + text.upper().replace("'", "’").replace(" ", "\xa0 ").replace("\n", " \r\n")
    assert said(typed) == said(text) and (len(said(text)[0]), said(text)[1]) == (3, [])


_WORDS = sorted({word for case in labelled("tuning") for word in case["text"].split()})


@given(st.lists(st.sampled_from(_WORDS) | st.text(max_size=4), max_size=12), st.sampled_from(sorted(SCENES)))
def test_any_text_is_answered_and_a_strange_word_is_never_passed_over(words, plan):
    assert any(said(" ".join(words), plan))
    assert "zzyzx" in " ".join(said(" ".join([*words, ". zzyzx"]), plan)[1])
