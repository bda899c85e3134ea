"""Word each entry of a policy: first what it does, and then each of its limits."""

from collections.abc import Iterator, Sequence
from datetime import tzinfo

from foreshow.contracts.base import zones
from foreshow.contracts.base.text import counted
from foreshow.contracts.corrections.sentences import says
from foreshow.contracts.plan.clauses import Cap, Clause
from foreshow.contracts.plan.verdict import Need
from foreshow.contracts.policy import mail
from foreshow.contracts.policy.judgement import described
from foreshow.contracts.policy.model import Entry, Envelope, Exemption, Forbid, Guard, Policy, Require, Scoped, placed

_ACTIONS = {
    "mail.send": "send mail",
    "mail.reply": "reply to mail",
    "mail.forward": "forward mail",
    "mail.send_draft": "send drafts",
    "mail.draft": "draft mail",
    "mail.move": "move mail",
    "mail.label": "label mail",
    "mail.trash": "trash mail",
    "mail.delete": "delete mail for good",
    "mail.create_filter": "create mail filters",
    "calendar.create": "book meetings",
    "purchase.checkout": "buy things",
    "payment.charge": "charge customers",
    "payment.refund": "refund customers",
}
_EFFECTS = {
    "derived": "make a call whose preview is only derived",
    "message": "contact people",
    "money": "move money",
    "money in": "take money in",
    "money out": "pay money out",
    "access": "change who has access",
    "public access": "open things to the public",
    "breakage": "break things",
}
_TYPES = {"*": "anything", "mail.message": "mail", "calendar.event": "events"}


def of(entry: Entry, policy: Policy, zone: tzinfo) -> list[str]:
    if isinstance(entry, Guard):
        return [*_guard(entry, policy.hops, entry.timezone or zone)]
    if isinstance(entry, Exemption):
        return [*_exception(entry, zone)]
    if isinstance(entry, Envelope):
        return of_envelope(entry)
    return [*(_requirement(entry, policy) if isinstance(entry, Require) else _ban(entry))]


def of_envelope(entry: Envelope) -> list[str]:
    return [*(_mail(entry) if entry.cannot_be_unsent else _envelope(entry)), *_limits(entry)]


def _ban(entry: Forbid) -> Iterator[str]:
    who = f"{_agents(entry)} may not" if entry.agents else "No agent may"
    yield f"{who} {_deeds(entry)}{_on(entry.accounts)}{_unless(entry)}"
    yield from map(_clause, entry.unless)
    if entry.agents and entry.accounts and not (entry.actions or entry.effects or entry.unless):
        yield "That includes reading."


def _requirement(entry: Require, policy: Policy) -> Iterator[str]:
    need = described(Need(people=entry.people, among=policy.people(entry.approvers), rule=entry.name))
    roles = {"owner": "the agent's owner", "editor": "whoever edited the plan"}
    need += f", other than {' or '.join(map(roles.__getitem__, entry.not_by))}" if entry.not_by else ""
    lasting = " that cannot be undone" if entry.no_way_back else ""
    yield (
        f"{_agents(entry)} needs the approval of {need} for a plan{lasting} to {_deeds(entry)}"
        f"{_on(entry.accounts)}{_unless(entry)}"
    )
    yield from map(_clause, entry.unless)


def _envelope(entry: Envelope) -> Iterator[str]:
    effects = _either([*map(_effect, entry.effects)])
    yield f"{_agents(entry)} may {_actions(entry) or effects}{_on(entry.accounts)} without asking, within these limits:"
    yield from [f"It may only {effects}."] if entry.actions else ()
    yield f"Each plan may touch up to {counted(entry.blast_radius, 'thing or person', 'things and people')}."
    yield from [f"Up to {counted(entry.plans_per_day, 'plan')} may run in 24 hours."] if entry.plans_per_day else ()
    yield from map(_clause, entry.within)


