"""No slip of the hand sends, nothing is done twice, and Halt works or says that it did not."""

import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from urllib.parse import urlencode, urlsplit

import pytest
from playwright.sync_api import expect

from tests.support import eventually
from tests.support.browser import serious_findings, sign_in
from tests.support.daemon import send, step
from tests.support.mail import letter

KIM, EVE = "kim@acme.example", "eve@else.example"
HTML = {"Accept": "text/html,application/xhtml+xml,*/*;q=0.8"}


@pytest.fixture
def page(phone, daemon):
    sign_in(phone, daemon)
    return phone


class Tab:
    """A browser with no scripts, which sends whatever form it is told to."""

    def __init__(self, daemon):
        link = daemon.call("POST", "/v1/sign-in-links", daemon.approver).json["url"]
        self.daemon = daemon
        self.cookie = daemon.call("GET", "/sign-in?" + urlsplit(link).query).headers["Set-Cookie"].partition(";")[0]
        self.key = re.search(r'name="key" value="(\w+)"', self.get("/").body.decode())[1]

    def get(self, path):
        return self.daemon.call("GET", path, Cookie=self.cookie, **HTML)

    def post(self, path, **form):
        body, kind = urlencode({"key": self.key} | form).encode(), "application/x-www-form-urlencoded"
        return self.daemon.call("POST", path, body=body, Cookie=self.cookie, Content_Type=kind, **HTML)

    def thrice(self, path, **form):
        """Twice at once, and once later. Gives where all three lead."""
        with ThreadPoolExecutor(2) as pool:
            answers = [*pool.map(lambda _: self.post(path, **form), range(2))]
        (led,) = {(each.status, each.headers["Location"]) for each in (*answers, self.post(path, **form))}
        assert led[0] == 303
        return led[1]


def centre(button):
    expect(button).to_be_enabled()
    button.scroll_into_view_if_needed()
    box = button.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


@pytest.mark.parametrize("scripts", [True, False])
def test_one_box_which_approve_never_passes_and_reject_takes_as_the_reason(browser, daemon, smtp, scripts):
    with browser.new_context(java_script_enabled=scripts) as context:
        sign_in(page := context.new_page(), daemon)
        plan = daemon.propose(send())
        page.goto(plan["review_url"])
        page.get_by_role("textbox").fill("Do NOT send")
        expect(approve := page.get_by_role("button", name="Approve")).to_be_enabled()
        approve.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("Nothing was approved")
        expect(page.get_by_role("textbox")).to_have_value("Do NOT send")
        page.get_by_role("button", name="Reject").press("Enter")
        expect(page.get_by_role("status")).to_contain_text("It was rejected")
    assert (daemon.get(plan)["reason"], smtp.senders) == ("Do NOT send", [])


def test_enter_in_the_form_never_approves(page, daemon, smtp):
    page.goto(daemon.propose(send([KIM, EVE]))["review_url"])
    page.get_by_text("Or untick what to leave out").click()
    expect(page.get_by_role("button", name="Approve")).to_be_enabled()
    page.get_by_role("checkbox").first.press("Enter")
    expect(page.locator("main")).to_contain_text("Say what should be different")
    assert smtp.senders == []


def test_the_cookie_that_another_port_is_sent_decides_nothing(page, daemon, smtp):
    plan, thief = daemon.propose(send()), Tab(daemon)
    thief.cookie = "{name}={value}".format(**page.context.cookies()[0])
    path = urlsplit(plan["review_url"]).path
    expect(page.locator(f'a[href="{path}"]').first).to_be_visible()  # the list has reloaded itself
    eventually(lambda: b'name="key" value=""' in thief.get(path).body)
    key = page.evaluate("localStorage.getItem('key')")
    assert not [each for each in ("/", path, "/pulse", "/passkeys") if key.encode() in thief.get(each).body]
    for guess in (thief.key, ""):
        assert thief.post(f"{path}/approve", key=guess, digest=plan["rehearsal"]["digest"]).status == 403
    page.goto(plan["review_url"])
    page.get_by_role("button", name="Approve").click()
    daemon.becomes(plan, "completed")
    assert len(smtp.deliveries) == 1


def test_a_browser_that_has_lost_its_key_says_so_and_can_sign_in_or_out(page, daemon):
    eventually(lambda: page.evaluate("fetch('/pulse').then(each => each.json()).then(now => !now.key)"))
    page.evaluate("localStorage.clear()")
    page.reload()
    page.get_by_role("link", name="Sign in again").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    tab = Tab(daemon)
    assert (tab.post("/sign-out", key="").status, tab.get("/").status) == (303, 401)


