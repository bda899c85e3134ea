"""Adding and removing passkeys on the page."""

import json

import pytest
from playwright.sync_api import expect

from tests.support.browser import authenticator, enrol, serious_findings, sign_in
from tests.support.command import cli
from tests.support.daemon import send


def press(page, name):
    page.get_by_role("button", name=name).click()


def home(daemon, *arguments):
    return cli(*arguments, "--home", daemon.home).stdout.strip()


def post(page, daemon, path, **form):
    key = page.locator("[name=key]").first.input_value()
    return page.request.post(daemon.url + path, form={"key": key, **form}, max_redirects=0)


def signed(page, deed, subject=""):
    return json.dumps(page.evaluate("asked => sign(asked)", {"deed": deed, "subject": subject}))


def live(daemon):
    return [each for each in daemon.inner.passkeys.every() if not each.revoked_at]


@pytest.fixture
def page(phone, daemon):
    """A browser whose passkey was added with a token's sign-in link, and that has then signed in with it."""
    authenticator(phone)
    sign_in(phone, daemon)
    phone.get_by_role("link", name="Passkeys").click()
    press(phone, "Add a passkey on this device")
    expect(phone.locator("main")).to_contain_text("will not sign approvals")
    enrol(phone, phone.url)
    press(phone, "Sign out")
    phone.goto(f"{daemon.url}/passkeys")
    press(phone, "Sign in with a passkey")
    expect(phone.locator(".plans")).to_contain_text("Only signs you in")
    return phone


def test_a_passkey_from_a_token_never_satisfies_require_passkey(page, daemon, smtp, browser):
    assert serious_findings(page) == []
    two = '[[require]]\nname = "Two"\npeople = 2'
    daemon.set_policy(two)
    plan = daemon.propose(send())
    path, digest = f"/plans/{plan['id']}/approve", plan["rehearsal"]["digest"]
    assert (
        "only signs you in" in post(page, daemon, path, digest=digest, passkey=signed(page, "approve", digest)).text()
    )
    assert (post(page, daemon, path, digest=digest).status, daemon.get(plan)["consent"]["given"]) == (303, ["alex"])
    press(page, "Add another device")
    link = page.get_by_role("link", name="/enrol?code=").inner_text()

    daemon.set_policy("require_passkey = true", two)
    assert daemon.get(plan)["consent"]["given"] == []
    with browser.new_context() as context:
        authenticator(other := context.new_page())
        enrol(other, link)
        for each in (page, other):
            refused = [
                post(each, daemon, path, digest=digest),
                post(each, daemon, path, digest=digest, passkey=signed(each, "approve", digest)),
                post(each, daemon, "/passkeys"),
                post(each, daemon, "/passkeys", passkey=signed(each, "invite")),
            ]
            assert [answer.status for answer in refused] == [403] * 4
    assert (daemon.get(plan)["consent"]["given"], smtp.senders, len(live(daemon))) == ([], [], 2)
    assert json.loads(home(daemon, "passkey", "list", "--json"))["items"] == []

    home(daemon, "token", "revoke", "alex")
    assert (live(daemon), page.goto(daemon.url).status) == ([], 401)


def test_a_full_passkey_replaces_it_and_then_a_token_adds_none(page, daemon):
    enrol(page, home(daemon, "passkey", "invite", "alex"))
    assert [each.rests_on for each in live(daemon)] == [None]
    sign_in(page, daemon)
    assert post(page, daemon, "/passkeys", here="yes").status == 403


def test_removing_a_passkey_ends_its_sessions(page, daemon):
    (passkey,) = live(daemon)
    with page.context.browser.new_context() as context:
        sign_in(other := context.new_page(), daemon, daemon.token("Kim", "approver"))
        assert post(other, daemon, "/passkeys/remove", remove=passkey.id).status == 404
    page.locator("summary").click()
    press(page, "Remove it")
    expect(page.get_by_role("heading", name="Sign in to review")).to_be_visible()
    assert live(daemon) == []


def test_when_required_only_a_passkey_removes_one_and_never_the_last(phone, daemon, browser):
    daemon.set_policy("require_passkey = true")
    with browser.new_context() as context:
        for each in (context.new_page(), page := phone):
            authenticator(each)
            enrol(each, home(daemon, "passkey", "invite", "alex"))
    lost, kept = live(daemon)
    assert post(page, daemon, "/passkeys/remove", remove=lost.id).status == 403
    for left in ("Your passkeys", "Add another device first"):
        page.locator("summary").first.click()
        with page.expect_navigation():
            press(page, "Remove it")
        expect(page.locator("main")).to_contain_text(left)
        assert live(daemon) == [kept]
