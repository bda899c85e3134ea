"""Runs the demo of an installed package to a verified receipt, as a user would."""

import json
import os
import re
import subprocess
import sys
import urllib.request
from importlib.util import find_spec
from itertools import takewhile
from pathlib import Path

command = Path(sys.executable).with_name("foreshow")

with subprocess.Popen([command, "demo"], stdout=subprocess.PIPE, text=True) as demo:
    try:
        welcome = "".join(takewhile(lambda line: "Ctrl-C" not in line, demo.stdout))
        os.environ.update(re.findall(r"export (\w+)=(\S+)", welcome))

        def foreshow(*arguments):
            return subprocess.check_output([command, *arguments], text=True)

        browser = urllib.request.build_opener(urllib.request.HTTPCookieProcessor(), urllib.request.ProxyHandler({}))
        assert b"Look-alike address" in browser.open(foreshow("login").strip()).read()
        assert b".receipt" in browser.open(os.environ["FORESHOW_URL"] + "/style.css").read()
        waiting = json.loads(foreshow("plans", "--json", "--status", "awaiting_approval"))["items"]
        assert len(waiting) == (13 if find_spec("moto") else 7)
        plan = waiting[-1]["id"]  # with the extras, an AWS scene
        foreshow("approve", plan)
        Path("receipt.json").write_text(foreshow("receipt", plan))
        Path("key.pem").write_text(foreshow("key", "--home", re.search(r"\S+foreshow-demo-\S+", welcome)[0]))
    finally:
        demo.terminate()

assert "emulated" in foreshow("verify", "receipt.json", "--key", "key.pem")
print("The installed package ran the demo to a verified receipt.")
