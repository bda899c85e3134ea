"""The config's tables for OpenID Connect: `[sso]` for people, and `[[ci]]` for jobs."""

import re
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import AfterValidator, Field

from foreshow.adapters.kit import MissingExtra, Secret, Text
from foreshow.contracts.base.model import Model
from foreshow.contracts.policy.model import Names
from foreshow.daemon.settings.listen import is_loopback

if TYPE_CHECKING:
    from foreshow.daemon.identity.openid import Provider

_providers: dict[str, "Provider"] = {}

# Anyone can have a job with these claims, or with a value whose first part is left open.
_ANYONES = {"iss", "aud", "ref", "ref_type", "ref_path", "ref_protected", "base_ref", "head_ref", "workflow"}
_ANYONES |= {"environment", "environment_protected", "deployment_tier", "event_name", "pipeline_source"}
_ANYONES |= {"runner_environment", "repository_visibility", "project_visibility"}
_ANY_OWNER = re.compile(r"(repo:|project_path:)?\*+($|[/:])|$")


def _issuer(url: str) -> str:
    if not (url.startswith("https://") or (url.startswith("http://") and is_loopback(url))):
        raise ValueError("should be the provider's https address, such as https://acme.okta.com")
    if not all(map(find_spec, ("authlib", "joserfc", "requests"))):
        raise ValueError(str(MissingExtra("sso")))
    return url


def _narrow(claims: dict[str, str]) -> dict[str, str]:
    if all(name in _ANYONES or _ANY_OWNER.match(value) for name, value in claims.items()):
        raise ValueError(
            'would let in the jobs of strangers on that platform. Name yours, as in { repository = "acme/infra" }'
        )
    return claims


class _Issued(Model):
    issuer: Annotated[Text, AfterValidator(_issuer)]

    @property
    def provider(self) -> "Provider":
        from foreshow.daemon.identity.openid import Provider

        return _providers.setdefault(self.issuer, Provider(self.issuer))


class Admission(Model):
    groups: Annotated[Names, Field(min_length=1)]  # `*` is everyone whom the provider signs in
    role: Literal["approver", "viewer"]
    accounts: Annotated[tuple[Text, ...], Field(min_length=1)] | None = None


class Sso(_Issued):
    client_id: Text
    client_secret: Secret | None = None
    name_claim: Text = "email"
    groups_claim: Text = "groups"
    names: dict[str, Text] = {}
    roles: Annotated[tuple[Admission, ...], Field(min_length=1)]


class Job(_Issued):
    agent: Text
    owner: Text | None = None
    audience: Text
    claims: Annotated[dict[str, str], AfterValidator(_narrow)]
