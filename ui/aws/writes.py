"""Turning a tool's writes into plans.

Calls that arrive together share a plan. Without `--wait`, that plan then stays open, and later calls go into a revision
of it. A revision for each call of a long loop would be too slow, so a call that follows close on another is answered at
once with the id of a revision, which is proposed when the tool pauses or ends.
"""

import asyncio
import time
from collections.abc import Callable, Coroutine, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from foreshow.adapters.aws import params
from foreshow.client import ForeshowError
from foreshow.contracts.base.errors import Refusal
from foreshow.contracts.base.json_input import validated
from foreshow.contracts.base.text import counted
from foreshow.contracts.plan.intent import plan_id_for
from foreshow.ui.aws import outcomes
from foreshow.ui.aws.batch import Batch, is_repeat
from foreshow.ui.aws.calls import Call, Fault, Success, invalid
from foreshow.ui.aws.gate import Gate
from foreshow.ui.aws.proposals import Proposal, Proposals, new_seed

# Seconds with no new call, after which a lone call is proposed, several calls are, and an open plan is revised.
ALONE, TOGETHER, REVISE = 0.25, 1.0, 3.0
_LONGEST_GATHERING = 30  # seconds

_MULTIPART = (
    "Foreshow previews an upload whole, so it takes no multipart upload. Send one PutObject of up to 35 MB, or one "
    "CopyObject. In boto3, pass Config=TransferConfig(multipart_threshold=5 * 1024**3)."
)
_IN_PARTS = {f"s3:{each}" for each in ("CreateMultipartUpload", "UploadPart", "UploadPartCopy")}

_Waiting = tuple[Call, asyncio.Future[Success]]


@dataclass
class _Revision:
    """The calls of a waiting plan, and those that have come since."""

    of: Proposal
    whole: Batch
    seed: str = field(default_factory=new_seed)

    @property
    def added(self) -> int:
        return len(self.whole.calls) - len(self.of.batch.calls)


