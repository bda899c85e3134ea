"""A rehearsed plan: the exact document that an approval binds, by the digest of its canonical form."""

from datetime import datetime
from typing import Literal

from foreshow.contracts.effects import Effect
from foreshow.contracts.model import Json, Model
from foreshow.contracts.modes import Mode

Status = Literal[
    "rehearsing",
    "awaiting_approval",
    "blocked",
    "rejected",
    "withdrawn",
    "expired",
    "executing",
    "stale",
    "completed",
    "diverged",
    "failed",
    "stopped",
    "unknown",
]
UNFINISHED: tuple[Status, ...] = ("rehearsing", "awaiting_approval", "executing")


class Notice(Model):
    """A warning or a problem."""

    code: str
    message: str
    step: str | None = None
    about: tuple[str, ...] = ()  # the addresses, ids or fields that it concerns


class Request(Model):
    """One write, exactly as it will be sent."""

    endpoint: str
    operation: str
    params: dict[str, Json]
    body: str | None = None  # a digest: the bytes are kept apart, and stay out of receipts


class Expected(Model):
    """Who must answer at an endpoint before anything is written to it."""

    mode: Mode
    account: str | None


class Content(Model):
    """Text for a person to read before approving, such as a mail's body."""

    title: str
    body: str  # a digest, as in a request


class PlannedStep(Model):
    id: str
    account: str
    action: str
    endpoints: dict[str, Expected]
    requests: tuple[Request, ...]
    relies: dict[str, Json]  # observed facts that must still hold
    effects: tuple[Effect, ...]
    warnings: tuple[Notice, ...]
    contents: tuple[Content, ...]
    pinned: dict[str, Json]  # parameters, by dotted path, that the rehearsal froze
    yields: dict[str, Json]  # what later steps can refer to
    memo: dict[str, Json]  # the adapter's notes for its read-back


class Plan(Model):
    format: Literal[1] = 1
    id: str
    agent: str
    intent: str  # a digest
    seed: str
    rehearsed_at: datetime
    expires_at: datetime
    steps: tuple[PlannedStep, ...]
