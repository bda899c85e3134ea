"""Writing and deleting objects."""

from contextlib import suppress
from dataclasses import dataclass

from foreshow.adapters.aws.channel import AwsError, values
from foreshow.adapters.aws.model.change import Change, facts_of, within
from foreshow.adapters.aws.model.fields import Fields, moment, unborn
from foreshow.adapters.aws.model.registry import Service
from foreshow.adapters.aws.model.resource import Thing, World
from foreshow.adapters.aws.model.step import Step
from foreshow.adapters.aws.services.s3.buckets import acl_params, asked_acl, grant
from foreshow.adapters.aws.services.s3.contents import (
    ARCHIVES,
    Bucket,
    Object,
    Version,
    bucket,
    require_not_denied,
    warn_of_minimum_term,
)
from foreshow.adapters.kit import Effect, Resource, digest, listing, size

s3 = Service("s3", "GetObjectRetention GetObjectLegalHold HeadObject")

_HEADERS = (
    "CacheControl ContentDisposition ContentEncoding ContentLanguage ContentLength ContentMD5 ContentType Expires "
    "ChecksumAlgorithm ChecksumCRC32 ChecksumSHA1 ChecksumSHA256 Metadata MetadataDirective ServerSideEncryption "
    "SSEKMSKeyId BucketKeyEnabled StorageClass Tagging TaggingDirective RequestPayer"
)
# A condition on an ETag takes the right to read the object.
_TO_DELETE = "s3:DeleteObjectVersion s3:GetObject"
_TO_PUT = "s3:PutObjectAcl s3:PutObjectTagging s3:PutObjectRetention s3:PutObjectLegalHold s3:GetObject"
_TO_COPY = (
    f"{_TO_PUT} s3:GetObjectVersion s3:GetObjectTagging s3:GetObjectVersionTagging s3:GetObjectAnnotation "
    "s3:PutObjectAnnotation"
)
_SETTINGS = ("Versioning", "MfaDelete", "ObjectLock", "Policy")


@dataclass
class _Key:
    """One key's versions, as a call changes them."""

    step: Step
    owner: Thing
    before: Thing
    history: list[Version]
    effects: list[Effect]

    @classmethod
    def of(cls, step: Step, owner: Thing, key: str) -> "_Key":
        thing = step.need(Object, f"{owner.id}/{key}")
        return cls(step, owner, thing, list(thing["History"]), [])

    def add(self, version: str, length: int | None, storage_class: str | None = None) -> None:
        """Add a version. Without versioning, or with it suspended, it replaces the `null` version."""
        if self.owner["Versioning"] != "Enabled":
            self.remove("null", "Overwrites" if length is not None else "Deletes")
        if self.owner["Versioning"] or length is not None:
            new = Version(self.before["Key"], version, length, None, self.step.world.source.now, True, storage_class)
            self.history = [new, *(each._replace(latest=False) for each in self.history)]

    def remove(self, version: str, verb: str = "Deletes") -> None:
        for each in [each for each in self.history if each.id == version]:
            self.history.remove(each)
            where = f"in {self.owner}"
            if each.size is None:
                back = ", which brings the object back" if each.latest and self.history else ""
                self.say(
                    f"Removes a delete marker of {each.key} {where}{back}.",
                    f"Removes {{count}} delete markers {where}.",
                    each,
                    "compensable",
                    "s3.delete_marker",
                )
            else:
                which, noun = (
                    (f"version {version} of ", "object versions") if self.owner["Versioning"] else ("", "objects")
                )
                summary = f"{verb} {which}{each.key} ({size(each.size)}) {where}, for good."
                self.say(summary, f"{verb} {{count}} {noun} ({{bytes}}) {where}, for good.", each, "irreversible")
        if self.history:
            self.history[0] = self.history[0]._replace(latest=True)

    def say(
        self, summary: str, group: str, about: Version, undoable: str, label: str = "s3.object", change: str = "delete"
    ) -> None:
        versioned = self.owner["Versioning"] and change == "delete" and undoable != "reversible"
        known = {"bucket": self.owner.id, "key": about.key, "version_id": about.id, "arn": self.before.arn}
        self.effects.append(
            Resource.model_validate(
                {
                    "summary": summary,
                    "group": group,
                    "reversibility": undoable,
                    "basis": "request",
                    "facts": facts_of(self.owner) | within(self.owner) | known,
                    "change": change,
                    "type": label,
                    "id": self.before.id + (f"?versionId={about.id}" if versioned else ""),
                    "name": about.key,
                    "bytes": about.size,
                }
            )
        )

    def finish(self) -> Change:
        after = Object.holding(self.step.world, self.before.id, self.history)
        expected = {name: value for name, value in after.state.items() if name != "ETag"}
        self.step.twin_errs = self.step.twin_errs or bool(self.owner["Versioning"] or self.before["Size"])
        return self.step.add(Change(self.before, after, self.effects, expected))


