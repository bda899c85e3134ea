"""A daemon to test against, over real HTTP: in a thread with a clock to move, or in a process to kill."""

import asyncio
import http.client
import json
import re
import subprocess
import tempfile
import threading
from base64 import b64decode
from concurrent.futures import Future
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

from foreshow.daemon.identity.tokens import Access
from foreshow.daemon.settings.home import Home
from foreshow.daemon.store.database import Database
from foreshow.ui.root import run_loop, serving
from tests.support import eventually
from tests.support.command import COMMAND, Forked, cli


def step(action, account="mail", id=None, **params):
    return {"account": account, "action": action, "params": params} | ({"id": id} if id else {})


def send(to="kim@acme.example", subject="Q3", text="The figures.", **more):
    return step("mail.send", to=to, subject=subject, text=text, **more)


def codes(plan):
    return sorted({warning["code"] for warning in plan["rehearsal"]["warnings"]})


def outcomes(plan):
    return [each["outcome"] for each in plan["receipt"]["steps"]]


def whole_log(daemon):
    entries, cursor = [], "0"
    while cursor:
        page = daemon.call("GET", f"/v1/log?limit=100&cursor={cursor}", daemon.approver).json
        entries, cursor = entries + page["items"], page["next"]
    return [json.loads(b64decode(entry["envelope"]["payload"])) for entry in entries]


def statements(daemon):
    """The log, without the decisions on plans and tokens that every test makes."""
    return [each for each in whole_log(daemon) if each["predicate"]["type"] not in ("plan", "token")]


def cookie_of(daemon, token):
    code = daemon.inner.access.create_link(daemon.inner.access.with_token(token))[0]
    return daemon.call("GET", f"/sign-in?code={code}").headers["Set-Cookie"].partition(";")[0]


def _tokens(where):
    with Database(where) as opened:
        return Access(opened).create_token("assistant", "agent"), Access(opened).create_token("alex", "approver")


@cache
def _template():
    """Returns a migrated SQLite file and the two tokens in it. Making them takes longer than most tests."""
    with tempfile.TemporaryDirectory() as folder:
        tokens = _tokens(path := Path(folder, "template.db"))
        return path.read_bytes(), tokens


def _runs(pid):
    """Whether any thread of a process is neither stopped nor dead. A forked daemon is not our child to wait for."""
    with suppress(FileNotFoundError, ProcessLookupError):
        for thread in list(Path(f"/proc/{pid}/task").iterdir()):
            with suppress(FileNotFoundError, ProcessLookupError):
                if (thread / "stat").read_text().rpartition(")")[2].split()[0] not in "TZX":
                    return True
    return False


