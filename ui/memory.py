"""Tune the interpreter so that the daemon is fast on a large plan, and releases the memory afterwards."""

import asyncio
import ctypes
import gc
import platform
import re
import sys
import time
from abc import ABCMeta
from functools import lru_cache
from typing import Any

from foreshow.daemon.lanes import on_thread
from foreshow.daemon.store.database import Database

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_MB = 1024 * 1024
_CACHED = type(lru_cache(abs))

_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def tune() -> None:
    # A plan makes a million objects and hardly a cycle. By default the collector walks them again and again.
    gc.set_threshold(100_000, 5, 5)
    # A small request releases the GIL at each SQL statement, and can wait this long to get it back.
    sys.setswitchinterval(0.001)
    if _glibc:
        _glibc.mallopt(_M_ARENA_MAX, 1)
        # By default these limits rise to 32 and 64 MB, and a large document's freed copies then stay resident.
        _glibc.mallopt(_M_MMAP_THRESHOLD, _MB)
        _glibc.mallopt(_M_TRIM_THRESHOLD, 4 * _MB)


async def give_back(database: Database) -> None:
    """Release unused memory each time the daemon becomes idle. Runs until it is cancelled."""
    gc.freeze()  # what was loaded at the start stays, so it need not be walked
    used, tidy = time.process_time(), True
    while True:
        await asyncio.sleep(6)
        before, used = used, time.process_time()
        if used - before > 0.2:
            tidy = False
        elif not tidy:  # idle again
            await on_thread(_tidy, database)
            used, tidy = time.process_time(), True


def _tidy(database: Database) -> None:
    # Python frees memory in blocks of 1 MB, and one small cached value that a large plan left is enough to keep one.
    for cached in _caches():
        cached.cache_clear()
    if not database.is_shared:  # a connection to PostgreSQL holds little, and is slow to open
        database.close_idle()
    re.purge()
    for kind in _subclasses(object):  # an abstract class remembers each class that it was asked about
        if isinstance(kind, ABCMeta):
            ABCMeta._abc_caches_clear(kind)  # type: ignore[attr-defined]
    sys._clear_type_cache()
    gc.collect()
    if _glibc:
        _glibc.malloc_trim(0)


def _caches() -> list[Any]:
    """Find the functions that have an `lru_cache` of limited size. They can forget any value at any time."""
    values = (
        each for module in sys.modules.copy().values() for each in getattr(module, "__dict__", {}).copy().values()
    )
    return [each for each in values if type(each) is _CACHED and each.cache_info().maxsize]


def _subclasses(kind: type) -> list[type]:
    children: list[type] = type.__subclasses__(kind)
    return [each for child in children for each in (child, *_subclasses(child))]
