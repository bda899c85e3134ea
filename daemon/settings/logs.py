"""The daemon's log, as lines of JSON. It holds ids, names and places in the code, and nothing that a plan says."""

import logging
import traceback
from datetime import UTC, datetime

import orjson

_log = logging.getLogger("foreshow")


def event(message: str, **fields: str) -> None:
    _log.info(message, extra={"fields": fields})


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        # Other libraries put requests and rows among their arguments, as all do in an exception's words.
        message = record.getMessage() if record.name == _log.name else str(record.msg)
        line: dict[str, object] = {"at": datetime.fromtimestamp(record.created, UTC), "level": record.levelname.lower()}
        line |= {"message": message.encode(errors="replace").decode(), **getattr(record, "fields", {})}
        if record.exc_info and (error := record.exc_info[1]):
            frames = traceback.extract_tb(error.__traceback__)
            line |= {"error": type(error).__name__, "trace": [f"{e.filename}:{e.lineno} {e.name}" for e in frames]}
        return orjson.dumps(line).decode()


def start(with_events: bool) -> None:
    logging.logThreads = logging.logProcesses = logging.logMultiprocessing = False  # no line shows these
    (handler := logging.StreamHandler()).setFormatter(JsonLines())
    logging.basicConfig(handlers=[handler])
    _log.setLevel(logging.INFO if with_events else logging.WARNING)
