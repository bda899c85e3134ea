"""Purchases, against the stand-in shop in each version of the protocol."""

import json
from datetime import timedelta

import pytest

from foreshow.daemon.store import handles
from tests.support import eventually
from tests.support.daemon import codes, outcomes, statements, whole_log
from tests.support.payments import buy, completions, did, lines, on, settled, shop_account, states, would

every_version = pytest.mark.parametrize("version", ["2026-01-11", "2026-01-23", "2026-04-08", "2026-08-25 over MCP"])
both_bindings = pytest.mark.parametrize("version", ["2026-08-25", "2026-08-25 over MCP"])


def private(daemon, plan, token):
    return daemon.call("GET", f"/v1/plans/{plan['id']}/bodies/{plan['rehearsal']['planned'][0]['private']}", token)


@every_version
def test_cheap_eggs_show_their_true_total(daemon, shop):
    shop.fees, shop.tax, shop.discount = {"Service fee": 1500}, 146, 100
    plan = daemon.propose(buy())
    assert would(plan) == [("now", "out", 3143)] and shop.orders == {}
    assert dict(lines(plan)) == {
        "2 × Large eggs, one dozen, at $3.99": "$7.98",
        **{"Subtotal": "$7.98", "Shipping": "$7.99", "Service fee": "$15.00", "Tax": "$1.46", "Discount": "-$1.00"},
        "Total": "$31.43",
    }
    assert codes(plan) == ["total_not_locked"]
    assert plan["rehearsal"]["planned"][0]["where"]["Refund policy"] == f"{shop.url}/refunds"
    ended = daemon.approve(plan)
    assert (did(ended), len(shop.orders), len(completions(shop))) == (would(plan), 1, 1)
    assert ended["receipt"]["steps"][0]["mode"] == "unverified"
    assert f"from Corner Grocer (127.0.0.1:{shop.port}), as order #1001" in ended["receipt"]["did"][1]["summary"]
    assert [(each["id"], each["total"]) for each in daemon.read("purchase.orders", account="shop")] == [
        ("order_1", "$31.43")
    ]
    assert "duplicate_effect" in codes(daemon.propose(buy([{"id": "eggs"}])))


@both_bindings
def test_the_agent_never_sees_the_address_the_card_or_the_checkout(daemon, shop):
    ended = daemon.run(buy())
    options = daemon.read("purchase.options", account="shop")
    assert [each["id"] for each in options] == ["home", "personal"]
    shown = daemon.cli("show", "--all", ended["id"], token=daemon.agent).stdout
    visible = json.dumps([ended, options, whole_log(daemon)]) + shown
    assert [
        each for each in ("Alder", "97477", "Springfield", '"4242"', shop.token, *shop.checkouts) if each in visible
    ] == []
    assert private(daemon, ended, daemon.agent).status == 403
    facts = private(daemon, ended, daemon.approver).json["facts"]
    assert (facts["Delivery address"], facts["Payment method"]) == (
        "Alex, 14 Alder Lane, Springfield, 97477, US",
        "Visa ending 4242",
    )
    assert not any(shop.token.encode() in path.read_bytes() for path in daemon.home.rglob("*") if path.is_file())
    assert [shop.token in call.data.decode() for call in shop.writes] == [False, False, False, True]


def test_the_terminal_shows_the_address_to_an_approver_alone(daemon):
    plan = daemon.propose(buy())
    as_agent, as_approver = (daemon.cli("show", plan["id"], token=each) for each in (daemon.agent, daemon.approver))
    assert (
        "Now: $15.97 goes out" in as_agent.stdout and "Alder" not in as_agent.stdout and "Alder" in as_approver.stdout
    )


def test_a_shop_that_repeats_the_address_does_not_leak_it(daemon, shop):
    on(shop, "POST /checkout-sessions", (400, {"detail": "We do not deliver to 14 alder lane, 97477."}))
    assert "do not deliver to [private], [private]" in daemon.problem(buy())["message"]


