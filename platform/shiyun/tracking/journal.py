"""What a driver has to tell MLflow. It is on disk first, so no outage or crash loses it."""

import json
import sqlite3
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mlflow.exceptions import MlflowException

from shiyun.core.errors import UserError
from shiyun.core.progress import note
from shiyun.tracking.uri import shown_uri, without_secrets

RETRY_SECONDS = 2
PATIENCE_SECONDS = 600

_PASSING_FAULTS = ("INTERNAL_ERROR", "TEMPORARILY_UNAVAILABLE", "REQUEST_LIMIT_EXCEEDED")
_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS entries (number INTEGER PRIMARY KEY AUTOINCREMENT, entry TEXT);
CREATE TABLE IF NOT EXISTS facts (key TEXT PRIMARY KEY, value TEXT);
"""


class Journal:
    """A thread sends the entries, in order, and those that an earlier driver left.

    It also remembers facts, which is how a driver that takes over knows where the last one was.
    """

    def __init__(self, file: Path, send: Callable[[Journal, dict[str, Any]], None]) -> None:
        self._database = sqlite3.connect(file, isolation_level=None, check_same_thread=False)
        self._database.executescript(_SCHEMA)
        self._send, self._changed = send, threading.Condition()
        self._closed, self._failure = False, ""
        threading.Thread(target=self._send_all, daemon=True).start()

    def add(self, **entry: Any) -> None:
        self._execute("INSERT INTO entries (entry) VALUES (?)", json.dumps(entry))

    def remember(self, key: str, value: Any) -> None:
        self._execute("REPLACE INTO facts VALUES (?, ?)", key, json.dumps(value))

    def recall(self, key: str) -> Any:
        found = self._execute("SELECT value FROM facts WHERE key = ?", key)
        return found and json.loads(found[0])

    def flush(self, patient: bool = True) -> None:
        """Wait until MLflow has everything."""
        deadline = time.monotonic() + patient * PATIENCE_SECONDS
        with self._changed:
            while self._first():
                if self._failure and time.monotonic() > deadline:
                    raise UserError(f"MLflow at {shown_uri()} failed: {self._failure}")
                self._changed.wait(0.2)

    def close(self) -> None:
        """Stop sending. What is left waits in the file."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _send_all(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._closed or self._first())
                if self._closed:
                    return
                number, entry = self._first()
            if not self._delivered(json.loads(entry)):
                time.sleep(RETRY_SECONDS)
                continue
            self._execute("DELETE FROM entries WHERE number = ?", number)

    def _delivered(self, entry: dict[str, Any]) -> bool:
        try:
            self._send(self, entry)
        except Exception as error:
            cause = without_secrets(str(error))
            if isinstance(error, MlflowException) and error.error_code not in _PASSING_FAULTS:
                note(f"MLflow refused an entry: {cause}")  # as it does once a run is deleted
                return True
            if not (self._failure or self._closed):
                note(f"MLflow at {shown_uri()} failed, and will be told later: {cause[:120]}")
            self._failure = cause or repr(error)
            return False
        self._failure = ""
        return True

    def _first(self) -> Any:
        return self._database.execute("SELECT * FROM entries ORDER BY number LIMIT 1").fetchone()

    def _execute(self, statement: str, *values: Any) -> Any:
        with self._changed:
            self._changed.notify_all()
            return self._database.execute(statement, values).fetchone()
