"""Caches for work that libraries repeat for every new daemon, always with the same result.

A user starts one daemon, and the tests start thousands. Nothing here replaces Foreshow's own code, and a daemon in a
process of its own runs without these caches.
"""

import os
import sys
import tempfile
from abc import ABCMeta
from contextlib import suppress
from copy import copy
from email.headerregistry import HeaderRegistry
from functools import cache, wraps
from importlib import metadata
from io import BytesIO
from pathlib import Path
from shutil import disk_usage
from types import FunctionType

import pymap.bytes
import pymap.config
from botocore import client, errorfactory, hooks, regions
from pymap.imap import IMAPConnection

from foreshow.adapters.kit import plugins

_MEMORY = Path("/dev/shm")


def keep_temporary_files_in_memory():
    """Spares every commit its wait for the disk. Set TMPDIR to choose another place."""
    if "TMPDIR" in os.environ or not os.access(_MEMORY, os.W_OK):
        return
    if disk_usage(_MEMORY).free > 2 << 30 and not os.statvfs(_MEMORY).f_flag & os.ST_NOEXEC:
        os.environ["TMPDIR"] = tempfile.tempdir = str(_MEMORY)


def _remember(owner, name, key):
    """Caches a function by `key` of its arguments. A call whose key is None is not cached."""
    real, known = getattr(owner, name), {}

    @wraps(real)
    def remembering(*arguments, **named):
        if (asked := key(*arguments, **named)) is None:
            return real(*arguments, **named)
        if asked not in known:
            known[asked] = real(*arguments, **named)
        return known[asked]

    setattr(owner, name, remembering)


def remember_entry_points():
    """Each search for plugins reads the files of every installed package."""

    def key(**selection):
        # A test that installs a plugin adds a folder to the path, or changes one that is on it.
        changed = [(each, each.stat().st_mtime_ns) for each in map(Path, sys.path) if each.exists()]
        return *selection.items(), *changed

    _remember(plugins, "entry_points", key)
    metadata.PathDistribution.name = property(cache(metadata.Distribution.name.fget))  # each search makes new ones


def remember_botocore_models():
    """Each new client makes a method for every operation, a class for every error, and an alias for every event."""

    def of_service(_maker, model):
        return model.service_name, model.api_version

    _remember(client.ClientCreator, "_create_methods", of_service)
    methods = client.ClientCreator._create_methods
    client.ClientCreator._create_methods = lambda *arguments: dict(methods(*arguments))  # its caller adds to it
    _remember(client.ClientCreator, "_create_name_mapping", of_service)
    _remember(errorfactory.ClientExceptionsFactory, "_create_client_exceptions", of_service)
    _remember(hooks.EventAliaser, "_alias_event_name", lambda _aliaser, event: event)  # all use the built-in aliases
    _remember(hooks, "accepts_kwargs", lambda handler: handler if isinstance(handler, FunctionType) else None)

    def of_rules(ruleset_data, partition_data, excluded_params):
        return _Same(ruleset_data), _Same(partition_data), excluded_params and frozenset(excluded_params)

    _remember(regions, "EndpointProvider", of_rules)


class _Same:
    """A key that stands for one object, which need not be hashable."""

    def __init__(self, value):
        self.value = value

    def __hash__(self):
        return id(self.value)

    def __eq__(self, other):
        return self.value is other.value


def share_botocore_handlers():
    """Each new client copies its session's whole tree of event handlers. This copies only the branches that change."""

    def shared(trie):
        other = hooks._PrefixTrie()
        other._root = trie._root
        return other

    def on_a_branch_of_its_own(change):
        def changing(trie, key, *arguments, **named):
            node = trie._root = own(trie._root)
            for part in key.split("."):
                if part not in (children := node["children"]):
                    break
                node = children[part] = own(children[part])
            return change(trie, key, *arguments, **named)

        return changing

    def own(node):
        return {"chunk": node["chunk"], "children": dict(node["children"]), "values": copy(node["values"])}

    hooks._PrefixTrie.__copy__ = shared
    hooks._PrefixTrie.append_item = on_a_branch_of_its_own(hooks._PrefixTrie.append_item)
    hooks._PrefixTrie.remove_item = on_a_branch_of_its_own(hooks._PrefixTrie.remove_item)


def remember_mail_types():
    """The email package makes a class for every header, and pymap inspects a protocol for every value it writes."""

    def of_header(registry, name):
        return registry.registry.get(name.lower(), registry.default_class), registry.base_class

    def having(method):
        hook = classmethod(lambda _cls, other: hasattr(other, method))
        return ABCMeta("Having", (), {"__subclasshook__": hook})  # which keeps its answer for each type

    _remember(HeaderRegistry, "__getitem__", of_header)
    pymap.bytes.SupportsBytes, pymap.bytes.SupportsIndex = having("__bytes__"), having("__index__")
    _remember(pymap.config, "saslprep", lambda text: text)


def write_imap_responses_once():
    """pymap sends a response in many small pieces, and then builds it again for a debug log that is off."""

    async def write_response(connection, response):
        await response.async_write(whole := BytesIO())
        with suppress(ConnectionError):
            connection.writer.write(whole.getvalue())
            await connection.writer.drain()

    IMAPConnection.write_response = write_response
