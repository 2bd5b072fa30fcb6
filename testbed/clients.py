"""A dask cluster inside the caller's own process."""

from typing import Any

from distributed import Client


def in_process_client(threads: int = 1, **options: Any) -> Client:
    """Start one worker, on loopback and closed to the machine's other users."""
    return Client(
        processes=False,
        n_workers=1,
        threads_per_worker=threads,
        host="127.0.0.1",
        security=True,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        **options,
    )
