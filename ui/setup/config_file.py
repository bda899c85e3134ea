"""Writing into foreshow.toml. The rest of the file stays as it was typed."""

import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import SecretStr, TypeAdapter, ValidationError

from foreshow.contracts.base.errors import Refusal, field_errors, malformed
from foreshow.contracts.base.model import Model
from foreshow.daemon import config
from foreshow.daemon.settings.files import read_text
from foreshow.daemon.settings.home import Home


class AccountTable:
    def __init__(self, home: Home, name: str, adapter: str) -> None:
        if not re.fullmatch(r"\w[\w -]{0,60}", name.strip()):
            raise Refusal(
                "malformed", "An account's name takes letters, digits, spaces, - and _. Choose another --name."
            )
        self._home, self._adapter = home, adapter
        accounts = config.tables(home.config).get("accounts", {})
        self.name = next((each for each in accounts if each.casefold() == name.strip().casefold()), name.strip())
        self.held: dict[str, Any] = accounts.get(self.name, {})
        if (used_by := str(self.held.get("adapter", adapter)).strip().lower()) != adapter:
            raise Refusal("setup", f"The account {self.name!r} is for the adapter {used_by!r}. Choose another --name.")

    def checked(self, settings: type[Model], *names: str) -> dict[str, Any]:
        """Validate and return the named settings that the account has, as the daemon would read them."""
        found = {}
        for name in (name for name in names if name in self.held):
            try:
                kind: TypeAdapter[Any] = TypeAdapter(settings.model_fields[name].rebuild_annotation())
                found[name] = kind.validate_python(self.held[name], context={"home": self._home.path})
            except ValidationError as error:
                raise malformed(*field_errors(error.errors(), settings, f"accounts.{self.name}.{name}")) from None
        return found

    def save(self, settings: Mapping[str, object], secrets: Mapping[str, str]) -> None:
        save(self._home, ("accounts", self.name), {"adapter": self._adapter, **settings}, secrets)


def save(home: Home, path: Sequence[str], settings: Mapping[str, object], secrets: Mapping[str, str]) -> None:
    """Write settings into the table at `path`. A value of None removes its key.

    Each secret, and each `SecretStr` at any depth, goes into a separate file that only its owner can read.
    """
    table: Any = (document := tomlkit.parse(read_text(home.config)))
    for name in path:
        table = _entry(table, name, tomlkit.table(is_super_table=name is not path[-1]))
    values = {**settings, **{key: SecretStr(each) for key, each in secrets.items()}}
    for key, value in values.items():
        value = _written(home, f"{path[-1] if path else 'foreshow'}.{key.replace('_', '-')}", value)
        spelt = next((each for each in table if each.strip().lower().replace("-", "_") == key), key)
        if value is None:
            table.pop(spelt, None)
        else:
            table[spelt] = value
    write(home.config.resolve(), tomlkit.dumps(document))


def remove_account(home: Home, name: str) -> None:
    """Remove an account's table, and the files beside the config that carry its name."""
    document: Any = tomlkit.parse(read_text(home.config))
    gone = _entry(document, "accounts", {}).pop(name, {})
    write(home.config.resolve(), left := tomlkit.dumps(document))
    for file in re.findall(rf"'file': '({re.escape(name)}\.[\w.-]+)'", repr(gone and gone.unwrap())):
        if file not in left:
            (home.path / file).unlink(missing_ok=True)


def _written(home: Home, file: str, value: object) -> Any:
    if isinstance(value, SecretStr):
        write(home.path / file, value.get_secret_value())
        return tomlkit.inline_table().append("file", file)
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        for name, each in value.items():
            table[name] = _written(home, f"{file}.{re.sub('[^A-Za-z0-9_-]', '_', name)}", each)
        return table
    if isinstance(value, list):
        array = tomlkit.array()
        array.extend(_written(home, f"{file}.{place}", each) for place, each in enumerate(value))
        return array
    return value


def _entry(parent: Any, name: str, new: Any) -> Any:
    spelt = name if name in parent else next((each for each in parent if name.casefold() in _spellings(each)), None)
    if spelt is None:
        parent[name] = new
    return parent[spelt or name]


def _spellings(key: str) -> tuple[str, str]:
    return (folded := key.strip().casefold()), folded.replace("-", "_")


def write(path: Path, text: str | bytes) -> None:
    """Write a file atomically. It is private from the start, so it is never briefly readable."""
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
        draft.write(text if isinstance(text, bytes) else text.encode())
        draft.flush()
        os.fsync(draft.fileno())
    Path(draft.name).replace(path)
