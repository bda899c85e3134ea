"""Looking up what a call names, by its recipe."""

from contextlib import suppress

from foreshow.adapters.aws.channel import AwsError
from foreshow.adapters.aws.derived import iam, recipes, targets
from foreshow.adapters.aws.derived.names import key, words
from foreshow.adapters.aws.derived.targets import Target
from foreshow.adapters.aws.derived.work import Work
from foreshow.adapters.aws.model.fields import Fields
from foreshow.adapters.kit import Blocked, brief


def target(work: Work, given: Fields) -> Target | None:
    """Return the resource that a call names, or None if it is absent. Raises `Blocked` if it cannot be read."""
    step, recipe = work.step, work.recipe
    if not recipe.own:
        return targets.account(step, recipe.service, given)
    if recipe.is_of_any_type:
        said = [words(str(given[name])) for name in given if words(name)[-2:] == ("resource", "type")]
        nouns = said or [each for each in (recipe.says.holder,) if each not in ((), ("resource",))]
        return targets.by_value(
            step, recipe.service, recipe.own, given, nouns or iam.targets(recipe.service, recipe.operation)[:3]
        )
    if not recipe.resource:
        noun = recipe.says.noun if recipe.is_whole else key(recipe.own).stem or recipe.says.noun
        return targets.unread(step, recipe.service, noun, [str(given[recipe.own])], given)
    try:
        is_enough = bool(recipe.setting) and not (recipe.is_whole or recipe.is_asked)  # it would take a whole listing
        found = targets.find(step, recipe.resource, given, with_state=not is_enough)
    except AwsError as error:
        if recipe.says.deed == "create" and recipe.is_whole:
            work.unread.append(f"Whether the name is taken could not be read. {error}")
            return None
        if error.is_transient:
            raise
        remedy = f"`foreshow aws policy preview {recipe.service}` prints what its previews need."
        message = (
            f"{_called(work, given).capitalize()} could not be read, so this call has no preview. {error} {remedy}"
        )
        raise Blocked("unreadable", message, str(given[recipe.own])) from None
    if found is None and not recipe.is_whole and not recipe.offers[recipe.own].is_required and recipe.setting:
        return targets.account(step, recipe.service, given)
    if (
        found is None
        and recipe.says.deed in ("link", "unlink")
        and recipe.others
        and not (recipe.is_whole or recipe.is_asked)
    ):
        return targets.unread(step, recipe.service, recipe.resource[0].noun, [str(given[recipe.own])], given)
    return found


def other(work: Work, some: recipes.Views, given: Fields) -> Target | None:
    """Read what holds the target, or another resource that the call names. The preview can do without it."""
    with suppress(AwsError):
        return targets.find(work.step, some, given, with_state=False) if some[0].own in given else None
    return None


def _called(work: Work, given: Fields) -> str:
    recipe = work.recipe
    noun = recipe.resource[0].noun if recipe.resource else ("resource",)
    return f"the {recipe.service} {' '.join(noun)} {brief(str(given[recipe.own]), 300)}"


def missing(work: Work, given: Fields) -> Blocked:
    name, world = str(given[work.recipe.own]), work.step.world
    is_gone = any(
        each is None and name.endswith(id.rpartition("/")[2])
        for some in world.changes.values()
        for (_, id), each in some.items()
    )
    why = "An earlier step deletes it." if is_gone else "Check the name and the region."
    return Blocked("not_found", f"There is no {_called(work, given)[4:]} in {world.region}. {why}", name)
