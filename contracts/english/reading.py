"""Parse a whole correction into its clauses, and list the parts that gave none."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise
from typing import Any, NamedTuple

from pydantic import ValidationError

from foreshow.contracts.corrections.protection import among
from foreshow.contracts.english import contrasts, invitations, reach, things
from foreshow.contracts.english.demands import Demand, Found, demands
from foreshow.contracts.english.forms import FORMS
from foreshow.contracts.english.scene import Scene
from foreshow.contracts.english.tokens import Token, normal, tokens
from foreshow.contracts.plan.clauses import KINDS, Cap, Clause, ProtectMessages, ProtectResources
from foreshow.contracts.plan.contract import Scope

LOOSENS = "a correction can only take away. Ask the agent for more"
_LOOSENING = re.compile(
    r"\b(also|add|too$|as well|raise|increase|allow|lift|at least|fine|ok|okay|anyway|you can|feel free|forget to)\b"
)
_A_REASON = re.compile(
    r"(it|he|she|they|we|i|that|those|these|this|there)('?(s|re|m|ve|ll)| (is|are|am|was|were|have|has|had|left|quit"
    r"|works|needs? (it|them|those|that)|still|already|don'?t work|doesn'?t work|no longer|contains?|holds?|uses?))\b"
)
_A_CONDITION = re.compile(r"(if|unless|when|until|in case)\b")
_A_WISH = re.compile(
    r"\b(should|must|want|like|rather|prefer|only|instead|needs? to|ha(ve|s) to|please|fine|ok|okay|allowed|can|by|too "
    r"(long|short|formal|early|late)|wrong|typo|missing|better|supposed|meant|not|leave (it|them))\b|[\d@]"
)


class Puzzle(NamedTuple):
    words: str
    hint: str = ""

    def __str__(self) -> str:
        return f"{self.words} ({self.hint})" if self.hint else self.words


class Reading(NamedTuple):
    clauses: list[Clause]
    puzzles: list[Puzzle]
    reasons: list[str]  # remarks that ask for nothing
    scope: Scope = "plan"
    alternatives: Sequence[set[Clause]] = ()  # readings of one word, such as "prod" as a name or a tag
    has_mixed_scopes: bool = False  # if so, `scope` is the narrowest of them
    is_by_subject: bool = False  # some mail is kept for the words in its subject


def read(text: str, scene: Scene) -> Reading:
    text = re.sub(r"[^\S\n]+", " ", re.sub("[\ufeff\u200b]", "", text).replace("\r", "\n")).strip()
    asked = demands(tokens(text, scene), normal(text))
    found: list[tuple[int, dict[str, Any]]] = []
    puzzling: list[Demand] = []
    alternatives: list[set[Any]] = []
    meant = [_meaning(demand, asked[:place], scene) for place, demand in enumerate(asked)]
    for demand, clauses in contrasts.settled(asked, meant, scene, normal(text)):
        found += [(demand.group, each) for each in clauses]
        alternatives.append({ProtectResources(**each) for each in clauses if each["kind"] == "protect_resources"})
        is_idle = demand.has_only(
            "KEEP LEAVE ALONE THEM" if found and found[-1][1]["kind"].startswith("protect") else ""
        )
        puzzling += [] if clauses or is_idle else [demand]
    remarks = [each for each in puzzling if found and (_is_a_reason(each, text) or things.is_assent(each, scene))]
    doubted = {*_doubted(asked, [each for each in puzzling if each not in remarks], found, text)}
    found = [(group, each) for group, each in found if group not in doubted]
    puzzles = [*_puzzles([e for e in asked if e.group in doubted or (e in puzzling and e not in remarks)], text)]
    try:
        merged: list[Any] = [KINDS[each["kind"]].model_validate(each) for each in _merged(found)]
    except ValueError:
        return Reading([], [Puzzle(text, "its parts contradict each other")], [])
    reasons = [text[each.start : each.end].strip() for each in remarks]
    asking = normal(text)
    for each in puzzling:  # "he always replies to all" says nothing of how long to hold to it
        asking = asking[: each.start] + " " * (each.end - each.start) + asking[each.end :]
    puzzles = puzzles if merged or puzzles else [Puzzle(text)]
    lists = ([each for each in asked if each.group == group] for group in dict.fromkeys(group for group, _ in found))
    scope, *wider = reach.scopes_of(asking, [(each[0].start, each[-1].end) for each in lists])
    is_by_subject = any(each.count("TOPIC") and each.group in dict(found) for each in asked)
    return Reading([*dict.fromkeys(merged)], puzzles, reasons, scope, alternatives, bool(wider), is_by_subject)


def read_rule(text: str, scene: Scene) -> Reading:
    """Parse a rule that is typed with no plan at hand. It holds until it is lifted, unless its words say "today"."""
    reading, scopes = read(text, scene), reach.named_in(normal(text))
    if "plan" in scopes:
        return Reading([], [Puzzle(text, "there is no plan here. To correct one plan, open it")], [], "always")
    kinds, words = {each.kind for each in reading.clauses}, tokens(text, scene)
    said = " ".join(each.kind for each in words if each.kind not in ("THE", "ALL"))
    # On one plan, a wider clause does what these words ask. As a rule for all plans, it would stop far more.
    is_of_mail = "max_deletions" in kinds and re.search("(DELETE|REMOVE).* MAIL|MAIL.* (DELETE|REMOVE)", said)
    if is_of_mail and said in ("NOT DELETE MAIL", "NOT REMOVE MAIL"):
        reading = reading._replace(clauses=[ProtectMessages(against="deletion")])
    elif (is_of_mail and "NUMBER" not in said) or ("nothing_irreversible" in kinds and "DELETE" in said):
        return Reading([], [Puzzle(text, "as a rule, that would stop more than you name")], [], "always")
    clauses = [e.model_copy(update={"per": "day"}) if isinstance(e, Cap) and not e.per else e for e in reading.clauses]
    puzzles = [Puzzle(each.words) if each.hint == LOOSENS else each for each in reading.puzzles]
    is_mixed = "day" in scopes and reading.has_mixed_scopes
    return Reading(clauses, puzzles, reading.reasons, "day" if "day" in scopes else "always", (), is_mixed)


def _meaning(demand: Demand, earlier: Sequence[Demand], scene: Scene) -> Found:
    """Return the clauses that one demand gives by itself."""
    if invitations.are_refused(demand, scene):
        return invitations.withheld(demand, scene)
    plain = things.without_vague_verbs(demand, scene)
    clauses = _clauses(plain, scene) or _clauses(_with_them(plain, earlier, scene), scene)
    return invitations.sparing_the_calendar(demand, clauses or _clauses(things.as_nouns(plain, scene), scene), scene)


def _doubted(
    asked: Sequence[Demand], puzzling: Sequence[Demand], found: Sequence[tuple[int, dict[str, Any]]], text: str
) -> Iterator[int]:
    """Yield the lists whose clauses cannot be trusted, because words next to them were not understood."""
    allowing = {group for group, each in found if each["kind"] == "only_recipients"}
    yield from (each.group for each in puzzling if each.group in allowing)
    hours = Counter(group for group, each in found if each["kind"] == "meeting_hours")
    yield from (e.group for e in asked if hours[e.group] > 1 and e.joint == "OR" and not e.count("NOT OMIT"))
    for before, demand in pairwise(asked):
        is_close = demand.joint != "STOP"
        if is_close and demand in puzzling and demand.tokens[0].kind in ("WHO", "OWN"):
            yield from (
                [before.group] if before.group in allowing or (demand.joint == "BUT" and demand.has_only("WHO")) else ()
            )
        for condition, other in ((before, demand), (demand, before)):
            if is_close and condition in puzzling and _A_CONDITION.match(normal(text[condition.start :]).lstrip()):
                yield other.group


def _clauses(demand: Demand, scene: Scene) -> Found:
    found = next(filter(None, (form(demand, scene) for form in FORMS)), [])
    try:
        return [each for each in found if KINDS[each["kind"]].model_validate(each)]
    except ValidationError:
        return []


def _with_them(demand: Demand, earlier: Sequence[Demand], scene: Scene) -> Demand:
    """Resolve "them" to the people named last, or else the plan's external recipients, or else its only recipient."""
    named = [each for each in earlier if each.count("WHO") and demand.joint != "BUT" and not each.count("ONLY")]
    last = [one for each in named if each.group == named[-1].group for some in each.values("WHO") for one in some]
    people = (
        [each for each in last if "@" in each]
        or last
        or scene.outsiders
        or (scene.recipients if len(scene.recipients) == 1 else [])
    )
    if not people or (people[1:] and {"him", "her"} & {*demand.values("THEM")}) or demand.count("WHO OWN"):
        return demand
    put = [Token("WHO", (*people,), each.start, each.end) if each.kind == "THEM" else each for each in demand.tokens]
    return Demand(put, lent=demand.lent)


