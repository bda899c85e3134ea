"""Sending a calendar's note through Outlook. It goes in one request, so a lost reply is left to a person."""

from collections.abc import Mapping

from foreshow.adapters.kit import Blocked, Reply, Request, Wire
from foreshow.adapters.mail.courier import Courier, Submit
from foreshow.adapters.mail.message.addresses import Address
from foreshow.adapters.microsoft.account import Account
from foreshow.adapters.microsoft.channel import SEND_MAIL


class OutlookCourier(Courier):
    def __init__(self, account: Account) -> None:
        self._account = account

    def senders(self, wire: Wire) -> Mapping[str, Address]:
        return self._account.person(self._account.graph(wire)).senders if self._account.has("mail", wire) else {}

    def connect(self, wire: Wire) -> Submit:
        graph = self._account.graph(wire)
        graph.grant.require("mail")
        if (approved := wire.contact(graph.server.url)) and approved.account != graph.contact.account:
            problem = "It signs in as someone else than the calendar's account, and a step has only one login there."
            raise Blocked("unsupported", f"{problem} Give the calendar's account the feature mail, and list it first.")
        return lambda raw, keep: graph.request(SEND_MAIL, keep(raw.decode()))

    def send(self, request: Request, wire: Wire) -> Reply:
        return self._account.graph(wire).write(request)[0]
