"""A certified OpenID provider from another project: oidc-provider, on Node."""

import json
import os
from pathlib import Path

import pytest

from tests.support import ROOT, program
from tests.support.mcp_servers import free_port, listening

_MODULES = ROOT / ".venv" / "openid" / "node_modules"


class OpenIdProvider:
    def __init__(self, folder):
        if not _MODULES.exists():
            (pytest.fail if os.environ.get("CI") else pytest.skip)("run `make .venv/openid/installed`")
        self._port, self._file, self._known = free_port(), folder / "provider.json", {"people": {}}
        self.issuer = f"http://127.0.0.1:{self._port}"

    def serving(self, **client):
        self._known["client"] = client
        self._file.write_text(json.dumps(self._known))
        script = Path(__file__).with_name("provider.cjs")
        return listening([program("node"), script, _MODULES, self._file], PORT=self._port)

    def put(self, subject, **claims):
        """With no claims, the person is deleted."""
        self._known["people"][subject] = claims or None
        (draft := self._file.with_suffix(".new")).write_text(json.dumps(self._known))
        draft.replace(self._file)
