"""Sending a calendar's note through Outlook. It goes in one request, so a lost reply is left to a person."""

from collections.abc import Mapping

from foreshow.adapters.kit import Reply, Request, Wire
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
        return lambda raw, keep: graph.request(SEND_MAIL, keep(raw.decode()))

    def send(self, request: Request, wire: Wire) -> Reply:
        return self._account.graph(wire).write(request)[0]
