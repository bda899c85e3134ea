"""Encrypting what agents ask for and what plans send, since either can hold a secret."""

import hmac
import secrets
from collections.abc import Callable
from hashlib import blake2b

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

_NONCE = 12  # bytes


class Cipher:
    def __init__(self, key: bytes) -> None:
        self._key = key

    def encrypt(self, data: bytes, plan_id: str) -> bytes:
        nonce = secrets.token_bytes(_NONCE)
        return nonce + self._for(plan_id).encrypt(nonce, data, None)

    def decrypt(self, data: bytes, plan_id: str) -> bytes:
        """Data that has been altered comes back empty, and so fails the check of its digest."""
        try:
            return self._for(plan_id).decrypt(data[:_NONCE], data[_NONCE:], None)
        except (InvalidTag, ValueError):
            return b""

    def salt(self, seed: str) -> str:
        """Give the salt for the plan with this seed. It cannot be worked out without the key."""
        return hmac.digest(self._key, f"salt {seed}".encode(), "sha256").hex()

    def keyed(self, digest: str) -> str:
        """Give a keyed form of a digest, so that nobody can test guesses at a secret against it."""
        return "sha256:" + hmac.digest(self._key, f"digest {digest}".encode(), "sha256").hex()

    def shortener(self, agent: str) -> Callable[[str], int]:
        """Give a function that makes keyed digests of 64 bits. Those of two agents cannot be matched."""
        key = hmac.digest(self._key, f"sightings {agent}".encode(), "sha256")
        return lambda text: int.from_bytes(
            blake2b(text.encode(errors="replace"), digest_size=8, key=key).digest(), signed=True
        )

    def _for(self, plan_id: str) -> AESGCM:
        return AESGCM(hmac.digest(self._key, f"plan {plan_id}".encode(), "sha256"))
