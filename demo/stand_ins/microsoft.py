"""The stand-in and examples for the `microsoft` adapter."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pydantic import SecretStr

from foreshow.contracts.plan.stand_in import Example, StandIn, State
from foreshow.demo.microsoft import GraphServer
from foreshow.demo.microsoft.mail import PURGES
from foreshow.demo.microsoft.odata import recipient
from foreshow.demo.stand_ins.examples import DRAFT, KIM, LETTER, NEWSLETTER, OWNER, of_calendar, of_mail


@contextmanager
def stand_in() -> Iterator[StandIn]:
    with GraphServer() as graph:
        mail, calendar = graph.mail, graph.calendar
        message, newsletter, draft = mail.add(LETTER), mail.add(NEWSLETTER), mail.add(DRAFT, "drafts")
        mail.replies |= {"status": "alwaysEnabled", "internalReplyMessage": "Away.", "externalReplyMessage": "Away."}
        mail.add_folder("Receipts")
        mail.rules["old"] = {"id": "old", "conditions": {"senderContains": [KIM]}, "actions": {"markAsRead": True}}
        span = {
            e: {"dateTime": f"2036-05-06T{hour}:00:00", "timeZone": "UTC"} for e, hour in (("start", 10), ("end", 11))
        }
        for name, organizer, guest in (("review", OWNER, KIM), ("party", KIM, OWNER)):
            people = {"organizer": recipient(organizer), "attendees": [recipient(guest) | {"type": "required"}]}
            calendar.add({"subject": name.title(), "isOrganizer": organizer == OWNER, **span, **people}, name)

        def state() -> State:
            held: dict[str, Any] = {**mail.folders, "out_of_office": sorted(mail.replies.items())}
            for name, each in ((name, each) for name, each in mail.messages.items() if each.folder != PURGES):
                marks = [mark for mark in ("isRead", "isDraft") if each.state[mark]]
                held[name] = each.raw, each.folder, marks
            held |= {name: [each["conditions"], each["actions"]] for name, each in mail.rules.items()}
            held |= {name: sorted(each.fields.items()) for name, each in calendar.events.items()}
            return State(held, [each for delivery in graph.deliveries for each in delivery.recipients])

        def reword() -> None:
            mail.replies["internalReplyMessage"] = "Back in July."

        examples = [
            *of_mail(message, newsletter, draft, mail.messages.pop),
            Example("mail.set_out_of_office", {"text": "Back in June."}, reword),
            Example("mail.end_out_of_office", {}, reword),
            Example("mail.create_filter", {"subject": "Invoice", "to_folder": "Receipts"}),
            Example("mail.delete_filter", {"filter": "old"}, lambda: mail.rules.pop("old")),
            Example("mail.filters", {}),
            *of_calendar(lambda name: calendar.edit(name, location={"displayName": "Room 4"})),
        ]
        settings = {"endpoint_url": graph.url, "client_id": graph.login.client_id}
        yield StandIn({**settings, "refresh_token": SecretStr(graph.login.grant())}, state, examples)
