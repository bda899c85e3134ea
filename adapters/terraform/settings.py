"""A Terraform account's settings: where its sources are, and what the owner lets them use."""

import re
from pathlib import Path, PurePosixPath
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool, StrictInt

from foreshow.adapters.kit import HomeFolder, Model, Secret, Text

AWS = "hashicorp/aws"
RUNS_CODE = ("external", "aws_lambda_invocation")  # types of resource and data source


def provider_name(source: str) -> str:
    """Spell a provider's source as `namespace/type`, with its host only if that is not a public registry."""
    name = re.sub(r"^registry\.(terraform\.io|opentofu\.org)/", "", source.strip().lower())
    return name if "/" in name else f"hashicorp/{name}"


def _provider(source: str) -> str:
    if not re.fullmatch(r"([\w.:-]+/)?[\w-]+/[\w-]+", name := provider_name(source)):
        raise ValueError('should be a provider\'s source with no version, such as "hashicorp/random"')
    return name


def _inner(path: str) -> str:
    if PurePosixPath(path).is_absolute() or ".." in PurePosixPath(path).parts:
        raise ValueError('should be a folder inside `dir`, such as "envs/prod"')
    return str(PurePosixPath(path))


def _backend(table: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(table.get("type"), str):
        raise ValueError('needs its type, as in { type = "s3", bucket = "state", key = "prod", region = "us-east-1" }')
    return table


def _workspace(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise ValueError("should be a workspace's name")
    return name


_listed = BeforeValidator(lambda given: [given] if isinstance(given, str) else given)
_Environment = dict[Annotated[str, Field(pattern=r"^[A-Za-z_]\w*$")], Secret]


class Settings(Model):
    dir: HomeFolder
    root_module: Annotated[Text, AfterValidator(_inner)] = "."
    workspace: Annotated[Text, AfterValidator(_workspace)] = "default"
    program: Text | None = None
    aws: Text | None = None
    providers: Annotated[tuple[Annotated[str, AfterValidator(_provider)], ...], _listed] = ()
    plugin_dir: HomeFolder | None = None
    modules: Annotated[tuple[Text, ...], _listed] = ()
    endpoints: Annotated[tuple[Text, ...], _listed] = ()
    backend: Annotated[dict[str, StrictBool | StrictInt | str], AfterValidator(_backend)] | None = None
    allow: Annotated[tuple[Text, ...], _listed] = ()
    env: _Environment = {}
    read_env: _Environment | None = None
    work: HomeFolder = Field(Path("terraform"), validate_default=True)

    @property
    def pinned_providers(self) -> set[str]:
        is_external = any(each.startswith("data.external.") for each in self.allow)
        return {*self.providers, *([AWS] if self.aws else []), *(["hashicorp/external"] if is_external else [])}

    @property
    def acts_only_on_aws(self) -> bool:
        """Whether nothing in these settings lets an apply reach beyond the endpoint of the account in `aws`."""
        others = {*self.providers} - {AWS} or self.allow or self.endpoints or self.env
        return not others and (self.backend or {}).get("type") in (None, "local", "s3")