def test_typed_words_survive_a_refusal(daemon, smtp):
    tab, plan = Tab(daemon), daemon.propose(send())
    path, digest = f"/plans/{plan['id']}/approve", plan["rehearsal"]["digest"]
    answers = [tab.post(path, digest=digest, text="Not <so>"), tab.post(path, digest=digest, text="Not <so>" * 300)]
    answers.append(tab.post(path, key="old", digest=digest, text="Not <so>"))
    daemon.tighten(plan, {"kind": "nothing_public"})
    answers.append(superseded := tab.post(path, digest=digest, text="Not <so>"))
    tab.cookie = ""
    answers.append(tab.post(path, digest=digest, text="Not <so>"))
    assert [(each.status, b">Not &lt;so&gt;" in each.body) for each in answers] == [
        (status, True) for status in (200, 422, 403, 409, 401)
    ]
    assert (re.findall("plan_", re.sub("<[^>]*>", "", superseded.body.decode())), smtp.senders) == ([], [])


def test_a_repeated_submission_shows_the_first_ones_result(daemon, smtp, mailbox):
    tab = Tab(daemon)

    def decide(plan, verb, **form):
        return daemon.get({"id": tab.thrice(f"/plans/{plan['id']}/{verb}", **form).rpartition("/")[2]}, wait=0)

    def approve(plan):
        return daemon.get(decide(plan, "approve", digest=plan["rehearsal"]["digest"]), wait=30)

    clause = f'{{"kind": "never_recipients", "people": ["{EVE}"]}}'
    plan = decide(
        daemon.propose(send([KIM, EVE]), step("mail.trash", messages=mailbox.add(letter()))),
        "clauses",
        clauses=f"[{clause}]",
    )
    (rule,) = daemon.rules()
    undo = decide(ended := approve(plan), "undo")
    assert (approve(undo)["status"], decide(ended, "undo")["id"], len(smtp.deliveries)) == ("completed", undo["id"], 1)
    assert tab.thrice("/rules/lift", rule=rule["id"]) == f"/rules?lifted={rule['id']}"

    unticked = decide(daemon.propose(send([KIM, EVE], "Other")), "approve", **{"offer-1": clause})
    assert (unticked["status"], len(daemon.rules())) == ("awaiting_approval", 1)
    assert decide(unticked, "reject", text="No")["reason"] == "No"
    blocked = daemon.propose(step("mail.trash", messages="INBOX/1/99"), expect="blocked")
    assert decide(blocked, "rehearse")["supersedes"] == blocked["id"]

    smtp.after_data = "drop"
    assert decide(approve(daemon.propose(send(subject="Lost"))), "resolve", outcome="done")["receipt"]["settles"]
    assert tab.thrice("/halt") == "/"
    shown = re.search(r'name="halt" value="([^"]+)"', tab.get("/").body.decode())[1]
    assert (tab.thrice("/resume", halt=shown), daemon.status()["halt"]) == ("/", None)
    daemon.halt()
    assert (tab.post("/resume", halt=shown).status, bool(daemon.status()["halt"])) == (409, True)


def test_a_second_tap_lifts_no_second_rule_and_approves_no_other_plan(page, daemon, smtp):
    clauses = [{"kind": "never_recipients", "people": [f"{name}@else.example"]} for name in "abcdefg"]
    plan = daemon.tighten(daemon.propose(send()), *clauses)
    page.goto(f"{daemon.url}/rules")
    for left in (6, 5):
        spot = centre(page.get_by_role("button", name="Lift this rule").nth(3))
        with page.expect_navigation():
            page.mouse.dblclick(*spot)
        under = page.evaluate("([x, y]) => document.elementFromPoint(x, y).closest('li').className", spot)
        page.mouse.click(*spot)
        assert ("lifted" in under, len(daemon.rules())) == (True, left)

    daemon.skew = timedelta(days=2)
    page.goto(plan["review_url"] + "?earlier")
    page.clock.install()
    page.clock.pause_at(2**31)
    x, y = centre(page.get_by_role("button", name="Rehearse again"))
    with page.expect_navigation():
        page.mouse.click(*(spot := (x + 100, y)))  # where Approve will be
    page.clock.run_for(1000)
    page.mouse.click(*spot)
    expect(page.get_by_role("button", name="Approve")).to_be_disabled()
    page.clock.run_for(300)
    expect(page.get_by_role("button", name="Approve")).to_be_enabled()
    assert smtp.senders == []


