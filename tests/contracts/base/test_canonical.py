import json
from datetime import UTC, datetime
from importlib import import_module
from pkgutil import walk_packages
from typing import get_args
from zoneinfo import ZoneInfo

import pytest
import rfc8785
from hypothesis import example, given
from hypothesis import strategies as st

from foreshow import contracts
from foreshow.contracts.api import Page
from foreshow.contracts.base.canonical import as_json, canonical, canonical_pieces
from foreshow.contracts.base.model import Model
from foreshow.contracts.plan.effects import Unknown
from foreshow.contracts.plan.plan import Notice, Request
from foreshow.contracts.plan.receipt import Approval, Receipt, StepResult
from tests.support import samples

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**53) + 1, 2**53 - 1) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=15,
)


@pytest.mark.parametrize("path", samples("jcs/input/*.json"))
def test_the_public_vectors(path):
    assert canonical(json.loads(path.read_bytes())) == (path.parents[1] / "output" / path.name).read_bytes()


@given(VALUES)
@example({"\U0001f600": 1, "\ufb33": 2, "\x7f\x1f\u2028": "\b\t\x00/"})
def test_the_quick_way_gives_the_same_bytes(value):
    request = Request(endpoint="e", operation="o", params={"value": value})
    assert canonical(request) == rfc8785.dumps(request.model_dump())
    assert as_json(request) == request.model_dump_json().encode()


class Wider(Notice):
    more: str = "not part of a notice"


@pytest.mark.parametrize(
    "model",
    [
        *(
            Approval(
                approver="alex", digest="d", at=datetime(2030, 1, 2, 3, 4, 5, micros, zone), authenticated_by="token"
            )
            for micros in (0, 120_000, 7)
            for zone in (UTC, ZoneInfo("UTC"), ZoneInfo("Europe/London"), ZoneInfo("Asia/Kolkata"), None)
        ),
        Page[Notice](items=(Wider(code="c", message="m"),), next=None),
        Page[Notice](items=(), next=None, note="Some were left out."),
    ],
)
def test_times_subclasses_and_omitted_fields_are_encoded_as_pydantic_does(model):
    assert as_json(model) == model.model_dump_json().encode()
    assert canonical(model) == rfc8785.dumps(model.model_dump(mode="json"))


def test_no_model_needs_more_than_its_fields_to_be_encoded():
    """The quick way knows nothing of custom serializers, and would give a subclass's fields where pydantic does not."""

    def family(kind):
        own = [each for each in kind.__subclasses__() if each.__module__.startswith("foreshow.contracts.")]
        return [each for child in own for each in (child, *family(child))]

    def named(annotation):
        return [annotation, *(each for inner in get_args(annotation) for each in named(inner))]

    for module in walk_packages(contracts.__path__, "foreshow.contracts."):
        import_module(module.name)
    models, with_subclasses = family(Model), set()
    for model in models:
        special = model.__pydantic_decorators__
        assert not (special.field_serializers or special.model_serializers or special.computed_fields), model
        assert not any(each.exclude for each in model.model_fields.values()), model
        held = (each for field in model.model_fields.values() for each in named(field.annotation))
        with_subclasses |= {each.__name__ for each in held if each in models and family(each)}
    # A field only ever holds exactly these classes. The subclasses of the last two are whole answers of routes.
    assert with_subclasses == {"Forbid", "StepOutcome", "PolicyEntry", "Rule"}


@pytest.mark.parametrize("value", [1.0, 2**53, [{"deep": 0.5}], b"bytes"])
def test_a_signed_field_holds_nothing_that_canonical_json_would_blur(value):
    with pytest.raises(ValueError, match=r"params\.value"):
        Request(endpoint="e", operation="o", params={"value": value})


def test_a_large_receipt_in_pieces_is_the_same_bytes():
    effects = tuple(
        Unknown(summary=f"é {n}", about="\ue000", because="", may_hide=(), facts={"\ue000": 1, "😀": n})
        for n in range(1001)
    )
    step = StepResult(
        id="a",
        account="b",
        action="c",
        outcome="done",
        mode=None,
        detail="",
        rehearsed=effects,
        observed=effects[:2],
        mismatches=(),
        acts=(),
    )
    approval = Approval(approver="Kim", digest="d", at=datetime(2031, 1, 1, tzinfo=UTC), authenticated_by="token")
    receipt = Receipt(
        id="r",
        plan="p",
        plan_digest="d",
        status="completed",
        proposed_by="x",
        approvals=(approval,),
        issued_at=approval.at,
        steps=(step, step.model_copy(update={"rehearsed": ()})),
    )
    pieces = [*canonical_pieces(receipt)]
    assert (b"".join(pieces), max(map(len, pieces)) < 2000) == (rfc8785.dumps(receipt.model_dump(mode="json")), True)
