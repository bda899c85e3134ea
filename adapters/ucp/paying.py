"""The requests that buy what was quoted: giving the shop the buyer's details, and completing the checkout."""

import uuid
from dataclasses import dataclass, field, replace

from foreshow.adapters.kit import Rehearsed, Stage, Wire
from foreshow.adapters.kit.errors import Refused
from foreshow.adapters.ucp import checkout, disclosing, effects, ordering
from foreshow.adapters.ucp.quote import Quote, text_of
from foreshow.adapters.ucp.settings import Settings
from foreshow.adapters.ucp.shop import Fields, Shop, complaint, parsed
from foreshow.contracts.canonical import digest
from foreshow.contracts.plan import Notice, Request, WayBack
from foreshow.contracts.receipt import Reply
from foreshow.contracts.text import in_quotes


@dataclass(frozen=True)
class Snapshot:
    shop: Shop
    address: str | None = None  # labels
    method: str | None = None
    checkout: Fields | None = None
    salt: str = ""
    details: Fields = field(default_factory=dict)  # the address, and the email
    is_told: bool = True  # the shop has those already


def purchase(
    settings: Settings, shared: Rehearsed[Snapshot], quote: Quote, snapshot: Snapshot, stage: Stage
) -> Rehearsed[Snapshot]:
    shop, label = snapshot.shop, str(snapshot.method)
    first = [] if snapshot.is_told else [_telling(settings, quote, snapshot, stage)]
    order = stage.minted(len(first), "order")
    method, key = settings.payment_methods[label], str(uuid.UUID(stage.seed[:32], version=4))
    params: Fields = {
        "path": shop.path("/checkout-sessions/") + "{{sealed:checkout}}/complete",
        "headers": shop.headers(key),
        "json": checkout.completion(shop, label, method),
        "payment_method": label,
    }
    if first:
        params["only_if"] = {"address": snapshot.address, **ordering.terms(quote, shop)}
    card = " ending ".join(filter(None, (method.brand, method.last_digits)))
    known: Fields = {
        "shop": shop.name,
        "currency": quote.currency,
        "address": effects.destination(quote, snapshot.salt),
        "paid_with": f"the {method.type} {in_quotes(label)}",
        "delivered_to": snapshot.address and in_quotes(snapshot.address),
    }
    unlocked = (
        "The protocol cannot lock a total. Foreshow reads it again just before it buys, "
        "and reports any change after that."
    )
    return replace(
        shared,
        requests=[
            *first,
            Request(endpoint=shop.channel.server.url, operation="POST", params=params, idempotency_key=key),
        ],
        effects=effects.bought(quote, order, known, done=False),
        warnings=[*shared.warnings, Notice(code="total_not_locked", message=unlocked)],
        relies={
            **shared.relies,
            "payment_method": digest(f"{snapshot.salt} {card} {method.token.get_secret_value()}".encode())[:23],
        },
        private={**shared.private, **({"Payment method": card} if card else {})},
        yields={"id": order, "order": order},
        memo={**shared.memo, "known": known},
        way_back=WayBack(steps=(), note="Foreshow cannot cancel an order. A return or a refund is up to the shop."),
    )


def _telling(settings: Settings, quote: Quote, snapshot: Snapshot, stage: Stage) -> Request:
    """The update that gives the shop the buyer's details, with marks in their place."""
    shop, key = snapshot.shop, str(uuid.UUID(stage.seed[32:], version=4))
    marks = {name: f"{{{{sealed:{name}}}}}" for name in snapshot.details}
    params: Fields = {
        "path": shop.path("/checkout-sessions/") + "{{sealed:checkout}}",
        "headers": shop.headers(key),
        "json": checkout.update(shop, settings, quote.fields, "{{sealed:checkout}}", marks),
        "address": snapshot.address,
    }
    return Request(endpoint=shop.channel.server.url, operation="PUT", params=params, idempotency_key=key)


def send(settings: Settings, request: Request, wire: Wire) -> Reply:
    shop, sealed = Shop(settings, wire), {"checkout": wire.handles["checkout"]}
    if request.operation == "PUT":
        sealed |= disclosing.in_full(settings, settings.addresses.get(str(request.params["address"])))
    else:
        if terms := request.params.get("only_if"):
            ordering.require_as_quoted(shop, settings, terms, wire)
        method = settings.payment_methods[str(request.params["payment_method"])]
        sealed["token"] = method.token.get_secret_value().strip()
        sealed |= {"brand": method.brand or "", "last_digits": method.last_digits or ""}
    try:
        answer = shop.channel.send(request, sealed)
    except Refused as error:
        raise Refused(shop.without_the_owners(str(error))) from None
    said = parsed(answer)
    # A shop has been seen to answer with another checkout's order.
    order = (said.get("order") or {}).get("id") if said.get("id") == sealed["checkout"] else None
    return Reply(
        text=f"{answer.status} {shop.without_the_owners(complaint(said))}".strip(),
        minted={"order": text_of(order)} if order else {},
    )
