"""Against a real Google or Microsoft account, by choice: see docs/providers.md. It mails only the account itself."""

import os
import secrets
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.support import eventually
from tests.support.daemon import Daemon, step


@pytest.mark.parametrize("name", ["google", "microsoft"])
def test_mail_and_calendar_as_live(monkeypatch, name):
    if not (home := os.environ.get(f"REAL_{name.upper()}_HOME")):
        pytest.skip(f"REAL_{name.upper()}_HOME names no home folder with a connected account")
    monkeypatch.delenv("PYTHONPATH")  # the guard that keeps other tests' processes on loopback
    daemon, word = Daemon(Path(home)).spawn(), "foreshow" + secrets.token_hex(4)
    try:
        (own,) = daemon.read("calendar.freebusy", account=name)
        ended = daemon.run(step("mail.send", name, to=own["address"], subject=word, text="A test."))
        assert ended["receipt"]["steps"][0]["mode"] == "live"
        (found, *_) = eventually(lambda: daemon.read("mail.search", account=name, folder="Sent", subject=word))
        daemon.run(step("mail.trash", name, messages=found["id"]))

        days = [str(datetime.now(UTC).date() + timedelta(days=30 + each)) for each in range(5)]
        series = {
            "title": word,
            "start": f"{days[0]}T09:00",
            "end": f"{days[0]}T10:00",
            "recurrence": "FREQ=DAILY;COUNT=4",
        }
        event = daemon.run(step("calendar.create", name, **series))["receipt"]["did"][0]["id"]
        daemon.run(step("calendar.cancel", name, event=event, scope="one", occurrence=days[1]))
        daemon.run(
            step("calendar.update", name, event=event, scope="one", occurrence=days[2], start=f"{days[2]}T15:00")
        )
        daemon.run(step("calendar.update", name, event=event, scope="all", start=f"{days[0]}T11:00"))
        listed = daemon.read("calendar.list", account=name, start=days[0], end=days[4])
        assert [each["start"][11:16] for each in listed if each["id"] == event] == ["11:00", "15:00", "11:00"]
        daemon.run(step("calendar.cancel", name, event=event, scope="all"))
    finally:
        daemon.stop()
