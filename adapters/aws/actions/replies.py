"""What is kept of AWS's answers, and what an agent is shown of them. The rest can hold secrets."""

import base64
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from botocore.model import Shape

from foreshow.adapters.aws.channel import catalogue, values
from foreshow.adapters.aws.model.fields import Fields
from foreshow.adapters.aws.model.registry import Previewer
from foreshow.adapters.aws.redaction import readable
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


def with_answer(reply: Reply, name: str, answer: Fields) -> Reply:
    """Add the whole answer to a write, masked, for the agent that proposed it."""
    whole = {"status": answer["ResponseMetadata"]["HTTPStatusCode"], "reply": shown(name, answer, False)}
    return reply.model_copy(update={"answer": whole})


def shown(name: str, answer: Fields, is_allowed: bool) -> Fields:
    """Return an answer to `service:Operation` as JSON. Unless `is_allowed`, what is not known to be safe is sealed."""
    service, operation = name.split(":")
    if not (output := catalogue.operation(service, operation).output_shape):
        return {}
    tokens = catalogue.paging(service, operation).get("output_token", [])
    tokens = {(each,) for each in ([tokens] if isinstance(tokens, str) else tokens)}  # a page's `next` gives them too

    def show(value: Any, shape: Shape, path: readable.Path, secret: bool) -> Any:
        is_open = is_allowed or (path in tokens and isinstance(value, str))
        is_stream = hasattr(value, "read")
        if is_stream or not (is_open or (not secret and readable.is_safe(service, operation, value, shape, path))):
            return values.SEALED
        if isinstance(value, bytes):
            return {"base64": base64.b64encode(value).decode()}
        if isinstance(value, datetime):
            return value.isoformat()
        return value if is_open else readable.without_secret_parts(value, path)

    fields: Fields = values.mapped(
        {key: each for key, each in answer.items() if key != "ResponseMetadata"}, output, show
    )
    return fields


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
