"""S3 buckets: making and deleting them, and who can reach them."""

import json
import re

from foreshow.adapters.aws import access
from foreshow.adapters.aws.channel import AwsError
from foreshow.adapters.aws.model import policies
from foreshow.adapters.aws.model.change import Change
from foreshow.adapters.aws.model.fields import Fields, tags_of
from foreshow.adapters.aws.model.registry import Service
from foreshow.adapters.aws.model.resource import Thing, tag_list
from foreshow.adapters.aws.model.step import Step, changed
from foreshow.adapters.aws.services.s3.contents import Bucket, acl_of, bucket, contents, require_not_denied
from foreshow.adapters.aws.services.s3.website import serves_website, shut_out
from foreshow.adapters.aws.services.tags import replace_tags

s3 = Service(
    "s3",
    "ListBuckets GetBucketLocation GetBucketTagging GetBucketVersioning GetBucketPolicy GetBucketAcl "
    "GetPublicAccessBlock GetBucketOwnershipControls GetObjectLockConfiguration GetBucketLifecycleConfiguration "
    "GetBucketNotificationConfiguration GetBucketEncryption GetBucketReplication",
)
Service("s3control", "GetPublicAccessBlock")

_BLOCKS = ("BlockPublicAcls", "IgnorePublicAcls", "BlockPublicPolicy", "RestrictPublicBuckets")
_EVERYONE, _ANY_ACCOUNT = (
    f"uri=http://acs.amazonaws.com/groups/global/{n}" for n in ("AllUsers", "AuthenticatedUsers")
)
_CANNED = {
    "public-read": [f"READ {_EVERYONE}"],
    "public-read-write": [f"READ {_EVERYONE}", f"WRITE {_EVERYONE}"],
    "authenticated-read": [f"READ {_ANY_ACCOUNT}"],
}
_HEADERS = {
    "GrantRead": "READ",
    "GrantWrite": "WRITE",
    "GrantReadACP": "READ_ACP",
    "GrantWriteACP": "WRITE_ACP",
    "GrantFullControl": "FULL_CONTROL",
}


@s3.previews(
    "CreateBucket",
    also="s3:PutBucketVersioning s3:PutBucketObjectLockConfiguration s3:PutBucketOwnershipControls s3:PutBucketAcl "
    "s3:TagResource",
)
def create_bucket(step: Step) -> None:
    """Refused for a bad or taken name, the wrong region, or an ACL. A new bucket blocks all public access."""
    name, region = step["Bucket"], step.world.region
    if not re.fullmatch(r"(?!.*\.\.)(?!(\d+\.){3}\d+$)[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]", name):
        step.refuse("a bucket's name is 3 to 63 lower-case letters, digits, dots and hyphens.")
    try:
        step.world.get(Bucket, name)
    except AwsError as error:
        if error.code == "AccessDenied":
            step.refuse(f"the name {name} is taken, by a bucket that these credentials may not read.")
    step.vacant(Bucket, name)
    settings = step["CreateBucketConfiguration"] or {}
    if settings.get("LocationConstraint") != (wanted := None if region == "us-east-1" else region):
        step.refuse(f"in {region}, CreateBucketConfiguration.LocationConstraint has to be {wanted or 'left out'}.")
    locked, ownership = bool(step["ObjectLockEnabledForBucket"]), step["ObjectOwnership"] or "BucketOwnerEnforced"
    made = step.create(
        Bucket,
        name,
        {"Region": region},
        f" in {region}",
        Arn=Bucket.arn(step.world, name),
        Tags=tags_of(settings.get("Tags")),
        PublicAccessBlock=list(_BLOCKS),
        Ownership=ownership,
        ObjectLock=locked,
        Versioning="Enabled" if locked else None,
    )
    grant(made, [], asked_acl(step, made.thing))
    step.give("BucketArn", made.thing.arn)
    step.give("Bucket", name)
    step.undo("DeleteBucket", Bucket=name)


