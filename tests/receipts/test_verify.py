"""Receipts from a real run, checked as a stranger would: with the file and a key."""

import base64
import hashlib
import json
import re
import shutil
import ssl

import pytest
import trustme
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from securesystemslib.dsse import Envelope
from securesystemslib.exceptions import VerificationError
from securesystemslib.signer import SSlibKey

from foreshow.receipts.errors import Unsound
from foreshow.receipts.verify import audit, verify
from tests.support.command import cli
from tests.support.daemon import send
from tests.support.mail import Smtp


@pytest.fixture
def key(daemon):
    return daemon.ledger.key.public_key()


def relabelled(file, old, new):
    changed = json.loads(file)
    payload = base64.b64decode(changed["envelope"]["payload"])
    assert old in payload
    changed["envelope"]["payload"] = base64.b64encode(payload.replace(old, new)).decode()
    return json.dumps(changed).encode()


def served_log(daemon):
    entries = daemon.call("GET", "/v1/log", daemon.approver).json["items"]
    return [json.dumps(entry).encode() for entry in entries], entries[-1]["checkpoint"]


def test_a_receipt_binds_the_plan_the_people_and_both_sets_of_effects(daemon, smtp, key):
    ended = daemon.run(send(text="For Kim's eyes only"))
    file = daemon.receipt_file(ended)
    receipt, payload = verify(file, key), base64.b64decode(json.loads(file)["envelope"]["payload"])
    statement, digest = json.loads(payload), ended["rehearsal"]["digest"]
    assert statement["_type"] == "https://in-toto.io/Statement/v1"
    assert statement["subject"] == [{"name": ended["id"], "digest": {"sha256": digest.removeprefix("sha256:")}}]
    assert (receipt.proposed_by, [(a.approver, a.digest) for a in receipt.approvals]) == (
        "assistant",
        [("alex", digest)],
    )
    (result,) = statement["predicate"]["steps"]
    assert (result["rehearsed"], result["observed"]) == (ended["rehearsal"]["would"], ended["receipt"]["did"])
    assert result["acts"][0]["body"] == "sha256:" + hashlib.sha256(smtp.deliveries[0].data).hexdigest()
    assert b"eyes only" not in payload


def test_securesystemslib_accepts_the_envelope(daemon, key):
    file = daemon.receipt_file(daemon.run(send()))
    envelope = json.loads(file)["envelope"]
    theirs = SSlibKey.from_crypto(key, keyid=envelope["signatures"][0]["keyid"])
    assert Envelope.from_dict(envelope).verify([theirs], 1) == {theirs.keyid: theirs}
    with pytest.raises(VerificationError):
        Envelope.from_dict(json.loads(relabelled(file, b"kim@", b"eve@"))["envelope"]).verify([theirs], 1)