class Writes:
    def __init__(self, gate: Gate, waits: bool, tell: Callable[[str], None]) -> None:
        self.proposals = Proposals(gate)
        self.lost: list[str] = []  # why plans whose ids were given out could not be proposed
        self._gate, self._waits, self._tell = gate, waits, tell
        self._turn = asyncio.Lock()  # held while a plan is being proposed
        self._gathered: list[_Waiting] = []
        self._open: _Revision | None = None
        self._last_call, self._is_closed = 0.0, False
        self._tasks: set[asyncio.Task[None]] = set()

    async def make(self, call: Call) -> Success:
        """Return AWS's reply once the call has been made, or raise a `Fault` that says where it stands."""
        _require_valid(call)
        async with self._turn:
            has_paused, self._last_call = time.monotonic() - self._last_call > self._pause, time.monotonic()
            if self._is_closed:
                raise invalid("The command has ended.")
            if not self._gathered and (fault := await self._joining(call, has_paused)):
                raise fault
        self._gathered.append((call, outcome := asyncio.Future[Success]()))
        if not self._gathered[1:]:
            self._start(self._propose_gathered())
        return await outcome

    async def close(self) -> None:
        """Propose what has been promised, and stop waiting for anything."""
        async with self._turn:
            self._is_closed = True
            await self._revise()
            for task in self._tasks:
                task.cancel()

    @property
    def _pause(self) -> float:
        """The seconds that count as a pause. A larger plan is slower to preview, so it is revised less readily."""
        return REVISE + (len(self._open.whole.calls) / 200 if self._open else 0)

    async def _propose_gathered(self) -> None:
        end = time.monotonic() + _LONGEST_GATHERING
        await self._quiet(ALONE, end)
        await self._quiet(TOGETHER if self._gathered[1:] else 0, end)
        async with self._turn:
            # They were all under way at once, so their order is chance. Sorting makes it the same in every run.
            gathered, self._gathered = sorted(self._gathered, key=lambda each: each[0].text), []
            for batch, waiting in _batches(gathered):
                try:
                    proposal = await self._propose(batch)
                except Exception as error:  # whatever it is, no call may be left waiting
                    _fail(waiting, error)
                    continue
                if (plan := proposal.plan).status == "awaiting_approval" and self._waits:
                    self._tell(f"Waiting for approval of {counted(len(waiting), 'call')}: {plan.review_url}")
                elif plan.status == "awaiting_approval":
                    self._open = _Revision(proposal, Batch(proposal.batch.calls))
                self._start(self._answer(proposal, waiting))
            self._last_call = time.monotonic()  # the tool was waiting for us, which is no pause of its own

    async def _propose(self, batch: Batch) -> Proposal:
        """Propose the calls, together with those of the open plan if they fit."""
        whole = Batch(self._open.whole.calls if self._open else ())
        if not (self._open and all(map(whole.takes, batch.calls))):
            return await self.proposals.propose(batch)
        earlier, self._open = self._open, None
        made = await self.proposals.extend(earlier.of, whole)
        self._open = earlier if made.plan.status == "blocked" else None
        return made

    async def _answer(self, proposal: Proposal, waiting: Sequence[_Waiting]) -> None:
        try:
            is_halted, answers = await self.proposals.follow(proposal, self._waits), {}
            with suppress(ForeshowError):  # a halt withholds them, and the receipt still says what was done
                answers = await self._gate.answers(proposal.plan.id) if proposal.plan.receipt else {}
            futures = {id(call): future for call, future in waiting}
            for step in proposal.batch.steps():
                ended = outcomes.of_step(step, proposal.plan, answers, is_halted)
                for call, outcome in zip(step.calls, ended, strict=True):
                    if future := futures.get(id(call)):  # the open plan's own calls have been answered
                        future.set_exception(outcome) if isinstance(outcome, Fault) else future.set_result(outcome)
        except ForeshowError as error:
            said = (
                "Foreshow can no longer follow the plan, which may have run or may still run. Do not repeat the call."
            )
            _fail(waiting, outcomes.about(proposal.plan, "ForeshowUnknown", said, str(error)))
        except Exception as error:
            _fail(waiting, error)

    async def _joining(self, call: Call, has_paused: bool) -> Fault | None:
        """Add the call to the open plan, if there is one, and return the error that says so."""
        if self._open and not self._open.whole.has_room(call):
            await self._revise()
            self._open = None
        if self._open and not self._open.added and not await self._still_waits(self._open.of):
            self._open = None
        if (revision := self._open) is None:
            return None
        plan = revision.of.plan
        if not is_repeat(call, revision.whole.calls[-1]):  # which is the tool trying again after our error
            if has_paused and not revision.added:
                return None
            revision.whole.add(call)
            if revision.added == 1:
                self._start(self._revise_when_quiet())
        if not revision.added:
            return outcomes.pending(plan.id, plan.review_url)
        plan_id = plan_id_for(revision.seed)
        return outcomes.queued(plan_id, plan.review_url.replace(plan.id, plan_id))

    async def _still_waits(self, proposal: Proposal) -> bool:
        try:
            return await self.proposals.still_waits(proposal)
        except ForeshowError:
            return False

    async def _revise_when_quiet(self) -> None:
        await self._quiet(self._pause, time.monotonic() + 10 * _LONGEST_GATHERING)
        async with self._turn:
            await self._revise()
            self._last_call = time.monotonic()

    async def _revise(self) -> None:
        if not ((revision := self._open) and revision.added):
            return
        waiting = revision.of
        try:
            if (made := await self.proposals.extend(waiting, revision.whole, revision.seed)).plan.status != "blocked":
                waiting = made
        except Fault as fault:
            calls, plan_id = counted(revision.added, "call"), plan_id_for(revision.seed)
            self.lost.append(f"The plan {plan_id} was to hold {calls} more. {fault}")
        self._open = _Revision(waiting, Batch(waiting.batch.calls))

    async def _quiet(self, seconds: float, end: float) -> None:
        while (left := min(self._last_call + seconds, end) - time.monotonic()) > 0:  # noqa: ASYNC110
            await asyncio.sleep(left)

    def _start(self, work: Coroutine[None, None, None]) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)


def _require_valid(call: Call) -> None:
    """Check the call as the daemon will, so that a bad one does not spoil the plan that it would share."""
    if call.name in _IN_PARTS:
        raise invalid(_MULTIPART)
    try:
        validated(params.Call, call.fields)
    except Refusal as refusal:
        raise invalid(" ".join(line.removeprefix("params.") for line in str(refusal).splitlines())) from None


def _batches(gathered: Sequence[_Waiting]) -> Iterator[tuple[Batch, list[_Waiting]]]:
    batch, waiting = Batch(), list[_Waiting]()
    for each in gathered:
        if not batch.takes(each[0]):
            yield batch, waiting
            batch, waiting = Batch([each[0]]), []
        waiting.append(each)
    yield batch, waiting


def _fail(waiting: Sequence[_Waiting], error: Exception) -> None:
    for _, future in waiting:
        if not future.done():
            future.set_exception(error)