@every_version
def test_choices_are_checked(daemon, shop):
    assert would(daemon.propose(buy(delivery="EXPRESS", address="Home"))) == [("now", "out", 2297)]
    assert "express" in daemon.problem(buy(delivery="drone"))["message"]
    assert "home" in daemon.problem(buy(address="12 Other Street"))["message"]
    assert "do not sell caviar" in daemon.problem(buy([{"id": "caviar"}]))["message"]
    for items in ([], [{"id": "eggs", "quantity": 0}], [{"id": "eggs", "quantity": 1.5}], [{"id": "eggs", "price": 1}]):
        assert daemon.offer(buy(items)).status == 422
    eventually(lambda: states(shop) == ["incomplete", "canceled"])


@pytest.mark.parametrize("error", [1, -1])
def test_totals_that_do_not_add_up_block_it(daemon, shop, error):
    shop.error_in_total = error
    assert "do not add up" in daemon.problem(buy())["message"]
    eventually(lambda: states(shop) == ["canceled"])


@pytest.mark.parametrize("what", ["price", "fee", "quantity", "address", "title"])
def test_a_checkout_that_moved_is_cancelled_and_not_completed(daemon, shop, what):
    plan = daemon.propose(buy())
    (held,) = shop.checkouts.values()
    changed, change = {
        "price": (shop.products, {"eggs": ("Large eggs, one dozen", 400)}),
        "title": (shop.products, {"eggs": ("Small eggs, six", 399)}),
        "fee": (shop.fees, {"Service fee": 500}),
        "quantity": (held["items"][0], {"quantity": 3}),
        "address": (held["method"]["destinations"][0], {"street_address": "1 Other Road"}),
    }[what]
    changed.update(change)
    assert "Other Road" not in json.dumps(daemon.approve(plan, "stale"))
    eventually(lambda: states(shop) == ["canceled"])
    assert completions(shop) == []


@every_version
def test_a_total_that_moves_in_mid_call_diverges(daemon, shop):
    on(shop, "POST /complete", lambda: shop.fees.update(Surge=500))
    ended = daemon.run(buy(), expect="diverged")
    assert (would(ended), did(ended)) == ([("now", "out", 1597)], [("now", "out", 2097)])


@pytest.mark.parametrize("ending", ["reject", "withdraw", "expire", "expire while it is down"])
def test_every_ending_cancels_the_checkout_and_is_logged(daemon, shop, ending):
    plan = daemon.propose(buy())
    if "down" in ending:
        daemon.stop()
    if "expire" in ending:
        daemon.skew = timedelta(hours=7)  # the shop's own quote lasts six
    else:
        daemon.tell(plan, ending, daemon.agent if ending == "withdraw" else None)
    if "down" in ending:
        daemon.start()
    eventually(lambda: states(shop) == ["canceled"])
    assert [each["predicate"]["operation"].split("/")[-1] for each in statements(daemon)] == [
        "checkout-sessions",
        "*",
        "cancel",
    ]


@pytest.mark.parametrize(
    ("fault", "status", "orders"), [("lose", "completed", 1), ("drop", "unknown", 0), ((503, {}), "unknown", 0)]
)
@both_bindings
def test_a_broken_line_never_orders_twice(daemon, shop, fault, status, orders):
    on(shop, "POST /complete", fault)
    daemon.run(buy(), expect=status)
    assert (len(shop.orders), len(completions(shop))) == (orders, 1)


def test_another_checkouts_order_is_not_taken_for_ours(daemon, shop):
    on(shop, "POST /complete", (200, {"id": "chk_other", "status": "completed", "order": {"id": "order_9"}}))
    assert did(daemon.run(buy(), expect="unknown")) == []


@every_version
def test_a_decline(daemon, shop):
    shop.token = "another"
    assert (outcomes(daemon.run(buy(), expect="failed")), shop.orders) == (["declined"], {})
    eventually(lambda: states(shop) == ["canceled"])


