"""The wire: an adapter's only way to a provider."""

from collections.abc import Callable
from types import TracebackType
from typing import Protocol, Self, TypeVar, cast

from foreshow.adapters.kit.evidence import StandIns
from foreshow.adapters.kit.imap import Imap
from foreshow.adapters.kit.settings import Server
from foreshow.adapters.kit.smtp import Smtp
from foreshow.contracts.modes import Contact


class _Channel(Protocol):
    contact: Contact

    def close(self) -> None: ...


C = TypeVar("C", bound=_Channel)


class Wire:
    """Connects on first use and never reconnects or retries. Writes pass `fence.admit`."""

    def __init__(self, stand_ins: StandIns) -> None:
        self._stand_ins = stand_ins
        self._channels: dict[str, _Channel] = {}

    def smtp(self, server: Server) -> Smtp:
        return self._channel(server, Smtp)

    def imap(self, server: Server) -> Imap:
        return self._channel(server, Imap)

    def contact(self, endpoint: str) -> Contact | None:
        channel = self._channels.get(endpoint)
        return channel.contact if channel else None

    def _channel(self, server: Server, connect: Callable[[Server, StandIns], C]) -> C:
        if server.url not in self._channels:
            self._channels[server.url] = connect(server, self._stand_ins)
        return cast(C, self._channels[server.url])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: type[BaseException] | BaseException | TracebackType | None) -> None:
        for channel in self._channels.values():
            channel.close()
