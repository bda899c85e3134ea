"""A plan's contract: the clauses that bind it, their proofs, and what was dropped to satisfy them."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from foreshow.contracts.base.model import Model
from foreshow.contracts.plan.clauses import Clause

Scope = Literal["plan", "day", "always"]
Fate = Literal["same", "changed", "gone"]
EVERY_AGENT = "*"


class Rule(Model):
    """A clause that an approver has imposed on an agent."""

    id: str
    clause: Clause
    says: str
    agent: str = Field(description="`*` if the rule binds every agent, those made later too.")
    scope: Scope
    account: str | None = Field(description="Null if the rule applies to all accounts.")
    by: str
    plan: str | None = Field(description="The plan that was corrected, or null if the rule was typed by itself.")
    made_at: datetime
    ends_at: datetime | None = Field(description="When it ends, except for the corrected plan's successors.")


class Term(Model):
    """A clause that applies to one plan, and where it came from."""

    clause: Clause
    account: str | None = None
    rule: str | None = Field(None, description="None if the agent attached the clause to its own intent.")
    by: str = ""
    earlier: bool = Field(False, description="It comes from the correction of another plan.")


class Deciding(Model):
    index: int = Field(description="Its index in `would` or `did`.")
    step: str
    summary: str


class Proof(Term):
    says: str
    passed: bool
    because: str
    effects: tuple[Deciding, ...] = Field(description="The first effects that break it, or else that it covers.")
    count: int = Field(description="How many such effects there are in all.")


class Dropped(Model):
    step: str
    what: Literal["step", "recipients", "items"]
    names: tuple[str, ...] = Field(description="The addresses or ids.")
    summary: str
    because: str
    rules: tuple[str, ...]


class Repair(Model):
    first: tuple[str, ...] = Field(description="What the plan would have done as it was proposed.")
    fates: tuple[Fate, ...] = Field((), description="What has become of each sentence in `first`.")
    dropped: tuple[Dropped, ...]


class Undo(Model):
    """The original plan's effects, sorted by what the undo does about each."""

    of: str
    restored: tuple[str, ...]
    compensated: tuple[str, ...]
    contacted_again: tuple[str, ...]
    gone: tuple[str, ...] = Field(description="Effects that can never be undone.")
    left: tuple[str, ...] = Field(description="Changed since, in doubt, or with no way back that Foreshow knows.")
    notes: tuple[str, ...] = Field(description="What the ways back do not restore.")
