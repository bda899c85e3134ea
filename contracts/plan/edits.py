"""An approver's changes to the parameters of a plan's steps."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import Field, StringConstraints

from foreshow.contracts.base.model import Given, Model
from foreshow.contracts.plan.clauses import Clause


class Change(Given):
    """New values for some of one step's parameters."""

    step: Annotated[str, StringConstraints(strip_whitespace=True, max_length=100)] = Field(
        "", description="The step's id. It can be left out if the plan has only one."
    )
    params: dict[str, Any] = Field(description="The parameters to replace. Null removes one.")


class Edit(Model):
    """The record of a change. It names no values, since a parameter can be a body or a secret."""

    by: str
    at: datetime
    plan: str = Field(description="The plan that was edited.")
    step: str
    fields: tuple[str, ...] = Field(description="The names of the parameters that changed.")
    was: tuple[str, ...] = Field(description="The first few things that the step would have done before.")


class OpenStep(Model):
    """A step as an approver edits it."""

    id: str
    account: str
    action: str
    params: dict[str, Any] | None = Field(description="Null if they may hold a secret, which nobody is shown.")
    takes: dict[str, Any] = Field(description="The JSON Schema of the action's parameters.")
    files: tuple[str, ...] = Field(description="The names of the files that it sends.")


class Remedy(Model):
    """What would mend a warning: either a change for `/edit`, or a clause for `/clauses`."""

    says: str
    warning: str = Field(description="The warning's message.")
    change: Change | None = None
    clause: Clause | None = None


class Editable(Model):
    steps: tuple[OpenStep, ...]
    remedies: tuple[Remedy, ...]
