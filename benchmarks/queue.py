"""The queue, and a plan with the list beside it, with 2,000 plans waiting and with 20."""

from collections.abc import Iterator
from functools import partial

from benchmarks.figures import Figure, medians
from benchmarks.setting import sending_daemon
from tests.support.daemon import Daemon, send


def _fill(daemon: Daemon, count: int) -> str:
    """Give the path of the newest plan."""
    plans = [daemon.propose(send(f"p{number}@acme.example", f"Note {number}"))["id"] for number in range(count)]
    return f"/plans/{plans[-1]}"


def _open(daemon: Daemon, path: str) -> None:
    assert daemon.call("GET", path, daemon.approver).status == 200


def measure() -> Iterator[Figure]:
    with sending_daemon() as few, sending_daemon() as many:
        pages = {"The queue": ("/", "/"), "A plan beside the queue": (_fill(many, 2000), _fill(few, 20))}
        for name, (crowded, quiet) in pages.items():
            among, peer = medians(51, partial(_open, many, crowded), partial(_open, few, quiet))
            yield Figure(f"{name}, with 2,000 plans waiting", among * 1000, "ms")
            yield Figure("  peer: with 20", peer * 1000, "ms")
            yield Figure("  ratio", among / peer, "x", 2)
