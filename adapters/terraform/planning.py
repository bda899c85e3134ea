"""Making the saved plan, and checking later that the cloud is still as it found it."""

import json
import re
from typing import Any

from pydantic import Field, JsonValue

from foreshow.adapters.kit import Blocked, Given, Text, choices, listing
from foreshow.adapters.terraform import state
from foreshow.adapters.terraform.masks import Masks, is_secret
from foreshow.adapters.terraform.plan import Plan
from foreshow.adapters.terraform.program import Program
from foreshow.adapters.terraform.run import Notes, Run
from foreshow.adapters.terraform.sources import hcl
from foreshow.adapters.terraform.sources.checks import Checker
from foreshow.adapters.terraform.sources.copy import copy

PLANNING = "plan"

_SECRET = ("sensitive", "ephemeral")  # an override file can add either to a variable
# These move by themselves, and no configuration sets them.
_MOVING = re.compile(r"latest_restorable_time|last_(processing_result|accessed\w*|used\w*)|warm_pool_size")


class Apply(Given):
    variables: dict[str, JsonValue] = Field({}, description="Values for the root module's variables.")
    targets: tuple[Text, ...] = Field((), max_length=1000, description="Addresses to limit the plan to.")
    destroy: bool = Field(False, description="Delete everything in the state, or in `targets`.")


def make(params: Apply, program: Program, run: Run) -> Plan:
    """Copy the sources, check them, and plan them."""
    settings = program.settings
    if not program.folder.is_dir():
        raise Blocked("not_found", f"There is no folder {program.folder}. Correct the account's `dir`.")
    _require_the_workspace(program)
    run.folder.mkdir(0o700)
    checker = Checker(settings, run.copy, copy(program.folder, run.copy), program.runner.is_sandboxed)
    checker.check()
    arguments = [*(["-destroy"] if params.destroy else []), *(f"-target={each}" for each in params.targets)]
    secrets = _secrets(params, checker)
    given = _give(params.variables, checker)
    run.note(Notes(root_module=settings.root_module, given=given, arguments=(*arguments,), secrets=(*secrets,)))
    masks = Masks([*secrets, *program.secrets])
    program.path  # noqa: B018  # a missing program is reported before the call is logged
    program.runner.declare(PLANNING)
    if checker.needs_init:
        checker.check_fetched(program.init(run, masks))
    allowed = (*dict.fromkeys((each.place, each.what, each.name) for each in checker.findings),)
    found = {"allowed": allowed, "dynamic": frozenset(checker.dynamic), "state": _local_state(program, run)}
    run.note(run.notes.model_copy(update=found))
    run.shown.write_bytes(program.plan(run, run.plan, arguments, masks))
    return saved(program, run)


def saved(program: Program, run: Run) -> Plan:
    return Plan(run.shown.read_bytes(), [*run.notes.secrets, *program.secrets], run.notes.dynamic)


def again(program: Program, run: Run, plan: Plan, *arguments: str) -> tuple[Plan, state.Identity]:
    """Plan the same copy afresh, which reads the cloud. That plan is never applied."""
    fresh = run.folder / "again"
    return Plan(program.plan(run, fresh, arguments, plan.masks)), state.identity(fresh)


def require_unchanged(program: Program, run: Run, plan: Plan) -> None:
    """Terraform would notice only a changed state, and would overwrite a change that was made by hand."""
    fresh, identity = again(program, run, plan, *run.notes.arguments)
    if identity != state.identity(run.plan):
        raise Blocked("drift", "The state has changed since the preview, so the saved plan is out of date.", "state")
    for change in plan.changes:
        was, found = plan.resources[change.key].before, fresh.resources.get(change.key)
        now = found.before if found else fresh.state.get(change.key)
        if bool(was) != bool(now):
            news = "has been deleted" if was else "has come to exist"
            raise Blocked("drift", f"{change.address} {news} since the preview.", change.address)
        if differing := [e for e in was or () if was[e] != (now or {}).get(e) and not _MOVING.fullmatch(e)]:
            message = f"{change.address} has been changed since the preview, in {listing(differing, 5)}."
            raise Blocked("drift", message, change.address)


def _require_the_workspace(program: Program) -> None:
    marker = program.folder / program.settings.root_module / ".terraform" / "environment"
    if marker.is_file() and marker.read_bytes()[:200].strip().decode(errors="replace") != program.settings.workspace:
        remedy = "Select that one, or ask the owner to set the account's `workspace`."
        raise Blocked(
            "not_allowed", f"The folder has another workspace selected than {program.settings.workspace}. {remedy}"
        )


def _give(variables: dict[str, JsonValue], checker: Checker) -> str:
    """Write the variables to a file that Terraform loads last, and return its name.

    It loads that by itself, also at the apply, which needs ephemeral variables again.
    """
    for name in (each for each in variables if each not in checker.variables):
        message = f"The sources have no variable {name!r}. {choices(name, checker.variables)}"
        raise Blocked("bad_params", message, f"variables.{name}")
    last = max(["given", *(each.name for each in checker.root.glob("*.auto.tfvars*"))])
    (path := checker.root / f"{last}.foreshow.auto.tfvars.json").write_text(json.dumps(variables))
    return path.name


def _secrets(params: Apply, checker: Checker) -> list[Any]:
    """Return every value that a sensitive variable is given anywhere, also those that another overrides."""
    declared = checker.variables.items()
    names = {name for name, block in declared for e in block.attributes if e.name in _SECRET and e.value}
    names |= {*filter(is_secret, checker.variables)}
    defaults = (e.value for name in names for e in checker.variables[name].attributes if e.name == "default")
    values = [*map(params.variables.get, names), *defaults]
    for path in checker.copy.rglob("*.tfvars*") if names else ():
        if path.is_file() and path.name.endswith((".tfvars", ".tfvars.json")):
            given = hcl.parse(path.name, path.read_text("utf-8-sig", "replace")).body.attributes
            values += [each.value for each in given if each.name in names]
    return [text for each in values for text in _texts(each)]


def _texts(value: Any) -> list[str]:
    if isinstance(value, dict | list):
        return [text for each in (value.values() if isinstance(value, dict) else value) for text in _texts(each)]
    return [str(value).strip()] if type(value) in (str, int, float) else []


def _local_state(program: Program, run: Run) -> str:
    """Return the path of a local state. Only `init` knows which back end counts, since files override one another."""
    settings, (kind, config) = program.settings, program.backend(run)
    if settings.backend and kind != settings.backend["type"]:
        message = f"The owner has pinned a back end, and {program.path.name} ignores the file that names it."
        raise Blocked("not_allowed", f"{message} Move the `backend` block to a file that it reads.")
    if kind not in ("", "local"):
        return ""
    name = config.get("path") or "terraform.tfstate"
    if settings.workspace != "default":
        name = f"{config.get('workspace_dir') or 'terraform.tfstate.d'}/{settings.workspace}/terraform.tfstate"
    path = program.folder / settings.root_module / name
    if not (settings.backend or path.resolve().is_relative_to(program.folder)):
        raise Blocked(
            "not_allowed", f"The state {path.name} is a link that leads outside the folder. Use a plain file."
        )
    return str(path.resolve())
