"""Remembering what a preview has made at a provider, so that it can be cleaned up."""

from collections.abc import Callable, Mapping

from foreshow.adapters.kit.wire.fence import lifted


class Handles(dict[str, str]):
    """The names of what a step's `prepare` has made at the provider. They outlive a crash, and no agent sees them."""

    def __init__(
        self,
        held: Mapping[str, str] = {},
        save: Callable[[dict[str, str]], object] = lambda _: None,
    ) -> None:
        super().__init__(held)
        self._save = save

    def hold(self, name: str, value: str) -> None:
        self[name] = value
        with lifted():
            self._save(dict(self))

    def drop(self, name: str) -> None:
        del self[name]
        with lifted():
            self._save(dict(self))
