"""Warnings about who gets a message, and about whose mail a clean-up takes."""

import re
from collections.abc import Iterator, Sequence

from foreshow.adapters.kit import Notice, brief, counted, in_quotes, listing
from foreshow.adapters.mail.mailbox.stored import Stored
from foreshow.adapters.mail.message.addresses import Address, distinct, readable_domain
from foreshow.adapters.mail.people.correspondents import Correspondents
from foreshow.adapters.mail.people.lookalikes import MISTYPED_PROVIDERS, PROVIDERS, is_one_slip, resembles
from foreshow.adapters.mail.people.person import Person
from foreshow.adapters.mail.redaction.screen import unopened_name

# How far a domain is trusted. One is suspect if it resembles another that is trusted further.
_HEARD, _WRITTEN, _PROVIDER, _BOTH_WAYS, _OWN = range(1, 6)
_WHY_TRUSTED = {
    _HEARD: "which you get mail from",
    _WRITTEN: "which you have written to",
    _PROVIDER: "a common mail provider",
    _BOTH_WAYS: "which you exchange mail with",
    _OWN: "your own domain",
}
_ROBOT = re.compile(r"no[-_.]?reply|do[-_.]?not[-_.]?reply|newsletter|^(news|mailer-daemon|notifications?)@")


def about_recipients(
    recipients: Sequence[Address], person: Person, known: Correspondents | None, answered: Sequence[Address] = ()
) -> Iterator[Notice]:
    """Warn about outside and unknown recipients.

    Those who are `answered` get a plain reply to their own mail, for which they need not be known.
    """
    yield from about_outsiders(recipients, person, known or Correspondents())
    if known is not None:
        yield from about_strangers(distinct(recipients, answered), person, known)
    elif outside := [each for each in recipients if not person.is_inside(each)]:
        yield _notice("history_unknown", outside, "may be new to you: an account without IMAP cannot tell.")


def about_outsiders(recipients: Sequence[Address], person: Person, known: Correspondents) -> Iterator[Notice]:
    outside = [each for each in recipients if not person.is_inside(each)]
    if outside:
        yield from _lookalikes(outside, person, known)
    # Someone with a mailbox at a provider, and no domain, has no outside to be warned of.
    if outside and person.own_domains:
        verb = "is" if len(outside) == 1 else "are"
        yield _notice("external_recipient", outside, f"{verb} outside {listing(sorted(person.own_domains), 3)}.")


def about_sweep(messages: Sequence[Stored], person: Person, written_to: frozenset[str], removes: bool) -> list[Notice]:
    """Warn about personal letters among mail that is being cleared away."""
    personal = [each for each in messages if not _is_automatic(each)]
    # Any bulk mail marks a removal as a clean-up. A mere move is one only if it is mostly bulk mail.
    clean_up = len(personal) < len(messages) if removes else 2 * len(personal) <= len(messages)
    if len(messages) < 2 or not (removes or clean_up):
        return []
    letters = [
        each
        for each in personal
        if not person.is_owner(sender := each.headers.sender)
        and (clean_up or sender.key in written_to or person.is_inside(sender))
    ]
    if not letters:
        return []
    named = [f"{in_quotes(brief(each.title))} from {_author(each)}" for each in letters[:5]]
    more = f"; and {len(letters) - 5:,} more" if letters[5:] else ""
    whose = "from real people, not from a mailing list" if clean_up else "from people you correspond with"
    message = f"Takes along {counted(len(letters), 'message')} {whose}: {'; '.join(named)}{more}."
    return [Notice(code="personal_mail", message=message, about=tuple(each.id for each in letters))]


def _author(message: Stored) -> str:
    return unopened_name(message.headers.sender.name) or message.headers.sender.address


def _is_automatic(message: Stored) -> bool:
    return message.headers.is_bulk or _ROBOT.search(message.headers.sender.key) is not None


def _lookalikes(outside: Sequence[Address], person: Person, known: Correspondents) -> Iterator[Notice]:
    heard, written = ({key.rpartition("@")[2] for key in keys} for keys in (known.heard_from, known.written_to))
    trust = {
        domain: level
        for level, domains in (
            (_HEARD, heard),
            (_WRITTEN, written),
            (_PROVIDER, PROVIDERS),
            (_BOTH_WAYS, heard & written),
            (_OWN, person.own_domains),
        )
        for domain in domains
        if "." in domain
    }
    most_trusted_first = sorted(trust, key=lambda domain: (-trust[domain], domain))
    for domain in dict.fromkeys(each.domain for each in outside):
        level = trust.get(domain, 0)
        if level >= _PROVIDER:
            continue
        # Many honest domains are one letter from a provider's: hive.com, soho.com.
        far_fetched = PROVIDERS if domain in heard else PROVIDERS - MISTYPED_PROVIDERS
        rivals = (other for other in most_trusted_first if trust[other] > level and other not in far_fetched)
        twin = next((other for other in rivals if resembles(domain, other)), None)
        if twin:
            shown = domain if readable_domain(domain) == domain else f"{readable_domain(domain)} ({domain})"
            people = [each for each in outside if each.domain == domain]
            sentence = f"may be a mistake: {shown} is not {readable_domain(twin)}, {_WHY_TRUSTED[trust[twin]]}."
            instead = [(each.address, f"{each.address.rpartition('@')[0]}@{twin}") for each in people]
            yield _notice("lookalike_domain", people, sentence, instead)


def about_strangers(recipients: Sequence[Address], person: Person, known: Correspondents) -> Iterator[Notice]:
    """Warn about recipients who are new to the owner.

    Anyone can write to the owner, so an outsider is known only once the owner has written to them.
    """
    seen = known.written_to | known.heard_from | known.copied
    new = [
        each
        for each in recipients
        if each.key not in (seen if person.is_inside(each) else known.written_to) and not person.is_owner(each)
    ]
    if any(map(person.is_inside, new)):
        others = (Address(key) for key in seen)
        # A mailbox that knows no colleague yet has nothing to judge one by.
        if not any(person.is_inside(each) and not person.is_owner(each) for each in others):
            new = [each for each in new if not person.is_inside(each)]
    if not new:
        return
    scope = "the part of this mailbox that was read" if known.partial else "this mailbox"
    sentence = f"{'appears' if len(new) == 1 else 'appear'} nowhere in {scope}."
    if any(each.key in seen for each in new):
        sentence = f"{'has' if len(new) == 1 else 'have'} had no mail from you, going by {scope}."
    instead = [
        (each.address, key)
        for each in new[:5]
        for key in sorted(seen if person.is_inside(each) else known.written_to)
        if key.endswith("@" + each.domain) and is_one_slip(each.key, key)
    ]
    meant = f" You do know {listing([key for _, key in instead], 3)}." if instead else ""
    yield _notice("new_recipient", new, sentence + meant, instead)


def _notice(code: str, people: Sequence[Address], predicate: str, instead: Sequence[tuple[str, str]] = ()) -> Notice:
    addresses = [each.address for each in people]
    return Notice(code=code, message=f"{listing(addresses, 20)} {predicate}", about=(*addresses,), instead=(*instead,))
