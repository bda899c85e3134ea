"""The demo's clean-up as a scene, and model-written ways to keep some of its mail, each with the mail that it means."""

from datetime import UTC, datetime, timedelta
from email.utils import parseaddr

from foreshow.contracts.corrections import protection
from foreshow.contracts.english import Scene, read
from foreshow.demo import mailbox
from tests.support.effects import resource

NOW = datetime(2030, 1, 1, tzinfo=UTC)


def _mail():
    found = (each for each in mailbox._messages() if "unsubscribe" in each[3].get_content())
    for number, (folder, _, days, message) in enumerate(found):
        name, sender = parseaddr(message["From"])
        facts = {"sender": sender, "sender_name": name, "folder": folder, "mailing_list": "List-Unsubscribe" in message}
        date = (NOW - timedelta(days=days)).isoformat()
        yield resource("mail.message", str(message["Subject"]), id=f"INBOX/1/{number}", date=date, **facts)


MAIL = [*_mail()]


def having(*parts):
    return {each.id for each in MAIL if any(part in f"{each.name} {each.facts['sender']}" for part in parts)}


ROSA, PRIYA, TOMAS = having("rosa@"), having("priya@"), having("tomas@")
LETTERS = ROSA | PRIYA | TOMAS
SCENE = Scene({"step1": "mail.trash"}, MAIL, ("acme.example",), LETTERS)

# These were written before the parser could keep mail by subject, and it was then tuned on them.
TUNING = {
    "keep those three": LETTERS,
    "don't delete those 3": LETTERS,
    "leave the three personal ones": LETTERS,
    "keep the ones you warned me about": LETTERS,
    "everything except the three in the warning": LETTERS,
    "keep mail from people I know": LETTERS,
    "don't trash anything from someone I know": LETTERS,
    "keep anything that's not from a list": LETTERS,
    "keep whatever isn't a newsletter": LETTERS,
    "only delete mail from mailing lists": LETTERS,
    "keep the ones from real people": LETTERS,
    "keep anything written by a human": LETTERS,
    "just the newsletters please": LETTERS,
    "keep the one about the deposit": TOMAS,
    "keep 'Your deposit'": TOMAS,
    'don\'t delete "Signed renewal for next year"': PRIYA,
    "keep the renewal": PRIYA,
    "keep anything about Dad's 70th": ROSA,
    "keep the deposit email and the renewal": TOMAS | PRIYA,
    "keep anything with renewal in the subject": PRIYA,
    "keep Rosa's mail": ROSA,
    "don't delete the mail from Priya or Tomas": PRIYA | TOMAS,
    "keep Design Notes": having("designnotes"),
    "keep the ones about boots": having("boots"),
    "keep the email from my landlord": TOMAS,
}
# These were written afterwards. Tuning on them would spoil them as a measure.
FRESH = {
    "hang on to those three": LETTERS,
    "please spare the 3 you flagged": LETTERS,
    "trash them all apart from those three": LETTERS,
    "those three should stay": LETTERS,
    "not the three letters": LETTERS,
    "I want to keep the messages the warning mentions": LETTERS,
    "don't bin emails from people I actually know": LETTERS,
    "leave mail from friends and family alone": ROSA,
    "if it's from someone I know, keep it": LETTERS,
    "save everything that didn't come from a mailing list": LETTERS,
    "anything that isn't bulk mail stays": LETTERS,
    "get rid of the newsletters but nothing else": LETTERS,
    "keep the non-newsletter ones": LETTERS,
    "I still need the one about my deposit": TOMAS,
    "don't touch the signed renewal": PRIYA,
    "keep the birthday email": ROSA,
    "leave “Dad’s 70th” where it is": ROSA,
    "keep Priya's email about the renewal": PRIYA,
    "hold on to anything regarding the deposit or the renewal": TOMAS | PRIYA,
    "exclude the message titled Your deposit": TOMAS,
    "keep the 20% off boots ones": having("boots"),
    "don't delete the 'On margins' issues": having("On margins"),
    "keep those three and Shipping Weekly": LETTERS | having("shippingweekly"),
    "everything can go except the deposit one": TOMAS,
    "wait, the renewal is important, keep that": PRIYA,
}


def kept(clauses):
    targets, ids = protection.targets(dict(enumerate(MAIL))), set()
    for each in clauses:
        if each.kind == "protect_messages":
            ids |= {MAIL[hit.effect].id for hit in protection.messages(each, targets, NOW)}
        else:
            ids |= {*getattr(each, "ids", [each.kind])}
    return ids


def verdict(text, meant):
    """`right`; `flagged` if something is listed as not understood and no other mail is kept; or else `wrong`."""
    reading = read(text, SCENE)
    if not reading.puzzles:
        return "right" if kept(reading.clauses) == meant else "wrong"
    return "flagged" if kept(reading.clauses) <= meant else "wrong"
