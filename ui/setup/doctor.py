"""Check a set-up, and say how well its credentials are protected.

This signs in to each account, but changes nothing.
"""

import getpass
import os
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Literal

from foreshow.adapters.kit.plugins import Plugins
from foreshow.contracts.base.errors import Refusal
from foreshow.contracts.base.text import counted, listing
from foreshow.contracts.plan.modes import Contact
from foreshow.contracts.policy import file as policy_file
from foreshow.daemon import config
from foreshow.daemon.config import Config
from foreshow.daemon.host.calls import Failure, probe
from foreshow.daemon.settings.files import read_text
from foreshow.daemon.settings.home import Home
from foreshow.daemon.settings.listen import is_loopback
from foreshow.daemon.store import soundness
from foreshow.ui.setup import home_store, phone
from foreshow.ui.setup.mcp import clients
from foreshow.ui.wording import review

Level = Literal["ok", "warning", "failed"]
_KEPT = {"env": "the environment variable", "file": "the file", "keyring": "the keyring, as"}


@dataclass(frozen=True)
class Finding:
    subject: str
    level: Level
    says: list[str]
    endpoints: Mapping[str, Any] | None = None


def examine(home: Home) -> Iterator[Finding]:
    try:
        data = config.tables(home.config)
        accounts = data.get("accounts", {})
        # Each account is checked alone below. Here only their names are needed, which [sso] can refer to.
        named = {"accounts": {name: {"adapter": ""} for name in accounts}}
        whole = config.checked_tables(data | named, home.config, config.offering_nothing)
        whole.reach.tls()
    except Refusal as error:
        yield Finding("Config", "failed", str(error).splitlines())
        return
    whose = "from the config" if "timezone" in data else "this machine's. To choose another, set `timezone`"
    yield Finding(
        "Time zone", "ok", [f"A time that names no zone is read in {whole.accounts.owner.timezone}, {whose}."]
    )
    if not accounts:
        yield Finding("Accounts", "warning", [f"There are none in {home.config}. Add one with `foreshow connect`."])
    zone = whole.accounts.owner.timezone.key
    with ThreadPoolExecutor(8) as pool:
        yield from pool.map(lambda name: _account(home, name, accounts[name], zone), accounts)
    is_strict = whole.require_passkey
    if whole.policy.exists():
        try:
            known = config.adapters({"accounts": accounts}, home.path, Plugins().adapter)
            policy = policy_file.parse(read_text(whole.policy), known, bool(whole.sso)).policy
            is_strict |= policy.require_passkey
            idle = [each.message for each, _ in policy_file.unmatched(policy, known)]
            yield Finding("Policy", "warning" if idle else "ok", [f"{whole.policy} is sound.", *idle])
        except Refusal as error:
            yield Finding("Policy", "failed", [f"{whole.policy}:", *str(error).splitlines()])
    if url := whole.reach.public_url:
        problem = phone.unreachable(url)
        said = f"{url} does not lead to the daemon ({problem})." if problem else f"{url} leads to the daemon."
        yield Finding("Public address", "warning" if problem else "ok", [said])
    yield from _other_servers()
    yield _notifications(whole)
    yield from _boundary(home, is_strict)


def reached(contacts: Mapping[str, Contact]) -> list[str]:
    return [
        f"Reached {endpoint}{f' as {who}' if (who := each.principal or each.account) else ''}. "
        f"Its mode is {each.mode}: {review.MODES[each.mode]}."
        for endpoint, each in contacts.items()
    ] or ["Its adapter has no way to try the login."]


