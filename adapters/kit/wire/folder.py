"""The wire's channel to a folder on this machine, through programs."""

import getpass
import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from foreshow.adapters.kit.errors import Blocked, Refused, Unreachable
from foreshow.adapters.kit.wire import fence, sandbox
from foreshow.contracts.base.text import brief
from foreshow.contracts.plan.modes import Contact
from foreshow.contracts.plan.plan import Request

_BUBBLEWRAP = (*sandbox.WALLS, "--die-with-parent")
# All that a stranger's code may see of this machine. The rest of /etc can hold secrets.
_SYSTEM = f"{sandbox.PROGRAMS} /etc/passwd /etc/group /etc/hosts"
_PATIENCE = 300  # seconds for one program
_TAIL = 20_000  # bytes


class Ran(NamedTuple):
    status: int | None  # none if its time ran out
    output: bytes
    errors: str = ""


class Folder:
    def __init__(self, path: Path) -> None:
        if not path.is_dir():
            raise Unreachable(f"There is no folder {path}. Check the account's settings.")
        self.path, self.endpoint = path, path.as_uri()
        self.contact = Contact(mode="unverified", peer=str(path), tls=None, account=getpass.getuser())
        with fence.lifted():
            self._scratch = tempfile.TemporaryDirectory(prefix="foreshow-scratch-", ignore_cleanup_errors=True)
        self.scratch = Path(self._scratch.name).resolve()
        fence.scratches.add(str(self.scratch))

    def read(self, command: Sequence[str], stdin: bytes = b"", env: Mapping[str, str] = {}) -> Ran:
        """Run a program that the adapter trusts to change nothing but `scratch`.

        If bubblewrap is installed, it enforces that.
        """
        with fence.lifted():
            walls = [*_BUBBLEWRAP, "--ro-bind", "/", "/", *sandbox.DEVICES]
            walls += ["--ro-bind", *[str(self.path.resolve())] * 2]  # the new /dev would hide a folder in /dev/shm
            walls += ["--bind", *[str(self.scratch)] * 2]
            return self._run((*walls, *command) if sandbox.works() else command, stdin, env)

    def try_out(self, command: Sequence[str], copy: Path, shared: Mapping[Path, Path], seconds: float) -> Ran | None:
        """Run untrusted code in a sandbox with no network, or return None if there is no sandbox.

        The code sees `copy` in the folder's place, and can change only that. It can also read `shared`, which maps each
        path that it sees to what is really there.
        """
        if not copy.resolve().is_relative_to(self.scratch):
            fence.stop("run a program outside its scratch folder")
        inside = {seen: real for seen, real in shared.items() if seen.is_relative_to(self.path)}
        walls = [*_BUBBLEWRAP, *sandbox.DEVICES, "--tmpfs", "/tmp"]
        walls += sandbox.read_only({Path(each): Path(each) for each in _SYSTEM.split()})
        walls += sandbox.read_only({seen: real for seen, real in shared.items() if seen not in inside})
        walls += ["--bind", str(copy), str(self.path), *sandbox.read_only(inside), "--chdir", str(self.path)]
        with fence.lifted(), tempfile.TemporaryFile() as output:
            if not sandbox.works():
                return None
            status, streams = None, dict[str, Any](stdin=subprocess.DEVNULL, stdout=output, stderr=output)
            with suppress(subprocess.TimeoutExpired):
                env = sandbox.environment({"HOME": "/tmp"})
                status = subprocess.run([*walls, *command], env=env, timeout=seconds, **streams).returncode
            output.seek(max(output.seek(0, os.SEEK_END) - _TAIL, 0))
            return Ran(status, output.read())

    def request(self, command: Sequence[str], stdin: str | None = None) -> Request:
        """Describe a write for `Rehearsed`. `stdin` comes from `Stage.keep`."""
        return Request(endpoint=self.endpoint, operation="RUN", params={"command": [*command]}, body=stdin)

    def send(self, request: Request, env: Mapping[str, str] = {}) -> Ran:
        permit, params = fence.admit(request, self.endpoint, self.contact), dict[str, Any](request.params)
        with fence.lifted():
            ran = self._run(params["command"], permit.body, env)
        if ran.status:
            permit.state = "refused"
            raise Refused(f"{params['command'][0]} refused ({brief(ran.errors, 300)}).")
        permit.accepted()
        return ran

    def close(self) -> None:
        fence.scratches.discard(str(self.scratch))
        with fence.lifted(offline=True):
            self._scratch.cleanup()

    def _run(self, command: Sequence[str], stdin: bytes, env: Mapping[str, str]) -> Ran:
        try:
            done = subprocess.run(
                command,
                input=stdin,
                cwd=self.path,
                env=sandbox.environment(env),
                capture_output=True,
                timeout=_PATIENCE,
            )
        except subprocess.TimeoutExpired:
            raise Unreachable(f"A program in {self.path} had not ended after {_PATIENCE} s.") from None
        except OSError as error:
            raise Blocked("unsupported", f"{command[0]} cannot be run ({error.strerror}). Install it.") from None
        return Ran(done.returncode, done.stdout, " ".join(done.stderr.decode(errors="replace").split()))
