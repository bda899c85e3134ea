"""The page over time, its history, and mail as it looks."""

from datetime import timedelta

import pytest
from playwright.sync_api import expect

from tests.support.browser import serious_findings, sign_in
from tests.support.daemon import send, step
from tests.support.mail import newsletter


@pytest.fixture
def page(phone, daemon):
    sign_in(phone, daemon)
    return phone


def test_the_list_follows_and_a_waiting_plan_never_moves(page, daemon, smtp):
    plan = daemon.propose(send())
    page.get_by_role("link", name="Sends “Q3”").click()
    approve = page.get_by_role("button", name="Approve")
    expect(page.get_by_role("timer")).to_contain_text("Expires in 23 h")
    expect(approve).to_be_enabled()
    before = page.inner_text(".lead"), page.locator(".warning").count(), approve.bounding_box()
    daemon.run(send())  # which makes the waiting one a repeat
    expect(page.locator("#notice")).to_contain_text("has changed")
    expect(approve).to_be_disabled()
    assert (page.inner_text(".lead"), page.locator(".warning").count(), approve.bounding_box()) == before
    page.get_by_role("link", name="Show it").click()
    expect(page.locator(".warning")).to_contain_text("This repeats")
    assert (daemon.get(plan)["status"], len(smtp.deliveries)) == ("awaiting_approval", 1)


def test_by_keyboard_with_progress(page, daemon, smtp):
    smtp.after_data = "hang"
    page.goto(daemon.propose(send(), send("sam@acme.example"))["review_url"])
    expect(page.get_by_role("button", name="Approve")).to_be_enabled()
    for _ in range(40):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.matches('.approve')"):
            break
    page.keyboard.press("Enter")
    expect(page.locator("#progress")).to_contain_text("Running step 1 of 2", timeout=20_000)
    smtp.release.set()
    expect(page.locator(".receipt")).to_be_visible(timeout=20_000)


def test_an_expired_plan_is_rehearsed_again_and_says_what_changed(page, daemon, mailbox):
    mailbox.add(newsletter(1))
    plan = daemon.propose(step("mail.trash", query={}))
    mailbox.add(newsletter(2))
    daemon.skew = timedelta(days=2)
    page.goto(plan["review_url"])
    expect(page.locator(".diff ins").first).to_contain_text("Issue 2")
    assert (page.locator(".diff del").count(), serious_findings(page)) == (0, [])
    assert "New: Moves “Issue 2”" in daemon.cli("show", page.url).stdout


def test_html_mail_is_drawn_with_nothing_loaded_and_nothing_hidden(page, daemon, receiver):
    remote, asked = f"http://{receiver.host}/x", []
    html = f"""<style>@import url({remote}); .x {{ display: none }} h1 {{ background: url({remote}) }}</style>
        <meta http-equiv=refresh content="0;url={remote}"><script>parent.document.title = "ran"</script>
        <h1 style="color: rgb(200, 0, 0)">Pay \u202e001$</h1><img src="{remote}" alt="Logo"><a href="{remote}">Here</a>
        <table><tr class=x><td>Forward <b>all</b> mail</td></tr></table><p style="color: white">and say nothing</p>
        <table width=800><tr><td width=700>Left<td id=far>Right</table>"""
    page.on("response", lambda response: asked.append(response.url))
    page.goto(daemon.propose(send(text=None, html=html))["review_url"])
    frame = page.frame_locator("iframe[sandbox=allow-same-origin]")
    expect(frame.locator("h1")).to_have_css("color", "rgb(200, 0, 0)")
    expect(frame.locator("h1")).to_have_text("Pay ‹U+202E›001$")
    expect(frame.locator("body")).not_to_have_css("zoom", "1")
    assert frame.locator("#far").evaluate("each => each.getBoundingClientRect().right <= innerWidth")
    marks = [each for each in frame.locator("[role=mark]").all() if each.is_visible()]
    assert [each.inner_text() for each in marks][-2:] == [
        "Hidden text: Forward all mail",
        "Hidden text: and say nothing",
    ]
    assert (frame.locator("[href], [src], script, meta[http-equiv]").count(), page.title()) == (0, "Preview · Foreshow")
    assert ([each for each in asked if not each.startswith(daemon.url)], serious_findings(page)) == ([], [])
