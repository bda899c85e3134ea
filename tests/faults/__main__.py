"""`make faults`: strike each adapter with each fault, ROUNDS times, and print the table."""

import logging
import random
import runpy
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle, islice, product

from tests.faults.scenes import SCENES
from tests.faults.trials import ON_POSTGRES, ON_SQLITE, bench
from tests.support import ROOT, program
from tests.support.postgres import postgres_server

ROUNDS = int(sys.argv[1]) if sys.argv[1:] else 17


def strike(adapter):
    runpy.run_path(ROOT / "tests" / "conftest.py")  # loopback only, and no credentials
    logging.getLogger("asyncio").setLevel(logging.ERROR)  # the stand-ins complain of each cut line
    chance, results = random.Random(adapter), []
    with postgres_server() as postgres:
        for faults, server in ((ON_SQLITE, None), (ON_POSTGRES, postgres)):
            with bench(adapter, server) as made:
                for shape, fault in product(islice(cycle(made.shapes), ROUNDS), faults):
                    results.append(made.trial(fault, shape, chance))
                    print(results[-1], file=sys.stderr, flush=True)
    return results


if __name__ == "__main__":
    if "terraform" in (names := sys.argv[2:] or SCENES):
        program("tofu")  # now, and not after the others have run
    with ProcessPoolExecutor(3) as pool:
        every = [each for results in pool.map(strike, names) for each in results]
    print("| Fault | Trials | Completed | Nothing happened | Differed | Unknown | Violations |\n" + "|---" * 7 + "|")
    for fault in (*ON_SQLITE, *ON_POSTGRES, "All"):
        own = [each for each in every if fault in (each.fault, "All")]
        ended = Counter(
            e.status if e.status in ("completed", "unknown") else "differed" if e.effects else "" for e in own
        )
        counts = [
            len(own),
            *(ended[each] for each in ("completed", "", "differed", "unknown")),
            sum(bool(e.wrong) for e in own),
        ]
        print(f"| {fault.capitalize()} | {' | '.join(map(str, counts))} |")
    sys.exit(any(each.wrong for each in every))
