"""ECS task definitions: what their tasks use, how two of them differ, and what keeps their tasks from starting."""

from collections.abc import Iterator
from typing import Any

from foreshow.adapters.aws.channel import AwsError, catalogue
from foreshow.adapters.aws.model import prices
from foreshow.adapters.aws.model.fields import Fields, mentions, tags_of
from foreshow.adapters.aws.model.registry import Service
from foreshow.adapters.aws.model.resource import Kind, Thing, World, given
from foreshow.adapters.aws.model.step import Step
from foreshow.adapters.aws.services import ecr
from foreshow.adapters.aws.services.iam.kinds import Role
from foreshow.adapters.aws.services.secretsmanager import Secret
from foreshow.adapters.kit import counted, listing

ecs = Service("ecs", "DescribeTaskDefinition")
Service("ssm", "DescribeParameters")

_SETTINGS = "cpu memory taskRoleArn executionRoleArn networkMode"
_OF_A_CONTAINER = "image cpu memory memoryReservation essential privileged user"
_PLAIN = "requiresCompatibilities placementConstraints ephemeralStorage pidMode ipcMode proxyConfiguration"
# Any other setting can hold secrets, or is too long for a sentence, so a difference in it is only named.
_NOT_NAMED = "family containerDefinitions tags name environment secrets"


class Definition(Kind):
    """A revision of a task definition. Its id is `family:revision`."""

    label, noun, shows_id = "ecs.task_definition", "task definition", False
    id_field, arn_field, binds = "Id", "taskDefinitionArn", "status"

    @classmethod
    def read(cls, world: World, given: str) -> Thing | None:
        try:
            said = world.call("ecs:DescribeTaskDefinition", taskDefinition=given, include=["TAGS"])
        except AwsError as error:
            if error.code == "ClientException" and not error.is_transient and "uthorized" not in error.message:
                return None  # ECS has no code of its own for one that does not exist
            raise
        if not (task := said.get("taskDefinition")):
            return None
        return cls.of(world, task | {"Id": f"{task['family']}:{task['revision']}", "Tags": tags_of(said.get("tags"))})

    @classmethod
    def aliases(cls, thing: Thing) -> list[str]:
        return [thing["family"]] if thing.new else []  # a family's name means its newest revision


def needs(task: Thing | None) -> Fields:
    """Return what the tasks of a definition use."""
    if not task:
        return {}
    boxes = _containers(task).values()
    return {
        "Task": task,
        "Roles": [*given(task, "taskRoleArn executionRoleArn").values()],
        "Images": [box.get("image") for box in boxes],
        "Secrets": [":".join(each.split(":")[:7]) for box in boxes for each in _secrets(box)],
        "LogGroups": [box.get("logConfiguration", {}).get("options", {}).get("awslogs-group") for box in boxes],
        "Mentions": frozenset().union(
            *(mentions({e.get("name", ""): e.get("value", "") for e in box.get("environment", ())}) for box in boxes)
        ),
    }


def _secrets(box: Fields) -> list[str]:
    """Return the secrets and parameters that a container needs to start: its own, its log's and its registry's."""
    listed = (*box.get("secrets", ()), *box.get("logConfiguration", {}).get("secretOptions", ()))
    return [*(each["valueFrom"] for each in listed), *box.get("repositoryCredentials", {}).values()]


def on_fargate(task: Thing) -> prices.Bill | None:
    """Return the bill for one task. Windows, and sizes such as "1 vCPU", are unpriced."""
    platform, cpu, memory = task["runtimePlatform"] or {}, str(task["cpu"]), str(task["memory"])
    if not (cpu.isdecimal() and memory.isdecimal()) or platform.get("operatingSystemFamily", "LINUX") != "LINUX":
        return None
    return prices.fargate(int(cpu), int(memory), platform.get("cpuArchitecture") == "ARM64")


def differences(old: Thing, new: Thing) -> Iterator[str]:
    """Name each way in which two definitions differ. The values of variables are never shown."""
    yield from _changed(given(old, _SETTINGS), given(new, _SETTINGS), "")
    yield from _others(given(old, _settable()), given(new, _settable()), _SETTINGS)
    before, after = _containers(old), _containers(new)
    yield from (f"no container {name}" for name in before if name not in after)
    for name, box in after.items():
        if (was := before.get(name)) is None:
            yield f"a new container {name}, from {box.get('image')}"
            continue
        of = f" of {name}" if len(after) > 1 else ""
        yield from _changed(given(was, _OF_A_CONTAINER), given(box, _OF_A_CONTAINER), of)
        yield from (f"{key}{of}" for key in _others(was, box, _OF_A_CONTAINER))
        for key, noun in (("environment", "variable"), ("secrets", "secret")):
            had, has = ({one["name"]: one for one in each.get(key, ())} for each in (was, box))
            for each in sorted(one for one in {*had, *has} if had.get(one) != has.get(one)):
                how = "added" if each not in had else "changed" if each in has else "removed"
                yield f"the {noun} {each}{of} ({how})"


