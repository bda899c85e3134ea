"""Noticing that a server's program is given a folder which holds Foreshow's own secrets."""

import re
from contextlib import suppress
from pathlib import Path

from foreshow.adapters.mcp.settings import Settings, plain
from foreshow.daemon.settings.home import Home


def warnings(settings: Settings, home: Home) -> list[str]:
    """Warn if an argument or a variable names the home folder, or a folder above it.

    A path can be part of a word, as in `--root=/home` or `-v /home:/data`. A program that needs no such
    argument to reach the home folder is not noticed.
    """
    variables = [value for name, value in settings.env.items() if name not in ("HOME", "USERPROFILE")]
    for word in map(plain, (*settings.command[1:], *variables)):
        for part in filter(None, (word, *re.split(r"[=,;:\s]", word))):
            with suppress(OSError, RuntimeError, ValueError):  # it is not a path
                folder = Path(settings.cwd or "", Path(part).expanduser())
                if folder.is_absolute() and home.path.resolve().is_relative_to(folder.resolve()):
                    return [
                        f"Warning: it is given {folder.resolve()}, which holds Foreshow's credentials and signing key.",
                        "If a tool in `reads` opens files, the agent can read those with no approval. "
                        "Give it a narrower folder.",
                    ]
    return []
