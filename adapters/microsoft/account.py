"""A Microsoft account: its settings, and its channel."""

from functools import partial
from typing import Annotated, Self

from pydantic import Field, model_validator

from foreshow.adapters.kit import Owner, Secret, ServerSettings, Text, Url, Wire
from foreshow.adapters.mail.params import Addresses, OneAddress, Signature
from foreshow.adapters.mail.people.person import Person
from foreshow.adapters.microsoft.channel import Graph
from foreshow.adapters.microsoft.grant import GRAPH, LOGIN, Grant, MicrosoftOAuth, root


class Settings(ServerSettings):
    client_id: Text | None = None
    tenant: Annotated[Text, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9.-]*$")] = "common"
    refresh_token: Secret | None = None
    access_token: Secret | None = None
    mailbox: OneAddress | None = None
    calendar: Text | None = None
    address: OneAddress | None = None
    aliases: Addresses = ()
    signature: Signature = ""
    unmasked: bool = False
    endpoint_url: Url | None = None

    @model_validator(mode="after")
    def _one_login(self) -> Self:
        if self.refresh_token and (self.access_token or not self.client_id):
            raise ValueError(
                "needs `client_id` and `refresh_token`, or else an `access_token`. "
                "`foreshow connect microsoft` writes them"
            )
        return self


class Account:
    def __init__(self, settings: Settings, owner: Owner) -> None:
        self.settings, self.owner, oauth = settings, owner, None
        if settings.client_id and settings.refresh_token:
            token_url = f"{root(LOGIN, settings.endpoint_url)}/{settings.tenant}/oauth2/v2.0/token"
            oauth = MicrosoftOAuth(settings, token_url, settings.client_id, refresh_token=settings.refresh_token)
        mailbox = settings.mailbox.address if settings.mailbox else None
        self._grant = Grant(oauth, settings.access_token, settings.endpoint_url, mailbox)

    def graph(self, wire: Wire) -> Graph:
        server = self.settings.server(f"{root(GRAPH, self.settings.endpoint_url)}/v1.0")
        connect = partial(Graph, self._grant, wire.deadline)
        graph = wire.open(connect, server)
        # On a calendar's wire, the first channel can be that of another account.
        return graph if graph.grant is self._grant else wire.open(connect, server, login="mail")

    def has(self, feature: str, wire: Wire) -> bool:
        """Whether the account is connected, with a grant that may allow the feature."""
        return bool(self._grant.oauth or self._grant.access_token) and self.graph(wire).grant.has(feature)

    def person(self, graph: Graph) -> Person:
        settings = self.settings
        named = [settings.address or graph.address, graph.address, *settings.aliases]
        person = Person(named[0], [*named, *graph.aliases], self.owner, not settings.unmasked, settings.signature)
        # Exchange replaces an alias as the sender unless the organization allows it, which only the config can say.
        person.senders = {key: each for key, each in person.senders.items() if key in {one.key for one in named}}
        return person
