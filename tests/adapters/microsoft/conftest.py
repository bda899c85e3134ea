import pytest

from tests.support.calendars import TOP
from tests.support.outlook import OutlookSide


@pytest.fixture
def daemon(configure, microsoft_account):
    return configure(TOP, mail=microsoft_account, calendar=microsoft_account).start()


@pytest.fixture
def side(graph):
    return OutlookSide(graph, {})
