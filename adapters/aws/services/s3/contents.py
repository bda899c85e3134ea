"""A bucket and the objects in it, as S3's previewers read them."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

from foreshow.adapters.aws.channel import AwsError
from foreshow.adapters.aws.model import policies
from foreshow.adapters.aws.model.fields import ApiCall, Fields, moment, tags_of
from foreshow.adapters.aws.model.registry import Service
from foreshow.adapters.aws.model.resource import Kind, Thing, World, given, tag_list
from foreshow.adapters.aws.model.step import Step
from foreshow.adapters.kit import Blocked, brief, counted, size

Service("s3", "ListObjectVersions ListObjectsV2 GetObjectAcl")


ARCHIVES = ("GLACIER", "DEEP_ARCHIVE")  # the classes whose objects cannot be read until they are restored
_MINIMUM_TERM = (*ARCHIVES, "GLACIER_IR", "STANDARD_IA", "ONEZONE_IA")


class Version(NamedTuple):
    key: str
    id: str
    size: int | None  # none for a delete marker
    etag: str | None
    modified: datetime
    latest: bool
    storage_class: str | None = None  # none for the bucket's default, until it has been read


def acl_of(said: Fields) -> list[str]:
    def grantee(who: Fields) -> str:
        return f"uri={who['URI']}" if "URI" in who else f"id={who.get('ID') or who.get('EmailAddress')}"

    grants = {f"{each.get('Permission')} {grantee(each.get('Grantee', {}))}" for each in said.get("Grants", ())}
    return sorted(grants - {f"FULL_CONTROL id={said.get('Owner', {}).get('ID')}"})


def lifecycle_of(rules: Iterable[Fields]) -> list[str]:
    """Normalise each lifecycle rule, and drop the name that S3 may make up for it."""

    def bare(value: Any, name: str = "") -> Any:
        if isinstance(value, dict):
            inner = {key: bare(item, key) for key, item in value.items()}
            return {key: item for key, item in inner.items() if item not in ({}, [], "", None) and item is not False}
        if isinstance(value, list):
            return [bare(each) for each in value]
        return moment(value).strftime("%Y-%m-%dT%H:%M:%SZ") if name == "Date" else value

    def tidy(rule: Fields) -> str:
        rest = {key: value for key, value in rule.items() if key not in ("ID", "Prefix")}
        return json.dumps(bare({"Filter": {"Prefix": rule.get("Prefix")}} | rest), sort_keys=True)

    return sorted(map(tidy, rules))


def encryption_of(configuration: Fields | None) -> Fields:
    """Return a bucket's default encryption. With none set, S3 uses its own key."""
    rule = ((configuration or {}).get("Rules") or [{}])[0]
    default = given(rule.get("ApplyServerSideEncryptionByDefault") or {}, "SSEAlgorithm KMSMasterKeyID")
    return {"SSEAlgorithm": "AES256"} | default | ({"BucketKeyEnabled": True} if rule.get("BucketKeyEnabled") else {})


def logging_of(enabled: Fields | None) -> Fields | None:
    if not enabled:
        return None
    dated = (enabled.get("TargetObjectKeyFormat") or {}).get("PartitionedPrefix")
    target = {"TargetBucket": enabled["TargetBucket"], "TargetPrefix": enabled.get("TargetPrefix") or ""}
    return target | ({"TargetObjectKeyFormat": {"PartitionedPrefix": dated}} if dated else {})


def _asks(operation: str, *path: str) -> Any:
    def read(world: World, thing: Thing) -> Any:
        said: Any = world.call(f"s3:{operation}", Bucket=thing.id)
        for name in path:
            said = (said or {}).get(name)
        return said

    return read


