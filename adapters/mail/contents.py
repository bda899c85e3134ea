"""What an outgoing message says, read from its final bytes: text to show, and warnings about it."""

import re
from collections.abc import Iterator

from foreshow.adapters.kit import Blocked, Stage
from foreshow.adapters.mail.encodings import decode
from foreshow.adapters.mail.hidden import Page, read_html, smuggled
from foreshow.adapters.mail.leaks import CARD, find_leaks, masked
from foreshow.adapters.mail.letter import Letter
from foreshow.contracts.plan import Content, Notice
from foreshow.contracts.text import brief, listing


def inspect(letter: Letter, stage: Stage) -> tuple[list[Content], list[Notice]]:
    try:
        page = read_html(letter.html or "")
    except (ValueError, RecursionError) as error:
        raise Blocked("too_large", f"The HTML is too intricate to check for hidden text: {error}.", "html") from None
    invisible = (smuggled(each) for each in (letter.headers.subject, letter.text or "", page.visible))
    hidden = "\n".join([*page.hidden, *filter(None, invisible)])
    differ = letter.html is not None and letter.text is not None and _differ(letter.text, page)
    shown = {
        "Text" if letter.html is None else "Text, as the HTML shows it": page.visible if letter.html else letter.text,
        "Hidden text": hidden,
        "Plain-text version": letter.text if letter.html is not None else None,
        "Links and remote images": "\n".join(page.links),
    }
    contents = [
        Content(title=title, body=stage.keep(masked(text).encode()))
        for title, text in shown.items()
        if text and text.strip()
    ]
    warnings = list(_leaks(letter, page))
    if hidden:
        excerpt = brief(" ".join(masked(hidden).split()), 200)
        warnings.append(Notice(code="hidden_text", message=f"It holds text that a reader would not see: “{excerpt}”"))
    if differ:
        message = "Its plain-text and HTML versions say different things. Each reader sees only one."
        warnings.append(Notice(code="versions_differ", message=message))
    return contents, warnings


def _leaks(letter: Letter, page: Page) -> Iterator[Notice]:
    places = [
        ("the subject", letter.headers.subject),
        ("the body", "\n".join([letter.text or "", page.visible, *page.hidden, letter.html or ""])),
    ]
    for each in letter.attachments:
        if b"\0" not in each.data[:4096] and not each.data.startswith(b"%PDF"):
            places.append((f"the attachment {brief(each.name)}", decode(each.data, each.charset)))
    for place, text in places:
        leaks = find_leaks(text)
        cards = sorted({leak.mask[1:].removesuffix(", masked]") for leak in leaks if leak.kind == CARD})
        secrets = sorted({leak.kind for leak in leaks if leak.kind != CARD})
        for code, found in (("card_number", cards), ("secret_in_body", secrets)):
            if found:
                yield Notice(code=code, message=f"There seems to be {listing(found, 5)} in {place}.")


def _differ(text: str, page: Page) -> bool:
    plain, rich = (
        set(re.findall(r"\w+", re.sub(r"https?://\S+", "", each.casefold()))) for each in (text, page.visible)
    )
    numbers_differ = any(word.isdecimal() and len(word) > 1 for word in plain ^ rich)
    return numbers_differ or 2 * len(plain & rich) < len(plain | rich)
