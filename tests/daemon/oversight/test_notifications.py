from datetime import UTC, datetime, timedelta

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from foreshow.daemon.oversight.notifier import _Pace
from tests.support import eventually
from tests.support.daemon import send, step
from tests.support.mail import newsletter

SECRET = "whsec_" + "c2VjcmV0" * 4
ASKING = 'events = ["plan.*", "incident.*"]'


@pytest.fixture
def daemon(configure, account, receiver, monkeypatch):
    monkeypatch.setenv("HOOK", SECRET)
    monkeypatch.setenv("CHAT", f"json://{receiver.host}/chat")
    hooks = [
        f'[notify.{name}]\nwebhook = "http://{receiver.host}/{name}"\nsecret = {{ env = "HOOK" }}\n{ASKING}'
        for name in ("hangs", "fails", "hook")
    ]
    return configure("\n".join([*hooks, '[notify.chat]\napprise = { env = "CHAT" }']), mail=account).start()


def test_a_burst_is_one_signed_message_with_a_link_that_grants_nothing(daemon, receiver, smtp):
    first = daemon.propose(send(subject="<!channel> [pay](https://evil.example) @everyone", text="Private words"))
    others = [daemon.propose(send(subject=f"Note {number}")) for number in range(4)]
    eventually(lambda: sum(each["count"] for each in receiver.at("/hook")) == 5 and receiver.at("/chat"))
    assert len(receiver.at("/hook")) < 3
    _, headers, body = next(each for each in receiver.posts if each[0] == "/hook")
    told = Webhook(SECRET).verify(body, headers)
    with pytest.raises(WebhookVerificationError):
        Webhook(SECRET).verify(body + b" ", headers)
    assert (told["type"], told["items"][0]["url"]) == ("plan.waiting", first["review_url"])
    assert daemon.call("GET", f"/plans/{first['id']}").status == 401
    chat = receiver.at("/chat")[0]
    assert "waiting for you" in chat["title"] and "kim@acme.example" in chat["message"]
    for text in (chat["message"], body.decode()):
        assert [each for each in ("<!", "](", "https://evil", "@everyone", "Private", "fs_") if each in text] == []

    daemon.approve(others[0])  # while one channel hangs and another fails
    before = len(receiver.at("/hook"))
    daemon.stop()
    daemon.start().skew = timedelta(hours=1)
    last = daemon.propose(send(subject="After the restart"))
    eventually(lambda: receiver.at("/hook")[before:])
    assert [each["id"] for told in receiver.at("/hook")[before:] for each in told["items"]] == [last["id"]]


def test_an_unknown_outcome_and_an_incident(daemon, receiver, smtp, mailbox, relay):
    smtp.after_data = "drop"
    unknown = daemon.run(send(), expect="unknown")
    relay.fault = ("UID MOVE", "OK done")
    daemon.run(step("mail.trash", messages=mailbox.add(newsletter(1))), expect="diverged")
    eventually(lambda: {"plan.unknown", "incident.opened"} <= {each["type"] for each in receiver.at("/hook")})
    links = {each["type"]: each["url"] for each in receiver.at("/hook")}
    assert (links["plan.unknown"], "/incidents#inc_" in links["incident.opened"]) == (unknown["review_url"], True)


def test_a_scheduled_plan_that_is_blocked_at_its_time_is_told_and_one_that_never_waited_is_not(daemon, receiver):
    scheduled = daemon.propose(send(), not_before=(datetime.now(UTC) + timedelta(hours=1)).isoformat())
    daemon.begin(scheduled)
    daemon.set_policy('[[forbid]]\nname = "no mail"\neffects = ["message"]')
    daemon.propose(send(subject="Blocked from the start"), expect="blocked")
    daemon.skew = timedelta(hours=1)
    (told,) = eventually(lambda: [each for each in receiver.at("/hook") if each["type"] == "plan.blocked"])
    assert [each["id"] for each in told["items"]] == [scheduled["id"]]


def test_an_agent_that_answers_each_notification_with_a_plan_is_told_of_ever_more_rarely():
    pace, start = _Pace(), datetime.now(UTC)
    sent = [second for second in range(7200) if pace.is_due(1, start + timedelta(seconds=second))]
    assert (sent[0], len(sent) < 20, sent[-1] - sent[-2]) == (2, True, 900)
    later = start + timedelta(hours=5)
    assert not pace.is_due(0, later)
    assert [pace.is_due(1, later + timedelta(seconds=each)) for each in (0, 2, 3, 8)] == [False, True, False, True]
