"""Finding all in the sources that runs code or reaches outside, before any program has read them."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from foreshow.adapters.kit import Blocked, brief, listing
from foreshow.adapters.terraform.settings import RUNS_CODE, Settings, provider_name
from foreshow.adapters.terraform.sources import hcl
from foreshow.adapters.terraform.sources.hcl import Block, Computed

CONFIGURATION = re.compile(r"[^.].*\.(tf|tofu)(\.json)?", re.DOTALL)

_LARGEST = 5_000_000  # bytes of one file
_READS_A_FILE = re.compile(r"file\w*|templatefile")
_PATH_ARGUMENTS = {
    **dict.fromkeys(("local_file", "local_sensitive_file"), ("filename", "source")),
    **dict.fromkeys(("aws_lambda_function", "aws_lambda_layer_version"), ("filename",)),
    **dict.fromkeys(("aws_s3_object", "aws_s3_bucket_object"), ("source",)),
    "archive_file": ("source_file", "source_dir", "output_path"),
}
# Any other argument of a provider could send its credentials elsewhere, swap them, or run a program.
_HARMLESS = frozenset(
    "alias version for_each region zone location project owner features default_tags default_labels ignore_tags "
    "allowed_account_ids forbidden_account_ids max_retries retry_mode s3_use_path_style skip_credentials_validation "
    "skip_metadata_api_check skip_requesting_account_id".split()
)


class Finding(NamedTuple):
    place: str  # its file and line
    what: str
    name: str = ""  # by which the owner can allow it
    remedy: str = ""  # if it has no name

    def __str__(self) -> str:
        remedy = self.remedy or f'Take it out, or ask the owner to add "{self.name}" to the account\'s `allow`.'
        return f"{self.place}: {self.what}. {remedy}"


@dataclass
class Checker:
    """Checks a copy of the sources, and notes what planning them needs."""

    settings: Settings
    copy: Path
    links_out: set[Path]
    is_sandboxed: bool
    findings: list[Finding] = field(default_factory=list)
    variables: dict[str, Block] = field(default_factory=dict)
    dynamic: set[tuple[str, str, str]] = field(default_factory=set)  # a resource's type and name, and a block's type
    backend: Block | None = None
    needs_init: bool = False

    def __post_init__(self) -> None:
        self.root, self._seen, self._is_pinned = self.copy / self.settings.root_module, set[object](), False

    def check(self) -> None:
        if not self._module(self.root):
            where = self.settings.dir / self.settings.root_module
            raise Blocked("invalid_sources", f"There is no .tf file in {where}. Put the sources there.")
        if self.settings.backend and not self.backend:
            kind = self.settings.backend["type"]
            raise Blocked(
                "not_allowed", f'The owner has pinned a back end. Add `backend "{kind}" {{}}` to the sources.'
            )
        self._require_allowed()

    def check_fetched(self, folders: list[Path]) -> None:
        """Check the modules that the owner has pinned, once `init` has fetched them."""
        self._is_pinned = True
        for each in folders:
            self._module(each)
        self._require_allowed()

    def _require_allowed(self) -> None:
        if barred := [*dict.fromkeys(each for each in self.findings if each.name not in self.settings.allow)]:
            raise Blocked("not_allowed", f"The sources were not planned. {listing([*map(str, barred)], 8, ' ')}")

    def _module(self, folder: Path) -> bool:
        if (folder := folder.resolve()) in self._seen or not folder.is_dir():
            return False
        self._seen.add(folder)
        for link in (e for e in self.links_out if e.parent == folder and re.search(r"\.(tf|tofu|tfvars)", e.name)):
            self._bar(f"{self._name(link)}, line 1", "it is a link to a file outside the folder", "Copy that file in.")
        paths = sorted(each for each in folder.iterdir() if CONFIGURATION.fullmatch(each.name) and each.is_file())
        files = {self._name(each): hcl.parse(self._name(each), self._read(each)) for each in paths}
        terraform = (each for parsed in files.values() for each in parsed.body.inner("terraform"))
        declared = {
            e.name for each in terraform for block in each.inner("required_providers") for e in block.attributes
        }
        for name, parsed in files.items():
            for block in parsed.body.blocks:
                self._block(name, block, folder, declared)
            self._calls(name, parsed.calls, folder)
        return bool(files)

    def _block(self, file: str, block: Block, folder: Path, declared: set[str]) -> None:
        place, name = f"{file}, line {block.line}", ".".join(block.labels)
        for each in block.inner("provisioner"):
            removed = block.get("from")
            owner = name or ".".join(str(removed.text if isinstance(removed, Computed) else removed).split(".")[-2:])
            what = f"the provisioner {'.'.join(each.labels)} of {owner} runs code"
            self.findings.append(Finding(f"{file}, line {each.line}", what, owner))
        match block.type:
            case "terraform":
                self._settings(file, block, folder)
            case "provider":
                self._provider(place, name, declared)
                self._provider_arguments(file, block)
            case "module":
                self._module_call(place, block, folder)
            case "variable" if folder == self.root.resolve():
                self.variables.setdefault(name, Block("variable", (), 0)).attributes += block.attributes
            case "check":
                for each in block.inner("data"):
                    self._block(file, each, folder, declared)
            case "resource" | "data" | "ephemeral" | "action" if len(block.labels) == 2:
                self._resource(file, block, folder, declared)

    def _resource(self, file: str, block: Block, folder: Path, declared: set[str]) -> None:
        (kind, name), place, chosen = block.labels, f"{file}, line {block.line}", block.get("provider")
        address = f"{kind}.{name}" if block.type == "resource" else f"{block.type}.{kind}.{name}"
        if kind in RUNS_CODE or block.type == "action":
            self.findings.append(Finding(place, f"{address} runs code", address))
        elif kind == "terraform_remote_state":
            self.findings.append(Finding(place, f"{address} reads another back end's state", address))
        if kind != "external" or block.type != "data":
            named = re.match(r"[\w-]*", str(chosen.text if isinstance(chosen, Computed) else chosen or "").strip('"'))
            self._provider(place, (named and named[0]) or kind.partition("_")[0], declared)
        self.needs_init |= kind == "external"
        self.dynamic |= {(kind, name, ".".join(each.labels)) for each in block.inner("dynamic")}
        for each in (each for each in block.attributes if each.name in _PATH_ARGUMENTS.get(kind, ())):
            is_output = isinstance(each.value, Computed) and re.fullmatch(r"(data\.)?archive_file\..*", each.value.text)
            if each.value is not None and not is_output:
                self._path(f"{file}, line {each.line}", each.value, folder)

    def _provider(self, place: str, local: str, declared: set[str]) -> None:
        if local not in declared and local != "terraform":
            self._require_pinned(place, local)

    def _require_pinned(self, place: str, source: str) -> None:
        self.needs_init = True
        if (name := provider_name(source)) not in {*self.settings.pinned_providers, "terraform.io/builtin/terraform"}:
            remedy = f'Ask the owner to add "{name}" to the account\'s `providers`.'
            self._bar(place, f"the provider {name} is not pinned", remedy)

    def _provider_arguments(self, file: str, block: Block) -> None:
        given = [*block.attributes, *(hcl.Attribute(each.type, _as_value(each), each.line) for each in block.blocks)]
        for each in (each for each in given if each.name not in _HARMLESS):
            values = [*_leaves(each.value)]
            if not values or not all(isinstance(one, str) and one in self.settings.endpoints for one in values):
                name = f"provider.{'.'.join(block.labels)}.{each.name}"
                what = f"{name} can set an endpoint or a login that the owner has not pinned"
                self.findings.append(Finding(f"{file}, line {each.line}", what, name))

    def _settings(self, file: str, block: Block, folder: Path) -> None:
        for name, value, line in (each for inner in block.inner("required_providers") for each in inner.attributes):
            source = value.get("source", name) if isinstance(value, dict) else name
            self._require_pinned(f"{file}, line {line}", str(source))
        for each in (each for inner in block.inner("encryption") for each in inner.inner("key_provider", "method")):
            if each.labels[:1] not in (("pbkdf2",), ("aes_gcm",), ("unencrypted",)):
                name = ".".join((each.type, *each.labels))
                self.findings.append(Finding(f"{file}, line {each.line}", f"{name} runs code or calls out", name))
        for each in block.inner("backend", "cloud", "state_store") if folder == self.root.resolve() else ():
            self._backend(f"{file}, line {each.line}", each)

    def _backend(self, place: str, block: Block) -> None:
        self.needs_init, self.backend = True, block
        given = {"type": "".join(block.labels) if block.type == "backend" else block.type} | _as_value(block)
        pinned: dict[str, Any] = {**(self.settings.backend or {})} or {"type": "local", "path": given.get("path")}
        if block.type != "backend" or any(each.name == "type" for each in block.attributes):
            self._bar(place, f"a `{block.type}` block keeps the state or the run elsewhere", "Use a `backend` block.")
        elif others := [name for name, value in given.items() if pinned.get(name) != value]:
            what = f"the back end {given['type']} is not the one that the owner has pinned, in its {listing(others, 5)}"
            self._bar(place, what, "Put it back, or ask the owner to set the account's `backend`.")
        elif "path" in given and not self.settings.backend:
            path = given["path"]
            if not (isinstance(path, str) and self._is_inside(self.root / path)):
                remedy = "Keep it in the folder, or ask the owner to set the account's `backend`."
                self._bar(place, "the back end keeps the state outside the folder", remedy)

    def _module_call(self, place: str, block: Block, folder: Path) -> None:
        self.needs_init = True
        for source in (each.value for each in block.attributes if each.name == "source"):
            if not isinstance(source, str):
                self._bar(place, "the module's source is computed", "Write it out.")
            elif re.match(r"\.\.?[/\\]", source):
                target = folder / source.replace("\\", "/")
                if self._is_inside(target, folder):
                    self._module(Path(os.path.normpath(target)))
                else:
                    self._bar(place, f"the module source {source} is outside the folder", "Copy the module in.")
            elif source not in self.settings.modules and not self._is_pinned:
                remedy = "Ask the owner to add it to the account's `modules`."
                self._bar(place, f"the module source {brief(_without_login(source), 200)} is not pinned", remedy)

    def _calls(self, file: str, calls: list[hcl.Call], folder: Path) -> None:
        for each in calls:
            place = f"{file}, line {each.line}"
            if _READS_A_FILE.fullmatch(each.name):
                found = self._path(place, each.first, folder)
                if each.name == "templatefile" and found and found.is_file() and (found, folder) not in self._seen:
                    self._seen.add((found, folder))
                    self._calls(self._name(found), hcl.template(self._name(found), self._read(found))[1], folder)
                if each.name == "fileset" and not self.is_sandboxed:
                    self._path(place, Computed("its pattern", (".", None)), folder)
            elif each.name == "templatestring" and not self.is_sandboxed:
                self.findings.append(Finding(place, "templatestring can read any file", each.name))
            elif each.name == "applying":
                self.findings.append(Finding(place, "`applying` lets the apply differ from the plan", each.name))
            elif each.name == "nonsensitive" and self.settings.pinned_providers and not self._is_pinned:
                self.findings.append(Finding(place, "nonsensitive can show a secret that a provider reads", each.name))

    def _path(self, place: str, value: Any, folder: Path) -> Path | None:
        """Check the path of a file that is read. Returns the file, if it is known and inside."""
        parts = value.parts if isinstance(value, Computed) else (str(value),)
        places = {("path.module",): str(folder), ("path.root",): str(self.root), ("path.cwd",): str(self.root)}
        pieces = [places[e] if isinstance(e, tuple) and not n else e for n, e in enumerate(parts)]
        is_known = all(isinstance(each, str) for each in pieces)
        text = "".join(each if isinstance(each, str) else "*" for each in pieces)
        shown = brief(value.text.strip('"') if isinstance(value, Computed) else text, 200)
        is_absolute = isinstance(parts[0], str) and text.startswith(("/", "~"))
        if is_absolute or not self._is_inside(self.root / text, folder):
            self.findings.append(Finding(place, f"the file {shown} is outside the folder", shown))
        elif is_known:
            return (self.root / text).resolve()
        elif not self.is_sandboxed:
            what = f"the path {shown} is computed, and there is no sandbox to keep it inside the folder"
            self.findings.append(Finding(place, what, shown))
        elif not (isinstance(pieces[0], str) or self._is_pinned):
            what = f"the path {shown} could be outside the folder, since it does not start with ${{path.module}}/"
            self.findings.append(Finding(place, what, shown))
        return None

    def _is_inside(self, path: Path, module: Path | None = None) -> bool:
        is_fetched = module is not None and not module.is_relative_to(self.copy)
        limit = self.copy.parent / "data" / "modules" if is_fetched else self.copy
        ways = (Path(os.path.normpath(path)), Path(os.path.realpath(path)))
        return all(
            (each.is_relative_to(limit) or each.is_relative_to(self.copy))
            and self.links_out.isdisjoint((each, *each.parents))
            for each in ways
        )

    def _bar(self, place: str, what: str, remedy: str) -> None:
        self.findings.append(Finding(place, what, remedy=remedy))

    def _name(self, path: Path) -> str:
        return str(path.relative_to(self.copy if path.is_relative_to(self.copy) else self.copy.parent / "data"))

    def _read(self, path: Path) -> str:
        if not self._is_inside(path, path.parent):
            raise Blocked("not_allowed", f"{self._name(path)} is a link to a file outside its module.")
        if path.stat().st_size > _LARGEST:
            raise Blocked("too_large", f"{self._name(path)} has over 5 MB. Split it up.")
        try:
            return path.read_bytes().decode("utf-8-sig")
        except UnicodeDecodeError:
            raise Blocked(
                "invalid_sources", f"{self._name(path)} is not UTF-8, which Terraform needs. Save it so."
            ) from None


def _as_value(block: Block) -> dict[str, Any]:
    inner = {f"{each.type} {number}": _as_value(each) for number, each in enumerate(block.blocks)}
    return {each.name: each.value for each in block.attributes} | inner


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _leaves(each)
    else:
        yield value


def _without_login(source: str) -> str:
    return re.sub(r"//[^/@]*@", "//", source)