def _account(home: Home, name: str, table: dict[str, Any], zone: str) -> Finding:
    subject = f"Account {name}"
    try:
        accounts = config.checked_tables(
            {"timezone": zone, "accounts": {name: table}}, home.config, Plugins().adapter
        ).accounts
        contacts = probe(account := accounts.by_name[name], accounts.owner)
    except (Refusal, Failure) as error:
        return Finding(subject, "failed", str(error).splitlines())
    actions = listing(sorted(name for name, each in account.actions.items() if not each.only_to_undo), 20)
    says = [*reached(contacts), f"It can {'only preview' if account.preview_only else 'do'}: {actions}."]
    says += [
        f"Its {key} is in {_KEPT[source]} {place}."
        for key, value in table.items()
        if isinstance(value, dict)
        for source, place in value.items()
        if source in _KEPT
    ]
    endpoints = {endpoint: each.model_dump(mode="json") for endpoint, each in contacts.items()}
    is_well = bool(contacts)
    if account.adapter.name == "mcp":
        from foreshow.ui.setup.mcp import tools

        about, needs_care = tools.health(home, account)
        says, is_well = [*says, *about], not needs_care
    return Finding(subject, "ok" if is_well else "warning", says, endpoints)


def _other_servers() -> Iterator[Finding]:
    """Name the MCP servers that an assistant on this machine still reaches without the gate."""
    for client, path in clients.present():
        try:
            names = [each.name for each in clients.ClientConfig(client, path).entries() if not each.is_foreshow]
        except Refusal as error:
            yield Finding(f"Assistant {client}", "warning", [str(error)])
            continue
        option = "" if path == clients.default_path(client) else f" --file {path}"
        says = [
            f"These servers in {path} go round the gate: {listing(names, 30)}.",
            f"To move them behind it: foreshow mcp adopt {client}{option}",
        ]
        yield Finding(
            f"Assistant {client}",
            "warning" if names else "ok",
            says if names else [f"No server in {path} goes round the gate."],
        )


def _notifications(whole: Config) -> Finding:
    url, names = whole.reach.public_url, listing([*whole.channels], 10)
    if not whole.channels:
        return Finding("Notifications", "ok", ["There are none. `foreshow connect phone` sets them up."])
    if url is None or is_loopback(url):
        problem = f"Those through {names} would carry a loopback link, which opens only on this machine."
        return Finding("Notifications", "warning", [problem, "Set `public_url`, with `foreshow connect phone`."])
    return Finding("Notifications", "ok", [f"They go through {names}, with links to {url}."])


def _boundary(home: Home, is_strict: bool) -> Iterator[Finding]:
    """Check the database, the home folder's permissions and the passkeys.

    The agent's OS user cannot be seen from here, so no set-up is reported as completely safe.
    """
    try:
        with config.database(home) as database:
            soundness.require(database, thoroughly=True)
        with home_store.passkeys(home) as passkeys:
            enrolled = [each for each in passkeys.every() if not (each.revoked_at or each.rests_on)]
    except Refusal as error:
        yield Finding("Database", "failed", [str(error)])
        return
    yield Finding("Database", "ok", [f"{database.engine.name} is sound, and its log belongs to this key."])
    if os.name == "posix" and home.path.stat().st_mode & 0o077:
        yield Finding("Home folder", "warning", [f"Other users can look into it. Run: chmod 700 {home.path}"])
    invite = "Enrol one with `foreshow passkey invite NAME`."
    if not is_strict:
        remedy = f"{'' if enrolled else invite} Set `require_passkey = true`.".strip()
        yield Finding("Approving", "warning", ["A token can approve, so an agent that can read one can too.", remedy])
    elif enrolled:
        yield Finding(
            "Approving", "ok", [f"Only a passkey can approve; {counted(len(enrolled), 'is', 'are')} enrolled."]
        )
    else:
        yield Finding("Approving", "failed", ["Only a passkey can approve, and there is none.", invite])
    user = home.path.owner() if os.name == "posix" else getpass.getuser()
    yield Finding(
        "Boundary",
        "warning",
        [
            f"An agent that runs as the daemon's own OS user ({user}), or as root, can read its",
            "credentials and act without it, or make itself an approver. Then Foreshow only stops",
            "accidents. The boundary is real if passkeys are required and the agent runs as another",
            "user or in a sandbox, with no sudo, no Docker socket and no credentials of its own.",
            "Which user your agent runs as cannot be seen from here.",
        ],
    )
