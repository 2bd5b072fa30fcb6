"""A scheduler that someone else has started."""

import asyncio
import inspect
import logging
import re
import socket
import ssl
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from distributed import Client, Security, WorkerPlugin
from distributed.comm import get_address_host_port
from distributed.utils import silence_logging_cmgr

from fsdist.errors import FsdistError
from fsdist.runtime.cluster import announcer
from fsdist.runtime.cluster.config import Scheduler, Tls
from fsdist.runtime.cluster.settings import dask_log_level
from fsdist.runtime.cluster.watching import watched

_ADDRESS = re.compile(r"(?:(?P<protocol>tcp|tls)://)?(?:[\w.-]+|\[[\w:.%]+\]):(?P<port>\d{1,5})/?")
_CHECK_SECONDS = 0.5
_NOTICE_SECONDS = 5
_PROBE_SECONDS = 1
_ANSWER_SECONDS = 10

_log = logging.getLogger(__name__)


@contextmanager
def existing_client(scheduler: Scheduler) -> Iterator[Client]:
    """Yield a client, and stop the run if a wrong worker joins or none is left for too long."""
    with silence_logging_cmgr(dask_log_level()), _connect(scheduler) as client:
        require_same_version(client)
        with watched(client, _Roll(client, scheduler).call, _CHECK_SECONDS):
            yield client


def require_same_version(client: Client) -> None:
    """Refuse a cluster that runs another fsdist or Python, or no fsdist."""
    _refuse_others("The scheduler", {"": client.run_on_scheduler(_remotely("installed"))})
    _refuse_others("Worker ", client.run(_remotely("installed"), on_error="ignore"))


class _Roll:
    """The workers that join during a run, and how long its work has waited for one."""

    def __init__(self, client: Client, scheduler: Scheduler) -> None:
        self._client, self._scheduler = client, scheduler
        self._versions: dict[str, str] = {}
        self._last_staffed = time.monotonic()
        self._gave_notice = False
        client.subscribe_topic(announcer.TOPIC, lambda event: self._versions.update(event[1]))
        with suppress(OSError):  # A worker has just left. The scheduler has the plugin even so.
            client.register_plugin(_AnnouncerAsText(), name=announcer.TOPIC)

    async def call(self) -> None:
        if not self._client.futures:  # The driver is at work alone, and may need nobody again.
            self._last_staffed = time.monotonic()
            return
        _refuse_others("Worker ", self._versions)
        self._versions.clear()
        with suppress(OSError):  # A scheduler that does not answer has no workers to offer.
            if await asyncio.wait_for(self._client.nthreads(), _ANSWER_SECONDS):
                self._last_staffed = time.monotonic()
        waited, address = time.monotonic() - self._last_staffed, self._scheduler.address
        if waited > self._scheduler.wait_seconds:
            raise FsdistError(
                f"The scheduler at {address} has had no worker for "
                f"{self._scheduler.wait_seconds:g} s. Start some, or raise wait_seconds."
            )
        if waited > _NOTICE_SECONDS and not self._gave_notice:
            self._gave_notice = True
            _log.warning("Waiting for a worker to join the scheduler at %s.", address)


def _connect(scheduler: Scheduler) -> Client:
    address = _full_address(scheduler)
    security = _security(scheduler.tls) if scheduler.tls else Security()
    if address.startswith("tls:") and not security.get_tls_config_for_role("client")["cert"]:
        raise FsdistError(f"{address} needs keys. Give --config a file with [scheduler.tls].")
    try:
        return Client(
            address, security=security, timeout=scheduler.connect_seconds, set_as_default=False
        )
    except (OSError, ValueError, RuntimeError):
        raise FsdistError(f"No scheduler answers at {address}: {_diagnosis(address)}") from None


def _full_address(scheduler: Scheduler) -> str:
    parts = _ADDRESS.fullmatch(scheduler.address)
    if not parts or not 0 < int(parts["port"]) < 2**16:
        raise FsdistError("A scheduler's address has the form tls://HOST:PORT or tcp://HOST:PORT.")
    if scheduler.tls and parts["protocol"] == "tcp":
        raise FsdistError("With [scheduler.tls], the address must start with tls://.")
    protocol = "" if parts["protocol"] else "tls://" if scheduler.tls else "tcp://"
    return protocol + scheduler.address.rstrip("/")


def _security(tls: Tls) -> Security:
    files = [path.expanduser() for path in (tls.ca, tls.certificate, tls.key)]
    if missing := dict.fromkeys(str(path) for path in files if not path.is_file()):
        raise FsdistError(f"TLS files are missing: {', '.join(missing)}")
    ca, certificate, key = map(str, files)
    try:
        # The password keeps OpenSSL from asking for one, which would hang a batch job.
        ssl.create_default_context(cafile=ca).load_cert_chain(certificate, key, password="")
    except OSError as error:
        raise FsdistError(
            "[scheduler.tls] must name readable PEM files, with a key that fits the certificate "
            f"and has no password: {error}"
        ) from None
    return Security(
        tls_ca_file=ca, tls_client_cert=certificate, tls_client_key=key, require_encryption=True
    )


def _diagnosis(address: str) -> str:
    """Dask reports every failure to connect as a time-out, so ask the network itself."""
    try:
        socket.create_connection(get_address_host_port(address), _PROBE_SECONDS).close()
    except OSError as error:
        return f"{error.strerror or error}. Check the address, and that it is running."
    return "the port is open, but the handshake failed. Check tls:// against tcp://, and the keys."


def _remotely(name: str) -> partial[Any]:
    """Return a call of `name` in `announcer`, whose pickle holds only built-ins and text."""
    variables = {"source": inspect.getsource(announcer), "scope": {}}
    return partial(eval, f"exec(source, scope) or scope[{name!r}]()", variables)


class _AnnouncerAsText(WorkerPlugin):
    def __reduce__(self) -> tuple[Any, ...]:
        return _remotely("Announcer"), ()


def _refuse_others(kind: str, versions: Mapping[str, str]) -> None:
    for address, version in versions.items():
        if version != announcer.installed():
            raise FsdistError(
                f"{kind}{address} has {version}, but this is {announcer.installed()}. "
                "Install the same versions everywhere."
            )
