"""Progress on standard error: a bar on a terminal, and now and then a line in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fsdist.jobs.summary import Progress

_SECONDS_BETWEEN_LINES = 10


@contextmanager
def progress_bars() -> Iterator[Callable[["Progress"], None]]:
    """Yield the `progress` of a run. Each step's bar goes away when the step ends."""
    from rich import progress as rich
    from rich.console import Console
    from rich.filesize import decimal

    bar = rich.Progress(
        rich.TextColumn("{task.description}"),
        rich.BarColumn(),
        rich.MofNCompleteColumn(),
        rich.TextColumn("{task.fields[pace]}"),
        console=Console(stderr=True),
        transient=True,
        refresh_per_second=4,
    )
    task = bar.add_task("", pace="")
    started = printed = 0.0

    def show(progress: "Progress") -> None:
        nonlocal started, printed
        step, done, total, size = progress
        now = time.monotonic()
        pace = "starting"
        if not done or not started:
            started, printed = now, 0
        else:
            rate = done / (now - started)
            left = timedelta(seconds=round((total - done) / rate))
            flow = f"{decimal(int(size / (now - started)))}/s, " if size else ""
            pace = (
                f"{rate:.3g}/s, {flow}{left} left"
                if rate < 100
                else f"{rate:.0f}/s, {flow}{left} left"
            )
        if bar.console.is_terminal:
            bar.update(task, description=step, completed=done, total=total, pace=pace)
            bar.start() if done < total else bar.stop()
        elif done and (done >= total or now - printed > _SECONDS_BETWEEN_LINES):
            print(f"{step}: {done}/{total}, {pace}", file=sys.stderr)
            printed = now

    try:
        yield show
    finally:
        if bar.live.is_started:
            bar.stop()
