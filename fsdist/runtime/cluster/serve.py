"""Dask's scheduler or worker, with fsdist's settings and only over TLS.

fsdist serve scheduler|worker [the options of `dask scheduler|worker`]
"""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click
import dask
from distributed.cli import dask_scheduler, dask_worker
from distributed.comm import get_address_host, unparse_host_port
from distributed.utils import get_ip

import fsdist
from fsdist.runtime.cluster.settings import DASK_SETTINGS, HTTP_ADDRESS

_NO_DASHBOARD = {"dashboard": False, "dashboard_address": HTTP_ADDRESS}
_DEFAULTS = {"scheduler": _NO_DASHBOARD, "worker": {**_NO_DASHBOARD, "nthreads": 1}}


@click.group(context_settings={"default_map": _DEFAULTS, "help_option_names": ["-h", "--help"]})
def serve() -> None:
    """Start a scheduler or workers for fsdist. Both need TLS keys."""


@serve.command(params=list(dask_scheduler.main.params))
@click.pass_context
def scheduler(context: click.Context, /, **options: Any) -> None:
    """Start a scheduler."""
    with _closed_node(options):
        context.invoke(dask_scheduler.main, **options)


@serve.command(params=list(dask_worker.main.params))
@click.pass_context
def worker(context: click.Context, /, **options: Any) -> None:
    """Start workers of one thread each."""
    wanted = os.environ.get("FSDIST_DRIVER_VERSION", fsdist.__version__)
    if wanted != fsdist.__version__:
        sys.exit(f"This node has fsdist {fsdist.__version__}, but the run has {wanted}.")
    is_placed = options["host"] or options["interface"] or options["listen_address"]
    if options["scheduler"] and not is_placed:
        # Only on the network that leads to the scheduler. Dask would listen on all of them.
        options["host"] = unparse_host_port(get_ip(get_address_host(options["scheduler"])))
    with _closed_node(options):
        context.invoke(dask_worker.main, **options)


@contextmanager
def _closed_node(options: dict[str, Any]) -> Iterator[None]:
    if not (options["tls_ca_file"] and options["tls_cert"] and options["tls_key"]):
        raise click.UsageError("TLS keys are needed: give --tls-ca-file, --tls-cert and --tls-key.")
    # Dask's default folder is open to other users, and what spills there is personal data.
    with tempfile.TemporaryDirectory(prefix="fsdist-") as scratch:
        closed = {"distributed.comm.require-encryption": True, "temporary-directory": scratch}
        with dask.config.set(DASK_SETTINGS | closed):
            yield
