"""Erasing the secrets of plans that have ended, once no undo needs them."""

from foreshow.contracts.undoing import snapshots_needed
from foreshow.daemon import undoing
from foreshow.daemon.ledger import Ledger
from foreshow.daemon.store import plans, secrets


def sweep(ledger: Ledger) -> None:
    database = ledger.database
    ended = database.read(secrets.due, ledger.clock())
    for plan_id in ended:
        record = database.read(plans.get, plan_id)
        needed = snapshots_needed(*undoing.results(ledger, plan_id)) if record and record.receipt_id else ()
        database.write(secrets.erase, plan_id, needed)
    if ended:
        database.scrub()
