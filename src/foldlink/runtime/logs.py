"""Logs as lines of JSON on standard output.

They hold no request, and no exception's message, since either can quote a sequence.
"""

import json
import logging
import sys
import traceback
from datetime import UTC, datetime


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and record.exc_info[0]:
            frames = traceback.extract_tb(record.exc_info[2])
            line["exception"] = record.exc_info[0].__name__
            line["traceback"] = [f"{f.filename}:{f.lineno} {f.name}" for f in frames]
        return json.dumps(line)


def configure(level: str) -> None:
    """Send logs to standard output. `level` applies to Foldlink's own."""
    handler = logging.StreamHandler(sys.stdout)
    handler.setFormatter(_Json())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    # Libraries stay quiet at any level, as their debugging lines can hold data.
    for name in ("foldlink", "foldlink_gateway"):
        logging.getLogger(name).setLevel(level.upper())


def fields(**values: object) -> dict[str, object]:
    """Make the `extra` of a logging call."""
    return {"fields": {key: value for key, value in values.items() if value != ""}}
