"""A function's environment variables. Their values can be secrets, so effects hold only their names."""

from dataclasses import replace

from foreshow.adapters.aws.channel.values import SEALED
from foreshow.adapters.aws.model.fields import Fields, Private, mentions
from foreshow.adapters.aws.model.resource import Thing
from foreshow.adapters.aws.model.step import Step
from foreshow.adapters.kit import listing

# From "Defined runtime environment variables" in the Lambda Developer Guide.
_RESERVED = (
    "_HANDLER _X_AMZN_TRACE_ID AWS_REGION AWS_DEFAULT_REGION AWS_EXECUTION_ENV AWS_LAMBDA_FUNCTION_NAME "
    "AWS_LAMBDA_FUNCTION_MEMORY_SIZE AWS_LAMBDA_FUNCTION_VERSION AWS_LAMBDA_INITIALIZATION_TYPE "
    "AWS_LAMBDA_LOG_GROUP_NAME AWS_LAMBDA_LOG_STREAM_NAME AWS_ACCESS_KEY AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY "
    "AWS_SESSION_TOKEN AWS_LAMBDA_RUNTIME_API LAMBDA_TASK_ROOT LAMBDA_RUNTIME_DIR"
).split()


def asked_variables(step: Step) -> dict[str, str]:
    variables: dict[str, str] = (step["Environment"] or {}).get("Variables", {})
    if reserved := [name for name in variables if name in _RESERVED]:
        step.refuse(f"Lambda sets {listing(reserved, 5)} itself. Leave that out of the variables.")
    return variables


def holding(variables: dict[str, str]) -> Fields:
    """Return what later steps may assume of a function with these variables."""
    return {"Environment": {"Variables": variables}, "Mentions": mentions(variables)}


def replace_variables(step: Step, thing: Thing) -> Fields:
    """Record the replacement of a function's variables, and return the `Environment` that puts the old ones back.

    A masked value stands for the present one. A value that is given counts as new even if it is the same, or an agent
    could learn a secret by guessing.
    """
    if error := (thing["Environment"] or {}).get("Error"):
        step.cannot_read(f"The variables of {thing}", f"Lambda could not decrypt them ({error.get('ErrorCode')}).")
    old, asked = (thing["Environment"] or {}).get("Variables") or {}, asked_variables(step)
    step.require_unchanged(thing, old)
    kept = {name: old[name] for name, value in asked.items() if value == SEALED and name in old}
    new = asked | kept
    step.resolved["Environment"] = {"Variables": new}
    step.rely_unless_changed(thing, "Environment", step.fingerprint(old))
    dropped, added = sorted(old.keys() - new.keys()), sorted(new.keys() - old.keys())
    overwritten = sorted((new.keys() & old.keys()) - kept.keys())
    said = {"overwriting": overwritten, "dropping": dropped, "adding": added}
    how = "; ".join(f"{verb} {listing(names, 10)}" for verb, names in said.items() if names)
    change = step.update(
        replace(thing, info=thing.info | holding(new)),
        f"Changes the variables of {thing}, {how}.",
        {"Variables": sorted(new)},
        unread={f"Variables.{name}": step.overwritten(name) for name in overwritten},
    )
    if dropped:
        change.interrupts(f"its code may need {listing(dropped, 10)}", is_sure=False)
    elif overwritten:
        step.unsearched.append("what the function's code does with the new values")
    step.way_back_expects = {name: new[name] for name in (*overwritten, *added)}
    return {"Environment": {"Variables": {name: SEALED if name in kept else Private(old[name]) for name in old}}}
