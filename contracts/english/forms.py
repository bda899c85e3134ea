"""The ways to say each clause. A form matches a demand only if it accounts for every word."""

import re
from collections.abc import Callable
from itertools import pairwise
from typing import Any

from foreshow.contracts.corrections.protection import among
from foreshow.contracts.english import invitations, quantities, sorts, things
from foreshow.contracts.english.demands import KEEPING, Demand, Found, against
from foreshow.contracts.english.scene import Scene
from foreshow.contracts.plan.clauses import WEEK
from foreshow.contracts.preview.guests import included
from foreshow.contracts.preview.tally import contacted

_SENDING = ("mail.send", "mail.reply", "mail.forward")
_PLACES = ("first", "second", "third", "fourth", "fifth")
_MAIL_TRAITS = {"FOLDER": "folder", "NEWER": "newer_than_days", "OLDER": "older_than_days"}


def _property(demand: Demand, scene: Scene) -> Found:
    forms = (
        ("nothing_irreversible", "IRREVERSIBLE", "REVERSIBLE", "DELETE REMOVE TOUCH MAIL"),
        ("nothing_public", "PUBLIC", "PRIVATE", "ACCESS TYPE NAME CONTACT BOOK OUTSIDE"),
        ("nothing_breaks", "BREAK", "WORKING", "DEPENDENT THEM CALENDAR"),
        ("no_clashes", "CLASH", "FREE", "MEETING BOOK CALENDAR PEOPLE"),
    )
    for kind, bad, good, beside in forms:
        if demand.count(bad) and demand.negations == 1 and demand.has_only(f"{bad} NOT OMIT {beside}"):
            return [{"kind": kind}]
        is_plain = good != "PRIVATE" or scene.resources or not scene.recipients
        if demand.count(good) and is_plain and demand.has_only(f"{good} ONLY KEEP LIMIT LEAVE {beside}"):
            is_demanded = demand.count("ONLY KEEP LIMIT MUST ALL LEAVE") or good == "WORKING"
            return [{"kind": kind}] if is_demanded else []
    return []


def _cap(demand: Demand, scene: Scene) -> Found:
    beside = "NUMBER MONEY PER NOT OMIT OVER UNDER MAX LIMIT ONLY KEEP"
    amounts, periods = demand.values("NUMBER", "MONEY"), set(demand.values("PER"))
    is_bounded = demand.count("UNDER MAX LIMIT ONLY") or any(each in ("stay", "keep") for each in demand.values("KEEP"))
    if len(amounts) != 1 or (periods - {"plan"} and len(periods) > 1):
        return []
    if (demand.negations, demand.count("OVER")) != (1, 1) and not (is_bounded and not demand.count("NOT OMIT OVER")):
        return []
    (amount,), per = amounts, {"per": periods.pop()} if periods else {}
    counts = {
        "max_people": demand.count("PEOPLE") and demand.has_only(f"{beside} PEOPLE CONTACT MAIL MEETING"),
        "max_deletions": demand.count("DELETE REMOVE") and demand.has_only(f"{beside} DELETE REMOVE MAIL"),
    }
    for kind in (kind for kind, fits in counts.items() if fits and not demand.count("MONEY")):
        is_whole = amount.value == int(amount.value) and not (demand.count("UNDER") and demand.count("OVER"))
        return [{"kind": kind, "count": int(amount.value) - bool(demand.count("UNDER")), **per}] if is_whole else []
    is_money = demand.count("MONEY SPEND DEED") or not (scene.resources or demand.count("THING"))
    paying = all(each.startswith(("payment", "purchase", "subscr", "invoice")) for each in demand.values("DEED"))
    # "Only refund $50" asks for another amount, and sets no limit.
    is_edit = demand.count("DEED") and not demand.count("OVER UNDER MAX LIMIT")
    if "NUMBER DEED" in " ".join(demand.kinds):
        return []  # "three orders" is no sum
    if is_money and paying and not is_edit and demand.has_only(f"{beside} SPEND DEED CONTACT"):
        minor = quantities.minor(amount, scene.currencies)
        return [{"kind": "max_spend", "amount": minor, "direction": _direction(demand, scene), **per}] if minor else []
    return []


def _direction(demand: Demand, scene: Scene) -> str:
    """Choose a cap's direction: "out", unless the words mention charging or the plan only takes money in."""
    words = " ".join(demand.words("SPEND", "DEED", "MAX"))
    if "in" not in scene.directions or re.search("spen|pay(?!ment)|paid|budget|afford|expens|refund|order|buy", words):
        return "out"
    return "in" if "out" not in scene.directions or re.search("charg|invoic|bill", words) else "out"