def test_a_receipt_relabelled_from_live_to_test_fails(configure, account, servers, tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    url = f"smtps://127.0.0.1:{servers.smtp(Smtp(), listen={'ssl': context})}"
    daemon = configure(mail=account | {"smtp": url, "imap": None, "ca_file": "ca.pem"}).start()
    # The tests stay on loopback, so the peer's address is made up.
    monkeypatch.setattr("socket.socket.getpeername", lambda _: ("192.0.2.7", 465))
    key = daemon.ledger.key.public_key()
    file = daemon.receipt_file(daemon.run(send()))
    assert verify(file, key).steps[0].mode == "live"
    with pytest.raises(Unsound, match="altered after signing"):
        verify(relabelled(file, b'"mode":"live"', b'"mode":"test"'), key)


def test_each_part_of_the_file_is_checked(daemon, key):
    other, file = (json.loads(daemon.receipt_file(daemon.run(send()))) for _ in range(2))
    index = int(re.search(r"index (\d+)", file["proof"])[1])
    for defect, message in (
        ({"mode": "test"}, "mode: is not a known field"),
        ({"format": 2}, "format"),
        ({"proof": other["proof"]}, "does not lead from this entry"),
        ({"proof": file["proof"].replace(f"index {index}", f"index {index - 1}")}, "does not lead from this entry"),
        ({"proof": file["proof"].replace(f"\n{index + 1}\n", f"\n{index + 2}\n")}, "checkpoint was altered"),
        ({"proof": ""}, "tlog-proof"),
        ({"envelope": file["envelope"] | {"signatures": []}}, "not signed by this key"),
        ({"envelope": file["envelope"] | {"payload": "?"}}, "base64"),
    ):
        with pytest.raises(Unsound, match=message):
            verify(json.dumps(file | defect).encode(), key)
    with pytest.raises(Unsound, match="not signed by this key"):
        verify(json.dumps(file).encode(), Ed25519PrivateKey.generate().public_key())


def test_the_command_needs_only_the_file_and_the_key(daemon, tmp_path):
    ended = daemon.run(send())
    file, pem = tmp_path / "receipt.json", tmp_path / "key.pem"
    text, key = daemon.cli("receipt", ended["id"]).stdout, cli("key", "--home", daemon.home).stdout
    daemon.stop()
    # As a Windows shell saves them.
    file.write_text(text, encoding="utf-16", newline="\r\n")
    pem.write_text(key, encoding="utf-8-sig", newline="\r\n")
    sound = cli("verify", file, "--key", pem)
    assert (sound.returncode, "unverified" in sound.stdout, (tmp_path / "default-home").exists()) == (0, True, False)
    for content in (relabelled(text, b'"unverified"', b'"test"'), b"", b"[1]", b"\xff\x00\xfe"):
        file.write_bytes(content)
        unsound = cli("verify", file, "--key", key)
        assert (unsound.returncode, unsound.stdout, unsound.stderr[:10]) == (1, "", "Not sound:")


def test_an_audit_finds_an_edited_dropped_or_reordered_entry(daemon, key):
    daemon.propose(send())
    daemon.halt()
    (a, b, c, d), kept = served_log(daemon)  # two tokens, the proposal and the halt
    daemon.resume()
    assert audit(served_log(daemon)[0], kept, key) == 5
    for entries, message in (
        ([a, relabelled(b, b"alex", b"evan"), c, d], "Entry 1: The signature"),
        ([a, b, d], "Entry 2: It was not logged here"),
        ([a, c, b, d], "Entry 1: It was not logged here"),
        ([a, b, c], "has 3 entries, but had 4"),
        ([], "has 0 entries"),
    ):
        with pytest.raises(Unsound, match=message):
            audit(entries, kept, key)


@pytest.mark.parametrize("store", ["sqlite"])
def test_a_history_rewritten_with_the_real_key_shows_against_a_kept_checkpoint(daemon, tmp_path):
    database, kept, pem, exported = (tmp_path / name for name in ("foreshow.db", "kept", "key.pem", "log.jsonl"))
    pem.write_text(cli("key", "--home", daemon.home).stdout)
    daemon.run(send())
    daemon.stop()
    shutil.copy(database, tmp_path / "earlier.db")
    daemon.start().run(send(subject="Embarrassing"))
    kept.write_text(daemon.cli("log", "checkpoint").stdout, newline="\r\n")
    daemon.run(send())
    exported.write_text(daemon.cli("log", "export").stdout)
    checks = (
        ("log", "audit", "--checkpoint", kept, "--key", pem),
        ("log", "checkpoint", "--since", kept, "--key", pem),
    )
    assert [daemon.cli(*check).returncode for check in checks] == [0, 0]
    daemon.stop()
    assert "Sound: 11 entries" in cli(*checks[0], exported).stdout
    shutil.copy(tmp_path / "earlier.db", database)
    daemon.start().run(send(subject="Harmless"))
    daemon.run(send())
    assert [(each.returncode, each.stderr[:10]) for each in (daemon.cli(*c) for c in checks)] == [(1, "Not sound:")] * 2
