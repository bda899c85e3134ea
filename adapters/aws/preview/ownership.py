"""Resources that a CloudFormation stack owns. Changing one behind its back can fail or be undone at its next update."""

from foreshow.adapters.aws.channel import AwsError
from foreshow.adapters.aws.model.resource import KINDS, Thing, World
from foreshow.adapters.aws.model.step import Step

# These leave a resource's definition as it is.
_OPERATING = ("Start", "Stop", "Reboot", "Purge", "PutSecretValue", "UpdateSecretVersionStage")
_BY_THE_STACK = ("DeleteStack", "ExecuteChangeSet")
_FEW_STACKS = 10  # up to this many, listing all their resources once is cheaper than asking about each resource


def name_owners(step: Step) -> None:
    for change in () if step.operation.startswith((*_OPERATING, *_BY_THE_STACK)) else step.changes:
        thing, main = change.before, change.effects[0]
        if not thing or thing.new or not thing.kind.in_stack or main.facts.get("unchanged"):
            continue
        if name := _owner(step, thing):
            change.add_facts(0, stack=name)
            if main.kind == "resource" and main.change == "delete" and not main.approximate:
                change.hits.append((Thing(KINDS["cloudformation.stack"], name, step.world.region, {}), "owns", "maybe"))
            else:
                said = f"{main.summary} The stack {name} owns it, and may put that back."
                change.effects[0] = change.effects[0].model_copy(update={"summary": said})


def _owner(step: Step, thing: Thing) -> str | None:
    tags: dict[str, str] = thing["Tags"] or {}
    if "aws:autoscaling:groupName" in tags:  # it has the tags of its group's stack
        return None
    try:
        return tags.get("aws:cloudformation:stack-name") or _listed_in(step.world, thing)
    except AwsError as error:
        if error.is_transient:
            step.world.gaps[f"whether a stack owns {thing}"] = str(error)
        else:
            step.unsearched.append("stacks that may own it")
        return None


def _listed_in(world: World, thing: Thing) -> str | None:
    """Find the stack that lists a resource as a member.

    Many types, such as roles and queues, are not given their stack's tags.
    """
    page = world.call("cloudformation:DescribeStacks")
    stacks = [each["StackName"] for each in page.get("Stacks", ()) if each["StackStatus"] != "DELETE_COMPLETE"]
    if len(stacks) > _FEW_STACKS or page.get("NextToken"):
        asked = {"PhysicalResourceId": thing[thing.kind.in_stack_as] or thing.id}
        found = world.call("cloudformation:DescribeStackResources", **asked).get("StackResources", ())
        return next((each["StackName"] for each in found if _is(thing, each)), None)

    def owns(stack: str) -> bool:
        members = world.listed("cloudformation:ListStackResources", "StackResourceSummaries", StackName=stack)
        return any(_is(thing, each) for each in members)

    return next((name for name, is_owner in zip(stacks, world.each(owns, stacks), strict=True) if is_owner), None)


def _is(thing: Thing, member: dict[str, str]) -> bool:
    name = member.get("PhysicalResourceId", "")
    is_named = name in thing.names or name.rpartition("/")[2] == thing.id
    return is_named and member["ResourceType"] == thing.kind.in_stack