def _none_at_all(demand: Demand, scene: Scene) -> Found:
    if demand.count("NOT") != 1 or (demand.count("THE IT") and not demand.count("ALL PEOPLE")):
        return []
    if demand.count("DELETE REMOVE") and demand.has_only("NOT DELETE REMOVE MAIL"):
        if demand.count("MAIL") and len({each.type for each in scene.touched if each.change == "delete"}) > 1:
            return []  # it is about one kind of thing among several
        return [{"kind": "max_deletions", "count": 0}]
    if demand.count("SPEND") and demand.has_only("NOT SPEND"):
        nothing = ({"minor": 0, "currency": each} for each in sorted(scene.currencies))
        return [{"kind": "max_spend", "amount": each, "direction": _direction(demand, scene)} for each in nothing]
    is_general = demand.count("PEOPLE") or (demand.count("ALL") or "nothing" in demand.values("NOT"))
    if is_general and demand.count("CONTACT MAIL") and demand.has_only("NOT CONTACT PEOPLE MAIL"):
        return [{"kind": "max_people", "count": 0}] if demand.count("CONTACT PEOPLE") else []
    return []


def _hours(demand: Demand, scene: Scene) -> Found:
    beside = "HOURS OFFICE BEFORE AFTER DAYS MEETING BOOK BEGIN END NOT OMIT ONLY LIMIT KEEP OUTSIDE OUT EXCEPT BLANK"
    parts, negations = demand.count("HOURS OFFICE BEFORE AFTER DAYS"), demand.count("NOT OMIT")
    if not (parts and demand.has_only(beside) and (scene.has_meetings or demand.count("MEETING BOOK"))):
        return []
    if demand.count("EXCEPT") and not negations and parts == 1 and not demand.count("ONLY"):  # "any day but Friday"
        negations = 2
    if demand.count("OUTSIDE OUT EXCEPT") > negations:
        return []
    if "IT DAYS" in " ".join(demand.kinds) and "this" in demand.values("IT"):
        return []  # one date, and not every week
    is_kept_free = demand.count("BLANK") or any(not each.startswith(("ke", "stay")) for each in demand.values("KEEP"))
    if is_kept_free and (negations or not demand.count("KEEP")):
        return []
    barring = negations - demand.count("OUTSIDE OUT EXCEPT") + bool(is_kept_free)
    is_general = demand.count("ONLY LIMIT KEEP MUST NOT OFFICE END") or "meetings" in demand.values("MEETING")
    is_general = is_general or demand.kinds == ["HOURS"]
    if barring > 1 or (barring and (parts > 1 or demand.count("ONLY OFFICE"))) or not (barring or is_general):
        return []
    start, end, days = 0, 1440, set[str](WEEK)
    for first, last in demand.values("HOURS", "OFFICE"):
        if barring and first and last < 1440:
            return []  # one window cannot have a gap
        start, end = ((0, first) if first else (last, 1440)) if barring else (first, last)
    for text in demand.values("BEFORE" if barring else "AFTER"):
        start = quantities.minutes(text, is_end=False)
    for text in demand.values("AFTER" if barring else "BEFORE"):
        end = quantities.minutes(text, is_end=True)
    days &= set(WEEK[:5]) if demand.count("OFFICE") else days
    for named in demand.values("DAYS"):
        days = days - named if barring else days & named
    if (demand.count("BEGIN") and end < 1440) or (demand.count("END") and start):
        return []
    clock = {name: f"{each // 60:02}:{each % 60:02}" for name, each in (("start", start), ("end", end))}
    return [{"kind": "meeting_hours", **clock, "days": [day for day in WEEK if day in days]}]


