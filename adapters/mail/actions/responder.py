"""An out-of-office reply in words and as effects, and what a provider supplies for one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from foreshow.adapters.kit import Json, Request, Resource, Unknown
from foreshow.adapters.mail.message.headers import Headers
from foreshow.adapters.mail.message.hidden import as_text
from foreshow.adapters.mail.message.letter import Letter
from foreshow.adapters.mail.redaction.leaks import masked

Settings = dict[str, Any]  # in the provider's own form


class Away(NamedTuple):
    """The reply that a step asks for."""

    text: str
    subject: str
    start: datetime | None
    end: datetime | None
    audience: str


@dataclass(frozen=True)
class Responder:
    provider: str
    is_on: bool
    subject: str
    plain: str
    html: str | None  # which the provider prefers
    audience: str
    start: datetime | None  # in the owner's zone
    end: datetime | None

    @property
    def text(self) -> str:
        """What a sender reads."""
        return as_text(self.html) if self.html else self.plain

    @property
    def letter(self) -> Letter:
        return Letter(Headers(f"Subject: {self.subject}".encode()), None if self.html else self.plain, self.html, [])

    @property
    def period(self) -> str:
        start, end = (f"{each:%a %d %b %Y, %H:%M %Z}" if each else "" for each in (self.start, self.end))
        return f"from {start or 'now'} until {end or 'you end it'}"

    @property
    def state(self) -> dict[str, Json]:
        """All that a sender could notice, for a plan."""
        words = {"subject": masked(self.subject), "text": masked(" ".join(self.text.split()))}
        reach = {"answers": self.audience, "period": self.period} if self.is_on else {}
        return {"on": self.is_on, **words, **reach}

    def effect(self, before: Mapping[str, Json], done: bool) -> Resource:
        if not self.is_on:
            summary = f"{'Turned' if done else 'Turns'} the out-of-office reply off."
        else:
            verb = (("Replaces", "Replaced") if before.get("on") else ("Sets", "Set"))[done]
            summary = f"{verb} the out-of-office reply, for {self.audience} who writes to you {self.period}."
        return Resource(
            summary=summary,
            reversibility="reversible",
            basis="observed" if done else "request",
            change="update",
            type="mail.automatic_reply",
            id="out_of_office",
            name="Out-of-office reply",
            before={**before},
            after=self.state,
        )

    def answers(self, now: datetime) -> Iterator[Unknown]:
        """Yield the mail that may yet be sent. Its recipients are unknown, so no rule about them can be proved."""
        if self.is_on and not (self.end and self.end <= now):
            yield Unknown(
                summary=f"{self.provider} may send this text to {self.audience} who writes to you.",
                about="who gets the out-of-office reply",
                because="It depends on who writes to you.",
                may_hide=("message",),
            )


class Answering(ABC):
    """Where a provider keeps the out-of-office reply. Each method gets the back end's own mailbox."""

    @abstractmethod
    def read(self, mailbox: Any) -> Settings:
        """Read the settings. Raises `Blocked` if they may not be changed."""

    @abstractmethod
    def responder(self, settings: Settings, mailbox: Any) -> Responder: ...

    @abstractmethod
    def turned_on(self, away: Away, mailbox: Any, now: datetime) -> Settings:
        """Return the settings for a reply. Raises `Blocked` if the provider has none that do just that."""

    @abstractmethod
    def turned_off(self, settings: Settings) -> Settings: ...

    @abstractmethod
    def request(self, settings: Settings, mailbox: Any, keep: Callable[[bytes], str]) -> Request:
        """Return the request that replaces all of the settings. `keep` stores its body with the plan."""
