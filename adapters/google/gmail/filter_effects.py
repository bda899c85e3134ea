"""A Gmail filter in words, and as effects."""

from dataclasses import dataclass

from foreshow.adapters.google.channel import Fields
from foreshow.adapters.kit import Effect, in_quotes
from foreshow.adapters.mail.actions.filters import Described
from foreshow.adapters.mail.mailbox.labels import Labels

_CONDITIONS = {"from": "from", "to": "to", "subject": "with the subject", "query": "with", "negatedQuery": "without"}
_ADDING = {"TRASH": "goes to the trash", "SPAM": "goes to spam", "STARRED": "is starred", "UNREAD": "is marked unread"}
_REMOVING = {"INBOX": "skips the inbox", "UNREAD": "is marked read", "SPAM": "never goes to spam"}


@dataclass(frozen=True)
class Filter:
    item: Fields
    labels: Labels
    request: int

    @property
    def matches(self) -> str:
        criteria = self.item.get("criteria", {})
        said = [
            f"{word} {in_quotes(str(criteria[key]).strip(chr(34)))}"
            for key, word in _CONDITIONS.items()
            if criteria.get(key)
        ]
        said += ["with an attachment"] if criteria.get("hasAttachment") else []
        said += [f"{criteria.get('sizeComparison')} than {criteria['size']:,} bytes"] if criteria.get("size") else []
        return f"mail {' and '.join(said)}" if said else "any mail"

    @property
    def forward(self) -> str | None:
        address: str | None = self.item.get("action", {}).get("forward")
        return address

    @property
    def then(self) -> str:
        action, names = self.item.get("action", {}), {**self.labels.names, **self.labels.system}
        said = [f"is forwarded to {self.forward}"] if self.forward else []
        said += sorted(
            _ADDING.get(each, f"is labelled {names.get(each, each)}") for each in action.get("addLabelIds", ())
        )
        said += sorted(
            _REMOVING.get(each, f"is not labelled {names.get(each, each)}") for each in action.get("removeLabelIds", ())
        )
        return " and ".join(said) or "is left alone"

    def effects(self, change: str, done: bool) -> list[Effect]:
        shown = Described(self.item["id"], self.matches, self.then, [*filter(None, [self.forward])])
        return shown.effects(change == "create", self.request, done)
