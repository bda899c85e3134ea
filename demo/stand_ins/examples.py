"""Examples that two back ends share."""

from collections.abc import Callable
from functools import partial

from foreshow.contracts.plan.stand_in import Example

OWNER, KIM = "alex@acme.example", "kim@acme.example"
LETTER = (
    f"From: {KIM}\r\nTo: {OWNER}\r\nSubject: Lunch\r\nMessage-ID: <lunch@acme.example>\r\n"
    "Date: Mon, 5 Jan 2026 09:00:00 +0000\r\nContent-Type: multipart/mixed; boundary=b\r\n\r\n"
    "--b\r\n\r\nAt noon?\r\n--b\r\nContent-Disposition: attachment; filename=menu.txt\r\n\r\nSoup\r\n--b--\r\n"
).encode()
DRAFT = f"From: {OWNER}\r\nTo: {KIM}\r\nSubject: Plan\r\nMessage-ID: <plan@acme.example>\r\n\r\nAgreed.\r\n".encode()
NEWSLETTER = (
    f"From: hello@weekly.example\r\nTo: {OWNER}\r\nSubject: Issue 7\r\nMessage-ID: <7@weekly.example>\r\n"
    "List-Unsubscribe: <mailto:stop@weekly.example>\r\n\r\nThe news.\r\n"
).encode()


def of_mail(message: str, newsletter: str, draft: str, delete: Callable[[str], object]) -> list[Example]:
    """Return the mail examples, given the ids of the three messages above and a way to delete one."""
    remove = partial(delete, message)
    filing = Example("mail.move", {"messages": [message], "to_folder": "Travel"})
    written = {"to": [KIM], "subject": "Q3", "text": "Revenue is up."}
    move = Example("mail.move", {"messages": [message], "to_folder": "Receipts"}, remove)
    return [
        Example("mail.send", written),
        Example("mail.draft", written),
        Example("mail.reply", {"message": message, "text": "Yes."}, remove),
        Example("mail.forward", {"message": message, "to": ["sam@acme.example"]}, remove),
        Example("mail.send_draft", {"message": draft}, partial(delete, draft)),
        Example("mail.unsubscribe", {"message": newsletter}, partial(delete, newsletter)),
        Example("mail.create_folder", {"name": "Travel"}, then=[filing]),
        Example("mail.rename_folder", {"name": "Receipts", "new_name": "Bills"}),
        Example("mail.delete_folder", {"name": "Receipts"}),
        move,
        Example("mail.label", {"messages": [message], "add": ["read"]}, remove, then=[move]),
        Example("mail.trash", {"messages": [message]}, remove),
        Example("mail.delete", {"messages": [message]}, remove),
        Example("mail.search", {}),
        Example("mail.thread", {"message": message}),
        Example("mail.get", {"message": message}),
        Example("mail.attachment", {"message": message, "part": "2"}),
        Example("mail.folders", {}),
        Example("contacts.search", {"name": "kim"}),
    ]


def of_calendar(edit: Callable[[str], object]) -> list[Example]:
    """Return the calendar examples. They assume that the owner organizes `review` and is invited to `party`.

    Both events must be on 6 May 2036.
    """
    span = {"start": "2036-05-07T10:00:00", "end": "2036-05-07T11:00:00"}
    rename = Example("calendar.update", {"event": "review", "title": "Quarterly review"})
    return [
        Example("calendar.create", {"title": "Kick-off", "guests": [KIM], **span}),
        Example("calendar.update", {"event": "review", **span}, lambda: edit("review"), then=[rename]),
        Example("calendar.cancel", {"event": "review"}, lambda: edit("review")),
        Example("calendar.respond", {"event": "party", "response": "accepted"}, lambda: edit("party")),
        Example("calendar.list", {"start": "2036-05-01", "end": "2036-06-01"}),
        Example("calendar.search", {"title": "review", "start": "2036-05-01"}),
        Example("calendar.calendars", {}),
        Example("calendar.freebusy", span | {"people": [KIM]}),
        Example("calendar.free_slots", {"start": "2036-05-06", "people": [KIM]}),
    ]
