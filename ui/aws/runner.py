"""`foreshow run`: start the endpoint, run the command against it, and say what became of its writes."""

import asyncio
import os
import resource
import signal
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NoReturn

from foreshow.client import ForeshowError
from foreshow.client.connection import Connection
from foreshow.contracts.base.errors import Refusal
from foreshow.contracts.base.safe_text import one_line
from foreshow.ui.aws import environment, summary
from foreshow.ui.aws.endpoint import Endpoint
from foreshow.ui.aws.gate import Gate
from foreshow.ui.aws.reads import Reads
from foreshow.ui.aws.writes import Writes

_FROM_A_TERMINAL = (signal.SIGINT, signal.SIGQUIT)
_ENDING = (*_FROM_A_TERMINAL, signal.SIGTERM, signal.SIGHUP)
_PASSED_ON = (*_ENDING, signal.SIGUSR1, signal.SIGUSR2)
_DESCRIPTORS = 4096  # each of the CLI's thousand threads has a connection, and can have a file


def run(command: Sequence[str], account: str, waits: bool) -> NoReturn:
    """Run the command, and end as it did: with its exit status, or by its signal."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(_DESCRIPTORS, hard % 2**63)), hard))
    status = asyncio.run(_through_the_gate(command, Gate(Connection.to(), account), waits))
    if status < 0:
        with suppress(OSError):  # SIGKILL has no handler to reset
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    sys.exit(status if status >= 0 else 128 - status)


async def _through_the_gate(command: Sequence[str], gate: Gate, waits: bool) -> int:
    account = await gate.about()
    if account.adapter != "aws" or not account.region:
        raise Refusal("malformed", f"{account.name} is a {account.adapter} account. Give an AWS one as --account.")
    environment.require_no_way_round(command, account.name)
    gate = Gate(gate.connection, account.name)
    reads, writes = Reads(gate), Writes(gate, waits, _tell)
    endpoint = Endpoint(reads, writes, account.region)
    async with endpoint.serving() as port:
        with TemporaryDirectory(prefix="foreshow-run-") as folder:
            variables = environment.prepare(
                os.environ, Path(folder), endpoint.credentials, port, account.name, account.region, waits
            )
            status, was_interrupted = await _child(command, variables)
    await writes.close()
    try:
        # Whoever interrupts a command that waits no longer wants what it waits for.
        await writes.proposals.refresh(withdraws=waits and was_interrupted)
    except ForeshowError as error:
        _tell(f"What follows may be out of date. {error}")
    own = {plan for each in writes.proposals.made for plan in (each.plan.id, each.plan.supersedes, *each.displaced)}
    pending = [each for each in reads.pending if each not in own]
    for line in (
        *summary.of_replies([*endpoint.refusals], endpoint.sealed, pending),
        *writes.lost,
        *summary.of_plans(writes.proposals.made, waits),
    ):
        _tell(line)
    return status


async def _child(command: Sequence[str], variables: Mapping[str, str]) -> tuple[int, bool]:
    """Run the command with our own standard streams. Returns its status, and whether a signal asked it to end."""
    loop, received = asyncio.get_running_loop(), set[int]()
    starting = asyncio.ensure_future(asyncio.create_subprocess_exec(*command, env=variables, close_fds=False))

    def pass_on(number: int) -> None:
        received.add(number)
        if not starting.done():
            starting.add_done_callback(lambda _: pass_on(number))
        elif not starting.exception() and not (number in _FROM_A_TERMINAL and _has_the_terminal()):
            with suppress(ProcessLookupError):
                starting.result().send_signal(number)

    for number in _PASSED_ON:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup, which the command then inherits
            loop.add_signal_handler(number, pass_on, number)
    try:
        child = await starting
    except OSError as error:
        _tell(f"{command[0]} cannot be run: {error.strerror}. Check its name and PATH.")
        return 127 if isinstance(error, FileNotFoundError) else 126, False
    status = await child.wait()
    for number in _PASSED_ON:  # so that another Ctrl-C can end what is left to do
        loop.remove_signal_handler(number)
    return status, not received.isdisjoint(_ENDING)


def _has_the_terminal() -> bool:
    """Whether Ctrl-C reaches the command by itself, so that passing it on would send it twice."""
    for stream in range(3):
        with suppress(OSError):
            return os.tcgetpgrp(stream) == os.getpgrp()
    return False


def _tell(line: str) -> None:
    with suppress(OSError):
        print(f"foreshow: {one_line(line)}", file=sys.stderr, flush=True)
