"""Runs in an isolated process, and reports what it can see and reach."""

import os
import socket
import time
from pathlib import Path


def warm(_topics):
    return False


def answer(question):
    match question:
        case ["environment"]:
            return list(os.environ)
        case ["network"]:
            return str(Path("/proc/self/ns/net").readlink())
        case ["connect", address]:
            with socket.socket(socket.AF_UNIX if isinstance(address, str) else socket.AF_INET) as opened:
                try:
                    opened.connect(address if isinstance(address, str) else tuple(address))
                except OSError as error:
                    return str(error)
        case ["hang"]:
            time.sleep(600)
        case ["die"]:
            os._exit(1)
    return "reached"
