"""Telling people what needs them: each thing once, many things together, and ever more rarely in a flood."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from foreshow.contracts.base.text import counted
from foreshow.contracts.plan.verdict import Incident
from foreshow.contracts.policy import quorum
from foreshow.contracts.preview.cautions import is_routine
from foreshow.daemon.identity.revocation import ID_LENGTH
from foreshow.daemon.oversight.channels import Channel, Item, Notification, Topic, inert
from foreshow.daemon.oversight.courier import Courier
from foreshow.daemon.store import grants, outbox, plans, standing
from foreshow.daemon.store.plans import Record
from foreshow.daemon.store.signed_log import Ledger
from foreshow.daemon.store.sql import Connection, instant, micros

_LISTED = 3
_LULL, _LONGEST_GATHERING = timedelta(seconds=1.5), timedelta(seconds=10)
_FIRST_GAP, _LONGEST_GAP = timedelta(seconds=5), timedelta(minutes=15)
_TITLES: dict[Topic, tuple[str, str]] = {
    "plan.waiting": ("plan is waiting for you", "plans are waiting for you"),
    "plan.expiring": ("plan is about to expire", "plans are about to expire"),
    "token.expiring": ("token is about to expire", "tokens are about to expire"),
    "plan.blocked": ("plan that was cleared to run is blocked", "plans that were cleared to run are blocked"),
    "plan.unknown": ("outcome is unknown: please check", "outcomes are unknown: please check"),
    "incident.opened": ("result differed from its preview", "results differed from their previews"),
}
_UNTOLD: dict[Topic, str] = {
    "plan.waiting": "status = 'awaiting_approval' AND told NOT IN (status, 'reminded')",
    # In the last quarter of its life, and within the hour.
    "plan.expiring": """status = 'awaiting_approval' AND told = status AND expires_at > {now}
        AND expires_at - {now} < 3600000000 AND 4 * (expires_at - {now}) < expires_at - created_at""",
    "plan.blocked": "status = 'blocked' AND told = 'cleared'",
    "plan.unknown": "status = 'unknown' AND told != status",
}

_TOKEN_NOTICE = 7 * 86_400_000_000  # microseconds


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


class _News(NamedTuple):
    item: Item
    plan: Record | None = None
    holder: str = ""  # of a token


class Notifier:
    def __init__(self, ledger: Ledger, courier: Courier, url: str) -> None:
        self._ledger, self._courier, self._url = ledger, courier, url
        self._paces = {topic: _Pace() for topic in _TITLES}

    def sweep(self) -> None:
        database = self._ledger.database
        for topic, pace in self._paces.items() if self._courier.channels else ():
            if pace.is_due(len(database.read(self._untold, topic)), self._ledger.clock()):
                database.write(self._tell, topic)
        self._courier.sweep()

    def _tell(self, connection: Connection, topic: Topic) -> None:
        """Mark the news as told, and put it in the outbox, so that neither a restart nor a replica tells it again."""
        news, now = self._untold(connection, topic), self._ledger.clock()
        if topic == "incident.opened":
            connection.run("UPDATE incidents SET is_told = ? WHERE is_open = ?", True, True)
        for each in news:
            if each.plan:
                told = "reminded" if topic == "plan.expiring" else each.plan.status
                plans.update(connection, {"told": told}, "id = ?", each.plan.id)
            elif each.holder:
                standing.mark(connection, "told", each.item.id, "")
        for name, channel in self._courier.channels.items():
            if channel.takes(topic) and (items := [each.item for each in news if _is_for(connection, channel, each)]):
                whole = self._url + ("/incidents" if topic == "incident.opened" else "/")
                said = Notification(
                    type=topic,
                    title=counted(len(items), *_TITLES[topic]),
                    url=whole if items[1:] else items[0].url,
                    count=len(items),
                    items=tuple(items[:_LISTED]),
                )
                outbox.add(connection, name, said.model_dump_json(), now)

    def _untold(self, connection: Connection, topic: Topic) -> Sequence[_News]:
        now = micros(self._ledger.clock())
        if topic == "incident.opened":
            texts = connection.column("SELECT document FROM incidents WHERE is_open = ? AND NOT is_told", True)
            return [
                _News(
                    Item(id=each.id, summary=inert(f"{each.of}: {each.detail}"), url=f"{self._url}/incidents#{each.id}")
                )
                for each in map(Incident.model_validate_json, texts)
            ]
        if topic == "token.expiring":
            return [*self._tokens(connection, now)]
        return [
            _News(
                Item(
                    id=each.id,
                    summary=inert(f"{each.agent}: {each.headline}")
                    + _warned(each.warning_codes if each.status == "awaiting_approval" else ()),
                    url=f"{self._url}/plans/{each.id}",
                ),
                each,
            )
            for each in plans.where(connection, f"{_UNTOLD[topic].format(now=now)} ORDER BY number")
        ]

    def _tokens(self, connection: Connection, now: int) -> Iterator[_News]:
        """Give the tokens in the last quarter of their life, and within a week of its end."""
        state = standing.read(connection)
        for hashed, (name, _, made, ends) in state.tokens.items():
            is_ending = ends and 0 < ends - now < min(_TOKEN_NOTICE, (ends - made) // 4)
            if (
                ends
                and is_ending
                and name.casefold() not in state.members
                and hashed[:ID_LENGTH] not in standing.marked(connection, "told")
            ):
                summary = inert(f"A token of {name} expires at {instant(ends):%Y-%m-%d %H:%M} UTC.")
                yield _News(
                    Item(id=hashed[:ID_LENGTH], summary=summary, url=self._url), holder=state.grant(name).owner or name
                )


def _is_for(connection: Connection, channel: Channel, news: _News) -> bool:
    now = standing.read(connection)

    def can_act(person: str) -> bool:
        grant, plan = now.grant(person), news.plan
        if plan is None:
            return person == news.holder.casefold() or now.is_admin(person)
        if not now.can_decide(person) or not all(map(grant.opens, grants.reach_of(plan))):
            return False
        if plan.status != "awaiting_approval" or not (plan.verdict and plan.verdict.needs):
            return True
        given = [each.approver.casefold() for each in plans.approvals(connection, plan.id)]
        return person not in given and quorum.counts(quorum.unmet(plan.verdict.needs, given), person)

    return not channel.people or any(map(can_act, now.policy.people(channel.people)))


def _warned(codes: Sequence[str]) -> str:
    grave = [each.replace("_", " ") for each in codes if not is_routine(each)]
    return inert(f" Warning: {', '.join(grave)}.") if grave else ""
