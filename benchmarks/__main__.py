"""`make bench`: each figure beside its peer, in one run."""

import os
import platform

from benchmarks import clean_up, footprint

print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores")
for measure in (footprint.measure, clean_up.measure):
    for figure in measure():
        print(figure, flush=True)
