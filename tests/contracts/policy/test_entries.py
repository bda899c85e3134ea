"""The entries of a policy: in sentences, and taken out of its text."""

from datetime import UTC
from importlib.resources import files

import pytest

from foreshow.contracts.base.errors import Refusal
from foreshow.contracts.policy import ending, file, sentences

EXAMPLES = [files("foreshow.demo.policies").joinpath(f"{each}.toml").read_text() for each in ("personal", "ops")]
ODD = """version = 1
[[Envelope]]  # the first
name = "A"
effects = "message"
blast_radius = 1
  [[Envelope.within]]
  kind = "nothing_public"

# About B.
[[Envelope]]
name = "B"
effects = "message"
blast_radius = 2
[groups]
leads = ["Kim"]"""


def entries(text):
    policy = file.parse(text, None).policy
    return [(table, each) for table in file.TABLES for each in getattr(policy, table)]


@pytest.mark.parametrize("text", [*EXAMPLES, ODD], ids=["personal", "ops", "odd"])
def test_ending_an_entry_keeps_every_line_and_every_other_entry(text):
    for table, entry in entries(text):
        after = ending.without(text, table, entry, "Ended.")
        assert entries(after) == [each for each in entries(text) if each[1] != entry]
        lines = [each for each in after.split("\n") if each != "# Ended."]
        assert all(new in (old, f"# {old}") for old, new in zip(text.split("\n"), lines, strict=True))
        assert "# # About B." not in after


def test_entries_in_one_array():
    text = 'version = 1  # ours\nforbid = [{ name = "A" }, { name = "B" }]\n'
    after = ending.without(text, *entries(text)[0], "Ended.")
    assert ([each.name for _, each in entries(after)], "# ours" in after) == (["B"], True)


def test_each_entry_is_said_with_all_of_its_limits():
    policy = file.parse(EXAMPLES[1] + EXAMPLES[0].replace("version = 1", ""), None).policy
    every = (each for table in file.TABLES for each in getattr(policy, table))
    said = {each.name: " ".join(sentences.of(each, policy, UTC)) for each in every}
    assert said["Nothing public"] == "No agent may open things to the public on the account prod."
    assert said["No large purchases"].startswith("No agent may buy things, unless it keeps to this: Pay, charge or")
    for name, parts in {
        "Tidy the inbox": ["assistant may label mail, move mail or trash mail", "50 things", "20 plans", "3 runs"],
        "Deleting what is critical needs two": ["2 different people, of alex, kim, sam", "tier=critical"],
        "What cannot be undone needs an SRE": ["that cannot be undone"],
        "Tagged for maintenance": ["anything tagged maintenance=true", "2 links"],
        "Scale during the freeze": ["“change freeze”", "ecs:updateservice", "desiredcount", "2031", "Kim"],
    }.items():
        assert [each for each in parts if each not in said[name]] == [], said[name]


@pytest.mark.parametrize(
    "more", ["cannot_be_unsent = true", "cannot_be_unsent = true\nplans_per_day = 3", "attachments = 1"]
)
def test_mail_cannot_be_let_run_alone_without_limits(more):
    with pytest.raises(Refusal, match="line 2"):
        file.envelope_in(f'[[envelope]]\nname = "A"\neffects = "message"\nblast_radius = 2\n{more}')
