"""The configured accounts, and checking a request against what they offer."""

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import cached_property, lru_cache, partial
from threading import Timer
from typing import Any, TypeVar, cast

from pydantic import BaseModel, SecretStr, ValidationError

from foreshow.adapters.kit import Action, Adapter, Explainer, Owner, Program, Read, Upkeep
from foreshow.adapters.kit.watchdog import attended
from foreshow.adapters.kit.wire.sharing import Shared
from foreshow.contracts.base.arguments import Arguments
from foreshow.contracts.base.errors import FieldError, Refusal, choices, field_errors, malformed
from foreshow.contracts.base.json_input import validated
from foreshow.contracts.base.model import Model
from foreshow.contracts.base.text import brief
from foreshow.contracts.plan.intent import Intent, Step
from foreshow.contracts.plan.references import references

T = TypeVar("T")

EXPLAINING = "terraform.explain"  # the read that `foreshow explain` counts as


@dataclass(frozen=True)
class Account:
    name: str
    adapter: Adapter[Any]
    settings: Model = field(repr=False)
    plan_ttl: timedelta
    hang_after: timedelta
    preview_only: bool = False
    actions: dict[str, Action[Any, Any]] = field(default_factory=dict)
    reads: dict[str, Read[Any]] = field(default_factory=dict)
    shares: tuple[Shared[Any], ...] = ()
    upkeep: tuple[Upkeep, ...] = ()
    explainer: Explainer | None = None
    programs: tuple[Program, ...] = ()
    broken: str = ""  # why its plugin cannot be used

    def opened(self, owner: Owner) -> "Account":
        """Give the account with the actions and reads that its adapter offers."""

        def offered() -> Account:
            every = [*self.adapter.offers(self.settings, owner)]
            offers = [each for each in every if not isinstance(each, Shared | Program | Upkeep | Explainer)]
            for each in offers:
                if not re.fullmatch(r"[a-z0-9_-]+(\.[a-z0-9_-]+)+", each.name):
                    raise ValueError(f"{each.name!r} should be a name in lower case with a dot, such as notes.add")
                _require_schema(cast(Hashable, each.params))
            actions = {each.name: each for each in offers if isinstance(each, Action)}
            reads = {each.name: each for each in offers if isinstance(each, Read)}
            shares = tuple(each for each in every if isinstance(each, Shared))
            upkeep = tuple(each for each in every if isinstance(each, Upkeep))
            programs = tuple(each for each in every if isinstance(each, Program))
            explainer = next((each for each in every if isinstance(each, Explainer)), None)
            return replace(
                self, actions=actions, reads=reads, shares=shares, upkeep=upkeep, explainer=explainer, programs=programs
            )

        try:
            return attended(offered, self.hang_after.total_seconds())
        except BaseException as error:
            cause = brief(self.scrub(f"{type(error).__name__}: {error}"), 300)
            return self.failed(f"the plugin {self.adapter.name!r} failed to start ({cause}).")

    def checking(self, validate: Callable[[], T]) -> T:
        """Validate parameters under the watchdog, since their validators are a plugin's code too."""
        try:
            return attended(validate, self.hang_after.total_seconds())
        except Refusal:
            raise
        except BaseException as error:
            cause = brief(self.scrub(f"{type(error).__name__}: {error}"), 300)
            problem = f"The adapter {self.adapter.name!r} failed on these parameters ({cause})."
            raise malformed(FieldError(field="params", message=problem)) from None

    def is_like(self, other: "Account") -> bool:
        """Whether the config says the same of both."""
        names = ("settings", "plan_ttl", "hang_after", "preview_only", "broken")
        return self.adapter.name == other.adapter.name and all(getattr(self, e) == getattr(other, e) for e in names)

    def retire(self) -> None:
        """End its programs, once any call that is under way has had its time."""
        for program in self.programs:
            timer = Timer(self.hang_after.total_seconds(), program.close)
            timer.daemon = True
            timer.start()

    def failed(self, why: str) -> "Account":
        return replace(self, broken=f"The account {self.name!r} cannot be used: {why}")

    @cached_property
    def secrets(self) -> tuple[str, ...]:
        return tuple(secrets_in(self.settings))

    def scrub(self, text: str) -> str:
        """Remove the account's secrets from a provider's or an adapter's text."""
        for secret in self.secrets:
            edge = "" if len(secret) >= 8 else r"\b"  # a very short one is also part of ordinary words
            text = re.sub(edge + re.escape(secret) + edge, "[secret]", text)
        return text.encode(errors="replace").decode()

    def scrub_json(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: self.scrub_json(each) for name, each in value.items()}
        if isinstance(value, list):
            return [*map(self.scrub_json, value)]
        return self.scrub(value) if isinstance(value, str) else value


