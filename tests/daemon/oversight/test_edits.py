"""An approver's edits, judged by what the mail server receives."""

import json
from base64 import b64decode

import pytest

from tests.support.daemon import send, step
from tests.support.mail import letter, newsletter, parsed
from tests.support.mcp import connected

KIM, BOB, PRIYA = "kim@acme.example", "bob@acme.example", "priya@northwind.example"


def edit(daemon, plan, expect="awaiting_approval", token=None, **params):
    answer = daemon.tell(plan, "edit", token, step="step1", params=params)
    assert (answer.status, answer.json.get("status")) == (201, expect), answer.body
    return answer.json


def editable(daemon, plan):
    return daemon.call("GET", f"/v1/plans/{plan['id']}/edit", daemon.approver).json


def test_an_edit_is_a_successor_with_its_own_digest_and_its_receipt_says_who_changed_what(daemon, smtp):
    first = daemon.propose(send(subject="Lnuch", text="See you Thursday.", cc=[BOB]))
    second = edit(daemon, first, token=daemon.token("Sam", "approver"), subject="Lunch", cc=None)
    assert (daemon.get(first)["status"], second["supersedes"]) == ("superseded", first["id"])
    assert daemon.begin(first).status == 409
    assert daemon.tell(second, "approve", digest=first["rehearsal"]["digest"]).json["code"] == "digest_mismatch"
    ended = daemon.approve(edit(daemon, second, text="See you Friday."))
    (sent,) = smtp.deliveries
    assert (sent.recipients, parsed(sent.data)["Subject"], b"Friday" in sent.data) == ([KIM], "Lunch", True)
    signed = b64decode(json.loads(daemon.receipt_file(ended))["envelope"]["payload"])
    by_sam, later = json.loads(signed)["predicate"]["edits"]
    assert (by_sam["by"], by_sam["fields"], by_sam["plan"]) == ("Sam", ["cc", "subject"], first["id"])
    assert (later["fields"], "Lnuch" in by_sam["was"][0], b"Friday" in signed) == (["text"], True, False)


def test_a_receipt_with_no_edit_has_no_such_field(daemon):
    assert b'"edits"' not in b64decode(json.loads(daemon.receipt_file(daemon.run(send())))["envelope"]["payload"])


def test_earlier_approvals_fall_and_the_quorum_holds(daemon, smtp):
    daemon.set_policy('[[require]]\nname = "two"\npeople = 2')
    plan, sam = daemon.propose(send()), daemon.token("Sam", "approver")
    assert daemon.begin(plan, sam).json["consent"]["given"] == ["Sam"]
    edited = edit(daemon, plan, text="Other words.")
    assert (edited["consent"]["given"], daemon.begin(edited).json["status"]) == ([], "awaiting_approval")
    assert smtp.deliveries == []
    daemon.approve(edited, token=sam)


def test_an_edit_is_held_to_corrections_the_agents_clauses_and_the_policy(daemon, smtp):
    corrected = daemon.correct(daemon.propose(send([KIM, BOB])), "not bob")
    daemon.approve(edit(daemon, corrected, cc=[BOB], subject="Again"))
    assert [each.recipients for each in smtp.deliveries] == [[KIM]]
    own = daemon.propose(send(subject="Own"), clauses=[{"kind": "never_recipients", "people": [BOB]}])
    edit(daemon, own, "blocked", to=[BOB])
    inside = 'unless = [{ kind = "only_recipients", people = ["acme.example"] }]'
    daemon.set_policy('[[forbid]]\nname = "inside"\neffects = ["message"]', inside)
    blocked = edit(daemon, daemon.propose(send(subject="Inside")), "blocked", to=[PRIYA])
    assert (blocked["problems"][0]["code"], daemon.begin(blocked).status) == ("forbidden_by_policy", 409)


def test_an_edited_plan_never_runs_alone(daemon, mailbox):
    messages = [mailbox.add(letter(subject=f"Note {number}")) for number in range(2)]
    envelope = 'name = "tidy"\nactions = ["mail.label"]\neffects = ["update mail.message"]'
    daemon.set_policy("[[envelope]]", envelope, "blast_radius = 1", "clean_runs = 0")
    edited = edit(daemon, daemon.propose(step("mail.label", messages=messages, add=["flagged"])), messages=messages[:1])
    assert "An edited plan always needs a person." in edited["consent"]["because"]


def test_an_undo_an_ended_plan_and_an_agent_cannot_edit(daemon, mailbox):
    done = daemon.run(step("mail.trash", messages=[mailbox.add(letter())]))
    for plan, token, status in ((done, None, 409), (daemon.undo(done), None, 409), (done, daemon.agent, 403)):
        assert daemon.tell(plan, "edit", token, params={"folder": "Trash"}).status == status


@pytest.mark.parametrize(
    ("body", "says"),
    [
        ({"step": "step2", "params": {"subject": "x"}}, "no step has this id"),
        ({"params": {"to": ["not an address"]}}, "to"),
        ({"params": {"subjcet": "x"}}, "subject"),
        ({"params": {}}, "same as before"),
    ],
)
def test_a_bad_edit_is_refused_and_the_plan_still_waits(daemon, body, says):
    answer = daemon.tell(plan := daemon.propose(send()), "edit", **body)
    assert (answer.json["code"], says in answer.json["detail"]) == ("malformed", True)
    assert daemon.get(plan)["status"] == "awaiting_approval"


def test_an_edit_that_cannot_be_rehearsed_can_be_mended(daemon, mailbox):
    original = mailbox.add(letter())
    broken = edit(
        daemon, daemon.propose(step("mail.reply", message=original, text="Yes.")), "blocked", message=original + "9"
    )
    assert editable(daemon, broken)["steps"][0]["params"]["text"] == "Yes."
    edit(daemon, broken, message=original)


