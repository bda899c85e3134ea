"""One plan, one fault, and then the verdict."""

import http.client
import random
import re
import resource
import secrets
import signal
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import SecretStr

from foreshow.conformance.rig import configure
from foreshow.daemon.settings.home import Home
from foreshow.receipts.keys import read_public
from foreshow.receipts.verify import audit
from tests.faults.line import Switchboard
from tests.faults.scenes import SCENES
from tests.support import eventually
from tests.support.command import cli
from tests.support.daemon import Daemon

ON_SQLITE = ("killed", "dropped", "cut", "delayed", "5xx", "disk full")
ON_POSTGRES = ("replica killed", "racing approvals", "replica paused", "database restarted")
SHAPES = ("one step", "three steps", "undo")
_TIMEOUT = 3  # of an account, in seconds
_GONE = (OSError, http.client.HTTPException)


@dataclass(frozen=True)
class Result:
    adapter: str
    fault: str
    shape: str
    when: str
    status: str
    effects: int
    wrong: tuple[str, ...]


@contextmanager
def bench(name, postgres=None):
    """With PostgreSQL, there are two replicas."""
    adapter, scene = name.partition("-")[0], SCENES[name]
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        stand_in, board = stack.enter_context(scene.stand_in()), Switchboard()
        stack.callback(board.close)

        def relayed(value):
            if isinstance(value, dict):
                return {name: relayed(each) for name, each in value.items()}
            if isinstance(value, SecretStr):
                return SecretStr(relayed(value.get_secret_value()))
            if found := re.match(r"(\w+)://127.0.0.1:(\d+)(.*)", str(value)):
                return f"{found[1]}://127.0.0.1:{board.line(found[1], int(found[2]))}{found[3]}"
            return value

        settings = {name: relayed(value) for name, value in stand_in.settings.items() if name != "shadow_key"}
        settings |= {"timeout": f"{_TIMEOUT}s"} if scene.has_timeout else {}
        configure(Home(home), adapter, replace(stand_in, settings=settings))
        first = Daemon(home, postgres.new_database() if postgres else None)
        (config := home / "foreshow.toml").write_text(f'{first.top}lease = "2s"\n{config.read_text()}')
        daemons = [first, first.replica()] if postgres else [first]
        for each in daemons:
            stack.callback(each.fork().stop)
        yield (made := Bench(adapter, scene, stand_in, board, daemons, postgres))
        made.audit()


