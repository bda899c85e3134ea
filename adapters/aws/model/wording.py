"""Sizes, and the past tense for receipts."""

import re

GIB = 2**30

_IRREGULAR = {
    "Breaks": "Broke",
    "Denies": "Denied",
    "Gives": "Gave",
    "Hides": "Hid",
    "Leaves": "Left",
    "Lets": "Let",
    "Makes": "Made",
    "May break": "May have broken",
    "Resets": "Reset",
    "Runs": "Ran",
    "Sets": "Set",
    "Stops": "Stopped",
    "Tags": "Tagged",
    "Takes": "Took",
    "Puts": "Put",
    "Overwrites": "Overwrote",
    "Shuts": "Shut",
    "Withdraws": "Withdrew",
    "Writes": "Wrote",
    "Cuts": "Cut",
    "Cancels": "Cancelled",
    "Sends": "Sent",
}


def past(summary: str) -> str:
    """Put a summary in the past tense. Only the first verb changes, so summaries are worded to read well either way."""

    def shift(verb: re.Match[str]) -> str:
        return _IRREGULAR.get(verb[0]) or verb[0].removesuffix("s").removesuffix("e") + "ed"

    return re.sub(r"^(May break|[A-Z][a-z]+s)\b", shift, summary, count=1)
