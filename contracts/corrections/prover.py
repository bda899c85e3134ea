"""Check clauses against rehearsed or observed effects (guarantee 8). Each clause is checked independently."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, time, timedelta, tzinfo
from functools import cached_property
from typing import Any, NamedTuple, assert_never

from foreshow.contracts.base.text import counted, listing
from foreshow.contracts.corrections import lists, protection
from foreshow.contracts.corrections.sentences import says
from foreshow.contracts.plan.clauses import WEEK, Cap, Clause, MaxDeletions, MaxPeople, MaxSpend, MeetingHours
from foreshow.contracts.plan.contract import Deciding, Proof, Term
from foreshow.contracts.plan.effects import Amount, Effect, Kind, Unknown, is_bookkeeping
from foreshow.contracts.plan.money import shown
from foreshow.contracts.plan.plan import PlannedStep, Topic
from foreshow.contracts.preview import assurance, guests, tally
from foreshow.contracts.preview.tally import Use

_MOST = 20  # deciding effects that a proof names
# These clauses can pass only if the rehearsal's search on that topic was complete.
_TOPICS: dict[str, Topic] = {"nothing_breaks": "breakage", "no_clashes": "clashes", "nothing_irreversible": "way_back"}


@dataclass(frozen=True)
class Situation:
    now: datetime
    zone: tzinfo = UTC
    uses: Sequence[Use] = ()  # what the agent's other plans have used of its caps
    steps: Sequence[PlannedStep] = ()  # the effects' steps, which record what was searched

    def of(self, steps: Sequence[PlannedStep]) -> "Situation":
        return replace(self, steps=steps)


class Finding(NamedTuple):
    passed: bool
    because: str
    deciding: Sequence[int]
    addresses: frozenset[str] = frozenset()  # the addresses that break the clause
    gaps: Mapping[str, str] = {}  # by step, what was not examined


def prove(terms: Sequence[Term], effects: Sequence[Effect], situation: Situation) -> tuple[Proof, ...]:
    return tuple(
        Proof(
            **{name: getattr(term, name) for name in Term.model_fields},
            says=says(term.clause),
            passed=found.passed,
            because=found.because,
            effects=tuple(
                Deciding(index=index, step=effects[index].step, summary=effects[index].summary)
                for index in found.deciding[:_MOST]
            ),
            count=len(found.deciding),
        )
        for term, found in zip(terms, findings(terms, effects, situation), strict=True)
    )


def findings(terms: Sequence[Term], effects: Sequence[Effect], situation: Situation) -> list[Finding]:
    provers = {account: _Prover(effects, account, situation) for account in {term.account for term in terms}}
    return [provers[term.account].finding(term) for term in terms]


def wanted(clauses: Iterable[Clause]) -> frozenset[str]:
    """Name the costly facts that these clauses need, which an adapter reads only on request."""
    facts = (
        "clashes" if each.kind == "no_clashes" else "has_attachments" if getattr(each, "with_attachments", 0) else ""
        for each in clauses
    )
    return frozenset(filter(None, facts))


@dataclass
class _Prover:
    """Checks clauses against the effects on one account, or on all. It indexes the effects once for all clauses."""

    effects: Sequence[Effect]
    account: str | None
    situation: Situation
    of: dict[Kind, dict[int, Any]] = field(default_factory=lambda: defaultdict(dict))

    def __post_init__(self) -> None:
        of, account = self.of, self.account
        for index, effect in enumerate(self.effects):
            if account in (None, effect.account, effect.facts.get("through")) and not is_bookkeeping(effect):
                of[effect.kind][index] = effect

    def finding(self, term: Term) -> Finding:
        found = self._within_the_search(term, self._on_what_is_known(term))
        hiding = {index: each for index, each in self.of["unknown"].items() if _may_hide(each, term.clause)}
        if not hiding:
            return found
        groups = frozenset(str(each.facts["address"]) for each in hiding.values() if "address" in each.facts)
        if not found.passed:
            return found._replace(deciding=[*found.deciding, *hiding], addresses=found.addresses | groups)
        return Finding(False, f"It cannot be proved. {self._quoted([*hiding])}", [*hiding], groups)

    def _within_the_search(self, term: Term, found: Finding) -> Finding:
        """Fail a clause such as `nothing_breaks` if the rehearsal's search for that harm was incomplete."""
        if (topic := _TOPICS.get(term.clause.kind)) is None:
            return found
        judged = {each.step for effects in self.of.values() for each in effects.values()}
        steps = [each for each in self.situation.steps if each.id in judged]
        missing = {step.id: gap for step in steps if (gap := assurance.gaps(step, topic))}
        if not missing:
            scope = (each for each in assurance.assurances(steps) if each.about == topic and each.searched)
            return found._replace(because=next((e.says for e in scope if e.holds and found.passed), found.because))
        unproved = [index for index, each in enumerate(self.effects) if each.step in missing]
        gaps = {step: assurance.not_searched(gap, topic) for step, gap in missing.items()}
        if not found.passed:
            return found._replace(deciding=[*dict.fromkeys([*found.deciding, *unproved])], gaps=gaps)
        every = assurance.not_searched([each for gap in missing.values() for each in gap], topic)
        return Finding(False, f"It cannot be proved. {every}", unproved, gaps=gaps)

    def _on_what_is_known(self, term: Term) -> Finding:
        clause = term.clause
        match clause.kind:
            case "only_recipients" | "never_recipients":
                return self._recipients(clause.people, are_barred=clause.kind == "never_recipients")
            case "max_people" | "max_deletions" | "max_spend":
                return self._capped(term, clause)
            case "protect_resources":
                hit = [each.effect for each in protection.resources(clause, self._targets)]
                return self._none_of(hit, "It touches nothing that matches.")
            case "protect_messages":
                hit = [each.effect for each in protection.messages(clause, self._mail, self.situation.now)]
                return self._none_of(hit, "It touches no mail that matches.")
            case "nothing_irreversible":
                known = (each for kind in self.of if kind != "unknown" for each in self.of[kind].items())
                hit = sorted(index for index, each in known if each.reversibility == "irreversible")
                return self._none_of(hit, "All of it can be put back or made up for.")
            case "nothing_public":
                return self._none_of([i for i, each in self.of["access"].items() if each.public], "Nothing is opened.")
            case "nothing_breaks":
                return self._none_of([*self.of["breakage"]], "Nothing depends on what it changes.")
            case "no_clashes":
                return self._meetings(_clashes, "It clashes, or may", "It books nothing that clashes.")
            case "no_invitations":
                invited = {i: e.recipients for i, e in self.of["message"].items()}
                invited = {i: [e.address.lower() for e in some if e.via == "invitation"] for i, some in invited.items()}
                found = self._none_of([i for i in invited if invited[i]], "It invites nobody.")
                return found._replace(addresses=frozenset(each for some in invited.values() for each in some))
            case "meeting_hours":
                zone = self.situation.zone
                fine = "It books nothing outside them."
                return self._meetings(lambda facts: _is_outside(facts, clause, zone), "It is outside them", fine)
            case "drop_step":
                hit = [index for index, each in enumerate(self.effects) if each.step == clause.step]
                return self._none_of(hit, "It is left out.")
            case "drop_items":
                ids = set(clause.ids)
                return self._none_of([i for i, each in self.of["resource"].items() if each.id in ids], "None is in it.")
        assert_never(clause)

    def _recipients(self, people: tuple[str, ...], are_barred: bool) -> Finding:
        is_listed = protection.among(people, loosely=are_barred)
        # A list that is allowed by name allows its members, in the steps that go to it.
        covered = lists.allowed_with(() if are_barred else people, self._reaching.values())
        barred = {
            each: breaking
            for each, indexes in self._included.items()
            if is_listed(each) == are_barred
            and (breaking := [index for index in indexes if (self.effects[index].step, each) not in covered])
        }
        deciding = sorted({index for indexes in (barred or self._included).values() for index in indexes})
        because = self._includes([*barred], 10) if barred else self._includes([*self._included], 5)
        breaks = {self.effects[index].step for index in deciding}
        advice = lists.advice(barred, (each for each in self._reaching.values() if each.step in breaks))
        return Finding(not barred, " ".join([because, *advice]), deciding, frozenset(barred))

    def _capped(self, term: Term, cap: MaxPeople | MaxDeletions | MaxSpend) -> Finding:
        earlier, word = self._earlier(term, cap), "{:,}".format
        if cap.kind == "max_people":
            counting, most, own = self._contacting, cap.count, len(self._people)
            total = len(self._people.keys() | {address for each in earlier for address in each.people})
            does = f"contacts {counted(own, 'person', 'people')}"
        elif cap.kind == "max_deletions":
            counting, most = [i for i, each in self.of["resource"].items() if each.change == "delete"], cap.count
            own = sum(tally.deleted(self.of["resource"][index]) for index in counting)
            total, does = own + sum(each.deletions for each in earlier), f"deletes {own:,}"
        else:
            currency, most = cap.amount.currency, cap.amount.minor

            def word(minor: int, /) -> str:  # type: ignore[misc]
                return shown(Amount(minor=min(minor, 2**53 - 1), currency=currency))

            moving = {i: e for i, e in self.of["money"].items() if e.amount.currency == currency and tally.moves(e)}
            moving = {i: e for i, e in moving.items() if cap.direction in (None, "both", e.direction)}
            sums = (each.by_direction.get(cap.direction or "", each.money) for each in earlier)
            counting, own = [*moving], tally.cost(moving.values(), currency, cap.per)
            total = own + sum(each.get(currency, {}).get(cap.per or "plan", 0) for each in sums)
            later = any(each.when != "now" for each in moving.values())
            does = f"comes to {word(own)}{', with later bills' if later else ''}"
        others = f"; with the agent's other plans, that makes {word(total)}" if own and total != own else ""
        return Finding(total <= most or not own, f"It {does}{others}.", counting)

    def _earlier(self, term: Term, cap: Cap) -> list[tally.Tally]:
        since = self.situation.now - tally.WINDOWS[cap.per]
        uses = (each for each in self.situation.uses if each.at > since and (cap.per or term.rule in each.rules))
        steps = (step for each in uses for step in each.steps.values())
        parts = (step.part(lambda each: self.account in (None, each.account)) for step in steps)
        return [*filter(None, parts)] if cap.per != "plan" else []

    def _meetings(self, breaks: Callable[[Mapping[str, Any]], bool], fault: str, fine: str) -> Finding:
        events = {index: each for index, each in self.of["resource"].items() if each.type == "calendar.event"}
        hit = [index for index, each in events.items() if each.change != "delete" and breaks(each.facts)]
        return Finding(False, f"{fault}: {self._quoted(hit)}", hit) if hit else Finding(True, fine, [*events])

    def _includes(self, people: Sequence[str], most: int) -> str:
        contacted = listing([each for each in people if each in self._people], most)
        untold = listing([each for each in people if each not in self._people], most)
        does = [f"contacts {contacted}"] if contacted else []
        if untold:
            does.append(f"puts {untold} on a guest list")
        return f"It {', and '.join(does) or 'contacts nobody'}."

    def _none_of(self, hit: list[int], fine: str) -> Finding:
        hit = list(dict.fromkeys(hit))
        return Finding(not hit, self._quoted(hit) if hit else fine, hit)

    def _quoted(self, indexes: Sequence[int]) -> str:
        return self.effects[indexes[0]].summary + (f" And {len(indexes) - 1:,} more." if indexes[1:] else "")

    @cached_property
    def _reaching(self) -> dict[int, Effect]:
        return self.of["message"] | self.of["access"]

    @cached_property
    def _people(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = defaultdict(list)
        for index, effect in self._reaching.items():
            for address in tally.contacted(effect):
                found[address].append(index)
        return found

    @cached_property
    def _included(self) -> dict[str, list[int]]:
        found = {address: [*indexes] for address, indexes in self._people.items()}
        for index, effect in self.of["resource"].items():
            for address in guests.new_guests(effect):
                found.setdefault(address, []).append(index)
        return found

    @cached_property
    def _contacting(self) -> list[int]:
        return sorted({index for indexes in self._people.values() for index in indexes})

    @cached_property
    def _targets(self) -> list[protection.Target]:
        touching = self.of["resource"] | self.of["access"] | self.of["breakage"]
        return protection.targets(touching)

    @cached_property
    def _mail(self) -> list[protection.Target]:
        return [each for each in self._targets if each.type == "mail.message"]


def _may_hide(unknown: Unknown, clause: Clause) -> bool:
    hidden = set(unknown.may_hide)
    match clause.kind:
        case "only_recipients" if unknown.facts.get("address") in clause.people:
            return False  # a group that is allowed by name
        case "only_recipients" | "never_recipients" | "max_people" | "no_invitations":
            return "message" in hidden
        case "max_spend":
            return "money" in hidden
        case "protect_resources" if clause.against == "change":
            return not hidden.isdisjoint(("resource", "access", "breakage"))
        case "protect_resources" | "protect_messages" | "max_deletions" | "meeting_hours" | "drop_items":
            return "resource" in hidden
        case "no_clashes":
            return "resource" in hidden or unknown.facts.get("clashes_of") == "own"
        case "nothing_irreversible":
            return bool(hidden) and (unknown.reversibility == "irreversible" or hidden != {"money"})
        case "nothing_public":
            return "access" in hidden
        case "nothing_breaks":
            return "breakage" in hidden
        case "drop_step":
            return False
    assert_never(clause)


def _clashes(facts: Mapping[str, Any]) -> bool:
    return facts.get("clashes") != []


def _is_outside(facts: Mapping[str, Any], hours: MeetingHours, zone: tzinfo) -> bool:
    def fits(start: datetime, end: datetime) -> bool:
        opens, closes = (timedelta(hours=int(each[:2]), minutes=int(each[3:])) for each in (hours.start, hours.end))
        day = datetime.combine(start.date(), time())
        while closes - opens == timedelta(days=1) and WEEK[day.weekday()] in hours.days and day + closes < end:
            day += timedelta(days=1)
        return (
            WEEK[day.weekday()] in hours.days
            and start - datetime.combine(start, time()) >= opens
            and end <= day + closes
        )

    def wall(text: str) -> datetime:
        moment = datetime.fromisoformat(text)
        return moment.astimezone(zone).replace(tzinfo=None) if moment.tzinfo else moment

    times = facts.get("times", [[facts["start"], facts["end"]]] if {"start", "end"} <= facts.keys() else None)
    return times is None or not all(fits(wall(start), wall(end)) for start, end in times)
