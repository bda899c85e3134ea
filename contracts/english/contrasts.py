"""Handle exceptions within a correction. In "leave out Raj but not Kim", "not" reverses "leave out", so Kim stays."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import groupby
from typing import Any, NamedTuple

from foreshow.contracts.corrections.prover import Situation, findings
from foreshow.contracts.english.demands import Demand, Found
from foreshow.contracts.english.lexicon import INSTEAD
from foreshow.contracts.english.scene import Scene
from foreshow.contracts.plan.clauses import KINDS
from foreshow.contracts.plan.contract import Term

_SORTS = {
    "never_recipients": "people",
    "drop_step": "steps",
    "protect_messages": "things",
    "protect_resources": "things",
    "drop_items": "things",
}
_NAMES = "WHO FOLDER NEWER OLDER ATTACHED FLAGGED UNREAD TYPE PART NAME TAG STEP BULK PERSONAL MADE TOPIC WARNED"
_VERBS = "DELETE REMOVE TOUCH CONTACT BOOK OMIT OUT LEAVE KEEP ALONE ONLY EXCEPT OUTSIDE OVER SPEND"
_ADDING = re.compile(r"\b(either|neither|nor|also|too|as well)\b")
_AVOIDING = re.compile(r"avoid|prevent|forbid|prohibit|banned|clear of|without|minus")
_UNSURE = "that could be read either way. Name only what is to be left out"


class _Part(NamedTuple):
    """One list within a correction, with the clauses that each of its demands would give by itself."""

    demands: list[Demand]
    meant: list[Found]

    @property
    def clauses(self) -> Found:
        return [each for some in self.meant for each in some]

    @property
    def sorts(self) -> set[str]:
        return {_SORTS[each["kind"]] for each in self.clauses if each["kind"] in _SORTS}

    def count(self, kinds: str) -> int:
        return max(each.count(kinds) for each in self.demands)


def settled(asked: Sequence[Demand], meant: Sequence[Found], scene: Scene, text: str) -> Iterator[tuple[Demand, Found]]:
    """Yield each demand with its final clauses, after resolving exceptions.

    An exception that the earlier clauses already respect is dropped. If they would break it, neither side gives a
    clause, because no clause can say "all of these except that one".
    """
    runs = ([*run] for _, run in groupby(zip(asked, meant, strict=True), lambda pair: pair[0].group))
    parts = [_Part([demand for demand, _ in run], [found for _, found in run]) for run in runs]
    honoured, unsure, rule = set[int](), set[int](), 0
    unsure |= {0} if parts and _is_instead(parts[0]) else set()
    for place, part in enumerate(parts[1:], 1):
        rule = rule if place - 1 in honoured | unsure else place - 1  # "leave out Raj, not Kim, not Jo"
        before, words = parts[rule], text[part.demands[0].start : part.demands[-1].end]
        if _stays(part):
            if _overlap(before.clauses, _barring(part), scene):
                unsure |= {rule, place}
        elif _is_instead(part) or _takes_back(before, part, words, scene):
            is_clear = before.sorts & part.sorts and all(before.meant) and all(part.meant)
            is_apart = is_clear and not _overlap(before.clauses, part.clauses, scene)
            if is_apart and _is_plain(before, part):
                honoured.add(place)
            else:
                unsure |= {place} if is_apart or part.demands[0].joint == "STOP" else {rule, place}
        elif part.demands[0].joint == "BUT" and before.sorts and part.demands[0].has_only(f"{_NAMES} MAIL"):
            unsure |= {rule, place}  # "keep the mail but the newsletters"
    for place, part in enumerate(parts):
        if place in unsure:
            part.demands[-1].doubt(_UNSURE)
            yield from ((each, []) for each in part.demands)
        elif place not in honoured:
            yield from zip(part.demands, part.meant, strict=True)


def _is_instead(part: _Part) -> bool:
    return any(re.fullmatch(INSTEAD, each) for each in part.demands[0].values("NOT"))


def _takes_back(before: _Part, part: _Part, words: str, scene: Scene) -> bool:
    """Whether this part is a bare negation, such as "not Kim", that reverses the exclusion before it."""
    first = part.demands[0]
    if "NOT" not in (first.kinds[0], first.kinds[-1]) or part.count(_VERBS):
        return False
    if _ADDING.search(words) or first.joint in ("OR", "BECAUSE"):
        return False
    if not (part.sorts or part.count(f"{_NAMES} DAYS") or (first.joint == "BUT" and "?" in first.kinds)):
        return False  # "no clashes"
    is_not, is_but = first.values("NOT")[0] == "not", first.joint == "BUT"
    may_keep_less = scene.mail and before.count("KEEP") and part.count("BULK PERSONAL WHO")  # "…, no newsletters"
    if before.count("ONLY LIMIT") or (not is_but and (_is_negative(before) or not (is_not or may_keep_less))):
        return False  # "not Raj, not Kim" is a list
    if part.count("DAYS"):
        return bool(before.count("DAYS") and (before.count("OMIT BLANK NOT")))
    if before.clauses:
        return bool(before.sorts and (is_but or not part.sorts or before.sorts & part.sorts))
    # What was not understood may have left something out. "Keep Kim" does not, and nor does "remove the newsletters".
    leaving = "OMIT OUT LEAVE ALONE NOT " + ("KEEP" if scene.touched else "REMOVE")
    return bool(before.count(leaving) or (before.count("?") and before.count(_NAMES) and not before.count(_VERBS)))


def _is_negative(part: _Part) -> bool:
    return any(not _AVOIDING.search(word) for each in part.demands for word in each.values("NOT"))


def _is_plain(before: _Part, part: _Part) -> bool:
    """Whether the part can only be an exception. After a full stop, "not Kim" could be one more exclusion."""
    first = part.demands[0]
    is_not = first.values("NOT")[0] == "not" or _is_instead(part)
    is_doubled = _is_negative(before) or before.count("EXCEPT")
    return is_not and first.joint != "STOP" and (_is_instead(part) or not is_doubled)


def _stays(part: _Part) -> bool:
    """Whether the part asks for what the plan already does, as "but keep Dana" and "but do invite Dana" do."""
    first = part.demands[0]
    is_contrary = part.count("KEEP") or (first.joint == "BUT" and not first.has_only(f"{_NAMES} MAIL"))
    return bool(is_contrary and part.count(_NAMES)) and not (part.clauses or part.count("NOT"))


def _barring(part: _Part) -> Found:
    """Build clauses that would exclude the people and things that a part names."""
    people = [one for each in part.demands for some in each.values("WHO") for one in some if "." in one]
    found: Found = [{"kind": "never_recipients", "people": people}] if people else []
    found += [{"kind": "protect_messages", "sender": each} for each in people]
    return found + [{"kind": "protect_resources", "name": name} for e in part.demands for name in e.values("NAME")]


def _overlap(ours: Found, theirs: Found, scene: Scene) -> bool:
    return not _covered(ours, scene).isdisjoint(_covered(theirs, scene))


def _covered(clauses: Found, scene: Scene) -> set[object]:
    """Return the people and effects that the clauses would remove from this plan, ignoring limits on mail's age."""
    ageless = ({k: v for k, v in each.items() if not k.endswith("_than_days")} for each in clauses)
    made: list[Any] = [KINDS[each["kind"]].model_validate(each) for each in ageless if each["kind"] in _SORTS]
    found = findings([Term(clause=each) for each in made], scene.effects, Situation(datetime.min.replace(tzinfo=UTC)))
    return {one for each in found if not each.passed for one in each.addresses or each.deciding}
