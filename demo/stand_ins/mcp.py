"""The stand-in and examples for the `mcp` adapter."""

from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import SecretStr

from foreshow.contracts.plan.stand_in import Example, StandIn, State
from foreshow.demo.wiki import DESCRIPTION, WikiServer


@contextmanager
def stand_in() -> Iterator[StandIn]:
    with WikiServer() as wiki:
        wiki.pages["Lunch"] = "Soup"

        def setting(text: str) -> dict[str, object]:
            return {"tool": "set_page", "arguments": {"title": "Lunch", "text": text}}

        examples = [
            Example(
                "mcp.call",
                setting("Salad"),
                lambda: wiki.pages.update(Lunch="Stew"),
                [Example("mcp.call", setting("Pie"))],
            ),
            Example("mcp.read", {"tool": "get_page", "arguments": {"title": "Lunch"}}),
            Example("mcp.tools", {}),
        ]
        settings = {"url": wiki.url, "token": SecretStr(wiki.token), "reads": ["get_page"], "describe": DESCRIPTION}
        yield StandIn(settings, lambda: State({title: {"text": text} for title, text in wiki.pages.items()}), examples)
