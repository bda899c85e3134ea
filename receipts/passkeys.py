"""Verify a passkey's assertion. The daemon and `foreshow verify` share this code."""

from urllib.parse import urlsplit

from foreshow.contracts.plan.passkeys import Passkey, Pinned, Signed
from foreshow.contracts.plan.receipt import Receipt
from foreshow.receipts.errors import Unsound


def check_signed(signed: Signed, passkey: Passkey) -> None:
    import webauthn  # slow to import

    response = {
        "authenticatorData": signed.authenticator_data,
        "clientDataJSON": signed.client_data,
        "signature": signed.signature,
    }
    try:
        webauthn.verify_authentication_response(
            credential={"id": signed.passkey, "rawId": signed.passkey, "type": "public-key", "response": response},
            expected_challenge=signed.decision.challenge,
            expected_rp_id=urlsplit(passkey.origin).hostname or "",
            expected_origin=passkey.origin,
            credential_public_key=webauthn.base64url_to_bytes(passkey.public_key),
            credential_current_sign_count=0,  # synced passkeys keep no count, so the nonce is what stops a replay
            require_user_verification=True,
        )
    except Exception:  # its parsers raise many kinds on bad bytes
        raise Unsound("The passkey did not sign this decision, or did not verify its user.") from None


def check_approvals(receipt: Receipt, pinned: Pinned) -> None:
    """Raise Unsound unless the receipt has approvals, and a pinned passkey signed each of them.

    A receipt with a token's approval, or with none, fails too, because that is what a forger would write.
    """
    if not receipt.approvals:
        raise Unsound("No person approved this plan: it ran alone, under the policy.")
    for approval in receipt.approvals:
        signed, name = approval.passkey, approval.approver
        if signed is None:
            raise Unsound(f"{name}'s approval was not made with a passkey.")
        passkey = next((each for each in pinned.items if (each.id, each.approver) == (signed.passkey, name)), None)
        if passkey is None:
            raise Unsound(f"{name}'s approval was made with a passkey that is not pinned for that name.")
        if passkey.revoked_at and passkey.revoked_at <= approval.at:
            raise Unsound(f"{name}'s approval was made after that passkey was revoked.")
        if not signed.decision.approves(receipt.plan_digest):
            raise Unsound(f"{name}'s passkey signed something other than approving this plan.")
        check_signed(signed, passkey)
