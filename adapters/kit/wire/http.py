"""The base of every HTTP channel. It retries reads, and sends the one approved write once."""

import base64
import http.client
import ipaddress
import json
import socket
import time
import urllib.request
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from email.message import Message
from typing import TYPE_CHECKING, Any, NamedTuple, final
from urllib.parse import quote, unquote, urlsplit

from foreshow.adapters.kit.errors import Blocked, Refused, Unreachable
from foreshow.adapters.kit.settings import Server
from foreshow.adapters.kit.wire import evidence
from foreshow.adapters.kit.wire.fence import admit, admit_declared, lifted, require_permit, stop
from foreshow.contracts.base.text import size
from foreshow.contracts.plan.modes import Contact
from foreshow.contracts.plan.plan import Request
from foreshow.contracts.plan.references import is_placeholder

if TYPE_CHECKING:
    from foreshow.adapters.kit.wire.oauth import OAuth

_READING = ("GET", "HEAD", "OPTIONS", "PROPFIND", "REPORT")
_LARGEST = 256_000_000  # bytes of one answer
# Seconds before each new try. A quota is commonly counted by the minute.
PAUSES_WHEN_THROTTLED = (0.5, 1, 2, 4, 8, 16, 32)
PAUSES_AFTER_ERRORS = (0.25, 1)


class Call(NamedTuple):
    """An HTTP request, without its login."""

    method: str
    target: str  # the path and the query
    headers: Mapping[str, str] = {}
    body: bytes = b""


class Answer(NamedTuple):
    """An HTTP response, read in full."""

    status: int
    headers: Message
    body: bytes


