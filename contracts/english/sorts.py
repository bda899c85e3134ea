"""The forms that keep some of the mail: letters, newsletters, what a warning names, or mail with some subject."""

import re

from foreshow.contracts.corrections.protection import among
from foreshow.contracts.english import mail_words
from foreshow.contracts.english.demands import KEEPING, Demand, Found, against
from foreshow.contracts.english.scene import Scene, singular
from foreshow.contracts.plan.effects import Resource

_IN_A_SUBJECT = {"invitation": "invit", "invite": "invit", "invoice": "invoice"}
_RECORDS = ("order", "refund", "payment", "purchase", "subscription", "booking", "appointment", "bill")
_LETTERS = "PERSONAL WARNED MAIL PEOPLE"
_A_RECORD = re.compile(
    r"(?i)\b(statements?|receipts?|invoices?|bills?|payments?|refunds?|orders?|bookings?|reservations?|tickets?|payslips?"
    r"|confirm\w*|shipped|(?<!free )deliver(y|ed)|alerts?"
    r"|security|password|verif\w+|sign-?in|log-?in|auto(matic)?[ -]?reply)\b"
)
_A_PUBLISHER = re.compile(r"(?i)newsletter|digest|^news@")
_A_ROBOT = re.compile(r"(?i)no[-_.]?reply|not[-_.]?reply|^(mailer-daemon|notifications?|alerts?|billing|security)@")


def of_mail(demand: Demand, scene: Scene) -> Found:
    """Match phrases such as "keep the letters" and "only the newsletters".

    Letters are the personal mail that the preview warns about. Mail that might be a newsletter is always kept.
    """
    words = [*map(singular, demand.words("MAIL", "MEETING", "DEED", "SPEND"))]
    is_kept = against(demand) or (demand.count("DEED") == 1 and against(demand.without("DEED")))
    newsletters = {each.id: _is_a_newsletter(each, scene) for each in scene.mail if demand.count("BULK")}
    ids: list[str] = []
    if demand.count("BULK ONLY") == 2 and demand.count("ONLY") and demand.has_only("BULK ONLY DELETE REMOVE MAIL"):
        ids = [name for name, is_one in newsletters.items() if not is_one] if any(newsletters.values()) else []
    elif not (is_kept and scene.mail):
        pass
    elif (demand.count("PERSONAL WARNED") or "letter" in words) and demand.has_only(f"{_LETTERS} {KEEPING}"):
        ids = sorted(scene.personal)
    elif demand.count("UNLISTED") and demand.has_only(f"UNLISTED {KEEPING} MAIL"):
        ids = [each.id for each in scene.mail if not _is_listed(each, scene, any(demand.values("UNLISTED")))]
    elif demand.has_only(f"BULK {KEEPING} MAIL") and any(newsletters.values()):
        ids = [name for name, is_one in newsletters.items() if is_one is not False]
    elif len(words) == 1 and words[0] in _IN_A_SUBJECT and demand.has_only(f"MEETING DEED {KEEPING}"):
        ids = [each.id for each in scene.mail if _IN_A_SUBJECT[words[0]] in each.name.lower()]
    elif words[:1] and words[0] in _RECORDS and not words[1:] and demand.count("KEEP ALONE DELETE"):
        ids = [*mail_words.with_subject(words[0], scene)] if demand.has_only(f"MEETING DEED SPEND {KEEPING}") else []
    return [{"kind": "drop_items", "ids": ids}] if ids else []


def by_subject(demand: Demand, scene: Scene) -> Found:
    """Match phrases such as "keep anything about the contract" and "don't delete the renewal from Priya"."""
    if not (demand.count("TOPIC") and demand.has_only(f"TOPIC WHO MAIL {KEEPING}") and against(demand)):
        return []
    # In a plan that also sends mail, "skip the mail about the contract" may mean what it sends.
    if (scene.recipients and not demand.count("KEEP ALONE DELETE")) or "TO WHO" in " ".join(demand.kinds):
        return []
    ids = set.intersection(*map(set, demand.values("TOPIC")))
    for is_theirs in (among(each, loosely=True) for each in demand.values("WHO")):
        ids &= {each.id for each in scene.mail if is_theirs(str(each.facts.get("sender")).lower())}
    return [{"kind": "drop_items", "ids": [each for each in scene.subjects if each in ids]}] if ids else []


def _is_listed(mail: Resource, scene: Scene, as_a_newsletter: bool) -> bool:
    """Whether the mail is known to be from a list, or else to be a newsletter."""
    is_listed = mail.facts.get("mailing_list")
    return bool(_is_a_newsletter(mail, scene) if as_a_newsletter or is_listed is None else is_listed)


def _is_a_newsletter(mail: Resource, scene: Scene) -> bool | None:
    """Whether the mail is a newsletter, or None if that is unclear. Automated mail such as a statement is not."""
    sender, is_a_record = str(mail.facts.get("sender")), _A_RECORD.search(mail.name)
    is_listed = mail.facts.get("mailing_list")  # None if the adapter does not say
    if mail.id in scene.personal:
        return False
    if is_listed or _A_PUBLISHER.search(sender):
        return None if is_a_record else True
    if is_listed is False or (is_a_record and _A_ROBOT.search(sender)):
        return False
    # Beside the letters that the preview warns of, the rest is automated or the owner's own.
    is_own = sender.rpartition("@")[2].lower() in scene.own_domains
    return True if scene.personal and not (is_a_record or is_own or _A_ROBOT.search(sender)) else None