def _is_a_reason(demand: Demand, text: str) -> bool:
    """Whether the demand only states a fact, such as "it's confidential", with no figure and no request."""
    words = normal(text[demand.start : demand.end]).strip()
    is_told = demand.joint == "BECAUSE" or _A_REASON.match(words)
    return bool(is_told) and not _A_WISH.search(words) and not Demand(demand.tokens).count("OMIT KEEP DELETE MAX")


def _puzzles(puzzling: Sequence[Demand], text: str) -> Iterator[Puzzle]:
    runs: list[list[Demand]] = []
    for demand in puzzling:
        if runs and demand.joint != "STOP" and demand.start - runs[-1][-1].end < 8:
            runs[-1].append(demand)
        else:
            runs.append([demand])
    for run in runs:
        words = text[run[0].start : run[-1].end].strip(" .,;!")
        hint = next((hint for each in run for hint in each.values("?") if hint), "")
        is_positive = not any(each.count("NOT OMIT ONLY KEEP ALONE MAX UNDER LEAVE") for each in run)
        yield Puzzle(words, hint or (LOOSENS if is_positive and _LOOSENING.search(normal(words)) else ""))


def _merged(found: Sequence[tuple[int, dict[str, Any]]]) -> list[dict[str, Any]]:
    """Merge the barred people into one clause, each list of allowed people into one, and the hours into one.

    Raises ValueError if parts contradict each other.
    """
    merged: dict[object, dict[str, Any]] = {}
    for place, (group, clause) in enumerate(found):
        kind = clause["kind"]
        key = {"never_recipients": kind, "meeting_hours": kind, "only_recipients": (kind, group)}.get(kind, place)
        earlier = merged.get(key, clause)
        if "people" in clause:
            clause = clause | {"people": [*dict.fromkeys([*earlier["people"], *clause["people"]])]}
        elif kind == "meeting_hours":
            days = [day for day in clause["days"] if day in earlier["days"]]
            hours = {"start": max(earlier["start"], clause["start"]), "end": min(earlier["end"], clause["end"])}
            clause = clause | hours | {"days": days}
        merged[key] = clause
    for one, other in combinations(
        (each["people"] for each in merged.values() if each["kind"] == "only_recipients"), 2
    ):
        if not any(map(among(one, loosely=False), other)) and not any(map(among(other, loosely=False), one)):
            raise ValueError("together they allow nobody")
    return [*merged.values()]
