"""The values in AWS's calls and replies: names, tags, times and ids."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from botocore.utils import parse_to_aware_datetime

Fields = dict[str, Any]
ApiCall = tuple[str, Fields]  # `service:Operation`, and its parameters

# How the name of a program's variable can end: with a type of resource, or with a word for something else.
_TYPES = ("bucket", "function", "queue", "secret", "table", "topic")
_NO_RESOURCE = "app env environment format level mode namespace profile project role stage team tier type user".split()

_TO_A_SERVER = re.compile(r"amqp|grpc|http|mongodb|mysql|postgres|redis|tcp|^ws")  # in a URL's scheme
S3_HOST = re.compile(r"(?:(.+)\.)?s3(?:[.-][\w-]+){0,3}\.amazonaws\.com(?:\.cn)?")


class Private(str):
    """A parameter of a way back that can be a secret. It is kept apart from the plan and the receipt."""


def unborn(text: str) -> bool:
    """Whether it holds an id that AWS has yet to choose."""
    return "{{minted:" in text


def tags_of(listed: Any) -> dict[str, str]:
    """Return tags as a dict, from any of the four ways in which services write them."""
    if isinstance(listed, dict):
        return listed
    pairs = ({name.lower().removeprefix("tag"): value for name, value in each.items()} for each in listed or ())
    return {pair.get("key", ""): pair.get("value", "") for pair in pairs}


def host(name: str | None) -> str | None:
    return name and name.lower().rstrip(".").removeprefix("dualstack.")


def mentions(settings: Mapping[str, str]) -> frozenset[str]:
    """Return the resource names that may be in a program's settings, such as its environment variables.

    A bare name whose variable says what it is comes with that type, as in "table:carts" for TABLE_NAME=carts.
    """
    found: set[str] = set()
    texts = []
    for name, value in settings.items():
        last = re.sub(r"_?name$", "", re.sub(r"(?<=[a-z])(?=[A-Z])|[.-]", "_", name).lower()).rpartition("_")[2]
        if not re.fullmatch(r"[\w.-]+", value) or last not in (*_TYPES, *_NO_RESOURCE):
            texts.append(value)
        elif last in _TYPES:
            found.add(f"{last}:{value}")
        elif not value.isalpha():
            texts.append(value)
    for word in (word for text in texts for word in re.split(r"""[\s,;="'\[\]{}]+""", text)):
        found.add(word)
        if word.startswith("arn:"):
            found |= {":".join(word.split(":")[:7]), word.partition("/")[0]}
        elif address := re.fullmatch(r"(?:[\w:+]+://)?(?:.*@)?([\w.-]+)(?::\d+)?(/[^?]*)?(?:\?.*)?", word[:2000]):
            found.add(_at_address(word.rpartition("://")[0], address[1], address[2] or ""))
    return frozenset(found)


def _at_address(scheme: str, host: str, path: str) -> str:
    """Return what an address names, with its type if the address tells. `http://orders` is no table or queue."""
    if scheme in ("s3", "s3a", "s3n"):
        return f"bucket:{host}"
    if bucket := S3_HOST.fullmatch(host):
        return f"bucket:{bucket[1] or path[1:].partition('/')[0]}"
    if queue := re.fullmatch(r"/(\d{12})/([\w.-]+)", path):
        region = re.search(r"([a-z]{2}(?:-[a-z]+)+-\d)\..*amazonaws\.com$", host)
        is_usual = region and "-gov-" not in region[1]  # the partition is `aws`
        return f"arn:aws:sqs:{region[1]}:{queue[1]}:{queue[2]}" if region and is_usual else f"queue:{queue[2]}"
    return f"host:{host}" if _TO_A_SERVER.search(scheme) and "." not in host else host.lower()


def moment(value: Any) -> datetime:
    parsed: datetime = parse_to_aware_datetime(value)
    return parsed
