"""In every currency, what is shown, what is sent and what is read back agree."""

import re
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from foreshow.adapters.stripe.params import ChargeParams, raw_amount
from foreshow.adapters.stripe.scale import from_stripe
from foreshow.contracts.plan import money
from tests.support.payments import charge

# From docs.stripe.com/currencies, apart from the adapter's own table.
WHOLE = "BIF CLP DJF GNF JPY KMF KRW MGA PYG RWF VND VUV XAF XOF XPF".split()
THOUSANDTHS = "BHD JOD KWD OMR TND".split()
PAYABLE = [
    code
    for code, digits in sorted(money.exponents().items())
    if digits == 2 or code in (*WHOLE, *THOUSANDTHS, "ISK", "UGX")
]


def scale(currency):
    return 1 if currency in WHOLE else 1000 if currency in THOUSANDTHS else 100


def digits_of(text):
    return Decimal(re.search(r"\d[\d,]*(\.\d+)?", text)[0].replace(",", ""))


@given(minor=st.integers(1, 10**11))
def test_an_amount_is_kept_exactly_or_refused(minor):
    for currency, digits in money.exponents().items():
        value = Decimal(minor).scaleb(-digits)
        amount = money.exact(money.decimal(f"{value:f}"), currency)
        assert (amount.minor, digits_of(money.shown(amount))) == (minor, value)
        raw = value * scale(currency)
        if currency in PAYABLE and raw % (10 if currency in THOUSANDTHS else 1) == 0:
            assert raw_amount(value, currency) == raw and from_stripe(int(raw), currency.lower()) == amount
        else:
            with pytest.raises(ValueError, match="Stripe takes"):
                raw_amount(value, currency)


def amount_in(currency):
    return "1234" if currency in WHOLE or not money.exponents()[currency] else "1234.56"


def test_every_payable_currency_can_be_asked_for():
    for code in PAYABLE:
        params = ChargeParams.model_validate({"customer": "cus_kim", "amount": amount_in(code), "currency": code})
        assert (params.currency, raw_amount(params.amount, code)) == (code, Decimal(amount_in(code)) * scale(code))


def test_through_the_daemon(daemon, books, kim):
    """Charges in each currency that has a scale of its own, and in some that are counted in hundredths."""
    unusual = [code for code in PAYABLE if (scale(code), money.exponents()[code]) != (100, 2)]
    asked = {code: amount_in(code) for code in (*unusual, "USD", "EUR", "HUF", "TWD")}
    ended = daemon.run(*(charge(kim, amount, code) for code, amount in asked.items()))
    assert {each["currency"].upper(): each["amount"] for each in books.all("charge")} == {
        code: Decimal(amount) * scale(code) for code, amount in asked.items()
    }
    for effects in (ended["rehearsal"]["would"], ended["receipt"]["did"]):
        shown = {each["amount"]["currency"]: digits_of(each["summary"]) for each in effects if each["kind"] == "money"}
        assert shown == {code: Decimal(amount) for code, amount in asked.items()}
