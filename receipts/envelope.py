"""An in-toto statement in a DSSE envelope."""

import json
import math
from base64 import b64encode
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import orjson
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from foreshow.contracts.base.canonical import canonical, canonical_pieces
from foreshow.contracts.base.model import Model
from foreshow.receipts.errors import Unsound
from foreshow.receipts.keys import from_base64, key_id, signed_by, to_base64

# The number at the end of each type is the version of its predicate's format.
RECEIPT = "urn:foreshow:receipt:1"
ALLOWANCE = "urn:foreshow:allowance:1"
PREVIEW_CALL = "urn:foreshow:preview-call:1"
KEY = "urn:foreshow:key:1"
RULE = "urn:foreshow:rule:1"
OVERSIGHT = "urn:foreshow:oversight:1"
VIOLATION = "urn:foreshow:violation:1"

_PAYLOAD_TYPE = b"application/vnd.in-toto+json"
_OPENING = b'{"payload":"'
_PIECE = 3 * 2**16  # bytes. Base64 pads any piece that is not a multiple of 3.


class Signature(Model):
    keyid: str
    sig: str


class SignedEntry(Model):
    payloadType: Literal["application/vnd.in-toto+json"]
    payload: str
    signatures: tuple[Signature, ...]


@dataclass(frozen=True)
class Sealed:
    """A `SignedEntry` that has just been made. A receipt can be 100 MB, so its base64 is never held whole."""

    payload: memoryview
    ending: bytes  # what follows the payload

    @property
    def size(self) -> int:
        """The length of its canonical JSON."""
        return len(_OPENING) + 4 * math.ceil(len(self.payload) / 3) + len(self.ending)

    def __iter__(self) -> Iterator[bytes]:
        """Yield its canonical JSON, in pieces."""
        yield _OPENING
        for start in range(0, len(self.payload), _PIECE):
            yield b64encode(self.payload[start : start + _PIECE])
        yield self.ending


def seal(key: Ed25519PrivateKey, predicate_type: str, predicate: Model, name: str, digest: str) -> Sealed:
    """Sign `predicate` as a statement about the subject with this name and digest."""
    algorithm, _, value = digest.partition(":")
    subject = orjson.dumps([{"digest": {algorithm: value}, "name": name}])
    # Written out in canonical order into one buffer, so that there is only one copy of a large predicate.
    signed = bytearray(b'{"_type":"https://in-toto.io/Statement/v1","predicate":')
    for piece in canonical_pieces(predicate):
        signed += piece
    signed += b',"predicateType":%b,"subject":%b}' % (orjson.dumps(predicate_type), subject)
    signed[:0] = _header(size := len(signed))
    signature = Signature(keyid=key_id(key.public_key()), sig=to_base64(key.sign(signed)))
    ending = b'","payloadType":"%b","signatures":[%b]}' % (_PAYLOAD_TYPE, canonical(signature))
    return Sealed(memoryview(signed)[-size:], ending)


def unseal(envelope: SignedEntry, key: Ed25519PublicKey) -> dict[str, Any]:
    """Return the signed statement. Raises Unsound unless the key signed exactly these bytes."""
    payload = from_base64(envelope.payload)
    if not any(signed_by(key, from_base64(each.sig), _header(len(payload)) + payload) for each in envelope.signatures):
        if all(each.keyid != key_id(key) for each in envelope.signatures):
            raise Unsound("It was not signed by this key. Check that the key is that daemon's.")
        raise Unsound("The signature does not match: the contents were altered after signing.")
    statement: dict[str, Any] = json.loads(payload)
    return statement


def _header(size: int) -> bytes:
    """Give what DSSE puts before a payload of this size, to make the bytes that are signed."""
    return b"DSSEv1 %d %b %d " % (len(_PAYLOAD_TYPE), _PAYLOAD_TYPE, size)
