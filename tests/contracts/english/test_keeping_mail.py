"""Keeping some of a clean-up's mail: by subject, by who sent it, or as the warning names it."""

from collections import Counter
from dataclasses import replace

import pytest

from foreshow.contracts.english import Scene, read
from tests.contracts.english.clean_up import FRESH, LETTERS, PRIYA, SCENE, TOMAS, TUNING, kept, verdict
from tests.support.effects import message, resource

_SUBJECTS = {
    "lease": ("Lease renewal", "agent@flats.example", False),
    "renewal": ("Renewal of your lease", "agent@flats.example", False),
    "contract": ("Re: Contracts for May", "kim@acme.example", False),
    "subcontract": ("Subcontractor news", "news@trade.example", True),
    "invoice": ("Invoice 12", "no-reply@shop.example", False),
    "order": ("Your order has shipped", "no-reply@shop.example", False),
    "bank": ("Bank holiday deals: new in", "news@trade.example", True),
}
OTHER = Scene(
    {"step1": "mail.trash"},
    [
        resource("mail.message", s, id=name, sender=by, mailing_list=is_one)
        for name, (s, by, is_one) in _SUBJECTS.items()
    ],
    ("acme.example",),
    {"lease", "renewal", "contract"},
)


@pytest.mark.parametrize(("phrasings", "right"), [(TUNING, 24), (FRESH, 16)], ids=["tuning", "fresh"])
def test_the_phrasings_on_the_demo(phrasings, right):
    verdicts = Counter(verdict(text, meant) for text, meant in phrasings.items())
    assert (verdicts["wrong"], verdicts["right"] >= right) == (0, True), verdicts


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("keep the invoices", "invoice"),
        ("keep the orders", "order"),
        ("keep anything about the contract", "contract"),
        ("keep 'Lease renewal'", "lease"),
        ("keep the lease renewal", "lease renewal"),
        ("keep the lease but not the contract", "lease renewal"),
        ("keep mail from people I know", "lease renewal contract"),
        ("keep what is not from a list", "lease renewal contract invoice order"),
    ],
)
def test_what_is_kept(text, meant):
    reading = read(text, OTHER)
    assert ({name for each in reading.clauses for name in each.ids}, reading.puzzles) == ({*meant.split()}, [])


@pytest.mark.parametrize(
    "text",
    [
        "keep those four",
        "keep both",
        "delete those three",
        "don't keep those three",
        "only those three",
        "keep the three newest",
        "keep the three from Kim",
        "keep the last three",
        "keep the new ones",
        "keep mail from the bank",
        "keep the bank's mail",
        "keep anything about the mortgage",
        "keep anything not about the contract",
        "keep everything except the contract",
        "keep only the contract",
        "delete anything about the contract",
        "keep the contract from flats.example",
        "keep mail with no lease in the subject",
        "delete what is not from a list",
        "keep mail from people I don't know",
        "keep mail that is not from people I know",
    ],
)
def test_what_is_doubtful_keeps_nothing(text):
    reading = read(text, OTHER)
    assert (reading.clauses, bool(reading.puzzles)) == ([], True)


def test_the_hints_say_what_was_looked_at():
    assert read("keep those two", SCENE).puzzles[0].hint == "the warning names 3 messages"
    assert "text is not searched" in read("keep anything about the contract", SCENE).puzzles[0].hint


def test_a_count_points_at_the_warning_only_if_nothing_else_was_named():
    assert kept(read("Priya, Tomas and Design Notes: keep those three", SCENE).clauses).isdisjoint(
        LETTERS - PRIYA - TOMAS
    )
    assert read("keep those three", replace(SCENE, personal=())).clauses == []


def test_in_a_plan_that_also_sends_a_subject_is_not_taken_for_stored_mail():
    both = replace(OTHER, effects=[*OTHER.effects, message("kim@acme.example", subject="The contract", step="step2")])
    assert all(each.kind != "drop_items" for each in read("skip the mail about the contract", both).clauses)
