import pytest


@pytest.fixture
def no_check_fails(caplog):
    yield
    assert [each.getMessage() for each in caplog.get_records("call") if "second look" in each.getMessage()] == []
