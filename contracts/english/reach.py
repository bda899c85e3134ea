"""Find the scope that a correction's words ask for, such as "from now on"."""

import re
from collections.abc import Sequence
from typing import get_args

from foreshow.contracts.plan.contract import Scope

# These must not contain ", ", because the lexicon splits its entries there.
ALWAYS = (
    r"from (?:now|here|today) on(?:wards?| out)?|(?:going|moving) forwards?|(?:in|for) (?:the )?future|hence(?:forth)?"
    r"|as a (?:standing |general )?rule|(?:every|next) time|(?:for|in|on) (?:all|any) (?:future|later) (?:plans?|ones)"
    r"|for ?ever|until further notice|until i say (?:so|otherwise)"
)
DAY = r"(?:for )?(?:the rest of )?(?:today|tonight)|for (?:the rest of the|the) day|until tomorrow"
PLAN = r"(?:just |only )?(?:this (?:time|once)|for now|(?:for|in|on) this (?:one|plan))(?: only)?"

_SAID: dict[Scope, str] = {
    "plan": PLAN,
    "always": rf"{ALWAYS}|always|ever|(?:never|not|don'?t)\b[^.;!?\n]*\bagain",
    "day": rf"(?<!from )(?<!of )(?<!since )(?<!received )(?<!arrived )(?:{DAY})(?!')|rest of today",
}
_LEADING = re.compile(rf"\W*(?:please )?(?:{ALWAYS}|always|{DAY})\b")


def scopes_of(words: str, parts: Sequence[tuple[int, int]]) -> list[Scope]:
    """Return every scope that some part of the correction asks for, the narrowest first.

    `parts` are spans of `words`. A part with no scope words takes its scope from words that lead an earlier part, or
    that stand alone before it or at the very end. Otherwise its scope is `plan`.
    """
    said, covered, end = set[Scope](), False, 0
    at_the_end = named_in(words[parts[-1][1] :]) if parts else set()
    for start, stop in parts:
        before, own = named_in(words[end:start]), named_in(words[start:stop])
        covered = covered or bool(before or _LEADING.match(words[start:stop]))
        said |= before | own | (set() if own or covered or at_the_end else {"plan"})
        end = stop
    return [scope for scope in get_args(Scope) if scope in said | at_the_end] or ["plan"]


def named_in(words: str) -> set[Scope]:
    return {scope for scope, pattern in _SAID.items() if re.search(rf"\b(?:{pattern})\b", words)}
