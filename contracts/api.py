"""The bodies of the HTTP API's requests and responses."""

from datetime import datetime
from operator import not_
from typing import Annotated, Any, Generic, Literal, Self, TypeVar

from pydantic import Field, StringConstraints, model_validator

from foreshow.contracts.base import limits
from foreshow.contracts.base.errors import Code, FieldError
from foreshow.contracts.base.model import Given, Model
from foreshow.contracts.plan.agenda import Agenda
from foreshow.contracts.plan.clauses import Clause, Clauses, folded
from foreshow.contracts.plan.compare import Mismatch
from foreshow.contracts.plan.contract import Proof, Repair, Rule, Scope, Undo
from foreshow.contracts.plan.edits import Change, Edit
from foreshow.contracts.plan.effects import Effect
from foreshow.contracts.plan.grant import Grant
from foreshow.contracts.plan.intent import Name
from foreshow.contracts.plan.modes import Mode
from foreshow.contracts.plan.plan import (
    Content,
    Examined,
    Expected,
    File,
    Isolation,
    Notice,
    PreviewCall,
    Request,
    Status,
    WayBack,
)
from foreshow.contracts.plan.prompts import Prompt
from foreshow.contracts.plan.receipt import Act, Approval, Outcome, Receipt, Settlement
from foreshow.contracts.plan.timing import Timing
from foreshow.contracts.plan.verdict import Check, Halt, Judged, Lesson, Need, Offer, Race, TrackRecord
from foreshow.contracts.preview.assurance import Assurance

T = TypeVar("T")
Remark = Annotated[str, StringConstraints(strip_whitespace=True, max_length=5000)]


class Pending(Model):
    """One of the agent's own plans that has not run yet, and would change what a read shows."""

    plan: str
    status: Status
    would: tuple[str, ...] = Field(description="The first few of its effects that bear on the read.")


class Page(Model, Generic[T]):
    items: tuple[T, ...]
    next: str | None = Field(None, description="Pass this as `cursor` for the next page.")
    note: str | None = Field(None, description="What the search may have missed.", exclude_if=lambda note: not note)
    pending: tuple[Pending, ...] | None = Field(
        None, description="Foreshow sets this on every read of an account.", exclude_if=lambda plans: plans is None
    )


class RehearsedStep(Model):
    id: str
    account: str
    action: str
    endpoints: dict[str, Expected]
    requests: tuple[Request, ...]
    contents: tuple[Content, ...]
    where: dict[str, str]
    way_back: WayBack | None
    isolation: Isolation | None
    agenda: Agenda | None
    calls: tuple[PreviewCall, ...]
    private: str | None
    hand_off: str | None
    examined: tuple[Examined, ...]
    files: tuple[File, ...]


class RehearsalView(Model):
    """What a plan would do. None of it has happened yet."""

    type: Literal["rehearsal"] = "rehearsal"
    digest: str
    expires_at: datetime
    would: tuple[Effect, ...]
    warnings: tuple[Notice, ...]
    proofs: tuple[Proof, ...]
    touches: str
    breaks: str
    assurances: tuple[Assurance, ...]
    checks: tuple[Check, ...]
    races: tuple[Race, ...]
    record: tuple[TrackRecord, ...]
    repair: Repair | None
    undo: Undo | None
    timing: Timing | None = None
    planned: tuple[RehearsedStep, ...]


class StepOutcome(Model):
    id: str
    account: str
    action: str
    outcome: Outcome
    mode: Mode | None
    detail: str


class StepReport(StepOutcome):
    mismatches: tuple[Mismatch, ...]
    acts: tuple[Act, ...]
    way_back: WayBack | None
    private: str | None


