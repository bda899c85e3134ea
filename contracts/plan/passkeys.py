"""The decision that a passkey signs, and the stored signature. Binary fields are unpadded base64url, as in WebAuthn."""

import hashlib
from datetime import datetime
from typing import Literal

from pydantic import Field

from foreshow.contracts.base.canonical import canonical
from foreshow.contracts.base.model import Model

Deed = Literal[
    "approve",
    "resolve",
    "lift",
    "accept",
    "resume",
    "end_guard",
    "close",
    "invite",
    "remove_passkey",
    "grant",
    "add_agent",
    "sign_in",
    "enrol",
]


class Decision(Model):
    deed: Deed
    subject: str  # for an approval, the plan's digest, or the digests of several plans with a space between them
    nonce: str
    expires: datetime

    @property
    def challenge(self) -> bytes:
        return hashlib.sha256(canonical(self)).digest()

    def approves(self, digest: str) -> bool:
        return self.deed == "approve" and digest in self.subject.split(" ")


class Signed(Model):
    """A WebAuthn assertion, with the decision whose hash was its challenge."""

    decision: Decision
    passkey: str
    authenticator_data: str
    client_data: str
    signature: str


class Passkey(Model):
    id: str
    approver: str
    label: str
    origin: str
    public_key: str  # COSE
    enrolled_at: datetime
    revoked_at: datetime | None = None
    # The id of the token that it was added with. Such a passkey only signs in, and is revoked with that token.
    rests_on: str | None = Field(None, exclude_if=lambda token: token is None)


class Pinned(Model):
    """The file that `foreshow verify --approvers` takes."""

    format: Literal[1]
    items: tuple[Passkey, ...]
