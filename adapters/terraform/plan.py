"""Reading the output of `show -json` for a saved plan."""

import json
import re
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from foreshow.adapters.kit import Blocked, Json, brief
from foreshow.adapters.terraform.masks import MASK, PENDING, Masks, is_secret, marked
from foreshow.adapters.terraform.settings import provider_name

Verb = Literal["create", "update", "delete", "replace", "forget", "keep"]
Values = dict[str, Any]

_VERBS: dict[tuple[str, ...], Verb] = {
    **dict.fromkeys((("no-op",), ("read",), ("open",)), "keep"),
    **dict.fromkeys((("delete", "create"), ("create", "delete")), "replace"),
    ("create",): "create",
    ("update",): "update",
    ("delete",): "delete",
    ("forget",): "forget",
}
_EMPTY: tuple[Any, ...] = (None, "", [], {})  # which providers put for one another
_REMEDY = "Give the output of `tofu show -json PLANFILE`, or of `terraform show -json PLANFILE`."


class _Difference(BaseModel):
    actions: tuple[str, ...]
    before: Any = None
    after: Any = None
    after_unknown: Any = None
    before_sensitive: Any = None
    after_sensitive: Any = None
    replace_paths: list[list[Any]] = []
    importing: Values | None = None


class _Resource(BaseModel):
    address: str
    previous_address: str = ""
    deposed: str = ""
    mode: Literal["managed", "data", "ephemeral"] = "managed"
    type: str
    name: str
    provider_name: str = ""
    change: _Difference
    action_reason: str = ""

    @property
    def key(self) -> str:
        return f"{self.address} (deposed {self.deposed})" if self.deposed else self.address


class _Document(BaseModel):
    errored: bool = False
    variables: dict[str, Values] = {}
    resource_changes: list[_Resource] = []
    output_changes: dict[str, _Difference] = {}
    prior_state: Values = {}
    configuration: Values = {}
    action_invocations: list[Values] = []


@dataclass(frozen=True)
class Change:
    """What a plan does to one resource. All but `key` is masked."""

    key: str
    address: str
    type: str
    name: str
    provider: str
    verb: Verb
    before: dict[str, Json] = field(default_factory=dict)
    after: dict[str, Json] = field(default_factory=dict)
    changed: tuple[str, ...] = ()  # the settings that differ, or that a new resource is given
    forced_by: tuple[str, ...] = ()
    reason: str = ""
    creates_first: bool = False
    moved_from: str = ""
    is_imported: bool = False

    @property
    def deletes(self) -> bool:
        return self.verb in ("delete", "replace")

    @property
    def creates(self) -> bool:
        return self.verb in ("create", "replace")


