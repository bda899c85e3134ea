"""Reading Gmail over IMAP, where each folder is a label and a message has one id wherever it shows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta

from foreshow.adapters.kit import is_placeholder
from foreshow.adapters.mail.imap.channel import Examined, Imap
from foreshow.adapters.mail.imap.mailbox import ImapMailbox
from foreshow.adapters.mail.imap.syntax import is_gmail_id
from foreshow.adapters.mail.mailbox.folder_names import Role
from foreshow.adapters.mail.mailbox.folders import Folder, Folders
from foreshow.adapters.mail.mailbox.labels import BINS, PLACES, Labels
from foreshow.adapters.mail.mailbox.stored import Place, Stored
from foreshow.adapters.mail.people.person import Person

OWN = "label "  # before the name of a label of the user's, as its id. A keyword's id is the keyword
SYSTEM = {"\\Inbox": "INBOX", "\\Sent": "SENT", "\\Draft": "DRAFT", "\\Important": "IMPORTANT"}
_SHOWN_AS = {f"\\{role}": label for label, role in PLACES.items()} | {
    "\\flagged": "STARRED",
    "\\important": "IMPORTANT",
}


class GmailImapMailbox(ImapMailbox):
    def __init__(self, person: Person, imap: Imap, listed: Sequence[Folder], chosen: Mapping[Role, str]) -> None:
        plain = Folders(listed)
        system = {"INBOX": "INBOX"} | {_SHOWN_AS[f]: each.name for each in listed for f in each.flags & {*_SHOWN_AS}}
        everything = plain.needed_as("all")
        # A label that is called Archive serves as the archive, as it does in mail programs.
        named = [name for name in plain.names if name.casefold() == "archive"]
        own: dict[Role, str] = {"archive": named[0]} if named else {}
        self.chosen = own | {role: name for role, name in chosen.items() if role == "archive"}
        self.labels = Labels(system, everything, "Archived mail" if own else "Archive")
        self.labels.names |= {each: each for each in ("\\Answered", "\\Deleted")}
        for name in {*plain.names} - {*system.values(), everything}:
            self.labels.add(OWN + name, name)
        self.dropped: set[str] = set()  # the labels that an earlier step deletes, as the server calls them
        super().__init__(person, imap, self.labels.folders(self.chosen))
        self.homes = [everything, *(system[each] for each in sorted(BINS) if each in system)]

    def own_label(self, name: str) -> str:
        """Return the id of a user's label.

        It need not be listed: it can be hidden from IMAP, and Gmail creates one on first use.
        """
        if OWN + name not in self.labels.own:
            self.labels.add(OWN + name, name)
            self.folders = self.labels.folders(self.chosen)
        return OWN + name

    def is_label(self, folder: str) -> bool:
        return self.labels.is_own(folder)

    def rename(self, names: Mapping[str, str]) -> None:
        super().rename(names)
        for old, new in names.items():
            self.labels.remove(OWN + old)
            self.labels.add(OWN + new, new)
        self.folders = self.labels.folders(self.chosen)
        ids = {OWN + old: OWN + new for old, new in names.items()}
        self.revise(lambda each: self.labels.put_on(each, {ids.get(label, label) for label in each.labels}))

    def home_of(self, message: Stored) -> str:
        """Return which of All Mail, the trash and spam holds the message."""
        return message.folder if message.labels & BINS else self.labels.everything

    def on_server(self, folder: str) -> str:
        return self.labels.everything if folder == self.labels.archive else folder

    def examine(self, folder: str) -> Examined:
        return super().examine(self.on_server(folder))

    def everywhere(self) -> list[str]:
        return [self.labels.everything]

    def total(self, folder: str) -> int | None:
        return super().total(folder) if folder == self.on_server(folder) else None

    def at(self, folder: str, uids: Iterable[int]) -> Iterator[Stored]:
        held = list(super().at(self.on_server(folder), uids))
        marks = self.imap.gmail_labels(self.place_of(each).uid for each in held)
        now_called = {old: new for new, old in self.renamed.items()}
        for message in (each for each in held if self.place_of(each).uid in marks):
            name, names = marks[self.place_of(message).uid]
            # Gmail leaves out the label of the folder that is open.
            labels = {SYSTEM[each] for each in names if each in SYSTEM}
            own = (each for each in names if not each.startswith("\\") and each not in self.dropped)
            labels |= {self.own_label(now_called.get(each, each)) for each in own}
            labels |= {*filter(None, [self.labels.id_of(message.folder)])} | self._of_flags(message)
            yield self.labels.put_on(message._replace(id=name), labels)

    def as_filed(self, copy: Stored) -> Stored:
        return self.labels.put_on(copy, {"DRAFT" if copy.has("\\Draft") else "SENT"})

    def fetch(self, ids: Sequence[str]) -> Iterator[Stored]:
        left = {each for each in ids if is_gmail_id(each)}
        for folder in self.homes:
            if left:
                self.examine(folder)
                found = list(self.at(folder, self.imap.gmail_uids(left)))
                left -= {each.id for each in found}
                yield from found

    def present(self, ids: Sequence[str], field: str) -> dict[str, Stored]:
        """Return the messages that exist.

        Besides its Gmail id, a message can be named by its place, as on any other server.
        """
        for each in super().fetch([each for each in ids if not is_placeholder(each)]):
            self.also_known_as(str(each.source), each.id)
        return super().present(ids, field)

    def near_answers(self, messages: Sequence[Stored]) -> Iterator[Stored]:
        yield from self._in_threads(messages)
        yield from self._answering(messages, [])

    def _in_threads(self, messages: Sequence[Stored]) -> Iterator[Stored]:
        """Yield the messages of Gmail's own conversations, since it does not say which headers it can search."""
        places, threads = [each.source for each in messages if isinstance(each.source, Place)], set[int]()
        for folder in {each.folder for each in places}:
            self.reopen(folder)
            threads |= self.imap.gmail_threads(each.uid for each in places if each.folder == folder)
        return self._anywhere([(f"X-GM-THRID {each}", None) for each in sorted(threads)])

    def near_conversation(self, message: Stored) -> list[Stored]:
        return [*self._in_threads([message]), *super().near_conversation(message)]

    def near_thread(self, message: Stored, since: datetime) -> Iterator[Stored]:
        """Yield the messages of a thread, and perhaps more.

        Gmail does not say which headers it can search, so the latest arrivals are read too.
        """
        yield from super().near_thread(message, since)
        yield from self._anywhere([("SINCE", since.date() - timedelta(days=1))])

    def is_in(self, message: Stored, folder: str) -> bool:
        return self.labels.holds(folder, message.labels)

    def is_as_moved(self, message: Stored, target: str) -> bool:
        return self.labels.is_archived(message) if target == self.labels.archive else self.is_in(message, target)

    def seen_from(self, message: Stored, folder: str, target: str) -> Stored:
        return self.labels.seen_from(message, folder, target)

    def _of_flags(self, message: Stored) -> set[str]:
        others = {each: each for each in message.flags if each not in ("\\Seen", "\\Flagged", "\\Draft")}
        self.labels.names |= others
        states = {"UNREAD": not message.has("\\Seen"), "STARRED": message.has("\\Flagged")}
        return {*others, *(label for label, on in states.items() if on)}
