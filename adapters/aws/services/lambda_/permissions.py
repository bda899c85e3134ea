"""Who may call a Lambda function."""

import json
from dataclasses import replace

from foreshow.adapters.aws import access
from foreshow.adapters.aws.model import policies
from foreshow.adapters.aws.model.fields import Fields
from foreshow.adapters.aws.model.resource import Thing
from foreshow.adapters.aws.model.step import Step, changed
from foreshow.adapters.aws.services.lambda_.kinds import Function, lambda_, need_function, split_name, statements_of


@lambda_.previews("AddPermission RemovePermission", plain="RevisionId EventSourceToken")
def set_permission(step: Step) -> None:
    """Shows who can invoke it. Refused for a statement id that is taken, or is not there."""
    if qualifier := step["Qualifier"] or split_name(step["FunctionName"])[1]:
        return _permit_version(step, qualifier)
    # Lambda words a statement its own way, so only its presence is read back.
    thing, name, adding = need_function(step, "Statements"), step["StatementId"], step.operation.startswith("Add")
    if (name in (thing["Statements"] or ())) == adding:
        step.refuse(f"{thing} has {'a' if adding else 'no'} statement {name}.", thing)
    statement = (
        _statement(step, thing)
        if adding
        else (thing["Added"] or {}).get(name) or statements_of(step.world, thing)[name]
    )
    statement = json.loads(policies.tidy({"Statement": [statement]}) or "")["Statement"][0]
    thing = replace(thing, info=thing.info | {"Added": (thing["Added"] or {}) | {name: statement}})
    names = sorted({*(thing["Statements"] or ())} ^ {name})
    change = step.update(
        thing, f"{'Adds' if adding else 'Removes'} the permission {name} of {thing}.", {"Statements": names}
    )
    one = [policies.tidy({"Statement": [statement]})]
    change.breaks = "maybe" if access.compare(step, change, [] if adding else one, one if adding else []) else "nothing"
    if adding:
        step.undo("RemovePermission", FunctionName=thing.id, StatementId=name)
    else:
        step.undo("AddPermission", FunctionName=thing.id, StatementId=name, **_permission(statement))
        step.twin_errs = True  # its functions have no policy
    return None


def _permit_version(step: Step, qualifier: str) -> None:
    """Preview a change to the permissions of a version or an alias, whose own policy is not read."""
    thing, name = step.need(Function, split_name(step["FunctionName"])[0]), step["StatementId"]
    step.twin_errs = True
    if step.operation == "AddPermission":
        change = step.touch(
            thing, f"Adds the permission {name} of {thing}, for {qualifier}.", {f"Permission {name}": (None, "granted")}
        )
        access.compare(step, change, [], [policies.tidy({"Statement": [_statement(step, thing)]})])
        step.undo("RemovePermission", FunctionName=thing.id, StatementId=name, Qualifier=qualifier)
    else:
        step.touch(
            thing,
            f"Removes the permission {name} of {thing}, for {qualifier}.",
            {f"Permission {name}": ("granted", None)},
        ).breaks = "maybe"
        step.unknown_dependents(f"who loses access to {thing}", "The policy of a version or an alias is not read.")


_CONDITIONS = {
    "SourceArn": ("ArnLike", "AWS:SourceArn"),
    "SourceAccount": ("StringEquals", "AWS:SourceAccount"),
    "PrincipalOrgID": ("StringEquals", "aws:PrincipalOrgID"),
    "FunctionUrlAuthType": ("StringEquals", "lambda:FunctionUrlAuthType"),
}


def _statement(step: Step, thing: Thing) -> Fields:
    conditions: Fields = {}
    for name, value in step.given(" ".join(_CONDITIONS)).items():
        conditions.setdefault(_CONDITIONS[name][0], {})[_CONDITIONS[name][1]] = value
    who = {"Service" if step["Principal"].endswith(".amazonaws.com") else "AWS": step["Principal"]}
    if "Service" in who and not conditions:
        step.warn(
            "open_to_service",
            f"With no SourceArn or SourceAccount, any account's {step['Principal']} can invoke it.",
            thing,
        )
    return {
        "Sid": step["StatementId"],
        "Effect": "Allow",
        "Principal": who,
        "Action": step["Action"],
        "Resource": thing.arn,
        "Condition": conditions,
    }


def _permission(statement: Fields) -> Fields:
    tests = {key.lower(): values[0] for each in statement.get("Condition", {}).values() for key, values in each.items()}
    kept = {name: tests[key.lower()] for name, (_, key) in _CONDITIONS.items() if key.lower() in tests}
    return {"Action": statement["Action"][0], "Principal": next(iter(statement["Principal"].values()))[0], **kept}


@lambda_.previews("CreateFunctionUrlConfig UpdateFunctionUrlConfig DeleteFunctionUrlConfig", plain="Cors InvokeMode")
def set_url(step: Step) -> None:
    """A URL with no authentication is public."""
    thing, auth = need_function(step, "UrlAuthType"), step["AuthType"]
    verb = step.operation.removesuffix("FunctionUrlConfig")
    if bool(thing["UrlAuthType"]) == (verb == "Create"):
        step.refuse(f"{thing} has {'a' if verb == 'Create' else 'no'} URL.", thing)
    auth = auth or (thing["UrlAuthType"] if verb == "Update" else None)
    summary = {"Create": f"Gives {thing} a URL.", "Delete": f"Deletes the URL of {thing}."}.get(verb) or changed(
        thing, {"UrlAuthType": auth}
    )
    change = step.update(thing, summary, {"UrlAuthType": auth}, "reversible" if auth else "irreversible")
    if auth == "NONE":
        change.opens(f"Opens {thing} to anyone on the internet, as far as its policy allows.", "*", public=True)
    elif thing["UrlAuthType"] not in (None, auth):
        change.interrupts("whoever calls its URL as before is refused", is_sure=False)
    step.twin_errs = verb != "Create"  # its functions have no URL
    if verb == "Create":
        step.undo("DeleteFunctionUrlConfig", FunctionName=thing.id)
    elif verb == "Update":
        step.undo(step.operation, FunctionName=thing.id, AuthType=thing["UrlAuthType"])
    else:
        step.way_back_note = "A new URL has another address."
