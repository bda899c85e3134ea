"""A private Dovecot on loopback. Any user name signs in with PASSWORD, and gets an empty mailbox."""

import grp
import os
import pwd
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.support import eventually

PASSWORD = "dummy-imap-password"

_COMMON = """
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/log
protocols = imap
listen = 127.0.0.1
default_login_user = {user}
default_internal_user = {user}
default_internal_group = {group}
mail_uid = {user}
mail_gid = {group}
first_valid_uid = 1
mail_fsync = never
auth_failure_delay = 0
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
namespace inbox {{
  inbox = yes
  mailbox Outbound {{
    special_use = \\Sent
  }}
  mailbox Wastebasket {{
    special_use = \\Trash
  }}
}}
ssl = {ssl}
"""
_VERSION_2_3 = """
mail_home = {folder}/mail/%u
mail_location = maildir:~/Maildir
passdb {{
  driver = static
  args = password={password}
}}
"""
_TLS_2_3 = "ssl_cert = <{pem}\nssl_key = <{pem}\n"


@dataclass
class Dovecot:
    port: int
    tls_port: int


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _answers(port):
    try:
        with socket.create_connection(("127.0.0.1", port), timeout=5) as connection:
            return connection.recv(4) == b"* OK"
    except OSError:
        return False


@contextmanager
def dovecot(binary, certificate=None):
    account = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
    with tempfile.TemporaryDirectory(prefix="dovecot-", ignore_cleanup_errors=True) as folder:
        server = Dovecot(free_port(), free_port() if certificate else 0)
        pem, config = Path(folder, "server.pem"), Path(folder, "dovecot.conf")
        if certificate:
            certificate.private_key_and_cert_chain_pem.write_to_path(pem)
        config.write_text(
            (_COMMON + _VERSION_2_3 + (_TLS_2_3 if certificate else "")).format(
                folder=folder,
                user=account.pw_name,
                group=grp.getgrgid(account.pw_gid).gr_name,
                password=PASSWORD,
                ssl="yes" if certificate else "no",
                pem=pem,
                **vars(server),
            )
        )
        os.chown(folder, account.pw_uid, account.pw_gid)
        drop = {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []} if os.geteuid() == 0 else {}
        with subprocess.Popen([binary, "-F", "-c", config], **drop) as process:
            try:
                eventually(lambda: process.poll() is not None or _answers(server.port))
                assert process.poll() is None, "Dovecot did not start"
                yield server
            finally:
                process.terminate()
