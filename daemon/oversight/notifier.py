"""Telling people what needs them: each thing once, many things together, and ever more rarely in a flood."""

import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

from foreshow.contracts.base.text import counted
from foreshow.contracts.plan.verdict import Incident
from foreshow.contracts.preview.cautions import is_routine
from foreshow.daemon.lifecycle.workers import Workers
from foreshow.daemon.oversight.channels import Channel, Item, Notification, Topic, Undelivered, inert
from foreshow.daemon.store.signed_log import Ledger
from foreshow.daemon.store.sql import Connection

_LISTED = 3
_LULL, _LONGEST_GATHERING = timedelta(seconds=1.5), timedelta(seconds=10)
_FIRST_GAP, _LONGEST_GAP = timedelta(seconds=5), timedelta(minutes=15)
_TITLES: dict[Topic, tuple[str, str]] = {
    "plan.waiting": ("plan is waiting for you", "plans are waiting for you"),
    "plan.blocked": ("plan that was cleared to run is blocked", "plans that were cleared to run are blocked"),
    "plan.unknown": ("outcome is unknown: please check", "outcomes are unknown: please check"),
    "incident.opened": ("result differed from its preview", "results differed from their previews"),
}
_UNTOLD: dict[Topic, str] = {
    "plan.waiting": "status = 'awaiting_approval' AND told != status",
    "plan.blocked": "status = 'blocked' AND told = 'cleared'",
    "plan.unknown": "status = 'unknown' AND told != status",
}

_log = logging.getLogger("foreshow")


@dataclass
class _Pace:
    """When one topic may next be sent. The gap doubles, so an agent that answers each notification cannot loop."""

    sent_at: datetime | None = None
    gap: timedelta = _FIRST_GAP
    first_seen: datetime | None = None
    last_grew: datetime | None = None
    count: int = 0

    def is_due(self, count: int, now: datetime) -> bool:
        if any(each and each > now for each in (self.sent_at, self.first_seen)):  # the clock was set back
            self.sent_at, self.first_seen, self.count = None, None, 0
        self.last_grew = now if count > self.count else self.last_grew
        self.first_seen, self.count = (self.first_seen or now) if count else None, count
        if not (self.first_seen and self.last_grew) or (self.sent_at and now < self.sent_at + self.gap):
            return False
        if now < min(self.last_grew + _LULL, self.first_seen + _LONGEST_GATHERING):
            return False
        is_flood = self.sent_at is not None and self.first_seen < self.sent_at + 2 * self.gap
        self.gap = min(2 * self.gap, _LONGEST_GAP) if is_flood else _FIRST_GAP
        self.sent_at, self.first_seen, self.count = now, None, 0
        return True


class Notifier:
    def __init__(self, ledger: Ledger, workers: Workers, channels: Mapping[str, Channel], url: str) -> None:
        self._ledger, self._workers, self._channels, self._url = ledger, workers, channels, url
        self._paces = {topic: _Pace() for topic in _TITLES}

    def sweep(self) -> None:
        database = self._ledger.database
        for topic, pace in self._paces.items() if self._channels else ():
            is_due = pace.is_due(len(database.read(self._untold, topic)), self._ledger.clock())
            if is_due and (items := database.write(self._take, topic)):
                whole = self._url + ("/incidents" if topic == "incident.opened" else "/")
                notification = Notification(
                    type=topic,
                    title=counted(len(items), *_TITLES[topic]),
                    url=whole if items[1:] else items[0].url,
                    count=len(items),
                    items=tuple(items[:_LISTED]),
                )
                for name in self._channels:  # each in a lane of its own, where one that hangs holds up nothing
                    self._workers.submit("notify", name, partial(self._send, name, notification))

    def _send(self, name: str, notification: Notification) -> None:
        try:
            self._channels[name].send(notification)
        except Exception as error:
            why = error if isinstance(error, Undelivered) else type(error).__name__
            _log.warning("The notification through %s was not delivered: %s.", name, why)

    def _untold(self, connection: Connection, topic: Topic) -> Sequence[Item]:
        if topic == "incident.opened":
            query = "SELECT document FROM incidents WHERE is_open = ? AND NOT is_told"
            texts = connection.column(query, True)
            return [
                Item(id=each.id, summary=inert(f"{each.of}: {each.detail}"), url=f"{self._url}/incidents#{each.id}")
                for each in map(Incident.model_validate_json, texts)
            ]
        query = f"SELECT id, agent, headline, warning_codes FROM plans WHERE {_UNTOLD[topic]} ORDER BY number"
        return [
            Item(
                id=plan_id,
                summary=inert(f"{agent}: {headline}") + _warned(json.loads(codes) if topic == "plan.waiting" else ()),
                url=f"{self._url}/plans/{plan_id}",
            )
            for plan_id, agent, headline, codes in connection.rows(query)
        ]

    def _take(self, connection: Connection, topic: Topic) -> Sequence[Item]:
        """Mark the items before they are sent, so that neither a restart nor another replica tells them again."""
        items = self._untold(connection, topic)
        if topic == "incident.opened":
            connection.run("UPDATE incidents SET is_told = ? WHERE is_open = ?", True, True)
        else:
            connection.run(f"UPDATE plans SET told = status WHERE {_UNTOLD[topic]}")
        return items


def _warned(codes: Sequence[str]) -> str:
    grave = [each.replace("_", " ") for each in codes if not is_routine(each)]
    return inert(f" Warning: {', '.join(grave)}.") if grave else ""
