"""SQS queues."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from typing import Any, NamedTuple

from foreshow.adapters.aws import access
from foreshow.adapters.aws.model import policies
from foreshow.adapters.aws.model.change import Change
from foreshow.adapters.aws.model.fields import ApiCall, Fields, unborn
from foreshow.adapters.aws.model.registry import Service, link
from foreshow.adapters.aws.model.resource import Kind, Thing, World, given, present
from foreshow.adapters.aws.model.step import Step, changed
from foreshow.adapters.aws.services.kms import show_unusable
from foreshow.adapters.aws.services.lambda_.kinds import consumers
from foreshow.adapters.kit import counted

sqs = Service("sqs", "ListQueues GetQueueUrl GetQueueAttributes ListQueueTags ListDeadLetterSourceQueues")

_SETTINGS = (
    "VisibilityTimeout MessageRetentionPeriod DelaySeconds MaximumMessageSize ReceiveMessageWaitTimeSeconds FifoQueue "
    "ContentBasedDeduplication KmsMasterKeyId SqsManagedSseEnabled Policy RedrivePolicy"
)
_RANGES = {
    "VisibilityTimeout": (0, 43200),
    "MessageRetentionPeriod": (60, 1209600),
    "DelaySeconds": (0, 900),
    "MaximumMessageSize": (1024, 1048576),
    "ReceiveMessageWaitTimeSeconds": (0, 20),
}


class Queue(Kind):
    label, noun, in_stack, billed = "sqs.queue", "queue", "AWS::SQS::Queue", "by use"
    id_field, arn_field, binds, scans_whole = "QueueName", "QueueArn", _SETTINGS, True
    in_stack_as = "QueueUrl"
    lag = timedelta(seconds=70)  # AWS takes up to a minute
    parts = {"Tags": lambda world, thing: world.call("sqs:ListQueueTags", QueueUrl=thing["QueueUrl"]).get("Tags", {})}

    @classmethod
    def read(cls, world: World, given: str) -> Thing | None:
        url: Any = (
            given if "/" in given else world.call("sqs:GetQueueUrl", QueueName=given.rpartition(":")[2]).get("QueueUrl")
        )
        said = url and world.call("sqs:GetQueueAttributes", QueueUrl=url, AttributeNames=["All"]).get("Attributes")
        return cls.of(world, _tidy(said) | {"QueueUrl": url, "QueueName": url.rpartition("/")[2]}) if said else None

    @classmethod
    def search(cls, world: World, **narrowing: Any) -> list[Thing]:
        listing = ("sqs:ListDeadLetterSourceQueues", "queueUrls") if narrowing else ("sqs:ListQueues", "QueueUrls")
        urls = world.listed(*listing, **narrowing, MaxResults=1000)
        return present(world.details("queues", lambda url: cls.read(world, url), urls))

    @classmethod
    def aliases(cls, thing: Thing) -> list[str]:
        return [thing["QueueUrl"]]

    @classmethod
    def recreate(cls, thing: Thing) -> list[ApiCall]:
        made = {"QueueName": thing.id, "Attributes": _attributes(thing), "tags": thing["Tags"]}
        return [("sqs:CreateQueue", given(made, "QueueName Attributes tags"))]

    @classmethod
    def for_twin(cls, thing: Thing) -> list[ApiCall]:
        fifo = {"Attributes": {"FifoQueue": "true"}} if thing.id.endswith(".fifo") else {}
        return [("sqs:CreateQueue", {"QueueName": thing.id, **fifo})]

    @classmethod
    def minted(cls, thing: Thing) -> dict[str, str]:
        return {thing["QueueUrl"]: "QueueUrl"}

    @classmethod
    def destroy(cls, step: Step, thing: Thing) -> None:
        _empty(step.delete(thing))


def _tidy(attributes: Fields) -> Fields:
    tidied = {name: value or None for name, value in attributes.items()}
    if "Policy" in tidied:
        tidied["Policy"] = policies.tidy(tidied["Policy"])
    with suppress(ValueError, TypeError, AttributeError, KeyError):
        redrive = json.loads(attributes["RedrivePolicy"])
        tidied["RedrivePolicy"] = (
            json.dumps({name: str(redrive[name]) for name in sorted(redrive)}) if redrive else None
        )
    return tidied


def _attributes(thing: Thing) -> Fields:
    fifo_only = () if thing.id.endswith(".fifo") else ("FifoQueue", "ContentBasedDeduplication")
    return {name: value for name, value in given(thing, _SETTINGS).items() if name not in fifo_only}


def _dead_letters(thing: Thing | Fields) -> list[str]:
    return re.findall(r'"deadLetterTargetArn": *"([^"]+)"', thing["RedrivePolicy"] or "")


def _messages(thing: Thing) -> int:
    return sum(int(thing[f"ApproximateNumberOfMessages{kind}"] or 0) for kind in ("", "NotVisible", "Delayed"))


def _empty(change: Change) -> None:
    thing, count = change.thing, _messages(change.thing)
    summary = f"Deletes everything in {thing}: about {counted(count, 'message')} at the preview."
    change.empties(summary, "sqs.message", count, None, "{total} messages")


link(
    Queue,
    "sends its failed messages to",
    "sqs.queue",
    by=_dead_letters,
    narrow=lambda queue: {"QueueUrl": queue["QueueUrl"]},
    harm="part",
)
link(Queue, "is encrypted with", "kms.key", by="KmsMasterKeyId")


def _queue(step: Step) -> Thing:
    url = step["QueueUrl"]
    if not unborn(url):
        found = re.fullmatch(r"https?://([^/]+)/(?:.*/)?(\d{12})/([^/]+)", url)
        if not found:
            step.refuse(
                "a QueueUrl is like https://sqs.us-east-1.amazonaws.com/123456789012/name. GetQueueUrl gives it."
            )
        region = re.match(r"(?:sqs\.)?([a-z]+-[a-z-]+-\d)\.", found[1])
        step.require_here(Queue, f"arn:aws:sqs:{region[1] if region else ''}:{found[2]}:{found[3]}")
        made = step.world.changed(Queue).get((step.world.region, found[3]))
        url = found[3] if made else url
    return step.need(Queue, url)


@sqs.previews("DeleteQueue")
def delete_queue(step: Step) -> None:
    """Shows its messages, its consumers, and the queues, topics and rules that send to it."""
    thing = _queue(step)
    Queue.destroy(step, thing)
    step.undo_by_recreating(thing, "It comes back empty, and only after 60 seconds.")


@sqs.previews("PurgeQueue")
def purge_queue(step: Step) -> None:
    """Deletes everything in it by then. Refused within 60 seconds of another purge."""
    thing = _queue(step)
    if thing["Purged"] or f"sqs:PurgeQueue {thing.region} {thing.id}" in step.world.source.just_sent:
        step.refuse(f"{thing} was purged less than 60 seconds before. Wait, and propose it again.", thing)
    change = step.add(Change(thing, replace(thing, info=thing.info | _EMPTIED), [], {}, "reply"))
    _empty(change)
    step.way_back_note = "Purged messages cannot be brought back."


_EMPTIED = {"Purged": True} | {f"ApproximateNumberOfMessages{kind}": 0 for kind in ("", "NotVisible", "Delayed")}


@sqs.previews("CreateQueue", mints="QueueUrl", also="sqs:TagQueue")
def create_queue(step: Step) -> None:
    """Refused within 60 seconds of deleting one of that name, or if one exists with other attributes."""
    name, world = step["QueueName"], step.world
    asked, existing = _asked(step, name), step.maybe(Queue, name)
    if not re.fullmatch(r"[\w-]{1,80}|[\w-]{1,75}\.fifo", name, re.ASCII) or name.endswith(".fifo") != (
        asked.get("FifoQueue") == "true"
    ):
        step.refuse(
            "a name is up to 80 letters, digits, hyphens and underscores, and ends in .fifo just if FifoQueue is true."
        )
    if existing:
        step.refuse_while(
            existing,
            "exists with another",
            [key for key in asked if asked[key] != existing[key]],
            "Use SetQueueAttributes.",
        )
        step.nothing(Queue, name, f"{existing} exists already")
        step.give("QueueUrl", existing["QueueUrl"])
        step.twin_errs = True
        step.unseen.discard("tags")
        return
    if (world.region, name) in world.changed(
        Queue
    ) or f"sqs:DeleteQueue {world.region} {name}" in world.source.just_sent:
        step.refuse(f"a queue named {name} is deleted less than 60 seconds before. Wait, and propose it again.")
    url = step.minted("QueueUrl")
    made = step.create(Queue, name, asked | {"Tags": step.tags("tags")}, QueueUrl=url, QueueArn=world.arn("sqs", name))
    access.compare(step, made, [], [asked.get("Policy")])
    step.undo("DeleteQueue", QueueUrl=url)


@sqs.previews("SetQueueAttributes")
def set_attributes(step: Step) -> None:
    """Shows who gains access by its policy. A shorter retention deletes the older messages. Also shows timings
    that contradict each other or a function's timeout, and a key that cannot be used. SQS's own encryption
    replaces a key."""
    thing = _queue(step)
    after = _asked(step, thing.id)
    if after.get("SqsManagedSseEnabled") == "true" and thing["KmsMasterKeyId"] and "KmsMasterKeyId" not in after:
        after["KmsMasterKeyId"] = None  # a queue has one kind of encryption
        step.resolved["Attributes"] = step["Attributes"] | {"KmsMasterKeyId": ""}
    rest = {name: value for name, value in after.items() if name != "Policy"}
    change = step.update(thing, changed(thing, rest) if rest else f"Replaces the policy of {thing}.", after)
    if access.compare(step, change, [thing["Policy"]], [after.get("Policy", thing["Policy"])]):
        change.breaks = "maybe"
    if int(after.get("MessageRetentionPeriod") or 10**9) < int(thing["MessageRetentionPeriod"] or 0):
        count = _messages(thing)
        older = f"older than {after['MessageRetentionPeriod']} seconds"
        change.loses(
            f"Deletes the messages in {thing} that are {older}: up to {count:,} at the preview.", "sqs.message", count
        )
    back = {name: thing[name] or "" for name in after}
    if after.get("KmsMasterKeyId") not in (None, thing["KmsMasterKeyId"]):
        step.unsearched.append("senders and readers that may not use the new key")
        show_unusable(step, change, after["KmsMasterKeyId"])
        back |= given(thing, "SqsManagedSseEnabled") if thing["SqsManagedSseEnabled"] == "true" else {}
    _show_timing(step, change)
    if thing["RedrivePolicy"] and not after.get("RedrivePolicy", True):
        step.warn("protection_removed", f"Messages that keep failing in {thing} then expire, and are not kept.", thing)
    if int(after.get("MaximumMessageSize") or 10**9) < int(thing["MaximumMessageSize"] or 0):
        step.unsearched.append("senders of larger messages")
    step.undo(step.operation, QueueUrl=step["QueueUrl"], Attributes=back)
    step.twin_errs = "RedrivePolicy" in after and not after["RedrivePolicy"]
    if after.get("SqsManagedSseEnabled") == "false" != thing["SqsManagedSseEnabled"] and not after.get(
        "KmsMasterKeyId"
    ):
        step.warn("protection_removed", f"New messages in {thing} are then not encrypted by SQS.", thing)


def _show_timing(step: Step, change: Change) -> None:
    old, new = _timing(change.thing), _timing(change.after or change.thing)
    if new.delay >= new.retention and old.delay < old.retention:
        because = f"a message is delayed for {new.delay} seconds, and expires after {new.retention}"
        change.stops(because, verb="Breaks")
    if new.hidden >= new.retention and old.hidden < old.retention:
        change.interrupts("a message that fails once expires before it is delivered again", is_sure=False)
    if new.hidden < old.hidden:
        step.unsearched.append("consumers that need longer for a message")
        slower = (each for each in consumers(step.world, change.thing) if (each["Timeout"] or 3) > new.hidden)
        change.hits += [(each, "can run longer than a message stays hidden in", "maybe") for each in slower]


class _Timing(NamedTuple):
    """A queue's timing settings, in seconds."""

    delay: int
    hidden: int
    retention: int


