"""The parameters of every `mail.*` action and read. They are validated with the back end as context."""

import base64
import re
import unicodedata
from contextlib import suppress
from datetime import date, datetime
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    AliasChoices,
    BeforeValidator,
    Field,
    PlainValidator,
    StringConstraints,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    field_validator,
    model_validator,
)
from pydantic.json_schema import SkipJsonSchema

from foreshow.adapters.kit import Given, is_placeholder
from foreshow.adapters.mail.message.addresses import Address, typed
from foreshow.adapters.mail.redaction.leaks import MASK

MOST_RECIPIENTS = 1_000
MOST_ATTACHMENTS = 100
MOST_MESSAGES = 50_000
LONGEST_TEXT = 5_000_000
LONGEST_SNIPPET = 200
MOST_READ_AT_ONCE = 20

_FLAGS = {"read": "\\Seen", "seen": "\\Seen", "flagged": "\\Flagged", "starred": "\\Flagged", "answered": "\\Answered"}
UNREAD = "unread"


def _as_list(value: object) -> object:
    return [] if value is None else [value] if isinstance(value, str | dict) else value


def _addresses(value: object) -> tuple[Address, ...]:
    items = _as_list(value)
    if not isinstance(items, list | tuple) or not all(isinstance(item, str) for item in items):
        raise ValueError("should be an address or a list of addresses, each a string")
    if max(len(items), sum(item.count("@") for item in items) // 2) > MOST_RECIPIENTS:
        raise ValueError(f"has over {MOST_RECIPIENTS:,} addresses. Split the message up")
    return tuple(address for item in items for address in typed(item))


def _one_address(value: object) -> Address:
    found = _addresses(value)
    if len(found) != 1:
        raise ValueError("should be one address")
    return found[0]


def _one_line(text: str) -> str:
    text = text.replace("\t", " ")
    if any(unicodedata.category(char) in ("Cc", "Zl", "Zp") for char in text):
        raise ValueError("holds a line break or control character. Keep it to one line")
    return text


def _without_mask(text: str | None) -> str | None:
    if text and (mask := MASK.search(text)):
        raise ValueError(f"holds {mask[0]}, which stands for something that was withheld. Leave it out")
    return text


def _one_person(text: str) -> str:
    if text.count("@") > 1 and re.search(r"[,;]| or ", text, re.IGNORECASE):
        raise ValueError("takes one address or name. Use a step or a search for each")
    return text


def _message_id(text: str, info: ValidationInfo) -> str:
    return text if is_placeholder(text) or not info.context else str(info.context.message_id(text))


def _offset(given: object) -> str:
    if not re.fullmatch("[0-9]{1,9}", text := str(given).strip()):
        raise ValueError("should be the `next` of an earlier read of this message")
    return text


def _few_ids(value: object, each: ValidatorFunctionWrapHandler) -> object:
    ids = _as_list(value)
    if isinstance(ids, list) and not 0 < len(ids) <= MOST_READ_AT_ONCE:
        raise ValueError(f"has {len(ids):,} ids. Give from 1 to {MOST_READ_AT_ONCE} at a time")
    try:
        return each(ids)
    except ValidationError as error:
        if not isinstance(value, str):
            raise
        # The error is about `message`, and not about an item of a list that nobody gave.
        raise ValueError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None


def _base64(value: object) -> bytes:
    if isinstance(value, str):
        text = "".join(value.split()).replace("-", "+").replace("_", "/")
        with suppress(ValueError):
            return base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
    raise ValueError("is not base64. Encode the file's bytes, with no `data:` prefix")


def _file_name(name: str) -> str:
    if not name or re.search(r"[/\\]", name):
        raise ValueError("should be a file's name alone, not a path")
    return name


def _moment(value: object) -> date | datetime:
    with suppress(ValueError):
        if isinstance(value, str) and re.match(r"\s*(19|2\d)\d\d-", value):
            text = value.strip().upper()
            return date.fromisoformat(text) if len(text) == 10 else datetime.fromisoformat(text)
    raise ValueError("should be a date or a time in ISO 8601, such as 2026-03-31 or 2026-03-31T09:00")


def means_flag(label: str) -> bool:
    """Whether `add` and `remove` take this for a flag, and not for a label of that name."""
    return label.lower() in (*_FLAGS, UNREAD) or label.startswith("\\")


def _label(text: str, info: ValidationInfo) -> str:
    word = text.lower().removeprefix("\\")
    if word in _FLAGS or word == UNREAD:
        return _FLAGS.get(word, UNREAD)
    if text.startswith("\\"):
        raise ValueError("is a flag that cannot be set. To remove mail, use mail.trash or mail.delete")
    return str(info.context.label(text)) if info.context else text


Unmasked = AfterValidator(_without_mask)  # a mask that a read gave out is never sent as text
Addresses = Annotated[tuple[Address, ...], PlainValidator(_addresses, json_schema_input_type=list[str] | str)]
OneAddress = Annotated[Address, PlainValidator(_one_address, json_schema_input_type=str)]
Line = Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000), AfterValidator(_one_line)]
Term = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=900), AfterValidator(_one_line)]
# An empty version would still be the one that some readers see.
Text = Annotated[
    str,
    StringConstraints(max_length=LONGEST_TEXT),
    AfterValidator(lambda text: text if text.strip() else None),
    Unmasked,
]
Signature = Annotated[str, StringConstraints(strip_whitespace=True, max_length=5000)]
Subject = Annotated[Line, Unmasked]
Part = Annotated[Line, BeforeValidator(lambda part: str(part) if type(part) is int else part)]
Person = Annotated[Term, AfterValidator(_one_person)]
MessageId = Annotated[str, StringConstraints(strip_whitespace=True, max_length=1000), AfterValidator(_message_id)]
Offset = Annotated[str, BeforeValidator(_offset)]
Moment = Annotated[date | datetime, PlainValidator(_moment, json_schema_input_type=str)]
Labels = Annotated[tuple[Annotated[Term, AfterValidator(_label)], ...], BeforeValidator(_as_list), Field(max_length=20)]