def test_parameters_that_were_never_rehearsed_are_not_shown(daemon):
    plan = daemon.propose(step("mail.reply", message="INBOX/1/99", text="Yes."), expect="blocked")
    assert [each["params"] for each in editable(daemon, plan)["steps"]] == [None]


def test_warnings_offer_their_remedies_on_the_command_line(daemon, smtp, mailbox):
    mailbox.add(letter("alex@acme.example", to=PRIYA), "Sent")
    plan = daemon.propose(send("priya@northwnd.example"))
    assert f"--remedy 1: Use {PRIYA}" in daemon.cli("edit", plan["id"]).stdout
    daemon.approve(json.loads(daemon.cli("edit", plan["id"], "--remedy", "1", "--json").stdout))
    assert [each.recipients for each in smtp.deliveries] == [[PRIYA]]

    for raw in (letter(subject="Contract"), letter(subject="Lunch"), *map(newsletter, range(4))):
        mailbox.add(raw)
    plan = daemon.propose(step("mail.trash", query={}))
    assert [each["says"] for each in editable(daemon, plan)["remedies"]] == ["Keep these 2"]
    daemon.approve(json.loads(daemon.cli("edit", plan["id"], "--remedy", "1", "--json").stdout))
    assert sorted(mailbox.subjects()) == ["Contract", "Lunch"]


def test_values_and_words_on_the_command_line(daemon, smtp, mailbox):
    mailbox.add(letter("Raj Patel <raj@acme.example>"))
    plan = daemon.propose(send(text="See you Thursday.", bcc=[BOB]))
    edited = json.loads(
        daemon.cli("edit", plan["id"], "subject=a=b", f'to=["{KIM}", "{PRIYA}"]', "bcc=", "--json").stdout
    )
    words = ("correct", edited["id"], "cc Raj and change Thursday to Friday")
    assert ("--yes" in daemon.cli(*words).stderr, daemon.get(edited)["status"]) == (True, "awaiting_approval")
    daemon.approve(json.loads(daemon.cli(*words, "--yes", "--json").stdout))
    (sent,) = smtp.deliveries
    assert (sent.recipients, parsed(sent.data)["Subject"]) == ([KIM, PRIYA, "raj@acme.example"], "a=b")
    assert b"See you Friday." in sent.data


def test_the_agent_is_told_of_an_edit_and_its_retry_makes_no_second_plan(daemon, smtp):
    mail = {"to": KIM, "subject": "Lunch", "text": "See you Thursday."}
    with connected(daemon.url, daemon.agent) as agent:
        first = agent.call("mail_send", **mail)
        edited = edit(daemon, {"id": first["plan_id"]}, token=daemon.token("Sam", "approver"), text="See you Friday.")
        assert agent.call("mail_send", **mail)["plan_id"] == edited["id"]
        daemon.approve(edited)
        told = agent.call("wait_for_plan", plan_id=first["plan_id"], seconds=0)
    assert (told["executed"], "Sam, who changed “text”" in told["message"]) == (True, True)
    assert "See you Friday." in told["message"].partition("Instead:")[2]


def test_a_plan_that_is_sent_back_is_revised_by_its_agent(daemon, smtp):
    with connected(daemon.url, daemon.agent) as agent:
        first = {"id": agent.call("mail_send", to=KIM, subject="Lunch", text="Come.")["plan_id"]}
        assert daemon.cli("revise", first["id"], "make it friendlier").returncode == 0
        told = agent.call("wait_for_plan", plan_id=first["id"], seconds=0)["message"]
        assert ("“make it friendlier”" in told, f"`replaces` set to {first['id']}" in told) == (True, True)
        assert daemon.tell(first, "rehearse", daemon.agent).status == 409
        second = agent.call("mail_send", to=KIM, subject="Lunch", text="Do come!", replaces=first["id"])
    assert (daemon.get(first)["superseded_by"], smtp.deliveries) == (second["plan_id"], [])


def test_an_edit_cannot_leave_the_old_words_in_a_mails_other_version(daemon, smtp):
    text, html = (
        "Hi Kim, we meet on Thursday in the usual room.",
        "<p>Hi Kim, we meet on <b>Thursday</b> in the usual room.</p>",
    )
    plan = daemon.propose(send(text=text.replace("usual", "usaul"), html=html))
    plan = edit(daemon, plan, text=text)
    friday = {"text": text.replace("Thursday", "Friday"), "html": html.replace("Thursday", "Friday")}
    for name, other in (("text", "html"), ("html", "text")):
        refused = daemon.tell(plan, "edit", params={name: friday[name]})
        assert (refused.status, refused.json["errors"][0]["field"]) == (422, f"steps.0.params.{other}")
    plan = edit(daemon, plan, html=html.replace("b>", "i>"))
    daemon.approve(edit(daemon, plan, text=friday["text"], html=None))
    assert (b"Friday" in smtp.deliveries[0].data, b"Thursday" in smtp.deliveries[0].data) == (True, False)


def test_the_command_line_refuses_a_name_that_is_given_twice(daemon):
    plan = daemon.propose(send())
    answer = daemon.cli("edit", plan["id"], f"cc={BOB}", f"cc={PRIYA}")
    assert ("twice" in answer.stderr, daemon.get(plan)["status"]) == (True, "awaiting_approval")


def test_an_edit_of_several_steps_says_that_it_needs_one(daemon):
    said = daemon.tell(daemon.propose(send(), send(BOB)), "edit", params={"subject": "x"}).json["detail"]
    assert "step: is required" in said and "step1, step2" in said and "no step has" not in said
