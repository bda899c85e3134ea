"""Stored messages from Graph's JSON."""

from datetime import datetime

from foreshow.adapters.mail.mailbox.stored import Stored, dated
from foreshow.adapters.mail.message.headers import Headers
from foreshow.adapters.microsoft.channel import Fields, address_of

_PEOPLE = {"To": "toRecipients", "Cc": "ccRecipients", "Bcc": "bccRecipients", "Reply-To": "replyTo"}
# MAPI properties, for what Graph has no field: PidTagMessageSize, PidTagLastVerbExecuted, PidTagInReplyToId and
# PidTagInternetReferences.
_SIZE, _LAST_VERB, _IN_REPLY_TO, _REFERENCES = "Integer 0x0E08", "Integer 0x1081", "String 0x1042", "String 0x1039"
_REPLIED = ("102", "103")
_MAPI = " or ".join(f"id eq '{each}'" for each in (_SIZE, _LAST_VERB, _IN_REPLY_TO, _REFERENCES))
# The mail that Exchange wrote by itself, by PidTagMessageClass: out-of-office and rule replies, and receipts.
AUTOMATIC = [
    f"singleValueExtendedProperties/Any(ep: ep/id eq 'String 0x001A' and startswith(ep/value, '{each}'))"
    for each in ("IPM.Note.Rules.", "REPORT.")
]

# The options of a read that gives who wrote to whom, and of one that gives all that `stored` uses.
BRIEF: Fields = {
    "select": f"parentFolderId,receivedDateTime,internetMessageId,subject,isDraft,from,{','.join(_PEOPLE.values())}"
}
FULL: Fields = {
    "select": f"{BRIEF['select']},conversationId,isRead,flag,categories,bodyPreview,isReadReceiptRequested,"
    "internetMessageHeaders",
    "expand": f"singleValueExtendedProperties($filter={_MAPI})",
}


def arrival(item: Fields) -> datetime:
    return datetime.fromisoformat(item.get("receivedDateTime") or "1970-01-01T00:00:00Z")


def stored(item: Fields, folder: str) -> Stored:
    headers, categories = _headers(item), item.get("categories") or ()
    states = {
        "\\Seen": item.get("isRead"),
        "\\Flagged": (item.get("flag") or {}).get("flagStatus") == "flagged",
        "\\Answered": _property(item, _LAST_VERB) in _REPLIED,
        "\\Draft": item.get("isDraft"),
    }
    return Stored(
        item["id"],
        folder,
        (*filter(states.get, states), *sorted(each for each in categories if each[:1] not in "\\")),
        dated(headers, arrival(item)),
        int(_property(item, _SIZE) or 0),
        headers,
        item["id"],
        item.get("conversationId"),
        frozenset(categories),
        opening=item.get("bodyPreview") or "",
    )


def _headers(item: Fields) -> Headers:
    """Build a message's headers. Only mail that was received has its own, and Graph's fields are what Outlook shows."""
    own = {
        "From": str(address_of(item.get("from"))),
        **{name: ", ".join(str(address_of(e)) for e in item.get(field) or ()) for name, field in _PEOPLE.items()},
        "Subject": item.get("subject") or "",
        "Message-ID": item.get("internetMessageId") or "",
    }
    taken = {name.lower() for name in own}
    fields = [
        *own.items(),
        *(
            (e["name"], e["value"] or "")
            for e in item.get("internetMessageHeaders") or ()
            if e["name"].lower() not in taken
        ),
        ("In-Reply-To", _property(item, _IN_REPLY_TO)),
        ("References", _property(item, _REFERENCES)),
    ]
    block = "\n".join(f"{name}: {' '.join(value.splitlines())}" for name, value in fields if value)
    return Headers(block.encode(errors="replace"))


def _property(item: Fields, wanted: str) -> str:
    """Return a MAPI property. Graph respells its id, as in `Integer 0xe08`."""
    held = item.get("singleValueExtendedProperties") or ()
    return next((e["value"] or "" for e in held if int(e["id"].split()[-1], 16) == int(wanted.split()[-1], 16)), "")
