"""Copying a folder that an agent may be changing at that moment. No link is ever followed."""

import os
import re
import shutil
import stat
from pathlib import Path
from typing import BinaryIO

from foreshow.adapters.kit import Blocked, size

MOST_FILES, MOST_BYTES = 20_000, 1_000_000_000
# Installed providers and modules are the daemon's own to fetch. `init` would fetch what tests name, too.
_LEFT_OUT = re.compile(
    r"\.git|\.terraform|terraform\.d|.*\.tfstate(\..*)?|.*\.(tftest|tofutest|tfmock|tfquery)\.(hcl|json)"
)


def copy(folder: Path, to: Path) -> set[Path]:
    """Copy the sources. Returns the places in the copy of the links that lead outside, which are left out."""
    outside, files, total = set[Path](), 0, 0
    for place, folders, names, opened in os.fwalk(folder, onerror=_unreadable):
        here = to / Path(place).relative_to(folder)
        here.mkdir()
        folders[:] = [each for each in folders if not _LEFT_OUT.fullmatch(each)]
        for name in (each for each in (*folders, *names) if not _LEFT_OUT.fullmatch(each)):
            found = os.stat(name, dir_fd=opened, follow_symlinks=False)
            files, total = files + 1, total + found.st_size
            if files > MOST_FILES or total > MOST_BYTES:
                limit = f"{MOST_FILES:,} files or {size(MOST_BYTES)}"
                raise Blocked("too_large", f"The folder holds over {limit}. Move out what Terraform does not need.")
            if stat.S_ISLNK(found.st_mode):
                if (target := Path(os.path.realpath(Path(place, name)))).is_relative_to(folder):
                    (here / name).symlink_to(os.path.relpath(to / target.relative_to(folder), here))
                else:
                    outside.add(here / name)
            elif stat.S_ISREG(found.st_mode):
                with _opened(name, opened) as source, (here / name).open("xb") as target_file:
                    shutil.copyfileobj(source, target_file)
                (here / name).chmod(0o755 if found.st_mode & 0o100 else 0o644)
    return outside


def _opened(name: str, folder: int) -> BinaryIO:
    try:
        return os.fdopen(os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder), "rb")
    except OSError as error:
        raise _problem(error) from None


def _unreadable(error: OSError) -> None:
    raise _problem(error)


def _problem(error: OSError) -> Blocked:
    remedy = "Let the daemon's user read it, or move it out of the folder."
    return Blocked("unreadable", f"{error.filename} cannot be copied ({error.strerror}). {remedy}")
