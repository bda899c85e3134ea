"""An event's body: its description, and the block that Teams adds, without which the meeting is no longer online."""

import re
from collections.abc import Iterator
from html import unescape

from foreshow.adapters.kit import Blocked
from foreshow.adapters.mail.message.hidden import as_html, as_text
from foreshow.adapters.microsoft.channel import Fields

_LINK = re.compile(r"https://(?:teams\.(?:microsoft|live)\.(?:com|us)|(?:join|meet)\.(?:skype|lync)\.com)/")
_RULE = re.compile(r"_{20,}")  # a line of them stands above the block, and another below it
_TARGET = re.compile(r'<(?:a|img)\b[^<>]*?\b(?:href|src)="([^"]+)"')
_CLOSING = re.compile(r"(?:\s*</(?:span|div|p)>)*")


def description(item: Fields) -> str:
    return as_text(_parts(item)[0]).strip()


def body(text: str, source: Fields, target: Fields) -> Fields:
    """Return the body that gives `target` this description, with its own block for Teams.

    If the text is that of `source`, the item that it was read from, or only adds to it, that keeps its formatting.
    """
    own, block = _parts(target)
    if target.get("isOnlineMeeting") and not block and (_LINK.search(own) or not target.get("onlineMeeting")):
        problem = "The meeting's Teams link is part of its description, and could not be kept."
        raise Blocked("unsupported", f"{problem} Change it in Outlook, or once the link has been made.", "description")
    html = next((e for e in _extended(source, text) if as_text(e).strip() == text), as_html(text) if text else "")
    return {"contentType": "html", "content": _appended(html, block)}


def loses_more_than_text(old: Fields, new: Fields) -> bool:
    """Whether a new body lacks a link or a picture of the old one, which their descriptions would not show."""
    kept = unescape(_parts(new)[0])
    return any(unescape(each) not in kept for each in _TARGET.findall(_parts(old)[0]))


def _extended(source: Fields, text: str) -> Iterator[str]:
    """Yield HTML that may read as the text: the source's own, and then that with what is new around it."""
    html, known = _parts(source)[0], description(source)
    yield html
    if known and known in text:
        above, _, below = text.partition(known)
        start = found.end() if (found := re.search("<body[^>]*>", html)) else 0
        for trimmed in (False, True):  # a block of HTML may or may not stand for one of the line breaks
            lead, rest = (above.removesuffix("\n"), below.removeprefix("\n")) if trimmed else (above, below)
            yield _appended(html[:start] + (lead and as_html(lead)) + html[start:], rest and as_html(rest))


def _appended(html: str, more: str) -> str:
    head, end, tail = html.rpartition("</body>") if "</body>" in html else (html, "", "")
    return head + more + end + tail


def _parts(item: Fields) -> tuple[str, str]:
    """Split an event's HTML into what people wrote, and the block for Teams."""
    held = item.get("body") or {}
    html = held.get("content") or ""
    html = as_html(html) if html and str(held.get("contentType")).lower() == "text" else html
    links = [*_LINK.finditer(html)] if item.get("isOnlineMeeting") else []
    rules = [*_RULE.finditer(html)] if links else []
    above = [each for each in rules if each.start() < links[-1].start()]
    if not above:
        return html, ""
    below = next((each for each in rules if each.start() > links[-1].start()), None)
    closed = below and _CLOSING.match(html, below.end())
    end = closed.end() if closed else len(html.partition("</body>")[0])
    marked = html.rfind("me-email-text", 0, above[-1].start())  # newer blocks have a wrapper above their line
    tag = max(html.rfind(each, 0, above[-1].start() if marked < 0 else marked) for each in ("<div", "<p"))
    start = above[-1].start() if tag < 0 or as_text(html[tag : above[-1].start()]).strip() else tag
    return html[:start] + html[end:], html[start:end]
