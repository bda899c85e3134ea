"""The lines that `foreshow activity` prints."""

import pytest

from foreshow.ui.cli.commands.agents import _line


@pytest.mark.parametrize(
    ("action", "outcome", "words"),
    [
        ("plan.approved", "approved", "plan.approved plan_1"),
        ("plan.approval_withdrawn", "approval_withdrawn", "plan.approval_withdrawn plan_1"),
        ("plan.blocked", "guarded", "plan.blocked plan_1 [guarded]"),
    ],
)
def test_a_decisions_outcome_is_given_only_if_it_adds_something(action, outcome, words):
    item = {"id": "1", "type": "decision", "at": "2031-03-04T15:00:00Z", "by": "Kim", "subject": "plan_1"}
    line = _line(item | {"agent": "bot", "account": "mail", "action": action, "outcome": outcome})
    assert " ".join(line.split()).endswith(f"Kim {words}")