@s3.previews("DeleteBucket")
def delete_bucket(step: Step) -> None:
    """Refused while it holds any object, old version or delete marker, or if its policy denies it."""
    thing = bucket(step, "Policy", "Versioning")
    require_not_denied(step, thing, "s3:DeleteBucket")
    Bucket.destroy(step, thing)
    step.undo_by_recreating(thing, "Anyone can take the name meanwhile.")
    if thing["Policy"]:
        step.undo("PutBucketPolicy", Bucket=thing.id, Policy=thing["Policy"])


@s3.previews("PutBucketPolicy DeleteBucketPolicy", plain="ContentMD5 ChecksumAlgorithm ConfirmRemoveSelfBucketAccess")
def set_bucket_policy(step: Step) -> None:
    """Shows who gains and loses access. A public policy is refused while the bucket or the account blocks those."""
    thing = bucket(step, "Policy", "PublicAccessBlock")
    require_not_denied(step, thing, f"s3:{step.operation}")
    grants = policies.grants(step.policy(step["Policy"]))
    if any(each.public for each in grants):
        _require_unblocked(step, thing, "BlockPublicPolicy", "policy")
    for each in grants:
        buckets = (name.removeprefix("!").partition("/")[0] for name in each.resources)
        inside = (name.startswith("arn:") and policies.applies((name,), thing.arn) for name in buckets)
        if not each.principal or not all(inside):
            step.refuse("each statement of a bucket's policy needs a Principal, and a Resource in that bucket.")
    change = access.set_policy(step, thing, step["Policy"])
    if change.breaks != "nothing" and "RestrictPublicBuckets" not in (thing["PublicAccessBlock"] or ()):
        was_open, is_open = (_lets_anyone_read(each) for each in (thing["Policy"], step.policy(step["Policy"])))
        shut_out(step, change, was_open and not is_open)
    if thing["Policy"]:
        step.undo("PutBucketPolicy", Bucket=thing.id, Policy=thing["Policy"])
    else:
        step.undo("DeleteBucketPolicy", Bucket=thing.id)


@s3.previews("PutBucketAcl", plain="ContentMD5 ChecksumAlgorithm")
def put_bucket_acl(step: Step) -> None:
    """Refused where the bucket's owner enforces ownership. A public ACL is refused while those are blocked."""
    thing = bucket(step, "Acl", "Ownership", "PublicAccessBlock")
    after = asked_acl(step, thing)
    if thing["Ownership"] == "BucketOwnerEnforced":
        step.refuse(f"{thing} has ACLs turned off. Use a bucket policy.", thing)
    change = step.update(thing, f"Replaces the ACL of {thing}.", {"Acl": after})
    grant(change, thing["Acl"] or [], after)
    if {*(thing["Acl"] or ())} - {*after}:
        shut_out(step, change, everyone=False)
    step.undo("PutBucketAcl", Bucket=thing.id, **acl_params(thing["Acl"] or []))


@s3.previews("PutPublicAccessBlock DeletePublicAccessBlock", plain="ContentMD5 ChecksumAlgorithm")
def set_public_access_block(step: Step) -> None:
    """A setting that is left out is turned off. Shows a public policy or ACL that then comes into force."""
    thing = bucket(step, "PublicAccessBlock", "Policy", "Acl", "Ownership")
    before = thing["PublicAccessBlock"] or []
    after = [name for name in _BLOCKS if (step["PublicAccessBlockConfiguration"] or {}).get(name)]
    off = [name for name in before if name not in after]
    summary = f"Turns off {', '.join(off)} for {thing}." if off else f"Blocks public access to {thing}."
    change = step.update(thing, summary, {"PublicAccessBlock": after})
    waiting = {
        "RestrictPublicBuckets": any(each.public for each in policies.grants(thing["Policy"])),
        "IgnorePublicAcls": any(map(_is_public, thing["Acl"] or ())),
    }
    for setting, what in zip(waiting, ("policy", "ACL"), strict=True):
        if waiting[setting] and setting in off and setting not in _account_blocks(step):
            change.opens(f"Opens {thing} to anyone on the internet, through its public {what}.", "*", public=True)
        elif waiting[setting] and setting in after and setting not in before:
            change.closes(f"Shuts the public out of {thing}, despite its public {what}.", "*")
    on = {*after} - {*before}
    if any(waiting[setting] for setting in on & waiting.keys()):
        shut_out(step, change, "RestrictPublicBuckets" in on and _lets_anyone_read(thing["Policy"]))
    elif "IgnorePublicAcls" in on and thing["Ownership"] != "BucketOwnerEnforced":
        _ignore_object_acls(step, change)
    if off:
        step.warn("protection_removed", f"Nothing on {thing} then enforces {', '.join(off)}.", thing)
    if "IgnorePublicAcls" in off and thing["Ownership"] != "BucketOwnerEnforced" and contents(step.world, thing, 1)[0]:
        step.world.gaps[f"whether objects in {thing} have public ACLs"] = "They are not read one by one."
    step.undo("PutPublicAccessBlock", Bucket=thing.id, PublicAccessBlockConfiguration={n: n in before for n in _BLOCKS})


