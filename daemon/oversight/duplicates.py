"""Storing a rule, unless one that is in force says the same and is the same person's."""

from collections.abc import Sequence

from foreshow.contracts.corrections import aims
from foreshow.contracts.plan.contract import EVERY_AGENT, Rule
from foreshow.daemon.store import rules
from foreshow.daemon.store.signed_log import Ledger
from foreshow.daemon.store.sql import Connection
from foreshow.daemon.store.standing import StoredRule


def keep(connection: Connection, ledger: Ledger, new: StoredRule, earlier: Sequence[StoredRule]) -> Rule:
    """Store a rule, or widen an earlier one that says the same, and log that. Gives the rule that is now in force."""
    rule = new.rule
    if old := covering(new, earlier):
        return old
    narrower = [each.rule for each in earlier if _is_same(each, new) and _is_wider(rule, each.rule)]
    if narrower:
        reach = {name: getattr(rule, name) for name in ("scope", "ends_at", "agent", "account")}
        rule = narrower[0].model_copy(update=reach)
        rules.widen(connection, rule)
    else:
        rules.add(connection, new)
    ledger.rule(connection, "made", rule, new.rule.by)
    # A rule of one plan stays, since it also binds that plan if it is an undo.
    for each in (each for each in narrower[1:] if rule.scope == "always" and each.scope != "plan"):
        rules.lift(connection, each.id)
        ledger.rule(connection, "lifted", each, new.rule.by)
    return rule


def covering(new: StoredRule, earlier: Sequence[StoredRule]) -> Rule | None:
    """Give the earlier rule that makes this one needless, if there is one."""
    for old in (each for each in earlier if _is_same(each, new) and _reaches(each.rule, new.rule)):
        if old.rule.scope == "always" or (old.lineage == new.lineage and new.rule.scope == "plan"):
            return old.rule
    return None


def _is_same(old: StoredRule, new: StoredRule) -> bool:
    if old.rule.by != new.rule.by:  # whoever made a rule can lift it, so it cannot stand in for someone else's
        return False
    is_another_step = new.rule.clause.kind == "drop_step" and old.lineage != new.lineage and old.marks != new.marks
    return aims.essence(old.rule.clause) == aims.essence(new.rule.clause) and not is_another_step


def _reaches(one: Rule, other: Rule) -> bool:
    return one.agent in (EVERY_AGENT, other.agent) and one.account in (None, other.account)


def _is_wider(new: Rule, old: Rule) -> bool:
    return _reaches(new, old) and (new.scope == "always" or (new.scope == "day" and old.scope != "always"))
