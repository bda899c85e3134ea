"""Making, renaming and removing a folder over IMAP."""

import re
from collections.abc import Mapping

from foreshow.adapters.kit import Blocked, Request, in_quotes
from foreshow.adapters.mail.imap.gmail_mailbox import OWN, GmailImapMailbox
from foreshow.adapters.mail.imap.mailbox import ImapMailbox


def require_possible(mailbox: ImapMailbox, name: str, field: str = "name") -> None:
    """Block a name that the server would refuse, change, or make other folders for."""
    names, delimiter = mailbox.folders.names, mailbox.folders.delimiter
    if re.search(r"[*%]", name):
        raise Blocked("unsupported", "IMAP takes * and % for wildcards. Choose a name without them.", field)
    if "/" in name and delimiter != "/":
        how = f"nests folders with {delimiter!r}" if delimiter else "does not nest folders"
        raise Blocked("unsupported", f"This server {how}. Choose a name without '/'.", field)
    if not delimiter:
        return
    if not all(part and part == part.strip() for part in name.split(delimiter)):
        problem = f"This server nests folders with {delimiter!r}."
        raise Blocked("unsupported", f"{problem} Put a name on each side of that, with no space.", field)
    root, others = f"INBOX{delimiter}", [each for each in names if each != "INBOX"]
    if others and all(each.startswith(root) for each in others) and not name.startswith(root):
        raise Blocked("unsupported", f"This server keeps its folders in INBOX. Name it {root + name!r}.", field)
    if (parent := name.rpartition(delimiter)[0]) and not (parent in names or mailbox.folders.inside(parent)):
        problem = f"This server would put it inside {in_quotes(parent)}, and there is no such folder."
        raise Blocked("no_such_folder", f"{problem} Create that first, or leave {delimiter!r} out.", field)


def plan(mailbox: ImapMailbox, name: str, creates: bool, endpoint: str) -> Request:
    if creates:
        mailbox.planned.add(name)
        mailbox.views += [name] if re.fullmatch(mailbox.provider.views, name) else []
    else:
        mailbox.homes = [each for each in mailbox.homes if each != name]
    if isinstance(mailbox, GmailImapMailbox):
        mailbox.labels.add(OWN + name, name) if creates else mailbox.labels.remove(OWN + name)
        mailbox.dropped |= set() if creates else {mailbox.renamed.get(name, name)}
        mailbox.folders = mailbox.labels.folders(mailbox.chosen)
    else:
        mailbox.folders = mailbox.folders.adding(name) if creates else mailbox.folders.without(name)
    return Request(endpoint=endpoint, operation="CREATE" if creates else "DELETE", params={"folder": name})


def plan_renaming(mailbox: ImapMailbox, names: Mapping[str, str], endpoint: str) -> Request:
    """One command renames the folders inside it too (RFC 9051, section 6.3.6)."""
    old, new = next(iter(names.items()))
    if (old in mailbox.views) != bool(re.fullmatch(mailbox.provider.views, new)):
        problem = f"{mailbox.provider.name} cannot turn a label into a folder, or a folder into a label."
        raise Blocked("unsupported", f"{problem} Keep the first part of the name.", "new_name")
    mailbox.rename(names)
    return Request(endpoint=endpoint, operation="RENAME", params={"folder": old, "to": new})