def _markers(reply: Fields) -> dict[str, str]:
    """Return the ids of a reply's new delete markers by their keys, since S3 lists them in any order."""
    made = (
        each for each in reply.get("Deleted", ()) if each.get("DeleteMarkerVersionId") and not each.get("VersionId")
    )
    return {_marker_of(each["Key"]): each["DeleteMarkerVersionId"] for each in made}


def _marker_of(key: str) -> str:
    return "marker_" + digest(key.encode())[-16:]


@s3.previews("DeleteObject", plain="RequestPayer", mints="VersionId", also=_TO_DELETE)
def delete_object(step: Step) -> None:
    """Deletes for good, or with versioning adds a delete marker. Refused for a locked version, or by the policy."""
    _delete(step, [step.given("Key VersionId IfMatch")])


@s3.previews("DeleteObjects", plain="RequestPayer ChecksumAlgorithm", mints=_markers, also=_TO_DELETE)
def delete_objects(step: Step) -> None:
    """The same for up to 1,000 keys. One that AWS would report as an error blocks the whole call."""
    named = step["Delete"]["Objects"]
    if not 1 <= len(named) <= 1000:
        step.refuse(f"it takes 1 to 1,000 objects, not {len(named):,}. Use more steps.")
    _delete(step, named)


def _delete(step: Step, named: list[Fields]) -> None:
    owner, keys, markers = bucket(step, *_SETTINGS), dict[str, _Key](), []
    names = [f"{owner.id}/{each['Key']}" for each in named]
    Object.read_ahead(step.world, names)
    step.world.each(lambda name: step.world.look(Object, name), names)
    quiet, bypass = (step["Delete"] or {}).get("Quiet"), step["BypassGovernanceRetention"]
    step.world.each(lambda each: _require_unlocked(step, owner, each, bypass), named if owner["ObjectLock"] else ())
    for each in {(each["Key"], each.get("VersionId")): each for each in named}.values():
        name, version = each["Key"], each.get("VersionId")
        key = keys[name] = keys.get(name) or _Key.of(step, owner, name)
        require_not_denied(step, owner, "s3:DeleteObjectVersion" if version else "s3:DeleteObject", name)
        _require_match(step, key.before, each.get("IfMatch") or each.get("ETag"))
        if version and owner["MfaDelete"] and not step["MFA"]:
            step.refuse(f"MFA delete on {owner} calls for the MFA parameter.", owner)
        if version:
            key.remove(version)
            continue
        current = key.history[0] if key.history and key.history[0].size is not None else None
        marker = "null"
        if owner["Versioning"] == "Enabled":
            marker = "" if quiet else step.minted("VersionId" if step.operation == "DeleteObject" else _marker_of(name))
        key.add(marker, None)
        if owner["Versioning"] and current and current.id in (each.id for each in key.history[1:]):
            kept = f"in {owner} behind a delete marker, keeping"
            key.say(
                f"Hides {name} ({size(current.size or 0)}) {kept} its data.",
                f"Hides {{count}} objects ({{bytes}}) {kept} their data.",
                current,
                "reversible",
            )
            markers.append({"Key": name, "VersionId": marker})
        elif owner["Versioning"] and not key.effects:
            key.say(
                f"Adds a delete marker for {name}, which holds nothing.",
                "Adds {count} delete markers.",
                key.history[0],
                "reversible",
                "s3.delete_marker",
                "create",
            )
    absent = [name for name, key in keys.items() if not key.effects]
    for key in keys.values():
        if key.effects:
            key.finish()
    if absent:
        step.nothing(Object, f"{owner.id}/{absent[0]}", f"{owner} has no such key or version for {listing(absent, 5)}")
    if markers and all(each["VersionId"] for each in markers):
        step.undo("DeleteObjects", Bucket=owner.id, Delete={"Objects": markers})
    elif markers:
        step.way_back_note = (
            "A quiet reply does not name the markers. List them and delete them, and the objects return."
        )
    if any(effect.reversibility == "irreversible" for key in keys.values() for effect in key.effects):
        step.way_back_note = "What is deleted for good cannot be brought back."


