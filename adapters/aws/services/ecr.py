"""ECR repositories, and the images that their lifecycle rules expire."""

import json
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from fnmatch import fnmatchcase

from foreshow.adapters.aws.model.change import Change
from foreshow.adapters.aws.model.fields import ApiCall, Fields, moment, tags_of
from foreshow.adapters.aws.model.registry import Service
from foreshow.adapters.aws.model.resource import KINDS, Kind, Thing, World, given, tag_list
from foreshow.adapters.aws.model.step import Step
from foreshow.adapters.kit import counted, listing, size

ecr = Service("ecr", "DescribeRepositories ListTagsForResource GetLifecyclePolicy DescribeImages")


def _tidy(text: str | None) -> str | None:
    return json.dumps(json.loads(text), sort_keys=True) if text else None


class Repository(Kind):
    label, noun, in_stack, billed = "ecr.repository", "repository", "AWS::ECR::Repository", "by use"
    listing, selector = ("ecr:DescribeRepositories", "repositories"), "repositoryNames[]"
    id_field, arn_field = "repositoryName", "repositoryArn"
    parts = {
        "Tags": lambda world, thing: tags_of(world.call("ecr:ListTagsForResource", resourceArn=thing.arn).get("tags")),
        "LifecyclePolicy": lambda world, thing: _tidy(
            world.call("ecr:GetLifecyclePolicy", repositoryName=thing.id).get("lifecyclePolicyText")
        ),
    }

    @classmethod
    def aliases(cls, thing: Thing) -> list[str]:
        return [thing["repositoryUri"]]

    @classmethod
    def recreate(cls, thing: Thing) -> list[ApiCall]:
        kept = given(thing, "imageTagMutability imageScanningConfiguration encryptionConfiguration")
        made = ("ecr:CreateRepository", {"repositoryName": thing.id} | kept | tag_list(thing, "tags"))
        rules = (
            "ecr:PutLifecyclePolicy",
            {"repositoryName": thing.id, "lifecyclePolicyText": thing["LifecyclePolicy"]},
        )
        return [made, rules] if thing["LifecyclePolicy"] else [made]

    @classmethod
    def destroy(cls, step: Step, thing: Thing, force: bool = False) -> None:
        images = _images(step.world, thing)
        if images and not force:
            step.refuse(f"{thing} holds {counted(len(images), 'image')}. Delete those first, or set force.", thing)
        change = step.delete(thing, undoable="compensable")
        if images:
            _lose(step, change, "Deletes", images)


def _images(world: World, thing: Thing) -> list[Fields]:
    if thing.new:
        return []
    return world.scan(f"the images in {thing}", "ecr:DescribeImages", "imageDetails", repositoryName=thing.id)


def is_missing(world: World, image: str) -> bool:
    """Whether an image's address is in this account and region, and there is no such image."""
    host, _, path = image.partition("/")
    if not host.startswith(f"{world.source.account}.dkr.ecr.{world.region}."):
        return False
    own = World(world.source, world.region, world.changes)
    found = own.look(Repository, path.partition("@")[0].partition(":")[0])
    is_there = found and any(image in _addresses(found, each) for each in _images(own, found))
    world.gaps.update(own.gaps)
    return not (is_there or own.gaps)


def _addresses(repository: Thing, image: Fields) -> set[str]:
    uri, tags = repository["repositoryUri"], image.get("imageTags", ())
    named = {f"{uri}:{tag}" for tag in tags} | ({uri} if "latest" in tags else set())
    return named | {f"{each}@{image['imageDigest']}" for each in (uri, *named)}


def _lose(step: Step, change: Change, verb: str, images: Sequence[Fields]) -> None:
    thing, total = change.thing, sum(each.get("imageSizeInBytes", 0) for each in images)
    names = [", ".join(each.get("imageTags", ())) or each["imageDigest"][:19] for each in images]
    summary = f"{verb} {counted(len(images), 'image')} ({size(total)}) in {thing}: {listing(names, 10, '; ')}."
    change.loses(summary, "ecr.image", len(images), total, "images in")
    addresses = {address for each in images for address in _addresses(thing, each)}
    running = step.world.find(KINDS["ecs.service"], lambda each: not addresses.isdisjoint(each["Images"] or ()))
    change.hits += [(each, "starts its tasks from an image that goes from", "whole") for each in running]
    step.unsearched.append("functions, Kubernetes pods and older task definitions that use those images")


