"""Showing a call's arguments to a person, and warning of what is in them."""

import json
import re
from collections.abc import Iterator
from typing import Any

from rapidfuzz.distance import OSA

from foreshow.adapters.kit import Json, Notice, Owner, brief, leaks, listing
from foreshow.adapters.mcp.protocol import Fields, strings
from foreshow.adapters.mcp.secrecy import Screen

_ADDRESS = re.compile(
    r"(?<![\w.+'%:/-])(?:mailto:|\w{1,20}:)?([\w.+'%-]{1,80}+@(?:[\w-]{1,63}+\.){1,8}[^\W\d_][\w-]{1,62}+)"
)
_LABELLED_LINK = re.compile(r"\[(?:https?://|www\.)([\w.-]{1,200}+)[^\]\n]{0,500}+\]\(https?://([\w.-]{1,200}+)")
_SECRET_NAME = re.compile(r"(?i)(?:pass(?:word|wd|phrase)|secret|api_?key|(?:access|auth)_?token|private_?key)$")


def masked(value: Any, screen: Screen, name: str = "") -> Any:
    if isinstance(value, dict):
        return {screen.for_plans(key): masked(value[key], screen, key) for key in sorted(value)}
    if isinstance(value, list):
        return [masked(each, screen, name) for each in value]
    if isinstance(value, str) and value and _SECRET_NAME.search(name):
        return f"[{leaks.PASSWORD}, masked]"
    return screen.for_plans(value) if isinstance(value, str) else value


def signable(value: Any) -> Json:
    """Write as text the numbers that a plan's document cannot hold."""
    if isinstance(value, dict):
        return {str(name): signable(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [*map(signable, value)]
    is_fit = value is None or isinstance(value, str) or (isinstance(value, int) and abs(value) < 2**53)
    return value if is_fit else json.dumps(value)


def lines(value: Any, label: str = "", indent: str = "") -> Iterator[str]:
    """Write JSON as an outline. Each line of a long text is marked, so that none can pose as another argument."""
    if isinstance(value, dict | list) and value:
        if label:
            yield f"{indent}{label}"
        for name, each in value.items() if isinstance(value, dict) else enumerate(value, 1):
            own = f"{name}." if isinstance(name, int) else f"{_name(name)}:"
            yield from lines(each, own, indent + "  " if label else "")
    elif isinstance(value, str) and "\n" in value:
        yield f"{indent}{label}"
        yield from (f"{indent}  │ {each}" for each in value.split("\n"))
    else:
        yield f"{indent}{label} {json.dumps(value, ensure_ascii=False)}"


def in_short(arguments: Fields) -> str:
    """Name the arguments for a summary. Those that are short come first, with their values."""
    texts = {brief(_name(name), 40): json.dumps(each, ensure_ascii=False) for name, each in arguments.items()}
    short = {name: f"{name} {text}" for name, text in texts.items() if len(text) <= 80 and "\\n" not in text}
    said = [*short.values(), *(f"{name} (long)" for name in texts if name not in short)]
    return f"with {listing(said, 4)}" if said else "with no arguments"


def warnings(arguments: Fields, shown: Fields, owner: Owner) -> Iterator[Notice]:
    """`shown` is the arguments with their secrets masked."""
    text = "\n".join(strings(shown))
    if shown != arguments:
        kinds = sorted(set(re.findall(r"\[(an? [^\[\]\n]{1,60}), masked\]", text))) or ["a secret of this account"]
        cards = [each for each in kinds if each.startswith(leaks.CARD)]
        for code, found in (("card_number", cards), ("secret_in_body", [e for e in kinds if e not in cards])):
            if found:
                yield Notice(code=code, message=f"There seems to be {listing(found, 5)} in the arguments.")
    own = owner.own_domains
    domains = {each: each.rpartition("@")[2].lower() for each in _ADDRESS.findall(text if "@" in text else "")[:1000]}
    outside = [each for each, domain in domains.items() if not any(f".{domain}".endswith(f".{e}") for e in own)]
    for address in outside[:100]:
        if twin := next((each for each in own if _resembles(domains[address], each)), None):
            message = f"{address} may be a mistake: {domains[address]} is not {twin}, your own domain."
            yield Notice(code="lookalike_domain", message=message, about=(address,))
    if outside:
        where = f", outside {listing(sorted(own), 3)}" if own else ""
        message = f"The arguments name {listing(outside, 20)}{where}."
        yield Notice(code="external_recipient", message=message, about=tuple(outside[:100]))
    pairs = ((each.lower().removeprefix("www.") for each in pair) for pair in _LABELLED_LINK.findall(text))
    if lies := [f"shows {said} and leads to {real}" for said, real in pairs if not f".{real}".endswith(f".{said}")]:
        yield Notice(code="misleading_link", message=f"A link {listing(lies, 3)}.")


def _resembles(domain: str, own: str) -> bool:
    return domain.startswith(f"{own}.") or (
        own.find(".") >= 4 and OSA.distance(domain.replace("rn", "m"), own.replace("rn", "m")) <= 1
    )


def _name(name: str) -> str:
    return name if re.fullmatch(r"[\w$.-]+", name) else json.dumps(name, ensure_ascii=False)
