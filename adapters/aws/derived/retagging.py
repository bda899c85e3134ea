"""Derived previews of calls that change a resource's tags."""

from dataclasses import replace
from typing import Any

from foreshow.adapters.aws.channel.values import SEALED
from foreshow.adapters.aws.derived import kinds, tagging
from foreshow.adapters.aws.derived.names import words
from foreshow.adapters.aws.derived.targets import Target
from foreshow.adapters.aws.derived.work import NOT_READ, Work
from foreshow.adapters.aws.model.fields import Fields, tags_of
from foreshow.adapters.aws.redaction import secrets
from foreshow.adapters.kit import listing


def retag(work: Work, target: Target) -> None:
    step, thing, says = work.step, target.thing, work.recipe.says
    added, removed = _asked(work, target)
    before = thing["Tags"]
    is_replacing = says.verb in ("put", "set") or not (added or removed)
    after = {key: value for key, value in (before or {}).items() if key not in removed and not is_replacing} | added
    lost = {key: value for key, value in (before or {}).items() if after.get(key) != value}
    said = [f"no {key}" for key in {**lost, **dict.fromkeys(removed)} if key not in after]
    said += [f"{key}={value}" + (f" (overwriting {lost[key]})" if key in lost else "") for key, value in added.items()]
    step.rely(thing)
    change = step.touch(
        thing, f"Tags {thing}: {listing(said, 10)}.", {"Tags": (NOT_READ if before is None else before, after)}
    )
    if before is None:
        work.unread.append(f"The present tags of {thing} could not be read.")
    else:
        place = "state" if "Tags" in thing.state else "info"
        change.after = replace(thing, **{place: getattr(thing, place) | {"Tags": after}})
        step.world.put(thing.key, change.after)
    probe = target.tags_read or (target.probe if target.shows_tags else None)
    if thing.new:
        probe = next(tagging.reads_for(work.recipe.service, (), target.given, thing.arn, thing.id), None)
    has_own_read = "Tags" in thing.state and not kinds.is_generated(thing) and SEALED not in added.values()
    if has_own_read and not (target.tags_read or thing.new):  # the general read may give tags only on request
        change.expected, change.evidence = {"Tags": after}, "reading"
    elif before is not None and probe:
        wanted = {name: value for name, value in (dict.fromkeys(lost) | added).items() if value != SEALED}
        change.check = {"probe": probe, "tags": wanted, "held": after == before, "is_untried": thing.new}
    if lost or (before is None and removed):
        change.add_facts(0, tags_lost=lost)
        step.unsearched.append("policies, backup plans and scripts that go by the old tags")


def _asked(work: Work, target: Target) -> tuple[dict[str, str], list[str]]:
    """Return the tags that a call adds, and the keys that it removes.

    Some models mark every tag as sensitive, so a sealed value stays so only if it looks like a secret.
    """
    added, removed = dict[str, str](), list[str]()
    for name, value in work.raw.items():
        if isinstance(value, list | dict) and {"tag", "key"} & {*words(name)}:
            value = value["Items"] if isinstance(value, dict) and isinstance(value.get("Items"), list) else value
            is_keys = isinstance(value, list) and all(isinstance(each, str) for each in value)
            own: Any = value if is_keys or isinstance(value, dict) else [e for e in value if _is_for(e, target, work)]
            if is_keys or work.recipe.says.deed == "untag":
                removed += own if is_keys else tags_of(own)
            else:
                added |= tags_of(own)
    masked = (name for name, e in added.items() if secrets.is_secret_name(name) or secrets.in_text(e) != e)
    return added | dict.fromkeys(masked if SEALED in str(work.shown) else (), SEALED), removed


def _is_for(tag: Fields, target: Target, work: Work) -> bool:
    """Whether a tag is for this target. Auto Scaling names the resource in each tag."""
    return tag.get(work.recipe.own) in (None, target.given.get(work.recipe.own))
