"""A mail account: its settings, and who its owner is."""

from datetime import timedelta
from typing import Annotated, Self

from pydantic import AfterValidator, StringConstraints, model_validator

from foreshow.adapters.kit import Duration, HomePath, Owner, Secret, Server
from foreshow.adapters.mail.addresses import Address, ascii_domain
from foreshow.adapters.mail.correspondents import AddressBook
from foreshow.adapters.mail.lookalikes import PROVIDERS, is_within
from foreshow.adapters.mail.params import Addresses, OneAddress
from foreshow.contracts.model import Model


class Settings(Model):
    address: OneAddress
    aliases: Addresses = ()
    smtp: Annotated[str, AfterValidator(lambda url: Server.clean_url(url, "smtp"))]
    imap: Annotated[str, AfterValidator(lambda url: Server.clean_url(url, "imap"))] | None = None
    username: Annotated[str, StringConstraints(strip_whitespace=True)] | None = None
    password: Secret | None = None
    ca_file: HomePath | None = None
    timeout: Duration = timedelta(seconds=60)

    @model_validator(mode="after")
    def _can_sign_in(self) -> Self:
        if self.imap and self.password is None:
            raise ValueError('IMAP needs a login. Add password = { env = "NAME" }')
        return self


class Account:
    def __init__(self, settings: Settings, owner: Owner) -> None:
        def server(url: str) -> Server:
            username = settings.username or settings.address.address
            return Server(url, username, settings.password, settings.ca_file, settings.timeout.total_seconds())

        self.address = settings.address
        self.timezone = owner.timezone
        self.smtp = server(settings.smtp)
        self._imap = server(settings.imap) if settings.imap else None
        self.address_book = AddressBook()
        self._own = {address.key for address in (settings.address, *settings.aliases)}
        self.own_domains = {*map(ascii_domain, owner.own_domains)} or {settings.address.domain} - PROVIDERS

    @property
    def only_sends(self) -> bool:
        return self._imap is None

    @property
    def imap(self) -> Server:
        assert self._imap, "an account that only sends offers nothing that reads"
        return self._imap

    def is_owner(self, address: Address) -> bool:
        untagged = f"{address.key.rpartition('@')[0].partition('+')[0]}@{address.domain}"
        return address.key in self._own or untagged in self._own

    def is_inside(self, address: Address) -> bool:
        return self.is_owner(address) or any(is_within(address.domain, own) for own in self.own_domains)
