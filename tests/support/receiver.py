"""A real HTTP server that keeps what is posted to it."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.server.is_down:
            self.server.refused.append(self.headers["webhook-id"])
            return
        self.server.posts.append((self.path, dict(self.headers), body))
        if self.path == "/hangs":
            self.server.ended.wait()
        self.send_response(500 if self.path == "/fails" else 200)
        self.end_headers()

    def log_message(self, *_):
        pass


class Receiver(ThreadingHTTPServer):
    def at(self, path):
        return [json.loads(body) for where, _, body in self.posts if where == path]


@contextmanager
def receiving():
    with Receiver(("127.0.0.1", 0), _Handler) as server:
        server.posts, server.ended, server.host = [], threading.Event(), f"127.0.0.1:{server.server_port}"
        server.is_down, server.refused = False, []
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.ended.set()
            server.shutdown()
