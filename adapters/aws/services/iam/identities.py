"""Users, groups, roles, instance profiles and the ways to sign in."""

from foreshow.adapters.aws import access
from foreshow.adapters.aws.channel import AwsError
from foreshow.adapters.aws.model.fields import Fields
from foreshow.adapters.aws.model.registry import Service, users
from foreshow.adapters.aws.model.resource import Thing
from foreshow.adapters.aws.model.step import Step
from foreshow.adapters.aws.services.iam import new_keys
from foreshow.adapters.aws.services.iam.kinds import AccessKey, Group, IamKind, Profile, Role, User, keys_of, named
from foreshow.adapters.aws.services.iam.permissions import documents, require_changeable

iam = Service("iam", "ListMFADevices ListSigningCertificates ListSSHPublicKeys ListServiceSpecificCredentials")

_KINDS: dict[str, type[IamKind]] = {kind.word: kind for kind in (User, Group, Role, Profile)}
_CREDENTIALS = (
    ("MFADevices", "MFADevices", "SerialNumber", "the MFA device"),
    ("SigningCertificates", "Certificates", "CertificateId", "the signing certificate"),
    ("SSHPublicKeys", "SSHPublicKeys", "SSHPublicKeyId", "the SSH key"),
    ("ServiceSpecificCredentials", "ServiceSpecificCredentials", "ServiceSpecificCredentialId", "the service login"),
)


@iam.previews(
    "CreateUser CreateGroup CreateRole CreateInstanceProfile",
    plain="Description MaxSessionDuration PermissionsBoundary",
    also="iam:TagUser iam:TagRole iam:TagInstanceProfile",
)
def create(step: Step) -> None:
    """Shows who can assume a new role. Refused for a name that is taken."""
    kind = _KINDS[step.operation.removeprefix("Create")]
    name, path = step[kind.id_field], step["Path"] or "/"
    step.vacant(kind, name)
    state: Fields = {"Roles": []} if kind is Profile else {}
    if kind is Role:
        state["AssumeRolePolicyDocument"] = step.policy(step["AssumeRolePolicyDocument"])
    arn = step.world.arn("iam", f"{kind.noun.replace(' ', '-')}{path}{name}")
    made = step.create(kind, name, state, Arn=arn, Path=path, Tags=step.tags(), Attached=[], Inline={}, Groups=[])
    access.compare(step, made, [], [state.get("AssumeRolePolicyDocument")])
    step.give(f"{kind.word}.Arn", arn)
    step.give(f"{kind.word}.{kind.id_field}", name)
    step.undo(f"Delete{kind.word}", **named(made.thing))


@iam.previews("DeleteRole")
def delete_role(step: Step) -> None:
    """Shows what runs as it. Refused while it has policies or is in an instance profile, or if a service owns it."""
    thing = step.need(Role, step["RoleName"], "Attached", "Inline")
    require_changeable(step, thing)
    profiles = step.world.find(Profile, lambda each: thing.id in each["Roles"], RoleName=thing.id)
    step.refuse_while(thing, "still has", [*_policies(thing), *profiles], "Take those off it first.")
    step.delete(thing, undoable="compensable")
    if last := (thing["RoleLastUsed"] or {}).get("LastUsedDate"):
        step.warn("in_use", f"AWS last saw {thing} used on {str(last)[:10]}.", thing)
    step.undo_by_recreating(thing, "Policies elsewhere that name it have to be saved again, as its unique id changes.")


@iam.previews("DeleteUser")
def delete_user(step: Step) -> None:
    """Refused while the user has a password, keys, certificates, an MFA device, policies or groups."""
    thing = step.need(User, step["UserName"], "Attached", "Inline", "Groups", "Password")
    held: list[Thing | str] = [*_policies(thing), *keys_of(step.world, thing)]
    held += [f"a place in the group {each}" for each in thing["Groups"] or ()]
    if thing["Password"]:
        held.append("a password")
    for name, key, field, noun in _CREDENTIALS:
        try:
            held += [f"{noun} {each[field]}" for each in step.world.listed(f"iam:List{name}", key, UserName=thing.id)]
        except AwsError as error:
            step.unchecked(f"AWS refuses this if {thing} has {name}, which could not be read.", error, thing)
    step.refuse_while(thing, "still has", held, "Remove those first.")
    step.delete(thing, undoable="compensable")
    step.undo_by_recreating(thing, "Policies elsewhere that name the user have to be saved again.")


@iam.previews("DeleteGroup")
def delete_group(step: Step) -> None:
    """Refused while it has members or policies."""
    thing = step.need(Group, step["GroupName"], "Attached", "Inline")
    step.refuse_while(thing, "still has", [*users(step.world, thing), *_policies(thing)], "Remove those first.")
    step.delete(thing, undoable="compensable")
    step.undo_by_recreating(thing)


@iam.previews("DeleteInstanceProfile")
def delete_profile(step: Step) -> None:
    """Shows the instances that run as it. Refused while it holds a role."""
    thing = step.need(Profile, step["InstanceProfileName"])
    step.refuse_while(thing, "holds the role", thing["Roles"], "Remove that first.")
    step.delete(thing, undoable="compensable")
    step.undo_by_recreating(thing, "Instances have to be given it again.")


