"""Cleaning up what a plan's rehearsal made at providers, however the plan ended."""

import logging
from collections.abc import Sequence
from functools import partial

from foreshow.contracts.plan.receipt import Outcome
from foreshow.daemon.host.calls import Duties, Failure
from foreshow.daemon.store import handles

_log = logging.getLogger("foreshow")


def release(duties: Duties, outcomes: Sequence[Outcome], last_try: bool) -> None:
    """Release what each step holds. Anything that fails stays held for another try, unless this is the last."""
    for held in duties.ledger.database.peek(handles.of_plan, duties.name).values():
        try:
            account, action = duties.find(held.account, held.action)
            with duties.wire() as wire:
                wire.handles = duties.handles(held.step, account, action)
                duty = partial(action.release, outcomes[held.step] if outcomes else "not_run", wire)
                duties.call(account, duty, leave=duties.leave(account, action, [], to_clean_up=True))
        except Failure as failure:
            _log.warning(
                "Plan %s: what its rehearsal made at %s was not released (%s)", duties.name, held.account, failure.code
            )
            if not last_try:
                continue
        duties.keep(held._replace(names={}))
