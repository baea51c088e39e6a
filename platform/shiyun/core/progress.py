"""Progress and notes for people. They go to standard error, which keeps `--json` clean."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)

LOG_INTERVAL_SECONDS = 20


def note(message: str) -> None:
    console.print(message)


@contextmanager
def progress(title: str) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the share done, from 0 to 1, and shows the time remaining.

    A terminal gets a bar. A log, such as a Ray job's, gets a line now and then.
    """
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TextColumn("{task.fields[remaining]}"),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    )
    task = bar.add_task(title, total=1, remaining="")
    last_logged = time.monotonic()
    first: tuple[float, float] | None = None

    def advance(done: float) -> None:
        nonlocal first, last_logged
        now = time.monotonic()
        # The pace is taken from the first report, which leaves start-up out of it.
        started, done_at_start = first = first or (now, done)
        if done <= done_at_start:
            return
        minutes, seconds = divmod(round((now - started) * (1 - done) / (done - done_at_start)), 60)
        remaining = f"{minutes}:{seconds:02d} remaining"
        bar.update(task, completed=done, remaining=remaining)
        if bar.disable and now - last_logged >= LOG_INTERVAL_SECONDS:
            last_logged = now
            note(f"  {done:4.0%}, {remaining}")

    note(title)
    with bar:
        yield advance
