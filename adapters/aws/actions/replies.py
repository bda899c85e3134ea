"""What is kept of AWS's answer to a write. The rest can hold secrets."""

from collections.abc import Iterator
from typing import Any

from foreshow.adapters.aws.model.fields import Fields
from foreshow.adapters.aws.model.registry import Previewer
from foreshow.adapters.kit import Reply, brief

_SAFE_TO_REPEAT = frozenset("Key VersionId Id TargetId ResourceId Code ErrorCode Error arn reason errorCode".split())


def reply_of(answer: Fields, previewer: Previewer | None) -> Reply:
    mints = previewer.mints if previewer else ()
    return Reply(
        text=f"HTTP {answer['ResponseMetadata']['HTTPStatusCode']}",
        request_id=answer["ResponseMetadata"].get("RequestId"),
        minted=mints(answer) if callable(mints) else dict(each for path in mints for each in _at(answer, path)),
        errors=tuple(_errors_in(answer)),
    )


def _at(value: Any, path: str, walked: str = "") -> Iterator[tuple[str, str]]:
    part, _, rest = path.partition(".")
    if not part:
        yield walked.lstrip("_"), str(value)
    elif part == "*":
        for index, item in enumerate(value):
            yield from _at(item, rest, f"{walked}_{index}")
    elif part in value:
        yield from _at(value[part], rest, f"{walked}_{part}")


def _errors_in(answer: Fields) -> Iterator[str]:
    """Yield the failures that a reply lists. Batch operations answer 200 even if some items failed."""
    for name, failures in answer.items():
        failed = name.lower().startswith(("error", "fail", "unsuccessful", "unprocessed", "unknownippermissions"))
        if name == "FunctionError" or (name == "Return" and failures is False):
            yield f"{name}: {failures}"
        elif failed and isinstance(failures, list | dict):
            for failure in failures:
                about = failure if isinstance(failure, dict) else {name: failure}
                said = (f"{key} {value}" for key, value in about.items() if key in _SAFE_TO_REPEAT or key == name)
                yield brief(", ".join(said) or name, 300)
