"""A quick, seeded slice: each adapter meets three faults, and each fault some adapter."""

import random
import tempfile
from itertools import cycle

import pytest

from tests.faults.scenes import SCENES
from tests.faults.trials import ON_POSTGRES, ON_SQLITE, bench

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def on_a_real_disk(monkeypatch):
    """A commit takes time there, so a fault can strike in the middle of one."""
    monkeypatch.setattr(tempfile, "tempdir", "/var/tmp")


@pytest.mark.parametrize("adapter", SCENES)
def test_on_sqlite(adapter):
    chance, first = random.Random(adapter), [*SCENES].index(adapter) % len(ON_SQLITE)
    with bench(adapter) as made:
        results = [made.trial(*each, chance) for each in zip((ON_SQLITE * 2)[first : first + 3], cycle(made.shapes))]
    assert [each for each in results if each.wrong] == []


def test_on_two_replicas(postgres):
    chance = random.Random(1)
    with bench("stripe", postgres) as made:
        results = [made.trial(*each, chance) for each in zip(ON_POSTGRES, cycle(made.shapes))]
    assert [each for each in results if each.wrong] == []
