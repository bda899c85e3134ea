"""Loading the config again when its file changes. A bad one leaves the last good one in force."""

import logging
from contextlib import suppress
from pathlib import Path

from foreshow.adapters.kit.plugins import Plugins
from foreshow.contracts.base.errors import Refusal
from foreshow.daemon import config
from foreshow.daemon.app import Daemon
from foreshow.daemon.store.database import Unavailable

_log = logging.getLogger("foreshow")


class Reloader:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._loaded = self._seen = self._stamp()

    def look(self, daemon: Daemon) -> None:
        """A change is loaded once two looks agree, so that a file which is half written is not."""
        earlier, self._seen = self._seen, self._stamp()
        if self._seen == self._loaded or self._seen != earlier:
            return
        try:
            if not (self._seen and self._seen[-1]):
                raise Refusal("setup", "It is missing or empty.")
            daemon.reload(config.load(self._path, Plugins().adapter))
        except Unavailable:
            raise
        except Refusal as refusal:
            daemon.oversight.config_problem = (
                f"{self._path.name} was not loaded, so the last good one is in force.\n{refusal}"
            )
            _log.error("%s", daemon.oversight.config_problem)
        self._loaded = self._seen

    def _stamp(self) -> tuple[int, int, int] | None:
        with suppress(OSError):
            found = self._path.stat()
            return found.st_ino, found.st_mtime_ns, found.st_size
        return None