class Bench:
    def __init__(self, adapter, scene, stand_in, board, daemons, postgres):
        self._adapter, self._scene, self._stand_in, self._board = adapter, scene, stand_in, board
        self._daemons, self._postgres, self._counts = daemons, postgres, []
        self.shapes, self._exchanges = SHAPES[: 1 if scene.is_one_step else 3 if scene.gauge else 2], {}
        for daemon in daemons:  # so that it is warm
            self._rehearse_the_trial(daemon, "one step")

    def _rehearse_the_trial(self, daemon, shape):
        """Run a plan with no fault, to learn how many exchanges each phase has."""
        offer, effects = self._prepare(daemon, shape, secrets.token_hex(8))
        start, plan = self._board.count, daemon.becomes(offer().json, "awaiting_approval")
        middle = self._board.count
        daemon.approve(plan)
        assert set(effects()) == {1}
        return {"rehearsing": middle - start, "executing": self._board.count - middle}

    def _prepare(self, daemon, shape, title):
        """Give a call that proposes the plan, and one that then counts each step's effects at the provider."""
        scene, first = self._scene, len(self._counts)
        numbers = range(first, first + (3 if shape == "three steps" else 1))
        action = scene.undoable or scene.action if shape == "undo" else scene.action
        params = scene.undoable_params or scene.params if shape == "undo" else scene.params
        steps = [{"account": self._adapter, "action": action, "params": params(self._stand_in, n)} for n in numbers]

        def effects():
            self._counts += [scene.count(self._stand_in, each) for each in numbers]
            return self._counts[first:]

        def undone():
            effects()
            return [abs(scene.gauge(self._stand_in) - before)]

        if shape != "undo":
            return lambda: daemon.offer(*steps, title=title), effects
        done = daemon.approve(daemon.propose(*steps, title=title))
        before = scene.gauge(self._stand_in)
        return lambda: daemon.tell(done, "undo"), undone

    def trial(self, fault, shape, chance: random.Random):
        """A fault that finds no moment to strike is tried again, and not counted."""
        if shape not in self._exchanges:
            self._exchanges[shape] = self._rehearse_the_trial(self._daemons[0], shape)
        while True:
            whens = ["rehearsing", *["executing"] * 5]
            if fault not in ("dropped", "cut", "delayed", "5xx"):
                whens += ["proposing", "waiting", "approving"]
            when = "approving" if fault == "racing approvals" else chance.choice(whens)
            result, struck = self._trial(fault, shape, when, chance)
            if struck or result.wrong:
                return result

    def audit(self):
        """Nothing has been sent late, and the log is whole."""
        assert [self._scene.count(self._stand_in, each) for each in range(len(self._counts))] == self._counts
        daemon = self._daemons[0]
        kept = daemon.call("GET", "/v1/log/checkpoint", daemon.approver).json["checkpoint"]
        key = read_public(cli("key", "--home", daemon.home).stdout)
        assert audit(daemon.cli("log", "export").stdout.encode().splitlines(), kept, key)

    def _trial(self, fault, shape, when, chance):
        chance.shuffle(self._daemons)
        daemon, title, struck = self._daemons[0], secrets.token_hex(8), []
        offer, count_effects = self._prepare(daemon, shape, title)
        title = f"Undo: {title}" if shape == "undo" else title
        damage = {"dropped": "drop", "cut": "cut", "5xx": "5xx", "delayed": chance.choice([0.5, _TIMEOUT + 0.5])}.get(
            fault
        )
        side = (
            "reply" if damage and (fault != "dropped" or chance.random() < 0.7) else chance.choice(["request", "reply"])
        )

        def strike():
            struck.append(self._strike(fault))
            return damage

        def during(phase, call):
            """Gives the plan, if the daemon acknowledged the call."""
            with ThreadPoolExecutor() as pool:
                answer = pool.submit(call)
                if when == phase:
                    time.sleep(chance.uniform(0, 0.02))
                    strike()
                while not answer.done() and not struck:
                    time.sleep(0.01)
                self._heal(fault, struck)
                with suppress(*_GONE):
                    return answer.result().json if answer.result().status < 300 else None

        def arm(phase):
            if when == phase:  # the write is near the end, so that half is aimed at more often
                most = self._exchanges[shape][phase]
                self._board.arm(max(chance.randint(1, most), chance.randint(1, most)), side, strike)

        arm("rehearsing")
        proposed = during("proposing", offer)
        plan, approved, asked = self._settled(title, fault, struck), [], False
        if plan and plan["status"] == "awaiting_approval":
            if when == "waiting":
                strike()
                self._heal(fault, struck)
            arm("executing")
            racers, asked = self._daemons if fault == "racing approvals" else [daemon], True
            with ThreadPoolExecutor() as pool:
                rivals = [pool.submit(each.begin, plan) for each in racers[1:]]
                approved = [*filter(None, [during("approving", lambda: daemon.begin(plan))])]
                approved += [each.result().json for each in rivals if each.result().status == 200]
            plan = self._settled(title, fault, struck)
        self._board.disarm()
        self._heal(fault, struck)
        effects = count_effects()
        wrong = tuple(_wrong(plan, effects, bool(proposed), asked, len(approved)))
        if self._scene.untold:
            wrong += (*self._scene.untold(self._stand_in, len(self._counts) - 1, plan and plan["receipt"]),)
        self._tidy(plan, effects)
        return Result(
            self._adapter, fault, shape, when, plan["status"] if plan else "not stored", sum(effects), wrong
        ), bool(struck)

    def _strike(self, fault):
        """Of two replicas, it strikes the one that was called, which nearly always does the work."""
        daemon = self._daemons[0]
        if fault in ("killed", "replica killed"):
            daemon.process.kill()
        elif fault == "replica paused":
            daemon.process.send_signal(signal.SIGSTOP)
        elif fault == "disk full":
            _limit_files(daemon.process.pid, 0)
        elif fault == "database restarted":
            self._postgres.control("stop", "-m", "immediate")
        return daemon

    def _heal(self, fault, struck):
        if not struck or not (daemon := struck[0]):
            return
        struck[0] = None
        if fault in ("killed", "replica killed"):
            daemon.stop()
            daemon.fork()
        elif fault == "replica paused":
            time.sleep(3.5)  # its lease lapses, and the other takes over
            daemon.process.send_signal(signal.SIGCONT)
        elif fault == "disk full":
            time.sleep(0.5)
            _limit_files(daemon.process.pid, resource.RLIM_INFINITY)
        elif fault == "database restarted":
            self._postgres.control("start")

    def _settled(self, title, fault, struck):
        """The plan, once nothing is under way."""

        def look():
            self._heal(fault, struck)
            daemon = self._daemons[-1]
            with suppress(*_GONE, KeyError):
                newest = daemon.call("GET", "/v1/plans?limit=3", daemon.approver).json["items"]
                found = [daemon.get(each) for each in newest if each["title"] == title] or [None]
                return found if not found[0] or found[0]["status"] not in ("rehearsing", "executing", 503) else None

        return eventually(look, 180)[0]

    def _tidy(self, plan, effects):
        daemon = self._daemons[0]
        if plan and plan["status"] == "unknown" and self._scene.untold:  # or reading it again would take later faults
            daemon.tell(plan, "resolve", outcome="done" if any(effects) else "failed")
        if plan and not plan["final"]:
            daemon.tell(plan, "reject")
        daemon.close_incidents()


def _limit_files(pid, size):
    """Limit a process and all that it has started, since they share the disk."""
    with suppress(FileNotFoundError, ProcessLookupError):
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
        for thread in [*Path(f"/proc/{pid}/task").iterdir()]:
            with suppress(FileNotFoundError, ProcessLookupError):
                for child in (thread / "children").read_text().split():
                    _limit_files(int(child), size)


def _wrong(plan, effects, was_proposed, was_asked, approvals):
    status = plan["status"] if plan else None
    receipt = plan["receipt"] if plan else None
    outcomes = [each["outcome"] for each in receipt["steps"]] if receipt else [None] * len(effects)
    happened = [place for place, count in enumerate(effects) if count]
    checks = {
        "duplicate": max(effects) > 1 or approvals > 1,
        "effect with no approval": happened and not (was_asked and receipt and receipt["approvals"]),
        "effect with no receipt": any(
            outcomes[each] not in ("done", "diverged", "unknown", "pending") for each in happened
        ),
        "effect after a step that was not done": any(set(outcomes[:each]) - {"done"} for each in happened),
        "receipt with no effect": any(
            outcome == "done" and not count for outcome, count in zip(outcomes, effects, strict=True)
        ),
        "lost": (was_proposed and not plan) or (approvals and status == "awaiting_approval"),
    }
    return [name for name, is_so in checks.items() if is_so]
