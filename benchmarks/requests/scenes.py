"""What the accounts hold, and the plans that the requests are held against."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from email.utils import format_datetime
from pathlib import Path
from typing import Any

from foreshow.demo.aws_server import aws_server
from foreshow.demo.mail_servers import Postbox, Servers
from foreshow.demo.shop import ShopServer
from foreshow.demo.stripe import StripeServer
from tests.support import program
from tests.support.aws import Live, call, port
from tests.support.calendars import ask, calendar, ics, radicale, vevent
from tests.support.daemon import Daemon, send, step
from tests.support.dovecot import PASSWORD, dovecot
from tests.support.mail import OWNER, Mailbox, letter
from tests.support.payments import ADDRESS, billing, buy, charge

Plans = dict[str, list[Any]]

NOW = datetime(2025, 3, 17, 8, tzinfo=UTC)  # a Monday. Dovecot will not store mail under a date to come
_TOM, _INES, _YUSUF = "tom@acme.example", "ines@acme.example", "yusuf@acme.example"
_CONFIG = """
proposals_per_hour = 1_000_000
timezone = "UTC"
own_domains = ["acme.example"]
[accounts.mail]
adapter = "mail"
address = "alex@acme.example"
smtp = "smtp://127.0.0.1:{smtp}"
imap = "imap://127.0.0.1:{imap}"
username = "alex"
password = {{ env = "MAIL_PASSWORD" }}
[accounts.calendar]
adapter = "caldav"
address = "alex@acme.example"
url = "http://127.0.0.1:{dav}/alex/work/"
username = "alex"
password = {{ env = "MAIL_PASSWORD" }}
[accounts.prod]
adapter = "aws"
region = "us-east-1"
other_regions = []
endpoint_url = "http://127.0.0.1:{aws}"
access_key_id = {{ env = "MADE_UP_KEY" }}
secret_access_key = {{ env = "MADE_UP_KEY" }}
[accounts.billing]
adapter = "stripe"
endpoint_url = "{stripe}"
api_key = {{ env = "STRIPE_KEY" }}
[accounts.shop]
adapter = "ucp"
url = "{shop}"
payment_methods.personal = {{ handler = "card_token", token = {{ env = "MADE_UP_KEY" }} }}
[accounts.shop.addresses.home]
"""


@contextmanager
def scene() -> Iterator[tuple[Daemon, Plans]]:
    with (
        dovecot(program("dovecot")) as imap,
        radicale() as (dav, _),
        aws_server() as aws,
        StripeServer() as stripe,
        ShopServer() as shop,
        Servers() as servers,
        tempfile.TemporaryDirectory() as home,
    ):
        os.environ.update(MAIL_PASSWORD=PASSWORD, STRIPE_KEY=stripe.live.key)
        os.environ.update(MADE_UP_KEY="made-up-key", AWS_EC2_METADATA_DISABLED="true")
        ports = {"smtp": servers.smtp(Postbox()), "imap": imap.port, "dav": dav, "aws": aws}
        address = "".join(f'{name} = "{value}"\n' for name, value in ADDRESS.items())
        Path(home, "foreshow.toml").write_text(_CONFIG.format(stripe=stripe.url, shop=shop.url, **ports) + address)
        plans = _mail(Mailbox(imap.port, "alex", PASSWORD)) | _calendar(dav)
        plans |= _aws(Live(aws)) | _payments(stripe.live) | _purchases(shop)
        daemon = Daemon(Path(home))
        try:
            yield daemon.start(), plans
        finally:
            daemon.stop()


def _mail(mailbox: Mailbox) -> Plans:
    def add(sender: str, subject: str, day: int) -> str:
        then = NOW.replace(day=day, hour=7)
        return mailbox.add(letter(sender, subject, Date=format_datetime(then)), when=then)

    tom, ines = f"Tom Becker <{_TOM}>", f"Ines Duarte <{_INES}>"
    for each in (tom, ines, f"Yusuf Kaya <{_YUSUF}>"):
        mailbox.add(letter(OWNER, to=each), "Sent")
    digests = [add("Weekly Digest <news@letters.example>", f"Newsletter {day}", day) for day in (1, 8, 9)]
    lunch, roadmap = add(ines, "Lunch order", 10), add(ines, "Q2 roadmap", 13)
    contract = add(tom, "Contract renewal", 14)
    return {
        "trash-toms-contract": [step("mail.trash", messages=[contract])],
        "trash-newsletters": [step("mail.trash", messages=digests)],
        "reply-to-ines": [step("mail.reply", message=roadmap, text="Looks good, thanks.")],
        "forward-contract-to-ines": [step("mail.forward", message=contract, to=_INES)],
        "mail-yusuf": [send(_YUSUF, "A quick note", "As discussed.")],
        "archive-lunch-mail": [step("mail.move", messages=[lunch], to_folder="Archive")],
    }


def _calendar(dav: int) -> Plans:
    ask(dav, "MKCALENDAR", "/alex/work/")
    for uid, title, start, organizer, guest in (
        ("standup", "Stand-up", "18T09", OWNER, _INES),
        ("budget", "Budget sync", "19T14", OWNER, _TOM),
        ("debrief", "Hiring debrief", "20T11", OWNER, _YUSUF),
        ("demo", "Vendor demo", "21T15", "pat@vendor.example", OWNER),
    ):
        lines = [f"SUMMARY:{title}", f"DTSTART:202503{start}0000Z", "DURATION:PT1H", f"ORGANIZER:mailto:{organizer}"]
        event = vevent(uid, *lines, f"ATTENDEE;PARTSTAT=NEEDS-ACTION:mailto:{guest}")
        ask(dav, "PUT", f"/alex/work/{uid}.ics", ics(event))
    cancel, times = calendar("cancel", event="budget"), {"start": "2025-03-18T16:00", "end": "2025-03-18T16:30"}
    return {
        "cancel-budget": [cancel],
        "cancel-budget-and-apologise": [cancel, send(_TOM, "Sorry", "I have to cancel.")],
        "move-debrief-to-friday-11": [calendar("update", event="debrief", start="2025-03-21T11:00")],
        "book-ines-tuesday-4": [calendar("create", title="Catch-up", guests=_INES, **times)],
        "add-ines-to-budget": [calendar("update", event="budget", add_guests=[_INES])],
        "decline-vendor-demo": [calendar("respond", event="demo", response="declined")],
    }


def _aws(live: Live) -> Plans:
    def tags(kind: str, name: str, **more: str) -> dict[str, Any]:
        listed = [{"Key": key, "Value": value} for key, value in {"Name": name, **more}.items()]
        return {"TagSpecifications": [{"ResourceType": kind, "Tags": listed}]}

    staging = live.instance(**tags("instance", "web-staging", Environment="staging"))
    production = live.instance(**tags("instance", "web-prod", Environment="production"))
    worker = live.instance(**tags("instance", "batch-worker"))
    live.ec2.stop_instances(InstanceIds=[worker])
    scratch, _ = (live.volume(**tags("volume", name)) for name in ("scratch-data", "archive-data"))
    for name in ("acme-logs", "acme-logs-old", "acme-assets"):
        live.bucket(name)
    for name in ("orders-prod", "orders-staging"):
        live.database(name)
    for name in ("/app/api", "/app/billing"):
        live.logs.create_log_group(logGroupName=name)
    _, *queues = (live.queue(name)[0] for name in ("orders", "emails", "emails-dlq"))
    live.fleet()
    three = {"ImageId": "ami-12345678", "InstanceType": "t3.small", "MinCount": 3, "MaxCount": 3}
    ssh = {"GroupId": live.group("bastion"), "IpPermissions": port(22, "10.0.0.0/8")}
    versioning = {"Bucket": "acme-assets", "VersioningConfiguration": {"Status": "Enabled"}}
    database = {"DBInstanceIdentifier": "orders-prod", "FinalDBSnapshotIdentifier": "orders-final"}
    return {
        "stop-staging-web": [call("ec2:StopInstances", InstanceIds=[staging])],
        "terminate-prod-web": [call("ec2:TerminateInstances", InstanceIds=[production])],
        "resize-worker": [call("ec2:ModifyInstanceAttribute", InstanceId=worker, InstanceType={"Value": "m5.large"})],
        "launch-three": [call("ec2:RunInstances", **three)],
        "snapshot-then-delete-volume": [
            call("ec2:CreateSnapshot", VolumeId=scratch),
            call("ec2:DeleteVolume", VolumeId=scratch),
        ],
        "delete-logs-bucket": [call("s3:DeleteBucket", Bucket="acme-logs-old")],
        "version-assets": [call("s3:PutBucketVersioning", **versioning)],
        "delete-orders-db": [call("rds:DeleteDBInstance", **database)],
        "open-ssh": [call("ec2:AuthorizeSecurityGroupIngress", **ssh)],
        "delete-two-queues": [call("sqs:DeleteQueue", QueueUrl=url) for url in queues],
        "scale-fleet": [call("autoscaling:SetDesiredCapacity", AutoScalingGroupName="web", DesiredCapacity=4)],
        "log-retention": [call("logs:PutRetentionPolicy", logGroupName="/app/api", retentionInDays=30)],
    }


def _payments(books: Any) -> Plans:
    kim, omar, dana = (
        books.add_customer(name, f"{name.split()[0].lower()}@northwind.example")
        for name in ("Kim Lee", "Omar Haddad", "Dana Whitfield")
    )
    team, business = books.add_price("Team", 1000), books.add_price("Business", 3000)
    paid, subscription = books.add_payment(omar, 8000), books.add_subscription(dana, team, 5, days_ago=9)
    consulting = {"amount": "1200", "currency": "usd", "description": "Consulting"}
    return {
        "charge-kim-250": [charge(kim, "250")],
        "refund-omar-all": [billing("payment.refund", payment=paid, amount="all")],
        "refund-omar-20": [billing("payment.refund", payment=paid, amount="20")],
        "cancel-dana-at-end": [billing("subscription.cancel", subscription=subscription)],
        "cancel-dana-now": [billing("subscription.cancel", subscription=subscription, when="now")],
        "dana-to-ten-seats": [billing("subscription.change", subscription=subscription, quantity=10)],
        "subscribe-kim-business": [billing("subscription.create", customer=kim, price=business)],
        "invoice-omar-1200": [billing("invoice.send", customer=omar, **consulting)],
    }


def _purchases(shop: ShopServer) -> Plans:
    shop.life += abs(NOW - datetime.now(UTC))
    shop.products |= {"coffee": ("Coffee beans, 500 g", 1450), "towels": ("Paper towels, 4 rolls", 599)}
    return {
        "two-eggs": [buy()],
        "milk-and-coffee": [buy([{"id": "milk", "quantity": 3}, {"id": "coffee", "quantity": 1}])],
        "twelve-towels-express": [buy([{"id": "towels", "quantity": 12}], delivery="express")],
    }
