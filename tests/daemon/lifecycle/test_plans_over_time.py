"""`replaces`, `after`, `not_before` and `pending`, judged by what the mail server receives."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime

import pytest

from tests.support import eventually
from tests.support.daemon import codes, send, step
from tests.support.mail import letter, parsed
from tests.support.mcp import connected


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def store(request):
    return request.param


def later(**ahead):
    return (datetime.now(UTC) + timedelta(**ahead)).replace(microsecond=0).isoformat()


def hold(daemon, plan):
    answer = daemon.begin(plan).json
    assert (answer["status"], answer["final"]) == ("held", False), answer
    return answer


def sweep(daemon):
    daemon.inner.lifecycle.release_due()


def problems(plan):
    return [each["code"] for each in plan["problems"]]


def subjects(smtp):
    return [parsed(each.data)["Subject"] for each in smtp.deliveries]


def test_a_revision_takes_the_place_of_a_waiting_plan_and_the_page_shows_what_changed(daemon, smtp):
    long = "We have read your file with care, " * 20
    first = daemon.propose(send(subject="Offer", text=f"Dear Kim. {long}and offer 90k. Yours, Alex"))
    second = daemon.propose(
        send(subject="Offer", text=f"Dear Kim. {long}and offer 95k. Yours, Alex"), replaces=first["review_url"]
    )
    old = daemon.get(first)
    assert (old["status"], old["superseded_by"], second["supersedes"]) == ("superseded", second["id"], first["id"])
    assert "duplicate_effect" not in codes(second)
    assert daemon.begin(first).status == 409
    lines = daemon.cli("show", second["id"]).stdout.splitlines()
    (gone,), (new,) = ([each for each in lines if each.startswith(f"    {word}: ")] for word in ("No longer", "New"))
    assert "90k" in gone and "95k" in new and "Dear Kim" not in new
    page = daemon.call("GET", f"/plans/{second['id']}", daemon.approver).body.decode()
    assert "90k.”</del>" in page and "95k.”</ins>" in page
    daemon.approve(second)
    assert ["95k" in parsed(each.data).get_content() for each in smtp.deliveries] == [True]


def test_a_plan_that_has_run_is_not_replaced_and_no_revision_is_made(daemon):
    sent = daemon.run(send())
    answer = daemon.offer(send(text="Better."), replaces=sent["id"])
    assert (answer.status, answer.json["code"]) == (409, "not_waiting")
    assert [each["id"] for each in daemon.plans()] == [sent["id"]]


def test_of_an_approval_and_a_revision_only_one_wins(daemon, smtp):
    for number in range(5):
        plan = daemon.propose(send(subject=f"Offer {number}"))
        with ThreadPoolExecutor() as pool:
            revised, approved = pool.submit(daemon.offer, send(), replaces=plan["id"]), pool.submit(daemon.begin, plan)
        assert (revised.result().status, approved.result().status) in ((201, 409), (409, 200))
        was_sent = daemon.get(plan, wait=30)["status"] == "completed"
        assert was_sent == (approved.result().status == 200) == (f"Offer {number}" in subjects(smtp))


def test_a_blocked_revision_leaves_the_old_plan_and_its_own_revision_replaces_both(daemon, smtp):
    old = hold(daemon, daemon.propose(send(text="90k"), not_before=later(days=1)))
    with connected(daemon.url, daemon.agent) as agent:
        said = agent.call("mail_reply", message="INBOX/1/9", text="95k", replaces=old["id"])
    assert (said["status"], daemon.get(old)["status"]) == ("blocked", "held")
    assert f"It did not replace {old['id']}" in said["message"]
    last = daemon.propose(send(text="95k"), replaces=said["plan_id"])
    assert [(each["status"], each["superseded_by"]) for each in daemon.plans()[1:]] == [("superseded", last["id"])] * 2
    assert daemon.tighten(last, {"kind": "only_recipients", "people": ["acme.example"]})["supersedes"] == last["id"]


def test_a_revision_that_is_rehearsed_again_after_the_old_plan_ran_is_blocked(daemon, smtp):
    old = daemon.propose(send(text="90k"))
    daemon.set_policy('[[forbid]]\nname = "no mail"\neffects = ["message"]')
    revision = daemon.propose(send(text="95k"), replaces=old["id"], expect="blocked")
    daemon.set_policy()
    daemon.approve(old)
    assert problems(daemon.tell(revision, "rehearse").json) == ["not_replaced"]


def test_the_comparison_tells_apart_what_reads_alike(daemon, mailbox):
    def differences(old, new):
        revision = daemon.propose(*new, replaces=daemon.propose(*old)["id"])
        shown = daemon.cli("show", revision["id"]).stdout
        daemon.tell(revision, "reject")
        return shown.partition("Since the earlier preview:")[2].partition("\n\n")[0]

    def letters(hired, fired):
        return send(f"{hired}@acme.example", text="Hired."), send(f"{fired}@acme.example", text="Fired.")

    assert "New: Text to a@acme.example: “Fired.”" in differences(letters("a", "b"), letters("b", "a"))
    one, two = (mailbox.add(letter(subject="Invoice")) for _ in range(2))
    said = differences([step("mail.delete", messages=[one])], [step("mail.delete", messages=[two])])
    assert [(one in line, two in line) for line in said.strip().splitlines()] == [(True, False), (False, True)]
    many = [f"p{number}@acme.example" for number in range(8)]
    assert "New: To, for “Q3”: ceo@acme.example" in differences([send(many)], [send([*many, "ceo@acme.example"])])
    files = [[{"name": "offer.txt", "base64": each}] for each in ("OTBr", "OTVr")]
    assert "only by name and size" in differences([send(attachments=files[0])], [send(text="Hi", attachments=files[1])])


def test_a_repeated_revision_gives_the_same_plan(daemon):
    intent = {"steps": [send(text="Better.")], "replaces": daemon.propose(send())["id"]}
    one, two = (daemon.call("POST", "/v1/plans", daemon.agent, intent, Idempotency_Key="k").json for _ in range(2))
    assert one["id"] == two["id"]
    assert one["id"] in daemon.offer(send(), replaces=intent["replaces"]).json["detail"]


def test_a_revision_of_an_undo_is_an_ordinary_plan(daemon, mailbox):
    undo = daemon.undo(daemon.run(step("mail.draft", to="kim@acme.example", subject="Q3", text="Hi")))
    assert daemon.propose(send(), replaces=undo["id"])["undoes"] is None


def test_bad_ties_are_refused_and_nothing_is_lost(daemon):
    first = daemon.propose(send())
    second = daemon.propose(send(subject="Two"), after=[first["id"]])
    third = daemon.propose(send(subject="Three"), after=second["id"])
    theirs = daemon.offer(send(subject="Theirs"), token=daemon.token("other", "agent")).json
    for ties, field, words in [
        ({"after": [third["id"]]}, "after", "loop"),
        ({"after": [first["id"]]}, "after", "loop"),
        ({"after": ["plan_none"]}, "after.0", "you have no plan"),
        ({"after": [theirs["id"]]}, "after.0", "you have no plan"),
        ({"replaces": theirs["id"]}, "replaces", "you have no plan"),
        ({"not_before": later(minutes=-1)}, "not_before", "has passed"),
        ({"not_before": "2099"}, "not_before", "ISO 8601"),
        ({"not_before": " 2001-01-01t09:00+01 "}, "not_before", "has passed"),
        ({"not_before": later(days=31)}, "not_before", "30 days"),
        ({"not_before": "2099-01-01T09:00"}, "not_before", "zone"),
        ({"not_before": later(days=2), "not_after": later(days=1)}, "not_after", "could never run"),
    ]:
        (error,) = daemon.offer(send(), **{"replaces": first["id"]} | ties).json["errors"]
        assert error["field"] == field and words in error["message"], error
    assert [each["status"] for each in daemon.plans()] == ["awaiting_approval"] * 4


def test_a_plan_runs_only_once_all_its_earlier_plans_have_completed(daemon, smtp):
    one, two = (daemon.propose(send(subject=each)) for each in ("One", "Two"))
    last = daemon.propose(send(subject="Last"), after=[one["id"], two["id"]])
    assert [each["about"] for each in last["rehearsal"]["warnings"] if each["code"] == "after_plan"] == [
        [one["id"]],
        [two["id"]],
    ]
    assert problems(hold(daemon, last)) == ["after_plan"] * 2
    daemon.approve(two)
    daemon.halt()
    daemon.resume()
    sweep(daemon)
    assert daemon.get(last)["status"] == "held"
    daemon.approve(one)
    assert daemon.get(last, wait=30)["status"] == "completed"
    assert subjects(smtp) == ["Two", "One", "Last"]


@pytest.mark.parametrize("ending", ["reject", "withdraw", "replace", "expire", "fail"])
def test_a_plan_ends_unrun_with_the_one_that_it_waits_for(daemon, smtp, ending):
    booking = daemon.propose(send(subject="Booking"), not_after=later(hours=1))
    news = hold(daemon, daemon.propose(send(subject="Booked"), after=[booking["id"]]))
    more = daemon.propose(send(subject="More"), after=[news["id"]])
    if ending == "replace":
        daemon.propose(send(subject="Another day"), replaces=booking["id"])
    elif ending == "expire":
        daemon.skew = timedelta(hours=2)
        daemon.get(booking)
    elif ending == "fail":
        smtp.refuse.add("kim@acme.example")
        daemon.approve(booking, "failed")
    else:
        daemon.tell(booking, ending, daemon.agent if ending == "withdraw" else None)
    for plan in map(daemon.get, (news, more)):
        assert (plan["status"], plan["final"], problems(plan)) == ("blocked", True, ["earlier_plan_ended"])
    assert daemon.begin(more).status == 409
    assert problems(daemon.tell(news, "rehearse").json) == ["earlier_plan_ended"]
    assert smtp.deliveries == []


def test_a_wait_for_a_plan_ends_when_its_earlier_plan_is_rejected(daemon):
    first = daemon.propose(send())
    second = daemon.propose(send(subject="Two"), after=[first["id"]])
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(daemon.get, second, 100)
        eventually(lambda: daemon.inner.changes._waiting)
        daemon.tell(first, "reject")
        assert waiting.result(30)["status"] == "blocked"


def test_a_plan_does_not_follow_one_that_was_undone(daemon):
    draft = daemon.run(step("mail.draft", to="kim@acme.example", subject="Q3", text="Hi"))
    news = hold(daemon, daemon.propose(send(subject="Drafted"), after=[draft["id"]], not_before=later(hours=1)))
    daemon.approve(daemon.undo(draft))
    daemon.skew = timedelta(hours=1)
    assert "has been undone" in daemon.becomes(news, "blocked")["problems"][0]["message"]


def test_a_scheduled_mail_outlives_its_expiry_and_a_restart_and_is_dated_when_it_goes(daemon, smtp):
    at = later(days=5)
    plan = daemon.propose(send(), not_before=at)
    assert "scheduled" in codes(plan) and daemon.plans()[0]["headline"].startswith("On ")
    approved = daemon.cli("approve", plan["id"], "--yes")
    assert approved.returncode == 0 and "Scheduled" in approved.stdout
    daemon.stop()
    daemon.skew = timedelta(days=5, minutes=-1)
    daemon.start()
    assert (daemon.get(plan)["status"], smtp.deliveries) == ("held", [])
    daemon.skew = timedelta(days=5)
    assert daemon.get(plan, wait=30)["receipt"]["approvals"][0]["digest"] == plan["rehearsal"]["digest"]
    assert [parsedate_to_datetime(parsed(each.data)["Date"]) for each in smtp.deliveries] == [
        datetime.fromisoformat(at)
    ]


def test_a_scheduled_plan_cannot_be_approved_after_its_expiry(daemon):
    plan = daemon.propose(send(), not_before=later(days=5))
    daemon.skew = timedelta(days=2)
    assert (daemon.begin(plan).status, daemon.get(plan)["status"]) == (409, "expired")


@pytest.mark.parametrize("how", ["reject", "withdraw", "replace", "revoke"])
def test_a_scheduled_plan_can_be_called_off(daemon, smtp, how):
    plan = daemon.propose(send(), not_before=later(hours=1))
    assert daemon.begin(plan, daemon.token("kim", "approver")).json["status"] == "held"
    if how == "replace":
        assert daemon.propose(send(), replaces=plan["id"])["consent"]["given"] == []
    elif how == "revoke":
        daemon.inner.access.revoke("kim")
    else:
        assert daemon.tell(plan, how, daemon.agent if how == "withdraw" else None).status == 200
    daemon.skew = timedelta(hours=1)
    sweep(daemon)
    assert daemon.get(plan)["status"] in ("rejected", "withdrawn", "superseded", "awaiting_approval")
    assert smtp.deliveries == []


def test_a_plan_that_fits_an_envelope_still_waits_and_needs_a_person_once_it_has_missed_its_time(daemon, mailbox):
    envelope = 'name = "tidy"\nactions = ["mail.label"]\neffects = ["update mail.message"]'
    daemon.set_policy("[[envelope]]", envelope, "blast_radius = 5", "clean_runs = 0")
    soon, late = (
        daemon.propose(
            step("mail.label", messages=[mailbox.add(letter())], add=["flagged"]),
            not_before=later(hours=hours),
            expect="held",
        )
        for hours in (1, 2)
    )
    daemon.skew = timedelta(hours=1)
    assert daemon.get(soon, wait=30)["receipt"]["policy"]["envelope"] == "tidy"
    daemon.skew = timedelta(hours=4)
    daemon.becomes({"id": daemon.becomes(late, "expired")["superseded_by"]}, "awaiting_approval")
    assert [flags for _, flags in mailbox.held()] == [{"\\Flagged"}, set()]


@pytest.mark.parametrize("why", ["down", "halted"])
def test_a_plan_that_misses_its_time_asks_again(daemon, smtp, why):
    plan = hold(daemon, daemon.propose(send(), not_before=later(minutes=10)))
    if why == "halted":
        daemon.halt()
        daemon.skew = timedelta(minutes=10)
        eventually(lambda: problems(daemon.get(plan)) == ["halted"])
    daemon.skew = timedelta(hours=2)
    daemon.resume()
    again = daemon.becomes({"id": daemon.becomes(plan, "expired")["superseded_by"]}, "awaiting_approval")
    assert "time_passed" in codes(again) and smtp.deliveries == []
    daemon.approve(again)
    assert len(smtp.deliveries) == 1


def test_a_scheduled_reply_is_rechecked_at_its_time_and_asks_again_if_the_thread_has_moved_on(daemon, smtp, mailbox):
    original = mailbox.add(letter(subject="Lunch?", Message_ID="<lunch@acme.example>"))
    plan = hold(daemon, daemon.propose(step("mail.reply", message=original, text="Yes."), not_before=later(days=3)))
    mailbox.add(letter(subject="Re: Lunch?", In_Reply_To="<lunch@acme.example>", References="<lunch@acme.example>"))
    daemon.skew = timedelta(days=3)
    again = daemon.becomes({"id": daemon.becomes(plan, "stale")["superseded_by"]}, "awaiting_approval")
    assert {"later_in_thread", "time_passed"} <= {*codes(again)} and smtp.deliveries == []


def test_the_preview_warns_of_a_freeze_that_holds_at_the_plans_time(daemon):
    freeze = f'name = "holiday"\nstate = "freeze"\nfrom = {later(days=2)}\nuntil = {later(days=4)}'
    daemon.set_policy("[[guard]]", freeze)
    before, within, after = (daemon.propose(send(subject=f"Day {n}"), not_before=later(days=n)) for n in (1, 3, 5))
    assert ["guarded_then" in codes(each) for each in (before, within, after)] == [False, True, False]
    hold(daemon, within)
    daemon.skew = timedelta(days=3)
    assert problems(daemon.becomes(within, "blocked")) == ["guarded"]


def test_a_new_rule_or_policy_stops_a_scheduled_plan(daemon, smtp):
    ruled, banned = (
        hold(daemon, daemon.propose(send(to), not_before=later(hours=1)))
        for to in ("bob@acme.example", "kim@acme.example")
    )
    other = daemon.propose(send(["bob@acme.example", "raj@acme.example"]))
    daemon.correct(other, "from now on, never mail bob@acme.example")
    assert problems(daemon.becomes(ruled, "blocked")) == ["earlier_rule"]
    daemon.set_policy('[[forbid]]\nname = "no mail"\neffects = ["message"]')
    daemon.skew = timedelta(hours=1)
    assert problems(daemon.becomes(banned, "blocked")) == ["forbidden_by_policy"]
    assert smtp.deliveries == []


def test_a_scheduled_plan_asks_again_if_the_policy_has_come_to_need_more_people(daemon, smtp):
    plan = hold(daemon, daemon.propose(send(), not_before=later(days=3)))
    daemon.set_policy('[[require]]\nname = "two"\npeople = 2')
    daemon.skew = timedelta(days=3)
    again = daemon.becomes({"id": daemon.becomes(plan, "expired")["superseded_by"]}, "awaiting_approval")
    assert (again["consent"]["required"], again["consent"]["given"], smtp.deliveries) == (2, [], [])


def test_a_read_names_only_the_agents_own_waiting_plans_and_keeps_them_out_of_its_items(daemon, mailbox):
    message = mailbox.add(letter(subject="Old news"))
    before = daemon.ask("mail.search").json
    trash = daemon.propose(step("mail.trash", messages=[message]))
    daemon.offer(step("mail.trash", messages=[message]), token=daemon.token("other", "agent"))
    page = daemon.ask("mail.search").json
    assert (before["pending"], page["items"]) == ([], before["items"])
    (pending,) = page["pending"]
    assert (pending["plan"], pending["status"]) == (trash["id"], "awaiting_approval") and "Old news" in pending[
        "would"
    ][0]
    daemon.tell(trash, "reject")
    assert daemon.ask("mail.search").json["pending"] == []


def test_over_mcp(daemon, smtp):
    mail = {"to": "kim@acme.example", "subject": "Offer", "text": "90k"}
    with connected(daemon.url, daemon.agent) as agent:
        first = agent.call("mail_send", **mail, replaces="", after=[], not_before=None)
        second = agent.call("mail_send", **mail | {"text": "95k"}, replaces=first["plan_id"])
        steps = [{"action": "mail_send", "params": mail | {"subject": "Sent"}}]
        third = agent.call("propose_plan", steps=steps, after=[second["plan_id"]], not_before=later(days=1))
        assert "does not run until" in third["message"] and "only once the plan" in third["message"]
        hold(daemon, daemon.get({"id": third["plan_id"]}))
        told = agent.call("wait_for_plan", plan_id=third["plan_id"], seconds=0)
        assert told["message"].startswith("Nothing has happened yet. This plan is cleared to run later.")
        assert (told["executed"], told["final"]) == (False, False)
        assert agent.call("withdraw_plan", plan_id=third["plan_id"])["status"] == "withdrawn"
    assert [each["status"] for each in daemon.plans()] == ["withdrawn", "awaiting_approval", "superseded"]
