"""Rules that are typed with no plan at hand."""

import pytest

from foreshow.contracts.corrections.sentences import says
from foreshow.contracts.english import Puzzle, Scene, allowances, bans, read_rule

KIM, SAM, OWN = "kim@acme.example", "sam@acme.example", ("acme.example",)
SCENE = Scene({}, (), OWN, known=[KIM, SAM, "jo.a@acme.example", "jo.b@acme.example", "eve@else.example"])


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        *(
            (each, (OWN, False, 10, 0))
            for each in (
                "let mail to colleagues run alone",
                "Let emails to my coworkers go out without asking me.",
                "mail to colleagues doesn't need my approval",
                "don't ask me about internal mail",
                "stop asking me before emailing colleagues",
                "auto-approve mail within the company",
                "from now on you can email anyone at acme.example without asking, but no attachments",
                "internal emails can go out automatically",
            )
        ),
        ("let mail to colleagues run alone, up to 25 a day", (OWN, False, 25, 0)),
        ("let replies to colleagues run alone, five per day", (OWN, True, 5, 0)),
        ("let mail to Kim and Sam run alone, with up to 2 attachments", ((KIM, SAM), False, 10, 2)),
        (f"send mail to {KIM}, {SAM} without asking", ((KIM, SAM), False, 10, 0)),
    ],
)
def test_letting_mail_run_alone(text, meant):
    assert allowances.read(text, SCENE) == meant


@pytest.mark.parametrize(
    "text",
    [
        "don't let mail to colleagues run alone",
        "never email colleagues without asking",
        "no mail to colleagues without approval",
        "don't ask me about mail to colleagues without asking",
        "let mail to colleagues except Sam run alone",
        "let mail to colleagues run alone today",
        "let mail to colleagues run alone, 20 a week",
        "let mail to colleagues run alone, 0 a day",
        "let mail to colleagues run alone, lots a day",
        "let mail to colleagues run alone, 1,500 a day",
        "let mail to colleagues run alone if it is short",
        "let mail from colleagues run alone",
        "let Kim send mail to Sam without asking",
        "let mail run alone",
        "let mail to everyone run alone",
        "let mail to Jo run alone",
        "let mail to Eve run alone",
        "let mail to colleagues and clients run alone",
        "let mail to acme.example.evil.example run alone",
        "delete mail to colleagues without asking",
    ],
)
def test_anything_doubtful_lets_nothing_run(text):
    assert isinstance(allowances.read(text, SCENE), Puzzle)


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("don't spend more than $50 without asking", "waits for you unless"),
        ("mail to colleagues should never run alone", "end that envelope"),
        ("let mail to colleagues except Sam run alone", "“except sam” is not understood"),
    ],
)
def test_the_hint_fits_what_was_typed(text, hint):
    assert hint in allowances.read(text, SCENE).hint


def test_with_no_domain_of_ones_own_only_addresses_can_be_named():
    scene = Scene({}, (), ())
    assert "own_domains" in allowances.read("let mail to colleagues run alone", scene).hint
    assert isinstance(allowances.read("let mail to gmail.com run alone", scene), Puzzle)
    assert allowances.read("let mail to mum@gmail.com run alone", scene).people == ("mum@gmail.com",)


@pytest.mark.parametrize(
    ("text", "meant", "scope"),
    [
        ("nobody outside the company", ["Contact only people at acme.example."], "always"),
        ("never email Eve", ["Do not contact eve@else.example."], "always"),
        ("no meetings on weekends", ["Book meetings only on weekdays."], "always"),
        ("don't delete anything today", ["Delete nothing."], "day"),
        ("leave the prod buckets alone", ["Do not change or delete any S3 bucket with “prod” in its name."], "always"),
        ("under $200", ["Pay or refund at most $200.00 in any 24 hours, counting recurring costs."], "always"),
        ("not Eve, just this once", [], "always"),
        ("never delete my emails", ["Do not trash or delete any mail."], "always"),
        ("never delete anything permanently", [], "always"),
        ("skip step 2", [], "always"),
    ],
)
def test_limits(text, meant, scope):
    reading = read_rule(text, SCENE)
    assert allowances.read(text, SCENE) is None
    assert ([*map(says, reading.clauses)], reading.scope, bool(reading.puzzles)) == (meant, scope, not meant)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Never forward my mail.", "No forwarding"),
        ("from now on, don't buy anything", "No purchases"),
        ("no more refunds please", "No refunds"),
        ("don't let it spend money", "No spending"),
        *((each, None) for each in ("never forward mail to Eve", "no purchases today", "no refunds over $50")),
    ],
)
def test_a_ban_is_read_only_if_nothing_qualifies_it(text, name):
    assert getattr(bans.read(text), "name", None) == name
