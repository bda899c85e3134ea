"""A child process that outlives the wire, and speaks JSON-RPC on its standard streams, one message to a line."""

import json
import os
import signal
import subprocess
import threading
import time
import weakref
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from itertools import count
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar

from foreshow.adapters.kit.errors import Refused, Unreachable
from foreshow.adapters.kit.wire import fence
from foreshow.contracts.base.text import size
from foreshow.contracts.plan.modes import Contact
from foreshow.contracts.plan.plan import Request

T = TypeVar("T")

# The rest of the daemon's environment can hold credentials.
_INHERITED = "HOME LANG LOGNAME PATH SHELL TERM TMPDIR USER APPDATA LOCALAPPDATA PATHEXT SYSTEMROOT TEMP USERPROFILE"
_LONGEST_LINE = 16_000_000  # bytes
_MOST_UNASKED, _COST_OF_A_LINE = 32_000_000, 1_000  # in bytes, since the last request
_FIRST_PAUSE, _LONGEST_PAUSE, _WORTH_WAITING = 1, 30, 4  # seconds


class Program:
    """How to run an account's program. Make one for each account, and offer it, so that it ends with the daemon.

    `wire.process` starts it on first use. If it dies, hangs or floods, it is ended, and started again after a pause.
    """

    def __init__(self, name: str, command: Sequence[str], env: Mapping[str, str], cwd: Path | None = None) -> None:
        self.endpoint = f"stdio:{name}"
        self.__how = command, {each: os.environ[each] for each in _INHERITED.split() if each in os.environ} | {**env}
        self.__cwd, self.__lock, self.__failures = cwd, threading.Lock(), 0
        self.__process: Process | None = None

    @property
    def last_words(self) -> str:
        """The end of what its latest process wrote to standard error. It can hold secrets, so show it to no agent."""
        return self.__process._last_words.decode(errors="replace") if self.__process else ""

    def close(self) -> None:
        if process := self.__process:
            process._end("was stopped")

    def _running(self) -> "Process":
        with fence.lifted(), self.__lock:
            if old := self.__process:
                if old._ended_at is None:
                    return old
                failures = 0 if old._has_answered else self.__failures + 1
                pause = min(_FIRST_PAUSE * 2 ** max(failures - 1, 0), _LONGEST_PAUSE)
                if (left := old._ended_at + pause - time.monotonic()) > _WORTH_WAITING:
                    raise Unreachable(f"{self.endpoint} {old._why}. It can be started again in {left:.0f} s.")
                time.sleep(max(left, 0))
                self.__failures = min(failures, 10)
            self.__process = Process(self.endpoint, *self.__how, self.__cwd)
            return self.__process


