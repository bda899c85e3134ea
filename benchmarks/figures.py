import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str
    target: float | None = None
    at_least: bool = False

    @property
    def missed(self) -> bool:
        return self.target is not None and (self.value < self.target if self.at_least else self.value > self.target)

    def __str__(self) -> str:
        verdict = "" if self.target is None else f"target {self.target:g}: {'MISSED' if self.missed else 'met'}"
        return f"{self.name:<62} {self.value:8.2f} {self.unit:<3} {verdict}".rstrip()


def medians(rounds: int, *jobs: Callable[[], object]) -> list[float]:
    """Seconds for each job. They take turns, so that a busy moment falls on all alike."""
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(rounds):
        for job, taken in zip(jobs, times, strict=True):
            start = time.perf_counter()
            job()
            taken.append(time.perf_counter() - start)
    return [statistics.median(taken) for taken in times]
