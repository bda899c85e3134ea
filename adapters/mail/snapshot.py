from dataclasses import dataclass, field

from foreshow.adapters.kit import Wire
from foreshow.adapters.mail.account import Account
from foreshow.adapters.mail.correspondents import Correspondents
from foreshow.adapters.mail.letter import Letter
from foreshow.adapters.mail.mailbox import Mailbox
from foreshow.adapters.mail.stored import Stored


@dataclass
class Snapshot:
    """Passed from step to step within one account."""

    _mailbox: Mailbox | None
    correspondents: Correspondents | None = None
    written_to: frozenset[str] = frozenset()
    size_limit: int = 0
    takes_utf8: bool = False
    # What the step in hand has read: the messages that it files, or those that it answers or quotes.
    selected: list[Stored] = field(default_factory=list)
    opened: dict[str, tuple[Stored, Letter]] = field(default_factory=dict)

    @classmethod
    def start(cls, account: Account, wire: Wire) -> "Snapshot":
        return cls(None if account.only_sends else Mailbox(wire.imap(account.imap)))

    @property
    def mailbox(self) -> Mailbox:
        assert self._mailbox, "an account that only sends has no mailbox"
        return self._mailbox
