"""Secrets at rest, and what an agent may read (guarantee 11)."""

from datetime import timedelta

import pytest

from foreshow.adapters.caldav.hosts import is_related
from foreshow.contracts.base.canonical import digest
from foreshow.daemon.store import plans
from foreshow.daemon.store.sql import Connection
from tests.support import eventually
from tests.support.command import cli
from tests.support.daemon import send, step
from tests.support.mail import letter
from tests.support.mcp import connected
from tests.support.shelf import Shelf, put

BAN = '[[forbid]]\nname = "Private"\nagents = ["assistant"]\naccounts = ["mail"]\n'


def kept(daemon, plan):
    """How many intents and bodies of it the database has."""
    queries = (f"SELECT 1 FROM {table} WHERE plan_id = ?" for table in ("intents", "bodies"))
    return [len(daemon.ledger.database.read(Connection.column, each, plan["id"])) for each in queries]


def on_disk(daemon, *words):
    return [each for each in words for file in daemon.home.iterdir() if each.encode() in file.read_bytes()]


@pytest.fixture
def gate(with_adapter):
    shelf = Shelf()
    shelf.is_secret, shelf.held["report"] = True, "first-hunter"
    return with_adapter(shelf)


def test_a_secret_is_encrypted_and_is_erased_once_no_undo_needs_it(gate, smtp):
    plan = gate.propose(put(value="second-hunter"))
    body = f"/v1/plans/{plan['id']}/bodies/{plan['rehearsal']['planned'][0]['requests'][0]['body']}"
    assert (on_disk(gate, "hunter"), gate.call("GET", body, gate.approver).status) == ([], 403)
    gate.stop()
    assert cli("rotate-key", "--home", gate.home).returncode == 0
    ended = gate.start().approve(plan)
    eventually(lambda: kept(gate, plan) == [0, 1])
    undo = gate.approve(gate.undo(ended))
    assert [b"second-hunter" in smtp.deliveries[0].data, b"first-hunter" in smtp.deliveries[1].data] == [True, True]
    eventually(lambda: (kept(gate, plan), kept(gate, undo)[0]) == ([0, 0], 0))
    assert on_disk(gate, "hunter") == []


def test_a_plan_that_can_be_rehearsed_again_keeps_its_secret_for_a_week(gate):
    rejected, expired = gate.propose(put(value="a")), gate.propose(put(value="b"))
    gate.tell(rejected, "reject")
    gate.skew = timedelta(days=2)
    eventually(lambda: (kept(gate, rejected), gate.get(expired)["status"]) == ([0, 0], "expired"))
    assert kept(gate, expired)[0] == 1
    gate.skew = timedelta(days=10)
    eventually(lambda: kept(gate, expired) == [0, 0])
    assert "has been erased" in gate.tell(expired, "rehearse").json["detail"]


def test_no_plain_digest_of_an_intent_is_stored_or_given(gate):
    def offer(value):
        return gate.call("POST", "/v1/plans", gate.agent, {"steps": [put(value=value)]}, Idempotency_Key="once")

    plan = offer("4821").json
    plain = digest(gate.ledger.database.read(plans.intent, plan["id"]))
    assert (offer("4821").json["id"], offer("4822").status) == (plan["id"], 422)
    assert plain.encode() not in gate.call("GET", f"/v1/plans/{plan['id']}/document", gate.agent).body
    assert plain not in str(gate.approve(plan)) and on_disk(gate, plain) == []


class Test11ReadingIsGovernedToo:
    def ways(self, daemon, plan):
        """What a read, a body and an assertion each give."""
        body = f"/v1/plans/{plan['id']}/bodies/{plan['rehearsal']['planned'][0]['requests'][0]['body']}"
        asserted = daemon.offer(send(subject="New"), assertions=[step("mail.search") | {"count": 1}]).json
        return [daemon.ask("mail.search").status, daemon.call("GET", body, daemon.agent).status, asserted["status"]]

    def test_a_halt_stops_reads(self, daemon, mailbox, relay):
        plan = daemon.propose(step("mail.forward", message=mailbox.add(letter()), to="sam@acme.example"))
        daemon.halt()
        assert self.ways(daemon, plan) == [403, 403, "blocked"]
        with connected(daemon.url, daemon.agent) as agent:
            assert "halted" in agent.error("mail_search")
        asking = daemon.propose(step("mail.label", query={"text": "Hi"}, add="read"))
        seen = [
            asking,
            *(
                daemon.call("GET", f"/v1/plans{each}", daemon.agent).json
                for each in ("?limit=1", f"/{asking['id']}/document")
            ),
        ]
        assert ("Hello" in str(seen), "Hello" in str(daemon.get(asking))) == (False, True)
        assert daemon.cli("show", asking["id"], token=daemon.agent).returncode == 0
        daemon.resume()
        assert self.ways(daemon, plan) == [200, 200, "awaiting_approval"]

    def test_a_ban_on_an_agent_and_an_account_covers_reads_and_previews(self, daemon, mailbox):
        plan = daemon.propose(
            step("mail.forward", message=mailbox.add(letter(subject="Salaries")), to="a@acme.example")
        )
        daemon.set_policy(BAN)
        assert self.ways(daemon, plan) == [403, 403, "blocked"]
        assert "Salaries" not in str(daemon.propose(step("mail.trash", query={"text": "Hi"}), expect="blocked"))
        assert daemon.call("POST", "/v1/reads", daemon.token("other", "agent"), step("mail.search")).status == 200

    @pytest.mark.parametrize("narrower", ['effects = ["message"]', 'actions = ["mail.send"]'])
    def test_a_narrower_ban_does_not(self, daemon, narrower):
        daemon.set_policy(BAN + narrower)
        assert (daemon.ask("mail.search").status, daemon.problem(send())["code"]) == (200, "forbidden_by_policy")


@pytest.mark.parametrize(
    ("url", "configured", "is_kin"),
    [
        ("https://other.myshopify.com", "https://mine.myshopify.com", False),
        ("https://b.github.io", "https://a.github.io", False),
        ("https://other.co.uk", "https://shop.co.uk", False),
        ("https://x.mine.myshopify.com", "https://mine.myshopify.com", True),
        ("https://p42-caldav.icloud.com:443", "https://caldav.icloud.com", True),
        ("https://api.abc.com", "https://www.abc.com", True),
        ("http://api.abc.com", "https://www.abc.com", False),
        ("https://11.0.0.1", "https://10.0.0.1", False),
    ],
)
def test_a_login_goes_only_to_its_owners_domain(url, configured, is_kin):
    assert is_related(url, configured) == is_kin