class ReceiptView(Model):
    """What a plan did."""

    type: Literal["receipt"] = "receipt"
    id: str
    issued_at: datetime
    approvals: tuple[Approval, ...]
    did: tuple[Effect, ...]
    did_not: tuple[Effect, ...] = Field(description="What was rehearsed for steps that failed or did not run.")
    steps: tuple[StepReport, ...]
    rehearsed_proofs: tuple[Proof, ...]
    observed_proofs: tuple[Proof, ...]
    policy: Judged | None
    settles: Settlement | None
    edits: tuple[Edit, ...] = ()

    @classmethod
    def of(cls, receipt: Receipt) -> "ReceiptView":
        return cls(
            id=receipt.id,
            issued_at=receipt.issued_at,
            approvals=receipt.approvals,
            did=tuple(effect for step in receipt.steps for effect in step.observed),
            did_not=tuple(e for step in receipt.steps if step.did_not_happen for e in step.rehearsed),
            steps=tuple(StepReport.model_validate(step, from_attributes=True) for step in receipt.steps),
            rehearsed_proofs=receipt.rehearsed_proofs,
            observed_proofs=receipt.observed_proofs,
            policy=receipt.policy,
            settles=receipt.settles,
            edits=receipt.edits,
        )


class ReceiptSummary(Model):
    type: Literal["receipt"] = "receipt"
    id: str
    plan: str
    issued_at: datetime
    steps: tuple[StepOutcome, ...]
    settles: str | None = Field(description="The earlier receipt for the same acts, if there is one.")
    headline: str = Field("", description="The most serious observed effects.")


class Consent(Model):
    required: int
    given: tuple[str, ...]
    needs: tuple[Need, ...] = Field(description="What is still missing.")
    because: tuple[str, ...]
    envelope: str | None = Field(description="The envelope that lets the plan run without approval.")
    forbidden: bool
    passkey: bool = Field(description="Whether only a passkey can approve.")
    unable: tuple[str, ...] = Field(
        (), description="Those whom `needs` names, but who have left or cannot see the plan.", exclude_if=not_
    )


class _PlanFields(Model):
    id: str
    status: Status
    final: bool
    title: str = Field(description="The agent's own words.")
    agent: str
    created_at: datetime
    review_url: str
    supersedes: str | None
    superseded_by: str | None
    replaces: str | None = Field(None, description="The plan that its intent asks to replace.")
    corrects: str | None = Field(description="The plan that it supersedes, if that was corrected.")
    edits: tuple[Edit, ...] = Field((), description="What approvers have changed since the agent proposed it.")
    undoes: str | None
    asked_by: str | None = Field(description="The approver who asked for this undo.")
    problems: tuple[Notice, ...]
    reason: str | None = Field(description="Why a person rejected it, or what they asked the agent to revise.")


class PlanView(_PlanFields):
    started: bool = Field(description="Whether any request has been handed to a provider.")
    asked: str | None = Field(None, description="The person's request, as the agent relayed it.")
    lodged: tuple[Prompt, ...] = Field((), description="What the person's own front end says that they asked.")
    pruned: bool = Field(description="Whether its rehearsal and bodies have been dropped for their age.")
    progress: str | None
    undone_by: str | None = Field(description="Its newest undo, unless that has failed or ended early.")
    consent: Consent
    rehearsal: RehearsalView | None
    receipt: ReceiptView | None


class PlanSummary(_PlanFields):
    headline: str = Field(description="The most serious rehearsed effects.")
    warning_codes: tuple[str, ...]
    changed_at: datetime = Field(description="When its status last changed.")
    envelope: str | None = Field(description="The envelope that let it run without approval.")
    is_undone: bool = Field(description="Whether an undo of it has completed.")
    expires_at: datetime | None
    receipt: ReceiptSummary | None


class Approve(Given):
    digest: Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, max_length=200)]


class Shown(Approve):
    id: Annotated[str, StringConstraints(strip_whitespace=True, max_length=200, pattern=r"^\s*\w+\s*$")]


class ApproveTogether(Given):
    plans: Annotated[tuple[Shown, ...], Field(min_length=1, max_length=limits.APPROVED_TOGETHER)]


class ApprovalResult(Model):
    id: str
    approved: bool = Field(description="Whether the approval was counted. The plan may still need other people's.")
    status: Status | None = Field(description="The plan's status afterwards, or null if there is no such plan.")
    code: Code | None = Field(None, description="Why it was left out, as the code of an error.")
    detail: str | None = None


