"""After repeated approvals of one kind of plan, offer the narrowest envelope that would have covered them all."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import timedelta

from foreshow.contracts.base.canonical import digest
from foreshow.contracts.base.text import counted, listing
from foreshow.contracts.plan.effects import Amount, Resource
from foreshow.contracts.plan.money import shown, value_of
from foreshow.contracts.plan.plan import PlannedStep
from foreshow.contracts.plan.verdict import Offer
from foreshow.contracts.policy import envelopes, file, mail, sentences
from foreshow.contracts.policy.model import Policy, is_of, sort_of
from foreshow.contracts.preview import assurance
from foreshow.contracts.preview.tally import Shape, Use

APPROVALS = 5
_MOST = 200  # names in one plan


def shape_of(steps: Sequence[PlannedStep]) -> Shape | None:
    """Describe a plan for an offer. Gives None if it is harmful, has too many names, or has a name with a `*`."""
    effects = envelopes.weighty(steps)
    sorts, resources = {*map(sort_of, effects)}, [each for each in effects if each.kind == "resource"]
    is_aimed = any(each.change != "create" or _holder(each) for each in resources)
    targets = {_holder(each) or each.name for each in resources} if is_aimed else set()
    values, senders = envelopes.new_values(effects), envelopes.senders(effects)
    named = [*targets, *senders, *(value for _, value in values)]
    is_harmful = sorts & {"unknown", "breakage", "public access"} or assurance.blind_deletions(steps)
    if is_harmful or len(named) > _MOST or any(map(_is_unfit, named)):
        return None
    flags = [str(each.facts.get("flags")) for each in resources if "flags" in each.facts]
    marks = {"unread": any("Seen" not in each for each in flags), "flagged": any("Flagged" in each for each in flags)}
    return Shape(
        actions=tuple(sorted({each.operation or each.action for each in steps if each.requests})),
        effects=tuple(sorted(sorts)),
        radius=envelopes.radius(effects),
        targets=tuple(sorted(targets)),
        fields=tuple(envelopes.changed_fields(effects)),
        values=tuple(values),
        senders=tuple(senders),
        marks=tuple(name for name, is_there in marks.items() if is_there),
    )


def _holder(effect: Resource) -> str:
    """The container, folder or payer that a resource belongs to."""
    outer, facts = effect.facts.get("within"), effect.facts
    found = outer.get("name") if isinstance(outer, dict) else facts.get("customer") or facts.get("party")
    return str(found or (facts.get("folder") if effect.type == "mail.message" else "") or "")


def _is_unfit(name: str) -> bool:
    return "*" in name or len(name) > 200 or not name.strip()


def offers(policy: Policy, approved: Sequence[Use], own_domains: Collection[str]) -> Iterator[Offer]:
    """Yield an envelope for each kind of plan that was approved often enough, and that no envelope covers yet.

    `approved` holds completed plans. Nothing irreversible is offered, apart from mail to colleagues.
    """
    for mails in (each for each in mail.habits(policy, approved, own_domains) if len(each) >= APPROVALS):
        toml = mail.narrowest(mails, APPROVALS)
        says = " ".join(sentences.of_envelope(file.envelope_in(toml)))
        yield Offer(id="offer_" + digest(toml.encode())[-16:], says=says, plans=len(mails), toml=toml, final=True)
    alike: dict[tuple[str, tuple[str, ...], tuple[str, ...], tuple[str, ...]], list[Use]] = defaultdict(list)
    for use in approved:
        if (shape := use.shape) and shape.values is not None:
            accounts = tuple(sorted({each.account for each in use.steps.values()}))
            alike[use.agent, accounts, shape.actions, shape.effects].append(use)
    for (agent, accounts, actions, effects), uses in alike.items():
        has_one = any(
            each.binds(agent)
            and all(is_of(sort, each.effects) for sort in effects)
            and (not each.accounts or {*map(str.casefold, accounts)} <= {*each.accounts})
            and (not each.actions or all(is_of(action.casefold(), each.actions) for action in actions))
            for each in policy.envelope
        )
        if len(uses) >= APPROVALS and not has_one:
            yield _offer(agent, accounts, actions, effects, uses)


def _offer(
    agent: str, accounts: Sequence[str], actions: Sequence[str], effects: Sequence[str], uses: list[Use]
) -> Offer:
    days = [[each for each in uses if timedelta() <= each.at - use.at < timedelta(days=1)] for use in uses]
    radius, plans = max(each.shape.radius for each in uses if each.shape), max(map(len, days))
    within, said = [], [f"touching up to {radius:,} each", f"{counted(plans, 'time')} a day"]
    if people := sorted({address for use in uses for step in use.steps.values() for address in step.people}):
        within.append(f'{{ kind = "only_recipients", people = {_text(people)} }}')
        said.append(f"contacting only {listing(people, 10)}")
    if deleted := max(sum(step.deletions for use in day for step in use.steps.values()) for day in days):
        within.append(f'{{ kind = "max_deletions", count = {deleted}, per = "day" }}')
        said.append(f"deleting up to {deleted:,} a day")
    most: Counter[str] = Counter()
    for day in days:
        sums = (Counter({c: s["day"] for c, s in step.money.items()}) for use in day for step in use.steps.values())
        most |= sum(sums, Counter())
    for amount in (Amount(minor=minor, currency=currency) for currency, minor in sorted(most.items())):
        within.append(f'{{ kind = "max_spend", amount = "{value_of(amount)} {amount.currency}", per = "day" }}')
        said.append(f"moving up to {shown(amount)} a day")
    shapes = [use.shape for use in uses if use.shape]
    if any(each.senders for each in shapes):
        for mark in sorted({"flagged", "unread"}.difference(*(each.marks for each in shapes))):
            within.append(f'{{ kind = "protect_messages", marked = "{mark}" }}')
            said.append(f"leaving {mark} mail alone")
    kind = digest(_text([agent, accounts, actions, effects]).encode())[-4:]
    fields = {"name": f"{listing(actions, 2)} by {agent} ({kind})", "agents": [agent], "accounts": accounts}
    lines = [f"{name} = {_text(value)}" for name, value in (fields | {"actions": actions, "effects": effects}).items()]
    for name, verb in (("targets", "only on"), ("senders", "only for mail from"), ("fields", "changing only")):
        if values := sorted({value for use in uses for value in getattr(use.shape, name)}):
            lines.append(f"{name} = {_text(values)}")
            said.append(f"{verb} {listing(values, 10)}")
    settings: dict[str, list[str]] = defaultdict(list)
    for name, value in sorted({each for shape in shapes for each in shape.values or ()}):
        settings[name].append(value)
    if settings:
        lines.append(f"values = {{ {', '.join(f'{_text(name)} = {_text(each)}' for name, each in settings.items())} }}")
        said += [f"setting {name} only to {listing(each, 5, ' or ')}" for name, each in settings.items()]
    lines += [f"blast_radius = {radius}", f"plans_per_day = {plans}", f"clean_runs = {APPROVALS}"]
    lines += ["within = [", *(f"  {each}," for each in within), "]"] if within else []
    toml = "\n".join(["[[envelope]]", *lines, ""])
    says = f"Let {agent} run {listing(actions, 5)} on {listing(accounts, 5)} without asking: {', '.join(said)}."
    return Offer(id="offer_" + digest(toml.encode())[-16:], says=says, plans=len(uses), toml=toml)


def _text(value: object) -> str:
    """Write a string or a list as TOML, whose syntax for these is the same as JSON's."""
    return json.dumps(value, ensure_ascii=False)
