"""The mail account that sends a calendar's mail."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from foreshow.adapters.kit import Blocked, Refused, Reply, Request, Unreachable, Wire
from foreshow.adapters.mail.courier import COURIERS, Courier, File, Submit
from foreshow.adapters.mail.message.addresses import Address
from foreshow.adapters.mail.people.person import Person


@dataclass(frozen=True)
class Outbox:
    account: str
    senders: Mapping[str, Address]
    _courier: Courier
    _scrub: Callable[[str], str]

    @classmethod
    def find(cls, person: Person, wire: Wire) -> "Outbox | None":
        """Return the first account that sends from the calendar's address, may act, and is open to the agent."""
        for each in wire.consult(COURIERS, lambda offer: offer, discreet=True):
            if each.found and person.address.key in each.found[1] and not (each.is_withheld or each.is_preview_only):
                each.cite()
                return cls(each.account, each.found[1], each.found[0], each.scrub)
        return None

    def connect(self, wire: Wire) -> Submit:
        with self._keeping_secrets():
            return self._courier.connect(wire)

    def filing(self, wire: Wire) -> File | None:
        with self._keeping_secrets():
            return self._courier.filing(wire)

    def is_filed(self, request: Request, wire: Wire) -> bool:
        """Read a copy back. If the mailbox cannot be read, that must not keep the rest from the receipt."""
        with suppress(Blocked, Unreachable):
            return self._courier.is_filed(request, wire)
        return False

    def send(self, request: Request, wire: Wire) -> Reply:
        with self._keeping_secrets():
            reply = self._courier.send(request, wire)
        return reply.model_copy(update={"text": self._scrub(reply.text)})

    @contextmanager
    def _keeping_secrets(self) -> Iterator[None]:
        """Remove the mail account's secrets from errors. The daemon removes only those of the step's own account."""
        lead = f"The account {self.account} sends this calendar's mail."
        try:
            yield
        except Blocked as error:
            raise Blocked(error.code, f"{lead} {self._scrub(str(error))}") from None
        except Refused as error:
            raise Refused(f"{lead} {self._scrub(str(error))}") from None
        except Unreachable as error:
            raise Unreachable(f"{lead} {self._scrub(str(error))}") from None
