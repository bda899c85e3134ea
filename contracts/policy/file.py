"""Reading policy.toml. Every fault names its line."""

import difflib
import json
import re
import tomllib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, Protocol

from pydantic import ValidationError

from foreshow.contracts.base.canonical import digest
from foreshow.contracts.base.errors import FieldError, Refusal, choices, field_errors
from foreshow.contracts.base.json_input import stray_fence
from foreshow.contracts.policy.model import Entry, Envelope, Policy, is_like

TABLES = ("forbid", "require", "envelope", "guard", "exception")
_LONGEST = 1_000_000


class Vocabulary(Protocol):
    """An account's adapter, which may list the actions and types that a word of a policy could mean."""

    @property
    def words(self) -> Callable[[str], Iterable[str]] | None: ...


class InForce(NamedTuple):
    policy: Policy
    digest: str | None


NONE = InForce(Policy(version=1), None)


def parse(text: str, accounts: Mapping[str, Vocabulary] | None, has_sso: bool = False) -> InForce:
    """With no `accounts`, no name is checked against them."""
    if len(text) > _LONGEST:
        raise Refusal("setup", f"It has over {_LONGEST:,} characters. Shorten it.")
    try:
        data = _folded(tomllib.loads(text))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        said = str(error).replace("end of document", f"line {text.rstrip().count(chr(10)) + 1}")
        remedy = 'Correct the TOML; text goes in straight quotes, "like this".'
        raise Refusal("setup", stray_fence(text) or f"{said}. {remedy}") from None
    try:
        policy = Policy.model_validate(data)
        errors = [
            *_cross_checked(policy, accounts),
            *(() if has_sso or accounts is None else _out_of_reach(policy)),
            *(each for each, is_typo in unmatched(policy, accounts) if is_typo),
        ]
    except ValidationError as error:
        errors = [*map(_plainer, field_errors(error.errors()[:20], Policy))]
    if errors:
        lines = (f"line {_line(text, each.field)}: {_named(each.field)}: {each.message}" for each in errors[:20])
        raise Refusal("setup", "\n".join(lines), errors)
    return InForce(policy, digest(text.encode()))


def entry_in(table: str) -> tuple[str, Entry]:
    """Parse the text of one entry, and give its table's name with it."""
    policy = parse(f"version = 1\n{table}", None).policy
    return next((name, each) for name in TABLES for each in getattr(policy, name))


def written(table: str, fields: Mapping[str, object]) -> str:
    """Write an entry, without its fields that are None. TOML's syntax for such values is the same as JSON's."""
    lines = (f"{name} = {json.dumps(each, ensure_ascii=False)}\n" for name, each in fields.items() if each is not None)
    return f"[[{table}]]\n{''.join(lines)}"


def envelope_in(table: str) -> Envelope:
    """Parse the text of one `[[envelope]]`."""
    return parse(f"version = 1\n{table}", None).policy.envelope[0]


def _folded(value: Any, is_names: bool = False) -> Any:
    """Keys can be typed in any letter case."""
    if not isinstance(value, dict):
        return [*map(_folded, value)] if isinstance(value, list) else value
    keys = [key.strip().lower() if is_names else key.strip().lower().replace("-", "_") for key in value]
    if twice := next((key for key in keys if keys.count(key) > 1), None):
        raise Refusal("setup", f"`{twice}` is given twice, in two spellings. Keep one.")
    return {key: _folded(each, key == "groups") for key, each in zip(keys, value.values(), strict=True)}


def _plainer(error: FieldError) -> FieldError:
    if error.field in TABLES:
        return error.model_copy(update={"message": f"needs two brackets: [[{error.field}]]."})
    if error.field != "version":
        return error
    cause = "is missing" if error.message.startswith("is required") else "is not one that this Foreshow reads"
    return error.model_copy(update={"message": f"{cause}. Put `version = 1` on the first line."})


