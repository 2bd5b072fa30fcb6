"""A scheduler that someone else has started."""

from collections.abc import Iterator
from contextlib import contextmanager

from distributed import Client, Security

import fsdist
from fsdist.errors import FsdistError
from fsdist.jobs.cluster.config import Scheduler


@contextmanager
def existing_client(scheduler: Scheduler) -> Iterator[Client]:
    security = None
    if tls := scheduler.tls:
        files = [path.expanduser() for path in (tls.ca, tls.certificate, tls.key)]
        if missing := [str(path) for path in files if not path.is_file()]:
            raise FsdistError(f"TLS files are missing: {', '.join(missing)}")
        ca, certificate, key = map(str, files)
        security = Security(
            tls_ca_file=ca, tls_client_cert=certificate, tls_client_key=key, require_encryption=True
        )
    try:
        client = Client(
            scheduler.address,
            security=security,
            timeout=scheduler.connect_seconds,
            set_as_default=False,
        )
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        cause = error.__cause__ or error
        raise FsdistError(f"No scheduler answers at {scheduler.address}: {cause}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=scheduler.wait_seconds)
        except TimeoutError:
            raise FsdistError(
                f"The scheduler at {scheduler.address} has had no worker for "
                f"{scheduler.wait_seconds:g} s."
            ) from None
        require_same_version(client)
        yield client


def require_same_version(client: Client) -> None:
    """Refuse a cluster that runs another fsdist, or none."""

    # Defined here so that it travels by value, to machines that may lack this module.
    def installed() -> str:
        try:
            import fsdist
        except ImportError:
            return "no fsdist"
        return f"fsdist {fsdist.__version__}"

    found = {"The scheduler": client.run_on_scheduler(installed)}
    on_workers = client.run(installed, on_error="ignore")
    found |= {f"Worker {address}": version for address, version in on_workers.items()}
    for where, version in found.items():
        if version != installed():
            raise FsdistError(
                f"{where} has {version}, but this is fsdist {fsdist.__version__}. "
                "Install the same version everywhere."
            )
