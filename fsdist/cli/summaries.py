"""How a command that does work ends: with its summary and its exit status."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import typer

from fsdist.cli.output import print_json, remark, say

if TYPE_CHECKING:
    from fsdist.runtime.summary import Summary

_FIRST_FEW = 10


def conclude(summary: "Summary", as_json: bool = False, list_all: bool = False) -> None:
    """Print `summary`, and exit with 1 if scans failed."""
    if as_json:
        print_json(summary)
    else:
        print_summary(summary, list_all)
    if summary.failed and not summary.dry_run:
        raise typer.Exit(1)


def print_summary(summary: "Summary", list_all: bool = False) -> None:
    say(f"{summary.step}: {', '.join(_figures(summary))}.")
    for opening, counts in (("The store now has", summary.counts), ("Defects:", summary.defects)):
        if counts:
            say(f"{opening} {', '.join(f'{n:,} {name}' for name, n in counts.items())}.")
    print_names("Failed", [f"{scan}: {why}" for scan, why in summary.failed.items()], list_all)
    for heading, names in summary.lists.items():
        print_names(heading, names, list_all)
    for note in summary.notes:
        remark(note)


def print_names(heading: str, names: Sequence[str], list_all: bool) -> None:
    if names:
        say(f"{heading} ({len(names):,}):")
        shown = names if list_all else names[:_FIRST_FEW]
        for name in shown:
            say(f"  {name}")
        if len(shown) < len(names):
            say(f"  and {len(names) - len(shown):,} more (--list shows all)")


def _figures(summary: "Summary") -> list[str]:
    from rich.filesize import decimal

    scans = f"{summary.scans:,} scan{'' if summary.scans == 1 else 's'}"
    size = f" ({decimal(summary.bytes)})" if summary.bytes else ""
    if summary.dry_run:
        figures = [f"would take {scans}{size}"]
        if summary.tasks:
            figures[0] += f" in {summary.tasks:,} tasks"
            figures.append(f"about {decimal(summary.worker_memory)} of memory a worker")
    else:
        figures = [f"{scans}{size}" + (f" in {summary.seconds:.1f} s" if summary.bytes else "")]
    others = {
        "up to date": summary.skipped,
        "left for later": summary.left,
        "failed": len(summary.failed),
    }
    return figures + [f"{count:,} {name}" for name, count in others.items() if count]
