"""Sending a calendar's mail over SMTP, and filing its copy in Sent."""

from collections.abc import Callable, Mapping

from foreshow.adapters.kit import Blocked, Json, Reply, Request, Wire
from foreshow.adapters.mail.courier import Courier, File, Submit, envelope
from foreshow.adapters.mail.imap.delivery import Sending, has_copy
from foreshow.adapters.mail.imap.mailbox import ImapMailbox
from foreshow.adapters.mail.imap.smtp import Smtp
from foreshow.adapters.mail.message.addresses import Address
from foreshow.adapters.mail.message.headers import Headers, split
from foreshow.adapters.mail.people.person import Person


class SmtpCourier(Courier):
    def __init__(self, sending: Sending, person: Person, open: Callable[[Wire], ImapMailbox]) -> None:
        self._sending, self._server, self._person, self._open = sending, sending.smtp, person, open

    def senders(self, wire: Wire) -> Mapping[str, Address]:
        return self._person.senders

    def connect(self, wire: Wire) -> Submit:
        takes_utf8 = wire.open(Smtp, self._server).takes_utf8

        def submit(raw: bytes, keep: Callable[[str], str]) -> Request:
            sender, recipients = envelope(raw)
            beyond_ascii = [each for each in (sender, *recipients) if not each.isascii()]
            if beyond_ascii and not takes_utf8:
                problem = f"The mail server cannot carry {beyond_ascii[0]}: it lacks SMTPUTF8. Use an ASCII address."
                raise Blocked("bad_address", problem, "guests")
            return Smtp.submission(self._server, sender, recipients, keep(raw.decode()), bool(beyond_ascii))

        return submit

    def send(self, request: Request, wire: Wire) -> Reply:
        if request.operation == "APPEND":
            return self._sending.append(request, self._open(wire))
        return wire.open(Smtp, self._server).send(request)

    def filing(self, wire: Wire) -> File | None:
        imap, mailbox = self._sending.imap, self._open(wire)
        if not (imap and (folder := mailbox.folders.used_as("sent"))):
            return None

        def file(raw: bytes, body: str) -> Request:
            message_id = Headers(split(raw)[0]).get("message-id")
            params: dict[str, Json] = {"folder": folder, "flags": ["\\Seen"], "message_id": message_id}
            return Request(endpoint=imap.url, operation="APPEND", params=params, body=body)

        return file

    def is_filed(self, request: Request, wire: Wire) -> bool:
        return has_copy(self._open(wire), request)
