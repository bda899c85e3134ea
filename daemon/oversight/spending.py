"""What the plans that match a search have cost, according to their receipts."""

from collections.abc import Sequence
from dataclasses import dataclass

from foreshow.contracts.plan.effects import Money
from foreshow.contracts.plan.search import Wanted
from foreshow.daemon.store import history, sums
from foreshow.daemon.store.database import Database
from foreshow.daemon.store.sql import Connection


@dataclass(frozen=True)
class Spent:
    sums: Sequence[tuple[str, bool, Money]]  # each with its plan's id, and whether it was real money
    plans: int
    unsettled: int  # the plans whose outcome is unknown or pending, and so may have moved more


@dataclass(frozen=True)
class Spending:
    database: Database

    def of(self, wanted: Wanted) -> Spent:
        def read(connection: Connection) -> Spent:
            condition, values = history.matching(connection, wanted)
            counts = f"SELECT count(*), count(CASE WHEN watched THEN 1 END) FROM plans WHERE {condition}"
            return Spent([*sums.of_plans(connection, condition, values)], *connection.rows(counts, *values)[0])

        return self.database.read(read)