@iam.previews("AddRoleToInstanceProfile RemoveRoleFromInstanceProfile", also="iam:PassRole")
def set_profile_role(step: Step) -> None:
    """Shows the instances that gain or lose the role. A profile holds only one."""
    thing, role = step.need(Profile, step["InstanceProfileName"]), step.need(Role, step["RoleName"])
    if step.operation.startswith("Add"):
        step.refuse_while(thing, "holds the role", thing["Roles"], "It can hold only one.")
        change = step.update(thing, f"Puts {role} into {thing}.", {"Roles": [role.id]})
        change.opens(f"Lets instances with {thing} act as {role}.", thing.arn)
        step.undo("RemoveRoleFromInstanceProfile", **named(thing), RoleName=role.id)
    else:
        if role.id not in thing["Roles"]:
            step.refuse(f"{thing} does not hold {role}.", thing)
        step.update(thing, f"Takes {role} out of {thing}.", {"Roles": []}).breaks = "surely"
        step.undo("AddRoleToInstanceProfile", **named(thing), RoleName=role.id)


@iam.previews("UpdateAssumeRolePolicy")
def set_trust(step: Step) -> None:
    """Shows who can newly assume the role, and what may stop working."""
    thing = step.need(Role, step["RoleName"])
    require_changeable(step, thing)
    access.set_policy(step, thing, step["PolicyDocument"], "AssumeRolePolicyDocument")
    step.undo(step.operation, RoleName=thing.id, PolicyDocument=thing["AssumeRolePolicyDocument"])


@iam.previews("AddUserToGroup RemoveUserFromGroup")
def set_membership(step: Step) -> None:
    """Shows the permissions that the user gains or loses through the group."""
    thing, group = (
        step.need(User, step["UserName"], "Groups"),
        step.need(Group, step["GroupName"], "Attached", "Inline"),
    )
    before, granted = thing["Groups"] or [], documents(step, group)
    if step.operation.startswith("Add"):
        change = step.update(thing, f"Adds {thing} to {group}.", {"Groups": sorted({*before, group.id})})
        access.compare(step, change, granted if group.id in before else [], granted, thing)
        step.undo("RemoveUserFromGroup", GroupName=group.id, UserName=thing.id)
    else:
        if group.id not in before:
            step.refuse(f"{thing} is not in {group}.", thing)
        change = step.update(thing, f"Takes {thing} out of {group}.", {"Groups": sorted({*before} - {group.id})})
        access.compare(step, change, granted, [], thing)
        step.undo("AddUserToGroup", GroupName=group.id, UserName=thing.id)


@iam.previews("CreateAccessKey", mints="AccessKey.AccessKeyId")
def create_key(step: Step) -> None:
    """A user has at most two. A later step can store its secret in Secrets Manager, which nobody is shown."""
    user = _user(step)
    keys = keys_of(step.world, user)
    step.refuse_while(user, "already has", keys if len(keys) > 1 else [], "Two is the most.")
    made = step.create(
        AccessKey,
        f"{user.id}/{step.minted('AccessKey.AccessKeyId')}",
        {"Status": "Active"},
        f" for {user}",
        KeyTokens=[step.minted(each) for each in new_keys.FIELDS],
    )
    made.opens(f"Lets whoever has that key act as {user}.", user.arn)
    step.warn("secret_discarded", "No later step stores the new key's secret, so nobody will have it.", user)
    step.undo("DeleteAccessKey", UserName=user.id, AccessKeyId=made.thing.name)


@iam.previews("DeleteAccessKey UpdateAccessKey")
def change_key(step: Step) -> None:
    """Shows when the key was last used. A deleted key cannot be made again."""
    user = _user(step)
    thing = step.need(AccessKey, f"{user.id}/{step['AccessKeyId']}")
    if step.operation == "DeleteAccessKey":
        change = step.delete(thing, f" of {user}")
        step.way_back_note = "A new key has another id and secret. Making a key Inactive can be undone."
    else:
        change = step.update(thing, f"Makes {thing} of {user} {step['Status'].lower()}.", step.given("Status"))
        step.undo(step.operation, UserName=user.id, AccessKeyId=thing.name, Status=thing["Status"])
    if thing["Status"] == "Active" and step["Status"] != "Active":
        change.hits.append((user, "signs in with", "maybe"))
        _warn_if_used(step, thing)
    elif thing["Status"] != "Active" and step["Status"] == "Active":
        change.opens(f"Lets whoever has {thing} act as {user}.", user.arn)


def _warn_if_used(step: Step, key: Thing) -> None:
    try:
        last = step.world.call("iam:GetAccessKeyLastUsed", AccessKeyId=key.name).get("AccessKeyLastUsed", {})
    except AwsError as error:
        step.world.gaps[f"when {key} was last used"] = str(error)
        return
    if when := last.get("LastUsedDate"):
        step.warn("in_use", f"AWS last saw {key} used on {str(when)[:10]}, for {last.get('ServiceName')}.", key)


@iam.previews("DeleteLoginProfile CreateLoginProfile", plain="Password PasswordResetRequired")
def set_password(step: Step) -> None:
    """Gives or takes the password for AWS's console."""
    thing, wanted = _user(step, "Password"), step.operation.startswith("Create")
    if bool(thing["Password"]) == wanted:
        step.refuse(f"{thing} has {'a' if wanted else 'no'} password.", thing)
    if wanted:
        step.update(thing, f"Gives {thing} a password.", {"Password": True}).opens(
            f"Lets {thing} sign in to the console.", thing.arn
        )
        step.undo("DeleteLoginProfile", UserName=thing.id)
    else:
        change = step.update(thing, f"Deletes the password of {thing}.", {"Password": False}, "compensable")
        change.closes(f"Shuts {thing} out of the console.", thing.arn)
        step.way_back_note = "The user needs a new password."


def _user(step: Step, *parts: str) -> Thing:
    return step.need(User, step["UserName"] or step.caller.rpartition("/")[2], *parts)


def _policies(thing: Thing) -> list[str]:
    return [f"the policy {each.rpartition('/')[2]}" for each in (*(thing["Attached"] or ()), *(thing["Inline"] or ()))]
