"""The `terraform.apply` action."""

import json
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from foreshow.adapters.kit import (
    Act,
    Action,
    Blocked,
    Content,
    Effect,
    Notice,
    Outcome,
    PlannedStep,
    Refused,
    Rehearsed,
    Reply,
    Request,
    Stage,
    Unknown,
    Unreachable,
    Wire,
    digest,
    listing,
)
from foreshow.adapters.terraform import cloud, effects, planning, read_back, state, wording
from foreshow.adapters.terraform.cloud import Advice
from foreshow.adapters.terraform.events import Events
from foreshow.adapters.terraform.plan import Plan
from foreshow.adapters.terraform.planning import Apply
from foreshow.adapters.terraform.program import Program
from foreshow.adapters.terraform.run import Notes, Run
from foreshow.adapters.terraform.settings import Settings
from foreshow.adapters.terraform.sources import difference


@dataclass(frozen=True)
class Planned:
    endpoint: str
    plan: Plan
    digest: str  # of the saved plan
    notes: Notes
    advice: Advice
    where: dict[str, str]
    warnings: Sequence[Notice] = ()
    sources: tuple[str, str] | None = None  # a title, and how they have changed


class Applying(Action[Apply, Planned | None]):
    name = "terraform.apply"
    description = (
        "Plan the account's folder of Terraform sources, and apply exactly that plan once it is approved. "
        "Edit the files first. You need no credentials, and do not run Terraform yourself."
    )
    params = Apply
    declares = {
        planning.PLANNING: "Plans a copy of the sources, which reads the state and the cloud and changes neither."
    }

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def observe(self, params: Apply, earlier: Planned | None, wire: Wire) -> Planned | None:
        if earlier:
            raise Blocked("unsupported", "A plan can apply a folder only once. Put all the changes in one step.")
        if not wire.is_approved:
            return None
        program = Program(self._settings, wire)
        run = _run(program, wire)
        if not run.shown.exists() or run.events.exists():
            raise Blocked("drift", "The saved plan is no longer in the account's `work` folder.", "work")
        planning.require_unchanged(program, run, plan := planning.saved(program, run))
        return self._planned(program, run, plan, wire)

    def prepare(self, params: Apply, snapshot: Planned | None, wire: Wire) -> Planned:
        program = Program(self._settings, wire)
        wire.handles.hold("run", f"run-{secrets.token_hex(8)}")
        run, work = _run(program, wire), program.runner.work
        plan = planning.make(params, program, run)
        run.texts.write_text(json.dumps(texts := difference.texts(run, plan.masks)))
        last, identity = state.Remembered.load(work), state.identity(run.plan)
        if plan.state and not last.resources:
            last._replace(lineage=identity.lineage, resources=len(plan.state)).save(work, run.folder)
        title = (
            "The sources. Foreshow has not applied them in full before"
            if last.sources is None
            else "Changes to the sources since Foreshow last applied them"
        )
        return replace(
            self._planned(program, run, plan, wire),
            warnings=[*last.warnings(identity, len(plan.state))],
            sources=(title, difference.between(last.sources or {}, texts)),
        )

    def rehearse(self, params: Apply, snapshot: Planned | None, stage: Stage) -> Rehearsed[Planned | None]:
        assert snapshot
        plan = snapshot.plan
        if not (plan.changes or plan.outputs or plan.actions):
            among = " to `targets`. It ignores an address that does not exist" if params.targets else ""
            said = Notice(code="nothing_matched", message=f"Terraform finds no change to make{among}.")
            return Rehearsed([], [], leaves=snapshot, warnings=[said])
        made = effects.rehearsed(plan, snapshot.advice, [*_allowed(snapshot)])
        shown = {"saved_plan": snapshot.digest, "arguments": [*map(plan.masks.text, snapshot.notes.arguments)]}
        contents = [
            Content(title="The plan, setting by setting", body=stage.keep(wording.in_full(plan.changes).encode()))
        ]
        if snapshot.sources:
            title, text = snapshot.sources
            contents.append(Content(title=title, body=stage.keep(text.encode(), "approvers", salted=True)))
        exist = [each.address for each in plan.changes if snapshot.advice.known.get(each.key, cloud.Known()).exists]
        targets = listing([*map(plan.masks.address, params.targets)], 10)
        return replace(
            made,
            requests=[Request(endpoint=snapshot.endpoint, operation="apply", params=shown)],
            leaves=snapshot,
            warnings=[*snapshot.warnings, *made.warnings],
            contents=contents,
            where=snapshot.where | {**made.where} | ({"Limited to": targets} if targets else {}),
            hazards={each: f"{each} is to be created, and now exists already." for each in exist},
        )

    def execute(self, request: Request, wire: Wire) -> Reply:
        program = Program(self._settings, wire)
        run = _run(program, wire)
        if digest(run.plan.read_bytes()) != request.params["saved_plan"]:
            raise Refused("The saved plan is not the approved one.")
        apply = program.applying(run)
        events = Events((plan := planning.saved(program, run)).masks)

        def heard(line: bytes) -> None:
            events.hear(line)
            wire.progress(events.progress())

        with program.runner.writing(request):
            apply(heard)
            if events.was_killed:
                raise Unreachable(read_back.killed(plan, events))
            why = "It was stopped by the halt." if events.status and wire.is_halted() else events.errors
            if events.status and not events.has_finished_any:
                raise Refused(f"Terraform finished no change to a resource. {why}")
        if events.status:
            raise Unreachable(f"Terraform did not finish. {why}")
        return Reply(text=events.progress())

    def read_back(self, step: PlannedStep, acts: Sequence[Act], wire: Wire) -> Sequence[Effect]:
        program = Program(self._settings, wire)
        found = read_back.Aftermath(program, run := _run(program, wire), wire)
        if found.now is not None:
            last = state.Remembered.load(program.runner.work)
            is_whole = found.events.status == 0 and not run.notes.arguments
            sources = json.loads(run.texts.read_bytes()) if is_whole else last.sources
            state.Remembered(found.lineage, len(found.now), sources).save(program.runner.work, run.folder)
        return found.effects(step, acts[-1])

    def release(self, outcome: Outcome, wire: Wire) -> None:
        """Delete the plan's folder, which holds secrets in clear. It stays if it has the only copy of the state."""
        program = Program(self._settings.model_copy(update={"aws": None}), wire)
        run = _run(program, wire)
        if run.events.exists() and program.runner.is_running(run.events):  # a person can settle a plan before its end
            raise Unreachable("Terraform is still running.")
        if run.folder.exists() and not any(run.copy.rglob("errored.tfstate")):
            program.runner.remove(run.folder)

    def _planned(self, program: Program, run: Run, plan: Plan, wire: Wire) -> Planned:
        settings = self._settings
        where = {"Sources": str(program.folder / settings.root_module), "Workspace": settings.workspace}
        where["State"] = run.notes.state or listing(
            [f"{k} {v}" for k, v in (settings.backend or {}).items() if k in _STATE], 5
        )
        where["Sandbox"] = "yes" if program.runner.is_sandboxed else "none, since this system has no bubblewrap"
        advice = cloud.advisor(settings.aws, wire)(plan.changes)
        return Planned(program.runner.endpoint, plan, digest(run.plan.read_bytes()), run.notes, advice, where)


_STATE = ("type", "bucket", "key", "prefix", "container_name")


def _run(program: Program, wire: Wire) -> Run:
    return Run(program.runner.work / wire.handles.get("run", "run-lost"))


def _allowed(planned: Planned) -> Iterator[Unknown]:
    provisioned = {f"{each.type}.{each.name}" for each in planned.plan.changes if each.creates or each.deletes}
    for place, what, name in planned.notes.allowed:
        if name in provisioned or not what.startswith("the provisioner"):
            said = planned.plan.masks.text(f"In {place}, {what}. The owner allows that.")
            yield effects.doubt(f"what {planned.plan.masks.text(name)} does", said)
    yield from (effects.doubt(f"what {each} does", "It is an action.") for each in planned.plan.actions)