@both_bindings
def test_an_order_that_takes_time_is_pending(daemon, shop):
    shop.is_slow = True
    ended = daemon.run(buy(), expect="stopped")
    assert (outcomes(ended), did(ended)) == (["pending"], [])
    shop.finish(*shop.checkouts)
    assert did(settled(daemon, ended)) == would(ended)


@pytest.mark.parametrize("when", ["quote", "complete"])
def test_the_person_is_handed_the_link_and_nothing_is_bought(daemon, shop, when):
    shop.escalates_at = when
    ended = daemon.run(buy(), expect="stopped")
    assert (outcomes(ended), did(ended), shop.orders) == (["needs_person"], [], {})
    assert "bought nothing" in ended["receipt"]["steps"][0]["detail"]
    assert f"{shop.url}/finish/" in daemon.cli("show", ended["id"]).stdout
    assert "/finish/" not in json.dumps(ended) + daemon.cli("show", ended["id"], token=daemon.agent).stdout
    eventually(lambda: not daemon.ledger.database.read(handles.to_release))
    assert states(shop) == ["requires_escalation"]


def test_with_only_a_url_it_quotes_and_hands_over(configure, shop):
    ended = configure(shop={"adapter": "ucp", "url": shop.url}).start().run(buy(), expect="stopped")
    assert f"{shop.url}/finish/" in ended["receipt"]["steps"][0]["detail"] and completions(shop) == []


@both_bindings
def test_the_catalogue(daemon, shop):
    (found,) = daemon.read("purchase.search", account="shop", query="EGGS")
    assert (found["id"], found["price"], found["currency"], shop.writes) == ("eggs", "3.99", "USD", [])


@pytest.mark.parametrize(("currency", "total"), [("JPY", "¥1,597"), ("ISK", "ISK 1,597"), ("KWD", "KWD 1.597")])
def test_a_shop_counts_in_iso_units(daemon, shop, currency, total):
    shop.currency = currency
    assert dict(lines(daemon.run(buy())))["Total"] == total


def test_an_unknown_version_is_refused(daemon, shop):
    profile = shop.profile()
    on(shop, "GET /ucp", (200, profile))
    profile["ucp"]["version"] = "2031-01-01"
    assert (daemon.problem(buy())["code"], shop.writes) == ("unsupported", [])


@pytest.mark.parametrize("version", ["2026-01-11"])
def test_the_oldest_version_needs_a_cards_brand(configure, shop):
    account = shop_account(shop)
    account["payment_methods"] = account["payment_methods"].replace('brand = "Visa", ', "")
    assert "`brand`" in configure(shop=account).start().problem(buy())["message"]


def test_what_was_handed_to_a_person_is_not_bought_again_unflagged(daemon, shop):
    shop.escalates_at = "quote"
    daemon.run(buy(), expect="stopped")
    shop.escalates_at = None
    assert "duplicate_effect" in codes(daemon.propose(buy()))


def test_an_order_that_exists_is_reported_though_our_request_was_refused(daemon, shop):
    on(shop, "POST /complete", lambda: shop.finish(*shop.checkouts))
    assert (did(daemon.run(buy())), len(shop.orders)) == ([("now", "out", 1597)], 1)


@pytest.mark.parametrize("hidden", ["/orders/", "/checkout-sessions/"])
def test_either_the_order_or_the_checkout_is_evidence(daemon, shop, hidden):
    status = 403 if "order" in hidden else 404
    shop.intercept = lambda call: (status, {}) if shop.orders and hidden in call.path else None
    assert did(daemon.run(buy())) == [("now", "out", 1597)]


def test_an_address_that_changes_in_mid_call_diverges(daemon, shop):
    def move():
        next(iter(shop.checkouts.values()))["method"]["destinations"][0]["street_address"] = "1 Other Road"

    on(shop, "POST /complete", move)
    assert "another address" in str(daemon.run(buy(), expect="diverged")["receipt"]["did"])


