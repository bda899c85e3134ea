"""Envelopes that let mail run alone, although it cannot be unsent."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import timedelta

from foreshow.contracts.base.canonical import digest
from foreshow.contracts.base.text import brief, counted, listing
from foreshow.contracts.corrections.protection import among
from foreshow.contracts.plan.effects import Message, principal
from foreshow.contracts.plan.plan import Plan
from foreshow.contracts.policy import file
from foreshow.contracts.policy.model import Envelope, Policy
from foreshow.contracts.preview import cautions
from foreshow.contracts.preview.tally import Shape, Use

ACTIONS = ("mail.reply", "mail.send")
EFFECTS = ("message", "create mail.message")  # the second is the copy in Sent


def lone_mail(plan: Plan) -> Message | None:
    """Return the plan's mail, if sending one is all that the plan does."""
    effects = [each for step in plan.steps for each in principal(step.effects)]
    return effects[0] if len(plan.steps) == len(effects) == 1 and effects[0].kind == "message" else None


def outside(envelope: Envelope, plan: Plan) -> Iterator[str]:
    """Yield each reason why an envelope with `cannot_be_unsent` does not cover the plan."""
    if (mail := lone_mail(plan)) is None:
        yield "It covers only a plan that sends one mail, and does nothing else."
    elif (files := _attachments(mail)) is None:
        yield "It is not known whether the mail has attachments."
    elif files > envelope.attachments:
        yield f"The mail has {counted(files, 'attachment')}, and it allows {envelope.attachments or 'none'}."
    if warning := next(cautions.warnings(plan), None):
        yield f"It covers no mail with a warning. {warning.message}"


def shape_of(plan: Plan) -> Shape | None:
    """Describe a plan for an offer, if it is one mail with no warning."""
    mail = lone_mail(plan)
    if mail is None or plan.steps[0].action not in ACTIONS or any(cautions.warnings(plan)):
        return None
    radius, files = len(mail.recipients), _attachments(mail)
    shape = Shape(actions=(plan.steps[0].action,), effects=EFFECTS, radius=radius, targets=(), fields=())
    return None if files is None else shape.model_copy(update={"attachments": files})


def habits(policy: Policy, approved: Sequence[Use], own_domains: Collection[str]) -> Iterator[list[Use]]:
    """Yield, for each agent and account, the approved mails to colleagues whom no envelope covers yet."""
    is_inside = among(own_domains, loosely=False)
    alike: dict[tuple[str, str], list[Use]] = defaultdict(list)
    for use in (each for each in approved if each.shape and each.shape.attachments is not None):
        (step,) = use.steps.values()
        own = (e for e in policy.envelope if e.cannot_be_unsent and e.binds(use.agent) and e.reaches(step))
        is_covered = any(all(map(among(recipients(each), loosely=False), step.people)) for each in own)
        if all(map(is_inside, step.people)) and not is_covered:
            alike[use.agent, step.account].append(use)
    yield from alike.values()


def narrowest(uses: Sequence[Use], enough: int) -> str:
    """Write the envelope that would have covered these mails. It allows attachments only if `enough` had some."""
    steps = [step for use in uses for step in use.steps.values()]
    files = [use.shape.attachments for use in uses if use.shape and use.shape.attachments]
    return table(
        agent=uses[0].agent,
        account=steps[0].account,
        people={address for step in steps for address in step.people},
        actions={step.action for step in steps},
        per_day=max(sum(timedelta() <= each.at - use.at < timedelta(days=1) for each in uses) for use in uses),
        most_people=max(len(step.people) for step in steps),
        attachments=max(files) if len(files) >= enough else 0,
    )


def table(
    *,
    agent: str | None,
    account: str | None,
    people: Collection[str],
    actions: Collection[str],
    per_day: int,
    most_people: int,
    attachments: int,
) -> str:
    """Write an envelope as TOML. Its name depends on whose mail it covers and to whom, and not on its limits."""
    people = sorted(people)
    mark = digest(json.dumps([agent, account, people]).encode())[-4:]
    fields = {
        "name": f"Mail to {brief(listing(people, 2), 150)} ({mark})",
        "agents": [agent] if agent else None,
        "accounts": [account] if account else None,
        "actions": sorted(actions),
        "effects": EFFECTS,
        "cannot_be_unsent": True,
        "plans_per_day": per_day,
        "attachments": attachments,
        "blast_radius": most_people + 1,
    }
    within = [
        f'  {{ kind = "only_recipients", people = {json.dumps(people, ensure_ascii=False)} }},',
        f'  {{ kind = "max_people", count = {most_people}, per = "plan" }},',
    ]
    return file.written("envelope", fields) + "\n".join(["within = [", *within, "]", ""])


def recipients(envelope: Envelope) -> tuple[str, ...]:
    return next((each.people for each in envelope.within if each.kind == "only_recipients"), ())


def _attachments(mail: Message) -> int | None:
    files = mail.facts.get("attachments")
    return len(files) if isinstance(files, list) else None