class Attach(Given):
    """A new file as `{name, base64}`, or a received one as `{message, part}`."""

    name: Annotated[Line, Field(max_length=255), AfterValidator(_file_name), Unmasked] | None = None
    base64: Annotated[bytes, PlainValidator(_base64, json_schema_input_type=str)] | None = None
    message: MessageId | None = None
    part: Part | None = None

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        new = self.name is not None and self.base64 is not None and not (self.message or self.part)
        if not new and not (self.message and self.part and self.base64 is None):
            raise ValueError("should be either {name, base64} or {message, part}")
        return self


class Composed(Given):
    """What every way of writing a message takes."""

    sender: OneAddress | None = Field(None, alias="from", description="One of the owner's aliases.")
    to: Addresses = ()
    cc: Addresses = ()
    bcc: Addresses = ()
    text: Text | None = None
    attachments: Annotated[tuple[Attach, ...], BeforeValidator(_as_list), Field(max_length=MOST_ATTACHMENTS)] = ()
    # Pinned by the rehearsal: the Message-ID of each received message that is named, by its id.
    known_as: SkipJsonSchema[dict[Term, Term]] = {}

    def _require_recipient(self) -> Self:
        if not (self.to or self.cc or self.bcc):
            raise ValueError("names no recipient. Give `to`, `cc` or `bcc`")
        return self


class SendParams(Composed):
    subject: Subject = ""
    html: Text | None = None

    @model_validator(mode="after")
    def _addressed(self) -> Self:
        return self._require_recipient()


class DraftParams(Composed):
    subject: Subject | None = None
    html: Text | None = None
    reply_to: MessageId | None = Field(None, description="The id of the message that the draft answers.")
    all: bool = False
    quote: bool = False

    @model_validator(mode="after")
    def _has_original(self) -> Self:
        if (self.all or self.quote) and not self.reply_to:
            raise ValueError("has `all` or `quote`, and answers no message. Give `reply_to`")
        return self


class ReplyParams(Composed):
    """`to`, `cc` and `bcc` are added to the recipients that are worked out from the message."""

    message: MessageId
    all: bool = False
    quote: bool = False
    exclude: Addresses = Field((), description="People to leave out.")
    html: Text | None = None


class ForwardParams(Composed):
    message: MessageId

    @model_validator(mode="after")
    def _addressed(self) -> Self:
        return self._require_recipient()


class SendDraftParams(Given):
    message: MessageId = Field(validation_alias=AliasChoices("message", "draft", "id"))
    # Pinned by the rehearsal: the message that the draft answers, and `known_as` as in `Composed`.
    reply_to: SkipJsonSchema[MessageId | None] = None
    known_as: SkipJsonSchema[dict[Term, Term]] = {}


