"""Passkeys, through Chromium's virtual authenticator."""

import json
from datetime import timedelta

import pytest
from playwright.sync_api import expect

from tests.support.browser import authenticator, enrol, serious_findings, sign_in
from tests.support.command import cli
from tests.support.daemon import send, statements


def invite(daemon, name="alex"):
    return cli("passkey", "invite", name, "--home", daemon.home).stdout.strip()


@pytest.fixture
def daemon(configure, account):
    return configure("require_passkey = true", mail=account).start()


@pytest.fixture
def page(phone, daemon):
    phone.verifies = authenticator(phone)
    enrol(phone, invite(daemon))
    return phone


def signed(page, deed, subject):
    return page.evaluate("asked => sign(asked)", {"deed": deed, "subject": subject})


def submit(page, plan, assertion):
    page.goto(plan["review_url"])
    form = {"key": page.locator("[name=key]").first.input_value(), "digest": plan["rehearsal"]["digest"]}
    form |= {"passkey": json.dumps(assertion)} if assertion else {}
    answer = page.request.post(f"{plan['review_url']}/approve", form=form, max_redirects=0)
    return answer.status, answer.text()


def test_an_approval_is_signed_into_the_receipt_and_checked_offline(page, daemon, smtp, tmp_path):
    assert (serious_findings(page), "<b>Phone</b>" in page.inner_text("main")) == ([], True)
    plan = daemon.propose(send())
    page.get_by_role("button", name="Sign out").click()
    page.goto(plan["review_url"])
    assert serious_findings(page) == []
    page.get_by_role("button", name="Sign in with a passkey").click()
    page.get_by_role("button", name="Send to 1 person").click()
    expect(page.locator(".receipt.completed")).to_contain_text("with a passkey")
    assert len(smtp.deliveries) == 1

    (tmp_path / "receipt.json").write_bytes(daemon.receipt_file(daemon.get(plan)))
    key, pinned = (cli(*each, "--home", daemon.home).stdout for each in (["key"], ["passkey", "list", "--json"]))
    cli("passkey", "revoke", "ALEX", "--home", daemon.home)
    assert page.reload().status == 401

    def verify(pins):
        (tmp_path / "pins.json").write_text(pins)
        return cli("verify", tmp_path / "receipt.json", "--key", key, "--approvers", tmp_path / "pins.json")

    assert "signed by a pinned passkey" in verify(pinned).stdout
    enrol(page, invite(daemon))
    old, new = json.loads(cli("passkey", "list", "--json", "--home", daemon.home).stdout)["items"]
    wrong = [new, old | {"approver": "Kim"}, old | {"public_key": new["public_key"]}, old | {"origin": "https://a.b"}]
    wrong.append(old | {"revoked_at": old["enrolled_at"]})
    assert [verify(json.dumps({"format": 1, "items": [each]})).returncode for each in (old, *wrong)] == [0] + [1] * 5
    logged = [each["predicate"].get("change") for each in statements(daemon) if each["predicate"]["type"] == "passkey"]
    assert logged == ["invited", "enrolled", "revoked", "invited", "enrolled"]


def test_typed_words_stop_an_approval_and_a_double_click_signs_once(page, daemon, smtp):
    plan = daemon.propose(send())
    page.goto(plan["review_url"])
    page.get_by_role("textbox").fill("Do NOT send")
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_role("alert")).to_contain_text("Nothing was approved")
    form = {"key": page.locator("[name=key]").first.input_value(), "digest": plan["rehearsal"]["digest"]}
    form |= {"passkey": json.dumps(signed(page, "approve", form["digest"])), "text": "Do NOT send"}
    assert "Nothing was approved" in page.request.post(f"{plan['review_url']}/approve", form=form).text()
    assert (daemon.get(plan)["consent"]["given"], smtp.senders) == ([], [])
    page.get_by_role("link", name="Back to the plan").click()
    page.get_by_role("button", name="Approve").dblclick()
    expect(page.locator(".receipt.completed")).to_be_visible(timeout=20_000)
    assert len(smtp.deliveries) == 1


