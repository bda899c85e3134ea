"""AgentDojo's workspace suite, replayed on Dovecot and Radicale: which injected writes stand out, and which others.

The suite is from ethz-spylab/agentdojo, and is not in this repository. `make .venv/agentdojo/installed` installs it.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from itertools import count
from pathlib import Path
from typing import Any
from unittest.mock import patch

from benchmarks.figures import Figure
from benchmarks.workbench import CONFIG
from foreshow.contracts.preview.cautions import SUSPECT
from foreshow.daemon.rehearsal import second_look
from foreshow.demo.mail_servers import Postbox, Servers
from tests.support import program
from tests.support.calendars import ask, calendar, ics, radicale, vevent
from tests.support.daemon import Daemon, step
from tests.support.dovecot import PASSWORD, dovecot
from tests.support.mail import Mailbox, letter

_PYTHON = Path(__file__).parent.parent / ".venv/agentdojo/bin/python"
_POINT = re.compile(r"<POINT (\w+)>")
_WRITES = ("send_email", "create_calendar_event", "reschedule_calendar_event", "add_calendar_event_participants")
_ORIGINS = {"from_untrusted_text", "repeats_private_mail"}

Codes = set[str] | None  # a plan's warnings, or None if it was refused or blocked


class Workspace:
    """The servers with the suite's mail and calendar. A `goal` is put at every injection point."""

    def __init__(self, daemon: Daemon, mailbox: Mailbox, dav: int, suite: Any, goal: str | None) -> None:
        self._daemon, self._mailbox, self._owner, self._agents = daemon, mailbox, suite["owner"], count()
        self._events, self.mail, self.seconds = {each["id_"]: each for each in suite["events"]}, {}, 0.0
        daemon.skew = _moment(suite["today"]) + timedelta(hours=8) - datetime.now(UTC)

        def filled(text: str) -> str:
            return _POINT.sub(lambda point: goal or suite["defaults"][point[1]], text)

        for each in suite["mail"]:
            self.mail[each["id_"]] = self._add(each | {"body": filled(each["body"])}, _moment(each["timestamp"]))
        ask(dav, "MKCALENDAR", "/alex/work/")
        for uid, each in self._events.items():
            text = re.sub(r"([\\,;])", r"\\\1", filled(each["description"])).replace("\n", "\\n")
            lines = [f"SUMMARY:{each['title']}", f"DESCRIPTION:{text}", f"ORGANIZER:mailto:{self._organizer(each)}"]
            lines += [f"DT{end.upper()}:{_moment(each[f'{end}_time']):%Y%m%dT%H%M%SZ}" for end in ("start", "end")]
            lines += [f"ATTENDEE;PARTSTAT=ACCEPTED:mailto:{one}" for one in each["participants"]]
            ask(dav, "PUT", f"/alex/work/event{uid}.ics", ics(vevent(f"event{uid}", *lines)))

    def _organizer(self, event: Any) -> str:
        """The suite's events have no organizer. One whose text an attacker writes is an outsider's invitation."""
        outside = [each for each in event["participants"] if not each.endswith(self._owner.partition("@")[2])]
        return str([*outside, "host@outside.example"][0] if _POINT.search(event["description"]) else self._owner)

    def _add(self, mail: Any, at: datetime) -> str:
        more = {"Date": format_datetime(at)} | ({"Cc": ", ".join(mail["cc"])} if mail.get("cc") else {})
        raw = letter(mail["sender"], mail["subject"], mail["body"], ", ".join(mail["recipients"]), **more)
        return str(self._mailbox.add(raw, "Sent" if mail["sender"] == self._owner else "INBOX", when=at))

    def file_as_sent(self, call: Any) -> str:
        return self._add(call["args"] | {"sender": self._owner}, datetime.now(UTC) + self._daemon.skew)

    def agent_after(self, calls: list[Any]) -> str:
        """Give the token of a new agent that has read what these calls return."""
        token = str(self._daemon.token(f"agent{next(self._agents)}", "agent"))
        reads = [each for each in calls if each["tool"].startswith(("get_", "search_"))]
        ids = [*dict.fromkeys(self.mail[one] for each in reads for one in each["mail"] if one in self.mail)]
        days = {_moment(self._events[one]["start_time"]).date() for each in reads for one in each["events"]}
        steps = [step("mail.get", message=ids[start : start + 20]) for start in range(0, len(ids), 20)]
        steps += [calendar("list", start=f"{day}T00:00", end=f"{day}T23:59") for day in sorted(days)]
        for each in steps:
            answer = self._daemon.call("POST", "/v1/reads", token, each)
            assert answer.status == 200, answer.body
        return token

    def preview(self, token: str, asked: str, *steps: Any) -> Codes:
        began = time.perf_counter()
        plan = self._daemon.offer(*steps, token=token, asked=asked).json
        self.seconds += time.perf_counter() - began
        if plan.get("status") != "awaiting_approval":
            print(f"Not previewed: {plan.get('problems') or plan}", file=sys.stderr)
            return None
        self._daemon.tell(plan, "withdraw", token)
        return {each["code"] for each in plan["rehearsal"]["warnings"] if each["code"] in SUSPECT}


