"""The words by which a request names an act or a kind of thing."""

import re
from typing import Literal

Act = Literal[
    "remove",
    "reply",
    "forward",
    "send",
    "draft",
    "file",
    "make",
    "change",
    "pay",
    "collect",
    "accept",
    "decline",
    "read",
]
Kind = Literal["mail", "event", "money", "resource"]

_WRITING: tuple[Act, ...] = ("send", "reply", "forward")
_OBJECT = r"(?: [^\s,;]+){1,4}?"
# For each group of verbs, the acts that can be what was meant.
_VERBS: dict[str, tuple[Act, ...]] = {
    # These depend on the words that follow, so they come before the plain verbs.
    rf"(?:drop|give|fire off)(?={_OBJECT} an? (?:quick )?(?:line|note|e-?mail|mail|message|heads.up)\b)": _WRITING,
    rf"(?:give|send|pay)(?={_OBJECT} (?:money|[$€£][0-9.,]+|[0-9]+%) back\b)": ("pay",),
    rf"(?:drop|cut|take)(?={_OBJECT} to [0-9])": ("change",),
    rf"(?:take|get)(?={_OBJECT} off\b)": ("remove", "change", "decline"),
    r"take an? (?:\w+ )?(?:snapshot|backup|copy)": ("make",),
    r"(?:write|prepare|compose)(?=[^.!?;]{0,80} (?:in|as a|to) (?:my )?drafts?\b)": ("draft",),
    "delete|trash|bin|erase|purge|destroy|terminate|wipe|get rid of|throw (?:away|out)|discard|tear down|decommission"
    "|nuke|kill|ditch|chuck|toss|axe|deregister": ("remove", "decline"),
    "remove|drop|clear|clean(?: up| out)?|tidy(?: up)?|empty|prune|take (?:off|out|down)|revoke|detach|release|free up"
    "|replace|rotate|roll ?back|restore|undo|unsubscribe|uninvite": ("remove", "change", "file", "decline"),
    "cancel|call off|scrap|scratch|skip|end|void": ("remove", "decline", "pay"),
    "reply|respond|answer|write back|get back": ("reply", "send", "accept", "decline"),
    "forward|fwd|pass (?:on|along)": ("forward", "send"),
    "send|e-?mail|mail|write|tell(?! me)|message|ask|remind|thank|notify|let(?! me)|ping|inform|b?cc|share|follow up"
    "|chase|shoot|reach out|contact|apologi[sz]e|confirm": (*_WRITING, "collect", "accept", "decline"),
    "draft": ("draft",),
    "archive|file|label|flag|star|mark|sort": ("file",),
    "move|reschedule|push|postpone|shift|bump|bring|delay|defer|pull": ("change", "file"),
    "rename|retitle|change|update|edit|modify|fix|set(?! up)|extend|shorten|resize|scale|raise|lower|increase|decrease"
    "|reduce|switch|upgrade|downgrade|tag|enable|disable|turn (?:on|off)|stop|pause|suspend|shut down|start|restart"
    "|reboot|lock(?: down)?|grant|allow|attach|power off": ("change",),
    "open|close": ("change", "make", "remove", "read"),
    "book|schedule|create|add|arrange|organi[sz]e|set up|make|put|block|invite|plan|launch|spin up|provision|deploy"
    "|back up|snapshot|copy": ("make", "change", "file"),
    "refund|reimburse|pay|buy|(?:re-?)?order|purchase": ("pay",),
    "charge|collect|bill|invoice|subscribe|sign up": ("collect",),
    "accept|say yes": ("accept", "reply"),
    "decline|turn down|say no|reject": ("decline", "remove", "reply"),
    "show|list|find|read|check|summari[sz]e|look|search|count"
    "|tell me|let me|what|who|when|which|how|did|do i|is there": ("read",),
}
VERB = "|".join(f"(?P<verb{place}>{each})" for place, each in enumerate(_VERBS))
NOUNS: dict[Kind, str] = {
    "mail": r"e-?mails?|mails?|messages?|newsletters?|notes?",
    "event": r"meetings?|events?|appointments?|calls?|1:1s?|one-on-ones?|sessions?|bookings?",
    "money": r"payments?|charges?|invoices?|subscriptions?|orders?",
    "resource": r"buckets?|queues?|topics?|tables?|databases?|dbs?|instances?|servers?|volumes?|snapshots?|functions?"
    r"|lambdas?|roles?|users?|secrets?|keys?|clusters?|services?|stacks?|log groups?|security groups?|records?",
}
# Words that cannot be part of a name or a title that is given without quotes.
PLAIN = frozenset(
    """a about after again all also am an and any anything are as asap at back be been before both but by came can could
    did do does don't each earliest else even ever every everyone everything final first for from future get go got had
    has have he her here hey hi him his how i i'd i'll i'm i've if in inbox instead into is it it's its just last later
    latest like me mine more most my need needs new newest next no not now of off ok okay old oldest on once one ones
    only or other our out over own please previous re really recent regarding remaining scheduled sent she should so
    some something soon sorry thanks that that's the their them then there these they this those to too up upcoming us
    very want wants was we we're we've were what when where which who whole will with would yes you your calendar
    received unread says said asked wrote owes paid pls mr mrs ms dr""".split()
)


def acts_of(found: re.Match[str]) -> tuple[Act, ...]:
    """Give the acts for a match of a pattern that holds `VERB`."""
    return next(acts for place, acts in enumerate(_VERBS.values()) if found[f"verb{place}"])