def _settable() -> str:
    return " ".join(catalogue.operation("ecs", "RegisterTaskDefinition").input_shape.members)


def _others(old: Fields, new: Fields, shown: str) -> list[str]:
    names = {*old, *new} - {*shown.split(), *_NOT_NAMED.split()}
    return sorted(name for name in names if _plain(old.get(name)) != _plain(new.get(name)))


def _changed(old: Fields, new: Fields, of: str) -> Iterator[str]:
    for name in {**old, **new}:
        was, now = (each.get(name, None) for each in (old, new))
        if name == "essential":
            was, now = was is not False, now is not False
        if (was or None) != (now or None):
            yield f"{name}{of} ({was or 'none'} to {now or 'none'})"


def _plain(value: Any) -> Any:
    """Drop what ECS fills in by itself, so that a definition compares alike before and after it is registered."""
    if isinstance(value, dict):
        defaults = {"hostPort": value.get("containerPort"), "protocol": "tcp"}
        filled = {key: _plain(each) for key, each in value.items() if each != defaults.get(key)}
        return {key: each for key, each in filled.items() if each} or None
    return [*map(_plain, value)] or None if isinstance(value, list) else value or None


def missing(world: World, task: Thing) -> Iterator[str]:
    """Name each secret, image and role that the tasks need and that is gone. A failed read is a gap."""
    used = needs(task)
    for name in dict.fromkeys(used["Secrets"]):
        parts = name.split(":")
        if len(parts) > 5 and parts[4] != world.source.account:
            continue
        there = world.within(parts[3] if len(parts) > 5 else "")
        if ":secretsmanager:" in name:
            if _is_gone(there, Secret, name):
                yield f"the secret {parts[6]}"
        elif _has_no_parameter(there, parameter := name.partition(":parameter")[2] or name):
            yield f"the parameter {parameter}"
    yield from (f"the image {each}" for each in used["Images"] if each and ecr.is_missing(world, each))
    yield from (f"the role {each.rpartition('/')[2]}" for each in used["Roles"] if _is_gone(world, Role, each))


def _is_gone(world: World, kind: type[Kind], name: str) -> bool:
    try:
        found = world.get(kind, name)
    except AwsError as error:
        world.gaps[f"whether the {kind.noun} {name} exists"] = str(error)
        return False
    return not found or bool(found["PendingDeletion"])


def _has_no_parameter(world: World, name: str) -> bool:
    names = sorted({name, name.removeprefix("/")})  # an ARN has a slash before a name that has none
    try:
        filters = [{"Key": "Name", "Option": "Equals", "Values": names}]
        return not world.listed("ssm:DescribeParameters", "Parameters", ParameterFilters=filters)
    except AwsError as error:
        world.gaps[f"whether the parameter {name} exists"] = str(error)
        return False


def _containers(task: Thing) -> dict[str, Fields]:
    return {each.get("name", ""): each for each in task["containerDefinitions"] or ()}


@ecs.previews(
    "RegisterTaskDefinition",
    plain="tags",
    mints="taskDefinition.taskDefinitionArn taskDefinition.revision",
    also="iam:PassRole ecs:TagResource",
)
def register(step: Step) -> None:
    """Changes nothing that runs. Warns of a secret, an image or a role that does not exist."""
    family, step.twin_errs = step.give("taskDefinition.family", step["family"]), True
    info = step.given(f"family containerDefinitions volumes runtimePlatform {_SETTINGS} {_PLAIN}")
    info["taskDefinitionArn"] = step.minted("taskDefinition.taskDefinitionArn")
    images = [str(each.get("image")) for each in step["containerDefinitions"]]
    detail = f" of the family {family}, with {counted(len(images), 'container')}: {listing(images, 5)}"
    name = f"{family}:{step.minted('taskDefinition.revision')}"
    change = step.create(Definition, name, {"status": "ACTIVE"}, detail, **info)
    step.unsearched.append("schedules and scripts that start the family's newest revision")
    if gone := [*missing(step.world, change.thing)]:
        step.warn("will_fail", f"Its tasks cannot start, since these do not exist: {listing(gone, 5)}.")
    step.undo("DeregisterTaskDefinition", taskDefinition=name)


@ecs.previews("DeregisterTaskDefinition")
def deregister(step: Step) -> None:
    """Services that use it go on, but nothing can be rolled back to it."""
    thing, step.twin_errs = step.need(Definition, step["taskDefinition"]), True
    if ":" not in step["taskDefinition"].rpartition("/")[2] and not step.is_minted(step["taskDefinition"]):
        step.refuse("it needs a revision, as in `family:3`.")
    detail = ". Services that use it go on, but none can be moved to it"
    step.delete(thing, detail, verb="Deactivates", lingers={"status": "INACTIVE"}).breaks = "maybe"
