"""Deploying to Lambda and rolling back: a function's code, its versions and its aliases."""

import base64
import hashlib

from foreshow.adapters.aws.channel import values
from foreshow.adapters.aws.model.change import Change, within
from foreshow.adapters.aws.model.fields import ApiCall, Fields, unborn
from foreshow.adapters.aws.model.registry import Service
from foreshow.adapters.aws.model.resource import Kind, Thing, World, given
from foreshow.adapters.aws.model.step import Step, changed
from foreshow.adapters.aws.services.iam.kinds import Role
from foreshow.adapters.aws.services.lambda_.kinds import Function, Trigger, need_function, split_name
from foreshow.adapters.aws.services.s3.contents import Object
from foreshow.adapters.kit import listing

lambda_ = Service("lambda", "GetAlias")

_SHOWN = "CodeSha256 Runtime Handler MemorySize Timeout Role"
_COMPARED = (
    "Environment Layers VpcConfig Architectures DeadLetterConfig KMSKeyArn EphemeralStorage ImageConfigResponse "
    "FileSystemConfigs LoggingConfig TracingConfig SnapStart DurableConfig CapacityProviderConfig"
)


class Version(Kind):
    """A published version. Its id is `function:number`."""

    label, noun, has_other_names = "lambda.version", "function version", False
    id_field, arn_field, binds = "Id", "FunctionArn", "CodeSha256"

    @classmethod
    def read(cls, world: World, given: str) -> Thing | None:
        name, number = split_name(given)
        said = world.call("lambda:GetFunctionConfiguration", FunctionName=name, Qualifier=number)
        return cls.of(world, said | {"Id": given}) if said and said.get("Version") == number else None


class Alias(Kind):
    """Its id is `function:alias`."""

    label, noun, has_other_names = "lambda.alias", "function alias", False
    id_field, arn_field, binds = "Id", "AliasArn", "FunctionVersion"

    @classmethod
    def read(cls, world: World, given: str) -> Thing | None:
        name, alias = split_name(given)
        said = world.call("lambda:GetAlias", FunctionName=name, Name=alias)
        return cls.of(world, said | {"Id": given}, Shares=_shares(said.get("RoutingConfig"))) if said else None

    @classmethod
    def recreate(cls, thing: Thing) -> list[ApiCall]:
        return [("lambda:CreateAlias", _as_it_is(thing) | given(thing, "Description"))]

    @classmethod
    def for_twin(cls, thing: Thing) -> list[ApiCall]:
        return []


def _shares(routing: Fields | None) -> dict[str, str]:
    """Return the share of invocations that each further version gets, as text, since a plan holds no fractions."""
    return {
        number: str(float(share)) for number, share in ((routing or {}).get("AdditionalVersionWeights") or {}).items()
    }


def _as_it_is(alias: Thing) -> Fields:
    name, own = split_name(alias.id)
    routing = {"AdditionalVersionWeights": alias["Shares"] or {}}
    return {"FunctionName": name, "Name": own, "FunctionVersion": alias["FunctionVersion"], "RoutingConfig": routing}


@lambda_.previews("UpdateFunctionCode", plain="RevisionId", mints="Version", also="s3:GetObject s3:GetObjectVersion")
def update_code(step: Step) -> None:
    """Says whether a published version still holds the old code. Code in S3 is pinned to the object as it is now."""
    thing, step.twin_errs = need_function(step), True  # the copy has other code
    source = step.one_of("ZipFile", "S3Key", "ImageUri")
    if (thing["PackageType"] == "Image") != bool(step["ImageUri"]):
        step.refuse(f"{thing} is packaged as {thing['PackageType'] or 'Zip'}, and that cannot be changed.", thing)
    if step["ZipFile"]:
        digest = base64.b64encode(hashlib.sha256(values.to_bytes(source)).digest()).decode()
        change = step.update(thing, f"Replaces the code of {thing}.", {"CodeSha256": digest})
    else:
        source = _in_s3(step) if step["S3Key"] else source
        change = step.touch(thing, f"Replaces the code of {thing} with {source}.", {"Code": ("its own", source)})
        step.world.note(thing, CodeSha256=None)
        if step["ImageUri"] and "@sha256:" not in source:
            step.world.gaps[f"which image {source} is"] = "A tag can move. Name the image by its digest."
    if not change.is_idle:
        change.interrupts("Foreshow has not tried the new code", is_sure=False)
        _say_where_the_old_code_is(step, thing)
    if step["Publish"]:
        _publish(step, step.world.get(Function, thing.id) or thing)


