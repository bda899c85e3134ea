"""Finding adapters. Hooks only register: none can approve, send or sign."""

from collections.abc import Sequence
from importlib.metadata import entry_points
from typing import Any

import pluggy

from foreshow.adapters.kit.api import Adapter
from foreshow.adapters.kit.errors import MissingExtra
from foreshow.contracts.errors import choices

_hookspec = pluggy.HookspecMarker("foreshow")


class _Hooks:
    @_hookspec
    def foreshow_adapters(self) -> Sequence[Adapter[Any]]:
        """The adapters that this plugin provides."""
        return ()


class Plugins:
    """Imports a plugin only when an account names its entry point."""

    def __init__(self) -> None:
        self._manager = pluggy.PluginManager("foreshow")
        self._manager.add_hookspecs(_Hooks)

    def adapter(self, name: str) -> Adapter[Any]:
        try:
            self._manager.load_setuptools_entrypoints("foreshow", name)
            offered: list[Sequence[Adapter[Any]]] = self._manager.hook.foreshow_adapters()
        except MissingExtra as error:
            raise LookupError(str(error)) from None
        except Exception as error:
            raise LookupError(f"the plugin {name!r} failed to load ({error!r}). Reinstall it.") from error
        for adapter in (adapter for adapters in offered for adapter in adapters):
            if adapter.name == name:
                return adapter
        installed = {entry.name for entry in entry_points(group="foreshow")}
        raise LookupError(f"no adapter named {name!r} is installed. {choices(name, installed)}")