def test_a_new_warning_voids_the_preview_and_the_address_in_a_label_is_masked(daemon, shop):
    shop.fees = {"Courier to 14 Alder Ln": 100}
    plan = daemon.propose(buy())
    assert "Alder" not in json.dumps(plan)
    next(iter(shop.checkouts.values()))["messages"].append({"type": "warning", "content": "Final sale."})
    assert "Final sale" in daemon.approve(plan, "stale")["problems"][0]["message"]


def test_a_pending_order_that_is_cancelled_and_a_decline_whose_reply_is_lost(daemon, shop):
    shop.is_slow = True
    ended = daemon.run(buy(), expect="stopped")
    next(iter(shop.checkouts.values()))["status"] = "canceled"
    assert outcomes(settled(daemon, ended)) == ["declined"]
    shop.token = "another"
    on(shop, "POST /complete", "lose")
    assert outcomes(daemon.run(buy(), expect="failed")) == ["declined"]


def test_a_disclosure_is_left_to_the_shops_own_page(daemon, shop, monkeypatch):
    nuts = {"type": "warning", "presentation": "disclosure", "content": "Contains tree nuts."}

    def disclosing(call, serve=shop._serve):
        status, said = serve(call)
        return status, said | {"messages": [nuts], "continue_url": "https://shop.example/finish"}

    monkeypatch.setattr(shop, "_serve", disclosing)
    ended = daemon.run(buy(), expect="stopped")
    assert (outcomes(ended), len(shop.orders)) == (["needs_person"], 0)


@both_bindings
def test_a_shop_that_wants_the_buyers_profile_says_so(daemon, shop, monkeypatch):
    monkeypatch.setattr(shop, "_serve", lambda _call: (424, {"code": "profile_unreachable"}))
    assert "`profile_url`" in daemon.problem(buy())["message"]


def told(shop):
    sent = b" ".join(call.data for call in shop.seen).decode()
    return [each for each in ("Alex", "Alder", "Springfield", "alex@acme.example", "97477") if each in sent]


@every_version
def test_until_approval_the_shop_learns_only_the_area(configure, shop):
    daemon = configure(shop=shop_account(shop, email="alex@acme.example")).start()
    plan = daemon.propose(buy())
    assert told(shop) == ["97477"]
    assert "14 Alder Lane" in private(daemon, plan, daemon.approver).json["facts"]["Delivery address"]
    daemon.approve(plan)
    (held,) = shop.checkouts.values()
    assert (len(told(shop)), held["method"]["destinations"][0]["street_address"]) == (5, "14 Alder Lane")


@pytest.mark.parametrize("how", ["prices no delivery", "refuses", "config"])
def test_a_shop_that_cannot_quote_on_the_area_gets_the_address_and_the_preview_says_so(configure, shop, how):
    shop.quotes_on = "address" if how == "prices no delivery" else "area"
    if how == "refuses":
        shop.intercept = lambda call: (
            None if b'"area"' not in call.data else (422, {"detail": "Give a street_address."})
        )
    daemon = configure(shop=shop_account(shop, **{"quote_with_address": True} if how == "config" else {})).start()
    plan = daemon.propose(buy())
    assert ("Alder" in told(shop), "address_disclosed" in codes(plan)) == (True, True)
    assert did(daemon.approve(plan)) == would(plan) == [("now", "out", 1597)]


def test_an_item_that_is_not_sold_earns_the_shop_no_address(daemon, shop):
    daemon.problem(buy([{"id": "caviar"}]))
    assert told(shop) == ["97477"]


@both_bindings
def test_a_total_that_rises_with_the_whole_address_is_not_paid(daemon, shop):
    plan = daemon.propose(buy())
    shop.intercept = lambda call: shop.fees.update(Rural=5500) if b"Alder" in call.data else None
    ended = daemon.approve(plan, "stopped")
    assert (outcomes(ended), completions(shop), shop.orders) == (["needs_person"], [], {})
    assert "from $15.97 to $70.97" in ended["receipt"]["steps"][0]["detail"]


