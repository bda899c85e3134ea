"""Handing a new access key's secret to Secrets Manager. It stays in memory, and a plan holds only a token for it."""

import json
import time
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from foreshow.adapters.aws.model.fields import Fields
from foreshow.adapters.aws.model.step import Step
from foreshow.adapters.aws.services.iam import new_keys
from foreshow.adapters.kit import Refused, Rehearsed

S = TypeVar("S")

_KEPT = 3 * 3600  # seconds. A step between the two can take two hours


class Handover:
    def __init__(self) -> None:
        self._held: dict[str, tuple[float, str]] = {}

    def take(self, key: Fields) -> dict[str, str]:
        """Keep a new key's secret, and return the tokens for it by their keys in `Reply.minted`."""
        now, whole = time.monotonic(), {name: key[name] for name in ("UserName", "AccessKeyId", "SecretAccessKey")}
        secrets = dict(zip(new_keys.FIELDS, (key["SecretAccessKey"], json.dumps(whole)), strict=True))
        tokens = {field: new_keys.token(field, key["UserName"], key["AccessKeyId"]) for field in secrets}
        fresh = {token: held for token, held in self._held.copy().items() if now < held[0]}
        self._held = fresh | {tokens[field]: (now + _KEPT, secret) for field, secret in secrets.items()}
        return {field.replace(".", "_"): token for field, token in tokens.items()}

    def filled(self, params: Fields) -> Fields:
        """Put the secret in the place of its token, just before the request is signed."""
        if not new_keys.key_in(token := params.get("SecretString")):
            return params
        if token not in self._held:
            raise Refused(
                "The new key's secret is lost, since Foreshow was restarted after it made the key. Nothing was stored. "
                "Undo this plan to delete the key, and propose it again."
            )
        return params | {"SecretString": self._held[token][1]}


def revision(step: Step) -> Callable[[Rehearsed[S]], Rehearsed[S] | None] | None:
    """Return a function that takes back the warning `secret_discarded`, if a later step stores the secret."""
    made = {token for change in step.changes for token in change.thing.info.get("KeyTokens", ())}

    def revise(rehearsed: Rehearsed[S]) -> Rehearsed[S] | None:
        if made.isdisjoint(new_keys.stored(step.world)):
            return None
        return replace(rehearsed, warnings=[each for each in rehearsed.warnings if each.code != "secret_discarded"])

    return revise if made else None
