"""`connect` and `doctor`."""

import json
import os
import pty
import subprocess

import pytest

from foreshow.daemon.settings.home import Home
from foreshow.demo.stripe import StripeServer
from foreshow.ui.setup.accounts import Connecting
from tests.support import calendars
from tests.support.command import COMMAND, cli
from tests.support.daemon import send
from tests.support.dovecot import PASSWORD

TYPED = '# My own words\ntimezone = "Europe/Berlin"  # and here\n'


@pytest.fixture
def home(tmp_path):
    (tmp_path / "foreshow.toml").write_text(TYPED)
    return tmp_path


def connect(home, account, password, *more):
    pairs = [
        each for key in ("address", "smtp", "imap", "username") for each in ("--set", f"{key.upper()}={account[key]}")
    ]
    return cli("connect", "Mail", *pairs, "--secret", "password", *more, "--home", home, stdin=password + "\r\n")


def test_a_login_is_tried_before_anything_is_saved(home, account, configure, smtp):
    wrong = connect(home, account, "not-the-password")
    assert (wrong.returncode, "nothing was saved" in wrong.stderr, "not-the" in wrong.stderr) == (1, True, False)
    assert ((home / "foreshow.toml").read_text(), [*home.glob("mail.*")]) == (TYPED, [])
    right, config = connect(home, account, PASSWORD, "--preview-only"), (home / "foreshow.toml").read_text()
    assert ("unverified" in right.stdout, config.startswith(TYPED), PASSWORD in config) == (True, True, False)
    assert ((home / "mail.password").read_text(), (home / "mail.password").stat().st_mode & 0o777) == (PASSWORD, 0o600)

    daemon = configure.daemon.start()
    daemon.set_policy(
        '[[envelope]]\nname = "Any"\neffects = ["message", "create *"]\nblast_radius = 9\nplans_per_day = 9'
    )
    plan = daemon.propose(send(), expect="blocked")
    assert (plan["problems"][0]["code"], plan["rehearsal"]["would"][0]["kind"]) == ("preview_only", "message")
    assert (daemon.begin(plan).status, smtp.senders) == (409, [])
    daemon.stop()
    assert cli("connect", "mail", "--no-preview-only", "--home", home).returncode == 0
    daemon.start().run(send())
    assert len(smtp.deliveries) == 1


def test_a_plan_that_waited_cannot_run_once_its_account_only_previews(configure, account, smtp):
    daemon = configure(mail=account).start()
    plan = daemon.propose(send())
    daemon.stop()
    configure(mail=account | {"preview_only": True}).start()
    assert (daemon.begin(plan).status, daemon.get(plan)["status"], smtp.senders) == (409, "blocked", [])


def on_a_terminal(home, answers):
    ours, theirs = pty.openpty()
    arguments = [COMMAND, "connect", "--home", home]
    with subprocess.Popen(arguments, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True) as process:
        os.close(theirs)
        for question, answer in answers.items():
            seen = ""
            while question not in seen or not seen.endswith(": "):
                seen += os.read(ours, 1000).decode()
            os.write(ours, answer.encode() + b"\n")
        assert process.wait() == 0
    os.close(ours)
    return (home / "foreshow.toml").read_text()


def test_on_a_terminal_it_asks(home, account):
    answers = {"What to connect": "", "mail address": account["address"], "for sending": account["smtp"]}
    config = on_a_terminal(home, answers | {"for reading": "", "Password": "", "Only preview": "y"})
    assert f'smtp = "{account["smtp"]}"\npreview_only = true' in config


def test_for_a_calendar_it_asks_for_the_user_and_which_calendar(home):
    with calendars.radicale() as (port, _):
        for name in ("work", "home"):
            calendars.ask(port, "MKCALENDAR", f"/alex/{name}/")
        url, address = f"http://127.0.0.1:{port}", "alex@acme.example"
        pairs = "--set", f"address={address}", "--set", f"url={url}", "--secret", "password"
        refused = cli("connect", "caldav", *pairs, "--home", home, stdin="x\n").stderr
        assert f"no calendar for the user {address}" in refused and "`username`" in refused
        answers = {"What to connect": "caldav", "mail address": address, "Its URL": url, "User name": "alex"}
        config = on_a_terminal(home, answers | {"Password": "x", "Only preview": "n", "Which calendar": "work"})
    assert 'username = "alex"' in config and 'calendar = "work"' in config


@pytest.mark.parametrize(("address", "provider"), [("Alex <alex@Fastmail.com>", None), ("a@acme.example", " Fastmail")])
def test_a_common_providers_servers_are_known(home, address, provider):
    connecting = Connecting(Home(home), "mail", None)
    connecting.take([f"address={address}"], [])
    connecting.complete(provider)
    assert connecting._settings["imap"] == "imaps://imap.fastmail.com"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([], "Say what to connect"),
        (["mial"], "Did you mean 'mail'"),
        (["mail"], "--set address=... --set smtp=..."),
        (["mail", "--set", "password=x"], "Use --secret password"),
        (["mail", "--set", "adress=x"], "Did you mean 'address'"),
        (["phone"], "--url"),
    ],
)
def test_with_no_terminal_it_says_what_is_missing(home, arguments, said):
    done = cli("connect", *arguments, "--home", home)
    assert (done.returncode, said in done.stderr) == (1, True), done.stderr


def test_doctor_reports_each_account_and_the_boundary(configure, account, smtp):
    home = configure(mail=account, old=account | {"password": '{ env = "NOT_SET" }'}).home
    with StripeServer() as stripe:
        given = ("--set", f"endpoint_url={stripe.url}", "--secret", "api-key", "--home", home)
        assert cli("connect", "stripe", *given, stdin=stripe.live.key).returncode == 0
        done = cli("doctor", "--json", "--home", home)
        assert (stripe.live.key in done.stdout, PASSWORD in done.stdout, smtp.senders) == (False, False, [])
    found = {each["subject"]: each for each in json.loads(done.stdout)["items"]}
    assert [found[f"Account {name}"]["level"] for name in ("mail", "old", "stripe")] == ["ok", "failed", "ok"]
    assert [each["mode"] for each in found["Account stripe"]["endpoints"].values()] == ["live"]
    assert found["Account mail"]["endpoints"][account["imap"]]["account"] == account["username"]
    assert (done.returncode, "daemon's own OS user" in found["Boundary"]["says"][0]) == (1, True)


def test_with_no_timezone_the_machines_is_used_and_shown(tmp_path):
    said = cli("doctor", "--home", tmp_path, TZ="America/Denver").stdout
    assert "is read in America/Denver, this machine's" in said
    assert 'timezone = "America/Denver"' in cli("doctor", "--home", tmp_path, TZ="XYZ7").stdout
    (tmp_path / "foreshow.toml").write_text('timezone = "Europe/Berlin"')
    assert "is read in Europe/Berlin" in cli("doctor", "--home", tmp_path, TZ="XYZ7").stdout
