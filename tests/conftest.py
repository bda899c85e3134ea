import gc
import json
import os
import runpy
import secrets
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

import pytest
from aiohttp import web_app
from hypothesis import settings

from foreshow.adapters.kit.plugins import Plugins
from foreshow.adapters.kit.wire import http
from foreshow.demo.google import GoogleServer
from foreshow.demo.mail_servers import Servers
from foreshow.demo.microsoft import GraphServer
from tests.support import csdl, program, shortcuts
from tests.support import dovecot as dovecot_server
from tests.support import myworld as myworld_server
from tests.support.daemon import Daemon
from tests.support.mail import OWNER, ImapRelay, Mailbox, Smtp
from tests.support.postgres import postgres_server
from tests.support.receiver import receiving

GUARD = Path(__file__).parent / "support" / "guard"
runpy.run_path(GUARD / "sitecustomize.py")
for name in [name for name in os.environ if name.startswith(("FORESHOW_", "AWS_", "GOOGLE_"))]:
    del os.environ[name]
os.environ.update(
    PYTHONPATH=str(GUARD),
    AWS_EC2_METADATA_DISABLED="true",
    PYTHON_KEYRING_BACKEND="keyring.backends.fail.Keyring",
    MAIL_PASSWORD=dovecot_server.PASSWORD,
)
shortcuts.keep_temporary_files_in_memory()
shortcuts.remember_entry_points()
shortcuts.remember_botocore_models()
shortcuts.share_botocore_handlers()
shortcuts.remember_mail_types()
shortcuts.write_imap_responses_once()

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=150)
settings.load_profile("seeded")

FIRST_SERVERS = {
    ("imap_server", "dovecot"): "pymap",
    ("imap_server", "gmail-imap"): "pymap",
    ("side", "xandikos"): "radicale",
}


def _is_wanted(item):
    """Of the shared suites, only the behaviour tests run on Outlook, unless TEST_OUTLOOK asks for all."""
    params = item.callspec.params if hasattr(item, "callspec") else {}
    is_outlook = params.get("imap_server") == "outlook" or params.get("side") == "outlook_side"
    return not is_outlook or item.path.name == "test_behaviour.py" or os.environ.get("TEST_OUTLOOK") == "all"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Marks a run on a second server as slow, provided that the same test also runs on the first."""
    items[:] = filter(_is_wanted, items)
    servers = defaultdict(list)
    for item in items:
        for fixture in {fixture for fixture, _ in FIRST_SERVERS}:
            if hasattr(item, "callspec") and fixture in item.callspec.params:
                servers[item.parent, item.originalname, fixture].append((item, item.callspec.params[fixture]))
    for (*_, fixture), runs in servers.items():
        used = {server for _, server in runs}
        for item, server in runs:
            if FIRST_SERVERS.get((fixture, server)) in used:
                item.add_marker(pytest.mark.slow)


def pytest_collection_finish():
    gc.freeze()  # or each collection walks all that was imported
    gc.set_threshold(50_000, 100)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol():
    """Frees each test's daemon, which aiohttp's cache would keep. They add up to a gigabyte and to long collections."""
    result = yield
    web_app._cached_build_middleware.cache_clear()
    gc.collect(1)
    return result


@pytest.fixture(autouse=True)
def no_real_home(monkeypatch, tmp_path):
    monkeypatch.setenv("FORESHOW_HOME", str(tmp_path / "default-home"))


@pytest.fixture
def outside_dev(monkeypatch):
    """Moves temporary files to /tmp for the workspace's sandbox, which has its own /dev. Yields a folder there."""
    monkeypatch.setenv("TMPDIR", "/tmp")
    monkeypatch.setattr(tempfile, "tempdir", "/tmp")
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@pytest.fixture
def servers():
    with Servers() as running:
        yield running


@pytest.fixture
def smtp(servers):
    postbox = Smtp()
    postbox.port = servers.smtp(postbox)
    yield postbox
    postbox.release.set()


@pytest.fixture(scope="session")
def dovecot():
    with dovecot_server.dovecot(program("dovecot")) as server:
        yield server


@pytest.fixture
def imap_server():
    """A module that tests IMAP itself overrides this with both servers."""
    return "pymap"