def _in_s3(step: Step) -> str:
    name, wanted = f"{step['S3Bucket']}/{step['S3Key']}", step["S3ObjectVersion"]
    found = step.world.look(Object, name)
    if found and not found.new:
        held = [each for each in found["History"] if each.size is not None]
        own = next((each for each in held if (each.id == wanted if wanted else each.latest)), None)
        if own is None:
            step.refuse(f"there is no object s3://{name}{f' with the version {wanted}' if wanted else ''}.")
        step.rely_unless_changed(found, "contents", own.etag)
    return f"s3://{name}"


def _say_where_the_old_code_is(step: Step, thing: Thing) -> None:
    holding = [each["Version"] for each in _published(step, thing) if each.get("CodeSha256") == thing["CodeSha256"]]
    if holding:
        step.way_back_note = f"Version {holding[-1]} keeps the old code, and an alias can point at that."
    else:
        step.way_back_note = "Deploy the old code again from its source."
        if not thing.new:
            step.warn("last_backup", f"Foreshow found no published version with the present code of {thing}.", thing)


def _published(step: Step, thing: Thing) -> list[Fields]:
    listed = step.world.scan(
        f"the versions of {thing}", "lambda:ListVersionsByFunction", "Versions", FunctionName=thing.id
    )
    return sorted((each for each in listed if each["Version"].isdecimal()), key=lambda each: int(each["Version"]))


@lambda_.previews("PublishVersion", plain="Description RevisionId", mints="Version")
def publish_version(step: Step) -> None:
    """Changes nothing that runs. Lambda makes no new version if the newest has the same code and settings."""
    thing, step.twin_errs = need_function(step), True
    if thing["CodeSha256"] and step["CodeSha256"] not in (None, thing["CodeSha256"]):
        step.refuse(f"the code of {thing} has the digest {thing['CodeSha256']}.", thing)
    if number := _publish(step, thing):
        step.undo("DeleteFunction", FunctionName=thing.id, Qualifier=number)


def _publish(step: Step, thing: Thing) -> str | None:
    """Record the version, and return its number if it is certain to be a new one."""
    newest, number = next(reversed(_published(step, thing)), {}), step.minted("Version")
    settings = given(thing, f"{_SHOWN} {_COMPARED}")
    is_new = not newest or any(thing[name] not in (None, newest.get(name)) for name in _SHOWN.split())
    detail = "" if is_new else f", unless version {newest['Version']} has the same code and settings"
    arn = step.give("FunctionArn", f"{thing.arn}:{number}")
    step.create(Version, f"{thing.id}:{number}", {}, f" of {thing}{detail}", FunctionArn=arn, **settings)
    return number if is_new else None


