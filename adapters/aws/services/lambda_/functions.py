"""Making, changing and deleting Lambda functions."""

from foreshow.adapters.aws.model import policies
from foreshow.adapters.aws.model.change import Change
from foreshow.adapters.aws.model.fields import Fields
from foreshow.adapters.aws.model.resource import KINDS, Thing, given
from foreshow.adapters.aws.model.step import Step, changed
from foreshow.adapters.aws.services.iam.kinds import Role
from foreshow.adapters.aws.services.lambda_.kinds import Function, Trigger, lambda_, need_function, split_name
from foreshow.adapters.aws.services.lambda_.variables import asked_variables, holding, replace_variables
from foreshow.adapters.kit import counted, listing

_TO_CONFIGURE = (
    "iam:PassRole lambda:GetLayerVersion ec2:DescribeSecurityGroups ec2:DescribeSubnets ec2:DescribeVpcs "
    "ec2:GetSecurityGroupsForVpc"
)


@lambda_.previews("DeleteFunction")
def delete_function(step: Step) -> None:
    """Deletes its code, versions and aliases, and shows what invokes it. A version that an alias uses is refused."""
    thing = need_function(step, "Versions")
    version, versions = step["Qualifier"] or split_name(step["FunctionName"])[1], thing["Versions"] or []
    step.way_back_note = "Its code is not kept. Deploy it again from its source."
    if version is None:
        change = step.delete(
            thing, f", with its code and {counted(len(versions), 'published version')}", size=thing["CodeSize"]
        )
        triggers = step.world.find(Trigger, lambda each: each["Function"] == thing.id)
        change.hits += [(each, f"feeds from {each['EventSourceArn'].split(':')[5]} into", "whole") for each in triggers]
        return
    if version not in versions and not step.is_minted(version):
        step.refuse(f"{version} is not a published version of {thing}. Only those can be deleted on their own.", thing)
    aliases = step.world.scan(f"the aliases of {thing}", "lambda:ListAliases", "Aliases", FunctionName=thing.id)
    using = [
        each["Name"]
        for each in aliases
        if version in (each["FunctionVersion"], *each.get("RoutingConfig", {}).get("AdditionalVersionWeights", ()))
    ]
    step.refuse_while(thing, f"has version {version} behind the alias", using, "Move that first.")
    left = {"Versions": [each for each in versions if each != version]}
    change = step.delete(thing, verb=f"Deletes version {version} of", lingers=left)
    change.breaks = "maybe"
    change.effects[0] = change.effects[0].model_copy(update={"name": f"version {version} of {thing.name}"})
    step.twin_errs = True  # its functions have no versions


@lambda_.previews(
    "CreateFunction",
    plain="Code Description PackageType Publish Architectures Layers TracingConfig LoggingConfig EphemeralStorage",
    also=f"{_TO_CONFIGURE} lambda:TagResource s3:GetObject s3:GetObjectVersion",
)
def create_function(step: Step) -> None:
    """Shows the role that its code gets. Refused for a taken name, or a role that Lambda may not assume."""
    name, role = split_name(step["FunctionName"])[0], _assumable(step)
    step.vacant(Function, name)
    variables = asked_variables(step)
    state = step.given("Role Runtime Handler MemorySize Timeout") | {"Variables": sorted(variables)}
    arn = step.give("FunctionArn", step.world.arn("lambda", f"function:{step.give('FunctionName', name)}"))
    info: Fields = step.given("VpcConfig DeadLetterConfig KMSKeyArn") | holding(variables) | {"Tags": step.tags()}
    step.create(Function, name, state, FunctionArn=arn, **info).opens(
        f"Lets the code of the function {name} act as {role}.", arn
    )
    step.undo("DeleteFunction", FunctionName=name)
    step.twin_errs = "ZipFile" not in step["Code"] or bool(step["Layers"] or step["VpcConfig"])  # the copy has none


