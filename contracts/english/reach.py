"""How far the words of a correction say that it should reach."""

import re

from foreshow.contracts.contract import Scope

# None of these may hold a comma and a space, at which the lexicon parts its entries.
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


def scope_of(words: str) -> Scope:
    """Words that disagree, as in "not this time, and never again", reach as far as the widest."""
    said = [scope for scope, pattern in _SAID.items() if re.search(rf"\b(?:{pattern})\b", words)]
    return "always" if "always" in said else "day" if said == ["day"] else "plan"
