"""Tagging, which each service spells its own way. EC2 and S3 have theirs with their other previewers."""

from typing import Any, NamedTuple

from foreshow.adapters.aws.channel import catalogue
from foreshow.adapters.aws.model.registry import Service
from foreshow.adapters.aws.model.resource import KINDS, Thing
from foreshow.adapters.aws.model.step import Step
from foreshow.adapters.kit import listing


class _Spelling(NamedTuple):
    service: str
    add: str
    remove: str
    target: str  # the parameter that names the resource
    kinds: dict[str, str]  # a label, by what marks its ARN


_RDS = {
    ":db:": "rds.instance",
    ":cluster:": "rds.cluster",
    ":snapshot:": "rds.snapshot",
    ":cluster-snapshot:": "rds.cluster_snapshot",
}
_SPELLINGS = (
    _Spelling("dynamodb", "TagResource", "UntagResource", "ResourceArn", {"": "dynamodb.table"}),
    _Spelling("iam", "TagRole", "UntagRole", "RoleName", {"": "iam.role"}),
    _Spelling("iam", "TagUser", "UntagUser", "UserName", {"": "iam.user"}),
    _Spelling("kms", "TagResource", "UntagResource", "KeyId", {"": "kms.key"}),
    _Spelling("lambda", "TagResource", "UntagResource", "Resource", {":function:": "lambda.function"}),
    _Spelling("rds", "AddTagsToResource", "RemoveTagsFromResource", "ResourceName", _RDS),
    _Spelling("secretsmanager", "TagResource", "UntagResource", "SecretId", {"": "secretsmanager.secret"}),
    _Spelling("sns", "TagResource", "UntagResource", "ResourceArn", {"": "sns.topic"}),
    _Spelling("sqs", "TagQueue", "UntagQueue", "QueueUrl", {"": "sqs.queue"}),
)


def replace_tags(step: Step, thing: Thing, after: dict[str, str], verb: str) -> None:
    """Record a resource's new tags. What is overwritten or removed is named first, since a long list is cut short."""
    before = thing["Tags"] or {}

    def said(key: str) -> str:
        if key not in after:
            return f"no {key} (removing {key}={before[key]})"
        return f"{key}={after[key]}" + (f" (overwriting {key}={before[key]})" if key in before else "")

    differing = (key for key in before | after if before.get(key) != after.get(key))
    changes = [said(key) for key in sorted(differing, key=lambda key: (key not in before, key))]
    step.update(thing, f"{verb} {thing}: {listing(changes, 10)}.", {"Tags": after})
    if before.items() - after.items():
        step.unsearched.append("policies, backup plans and scripts that go by the old tags")


def retag(step: Step, thing: Thing, after: dict[str, str]) -> tuple[dict[str, str], list[str]]:
    """Record a change of tags. Return the values that an undo puts back, and the keys that it removes."""
    before = thing["Tags"] or {}
    differing = sorted(key for key in before | after if before.get(key) != after.get(key))
    if any(not key or key.startswith("aws:") for key in differing):
        step.refuse("each tag needs a key, and those that begin with aws: are AWS's own.")
    replace_tags(step, thing, after, "Tags")
    return {key: before[key] for key in differing if key in before}, [key for key in differing if key not in before]


def _register(spelling: _Spelling) -> None:
    @Service(spelling.service, "").previews(f"{spelling.add} {spelling.remove}")
    def set_tags(step: Step) -> None:
        """Shows each value that is replaced or removed."""
        name = step[spelling.target]
        for label in [label for mark, label in spelling.kinds.items() if mark in name][:1]:
            thing = step.need(KINDS[label], name)
            kept = {key: value for key, value in (thing["Tags"] or {}).items() if key not in (step["TagKeys"] or ())}
            step.unseen.discard("TagKeys")
            old, new = retag(step, thing, kept | step.tags())
            if old:
                step.undo(spelling.add, **{spelling.target: name}, Tags=_as_taken_by(spelling, old))
            if new:
                step.undo(spelling.remove, **{spelling.target: name}, TagKeys=new)


def _as_taken_by(spelling: _Spelling, tags: dict[str, str]) -> Any:
    shape = catalogue.operation(spelling.service, spelling.add).input_shape.members["Tags"]
    return (
        tags
        if shape.type_name == "map"
        else [dict(zip(shape.member.members, pair, strict=True)) for pair in tags.items()]
    )


for _spelling in _SPELLINGS:
    _register(_spelling)
