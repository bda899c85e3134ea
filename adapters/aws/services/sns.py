"""SNS topics and their subscriptions."""

import re
from dataclasses import replace
from typing import Any

from foreshow.adapters.aws import access
from foreshow.adapters.aws.channel import AwsError
from foreshow.adapters.aws.model import policies
from foreshow.adapters.aws.model.fields import ApiCall, Private, tags_of, unborn
from foreshow.adapters.aws.model.registry import Service, link
from foreshow.adapters.aws.model.resource import KINDS, Kind, Thing, World, given, present, tag_list
from foreshow.adapters.aws.model.step import Step, changed
from foreshow.adapters.aws.services.kms import show_unusable
from foreshow.adapters.kit import Message, Recipient

sns = Service(
    "sns",
    "ListTopics GetTopicAttributes ListTagsForResource ListSubscriptions ListSubscriptionsByTopic "
    "GetSubscriptionAttributes",
)

_RECEIVERS = {"sqs": "sqs.queue", "lambda": "lambda.function"}


class Topic(Kind):
    label, noun, in_stack, billed, shows_id = "sns.topic", "topic", "AWS::SNS::Topic", "by use", False
    id_field = arn_field = "TopicArn"
    parts = {
        "Tags": lambda world, thing: tags_of(world.call("sns:ListTagsForResource", ResourceArn=thing.id).get("Tags"))
    }

    @classmethod
    def read(cls, world: World, given: str) -> Thing | None:
        said = world.call("sns:GetTopicAttributes", TopicArn=given).get("Attributes")
        if not said:
            return None
        kept = {name: said.get(name) or None for name in ("DisplayName", "KmsMasterKeyId")}
        return cls.of(world, said | {"TopicArn": given}, Policy=policies.tidy(said.get("Policy")), **kept)

    @classmethod
    def search(cls, world: World, **narrowing: Any) -> list[Thing]:
        listed = world.listed("sns:ListTopics", "Topics")
        return present(world.details("topics", lambda each: cls.read(world, each["TopicArn"]), listed))

    @classmethod
    def name(cls, thing: Thing) -> str:
        return thing.id.rpartition(":")[2]

    @classmethod
    def recreate(cls, thing: Thing) -> list[ApiCall]:
        kept = given(thing, "DisplayName KmsMasterKeyId Policy") | (
            {"FifoTopic": "true"} if thing.id.endswith(".fifo") else {}
        )
        return [("sns:CreateTopic", {"Name": thing.name, **({"Attributes": kept} if kept else {}), **tag_list(thing)})]

    @classmethod
    def destroy(cls, step: Step, thing: Thing) -> None:
        subscribed = subscriptions(step.world, thing)
        step.delete(thing, undoable="compensable")
        for each in subscribed:
            step.delete(each, f" to {thing}", "compensable").breaks = "nothing"


class Subscription(Kind):
    label, noun, in_stack, shows_id = "sns.subscription", "subscription", "AWS::SNS::Subscription", False
    id_field = arn_field = "SubscriptionArn"
    binds, minted_at = "Protocol TopicArn", "SubscriptionArn"

    @classmethod
    def read(cls, world: World, given: str) -> Thing | None:
        return next((each for each in cls.search(world, TopicArn=given.rpartition(":")[0]) if each.id == given), None)

    @classmethod
    def search(cls, world: World, **narrowing: Any) -> list[Thing]:
        listed = world.listed(f"sns:ListSubscriptions{'ByTopic' if narrowing else ''}", "Subscriptions", **narrowing)
        return [
            cls.of(world, each, Endpoint=_shown(each.get("Endpoint", "")))
            for each in listed
            if ":" in each["SubscriptionArn"]
        ]

    @classmethod
    def name(cls, thing: Thing) -> str:
        return f"of {thing['Endpoint'].rpartition(':')[2] if thing['Protocol'] in _RECEIVERS else thing['Endpoint']}"

    @classmethod
    def parents(cls, thing: Thing) -> list[tuple[str, str]]:
        return [("sns.topic", thing["TopicArn"])]

    @classmethod
    def recreate(cls, thing: Thing) -> list[ApiCall]:
        return [("sns:Subscribe", given(thing, "TopicArn Protocol Endpoint"))]


class Receiver(Kind):
    noun = "subscriber"


def _shown(endpoint: str) -> str:
    """Hide the path and login of a webhook's URL, which are often its only secret."""
    return re.sub(r"^(https?://)(?:[^/]*@)?([^/?]*).*", r"\1\2/…", endpoint, flags=re.DOTALL)


