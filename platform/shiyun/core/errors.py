"""Errors that a user can mend. They are shown as one message, with no traceback."""

import atexit
import gc
import io
import signal
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import contextmanager


class UserError(Exception):
    """The message names the cause and, where there is one, the remedy."""


class NotFoundError(UserError):
    """There is no such model, study or link."""


class WrongTaskError(UserError):
    """The model exists, but does something else."""


@contextmanager
def plain_exit() -> Iterator[None]:
    """Run a command so that a fault that the user can mend ends it with one line."""
    # `ray job stop` sends SIGTERM. As an interrupt it unwinds, which closes open runs.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # whatever the locale, poems are Chinese
    # Left alone, the collector walks all of torch's objects many times, and once more at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        yield
    except (UserError, OSError, sqlite3.OperationalError) as error:
        sys.exit(f"Error: {error}")
