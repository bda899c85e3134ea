"""One derived preview while it is being worked out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from foreshow.adapters.aws.channel import AwsError
from foreshow.adapters.aws.derived import state, targets
from foreshow.adapters.aws.derived.names import Noun, same
from foreshow.adapters.aws.derived.probes import Seen
from foreshow.adapters.aws.derived.recipes import Recipe
from foreshow.adapters.aws.derived.replies import Path
from foreshow.adapters.aws.derived.targets import Target
from foreshow.adapters.aws.derived.views import View
from foreshow.adapters.aws.model.change import Change
from foreshow.adapters.aws.model.fields import Fields
from foreshow.adapters.aws.model.step import Step

NOT_READ, LEFT_OUT = "not read", "left out"


@dataclass(frozen=True)
class Focus:
    """The read that shows what a call changes, and what it gave."""

    view: View
    probe: Fields
    seen: Seen | None


@dataclass(frozen=True)
class Trial:
    """A change to try on the twin."""

    change: Change
    target: Target
    focus: Focus


@dataclass
class Work:
    step: Step
    recipe: Recipe
    raw: Fields  # the parameters that say what becomes of the target. They may hold secrets
    shown: Fields  # the same, as the plan shows them
    is_partial: bool = False  # a hand-written previewer covers the call's other parameters
    changed: set[Path] = field(default_factory=set)  # the settings that change, and that no effect accounts for
    has_policy: bool = False  # the effects account for the policy that the call is about
    unread: list[str] = field(default_factory=list)  # what could not be read, as sentences
    trials: list[Trial] = field(default_factory=list)

    def subject(self, target: Target) -> str:
        """Word what the call is about, such as "the lifecycle policy of the ecr repository web"."""
        noun, holder = self.recipe.says.noun, target.view.noun if target.view else ()
        if any(each.noun == self.recipe.says.phrase for each in self.recipe.setting[:1]):
            noun = self.recipe.says.phrase
        inner: Noun = noun[len(holder) :] if same(noun[: len(holder)], holder) else noun
        joint = {"link": "to", "unlink": "from"}.get(self.recipe.says.deed, "of")
        is_whole = self.recipe.is_whole or not inner
        return str(target.thing) if is_whole else f"the {' '.join(inner)} {joint} {target.thing}"

    def read_setting(self, target: Target, some: tuple[View, ...]) -> Focus | None:
        """Read a setting of the target. Return None, and note it, if that fails."""
        try:
            view, probe, seen = targets.first_seen(self.step, some, target.given)
        except AwsError as error:
            self.unread.append(f"The present state of {self.subject(target)} could not be read. {error}")
            return None
        return Focus(view, probe, state.as_predicted(target.thing, view.read, seen))

    def extras(self, given: Mapping[str, Any]) -> list[str]:
        """Return the call's names for a part of its resource, such as an object's key in a bucket."""
        recipe = self.recipe
        outer = {recipe.own, *(name for each in recipe.resource[:1] for name in each.offers)}
        inner = (name for each in recipe.setting[:1] for name in each.offers if name not in outer)
        named = (name for name in inner if recipe.offers[name].is_required and not recipe.offers[name].is_choice)
        return [str(given[name]) for name in named if name in given and given[name] != self.step.world.source.account]
