"""Arguments as clients and models send them, for a model such as a plugin would write."""

from decimal import Decimal
from typing import Any, Literal

import pytest
from pydantic import Field

from foreshow.adapters.aws.params import Call
from foreshow.contracts.base import limits
from foreshow.contracts.base.arguments import Arguments
from foreshow.contracts.base.errors import Refusal
from foreshow.contracts.base.json_input import unfenced
from foreshow.contracts.base.model import Given, Json
from foreshow.contracts.plan.intent import Intent
from foreshow.ui.mcp.catalogue import Tool


class Circle(Given):
    kind: Literal["circle"]
    radius: int


class Square(Given):
    kind: Literal["square"]
    side: int


class Params(Given):
    text: str | None = None
    content: str | None = Field(None, min_length=0)
    count: int = 1
    ratio: float | None = None
    price: Decimal | None = None
    urgent: bool = False
    names: list[str] = []
    people: str | list[str] = []
    shapes: list[Circle | Square] = []
    tags: dict[str, str] = {}
    anything: Json = None
    extra: dict[str, Any] = {}


def meant(model=Params, /, **given):
    return Arguments().as_meant(model, given)


@pytest.mark.parametrize(
    ("field", "text", "value"),
    [
        ("count", " 5", 5),
        ("ratio", "0.5", 0.5),
        ("urgent", "false", False),
        ("names", '["a", "", "b"]', ["a", "", "b"]),
        ("names", "[]", []),
        ("names", '```json\n["a"]\n```', ["a"]),
        ("people", '["a"]', ["a"]),
        ("shapes", '[{"kind": "square", "side": "2"}]', [{"kind": "square", "side": 2}]),
        ("shapes", ['{"kind": "circle", "radius": 2}'], [{"kind": "circle", "radius": 2}]),
        ("tags", '{"a": "", "b": "[1]"}', {"a": "", "b": "[1]"}),
    ],
)
def test_json_text_is_decoded(field, text, value):
    assert meant(**{field: text}) == {field: value}


@pytest.mark.parametrize(
    "given",
    [
        *({"text": text} for text in ('["a"]', '{"a": 1}', "5", "null", "```\nx\n```", '["broken')),
        {"price": "19.990", "names": "2024", "people": '{"a": 1}'},
        {"names": "[Gmail]/Sent", "people": "[Team] Pat <pat@acme.example>"},
        {"anything": "[1]", "extra": {"a": "", "b": "[1]"}, "content": "", "tags": {"a": ""}},
        {"anything": "", "names": [], "tags": {}, "misspelt": ""},
        {"text": {"from_step": "a", "field": ""}},
    ],
)
def test_what_is_a_real_value_stays(given):
    assert meant(**given) == given


@pytest.mark.parametrize("given", [3.0, "3.0"])
def test_a_whole_number_may_have_a_point(given):
    assert repr(meant(count=given)["count"]) == "3"


def test_what_is_empty_is_not_given():
    assert (
        meant(text="", count="", ratio="null", urgent=" ", names=[""], people="", shapes=[{"side": ""}], extra="") == {}
    )


def test_an_aws_call_keeps_its_empty_values():
    call = {"service": "s3", "operation": "PutObject"}
    given = meant(Call, **call, region="", params='{"Bucket": "b", "Key": "[1]", "Body": ""}')
    assert given == call | {"params": {"Bucket": "b", "Key": "[1]", "Body": ""}}


def test_an_assertion_can_be_that_a_field_is_empty():
    read = {"account": "a", "action": "a.read"}
    assertions = [
        read | {"field": "place", "equals": "", "count": ""},
        read | {"field": "", "equals": "", "count": "0"},
    ]
    clauses = '[{"kind": "max_people", "count": "2", "per": ""}]'
    intent = Intent.model_validate(meant(Intent, steps=[read], assertions=assertions, clauses=clauses, not_after=""))
    assert [(each.field, each.equals, each.count) for each in intent.assertions] == [("place", "", None), (None, "", 0)]
    assert (intent.clauses[0].count, intent.not_after) == (2, None)


def test_json_text_is_held_to_the_limits_of_a_request(monkeypatch):
    with pytest.raises(Refusal, match="appears twice"):
        meant(tags='{"a": "1", "a": "2"}')
    monkeypatch.setattr(limits, "JSON_VALUES", 5)
    with pytest.raises(Refusal, match="over 5 values"):
        meant(names='["a", "b", "c"]', people='["a", "b", "c"]')


def test_a_tools_schema_has_no_unions():
    fields = Tool("draw", "", Params, False).listed()["inputSchema"]["properties"]
    assert (fields["price"], fields["people"]["type"]) == ({"type": "string"}, "array")
    assert fields["shapes"]["items"]["required"] == ["kind"]
    assert fields["shapes"]["items"]["properties"]["kind"] == {"type": "string", "enum": ["circle", "square"]}
    assert "anyOf" not in str(fields)


@pytest.mark.parametrize("text", ["```toml\na\n```", "\n~~~\na\n~~~\n", "````json \r\na\n  ````\r\n"])
def test_a_fence_is_removed_and_lines_keep_their_numbers(text):
    assert unfenced(text).split("\n").index("a") == text.split("\n").index("a")
    assert unfenced(text).strip() == "a"
