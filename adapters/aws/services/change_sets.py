"""Running a change set, worked out from the changes that CloudFormation lists in it."""

import json
from typing import Any

from foreshow.adapters.aws.channel import AwsError
from foreshow.adapters.aws.model.change import Change
from foreshow.adapters.aws.model.fields import Fields, Private, tags_of
from foreshow.adapters.aws.model.registry import Service
from foreshow.adapters.aws.model.resource import KINDS, Kind, Thing, World, given, tag_list
from foreshow.adapters.aws.model.step import Step
from foreshow.adapters.aws.services.cloudformation import Member, Stack, deletion_policies, in_order, remove_member
from foreshow.adapters.kit import Blocked, Unknown, counted, listing

stacks = Service("cloudformation", "DescribeChangeSet ListChangeSets GetTemplateSummary")

_LONGEST_TEMPLATE = 51_200  # bytes, that a call can carry
# What these do is not in the change set, and can be anything.
_OPAQUE = ("AWS::CloudFormation::Stack", "AWS::CloudFormation::CustomResource", "Custom::")
_EXPIRING = ("Lifecycle", "Retention", "TimeToLive")


class ChangeSet(Kind):
    label, noun, has_other_names = "cloudformation.change_set", "change set", False
    id_field = arn_field = "ChangeSetId"
    binds, status, passing, shows_id = "ExecutionStatus", "ExecutionStatus", "EXECUTE_IN_PROGRESS", False

    @classmethod
    def read(cls, world: World, given: str) -> Thing | None:
        """`given` is an ARN, or a stack's name and the change set's with a space between."""
        stack, _, name = given.rpartition(" ")
        asked = {"ChangeSetName": name} | ({"StackName": stack} if stack else {})
        pages = [*world.pages("cloudformation:DescribeChangeSet", asked, remember=True)]
        changes = [each["ResourceChange"] for page in pages for each in page.get("Changes", ())]
        return cls.of(world, pages[0] | {"Changes": changes}) if pages[0] else None

    @classmethod
    def name(cls, thing: Thing) -> str:
        return str(thing["ChangeSetName"])


@stacks.previews(
    "CreateStack UpdateStack",
    also="cloudformation:CreateChangeSet cloudformation:ExecuteChangeSet cloudformation:DeleteChangeSet "
    "cloudformation:DeleteStack iam:PassRole",
)
def deploy(step: Step) -> None:
    """The preview makes a change set, and that is what runs. See `ExecuteChangeSet`."""
    raise Blocked("unreadable", f"{step.operation} is previewed through a change set, which only a proposal can make.")


@stacks.previews("ExecuteChangeSet", plain="DisableRollback RetainExceptOnCreate")
def execute(step: Step) -> None:
    """Shows each resource that is added, changed or removed. One that is or may be replaced is shown as deleted."""
    name, step.twin_errs = step["ChangeSetName"], True  # a stack cannot be copied with its resources' ids
    of = step["StackName"]  # an ARN needs none, and the change set's own stack is sent in its place
    changes = step.need(ChangeSet, name if name.startswith("arn:") else f"{of} {name}")
    stack = step.need(Stack, changes["StackName"])
    if (stack.region, stack.id) in step.world.changed(Stack):
        step.not_yet_known(f"The changes to {stack}")
    if changes["ExecutionStatus"] != "AVAILABLE":
        why = changes["StatusReason"] or f"It is {changes['ExecutionStatus']}."
        step.refuse(f"{changes} cannot be run. {why}", changes)
    step.resolved |= {"ChangeSetName": changes.id, "StackName": step.give("StackId", stack.arn)}
    step.give("StackName", stack.id)
    template = _template(step, StackName=stack.arn, ChangeSetName=changes.id, TemplateStage="Processed")
    step.deploys = given({"TemplateBody": template, "Parameters": changes["Parameters"]}, "TemplateBody Parameters")
    is_new = stack["StackStatus"] == "REVIEW_IN_PROGRESS"
    main = _create(step, stack, changes) if is_new else _update(step, stack, changes)
    members = {} if is_new else _members(step, stack)
    policies = {} if is_new else deletion_policies(step, stack)
    for each in sorted(changes["Changes"], key=in_order):
        each = {"PhysicalResourceId": members.get(each["LogicalResourceId"])} | each
        _apply(step, main, each, policies.get(each["LogicalResourceId"], "Delete"))
    _admit_what_is_unknown(main, changes["Changes"])
    # The stack can show its last update's status for a moment. Only the change set shows that this one has ended.
    step.update(changes, f"Runs {changes}.", {"ExecutionStatus": "EXECUTE_COMPLETE"}).harmless.add("ExecutionStatus")


