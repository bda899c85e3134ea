"""The stand-in and examples for the `mail` adapter, on aiosmtpd and pymap."""

import imaplib
import re
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pydantic import SecretStr

from foreshow.contracts.plan.stand_in import StandIn, State
from foreshow.demo.mail_servers import Postbox, Servers
from foreshow.demo.stand_ins.examples import DRAFT, LETTER, NEWSLETTER, OWNER, of_mail
from foreshow.demo.web import HOST

_FOLDERS = ("INBOX", "Sent", "Drafts", "Trash", "Receipts")


@contextmanager
def stand_in() -> Iterator[StandIn]:
    password, postbox, first_ids = secrets.token_urlsafe(), Postbox(), dict[bytes, str]()
    with Servers() as servers, imaplib.IMAP4(HOST, port := servers.imap("alex", password)) as imap:
        imap.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        imap.login("alex", password)
        for folder in _FOLDERS[1:]:
            imap.create(folder)
        imap.append("INBOX", "()", '"05-Jan-2026 09:00:00 +0000"', LETTER)
        imap.append("INBOX", "()", '"05-Jan-2026 10:00:00 +0000"', NEWSLETTER)
        imap.append("Drafts", "(\\Draft)", '"05-Jan-2026 11:00:00 +0000"', DRAFT)

        def state() -> State:
            """Read the mailbox. Each message and folder is keyed by its first id, since moving it changes the id."""
            held: dict[str, Any] = {}
            listed: Any = imap.list()[1]
            for folder in (each.decode().split()[-1].strip('"') for each in listed):
                imap.select(folder, readonly=True)
                validity: Any = imap.response("UIDVALIDITY")[1][-1]
                held[first_ids.setdefault(validity, folder)] = f"the folder {folder}"
                for head, data in filter(
                    lambda each: isinstance(each, tuple), imap.uid("FETCH", "1:*", "(UID FLAGS BODY.PEEK[])")[1]
                ):
                    uid = re.findall(r"UID (\d+)", head.decode())[0]
                    flags = sorted({*imaplib.ParseFlags(head)} - {b"\\Recent"})
                    held[first_ids.setdefault(data, f"{folder}/{int(validity)}/{uid}")] = (folder, flags)
            imap.select("INBOX", readonly=True)  # the server hangs up if the open folder is removed
            return State(held, [each for delivery in postbox.deliveries for each in delivery.recipients])

        def delete(message: str) -> None:
            folder, _, uid = message.split("/")
            imap.select(folder)
            imap.uid("STORE", uid, "+FLAGS", "(\\Deleted)")
            imap.expunge()

        servers_at = {"smtp": f"smtp://{HOST}:{servers.smtp(postbox)}", "imap": f"imap://{HOST}:{port}"}
        settings = {"address": OWNER, "username": "alex", "password": SecretStr(password), **servers_at}
        state()  # which gives each message its id
        yield StandIn(settings, state, of_mail(first_ids[LETTER], first_ids[NEWSLETTER], first_ids[DRAFT], delete))
