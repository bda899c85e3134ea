"""Policies, and who has them."""

from dataclasses import replace

from foreshow.adapters.aws import access
from foreshow.adapters.aws.channel import AwsError
from foreshow.adapters.aws.model.change import Change
from foreshow.adapters.aws.model.registry import Service, users
from foreshow.adapters.aws.model.resource import Thing, given, present
from foreshow.adapters.aws.model.step import Step, changed
from foreshow.adapters.aws.services.iam.kinds import Group, Policy, Role, User, named, version_of, word_of

iam = Service("iam", "")

_MOST_INLINE, _MOST_MANAGED = {"User": 2048, "Group": 5120, "Role": 10240}, 6144


def documents(step: Step, holder: Thing) -> list[str | None]:
    attached = present(step.world.each(lambda arn: step.world.look(Policy, arn, "Document"), holder["Attached"] or ()))
    return [*(each["Document"] for each in attached), *(holder["Inline"] or {}).values()]


def require_changeable(step: Step, thing: Thing) -> None:
    if (thing["Path"] or "").startswith("/aws-service-role/") or ":iam::aws:" in thing.id:
        step.refuse(f"{thing} belongs to AWS, and cannot be changed.", thing)
    if thing.arn == step.caller:
        step.warn("own_access", f"Foreshow itself acts as {thing}.", thing)


def _holder(step: Step) -> Thing:
    kind = next(kind for kind in (User, Group, Role) if kind.word in step.operation)
    thing = step.need(kind, step[kind.id_field], "Attached", "Inline")
    require_changeable(step, thing)
    return thing


def _regrant(step: Step, thing: Thing, summary: str, part: str, value: object) -> None:
    """Record a change to an identity's permissions. Only what the identity could not do before counts as gained."""
    change = step.update(thing, summary, {part: value})
    assert change.after
    if access.compare(step, change, documents(step, thing), documents(step, change.after), thing):
        change.breaks = "maybe"


@iam.previews("AttachUserPolicy AttachGroupPolicy AttachRolePolicy")
def attach(step: Step) -> None:
    """Shows what the identity can newly do."""
    thing, policy = _holder(step), step.need(Policy, step["PolicyArn"], "Document")
    _regrant(step, thing, f"Attaches {policy} to {thing}.", "Attached", sorted({*(thing["Attached"] or ()), policy.id}))
    step.undo(f"Detach{word_of(thing)}Policy", **named(thing), PolicyArn=policy.id)


@iam.previews("DetachUserPolicy DetachGroupPolicy DetachRolePolicy")
def detach(step: Step) -> None:
    """Shows what it can no longer do, a denial that is lifted, and what runs as it or is a member of it."""
    thing, policy = _holder(step), step.need(Policy, step["PolicyArn"], "Document")
    if policy.id not in (thing["Attached"] or ()) and "Attached" in {*thing.state, *thing.info}:
        step.refuse(f"{thing} does not have {policy}.", thing)
    _regrant(
        step, thing, f"Detaches {policy} from {thing}.", "Attached", sorted({*(thing["Attached"] or ())} - {policy.id})
    )
    step.undo(f"Attach{word_of(thing)}Policy", **named(thing), PolicyArn=policy.id)


@iam.previews("PutUserPolicy PutGroupPolicy PutRolePolicy DeleteUserPolicy DeleteGroupPolicy DeleteRolePolicy")
def set_inline(step: Step) -> None:
    """The same for an inline policy. One of the same name is replaced."""
    thing, name = _holder(step), step["PolicyName"]
    before, word = thing["Inline"] or {}, word_of(thing)
    after = {key: text for key, text in before.items() if key != name}
    if step.operation.startswith("Put"):
        after[name], verb = step.policy(step["PolicyDocument"]), "Replaces" if name in before else "Adds"
    elif name in before:
        verb = "Deletes"
    else:
        step.refuse(f"{thing} has no inline policy {name}.", thing)
    if step.operation.startswith("Put"):
        _require_short(step, step["PolicyDocument"], _MOST_INLINE[word])
    _regrant(step, thing, f"{verb} the inline policy {name} of {thing}.", "Inline", after)
    if name in before:
        step.undo(f"Put{word}Policy", **named(thing), PolicyName=name, PolicyDocument=before[name])
    else:
        step.undo(f"Delete{word}Policy", **named(thing), PolicyName=name)


@iam.previews(
    "PutRolePermissionsBoundary PutUserPermissionsBoundary DeleteRolePermissionsBoundary DeleteUserPermissionsBoundary"
)
def set_boundary(step: Step) -> None:
    """Removing or replacing a boundary shows all that the identity's policies allow, since any of it may be new."""
    thing, new = _holder(step), step["PermissionsBoundary"] and step.need(Policy, step["PermissionsBoundary"]).id
    old, word = thing["PermissionsBoundary"], word_of(thing)
    if not (old or new):
        step.refuse(f"{thing} has no permissions boundary.", thing)
    change = step.update(thing, changed(thing, {"PermissionsBoundary": new}), {"PermissionsBoundary": new})
    change.breaks = "maybe" if new and new != old else "nothing"
    if old and old != new:
        step.warn("protection_removed", f"{old} no longer limits {thing}.", thing)
        access.compare(step, change, [], documents(step, thing), thing)
    step.undo(
        f"{'Put' if old else 'Delete'}{word}PermissionsBoundary", **named(thing), **given(thing, "PermissionsBoundary")
    )
    step.twin_errs = True  # moto has no boundaries for users


