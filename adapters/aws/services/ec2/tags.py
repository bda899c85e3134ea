"""The tags of any EC2 resource."""

from foreshow.adapters.aws.model.fields import tags_of
from foreshow.adapters.aws.model.resource import Kind
from foreshow.adapters.aws.model.step import Step
from foreshow.adapters.aws.services.ec2.kinds.base import BY_PREFIX, ec2
from foreshow.adapters.aws.services.tags import retag


@ec2.previews("CreateTags DeleteTags")
def set_tags(step: Step) -> None:
    """Shows each value that is replaced or removed."""
    asked = step["Tags"]
    known = [(BY_PREFIX.get(name.partition("-")[0]) or _made_here(step, name), name) for name in step["Resources"]]
    if not all(kind for kind, _ in known):
        return
    for thing in (step.need(kind, name) for kind, name in known if kind):
        before = thing["Tags"] or {}
        if step.operation == "CreateTags":
            after = before | tags_of(asked)
        else:
            hit = {each.get("Key") for each in asked or () if each.get("Value") in (None, before.get(each.get("Key")))}
            after = {
                key: value for key, value in before.items() if key.startswith("aws:") or (asked and key not in hit)
            }
        old, new = retag(step, thing, after)
        if old:
            step.undo("CreateTags", Resources=[thing.id], Tags=[{"Key": key, "Value": old[key]} for key in old])
        if new:
            step.undo("DeleteTags", Resources=[thing.id], Tags=[{"Key": key} for key in new])


def _made_here(step: Step, name: str) -> type[Kind] | None:
    return next((kind for kind in BY_PREFIX.values() if (step.world.region, name) in step.world.changed(kind)), None)
