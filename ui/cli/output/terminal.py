"""Render plans and receipts as text, with the same facts and order as the page."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain

from foreshow.client import NotAllowed
from foreshow.contracts.api import (
    PlanSummary,
    PlanView,
    ReceiptSummary,
    ReceiptView,
    RehearsalView,
    RehearsedStep,
    StepReport,
)
from foreshow.contracts.base import zones
from foreshow.contracts.base.safe_text import one_line
from foreshow.contracts.base.text import brief, counted, size
from foreshow.contracts.plan.agenda import Agenda
from foreshow.contracts.plan.effects import Effect
from foreshow.contracts.plan.plan import Content, File
from foreshow.contracts.preview.summary import Group, grouped
from foreshow.ui.cli.output import contract_lines, oversight_lines
from foreshow.ui.wording import changes, contract, endings, exact, money, oversight, review, revisions, totals

_MOST = 10
_MOST_LINES = 60


def say(lines: Iterable[str]) -> None:
    """Print lines with control characters escaped, so that untrusted text cannot send escape codes or forge a line."""
    for line in lines:
        print(one_line(line))


def plan_lines(
    plan: PlanView, read_of: revisions.ReadBody, everything: bool = False, earlier: PlanView | None = None
) -> Iterator[str]:
    read = partial(read_of, plan.id)
    name, meaning = endings.status(plan)
    yield f"{'RECEIPT' if plan.receipt else 'PREVIEW'}  {plan.id}  {name}"
    yield f"{meaning} {plan.progress or ''}".rstrip()
    yield from contract_lines.earlier_rules(plan)
    for problem in review.problems(plan):
        yield f"  ! {review.step_name(problem.step) + ': ' if problem.step else ''}{problem.message}"
    yield from (f"  {each.message}{review.where_else(each, plan)}" for each in review.timing(plan))
    if plan.status == "blocked" and plan.problems[0].code == "not_modelled" and not plan.superseded_by:
        yield f"    To allow it for this plan: foreshow allow {plan.id}"
    if plan.reason:
        yield f"  Reason given: “{plan.reason}”"
    for text, source in review.requests(plan):
        yield f"  Asked, {source}: “{text if everything else brief(text, 600)}”"
    if plan.receipt:
        yield from receipt_lines(plan.receipt, everything, plan)
        yield from _private_lines(review.left_to_finish(plan), read)
    elif plan.rehearsal:
        yield from _headline_lines(
            plan, plan.rehearsal, revisions.since(earlier, plan, read_of, zones.when), everything
        )
        yield from _detail_lines(plan.review_url, plan.rehearsal, read, everything)
        yield ""
    yield f"Proposed by {plan.asked_by or plan.agent}" + (
        f", in the agent's own words: “{plan.title}”" if plan.title and not plan.undoes else ""
    )
    if plan.rehearsal and not plan.receipt:
        yield from (f"Edited by {review.edited(each, bool(plan.rehearsal.planned[1:]))}" for each in plan.edits)
        yield from _closing_lines(plan, plan.rehearsal, everything)
    if plan.superseded_by:
        yield f"To see the newer preview: foreshow show {plan.superseded_by}"
    if plan.undone_by or contract.can_be_undone(plan):
        yield (
            f"To see its undo: foreshow show {plan.undone_by}"
            if plan.undone_by
            else f"To undo it: foreshow undo {plan.id}"
        )
    yield f"Review: {plan.review_url}"


def receipt_lines(receipt: ReceiptView, everything: bool = False, plan: PlanView | None = None) -> Iterator[str]:
    yield ""
    if not receipt.did:
        yield f"  {endings.nothing_found(receipt)}"
    for group in endings.deeds(receipt, bool(plan and plan.undoes)):
        yield f"  * {group.sentence} [{review.BASES[group.first.basis]}]"
        yield from _change_lines(group, everything)
        if everything and len(group.effects) > 1:
            yield from (f"      {effect.summary}" for effect in group.effects)
    yield from (f"  {line}" for line in (endings.unconfirmed(plan) if plan else ()))
    yield from (f"  ! {line}" for line in (endings.left_undone(plan) if plan else ()))
    for step in review.worth_explaining(receipt.steps):
        yield f"  ! {review.step_name(step.id)}: {step.detail}"
        yield from _some([f"      {review.difference(each)}" for each in step.mismatches], _MOST, everything)
    yield from _money_lines(receipt.did, everything)
    yield from (f"  x Did not happen: {group.sentence}" for group in grouped(receipt.did_not))
    yield from contract_lines.proofs("Its clauses, on what was read back", receipt.observed_proofs)
    yield from _way_back_lines(receipt.steps, everything)
    yield ""
    for label, step in review.runs(receipt.steps):
        mode = f", {step.mode}: {review.MODES[step.mode]}" if step.mode else ""
        yield f"{label}: {review.OUTCOMES[step.outcome]}{mode}"
    yield from (f"Edited by {review.edited(each, bool(receipt.steps[1:]))}" for each in receipt.edits)
    yield from (
        f"Approved by {each.approver}, {zones.when(each.at)}, {review.AUTHENTICATED[each.authenticated_by]}"
        for each in receipt.approvals
    )
    yield from (f"{name}: {value}" for name, value in oversight.judged(receipt))
    if receipt.settles:
        yield f"Settles {receipt.settles.earlier_receipt}, by {receipt.settles.person or 'reading the server'}"
    yield f"Signed as {receipt.id}, {zones.when(receipt.issued_at)}"


def plan_rows(plans: Sequence[PlanSummary]) -> Iterator[str]:
    for plan in plans:
        what = plan.problems[0].message if plan.problems else plan.headline
        if plan.receipt:
            what = plan.receipt.headline or f"Previewed: {plan.headline}"
        yield f"{plan.id}  {plan.status:<17}  {plan.agent}: {brief(what, 500)}"
        if plan.status == "awaiting_approval" and plan.warning_codes:
            yield f"{'':46}! {', '.join(map(review.warning_name, plan.warning_codes))}"
    if not plans:
        yield "No plans."


def receipt_rows(receipts: Sequence[ReceiptSummary]) -> Iterator[str]:
    for receipt in receipts:
        settles = f"  (settles {receipt.settles})" if receipt.settles else ""
        yield f"{receipt.id}  {receipt.plan}  {zones.when(receipt.issued_at)}{settles}"
        for step in receipt.steps:
            mode = "unverified (handled as live)" if step.mode == "unverified" else step.mode or "nothing sent"
            yield f"    {step.action} on {step.account}: {step.outcome}, {mode}"
    if not receipts:
        yield "No receipts."


def _headline_lines(
    plan: PlanView, rehearsal: RehearsalView, changed: revisions.Difference | None, everything: bool
) -> Iterator[str]:
    said, unassured = list[list[str]](), review.unassured(rehearsal)
    drawn = {step.id for step in rehearsal.planned if step.agenda}  # their agenda already shows their changes
    for group in grouped(rehearsal.would):
        label = review.label(group.first, unassured)
        overwritten = () if group.first.step in drawn else _change_lines(group, everything)
        said.append([f"  * {group.sentence}" + (f" [{label[0]}]" if label else ""), *overwritten])
    yield from ("", "  " + " · ".join(f"{each.figure} {each.words}" for each in totals.totals(rehearsal)))
    yield from (*contract_lines.comparison(plan), "")
    lead = len(said) if contract.futures(plan) else 1
    yield from _some([*chain(*said[:lead])], _MOST_LINES, everything)
    yield from (f"  {line}" for line in review.limits(rehearsal))
    if warnings := review.cautions(rehearsal):
        yield from ("", *(f"  ! {warning.message}{review.where_else(warning, plan)}" for warning in warnings))
    if changed:
        yield from ("", "  Since the earlier preview:")
        yield from _some([f"    No longer: {each}" for each in changed.gone], _MOST, everything)
        yield from _some([f"    New: {each}" for each in changed.new], _MOST, everything)
        yield from (f"    {each}" for each in changed.notes)
    if said[lead:]:
        yield from ("", *_some([*chain(*said[lead:])], _MOST_LINES, everything))


def _change_lines(group: Group, everything: bool) -> list[str]:
    return _some([f"      {each}" for each in changes.changes(group.effects)], 2 * _MOST, everything)


def _detail_lines(url: str, rehearsal: RehearsalView, read: Callable[[str], str], everything: bool) -> Iterator[str]:
    if rehearsal.undo:
        yield from contract_lines.undoing(rehearsal.undo)
    yield from contract_lines.proofs("Held to", rehearsal.proofs)
    yield from _money_lines(rehearsal.would, everything)
    yield from _private_lines(rehearsal.planned, read)
    for step in rehearsal.planned:
        if step.agenda:
            yield from _agenda_lines(step.agenda)
            yield from _content_lines(step.contents, read, everything)
    paths = [" <- ".join(hop.name for hop in each.path) for each in rehearsal.would if each.kind == "breakage"]
    if any(paths):
        yield from ("", "  Blast radius:", *_some([f"    {path}" for path in paths if path], _MOST_LINES, everything))
    contents = {step.id: () if step.agenda else step.contents for step in rehearsal.planned}
    files = {step.id: step.files for step in rehearsal.planned}
    for group in grouped(rehearsal.would):
        if review.is_letter(group.first):
            if group.effects[1:] and group.people:
                yield f"  All recipients: {', '.join(group.people)}"
            for effect in group.effects if everything else group.effects[:_MOST]:
                yield from _letter_lines(effect, files[effect.step], url)
                yield from _content_lines(contents[effect.step], read, everything)
            if group.effects[_MOST:] and not everything:
                yield f"    ... and {counted(len(group.effects) - _MOST, 'more message')}; --all shows them"
        elif len(group.effects) > 1:
            yield from _bucket_lines(group, review.flagged(rehearsal), everything)
    for step in review.with_other_contents(rehearsal):
        yield from ("", *_content_lines(step.contents, read, everything))


def _closing_lines(plan: PlanView, rehearsal: RehearsalView, everything: bool) -> Iterator[str]:
    yield from (f"Account {name} is {mode}: {review.MODES[mode]}" for name, mode in review.reached(rehearsal))
    yield from (f"{name}: {value}" for name, value in review.places(rehearsal))
    yield from (f"Done for this preview, on {name} ({mode}): {said}" for name, mode, said in review.calls(rehearsal))
    if plan.status == "awaiting_approval":
        yield f"Expires {zones.when(rehearsal.expires_at)}"
    yield from oversight_lines.preflight(plan)
    yield from _way_back_lines(rehearsal.planned, everything)
    lines = []
    for _, _, request in (each for each in exact.requests(rehearsal) if everything or each[1].where):
        fields = (
            f"      {name}: {value if everything else brief(value, 2000)}"
            for name, value in exact.fields(request.params)
        )
        lines += [f"    {request.operation}", *fields]
    if lines:
        yield from ("", "  Exact requests:", *_some(lines, _MOST_LINES, everything))
    yield from ("", f"Digest {rehearsal.digest}")


def _money_lines(effects: Sequence[Effect], everything: bool) -> Iterator[str]:
    parts = [(f"{stop.when}: {stop.amount} {stop.way}", stop.lines) for stop in money.timeline(effects)]
    parts += [("The quote:", money.lines(each)) for each in effects if each.kind == "unknown" and money.lines(each)]
    for heading, lines in parts:
        yield from ("", f"  {heading}")
        yield from _some([f"    {amount:>14}  {label}" for label, amount in lines], _MOST_LINES, everything)


def _private_lines(steps: Sequence[RehearsedStep | StepReport], read: Callable[[str], str]) -> Iterator[str]:
    try:
        facts = review.private(steps, read)
    except NotAllowed:
        return
    if facts:
        yield from ("", "  For you, not for the agent:", *(f"    {name}: {value}" for name, value in facts))


def _content_lines(contents: Sequence[Content], read: Callable[[str], str], everything: bool) -> Iterator[str]:
    for content in (each for each in contents if not each.is_html):
        yield f"    {content.title}:"
        try:
            lines = [f"    | {line}" for line in read(content.body).rstrip().split("\n")]
        except NotAllowed as refusal:
            lines = [f"    ({refusal})"]
        yield from _some(lines, _MOST_LINES, everything)


def _agenda_lines(agenda: Agenda) -> Iterator[str]:
    yield ""
    for row in agenda.rows:
        if row.before != row.after and agenda.rows[0].before and agenda.rows[0].after:
            yield from (
                f"    {row.name}, before: {row.before or 'none'}",
                f"    {row.name}, after:  {row.after or 'none'}",
            )
        else:
            yield f"    {row.name}: {row.after or row.before}"
    yield from (f"    {heading}: {text}" for heading, text in agenda.notes)
    for day in agenda.days:
        for side, slots in (("before", day.before), ("after", day.after)):
            yield f"    {day.date}, {side}:{'' if slots else ' nothing'}"
            yield from (f"      {'>' if each.own else ' '} {review.slot(each)}" for each in slots)


def _way_back_lines(steps: Sequence[RehearsedStep | StepReport], everything: bool) -> Iterator[str]:
    lines = []
    for name, note, calls in exact.ways_back(steps):
        lines.append(f"    {name + ': ' if name else ''}{note or 'These calls put it back.'}")
        lines += [f"      {line}" for call in calls for line in exact.call(call, None if everything else 30)]
    if lines:
        yield from ("", "  The way back:", *_some(lines, 2 * _MOST, everything))


def _letter_lines(effect: Effect, files: Sequence[File], url: str) -> Iterator[str]:
    yield ""
    if effect.kind != "message":
        yield "    Draft: goes to nobody"
    yield f"    From: {effect.facts.get('sender', effect.account)}"
    if effect.kind == "message":
        for each in effect.recipients:
            yield f"    {each.via.title()}: {each.address}" + (f" ({each.name})" if each.name else "")
        yield f"    {'About' if 'event' in effect.facts else 'Subject'}: {effect.subject}"
    elif effect.kind == "resource":
        for via, people in (effect.after or {}).items():
            yield from (f"    {via.title()}: {each}" for each in (people if isinstance(people, list) else ()))
        yield f"    Subject: {effect.name}"
    for file in files:
        yield f"    Attached: {file.name} ({size(file.bytes)})"
        if file.origin:
            yield f"      {file.origin}"
        yield f"      To open it: {url}/bodies/{file.body}?as=file"
    yield from (f"    Attached: {file}" for file in (() if files else review.attachments(effect)))


def _bucket_lines(group: Group, flagged: set[str], everything: bool) -> Iterator[str]:
    lines = []
    for bucket in review.buckets(group.effects, flagged):
        lines.append(f"  {'!' if bucket.flagged else ' '} {len(bucket.effects):>6,}  {bucket.name}")
        if everything or bucket.flagged or len(group.effects) <= _MOST:
            named = (
                each.name if each.kind == "resource" and "date" in each.facts else each.summary
                for each in bucket.effects
            )
            lines += [f"            {name}" for name in named]
    yield ""
    yield f"  {group.sentence}"
    yield from _some(lines, _MOST_LINES, everything)


def _some(lines: list[str], most: int, everything: bool) -> list[str]:
    if everything or len(lines) <= most:
        return lines
    return [*lines[:most], f"    ... and {counted(len(lines) - most, 'more line')}; --all shows them"]
