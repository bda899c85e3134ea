"""How to reach one AWS account. Its boto3 clients are slow to make, so they outlive any one wire."""

import re
import threading
from collections import deque
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import botocore.exceptions
from botocore.config import Config
from botocore.configprovider import ConfiguredEndpointProvider
from botocore.credentials import AssumeRoleCredentialFetcher, Credentials, DeferredRefreshableCredentials

from foreshow.adapters.aws.channel import transport
from foreshow.adapters.aws.channel.logins import Login
from foreshow.adapters.aws.channel.quotas import MANNER, Pacing, forgo_retry

_MOST_PASSING = 80  # clients that the index has made for other regions. It would otherwise keep a thousand


@dataclass(frozen=True)
class Identity:
    account: str
    principal: str

    @classmethod
    def of(cls, answer: dict[str, Any]) -> "Identity":
        # A role's session has a new name each time that it is assumed.
        role = re.sub(r":sts::(\d+):assumed-role/([^/]+)/.*", r":iam::\1:role/\2", answer["Arn"])
        return cls(answer["Account"], role)


class Cloud:
    def __init__(
        self,
        region: str,
        endpoint_url: str | None,
        writer: Login,
        reader: Login,
        timeout: float,
        allowed_reads: Collection[str] = (),
    ) -> None:
        """`allowed_reads` are the operations that may be read though they give secrets."""
        self.allowed_reads = allowed_reads
        self.region, self.writer, self.reader, self.timeout = region, writer, reader, timeout
        self._endpoint_url = endpoint_url
        self._direct = bool(re.fullmatch(r"localhost|127\.[\d.]+|::1", urlsplit(endpoint_url or "").hostname or ""))
        self._lock, self._pacing = threading.RLock(), Pacing(timeout)
        self._key_ids: set[str] = set()
        self._sessions: dict[Login, Any] = {}
        self._clients: dict[tuple[Login, bool, str, str], Any] = {}
        self._passing = deque[tuple[Login, bool, str, str]]()

    def client(self, login: Login, service: str, region: str, writing: bool = False) -> Any:
        with self._lock:
            key = (login, writing, service, region)
            if key not in self._clients:
                self._clients[key] = self._new_client(self._session(login), service, region, writing)
                if MANNER.get() != "needed" and region != self.region:
                    self._passing.append(key)
                if len(self._passing) > _MOST_PASSING:
                    self._clients.pop(self._passing.popleft(), None)
            return self._clients[key]

    def route(self, service: str, region: str) -> transport.Route:
        with self._lock:
            session = self._session(self.writer)
            url = self.client(self.writer, service, region).meta.endpoint_url
            official = not self._is_overridden(session, service)
            return transport.Route(url, official, session.get_config_variable("ca_bundle"), self.timeout, self._direct)

    def credentials(self, login: Login) -> Any:
        with self._lock:
            return (self._session(login).get_credentials() or _no_credentials()).get_frozen_credentials()

    def key_ids(self) -> frozenset[str]:
        """Return the ids of the long-term access keys that it has signed in with."""
        with self._lock:
            return frozenset(self._key_ids)

    def has_signed_in(self, login: Login) -> bool:
        return login in self._sessions

    def forget(self) -> None:
        """Look for credentials afresh: a profile's may have been renewed."""
        with self._lock:
            self._sessions.clear()
            self._clients.clear()

    def _session(self, login: Login) -> Any:
        if login not in self._sessions:
            session = source = login.session(self.region)
            if login.role_arn:
                source = login.session(self.region)
                fetcher = AssumeRoleCredentialFetcher(
                    lambda service, **_: self._new_client(source, service, self.region, False),
                    source.get_credentials() or _no_credentials(),
                    login.role_arn,
                    extra_args={"RoleSessionName": "foreshow"},
                )
                # botocore has no public way to give a session credentials that renew themselves.
                session._credentials = DeferredRefreshableCredentials(fetcher.fetch_credentials, "assume-role")
            if type(signing := source.get_credentials()) is Credentials:
                self._key_ids.add(signing.access_key)
            self._sessions[login] = session
        return self._sessions[login]

    def _new_client(self, session: Any, service: str, region: str, writing: bool) -> Any:
        overridden = self._is_overridden(session, service)
        config = Config(
            # `max_attempts=1` would send twice.
            retries={"mode": "standard", "total_max_attempts": 1 if writing else 3},
            connect_timeout=min(self.timeout, 10),
            read_timeout=self.timeout,
            max_pool_connections=32,
            proxies={} if self._direct else None,
            parameter_validation=writing,
            request_checksum_calculation="when_required",
            s3={"addressing_style": "path"} if overridden else None,
            defaults_mode="legacy",  # "auto" asks the instance metadata service
        )
        client = session.create_client(service, region, endpoint_url=self._endpoint_url, config=config)
        if overridden:
            client.meta.events.register_first("request-created", _staying_at(client.meta.endpoint_url))
        pace = self._pacing.before_write if writing else self._pacing.before_read
        client.meta.events.register_first("request-created", partial(pace, service, region))  # before it is signed
        if writing:
            client.meta.events.register("before-send", transport.take_over)
        else:
            retrying = f"needs-retry.{client.meta.service_model.service_id.hyphenize()}"
            client.meta.events.register_first(retrying, forgo_retry)
        return client

    def _is_overridden(self, session: Any, service: str) -> bool:
        configured = ConfiguredEndpointProvider(session.full_config, session.get_scoped_config(), service)
        ignored = session.get_config_variable("ignore_configured_endpoint_urls")
        return bool(self._endpoint_url or (not ignored and configured.provide()))


def _no_credentials() -> Any:
    raise botocore.exceptions.NoCredentialsError


def _staying_at(endpoint: str) -> Any:
    """Return a botocore hook that keeps each request on the endpoint's own host.

    Some services put an account or a resource in front of the host, even of a configured one.
    """
    host = urlsplit(endpoint).netloc

    def stay(request: Any, **_: Any) -> None:
        request.url = urlsplit(request.url)._replace(netloc=host).geturl()

    return stay
