"""An explanation of a Terraform plan, as text or as Markdown."""

import re
from collections import Counter
from collections.abc import Iterator

from foreshow.contracts.base.text import listing
from foreshow.contracts.plan.explanations import Explanation
from foreshow.ui.wording import changes, review

_VERBS = {"delete": "deleted", "update": "changed", "create": "created"}


def as_text(found: Explanation) -> Iterator[str]:
    yield _headline(found)
    for title, lines in _sections(found):
        yield from ("", f"{title}:", *(f"  {each}" for each in lines))


def as_markdown(found: Explanation) -> Iterator[str]:
    """All that comes from the plan is in fenced blocks, so that none of it can become a link, an image or a mention."""
    yield f"### {_headline(found)}"
    for title, lines in _sections(found):
        fence = "`" * (max(map(len, re.findall("`+", " ".join(["``", *lines])))) + 1)
        yield from ("", f"**{title}**", "", f"{fence}text", *lines, fence)


def _headline(found: Explanation) -> str:
    own = Counter[str](
        each.change for each in found.would if each.kind == "resource" and "terraform.type" in each.facts
    )
    counts = ", ".join(f"{own[change]:,} {word}" for change, word in _VERBS.items() if own[change])
    said = f"If this plan is applied: {counts}." if counts else "This plan changes no resource."
    return f"{said} The policy forbids it." if found.forbidden else said


def _sections(found: Explanation) -> list[tuple[str, list[str]]]:
    searched = [name for each in found.examined for name in each.searched]
    sections = {
        "Forbidden": [f"x {each.message}" for each in found.forbidden],
        "Warnings": [f"! {each.message}" for each in found.warnings],
        "Consequences": [*_consequences(found)],
        "Searched for what could break": [listing(searched, 12, "; ")] if searched else [],
        "Not searched for what could break": [f"- {name}" for each in found.examined for name in each.not_searched],
        "Where": [f"{name}: {value}" for name, value in {"Account": found.account, **found.where}.items()],
    }
    return [(title, lines) for title, lines in sections.items() if lines]


def _consequences(found: Explanation) -> Iterator[str]:
    for each in found.would:
        label = review.label(each, {}) if each.kind != "resource" else None
        yield f"* {each.summary}" + (f" [{label[0]}]" if label else "")
        yield from (f"    {line}" for line in changes.changes([each]))