@ecr.previews("DeleteRepository")
def delete_repository(step: Step) -> None:
    """Shows its images, and the ECS services that run them. Refused while it has any, unless it is forced."""
    thing = _repository(step)
    Repository.destroy(step, thing, bool(step["force"]))
    step.undo_by_recreating(thing)


@ecr.previews("PutLifecyclePolicy DeleteLifecyclePolicy")
def set_lifecycle(step: Step) -> None:
    """Replaces every rule. Shows the images that the new rules expire, and the ECS services that run them."""
    thing, text = _repository(step), step["lifecyclePolicyText"]
    if not (text or thing["LifecyclePolicy"]):
        step.refuse(f"{thing} has no lifecycle policy.", thing)
    images = _images(step.world, thing) if text else []
    try:
        rules = sorted(json.loads(text)["rules"], key=lambda each: each["rulePriority"]) if text else []
        doomed = [*_expired(step, rules, images, step.world.source.now)]
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError):
        step.refuse("the policy is malformed. Each of its `rules` needs a rulePriority, a selection and an action.")
    summary = (
        f"Sets {counted(len(rules), 'lifecycle rule')} on {thing}."
        if text
        else f"Removes the lifecycle rules of {thing}."
    )
    change = step.update(thing, summary, {"LifecyclePolicy": _tidy(text)})
    if doomed and not change.is_idle:
        _lose(step, change, "Expires, within a day,", doomed)
    if text:
        step.unsearched.append("users of the images that these rules expire later")
    if thing["LifecyclePolicy"]:
        step.undo("PutLifecyclePolicy", repositoryName=thing.id, lifecyclePolicyText=thing["LifecyclePolicy"])
    else:
        step.undo("DeleteLifecyclePolicy", repositoryName=thing.id)
    step.way_back_note = "Images that have expired do not return." if text else ""


def _repository(step: Step) -> Thing:
    if step["registryId"] not in (None, step.world.source.account):
        step.require_here(Repository, f"arn:aws:ecr::{step['registryId']}:repository/{step['repositoryName']}")
    return step.need(Repository, step["repositoryName"], "LifecyclePolicy")


def _expired(step: Step, rules: Sequence[Fields], images: Sequence[Fields], now: datetime) -> Iterator[Fields]:
    """An image belongs to the first rule that selects it. Later rules still count it, but cannot expire it."""
    newest_first, claimed = sorted(images, key=lambda each: moment(each["imagePushedAt"]), reverse=True), set[str]()
    for rule in rules:
        selection, count = rule["selection"], int(rule["selection"]["countNumber"])
        selected = [each for each in newest_first if _is_selected(selection, each.get("imageTags", []))]
        if rule["action"]["type"] != "expire" or selection["countType"] not in (
            "imageCountMoreThan",
            "sinceImagePushed",
        ):
            step.world.gaps[f"which images rule {rule['rulePriority']} removes"] = "Foreshow cannot work that kind out."
            continue
        if selection["countType"] == "imageCountMoreThan":
            old = selected[count:]
        else:
            old = [each for each in selected if moment(each["imagePushedAt"]) < now - timedelta(days=count)]
        yield from (each for each in old if each["imageDigest"] not in claimed)
        claimed |= {each["imageDigest"] for each in selected}


def _is_selected(selection: Fields, tags: Sequence[str]) -> bool:
    if selection["tagStatus"] != "tagged":
        return selection["tagStatus"] == "any" or not tags
    patterns = selection.get("tagPatternList") or [f"{each}*" for each in selection["tagPrefixList"]]
    return all(any(fnmatchcase(tag, each) for tag in tags) for each in patterns)
