"""The TOML file that describes a cluster."""

import datetime
import re
from pathlib import Path
from typing import Annotated, Literal, Self

from dask.utils import parse_bytes
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    model_validator,
)
from pydantic_core import PydanticCustomError

# A worker with its libraries loaded takes about 300 MB before it reads a scan.
_LEAST_WORKER_BYTES = 500_000_000
_SIZE = re.compile(r"\d{1,12}(\.\d+)? ?[KMGT](i?B)?", re.ASCII | re.IGNORECASE)
# Shorter forms are refused, since 02:00 is two minutes to SLURM and two hours to LSF.
_WALLTIME = re.compile(r"(?:(\d{1,3})-)?(\d{1,4}):([0-5]\d):([0-5]\d)", re.ASCII)
# What means the same to a shell and to every batch system's directives, without quotes.
PLAIN_WORD = re.compile(r"[\w/][\w@+=:,./-]*")

_ONLY_FOR = {"resources": ("pbs", "sge"), "parallel_environment": ("sge",)}


def _require(condition: object, advice: str) -> None:
    if not condition:
        raise PydanticCustomError("cluster", advice)


def _size(value: object) -> object:
    _require(_SIZE.fullmatch(str(value)), 'give a size with its unit, such as "16 GB"')
    return value


def _walltime(value: object) -> datetime.timedelta:
    found = _WALLTIME.fullmatch(str(value))
    days, hours, minutes, seconds = map(int, found.groups("0")) if found else (0, 0, 0, 0)
    walltime = datetime.timedelta(days=days, hours=hours, minutes=minutes, seconds=seconds)
    _require(walltime, 'give a time above zero as "HH:MM:SS" or "D-HH:MM:SS"')
    return walltime


def _word(value: str) -> str:
    _require(PLAIN_WORD.fullmatch(value), "give one word of letters, digits and @+=:,./_-")
    return value


def _line(value: str) -> str:
    _require(value.strip() and value.isprintable(), "give one line of text")
    return value


Count = Annotated[int, Field(strict=True, ge=1)]
Seconds = Annotated[float, Field(strict=True, gt=0, allow_inf_nan=False)]
Size = Annotated[str, BeforeValidator(_size)]
Walltime = Annotated[datetime.timedelta, BeforeValidator(_walltime)]
Word = Annotated[str, AfterValidator(_word)]
Line = Annotated[str, AfterValidator(_line)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Local(_Table):
    """Worker processes on this machine."""

    workers: Count | None = None
    memory: Size | None = None
    """For each worker."""

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        enough = not self.memory or parse_bytes(self.memory) >= _LEAST_WORKER_BYTES
        _require(enough, "memory must be at least 500 MB")
        return self


class Tls(_Table):
    """PEM files: the authority that the cluster trusts, and this client's certificate and key."""

    ca: Path
    certificate: Path
    key: Path


class Scheduler(_Table):
    """A scheduler that is running already."""

    address: str
    tls: Tls | None = None
    connect_seconds: Seconds = 3
    wait_seconds: Seconds = 300
    """How long work may wait with no worker."""


class JobQueue(_Table):
    """Workers as batch jobs, through dask-jobqueue. A job runs one worker on each core."""

    system: Literal["slurm", "pbs", "sge", "lsf"]
    cores: Count
    memory: Size
    """For a whole job."""
    max_jobs: Count
    min_jobs: Annotated[int, Field(strict=True, ge=0)] = 0
    walltime: Walltime = datetime.timedelta(hours=1)
    queue: Word | None = None
    account: Word | None = None
    resources: Word | None = None
    parallel_environment: Word | None = None
    interface: Word | None = None
    host: Word | None = None
    """Where the scheduler listens, if not on `interface`."""
    python: Line | None = None
    shared_folder: Path = Path("~/.fsdist")
    keep_logs: bool = False
    idle_seconds: Seconds = 30
    wait_seconds: Seconds = 86_400
    """How long work may wait with no worker."""
    prologue: list[str] = []
    directives: list[Line] = []
    skip_directives: list[Line] = []
    worker_arguments: list[Line] = []

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        _require(self.min_jobs <= self.max_jobs, "min_jobs must not exceed max_jobs")
        _require(
            parse_bytes(self.memory) >= self.cores * _LEAST_WORKER_BYTES,
            "memory is for a whole job, and must be at least 500 MB for each of its cores",
        )
        for key, systems in _ONLY_FOR.items():
            fits = self.system in systems or key not in self.model_fields_set
            _require(fits, f"{key} does not apply to {self.system}")
        if self.system == "sge" and self.cores > 1:
            _require(
                self.parallel_environment or any("-pe " in line for line in self.directives),
                "sge gives a job one core, unless parallel_environment names one that keeps its "
                'slots on one node, such as "smp" (see qconf -spl)',
            )
        return self


class ClusterConfig(_Table):
    """Exactly one of the three kinds of cluster."""

    local: Local | None = None
    scheduler: Scheduler | None = None
    jobqueue: JobQueue | None = None

    @model_validator(mode="after")
    def _describes_one_cluster(self) -> Self:
        _require(
            len(self.model_fields_set) == 1,
            "give exactly one of the tables [local], [scheduler] and [jobqueue]",
        )
        return self