@dataclass
class Answer:
    status: int
    headers: object
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Daemon:
    def __init__(self, home, database=None):
        """With PostgreSQL's URL as `database`, `top` is the line that the config needs."""
        self.home, self.top = home, f'database = "{database}"\n' if database else ""
        self.skew = timedelta()
        self.port = self.process = self._thread = None
        if database or Home(home).database.exists():
            self.agent, self.approver = _tokens(database or Home(home).database)
        else:
            stored, (self.agent, self.approver) = _template()
            Home(home).database.write_bytes(stored)

    def replica(self):
        """Another daemon on the same home and tokens, not yet started."""
        other = copy(self)
        other.port = other.process = other._thread = None
        return other

    @property
    def url(self):
        return f"http://localhost:{self.port}"

    @property
    def ledger(self):
        return self.inner.lifecycle.host.ledger

    def start(self, stand_ins=frozenset(), port=0):
        ready = Future()

        async def serve():
            try:
                async with serving(Home(self.home), port, stand_ins, lambda: datetime.now(UTC) + self.skew) as daemon:
                    self.inner, self._loop, self._stop = daemon, asyncio.get_running_loop(), asyncio.Event()
                    ready.set_result(daemon.port)
                    await self._stop.wait()
            except Exception as error:
                ready.set_exception(error)

        thread = threading.Thread(target=run_loop, args=(serve(),), daemon=True)
        thread.start()
        self.port, self._thread = ready.result(), thread
        return self

    def spawn(self):
        arguments = [COMMAND, "serve", "--home", self.home, "--port", "0"]
        with (self.home / "stderr").open("a") as errors:
            self.process = subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=errors, text=True)
        greeting = re.search(r":(\d+)", self.process.stdout.readline())
        assert greeting, (self.home / "stderr").read_text()
        self.port = int(greeting[1])
        return self

    def fork(self):
        """As `spawn`, without the seconds of importing. It suits a daemon that is killed, and not one that exits."""
        (greeting := self.home / "stdout").write_text("")
        self.process = Forked(["serve", "--home", self.home, "--port", "0"], greeting, self.home / "stderr")
        eventually(lambda: "\n" in greeting.read_text() or self.process.poll() is not None, 120)
        port = re.search(r":(\d+)", greeting.read_text())
        assert port, (self.home / "stderr").read_text()
        self.port = int(port[1])
        return self

    def signal(self, number):
        """Returns once it has stopped or died: on a busy machine, its other threads run on for a while."""
        self.process.send_signal(number)
        eventually(lambda: not _runs(self.process.pid))

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.communicate()
        if self._thread:
            self._loop.call_soon_threadsafe(self._stop.set)
            self._thread.join()
        self.process = self._thread = None

    def token(self, name, role):
        return self.inner.access.create_token(name, role)

    def call(self, method, path, token=None, body=None, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        if token:
            headers["Authorization"] = f"Bearer {token}"
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        connection.request(method, path, body if isinstance(body, bytes | None) else json.dumps(body), headers)
        response = connection.getresponse()
        answer = Answer(response.status, response.headers, response.read())
        connection.close()
        return answer

    def offer(self, *steps, token=None, **intent):
        return self.call("POST", "/v1/plans", token or self.agent, {"steps": steps, **intent})

    def propose(self, *steps, expect="awaiting_approval", **intent):
        answer = self.offer(*steps, **intent)
        assert answer.status == 201, answer.body
        if answer.json["status"] == "rehearsing" != expect:  # on a busy machine, AWS's twin can take that long to start
            return self.becomes(answer.json, expect)
        assert answer.json["status"] == expect, answer.json["problems"]
        return answer.json

    def problem(self, *steps):
        (problem,) = self.propose(*steps, expect="blocked")["problems"]
        return problem

    def tell(self, plan, verb, token=None, **body):
        return self.call("POST", f"/v1/plans/{plan['id']}/{verb}", token or self.approver, body)

    def begin(self, plan, token=None):
        return self.tell(plan, "approve", token, digest=plan["rehearsal"]["digest"])

    def get(self, plan, wait=0):
        return self.call("GET", f"/v1/plans/{plan['id']}?wait={wait}", self.approver).json

    def becomes(self, plan, status):
        with suppress(AssertionError):
            eventually(lambda: self.get(plan)["status"] == status)
        found = self.get(plan)
        assert found["status"] == status, found["problems"]
        return found

    def alone(self, *steps, expect="completed"):
        ended = self.offer(*steps).json
        assert ended["status"] != "awaiting_approval", ended["consent"]
        return self.becomes(ended, expect)

    def set_policy(self, *parts):
        (self.home / "policy.toml").write_text("version = 1\n" + "\n".join(parts))

    def status(self):
        return self.call("GET", "/v1/status", self.approver).json

    def halt(self):
        assert self.call("POST", "/v1/halt", self.approver).status == 200

    def resume(self):
        assert self.call("POST", "/v1/resume", self.approver).status == 200

    def close_incidents(self):
        for each in self.status()["open_incidents"]:
            assert self.call("POST", f"/v1/incidents/{each}/close", self.approver).status == 200

    def approve(self, plan, expect="completed", token=None):
        answer = self.begin(plan, token)
        assert answer.status == 200, answer.body
        ended = self.get(plan, wait=60)
        assert ended["status"] == expect, (ended["problems"], ended["receipt"] and ended["receipt"]["steps"])
        return ended

    def run(self, *steps, expect="completed"):
        return self.approve(self.propose(*steps), expect)

    def understand(self, plan, text, **more):
        answer = self.tell(plan, "corrections", text=text, **more)
        assert answer.status == 200, answer.body
        return answer.json

    def tighten(self, plan, *clauses, expect="awaiting_approval", **more):
        answer = self.tell(plan, "clauses", clauses=clauses, **more)
        assert answer.status == 201, answer.body
        assert answer.json["status"] == expect, answer.json["problems"]
        return answer.json

    def correct(self, plan, text, **more):
        understood = self.understand(plan, text, scope=more.pop("scope", None))
        assert understood["not_understood"] == []
        return self.tighten(plan, *understood["clauses"], scope=understood["scope"], **more)

    def undo(self, plan, expect="awaiting_approval", token=None):
        answer = self.tell(plan, "undo", token)
        assert answer.status == 201, answer.body
        assert answer.json["status"] == expect, answer.json["problems"]
        return answer.json

    def rules(self):
        return self.call("GET", "/v1/rules", self.approver).json["items"]

    def ask(self, action, **params):
        return self.call("POST", "/v1/reads", self.agent, step(action, **params))

    def read(self, action, **params):
        answer = self.ask(action, **params)
        assert answer.status == 200, answer.body
        return answer.json["items"]

    def plans(self):
        return self.call("GET", "/v1/plans", self.approver).json["items"]

    def receipt_file(self, plan):
        return self.call("GET", f"/v1/receipts/{plan['receipt']['id']}", self.approver).body

    def contents(self, plan):
        path = f"/v1/plans/{plan['id']}/bodies/"
        listed = plan["rehearsal"]["planned"][0]["contents"]
        return {each["title"]: self.call("GET", path + each["body"], self.approver).body.decode() for each in listed}

    def cli(self, *arguments, token=None, **more):
        return cli(*arguments, FORESHOW_URL=self.url, FORESHOW_TOKEN=token or self.approver, **more)