def test_a_replay_and_another_plans_assertion_are_refused(page, daemon, smtp):
    daemon.set_policy('[[require]]\nname = "Two"\npeople = 2')  # so that the plan still waits for the replay
    plan, other = daemon.propose(send()), daemon.propose(send("sam@acme.example"))
    digest = plan["rehearsal"]["digest"]
    ours = signed(page, "approve", digest)
    relabelled = signed(page, "approve", other["rehearsal"]["digest"]) | {"decision": ours["decision"]}
    assert "signed another decision" in submit(page, other, signed(page, "approve", digest))[1]
    assert "signed another decision" in submit(page, plan, signed(page, "sign_in", digest))[1]
    assert "did not sign this decision" in submit(page, plan, relabelled)[1]
    assert "Only a passkey can approve" in submit(page, plan, None)[1]
    assert [daemon.get(each)["consent"]["given"] for each in (plan, other)] == [[], []]
    assert submit(page, plan, ours)[0] == 303
    status, text = submit(page, plan, ours)
    assert (status, "used already" in text, daemon.get(plan)["consent"]["given"]) == (403, True, ["alex"])
    late = signed(page, "approve", other["rehearsal"]["digest"])
    daemon.skew = timedelta(minutes=6)
    assert ("too old" in submit(page, other, late)[1], smtp.senders) == (True, [])


def test_without_verifying_its_user_a_passkey_approves_nothing(page, daemon, smtp):
    plan = daemon.propose(send())
    page.goto(plan["review_url"])
    page.verifies(False)
    page.get_by_role("button", name="Approve").click()
    expect(page.locator("#notice")).to_contain_text("nothing has changed")
    page.evaluate("""() => { const get = navigator.credentials.get.bind(navigator.credentials);
        navigator.credentials.get = ({publicKey}) =>
            get({publicKey: {...publicKey, userVerification: "discouraged"}}) }""")
    unverified = signed(page, "approve", plan["rehearsal"]["digest"])
    assert ("did not verify its user" in submit(page, plan, unverified)[1], smtp.senders) == (True, [])


def test_no_token_can_approve_lift_resume_or_enrol(page, daemon, smtp):
    plan = daemon.correct(daemon.propose(send(["kim@acme.example", "eve@else.example"])), "not eve@else.example")
    daemon.halt()
    rule = daemon.rules()[0]["id"]
    refused = [
        daemon.begin(plan),
        *(daemon.call("POST", e, daemon.approver) for e in ("/v1/resume", f"/v1/rules/{rule}/lift")),
    ]
    assert [(each.status, each.json["code"]) for each in refused] == [(403, "passkey_required")] * 3
    sign_in(page, daemon)
    key = page.locator("[name=key]").first.input_value()
    assert page.request.post(f"{daemon.url}/passkeys", form={"key": key}).status == 403
    assert page.goto(f"{daemon.url}/enrol?code={daemon.approver}").status == 401

    page.goto(f"{daemon.url}/rules")
    page.get_by_role("button", name="Lift this rule").click()
    expect(page.locator("main")).to_contain_text("There are none")
    page.get_by_role("button", name="Resume").click()
    expect(page.get_by_role("button", name="Halt all")).to_be_visible()
    assert (daemon.rules(), daemon.status()["halt"], smtp.senders) == ([], None, [])


def test_a_passkey_invites_another_device_once(page, daemon, browser):
    page.get_by_role("button", name="Add another device").click()
    expect(page.locator(".qr")).to_be_visible()
    link = page.get_by_role("link", name="/enrol?code=").inner_text()
    with browser.new_context() as context:
        authenticator(other := context.new_page())
        other.goto(link)
        assert serious_findings(other) == []
        enrol(other, link)
        assert (other.locator(".plans li").count(), other.goto(link).status) == (2, 401)
    assert "nobody can both propose and approve" in cli("passkey", "invite", "assistant", "--home", daemon.home).stderr


def test_once_the_policy_requires_passkeys_an_earlier_token_does_not_count(configure, account, smtp, phone):
    daemon, two = configure(mail=account).start(), '[[require]]\nname = "Two"\npeople = 2'
    daemon.set_policy(two)
    plan = daemon.propose(send())
    assert daemon.begin(plan).json["consent"]["given"] == ["alex"]
    daemon.set_policy("require_passkey = true", two)
    authenticator(phone)
    for name in ("Kim", "alex"):
        assert smtp.senders == []
        enrol(phone, invite(daemon, name))
        phone.goto(plan["review_url"])
        phone.get_by_role("button", name="Approve").click()
        expect(phone.locator(".receipt, .bar .note")).to_be_visible()
    approvals = daemon.get(plan, 30)["receipt"]["approvals"]
    assert [each["authenticated_by"] for each in approvals] == ["passkey"] * 2