@s3.previews("CopyObject", plain=_HEADERS, mints="VersionId ETag CopyObjectResult.ETag", also=_TO_COPY)
@s3.previews("PutObject", plain=_HEADERS, mints="VersionId ETag CopyObjectResult.ETag", also=_TO_PUT)
def put_object(step: Step) -> None:
    """Shows what is overwritten, with the ACL, storage class and settings that do not carry over.
    Refused by the bucket's policy, a failed condition, or an ACL that is blocked."""
    owner = bucket(step, "Versioning", "Policy", "PublicAccessBlock", "Ownership")
    key, name = _Key.of(step, owner, step["Key"]), step["Key"]
    require_not_denied(step, owner, "s3:PutObject", name)
    _require_match(step, key.before, step["IfMatch"])
    if step["IfNoneMatch"] and key.before["Size"] is not None:
        step.refuse(f"{key.before} exists, and IfNoneMatch forbids that.", key.before)
    length = _source(step).size or 0 if step["CopySource"] else len(values.to_bytes(step["Body"] or ""))
    version = step.minted("VersionId") if owner["Versioning"] == "Enabled" else "null"
    key.add(version, length, step["StorageClass"])
    lost, key.effects = key.effects, []
    fresh = key.before["Size"] is None
    undoable = "irreversible" if any(each.reversibility == "irreversible" for each in lost) else "reversible"
    over = "" if fresh else f", in place of the present one ({size(key.before['Size'])})"
    summary = f"Writes {name} ({size(length)}) in {owner}{over}.{_storage(step, key.before)}"
    summary += "" if fresh else _settings(step)
    key.say(
        summary,
        f"Writes {{count}} objects ({{bytes}}) in {owner}.",
        key.history[0],
        undoable,
        change="create" if fresh else "update",
    )
    if not fresh:
        before, after = {"Size": key.before["Size"], "Contents": "as they are"}, {"Size": length, "Contents": "new"}
        key.effects[0] = key.effects[0].model_copy(update={"before": before, "after": after})
        step.unsearched.append("programs and people that read the objects")
    key.effects += lost
    has_acl = not fresh and owner["Ownership"] != "BucketOwnerEnforced"
    old_acl = (has_acl and (step.world.look(Object, key.before.id, "Acl") or key.before)["Acl"]) or []
    change = key.finish()
    if change.expected and all(change.expected[name] == key.before[name] for name in change.expected):
        change.evidence = "reply"  # the new object looks just like the old one
    acl = asked_acl(step, owner)
    grant(change, [], acl)
    if dropped := sorted({*old_acl} - {*acl}):
        grant(change, dropped, [])
        change.interrupts("it loses the readers that its old ACL lets in", is_sure=False)
    if not fresh and step["StorageClass"] in ARCHIVES and key.before["History"][0].storage_class not in ARCHIVES:
        change.interrupts("it cannot be read until it is restored", verb="Breaks")
    step.world.assume(change.after, Acl=acl)
    warn_of_minimum_term(step, owner, [step["StorageClass"]])
    _place_in(owner, change)
    if undoable == "reversible":
        etag = step.minted("CopyObjectResult.ETag" if step["CopySource"] else "ETag")
        which = {"VersionId": version} if owner["Versioning"] == "Enabled" else {"IfMatch": etag}
        step.undo(
            "DeleteObject",
            Bucket=owner.id,
            Key=name,
            **which,
            **({"VersionId": version} if owner["Versioning"] == "Suspended" else {}),
        )
    else:
        step.way_back_note = "What it overwrites is not kept."


def _settings(step: Step) -> str:
    """Say that an overwrite keeps none of the object's settings.

    Showing the old ones would need the right to read every object.
    """
    if step["CopySource"] and step["MetadataDirective"] != "REPLACE":
        return " Its content type, metadata and tags become the source's, and its encryption is not kept."
    kind = step["ContentType"] or "binary/octet-stream"
    return f" Its headers, metadata, tags and encryption are not kept, unless given again. It is served as {kind}."


def _storage(step: Step, before: Thing) -> str:
    """Say how the storage class changes. A write keeps neither that of the old object nor that of a copy's source."""
    if (asked := step["StorageClass"]) in ARCHIVES:
        return f" As {asked}, it cannot be read until it is restored."
    old = None if before["Size"] is None else before["History"][0].storage_class
    return "" if asked or old in (None, "STANDARD") else f" Its storage class goes from {old} to the bucket's default."