def _template(step: Step, **asked: str) -> str | None:
    try:
        body = step.world.call("cloudformation:GetTemplate", **asked)["TemplateBody"]
    except (AwsError, KeyError):
        return None
    return body if isinstance(body, str) else json.dumps(body)


def _ending(changes: Thing, usual: str) -> Fields:
    is_import = any(each["Action"] == "Import" for each in changes["Changes"])
    return {"StackStatus": "IMPORT_COMPLETE" if is_import else usual}


def _create(step: Step, stack: Thing, changes: Thing) -> Change:
    state = _ending(changes, "CREATE_COMPLETE")
    detail = f", with {counted(len(changes['Changes']), 'resource')}"
    step.undo("DeleteStack", StackName=stack.id)
    return step.create(Stack, stack.id, state, detail, StackId=stack.arn, Tags=tags_of(changes["Tags"]))


def _update(step: Step, stack: Thing, changes: Thing) -> Change:
    step.relies[f"{Stack.label} {stack.id}.LastUpdatedTime"] = str(stack["LastUpdatedTime"])
    old, new = (
        {e["ParameterKey"]: e.get("ParameterValue") for e in each["Parameters"] or ()} for each in (stack, changes)
    )
    differing = sorted(name for name in new if old.get(name) != new[name])
    summary = f"Updates {stack}, changing {counted(len(changes['Changes']), 'resource')}"
    summary += f" and the parameters {listing(differing, 10)}." if differing else "."
    # By this an undo sees that the stack has been deployed again since.
    last = stack["ChangeSetId"]
    unread: dict[str, tuple[Any, Any]]
    unread = {"Last change set": (last, changes.id)} if last else {f"Change set {changes.name}": ("not run", "run")}
    had, tags = stack["Tags"] or {}, tags_of(changes["Tags"]) or stack["Tags"] or {}
    if retagged := sorted(key for key in {*had, *tags} if had.get(key) != tags.get(key)):
        summary += f" It changes the tags {listing(retagged, 10)}, there and on its resources."
        unread["Tags"] = had, tags
    change = step.update(stack, summary, _ending(changes, "UPDATE_COMPLETE"), "compensable", unread)
    if lost := {key: had[key] for key in retagged if key in had}:
        change.add_facts(0, tags_lost=lost)
    change.evidence = "reading"
    _undo_by_updating(step, stack, old)
    return change


def _undo_by_updating(step: Step, stack: Thing, parameters: dict[str, Any]) -> None:
    if (template := _template(step, StackName=stack.arn, TemplateStage="Original")) is None:
        return
    if len(template.encode()) > _LONGEST_TEMPLATE:
        step.way_back_note = "The old template is too long to send again. Deploy it from its source."
        return
    values = [
        {"ParameterKey": name} | ({"UsePreviousValue": True} if value == "****" else {"ParameterValue": Private(value)})
        for name, value in parameters.items()
    ]
    kept = given(stack, "Capabilities") | tag_list(stack)
    step.undo("UpdateStack", StackName=stack.id, TemplateBody=Private(template), Parameters=values, **kept)
    step.way_back_note = (
        "It deploys the present template again. What was deleted or replaced comes back empty, and a NoEcho parameter "
        "keeps its new value."
    )


def _members(step: Step, stack: Thing) -> dict[str, str | None]:
    what, key = f"the resources of {stack}", "StackResourceSummaries"
    listed = step.world.scan(what, "cloudformation:ListStackResources", key, StackName=stack.arn)
    return {each["LogicalResourceId"]: each.get("PhysicalResourceId") for each in listed}


