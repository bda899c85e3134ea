"""What `foreshow explain` sends and gets. Nothing in it can be approved or run."""

from typing import Literal

from pydantic import Field

from foreshow.contracts.base.model import Model
from foreshow.contracts.plan.effects import Effect
from foreshow.contracts.plan.plan import Examined, Notice


class Explain(Model):
    account: str
    plan: str = Field(description="The text that `show -json` prints for a saved Terraform plan.")


class Explanation(Model):
    type: Literal["explanation"] = "explanation"
    account: str
    would: tuple[Effect, ...]
    warnings: tuple[Notice, ...]
    examined: tuple[Examined, ...]
    where: dict[str, str]
    forbidden: tuple[Notice, ...] = Field(description="Each ban or guard of the policy that the plan breaks.")