@lambda_.previews("CreateAlias UpdateAlias", plain="Description RevisionId")
def point_alias(step: Step) -> None:
    """Shows how the code and settings of the two versions differ, and a role that no longer exists."""
    function, step.twin_errs = need_function(step), True  # the copy has no versions
    name = f"{function.id}:{step['Name']}"
    after = step.given("FunctionVersion")
    if step["RoutingConfig"] is not None:
        after["Shares"] = _shares(step["RoutingConfig"])
    versions = [_version(step, function, each) for each in (step["FunctionVersion"], *after.get("Shares", ())) if each]
    arn = step.give("AliasArn", f"{function.arn}:{step['Name']}")
    if step.operation == "CreateAlias":
        step.vacant(Alias, name)
        step.create(Alias, name, {"Shares": {}} | after, f", for version {step['FunctionVersion']}", AliasArn=arn)
        step.undo("DeleteAlias", FunctionName=function.id, Name=step["Name"])
    elif after:
        thing = step.need(Alias, name)
        change = step.update(thing, changed(thing, after), after)
        change.add_facts(0, **within(function))
        step.undo("UpdateAlias", **_as_it_is(thing))
        if not change.is_idle and versions:
            _compare(step, change, _version(step, function, thing["FunctionVersion"]), versions[0])
            for each in versions:
                _check_role(step, change, each)
            if "Shares" not in after:
                _say_what_keeps_its_share(step, change)


def _say_what_keeps_its_share(step: Step, change: Change) -> None:
    """A call with no `RoutingConfig` leaves it in place, so a rollback does not end a canary."""
    if shares := change.thing["Shares"]:
        kept = listing([f"version {number} still gets {float(share) * 100:g}%" for number, share in shares.items()], 5)
        remedy = "To end that, give a RoutingConfig with empty AdditionalVersionWeights."
        step.warn("no_match", f"Of the invocations of {change.thing}, {kept}. {remedy}", change.thing)


def _version(step: Step, function: Thing, number: str) -> Thing:
    return function if number == "$LATEST" else step.need(Version, f"{function.id}:{number}")


def _compare(step: Step, change: Change, old: Thing, new: Thing) -> None:
    step.unsearched.append("whether that version works with today's data and callers")
    if _is_published_by_the_plan(step, new):
        return
    before, after = ({name: each[name] for name in _SHOWN.split() if old[name] != new[name]} for each in (old, new))
    was, now = ((each["Environment"] or {}).get("Variables") or {} for each in (old, new))
    variables = sorted(name for name in {*was, *now} if was.get(name) != now.get(name))
    differing = ["code" if name == "CodeSha256" else f"{name} ({before[name]} to {after[name]})" for name in after]
    is_unread = any("Error" in (each["Environment"] or {}) for each in (old, new))  # Lambda could not decrypt them
    differing += (
        ["perhaps their variables, which could not be read"]
        if is_unread
        else [f"the variable {name}" for name in variables]
    )
    differing += [name for name in _COMPARED.split()[1:] if (old[name] or None) != (new[name] or None)]
    main = change.effects[0]
    assert main.kind == "resource"
    said = f" They differ in {listing(differing, 12)}." if differing else " They have the same code and settings."
    change.effects[0] = main.model_copy(update={"summary": main.summary + said})
    change.add_facts(0, differs=differing)
    if "Role" in after:
        change.opens(f"Lets the code behind {change.thing} act as the role {after['Role']}.", change.thing.arn)


def _is_published_by_the_plan(step: Step, version: Thing) -> bool:
    return unborn(version.id) or step.made_by_the_plan(version) or step.is_minted(split_name(version.id)[1] or "")


def _check_role(step: Step, change: Change, version: Thing) -> None:
    gaps, role = len(step.world.gaps), version["Role"]
    if not (_is_published_by_the_plan(step, version) or step.world.look(Role, role) or len(step.world.gaps) > gaps):
        change.stops(f"{version} runs as the role {role}, which no longer exists", verb="Breaks")


@lambda_.previews("DeleteAlias")
def delete_alias(step: Step) -> None:
    """Shows what invokes the function through it."""
    function, step.twin_errs = need_function(step), True
    thing = step.need(Alias, f"{function.id}:{step['Name']}")
    change = step.delete(thing, f", which points at version {thing['FunctionVersion']}", "compensable")
    change.add_facts(0, **within(function))
    triggers = step.world.find(Trigger, lambda each: each["FunctionArn"] == thing.arn)
    change.hits += [(each, "feeds", "whole") for each in triggers]
    step.undo_by_recreating(thing, "Its permissions, URL and provisioned concurrency are not restored.")
