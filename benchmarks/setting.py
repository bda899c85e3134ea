"""A real daemon process, with one mail account."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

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


@contextmanager
def mail_daemon(smtp: int, imap: int) -> Iterator[Daemon]:
    os.environ["MAIL_PASSWORD"] = PASSWORD
    with tempfile.TemporaryDirectory() as home:
        Path(home, "foreshow.toml").write_text(_CONFIG.format(smtp=smtp, imap=imap))
        daemon = Daemon(Path(home)).spawn()
        try:
            yield daemon
        finally:
            daemon.stop()
