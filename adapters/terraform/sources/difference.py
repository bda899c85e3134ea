"""How the sources differ from those that were last applied."""

import difflib
import hashlib
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from foreshow.adapters.kit import size
from foreshow.adapters.terraform.masks import MASK, Masks, is_secret
from foreshow.adapters.terraform.run import Run

_SHOWN = re.compile(r".*\.(tf|tofu|tfvars|tftpl|tpl)(\.json)?")  # any other file can be a secret as a whole
_ASSIGNMENT = re.compile(r"""(?P<name>[\w-]+)(?P<sign>"?[ \t]*[=:][ \t]*)"(?!\$\{[^"]*\}")(?:[^"\\\n]|\\.)+\"""")
_LONGEST = 500_000  # characters


def texts(run: Run, masks: Masks) -> dict[str, str]:
    """Return each file's masked text by its name, or a line that stands for it."""
    left_out = (run.root / ".terraform.lock.hcl", run.root / run.notes.given)
    files = (each for each in sorted(run.copy.rglob("*")) if each.is_file() and each not in left_out)
    return {masks.text(str(each.relative_to(run.copy))): _text(each, masks) for each in files}


def between(old: Mapping[str, str], new: Mapping[str, str]) -> str:
    text = "\n".join(line for name in sorted({*old, *new}) for line in _lines(name, old.get(name), new.get(name)))
    rest = f"\n\nThe other {len(text) - _LONGEST:,} characters are not shown." if text[_LONGEST:] else ""
    return text[:_LONGEST] + rest or "No file differs, except perhaps in a sensitive value."


def _lines(name: str, old: str | None, new: str | None) -> Iterator[str]:
    if old != new:
        names = (name if old is not None else "(no such file)", name if new is not None else "(no such file)")
        yield from difflib.unified_diff((old or "").splitlines(), (new or "").splitlines(), *names, lineterm="")


def _text(path: Path, masks: Masks) -> str:
    if _SHOWN.fullmatch(path.name) and path.stat().st_size <= _LONGEST:
        text = masks.text(path.read_text("utf-8-sig", "replace"))
        return _ASSIGNMENT.sub(lambda e: f'{e["name"]}{e["sign"]}"{MASK}"' if is_secret(e["name"]) else e[0], text)
    with path.open("rb") as file:
        mark = hashlib.file_digest(file, "sha256").hexdigest()[:4]  # too short to test guesses with
    return f"({size(path.stat().st_size)}, with the checksum {mark}. Its contents are not shown.)"
