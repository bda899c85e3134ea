"""The reads by which an agent finds ids. Each gives chosen fields only, since some of Stripe's are secrets."""

from abc import abstractmethod
from typing import Annotated, Any, TypeVar

from pydantic import AliasChoices, Field

from foreshow.adapters.kit import Given, Page, Read, Source, Wire
from foreshow.adapters.stripe import objects
from foreshow.adapters.stripe.account import Account
from foreshow.adapters.stripe.channel import Fields, Stripe
from foreshow.adapters.stripe.objects import Price, id_of
from foreshow.adapters.stripe.params import Id, Text
from foreshow.adapters.stripe.scale import decimal_of

_SCANNED = 10  # pages, for one page of a search by name


class Paged(Given):
    limit: Annotated[int, Field(ge=1, le=100)] = 50
    cursor: Id | None = Field(None, validation_alias=AliasChoices("cursor", "next"))


class OfCustomer(Paged):
    customer: Id | None = None


class OneCustomer(Paged):
    customer: Id


class Search(Paged):
    query: Text | None = Field(None, description="Part of a name or an email address.")
    email: Text | None = Field(None, description="A whole address, in its exact letter case. Quick among many.")


P = TypeVar("P", bound=Paged)


class _Listing(Read[P]):
    path: str

    def __init__(self, account: Account) -> None:
        self._account = account

    @abstractmethod
    def item(self, each: Fields) -> Fields: ...

    def asked(self, params: P, stripe: Stripe) -> tuple[str, Fields]:
        return self.path, {"customer": getattr(params, "customer", None)}

    def wanted(self, params: P, each: Fields) -> bool:
        return True

    def read(self, params: P, wire: Wire) -> Page[Any]:
        stripe, items, cursor = self._account.open(wire), list[Fields](), params.cursor
        path, asked = self.asked(params, stripe)
        for _ in range(_SCANNED):
            page = stripe.get(path, limit=params.limit, starting_after=cursor, **asked) or {"data": []}
            items += [self.item(each) for each in page["data"] if self.wanted(params, each)]
            cursor = page["data"][-1]["id"] if page.get("has_more") and page["data"] else None
            if items or not cursor:
                break
        return Page(items=tuple(items), next=cursor)

    def sources(self, params: P, page: Page[Any]) -> list[Source]:
        """An id that the agent has from Stripe is not suspect when a stranger's mail names it later."""
        known = (str(each.get(name) or "") for each in page.items for name in ("id", "customer", "email"))
        return [Source(" ".join(known), title=self.name, author="Stripe", is_trusted=True)]


class Customers(_Listing[Search]):
    name, params, path = "payment.customers", Search, "/v1/customers"
    description = "Find Stripe customers."

    def asked(self, params: Search, stripe: Stripe) -> tuple[str, Fields]:
        return self.path, {"email": params.email}

    def wanted(self, params: Search, each: Fields) -> bool:
        return (params.query or "").casefold() in f"{each.get('name') or ''}\n{each.get('email') or ''}".casefold()

    def item(self, each: Fields) -> Fields:
        usual = id_of((each.get("invoice_settings") or {}).get("default_payment_method") or each.get("default_source"))
        return {"id": each["id"], "name": each.get("name"), "email": each.get("email"), "payment_method": usual}


class Methods(_Listing[OneCustomer]):
    name, params, path = "payment.methods", OneCustomer, "/v1/payment_methods"
    description = "List a customer's payment methods."

    def asked(self, params: OneCustomer, stripe: Stripe) -> tuple[str, Fields]:
        objects.need(stripe, "customer", params.customer, "customer")
        return self.path, {"customer": params.customer, "type": None if stripe.is_current else "card"}

    def item(self, each: Fields) -> Fields:
        return {"id": each["id"], "name": objects.method_name(each)}


class Payments(_Listing[OfCustomer]):
    name, params, path = "payment.list", OfCustomer, "/v1/charges"
    description = "List Stripe payments, newest first."

    def item(self, each: Fields) -> Fields:
        return {
            "id": id_of(each.get("payment_intent")) or each["id"],
            "customer": id_of(each.get("customer")),
            **_amounts(each, amount="amount", refunded="amount_refunded"),
            "status": each["status"],
            "description": each.get("description"),
            "date": self._account.iso(each["created"]),
        }


class Prices(_Listing[Paged]):
    name, params, path = "subscription.prices", Paged, "/v1/prices"
    description = "List Stripe prices."

    def asked(self, params: Paged, stripe: Stripe) -> tuple[str, Fields]:
        if stripe.is_current or stripe.get(self.path, limit=1):
            return self.path, {"active": True, "expand": ["data.product"]}
        return "/v1/plans", {}

    def item(self, each: Fields) -> Fields:
        price = Price(each, each["object"])
        amounts = _amounts(each | {"unit": price.unit_amount}, amount="unit")
        return {
            "id": price.id,
            "name": price.name,
            **amounts,
            "period": price.period if price.recurring else None,
            "metered": price.is_metered,
        }


class Subscriptions(_Listing[OfCustomer]):
    name, params, path = "subscription.list", OfCustomer, "/v1/subscriptions"
    description = "List Stripe subscriptions."

    def item(self, each: Fields) -> Fields:
        items = each["items"]["data"]
        return {
            "id": each["id"],
            "customer": id_of(each["customer"]),
            "status": each["status"],
            "items": [
                {"id": one["id"], "price": objects.price_of(one).id, "quantity": one.get("quantity")} for one in items
            ],
            "period_end": self._account.iso(objects.period_end(each)),
            "ends_then": objects.ends_with_its_period(each),
        }


class Invoices(_Listing[OfCustomer]):
    name, params, path = "invoice.list", OfCustomer, "/v1/invoices"
    description = "List Stripe invoices."

    def item(self, each: Fields) -> Fields:
        known = {
            "id": each["id"],
            "number": each.get("number"),
            "customer": id_of(each["customer"]),
            "status": each["status"],
        }
        return (
            known
            | _amounts(each, amount="amount_due", paid="amount_paid")
            | {"due": self._account.iso(each.get("due_date"))}
        )


def _amounts(each: Fields, **names: str) -> Fields:
    """Return an object's amounts as decimal strings, the way that actions take them."""
    found = {
        name: None if each.get(field) is None else decimal_of(each[field], each["currency"])
        for name, field in names.items()
    }
    return found | {"currency": each["currency"].upper()}


ALL = (Customers, Methods, Payments, Prices, Subscriptions, Invoices)