class Bucket(Kind):
    label, noun, in_stack, billed = "s3.bucket", "bucket", "AWS::S3::Bucket", "by use"
    used_everywhere = True
    parts = {
        "Tags": lambda *at: tags_of(_asks("GetBucketTagging", "TagSet")(*at)),
        "Versioning": _asks("GetBucketVersioning", "Status"),
        "MfaDelete": lambda *at: _asks("GetBucketVersioning", "MFADelete")(*at) == "Enabled",
        "Policy": lambda *at: policies.tidy(_asks("GetBucketPolicy", "Policy")(*at)),
        "Acl": lambda *at: acl_of(_asks("GetBucketAcl")(*at)),
        "PublicAccessBlock": lambda *at: [
            name
            for name, on in (_asks("GetPublicAccessBlock", "PublicAccessBlockConfiguration")(*at) or {}).items()
            if on
        ],
        "Ownership": lambda *at: (_asks("GetBucketOwnershipControls", "OwnershipControls", "Rules")(*at) or [{}])[
            0
        ].get("ObjectOwnership"),
        "ObjectLock": lambda *at: bool(
            _asks("GetObjectLockConfiguration", "ObjectLockConfiguration", "ObjectLockEnabled")(*at)
        ),
        "Encryption": lambda *at: encryption_of(_asks("GetBucketEncryption", "ServerSideEncryptionConfiguration")(*at)),
        "Logging": lambda *at: logging_of(_asks("GetBucketLogging", "LoggingEnabled")(*at)),
        "Replicated": lambda *at: bool(_asks("GetBucketReplication", "ReplicationConfiguration")(*at)),
        "Lifecycle": lambda *at: lifecycle_of(_asks("GetBucketLifecycleConfiguration", "Rules")(*at) or ()),
    }

    @staticmethod
    def arn(world: World, name: str) -> str:
        return world.arn("s3", "").partition(":s3:")[0] + f":s3:::{name}"

    @classmethod
    def read(cls, world: World, given: str) -> Thing | None:
        said = world.call("s3:GetBucketLocation", Bucket=given, ExpectedBucketOwner=world.source.account)
        region = (said.get("LocationConstraint") or "us-east-1").replace("EU", "eu-west-1")
        return Thing(Bucket, given, world.region, {"Region": region}, {"Arn": cls.arn(world, given)}) if said else None

    @classmethod
    def search(cls, world: World, **narrowing: Any) -> list[Thing]:
        listed = world.listed("s3:ListBuckets", "Buckets", BucketRegion=world.region, MaxBuckets=10_000)
        here = (each["Name"] for each in listed if each.get("BucketRegion", world.region) == world.region)
        return [Thing(Bucket, name, world.region, {}, {"Arn": cls.arn(world, name)}) for name in here]

    @classmethod
    def aliases(cls, thing: Thing) -> list[str]:
        return [f"{thing.id}.s3-website{mark}{thing.region}.amazonaws.com" for mark in "-."]

    @classmethod
    def recreate(cls, thing: Thing) -> list[ApiCall]:
        place = (
            {} if thing.region == "us-east-1" else {"CreateBucketConfiguration": {"LocationConstraint": thing.region}}
        )
        calls: list[ApiCall] = [("s3:CreateBucket", {"Bucket": thing.id, **place})]
        if thing["Versioning"]:
            status = {"Status": thing["Versioning"]}
            calls.append(("s3:PutBucketVersioning", {"Bucket": thing.id, "VersioningConfiguration": status}))
        if tags := tag_list(thing, "TagSet"):
            calls.append(("s3:PutBucketTagging", {"Bucket": thing.id, "Tagging": tags}))
        return calls

    @classmethod
    def destroy(cls, step: Step, thing: Thing) -> None:
        held, complete = contents(step.world, thing, 10 * step.world.source.limit)
        if held:
            objects = sum(each.latest and each.size is not None for each in held)
            markers = sum(each.size is None for each in held)
            counts = {"object": objects, "old version": len(held) - objects - markers, "delete marker": markers}
            what = ", ".join(counted(count, noun) for noun, count in counts.items() if count)
            total = size(sum(each.size or 0 for each in held))
            amount = f"{'' if complete else 'at least '}{what} ({total}), such as {brief(held[0].key)}"
            step.refuse(f"{thing} is not empty. It holds {amount}. Delete those first.", thing)
        step.delete(thing, ", which is empty" if complete else "", "irreversible")


class Object(Kind):
    """All the versions of one key."""

    label, noun, has_other_names = "s3.object", "object", False
    parts = {
        "Acl": lambda world, thing: acl_of(world.call("s3:GetObjectAcl", Bucket=thing["Bucket"], Key=thing["Key"]))
    }

    @classmethod
    def read_ahead(cls, world: World, names: list[str]) -> None:
        folders = defaultdict(list)
        for name in names:
            folders[name.rpartition("/")[0]].append(name)

        def ask(alike: list[str]) -> None:
            bucket, _, prefix = shared_start(alike).partition("/")
            try:
                listed, complete = _versions(world, bucket, prefix, 3000 + 10 * len(alike))
            except AwsError:  # each is asked for again, on its own
                return
            by_key = defaultdict(list)
            for version in listed:
                by_key[f"{bucket}/{version.key}"].append(version)
            for name in alike if complete else ():
                world.source.once(("history", world.region, name), by_key[name].copy)

        world.each(ask, [alike for alike in folders.values() if len(alike) > 3])

    @classmethod
    def read(cls, world: World, given: str) -> Thing:
        """Read a key's versions. A key that holds nothing is returned too, with no versions."""
        bucket, _, key = given.partition("/")

        def history() -> list[Version]:
            found: list[Version] = []
            for page in _pages(world, bucket, key):
                listed = list(_in_page(page))
                found += [each for each in listed if each.key == key]
                if any(each.key != key for each in listed):  # the key itself sorts first
                    break
            return found

        return cls.holding(world, given, world.source.once(("history", world.region, given), history))

    @classmethod
    def holding(cls, world: World, name: str, history: list[Version]) -> Thing:
        bucket, _, key = name.partition("/")
        history = sorted(history, key=lambda each: (each.latest, each.modified), reverse=True)
        current = history[0] if history and history[0].size is not None else None
        markers = sum(each.size is None for each in history)
        state: Fields = {"Size": current and current.size, "Versions": len(history) - markers, "DeleteMarkers": markers}
        if not current or current.etag:
            state |= {"ETag": current and current.etag, "VersionId": current and current.id}
        info = {"Bucket": bucket, "Key": key, "History": history, "Arn": Bucket.arn(world, name)}
        return Thing(cls, name, world.region, state, info)

    @classmethod
    def for_twin(cls, thing: Thing) -> list[ApiCall]:
        put = ("s3:PutObject", {"Bucket": thing["Bucket"], "Key": thing["Key"]})
        return [] if thing["Size"] is None else [put]


