"""Deleting a stack, worked out from its template and the previewers for each of its resources."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, runtime_checkable

import yaml

from foreshow.adapters.aws.channel import AwsError
from foreshow.adapters.aws.model.change import Change
from foreshow.adapters.aws.model.fields import Fields, tags_of
from foreshow.adapters.aws.model.registry import Service, link, users
from foreshow.adapters.aws.model.resource import KINDS, Kind, Thing, World
from foreshow.adapters.aws.model.step import Step
from foreshow.adapters.aws.services.ec2.groups import groups_in
from foreshow.adapters.aws.services.ec2.instances import terminate
from foreshow.adapters.aws.services.ec2.kinds.base import where
from foreshow.adapters.aws.services.ec2.kinds.groups import Group
from foreshow.adapters.aws.services.ec2.kinds.instances import Instance
from foreshow.adapters.aws.services.ec2.kinds.network import Interface, Subnet, Vpc
from foreshow.adapters.aws.services.ec2.kinds.storage import Volume
from foreshow.adapters.aws.services.ec2.storage import discard
from foreshow.adapters.aws.services.rds import kinds as rds
from foreshow.adapters.aws.services.rds.deletion import remove
from foreshow.adapters.aws.services.route53 import Zone
from foreshow.adapters.kit import Blocked, counted, listing

stacks = Service("cloudformation", "DescribeStacks ListStackResources DescribeStackResources GetTemplate ListImports")

_SNAPSHOT_BY_DEFAULT = ("AWS::RDS::DBInstance", "AWS::RDS::DBCluster")


class _Loader(yaml.SafeLoader):  # type: ignore[misc]
    """Reads `!Ref` and the like as something that is only known at deployment."""


_Loader.add_multi_constructor("!", lambda *_: {})


class Stack(Kind):
    label, noun, in_stack, shows_id = "cloudformation.stack", "stack", "AWS::CloudFormation::Stack", False
    listing, selector, id_field, arn_field = (
        ("cloudformation:DescribeStacks", "Stacks"),
        "StackName",
        "StackName",
        "StackId",
    )
    binds, status = "StackId StackStatus", "StackStatus"
    passing = (
        "CREATE_IN_PROGRESS UPDATE_IN_PROGRESS DELETE_IN_PROGRESS ROLLBACK_IN_PROGRESS UPDATE_ROLLBACK_IN_PROGRESS "
        "UPDATE_COMPLETE_CLEANUP_IN_PROGRESS UPDATE_ROLLBACK_COMPLETE_CLEANUP_IN_PROGRESS IMPORT_IN_PROGRESS "
        "IMPORT_ROLLBACK_IN_PROGRESS"
    )

    @classmethod
    def parse(cls, world: World, item: Fields) -> Thing | None:
        protected = bool(item.get("EnableTerminationProtection"))
        gone = item["StackStatus"] == "DELETE_COMPLETE"
        return (
            None if gone else cls.of(world, item, Tags=tags_of(item.get("Tags")), EnableTerminationProtection=protected)
        )

    @classmethod
    def destroy(cls, step: Step, thing: Thing, retain: Sequence[str] = ()) -> None:
        _require_unused(step, thing)
        world, first = step.world, len(step.changes)
        policies = deletion_policies(step, thing)
        members = world.scan(
            f"the resources of {thing}",
            "cloudformation:ListStackResources",
            "StackResourceSummaries",
            StackName=thing.arn,
        )
        kept, stuck = [], []
        # What uses another resource has to go before it, and the template's order does not say which.
        for member in sorted(members, key=in_order):
            name, kind = member["LogicalResourceId"], member["ResourceType"]
            policy = (
                "Retain"
                if name in retain
                else policies.get(name) or ("Snapshot" if kind in _SNAPSHOT_BY_DEFAULT else "Delete")
            )
            if member.get("ResourceStatus") == "DELETE_COMPLETE" or not member.get("PhysicalResourceId"):
                continue
            step.relies[f"{cls.label} {thing.id}.{name}"] = f"{member['PhysicalResourceId']}: {policy}"
            if policy in ("Retain", "RetainExceptOnCreate"):
                kept.append(f"{name} ({member['PhysicalResourceId']})")
                continue
            try:
                remove_member(step, member, policy)
            except Blocked as refusal:
                if refusal.code != "would_be_refused":
                    raise
                stuck.append(str(refusal).partition(": ")[2])
        if kept:
            step.warn("left_behind", f"These are retained, and go on being billed: {listing(kept, 10)}.", thing)
        if stuck:
            step.warn(
                "will_fail",
                f"The deletion will stop half-way, with the stack in DELETE_FAILED: {listing(stuck, 3)}",
                thing,
            )
            step.update(
                thing,
                f"Leaves {thing} half deleted, in DELETE_FAILED.",
                {"StackStatus": "DELETE_FAILED"},
                "irreversible",
            )
        else:
            step.delete(thing, f", retaining {counted(len(kept), 'resource')}" if kept else "")
        step.changes.insert(first, step.changes.pop())


class Member(Kind):
    """A resource of a type that has no previewers here."""

    label, noun, billed = "cloudformation.resource", "resource", "by time"
    shows_id = False

    @classmethod
    def name(cls, thing: Thing) -> str | None:
        return thing.info.get("LogicalResourceId")


@runtime_checkable
class _Destroys(Protocol):
    """A `Kind` whose deletion has checks of its own, which hold whether it goes by its own call or with its stack."""

    def destroy(self, step: Step, thing: Thing) -> None: ...


def _destroy_unused(step: Step, thing: Thing) -> None:
    """Delete a resource, or refuse if something uses it.

    Network interfaces do not count, since most belong to a member of the stack that has no previewers here.
    """
    world = step.world
    using = [each for each in users(world, thing) if each.kind is not Interface]
    if thing.kind is Vpc:
        using += world.find(Subnet, lambda each: each["VpcId"] == thing.id, **where(vpc_id=thing.id))
        using += [each for each in groups_in(world, thing.id) if each.name != "default"]
    step.refuse_while(thing, "is used by", using, "Remove those first.")
    step.delete(thing)


_DESTROYED_BY: dict[type[Kind], Callable[[Step, Thing], object]] = {
    Instance: lambda step, thing: terminate(step, step.need(Instance, thing.id, "DisableApiTermination")),
    Volume: discard,
    **dict.fromkeys((Group, Subnet, Vpc, rds.SubnetGroup), _destroy_unused),
    rds.Database: lambda step, thing: remove(step, thing, final=None, keep_automated=False),
    rds.Cluster: lambda step, thing: remove(step, thing, final=None, keep_automated=False),
}
_LAST = [kind.in_stack for kind in (Volume, Zone, rds.Cluster, rds.SubnetGroup, Group, Subnet, Vpc)]


def in_order(member: Fields) -> tuple[int, str]:
    return (_LAST.index(kind) if (kind := member["ResourceType"]) in _LAST else -1), member["LogicalResourceId"]


def remove_member(step: Step, member: Fields, policy: str) -> None:
    kind_name, name = member["ResourceType"], member["PhysicalResourceId"]
    kind = next((each for each in KINDS.values() if each.in_stack == kind_name), None)
    first = len(step.changes)
    if kind is None:
        change = step.delete(Thing(Member, name, step.world.region, {"Type": kind_name}), f" ({kind_name})")
        change.evidence, change.priced = "reply", False
        step.world.gaps[f"what goes with {member['LogicalResourceId']} ({kind_name})"] = (
            "Foreshow cannot preview that type."
        )
    elif thing := step.maybe(kind, name):
        _DESTROYED_BY.get(kind, kind.destroy if isinstance(kind, _Destroys) else Step.delete)(step, thing)
        if policy == "Snapshot" and not (kind is rds.Database and thing["DBClusterIdentifier"]):
            _snapshotted(step, step.changes[first])


def _snapshotted(step: Step, change: Change) -> None:
    effect = change.effects[0]
    said = f"Deletes {change.thing}, after a final snapshot."
    left = effect.facts.get("backups_left")
    facts = effect.facts | {"backups_left": left + 1 if isinstance(left, int) else None}
    change.effects[0] = effect.model_copy(update={"summary": said, "reversibility": "compensable", "facts": facts})
    step.warnings = [each for each in step.warnings if (each.code, each.about) != ("last_backup", (change.thing.id,))]


def deletion_policies(step: Step, thing: Thing) -> dict[str, str]:
    try:
        body: Any = step.world.call("cloudformation:GetTemplate", StackName=thing.arn, TemplateStage="Processed")[
            "TemplateBody"
        ]
        resources = (yaml.load(body, _Loader) if isinstance(body, str) else body)["Resources"]
        found = {name: each.get("DeletionPolicy") for name, each in resources.items()}
    except (AwsError, yaml.YAMLError, KeyError, TypeError, AttributeError) as error:
        why = f" {error}" if isinstance(error, AwsError) else ""
        step.world.gaps[f"which resources {thing} retains"] = (
            f"Its template could not be read, so all are shown as deleted.{why}"
        )
        return {}
    for name in (name for name, policy in found.items() if not isinstance(policy, str | None)):
        step.world.gaps[f"whether {name} is retained"] = (
            "Its DeletionPolicy is an expression, so it is shown as deleted."
        )
    return {
        name: policy if isinstance(policy, str) else "Delete" for name, policy in found.items() if policy is not None
    }


def _require_unused(step: Step, thing: Thing) -> None:
    for export in (each["ExportName"] for each in thing["Outputs"] or () if "ExportName" in each):
        try:
            importing = step.world.listed("cloudformation:ListImports", "Imports", ExportName=export)
        except AwsError as error:
            importing = []
            if "not imported" not in error.message:
                step.world.gaps[f"which stacks import {export}"] = str(error)
        left = [name for name in importing if step.world.look(Stack, name)]
        step.refuse_while(thing, f"exports {export} to", left, "Change or delete those stacks first.")


link(Stack, "is deployed as", "iam.role", by="RoleARN", harm="part")


@stacks.previews("DeleteStack", plain="RoleARN", also="iam:PassRole")
def delete_stack(step: Step) -> None:
    """Deletes each resource by its DeletionPolicy, and warns of one whose contents, protection or users will make that
    fail. Refused if it is protected, or its exports are in use."""
    thing, step.twin_errs = (
        step.maybe(Stack, step["StackName"]),
        True,
    )  # a stack cannot be copied with its resources' ids
    retain, force = step["RetainResources"] or [], step["DeletionMode"] == "FORCE_DELETE_STACK"
    if thing is None:
        return step.nothing(Stack, step["StackName"], f"there is no stack {step['StackName']}")
    root = step.need(Stack, thing["RootId"]) if thing["RootId"] else thing
    if root["EnableTerminationProtection"]:
        step.refuse(f"{root} has termination protection. Turn that off first.", root)
    if thing["StackStatus"].endswith("IN_PROGRESS") and not thing["StackStatus"].startswith(("CREATE", "REVIEW")):
        step.refuse(f"{thing} is in {thing['StackStatus']}. Wait until that ends.", thing)
    if retain or force:
        step.require_status(thing, "DELETE_FAILED")
    if force:  # it leaves behind whatever failed before
        members = step.world.scan(
            f"the resources of {thing}",
            "cloudformation:ListStackResources",
            "StackResourceSummaries",
            StackName=thing.arn,
        )
        retain = [each["LogicalResourceId"] for each in members if each.get("ResourceStatus") == "DELETE_FAILED"]
    Stack.destroy(step, thing, retain)
    step.way_back_note = "Its template can be deployed again, but its resources' data does not return."
    return None


@stacks.previews("UpdateTerminationProtection")
def set_protection(step: Step) -> None:
    """Refused for a nested stack."""
    thing, step.twin_errs = step.need(Stack, step["StackName"]), True
    if thing["RootId"]:
        step.refuse(f"{thing} is nested, and follows its root's protection.", thing)
    step.adjust(thing, "EnableTerminationProtection", StackName=thing.id)
    if thing["EnableTerminationProtection"] and not step["EnableTerminationProtection"]:
        step.warn("protection_removed", f"Termination protection no longer guards {thing}.", thing)
