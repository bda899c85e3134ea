"""Split a correction into demands. Each item of a list becomes its own demand, and shares the list's verbs."""

import re
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

from foreshow.contracts.english.lexicon import INSTEAD
from foreshow.contracts.english.tokens import Token

Found = list[dict[str, Any]]  # clauses

KEEPING = "NOT OMIT OUT LEAVE KEEP ALONE EXCEPT DELETE REMOVE TOUCH"
_STRENGTH = {"OR": 0, "AND": 0, "COMMA": 1, "BUT": 2, "BECAUSE": 2, "STOP": 3}
_VERBS = {"DELETE", "REMOVE", "TOUCH", "CONTACT", "BOOK"}
_OPERATORS = _VERBS | set("NOT ONLY ELSE EXCEPT MUST LIMIT MAX UNDER OVER OMIT OUT LEAVE KEEP ALONE OUTSIDE".split())
_TRAITS = set("WHO FOLDER NEWER OLDER ATTACHED FLAGGED UNREAD TYPE PART NAME TAG TOPIC".split())
_A_VERB = re.compile(
    r"\b(is|are|was|it'?s|that'?s|ok|okay|fine|yes|can|may|should|must|will|gets?|needs?|wants?|has)\b"
)
_EMPTY = {"IT", "THE", "TO"}
_NAMED = " ".join(
    [*_TRAITS, "OWN STEP DEED MEETING DAYS NUMBER MONEY CLASH PUBLIC IRREVERSIBLE BREAK BEFORE AFTER ALL"]
)
_OPENERS = ("no", "nothing", "nobody", "never", "dont", "don't", "keep", "protect", "skip", "drop", "leave")


@dataclass
class Demand:
    """The words between two breaks, such as commas or "and", which ask for one thing."""

    tokens: list[Token]
    joint: str = "STOP"  # the break before it
    start: int = 0
    end: int = 0
    lent: list[Token] = field(default_factory=list)  # tokens shared by the other items of its list
    group: int = 0  # the number of its list

    @property
    def kinds(self) -> list[str]:
        return [each.kind for each in (*self.lent, *self.tokens)]

    def values(self, *kinds: str) -> list[Any]:
        return [each.value for each in (*self.lent, *self.tokens) if each.kind in kinds]

    def words(self, *kinds: str) -> list[str]:
        return [each.words for each in (*self.lent, *self.tokens) if each.kind in kinds]

    @property
    def negations(self) -> int:
        """The number of negations. "Leave out" counts as one, and so does "out" alone, as in "Dana is out"."""
        sends_out = self.count("CONTACT NOT") > 1 and not self.count("LEAVE KEEP")
        return self.count("NOT OMIT") + (self.count("OUT") > 0 and not self.count("OMIT REMOVE") and not sends_out)

    def count(self, kinds: str) -> int:
        return len(self.values(*kinds.split()))

    def has_only(self, kinds: str) -> bool:
        return set(self.kinds) <= {*kinds.split(), *_EMPTY, "MUST", "ALL", "THING"}

    def without(self, kind: str) -> "Demand":
        tokens, lent = ([each for each in some if each.kind != kind] for some in (self.tokens, self.lent))
        return replace(self, tokens=tokens, lent=lent)

    def doubt(self, hint: str) -> None:
        """Mark the demand as not understood, with a hint for the approver."""
        self.tokens.append(Token("?", hint, self.end, self.end))


def against(demand: Demand) -> str | None:
    """Say whether the demand protects something from "change" or "deletion", or return None if it does neither."""
    kinds, negations = demand.kinds, demand.negations
    verbs = [place for place, kind in enumerate(kinds) if kind in ("DELETE", "REMOVE", "TOUCH", "DEED")]
    what = "change" if demand.count("TOUCH DEED") or not verbs else "deletion"
    if demand.count("EXCEPT"):
        is_all_but = not negations and not demand.count("KEEP LEAVE") and demand.count("ALL") + len(verbs)
        return (
            what
            if is_all_but
            and set(kinds[: kinds.index("EXCEPT")]) <= set("ALL DELETE REMOVE TOUCH MAIL IT THE THING".split())
            else None
        )
    if demand.count("KEEP ALONE") or (demand.count("LEAVE") and not demand.count("OUT")):
        is_kept = demand.count("KEEP ALONE") or demand.values("LEAVE")[0].startswith("le")
        return "change" if is_kept and not demand.count("NOT OMIT") and not verbs else None
    is_first = not verbs or not demand.count("NOT") or kinds.index("NOT") < verbs[0]
    is_drop = demand.values("OMIT")[:1] in (["drop"], ["ditch"], ["scrap"], ["lose"], ["axe"])  # which may mean delete
    if is_drop:
        return (
            "deletion" if negations == 2 and demand.count("TYPE NAME") and demand.count("NOT") and not verbs else None
        )
    return what if negations == 1 and is_first else None


