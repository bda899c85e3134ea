"""The config, the database and the keys."""

from datetime import timedelta

import pytest

from foreshow.adapters.kit.plugins import Plugins
from foreshow.contracts.base.errors import Refusal
from foreshow.daemon import config
from foreshow.daemon.store.database import Database
from foreshow.receipts.keys import new_private_pem
from tests.support.command import cli
from tests.support.daemon import send
from tests.support.dovecot import PASSWORD

CLEAN = """\
timezone = "Europe/Berlin"
own_domains = ["acme.example"]
plan_ttl = "90m"
[accounts.mail]
adapter = "mail"
address = "alex@acme.example"
smtp = "smtps://mail.acme.example:465"
imap = "imaps://mail.acme.example:993"
password = { env = "MAIL_PASSWORD" }
"""
CARELESS = """\
TimeZone = " europe/berlin "
own-domains = "@ACME.example"
plan_ttl = "1 h 30 Min"
[Accounts.mail]
Adapter =\xa0" Mail"
address = " alex@ACME.example"
SMTP = " SMTPS://Mail.acme.example/ "
imap = "imaps://mail.acme.example"
password = { File = "secret.txt" }
"""


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "foreshow.toml").write_text(text, encoding=encoding, newline="\r\n")
    return config.load(tmp_path / "foreshow.toml", Plugins().adapter).accounts


@pytest.mark.parametrize(("text", "encoding"), [(CLEAN, "utf-8"), (CARELESS, "utf-8-sig"), (CARELESS, "utf-16")])
def test_ordinary_ways_of_typing_and_saving_give_the_same_config(tmp_path, text, encoding):
    (tmp_path / "secret.txt").write_text(PASSWORD + "\n", encoding=encoding, newline="\r\n")
    accounts = load(tmp_path, text, encoding)
    account = accounts.by_name["mail"]
    mail = account.actions["mail.send"]._backend
    assert (accounts.owner.timezone.key, accounts.owner.own_domains) == ("Europe/Berlin", ("acme.example",))
    assert (account.plan_ttl, account.secrets) == (timedelta(minutes=90), (PASSWORD,))
    assert (mail._smtp.url, mail._imap.url) == ("smtps://mail.acme.example:465", "imaps://mail.acme.example:993")
    assert mail._smtp.username == "alex@acme.example"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Europe/Berlin", "Berlin", "timezone: is not a time zone. Did you mean 'Europe/Berlin'"),
        ('"90m"', "90", "plan_ttl: should be a duration with its unit"),
        ('"90m"', '"0s"', "longer than zero"),
        ('["acme.example"]', '["alex@acme.example"]', "own_domains.0: should be a domain alone"),
        ("plan_ttl", "plan_tll", "Did you mean 'plan_ttl'"),
        ('"90m"', "“90m”", "line 3"),
        ('= "mail"', '= "email"', "accounts.mail.adapter: no adapter named 'email' is installed. Did you mean 'mail'"),
        ("smtps://", "", "accounts.mail.smtp: should be a URL such as smtps://"),
        ("imaps://", "imaps://alex:hunter22@", "accounts.mail.imap: should hold no login"),
        (":993", ":99999", "bad host or port"),
        ("alex@acme.example", "alex", "accounts.mail.address: 'alex' is not an address"),
        ("address", "Mode = 'test'\naddress", "accounts.mail.mode: is not a known field"),
        ("address", "SMTP = 'x'\naddress", "accounts.mail.smtp: is given twice"),
        ('{ env = "MAIL_PASSWORD" }', '"hunter22"', "accounts.mail.password: a secret does not go in this file"),
        ("MAIL_PASSWORD", "UNSET_NAME", "Set the environment variable UNSET_NAME"),
        ("env =", "file =", "there is no file"),
        ("env =", "keyring =", "keyring is missing or locked"),
        ("[accounts.mail]", "[accounts]", "[accounts.NAME]"),
        ("[accounts.mail]", "[[accounts]]", "[accounts.NAME]"),
        ("address", "own_domains = []\naddress", "Move it above"),
        ("password", "# password", "IMAP needs a login"),
    ],
)
def test_a_bad_config_names_the_field_and_the_remedy(tmp_path, old, new, message):
    with pytest.raises(Refusal) as refusal:
        load(tmp_path, CLEAN.replace(old, new))
    assert message in str(refusal.value)
    assert "hunter22" not in str(refusal.value)


def test_a_secret_from_the_keyring(tmp_path, monkeypatch):
    monkeypatch.setattr("keyring.get_password", lambda *names: {("foreshow", "MAIL_PASSWORD"): "dummy"}[names])
    assert load(tmp_path, CLEAN.replace("env =", "keyring =")).by_name["mail"].secrets == ("dummy",)


def test_a_bad_config_stops_the_start_and_stores_nothing(tmp_path):
    (tmp_path / "foreshow.toml").write_text(CLEAN.replace("smtps", "ftp"))
    result = cli("serve", "--port", "0", FORESHOW_HOME=str(tmp_path))
    assert (result.returncode, "accounts.mail.smtp" in result.stderr, "Traceback" in result.stderr) == (1, True, False)
    assert [path.name for path in tmp_path.iterdir()] == ["foreshow.toml"]


@pytest.mark.parametrize("store", ["sqlite"])
def test_the_home_is_private_and_holds_no_token_or_password(daemon, tmp_path):
    daemon.run(send())
    made = [path for path in tmp_path.iterdir() if path.name != "foreshow.toml"]
    assert {"foreshow.db", "foreshow.db-wal", "signing-key.pem"} <= {path.name for path in made}
    assert {path.stat().st_mode & 0o777 for path in made} == {0o600}
    daemon.stop()
    stored = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert [secret for secret in (daemon.agent, daemon.approver, PASSWORD) if secret.encode() in stored] == []
    cli("--home", tmp_path / "new", "key")
    assert (tmp_path / "new").stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("store", ["sqlite"])
def test_a_second_daemon_is_refused(daemon, tmp_path):
    assert "Another daemon is running" in cli("serve", "--home", daemon.home, "--port", "0").stderr
    assert "is in use" in cli("serve", "--home", tmp_path / "other", "--port", daemon.port).stderr


@pytest.mark.parametrize("replacement", [None, new_private_pem()], ids=["lost", "replaced"])
def test_a_log_is_never_continued_with_another_key(daemon, replacement):
    daemon.run(send())
    daemon.stop()
    key = daemon.home / "signing-key.pem"
    key.write_bytes(replacement) if replacement else key.unlink()
    with pytest.raises(Refusal, match="backup"):
        daemon.start()


def test_a_damaged_database_is_refused(tmp_path):
    (tmp_path / "b.db").write_text("not a database" * 100)
    with pytest.raises(Refusal, match="cannot be opened"):
        Database(tmp_path / "b.db")