class Plan:
    def __init__(
        self, text: str | bytes, secrets: Iterable[Any] = (), dynamic: Set[tuple[str, str, str]] = set()
    ) -> None:
        """`dynamic` has each resource's `dynamic` blocks, which the JSON leaves out of the configuration."""
        self._document = document = _validated(text)
        try:
            self.configured = [*_resources(document.configuration.get("root_module", {}))]
            self.masks = Masks([*secrets, *self._secrets()])
            self._given = {
                *dynamic,
                *((e["type"], e["name"], x) for e in self.configured for x in e.get("expressions", ())),
            }
            self.state = {_key(e): e.get("values") or {} for e in self._stored() if e.get("mode") != "data"}
        except (AttributeError, KeyError, TypeError):
            raise Blocked("bad_plan", f"This is not a plan as Terraform writes it. {_REMEDY}") from None
        self.resources = {each.key: each.change for each in document.resource_changes if each.mode == "managed"}
        self.changes = [each for each in map(self._change, document.resource_changes) if each]
        self.outputs = sorted(name for name, each in document.output_changes.items() if each.actions != ("no-op",))
        self.actions = [self.masks.text(str(each.get("address"))) for each in document.action_invocations]

    def _change(self, resource: _Resource) -> Change | None:
        raw, masks = resource.change, self.masks
        if (verb := _VERBS.get(raw.actions)) is None:
            what = f"The plan has the action {brief('+'.join(raw.actions))}, for {masks.text(resource.address)}"
            raise Blocked("bad_plan", f"{what}, which Foreshow does not know. Upgrade Foreshow, or plan without it.")
        is_moved = resource.previous_address not in ("", resource.address)
        if resource.mode != "managed" or (verb == "keep" and not (is_moved or raw.importing is not None)):
            return None
        old, new = (each if isinstance(each, dict) else {} for each in (raw.before, raw.after))
        before = _settings(masks.value(old, raw.before_sensitive))
        after = _settings(masks.value(new, raw.after_sensitive, raw.after_unknown))
        if resource.type == "terraform_data":
            before.pop("output", None), after.pop("output", None)  # a copy of its input, without the marks
        differing = [e for e in after if not _is_same(old.get(e), new.get(e)) or PENDING in str(after[e])]
        # The provider works these out, as it does an id.
        worked_out = {e for e in after if after[e] == PENDING and (resource.type, resource.name, e) not in self._given}
        noise = {e for e in after if old.get(e) in _EMPTY and new.get(e) in _EMPTY and PENDING not in str(after[e])}
        noise |= worked_out if self.configured else set()
        changed = [e for e in differing if e not in noise] or (differing if verb == "update" else [])
        after = {name: value for name, value in after.items() if name in changed or value != PENDING}
        after |= {name: _changed(after[name]) for name in changed if _is_same(after[name], before.get(name)) and old}
        return Change(
            key=resource.key,
            address=masks.address(resource.key),
            type=resource.type,
            name=resource.name,
            provider=provider_name(resource.provider_name),
            verb=verb,
            before=before,
            after=after,
            changed=(*changed,),
            forced_by=(*dict.fromkeys(masks.text(str(each[0])) for each in raw.replace_paths if each),),
            reason=resource.action_reason,
            creates_first=raw.actions[0] == "create",
            moved_from=masks.address(resource.previous_address) if is_moved else "",
            is_imported=raw.importing is not None,
        )

    def _stored(self) -> Iterator[Values]:
        return _resources(self._document.prior_state.get("values", {}).get("root_module", {}))

    def _secrets(self) -> Iterator[Any]:
        document = self._document
        for each in (*(each.change for each in document.resource_changes), *document.output_changes.values()):
            yield from (*marked(each.before, each.before_sensitive), *marked(each.after, each.after_sensitive))
        for stored in self._stored():
            yield from marked(stored.get("values"), stored.get("sensitive_values"))
        for name, declared in document.configuration.get("root_module", {}).get("variables", {}).items():
            if declared.get("sensitive") or is_secret(name):
                yield from (declared.get("default"), document.variables.get(name, {}).get("value"))
        for provider in document.configuration.get("provider_config", {}).values():
            yield from (
                e.get("constant_value") for name, e in provider.get("expressions", {}).items() if is_secret(name)
            )


class _Format(BaseModel):
    format_version: str
    planned_values: Any = None
    resource_changes: Any = None
    errored: bool = False


def _validated(text: str | bytes) -> _Document:
    try:
        start = _Format.model_validate_json(text)
        if not re.fullmatch(r"1\.\d+", start.format_version):
            message = f"The plan's JSON has the format {brief(start.format_version, 20)}, and Foreshow knows only 1.x."
            raise Blocked("bad_plan", f"{message} Use a version of Terraform or OpenTofu that writes that.")
        if start.errored:
            raise Blocked(
                "bad_plan", "The planning failed, so this plan is incomplete. Mend the error, and plan again."
            )
        if start.planned_values is None and start.resource_changes is None:
            raise Blocked("bad_plan", f"This has no planned changes, so it may be a state. {_REMEDY}")
        return _Document.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        what = "is not one JSON document" if first["type"] == "json_invalid" else "is not a plan as Terraform writes it"
        raise Blocked("bad_plan", f"This {what}. {_REMEDY}") from None


def _resources(module: Values) -> Iterator[Values]:
    """Yield the resources of a module and those below it, in a state or in a configuration."""
    yield from module.get("resources", ())
    called = (each.get("module", {}) for each in module.get("module_calls", {}).values())
    for each in (*module.get("child_modules", ()), *called):
        yield from _resources(each)


def _key(stored: Values) -> str:
    return f"{stored['address']} (deposed {stored['deposed_key']})" if stored.get("deposed_key") else stored["address"]


def _settings(value: Json) -> dict[str, Json]:
    return value if isinstance(value, dict) else {}


def _is_same(one: Any, other: Any) -> bool:
    """To Python, 1 and true are equal."""
    return bool(one == other) and json.dumps(one, sort_keys=True) == json.dumps(other, sort_keys=True)


def _changed(value: Json) -> Json:
    """Say that a value differs, where its masks hide that."""
    return "(sensitive, changed)" if value == MASK else {"with a sensitive part changed": value}
