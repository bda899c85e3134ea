import os
import shutil
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT.parent / "shared" / "samples"


def samples(pattern):
    """Public test files, where a checkout has them beside it."""
    found = sorted(SAMPLES.glob(pattern))
    absent = [pytest.param(None, marks=pytest.mark.skip(reason="the public sample files are not here"))]
    return [pytest.param(path, id=str(path.relative_to(SAMPLES))) for path in found] or absent


def program(*names):
    search = os.environ["PATH"] + ":/usr/sbin:/usr/local/sbin"
    for name in names:
        if path := shutil.which(name, path=search):
            return path
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not installed")


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.02)
    return result
