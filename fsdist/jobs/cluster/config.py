"""The TOML file that describes a cluster."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Local(_Table):
    """Worker processes on this machine."""

    workers: PositiveInt | None = None
    memory: str | None = None


class Tls(_Table):
    ca: Path
    certificate: Path
    key: Path


class Scheduler(_Table):
    """A scheduler that is running already."""

    address: str
    tls: Tls | None = None
    connect_seconds: PositiveFloat = 5
    wait_seconds: PositiveFloat = 300


class JobQueue(_Table):
    """Workers as batch jobs, through dask-jobqueue."""

    system: Literal["slurm", "pbs", "sge", "lsf", "oar", "moab", "htcondor"]
    cores: PositiveInt
    memory: str
    max_jobs: PositiveInt
    min_jobs: NonNegativeInt = 0
    walltime: str | None = None
    queue: str | None = None
    account: str | None = None
    interface: str | None = None
    host: str | None = None
    shared_folder: Path = Path("~/.fsdist")
    log_folder: Path | None = None
    prologue: list[str] = []
    directives: list[str] = []
    worker_arguments: list[str] = []
    options: dict[str, Any] = {}


class ClusterConfig(_Table):
    """Exactly one of the three kinds of cluster."""

    local: Local | None = None
    scheduler: Scheduler | None = None
    jobqueue: JobQueue | None = None

    @model_validator(mode="after")
    def _describes_one_cluster(self) -> Self:
        if len(self.model_fields_set) != 1:
            raise ValueError("give exactly one of the tables [local], [scheduler] and [jobqueue]")
        return self