class Process:
    """One run of a `Program`. Any number of threads can use it at once. It is never asked anything twice."""

    def __init__(self, endpoint: str, command: Sequence[str], env: Mapping[str, str], cwd: Path | None) -> None:
        self.endpoint = endpoint
        self.contact = Contact(mode="unverified", peer=endpoint, tls=None, account=None)
        self.notified: set[str] = set()  # the methods of its notifications. Discard one to see whether it comes again
        pipes: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        try:
            self.__child = subprocess.Popen(command, env=env, cwd=cwd, start_new_session=True, **pipes)
        except (OSError, ValueError) as error:
            why = getattr(error, "strerror", None) or "it has a null character"
            raise Unreachable(f"{endpoint} cannot be started ({why}). Check its `command` and `cwd`.") from None
        self._ended_at: float | None = None
        self._why, self._last_words, self._has_answered = "", b"", False
        self.__waiting: dict[int, Future[dict[str, Any]]] = {}
        self.__outbox, self.__ids, self.__lock = SimpleQueue[bytes](), count(1), threading.Lock()
        self.__unasked, self.__has_hung = 0, False
        self.__stop = weakref.finalize(self, _stop, self.__child, self.__outbox)  # which also runs at exit
        for job in (self.__write, self.__listen, self.__drain):
            threading.Thread(target=job, name="program", daemon=True).start()

    def read(self, method: str, params: Mapping[str, Any], seconds: float) -> dict[str, Any]:
        """Make a request that the adapter trusts to change nothing, and return the whole response."""
        with fence.lifted():
            return self.__exchange(method, params, seconds)

    def notify(self, method: str) -> None:
        with fence.lifted():
            self.__put({"method": method})

    def send(self, request: Request, more: Mapping[str, Any], seconds: float, judge: Callable[[Any], T]) -> T:
        """Journal the approved request, and send it once. Its operation is the method, and its body the parameters.

        `more` has further parameters that the protocol needs. `judge` gets the response, and raises `Refused` if the
        program did not take the request, or `Unreachable` if that is not known.
        """
        self.__require_running()
        permit = fence.admit(request, self.endpoint, self.contact)
        with fence.lifted():
            response = self.__exchange(request.operation, {**more, **json.loads(permit.body)}, seconds)
        try:
            result = judge(response)
        except Refused:
            permit.state = "refused"
            raise
        permit.accepted()
        return result

    def _end(self, why: str) -> None:
        with self.__lock:
            if self._ended_at is not None:
                return
            self._why, self._ended_at = why, time.monotonic()
            for each in (each for each in self.__waiting.values() if not each.done()):
                each.set_exception(Unreachable(f"{self.endpoint} {why} before it answered."))
        self.__stop()

    def __require_running(self) -> None:
        if self._ended_at is not None:
            raise Unreachable(f"{self.endpoint} {self._why}. It will be started again.")
        if self.__has_hung:  # or a stream of new requests would keep it from ever being stopped
            raise Unreachable(f"{self.endpoint} has hung. It will be started again once its other requests have ended.")

    def __exchange(self, method: str, params: Mapping[str, Any], seconds: float) -> dict[str, Any]:
        with self.__lock:
            self.__require_running()
            number, self.__unasked = next(self.__ids), 0
            answer = self.__waiting[number] = Future()
        try:
            self.__put({"id": number, "method": method, "params": params})
            return answer.result(seconds)
        except TimeoutError:
            self.__has_hung = True
            raise Unreachable(f"{self.endpoint} gave no answer within {seconds:g} s.") from None
        finally:
            with self.__lock:
                del self.__waiting[number]
            if self.__has_hung and not self.__waiting:  # another request may be a write that is going well
                self._end("hung, and was stopped")

    def __put(self, message: Mapping[str, Any]) -> None:
        self.__outbox.put(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    def __write(self) -> None:
        assert self.__child.stdin
        with suppress(OSError), self.__child.stdin as stream:
            while line := self.__outbox.get():
                stream.write(line)
                stream.flush()

    def __listen(self) -> None:
        assert self.__child.stdout
        with self.__child.stdout as stream:
            while line := stream.readline(_LONGEST_LINE + 1):
                if len(line) > _LONGEST_LINE:
                    return self._end(f"sent a message of over {size(_LONGEST_LINE)}, and was stopped")
                if not self.__is_awaited(line):
                    self.__unasked += len(line) + _COST_OF_A_LINE
                if self.__unasked > _MOST_UNASKED:
                    return self._end("flooded its output, and was stopped")
        time.sleep(0.05)  # for its last words
        return self._end("exited")

    def __is_awaited(self, line: bytes) -> bool:
        """Hand a response to whoever waits for it. Anything that is not a message, such as a banner, is passed over."""
        try:
            message = json.loads(line.decode(errors="replace"))
            number, method = message.get("id"), message.get("method")
        except (ValueError, RecursionError, AttributeError):
            return False
        if method is None:
            with self.__lock:
                if type(number) is int and (answer := self.__waiting.get(number)) and not answer.done():
                    self._has_answered = True
                    answer.set_result(message)
                    return True
        elif isinstance(number, str | int):
            refusal = {"error": {"code": -32601, "message": "Method not found"}}
            self.__put({"id": number, **({"result": {}} if method == "ping" else refusal)})
        elif len(self.notified) < 100:
            self.notified.add(str(method)[:100])
        return False

    def __drain(self) -> None:
        assert self.__child.stderr
        with self.__child.stderr as stream:
            while chunk := os.read(stream.fileno(), 1 << 16):
                self._last_words = (self._last_words + chunk)[-2000:]
                time.sleep(0.005)  # so that a flood here costs the daemon little


def _stop(child: "subprocess.Popen[bytes]", outbox: SimpleQueue[bytes]) -> None:
    """Close the program's input, and then signal it and all that it has started, such as the server under `npx`."""
    outbox.put(b"")
    for number, seconds in ((signal.SIGTERM, 0.2), (getattr(signal, "SIGKILL", signal.SIGTERM), 0.7)):
        with suppress(subprocess.TimeoutExpired):
            child.wait(seconds)
        with suppress(OSError):
            os.killpg(child.pid, number) if os.name == "posix" else child.kill()
    with suppress(subprocess.TimeoutExpired):
        child.wait(1)
