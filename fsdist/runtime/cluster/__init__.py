"""The cluster that a run uses, started or joined only when there is work for it."""

from contextlib import ExitStack
from typing import TYPE_CHECKING

from fsdist.errors import FsdistError

if TYPE_CHECKING:
    from distributed import Client

    from fsdist.locations import Location


class Cluster:
    """The caller's client, or else the cluster that the other options describe."""

    def __init__(
        self,
        client: "Client | None" = None,
        workers: int | None = None,
        scheduler: str | None = None,
        config: "Location | None" = None,
    ) -> None:
        # Not at the top, so that the launcher of local workers can start before anything loads.
        from fsdist.profile.documents import read_toml
        from fsdist.runtime.cluster.config import ClusterConfig, Local, Scheduler

        choices = sum(option is not None for option in (client, workers, scheduler, config))
        if choices > 1:
            raise FsdistError("Give only one of --workers, --scheduler, --config and a client.")
        if workers is not None and workers < 1:
            raise FsdistError("--workers must be 1 or more.")
        if config is not None:
            self._config = read_toml(config, ClusterConfig)
        elif scheduler is not None:
            self._config = ClusterConfig(scheduler=Scheduler(address=scheduler))
        else:
            self._config = ClusterConfig(local=Local(workers=workers))
        self.is_chosen = choices == 1
        self._callers_client = client
        self._client: Client | None = None
        self._started = ExitStack()

    def connect(self, widest: int | None = None) -> "Client":
        """Return a client. By default a local cluster gets no more than `widest` workers."""
        if self._client is None:
            self._client = self._open(widest)
        elif not self.is_chosen:
            self._client.cluster.grow(widest)
        return self._client

    def close(self) -> None:
        """Stop what `connect` started."""
        self._started.close()

    # Each kind is imported when chosen, since dask.distributed is slow to load.
    def _open(self, widest: int | None) -> "Client":
        if self._callers_client is not None:
            from fsdist.runtime.cluster.existing import require_same_version

            require_same_version(self._callers_client)
            return self._callers_client
        if self._config.scheduler:
            from fsdist.runtime.cluster.existing import existing_client

            return self._started.enter_context(existing_client(self._config.scheduler))
        if self._config.jobqueue:
            from fsdist.runtime.cluster.jobqueue import jobqueue_client

            return self._started.enter_context(jobqueue_client(self._config.jobqueue))
        from fsdist.runtime.cluster.local import local_client

        assert self._config.local
        return self._started.enter_context(local_client(self._config.local, widest))
