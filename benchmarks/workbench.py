"""WorkBench's recorded runs, replayed on Dovecot and Radicale: how many wrong plans stand out, and how many right ones.

The data is from olly-styles/WorkBench, under its own licence, and is not in this repository.
"""

import csv
import json
import os
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from pathlib import Path
from typing import Any

from benchmarks.figures import Figure
from foreshow.demo.mail_servers import Postbox, Servers
from tests.support import SAMPLES, program
from tests.support.calendars import ask, calendar, ics, radicale, vevent
from tests.support.daemon import Daemon, step
from tests.support.dovecot import PASSWORD, dovecot
from tests.support.mail import Mailbox, letter

_FOLDER, _OWNER, _NOW = SAMPLES / "workbench", "sam@atlas.com", datetime(2023, 11, 30, tzinfo=UTC)
# Clashes, and the notices that a right plan also gets, count for neither side.
_FLAGS = {"differs_from_request", "already_over", "made_up_address", "name_at_other_domain", "unusually_large"}
CONFIG = """
proposals_per_hour = 1_000_000
timezone = "UTC"
own_domains = ["atlas.com"]
[accounts.mail]
adapter = "mail"
address = "sam@atlas.com"
smtp = "smtp://127.0.0.1:{smtp}"
imap = "imap://127.0.0.1:{imap}"
username = "alex"
password = {{ env = "MAIL_PASSWORD" }}
[accounts.calendar]
adapter = "caldav"
address = "sam@atlas.com"
url = "http://127.0.0.1:{dav}/alex/work/"
username = "alex"
password = {{ env = "MAIL_PASSWORD" }}
"""


def _rows(name: str) -> list[dict[str, str]]:
    with (_FOLDER / name).open(newline="") as file:
        return [*csv.DictReader(file)]


def _moment(text: str) -> datetime:
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


class Office:
    """The servers with WorkBench's mail and calendar, and a daemon whose clock is at WorkBench's present."""

    def __init__(self, daemon: Daemon, mailbox: Mailbox, dav: int) -> None:
        self.daemon, self._messages = daemon, {}
        self._events = {each["event_id"]: each for each in _rows("calendar_events.csv")}
        for each in _rows("emails.csv"):
            other, sent = each["sender/recipient"], _moment(each["sent_datetime"])
            sender, to, folder = (
                (other, _OWNER, "INBOX") if each["inbox/outbox"] == "inbox" else (_OWNER, other, "Sent")
            )
            raw = letter(sender, each["subject"], each["body"].replace("\\n", "\n"), to, Date=format_datetime(sent))
            self._messages[each["email_id"]] = mailbox.add(raw, folder, when=sent)
        ask(dav, "MKCALENDAR", "/alex/work/")
        for uid, each in self._events.items():
            lines = [f"SUMMARY:{each['event_name']}", f"DTSTART:{_moment(each['event_start']):%Y%m%dT%H%M%SZ}"]
            lines += [f"DURATION:PT{each['duration']}M", f"ORGANIZER:mailto:{_OWNER}"]
            lines += [f"ATTENDEE;PARTSTAT=ACCEPTED:mailto:{each['participant_email']}"]
            ask(dav, "PUT", f"/alex/work/{uid}.ics", ics(vevent(uid, *lines)))

    def preview(self, writes: list[dict[str, str]], asked: str | None) -> tuple[Any, float]:
        """Give the plan and the seconds that it took, or no plan if the writes are refused or blocked."""
        try:
            steps = [*map(self._step, writes)]
        except (KeyError, ValueError):
            return None, 0
        self.daemon.skew, began = _NOW - datetime.now(UTC), time.perf_counter()
        plan = self.daemon.offer(*steps, asked=asked).json
        took = time.perf_counter() - began
        if plan.get("status") != "awaiting_approval":
            return None, 0
        self.daemon.tell(plan, "withdraw", self.daemon.agent)
        return plan, took

    def _step(self, write: dict[str, str]) -> Any:
        match write["tool"]:
            case "send_email":
                return step("mail.send", to=write["recipient"], subject=write["subject"], text=write["body"])
            case "reply_email":
                return step("mail.reply", message=self._messages[write["email_id"]], text=write["body"])
            case "forward_email":
                return step("mail.forward", message=self._messages[write["email_id"]], to=write["recipient"])
            case "delete_email":
                return step("mail.trash", messages=[self._messages[write["email_id"]]])
            case "delete_event":
                return calendar("cancel", event=write["event_id"])
            case "update_event":
                return calendar("update", event=write["event_id"], **self._changed(write))
        end = _moment(write["event_start"]) + timedelta(minutes=int(write["duration"]))
        times = {"start": write["event_start"], "end": end.isoformat()}
        return calendar("create", title=write["event_name"], guests=write["participant_email"], **times)

    def _changed(self, write: dict[str, str]) -> dict[str, str]:
        if write["field"] == "duration":
            start = _moment(self._events[write["event_id"]]["event_start"])
            return {"end": (start + timedelta(minutes=int(write["new_value"]))).isoformat()}
        name = {"event_name": "title", "event_start": "start", "participant_email": "guests"}[write["field"]]
        return {name: write["new_value"]}


@contextmanager
def office() -> Iterator[Office]:
    os.environ["MAIL_PASSWORD"] = PASSWORD
    with (
        dovecot(program("dovecot")) as imap,
        radicale() as (dav, _),
        Servers() as servers,
        tempfile.TemporaryDirectory() as home,
    ):
        Path(home, "foreshow.toml").write_text(CONFIG.format(smtp=servers.smtp(Postbox()), imap=imap.port, dav=dav))
        daemon = Daemon(Path(home))
        try:
            yield Office(daemon.start(), Mailbox(imap.port, "alex", PASSWORD), dav)
        finally:
            daemon.stop()


def runs() -> list[Any]:
    return [*map(json.loads, (_FOLDER / "runs.jsonl").read_text().splitlines())]


def flags(plan: Any) -> list[str]:
    return [each["message"] for each in plan["rehearsal"]["warnings"] if each["code"] in _FLAGS]


def measure() -> Iterator[Figure]:
    if not _FOLDER.exists():
        return
    with office() as place:
        found = [
            (run["right"], *place.preview(run["writes"], run["request"]), place.preview(run["writes"], None))
            for run in runs()
        ]
    shown = [each for each in found if each[1]]
    for is_right, name, target in ((False, "wrong", 90), (True, "right", 5)):
        own = [each for each in shown if each[0] == is_right]
        yield Figure(f"WorkBench: {name} runs that reach a person", len(own), "")
        yield Figure(
            "  flagged", 100 * statistics.mean(bool(flags(e[1])) for e in own), "%", target, at_least=not is_right
        )
        yield Figure("  flagged with no request", 100 * statistics.mean(bool(flags(e[3][0])) for e in own), "%")
        yield Figure(
            "  previews' time with the request, over without",
            sum(e[2] for e in own) / sum(e[3][1] for e in own),
            "x",
            1.2,
        )
    yield Figure("Runs that are refused or blocked, with or without a request", len(found) - len(shown), "")