def bucket(step: Step, *parts: str) -> Thing:
    thing = step.need(Bucket, step["Bucket"])
    if thing["Region"] != step.world.region:
        message = f"The bucket {thing.id} is in {thing['Region']}, but the call goes to {step.world.region}."
        raise Blocked("wrong_region", f'{message} Give the step "region": "{thing["Region"]}".', thing.id)
    if step["ExpectedBucketOwner"] not in (None, step.world.source.account):
        step.refuse(f"{thing} belongs to {step.world.source.account}, not to its ExpectedBucketOwner.", thing)
    step.read.pop()
    return step.need(Bucket, thing.id, *parts)


def warn_of_minimum_term(step: Step, owner: Thing, classes: Iterable[str | None]) -> None:
    if billed := sorted({each for each in classes if each in _MINIMUM_TERM}):
        message = (
            f"Storage as {' or '.join(billed)} has a minimum term, and fees for moving objects in and reading them."
        )
        step.warn("unpriced", message, owner)


def require_not_denied(step: Step, owner: Thing, action: str, key: str = "") -> None:
    verdict = policies.denies(owner["Policy"], step.caller, action, owner.arn + (key and f"/{key}"))
    if verdict:
        step.refuse(f"the policy of {owner} denies {action}{key and ' on ' + key}.", owner)
    if verdict is None:
        step.world.gaps[f"whether the policy of {owner} lets {action} through"] = "It denies it under a condition."


def contents(world: World, thing: Thing, most: int, prefix: str = "") -> tuple[list[Version], bool]:
    """Return a bucket's versions and markers as the earlier steps leave them, and whether the list is complete."""
    mine = (each for each in world.changed(Object).values() if each and each["Bucket"] == thing.id)
    touched = {each["Key"]: each["History"] for each in mine if each["Key"].startswith(prefix)}
    try:
        listed, complete = ([], True) if thing.new else _versions(world, thing.id, prefix, most + 2 * len(touched))
    except AwsError as error:
        listed, complete = [], False
        world.gaps[f"what {thing} holds"] = str(error)
    kept = [each for each in listed if each.key not in touched]
    return kept + [each for history in touched.values() for each in history], complete


def _versions(world: World, name: str, prefix: str, most: int) -> tuple[list[Version], bool]:
    def read() -> tuple[list[Version], bool]:
        found: list[Version] = []
        for page in _pages(world, name, prefix):
            found += _in_page(page)
            if len(found) >= most and page.get("IsTruncated"):
                return found, False
        return found, True

    return world.source.once(("versions", world.region, name, prefix, most), read)


def _pages(world: World, name: str, prefix: str) -> Iterator[Fields]:
    """Page through a bucket's versions.

    If it never had versioning, the plain listing is used, which is cheaper and complete.
    """
    operation = "s3:ListObjectVersions"
    with suppress(AwsError):
        if not world.call("s3:GetBucketVersioning", Bucket=name).get("Status"):
            operation = "s3:ListObjectsV2"
    return world.pages(operation, {"Bucket": name, "Prefix": prefix})


def _in_page(page: Fields) -> Iterator[Version]:
    for name in ("Contents", "Versions", "DeleteMarkers"):
        for each in page.get(name, ()):
            length = None if name == "DeleteMarkers" else each.get("Size", 0)
            version, modified = each.get("VersionId") or "null", moment(each["LastModified"])
            yield Version(
                each["Key"],
                version,
                length,
                each.get("ETag"),
                modified,
                each.get("IsLatest", name == "Contents"),
                each.get("StorageClass"),
            )


def shared_start(names: list[str]) -> str:
    first, last = min(names), max(names)
    return next((first[:place] for place, letter in enumerate(first) if letter != last[place]), first)
