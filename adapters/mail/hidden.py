"""What a reader of an HTML mail would see, and what is there but out of sight."""

import re
from dataclasses import dataclass, replace

import tinycss2
import tinycss2.color3
from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

_Colour = tuple[float, float, float]
_Style = dict[str, str]

_NEVER_SHOWN = {"script", "title", "datalist", "noembed", "noframes"}
_BLOCKS = {*"p div br tr li ul ol table h1 h2 h3 h4 h5 h6 blockquote pre hr section article".split()}
_PIXELS = {"px": 1, "": 1, "pt": 4 / 3, "pc": 16, "in": 96, "cm": 38, "mm": 3.8, "rem": 16, "vw": 4, "vh": 8}
_MOST_RULES = 2_000
_TITLE_WORDS = 4  # a title is never shown, but most HTML has a short one


@dataclass(frozen=True)
class Page:
    visible: str
    hidden: list[str]
    links: list[str]  # where it leads, or loads from


@dataclass(frozen=True)
class _Look:
    """What an element passes down to its children."""

    removed: bool = False
    invisible: bool = False
    opacity: float = 1
    size: float = 16
    ink: _Colour | None = (0, 0, 0)  # none: transparent
    paper: _Colour | None = (1, 1, 1)  # none: an image

    @property
    def hides(self) -> bool:
        if self.removed or self.invisible or self.opacity < 0.1 or self.size < 4 or self.ink is None:
            return True
        return self.paper is not None and all(abs(a - b) < 0.1 for a, b in zip(self.ink, self.paper, strict=True))


def read_html(html: str) -> Page:
    tree = LexborHTMLParser(html)
    sheets = _sheet_styles(tree)
    visible: list[str] = []
    hidden: list[str] = []
    links: dict[str, None] = {}
    stack: list[tuple[LexborNode, _Look] | str] = [(tree.root, _Look())] if tree.root else []
    while stack:
        item = stack.pop()
        if isinstance(item, str):
            visible.append(item)
            continue
        node, look = item
        if node.is_text_node:
            (hidden if look.hides else visible).append(re.sub(r"\s+", " ", node.text_content or ""))
        elif node.tag == "template":
            hidden.append(re.sub(r"<[^<>]*>", " ", node.html or ""))
        elif node.tag == "title" and len(node.text().split()) <= _TITLE_WORDS:
            continue
        elif node.is_element_node and node.tag != "style":
            attributes = {name: value or "" for name, value in node.attributes.items()}
            links.update(dict.fromkeys(filter(None, (attributes.get(key) for key in ("href", "src", "action")))))
            style = _cascade(node, attributes, sheets.get(node.mem_id, []))
            look = _inherit(look, style)
            gap = "\n" if node.tag in _BLOCKS else " " if node.tag in ("td", "th") else ""
            visible.append(gap)
            stack.append(gap if node.tag != "br" else "")
            stack.extend((child, look) for child in reversed(list(node.iter(include_text=True))))
    # Outlook's conditional comments hold layout, which is no one's secret.
    comments = (each.partition("-->")[0] for each in html.split("<!--")[1:])
    hidden += [re.sub(r"<[^<>]*>|<!\[endif\]|^\[if[^>]*>", " ", each) for each in comments]
    lines = "\n".join(line.strip() for line in "".join(visible).split("\n"))
    worded = [" ".join(each.split()) for each in hidden if re.search(r"\w", each)]
    return Page(re.sub(r"\n{3,}", "\n\n", lines).strip(), worded, [*links])


def smuggled(text: str) -> str:
    """Text spelt in Unicode tag characters, which models read and people cannot see."""
    without_flags = re.sub("\U0001f3f4[\U000e0061-\U000e007a]{4,6}\U000e007f", "", text)
    return "".join(chr(ord(char) - 0xE0000) for char in re.findall("[\U000e0020-\U000e007e]", without_flags))


_Declared = tuple[tuple[int, ...], str, str]  # rank, property, value


def _sheet_styles(tree: LexborHTMLParser) -> dict[int, list[_Declared]]:
    styles: dict[int, list[_Declared]] = {}
    sheet = "\n".join(node.text() for node in tree.css("style"))
    rules = [(rule, False) for rule in tinycss2.parse_stylesheet(sheet, True, True)]
    for order, (rule, conditional) in enumerate(rules):
        if order > _MOST_RULES:
            raise ValueError(f"it has over {_MOST_RULES:,} style rules")
        if rule.type == "at-rule" and rule.content and rule.lower_at_keyword in ("media", "supports", "layer"):
            rules.extend((inner, True) for inner in tinycss2.parse_rule_list(rule.content, True, True))
        if rule.type != "qualified-rule":
            continue
        declared = _declarations(rule.content)
        if conditional:  # it holds on some screens only, so it may hide text but cannot reveal it
            declared = [each for each in declared if _inherit(_Look(), {each[1]: each[2]}).hides]
        for selector in tinycss2.serialize(rule.prelude).split(","):
            weight = (selector.count("#"), len(re.findall(r"[.\[:]", selector)), len(selector.split()))
            try:
                nodes = tree.css(selector) if declared else []
            except SelectolaxError:
                continue
            for node in nodes:
                ranked = [((strong, 0, *weight, order), name, value) for strong, name, value in declared]
                styles.setdefault(node.mem_id, []).extend(ranked)
    return styles


