"""Delivering the outbox, and filling it with the activity and the checkpoints that a channel takes."""

import json
import logging
from collections.abc import Collection, Mapping
from datetime import datetime
from functools import partial
from typing import NamedTuple

from foreshow.contracts.api import Activity
from foreshow.daemon.lifecycle.workers import Workers
from foreshow.daemon.oversight.channels import Channel, Notification, Undelivered
from foreshow.daemon.store import activity, log, outbox, standing
from foreshow.daemon.store.signed_log import Ledger
from foreshow.daemon.store.sql import Connection, micros

_AHEAD = 200  # events in one channel's outbox. The rest wait in the activity
_CHAT_TRIES = 30  # a message to a person is worth little after some minutes

_log = logging.getLogger("foreshow")


class _Place(NamedTuple):
    """How far a channel has come."""

    activity: int
    log_size: int = 0
    checkpoint_at: int = 0


class Courier:
    def __init__(self, ledger: Ledger, workers: Workers, url: str) -> None:
        self._ledger, self._database, self._workers, self._url = ledger, ledger.database, workers, url
        self.channels: Mapping[str, Channel] = {}
        self._busy = set[str]()

    def serve(self, channels: Mapping[str, Channel]) -> None:
        """A new channel starts from now. One that comes back goes on from where it was."""

        def add(connection: Connection, name: str) -> None:
            standing.mark(connection, "channel", name, json.dumps(_Place(activity.last_number(connection))))

        for name in channels.keys() - self._database.peek(standing.marked, "channel").keys():
            self._database.write(add, name)
        self.channels = channels

    def forget_all_but(self, names: Collection[str]) -> None:
        """Drop what waited for other channels. Only a start does this, since a reload may see a half-saved file."""

        def write(connection: Connection) -> None:
            outbox.keep_only(connection, names)
            for name in gone:
                standing.mark(connection, "channel", name, None)

        if gone := self._database.peek(standing.marked, "channel").keys() - {*names}:
            self._database.write(write)

    def sweep(self) -> None:
        for name, channel in self.channels.items():
            if name not in self._busy and self._database.peek(self._has_work, name, channel):
                self._busy.add(name)  # each has a lane of its own, where one that hangs holds up nothing
                self._workers.submit("notify", name, partial(self._deliver, name, channel))

    def _has_work(self, connection: Connection, name: str, channel: Channel) -> bool:
        now, place = self._ledger.clock(), _place(connection, name)
        is_behind = channel.webhook and place.activity < activity.last_number(connection)
        has_room = is_behind and outbox.count(connection, name) < _AHEAD
        return bool(
            has_room or outbox.next_due(connection, name, now) or _owes_checkpoint(connection, channel, place, now)
        )

    def _deliver(self, name: str, channel: Channel) -> None:
        try:
            self._database.write(self._fill, name, channel)
            while not self._workers.is_stopping and (
                letter := self._database.write(outbox.claim, name, self._ledger.clock())
            ):
                try:
                    channel.send(Notification.model_validate_json(letter.document), letter.id)
                except Exception as error:
                    if (letter.tries + 1).bit_count() == 1:
                        why = error if isinstance(error, Undelivered) else type(error).__name__
                        _log.warning("The notification through %s was not delivered: %s.", name, why)
                    if channel.webhook or letter.tries < _CHAT_TRIES:
                        self._database.write(outbox.postpone, letter, self._ledger.clock())
                        return
                self._database.write(outbox.remove, letter)
        finally:
            self._busy.discard(name)

    def _fill(self, connection: Connection, name: str, channel: Channel) -> None:
        now, place, room = self._ledger.clock(), _place(connection, name), _AHEAD - outbox.count(connection, name)
        for each in (
            activity.find(connection, activity.Sought(after=place.activity), room)
            if channel.webhook and room > 0
            else ()
        ):
            if channel.takes((event := self._event(each)).type):
                outbox.add(connection, name, event.model_dump_json(), now)
            place = place._replace(activity=int(each.id))
        if _owes_checkpoint(connection, channel, place, now):
            size, signed = log.size(connection), log.head(connection, self._ledger.key).checkpoint
            said = Notification(
                type="log.checkpoint", title=f"A checkpoint of {size:,} log entries", url=self._url, checkpoint=signed
            )
            outbox.add(connection, name, said.model_dump_json(), now)
            place = place._replace(log_size=size, checkpoint_at=micros(now))
        standing.mark(connection, "channel", name, json.dumps(place))

    def _event(self, item: Activity) -> Notification:
        """What an agent searched for, and what a plan did, stay with those who can read the activity itself."""
        name = item.action if item.type == "decision" else "plan.ran" if item.type == "plan" else "read"
        url = f"{self._url}/plans/{item.plan}" if item.plan else self._url
        event = item.model_copy(update={"asked": None, "headline": None})
        return Notification(type=f"activity.{name}", title=str(name), url=url, event=event)


def _place(connection: Connection, name: str) -> _Place:
    return _Place(*json.loads(standing.marked(connection, "channel").get(name, "[0]")))


def _owes_checkpoint(connection: Connection, channel: Channel, place: _Place, now: datetime) -> bool:
    every = channel.checkpoint_every
    return bool(every and place.checkpoint_at <= micros(now - every) and place.log_size < log.size(connection))
