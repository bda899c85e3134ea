"""A bucket's default encryption and its access log."""

from foreshow.adapters.aws.model import policies
from foreshow.adapters.aws.model.fields import Fields
from foreshow.adapters.aws.model.registry import Service
from foreshow.adapters.aws.model.resource import KINDS, Thing, given
from foreshow.adapters.aws.model.step import Step, changed
from foreshow.adapters.aws.services.s3.contents import Bucket, bucket, encryption_of, logging_of, require_not_denied
from foreshow.adapters.aws.services.s3.website import serves_website

s3 = Service("s3", "GetBucketLogging")


@s3.previews("PutBucketEncryption DeleteBucketEncryption", plain="ContentMD5 ChecksumAlgorithm")
def set_encryption(step: Step) -> None:
    """Applies only to new objects. Shows a key that is missing or disabled, and readers who cannot use a KMS key."""
    thing = bucket(step, "Encryption", "Policy")
    require_not_denied(step, thing, "s3:PutEncryptionConfiguration")
    asked = step["ServerSideEncryptionConfiguration"]
    old, new = thing["Encryption"] or encryption_of(None), encryption_of(asked)
    if any(
        each.keys() - {"ApplyServerSideEncryptionByDefault", "BucketKeyEnabled"}
        for each in (asked or {}).get("Rules", ())
    ):
        step.world.gaps["which uploads it then refuses"] = "Foreshow does not look at BlockedEncryptionTypes."
    summary = (
        f"Encrypts new objects in {thing} with {_told(new)}, in place of {_told(old)}. Those in it stay as they are."
    )
    change = step.update(thing, summary, {"Encryption": new})
    key, is_kms = new.get("KMSMasterKeyID"), new["SSEAlgorithm"] != "AES256"
    if is_kms and not change.is_idle:
        step.unsearched.append("readers and writers who may not use the key")
        is_shared = any(
            each.allows and step.world.source.account not in each.principal for each in policies.grants(thing["Policy"])
        )
        if key and (trouble := _trouble_with(step, key)):
            change.stops(f"it takes no new objects, since {trouble}", verb="Breaks")
        elif is_shared or serves_website(step, change):
            change.interrupts("the public, other accounts and services need a key that they may use", is_sure=False)
    elif old["SSEAlgorithm"] != "AES256" and not is_kms:
        step.warn("protection_removed", f"Reading a new object in {thing} then needs no right to a KMS key.", thing)
    default = given(old, "SSEAlgorithm KMSMasterKeyID")
    rule = {"ApplyServerSideEncryptionByDefault": default} | given(old, "BucketKeyEnabled")
    step.undo("PutBucketEncryption", Bucket=thing.id, ServerSideEncryptionConfiguration={"Rules": [rule]})


def _told(encryption: Fields) -> str:
    if encryption["SSEAlgorithm"] == "AES256":
        return "S3's own key"
    return f"the KMS key {encryption.get('KMSMasterKeyID', 'aws/s3')}"


def _trouble_with(step: Step, name: str) -> str:
    """S3 does not check the key until an object is written."""
    world, parts = step.world, name.split(":")
    if name.endswith("alias/aws/s3") or (len(parts) > 5 and parts[4] != world.source.account):
        return ""
    if len(parts) > 5 and parts[3] != world.region:
        return "the key is in another region"
    gaps, key = len(world.gaps), world.look(KINDS["kms.key"], name)
    if key is None:
        return "" if len(world.gaps) > gaps else f"there is no key {name}"
    return "" if key["KeyState"] == "Enabled" else f"{key} is {key['KeyState']}"


@s3.previews("PutBucketLogging", plain="ContentMD5 ChecksumAlgorithm")
def set_logging(step: Step) -> None:
    """Refused for a missing target, or one in another region. Warns if logging stops, or no logs would arrive."""
    thing = bucket(step, "Logging")
    require_not_denied(step, thing, "s3:PutBucketLogging")
    asked = step["BucketLoggingStatus"].get("LoggingEnabled")
    old, after = thing["Logging"], {"Logging": logging_of(asked)}
    step.twin_errs = True  # moto demands an ACL on the target, and AWS takes a policy
    if asked:
        if asked.get("TargetGrants"):
            step.world.gaps["who may read the logs"] = "Foreshow does not look at TargetGrants."
        _check_target(step, thing, step.need(Bucket, asked["TargetBucket"], "Policy", "Acl"))
        summary = f"Logs requests for {thing} to s3://{asked['TargetBucket']}/{asked['TargetPrefix']}."
    else:
        summary = f"Stops logging requests for {thing}." if old else changed(thing, after)
    change = step.update(thing, summary, after)
    change.harmless |= set() if old else {"Logging"}
    if old and not change.is_idle:
        step.warn("audit_weakened", f"Requests for {thing} are no longer logged to {old['TargetBucket']}.", thing)
    step.undo("PutBucketLogging", Bucket=thing.id, BucketLoggingStatus={"LoggingEnabled": old} if old else {})


def _check_target(step: Step, thing: Thing, target: Thing) -> None:
    if target["Region"] != thing["Region"]:
        step.refuse(f"{target} is in {target['Region']}, and has to be in the same region as {thing}.", target)
    allowed = (each.principal for each in policies.grants(target["Policy"]) if each.allows)
    takes_logs = not {"logging.s3.amazonaws.com", "*"}.isdisjoint(allowed) or "LogDelivery" in repr(target["Acl"])
    if not takes_logs:
        message = f"No logs will arrive, since {target} does not let logging.s3.amazonaws.com write to it."
        step.warn("will_fail", message, target)
    elif target.id == thing.id:
        step.warn("left_behind", "A bucket that logs to itself also logs each delivery, and grows for ever.", target)
