"""One preview, held against many requests."""

from datetime import UTC, datetime

from foreshow.daemon.host.calls import Duties
from foreshow.daemon.rehearsal import second_look
from foreshow.daemon.store import plans

MONDAY = datetime(2031, 3, 17, 7, tzinfo=UTC)


def held(daemon, *steps, now):
    """Preview the steps, and give a function from a request to the text of its `differs_from_request` warnings."""
    daemon.skew = now - datetime.now(UTC)
    plan = daemon.propose(*steps)
    daemon.tell(plan, "withdraw", daemon.agent)
    lifecycle = daemon.inner.lifecycle
    record, intent = daemon.inner.database.read(plans.get, plan["id"]), lifecycle.live.intent(plan["id"])
    duties = Duties(lifecycle.host, record.id, "sha256:0", record.agent)
    planned = lifecycle.live.plan(record.id).plan.steps

    def said(request):
        found, _ = second_look.warnings(duties, record, intent.model_copy(update={"asked": request}), planned, now)
        return " ".join(each.message for each in found if each.code == "differs_from_request")

    return said


def failures(daemon, *steps, cases, now=MONDAY):
    """Give the cases that fail. Each has words that the warning must have, or None for no warning."""
    warning_for = held(daemon, *steps, now=now or datetime.now(UTC))
    said = {text: warning_for(text) for text in cases}
    return {text: said[text] for text, words in cases.items() if (words not in said[text] if words else said[text])}
