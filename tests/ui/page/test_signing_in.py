"""Signing in returns to the page that was asked for, and the way around the pages survives large text."""

import pytest
from playwright.sync_api import expect

from foreshow.ui.page.session import own_page
from tests.support.browser import authenticator, enrol, fits, sign_in
from tests.support.command import cli
from tests.support.daemon import send


@pytest.mark.parametrize("path", ["/", "/plans/plan_1/edit", "/history?q=a+%22b%22&x=//y", "/agents/Zo%C3%AB's%20b.t"])
def test_a_page_of_ours_is_returned_to(path):
    assert own_page(path) == path


@pytest.mark.parametrize(
    "path",
    [
        *("", "rules", "//else.example", "/\\else.example", "/\t/else.example", "/.//else.example", "/a//b", "/a\n"),
        *("https://else.example", "javascript:alert(1)", "/enrol?code=x", "/%65nrol", "/sign-in", "/" + "a" * 2000),
        *("/a/../enrol", "/a/%2e%2E/enrol"),
    ],
)
def test_anything_else_leads_home(path):
    assert own_page(path) == "/"


def test_a_link_returns_to_the_page_once(phone, daemon):
    plan = daemon.propose(send())
    assert phone.goto(plan["review_url"]).status == 401
    sign_in(phone, daemon)
    assert phone.url == plan["review_url"]
    sign_in(phone, daemon)
    assert phone.url == f"{daemon.url}/"
    phone.context.add_cookies([{"name": f"foreshow_{daemon.port}_return", "value": "//localhost", "url": daemon.url}])
    sign_in(phone, daemon)
    assert phone.url == f"{daemon.url}/"


def test_a_passkey_returns_to_the_page_with_its_query(phone, daemon):
    authenticator(phone)
    enrol(phone, cli("passkey", "invite", "alex", "--home", daemon.home).stdout.strip())
    phone.get_by_role("button", name="Sign out").click()
    phone.goto(asked := f"{daemon.url}/agents/assistant?type=read")
    phone.get_by_role("button", name="Sign in with a passkey").click()
    expect(phone.get_by_role("heading", name="assistant")).to_be_visible()
    assert phone.url == asked


@pytest.mark.parametrize(("width", "size"), [(340, 100), (320, 200), (704, 100), (640, 200), (1280, 100), (1280, 200)])
def test_the_navigation_survives_large_text(phone, daemon, width, size):
    phone.set_viewport_size({"width": width, "height": 700})
    sizes = {"fontSizes": {"standard": 16 * size // 100}}
    phone.context.new_cdp_session(phone).send("Page.setFontSizes", sizes)
    sign_in(phone, daemon)
    phone.goto(f"{daemon.url}/agents")
    boxes = phone.locator(".brand, .pages a, .halt").evaluate_all("""all => all.map(each => {
        const words = new Range();
        words.selectNodeContents(each);
        return {...each.getBoundingClientRect().toJSON(), lines: words.getClientRects().length};
    })""")
    assert phone.evaluate("getComputedStyle(document.documentElement).fontSize") == f"{16 * size // 100}px"
    assert size > 100 or len({each["top"] for each in boxes[2:]}) == 1
    assert len(boxes) == 8 and fits(phone)
    assert [each for each in boxes if each["lines"] > 1 or each["left"] < 0 or each["right"] > width] == []
    for place, one in enumerate(boxes):
        for other in boxes[:place]:
            across = min(one["right"], other["right"]) - max(one["left"], other["left"])
            assert across <= 0 or min(one["bottom"], other["bottom"]) <= max(one["top"], other["top"])