def subscriptions(world: World, topic: Thing) -> list[Thing]:
    return world.find(Subscription, lambda each: each["TopicArn"] == topic.id, TopicArn=topic.id)


def _receiver(world: World, each: Thing) -> Thing | None:
    here = each["Protocol"] in _RECEIVERS and f":{world.region}:{world.source.account}:" in each["Endpoint"]
    return world.look(KINDS[_RECEIVERS[each["Protocol"]]], each["Endpoint"]) if here else None


def _redriving(world: World, queue: Thing) -> list[Thing]:
    def redrives(each: Thing) -> list[Thing]:
        said = world.call("sns:GetSubscriptionAttributes", SubscriptionArn=each.id).get("Attributes", {})
        return [each] if f'"{queue.arn}"' in said.get("RedrivePolicy", "") else []

    asked = world.details("subscriptions' dead-letter queues", redrives, world.find(Subscription, lambda each: True))
    return [each for found in asked for each in found]


def _publishers(world: World, target: Thing) -> list[Thing]:
    feeding = world.find(Subscription, lambda each: ":".join(each["Endpoint"].split(":")[:7]) == target.arn)
    return present(world.within(each["TopicArn"].split(":")[3]).look(Topic, each["TopicArn"]) for each in feeding)


link(Topic, "delivers to", "sqs.queue lambda.function", find=_publishers, harm="part")
link(Subscription, "sends its failed messages to", "sqs.queue", find=_redriving, harm="part")
link(Topic, "is encrypted with", "kms.key", by="KmsMasterKeyId")
link(
    Receiver,
    "is fed by",
    "sns.topic",
    find=lambda world, topic: present(_receiver(world, each) for each in subscriptions(world, topic)),
    harm="starved",
)


@sns.previews("DeleteTopic")
def delete_topic(step: Step) -> None:
    """Deletes its subscriptions too, and shows who stops receiving. A repeat succeeds."""
    thing = step.maybe(Topic, _arn(step, "TopicArn", 6))
    if thing is None:
        return step.nothing(Topic, step["TopicArn"], f"there is no topic {step['TopicArn']}")
    subscribed = subscriptions(step.world, thing)
    Topic.destroy(step, thing)
    step.undo_by_recreating(thing, "People and webhooks must confirm again." if subscribed else "")
    step.way_back += step.world.each(lambda each: _resubscribing(step, each), subscribed)
    return None


@sns.previews("CreateTopic", also="sns:TagResource")
def create_topic(step: Step) -> None:
    """Shows who its policy lets in. One that exists is left as it is."""
    arn, asked = step.give("TopicArn", step.world.arn("sns", step["Name"])), step["Attributes"] or {}
    tags, policy = step.tags(), step.policy(asked.get("Policy"))
    if step.maybe(Topic, arn):
        return step.nothing(Topic, arn, f"the topic {step['Name']} exists already")
    made = step.create(
        Topic,
        arn,
        {"Tags": tags},
        TopicArn=arn,
        Policy=policy or _usual_policy(step, arn),
        DisplayName=asked.get("DisplayName"),
        KmsMasterKeyId=asked.get("KmsMasterKeyId"),
    )
    usual = policies.grants(_usual_policy(step, arn))[0]
    if any(replace(each, actions=usual.actions) != usual for each in policies.grants(policy)):
        access.compare(step, made, [], [policy])
    return step.undo("DeleteTopic", TopicArn=arn)


@sns.previews("SetTopicAttributes", also="iam:PassRole")
def set_attribute(step: Step) -> None:
    """Its policy, display name and key. Shows who gains access, and a key that cannot be used."""
    thing, name, value = (
        step.need(Topic, _arn(step, "TopicArn", 6)),
        step["AttributeName"],
        step["AttributeValue"] or None,
    )
    if name == "Policy":
        access.set_policy(step, thing, value)
    elif name in ("DisplayName", "KmsMasterKeyId"):
        change = step.update(thing, changed(thing, {name: value}), {name: value})
        if name == "KmsMasterKeyId" and value not in (None, thing[name]):
            step.unsearched.append("publishers that may not use the new key")
            show_unusable(step, change, str(value))
    step.undo(step.operation, TopicArn=thing.id, AttributeName=name, AttributeValue=thing[name] or "")


@sns.previews("AddPermission RemovePermission")
def set_permission(step: Step) -> None:
    """Shows the accounts that gain or lose the topic. Refused for a label that is taken, or is not there."""
    thing = step.need(Topic, _arn(step, "TopicArn", 6))
    if step.operation.startswith("Add"):
        access.set_labelled_grant(step, thing, step["AWSAccountId"], step["ActionName"], TopicArn=thing.id)
    else:
        access.remove_labelled_grant(step, thing)
        step.undo("SetTopicAttributes", TopicArn=thing.id, AttributeName="Policy", AttributeValue=thing["Policy"])


