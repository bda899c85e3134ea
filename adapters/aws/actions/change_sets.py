"""The change set that previews `CreateStack` or `UpdateStack`, and that is run in the call's place.

Making and deleting one are declared calls. They change no resource of the stack.
"""

import json
import re
import time
import uuid
from collections.abc import Callable, Mapping

from foreshow.adapters.aws import secret_text
from foreshow.adapters.aws.channel import Aws, AwsError, catalogue, values
from foreshow.adapters.aws.model.fields import Fields, unborn
from foreshow.adapters.aws.model.resource import given
from foreshow.adapters.aws.params import Call
from foreshow.adapters.aws.redaction import secrets
from foreshow.adapters.aws.redaction.readable import Path
from foreshow.adapters.kit import Blocked, Handles, Reply, Request, Unreachable, listing

DECLARED = {
    "cloudformation:CreateChangeSet": "Makes a change set, which changes nothing until it is run.",
    "cloudformation:DeleteChangeSet": "Deletes a change set that was not run.",
    "cloudformation:DeleteStack": "Deletes the empty stack that CloudFormation made to hold that change set.",
}

_TYPES = {"cloudformation:CreateStack": "CREATE", "cloudformation:UpdateStack": "UPDATE"}
_WHEN_RUN = "DisableRollback RetainExceptOnCreate ClientRequestToken"
_PATIENCE = 90  # seconds, for CloudFormation to work the changes out


def is_needed(call: Call) -> bool:
    return call.name in _TYPES


def may_be_needed(operation: object) -> bool:
    """Go by an operation's name in any spelling. A reference could stand for any name."""
    return not isinstance(operation, str) or bool(re.search(r"(create|update).?stack\s*$", operation, re.IGNORECASE))


def in_place_of(call: Call, handles: Mapping[str, str]) -> Call:
    """Return the call that runs the step's change set, if it has one."""
    if not (is_needed(call) and "change_set" in handles):
        return call
    params = {"ChangeSetName": handles["change_set"]} | given(call.params, _WHEN_RUN)
    return Call(service="cloudformation", operation="ExecuteChangeSet", params=params, region=call.region)


def for_approver(call: Call, deploys: Fields, is_id: Callable[[str], bool]) -> dict[Path, str]:
    """Return the template, the parameters and the stack's other settings, with their secrets masked.

    The request that runs holds none of them. `deploys` is what AWS says that the change set holds.
    """
    params = deploys | (call.params if is_needed(call) else {})
    any_update = Call(service="cloudformation", operation="UpdateStack", params={"StackName": "any"})
    withheld = secret_text.withheld(any_update, given(params, "TemplateBody Parameters"), is_id)
    shown: dict[Path, str] = {
        (name,): secrets.in_text(value if isinstance(value, str) else json.dumps(value))
        for name, value in params.items()
        if name not in ("StackName", "Parameters", *_WHEN_RUN.split())
    }
    if "TemplateBody" in params:
        shown["TemplateBody",] = secrets.in_text(secret_text.without_secret_defaults(params["TemplateBody"]))
    for place, each in enumerate(params.get("Parameters", ())):
        if text := withheld.get(("Parameters", place, "ParameterValue")):
            shown["Parameters", each.get("ParameterKey", "")] = text
    return shown


def with_stack_id(reply: Reply, request: Request) -> Reply:
    """Add the stack's id to the answer. A tool that called `CreateStack` or `UpdateStack` expects it."""
    if request.operation != "cloudformation:ExecuteChangeSet":
        return reply
    fields: Fields = request.params
    answer = {"status": 200, "reply": {"StackId": fields["params"]["StackName"]}}
    return reply.model_copy(update={"answer": answer})


