"""A real daemon process, with one account."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from foreshow.demo.mail_servers import Postbox, Servers
from tests.support import ROOT
from tests.support.daemon import Daemon
from tests.support.dovecot import PASSWORD

_CONFIG = """
[accounts.mail]
adapter = "mail"
address = "alex@acme.example"
smtp = "smtp://127.0.0.1:{smtp}"
imap = "imap://127.0.0.1:{imap}"
username = "alex"
password = {{ env = "MAIL_PASSWORD" }}
"""


AWS_CONFIG = """
[accounts.prod]
adapter = "aws"
region = "us-east-1"
endpoint_url = "http://127.0.0.1:{port}"
access_key_id = {{ env = "MADE_UP_KEY" }}
secret_access_key = {{ env = "MADE_UP_KEY" }}
"""


_CALDAV_CONFIG = """
timezone = "Europe/Berlin"
[accounts.calendar]
adapter = "caldav"
address = "alex@acme.example"
url = "http://127.0.0.1:{port}{path}"
username = "alex"
password = {{ env = "MAIL_PASSWORD" }}
"""


def caldav_daemon(port: int, path: str) -> AbstractContextManager[Daemon]:
    return daemon_with(_CALDAV_CONFIG.format(port=port, path=path))


def mail_daemon(smtp: int, imap: int) -> AbstractContextManager[Daemon]:
    return daemon_with(_CONFIG.format(smtp=smtp, imap=imap))


def aws_daemon(port: int) -> AbstractContextManager[Daemon]:
    return daemon_with(AWS_CONFIG.format(port=port))


@contextmanager
def sending_daemon() -> Iterator[Daemon]:
    """With no mailbox to read, a preview is as cheap as any, so whatever is added to it shows most."""
    with Servers() as servers:
        config = _CONFIG.format(smtp=servers.smtp(Postbox()), imap=0).partition("imap =")[0]
        with daemon_with(config) as daemon:
            yield daemon


@contextmanager
def no_op_daemon() -> Iterator[Daemon]:
    """The adapter is found as any plugin is, by its entry point."""
    with tempfile.TemporaryDirectory() as folder:
        (package := Path(folder, "no_op-1.dist-info")).mkdir()
        (package / "METADATA").write_text("Name: no_op\nVersion: 1\n")
        (package / "entry_points.txt").write_text("[foreshow]\nno_op = benchmarks.no_op\n")
        os.environ["PYTHONPATH"] = os.pathsep.join([folder, str(ROOT)])
        with daemon_with('[accounts.no_op]\nadapter = "no_op"') as daemon:
            yield daemon


def withdraw_all(daemon: Daemon) -> None:
    """Between rounds. Each would otherwise also be replayed with those before it."""
    for plan in daemon.call("GET", "/v1/plans?status=awaiting_approval", daemon.agent).json["items"]:
        daemon.tell(plan, "withdraw", daemon.agent)


@contextmanager
def daemon_with(config: str) -> Iterator[Daemon]:
    os.environ.update(MAIL_PASSWORD=PASSWORD, MADE_UP_KEY="made-up-key", AWS_EC2_METADATA_DISABLED="true")
    with tempfile.TemporaryDirectory() as home:
        Path(home, "foreshow.toml").write_text("proposals_per_hour = 1_000_000\n" + config)
        daemon = Daemon(Path(home)).spawn()
        try:
            yield daemon
        finally:
            daemon.stop()
