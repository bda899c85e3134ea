"""Exceptions, words about sending, sorts of mail and mixed scopes: where a near miss does the opposite."""

import pytest

from foreshow.contracts.english import Scene, read
from tests.contracts.english.corpus import SCENES
from tests.support.effects import message, resource, stored

RAJ, KIM = "raj@acme.example", "kim@acme.example"


@pytest.mark.parametrize(
    ("plan", "text", "same_as"),
    [
        *(
            ("outreach", f"leave out Raj{rest}", "leave out Raj")
            for rest in (" but not Kim", ", not Kim", " and not Kim", " rather than Kim", " instead of Kim")
        ),
        ("outreach", "I'd rather skip Raj than Kim", "skip Raj"),
        ("outreach", "remove Raj, not Kim, not Dana", "remove Raj"),
        ("outreach", "leave Raj and Dana out, but not Kim or Maria", "leave Raj and Dana out"),
        ("outreach", "skip the meeting, not the mail", "skip the meeting"),
        ("cleanup", "keep Priya's but not Kim's", "keep Priya's"),
        ("cleanup", "leave Priya's alone, not Kim's", "keep Priya's"),
        ("cloud", "keep the database, not the queue", "keep the database"),
        ("money", "skip the refund but not the order", "skip the refund"),
        # These are lists, and no exceptions.
        ("outreach", "not Raj, not Kim", "leave out Raj and Kim"),
        ("outreach", "leave out Raj, not Kim either", "leave out Raj and Kim"),
        ("outreach", "skip the meeting, and not Raj", "skip the meeting. Leave out Raj"),
        ("outreach", "keep it internal but not Raj", "keep it internal. Leave out Raj"),
    ],
)
def test_not_takes_back_the_verb_before_it(plan, text, same_as):
    reading, plain = read(text, SCENES[plan]), read(same_as, SCENES[plan])
    assert (reading.clauses, reading.puzzles) == (plain.clauses, []) and plain.clauses


@pytest.mark.parametrize(
    ("plan", "text"),
    [
        *(
            ("outreach", f"leave out the contractors{rest}")
            for rest in (" but not Dana", " but keep Dana", ", keep Dana", " except Dana", ", but Dana is fine")
        ),
        ("outreach", "leave out Bernhard but not Kim"),
        ("outreach", "exempt Raj but not Kim"),
        ("outreach", "leave Raj out of the mail but not the meeting"),
        ("outreach", "skip Fridays but not Mondays"),
        ("cleanup", "keep everything but not Kim's"),
        ("cleanup", "keep all the mail but Kim's"),
        ("cloud", "keep the buckets but not staging-assets"),
        ("cloud", "keep the buckets, but delete prod-logs"),
    ],
)
def test_an_exception_that_no_clause_can_say_gives_none(plan, text):
    reading = read(text, SCENES[plan])
    assert (reading.clauses, [each.words for each in reading.puzzles]) == ([], [text])


@pytest.mark.parametrize(
    "text",
    [
        "Leave out Raj. Not Kim.",
        "don't email Raj but not Kim",
        "everyone except Raj, not Kim",
        "instead of Kim, drop Raj",
    ],
)
def test_a_negation_that_may_go_either_way_is_asked_about(text):
    reading = read(text, SCENES["outreach"])
    assert (reading.clauses, "Kim" in reading.puzzles[0].words) == (read("not Raj", SCENES["outreach"]).clauses, True)


def _meeting(action, via, subject):
    change = {"create": "create", "update": "update", "cancel": "delete"}[action]
    guests = {RAJ: "Raj", KIM: ""} if action == "create" else {}
    effects = [resource("calendar.event", "Party", change, step="event", new_guests=guests)]
    effects += [message(RAJ, KIM, via=via or "", subject="“Party”, today", step="event", certain=True)] * bool(via)
    effects.append(message(RAJ, KIM, subject=subject, step="mail"))
    return Scene({"event": f"calendar.{action}", "mail": "mail.send"}, effects, ("acme.example",))


@pytest.mark.parametrize(
    "text",
    [
        "don't send the invitations",
        "no invitations",
        "skip the invites",
        "don't send the invite",
        "no invitation emails",
    ],
)
@pytest.mark.parametrize(
    ("action", "via", "subject", "meant"),
    [
        ("create", None, "Invitation: party", ["mail"]),
        ("create", None, "Menu", []),
        ("create", "invitation", "Menu", ["no_invitations"]),
        ("create", "invitation", "You're invited", ["no_invitations", "mail"]),
        ("update", "update", "Menu", []),
        ("update", "invitation", "Menu", []),  # the rest of a series
        ("cancel", "cancellation", "Menu", []),
    ],
)
def test_invitations_are_messages_and_never_the_meeting(text, action, via, subject, meant):
    reading = read(text, _meeting(action, via, subject))
    assert [getattr(each, "step", each.kind) for each in reading.clauses] == meant
    assert [bool(each.hint) for each in reading.puzzles] == [True] * (not meant)


@pytest.mark.parametrize("text", ["don't send the meeting", "don't send step 1", "don't email Raj"])
def test_words_about_sending_do_not_drop_a_move(text):
    scene = _meeting("update", "update", "Party")
    assert (read(text, scene).clauses, "skip the meeting" in read(text, scene).puzzles[0].hint) == ([], True)
    assert [read(each, scene).clauses[0].step for each in ("skip the meeting", "don't send Party")] == ["event", "mail"]


def test_to_cancel_a_meeting_is_not_to_skip_its_cancellation():
    assert read("cancel the meeting", _meeting("cancel", None, "Menu")).clauses == []


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("keep the newsletters", {"weekly", "listed", "unclear"}),
        ("only the newsletters", {"letter", "statement", "receipt", "robot", "unclear"}),
        ("keep the letters, not the newsletters", {"letter"}),
        ("keep the newsletters but not the letters", {"weekly", "listed", "unclear"}),
    ],
)
def test_automated_mail_is_not_therefore_a_newsletter(text, kept):
    def mail(id, sender, subject, **facts):
        return stored(sender, id=id, **facts).model_copy(update={"name": subject})

    effects = [
        mail("letter", "jo@family.example", "Cabin"),
        mail("weekly", "hello@weekly.example", "Issue 1"),
        mail("listed", "no-reply@paper.example", "This week", mailing_list=True),
        mail("statement", "no-reply@bank.example", "Your statement"),
        mail("receipt", "no-reply@shop.example", "Your receipt"),
        mail("robot", "no-reply@app.example", "Hello", mailing_list=False),
        mail("unclear", "no-reply@club.example", "Spring"),
    ]
    reading = read(text, Scene({"step1": "mail.trash"}, effects, (), {"letter"}))
    assert ([set(each.ids) for each in reading.clauses], reading.puzzles) == ([kept], [])


@pytest.mark.parametrize(
    ("text", "scope", "is_mixed"),
    [
        ("leave Raj out from now on, and no clashes this time", "plan", True),
        ("from now on, not Raj, and no clashes this time", "plan", True),
        ("never email Raj again, and no clashes", "plan", True),
        ("No clashes. From now on, leave Raj out", "plan", True),
        ("not Raj today, and never email Dana again", "day", True),
        ("from now on leave Raj out and no clashes", "always", False),
        ("leave Raj out and no clashes, from now on", "always", False),
        ("leave out Raj and Dana but not Kim from now on", "always", False),
    ],
)
def test_mixed_scopes_give_the_narrowest(text, scope, is_mixed):
    reading = read(text, SCENES["outreach"])
    assert (reading.scope, reading.has_mixed_scopes, reading.puzzles) == (scope, is_mixed, [])