def test_halt_is_in_reach_and_every_page_hears_of_it(page, daemon):
    plan = daemon.propose(send(text="A line.\n" * 100))
    page.goto(plan["review_url"])
    rules = page.context.new_page()
    rules.goto(f"{daemon.url}/rules")
    page.get_by_role("textbox").fill("Half a thought")
    page.evaluate("scrollTo(0, 1000)")
    daemon.run(send())
    expect(page.locator("#notice")).to_contain_text("has changed")
    sign_in(page.context.new_page(), daemon)  # which makes the other tabs' forms old
    for width in (1280, 340):
        page.set_viewport_size({"width": width, "height": 700})
        box = page.get_by_role("button", name="Halt all").bounding_box()
        spot = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        assert page.evaluate("([x, y]) => scrollY > 0 && document.elementFromPoint(x, y).matches('.halt')", spot)
    page.mouse.click(*spot)
    expect(page.get_by_role("alert")).to_contain_text("All execution is halted")
    expect(rules.locator("#notice")).to_contain_text("All execution is halted, by alex")
    daemon.resume()
    for each in (page, rules):
        expect(each.locator("#notice")).to_contain_text("has resumed")
        expect(each.get_by_role("button", name="Halt all")).to_be_visible()
    page.get_by_role("link", name="Show it").click()
    expect(page.get_by_role("alert")).to_have_count(0)
    expect(page.get_by_role("textbox")).to_have_value("Half a thought")

    page.context.clear_cookies()
    expect(rules.locator("#notice")).to_contain_text("You are signed out")
    page.get_by_role("button", name="Halt all").click()
    expect(page.locator(".alarm")).to_contain_text("NOT halted: you are signed out")
    assert (daemon.status()["halt"], serious_findings(page)) == (None, [])
    daemon.stop()
    page.get_by_role("button", name="Halt all").click()
    expect(page.locator(".alarm")).to_contain_text("NOT halted: Foreshow did not confirm it")
    expect(page.get_by_role("textbox")).to_have_value("Half a thought")


def test_halt_with_no_script_takes_an_old_form_but_needs_a_session_and_our_origin(daemon):
    tab = Tab(daemon)
    foreign = daemon.call("POST", "/halt", Cookie=tab.cookie, Origin="http://localhost:1", **HTML)
    for answer, status in ((foreign, 403), (daemon.call("POST", "/halt", **HTML), 401)):
        assert (answer.status, b"<h1>NOT halted" in answer.body, daemon.status()["halt"]) == (status, True, None)
    assert (tab.post("/halt", key="old").status, daemon.status()["halt"]["by"]) == (303, "alex")


def test_a_plan_that_goes_stale_after_approval_is_one_press_from_a_fresh_preview(page, daemon, mailbox):
    message = mailbox.add(letter(subject="Contract"))
    page.goto(daemon.propose(step("mail.trash", query={}))["review_url"])
    daemon.run(step("mail.move", messages=message, to_folder="Archive"))
    mailbox.add(letter(subject="Newer"))
    page.reload()
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Preview · Stale")
    expect(page.locator("article > .warning").first).to_contain_text("Contract")
    page.get_by_role("button", name="Rehearse again").click()
    expect(page.locator(".awaiting_approval .lead")).to_contain_text("Newer")


def test_a_browser_gets_a_page_where_a_program_gets_json(daemon, monkeypatch):
    tab = Tab(daemon)
    monkeypatch.setattr(type(daemon.inner.oversight), "record", lambda _: 1 / 0)
    asked = [
        (404, "GET", "/nowhere", {}),
        (405, "GET", "/resume", {}),
        (401, "GET", "/v1/plans", {}),
        (403, "GET", "/", {"Host": "else.example"}),
        (413, "POST", "/resume", {"Content_Length": str(2**30)}),
        (500, "GET", "/record", {}),
    ]
    for status, method, path, headers in asked:
        answers = [daemon.call(method, path, Cookie=tab.cookie, **headers, **more) for more in (HTML, {})]
        kinds = [(each.status, each.headers.get_content_type()) for each in answers]
        assert kinds == [(status, "text/html"), (status, "application/problem+json")]
    assert [tab.get(path).status for path in ("/pulse", "/challenge")] == [303, 303]
    bad = tab.post(f"/plans/{daemon.propose(send())['id']}/clauses", clauses='[{"kind": "max_people", "count": "x"}]')
    assert (b"The count field should be" in bad.body, b"clauses.0" in bad.body) == (True, False)
