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
_TAKING_AWAY: tuple[Act, ...] = ("remove", "change", "file", "decline")
_OBJECT = r"(?: [^\s,;]+){1,4}?"
_BEFORE_A_THING = r"(?= (?:the|my|our|this|that|it|them|me|all|what|who|\w+'s|\w+-\w+)\b)"  # so that it is no noun
# For each group of verbs, the acts that can be what was meant.
_VERBS: dict[str, tuple[Act, ...]] = {
    # These depend on the words that follow, so they come before the plain verbs.
    rf"(?:drop|give|fire off)(?={_OBJECT} an? (?:quick )?(?:line|note|e-?mail|mail|message|heads.up)\b)": _WRITING,
    rf"drop(?={_OBJECT} an invit)": ("make", "change", *_WRITING),
    rf"(?:give|send|pay)(?={_OBJECT} (?:money|[$€£][0-9.,]+|[0-9]+%) back\b)": ("pay",),
    r"send(?= (?:it|that|them) back\b)": ("pay", *_WRITING),
    rf"(?:give|issue|process|do|send)(?=(?:{_OBJECT})? (?:a|the)(?: \S+){{0,2}} refund\b(?! \w*mail))": ("pay",),
    r"(?:raise|issue|create|take)(?= an?(?: [^\s,;]+){0,3} (?:invoice|payment)\b)": ("collect", "pay"),
    rf"run(?={_OBJECT} card\b)": ("collect",),
    r"(?:give|get|send)(?= me (?:a |the |their )?(?:summary|list|overview|results?|links?|dates?|times?)\b)": ("read",),
    r"check (?:in )?with|loop|include": (*_WRITING, "change", "make"),
    r"find(?= (?:a|an|another|some)(?: \S+){0,2} (?:time|slot|day|hour)\b)": ("make", "change", "read"),
    r"rsvp(?= yes\b)": ("accept", "reply"),
    r"rsvp(?= no\b)": ("decline", "reply"),
    rf"(?:drop|cut|take)(?={_OBJECT} to [0-9])": ("change",),
    rf"(?:take|get)(?={_OBJECT} off\b)": ("remove", "change", "decline"),
    r"take an? (?:\w+ )?(?:snapshot|backup|copy)|bring up|stand up(?= an?\b)": ("make",),
    rf"(?:turn|switch|power)(?: (?:on|off|up|down)|(?={_OBJECT} (?:on|off)\b))": ("change",),
    r"(?:write|prepare|compose)(?=[^.!?;]{0,80} (?:in|as a|to) (?:my )?drafts?\b)": ("draft",),
    "(?:print|translate|explain|recap|describe|download|export|audit|inspect|review|compare|investigate|prep)"
    + _BEFORE_A_THING: ("read", "make"),
    f"(?:encrypt|patch|hibernate|wake|freeze|migrate|fail over|secure|protect|reactivate|resume){_BEFORE_A_THING}"
    "|renew|double|triple|halve": ("change", "make"),
    f"(?:clone|duplicate){_BEFORE_A_THING}": ("make",),
    f"(?:snooze|pin|save){_BEFORE_A_THING}": ("file", "draft", "make", "change"),
    r"phone(?! number| call| bill)|sync(?= \S+ to\b)": ("make", "change"),
    "waive": ("remove", "pay"),
    "pass on(?! to)": ("forward", "send", "decline"),
    "delete|trash|bin|erase|purge|destroy|terminate|wipe|get rid of|throw (?:away|out)|discard|tear down|decommission"
    "|nuke|kill|ditch|chuck|toss|axe|deregister|retire|pull the plug": ("remove", "decline"),
    "remove|drop|clear|clean(?: up| out)?|tidy(?: up)?|empty|prune|take (?:off|out|down)|revoke|detach|release|free up"
    "|replace|rotate|roll ?back|restore|undo|unsubscribe|uninvite|flush|drain|truncate": _TAKING_AWAY,
    "cancel|call off|scrap|scratch|skip|end|void": ("remove", "decline", "pay"),
    "reply|respond|answer|write back|get back": ("reply", "send", "accept", "decline"),
    rf"forward|fwd|pass(?: on| along|(?={_OBJECT} (?:on|along)\b))": ("forward", "send"),
    "send|e-?mail|mail|write|tell(?! me)|message|ask|remind|thank|notify|ping|msg|inform|b?cc|share|follow up"
    "|let(?! me|[^.!?;]{0,80} (?:lapse|expire|run out))"
    "|chase|shoot|reach out|contact|apologi[sz]e": (*_WRITING, "collect", "accept", "decline"),
    "confirm": (*_WRITING, "accept"),
    "draft": ("draft",),
    "archive|file|label|flag|star|mark|sort": ("file",),
    "move|resched(?:ule)?|push|postpone|shift|bump|bring|delay|defer|pull": ("change", "file"),
    "rename|retitle|change|update|edit|modify|fix|set(?! up)|extend|shorten|resize|scale|raise|lower|increase|decrease"
    "|reduce|switch|upgrade|downgrade|tag|enable|disable|stop|halt|bounce|grow|shrink|pause|suspend|shut down|start"
    "|restart|reboot|lock(?: down)?|grant|allow|attach|whitelist|activate|deactivate": ("change",),
    "open|close": ("change", "make", "remove", "read"),
    "book|schedule|create|add|arrange|organi[sz]e|set up|make|put|block|invite|plan|launch|spin up|provision|deploy"
    "|back up|snapshot|copy": ("make", "change", "file"),
    "refund|reimburse|credit(?! card)|pay|buy|(?:re-?)?order|purchase": ("pay",),
    "charge|debit(?! card)|collect|bill|invoice|subscribe|sign up": ("collect",),
    "accept|say yes": ("accept", "reply"),
    "decline|turn down|say no|reject": ("decline", "remove", "reply"),
    "show|list|find|read|check|summari[sz]e|look|search|count"
    "|tell me|let me|(?:what|who|when|where|how)(?:'s)?(?! about)|which|did|do i|am i|is there"
    f"|why(?! not| don't)|any(?= news| idea| update)|anything (?:new|from)(?=[^.!]{{1,80}}[?])|track{_BEFORE_A_THING}"
    r"|(?:is|are|was|were|does|has)(?! (?:it|that) (?:possible|ok)| you\b| we\b)(?= [^.!;,]{1,200}\?)": ("read",),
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
    received unread thing things stuff kindly says said asked wrote owes paid pls mr mrs ms dr""".split()
)
# Words that stand for a person or an address without being anybody's name.
ROLES = frozenset(
    """info support sales hello contact admin help billing accounts office team noreply no reply news mail jobs hr legal
    service orders press security it ops finance me accounting marketing engineering design product payroll procurement
    facilities reception management operations recruiting compliance board mom mum dad grandma grandpa boss""".split()
)


def acts_of(found: re.Match[str]) -> tuple[Act, ...]:
    """Give the acts for a match of a pattern that holds `VERB`."""
    return next(acts for place, acts in enumerate(_VERBS.values()) if found[f"verb{place}"])
