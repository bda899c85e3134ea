"""What earlier previews of the same work found, for the adapter that previews it again."""

from collections.abc import Iterator

from foreshow.contracts.base.bodies import step_salt
from foreshow.contracts.plan.documents import parsed_plan
from foreshow.contracts.plan.plan import PlannedStep
from foreshow.daemon.store import plans
from foreshow.daemon.store.signed_log import Ledger

_MOST = 100  # plans


def predecessors(ledger: Ledger, plan_id: str, account: str) -> Iterator[tuple[PlannedStep, str]]:
    """Yield what `Wire.predecessors` holds. A plan that has no preview, or has lost it, is passed over."""
    record = ledger.database.peek(plans.get, plan_id)
    for _ in range(_MOST):
        if not (record and (name := record.supersedes or record.replaces)):
            return
        agent, record = record.agent, ledger.database.peek(plans.get, name)
        if record is None or record.agent != agent:
            return
        if record.digest and not record.pruned:
            plan = parsed_plan(ledger.database.read(plans.rehearsal, record.id))
            salt = plan.seed if plan.format == 1 else ledger.salt(plan.seed)
            yield from ((each, step_salt(salt, n)) for n, each in enumerate(plan.steps) if each.account == account)