class Reject(Given):
    reason: Remark = ""


class Revise(Given):
    text: Annotated[Remark, Field(min_length=1)] = Field(description="What the agent should change.")


class Resolve(Given):
    outcome: Literal["done", "failed"] = Field(description="Whether the request in doubt took effect.")
    note: Remark = ""


class Correction(Given):
    text: Annotated[str, StringConstraints(strip_whitespace=True, max_length=limits.CORRECTION)] = ""
    clauses: Clauses = Field((), description="Clauses to consider along with those from the text.")
    scope: Annotated[Scope, folded] | None = Field(None, description="By default, what the text says, or `plan`.")
    account: Name | None = None

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.text or self.clauses):
            raise ValueError("The correction is empty. Give `text`, or `clauses`")
        return self


class Waiting(Model):
    id: str
    headline: str


class Understood(Model):
    clauses: tuple[Clause, ...]
    not_understood: tuple[str, ...]
    read_back: tuple[str, ...] = Field(description="Each clause in words, for the person to confirm.")
    reasons: tuple[str, ...] = Field(description="Words that were taken as a reason, and so ask for nothing.")
    by_model: tuple[int, ...] = Field(description="The indexes of the clauses that a language model proposed.")
    scope: Scope = Field(description="The scope to preselect.")
    idle: tuple[Clause, ...] = Field(
        description="Readings that would change nothing in this plan. Each has a line at the end of `not_understood`."
    )
    no_longer: tuple[str, ...] = Field(description="What the clauses would keep from happening.")
    still: tuple[str, ...] = Field(description="What would happen all the same.")
    cautions: tuple[str, ...]
    would_block: dict[Scope, tuple[Waiting, ...]] = Field(description="The agent's other plans, for each scope.")
    changes: tuple[Change, ...] = Field((), description="The edits that the words seem to ask for, each for `/edit`.")
    change_notes: tuple[str, ...] = Field((), description="What could not be made into an edit, and why.")


class Tighten(Given):
    clauses: Annotated[Clauses, Field(min_length=1)]
    scope: Annotated[Scope, folded] = "plan"
    account: Name | None = Field(None, description="By default the clauses hold on all accounts.")


class Lifted(Rule):
    freed: tuple[str, ...] = Field(description="The successors of the plans that it narrowed or blocked.")


class PolicyEntry(Model):
    id: str = Field(description="It changes whenever the entry does.")
    table: Literal["forbid", "require", "envelope", "guard", "exception"]
    name: str
    says: str
    limits: tuple[str, ...] = Field(description="The sentences that follow `says`.")
    active: bool = Field(description="False for a guard outside its times, and for an exception that has run out.")
    declared_by: Literal["policy", "command"]


class PolicyView(Model):
    items: tuple[PolicyEntry, ...]
    locked: str | None = Field(description="Why the daemon cannot change the policy's file now.")


class Ended(PolicyEntry):
    freed: tuple[str, ...] = Field(description="The successors of the plans that it blocked.")


class Typed(Given):
    text: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=limits.CORRECTION)]
    agent: Name | None = Field(None, description="By default every agent, those made later too.")
    account: Name | None = Field(None, description="By default every account.")


class Confirmed(Typed):
    draft: Annotated[str, StringConstraints(max_length=100)] = Field(description="The `id` of the words' draft.")


class Draft(Model):
    """How the words of a new rule are understood."""

    id: str = Field(description="A digest of what would be stored.")
    agent: str | None
    account: str | None
    scope: Scope = "always"
    read_back: tuple[str, ...] = ()
    clauses: tuple[Clause, ...] = ()
    toml: str | None = Field(None, description="The entry for the policy, if the words are a ban or an envelope.")
    frees: bool = Field(False, description="It lets mail run alone.")
    not_understood: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()
    exists: bool = Field(False, description="All of it is in force already.")
    would_block: tuple[Waiting, ...] = ()


class Added(Model):
    rules: tuple[Rule, ...]
    entries: tuple[PolicyEntry, ...]


