"""What `foreshow run` says when the command has ended."""

from collections.abc import Iterator, Mapping, Sequence

from foreshow.contracts.base.text import brief, counted, listing
from foreshow.contracts.plan.plan import Status
from foreshow.contracts.preview.summary import headline
from foreshow.ui.aws import outcomes
from foreshow.ui.aws.proposals import Proposal
from foreshow.ui.wording import review

_MOST = 5
_STANDING: dict[Status, str] = {
    "awaiting_approval": "Nothing has happened yet. {plan} waits for approval.",
    "blocked": "Nothing has happened. {plan} is blocked.",
    "rejected": "Nothing has happened. {plan} was rejected.",
    "withdrawn": "Nothing has happened. {plan} was withdrawn.",
    "expired": "Nothing has happened. {plan} expired.",
    "superseded": "Nothing has happened. {plan} was replaced.",
    "stale": "Nothing has happened. {plan} went stale.",
    "rehearsing": "Nothing has happened yet. {plan} is being previewed.",
    "executing": "{plan} is under way.",
    "held": "{plan} is approved and paused, and can still run.",
    "completed": "Done. {plan} ran, and matches its preview.",
    "diverged": "{plan} ran, but the result differs from its preview.",
    "failed": "{plan} failed.",
    "stopped": "{plan} stopped short.",
    "unknown": "{plan} may or may not have taken effect.",
}


def of_plans(proposals: Sequence[Proposal], has_waited: bool) -> Iterator[str]:
    """Describe each plan. Of many that ended in the same way, only the first few are described."""
    by_status: dict[Status, list[Proposal]] = {}
    for each in proposals:
        by_status.setdefault(each.plan.status, []).append(each)
    for status, alike in by_status.items():
        for each in alike[:_MOST]:
            yield from _of_plan(each)
        if rest := alike[_MOST:]:
            yield f"And {len(rest):,} more, which `foreshow plans --status {status}` lists."
    if "awaiting_approval" in by_status and has_waited:
        yield "The command has ended, but a waiting plan still runs if it is approved. `foreshow withdraw` ends it."
    elif "awaiting_approval" in by_status:
        yield "Approval runs the plan, so do not repeat the command. If it stopped at a write, --wait lets it go on."


def _of_plan(proposal: Proposal) -> Iterator[str]:
    plan = proposal.plan
    yield _STANDING[plan.status].format(plan=f"Plan {plan.id}, with {counted(len(proposal.batch.calls), 'call')},")
    said = [outcomes.why(plan)]
    if plan.receipt:
        said += [headline(plan.receipt.did) if plan.receipt.did else ""]
        said += [each.detail for each in review.worth_explaining(plan.receipt.steps)][:2]
    elif plan.rehearsal and not plan.final:
        said += [f"If it runs: {headline(plan.rehearsal.would)}"]
        said += [f"Warning: {each.message}" for each in review.cautions(plan.rehearsal)][:3]
    if plan.edits or (plan.rehearsal and plan.rehearsal.repair):
        said += ["A person or a rule has changed what the command asked for."]
    if proposal.was_waiting:
        said += ["An earlier run had proposed exactly this, so no new plan was made."]
    said += [f"It takes the place of {each} from an earlier run, which is withdrawn." for each in proposal.displaced]
    yield from (f"  {brief(each, 600)}" for each in [*said, plan.review_url] if each)


def of_replies(
    refusals: Sequence[str], sealed: Mapping[str, Mapping[str, None]], pending: Sequence[str]
) -> Iterator[str]:
    yield from (brief(each, 600) for each in refusals[:_MOST])
    if refusals[_MOST:]:
        yield f"And {counted(len(refusals) - _MOST, 'other refusal')}."
    if sealed:
        named = [f"{name} ({listing([brief(each, 40) for each in fields], 3)})" for name, fields in sealed.items()]
        yield (
            f"Values that may be secret were replaced by (sealed) in {listing(named, _MOST)}. A filter or a comparison "
            "on them is wrong. The account's `allow_reads` can unmask a read."
        )
    if pending:
        yield f"Reads show AWS as it is now, without the effects of {listing(pending, 3)}, which had not run."