@pytest.fixture
def mailbox(request, servers, imap_server):
    username, password = "alex" + secrets.token_hex(4), dovecot_server.PASSWORD
    port = request.getfixturevalue("dovecot").port if imap_server == "dovecot" else servers.imap(username, password)
    box = Mailbox(port, username, password)
    yield box
    box.client.shutdown()


@pytest.fixture
def relay(servers, mailbox):
    return ImapRelay(servers, mailbox.port)


@pytest.fixture(scope="session")
def postgres():
    with postgres_server() as server:
        yield server


@pytest.fixture
def store():
    """A module that tests what is stored overrides this with both databases."""
    return os.environ.get("TEST_STORE", "sqlite")


@pytest.fixture
def configure(tmp_path, store, request):
    """Writes the config, and gives the daemon for it, not yet started."""
    daemon = Daemon(tmp_path, request.getfixturevalue("postgres").new_database() if store == "postgres" else None)

    def write(top='own_domains = ["acme.example"]', **accounts):
        tables = [
            f"[accounts.{name}]\n"
            + "".join(
                f"{key} = {value if str(value).startswith('{ ') else json.dumps(value)}\n"
                for key, value in table.items()
                if value is not None
            )
            for name, table in accounts.items()
        ]
        (tmp_path / "foreshow.toml").write_text("\n".join([daemon.top + top, *tables]))
        return daemon

    write.daemon = daemon
    with ExitStack() as stack:
        stack.callback(daemon.stop)
        yield write


@pytest.fixture
def account(smtp, mailbox, relay):
    return {
        "adapter": "mail",
        "address": OWNER,
        "smtp": f"smtp://127.0.0.1:{smtp.port}",
        "imap": f"imap://127.0.0.1:{relay.port}",
        "username": mailbox.username,
        "password": '{ env = "MAIL_PASSWORD" }',
    }


@pytest.fixture
def daemon(configure, account):
    return configure(mail=account).start()


@pytest.fixture
def with_adapter(configure, smtp, monkeypatch):
    """Starts a daemon whose account `notes` runs the given action."""

    def start(action):
        monkeypatch.setattr(Plugins, "adapter", lambda _self, _name: action.adapter())
        return configure(notes={"adapter": "notes", "smtp": f"smtp://127.0.0.1:{smtp.port}"}).start()

    return start


@pytest.fixture
def receiver():
    with receiving() as server:
        yield server


@pytest.fixture
def google():
    with GoogleServer() as server:
        server.quota.limit = 10**9  # a test of the quota lowers it
        yield server
    assert server.violations == []


@pytest.fixture
def google_account(google, monkeypatch):
    monkeypatch.setenv("OAUTH_SECRET", google.client_secret)
    monkeypatch.setenv("OAUTH_TOKEN", google.grant())
    for pauses in ("PAUSES_WHEN_THROTTLED", "PAUSES_AFTER_ERRORS"):
        monkeypatch.setattr(http, pauses, [0.01] * len(getattr(http, pauses)))
    secret = {"client_secret": '{ env = "OAUTH_SECRET" }', "refresh_token": '{ env = "OAUTH_TOKEN" }'}
    server = {"endpoint_url": google.url, "client_id": google.client_id, "gmail_quota": google.quota.limit}
    return {"adapter": "google", **server, **secret}


@pytest.fixture
def graph(request):
    with GraphServer(**getattr(request, "param", {})) as server:
        if csdl.IS_HERE:
            server.check = csdl.faults
        yield server
    assert server.violations == []


@pytest.fixture
def microsoft_account(graph, monkeypatch):
    monkeypatch.setenv("GRAPH_TOKEN", graph.login.grant())
    for pauses in ("PAUSES_WHEN_THROTTLED", "PAUSES_AFTER_ERRORS"):
        monkeypatch.setattr(http, pauses, [0.01] * len(getattr(http, pauses)))
    server = {"endpoint_url": graph.url, "client_id": graph.login.client_id}
    return {"adapter": "microsoft", **server, "refresh_token": '{ env = "GRAPH_TOKEN" }'}


@pytest.fixture(scope="session")
def myworld(tmp_path_factory):
    with myworld_server.running(tmp_path_factory.mktemp("myworld")) as url:
        yield url