def _concerned(demand: Demand, scene: Scene) -> Found:
    """Match "leave out Kim" with no specific verb, and exclude Kim from whatever this plan would do to her."""
    named = [each for some in demand.values("WHO") for each in some]
    deeds = {*demand.values("DEED")}
    beside = "WHO NOT OMIT OUT LEAVE KEEP ALONE ONLY EXCEPT CONTACT PEOPLE TOUCH DEED"
    if not (named and demand.has_only(beside) and all(map(things.is_vague, demand.values("CONTACT")))):
        return []
    if (excepts := demand.count("EXCEPT")) and "WHO" in demand.kinds[: demand.kinds.index("EXCEPT")]:
        return []  # an exception to a prohibition
    if not all(each.startswith(("payment", "invoice", "subscription")) for each in deeds):
        return []
    named = [each for each in named if not any(other.endswith(f"@{each}") for other in named)]  # "Kim at Globex"
    is_named = among(named, loosely=False)
    deeds |= {each for each in scene.steps.values() if "payment.charge" in deeds and each.startswith("subscription")}
    dealing = {step: party for step, party in scene.parties.items() if not deeds or scene.steps.get(step) in deeds}
    theirs = [step for step, party in dealing.items() if is_named(party)]
    if demand.count("ONLY") or (excepts and demand.negations):
        is_plain = theirs and demand.negations == excepts and len(scene.parties) == len(scene.steps)
        return [{"kind": "drop_step", "step": step} for step in dealing if is_plain and step not in theirs]
    if not (against(demand) or (excepts and not demand.count("KEEP LEAVE ALONE"))):
        return []
    is_left_out = excepts or demand.negations or demand.count("ALONE")  # and not "keep Kim"
    found: Found = [{"kind": "drop_step", "step": step} for step in theirs if is_left_out]
    if deeds:
        return found
    if scene.mail and (not scene.recipients or any(map(is_named, scene.senders))):
        found += [{"kind": "protect_messages", "sender": each} for each in named]
    is_contacted = any(is_named(one) for each in scene.effects if each.step not in theirs for one in included(each))
    if is_contacted and is_left_out:
        found.append({"kind": "never_recipients", "people": named})
    return found


def _people(demand: Demand, scene: Scene) -> Found:
    beside = "WHO OWN NOT OMIT OUT REMOVE LEAVE KEEP ONLY ELSE LIMIT EXCEPT OUTSIDE CONTACT PEOPLE MAIL MEETING"
    named, own, kinds = demand.values("WHO"), demand.values("OWN"), demand.kinds
    # "our colleagues at Globex" are at Globex.
    people = [each for some in (named if named and not demand.count("EXCEPT") else named + own) for each in some]
    if not (people and demand.has_only(beside)):
        return []
    is_kept_mail = demand.count("MAIL") and (scene.mail or (demand.count("KEEP") and kinds[-1] != "OWN"))
    is_a_verb = any(  # "don't email Kim"
        one.kind == "MAIL" and not one.words.endswith("s") and (other.kind, other.start) == ("WHO", one.end + 1)
        for one, other in pairwise(demand.tokens)
    )
    if not (demand.count("CONTACT") or is_a_verb) and (
        is_kept_mail or (scene.mail and not scene.recipients and not own)
    ):
        return []
    if "WHO OMIT THE" in " ".join(kinds):
        return []  # "Raj skips the meeting"
    negations = demand.negations + demand.count("REMOVE")
    if demand.count("EXCEPT") and not demand.count("OUTSIDE") and {"WHO", "OWN"} & set(kinds[: kinds.index("EXCEPT")]):
        return []  # an exception to a prohibition
    if demand.count("OUTSIDE") or (demand.count("EXCEPT") and negations):
        is_only = negations == 1 and not demand.count("ONLY")
        return [{"kind": "only_recipients", "people": people}] if is_only else []
    # "Kim at Globex" is one person.
    people = [each for each in people if not any(other.endswith(f"@{each}") for other in people)]
    if negations + demand.count("EXCEPT") == 1 and not demand.count("ONLY ELSE LIMIT"):
        return [{"kind": "never_recipients", "people": people}]
    stays_in = demand.count("KEEP") and all("@" not in each and each in scene.own_domains for each in people)
    if not negations and not demand.count("EXCEPT LEAVE") and (demand.count("ONLY ELSE LIMIT") or stays_in):
        return [{"kind": "only_recipients", "people": people}]
    return []


