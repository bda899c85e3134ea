"""Which services a request can be for.

A request names only what it is signed as, and several services can share that name and even a path. So all but the
main one are given an endpoint whose path names them.
"""

import gzip
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from foreshow.adapters.aws.channel import catalogue
from foreshow.ui.aws.protocol.messages import Request

_NAMED = re.compile(r"/_service/([a-z0-9-]+)/?(.*)", re.DOTALL)
_FIELD = re.compile(r'"(signingName|endpointPrefix|serviceId)" *: *"([^"]+)"')
# DocumentDB and Neptune are served by RDS's own API, which has previewers. A header tells S3 Control from S3.
_NOT_NAMED = ("rds", "s3")


def candidates(request: Request, signed_as: str) -> tuple[Request, list[str]]:
    """Return the request as AWS would have got it, and its possible services, the likeliest first."""
    if (named := _NAMED.fullmatch(request.target)) and named[1] in _metadata():
        return replace(request, target=f"/{named[2]}"), [named[1]]
    return request, _by_signing_name().get(signed_as, [])


def own_paths() -> Iterator[tuple[str, str]]:
    """Yield each service that needs an endpoint of its own: its variable in the environment, and the path."""
    for signed_as, (_, *others) in _by_signing_name().items():
        for service in others if signed_as not in _NOT_NAMED else ():
            name = re.sub(r"[ -]", "_", _metadata()[service]["serviceId"]).upper()
            yield f"AWS_ENDPOINT_URL_{name}", f"/_service/{service}"


@cache
def _by_signing_name() -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for service, fields in _metadata().items():
        found.setdefault(fields.get("signingName") or fields["endpointPrefix"], []).append(service)
    return {name: sorted(each, key=lambda service: service != name) for name, each in found.items()}


@cache
def _metadata() -> dict[str, dict[str, str]]:
    """Read the top of each service's newest model. Loading them whole would take many seconds."""
    found = {}
    for path in sorted(Path(catalogue.LOADER.BUILTIN_DATA_PATH).glob("*/*/service-2.json*")):
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            found[path.parts[-3]] = dict(_FIELD.findall(file.read(1500).decode(errors="replace")))
    return found
