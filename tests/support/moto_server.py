"""The demo's moto server, with caches for what moto looks up afresh on every request."""

import os
import subprocess
import sys
from contextlib import contextmanager
from functools import cache

from foreshow.demo import aws_server


@contextmanager
def moto_server():
    """Yields its port. It ends when its input is closed."""
    environment = {"PYTHONPATH": os.environ["PYTHONPATH"], **aws_server._SETTINGS}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-P", __file__], env=environment, **pipes) as process:
        yield int(process.stdout.readline())


if __name__ == "__main__":
    import gc

    import botocore.session
    from moto import backends
    from moto.core import base_backend, responses, utils
    from werkzeug.serving import WSGIRequestHandler

    services = [*backends.list_of_moto_modules()]
    backends.list_of_moto_modules = lambda: services
    responses.method_names_from_class = cache(responses.method_names_from_class)
    botocore.session.create_loader = cache(botocore.session.create_loader)
    utils.create_loader = cache(utils.create_loader)
    regions = cache(lambda service, find=base_backend.AccountSpecificBackend._generate_regions: find(None, service))
    base_backend.AccountSpecificBackend._generate_regions = staticmethod(regions)
    WSGIRequestHandler.log_request = lambda *_: None
    gc.set_threshold(50_000)
    aws_server._serve()