class ReadRequest(Given):
    account: Name
    action: Name
    params: dict[str, Any] = {}


class StepAnswer(Model):
    """What a provider answered to one request of a step, masked as a read would be."""

    step: str
    answer: dict[str, Any]


class AccountView(Model):
    name: str
    adapter: str
    region: str | None = Field(description="Where its calls go by default, if its provider has regions.")
    halted: bool


class Note(Given):
    note: Remark = ""


class GuardView(Model):
    name: str
    state: str
    accounts: tuple[str, ...]
    targets: tuple[str, ...]
    tag: str | None
    until: datetime | None
    declared_by: Literal["policy", "command"]


class Standing(Model):
    """The current halt, policy, guards and open incidents."""

    halt: Halt | None
    policy: str | None = Field(description="The digest of the policy in force.")
    config_problem: str | None = Field(None, description="Why the current config file is not wholly in force.")
    policy_problem: str | None = Field(description="Why the current policy file could not be loaded.")
    guards: tuple[GuardView, ...]
    open_incidents: tuple[str, ...]


class Heeded(Model):
    """What people did with the plans that had one warning."""

    code: str = Field(description="Empty for the plans that had none.")
    approved: int = 0
    rejected: int = 0
    corrected: int = Field(0, description="Corrected, edited, or sent back to the agent.")

    @property
    def decided(self) -> int:
        return self.approved + self.rejected + self.corrected


class Accuracy(Model):
    items: tuple[TrackRecord, ...]
    lessons: tuple[Lesson, ...] = Field(description="The newest mismatches.")
    offers: tuple[Offer, ...]
    warnings: tuple[Heeded, ...] = ()


class Limits(Model):
    """A change to what an agent may reach. A field that is left out stays as it is."""

    accounts: Annotated[tuple[Name, ...], Field(min_length=1, max_length=1000)] | None = Field(
        None, description="Null for every account, including any added later."
    )
    read_only: bool = False


class AgentView(Model):
    name: str
    grant: Grant
    tokens: int
    last_used_at: datetime | None = Field(description="When it last read or proposed.")
    reads: int = Field(description="How many of its reads are on record.")
    plans_run: int
    plans_waiting: int = Field(description="Scheduled and held plans count too.")


class AgentChange(Model):
    agent: AgentView
    withdrawn: tuple[str, ...] = Field(description="The plans that this change has ended.")


class Activity(Model):
    """A read, a day's count of older `reads`, a decision, or a plan that ran. Skip any `type` that you do not know."""

    id: str = ""
    type: Literal["read", "reads", "plan", "decision"]
    at: datetime
    agent: str | None
    account: str | None = Field(description="For a plan, that of its first step. Null if there is no such account.")
    action: str | None = Field(description="For a decision, a name such as `plan.rejected` or `token.created`.")
    by: str | None = Field(None, description="Who decided. Null for the daemon, or for a command in its home folder.")
    subject: str | None = Field(None, description="The id or the name of what was decided on.")
    outcome: str = Field(
        description="For a read, `answered`, `refused` or `failed`. For a block, why. Else how it ended."
    )
    asked: str | None = Field(None, description="A read's parameters, shortened and masked.")
    items: int | None = Field(None, description="How many items were returned.")
    times: int = Field(1, description="How many reads this stands for.")
    plan: str | None = Field(None, description="The plan that ran, or whose assertion made the read.")
    receipt: str | None = None
    headline: str | None = Field(None, description="What the plan did.")


class SignInLink(Model):
    url: str
    expires_at: datetime


class LogHead(Model):
    checkpoint: str
    proof: tuple[str, ...] = Field(description="Proves that it extends the log of size `since`, in base64.")


class Problem(Model):
    """An RFC 9457 problem document."""

    type: str = "about:blank"
    title: str
    status: int
    code: Code
    detail: str
    errors: tuple[FieldError, ...] = ()
    answer: dict[str, Any] | None = Field(
        None, description="For `read_failed`, the provider's own error.", exclude_if=lambda answer: answer is None
    )
