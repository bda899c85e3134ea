"""The fields that an update overwrites, in a reader's words."""

from foreshow.contracts.plan.effects import Resource
from foreshow.ui.wording.changes import changes


def test_a_messages_flags_have_plain_names():
    before = {"\\Seen": False, "\\Flagged": True, "Bills": False}
    marked = Resource(
        summary="Marks it.",
        reversibility="reversible",
        basis="observed",
        change="update",
        type="mail.message",
        id="INBOX/1/1",
        name="Hello",
        before=before,
        after={name: not on for name, on in before.items()},
    )
    assert [*map(str, changes([marked]))] == ["read: no → yes", "flagged: yes → no", "label Bills: no → yes"]
