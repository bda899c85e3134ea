"""The channel for IMAP. Its reads use EXAMINE and BODY.PEEK, so mail stays unread."""

import imaplib
import re
import socket
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date
from typing import Any, NamedTuple, TypeVar

from imapclient.response_parser import parse_fetch_response

from foreshow.adapters.kit import Channel, Denied, Refused, Reply, Request, Unreachable, brief
from foreshow.adapters.mail.imap import session, syntax
from foreshow.adapters.mail.imap.syntax import Fetched
from foreshow.adapters.mail.mailbox.folders import Folder
from foreshow.adapters.mail.mailbox.stored import Place

T = TypeVar("T")

_MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split()
_IDS_IN_SEARCH, _NEWEST_FOR_EACH = 50, 4
_SECONDS_TO_RESUME = 3
_STATE = "(UIDVALIDITY UIDNEXT MESSAGES)"  # in the order of `Examined`
_SEARCH_WINDOW = 50_000  # keeps an answer within imaplib's longest line


class Examined(NamedTuple):
    validity: int
    next_uid: int
    messages: int


class Imap(Channel):
    """Searches and fetches read the folder that was last examined.

    `send` takes these operations, where `messages` are ids in one folder:

    APPEND {folder, flags} with a body   mints "0", the new message's id
    CREATE {folder}, DELETE {folder}     a folder is deleted only if it is empty
    RENAME {folder, to}
    MOVE {messages, to}                  mints each message's new id, under its index
    STORE {messages, add, remove}
    EXPUNGE {messages}                   removes these alone, whatever else is marked as deleted

    In Gmail the last three take a `folder` and Gmail's own ids, and STORE takes `add_labels` and `remove_labels`.
    """

    errors = (imaplib.IMAP4.error, EOFError)
    is_kept = True

    def connect(self) -> socket.socket:
        self.state = Examined(0, 1, 0)
        self.selected: str | None = None
        # What `resume` has just read, for the first call that wants it.
        self._listed: list[Any] | None = None
        self._is_fresh = False
        self._is_writable = False  # the selected folder is open for writing, and this step has opened it
        self._imap = session.connect(self.server, self.tls_context)
        return self._imap.socket()

    def sign_in(self) -> bool:
        session.sign_in(self._imap, self.server)
        self.capabilities = frozenset(self._ok(self._imap.capability())[-1].decode().upper().split())
        self.greeting = self._imap.welcome.decode(errors="replace")
        self.most = session.open_folders(self._imap, self.capabilities, self.server)  # messages in a command
        return True

    def resume(self) -> None:
        """In one round trip, list the folders and see whether the inbox is as it was.

        If it is still open, it then need not be opened again, which is slow for a large folder. Any other folder
        is, since it can have been deleted and made anew without the server saying so.
        """
        self.connection.settimeout(min(_SECONDS_TO_RESUME, self.server.timeout))  # a router may have dropped it
        self._imap.untagged_responses.clear()
        self._is_writable = False
        commands = [("NOOP",), ("LIST", '""', "*"), ("STATUS", "INBOX", _STATE)]
        for name, tag in [(each[0], self._imap._command(*each)) for each in commands]:
            self._ok(self._imap._command_complete(name, tag))
        self._listed, said = self._imap.response("LIST")[1], str(self._imap.response("STATUS")[1][-1]).upper()
        now = dict(re.findall(r"(\w+) (\d+)", said.rpartition("(")[2]))
        # Dovecot answers STATUS for the open folder from before it has caught up, and then announces what has changed.
        has_news = not self._imap.untagged_responses.keys().isdisjoint(("EXISTS", "EXPUNGE", "VANISHED"))
        self._is_fresh = not has_news and [now.get(each) for each in _STATE[1:-1].split()] == [*map(str, self.state)]
        self.connection.settimeout(self.server.timeout)

    def can(self, capability: str) -> bool:
        return capability in self.capabilities or (
            capability in ("MOVE", "UIDPLUS") and "IMAP4REV2" in self.capabilities
        )

    def folders(self) -> list[Folder]:
        with self.reading():
            found, self._listed = syntax.read_folders(self._listed or self._ok(self._imap.list())), None
            return [folder for folder in found if not folder.flags & {"\\noselect", "\\nonexistent"}]

    def examine(self, folder: str) -> Examined:
        is_fresh, self._is_fresh = self._is_fresh, False
        with self.reading():
            return (
                self.state if is_fresh and folder == self.selected == "INBOX" else self._select(folder, readonly=True)
            )

    def examine_none(self) -> Examined:
        """Act as if an empty folder had been examined, so that searches find nothing."""
        self.state, self.selected = Examined(0, 1, 0), None
        return self.state

    def search(self, terms: Sequence[tuple[str, str | date | None]]) -> list[int]:
        """Return the UIDs that match every (key, value). One value at most may be other than ASCII."""
        words, literal = [], None
        if not all(re.fullmatch(r"[\w :*-]+", key) for key, _ in terms):
            raise ValueError("not a search key")
        for key, value in sorted(terms, key=lambda term: not str(term[1]).isascii()):
            words.append(key)
            if isinstance(value, date):
                words.append(f"{value.day}-{_MONTHS[value.month - 1]}-{value.year:04}")
            elif value is not None and value.isascii():
                words.append(syntax.quoted(value))
            elif value is not None:
                literal = value.encode()
        uids: set[int] = set()
        # By UID, because some servers take a sequence number for one in a UID SEARCH.
        starts = range(1, self.state.next_uid, _SEARCH_WINDOW)
        large = self.state.messages > _SEARCH_WINDOW
        windows = [f"UID {start}:{start + _SEARCH_WINDOW - 1}" for start in starts] if large else ["ALL"]
        with self.reading():
            for window in windows if self.state.messages else ():
                uids.update(self._search([window, *words], literal))
        return sorted(uids)

    def uids_between(self, first: int, last: int) -> list[int]:
        with self.reading():
            return sorted(uid for uid in self._search([f"UID {first}:{last}"], None) if first <= uid <= last)

    def uids_from(self, first: int) -> list[int]:
        # `first:*` also names the last message, however low its UID.
        return [uid for uid in self.search([(f"UID {first}:*", None)]) if uid >= first]

    def headers(self, uids: Iterable[int], fields: str) -> Iterator[Fetched]:
        """Fetch the headers of those messages that still exist. With no `fields`, every field is fetched."""
        return self.parsed_headers(uids, fields, _as_it_is)

    def parsed_headers(self, uids: Iterable[int], fields: str, parse: Callable[[Fetched], T]) -> Iterator[T]:
        """Fetch as `headers` does, and parse each message while the server is still reading the next."""
        if not re.fullmatch(r"[A-Za-z -]*", fields):
            raise ValueError("not a list of header fields")
        yield from self._in_batches(uids, f"HEADER.FIELDS ({fields})" if fields else "HEADER", parse)

    def structures(self, uids: Iterable[int]) -> Iterator[tuple[int, Any]]:
        """Fetch each message's BODYSTRUCTURE, as nested tuples."""
        return ((uid, parts) for uid, (parts,) in self._items(uids, "BODYSTRUCTURE"))

    def gmail_labels(self, uids: Iterable[int]) -> dict[int, tuple[str, list[str]]]:
        """Fetch each message's id in Gmail, and its labels."""
        found = self._items(uids, "X-GM-MSGID X-GM-LABELS")
        return {uid: (f"{number:016x}", [*map(syntax.read_name, labels)]) for uid, (number, labels) in found}

    def gmail_uids(self, ids: Iterable[str]) -> list[int]:
        """Find the UIDs of the messages with these ids in Gmail.

        The newest are read at once, since most changes are to those.
        """
        left, uids = {int(each, 16) for each in ids}, list[int]()
        if len(left) > _IDS_IN_SEARCH:
            newest = dict(self._items(self.search([])[-_NEWEST_FOR_EACH * len(left) :], "X-GM-MSGID"))
            uids = [uid for uid, (number,) in newest.items() if number in left]
            left -= {number for (number,) in newest.values()}
        terms = [f"X-GM-MSGID {each}" for each in sorted(left)]
        for some in (terms[start : start + _IDS_IN_SEARCH] for start in range(0, len(terms), _IDS_IN_SEARCH)):
            uids += self.search([(" ".join([*(f"OR {each}" for each in some[:-1]), some[-1]]), None)])
        return uids

    def gmail_threads(self, uids: Iterable[int]) -> set[int]:
        """Fetch the ids of these messages' conversations in Gmail."""
        return {number for _, (number,) in self._items(uids, "X-GM-THRID")}

    def starts(self, uids: Iterable[int], length: int) -> list[Fetched]:
        """Fetch the first `length` bytes of each message."""
        return [*self._in_batches(uids, "", _as_it_is, f"<0.{length}>")]

    def whole(self, uid: int) -> Fetched | None:
        return next(iter(self.wholes([uid])), None)

    def wholes(self, uids: Iterable[int]) -> list[Fetched]:
        return [*self._in_batches(uids, "", _as_it_is)]

    def send(self, request: Request, moved_to: str | None = None) -> Reply:
        """Send a request. `moved_to` is the id that its one message has now."""
        params: dict[str, Any] = request.params | ({"messages": [moved_to]} if moved_to else {})
        with self.writing(request) as body:
            try:
                minted = self._write(request.operation, params, body)
            except imaplib.IMAP4.error as error:
                # imaplib raises for the answer BAD, where it returns the answer NO.
                if "command error: BAD" in str(error):
                    raise Refused(f"The IMAP server refused ({brief(str(error), 300)}).") from None
                raise
        return Reply(text="OK", minted=minted)

    def disconnect(self) -> None:
        # Never CLOSE, which expunges; and no waiting for a server that hangs.
        with suppress(OSError):
            self._imap.send(b"z LOGOUT\r\n")
        self._imap.shutdown()

    def _search(self, words: list[str], literal: bytes | None) -> Iterator[int]:
        """Search the folder, in several rounds if the server has a MESSAGELIMIT.

        Such a server searches only so many messages, from the newest down, and says where it stopped.
        """
        charset, below = ["CHARSET", "UTF-8"] if literal else [], 2**32
        while below > 1:
            self._imap.response("MESSAGELIMIT")  # which forgets an earlier command's
            self._imap.literal = literal  # type: ignore[assignment]
            rest = [f"UID 1:{below - 1}"] if below < 2**32 else []
            try:
                answer = self._imap.uid("SEARCH", *charset, *rest, *words)
            except imaplib.IMAP4.error as error:
                if "command error: BAD" not in str(error):
                    raise
                answer = "BAD", [str(error).encode()]
            for line in self._ok(answer):
                yield from map(int, (line or b"").split())
            if not (stopped := self._imap.response("MESSAGELIMIT")[1][-1]):
                return
            if not (found := re.fullmatch(rb"\d+ (\d+)", stopped)) or int(found[1]) >= below:
                raise Denied(f"{self.server.url} searched only part of the folder, and did not say which.")
            below = int(found[1])

    def _items(self, uids: Iterable[int], names: str) -> Iterator[tuple[int, list[Any]]]:
        ordered, keys = sorted(set(uids)), names.encode().split()
        for some in (ordered[start : start + self.most] for start in range(0, len(ordered), self.most)):
            with self.reading():
                said = self._ok(self._imap.uid("FETCH", syntax.uid_set(some), f"({names})"))
            fetched = parse_fetch_response([each for each in (*said, *self._imap.response("UIDFETCH")[1]) if each])
            yield from ((uid, [each[k] for k in keys]) for uid, each in fetched.items() if each.keys() >= {*keys})

    def _select(self, folder: str, readonly: bool) -> Examined:
        self.selected = None
        answer = self._imap.select(syntax.folder_name(folder), readonly)
        if "Unsafe Login" in _said(answer):  # NetEase opens no folder for a program that has not said its name
            self._imap.xatom("ID", '("name" "Foreshow")')
            answer = self._imap.select(syntax.folder_name(folder), readonly)
        count = self._ok(answer)[-1]
        validity, next_uid = (self._imap.response(code)[1][-1] for code in ("UIDVALIDITY", "UIDNEXT"))
        if not next_uid:  # some servers leave it out
            next_uid = max(self._search(["UID *"], None) if int(count or 0) else (), default=0) + 1
        self.state = Examined(int(validity or 0), int(next_uid), int(count or 0))
        self.selected, self._is_writable = folder, not readonly
        return self.state

    def _in_batches(
        self, uids: Iterable[int], section: str, parse: Callable[[Fetched], T], span: str = ""
    ) -> Iterator[T]:
        ordered = sorted(set(uids))
        for start in range(0, len(ordered), self.most):
            yield from self._fetch(ordered[start : start + self.most], section, parse, span)

    def _fetch(self, uids: list[int], section: str, parse: Callable[[Fetched], T], span: str) -> list[T]:
        wanted, messages = set(uids), list[T]()

        def take(fetched: Fetched) -> None:
            if fetched.uid in wanted:
                messages.append(parse(fetched))

        command = f"UID FETCH {syntax.uid_set(uids)} (UID FLAGS INTERNALDATE RFC822.SIZE BODY.PEEK[{section}]{span})"
        with self.reading():
            self._imap.send(f"F1 {command}\r\n".encode())
            status = syntax.read_fetched(self._imap.readline, self._imap.read, b"F1 ", take)
        self._ok((status[:2].decode(errors="replace").upper(), [status]))
        return messages

    def _write(self, operation: str, params: dict[str, Any], body: bytes) -> dict[str, str]:
        if operation == "APPEND":
            folder, flags = params["folder"], syntax.flag_list(params["flags"])
            self._taken(self._imap.append(syntax.folder_name(folder), flags, "", body))
            new = (self._imap.response("APPENDUID")[1][-1] or b"").split()
            return {"0": str(Place(folder, int(new[0]), int(new[1])))} if new else {}
        if operation in ("CREATE", "DELETE"):
            self._change_folder(operation, params["folder"])
            return {}
        if operation == "RENAME":
            self._rename(params["folder"], params["to"])
            return {}
        places = [] if "folder" in params else [Place.parse(message) for message in params["messages"]]
        uids = syntax.uid_set(self._select_for_writing(params, places))
        if operation == "MOVE":
            return self._move(places, uids, params["to"])
        if operation == "STORE":
            for sign, changed in (("+", params["add"]), ("-", params["remove"])):
                if changed:
                    self._taken(self._imap.uid("STORE", uids, f"{sign}FLAGS.SILENT", syntax.flag_list(changed)))
            for sign, changed in (("+", params.get("add_labels")), ("-", params.get("remove_labels"))):
                if changed:
                    self._taken(self._imap.uid("STORE", uids, f"{sign}X-GM-LABELS", syntax.label_list(changed)))
        elif operation == "EXPUNGE":
            self._expunge(uids)
        else:
            raise Refused(f"The IMAP wire has no operation {operation}.")
        return {}

    def _change_folder(self, operation: str, folder: str) -> None:
        name = syntax.folder_name(folder)
        if operation == "DELETE":
            status, said = self._imap.status(name, "(MESSAGES)")
            if status != "OK" or not re.search(r"(?i)\(MESSAGES 0\)\W*$", str(said[-1])):
                raise Refused(f"{folder} is no longer known to be empty.")
        self._taken(self._imap.create(name) if operation == "CREATE" else self._imap.delete(name))
        # Some mail programs show only subscribed folders. The folder stands whether or not this works.
        with suppress(imaplib.IMAP4.error):
            self._imap.subscribe(name) if operation == "CREATE" else self._imap.unsubscribe(name)

    def _rename(self, folder: str, to: str) -> None:
        subscribed: list[Folder] = []
        with suppress(imaplib.IMAP4.error):
            status, listed = self._imap.lsub()
            subscribed += syntax.read_folders(listed if status == "OK" else [])
        self._taken(self._imap.rename(syntax.folder_name(folder), syntax.folder_name(to)))
        # A server may leave the subscriptions under the old names, and then some mail programs would hide the folders.
        with suppress(imaplib.IMAP4.error):
            for each in subscribed:
                if each.name == folder or (each.delimiter and each.name.startswith(folder + each.delimiter)):
                    self._imap.subscribe(syntax.folder_name(to + each.name.removeprefix(folder)))
                    self._imap.unsubscribe(syntax.folder_name(each.name))

    def _select_for_writing(self, params: dict[str, Any], places: list[Place]) -> list[int]:
        folder = places[0].folder if places else params["folder"]
        try:
            with self.reading():
                is_open = self._is_writable and self.selected == folder == "INBOX"  # see `resume`
                validity = (self.state if is_open else self._select(folder, readonly=False)).validity
                uids = [each.uid for each in places] or self.gmail_uids(params["messages"])
        except Unreachable as error:
            raise Refused(f"{folder} could not be opened for writing. {error}") from None
        if any((place.folder, place.validity) != (folder, validity) for place in places):
            raise Refused(f"{folder} was rebuilt, so the approved ids no longer name the same messages.")
        if not uids:
            raise Refused(f"The messages have just left {folder}.")
        return uids

    def _move(self, places: list[Place], uids: str, target: str) -> dict[str, str]:
        command = "MOVE" if self.can("MOVE") else "COPY"
        self._taken(self._imap.uid(command, uids, syntax.folder_name(target)))
        new: dict[int, Place] = {}
        for line in filter(None, self._imap.response("COPYUID")[1]):
            validity, before, after = line.decode().split()
            for old, uid in zip(syntax.read_uid_set(before), syntax.read_uid_set(after), strict=False):
                new[old] = Place(target, int(validity), uid)
        if command == "COPY":
            self._expunge(uids)
        return {str(index): str(new[place.uid]) for index, place in enumerate(places) if place.uid in new}

    def _expunge(self, uids: str) -> None:
        self._taken(self._imap.uid("STORE", uids, "+FLAGS.SILENT", "(\\Deleted)"))
        self._taken(self._imap.uid("EXPUNGE", uids))

    def _ok(self, answer: tuple[str, list[Any]]) -> list[Any]:
        if answer[0] != "OK":
            raise Denied(f"{self.server.url} refused to be read ({_said(answer)}).")
        return answer[1]

    def _taken(self, answer: tuple[str, list[Any]]) -> None:
        if answer[0] != "OK":
            raise Refused(f"The IMAP server refused ({_said(answer)}).")


def _as_it_is(fetched: Fetched) -> Fetched:
    return fetched


def _said(answer: tuple[str, list[Any]]) -> str:
    text = answer[1][-1]
    return brief(text.decode(errors="replace") if isinstance(text, bytes) else answer[0], 300)