@sns.previews("Subscribe", plain="Attributes ReturnSubscriptionArn", mints="SubscriptionArn", also="iam:PassRole")
def subscribe(step: Step) -> None:
    """Shows who gets the topic's messages. An address or a webhook is first sent a request to confirm."""
    topic, protocol, endpoint = step.need(Topic, _arn(step, "TopicArn", 6)), step["Protocol"], step["Endpoint"] or ""
    if protocol == "sqs" and endpoint.endswith(".fifo") and not topic.id.endswith(".fifo"):
        step.refuse(f"a FIFO queue cannot subscribe to {topic}, which is not FIFO.", topic)
    shown = _shown(endpoint)
    inside = endpoint.startswith("arn:") and endpoint.split(":")[4:5] == [step.world.source.account]
    if any(each["Endpoint"] == endpoint for each in subscriptions(step.world, topic)):
        return step.nothing(Topic, topic.id, f"{shown} is subscribed to {topic} already")
    if inside or protocol == "sms":
        state = {"Protocol": protocol, "TopicArn": topic.id, "Endpoint": shown}
        change = step.create(Subscription, step.minted("SubscriptionArn"), state, f" to {topic}")
        step.undo("Unsubscribe", SubscriptionArn=change.thing.id)
    else:
        summary = f"Adds a subscription to {topic}, pending until {shown} confirms it."
        change = step.touch(topic, summary, {f"Subscription of {shown}": (None, "pending")})
        asked = Message(
            summary=f"Sends {shown} a request to confirm.",
            reversibility="irreversible",
            basis="request",
            recipients=(Recipient(address=shown, via=protocol),),
            subject="AWS Notification - Subscription Confirmation",
        )
        change.effects.append(asked)
        step.way_back_note = "It has no id until it is confirmed. Unconfirmed, it lapses after two days."
    if "ReplayPolicy" in (step["Attributes"] or {}):  # which moto does not know
        step.unseen, step.twin_errs = step.unseen | {"Attributes.ReplayPolicy"}, True
    return change.opens(f"Lets {shown} receive every message of {topic}.", shown, other_account=not inside)


@sns.previews("Unsubscribe")
def unsubscribe(step: Step) -> None:
    """Shows who stops receiving."""
    thing = step.need(Subscription, _arn(step, "SubscriptionArn", 7))
    change = step.delete(thing, f" to the topic {thing['TopicArn'].rpartition(':')[2]}", "compensable")
    change.hits += [(each, "is fed by", "starved") for each in present([_receiver(step.world, thing)])]
    step.way_back.append(_resubscribing(step, thing))
    step.way_back_note = "" if thing["Protocol"] in _RECEIVERS else "Its receiver may have to confirm again."


def _resubscribing(step: Step, thing: Thing) -> ApiCall:
    try:
        said = step.world.call("sns:GetSubscriptionAttributes", SubscriptionArn=thing.id).get("Attributes", {})
    except AwsError as error:
        step.world.gaps[f"the filter of {thing}"], said = str(error), {}
    kept = given(said, "FilterPolicy FilterPolicyScope RedrivePolicy SubscriptionRoleArn")
    kept |= {"RawMessageDelivery": "true"} if said.get("RawMessageDelivery") == "true" else {}
    name, params = Subscription.recreate(thing)[0]
    address = {"Endpoint": Private(thing.info["Endpoint"])} if "://" in thing["Endpoint"] else {}
    return name, params | address | given({"Attributes": kept}, "Attributes")


def _arn(step: Step, name: str, parts: int) -> str:
    if not unborn(step[name]) and not (step[name].startswith("arn:") and len(step[name].split(":")) == parts):
        step.refuse(f"{name} has to be a full ARN.")
    return str(step[name])


def _usual_policy(step: Step, arn: str) -> str | None:
    """Return the policy that AWS gives a topic by default."""
    verbs = "GetTopicAttributes SetTopicAttributes AddPermission RemovePermission DeleteTopic Subscribe Publish"
    actions = [f"SNS:{verb}" for verb in (*verbs.split(), "ListSubscriptionsByTopic")]
    owner = {"StringEquals": {"AWS:SourceOwner": step.world.source.account}}
    statement = {"Effect": "Allow", "Principal": "*", "Action": actions, "Resource": arn, "Condition": owner}
    return policies.tidy({"Statement": [statement]})
