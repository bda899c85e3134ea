import pytest


@pytest.fixture(params=["pymap", "dovecot"])
def imap_server(request):
    return request.param