def _timing(thing: Thing) -> _Timing:
    usual = {"DelaySeconds": 0, "VisibilityTimeout": 30, "MessageRetentionPeriod": 345_600}
    return _Timing(*(int(thing[name] or seconds) for name, seconds in usual.items()))


@sqs.previews("AddPermission RemovePermission")
def set_permission(step: Step) -> None:
    """Shows the accounts that gain or lose the queue. Refused for a label that is taken, or is not there."""
    thing, url = _queue(step), step["QueueUrl"]
    if step.operation.startswith("Add"):
        access.set_labelled_grant(step, thing, step["AWSAccountIds"], step["Actions"], QueueUrl=url)
    else:
        access.remove_labelled_grant(step, thing)
        step.undo("SetQueueAttributes", QueueUrl=url, Attributes={"Policy": thing["Policy"]})


def _asked(step: Step, queue: str) -> Fields:
    """Check a call's attributes, and return those that are read back. The others are shown only in the request."""
    asked = step["Attributes"] or {}
    step.policy(asked.get("Policy"))
    for name, (low, high) in _RANGES.items():
        if name in asked and not (re.fullmatch("[0-9]{1,9}", asked[name]) and low <= int(asked[name]) <= high):
            step.refuse(f"{name} is a whole number from {low:,} to {high:,}, as a string.")
    if "ContentBasedDeduplication" in asked and not queue.endswith(".fifo"):
        step.refuse("ContentBasedDeduplication is only for FIFO queues.")
    tidied = _tidy(asked)
    for arn in _dead_letters({"RedrivePolicy": tidied.get("RedrivePolicy")}):
        if (dead := step.need(Queue, arn)).id.endswith(".fifo") != queue.endswith(".fifo"):
            step.refuse("a queue and its dead-letter queue are both FIFO, or neither is.", dead)
    step.unseen |= {f"Attributes.{name}" for name in asked if name not in _SETTINGS.split()}
    return {name: value for name, value in tidied.items() if name in _SETTINGS.split()}
