"""Keeping a refresh token that the provider has rotated, so that it survives a restart."""

import hashlib
import json
import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import filelock

from foreshow.adapters.kit.errors import Unreachable
from foreshow.adapters.kit.settings import Server
from foreshow.adapters.kit.wire.own_file import replace

_log = logging.getLogger("foreshow")


class RefreshToken:
    """The newest refresh token that descends from the one in the config.

    It is kept in the home's `oauth` folder, under a digest of the endpoint, the client and the configured token. A new
    token in the config therefore has no file yet, and is used as it is. With no home, it is kept in memory only.
    """

    def __init__(self, home: Path | None, endpoint: Server, client_id: str, configured: str) -> None:
        name = hashlib.sha256(json.dumps([endpoint.url, client_id, configured]).encode()).hexdigest()[:32]
        self._file = home / "oauth" / name if home else None
        self._endpoint, self.value = endpoint, configured
        self._last_stored = ""  # what the file held when this process last read or wrote it
        self._is_unsaved = False

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Bring `value` up to date, keep other processes from using it meanwhile, and store it if the block sets it.

        `foreshow doctor` can run beside the daemon, and two accounts can be given the same token.
        """
        if self._file is None:
            yield
            return
        with ExitStack() as held:
            try:
                self._file.parent.mkdir(mode=0o700, exist_ok=True)
                lock = filelock.FileLock(self._file.with_suffix(".lock"), self._endpoint.timeout, mode=0o600)
                held.enter_context(lock)
            except filelock.Timeout:
                raise Unreachable(f"Another refresh at {self._endpoint.url} has not ended. Try again.") from None
            except OSError:
                pass  # a read-only home still serves a provider that does not rotate its tokens
            with suppress(OSError, UnicodeDecodeError):
                if (stored := self._file.read_text("utf-8").strip()) not in ("", self._last_stored):
                    self.value = self._last_stored = stored
            before = self.value
            try:
                yield
            finally:
                self._is_unsaved = self._is_unsaved or self.value != before
                if self._is_unsaved:
                    self._store(self._file)

    def _store(self, file: Path) -> None:
        try:
            replace(file, self.value.encode())
        except OSError as error:
            problem = "A new refresh token from %s could not be stored in %s (%s). A restart would lose it."
            _log.warning(problem, self._endpoint.url, file.parent, error.strerror)
        else:
            self._last_stored, self._is_unsaved = self.value, False
