"""The rules page, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import authenticator, enrol, serious_findings, sign_in
from tests.support.daemon import send

KIM, EVE = "kim@acme.example", "eve@else.example"
POLICY = """
[[forbid]]
name = "<b>No mail</b>"
actions = "mail.send"
[[require]]
name = "Two for money"
effects = "money out"
people = 2
[[guard]]
name = "Year end"
state = "freeze"
from = 2090-12-20
[[exception]]
name = "Urgent"
owner = "Kim"
until = 2091-01-04
agents = "assistant"
guards = "Year end"
"""


@pytest.fixture(params=[1280, 340])
def page(browser, request):
    context = browser.new_context(viewport={"width": request.param, "height": 800})
    yield context.new_page()
    context.close()


def read_back(page, words):
    page.get_by_role("textbox").fill(words)
    with page.expect_navigation():
        page.get_by_role("button", name="Read it back").click()
    return page.locator(".read-back")


def end(page, name):
    card = page.locator("li.rule", has_text=name)
    card.locator("details").evaluate("each => { each.open = false }")
    card.get_by_text("End this…").click()
    with page.expect_navigation():
        card.get_by_role("button").click()


def test_letting_mail_to_colleagues_run_alone(page, daemon, smtp):
    sign_in(page, daemon)
    page.get_by_role("link", name="Rules").click()
    expect(read_back(page, "don't let mail to colleagues run alone")).to_contain_text("That was not understood")
    shown = read_back(page, "let mail to colleagues run alone")
    for words in ("anyone at acme.example", "10 mails a day", "Mail cannot be unsent", "those made later"):
        expect(shown).to_contain_text(words)
    assert serious_findings(page) == []
    daemon.propose(send(subject="Before"))
    page.get_by_role("button", name="Let this mail run alone").click()
    expect(page.get_by_role("status")).to_have_text("The rule is in force.")
    assert serious_findings(page) == []
    daemon.alone(send(subject="Alone"))
    daemon.propose(send([KIM, EVE], "Outsider"))
    end(page, "may send mail")
    expect(page.locator("main")).to_contain_text("Every plan waits for a person")
    daemon.propose(send(subject="After"))
    assert [(each.recipients, b"Subject: Alone" in each.data) for each in smtp.deliveries] == [([KIM], True)]


def test_the_offer_for_colleagues(page, daemon, smtp):
    for number in range(5):
        daemon.run(send(subject=f"Note {number}"))
    sign_in(page, daemon)
    page.get_by_role("link", name="Rules").click()
    expect(page.locator(".offer")).to_contain_text("up to 5 mails a day. Mail cannot be unsent")
    assert serious_findings(page) == []
    page.get_by_role("button", name="Let these run alone").click()
    expect(page.locator("li.rule")).to_contain_text(f"assistant may send mail to {KIM}")
    daemon.alone(send(subject="Alone"))
    assert len(smtp.deliveries) == 6


def test_every_kind_is_listed_and_can_be_ended_but_not_from_an_old_page(page, daemon):
    daemon.set_policy(POLICY)
    daemon.propose(send(), expect="blocked")
    daemon.inner.access.create_token("reader", "agent", read_only=True)
    sign_in(page, daemon)
    page.get_by_role("link", name="Rules").click()
    expect(page.locator("main")).to_contain_text("reader can read every account, and cannot propose changes.")
    page.get_by_label("For").select_option("assistant")
    read_back(page, f"never email {EVE}")
    page.get_by_role("button", name="Make this rule").click()
    expect(page.locator("li.rule")).to_have_count(5)
    assert ([each["agent"] for each in daemon.rules()], serious_findings(page)) == (["assistant"], [])
    daemon.set_policy(POLICY.replace("people = 2", "people = 3"))
    end(page, "Two for money")
    expect(page.locator("main")).to_contain_text("has been changed or ended since you saw it")
    page.goto(f"{daemon.url}/rules")
    end(page, "<b>No mail</b>")
    expect(page.get_by_role("status")).to_contain_text("1 plan that it held back has been rehearsed again")
    daemon.becomes(daemon.plans()[0], "awaiting_approval")
    (daemon.home / "policy.toml").chmod(0o444)
    page.reload()
    expect(page.locator("main")).to_contain_text("policy.toml is read-only")
    expect(page.get_by_text("End this…")).to_have_count(0)


def test_a_passkey_signs_what_lets_more_happen(phone, daemon, smtp):
    daemon.set_policy("require_passkey = true", POLICY)
    authenticator(phone)
    enrol(phone, f"{daemon.url}/enrol?code={daemon.inner.passkeys.invite('alex')}")
    phone.goto(f"{daemon.url}/rules")
    end(phone, "<b>No mail</b>")
    read_back(phone, "let mail to colleagues run alone")
    phone.get_by_role("button", name="Let this mail run alone").click()
    expect(phone.get_by_role("status")).to_have_text("The rule is in force.")
    daemon.alone(send())
    assert len(smtp.deliveries) == 1
