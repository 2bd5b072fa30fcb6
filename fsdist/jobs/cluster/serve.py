"""Dask's scheduler or worker, with fsdist's settings and only over TLS.

python -m fsdist.jobs.cluster.serve scheduler|worker [the options of `dask scheduler|worker`]
"""

import os
import sys
import tempfile

import click
import dask
from distributed.cli import dask_scheduler, dask_worker

import fsdist
from fsdist.jobs.cluster.settings import DASK_SETTINGS, HTTP_ADDRESS

_NO_DASHBOARD = {"dashboard": False, "dashboard_address": HTTP_ADDRESS}


@click.group(
    commands={"scheduler": dask_scheduler.main, "worker": dask_worker.main},
    context_settings={
        "default_map": {"scheduler": _NO_DASHBOARD, "worker": {**_NO_DASHBOARD, "nthreads": 1}}
    },
)
@click.pass_context
def serve(context: click.Context) -> None:
    """Start a scheduler or workers for fsdist. Both need TLS keys."""
    if not any(argument.startswith(("--tls-key", "--help")) for argument in sys.argv):
        sys.exit("TLS keys are needed: give --tls-ca-file, --tls-cert and --tls-key.")
    wanted = os.environ.get("FSDIST_DRIVER_VERSION", fsdist.__version__)
    if wanted != fsdist.__version__:
        sys.exit(f"This node has fsdist {fsdist.__version__}, but the run has {wanted}.")
    # Dask's default folder is open to other users, and what spills there is personal data.
    scratch = context.with_resource(tempfile.TemporaryDirectory(prefix="fsdist-"))
    closed = {"distributed.comm.require-encryption": True, "temporary-directory": scratch}
    context.with_resource(dask.config.set(DASK_SETTINGS | closed))


if __name__ == "__main__":
    serve()
