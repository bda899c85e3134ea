"""EventBridge rules and their targets."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from foreshow.adapters.aws.model.change import Change, Harm
from foreshow.adapters.aws.model.fields import ApiCall, Fields, Private, tags_of
from foreshow.adapters.aws.model.registry import Service, link
from foreshow.adapters.aws.model.resource import KINDS, Kind, Thing, World, given, present
from foreshow.adapters.aws.model.step import Step, changed
from foreshow.adapters.kit import listing

events = Service(
    "events", "ListEventBuses ListRules ListRuleNamesByTarget DescribeRule ListTargetsByRule ListTagsForResource"
)

_SCHEDULE = re.compile(r"rate\(\d+ (minute|hour|day)s?\)|cron\(\S+ \S+ (\? \S+ [^\s?]+|[^\s?]+ \S+ \?) \S+\)")
# A target's fixed input, headers or statements can hold secrets.
_PRIVATE = "Input InputTransformer HttpParameters RedshiftDataParameters SageMakerPipelineParameters"
_ACTING = {f"{each}Parameters" for each in "RunCommand Ecs Batch RedshiftData SageMakerPipeline AppSync".split()}
_TARGETS = {"sqs": "sqs.queue", "sns": "sns.topic", "lambda": "lambda.function", "ecs": "ecs.cluster"}


def _naming(name: str, field: str = "Name") -> Fields:
    """Turn a rule's id into a call's parameters. An id is `bus/rule`, or only the rule on the default bus."""
    bus, _, rule = name.rpartition(":rule/")[2].replace("|", "/").rpartition("/")
    return {field: rule, **({"EventBusName": bus} if bus else {})}


def _id(bus: str | None, rule: str) -> str:
    bus = (bus or "default").rpartition(":event-bus/")[2]
    return rule if bus == "default" else f"{bus}/{rule}"


class Rule(Kind):
    label, noun, in_stack, billed = "events.rule", "event rule", "AWS::Events::Rule", "by use"
    id_field, binds, scans_whole = "Id", "State", True
    parts = {
        "Tags": lambda world, thing: tags_of(
            world.call("events:ListTagsForResource", ResourceARN=thing.arn).get("Tags")
        )
    }

    @classmethod
    def read(cls, world: World, given: str) -> Thing | None:
        said = world.call("events:DescribeRule", **_naming(given))
        if not said:
            return None
        targets = world.listed("events:ListTargetsByRule", "Targets", **_naming(given, "Rule"))
        item = said | {
            "Id": _id(_naming(given).get("EventBusName"), said["Name"]),
            "Details": {each["Id"]: each for each in targets},
        }
        return cls.of(
            world,
            item,
            Targets={each["Id"]: each["Arn"] for each in targets},
            ScheduleExpression=said.get("ScheduleExpression") or None,
            EventPattern=_pattern(said.get("EventPattern")),
            RoleArn=said.get("RoleArn") or None,
            Description=said.get("Description") or None,
        )

    @classmethod
    def search(cls, world: World, **narrowing: Any) -> list[Thing]:
        def names(bus: str) -> list[str]:
            if narrowing:
                return [
                    _id(bus, each)
                    for each in world.listed("events:ListRuleNamesByTarget", "RuleNames", EventBusName=bus, **narrowing)
                ]
            return [_id(bus, each["Name"]) for each in world.listed("events:ListRules", "Rules", EventBusName=bus)]

        buses = [each["Name"] for each in world.listed("events:ListEventBuses", "EventBuses")]
        listed = world.capped("rules", (name for each in world.each(names, buses) for name in each))
        return present(world.details("rules", lambda name: cls.read(world, name), listed))

    @classmethod
    def recreate(cls, thing: Thing) -> list[ApiCall]:
        return [
            (
                "events:PutRule",
                _naming(thing.id) | given(thing, "ScheduleExpression EventPattern State Description RoleArn"),
            )
        ]

    @classmethod
    def for_twin(cls, thing: Thing) -> list[ApiCall]:
        bus = _naming(thing.id).get("EventBusName")
        targets = [{"Id": name, "Arn": arn} for name, arn in thing["Targets"].items()]
        calls = [("events:CreateEventBus", {"Name": bus})] if bus else []
        return (
            calls
            + cls.recreate(thing)
            + ([("events:PutTargets", _naming(thing.id, "Rule") | {"Targets": targets})] if targets else [])
        )

    @classmethod
    def destroy(cls, step: Step, thing: Thing) -> None:
        _cut_off(step, step.delete(thing, undoable="compensable"), thing["Targets"].values())


def _pattern(text: str | None) -> str | None:
    try:
        return json.dumps(json.loads(text or ""), sort_keys=True)
    except (ValueError, RecursionError):
        return text or None


def _sent_to(rule: Thing) -> list[str]:
    return [":".join(arn.split(":")[:7]) for arn in rule["Targets"].values()]


# A rule may name a function's alias, which the look-up by target would miss.
link(
    Rule,
    "sends events to",
    "sqs.queue sns.topic ecs.cluster",
    by=_sent_to,
    narrow=lambda target: {"TargetArn": target.arn},
)
link(
    Rule,
    "sends its failed events to",
    "sqs.queue",
    by=lambda rule: [each.get("DeadLetterConfig", {}).get("Arn") for each in (rule["Details"] or {}).values()],
    harm="part",
)
link(Rule, "invokes", "lambda.function", by=_sent_to)
link(
    Rule,
    "runs as",
    "iam.role",
    by=lambda rule: [rule["RoleArn"], *(each.get("RoleArn") for each in (rule["Details"] or {}).values())],
)


def _cut_off(step: Step, change: Change, arns: Iterable[str], harm: Harm = "starved") -> None:
    for arn in arns:
        label = _TARGETS.get(arn.split(":")[2]) if f":{step.world.region}:{step.world.source.account}:" in arn else None
        target = step.world.look(KINDS[label], arn) if label else Thing(Target, arn, step.world.region, {})
        change.hits += [(each, "gets events from", harm) for each in present([target])]


class Target(Kind):
    label, noun = "events.target", "target"


def _rule(step: Step, field: str = "Name") -> Thing:
    thing = step.need(Rule, _id(step["EventBusName"], step[field]))
    if not step["Force"] and thing["ManagedBy"]:
        step.refuse(
            f"{thing} is managed by {thing['ManagedBy']}. Only DeleteRule and RemoveTargets can Force it.", thing
        )
    if owner := thing["ManagedBy"]:
        step.warn("protection_removed", f"{owner} manages {thing}, and may still be using it.", thing)
        step.unsearched.append(f"what {owner} uses it for")
    return thing


@events.previews("DeleteRule")
def delete_rule(step: Step) -> None:
    """Refused while it has targets, or if a service manages it and it is not forced. A repeat succeeds."""
    step.unseen.discard("Force")
    if not step.maybe(Rule, name := _id(step["EventBusName"], step["Name"])):
        return step.nothing(Rule, name, f"there is no event rule {name}")
    thing = _rule(step)
    step.refuse_while(
        thing,
        "still has the targets",
        [f"{key} ({arn})" for key, arn in thing["Targets"].items()],
        "Remove those first.",
    )
    Rule.destroy(step, thing)
    return step.undo_by_recreating(thing)


@events.previews("DisableRule EnableRule")
def switch(step: Step) -> None:
    """Shows the targets that stop getting events."""
    thing, verb = _rule(step), step.operation.removesuffix("Rule")
    change = step.update(thing, f"{verb}s {thing}.", {"State": f"{verb}d".upper()})
    has_all_events = thing["State"] not in ("ENABLED", "DISABLED")  # also CloudTrail's read-only ones
    if verb == "Disable" and thing["State"] != "DISABLED":
        _cut_off(step, change, thing["Targets"].values())
    elif has_all_events:
        _cut_off(step, change, thing["Targets"].values(), "maybe")
    change.harmless.add("State")  # all that depends on a rule is among its targets
    if has_all_events:
        step.way_back += Rule.recreate(thing)
    else:
        step.undo("EnableRule" if verb == "Disable" else "DisableRule", **_naming(thing.id))


@events.previews("PutRule", plain="Tags", also="events:TagResource iam:PassRole")
def put_rule(step: Step) -> None:
    """Replaces a rule of the same name: what is left out is cleared. It needs a schedule or a pattern."""
    name = _id(step["EventBusName"], step["Name"])
    state = {
        "State": step["State"] or "ENABLED",
        "ScheduleExpression": step["ScheduleExpression"] or None,
        "EventPattern": _pattern(step["EventPattern"]),
        "RoleArn": step["RoleArn"] or None,
        "Description": step["Description"] or None,
    }
    if not (state["ScheduleExpression"] or state["EventPattern"]):
        step.refuse("it needs a ScheduleExpression or an EventPattern.")
    if state["ScheduleExpression"] and not _SCHEDULE.fullmatch(state["ScheduleExpression"]):
        step.refuse("a schedule is like rate(5 minutes), or cron(0 12 * * ? *) with ? for one of the two kinds of day.")
    if bus := name.rpartition("/")[0]:
        buses = step.world.scan("which event buses there are", "events:ListEventBuses", "EventBuses")
        if bus not in (each["Name"] for each in buses) and not step.world.gaps:
            step.refuse(f"there is no event bus {bus}.")
    arn = step.give("RuleArn", step.world.arn("events", f"rule/{name}"))
    if step.maybe(Rule, name):
        thing = _rule(step)
        change = step.update(thing, changed(thing, state), state)
        step.unseen.discard("Tags")  # AWS ignores them for a rule that exists
        differing = {field for field, value in state.items() if thing[field] != value} - {"Description"}
        if differing and thing["State"] != "DISABLED":
            _cut_off(step, change, thing["Targets"].values())
        elif differing == {"State"}:
            change.harmless.add("State")
        step.way_back += Rule.recreate(thing)
    else:
        step.create(Rule, name, state | {"Targets": {}}, Arn=arn)
        step.undo("DeleteRule", **_naming(name))
        step.twin_errs = "/" in name  # the copy has only the default bus


@events.previews("PutTargets RemoveTargets", also="iam:PassRole")
def set_targets(step: Step) -> None:
    """Shows the targets that stop getting events, and the settings that a replaced one loses. A rule has at most five.
    Failed entries in the reply count."""
    thing = _rule(step, "Rule")
    before, put = thing["Targets"], {each["Id"]: each["Arn"] for each in step["Targets"] or ()}
    after = {key: arn for key, arn in before.items() if key not in (step["Ids"] or ())} | put
    if len(after) > 5:
        step.refuse(f"{thing} would have more than five targets.", thing)
    lost = [key for key in before if after.get(key) != before[key]]
    summary = (
        f"Points {thing} at {listing([*put.values()], 5)}."
        if put
        else f"Takes {listing([before[key] for key in lost], 5)} off {thing}."
    )
    old, new = thing["Details"] or {}, {each["Id"]: each for each in step["Targets"] or ()}
    step.require_unchanged(thing, {key: _inputs(each) for key, each in old.items()})
    unread = {
        name: sides for key in sorted(new.keys() & old.keys()) for name, sides in _replaced(step, old[key], new[key])
    }
    kept = {key: each for key, each in (old | new).items() if key in after}
    change = step.update(
        replace(thing, info=thing.info | {"Details": kept}), summary, {"Targets": after}, unread=unread
    )
    _cut_off(step, change, (before[key] for key in new if key in old and old[key].keys() - new[key].keys()), "maybe")
    _cut_off(step, change, (before[key] for key in lost))
    for arn in (arn for key, arn in put.items() if before.get(key) != arn):
        if (owner := [*arn.split(":"), "", "", "", ""][4]) not in ("", step.world.source.account):
            change.opens(f"Sends the events of {thing} to another AWS account ({owner}).", arn, other_account=True)
        elif ":api-destination/" in arn:
            change.opens(f"Sends the events of {thing} out of AWS, through {arn}.", arn)
    for each in (each for key, each in new.items() if each != old.get(key)):
        if each.keys() & _ACTING:
            step.world.gaps[f"what each event runs on {each['Arn']}"] = "No rule looks at that, or at its cost."
    if added := [key for key in after if key not in before]:
        step.undo("RemoveTargets", **_naming(thing.id, "Rule"), Ids=added)
    if restored := [{"Id": key, "Arn": before[key]} | old.get(key, {}) for key in before if key in (*lost, *put)]:
        targets = [each | _private(given(each, _PRIVATE)) for each in restored]
        step.undo("PutTargets", **_naming(thing.id, "Rule"), Targets=targets)
        changing = (key for key in new.keys() & old.keys() if given(old[key] | new[key], _PRIVATE))
        step.way_back_expects = {key: _inputs(new[key]) for key in changing}


def _replaced(step: Step, old: Fields, new: Fields) -> Iterator[tuple[str, tuple[Any, Any]]]:
    """Yield each setting that differs between two targets.

    A target is replaced whole, so a setting that is left out is removed.
    """
    for name in sorted({*old, *new} - {"Arn", *_PRIVATE.split()}):
        if old.get(name) != new.get(name):
            yield f"{old['Id']}.{name}", (old.get(name), new.get(name))
    if given(old | new, _PRIVATE):
        was, now = step.overwritten(old["Id"])
        yield f"{old['Id']}.Input", (was if given(old, _PRIVATE) else None, now if given(new, _PRIVATE) else None)


def _inputs(target: Fields) -> str:
    return json.dumps(given(target, _PRIVATE), sort_keys=True)


def _private(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _private(each) for key, each in value.items()}
    return [*map(_private, value)] if isinstance(value, list) else Private(value) if isinstance(value, str) else value
