"""Running Terraform or OpenTofu for one account, on a private copy of its sources."""

import json
import os
import re
import shutil
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from foreshow.adapters.kit import Blocked, Job, Ran, Wire, brief, digest
from foreshow.adapters.terraform import cloud, state
from foreshow.adapters.terraform.events import Events
from foreshow.adapters.terraform.masks import Masks
from foreshow.adapters.terraform.run import Run
from foreshow.adapters.terraform.settings import Settings

_HOSTS = ("registry.opentofu.org", "registry.terraform.io")
_SWITCHES = {"CHECKPOINT_DISABLE": "1", "TF_IN_AUTOMATION": "1", "TF_INPUT": "0", "AWS_EC2_METADATA_DISABLED": "true"}


class Program:
    def __init__(self, settings: Settings, wire: Wire) -> None:
        self.settings, self._wire, self.folder = settings, wire, settings.dir.resolve()
        if settings.work.resolve().is_relative_to(self.folder):
            remedy = "An agent edits that folder, so keep the home folder and `work` outside it."
            raise Blocked("account_changed", f"Foreshow's own files are inside `dir`. {remedy}")
        self._lent = cloud.ask(settings.aws, wire, lambda each: each.environment(False)) if settings.aws else {}
        name = digest(f"{self.folder} {settings.root_module} {settings.workspace}".encode())[-16:]
        self.runner = wire.runner(self.folder, settings.work / name, settings.aws, settings.acts_only_on_aws)

    @cached_property
    def path(self) -> Path:
        names = [os.path.expanduser(self.settings.program)] if self.settings.program else ["tofu", "terraform"]  # noqa: PTH111
        if not (found := next(filter(None, map(shutil.which, names)), None)):
            remedy = "Install OpenTofu or Terraform, and give its full path as the account's `program`."
            raise Blocked("unsupported", f"There is no program {' or '.join(names)}. {remedy}")
        return Path(found).resolve()

    @property
    def secrets(self) -> list[str]:
        own = (*self.settings.env.values(), *(self.settings.read_env or {}).values())
        return [
            *(each.get_secret_value() for each in own),
            *(v for k, v in self._lent.items() if re.search("KEY|TOKEN", k)),
        ]

    def probe(self) -> None:
        """Check that the folder is there, and that the program runs."""
        if not self.folder.is_dir():
            raise Blocked("not_found", f"There is no folder {self.folder}. Correct the account's `dir`.")
        if (
            ran := self.runner.read(
                Job([str(self.path), "version"], Path("/"), _SWITCHES, [self.path], is_online=False)
            )
        ).status:
            raise Blocked("unsupported", f"{self.path} does not run ({brief(ran.errors, 200)}). Name the real program.")

    def init(self, run: Run, masks: Masks) -> list[Path]:
        """Fetch the pinned providers and modules, and return the modules' folders."""
        pins = (f"{k}={json.dumps(v) if isinstance(v, bool) else v}" for k, v in (self.settings.backend or {}).items())
        backend = [f"-backend-config={each}" for each in pins if not each.startswith("type=")]
        ran = self._read(run, ["init", "-no-color", "-lock=false", *backend], is_init=True)
        if ran.status:
            said = brief(" ".join(masks.text(ran.errors).split()), 900)
            raise Blocked("invalid_sources", f"`{self.path.name} init` failed, and nothing was changed. {said}")
        listed = run.data / "modules" / "modules.json"
        return (
            [run.root / each["Dir"] for each in json.loads(listed.read_bytes())["Modules"]] if listed.exists() else []
        )

    def backend(self, run: Run) -> tuple[str, dict[str, Any]]:
        """Return the type and settings of the back end that `init` has chosen. The type is empty if there is none."""
        record = run.data / "terraform.tfstate"
        chosen = (record.exists() and json.loads(record.read_bytes()).get("backend")) or {}
        return chosen.get("type", ""), chosen.get("config") or {}

    def plan(self, run: Run, to: Path, arguments: Sequence[str], masks: Masks) -> bytes:
        """Make a plan file, and return its JSON. A local state is planned from a copy, so it cannot be changed."""
        given = [f"-out={to}", *arguments]
        if run.notes.state:
            (copy := to.with_suffix(".tfstate")).write_bytes(state.read_local(Path(run.notes.state)) or b"")
            given.append(f"-state={copy}")
        ran = self._read(run, ["plan", "-json", "-lock=false", *given])
        if ran.status:
            errors = Events(masks, (ran.output + ran.errors.encode()).splitlines()).errors
            raise Blocked("invalid_sources", f"`{self.path.name} plan` failed, and nothing was changed. {errors}")
        if (shown := self._read(run, ["show", "-json", str(to)])).status:
            raise Blocked("bad_plan", f"`{self.path.name} show` failed. {brief(masks.text(shown.errors), 600)}")
        return shown.output

    def applying(self, run: Run) -> Callable[[Callable[[bytes], None]], None]:
        """Get the credentials that can write. Returns a function that applies the saved plan."""
        aws, given = self.settings.aws, ["apply", "-json", "-lock-timeout=10s"]
        self._lent = cloud.ask(aws, self._wire, lambda each: each.environment(True)) if aws else {}
        given += [f"-state={run.notes.state}"] if run.notes.state else []
        writes = [_nearest(Path(run.notes.state).parent)] if run.notes.state else []
        job = self._job(
            run, [*given, str(run.plan)], {k: v.get_secret_value() for k, v in self.settings.env.items()}, writes
        )
        return lambda heard: self.runner.write(job, run.events, heard)

    def _read(self, run: Run, arguments: list[str], is_init: bool = False) -> Ran:
        given = self.settings.env if self.settings.read_env is None else self.settings.read_env
        env = {name: value.get_secret_value() for name, value in given.items()}
        return self.runner.read(self._job(run, arguments, env, [self._cache] if is_init else []))

    def _job(self, run: Run, arguments: list[str], env: dict[str, str], writes: list[Path]) -> Job:
        settings, config = self.settings, run.folder / "cli.tfrc"
        config.write_text(self._installation())
        own = {"HOME": run.folder, "TF_DATA_DIR": run.data, "TF_CLI_CONFIG_FILE": config}
        env = env | {**self._lent} | _SWITCHES | {name: str(path) for name, path in own.items()}
        env |= {"TF_WORKSPACE": settings.workspace}
        allowed = [Path(each) for each in settings.allow if each.startswith("/")]
        reads = [
            self.path,
            self._cache,
            *filter(None, [settings.plugin_dir and settings.plugin_dir.resolve()]),
            *allowed,
        ]
        is_online = bool(settings.pinned_providers or settings.modules or settings.backend or settings.allow)
        return Job([str(self.path), *arguments], run.root, env, reads, [*writes, run.folder], is_online)

    @cached_property
    def _cache(self) -> Path:
        (self.runner.work / "providers").mkdir(exist_ok=True)
        return self.runner.work / "providers"

    def _installation(self) -> str:
        """Let only pinned providers be installed. A state or a module can ask for one too."""
        pinned = sorted(self.settings.pinned_providers) or ["none/none"]
        names = json.dumps([f"{host}/{e}" if e.count("/") == 1 else e for e in pinned for host in _HOSTS])
        if self.settings.plugin_dir:
            path = json.dumps(str(self.settings.plugin_dir.resolve()))
            return f"provider_installation {{\n filesystem_mirror {{\n path = {path}\n include = {names}\n }}\n}}\n"
        cache = f"plugin_cache_dir = {json.dumps(str(self._cache))}\nplugin_cache_may_break_dependency_lock_file = true"
        return f"{cache}\nprovider_installation {{\n direct {{\n include = {names}\n }}\n}}\n"


def _nearest(folder: Path) -> Path:
    return next(each for each in (folder, *folder.parents) if each.is_dir())
