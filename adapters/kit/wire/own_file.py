"""A small file in the home folder, in which an account keeps something across restarts."""

import os
import tempfile
from pathlib import Path
from urllib.parse import quote

from foreshow.adapters.kit.errors import Unreachable
from foreshow.adapters.kit.settings import ServerSettings
from foreshow.adapters.kit.wire.fence import lifted


class OwnFile:
    """The file `ACCOUNT.NAME` beside the config, which backups include. Only its owner can read it."""

    def __init__(self, settings: ServerSettings, name: str) -> None:
        if settings._home is None:
            raise ValueError("these settings did not come from a config file, so there is no home folder")
        self.path = settings._home / f"{quote(settings._account.casefold(), safe=' ')}.{name}"

    def version(self) -> object:
        """Return a value that changes whenever the file does, or None if there is no file."""
        try:
            found = self.path.stat()
        except FileNotFoundError:
            return None
        return found.st_ino, found.st_mtime_ns, found.st_size

    def write(self, data: bytes) -> None:
        try:
            with lifted(offline=True):
                replace(self.path, data)
        except OSError as error:
            raise Unreachable(f"{self.path} cannot be written ({error.strerror}). Check the home folder.") from None


def replace(file: Path, data: bytes) -> None:
    """Write the file with mode 0600, so that after a crash it holds either the old bytes or the new."""
    descriptor, draft = tempfile.mkstemp(dir=file.parent)
    try:
        with os.fdopen(descriptor, "wb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(descriptor)
        Path(draft).replace(file)
    finally:
        Path(draft).unlink(missing_ok=True)
    if os.name == "posix":
        folder = os.open(file.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
