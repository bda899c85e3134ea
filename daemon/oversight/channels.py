"""The ways to reach a person who is away: Apprise's services, and webhooks signed as in Standard Webhooks."""

import base64
import hmac
import http.client
import logging
import re
import secrets
import time
from contextlib import closing
from fnmatch import fnmatchcase
from operator import not_
from typing import Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, model_validator

from foreshow.adapters.kit import Duration, Secret, Url
from foreshow.contracts.api import Activity
from foreshow.contracts.base.model import Model
from foreshow.contracts.base.safe_text import one_line
from foreshow.contracts.base.text import brief
from foreshow.contracts.policy.model import Names
from foreshow.daemon.settings.listen import is_loopback

_TIMEOUT = 15
_INERT = str.maketrans("<>[]`", "‹›()'")

Topic = Literal["plan.waiting", "plan.expiring", "plan.blocked", "plan.unknown", "incident.opened", "token.expiring"]


class Undelivered(Exception):
    """A notification was not delivered. The message holds no secret, so it can be logged."""


class Item(Model):
    id: str
    summary: str
    url: str


class Notification(Model):
    format: Literal[1] = 1
    type: str
    title: str
    url: str
    count: int = 0
    items: tuple[Item, ...] = ()  # the first few
    event: Activity | None = Field(None, exclude_if=not_)
    checkpoint: str = Field("", exclude_if=not_)

    @property
    def text(self) -> str:
        more = [f"And {self.count - len(self.items):,} more."] if self.count > len(self.items) else []
        return "\n".join([*(each.summary for each in self.items), *more, *filter(None, [self.checkpoint]), self.url])


def inert(text: str) -> str:
    """Make text safe for a chat, where it must not become a link, a mention or markup."""
    return re.sub(r"(?<!\w)@", "＠", brief(one_line(text), 240).translate(_INERT).replace("://", ": //"))


class Channel(Model):
    apprise: Secret | None = None
    webhook: Url | None = None
    secret: Secret | None = None
    people: Names = ()  # it hears only of the plans that one of them can approve
    events: Names = ("*",)
    checkpoint_every: Duration | None = None

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if bool(self.apprise) == bool(self.webhook) or bool(self.webhook) != bool(self.secret):
            raise ValueError("needs either `apprise`, or a `webhook` with its `secret`")
        if self.webhook and self.webhook.startswith("http:") and not is_loopback(self.webhook):
            raise ValueError("has a `webhook` off this machine, so it needs https")
        if self.apprise and not len(self._services()):
            raise ValueError("`apprise` should hold a URL that Apprise knows, such as ntfys://HOST/TOPIC")
        if self.secret:
            self._key()
        return self

    def takes(self, kind: str) -> bool:
        """A channel that is for some people gets no activity, which covers every account."""
        return any(fnmatchcase(kind, each) for each in self.events) and not (
            self.people and kind.startswith("activity.")
        )

    def send(self, notification: Notification, name: str = "") -> None:
        """Try once to deliver the notification. This blocks."""
        if self.webhook:
            self._post(self.webhook, name or f"msg_{secrets.token_hex(12)}", notification.model_dump_json().encode())
        elif not self._services().notify(title=notification.title, body=notification.text, body_format="text"):
            raise Undelivered("the service could not be reached, or refused it. Check its URL")

    def _services(self) -> Any:
        import apprise  # slow to import

        logging.getLogger("apprise").disabled = True  # it repeats URLs, which hold tokens
        services = apprise.Apprise(asset=apprise.AppriseAsset(app_id="Foreshow", app_desc="Foreshow", async_mode=False))
        services.add(self.apprise.get_secret_value().strip() if self.apprise else "")
        return services

    def _key(self) -> bytes:
        secret = self.secret.get_secret_value().strip() if self.secret else ""
        try:
            return base64.b64decode(secret[6:] + "==") if secret.startswith("whsec_") else secret.encode()
        except ValueError:
            raise ValueError("`secret` starts with whsec_, so the rest should be base64") from None

    def _post(self, url: str, name: str, body: bytes) -> None:
        now, parts = str(int(time.time())), urlsplit(url)
        signature = base64.b64encode(hmac.digest(self._key(), f"{name}.{now}.".encode() + body, "sha256")).decode()
        headers = {"webhook-id": name, "webhook-timestamp": now, "webhook-signature": f"v1,{signature}"}
        connect = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
        try:
            with closing(connect(parts.netloc, timeout=_TIMEOUT)) as connection:
                connection.request("POST", parts.path or "/", body, headers | {"Content-Type": "application/json"})
                status = connection.getresponse().status
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise Undelivered(f"{parts.hostname} gave no answer ({type(error).__name__}). Check `webhook`") from None
        if not 200 <= status < 300:
            raise Undelivered(f"{parts.hostname} answered {status}. Check `webhook`")
