"""The wire's channel to a provider through a program that talks to it, such as Terraform."""

import os
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from foreshow.adapters.kit.errors import Refused, Unreachable
from foreshow.adapters.kit.wire import fence, sandbox
from foreshow.adapters.kit.wire.folder import Ran
from foreshow.contracts.plan.modes import Contact
from foreshow.contracts.plan.plan import Request

_NETWORK = "/etc/resolv.conf /etc/hosts /etc/nsswitch.conf /etc/ssl/certs /etc/pki/tls/certs /etc/pki/ca-trust"
_PATIENCE = 1800  # seconds for a program that only reads
# Passes one SIGTERM on to the program when its input is closed, as happens if the daemon dies. It ends the output with
# the exit status, which a later daemon can then read.
_KEEPER = """exec 3<&0; "$@" </dev/null 3<&- & program=$!
(read line <&3; kill -TERM $program) >/dev/null 2>&1 & watcher=$!
wait $program; status=$?; kill $watcher 2>/dev/null; printf '\\nexit %s\\n' $status"""


@dataclass(frozen=True)
class Job:
    """A program to run. In a sandbox it sees the system's programs, and the paths in `reads` and `writes`."""

    command: Sequence[str]
    cwd: Path
    env: Mapping[str, str]  # all that it gets, besides PATH and LANG
    reads: Sequence[Path] = ()
    writes: Sequence[Path] = ()
    is_online: bool = True


class Runner:
    """Runs programs for an account. `wire.runner` makes it. The adapter may change the files under `work`."""

    def __init__(self, endpoint: str, work: Path, contact: Contact, is_halted: Callable[[], bool]) -> None:
        self.endpoint, self.contact, self._is_halted = endpoint, contact, is_halted
        with fence.lifted():
            work.mkdir(0o700, parents=True, exist_ok=True)
            self.is_sandboxed = sandbox.works()
        self.work = work.resolve()
        fence.scratches.add(str(self.work))

    def remove(self, folder: Path) -> None:
        """Delete a folder under `work`, with all that it holds."""
        if not folder.resolve().is_relative_to(self.work):
            fence.stop("delete a folder outside its own")
        with fence.lifted():
            shutil.rmtree(folder)

    def declare(self, operation: str) -> None:
        """Check that the action declares this call, and log it. Then make it with `read`."""
        fence.admit_declared(operation, self.endpoint, self.contact)

    def read(self, job: Job) -> Ran:
        """Run a program that the adapter trusts to change nothing at the provider."""
        with fence.lifted():
            try:
                done = subprocess.run(
                    **self._call(job, job.command, "--die-with-parent"),
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    timeout=_PATIENCE,
                )
            except subprocess.TimeoutExpired:
                raise Unreachable(f"{job.command[0]} had not ended after {_PATIENCE} s.") from None
        return Ran(done.returncode, done.stdout, done.stderr.decode(errors="replace"))

    @contextmanager
    def writing(self, request: Request) -> Iterator[None]:
        """Journal the approved request, and allow one `write`. The block's ending counts as in `Channel.writing`."""
        permit = fence.admit(request, self.endpoint, self.contact)
        try:
            yield
        except Refused:
            permit.state = "refused"
            raise
        permit.accepted()

    def write(self, job: Job, log: Path, heard: Callable[[bytes], None]) -> None:
        """Run the program to its end. Each line of its output is put on disk in `log`, and then passed to `heard`.

        It gets one SIGTERM at a halt, or if the daemon dies. The log's last line is then `exit STATUS`.
        """
        import fcntl

        if not ((permit := fence.permit_in_hand()) and permit.state == "dispatched") or log.exists():
            fence.stop("run a program that writes outside `writing`, or a second time")
        with fence.lifted():
            with log.open("xb") as output:
                fcntl.flock(output, fcntl.LOCK_EX)  # the program holds it from now on
                call = self._call(
                    job, ("/bin/sh", "-c", _KEEPER, "sh", *job.command), "--as-pid-1"
                )  # its end ends all that it began
                process = subprocess.Popen(**call, stdin=subprocess.PIPE, stdout=output, stderr=output)
            with process, log.open("rb") as lines:
                self._follow(process, lines, heard)

    def is_running(self, log: Path) -> bool:
        """Whether the program that writes this log is still alive, even if another daemon started it."""
        import fcntl

        with log.open("rb") as output:
            try:
                fcntl.flock(output, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    def _follow(self, process: subprocess.Popen[bytes], lines: Any, heard: Callable[[bytes], None]) -> None:
        assert process.stdin
        rest, checked = b"", time.monotonic()
        while process.returncode is None:
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.1)
            *whole, rest = (rest + lines.read()).split(b"\n")
            if whole:
                os.fsync(lines.fileno())
            for line in whole:
                heard(line)
            if time.monotonic() - checked > 0.5:
                checked = time.monotonic()
                if self._is_halted():
                    process.stdin.close()

    def _call(self, job: Job, command: Sequence[str], *more: str) -> dict[str, Any]:
        if self.is_sandboxed:
            # There is no /proc, where the program could be made to read its own credentials as a file.
            seen = [*map(Path, f"{sandbox.PROGRAMS} {_NETWORK}".split()), *job.reads]
            walls = [*sandbox.WALLS, *more, *(["--share-net"] if job.is_online else []), "--dev", "/dev"]
            walls += ["--tmpfs", "/tmp", *sandbox.read_only({each: each for each in seen})]
            walls += [word for each in job.writes for word in ("--bind", str(each), str(each))]
            command = [*walls, "--chdir", str(job.cwd), *command]
        return {"args": command, "cwd": job.cwd, "env": sandbox.environment(job.env), "start_new_session": True}