def _apply(step: Step, main: Change, member: Fields, policy: str) -> None:
    """Record one resource's change. A change set that does not say whether it replaces one is taken to mean "maybe"."""
    action, name = member["Action"], member["LogicalResourceId"]
    replacement = member.get("Replacement", "Conditional") if action == "Modify" else "False"
    what = f"{name} ({member['ResourceType']})"
    policy = member.get("PolicyAction", policy if action == "Remove" else "Delete").removeprefix("ReplaceAnd")
    if action in ("Add", "Import"):
        return _within(step, main, _add(step, main, member))
    if action != "Remove" and replacement == "False":
        properties = _properties(member) or ["settings that are known only when it runs"]
        unread = dict.fromkeys(properties, ("as it is", "as in the new template"))
        thing = _thing(step, member)
        return _within(
            step, main, step.touch(thing, f"Changes {listing(properties, 10)} of {what}.", unread, "compensable")
        )
    if policy == "Retain":
        step.warn("left_behind", f"{member['PhysicalResourceId'] or name} leaves the stack, and goes on being billed.")
    else:
        _delete(step, member, policy, replacement)
    if action == "Modify":
        made = _add(step, main, member, " in its place, with none of its data")
        if replacement == "Conditional":
            made.effects[0] = made.effects[0].model_copy(update={"summary": f"May create a new, empty {what}."})
        _within(step, main, made)
    return None


def _add(step: Step, main: Change, member: Fields, detail: str = "") -> Change:
    """Its id has the stack's name, since other stacks use the same logical ids."""
    name, kind = member["LogicalResourceId"], member["ResourceType"]
    return step.create(Member, f"{main.thing.id}/{name}", {"Type": kind}, f" ({kind}){detail}", LogicalResourceId=name)


def _delete(step: Step, member: Fields, policy: str, replacement: str) -> None:
    first, name = len(step.changes), member["LogicalResourceId"]
    try:
        remove_member(step, member | {"PhysicalResourceId": member["PhysicalResourceId"] or name}, policy)
    except Blocked as refusal:
        if refusal.code != "would_be_refused":
            raise
        # Its users may be updated first, and then it does go.
        step.warn("will_fail", f"CloudFormation may fail to delete {name}: {str(refusal).partition(': ')[2]}")
        step.delete(_thing(step, member)).evidence = "reply"
    if replacement == "False" or not step.changes[first:]:
        return
    change, because = step.changes[first], listing(_properties(member, forcing=True), 5) or "its settings"
    verb = "It is replaced" if replacement == "True" else "This happens if it has to be replaced"
    summary = f"{change.effects[0].summary} {verb}, for the change to {because}."
    change.effects[0] = change.effects[0].model_copy(update={"summary": summary})
    change.add_facts(0, replaced="yes" if replacement == "True" else "maybe")
    for each in step.changes[first:] if replacement != "True" else ():
        each.evidence, each.breaks = "reply", "maybe"
    for each in step.changes[first:]:
        each.priced = False  # its successor is billed in its place


def _thing(step: Step, member: Fields) -> Thing:
    """Return the resource as its own kind if there is one, so that guards and tags apply to it."""
    kind = next((each for each in KINDS.values() if each.in_stack == member["ResourceType"]), None)
    name = member["PhysicalResourceId"] or member["LogicalResourceId"]
    found = step.world.look(kind, name) if kind else None
    return found or Thing(Member, name, step.world.region, {"Type": member["ResourceType"]})


def _properties(member: Fields, forcing: bool = False) -> list[str]:
    targets = (each.get("Target", {}) for each in member.get("Details", ()))
    kept = (each for each in targets if not forcing or each.get("RequiresRecreation") in ("Always", "Conditionally"))
    return sorted({each.get("Name") or each.get("Attribute", "") for each in kept} - {""})


def _within(step: Step, main: Change, own: Change) -> None:
    """Move a change's effects to the stack's. Only the stack's status shows whether it happened."""
    step.changes.remove(own)
    main.effects += [each.model_copy(update={"facts": each.facts | {"stack": main.thing.id}}) for each in own.effects]


def _admit_what_is_unknown(main: Change, members: list[Fields]) -> None:
    def admit(about: str, because: str, *hidden: Any) -> None:
        main.effects.append(
            Unknown(summary=f"Not known: {about}. {because}", about=about, because=because, may_hide=hidden)
        )

    kept = [each for each in members if each["Action"] != "Remove"]
    if kept:
        because = "A change set names the settings, but Foreshow does not judge their values. Read the template."
        admit("what the new settings allow, cost and break", because, "access", "money", "breakage")
    opaque = [
        each["LogicalResourceId"]
        for each in kept
        if each["ResourceType"].startswith(_OPAQUE)
        or each["Action"] == "Dynamic"
        or any(word in name for name in _properties(each) for word in _EXPIRING)
    ]
    if opaque:
        because = "A nested stack, a custom resource or a shorter retention can delete things that are not listed."
        admit(f"what {listing(opaque, 5)} deletes", because, "resource", "access", "money", "breakage")