class Accounts:
    def __init__(self, accounts: Sequence[Account], owner: Owner) -> None:
        self.owner = owner
        self.by_name = {account.name: account for account in accounts}
        self.edition = 0  # it grows each time that the config is loaded again

    def named(self, name: str, field: str) -> Account:
        for account in self.by_name.values():
            if account.name.casefold() == name.casefold():
                if account.broken:
                    raise malformed(FieldError(field=field, message=account.broken))
                return account
        message = f"no account is named {name!r} in foreshow.toml. {choices(name, self.by_name)}"
        raise malformed(FieldError(field=field, message=message))

    def read(self, account: Account, name: str) -> Read[Any]:
        return account.reads[_offered(account, name, "action", reading=True)]

    def checked(self, intent: Intent) -> Intent:
        """Give the intent with its names as configured and its parameters decoded, or refuse it with the errors."""
        steps: list[Step] = []
        assertions, arguments = [], Arguments()
        for number, given in enumerate(intent.steps):
            path = f"steps.{number}"
            account = self.named(given.account, f"{path}.account")
            action = account.actions[_offered(account, given.action, f"{path}.action", reading=False)]
            params = arguments.as_meant(action.params, given.params, f"{path}.params")
            step = given.model_copy(update={"account": account.name, "action": action.name, "params": params})
            errors = [
                *_bad_references(step, steps, f"{path}.params"),
                *account.checking(partial(_bad_params, step, action, f"{path}.params")),
            ]
            if errors:
                raise malformed(*errors)
            steps.append(step)
        for number, each in enumerate(intent.assertions):
            account = self.named(each.account, f"assertions.{number}.account")
            read = account.reads[_offered(account, each.action, f"assertions.{number}.action", reading=True)]
            params = arguments.as_meant(read.params, each.params, f"assertions.{number}.params")
            account.checking(partial(validated, read.params, params, f"assertions.{number}.params", read.context))
            assertions.append(each.model_copy(update={"params": params}))
        return intent.model_copy(update={"steps": tuple(steps), "assertions": tuple(assertions)})


def secrets_in(value: object) -> Iterator[str]:
    if isinstance(value, SecretStr):
        yield value.get_secret_value()
    elif isinstance(value, BaseModel | dict):
        yield from (secret for each in dict(value).values() for secret in secrets_in(each))
    elif isinstance(value, list | tuple):
        yield from (secret for each in value for secret in secrets_in(each))


def _offered(account: Account, given: str, field: str, reading: bool) -> str:
    actions = [name for name, action in account.actions.items() if not action.only_to_undo]
    offered, others = ([*account.reads], actions) if reading else (actions, [*account.reads])
    name = given.lower()
    if name in offered:
        return name
    message = f"the account {account.name!r} does not offer {given!r}. {choices(given, offered)}"
    if name in others:
        message = (
            f"{name} changes things. Propose it as a plan."
            if reading
            else f"{name} is a read. Use /v1/reads, or in MCP its own tool."
        )
    raise malformed(FieldError(field=field, message=message))


def _bad_references(step: Step, earlier: Sequence[Step], prefix: str) -> Iterator[FieldError]:
    for path, reference in references(step.params):
        ids = [each.id for each in earlier]
        if not path or set(reference) != {"from_step", "field"} or not all(type(v) is str for v in reference.values()):
            message = 'a reference stands for one parameter, and is exactly {"from_step": "ID", "field": "PATH"}.'
            yield FieldError(field=f"{prefix}.{path}".rstrip("."), message=message)
        elif reference["from_step"].strip() not in ids:
            message = f"no earlier step has this id. {choices(reference['from_step'], ids)}"
            yield FieldError(field=f"{prefix}.{path}.from_step", message=message)


def _bad_params(step: Step, action: Action[Any, Any], prefix: str) -> list[FieldError]:
    try:
        action.params.model_validate(step.params, context=action.context)
    except ValidationError as error:
        # A value that holds a reference can be judged only once that is resolved, at rehearsal.
        certain = [
            detail
            for detail in error.errors()[:200]
            if detail["type"] in ("missing", "extra_forbidden") or not any(references(detail["input"]))
        ]
        waiting = [path.split(".") for path, _ in references(step.params)]
        outside = [d for d in certain if not any([*map(str, d["loc"][:-1])][: len(p)] == p for p in waiting)]
        return field_errors(outside[:20], action.params, prefix)
    return []


@lru_cache(256)
def _require_schema(params: Any) -> None:
    params.model_json_schema()