def _mail(entry: Envelope) -> Iterator[str]:
    people = mail.recipients(entry)
    whom = _either([each if "@" in each else f"anyone at {each}" for each in people])
    what = "send replies" if entry.actions == ("mail.reply",) else "send mail"
    most = counted(entry.plans_per_day or 0, "mail")
    yield f"{_agents(entry)} may {what} to {whom}{_on(entry.accounts)} without asking, up to {most} a day."
    yield "Mail cannot be unsent, and nobody reads it before it goes."
    files = f"more than {counted(entry.attachments, 'attachment')}" if entry.attachments else "an attachment"
    yield f"Mail to anyone else, with {files} or with any warning still waits for you."
    yield from ["A domain includes its subdomains."] if any("@" not in each for each in people) else ()
    others = [each for each in entry.within if each.kind != "only_recipients" or each.people != people]
    for each in others:
        if each.kind == "max_people" and each.per == "plan":
            yield f"One mail may go to at most {counted(each.count, 'person', 'people')}."
        else:
            yield _clause(each)
    if not any(each.kind == "max_people" and each.count < entry.blast_radius for each in others):
        yield f"A mail’s recipients and its copy in Sent may number up to {entry.blast_radius:,}."
    if not {*entry.actions} <= {*mail.ACTIONS} or not entry.actions:
        yield f"It may {_actions(entry) or 'use any action that sends mail'}."


def _limits(entry: Envelope) -> Iterator[str]:
    yield from _aims(entry)
    yield from [f"It covers only mail from {_either(entry.senders)}."] if entry.senders else ()
    yield from (f"It may set {name} only to {_either([*map(str, each)])}." for name, each in entry.values.items())
    if entry.clean_runs:
        yield f"It holds only after {counted(entry.clean_runs, 'run')} in a row that matched the preview."


def _exception(entry: Exemption, zone: tzinfo) -> Iterator[str]:
    deeds = [f"get past the guard {_either([f'“{each}”' for each in entry.guards])}"] if entry.guards else []
    if entry.irreversible:
        deeds.append(f"{_either([*map(_effect, entry.irreversible)])} inside an envelope, though that cannot be undone")
    until = zones.when(placed(entry.until, zone), zone)
    yield f"{_agents(entry)} may {' and '.join(deeds)}{_on(entry.accounts)}, until {until}."
    yield from [f"It may only {_actions(entry)}."] if entry.actions else ()
    yield from _aims(entry)
    yield from [f"Up to {counted(entry.plans_per_day, 'plan')} may run in 24 hours."] if entry.plans_per_day else ()
    yield from map(_clause, entry.budget)
    yield f"{entry.owner} answers for it."


def _guard(entry: Guard, hops: int, zone: tzinfo) -> Iterator[str]:
    things = _either(entry.targets) or "anything"
    yield f"No agent may change {things}{f' tagged {entry.tag}' if entry.tag else ''}{_on(entry.accounts)}."
    times = [f"from {zones.when(placed(entry.start, zone), zone)}"] if entry.start else []
    times += [f"until {zones.when(placed(entry.until, zone), zone)}"] if entry.until else []
    times += [f"during {' and '.join(entry.during)} ({zone})"] if entry.during else []
    yield f"This {entry.state} holds {', '.join(times) or 'until it is ended'}."
    if hops and (entry.targets or entry.tag):
        yield f"It also covers what is linked to that, up to {counted(hops, 'link')} away."


def _aims(entry: Envelope | Exemption) -> Iterator[str]:
    yield from [f"It may touch only {_either(entry.targets)}."] if entry.targets else ()
    yield from [f"It may change only {_either(entry.fields)}."] if entry.fields else ()


def _clause(clause: Clause) -> str:
    """In a policy, a cap with no period is a daily one."""
    return says(clause.model_copy(update={"per": "day"}) if isinstance(clause, Cap) and not clause.per else clause)


def _unless(entry: Forbid) -> str:
    return ", unless it keeps to this:" if entry.unless else "."


def _deeds(entry: Forbid) -> str:
    actions, effects = _actions(entry), _either([*map(_effect, entry.effects)])
    return f"{actions} so as to {effects}" if actions and effects else actions or effects or "do anything"


def _actions(entry: Scoped) -> str:
    others = [each for each in entry.actions if each not in _ACTIONS]
    return _either(
        [_ACTIONS[each] for each in entry.actions if each in _ACTIONS] + [f"use {_either(others)}"] * bool(others)
    )


def _effect(sort: str) -> str:
    change, _, kind = sort.partition(" ")
    return _EFFECTS.get(sort) or f"{change.replace('update', 'change')} {_TYPES.get(kind, f'any {kind}')}"


def _agents(entry: Scoped) -> str:
    return f"The agent {_either(entry.agents)}" if entry.agents else "Any agent"


def _on(accounts: Sequence[str]) -> str:
    return f" on the account {_either(accounts)}" if accounts else ""


def _either(names: Sequence[str]) -> str:
    return " or ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
