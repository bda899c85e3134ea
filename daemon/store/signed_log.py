"""Signing what happened into the log."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from foreshow.contracts.base.canonical import canonical, digest
from foreshow.contracts.base.model import Json, Model
from foreshow.contracts.plan.contract import Rule
from foreshow.contracts.plan.effects import Effect
from foreshow.contracts.plan.plan import PreviewCall
from foreshow.contracts.plan.receipt import Receipt
from foreshow.daemon.settings.clock import Clock, utc_now
from foreshow.daemon.settings.home import Home
from foreshow.daemon.store import data_key, log, plans, signing_key
from foreshow.daemon.store.database import Database
from foreshow.daemon.store.sql import Connection
from foreshow.receipts.envelope import ALLOWANCE, OVERSIGHT, PREVIEW_CALL, RULE, VIOLATION, seal
from foreshow.receipts.keys import from_base64


class _Violation(Model):
    type: str = "violation"
    account: str
    attempt: str
    at: datetime


class _Allowance(Model):
    type: str = "allowance"
    operation: str
    approver: str
    at: datetime


class _RuleChange(Model):
    type: str = "rule"
    change: Literal["made", "lifted"]
    rule: Rule
    approver: str
    at: datetime


class _Note(Model):
    type: Literal["policy", "guard", "halt", "incident", "passkey", "agent", "backup"]
    change: str
    by: str | None
    at: datetime
    details: dict[str, Json]


@dataclass(frozen=True)
class Ledger:
    database: Database
    key: Ed25519PrivateKey
    clock: Clock

    @classmethod
    def open(cls, home: Home, database: Database, clock: Clock = utc_now) -> "Ledger":
        return cls(database, signing_key.key_of(home, database), clock)

    def unlock(self) -> None:
        """Load the data key, without which intents and bodies cannot be read or stored. Only a daemon needs it."""
        self.database.cipher = self.database.write(data_key.unlock, self.key)
        self.database.scrub()

    def salt(self, seed: str) -> str:
        assert self.database.cipher
        return self.database.cipher.salt(seed)

    def keyed_digest(self, document: bytes) -> str:
        """Give the digest for what an agent asked for. It is keyed, since that may hold a secret."""
        assert self.database.cipher
        return self.database.cipher.keyed(digest(document))

    def receipt(self, receipt_id: str) -> tuple[Receipt, str]:
        """Give a receipt and its digest, from the signed bytes, which are its only copy."""
        payload = from_base64(self.database.read(log.receipt_file, receipt_id).envelope.payload)
        return Receipt.model_validate(json.loads(payload)["predicate"]), digest(payload)

    def violation(self, name: str, subject: str, account: str, attempt: str) -> None:
        entry = _Violation(account=account, attempt=attempt, at=self.clock())
        self.database.write(log.append, self.key, seal(self.key, VIOLATION, entry, name, subject))

    def preview_call(self, name: str, subject: str, call: PreviewCall) -> None:
        self.database.write(log.append, self.key, seal(self.key, PREVIEW_CALL, call, name, subject))

    def done_by(self, account: str) -> Iterator[Effect]:
        """Give what the newest thousand receipts observed on an account. Only a plan's last receipt counts."""
        seen = set()
        for summary in self.database.read(log.summaries, None, None, 1000):
            if summary.plan not in seen and any(step.account == account for step in summary.steps):
                seen.add(summary.plan)
                steps = (step for step in self.receipt(summary.id)[0].steps if step.account == account)
                yield from (effect for step in steps for effect in step.observed)

    def allowance(self, connection: Connection, record: plans.Record, operation: str, approver: str) -> None:
        entry = _Allowance(operation=operation, approver=approver, at=self.clock())
        log.append(connection, self.key, seal(self.key, ALLOWANCE, entry, record.id, record.intent_digest))

    def rule(self, connection: Connection, change: Literal["made", "lifted"], rule: Rule, approver: str) -> None:
        entry = _RuleChange(change=change, rule=rule, approver=approver, at=self.clock())
        log.append(connection, self.key, seal(self.key, RULE, entry, rule.id, digest(canonical(rule))))

    def note(
        self, connection: Connection, kind: str, change: str, by: str | None, name: str, details: Mapping[str, Json]
    ) -> None:
        entry = _Note.model_validate({"type": kind, "change": change, "by": by, "at": self.clock(), "details": details})
        log.append(connection, self.key, seal(self.key, OVERSIGHT, entry, name, digest(canonical(entry))))