@s3.previews("PutBucketOwnershipControls", plain="ContentMD5 ChecksumAlgorithm")
def put_ownership(step: Step) -> None:
    """Turns ACLs on or off. Turning them off is refused while the bucket's own ACL grants anything."""
    thing = bucket(step, "Ownership", "Acl")
    after = {"Ownership": next((rule["ObjectOwnership"] for rule in step["OwnershipControls"]["Rules"]), None)}
    if after["Ownership"] == "BucketOwnerEnforced":
        step.refuse_while(thing, "has an ACL that grants", thing["Acl"] or [], "Make it private first.")
    change = step.update(thing, changed(thing, after), after)
    if after["Ownership"] == "BucketOwnerEnforced" != thing["Ownership"]:
        _ignore_object_acls(step, change)
    if thing["Ownership"] == "BucketOwnerEnforced" != after["Ownership"]:
        step.warn("protection_removed", f"The ACLs of {thing} and of its objects then take effect.", thing)
    before = [{"ObjectOwnership": thing["Ownership"] or "ObjectWriter"}]
    step.undo(step.operation, Bucket=thing.id, OwnershipControls={"Rules": before})


@s3.previews("PutBucketVersioning", plain="ContentMD5 ChecksumAlgorithm")
def put_bucket_versioning(step: Step) -> None:
    """Suspending is refused with Object Lock or replication. With MFA delete, any change needs a code. Warns
    when expired objects would then be kept."""
    thing, wanted = bucket(step, "Versioning", "MfaDelete", "ObjectLock", "Replicated"), step["VersioningConfiguration"]
    if wanted.get("Status") == "Suspended" and thing["ObjectLock"]:
        step.refuse(f"{thing} has Object Lock, so its versioning cannot be suspended.", thing)
    if wanted.get("Status") == "Suspended" and thing["Replicated"]:
        step.refuse(f"{thing} is replicated, which needs versioning. Delete its replication settings first.", thing)
    if (thing["MfaDelete"] or wanted.get("MFADelete") == "Enabled") and not step["MFA"]:
        step.refuse(f"MFA delete on {thing} calls for the MFA parameter.", thing)
    step.unseen |= {f"VersioningConfiguration.{name}" for name in wanted if name != "Status"}
    after = {"Versioning": wanted.get("Status", thing["Versioning"])}
    change = step.update(thing, changed(thing, after), after, "reversible" if thing["Versioning"] else "compensable")
    if after["Versioning"] == "Suspended" and thing["Versioning"] == "Enabled":
        change.add_facts(0, ends_backups=True)
        step.warn("protection_removed", f"What is written to {thing} from then on keeps no old versions.", thing)
    if after["Versioning"] == "Enabled" and not thing["Versioning"]:
        _warn_if_expiry_ends(step, thing)
    step.undo(
        "PutBucketVersioning", Bucket=thing.id, VersioningConfiguration={"Status": thing["Versioning"] or "Suspended"}
    )
    step.way_back_note = "" if thing["Versioning"] else "Versioning can be suspended, but never turned off again."


def _warn_if_expiry_ends(step: Step, thing: Thing) -> None:
    stored = (step.world.look(Bucket, thing.id, "Lifecycle") or thing)["Lifecycle"] or ()
    rules = [rule for rule in map(json.loads, stored) if rule.get("Status") == "Enabled"]
    expires = any(rule.get("Expiration", {}).keys() & {"Days", "Date"} for rule in rules)
    if expires and not any("NoncurrentVersionExpiration" in rule for rule in rules):
        step.warn("left_behind", f"What expires in {thing} then stays as an old version, and is still billed.", thing)


