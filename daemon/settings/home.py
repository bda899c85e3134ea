"""The home folder: config, database and signing key, readable by their owner alone."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import filelock
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from foreshow.contracts.base.errors import Refusal
from foreshow.receipts import keys


@dataclass(frozen=True)
class Home:
    path: Path

    def __post_init__(self) -> None:
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            problem = f"The home folder {self.path} cannot be made ({error.strerror}). Choose another with --home."
            raise Refusal("setup", problem) from None

    @property
    def config(self) -> Path:
        return self.path / "foreshow.toml"

    @property
    def database(self) -> Path:
        return self.path / "foreshow.db"

    @property
    def key_file(self) -> Path:
        return self.path / "signing-key.pem"

    @property
    def next_key_file(self) -> Path:
        return self.path / "signing-key.next.pem"

    @property
    def used_key_mark(self) -> Path:
        """An empty file, which is there once the key has signed a log in PostgreSQL."""
        return self.path / "signing-key.used"

    def new_key(self, file: Path) -> None:
        """Make a signing key. It is linked into place, so it is never half written and never replaces another."""
        with tempfile.NamedTemporaryFile(dir=self.path) as draft, suppress(FileExistsError):
            draft.write(keys.new_private_pem())
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, file)
        if os.name == "posix":
            os.fsync(folder := os.open(self.path, os.O_RDONLY))
            os.close(folder)

    def signing_key(self) -> Ed25519PrivateKey:
        try:
            key = keys.read_private(self.key_file.read_bytes())
        except (OSError, ValueError, TypeError):
            remedy = "Restore it from a backup, or copy another replica's."
            raise Refusal("setup", f"The signing key {self.key_file} is missing or damaged. {remedy}") from None
        if self.key_file.stat().st_mode & 0o077:
            self.key_file.chmod(0o600)
        return key

    @contextmanager
    def claimed(self, remedy: str = "Stop it, or choose another --home.") -> Iterator[None]:
        """Lock the home for one daemon. A second would mistake the first one's running plans for crashed ones."""
        lock = filelock.FileLock(self.path / "daemon.lock", mode=0o600)
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise Refusal("setup", f"Another daemon is running on {self.path}. {remedy}") from None
        try:
            yield
        finally:
            lock.release()