class Http:
    """A channel to one HTTP server. `wire.open` makes it, and closes it. It follows no redirects.

    `Api` is a ready-made one for JSON. Subclass this for any other service, and override the methods that are not
    `final` where the service differs.
    """

    # If true, any server off this host with verified TLS is live, as a mail server is. Otherwise see `is_official`.
    is_self_hosted = False

    def __init__(self, server: Server, oauth: "OAuth | None" = None) -> None:
        self.server, self.oauth = server, oauth
        self.__account: str | None = server.username if server.password else None
        self.__livemode: bool | None = None
        self.__idle = deque[http.client.HTTPConnection]()

    def sign_in(self) -> None:
        """Make the reads that a new channel needs first, such as the one whose answer goes to `identify`."""

    def authorization(self) -> dict[str, str]:
        """Return the headers that sign a call in. By default that is `oauth`'s token, or else the server's password."""
        if token := self.access_token():
            return {"Authorization": f"Bearer {token}"}
        if self.server.password is None:
            return {}
        return {"Authorization": _basic(self.server.username, self.server.password.get_secret_value())}

    def is_official(self) -> bool:
        """Whether `server` is the provider's own origin. Only there can the mode be `test`, or `live` by default."""
        return False

    def only_reads(self, call: Call) -> bool:
        """Whether the call changes nothing. `read` stops any other."""
        return call.method in _READING

    def operation(self, call: Call) -> str:
        """Return the name under which an action declares the call."""
        return f"{call.method} {call.target.partition('?')[0].removeprefix(urlsplit(self.server.url).path)}"

    def encode(self, request: Request, body: bytes) -> Call:
        """Turn an approved request and its stored body into the call to send.

        By default the operation is the method, and the parameters are `path`, `headers`, and `json` if it has no body.
        """
        params: dict[str, Any] = request.params
        sent = json.dumps(params["json"]).encode() if "json" in params else body
        return Call(request.operation, params["path"], params["headers"], sent)

    def receive(self, call: Call, response: http.client.HTTPResponse) -> bytes:
        """Read an answer's body. Override it for a stream, which need not be read to its end."""
        body = response.read(_LARGEST + 1)
        if len(body) > _LARGEST:
            raise Unreachable(f"{self.server.url} answered with over {size(_LARGEST)}. Ask for less.")
        response.read()  # raises if it was cut short
        return body

    def decode(self, call: Call, answer: Answer) -> Answer:
        """Rewrite each answer before it is judged, for a service that reports its real status in the body."""
        return answer

    def is_throttled(self, answer: Answer) -> bool:
        """Whether the server asks for a read to be tried again later."""
        return answer.status == 429

    def is_refusal(self, answer: Answer) -> bool:
        """Whether the server certainly did not take a write."""
        return answer.status >= 300

    def says_live(self, answer: Answer) -> bool:
        """Whether the answer to a write states that it was live. The receipt then says so, whatever was expected."""
        return False

    def reason(self, answer: Answer) -> str:
        """Say why a call was refused, for a person."""
        if answer.status == 412:
            return "412, it has been changed just now"
        return f"{answer.status} {http.client.responses.get(answer.status, '')}".strip()

    def pause(self, seconds: float) -> None:
        """Wait before a read is tried again. The wait does not count as a hang."""
        with lifted():
            time.sleep(seconds)

    @final
    @property
    def contact(self) -> Contact:
        """Who answered, and in which mode. The wire works this out from the socket and from `identify`."""
        return self.__stamped(self.__connected)

    @final
    @property
    def livemode(self) -> bool | None:
        """What the provider has said about being live, or None if it has not said."""
        return self.__livemode

    @final
    @property
    def throttle_pauses(self) -> Sequence[float]:
        """The seconds to wait before each new try of a throttled read."""
        return PAUSES_WHEN_THROTTLED

    @final
    def identify(self, account: str | None = None, livemode: object = None) -> None:
        """Report what an answer says about who is signed in, and whether the account is live. Approval binds both.

        A `livemode` that is not a boolean is ignored. Once it has been true, it stays true.
        """
        if account is not None:
            self.__account = account
        if isinstance(livemode, bool) and not self.__livemode:
            self.__livemode = livemode

    @final
    def access_token(self) -> str | None:
        """Return a current token from `oauth`, or None if the channel has no `oauth`."""
        return self.oauth._current(self.__stand_ins) if self.oauth else None

    @final
    def read(self, call: Call) -> Answer:
        """Make a call that changes nothing, from any thread.

        It is tried again after throttling or a server's error, and once with a new OAuth token after a 401.
        """
        if not self.only_reads(call):
            stop(f"{call.method} to {self.server.url} while it may only read")
        throttled, failing = iter(PAUSES_WHEN_THROTTLED), iter(PAUSES_AFTER_ERRORS)
        may_renew = self.oauth is not None
        while True:
            answer = self._read_once(call)
            if answer.status == 401 and may_renew:
                may_renew = False
                continue
            pauses = throttled if self.is_throttled(answer) else failing if answer.status >= 500 else iter(())
            if (pause := next(pauses, None)) is None:
                return answer
            asked = answer.headers.get("Retry-After", "")
            self.pause(min(int(asked), 32) if asked.isdecimal() else pause)

    @final
    def send(self, request: Request, sealed: Mapping[str, str] = {}) -> Answer:
        """Journal the approved request, and send it once. Raises `Refused`, or `Unreachable` if the outcome is unknown.

        `sealed` holds values that no plan shows. Each replaces `{{sealed:NAME}}` in the path, or as a whole JSON value.
        """
        call = self.encode(request, require_permit(request, self.server.url).body)
        for name, value in sealed.items():
            mark = f"{{{{sealed:{name}}}}}"
            call = call._replace(
                target=call.target.replace(mark, quote(value, safe="")),
                body=call.body.replace(f'"{mark}"'.encode(), json.dumps(value).encode()),
            )
        call = self._signed(call)
        # A kept connection may have been closed, which would look like a lost reply.
        connection, contact = self._connect()
        with closing(connection):
            permit = admit(request, self.server.url, self.__stamped(contact))
            answer = self._exchange(connection, call)
        if answer.status >= 500 and answer.status not in (501, 507):
            raise Unreachable(f"{self.server.url} gave an answer that means neither yes nor no ({answer.status}).")
        if self.is_refusal(answer):
            permit.state = "refused"
            raise Refused(f"The server refused ({self.reason(answer)}).")
        permit.accepted()
        permit.said_live = self.says_live(answer)
        return answer

    @final
    def declared(self, call: Call, only_in_test_mode: bool = False) -> Answer:
        """Make one of the calls that the action declares. It is logged first, and never retried."""
        if only_in_test_mode and self.__livemode is not False:
            stop(f"write to {self.server.url} in a rehearsal, without having seen that it is test mode")
        call = self._signed(call)
        connection, contact = self._connect()
        with closing(connection):
            admit_declared(self.operation(call), self.server.url, self.__stamped(contact))
            return self._exchange(connection, call)

    def _open(self, stand_ins: evidence.StandIns) -> None:
        self.__stand_ins = stand_ins
        connection, self.__connected = self._connect()
        self.__idle.append(connection)
        try:
            self.sign_in()
        except BaseException:
            self._close()
            raise

    def _close(self) -> None:
        while self.__idle:
            self.__idle.pop().close()

    def __stamped(self, contact: Contact) -> Contact:
        return evidence.with_livemode(contact, self.__livemode).model_copy(update={"account": self.__account})

    def _signed(self, call: Call) -> Call:
        return call._replace(headers={**call.headers, **self.authorization()})

    def _read_once(self, call: Call) -> Answer:
        call = self._signed(call)
        with suppress(IndexError):
            kept = self.__idle.pop()
            try:
                return self._keeping(kept, call)
            except Unreachable as error:
                if isinstance(error.__context__, TimeoutError):
                    raise
        return self._keeping(self._connect()[0], call)

    def _keeping(self, connection: http.client.HTTPConnection, call: Call) -> Answer:
        try:
            answer = self._exchange(connection, call)
        except BaseException:
            connection.close()
            raise
        if connection.sock:
            self.__idle.append(connection)
        return answer

    def _exchange(self, connection: http.client.HTTPConnection, call: Call) -> Answer:
        with evidence.talking_to(self.server, http.client.HTTPException):
            connection.request(call.method, call.target, call.body or None, {"User-Agent": "Foreshow", **call.headers})
            with connection.getresponse() as response:
                body = self.receive(call, response)
                if not response.isclosed():
                    connection.close()  # the rest of the stream would pass for the next answer
        answer = self.decode(call, Answer(response.status, response.headers, body))
        if answer.status == 401 and self.oauth:
            self.oauth._expire()
        return answer

    def _connect(self) -> tuple[http.client.HTTPConnection, Contact]:
        server, secure = self.server, self.server.url.startswith("https:")
        port = server.port or (443 if secure else 80)
        may_be_live = self.is_self_hosted or (self.is_official() and evidence.trusts_only_the_system(server))
        with evidence.talking_to(server, http.client.HTTPException, connecting=True):
            connection = _secure(server, port) if secure else http.client.HTTPConnection(server.host, port)
            connection.timeout, connection.auto_open = server.timeout, False
            try:
                connection.connect()
                connection.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                evidence.require_privacy(connection.sock, server)
                contact = evidence.contact(connection.sock, server, False, self.__stand_ins, may_be_live)
            except BaseException:
                connection.close()
                raise
        return connection, contact


def url_path(path: str, *ids: str) -> str:
    """Put one of the ids, quoted, in place of each `{}`. A placeholder stays, and is filled before the send."""
    if unfit := [each for each in ids if each in ("", ".", "..")]:
        raise Blocked("bad_params", f"{unfit[0]!r} is not an id. Give one that a read has shown.")
    return path.format(*(each if is_placeholder(each) else quote(each, safe="") for each in ids))


def _secure(server: Server, port: int) -> http.client.HTTPConnection:
    with lifted():
        context = evidence.tls_context(server)
    proxy = urllib.request.getproxies().get("https")
    if not proxy or _is_local(server.host) or urllib.request.proxy_bypass(server.host):
        return http.client.HTTPSConnection(server.host, port, context=context)
    via = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
    connection = http.client.HTTPSConnection(via.hostname or "", via.port or 80, context=context)
    login = _basic(unquote(via.username), unquote(via.password or "")) if via.username else None
    connection.set_tunnel(server.host, port, {"Proxy-Authorization": login} if login else {})
    return connection


def _is_local(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _basic(username: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{username}:{password}".encode()).decode()
