"""An HTTP relay between the daemon and a server, to record requests and to break the line."""

import http.client
import re
import ssl
import threading
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

import trustme


@dataclass
class Seen:
    method: str
    path: str
    headers: object
    body: bytes

    @cached_property
    def operation(self):
        """A REST call goes by its method and path."""
        action = parse_qs(self.body.decode("latin-1")).get("Action") if self.body.startswith(b"Action=") else None
        named = self.headers.get("X-Amz-Target", "").rpartition(".")[2] or (action and action[0])
        return named or f"{self.method} {self.path}"

    @property
    def writes(self):
        reads = r"(Batch)?(Describe|Get|List|Select)|(GET|HEAD|OPTIONS|PROPFIND|REPORT) |POST \S*outbox"
        by_post = r"POST (/service/\w+/operation/(Describe|Get|List)|/v1/describe|/canaries$|/List)"  # reads of AWS
        return not re.match(f"{reads}|{by_post}", self.operation)


class Relay:
    """`faults` maps a pattern of operations to "lose" (the reply), "drop" (the request), a reply, or a function."""

    def __init__(self, upstream):
        self.seen, self.faults, self._upstream = [], {}, upstream
        relay = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

            def relay(self):
                seen = Seen(
                    self.command, self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"] or 0))
                )
                relay.seen.append(seen)
                fault = next((each for key, each in relay.faults.items() if re.match(key, seen.operation)), None)
                fault = fault(seen) if callable(fault) else fault
                reply = fault if isinstance(fault, tuple) else fault == "drop" or relay.forward(seen)
                if fault in ("drop", "lose"):
                    self.close_connection = True
                    return
                status, headers, body = reply
                self.send_response_only(status)
                for name, value in {"content-length": len(body), **headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

            def do_CONNECT(self):
                """As a proxy it stands in for any host, under a certificate from its own CA."""
                context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
                relay.ca.issue_cert(self.path.partition(":")[0]).configure_cert(context)
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                self.close_connection = True
                with suppress(OSError), context.wrap_socket(self.connection, server_side=True) as inner:
                    Handler(inner, self.client_address, self.server)

            do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = do_OPTIONS = do_PROPFIND = do_REPORT = relay

        self._server = type("Server", (ThreadingHTTPServer,), {"request_queue_size": 64})(("127.0.0.1", 0), Handler)
        self.port = self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def forward(self, seen):
        connection = http.client.HTTPConnection("127.0.0.1", self._upstream, timeout=300)
        connection.request(seen.method, seen.path, seen.body, dict(seen.headers))
        answer = connection.getresponse()
        kept = {k.lower(): v for k, v in answer.getheaders() if k.lower() not in ("connection", "transfer-encoding")}
        reply = answer.status, kept, answer.read()
        connection.close()
        return reply

    @cached_property
    def ca(self):
        return trustme.CA()

    @property
    def writes(self):
        return [each.operation for each in self.seen if each.writes]

    def close(self):
        self._server.shutdown()
        self._server.server_close()
