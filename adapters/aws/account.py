"""An AWS account's settings."""

import re
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool, StringConstraints, model_validator

from foreshow.adapters.aws.channel import Aws, Cloud, Identity, Login, catalogue
from foreshow.adapters.aws.model.price_list import PriceList
from foreshow.adapters.aws.model.reader import Reader
from foreshow.adapters.aws.model.source import Source
from foreshow.adapters.aws.references.index import Index
from foreshow.adapters.aws.references.view import IndexedSource, View, view_of
from foreshow.adapters.kit import Blocked, Duration, Model, Secret, Shared, Topic, Wire

_REFERENCES = Topic[View]()


def _account_id(value: object) -> str:
    digits = re.sub(r"[\s-]", "", str(value))
    if not re.fullmatch(r"[0-9]{12}", digits):
        raise ValueError('should be twelve digits in quotes, such as "123456789012"')
    return digits


def _role(text: str) -> str:
    if not re.fullmatch(r"arn:aws[a-z-]*:iam::[0-9]{12}:role/\S+", text.strip()):
        raise ValueError("should be a role's ARN, such as arn:aws:iam::123456789012:role/foreshow")
    return text.strip()


def _endpoint(text: str) -> str:
    try:
        parts = urlsplit(text.strip())
        extra = parts.path.strip("/") or parts.query or parts.fragment or "@" in parts.netloc or parts.port == 0
        if parts.scheme in ("http", "https") and re.fullmatch(r"[\w.:-]+", parts.hostname or "") and not extra:
            return f"{parts.scheme}://{parts.netloc.lower()}"
    except ValueError:
        pass
    raise ValueError("should be a URL with no path or login, such as http://127.0.0.1:5000")


def _operation(text: str) -> str:
    given, *rest = re.split(r"\s*[:.]\s*|\s+", text.strip(), maxsplit=1)
    if not rest:
        raise ValueError('should name a service and one operation, such as "ec2:CreateKeyPair"')
    service = catalogue.service_named(given)
    return f"{service}:{catalogue.operation_named(service, rest[0])}"


def _read(text: str) -> str:
    name = _operation(text)
    service, operation = name.split(":")
    if not catalogue.only_reads(service, operation) or catalogue.operation(service, operation).has_streaming_output:
        raise ValueError(f"cannot hold {name}, which is not a plain read. Take it out")
    return name


def _interval(given: timedelta) -> timedelta:
    if given < timedelta(minutes=1):
        raise ValueError('should be at least a minute, such as "15m"')
    return given


Region = Annotated[str, AfterValidator(catalogue.region_named)]
Role = Annotated[str, AfterValidator(_role)]
Profile = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Settings(Model):
    region: Region
    profile: Profile | None = None
    access_key_id: Secret | None = None
    secret_access_key: Secret | None = None
    role_arn: Role | None = None
    read_profile: Profile | None = None
    read_role_arn: Role | None = None
    account_id: Annotated[str, BeforeValidator(_account_id)] | None = None
    endpoint_url: Annotated[str, AfterValidator(_endpoint)] | None = None
    other_regions: tuple[Region, ...] | None = None
    allow_unmodelled: tuple[Annotated[str, AfterValidator(_operation)], ...] = ()
    allow_reads: tuple[Annotated[str, AfterValidator(_read)], ...] = ()
    approvers_may_allow: StrictBool = True
    hops: Annotated[int, Field(ge=1, le=10, strict=True)] = 3
    scan_limit: Annotated[int, Field(ge=1, le=100_000, strict=True)] = 1000
    index_every: Annotated[Duration, AfterValidator(_interval)] = timedelta(minutes=15)
    timeout: Duration = timedelta(seconds=60)

    @model_validator(mode="after")
    def _one_login(self) -> Self:
        if bool(self.access_key_id) != bool(self.secret_access_key):
            raise ValueError("needs both `access_key_id` and `secret_access_key`, or neither")
        if self.access_key_id and self.profile:
            raise ValueError("has both a `profile` and keys. Keep one of them")
        return self


class Account:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        key, secret = settings.access_key_id, settings.secret_access_key
        reader = writer = Login(settings.profile, (key, secret) if key and secret else None, settings.role_arn)
        if settings.read_profile:
            reader = Login(settings.read_profile, None, settings.read_role_arn)
        elif settings.read_role_arn:
            reader = Login(writer.profile, writer.keys, settings.read_role_arn)
        timeout = settings.timeout.total_seconds()
        self.cloud = Cloud(settings.region, settings.endpoint_url, writer, reader, timeout, settings.allow_reads)
        self.index = Index(settings.region, settings.index_every.total_seconds())
        self._prices = PriceList()
        self.shared = Shared(_REFERENCES, lambda wire: view_of(self.source(wire)[0]))

    def channel(self, wire: Wire) -> Aws:
        return wire.gateway(lambda: Aws(self.cloud, self.index.note_write))

    def open(self, wire: Wire) -> Aws:
        """Open the channel, and check that both logins lead to the right account."""
        aws = self.channel(wire)
        acting, reading = (aws.identity(login).account for login in (self.cloud.writer, self.cloud.reader))
        if self.settings.account_id not in (None, acting):
            message = f"The credentials are for AWS account {acting}, but `account_id` is {self.settings.account_id}."
            raise Blocked("wrong_account", f"{message} Correct the credentials or the setting.", "account")
        if reading != acting:
            message = f"Previews would read AWS account {reading}, but calls would go to {acting}."
            raise Blocked("wrong_account", f"{message} Correct `read_profile` or `read_role_arn`.", "account")
        return aws

    def source(self, wire: Wire, asking: Wire | None = None) -> tuple[Source, Identity]:
        """Return where one plan's reads go, and who its calls will be made as. `asking` is another account's wire."""
        aws, settings, asking = self.open(wire), self.settings, asking or wire
        identity = aws.identity(self.cloud.writer)
        source = IndexedSource(aws.read, identity.account, settings.scan_limit, wire.each, settings.other_regions)
        source.reader, source.own_keys = aws.identity(self.cloud.reader).principal, self.cloud.key_ids()
        recheck, consult = (
            asking.now if asking.is_approved else None,
            partial(asking.consult, _REFERENCES, besides=self.shared, discreet=True),
        )
        source.view = View(self.index, source, partial(aws.read_as, "optional"), recheck, consult)
        if catalogue.regions()[settings.region] == "aws":  # the other partitions' logins cannot reach the Price List
            source.rate = partial(
                self._prices.rate, partial(aws.read_as, "optional", "pricing", "GetProducts", "us-east-1")
            )
        return source, identity

    def keep_warm(self, wire: Wire, may_read: Callable[[], bool]) -> None:
        """Refresh the index of references, if it is due."""
        if self.index.is_due:
            regions = Reader(self.source(wire)[0], self.settings.region).regions()
            self.index.warm(partial(self.channel(wire).read_as, "background"), regions, may_read)
