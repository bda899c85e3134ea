"""Previews on the Graph stand-in, beside their own calls made bare, one after another on one connection."""

import http.client
import os
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from urllib.parse import urlencode

from benchmarks.figures import Figure, medians
from benchmarks.setting import daemon_with, withdraw_all
from foreshow.demo.microsoft import GraphServer
from foreshow.demo.microsoft.odata import Seen
from tests.support.calendars import KIM, calendar
from tests.support.daemon import send, step
from tests.support.mail import letter, newsletter
from tests.support.outlook import OutlookSide

_ACCOUNT = """
[accounts.{name}]
adapter = "microsoft"
endpoint_url = "{url}"
client_id = "{client}"
refresh_token = {{ env = "GRAPH_TOKEN" }}
"""
_LATENCY = 0.05  # seconds that each call takes
_LUNCH = {"title": "Lunch", "start": "2031-03-17T11:00", "end": "2031-03-17T12:00", "guests": [KIM]}


def measure() -> Iterator[Figure]:
    with GraphServer() as graph:
        for number in range(300):
            graph.mail.add(newsletter(number), when=datetime.now(UTC) - timedelta(hours=number + 1))
        series = OutlookSide(graph, {}).add("Review", "2031-03-03T09:00", rule="FREQ=WEEKLY", guests={KIM: "accepted"})
        one = {"event": series, "scope": "one", "occurrence": "2031-03-17", "start": "2031-03-17T15:00"}
        question = graph.mail.add(letter(), when=datetime.now(UTC) - timedelta(minutes=5))
        cases = {
            "Sending a mail": send(),
            "Replying": step("mail.reply", message=question, text="Yes."),
            "Trashing 300 messages": step("mail.trash", query={"subject": "issue"}),
            "Booking a meeting": calendar("create", **_LUNCH),
            "Moving one meeting of a series": calendar("update", **one),
        }
        os.environ["GRAPH_TOKEN"], graph.latency = graph.login.grant(), _LATENCY
        accounts = (_ACCOUNT.format(name=e, url=graph.url, client=graph.login.client_id) for e in ("mail", "calendar"))
        with daemon_with('timezone = "Europe/Berlin"' + "".join(accounts)) as daemon:
            for name, each in cases.items():
                for _ in range(2):  # the first also signs in, and learns the special folders
                    withdraw_all(daemon)
                    graph.seen.clear()
                    daemon.propose(each)
                calls = [call for call in graph.seen if not call.batched]
                jobs = partial(withdraw_all, daemon), partial(daemon.propose, each), partial(_replay, graph, calls)
                _, ours, bare = medians(5, *jobs)
                yield Figure(name, ours, "s")
                yield Figure(f"  peer: its {len(calls)} calls, bare", bare, "s")
                yield Figure("  times the bare calls", ours / bare, "x", 1.5)


def _replay(graph: GraphServer, calls: Sequence[Seen]) -> None:
    connection = http.client.HTTPConnection("127.0.0.1", graph.port)
    for call in calls:
        connection.request(call.verb, f"/v1.0{call.path}?{urlencode(call.query)}", call.data, dict(call.headers))
        answer = connection.getresponse()
        assert answer.read() and answer.status == 200
    connection.close()
