"""The result of judging a plan: who must approve it and why, and what blocks it."""

from datetime import datetime
from operator import not_
from typing import Literal

from pydantic import Field

from foreshow.contracts.base.model import Model
from foreshow.contracts.plan.compare import Mismatch
from foreshow.contracts.plan.modes import Mode
from foreshow.contracts.plan.plan import Notice


class Check(Model):
    name: Literal["state", "dependencies", "way_back", "policy"]
    passed: bool
    because: str


class Need(Model):
    people: int
    among: tuple[str, ...] = Field(description="Empty for any approver.")
    rule: str
    besides: tuple[str, ...] = Field((), description="Those whose approval does not count for it.", exclude_if=not_)

    def counts(self, person: str) -> bool:
        return (not self.among or person.casefold() in self.among) and person.casefold() not in self.besides


class Lesson(Model):
    """A step that did not do what its rehearsal said."""

    plan: str
    receipt: str
    step: str
    at: datetime
    missed: tuple[str, ...] = Field(description="What happened, and was not rehearsed.")
    absent: tuple[str, ...] = Field(description="What was rehearsed, and did not happen.")
    mismatches: tuple[Mismatch, ...]


class ActionKind(Model):
    """The kind of step that one line of the record counts."""

    account: str
    action: str
    operation: str
    region: str
    mode: Mode

    def __str__(self) -> str:
        region = f" in {self.region}" if self.region else ""
        return f"{self.operation or self.action} on {self.account}{region} ({self.mode})"


class TrackRecord(Model):
    """How often one kind of step matched its preview, according to receipts."""

    of: ActionKind
    clean: int = Field(0, description="The number of clean runs since the last mismatch.")
    runs: int = 0
    mismatches: int = 0
    last: Lesson | None = None


class Verdict(Model):
    policy: str | None = Field(description="The digest of the policy that it was judged by.")
    forbidden: tuple[Notice, ...]
    needs: tuple[Need, ...] = Field(description="Empty if it may run alone.")
    because: tuple[str, ...]
    envelope: str | None
    exceptions: tuple[str, ...]
    checks: tuple[Check, ...]
    record: tuple[TrackRecord, ...]


class Judged(Model):
    """The policy's verdict at execution, as a receipt records it."""

    digest: str | None
    envelope: str | None = Field(description="The envelope that let the plan run without approval.")
    exceptions: tuple[str, ...]


class Race(Model):
    """Another plan or event that would change this plan's outcome if it came first."""

    step: str
    message: str
    harmless: bool = Field(description="The plan would send nothing, or do just what it shows.")
    plan: str | None = None


class Halt(Model):
    by: str
    at: datetime
    reason: str


class Closing(Model):
    by: str
    at: datetime
    note: str


class Incident(Model):
    id: str
    of: ActionKind
    lesson: Lesson
    detail: str
    rehearsed: tuple[str, ...]
    observed: tuple[str, ...]
    closed: Closing | None = None


class Offer(Model):
    """The narrowest envelope that would have covered plans which a person kept approving."""

    id: str
    says: str
    plans: int
    toml: str
    final: bool = Field(False, description="What it lets run is mail, which cannot be unsent.")