@lambda_.previews("UpdateFunctionConfiguration", plain="Description RevisionId", also=_TO_CONFIGURE)
def configure_function(step: Step) -> None:
    """Role, runtime, memory and time. `Environment` replaces every variable, and a masked one keeps its value."""
    thing = need_function(step)
    role = _assumable(step) if step["Role"] else None
    back: Fields = {}
    if after := step.given("Role Runtime Handler MemorySize Timeout"):
        change = step.update(thing, changed(thing, after), after)
        back = given(thing, " ".join(after))
        if role and role.arn != thing["Role"]:
            change.opens(f"Lets the code of {thing} act as {role}.", thing.arn)
        if others := [name for name in ("Role", "Runtime", "Handler") if after.get(name, thing[name]) != thing[name]]:
            change.interrupts(f"its code has not been tried with the new {listing(others, 3).lower()}", is_sure=False)
        if any(after[name] < (thing[name] or 0) for name in after.keys() & {"MemorySize", "Timeout"}):
            step.unsearched.append("invocations that need more memory or time")
        if after.get("Timeout", 0) > (thing["Timeout"] or 3):
            _outlast_queues(step, change, after["Timeout"])
        thing = change.after or thing
    if step["Environment"] is not None:
        back |= replace_variables(step, thing)
    step.undo(step.operation, FunctionName=thing.id, **back)


def _outlast_queues(step: Step, change: Change, timeout: int) -> None:
    """Show what may break if the function can run for longer than its queue hides a message.

    Lambda checks this only when a trigger is made or changed.
    """
    name = change.thing.id
    for trigger in step.world.find(Trigger, lambda each: each["Function"] == name, FunctionName=name):
        source = trigger["EventSourceArn"] or ""
        if ":sqs:" not in source:
            continue
        if f":{step.world.source.account}:" not in source:
            step.unsearched.append("its queues in other accounts")
        elif (queue := step.world.look(KINDS["sqs.queue"], source)) and (
            hidden := int(queue["VisibilityTimeout"] or 30)
        ) < timeout:
            because = f"it can then run longer than the {hidden} seconds for which {queue} hides a message"
            change.interrupts(f"{because}, and so get the message twice", is_sure=False)


@lambda_.previews("PutFunctionConcurrency DeleteFunctionConcurrency")
def set_concurrency(step: Step) -> None:
    """A limit of 0 stops the function, and shows what invokes it."""
    thing, after = need_function(step, "Concurrency"), {"Concurrency": step["ReservedConcurrentExecutions"]}
    summary = f"Stops {thing}, by a concurrency of 0." if after["Concurrency"] == 0 else changed(thing, after)
    change, limit = step.update(thing, summary, after), after["Concurrency"]
    if limit == 0 and thing["Concurrency"] != 0:
        change.stops("every invocation is throttled", verb="Breaks")
    elif limit and limit < (thing["Concurrency"] or limit + 1):
        step.unsearched.append("traffic above the new limit")
    if (limit or 0) > (thing["Concurrency"] or 0):
        step.unsearched.append("other functions, which lose the concurrency that this one reserves")
    elif limit is None and thing["Concurrency"]:
        step.unsearched.append("traffic that needs the reserved concurrency, and what the limit protects")
    if thing["Concurrency"] is None:
        step.undo("DeleteFunctionConcurrency", FunctionName=thing.id)
    else:
        step.undo("PutFunctionConcurrency", FunctionName=thing.id, ReservedConcurrentExecutions=thing["Concurrency"])


def _assumable(step: Step) -> Thing:
    role = step.need(Role, step["Role"])
    trusted = (each.principal for each in policies.grants(role["AssumeRolePolicyDocument"]) if each.allows)
    if {"lambda.amazonaws.com", "*"}.isdisjoint(trusted):
        step.refuse(f"{role} does not trust lambda.amazonaws.com.", role)
    return role
