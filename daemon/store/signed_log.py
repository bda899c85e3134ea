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
from foreshow.daemon.store import activity, data_key, decisions, log, plans, signing_key, standing
from foreshow.daemon.store.database import Database
from foreshow.daemon.store.sql import Connection
from foreshow.receipts.envelope import ALLOWANCE, PREVIEW_CALL, RULE, VIOLATION, Sealed, seal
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


@dataclass(frozen=True)
class Ledger:
    database: Database
    key: Ed25519PrivateKey
    clock: Clock

    def __post_init__(self) -> None:
        self.database.key = self.key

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
        self.database.write(
            self._by_an_adapter, "violation", account, name, seal(self.key, VIOLATION, entry, name, subject)
        )

    def preview_call(self, name: str, subject: str, call: PreviewCall) -> None:
        sealed = seal(self.key, PREVIEW_CALL, call, name, subject)
        self.database.write(self._by_an_adapter, "preview_call", call.account, name, sealed)

    def _by_an_adapter(self, connection: Connection, what: str, account: str, name: str, entry: Sealed) -> None:
        log.append(connection, self.key, entry)
        activity.add_decision(connection, f"adapter.{what}", None, name, self.clock(), {"account": account})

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
        activity.add_decision(connection, "plan.allowed", approver, record.id, entry.at, {"agent": record.agent})

    def rule(self, connection: Connection, change: Literal["made", "lifted"], rule: Rule, approver: str) -> None:
        entry = _RuleChange(change=change, rule=rule, approver=approver, at=self.clock())
        log.append(connection, self.key, seal(self.key, RULE, entry, rule.id, digest(canonical(rule))))
        activity.add_decision(connection, f"rule.{change}", approver, rule.id, entry.at, {"account": rule.account})

    def note(
        self, connection: Connection, kind: str, change: str, by: str | None, name: str, details: Mapping[str, Json]
    ) -> None:
        decisions.note(connection, kind, change, by, name, self.clock(), details)

    def catch_up(self) -> None:
        """Sign the entries that a command has left."""
        if self.database.peek(standing.read).unsigned:
            self.database.write(decisions.sign_the_rest)
