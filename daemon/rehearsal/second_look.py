"""The warnings that come from holding a whole rehearsed plan against what its person asked for."""

import logging
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any

from foreshow.contracts import asked
from foreshow.contracts.base.errors import Refusal
from foreshow.contracts.base.json_input import validated
from foreshow.contracts.plan.intent import Intent
from foreshow.contracts.plan.plan import Notice, PlannedStep
from foreshow.daemon.host.calls import Duties, Failure
from foreshow.daemon.store.plans import Record

_PATIENCE = 3  # seconds, after which nothing more is read

_log = logging.getLogger("foreshow")


def warnings(
    duties: Duties, record: Record, intent: Intent, steps: Sequence[PlannedStep], now: datetime
) -> list[Notice]:
    """A step that a person has edited is their own latest word, and is not held against their earlier one."""
    edited, zone = {each.step for each in record.edits}, duties.accounts.owner.timezone
    reading = replace(duties, deadline=time.monotonic() + _PATIENCE)
    world = asked.World(now.astimezone(zone), zone, partial(_read, reading))
    try:
        return asked.differences(intent.asked, [each for each in steps if each.id not in edited], world)
    except Exception:  # these checks must never block a plan
        _log.exception("Plan %s could not be held against its request", record.id)
        return []


def _read(duties: Duties, name: str | None, action: str, params: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """Read only what the agent may read, since it sees the warnings."""
    found: list[Mapping[str, Any]] = []
    for account in (each for each in duties.accounts.by_name.values() if name in (None, each.name)):
        if (read := account.reads.get(action)) and time.monotonic() < (duties.deadline or 0):
            try:
                found += duties.read(account, read, validated(read.params, params, "", read.context)).items
            except (Failure, Refusal):
                continue
    return found
