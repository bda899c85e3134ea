"""A person's words to an agent, lodged by the person's own front end and not by the agent."""

from collections.abc import Sequence
from datetime import datetime

from pydantic import Field

from foreshow.contracts.base.model import Given, Model
from foreshow.contracts.plan.intent import Name, Words


class Lodge(Given):
    text: Words = Field(min_length=1)
    agent: Name | None = Field(None, description="Needed with an approver's token. A hook's secret is for one agent.")


class Prompt(Model):
    text: str
    at: datetime

    def has(self, words: str) -> bool:
        return " ".join(words.casefold().split()) in " ".join(self.text.casefold().split())


def behind(recent: Sequence[Prompt], relayed: str) -> list[Prompt]:
    """Choose the prompts that a plan answers: the one that its agent quotes, and always the newest."""
    quoted = [each for each in recent if relayed and each.has(relayed)]
    return [*dict.fromkeys([*quoted[-1:], *recent[-1:]])]


def unconfirmed(relayed: str, lodged: Sequence[Prompt]) -> str:
    """Give the agent's account of the request, unless it is a part of what the person is known to have said."""
    return "" if any(each.has(relayed) for each in lodged) else relayed
