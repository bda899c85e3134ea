"""What a person and an agent are told about a plan that runs later."""

from collections.abc import Sequence
from datetime import datetime, timedelta, tzinfo

from foreshow.contracts.base.text import brief, in_quotes
from foreshow.contracts.base.zones import when
from foreshow.contracts.plan.plan import Notice, Status

CODES = ("scheduled", "after_plan", "take_back")  # of the notices that say what a plan waits for
PAUSE = timedelta(seconds=5)  # for which an approval from the page can be taken back
TAKE_BACK = Notice(code="take_back", message="It waits a few seconds, in which its approval can be taken back.")

_ENDINGS: dict[Status, str] = {
    "superseded": "was replaced or corrected",
    "stale": "went stale",
    "expired": "expired",
    "diverged": "differed from its preview",
    "failed": "failed",
    "stopped": "stopped short",
    "unknown": "has an unknown outcome",
    "completed": "has been undone",
}


def is_waiting(status: Status, problems: Sequence[Notice]) -> bool:
    """Tell whether a plan is held only for its time or for earlier plans."""
    return status == "held" and all(each.code in CODES for each in problems)


def is_about_to_start(status: Status, problems: Sequence[Notice]) -> bool:
    """Tell whether a plan is held only so that its approval can be taken back."""
    return status == "held" and [each.code for each in problems] == [TAKE_BACK.code]


def scheduled(not_before: datetime, zone: tzinfo) -> Notice:
    return Notice(
        code="scheduled", message=f"It does not run until {when(not_before, zone)}, and is checked again then."
    )


def time_passed(not_before: datetime, zone: tzinfo) -> Notice:
    message = f"It was meant to run on {when(not_before, zone)}. That time has passed, and it will not wait any longer."
    return Notice(code="time_passed", message=message)


def guarded_then(guard: str, conflict: str, not_before: datetime, zone: tzinfo) -> Notice:
    message = f"On {when(not_before, zone)}, it will be blocked unless an exception covers it. {conflict}"
    return Notice(code="guarded_then", message=message, about=(guard,))


def after_plan(plan_id: str, headline: str) -> Notice:
    message = f"It runs only once {_named(plan_id, headline)} has completed, and never if that one does not."
    return Notice(code="after_plan", message=message, about=(plan_id,))


def not_completed(plan_id: str, headline: str, status: Status) -> Notice:
    message = f"It was to follow {_named(plan_id, headline)}, which {_ENDINGS.get(status, f'was {status}')}."
    return Notice(code="earlier_plan_ended", message=message, about=(plan_id,))


def _named(plan_id: str, headline: str) -> str:
    return f"the plan {in_quotes(brief(headline, 200).removesuffix('.')) if headline else plan_id}"
