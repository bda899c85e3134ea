"""A step's way back, as steps to propose."""

from typing import Any

from foreshow.adapters.aws.model.fields import Fields, Private
from foreshow.adapters.aws.preview.consequences import Preview
from foreshow.adapters.aws.redaction import secrets
from foreshow.adapters.kit import Stage, Undoing, WayBack


def way_back(seen: Preview, stage: Stage) -> WayBack:
    step = seen.step
    if seen.derivation or not seen.modelled:
        return WayBack(steps=(), note="No way back is known.")
    if all(effect.facts.get("unchanged") for change in step.changes for effect in change.effects):
        return WayBack(steps=(), note="Nothing changes, so there is nothing to undo.")
    undoing = []
    for name, params in step.way_back:
        service, operation = name.split(":")
        fields: Fields = {"service": service, "operation": operation, "params": params, "region": step.world.region}
        if step.way_back_expects and not operation.startswith("Remove"):
            fields["expects"] = {key: Private(value) for key, value in step.way_back_expects.items()}
        kept = _without_secrets(fields, stage)
        action = "aws.call" if kept == fields else "aws.restore"
        undoing.append(Undoing(account=stage.account, action=action, params=kept))
    none = "" if undoing else "There is no way back. "
    return WayBack(
        steps=tuple(undoing),
        note=f"{none}{step.way_back_note}".strip(),
        needs=(step.restores_from.id,) if step.restores_from else (),
    )


def _without_secrets(value: Any, stage: Stage) -> Any:
    if isinstance(value, dict):
        return {key: _without_secrets(each, stage) for key, each in value.items()}
    if isinstance(value, list):
        return [_without_secrets(each, stage) for each in value]
    is_secret = isinstance(value, Private) or (isinstance(value, str) and secrets.in_policy(value) != value)
    return stage.keep_secret(value) if is_secret else value
