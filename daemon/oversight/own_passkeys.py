"""Adding and removing a signed-in person's own passkeys, in ways that never weaken `require_passkey`."""

from dataclasses import dataclass

from foreshow.contracts.base.errors import Refusal
from foreshow.contracts.plan.passkeys import Passkey
from foreshow.daemon.consent.authority import Authority
from foreshow.daemon.identity.passkeys import Passkeys
from foreshow.daemon.identity.tokens import Caller


@dataclass(frozen=True)
class OwnPasskeys:
    passkeys: Passkeys
    authority: Authority

    def of(self, caller: Caller) -> list[Passkey]:
        return [each for each in self.passkeys.every() if each.approver == caller.name and not each.revoked_at]

    def can_add_unsigned(self, caller: Caller) -> bool:
        """Tell whether this person may add a passkey that only signs in. One who has a full passkey uses that."""
        return not (self._is_required() or any(not each.rests_on for each in self.of(caller)))

    def invite(self, caller: Caller) -> str:
        """Make a code that enrols a full passkey if a passkey asks for it, and otherwise one that only signs in."""
        caller.require("approver", "add a passkey")
        if not caller.signed and self.can_add_unsigned(caller):
            return self.passkeys.invite_to_sign_in(caller)
        return self.passkeys.invite(caller.name, caller)

    def remove(self, caller: Caller, passkey_id: str) -> None:
        own = self.of(caller)
        if (passkey := next((each for each in own if each.id == passkey_id), None)) is None:
            raise Refusal("not_found", "You have no such passkey. It may have been removed already.")
        if not passkey.rests_on:
            self.authority.require_person(caller, "remove_passkey", passkey.id, "remove a passkey")
            if self._is_required() and sum(not each.rests_on for each in own) == 1:
                raise Refusal("wrong_status", "Without this passkey you could not approve. Add another device first.")
        self.passkeys.revoke(passkey.id, caller.name)

    def _is_required(self) -> bool:
        return self.authority.needs_passkey(self.authority.standing())
