"""Back up and restore the files that the config refers to outside the top of the home, such as a policy in /etc."""

import filecmp
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from foreshow.daemon import config
from foreshow.daemon.settings.home import Home
from foreshow.ui.setup import config_file

_FOLDER = "named-files"
_PATHS = ("policy", "tls_cert", "tls_key", "client_cert", "client_key", "describe")


def back_up(home: Home, backup: Path) -> list[str]:
    """Copy those files into the backup, and return the names of any that are missing."""
    missing = []
    for table, key, name in _settings(config.tables(home.config), ()):
        file = home.path / Path(name).expanduser()
        if not file.is_file():
            missing.append(name)
        elif Path(name).name != name:
            (backup / _FOLDER).mkdir(exist_ok=True)
            shutil.copy(file, backup / _copy_of(table, key))
    return missing


def restore(backup: Path, home: Home) -> list[str]:
    """Point the config at the backup's copy of each file that is gone or has changed. Return those files' names."""
    lost = []
    for table, key, name in _settings(config.tables(home.config), ()):
        copy, file = _copy_of(table, key), home.path / Path(name).expanduser()
        if (backup / copy).is_file() and not (file.is_file() and filecmp.cmp(file, backup / copy, shallow=False)):
            (home.path / _FOLDER).mkdir(mode=0o700, exist_ok=True)
            shutil.copy(backup / copy, home.path / copy)
            config_file.save(home, table, {key: copy}, {})
            lost.append(name)
    return lost


def _settings(values: dict[str, Any], table: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str, str]]:
    for key, value in values.items():
        if isinstance(value, dict):
            yield from _settings(value, (*table, key))
        elif isinstance(value, str) and (key.endswith("file") or key in _PATHS):
            yield table, key, value.strip()


def _copy_of(table: tuple[str, ...], key: str) -> str:
    return f"{_FOLDER}/{'.'.join([*table, key]).replace('/', '-')}"