def _declarations(block: object) -> list[tuple[bool, str, str]]:
    return [
        (each.important, each.lower_name.replace("background-color", "background"), _value(each.value))
        for each in tinycss2.parse_blocks_contents(block, True, True)
        if each.type == "declaration"
    ]


def _value(tokens: object) -> str:
    return str(tinycss2.serialize(tokens)).strip().lower()


def _cascade(node: LexborNode, attributes: dict[str, str], from_sheets: list[_Declared]) -> _Style:
    style = {
        "color": attributes.get("color") or attributes.get("text", ""),
        "background": attributes.get("bgcolor", ""),
    }
    if node.tag == "a" and "href" in attributes:
        style["color"] = "blue"
    if "hidden" in attributes or node.tag in _NEVER_SHOWN:
        style["display"] = "none"
    inline = _declarations(attributes["style"]) if "style" in attributes else []
    ranked = [*from_sheets, *(((strong, 1), name, value) for strong, name, value in inline)]
    return style | {name: value for _, name, value in sorted(ranked, key=lambda each: each[0])}


def _inherit(look: _Look, style: _Style) -> _Look:
    if not any(style.values()):
        return look
    font = style.get("font-size") or next(iter(re.findall(r"(?:^|\s)(0|[\d.]+[a-z%]+)", style.get("font", ""))), "")
    size, opacity = _length(font, look.size), _length(style.get("opacity", ""), 1)
    return replace(
        look,
        removed=look.removed or _is_removed(style),
        invisible=style["visibility"] in ("hidden", "collapse") if "visibility" in style else look.invisible,
        opacity=look.opacity * (1 if opacity is None else opacity),
        size=look.size if size is None else size,
        ink=_colour(style.get("-webkit-text-fill-color") or style.get("color", ""), look.ink, None),
        paper=None
        if "(" in style.get("background-image", "") or re.search(r"url\(|gradient\(", style.get("background", ""))
        else _colour(style.get("background", ""), look.paper, look.paper),
    )


def _is_removed(style: _Style) -> bool:
    def least(*names: str) -> float:
        lengths = (_length(word, 16) for name in names for word in style.get(name, "").split())
        return min((length for length in lengths if length is not None), default=float("inf"))

    clipped = any(style.get(name) in ("hidden", "clip") for name in ("overflow", "overflow-x", "overflow-y"))
    pushed = ("left", "top", "right", "text-indent", "margin", "margin-left", "margin-top")
    return (
        style.get("display") == "none"
        or style.get("mso-hide") == "all"
        or style.get("content-visibility") == "hidden"
        or (clipped and least("height", "max-height", "width", "max-width") <= 2)
        or least(*pushed) <= -500
        or re.search(r"scale[xy]?\(\s*0\s*[,)]|translate[xy]?\(\s*-\d{4}", style.get("transform", "")) is not None
        or re.match(r"rect\((?:\s*[01](?:px)?\s*,?){4}\)", style.get("clip", "")) is not None
        or re.match(r"inset\(\s*(?:[5-9]\d|100)%|circle\(\s*0\D", style.get("clip-path", "")) is not None
    )


def _length(text: str, em: float) -> float | None:
    found = re.fullmatch(r"([+-]?(?:\d{1,9}(?:\.\d*)?|\.\d+))([a-z%]*)", text)
    scale = {**_PIXELS, "em": em, "%": em / 100}.get(found[2]) if found else None
    return float(found[1]) * scale if found and scale is not None else None


def _colour(text: str, unset: _Colour | None, transparent: _Colour | None) -> _Colour | None:
    for token in tinycss2.parse_component_value_list(re.sub(r"^([0-9a-fA-F]{6})$", r"#\1", text)):
        if token.type == "function" and token.lower_name.startswith(("rgb", "hsl")):
            # The newer spelling, rgb(255 255 255 / 0), as the older one.
            values = re.split(r"[\s,/]+", _value(token.arguments))
            token = f"{token.lower_name[:3]}{'a' * (len(values) == 4)}({','.join(values)})"
        colour = tinycss2.color3.parse_color(token)
        if isinstance(colour, tuple):
            return transparent if colour[3] < 0.1 else (colour[0], colour[1], colour[2])
    return unset
