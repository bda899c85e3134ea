"""Which state a plan was made from, and what Foreshow remembers of the account's last apply."""

import json
import os
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from foreshow.adapters.kit import Blocked, Notice, counted


class Identity(NamedTuple):
    lineage: str = ""
    serial: int = 0


def identity(plan_file: Path) -> Identity:
    """The plan's JSON does not have it. It is empty for an encrypted plan, which Terraform itself checks."""
    with suppress(zipfile.BadZipFile, KeyError, ValueError), zipfile.ZipFile(plan_file) as archive:
        state = json.loads(archive.read("tfstate"))
        return Identity(state["lineage"], state["serial"])
    return Identity()


def read_local(path: Path) -> bytes | None:
    """Read a state file, unless a run holds its lock. Planning takes no lock, since that would be a write."""
    import fcntl

    try:
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            return file.read()
    except FileNotFoundError:
        return None
    except BlockingIOError:
        raise Blocked("locked", f"Another run holds the lock of {path}. Wait for it to end, and try again.") from None
    except OSError as error:
        remedy = "It must be a plain file that the daemon's user can read."
        raise Blocked("unreadable", f"The state {path} cannot be read ({error.strerror}). {remedy}") from None


class Remembered(NamedTuple):
    lineage: str = ""
    resources: int = 0
    sources: dict[str, str] | None = None  # as they were last applied, masked

    @classmethod
    def load(cls, folder: Path) -> "Remembered":
        with suppress(FileNotFoundError):
            return cls(*json.loads((folder / "remembered.json").read_bytes()))
        return cls()

    def save(self, folder: Path, scratch: Path) -> None:
        (scratch / "remembered.json").write_text(json.dumps(self))
        (scratch / "remembered.json").replace(folder / "remembered.json")

    def warnings(self, now: Identity, resources: int) -> Iterator[Notice]:
        if self.resources and (not resources or self.lineage not in ("", now.lineage)):
            what = "is not the one that Foreshow knew" if resources else "is empty"
            message = (
                f"The state {what}. The last one held {counted(self.resources, 'resource')}, which may still exist. "
                "Terraform no longer knows of them, so it may make them again."
            )
            yield Notice(code="foreign_state", message=message)