class UnsubscribeParams(Given):
    message: MessageId
    by_mail: bool = False
    known_as: SkipJsonSchema[dict[Term, Term]] = {}  # as in `Composed`


class Query(Given):
    folder: Term = "INBOX"
    sender: Person | None = Field(None, alias="from")
    to: Person | None = None
    subject: Term | None = None
    text: Term | None = None
    unread: bool | None = None
    flagged: bool | None = None
    has_attachments: bool | None = None
    bulk: bool | None = None
    unanswered: bool | None = None
    thread: Term | None = None
    before: Moment | None = None
    after: Moment | None = None


class SearchParams(Query):
    limit: Annotated[int, Field(ge=1, le=1000)] = 100
    snippet: Annotated[int, Field(ge=0, le=LONGEST_SNIPPET, description="Characters of each body.")] = LONGEST_SNIPPET
    cursor: MessageId | None = Field(None, validation_alias=AliasChoices("cursor", "next"))


class OfMessage(Given):
    """What every read of one message takes."""

    message: MessageId = Field(validation_alias=AliasChoices("message", "id"))
    cursor: Offset = Field("", validation_alias=AliasChoices("cursor", "next"))


class GetParams(Given):
    message: Annotated[
        tuple[MessageId, ...],
        WrapValidator(_few_ids, json_schema_input_type=list[str] | str),
    ] = Field(validation_alias=AliasChoices("message", "messages", "id", "ids"))
    cursor: Offset = Field("", validation_alias=AliasChoices("cursor", "next"))
    html: bool = Field(True, description="Also give the HTML, which has the links.")
    limit: Annotated[int, Field(ge=100)] | None = Field(None, description="Characters of each version.")

    @model_validator(mode="after")
    def _pages_one(self) -> Self:
        if self.cursor and self.message[1:]:
            raise ValueError("has a `cursor` and several messages. Read the rest of one message at a time")
        return self


class AttachmentParams(OfMessage):
    part: Part
    limit: Annotated[int, Field(ge=100, description="Characters.")] = 100_000


class ContactParams(Given):
    name: Person


class NoParams(Given):
    pass


FolderName = Annotated[Line, Field(min_length=1, max_length=225), Unmasked]


class FolderParams(Given):
    name: FolderName


class RenameParams(FolderParams):
    new_name: FolderName


class Selection(Given):
    messages: Annotated[tuple[MessageId, ...], BeforeValidator(_as_list), Field(max_length=MOST_MESSAGES)] = ()
    query: Query | None = None

    @field_validator("query", mode="before")
    @classmethod
    def _not_all_null(cls, query: object) -> object:
        if isinstance(query, dict) and query and all(value is None for value in query.values()):
            raise ValueError(
                'has only null conditions, so it would take the whole inbox. For that, give {"folder": "INBOX"}'
            )
        return query

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.query is not None and self.messages:
            raise ValueError("has both `messages` and `query`. Give one")
        if self.query is None and "messages" not in self.model_fields_set:
            raise ValueError(
                "names no mail: `query` is left out, or has only null conditions or empty ones. Give `messages` (ids "
                'from mail.search), or a `query` with a condition. The whole inbox is {"folder": "INBOX"}'
            )
        return self


class MoveParams(Selection):
    to_folder: Term
    from_folder: Term | None = Field(None, description="In Gmail, the label that `messages` leave.")


class Labelling(Given):
    add: Labels = ()
    remove: Labels = ()

    @property
    def wanted(self) -> dict[str, bool]:
        """Map each label, or flag as IMAP spells it, to whether the messages are to have it."""
        return dict(self._changes())

    def _changes(self) -> list[tuple[str, bool]]:
        asked = [(label, True) for label in self.add] + [(label, False) for label in self.remove]
        return [("\\Seen", not on) if label == UNREAD else (label, on) for label, on in asked]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        changes = {(flag.lower(), on) for flag, on in self._changes()}
        if len(changes) != len(dict(changes)):
            raise ValueError("both adds and removes the same label. Choose one")
        return self


class LabelParams(Selection, Labelling):
    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not self.wanted:
            raise ValueError("changes nothing. Give `add` or `remove`")
        return self