@s3.previews("PutObjectAcl", plain="ContentMD5 ChecksumAlgorithm RequestPayer", also="s3:PutObjectVersionAcl")
def put_object_acl(step: Step) -> None:
    """Refused where ACLs are turned off. A public ACL is refused while those are blocked."""
    owner = bucket(step, "PublicAccessBlock", "Ownership")
    if step.need(Object, f"{owner.id}/{step['Key']}")["Size"] is None:
        step.refuse(f"{owner} has no object {step['Key']}.", owner)
    thing, after = step.need(Object, f"{owner.id}/{step['Key']}", "Acl"), asked_acl(step, owner)
    change = step.update(thing, f"Replaces the ACL of {thing}.", {"Acl": after})
    grant(change, thing["Acl"] or [], after)
    _place_in(owner, change)
    step.undo("PutObjectAcl", Bucket=owner.id, Key=step["Key"], **acl_params(thing["Acl"] or []))


def _place_in(owner: Thing, change: Change) -> None:
    """Give an object's effects the facts of its bucket, such as its tags."""
    for place in range(len(change.effects)):
        change.add_facts(place, **facts_of(owner) | within(owner) | {"arn": change.thing.arn})


def _source(step: Step) -> Version:
    path, _, query = step["CopySource"].removeprefix("/").partition("?versionId=")
    step.maybe(Bucket, path.partition("/")[0])  # for the twin to hold the object
    thing = step.need(Object, path)
    changes = step.given("StorageClass ServerSideEncryption") or step["MetadataDirective"] == "REPLACE"
    if path == f"{step['Bucket']}/{step['Key']}" and not (query or changes):
        step.refuse(f"it copies {thing} onto itself, and changes nothing.", thing)
    found = [each for each in thing["History"] if (each.id == query if query else each.latest)]
    if not found or found[0].size is None:
        step.refuse(f"there is no {thing.id} to copy.", thing)
    if found[0].storage_class in ARCHIVES:  # a listing does not say whether it has been restored
        step.warn("will_fail", f"AWS refuses this unless {thing}, which is archived, has been restored.", thing)
    step.twin_errs = True  # the copy holds no versions or data
    version: Version = found[0]
    return version


def _require_match(step: Step, thing: Thing, etag: str | None) -> None:
    if etag and (thing["Size"] is None or etag.strip('"') not in ("*", (thing["ETag"] or etag).strip('"'))):
        step.refuse(f"{thing} does not have the ETag that the call asks for.", thing)


def _require_unlocked(step: Step, owner: Thing, named: Fields, bypass: bool | None) -> None:
    thing = step.world.look(Object, f"{owner.id}/{named['Key']}")
    version = named.get("VersionId", "")
    if (
        not thing
        or unborn(version)
        or not any(each.id == version and each.size is not None for each in thing["History"])
    ):
        return
    which, what = {"Bucket": owner.id, "Key": named["Key"], "VersionId": version}, f"version {version} of {thing}"
    try:
        if step.world.call("s3:GetObjectLegalHold", **which).get("LegalHold", {}).get("Status") == "ON":
            step.refuse(f"{what} is under a legal hold. Leave it out, or lift the hold first.", thing)
        kept = _retention(step.world, which)
    except AwsError as error:
        step.world.gaps[f"whether {what} is locked"] = str(error)
        return
    if kept.get("RetainUntilDate") and (until := moment(kept["RetainUntilDate"])) > step.world.source.now:
        if kept["Mode"] == "COMPLIANCE" or not bypass:
            step.refuse(f"{what} is locked in {kept['Mode']} mode until {until:%Y-%m-%d}. Leave it out.", thing)
        step.warn("protection_removed", f"This overrides the GOVERNANCE lock on {what}.", thing)


def _retention(world: World, which: Fields) -> Fields:
    """Read an object's retention.

    If the store lacks that operation, read its headers, which needs the right to read the object.
    """
    with suppress(AwsError):
        said = world.call("s3:GetObjectRetention", **which)
        if not said or said.get("Retention"):
            return dict(said.get("Retention", {}))
    head = world.call("s3:HeadObject", **which)
    return {"Mode": head.get("ObjectLockMode"), "RetainUntilDate": head.get("ObjectLockRetainUntilDate")}
