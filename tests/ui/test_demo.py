import os
import re
import subprocess
from itertools import takewhile
from pathlib import Path

from playwright.sync_api import expect

from tests.support.browser import serious_findings
from tests.support.command import COMMAND


def findings(page, urls):
    found = []
    for width, scheme in ((1280, "dark"), (340, "light")):
        page.set_viewport_size({"width": width, "height": 700})
        page.emulate_media(color_scheme=scheme)
        for url in urls:
            page.goto(url)
            found += serious_findings(page)
    return found


def test_the_demo_shows_its_point_and_touches_nothing_of_the_users(phone, tmp_path):
    (tmp_path / "foreshow.toml").write_text("not a config")
    environment = os.environ | {"FORESHOW_HOME": str(tmp_path)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    receipts = []

    def approve(button, part, text):
        """Its receipt is looked at later, so that the pauses after the approvals overlap."""
        receipts.append((phone.url, part, text))
        phone.get_by_role("button", name=button).click()
        expect(phone.locator(".decided")).to_be_visible(timeout=30_000)

    with subprocess.Popen([COMMAND, "demo"], env=environment, cwd=tmp_path, **pipes) as demo:
        try:
            welcome = "".join(takewhile(lambda line: "Ctrl-C" not in line, demo.stdout))
            phone.goto(re.search(r"http\S+sign-in\S+", welcome)[0])
            home, scenes = phone.url, phone.eval_on_selector_all(".queue .open", "all => all.map(each => each.href)")
            assert (len(scenes), findings(phone, [home, *scenes])) == (13, [])
            for flag, said in (
                ("stranger", "text of “Your delivery has"),
                ("Differs from what", "You said from Priya"),
            ):
                phone.goto(home)
                phone.get_by_role("link", name=flag).click()
                expect(phone.locator(".warning").first).to_contain_text(said)
            phone.goto(home)
            phone.get_by_role("link", name="Moves 403 of the 408 messages").click()
            expect(phone.locator(".warning")).to_contain_text("3 messages from real people")
            phone.go_back()
            phone.get_by_role("link", name="Moves “Design review”").click()
            expect(phone.locator(".warning").first).to_contain_text("Clashes with “Board meeting”")
            expect(phone.locator(".day .clash")).to_have_count(2)
            approve("Change 1 meeting, send to 2 people", ".receipt.completed .mode", "emulated")
            phone.get_by_role("link", name="Foreshow").click()
            phone.get_by_role("link", name="Books “Renewal kick-off”").click()
            approve("Book 1 meeting, send to 2 people", ".receipt.completed", "accepted “Agenda")
            phone.get_by_role("link", name="Foreshow").click()
            phone.get_by_role("link", name="Deletes the database orders-db-old").click()
            expect(phone.locator(".warning")).to_contain_text("no copy of its data is left")
            expect(phone.locator(".facts")).to_contain_text("123456789012")
            phone.go_back()
            phone.get_by_role("link", name="Deletes the database customers").click()
            expect(phone.locator(".rehearsal")).to_contain_text('db_name from "customers_v1" to "crm"')
            approve("Approve", ".receipt.completed .mode", "emulated")
            phone.get_by_role("link", name="Foreshow").click()
            phone.get_by_role("link", name="Deletes the queue legacy-events").click()
            drawn = ["legacy-events", "everything in legacy-events", "send-receipts", "billing"]
            expect(phone.locator(".radius .name")).to_have_text(drawn)
            approve("Approve", ".receipt .mode", "emulated")
            phone.get_by_role("link", name="Foreshow").click()
            phone.get_by_role("link", name="Large eggs").click()
            expect(phone.locator(".timeline")).to_contain_text("Small order fee")
            expect(phone.locator(".rehearsal")).to_contain_text("14 Alder Lane")
            approve("Approve Pay $31.00", ".receipt.completed .timeline", "$31.00 goes out")
            phone.get_by_role("link", name="Foreshow").click()
            phone.get_by_role("link", name="Charges Northwind Traders").click()
            expect(phone.locator(".timeline p")).to_contain_text(["Now", "Next invoice", "Every year $2,499.84"])
            expect(phone.locator(".note")).to_contain_text("cannot predict a decline")
            approve("Approve Charge $2,3", ".receipt.completed .mode", "emulated")
            phone.get_by_role("link", name="Foreshow").click()
            phone.get_by_role("link", name="Look-alike address").click()
            expect(phone.locator(".warning")).to_contain_text("northwnid.example is not northwind.example")
            approve("Approve", ".receipt .mode", "emulated")
            for url, part, text in receipts:
                phone.goto(url)
                expect(phone.locator(part)).to_contain_text(text, timeout=30_000)
            ended = [*scenes[2:3], *scenes[5:9], *(home + each for each in ("history", "rules", "record", "incidents"))]
            assert findings(phone, ended) == []
        finally:
            demo.terminate()
        assert "took a message for priya@northwnid.example, kim@acme.example" in demo.stdout.read()
        assert (demo.wait(), demo.stderr.read()) == (0, "")
    assert [path.name for path in tmp_path.iterdir()] == ["foreshow.toml"]
    assert not Path(re.search(r"is (\S+foreshow-demo-\S+)", welcome)[1]).exists()
