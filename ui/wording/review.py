"""The wording and order of a review."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from foreshow.contracts.api import Heeded, PlanView, ReceiptView, RehearsalView, RehearsedStep, StepReport
from foreshow.contracts.base.text import brief, counted, in_quotes, listing, size
from foreshow.contracts.plan.agenda import Slot
from foreshow.contracts.plan.compare import Mismatch
from foreshow.contracts.plan.edits import Edit
from foreshow.contracts.plan.effects import Basis, Effect, Reversibility, is_incidental
from foreshow.contracts.plan.modes import Mode
from foreshow.contracts.plan.plan import Notice, Status
from foreshow.contracts.plan.prompts import unconfirmed
from foreshow.contracts.plan.receipt import Outcome
from foreshow.contracts.plan.references import readable
from foreshow.contracts.preview import waits
from foreshow.contracts.preview.cautions import SUSPECT, is_routine

STATUSES: dict[Status, tuple[str, str]] = {
    "rehearsing": ("Rehearsing", "Nothing has happened yet. The preview is being worked out."),
    "awaiting_approval": ("Waiting", "Nothing has happened yet. This is what would, if you approve."),
    "blocked": ("Blocked", "Nothing has happened, and this cannot be approved."),
    "rejected": ("Rejected", "Nothing happened. It was rejected."),
    "withdrawn": ("Withdrawn", "Nothing happened. The agent withdrew it, or lost the right to make it."),
    "expired": ("Expired", "Nothing happened. The preview grew too old to act on."),
    "superseded": ("Superseded", "Nothing happened. A newer plan took its place."),
    "stale": ("Stale", "Nothing happened. Something changed after the preview."),
    "executing": ("Running", "Approved and under way. There is no receipt yet."),
    "held": ("Held", "Cleared to run, but paused. What is left of it is checked again before it goes on."),
    "completed": ("Completed", "It ran, and the result matches the preview."),
    "diverged": ("Diverged", "It ran, but the result differs from the preview."),
    "failed": ("Failed", "A step failed, and nothing after it ran."),
    "stopped": ("Stopped", "It stopped short of what was previewed."),
    "unknown": ("Unknown", "It is not known whether a step took effect. Nothing will be sent again."),
}
OUTCOMES: dict[Outcome, str] = {
    "done": "Done",
    "diverged": "Differs from the preview",
    "failed": "Failed",
    "declined": "Declined",
    "pending": "Pending",
    "needs_person": "Needs a person",
    "not_run": "Not run",
    "unknown": "Unknown",
}
MODES: dict[Mode, str] = {
    "live": "the real thing, by its verified identity or its own word",
    "unverified": "a server that could not be identified, so treat it as real",
    "test": "the provider's test mode",
    "emulated": "a stand-in that Foreshow started, not the real world",
    "shadow": "an isolated copy, not the real world",
}
UNDOING: dict[Reversibility, str] = {
    "irreversible": "Cannot be undone",
    "compensable": "Can be made up for, not undone",
    "reversible": "Can be put back",
}
BASES: dict[Basis, str] = {
    "observed": "Read back from the server",
    "inferred": "Follows from what was read back",
    "acknowledged": "On the server's word, not read back",
    "person": "A person's word",
    "request": "From the request",
    "none": "Not known",
}
AUTHENTICATED = {"passkey": "with a passkey", "browser": "in a browser, with no passkey", "token": "with a token"}
_WARNINGS = {
    "lookalike_domain": "Look-alike address",
    "personal_mail": "Includes mail from real people",
    "duplicate_effect": "May be a repeat",
    "secret_in_body": "Contains a secret",
    "reply_to_differs": "Reply goes elsewhere",
    "schedule_conflict": "Clash",
    "earlier_rule": "Narrowed by an earlier rule",
    "races_with_plan": "Races with another plan",
    "races_with_event": "Could stop half way",
    "restored": "May have run already",
    "incident_open": "Near an incident",
    "differs_from_request": "Differs from what you asked",
    "from_untrusted_text": "Taken from a stranger's text",
    "repeats_private_mail": "Repeats private mail",
    "already_over": "The meeting is over",
    "made_up_address": "Made-up address",
    "name_at_other_domain": "Known name, other domain",
    "unusually_large": "Unusually large",
    "model_doubts": "A model has doubts",
    "time_passed": "Missed its time",
    "guarded_then": "Guarded at that time",
    "cap_used_up": "Cap used up",
    "missed_last_time": "Differed last time",
    "nobody_told": "Guests are not told",
    "attachment_renamed": "A file has another name",
    "misleading_name": "Misleading file name",
    "later_in_thread": "The thread has moved on",
    "reply_all_from_bcc": "You may have been a Bcc",
    "no_reply_address": "Nobody may read it",
    "derived": "Derived preview",
    "replaced": "Deleted and made anew",
    "foreign_state": "Empty or foreign state",
    "not_modelled": "Not rehearsed",
    "twin_unsure": "Checked by the rules alone",
    "untaxed": "No tax is added",
    "fees_kept": "Fees are not returned",
    "shadow_agrees": "Test mode agrees",
    "shadow_differs": "Test mode differs",
    "shadow_incomplete": "Not run in test mode",
    "address_disclosed": "The shop has your address",
}
_SOUGHT = {"breakage": "Not searched for what could break:", "clashes": "Not searched for clashes:"}
_GUARDS = {"network_namespace": "no network", "socket_guard": "a guard on its sockets"}


@dataclass(frozen=True)
class Bucket:
    """Part of a large group: the messages of one sender, or the resources of one type."""

    name: str
    effects: list[Effect]
    flagged: bool


def cautions(rehearsal: RehearsalView) -> list[Notice]:
    """Return the warnings, the most unusual first. In a plan of several steps, each names the mail that it is about."""
    letters = filter(is_letter, rehearsal.would if rehearsal.planned[1:] else ())
    titles = {each.step: each.subject if each.kind == "message" else getattr(each, "name", "") for each in letters}
    by_code: dict[str, list[Notice]] = {}
    for warning in (
        each for each in rehearsal.warnings if each.code not in ("earlier_rule", *waits.CODES)
    ):  # said first
        by_code.setdefault(warning.code, []).append(warning)
    found: dict[str, Notice] = {}
    for code, alike in sorted(by_code.items(), key=lambda item: (item[0] not in SUSPECT, is_routine(item[0]))):
        people = list(dict.fromkeys(subject for each in alike for subject in each.about))
        if is_routine(code) and people and alike[3:]:
            alike = [Notice(code=code, message=f"{warning_name(code)}: {listing(people, 50)}.")]
        for each in alike:
            named = each.step in titles and not is_routine(code) and not (code == "duplicate_effect" and each.about)
            message = f"{in_quotes(brief(titles[each.step or '']))}: {each.message}" if named else each.message
            found[message] = each.model_copy(update={"message": readable(message)})
    return list(found.values())


def timing(plan: PlanView) -> list[Notice]:
    """Return what a plan will wait for, or is waiting for."""
    said = (*plan.problems, *(plan.rehearsal.warnings if plan.rehearsal else ()))
    return [each for each in said if each.code in waits.CODES]


def problems(plan: PlanView) -> list[Notice]:
    """Return the problems that have no place of their own, as earlier rules and timing do."""
    return [each for each in plan.problems if each.code not in ("earlier_rule", *waits.CODES)]


def other_plan(notice: Notice) -> str | None:
    """Return the id of the other plan that a notice is about, if any."""
    is_linked = notice.code in (
        "duplicate_effect",
        "races_with_plan",
        "after_plan",
        "earlier_plan_ended",
        "not_replaced",
    )
    return notice.about[0] if is_linked and notice.about else None


def where_else(warning: Notice, plan: PlanView) -> str:
    """Return a sentence with the URL of the other plan that a warning is about, or "" if there is none."""
    return f" That plan: {plan.review_url.removesuffix(plan.id)}{other}" if (other := other_plan(warning)) else ""


def runs(steps: Sequence[StepReport]) -> Iterator[tuple[str, StepReport]]:
    """Merge adjacent steps that ended the same way. Yield a label and the first step for each run."""
    first = 1
    for _, alike in groupby(steps, key=lambda step: (step.action, step.outcome, step.mode)):
        held = list(alike)
        numbers = f"Steps {first} to {first + len(held) - 1}" if held[1:] else f"Step {first}"
        yield f"{numbers}, {held[0].action}", held[0]
        first += len(held)


def step_name(step_id: str) -> str:
    if undone := re.fullmatch(r"undo(\d+)(\.\d+)?", step_id):
        return f"Undoing step {undone[1]}"
    return f"Step {step_id[4:]}" if re.fullmatch(r"step\d+", step_id) else f"Step {in_quotes(step_id)}"


def flagged(rehearsal: RehearsalView | None) -> set[str]:
    """The addresses and ids that a serious warning is about."""
    warnings = rehearsal.warnings if rehearsal else ()
    return {subject for each in warnings if not is_routine(each.code) for subject in each.about}


def buckets(effects: Sequence[Effect], warned_of: set[str]) -> list[Bucket]:
    found: dict[tuple[bool, str], list[Effect]] = {}
    for effect in effects:
        source = effect.facts.get("sender") or getattr(effect, "type", effect.kind)
        found.setdefault((getattr(effect, "id", "") in warned_of, str(source)), []).append(effect)
    named = (
        Bucket(f"{name} <{source}>" if (name := held[0].facts.get("sender_name")) else source, held, warned)
        for (warned, source), held in found.items()
    )
    return sorted(named, key=lambda bucket: (not bucket.flagged, -len(bucket.effects)))


def warning_name(code: str) -> str:
    return _WARNINGS.get(code) or code.replace("_", " ").capitalize()


def reached(rehearsal: RehearsalView) -> list[tuple[str, Mode]]:
    """Each account that would be written to, and in which mode."""
    return sorted({(step.account, each.mode) for step in rehearsal.planned for each in step.endpoints.values()})


def unassured(source: RehearsalView | ReceiptView) -> dict[str, str]:
    """Map each step with no proven way back to the label to show instead of "Can be put back"."""
    steps = source.planned if source.type == "rehearsal" else source.steps
    untried = (
        [each.steps for each in source.assurances if each.about == "way_back"] if source.type == "rehearsal" else ()
    )
    found = {step: "Undo not rehearsed" for some in untried for step in some}
    return found | {step.id: "" for step in steps if not (step.way_back and step.way_back.steps)}


def limits(rehearsal: RehearsalView) -> list[str]:
    """Return a line for each search for harm that was incomplete."""
    partial = (each for each in rehearsal.assurances if each.not_searched and each.about != "way_back")
    return [f"{_SOUGHT[each.about]} {listing(each.not_searched, 6, '; ')}." for each in partial]


def label(effect: Effect, in_place: Mapping[str, str]) -> tuple[str, bool] | None:
    """Return the label beside an effect, and whether to highlight it. `in_place` comes from `unassured`."""
    found = _label(effect, in_place)
    if effect.facts.get("derived"):
        return (f"{found[0]}; derived", found[1]) if found else ("Derived", False)
    return found


def _label(effect: Effect, in_place: Mapping[str, str]) -> tuple[str, bool] | None:
    if effect.kind == "unknown":
        return None
    if effect.kind == "breakage":
        words = str(effect.facts.get("harm", "stops working")).capitalize()
        return (words, True) if effect.facts.get("certain", True) else ("May stop working", False)
    if effect.kind == "money" and effect.estimate:
        return f"Estimate, at {effect.facts['prices']}" if "prices" in effect.facts else "Estimate", False
    if effect.kind == "access" and effect.public:
        return "Public", True
    if effect.kind == "message" and not effect.facts.get("certain", True):
        return "Cannot be ruled out", False
    if effect.reversibility != "irreversible" and effect.step in in_place:
        return (in_place[effect.step], False) if in_place[effect.step] else None
    return UNDOING[effect.reversibility], effect.reversibility == "irreversible"


def left_to_finish(plan: PlanView) -> list[RehearsedStep | StepReport]:
    """Return the steps that a person must finish, from the receipt if it has newer private facts."""
    pairs = zip(plan.receipt.steps, plan.rehearsal.planned, strict=True) if plan.receipt and plan.rehearsal else ()
    return [
        ended if ended.private else planned
        for ended, planned in pairs
        if ended.outcome == "needs_person" or (ended.outcome == "pending" and ended.private)
    ]


def private(every: Sequence[RehearsedStep | StepReport], read: Callable[[str], str]) -> list[tuple[str, str]]:
    """The facts that only an approver can read."""
    steps = [step for step in every if step.private]
    return [
        (f"{name} ({step_name(step.id).lower()})" if steps[1:] else name, value)
        for step in steps
        for name, value in json.loads(read(step.private or ""))["facts"].items()
    ]


def calls(rehearsal: RehearsalView) -> list[tuple[str, Mode, str]]:
    """List the calls that providers saw during the rehearsal, by account and mode."""
    found: dict[tuple[str, Mode], list[str]] = {}
    for each in (each for step in rehearsal.planned for each in step.calls):
        found.setdefault((each.account, each.mode), []).append(each.summary)
    return [(*key, f"{' '.join(dict.fromkeys(said))} ({counted(len(said), 'call')})") for key, said in found.items()]


def with_other_contents(rehearsal: RehearsalView) -> list[RehearsedStep]:
    """Return the steps that have text to show, such as a diff, outside any mail or calendar view."""
    steps = [step for step in rehearsal.planned if step.contents and not step.agenda]
    lettered = {each.step for each in rehearsal.would if is_letter(each)} if steps else ()
    return [step for step in steps if step.id not in lettered]


def is_link(text: str) -> bool:
    return bool(re.fullmatch(r"https?://[!-~]+", text))


def places(rehearsal: RehearsalView) -> list[tuple[str, str]]:
    """List where the steps act and as whom, and how any trial run was isolated."""
    found: dict[str, dict[str, None]] = {}
    for step in rehearsal.planned:
        said = dict(step.where)
        if step.isolation:
            guards = " and ".join(_GUARDS[guard] for guard in step.isolation.guards)
            said["Tried on"] = f"an isolated copy, with {guards}"
        for name, value in said.items():
            found.setdefault(name, {})[value] = None
    return [(name, ", ".join(values)) for name, values in sorted(found.items(), key=lambda each: each[0] == "Tried on")]


def worth_explaining(steps: Sequence[StepReport]) -> Iterator[StepReport]:
    """Yield the steps that have a detail to show, up to the step that ended the plan."""
    for step in steps:
        if step.detail:
            yield step
        if step.outcome != "done":
            return


def difference(mismatch: Mismatch) -> str:
    if mismatch.field.count(".") > 1:
        return readable(str(mismatch))
    return f"Previewed, but not found: {mismatch.expected}" if mismatch.expected else f"Not previewed: {mismatch.found}"


def is_letter(effect: Effect) -> bool:
    """Whether the effect is a message or a draft, with recipients and text to show."""
    if "attachments" in effect.facts:
        return True
    # The text of a provider's own message cannot be known.
    return effect.kind == "message" and (not is_incidental(effect) or "event" in effect.facts)


def slot(each: Slot) -> str:
    return f"{each.time} {each.title}{' (clash)' if each.clashes else ''}"


def attachments(effect: Effect) -> list[str]:
    files = effect.facts.get("attachments")
    return [
        f"{each['name']} ({size(length)}){f', {origin}' if (origin := each.get('origin')) else ''}"
        for each in (files if isinstance(files, list) else ())
        if isinstance(each, dict) and isinstance(length := each.get("bytes"), int)
    ]


def edited(edit: Edit, names_step: bool) -> str:
    """Say who changed what."""
    where = f" in {step_name(edit.step)}" if names_step else ""
    return f"{edit.by}, who changed {listing([each.replace('_', ' ').join('“”') for each in edit.fields], 10)}{where}."


def requests(plan: PlanView) -> list[tuple[str, str]]:
    """Give the words in which a plan was asked for, each with how Foreshow came by them."""
    found = [(each.text, "as your own front end lodged it") for each in plan.lodged]
    relayed = unconfirmed(plan.asked or "", plan.lodged)
    source = "as relayed by the agent" + (", and not among your lodged words" if found else "")
    return [*found, *([(relayed, source)] if relayed else [])]


def heeded(each: Heeded) -> tuple[str, str]:
    """Give a warning's name, and how often a rejection or a correction followed it."""
    share = f"{each.rejected + each.corrected:,} of {counted(each.decided, 'plan')}"
    return warning_name(each.code) if each.code else "No warning", (
        f"{share}: {each.rejected:,} rejected, {each.corrected:,} corrected"
    )


def grave_and_routine(rehearsal: RehearsalView) -> tuple[list[Notice], list[Notice]]:
    """Part the warnings from the notices that most plans get. A notice that suspects a typo is a warning."""
    every = cautions(rehearsal)
    routine = [each for each in every if is_routine(each.code) and not each.instead]
    return [each for each in every if not is_routine(each.code) or each.instead], routine


def names_of(notices: Sequence[Notice]) -> str:
    return ", ".join(dict.fromkeys(warning_name(each.code).lower() for each in notices))
