"""A quorum, the halt, an incident and an offered envelope, in Chromium."""

from playwright.sync_api import expect

from tests.support.browser import fits, sign_in
from tests.support.daemon import send, step
from tests.support.mail import newsletter


def test_two_people_and_a_halt(phone, daemon, smtp):
    daemon.set_policy('[[require]]\nname = "<b>Four eyes</b>"\npeople = 2')
    plan = daemon.propose(send())
    sign_in(phone, daemon)
    phone.get_by_role("button", name="Halt all").click()
    phone.goto(plan["review_url"])
    expect(phone.locator(".answers")).to_contain_text("2 different people. “<b>Four eyes</b>” requires")
    phone.get_by_text("Pre-flight checks: 3 of 4 passed").click()
    expect(phone.locator(".preflight")).to_contain_text("This has no way back")
    phone.get_by_role("button", name="Approve, as one of 2").click()
    expect(phone.locator(".decide .note")).to_contain_text("alex approved. It still needs one person")
    assert fits(phone)
    sign_in(phone, daemon, daemon.token("Kim", "approver"))
    phone.goto(plan["review_url"])
    phone.get_by_role("button", name="Approve Send to 1 person").click()
    expect(phone.get_by_role("heading", level=1)).to_have_text("Preview · Held")
    assert smtp.deliveries == []
    phone.get_by_role("button", name="Resume").click()
    assert (daemon.get(plan, 60)["status"], len(smtp.deliveries)) == ("completed", 1)


def test_an_offer_and_an_incident(phone, daemon, mailbox, relay):
    def trash():
        return step("mail.trash", messages=mailbox.add(newsletter(1)))

    for _ in range(5):
        daemon.run(trash())
    sign_in(phone, daemon)
    phone.get_by_role("link", name="Let it run alone?").click()
    expect(phone.locator("main")).to_contain_text("5 runs, all as rehearsed")
    phone.get_by_role("button", name="Let these run alone").click()
    expect(phone.locator("main")).to_contain_text("In force")
    relay.fault = ("UID MOVE", "OK done")
    phone.goto(daemon.alone(trash(), expect="diverged")["review_url"])
    expect(phone.locator(".receipt")).to_contain_text("inside the envelope")
    phone.get_by_role("link", name="1 incident is open").click()
    expect(phone.locator(".diff del")).to_contain_text("Moves “Issue 1”")
    assert fits(phone)
    phone.get_by_role("button", name="Close").click()
    expect(phone.locator("main")).to_contain_text("Closed by alex")
    daemon.set_policy("hop = 1")
    phone.reload()
    expect(phone.locator("aside")).to_contain_text("line 2: hop")