def make(call: Call, region: str, aws: Aws, handles: Handles) -> None:
    """Make the change set, and wait until CloudFormation has worked it out."""
    params = _params(call)
    _refuse_macros(params, region, aws)
    discard(aws, handles)
    # These are saved first, so that it is found after a crash or a lost reply.
    name = f"foreshow-{uuid.uuid4().hex}"
    for key, value in {"region": region, "stack": params["StackName"], "name": name}.items():
        handles.hold(key, value)
    try:
        made = aws.declared("cloudformation:CreateChangeSet", region, params | {"ChangeSetName": name})
    except AwsError as error:
        if error.is_transient:
            raise
        said = values.scrubbed(error.message, call.params, call.shape)
        raise Blocked("would_be_refused", f"AWS would refuse {call.name}: {said}") from None
    handles.hold("change_set", made["Id"])
    deadline, pause = time.monotonic() + _PATIENCE, 0.5
    while _described(aws, handles).get("Status") in ("CREATE_PENDING", "CREATE_IN_PROGRESS"):
        if time.monotonic() > deadline:
            raise Unreachable(f"CloudFormation had not worked out the changes after {_PATIENCE} s. Try again.")
        time.sleep(pause := min(pause * 1.5, 5))


def discard(aws: Aws, handles: Handles) -> None:
    """Delete a change set that was not run, and a stack that exists only to hold it."""
    if "name" not in handles:
        return
    region, found = handles["region"], _described(aws, handles)
    if found and not found.get("ExecutionStatus", "").startswith("EXECUTE_"):
        stack = {"StackName": found["StackId"]}
        (described,) = aws.read("cloudformation", "DescribeStacks", region, stack)["Stacks"]
        listed = aws.read("cloudformation", "ListChangeSets", region, stack)["Summaries"]
        is_alone = all(
            each["ChangeSetId"] == found["ChangeSetId"] for each in listed if each["StackId"] == found["StackId"]
        )
        aws.declared("cloudformation:DeleteChangeSet", region, {"ChangeSetName": found["ChangeSetId"]})
        if described["StackStatus"] == "REVIEW_IN_PROGRESS" and is_alone:
            aws.declared("cloudformation:DeleteStack", region, stack)
    for key in [*handles]:
        handles.drop(key)


def _described(aws: Aws, handles: Mapping[str, str]) -> Fields:
    asked = {"ChangeSetName": handles.get("change_set", handles["name"]), "StackName": handles["stack"]}
    try:
        return aws.read("cloudformation", "DescribeChangeSet", handles["region"], asked)
    except AwsError as error:
        if error.code == "ChangeSetNotFound" or "does not exist" in error.message:
            return {}
        raise


def _params(call: Call) -> Fields:
    if unborn(repr(call.params)):
        raise Blocked(
            "bad_reference", "A change set cannot hold an id that an earlier step makes. Propose this afterwards."
        )
    if values.SEALED in repr(call.params):
        raise Blocked("masked_value", f"{values.SEALED} is not a real value. Use UsePreviousValue to keep a parameter.")
    params = {"OnStackFailure" if name == "OnFailure" else name: value for name, value in call.params.items()}
    params = {name: value for name, value in params.items() if name not in _WHEN_RUN.split()}
    shape = catalogue.operation("cloudformation", "CreateChangeSet").input_shape
    if others := sorted(name for name, value in params.items() if name not in shape.members and value is not False):
        message = f"A change set cannot carry {listing(others, 5)}, so this call has no preview."
        raise Blocked("bad_params", f"{message} Leave that out, or set it in a later plan.", others[0])
    return {name: value for name, value in params.items() if name in shape.members} | {
        "ChangeSetType": _TYPES[call.name]
    }


def _refuse_macros(params: Fields, region: str, aws: Aws) -> None:
    """A macro is a Lambda function, which CloudFormation runs as soon as the change set is made."""
    source = given(params, "TemplateBody TemplateURL") or given(params, "StackName")
    if "TemplateBody" in source and not re.search(r"Transform|\\", source["TemplateBody"]):
        return
    try:
        declared = aws.read("cloudformation", "GetTemplateSummary", region, source).get("DeclaredTransforms", ())
    except AwsError as error:
        if error.is_transient:
            raise
        raise Blocked("would_be_refused", f"The template could not be checked for macros. {error}") from None
    if macros := [each for each in declared if not each.startswith("AWS::")]:
        message = f"The template uses the macro {listing(macros, 3)}, whose code a preview would run."
        raise Blocked("not_allowed", f"{message} Propose CreateChangeSet, and then ExecuteChangeSet.", macros[0])
