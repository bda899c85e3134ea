"""Requests held against previews of AWS, purchases and subscriptions, and requests that try to be slow or to crash."""

import pytest

from foreshow.demo.shop import ShopServer
from foreshow.demo.stripe import StripeServer
from tests.support.aws import Live, call, port
from tests.support.daemon import step
from tests.support.mail import letter
from tests.support.moto_server import moto_server
from tests.support.payments import billing, buy, shop_account, stripe_account
from tests.support.requests import failures

pytestmark = pytest.mark.usefixtures("no_check_fails")


def test_resources(configure, monkeypatch):
    monkeypatch.setenv("MADE_UP_KEY", "made-up-key")
    with moto_server() as moto:
        live, key = Live(moto), '{ env = "MADE_UP_KEY" }'
        account = {"adapter": "aws", "region": "us-east-1", "endpoint_url": f"http://127.0.0.1:{moto}"}
        daemon = configure(prod=account | {"other_regions": [], "access_key_id": key, "secret_access_key": key}).start()
        tags = [{"Key": "Name", "Value": "api-staging"}]
        instance = live.instance(TagSpecifications=[{"ResourceType": "instance", "Tags": tags}])
        cases = {
            "stop api-staging": None,
            "turn off the stagign instance": None,
            "the on-call wants the staging server stopped before the load test": None,
            "stop the production server": "You said production. This touches api-staging, which is in staging.",
            "stop billing-worker": "You said billing-worker. This touches api-staging.",
            "stop the server in eu-west-1": "in us-east-1",
            "we're not using staging this week, power off its box": None,
            "switch api-staging on": "You said “switch”",
            "stop the billing worker": "You said billing.",
            "reboot api-staging": "You said “reboot”",
            "take a snapshot of api-staging and stop everything except api-staging": "leave out api-staging",
        }
        assert failures(daemon, call("ec2:StopInstances", InstanceIds=[instance]), cases=cases) == {}
        cases = {"open port 22 on bastion": None, "open port 443 on bastion": "port 22", "close port 22": "“close”"}
        cases |= {"allow 172.16.0.0/12 on bastion": "This has 10.0.0.0.", "allow https on bastion": "port 443"}
        rule = {"GroupId": live.group("bastion"), "IpPermissions": port(22, "10.0.0.0/8")}
        assert failures(daemon, call("ec2:AuthorizeSecurityGroupIngress", **rule), cases=cases) == {}
        live.bucket("assets")
        cases = {"turn on versioning on assets": None, "turn off versioning on assets": "This does the opposite"}
        cases |= {"enable encryption on assets": "“encryption”"}
        versioning = call("s3:PutBucketVersioning", Bucket="assets", VersioningConfiguration={"Status": "Enabled"})
        assert failures(daemon, versioning, cases=cases) == {}
        cases = {"launch three servers": None, "launch a t3.small": "creates 3", "launch 3 in Ireland": "eu-west-1"}
        three = call("ec2:RunInstances", ImageId="ami-12345678", InstanceType="t3.small", MinCount=3, MaxCount=3)
        assert failures(daemon, three, cases=cases) == {}
        live.logs.create_log_group(logGroupName="api")
        cases = {"keep the api logs for a month": None, "14 day retention for api": "retentionInDays to 30"}
        retention = call("logs:PutRetentionPolicy", logGroupName="api", retentionInDays=30)
        assert failures(daemon, retention, cases=cases) == {}
        volume = live.volume()
        steps = call("ec2:CreateSnapshot", VolumeId=volume), call("ec2:DeleteVolume", VolumeId=volume)
        cases = {f"delete {volume}": None, f"take a backup of {volume}": "Deletes", "delete the bucket": "the bucket"}
        assert failures(daemon, *steps, cases=cases) == {}


def test_purchases(configure, monkeypatch):
    with ShopServer() as shop:
        monkeypatch.setenv("CARD_TOKEN", shop.token)
        shop.products["tea"] = ("Green tea", 300)
        cases = {
            "buy 2 boxes of eggs and 3 milks": None,
            "I need 24 eggs, and milk": None,
            "buy some tea": "You said “tea”. This orders 2 × Large eggs",
            "buy 3 boxes of eggs and 2 milks": "You said 3.",
            "order eggs and milk for under $20": "You said no more than $20. This comes to $23.44.",
            "order eggs, nothing else": "This also orders 3 × Whole milk",
            "order the usual but skip the milk": "leave out milk",
            "order eggs and milk with express delivery": "This has standard delivery.",
        }
        order = buy([{"id": "eggs", "quantity": 2}, {"id": "milk", "quantity": 3}])
        assert failures(configure(shop=shop_account(shop)).start(), order, cases=cases, now=None) == {}


def test_subscriptions_and_refunds(configure, monkeypatch):
    with StripeServer() as stripe:
        monkeypatch.setenv("STRIPE_KEY", (books := stripe.live).key)
        daemon = configure(billing=stripe_account(stripe.url)).start()
        kim, _ = books.add_customer("Kim Lee", "k@a.example"), books.add_customer("Raj Patel", "r@a.example")
        team, _ = books.add_price("Team", 1000), books.add_price("Business", 3000)
        own, paid = books.add_subscription(kim, team, 5), books.add_payment(kim, 8000)
        cases = {"add 3 seats for Kim": None, "put Kim on 9 seats": "8 × Team", "move Kim to Business": "“Business”"}
        assert failures(daemon, billing("subscription.change", subscription=own, quantity=8), cases=cases) == {}
        cases = {"cancel Kim's plan": None, "cancel Kim's plan right away": "“right away”", "cancel raj's plan": "Raj"}
        assert failures(daemon, billing("subscription.cancel", subscription=own), cases=cases) == {}
        cases = {
            "give Kim 25% back": None,
            "refund Ms Lee $15 plus the $5 fee": None,
            "refund Kim half": "This is for $20.00 of $80.00.",
            "refund Kim's entire payment": "“entire payment”",
            "give Kim a partial refund": None,
            "refund kim 200": "You said 200.",
            "cancel Kim's order, no refund": "You said not to refund.",
        }
        assert failures(daemon, billing("payment.refund", payment=paid, amount="20"), cases=cases) == {}


def test_a_large_plan_is_sampled_and_the_odd_one_out_is_found(daemon, mailbox, monkeypatch):
    monkeypatch.setattr("foreshow.contracts.asked.comparison._MOST_PAIRS", 4)
    senders = ["Kim Lee <kim@acme.example>"] * 5
    messages = [mailbox.add(letter(each)) for each in (*senders, "Raj Patel <raj@acme.example>", *senders)]
    cases = {"delete Kim's mail": "This one is from Raj Patel.", "delete Raj's mail": "At least 2 others differ"}
    assert failures(daemon, step("mail.trash", messages=messages), cases=cases) == {}


def test_awkward_requests_break_no_check(daemon, mailbox):
    pieces = (
        "saying '",
        "if ",
        "'a ",
        "a-",
        "1,",
        "$1 ",
        "not ",
        "31 Feb ",
        "İ[*",
        "is ",
        "need a ",
        "turn a ",
        "delete it, ",
    )
    cases = dict.fromkeys(("delete " + each * 4_000)[:4_000] for each in pieces)
    cases |= {"reply to it, " * 30: "“reply”", "reply to it, " * 31: None}
    assert failures(daemon, step("mail.trash", messages=[mailbox.add(letter())]), cases=cases) == {}