def demands(tokens: list[Token], text: str) -> list[Demand]:
    pieces = [each for each in _pieces(tokens, text) if each.tokens]
    for place, piece in enumerate(pieces):
        piece.group = place
    lists = [[each] for each in pieces]
    for place in range(len(pieces) - 1):
        if _goes_on(pieces, place) and not any(_is_a_statement(each, text) for each in pieces[place : place + 2]):
            lists[place + 1] = lists[place]
            lists[place].append(pieces[place + 1])
            pieces[place + 1].group = pieces[place].group
    for members in {id(each): each for each in lists}.values():
        _share(members)
    for before, piece in pairwise(pieces):
        if piece.joint == "OR" and "NOT" not in piece.kinds:  # "don't A or B"
            piece.lent[:0] = [each for each in (*before.lent, *before.tokens) if each.kind == "NOT"][:1]
    for place in range(len(pieces)):
        _lend_to_the_topic(pieces, place, text)
    return [each for each in pieces if each.tokens]


def _pieces(tokens: list[Token], text: str) -> list[Demand]:
    length = len(text)
    pieces = [Demand([], end=length)]
    for place, token in enumerate(tokens):
        piece, rest = pieces[-1], [each.kind for each in tokens[place + 1 : place + 3]] + ["STOP", "STOP"]
        if token.kind not in _STRENGTH and _runs_on(piece, token, rest[0], text):
            piece.end = token.start
            pieces.append(Demand([token], "STOP", token.start, length))
        elif token.kind not in _STRENGTH:
            piece.tokens.append(token)
        elif not piece.tokens:  # ", and" is as strong as its comma, and ". Or" carries on
            carries_on = token.kind in ("OR", "BUT", "BECAUSE") or (token.kind, piece.joint) in (
                ("AND", "STOP"),
                ("STOP", "COMMA"),
            )
            piece.joint = token.kind if carries_on else piece.joint
            piece.start = _after(token)
        elif not _is_within(piece.kinds, token.kind, rest):
            piece.end = token.start
            pieces.append(Demand([], token.kind, _after(token), length))
    return pieces


def _after(joint: Token) -> int:
    """Return where the next demand starts. "Instead of" is both a break and that demand's first words."""
    return joint.start if re.fullmatch(INSTEAD, joint.words) else joint.end


def _runs_on(piece: Demand, token: Token, following: str, text: str) -> bool:
    """Whether a new demand begins here with no stop before it, as in "no clashes no contractors"."""
    if not (_operators(piece) and piece.count(_NAMED)) or piece.tokens[-1].start == token.start:
        return False
    if text[piece.tokens[-1].end : token.start].strip() not in ("", "also", "please", "pls", "then"):
        return False
    if token.kind == "NOT":
        is_comparing = following in ("OVER", "OLDER", "NEWER", "ATTACHED", "BEFORE", "AFTER")
        is_waiting = piece.tokens[-1].kind in ("IT", "THE", "TO", "MUST") or not piece.count(
            "NOT OMIT KEEP LEAVE ONLY MAX UNDER"
        )
        return token.value in _OPENERS and not is_comparing and not is_waiting
    if token.kind == "MAX":
        return (
            following in ("NUMBER", "MONEY")
            and bool(piece.count("NOT OMIT MAX LEAVE"))
            and not piece.count("SPEND PEOPLE")
        )
    return token.kind in ("KEEP", "OMIT", "LEAVE") and token.value in _OPENERS and piece.tokens[-1].kind not in _EMPTY


def _lend_to_the_topic(pieces: list[Demand], place: int, text: str) -> None:
    """Give a phrase's verbs to the list that it points at, as in "starred ones, leave those alone"."""
    piece = pieces[place]
    is_limit = piece.has_only("MAX LIMIT")
    points = piece.count("IT THEM THING") or is_limit or (piece.count("ALL") and piece.count("OUT"))
    if not (points and _operators(piece)) or piece.lent or not piece.has_only(" ".join([*_OPERATORS, "THEM"])):
        return
    for other in (*pieces[place + 1 : place + 2], *pieces[:place][-1:]):
        topic = [each for each in pieces if each.group == other.group]
        if all(
            each.tokens and not {*each.kinds} & {*_OPERATORS, "?"} and not _is_a_statement(each, text) for each in topic
        ):
            for each in topic:
                each.lent += _operators(piece)
                each.start, each.end = min(each.start, piece.start), max(each.end, piece.end)
            piece.tokens = []
            return


