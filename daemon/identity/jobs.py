"""CI jobs, which act as an agent with a token that their platform signs."""

import base64
import json
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from fnmatch import fnmatchcase

from foreshow.contracts.base.errors import Refusal
from foreshow.daemon.identity.issuers import Job


def agent_of(jobs: Sequence[Job], token: str, now: datetime) -> str | None:
    """Give the agent that the token stands for. Only a configured issuer is ever asked for its keys."""
    issuer = _issuer(token)
    for job in (each for each in jobs if each.issuer == issuer):
        try:
            claims = job.provider.verified(token, job.audience, now.timestamp())
        except Refusal as refusal:
            if refusal.code == "unavailable":
                raise
            continue
        if all(name in claims and _matches(claims[name], wanted) for name, wanted in job.claims.items()):
            return job.agent
    return None


def _matches(claim: object, wanted: str) -> bool:
    """Only `*` is special, since a name such as `dependabot[bot]` has brackets."""
    text = claim if isinstance(claim, str) else json.dumps(claim)
    return fnmatchcase(text, wanted.replace("[", "[[]").replace("?", "[?]"))


def _issuer(token: str) -> object:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        return json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))["iss"]
    return None
