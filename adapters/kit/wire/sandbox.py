"""Bubblewrap, where the system has it."""

import os
import shutil
import subprocess
from collections.abc import Mapping
from functools import cache
from pathlib import Path

WALLS = ("bwrap", "--unshare-all", "--cap-drop", "ALL", "--new-session")
DEVICES = ("--dev", "/dev", "--proc", "/proc")
PROGRAMS = "/usr /bin /sbin /lib /lib32 /lib64 /etc/alternatives /etc/ld.so.cache"


def environment(more: Mapping[str, str]) -> dict[str, str]:
    """Return a minimal environment for a program, since the daemon's own holds credentials."""
    return {"PATH": os.environ.get("PATH", os.defpath), "LANG": "C.UTF-8", **more}


def read_only(mounts: Mapping[Path, Path]) -> list[str]:
    return [word for seen, real in mounts.items() for word in ("--ro-bind-try", str(real), str(seen))]


@cache
def works() -> bool:
    """Whether bubblewrap works here. Many containers have the program, but forbid what it needs."""
    trial = (*WALLS, "--ro-bind", "/", "/", *DEVICES, "true")
    return bool(shutil.which("bwrap")) and not subprocess.run(trial, capture_output=True).returncode
