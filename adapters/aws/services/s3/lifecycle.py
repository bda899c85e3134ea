"""Lifecycle rules, which delete without naming a single key."""

import json
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import pairwise

from foreshow.adapters.aws.model.change import Change
from foreshow.adapters.aws.model.fields import Fields
from foreshow.adapters.aws.model.registry import Service
from foreshow.adapters.aws.model.step import Step
from foreshow.adapters.aws.services.s3.contents import (
    ARCHIVES,
    Version,
    bucket,
    contents,
    lifecycle_of,
    shared_start,
    warn_of_minimum_term,
)
from foreshow.adapters.kit import counted, size

s3 = Service("s3", "")

_TRANSITIONS = {"object": "Transitions", "old version": "NoncurrentVersionTransitions"}


@s3.previews("PutBucketLifecycleConfiguration DeleteBucketLifecycle", plain="ChecksumAlgorithm")
def set_lifecycle(step: Step) -> None:
    """Replaces every rule. Counts the objects and versions that are due at once, which S3 removes or archives
    within days."""
    thing = bucket(step, "Lifecycle", "Versioning")
    after, before = lifecycle_of((step["LifecycleConfiguration"] or {}).get("Rules", ())), thing["Lifecycle"] or []
    if step.operation.startswith("Put") and not after:
        step.refuse("it needs at least one rule. DeleteBucketLifecycle removes them all.")
    dropped = f", dropping {counted(len({*before} - {*after}), 'earlier rule')}" if {*before} - {*after} else ""
    change = step.update(
        thing, f"Sets {counted(len(after), 'lifecycle rule')} on {thing}{dropped}.", {"Lifecycle": after}
    )
    rules = [rule for rule in map(json.loads, after) if rule.get("Status") == "Enabled"]
    for action, noun in (("Expiration", "object"), ("NoncurrentVersionExpiration", "old version")):
        expiring = [rule for rule in rules if {"Days", "Date", "NoncurrentDays"} & set(rule.get(action, ()))]
        if not expiring or (noun == "old version" and not thing["Versioning"]):
            continue
        prefix = shared_start([_filter(rule).get("Prefix", "") for rule in expiring])
        held, complete = contents(step.world, thing, 100 * step.world.source.limit, prefix)
        due = [
            version
            for version, since, newer in _ages(held, noun)
            if _due(expiring, action, version, since, newer, step.world.source.now)
        ]
        total, by_tag = (
            sum(each.size or 0 for each in due),
            any({"Tag", "Tags"} & set(_filter(rule)) for rule in expiring),
        )
        bound = "up to" if by_tag and complete else "about" if complete else "at least"
        amount = f"{bound} {counted(len(due), noun)} ({size(total)}) now, and more as they age"
        change.loses(f"Marks for deletion in {thing}: {amount}.", "s3.object", len(due), total, complete=complete)
        update = {
            "id": f"{thing.id}/{prefix}*{'' if noun == 'object' else '?versionId=*'}",
            "name": f"the {noun}s that expire in {thing.id}",
        }
        hidden = (
            noun == "object"
            and thing["Versioning"] == "Enabled"
            and not any("NoncurrentVersionExpiration" in rule for rule in rules)
        )
        change.effects[-1] = change.effects[-1].model_copy(
            update=update | ({"reversibility": "compensable"} if hidden else {})
        )
        if noun == "old version":
            change.add_facts(-1, ends_backups=True)
        if not complete and held:
            step.world.gaps[f"how much more of {thing} expires"] = "Counting stops at 100 times `scan_limit`."
        step.way_back_note = "This puts the rules back, but not what has expired by then."
    for noun in _TRANSITIONS if thing["Versioning"] else ["object"]:
        _archive(step, change, rules, noun)
    added = [rule for rule in rules if rule not in map(json.loads, before)]
    moves = (each for rule in added for name in _TRANSITIONS.values() for each in rule.get(name, ()))
    warn_of_minimum_term(step, thing, (each.get("StorageClass") for each in moves))
    if before:
        stored = (
            []
            if thing.new or "Lifecycle" not in thing.state
            else step.world.call("s3:GetBucketLifecycleConfiguration", Bucket=thing.id).get("Rules", [])
        )
        named = {lifecycle_of([rule])[0]: {"ID": rule["ID"]} for rule in stored if "ID" in rule}
        old = [{"Filter": {}} | json.loads(rule) | named.get(rule, {}) for rule in before]
        step.undo("PutBucketLifecycleConfiguration", Bucket=thing.id, LifecycleConfiguration={"Rules": old})
    else:
        step.undo("DeleteBucketLifecycle", Bucket=thing.id)


def _archive(step: Step, change: Change, rules: list[Fields], noun: str) -> None:
    cold = [
        rule | {"Transition": each}
        for rule in rules
        for each in rule.get(_TRANSITIONS[noun], ())
        if each.get("StorageClass") in ARCHIVES
    ]
    if not cold:
        return
    thing, now = change.thing, step.world.source.now
    held, complete = contents(step.world, thing, 100 * step.world.source.limit)
    due = [each for each, since, newer in _ages(held, noun) if _due(cold, "Transition", each, since, newer, now)]
    total = sum(each.size or 0 for each in due)
    amount = (
        f"{'up to' if complete else 'at least'} {counted(len(due), noun)} ({size(total)}) now, and more as they age"
    )
    change.loses(
        f"Archives in {thing} {amount}. They cannot be read until restored.",
        "s3.object",
        len(due),
        total,
        "what is archived in",
    )
    change.effects[-1] = change.effects[-1].model_copy(
        update={
            "change": "update",
            "id": f"{thing.id}/*?{'' if noun == 'object' else 'versionId=*&'}archived",
            "before": {"Archived": False},
            "after": {"Archived": True},
        }
    )
    if noun == "object":
        change.breaks = "maybe"
    stays = "What is archived by then stays so."
    step.way_back_note = f"{step.way_back_note.removesuffix(stays).strip()} {stays}".strip()


def _filter(rule: Fields) -> Fields:
    found: Fields = rule.get("Filter", {})
    return {**found, **found.get("And", {})}


def _ages(held: list[Version], noun: str) -> Iterator[tuple[Version, datetime, int]]:
    """Yield each version with the time that its age counts from, and the number of newer old versions."""
    if noun == "object":
        yield from ((each, each.modified, 0) for each in held if each.latest and each.size is not None)
        return
    by_key = defaultdict(list)
    for version in held:
        by_key[version.key].append(version)
    for history in by_key.values():
        history.sort(key=lambda each: (each.latest, each.modified), reverse=True)
        for newer, (successor, version) in enumerate(pairwise(history)):
            if version.size is not None:
                yield version, successor.modified, newer


def _due(rules: list[Fields], action: str, version: Version, since: datetime, newer: int, now: datetime) -> bool:
    def applies(rule: Fields) -> bool:
        only, when, length = _filter(rule), rule[action], version.size or 0
        sized = only.get("ObjectSizeGreaterThan", -1) < length < only.get("ObjectSizeLessThan", length + 1)
        if not (
            sized and version.key.startswith(only.get("Prefix", "")) and newer >= when.get("NewerNoncurrentVersions", 0)
        ):
            return False
        if "Date" in when:
            return datetime.fromisoformat(when["Date"]) <= now
        return now - since >= timedelta(days=min(when.get("Days") or when.get("NoncurrentDays", 0), 10**6))

    return any(map(applies, rules))