def test_history_shows_what_was_paid_and_a_pending_order_reads_as_pending(daemon, shop):
    on(shop, "POST /complete", lambda: shop.fees.update(Surge=4000))
    daemon.run(buy(), expect="diverged")
    listed = daemon.call("GET", "/history", daemon.approver).body.decode() + daemon.cli("plans").stdout
    assert (listed.count("$55.97"), "$15.97" in listed) == (4, False)  # the total, the row twice, and the terminal
    daemon.close_incidents()
    shop.is_slow, shop.intercept = True, lambda _: None
    pending = daemon.run(buy(), expect="stopped")
    for shown in (
        daemon.call("GET", f"/plans/{pending['id']}", daemon.approver).body.decode(),
        daemon.cli("show", pending["id"]).stdout,
    ):
        assert ("not confirmed yet" in shown, "Stopped" in shown, "No effect" in shown) == (True, False, False)


def test_no_checkout_is_opened_during_a_halt_and_one_is_still_cancelled(daemon, shop):
    plan = daemon.propose(buy())
    daemon.halt()
    assert daemon.problem(buy())["code"] == "halted"
    daemon.tell(plan, "reject")
    eventually(lambda: states(shop) == ["canceled"])


def test_goods_that_are_sold_by_weight_are_shown_by_weight(daemon, shop):
    shop.products["cheese"], shop.units["cheese"] = ("Cheddar", 1999), {"unit": "KGM", "scale": 2, "display_text": "kg"}
    (found,) = daemon.read("purchase.search", account="shop", query="cheddar")
    assert (found["price"], found["price_per"], found["quantity_of_1"]) == ("19.99", "kg", "0.01 kg")
    ended = daemon.run(buy([{"id": "cheese", "quantity": 150}]))
    assert (lines(ended)[0], did(ended)) == (("1.50 kg of Cheddar, at $19.99 per kg", "$29.98"), [("now", "out", 3797)])


@both_bindings
def test_a_shop_that_takes_an_amount_cannot_charge_more(daemon, shop):
    shop.takes_amounts = True
    assert codes(daemon.run(buy())) == []
    on(shop, "POST /complete", lambda: shop.fees.update(Surge=500))
    assert (outcomes(daemon.run(buy(), expect="failed")), len(shop.orders)) == (["declined"], 1)
    assert [call.params["payment"]["instruments"][0]["amount"] for call in completions(shop)] == [1597, 1597]


def adding(shop, monkeypatch, **fields):
    shown = shop._shown
    monkeypatch.setattr(shop, "_shown", lambda name: shown(name) | fields)


def test_an_amount_that_the_shop_has_not_agreed_to_is_sent_and_is_not_called_a_lock(daemon, shop, monkeypatch):
    shop.takes_amounts = True
    adding(shop, monkeypatch, ucp={"capabilities": {}})
    assert codes(daemon.run(buy())) == ["total_not_locked"]
    assert completions(shop)[0].params["payment"]["instruments"][0]["amount"] == 1597


def test_instalments_are_not_shown_as_paid_now_and_return_terms_are_shown(daemon, shop, monkeypatch):
    term = {"id": "later", "schedules": [{"type": "immediate"}, {"type": "deferred"}]}
    returns = {"type": "dev.ucp.shopping.policy.return", "description": {"plain": "No returns."}}
    adding(shop, monkeypatch, payment={"terms": [term], "selected_term_id": "later"}, policies=[returns])
    ended = daemon.run(buy(), expect="stopped")
    assert (would(ended), completions(shop)) == ([], [])
    assert ended["rehearsal"]["planned"][0]["where"]["Refund policy"] == f"No returns. {shop.url}/refunds"


def test_an_order_that_waits_for_its_buyer_gives_the_link_and_is_watched(daemon, shop, monkeypatch):
    shop.is_slow = True
    adding(shop, monkeypatch, actions={"example.challenge": [{"id": "1"}]})
    ended = daemon.run(buy(), expect="stopped")
    assert (outcomes(ended), "waits for you" in ended["receipt"]["steps"][0]["detail"]) == (["pending"], True)
    assert f"{shop.url}/finish/" in daemon.cli("show", ended["id"]).stdout
