"""The base of a channel to a provider with many endpoints, whose own library builds and signs the requests."""

import socket
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import NamedTuple, NoReturn, final

from foreshow.adapters.kit.errors import Refused
from foreshow.adapters.kit.settings import Server
from foreshow.adapters.kit.wire import evidence, fence
from foreshow.contracts.plan.modes import Contact
from foreshow.contracts.plan.plan import Request


class Link(NamedTuple):
    """A connection that a `Gateway` has opened, on which nothing has been sent yet."""

    endpoint: str  # as a `Request` names it
    url: str  # what was connected to, whose host may be below the endpoint's
    connection: socket.socket
    is_official: bool  # it is the provider's own host, and a public root vouches for it. Only then can it be live
    account: str | None = None
    principal: str | None = None  # who acts within the account


class Write:
    """An approved request that a `Gateway` is about to send."""

    def __init__(self, gateway: "Gateway", permit: fence.WritePermit) -> None:
        self._gateway, self._permit = gateway, permit

    @property
    def body(self) -> bytes:
        """The request's stored body."""
        return self._permit.body

    @property
    def has_left(self) -> bool:
        """Whether `sending` has begun, so that the provider may have the request."""
        return self._permit.state != "unused"

    def sending(self, link: Link) -> AbstractContextManager[None]:
        """Check the link's mode and account against the approval, journal the request, and allow one send on it."""
        fence.admit(self._permit.request, link.endpoint, self._gateway._contact(link))
        return evidence.talking_to(Server(link.endpoint, ""), *self._gateway.errors)


class Gateway:
    """A channel that connects for each call, and keeps nothing open. `wire.gateway` makes it.

    Let the provider's library use the network only inside `reading`, `connecting` or `writing`. As with a `Channel`,
    the wire trusts that `reading` changes nothing, and that a write leaves only inside `Write.sending`.
    """

    errors: tuple[type[Exception], ...] = ()  # besides `OSError`, what a broken connection raises

    @final
    @property
    def contacts(self) -> Mapping[str, Contact]:
        """Who has answered, by endpoint."""
        return self.__contacts

    @final
    def reading(self) -> AbstractContextManager[None]:
        """Allow calls that change nothing. The library's errors pass through as they are."""
        return fence.lifted()

    @final
    def connecting(self, url: str) -> AbstractContextManager[None]:
        """Allow a connection to be opened. A failure is raised as `Unreachable`."""
        return evidence.talking_to(Server(url, ""), *self.errors, connecting=True)

    @final
    def observe(self, link: Link) -> None:
        """Record an endpoint's mode and account. A rehearsal must do so for each endpoint that it will write to."""
        self.__contacts[link.endpoint] = self._contact(link)

    @final
    @contextmanager
    def writing(self, request: Request) -> Iterator[Write]:
        """Allow the approved request to be built, and sent once inside `Write.sending`. Any other is stopped.

        If the block ends normally, the request counts as accepted. Raise `Refused` if the provider certainly did not
        take it. Any other error after the send leaves the outcome unknown.
        """
        permit = fence.require_permit(request, request.endpoint)
        write = Write(self, permit)
        try:
            with fence.lifted():
                yield write
        except Refused:
            if write.has_left:
                permit.state = "refused"
            raise
        if not write.has_left:
            fence.stop(f"end a write to {request.endpoint} without `sending` it")
        permit.accepted()

    @final
    def declaring(self, operation: str, link: Link) -> AbstractContextManager[None]:
        """Check that the action declares this call, log it with the link's mode, and allow it to be sent."""
        fence.admit_declared(operation, link.endpoint, self._contact(link))
        return evidence.talking_to(Server(link.endpoint, ""), *self.errors)

    @final
    @staticmethod
    def stop(attempt: str) -> NoReturn:
        """Fail the plan and log a violation, for a call that must not be made. `attempt` follows "tried to"."""
        fence.stop(attempt)

    @final
    def _open(self, stand_ins: evidence.StandIns) -> None:
        self.__stand_ins, self.__contacts = stand_ins, dict[str, Contact]()

    @final
    def _contact(self, link: Link) -> Contact:
        server = Server(link.url, "")
        evidence.require_verified(link.connection, server)
        found = evidence.contact(link.connection, server, False, self.__stand_ins, link.is_official)
        return found.model_copy(update={"account": link.account, "principal": link.principal})
