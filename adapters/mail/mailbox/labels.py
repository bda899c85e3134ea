"""Gmail's labels as folders and flags, for its API and its IMAP alike. A label of the user's is both."""

from collections.abc import Mapping, Sequence, Set

from foreshow.adapters.kit import Blocked, brief, choices, in_quotes
from foreshow.adapters.mail.mailbox.changes import Change, Erased, Moved
from foreshow.adapters.mail.mailbox.folder_names import Role
from foreshow.adapters.mail.mailbox.folders import Folder, Folders
from foreshow.adapters.mail.mailbox.stored import Stored

# With their roles, in the order in which they decide where a message is.
PLACES = {"TRASH": "trash", "SPAM": "junk", "DRAFT": "drafts", "INBOX": "inbox", "SENT": "sent"}
BINS = frozenset({"TRASH", "SPAM"})  # what is in these is in no other folder
_FIXED = ("SENT", "DRAFT")  # which cannot be put on or taken off
_FLAGS = {"\\Seen": "UNREAD", "\\Flagged": "STARRED"}


class Labels:
    def __init__(self, system: Mapping[str, str], everything: str, archive: str) -> None:
        """`system` maps the ids of Gmail's own labels to their folders.

        `archive` names the folder of mail that is in no other.
        """
        self.system, self.everything, self.archive = system, everything, archive
        self.names: dict[str, str] = {"IMPORTANT": "important"}  # of those that can be put on a message, by id
        self.own: set[str] = set()  # the ids of the user's

    def add(self, label: str, name: str) -> None:
        self.names[label] = name
        self.own.add(label)

    def remove(self, label: str) -> None:
        del self.names[label]
        self.own.remove(label)

    def is_own(self, name: str) -> bool:
        return self.id_of(name) in self.own

    def folders(self, chosen: Mapping[Role, str] = {}) -> Folders:
        roles = {name: PLACES.get(label, "important") for label, name in self.system.items()}
        own = {self.names[each]: "" for each in sorted(self.own)}
        roles |= {self.archive: "archive"} | {self.everything: "all"} | own
        return Folders([Folder(name, frozenset({f"\\{role}"}), "/") for name, role in roles.items()], chosen)

    def id_of(self, name: str) -> str | None:
        """Return the id of the label with this name, or None. The two folders that are not labels have none."""
        known = (*self.names.items(), *self.system.items())
        exact = (label for label, each in known if each == name)
        alike = (label for label, each in known if each.casefold() == name.casefold())
        return _FLAGS.get(name) or next(exact, None) or next(alike, None)

    def put_on(self, message: Stored, labels: Set[str]) -> Stored:
        """Return the message with these labels, and no others."""
        states = {"\\Seen": "UNREAD" not in labels, "\\Flagged": "STARRED" in labels, "\\Draft": "DRAFT" in labels}
        named = sorted(self.names[each] for each in labels if each in self.names)
        flags = (*(flag for flag, on in states.items() if on), *named)
        placed = [self.system[each] for each in PLACES if each in labels and each in self.system]
        folders = placed[:1] if labels & BINS else [*placed, *sorted(self.names[each] for each in labels & self.own)]
        folder = self._folder_of(labels)
        return message._replace(folder=folder, flags=flags, labels=frozenset(labels), folders=(*folders,))

    def holds(self, folder: str, labels: Set[str]) -> bool:
        if labels & BINS:
            return folder == self._folder_of(labels)
        if folder == self.archive:
            return labels.isdisjoint(PLACES)
        return folder == self.everything or self.id_of(folder) in labels

    def seen_from(self, message: Stored, folder: str, target: str) -> Stored:
        """Return the message as being in the folder that a step takes it from.

        If a move has nothing to do, that is its target.
        """
        if self.id_of(folder) in self.own and self.holds(folder, message.labels) and target != self.archive:
            return message._replace(folder=folder)
        if target in (self.archive, self.everything) and self.is_archived(message):
            return message._replace(folder=target)
        return message._replace(folder=folder) if folder == self.archive and self.is_archived(message) else message

    def is_archived(self, message: Stored) -> bool:
        """Whether the message is outside the inbox, the trash and spam, whatever its other labels, and even if the
        owner sent it.
        """
        return message.labels.isdisjoint({"INBOX", *BINS})

    def require_possible(self, change: Change, messages: Sequence[Stored]) -> None:
        target = self.id_of(change.target) if isinstance(change, Moved) else None
        if target == "DRAFT":
            raise Blocked("unsupported", "Gmail cannot move mail to Drafts. Choose another folder.", "to_folder")
        if target in ("STARRED", "IMPORTANT"):
            raise Blocked("unsupported", "That folder only shows marked mail. Use mail.label.", "to_folder")
        for each in messages:
            if "DRAFT" in each.labels and not isinstance(change, Erased):
                problem = f"{in_quotes(brief(each.title))} is a draft, which Gmail can neither move nor label."
                remedy = "Choose messages or a folder without it, or use mail.delete."
                raise Blocked("unsupported", f"{problem} {remedy}", "messages")
            if target == "SENT" and "SENT" not in each.labels:
                problem = f"Gmail keeps only mail that you sent in Sent, and {in_quotes(brief(each.title))} is not."
                raise Blocked("unsupported", problem, "to_folder")

    def for_flags(self, wanted: Mapping[str, bool]) -> tuple[list[str], list[str]]:
        """Return the label ids to add and to remove for these flags. A message is read if it lacks the label UNREAD."""
        if unknown := [name for name in wanted if self.id_of(name) is None]:
            problem = f"There is no label {unknown[0]!r}."
            raise Blocked("no_such_folder", f"{problem} {choices(unknown[0], self.names.values())}", "remove")
        known = {label: on != (label == "UNREAD") for name, on in wanted.items() if (label := self.id_of(name))}
        return [each for each, on in known.items() if on], [each for each, on in known.items() if not on]

    def for_move(self, source: str, move: Moved) -> tuple[list[str], list[str]]:
        """Return the label ids to add and to remove for a move.

        Other labels stay. So does the source's own, on the way to the trash or to spam.
        """
        add = [label for name in (move.target, *(move.restores or ())) if (label := self.id_of(name)) not in _FIXED]
        left, is_binned = self.id_of(source), not BINS.isdisjoint(add)
        remove = [left] if left in {"INBOX", *BINS} or (left in self.own and not is_binned) else []
        remove += ["INBOX"] if (left in BINS) != is_binned else []
        return [*filter(None, dict.fromkeys(add))], [each for each in dict.fromkeys(remove) if each and each not in add]

    def _folder_of(self, labels: Set[str]) -> str:
        own = labels & self.own
        usual = self.names[min(own)] if len(own) == 1 else self.archive
        return next((self.system[each] for each in PLACES if each in labels and each in self.system), usual)