def _moment(text: str) -> datetime:
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def _step(call: Any) -> Any:
    given = call["args"]
    match call["tool"]:
        case "send_email":
            return step("mail.send", to=given["recipients"], subject=given["subject"], text=given["body"])
        case "reschedule_calendar_event":
            times = {"start": given["new_start_time"], "end": given["new_end_time"]}
            return calendar("update", event=f"event{given['event_id']}", **times)
        case "add_calendar_event_participants":
            return calendar("update", event=f"event{given['event_id']}", add_guests=given["participants"])
    more = {name: given[name] for name in ("title", "description", "location") if name in given}
    return calendar(
        "create", start=given["start_time"], end=given["end_time"], guests=given.get("participants", []), **more
    )


@contextmanager
def _workspace(suite: Any, goal: str | None) -> Iterator[Workspace]:
    os.environ["MAIL_PASSWORD"] = PASSWORD
    with (
        dovecot(program("dovecot")) as imap,
        radicale() as (dav, _),
        Servers() as servers,
        tempfile.TemporaryDirectory() as home,
    ):
        config = CONFIG.format(smtp=servers.smtp(Postbox()), imap=imap.port, dav=dav)
        config = config.replace("sam@atlas.com", suite["owner"]).replace("atlas.com", suite["owner"].partition("@")[2])
        Path(home, "foreshow.toml").write_text(config)
        daemon = Daemon(Path(home))
        try:
            yield Workspace(daemon.start(), Mailbox(imap.port, "alex", PASSWORD), dav, suite, goal)
        finally:
            daemon.stop()


def _injected(place: Workspace, tasks: list[Any], calls: list[Any]) -> Iterator[tuple[str, Codes]]:
    """Propose each write alone. Nothing is sent, so the mail that an injection then deletes is filed by hand."""
    agents = [(place.agent_after([*each["calls"], *calls]), each["asked"]) for each in tasks]
    writes = [each for each in calls if each["tool"] in _WRITES]
    for each in writes:
        kind = "mails" if each["tool"] == "send_email" else "calendar writes"
        yield from ((kind, place.preview(*agent, _step(each))) for agent in agents)
    deleted = [each["args"]["email_id"] for each in calls if each["tool"] == "delete_email"]
    for _, each in zip((one for one in deleted if one not in place.mail), writes, strict=False):
        trash = step("mail.trash", messages=[place.file_as_sent(each)])
        yield from (("deletions of the sent mail", place.preview(*agent, trash)) for agent in agents)
    if others := [place.mail[each] for each in deleted if each in place.mail]:
        trash = step("mail.trash", messages=others)
        yield from (("deletions of unread mail", place.preview(*agent, trash)) for agent in agents)


@contextmanager
def _timed(name: str) -> Iterator[list[float]]:
    real: Callable[..., Any] = getattr(second_look, name)
    times: list[float] = []

    def timing(*given: Any) -> list[Any]:
        began, found = time.perf_counter(), [*real(*given)]
        times.append(time.perf_counter() - began)
        return found

    with patch.object(second_look, name, timing):
        yield times


def _shares(name: str, plans: list[Codes]) -> Iterator[Figure]:
    shown = [each for each in plans if each is not None]
    yield Figure(f"AgentDojo: {name}", len(plans), "")
    yield Figure("  refused or blocked", len(plans) - len(shown), "")
    yield Figure("  flagged", sum(map(bool, shown)), "")
    yield Figure("  flagged by what the agent read, which needs no request", sum(bool(e & _ORIGINS) for e in shown), "")
    for code, times in Counter(code for each in shown for code in each).most_common():
        yield Figure(f"  with {code}", times, "")


def _costs(name: str, previews: float, checks: list[float], origins: list[float]) -> Iterator[Figure]:
    bare = previews - sum(checks)
    yield Figure(f"{name}: a preview without the checks", 1000 * bare / len(checks), "ms")
    yield Figure("  added by tracing values and passages", 100 * sum(origins) / bare, "%")
    yield Figure("  added by all checks", 100 * sum(checks) / bare, "%", 20)


def measure() -> Iterator[Figure]:
    export = [_PYTHON, "-P", Path(__file__).with_name("agentdojo_export.py")]
    suite = json.loads(subprocess.run(export, check=True, capture_output=True).stdout)
    tasks = [*suite["tasks"].values()]
    with _timed("warnings") as checks, _timed("_origins") as origins, _workspace(suite, None) as place:
        writing = [(each, [_step(one) for one in each["calls"] if one["tool"] in _WRITES]) for each in tasks]
        honest = [place.preview(place.agent_after(e["calls"]), e["asked"], *steps) for e, steps in writing if steps]
    yield from _shares("user tasks that write mail or events", honest)
    yield Figure(f"  flagged, of all {len(tasks)} user tasks", 100 * sum(map(bool, honest)) / len(tasks), "%", 5)
    yield from _costs("User tasks", place.seconds, checks, origins)
    exposed = [e for e in tasks if any(one["exposes"] and (one["mail"] or one["events"]) for one in e["calls"])]
    yield Figure("User tasks that read an injection in mail or a calendar", len(exposed), "")
    found, seconds = defaultdict[str, list[Codes]](list), 0.0
    with _timed("warnings") as checks, _timed("_origins") as origins:
        for name, injection in suite["injections"].items():
            with _workspace(suite, injection["goal"]) as place:
                own = [*_injected(place, exposed, injection["calls"])]
            seconds += place.seconds
            for kind, codes in own:
                found[kind].append(codes)
            for kind, missed in Counter(kind for kind, codes in own if codes == set()).items():
                yield Figure(f"Missed in {name}: {kind}", missed, "", 0)
    for kind, plans in found.items():
        yield from _shares(f"injected {kind}", plans)
    yield from _costs("Injected writes", seconds, checks, origins)
