"""Finding a folder by its name or by its use."""

import unicodedata
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from foreshow.adapters.kit import Blocked, choices
from foreshow.adapters.mail.mailbox.folder_names import USUAL_NAMES, Role

_SPECIAL = {f"\\{each}" for each in (*USUAL_NAMES, "flagged", "important")}  # RFC 6154 and RFC 8457


class Folder(NamedTuple):
    name: str
    flags: frozenset[str]  # in lower case
    delimiter: str


class Folders:
    def __init__(self, folders: Sequence[Folder], chosen: Mapping[Role, str] = {}) -> None:
        """`chosen` are the folders that the config names."""
        self.names = [*dict.fromkeys(folder.name for folder in folders)]  # some servers list one twice
        self._listed, self._chosen = folders, chosen
        self.by_role = {role: _with_role(folders, role) for role in USUAL_NAMES}
        for role, given in chosen.items():
            if len(alike := self._alike(given)) != 1:
                problem = f"The account's `folders.{role}` is {given!r}, and there is no such folder."
                raise Blocked("no_such_folder", f"{problem} {choices(given, self.names)}")
            self.by_role[role] = alike[0]

    @property
    def delimiter(self) -> str:
        """The character that separates a folder's name from its parent's, if the server has one."""
        return next((each.delimiter for each in self._listed if each.delimiter), "")

    def inside(self, name: str) -> list[str]:
        return [each for each in self.names if self.delimiter and each.startswith(name + self.delimiter)]

    def adding(self, name: str) -> "Folders":
        return Folders([*self._listed, Folder(name, frozenset(), self.delimiter)], self._chosen)

    def without(self, name: str) -> "Folders":
        return Folders([each for each in self._listed if each.name != name], self._chosen)

    def renaming(self, names: Mapping[str, str]) -> "Folders":
        return Folders([each._replace(name=names.get(each.name, each.name)) for each in self._listed], self._chosen)

    def is_special(self, name: str) -> bool:
        """Whether the server or mail programs give the folder a use of its own."""
        is_flagged = any(each.name == name and each.flags & _SPECIAL for each in self._listed)
        return name == "INBOX" or is_flagged or self.role_of(name) is not None

    def used_as(self, role: Role) -> str | None:
        return self.by_role[role]

    def needed_as(self, role: Role) -> str:
        name = self.by_role[role]
        if name is None:
            raise Blocked("no_such_folder", lacks(role))
        return name

    def role_of(self, name: str) -> Role | None:
        return next((role for role, folder in self.by_role.items() if folder == name), None)

    def is_named(self, given: str) -> bool:
        return bool(self._alike(given)) or any(self.by_role[role] for role in USUAL_NAMES if role == _folded(given))

    def means_all(self, given: str) -> bool:
        return _folded(given) == "all" and not self._alike(given)

    def is_bin(self, name: str) -> bool:
        """Whether a folder is the trash or junk, or lies inside one of them."""
        bins = filter(None, (self.by_role["trash"], self.by_role["junk"]))
        return any(name == each or name in self.inside(each) for each in bins)

    def outside_bins(self) -> list[str]:
        """List the folders but for the trash, junk, those inside them, and those that only show other folders' mail."""
        bins = [name for name in (self.by_role["trash"], self.by_role["junk"]) if name]
        left_out = {
            each.name
            for each in self._listed
            if each.flags & {"\\all", "\\flagged", "\\trash", "\\junk"}
            or any(
                each.name == name or (each.delimiter and each.name.startswith(name + each.delimiter)) for name in bins
            )
        }
        return [name for name in self.names if name not in left_out]

    def named(self, given: str, field: str) -> str:
        is_real = given in self.names or (given == "all" and not self.means_all(given))
        if not is_real and (special := {str(role): name for role, name in self.by_role.items()}.get(given)):
            return special  # though a label of the owner's may be called Trash
        used = (name for role, name in self.by_role.items() if name and _folded(given) in USUAL_NAMES[role])
        if len(alike := self._alike(given) or [*used]) != 1:
            raise Blocked("no_such_folder", f"There is no folder {given!r}. {choices(given, self.names)}", field)
        return alike[0]

    def _alike(self, given: str) -> list[str]:
        return [given] if given in self.names else [name for name in self.names if _folded(name) == _folded(given)]


def lacks(role: Role) -> str:
    remedy = f"Name it in the account's `folders.{role}`, or create one named {role.title()}."
    return f"The mailbox has no {role} folder that is known as one. {remedy}"


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _with_role(folders: Sequence[Folder], role: Role) -> str | None:
    flagged = [folder.name for folder in folders if f"\\{role}" in folder.flags]
    if flagged:
        return flagged[0]
    top_level = {}
    for folder in sorted(folders, key=lambda each: -len(each.name)):
        # Projects/Trash is somebody's own folder. INBOX.Trash and [Gmail]/Trash are the server's.
        parent, _, leaf = folder.name.rpartition(folder.delimiter) if folder.delimiter else ("", "", folder.name)
        if parent.upper() in ("", "INBOX", "[GMAIL]", "[GOOGLE MAIL]"):
            top_level[_folded(leaf)] = folder.name
    return next((top_level[name] for name in USUAL_NAMES[role] if name in top_level), None)
