"""The warnings that come from holding a whole rehearsed plan against what was asked, and against what is usual."""

import logging
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from typing import Any

from foreshow.contracts import asked
from foreshow.contracts.asked import oddities
from foreshow.contracts.base.errors import Refusal
from foreshow.contracts.base.json_input import validated
from foreshow.contracts.corrections.repair import effects_of
from foreshow.contracts.origins import uses as usage
from foreshow.contracts.origins.tracing import Sighting, Tracer
from foreshow.contracts.plan.intent import Intent
from foreshow.contracts.plan.plan import Notice, PlannedStep
from foreshow.contracts.plan.prompts import unconfirmed
from foreshow.contracts.preview.tally import Tally
from foreshow.daemon.host.calls import Duties, Failure
from foreshow.daemon.store import prompts, sightings, uses
from foreshow.daemon.store.plans import Record

_RECORD = 100  # of the agent's completed plans
_PATIENCE = 3  # seconds, after which nothing more is read

_FAILED = Notice(
    code="check_failed",
    message="One of the checks for a wrong plan failed, so a warning may be missing. The daemon's log has more.",
)

_log = logging.getLogger("foreshow")


def warnings(
    duties: Duties, record: Record, intent: Intent, steps: Sequence[PlannedStep], now: datetime
) -> tuple[list[Notice], set[str]]:
    """Give the warnings, and the accounts whose contents they may quote."""
    if record.undoes:  # it was asked for by its button, and only puts things back
        return [], set()
    owner, lookups = duties.accounts.owner, _Lookups(replace(duties, deadline=time.monotonic() + _PATIENCE), now)
    world = asked.World(now.astimezone(owner.timezone), owner.timezone, owner.own_domains, lookups.read)
    # A step that a person has edited is their own latest word, and is not held against their earlier one.
    unedited = [each for each in steps if all(edit.step != each.id for edit in record.edits)]
    lodged = duties.ledger.database.peek(prompts.of_plan, record.lineage, record.agent)
    own_words = [each.text for each in lodged]
    # An earlier prompt is read with the later one, which may amend it: "Draft a note", and then "Send it".
    amended = ["\n".join(own_words[start:]) for start in range(len(own_words))]
    relayed = [*filter(None, [unconfirmed(intent.asked, lodged)])]
    params = {each.id: each.params for each in intent.steps}
    earlier = partial(duties.ledger.database.peek, uses.completed, _RECORD, record.agent)
    tracer = Tracer(lookups.recall, world)
    checks: list[Callable[[], Iterable[Notice]]] = [
        partial(_origins, tracer, params, steps, " ".join(own_words)),
        *(partial(asked.differences, each, unedited, world) for each in (*amended, *relayed)),
        partial(oddities.past_meetings, steps, world),
        partial(oddities.addresses, steps, params, world, " ".join(own_words)),
        partial(oddities.namesakes, steps, world),
        partial(oddities.sizes, (Tally.of(each, each.effects) for each in steps), earlier),
    ]
    if (model := duties.host.model) and (requests := [*own_words, *relayed]) and unedited:
        checks.append(partial(model.doubts, "\n".join(requests), effects_of(unedited), world.now))
    found: list[Notice] = []
    for check in checks:
        try:
            found += check()
        except Exception:  # these checks must never block a plan
            _log.exception("A second look at plan %s failed", record.id)
            found.append(_FAILED)
    return [*dict.fromkeys(found)], lookups.answered if found else set()


def _origins(
    tracer: Tracer, params: Mapping[str, object], steps: Sequence[PlannedStep], own_words: str
) -> Iterable[Notice]:
    used = [usage.of(each, params.get(each.id)) for each in steps]
    yield from tracer.untrusted(used, own_words)
    yield from tracer.repeated(used)


@dataclass
class _Lookups:
    """What the checks may look up. It is only what the agent may read, since the agent sees the warnings."""

    duties: Duties
    now: datetime
    answered: set[str] = field(default_factory=set)  # the accounts in which anything was found

    def read(self, name: str | None, action: str, params: Mapping[str, Any]) -> list[Mapping[str, Any]]:
        duties, found = self.duties, list[Mapping[str, Any]]()
        for account in (each for each in duties.accounts.by_name.values() if name in (None, each.name)):
            if (read := account.reads.get(action)) and time.monotonic() < (duties.deadline or 0):
                try:
                    items = duties.read(account, read, validated(read.params, params, "", read.context)).items
                except (Failure, Refusal):
                    continue
                found += items
                self.answered.update([account.name] if items else ())
        return found

    def recall(self, terms: Collection[str]) -> Mapping[str, Sequence[Sighting]]:
        found = self.duties.ledger.database.peek(sightings.recall, self.duties.agent, self.now, terms)
        self.answered.update(each.label.account for some in found.values() for each in some if each.label.account)
        return found
