"""Progress on standard error: a bar on a terminal, and now and then a line in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

# The step, the scans done, all scans, and the bytes done.
Progress = tuple[str, int, int, int]

_SECONDS_BETWEEN_LINES = 10


@contextmanager
def progress_bars() -> Iterator[Callable[[Progress], None]]:
    """Yield the `progress` of a run. Each step's bar goes away when the step ends."""
    from rich import progress as rich
    from rich.console import Console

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
    started, printed = time.monotonic(), 0.0

    def show(progress: Progress) -> None:
        nonlocal started, printed
        step, done, total, size = progress
        now = time.monotonic()
        if not done:
            started, printed = now, 0
        pace = _pace(done, total, size, now - started) if done else "starting"
        if bar.console.is_terminal:
            bar.update(task, description=step, completed=done, total=total, pace=pace)
            if done < total:
                bar.start()
            else:
                bar.stop()
        elif done and (done >= total or now - printed > _SECONDS_BETWEEN_LINES):
            print(f"{step}: {done}/{total}, {pace}", file=sys.stderr)
            printed = now

    try:
        yield show
    finally:
        if bar.live.is_started:
            bar.stop()


def _pace(done: int, total: int, size: int, seconds: float) -> str:
    from rich.filesize import decimal

    rate = done / max(seconds, 1e-3)
    parts = [f"{rate:.2f}/s" if rate < 10 else f"{rate:.0f}/s"]
    if size:
        parts.append(f"{decimal(int(size / done * rate))}/s")
    return ", ".join([*parts, f"{timedelta(seconds=round((total - done) / rate))} left"])