@iam.previews("CreatePolicy", plain="Description", also="iam:TagPolicy")
def create_policy(step: Step) -> None:
    """Grants nothing until it is attached. Refused for a malformed document or a taken name."""
    arn = step.world.arn("iam", f"policy{step['Path'] or '/'}{step['PolicyName']}")
    step.vacant(Policy, arn)
    _require_short(step, step["PolicyDocument"], _MOST_MANAGED)
    state = {"Document": step.policy(step["PolicyDocument"]), "DefaultVersionId": "v1"}
    step.create(Policy, arn, state, Arn=arn, Versions=["v1"], Added={"v1": state["Document"]}, Tags=step.tags())
    step.undo("DeletePolicy", PolicyArn=step.give("Policy.Arn", arn))


@iam.previews("DeletePolicy")
def delete_policy(step: Step) -> None:
    """Refused while it is attached, is a permissions boundary, or has other versions than its default."""
    thing = step.need(Policy, step["PolicyArn"], "Document", "Versions")
    require_changeable(step, thing)
    step.refuse_while(thing, "is attached to", users(step.world, thing), "Detach it first.")
    if thing["PermissionsBoundaryUsageCount"]:
        step.refuse(f"{thing} is a permissions boundary.", thing)
    others = [f"version {each}" for each in thing["Versions"] or () if each != thing["DefaultVersionId"]]
    step.refuse_while(thing, "still has", others, "Delete those first.")
    step.delete(thing, undoable="compensable")
    step.undo_by_recreating(thing)


@iam.previews("CreatePolicyVersion", mints="PolicyVersion.VersionId")
def create_version(step: Step) -> None:
    """As the default, it changes what every holder can do. A policy has at most five."""
    thing, text = step.need(Policy, step["PolicyArn"], "Document", "Versions"), step.policy(step["PolicyDocument"])
    require_changeable(step, thing)
    if len(thing["Versions"] or ()) >= 5:
        step.refuse(f"{thing} has five versions. Delete one first.", thing)
    _require_short(step, step["PolicyDocument"], _MOST_MANAGED)
    version = step.minted("PolicyVersion.VersionId")
    after = {"Versions": [*(thing["Versions"] or ()), version]}
    thing = replace(thing, info=thing.info | {"Added": (thing["Added"] or {}) | {version: text}})
    if step["SetAsDefault"]:
        _rewrite(
            step, step.update(thing, f"Replaces {thing}.", after | {"Document": text, "DefaultVersionId": version})
        )
    else:
        step.update(thing, f"Adds a version to {thing}, not yet in force.", after)
    step.undo("DeletePolicyVersion", PolicyArn=thing.id, VersionId=version)


@iam.previews("SetDefaultPolicyVersion DeletePolicyVersion")
def choose_version(step: Step) -> None:
    """Shows what holders gain and lose by another default. The default cannot be deleted."""
    thing, version = step.need(Policy, step["PolicyArn"], "Document", "Versions"), step["VersionId"]
    require_changeable(step, thing)
    try:
        text = version_of(step.world, thing, version) if version in (thing["Versions"] or ()) else None
    except AwsError as error:
        step.cannot_read("That version", str(error), thing.id)
    step.twin_errs = True  # its policies have one version
    if text is None:
        step.refuse(f"{thing} has no version {version}.", thing)
    if step.operation.startswith("Set"):
        _rewrite(
            step,
            step.update(
                thing,
                f"Makes {version} the version of {thing} in force.",
                {"Document": text, "DefaultVersionId": version},
            ),
        )
    elif version == thing["DefaultVersionId"]:
        step.refuse(f"{version} is the default version of {thing}.", thing)
    else:
        after = {"Versions": [each for each in thing["Versions"] if each != version]}
        step.update(thing, f"Deletes version {version} of {thing}.", after, "compensable")
        step.undo("CreatePolicyVersion", PolicyArn=thing.id, PolicyDocument=text)


def _rewrite(step: Step, change: Change) -> None:
    assert change.before and change.after
    old, new, holders = [change.before["Document"]], [change.after["Document"]], users(step.world, change.before)
    for holder in holders:
        if access.compare(step, change, old, new, holder):
            change.breaks = "maybe"
    if not holders or change.before["PermissionsBoundaryUsageCount"]:
        access.compare(step, change, old, new, change.before, f"whoever has {change.before}, or is bounded by it,")
    step.undo("SetDefaultPolicyVersion", PolicyArn=change.before.id, VersionId=change.before["DefaultVersionId"])


def _require_short(step: Step, document: str, most: int) -> None:
    if (length := len("".join(document.split()))) > most:
        step.refuse(f"the policy has {length:,} characters besides white space, and {most:,} is the most.")
