"""Writes docs/aws-operations.md from the previewers."""

from collections.abc import Iterator
from itertools import groupby

from foreshow.adapters.aws import services
from foreshow.adapters.aws.model.registry import LINKS
from foreshow.adapters.aws.references.table import ROWS


def page() -> str:
    return "\n".join(_lines()) + "\n"


def _lines() -> Iterator[str]:
    yield "# AWS operations\n"
    yield f"The {len(services.PREVIEWERS)} operations that have a preview. Each links to AWS's documentation."
    yield "This page is generated: see [AWS](aws.md#adding-a-service)."
    previewers = sorted(
        services.PREVIEWERS.values(),
        key=lambda previewer: (previewer.name.partition(":")[0], previewer.apply.__module__),
    )
    for service, own in groupby(previewers, key=lambda previewer: previewer.name.partition(":")[0]):
        yield f"\n## {service}\n\n| Operations | Preview |\n|---|---|"
        for apply, alike in groupby(own, key=lambda previewer: previewer.apply):
            names = ", ".join(f"[{previewer.name.partition(':')[2]}]({previewer.source})" for previewer in alike)
            yield f"| {names} | {' '.join((apply.__doc__ or '').split())} |"
    yield "\n## Dependencies\n\n| Resource | Its dependents |\n|---|---|"
    for label in sorted(LINKS):
        dependents = sorted(f"{each.dependent.noun} that {each.how} it" for each in LINKS[label])
        yield f"| `{label}` | Any {'; '.join(dependents)} |"
    yield "\n## The index\n\n| Service | What is read |\n|---|---|"
    for service, rows in groupby(ROWS, key=lambda row: row.service):
        yield f"| {service} | {'; '.join(dict.fromkeys(row.plural.rstrip(',') for row in rows))} |"


if __name__ == "__main__":
    print(page(), end="")
