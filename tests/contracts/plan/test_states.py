"""The table of statuses."""

import re
from types import SimpleNamespace
from typing import get_args

import pytest

from foreshow.contracts.plan.plan import Status
from foreshow.contracts.plan.states import NEXT
from foreshow.daemon.store import transitions
from tests.support import ROOT


def reachable(start, without=None):
    found, new = set(), {start}
    while new:
        found |= new
        new = {each for status in new for each in NEXT[status]} - found - {without}
    return found


def test_every_status_is_reached_and_none_sends_without_having_waited_for_consent():
    assert reachable("rehearsing") == {*NEXT} == {*get_args(Status)}
    assert "executing" not in reachable("rehearsing", without="awaiting_approval")


def test_a_plan_with_a_receipt_never_runs_again():
    assert not [
        each for each in ("completed", "diverged", "failed", "stopped", "unknown") if "executing" in reachable(each)
    ]


def test_the_store_refuses_any_other_change():
    with pytest.raises(ValueError, match="from rejected to executing"):
        transitions.move(None, SimpleNamespace(status="rejected"), "executing", None)


def test_the_docs_have_the_same_table():
    section = (ROOT / "docs/architecture.md").read_text().partition("## Statuses")[2].partition("\n## ")[0]
    rows = [
        [re.findall(r"`(\w+)`", cell) for cell in row] for row in re.findall(r"(?m)^\| (`.*?) \| (.*) \|$", section)
    ]
    assert {status: {*after} for before, after in rows for status in before} == NEXT
