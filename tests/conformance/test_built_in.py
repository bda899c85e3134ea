import pytest

from foreshow.conformance import check


@pytest.mark.parametrize("name", ["aws", "caldav", "google", "mail", "mcp", "microsoft", "stripe", "ucp"])
def test_it_passes_with_an_example_of_every_action(name):
    report = check(name)
    report.require_sound()
    untried = [each for each in report.unseen if each.startswith("What has no example")]
    assert untried == []