def _cross_checked(policy: Policy, accounts: Collection[str] | None) -> Iterator[FieldError]:
    known = {*map(str.casefold, accounts or ())}
    for table in TABLES:
        names: set[str] = set()
        for place, rule in enumerate(getattr(policy, table)):
            if rule.name.casefold() in names:
                yield FieldError(field=f"{table}.{place}.name", message="is taken by an earlier one. Choose another.")
            names.add(rule.name.casefold())
            for name in (name for name in rule.accounts if accounts is not None and name not in known):
                message = f"no account is named {name!r} in foreshow.toml. {choices(name, accounts or ())}"
                yield FieldError(field=f"{table}.{place}.accounts", message=message)
    for name in (name for name, members in policy.groups.items() if policy.groups.keys() & {*members} - {name}):
        yield FieldError(field=f"groups.{name}", message="names another group. List the people themselves.")


def _out_of_reach(policy: Policy) -> Iterator[FieldError]:
    """With an OpenID provider this cannot be told, since any name may be one of its groups."""
    for place, rule in enumerate(policy.require):
        if rule.approvers and len(policy.people(rule.approvers)) < rule.people:
            yield FieldError(field=f"require.{place}.people", message="is more than its `approvers` are. Name more.")


def unmatched(policy: Policy, accounts: Mapping[str, Vocabulary] | None) -> Iterator[tuple[FieldError, bool]]:
    """Actions and types that no account has, and whether each is a typo. A ban on one would ban nothing."""
    sources = [each.words for each in (accounts or {}).values()]
    for field, word in _words(policy) if sources else ():
        known = {each for source in sources if source for each in source(word)}
        if any(is_like(each, [word]) for each in known):
            continue
        family, folded = re.split("(?<=[.:])", word)[0], [each.casefold() for each in known]
        kin = [each for each in known if each.casefold().startswith(family)]
        if kin or all(sources):  # else a plugin that lists no words may have it
            is_typo = bool(kin or difflib.get_close_matches(word, folded, cutoff=0.8))
            yield FieldError(field=field, message=f"{word!r} matches nothing. {choices(word, kin or known)}"), is_typo


def _words(policy: Policy) -> Iterator[tuple[str, str]]:
    for table in TABLES:
        for place, rule in enumerate(getattr(policy, table)):
            yield from ((f"{table}.{place}.actions", each) for each in getattr(rule, "actions", ()))
            for key in ("effects", "irreversible"):
                for change, _, kind in (each.partition(" ") for each in getattr(rule, key, ())):
                    if change in ("create", "update", "delete"):
                        yield f"{table}.{place}.{key}", kind


def _named(field: str) -> str:
    return ".".join(part for part in field.split(".") if not part.isdecimal()) or "policy"


def _line(text: str, field: str) -> int:
    """tomllib keeps no places, so each part of the path is looked for after the one before."""
    plain = re.sub(r"(?m)^\s*?#.*", lambda found: "\n" * found[0].count("\n"), text).lower().replace("-", "_")
    parts, at, end = field.lower().replace("-", "_").split("."), 0, len(plain)
    heads = [each.end() for each in re.finditer(rf"(?m)^[ \t]*\[\[?\s*{re.escape(parts[0])}\s*\]", plain)]
    if heads:
        at = heads[min(int(parts[1]), len(heads) - 1)] if parts[1:] and parts[1].isdecimal() else heads[0]
        following = re.compile(rf"(?m)^[ \t]*\[(?!\[?{re.escape(parts[0])}\.)").search(plain, at)
        parts, end = parts[1 + (parts[1:2] or [""])[0].isdecimal() :], following.start() if following else end
    for part in parts:
        pattern = r"\{" if part.isdecimal() else rf"""(?<!\w)["']?{re.escape(part)}["']?\s*[=\]]"""
        found = [*re.compile(pattern).finditer(plain, at, end)][int(part) if part.isdecimal() else 0 :]
        at = found[0].start() if found else at
    return plain.count("\n", 0, at) + 1
