"""`make bench`: each figure beside its peer, in one run. Exits 1 if a target is missed."""

import os
import platform
import sys

from benchmarks import clean_up, footprint

print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores")
results = [*footprint.measure(), *clean_up.measure()]
for result in results:
    print(result)
sys.exit(any(result.missed for result in results))
