"""Finding a folder by its name or by its use."""

from collections.abc import Sequence
from typing import Literal

from foreshow.adapters.kit import Blocked
from foreshow.adapters.kit.imap_syntax import Folder
from foreshow.contracts.errors import choices

Role = Literal["sent", "trash", "drafts", "junk", "archive", "all"]

_USUAL_NAMES: dict[Role, str] = {
    "sent": "sent|sent items|sent messages|sent mail|sent-mail|gesendet|gesendete elemente|gesendete objekte"
    "|envoyés|éléments envoyés|enviados|elementos enviados|posta inviata|verzonden items",
    "trash": "trash|deleted items|deleted messages|deleted|bin|papierkorb|gelöschte elemente|gelöscht"
    "|corbeille|éléments supprimés|papelera|elementos eliminados|cestino|prullenbak",
    "drafts": "drafts|draft|entwürfe|brouillons|borradores|bozze|concepten",
    "junk": "junk|spam|junk e-mail|junk email|bulk mail",
    "archive": "archive|archives|archiv",
    "all": "all mail",
}


class Folders:
    def __init__(self, folders: Sequence[Folder]) -> None:
        self.names = [folder.name for folder in folders]
        self._by_role = {role: _with_role(folders, role) for role in _USUAL_NAMES}

    def used_as(self, role: Role) -> str | None:
        return self._by_role[role]

    def needed_as(self, role: Role) -> str:
        name = self._by_role[role]
        if name is None:
            message = f"The mailbox has no {role} folder. Create one named {role.title()} in a mail program."
            raise Blocked("no_such_folder", message)
        return name

    def role_of(self, name: str) -> Role | None:
        return next((role for role, folder in self._by_role.items() if folder == name), None)

    def named(self, given: str, field: str) -> str:
        if given in self.names:
            return given
        alike = [name for name in self.names if name.casefold() == given.casefold()] or [
            name for role, name in self._by_role.items() if name and given.casefold() in _USUAL_NAMES[role].split("|")
        ]
        if len(alike) != 1:
            raise Blocked("no_such_folder", f"There is no folder {given!r}. {choices(given, self.names)}", field)
        return alike[0]


def _with_role(folders: Sequence[Folder], role: Role) -> str | None:
    flagged = [folder.name for folder in folders if f"\\{role}" in folder.flags]
    if flagged:
        return flagged[0]
    top_level = {}
    for folder in sorted(folders, key=lambda each: -len(each.name)):
        # Projects/Trash is somebody's own folder. INBOX.Trash and [Gmail]/Trash are the server's.
        parent, _, leaf = folder.name.rpartition(folder.delimiter) if folder.delimiter else ("", "", folder.name)
        if parent in ("", "INBOX", "[Gmail]", "[Google Mail]"):
            top_level[leaf.casefold()] = folder.name
    return next((top_level[name] for name in _USUAL_NAMES[role].split("|") if name in top_level), None)
