"""What a job tells its caller, while it runs and when it ends."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

PASSED_OVER = "Files passed over"


class Progress(NamedTuple):
    step: str
    done: int
    total: int
    bytes_done: int


@dataclass
class Summary:
    """The outcome of one step. In a dry run, `scans` and the sizes are what it would take."""

    step: str
    dry_run: bool = False
    scans: int = 0
    """The scans that were taken on, whether they succeeded or failed."""
    skipped: int = 0
    """The scans that were up to date."""
    left: int = 0
    """The scans that `limit` or an interruption left for a later run."""
    unread: int = 0
    """The inputs that were left out because their ingest had failed."""
    bytes: int = 0
    tasks: int = 0
    worker_memory: int = 0
    """An estimate of the bytes that one worker needs."""
    seconds: float = 0
    failed: dict[str, str] = field(default_factory=dict)
    """The reason for each scan that failed, in this step or in a measure that it needs."""
    counts: dict[str, int] = field(default_factory=dict)
    """A tally of the store's results, such as how many are accepted."""
    defects: dict[str, int] = field(default_factory=dict)
    lists: dict[str, list[str]] = field(default_factory=dict)
    """Names worth a look, by heading: files passed over, scans of an odd shape and so on."""
    notes: list[str] = field(default_factory=list)

    def add_needed(self, earlier: "Summary") -> None:
        """Account for a step that had to run first."""
        self.failed = earlier.failed | self.failed
        if not self.dry_run and not earlier.dry_run:
            self.left += earlier.left
        if earlier.scans:
            verb = "would be" if earlier.dry_run else "were"
            done = "screened" if earlier.step == "screen" else f"given `{earlier.step}`"
            self.notes.append(f"Scans that {verb} {done} first: {earlier.scans:,}.")

    def for_the_record(self, finished: bool, settings: dict[str, Any]) -> dict[str, Any]:
        """Return what the store keeps of this step: figures, and no scan's name."""
        return {
            "step": self.step,
            "outcome": "finished" if finished else "stopped",
            "settings": settings,
            "scans": self.scans,
            "skipped": self.skipped,
            "left": self.left,
            "failed": len(self.failed),
            "bytes": self.bytes,
            "seconds": round(self.seconds, 3),
        }
