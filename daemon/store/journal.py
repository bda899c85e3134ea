"""The journal: each request is written down before it leaves, and again when it is answered."""

from sqlalchemy import Connection, delete, insert, select, update

from foreshow.contracts.plan import Plan
from foreshow.contracts.receipt import Act, StepResult
from foreshow.contracts.references import placeholders
from foreshow.daemon.store import tables
from foreshow.daemon.store.tables import journal


def dispatching(connection: Connection, plan_id: str, step: int, act: Act) -> None:
    row = {"plan_id": plan_id, "step": step, "request": act.number, "act": act.model_dump_json(), "minted": {}}
    connection.execute(insert(journal), row)


def answered(
    connection: Connection, plan_id: str, step: int, request: int, act: Act | None, minted: dict[str, str]
) -> None:
    if act is None:
        connection.execute(insert(journal), {"plan_id": plan_id, "step": step, "request": request, "minted": minted})
    else:
        row = update(journal).filter_by(plan_id=plan_id, step=step, request=request)
        connection.execute(row.values(act=act.model_dump_json(), minted=minted))


def is_empty(connection: Connection, plan_id: str) -> bool:
    return connection.execute(select(journal.c.step).filter_by(plan_id=plan_id).limit(1)).first() is None


def load(connection: Connection, plan: Plan) -> tuple[dict[int, list[Act]], dict[str, str]]:
    """The acts of each step, and the value of each placeholder."""
    acts: dict[int, list[Act]] = {}
    minted: dict[str, str] = {}
    for row in connection.execute(select(journal).filter_by(plan_id=plan.id).order_by("step", "request")):
        if row.act is not None:
            acts.setdefault(row.step, []).append(Act.model_validate_json(row.act))
        minted |= placeholders(plan.seed, row.step, row.request, row.minted)
    return acts, minted


def finish_step(connection: Connection, plan_id: str, step: int, result: StepResult) -> None:
    forget = delete(tables.finished_steps).filter_by(plan_id=plan_id, step=step)
    connection.execute(forget)  # a plan that had sent nothing starts again after a crash
    row = {"plan_id": plan_id, "step": step, "document": result.model_dump_json()}
    connection.execute(insert(tables.finished_steps), row)


def finished_steps(connection: Connection, plan_id: str) -> list[StepResult]:
    query = select(tables.finished_steps).filter_by(plan_id=plan_id).order_by("step")
    return [StepResult.model_validate_json(row.document) for row in connection.execute(query)]


def drop_finished_steps(connection: Connection, plan_id: str) -> None:
    """Once the receipt holds them."""
    connection.execute(delete(tables.finished_steps).filter_by(plan_id=plan_id))
