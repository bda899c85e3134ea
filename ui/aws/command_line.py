"""Splitting an `aws` command line into its parts. No shell runs it, and it can name no file."""

import re
import shlex
from dataclasses import dataclass

from foreshow.contracts.base.text import brief

_INERT = re.compile(r"""\\.|'[^']*'|"((?:\\.|[^"\\])*)\"""", re.DOTALL)
_EXPANDED = re.compile(r"`|\$[\w({]")
_FILE = re.compile(r"(^|@=\s*)fileb?://", re.IGNORECASE)
# The options that any command takes, and whether each has a value.
_GLOBAL = dict.fromkeys("region profile endpoint-url query output color cli-binary-format".split(), True)
_GLOBAL |= dict.fromkeys("cli-read-timeout cli-connect-timeout".split(), True)
_GLOBAL |= dict.fromkeys("no-cli-pager no-paginate no-cli-auto-prompt debug".split(), False)


@dataclass(frozen=True)
class Line:
    service: str
    command: str
    words: list[str]  # the rest, without the global options
    settings: dict[str, str]  # the global options


def split(text: str) -> Line:
    """Raises ValueError, with what to do instead."""
    text = text.strip().replace("\\\r\n", "").replace("\\\n", "")
    bare = _INERT.sub(lambda quoted: "$X" if _EXPANDED.search(re.sub(r"\\.", "", quoted[1] or "")) else "x", text)
    if _EXPANDED.search(bare) or re.search(r"[|;&<>\n]", bare):
        raise ValueError(
            "is not run by a shell, so it can have no pipe, redirection, variable or second command. "
            "Give one command, filter with --query, and put text such as $LATEST in single quotes"
        )
    try:
        given = shlex.split(text)
    except ValueError:
        raise ValueError("has a quotation mark that is not closed. Close it") from None
    given = [part for word in given for part in (word.split("=", 1) if word.startswith("--") else [word])]
    if any(map(_FILE.search, given)):
        raise ValueError("names a file, and Foreshow reads none. Put the file's contents in the command, in quotes")
    words, settings, rest = list[str](), dict[str, str](), iter(given[1:] if given[:1] == ["aws"] else given)
    for word in rest:
        if not word.startswith("--") or (name := word[2:]) not in _GLOBAL:
            words.append(word)
        elif (value := next(rest, "--") if _GLOBAL[name] else "").startswith("--"):
            raise ValueError(f"has no value for {word}. Add one")
        else:
            settings[name] = value
    if "endpoint-url" in settings:
        raise ValueError("cannot choose an endpoint, which is the account's own. Leave --endpoint-url out")
    if len(words) < 2 or any(each.startswith("-") for each in words[:2]):
        raise ValueError(f"should be like `aws sqs list-queues`, and not {brief(' '.join(words[:2]))!r}")
    return Line(words[0], words[1], words[2:], settings)