def _mail(demand: Demand, scene: Scene) -> Found:
    traits = "WHO OWN FOLDER NEWER OLDER ATTACHED FLAGGED UNREAD"
    kinds = [each for each in demand.kinds if each in traits.split()]
    is_about_mail = scene.mail or (demand.count("MAIL") and demand.count("KEEP ALONE DELETE TOUCH"))
    if not (kinds and is_about_mail and demand.has_only(f"{traits} {KEEPING} MAIL ONLY CONTACT PEOPLE DEED")):
        return []
    if len(set(kinds)) < len(kinds) or demand.count("FLAGGED UNREAD") > 1 or demand.count("WHO OWN") > 1:
        return []
    if (
        {*demand.values("CONTACT")} - {"sent"}
        or {*demand.values("DEED")} - {"mail.move"}
        or "TO WHO" in " ".join(demand.kinds)
    ):
        return []
    fields: dict[str, Any] = {_MAIL_TRAITS[kind]: demand.values(kind)[0] for kind in kinds if kind in _MAIL_TRAITS}
    fields |= {"with_attachments": True} if "ATTACHED" in kinds else {}
    fields["marked"] = next((kind.lower() for kind in kinds if kind in ("FLAGGED", "UNREAD")), None)
    if demand.count("ONLY"):  # "only delete what is older than a month"
        if kinds != ["OLDER"] or not demand.has_only("ONLY OLDER DELETE REMOVE TOUCH DEED MAIL"):
            return []
        what = "deletion" if demand.count("DELETE REMOVE") else "change"
        return [{"kind": "protect_messages", "newer_than_days": fields["older_than_days"], "against": what}]
    senders = [each for some in demand.values("WHO", "OWN") for each in some] or [None]
    kept = against(demand)
    return [{"kind": "protect_messages", **fields, "sender": each, "against": kept} for each in senders if kept]


def _step(demand: Demand, scene: Scene) -> Found:
    beside = "STEP DEED MEETING MAIL NOT OMIT OUT LEAVE REMOVE EXCEPT CONTACT BOOK BEGIN PARTY PLACE"
    is_all_but = demand.count("ONLY") and demand.count("THE STEP") and not demand.count("NOT OMIT OUT REMOVE EXCEPT")
    if is_all_but:
        beside += " ONLY"
    if any(each.startswith("payment") for each in demand.values("DEED")):
        beside += " WHO"
    if re.search("THE MONEY (PER )?DEED", " ".join(demand.kinds)):  # "the $120 refund", if that is the only one
        beside += " MONEY PER"
    is_skipped = demand.count("OMIT") and demand.count("DELETE") and not demand.count("NOT")
    if not demand.has_only(beside + (" DELETE" if is_skipped else "")) or (demand.count("LEAVE") > demand.count("OUT")):
        return []
    is_cancelling = scene.mail or scene.cancels
    if demand.negations + demand.count("REMOVE EXCEPT ONLY") != 1 or (
        "cancel" in demand.values("OMIT") and is_cancelling
    ):
        return []
    wanted = [set(each) for each in demand.values("STEP")]
    deeds: list[tuple[str, ...]] = [(each,) for each in demand.values("DEED")]
    on_calendar = tuple(each for each in scene.steps.values() if each.startswith("calendar."))
    if demand.count("MEETING"):
        deeds.append(("calendar.create",) if "calendar.create" in on_calendar else on_calendar)
    if is_skipped and not wanted:
        deeds.append(("mail.trash", "mail.delete"))
    if demand.count("MAIL") and not deeds and not scene.mail:
        deeds.append(_SENDING)
    if wanted[1:] and not (deeds or is_all_but) and all(len(each) == 1 for each in wanted):
        return [{"kind": "drop_step", "step": step} for each in wanted for step in each]
    wanted += [{step for step, action in scene.steps.items() if action in each} for each in deeds]
    for people in (among(each, loosely=False) for each in demand.values("WHO")):
        wanted.append({each.step for each in scene.effects if any(map(people, contacted(each)))})
    steps = [step for step in scene.steps if wanted and all(step in each for each in wanted)]
    if invitations.is_of_sending(demand):  # "don't send the party", of a mail and a meeting with one title
        steps = [step for step in steps if scene.steps[step] not in on_calendar] or steps
    for word in demand.values("PLACE"):
        steps = steps[-1:] if word == "last" else steps[_PLACES.index(word) :][:1]
    if is_all_but:
        return [{"kind": "drop_step", "step": step} for step in scene.steps if len(steps) == 1 and step != steps[0]]
    is_all = (
        demand.count("ALL")
        or not demand.count("THE STEP")
        or any(each.endswith("s") for each in demand.words("MEETING", "MAIL", "DEED"))
    )
    return [{"kind": "drop_step", "step": step} for step in steps if is_all or not steps[1:]]


FORMS: tuple[Callable[[Demand, Scene], Found], ...] = (
    _property,
    _cap,
    _hours,
    _concerned,
    _people,
    _mail,
    sorts.of_mail,
    sorts.by_subject,
    things.resources,
    things.only,
    _none_at_all,
    _step,
)