@s3.previews("PutBucketTagging DeleteBucketTagging", plain="ContentMD5 ChecksumAlgorithm")
def set_bucket_tags(step: Step) -> None:
    """Replaces all of its tags, and names those that are lost."""
    thing, tags = bucket(step), tags_of((step["Tagging"] or {}).get("TagSet"))
    replace_tags(step, thing, tags, "Replaces the tags of")
    if before := tag_list(thing, "TagSet"):
        step.undo("PutBucketTagging", Bucket=thing.id, Tagging=before)
    else:
        step.undo("DeleteBucketTagging", Bucket=thing.id)


def asked_acl(step: Step, owner: Thing) -> list[str]:
    """Return the grants that a call asks for, beyond the owner's. `owner` is the bucket."""
    asked = [*_CANNED.get(step["ACL"], ()), *acl_of(step["AccessControlPolicy"] or {})]
    for header, permission in _HEADERS.items():
        asked += [f"{permission} {each}" for each in re.sub('[ "]', "", step[header] or "").split(",") if each]
    if any(map(_is_public, asked)):
        _require_unblocked(step, owner, "BlockPublicAcls", "ACL")
    if asked and owner["Ownership"] == "BucketOwnerEnforced":
        step.refuse(f"{owner} has ACLs turned off. Use a bucket policy.", owner)
    own = step.world.call("s3:GetBucketAcl", Bucket=owner.id).get("Owner", {}).get("ID") if "id=" in repr(asked) else ""
    return sorted({*asked} - {f"FULL_CONTROL id={own}"})


def acl_params(acl: list[str]) -> Fields:
    listed = {header: [each.split()[1] for each in acl if each.split()[0] == name] for header, name in _HEADERS.items()}
    canned = next((name for name, grants in _CANNED.items() if grants == acl), None if acl else "private")
    return {"ACL": canned} if canned else {header: ", ".join(names) for header, names in listed.items() if names}


def grant(change: Change, before: list[str], after: list[str]) -> None:
    for each in sorted({*before} ^ {*after}):
        permission, _, grantee = each.partition(" ")
        who = {_EVERYONE: "anyone on the internet", _ANY_ACCOUNT: "every AWS account"}.get(grantee, grantee)
        grantee = "*" if _is_public(each) else grantee.partition("=")[2]
        if each in after:
            change.opens(f"Allows {who} {permission} on {change.thing}.", grantee, _is_public(each))
        else:
            change.closes(f"Takes from {who} {permission} on {change.thing}.", grantee)


def _lets_anyone_read(policy: str | None) -> bool:
    about = [each for each in policies.grants(policy) if policies.applies(each.actions, "s3:GetObject", fold=True)]
    is_denied = any(not each.allows and each.principal == "*" and not each.condition for each in about)
    return any(each.public for each in about) and not is_denied


def _ignore_object_acls(step: Step, change: Change) -> None:
    step.unsearched.append("readers who get in by an object's own ACL")
    if serves_website(step, change):
        change.interrupts("it serves a website, whose pages may be public only by their ACLs", is_sure=False)


def _is_public(grant: str) -> bool:
    return grant.endswith((_EVERYONE, _ANY_ACCOUNT))


def _require_unblocked(step: Step, thing: Thing, setting: str, what: str) -> None:
    if setting in (thing["PublicAccessBlock"] or ()):
        step.refuse(f"the {what} is public, and {thing} has {setting} on.", thing)
    if setting in _account_blocks(step):
        step.refuse(f"the {what} is public, and the whole account has {setting} on.", thing)


def _account_blocks(step: Step) -> list[str]:
    try:
        said = step.world.call("s3control:GetPublicAccessBlock", AccountId=step.world.source.account)
    except AwsError as error:
        step.unchecked("The account's own block on public access may get in the way.", error)
        return []
    return [name for name, on in said.get("PublicAccessBlockConfiguration", {}).items() if on]