def _is_within(said: list[str], joint: str, rest: list[str]) -> bool:
    """Whether a break falls inside one demand, as in "delete or move", "everyone, except Kim" and "$100, tops"."""
    if rest[0] in ("EXCEPT", "ELSE") or (joint == "COMMA" and rest[0] in ("MAX", "PER") and rest[1] in _STRENGTH):
        return True
    if joint == "COMMA" and (said == ["PER"] or (said == ["FOLDER"] and rest[0] in ("MAIL", "ALL", "NOT"))):
        return True
    return joint == "OR" and {said[-1], rest[0]} <= _VERBS | {"MAIL", "MEETING"}


def _operators(piece: Demand) -> list[Token]:
    return [each for each in piece.tokens if each.kind in _OPERATORS]


def _is_bare(piece: Demand) -> bool:
    return all(each.kind == "ELSE" for each in _operators(piece))


def _is_a_statement(piece: Demand, text: str) -> bool:
    """Whether the piece is a remark about a name and not a list item, like "it's for Kim" after "not Eve"."""
    is_about_a_name = piece.count("WHO OWN NAME") and not piece.count("MAIL ALL THING")
    return _is_bare(piece) and bool(is_about_a_name and _A_VERB.search(text[piece.start : piece.end]))


def _opens_with_a_noun(piece: Demand) -> bool:
    first = next((each.kind for each in piece.tokens if each.kind not in _EMPTY), "?")
    is_a_sum = first == "MONEY" and piece.tokens[-1].kind == "MAX"
    return bool(is_a_sum) or (first not in _OPERATORS and first not in ("NUMBER", "MONEY", "?"))


def _goes_on(pieces: list[Demand], place: int) -> bool:
    """Whether the next piece belongs to the same list."""
    piece, following = pieces[place], pieces[place + 1]
    if _STRENGTH[following.joint] > 1:
        return False
    earlier = [each for each in pieces[: place + 1] if each.group == piece.group]
    said = {token.kind for each in earlier for token in _operators(each)}
    if not said:
        return "?" not in piece.kinds[1:] and (_is_bare(following) or _opens_with_a_noun(following))
    own = {each.kind for each in _operators(following)} - {"ELSE"}
    if own and "neither" in piece.values("NOT") and said == {"NOT"}:
        return following.joint == "OR" and _opens_with_a_noun(following)
    if own:  # "leave Kim and Raj out"
        is_open = said & {"LEAVE", "KEEP"} and not said & {"OUT", "ALONE"}
        return (
            bool(is_open)
            and _opens_with_a_noun(following)
            and bool(own & {"OUT", "ALONE"})
            and own <= {"OUT", "ALONE", "CONTACT"}
        )
    # In "not Dana, Kim and Raj only", Kim goes with the nearer of the two.
    rest = pieces[place + 2 :]
    end = next((n for n, each in enumerate(rest) if not _is_bare(each)), None)
    if end is None or not _opens_with_a_noun(rest[end]) or said & {"LEAVE", "KEEP"}:
        return True
    return _STRENGTH[following.joint] <= max(_STRENGTH[each.joint] for each in rest[: end + 1])


def _share(members: list[Demand]) -> None:
    operators = [token for each in members for token in _operators(each)]
    for piece in members:
        piece.lent = [each for each in operators if each not in piece.tokens]
        if piece.lent and piece is members[0] and piece.tokens[0].kind == "NOT":  # which comes before its verb
            piece.tokens, piece.lent = [*piece.tokens, *piece.lent], []
    for before, piece in pairwise(members):
        ours, theirs = ([t for t in (*each.lent, *each.tokens) if t.kind in _TRAITS] for each in (piece, before))
        if not (ours and theirs):
            continue
        if len(_nouns(piece)) == 1 and _sort(ours[0]) == _sort(theirs[-1]):  # "unread mail from Kim or Raj"
            piece.lent += theirs[:-1]
        elif (
            len(theirs) == 1
            and before.tokens[-1] == theirs[0]
            and _sort(ours[0]) == _sort(theirs[0])
            and not before.count("MAIL ALL THING")
        ):
            before.lent += ours[1:] if piece.tokens[0] == ours[0] else []  # "prod or staging buckets"


def _nouns(piece: Demand) -> list[Token]:
    return [each for each in piece.tokens if each.kind not in _OPERATORS]


def _sort(token: Token) -> str:
    return "FLAGGED" if token.kind == "UNREAD" else token.kind
