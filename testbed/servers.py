"""A real MinIO on loopback, and a proxy in front of it that misbehaves on request."""

import asyncio
import os
import socket
import subprocess
import threading
import time
import urllib.request
from contextlib import contextmanager, suppress

KEY, SECRET = "testtest", "testtest123"

SLOW_DOWN = b"<Error><Code>SlowDown</Code><Message>Reduce your request rate</Message></Error>"
_METHODS = (b"GET /", b"PUT /", b"HEAD /", b"POST /", b"DELETE /")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def aws_variables(port):
    return {
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }


@contextmanager
def minio_server(program, folder):
    """Yield the port of a MinIO that keeps its data in `folder`."""
    port = free_port()
    settings = {"UPDATE": "off", "BROWSER": "off", "CALLHOME_ENABLE": "off"}
    settings |= {"ROOT_USER": KEY, "ROOT_PASSWORD": SECRET}
    with subprocess.Popen(
        [program, "server", str(folder), "--address", f"127.0.0.1:{port}", "--quiet"],
        env=os.environ | {f"MINIO_{name}": value for name, value in settings.items()},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as server:
        try:
            _wait_until_healthy(port)
            yield port
        finally:
            server.kill()


def _wait_until_healthy(port):
    for _ in range(600):
        with suppress(OSError):
            urllib.request.urlopen(f"http://127.0.0.1:{port}/minio/health/cluster", timeout=5)
            return
        time.sleep(0.1)
    raise TimeoutError("MinIO did not start")


class Proxy:
    """Passes requests on to a port. `fault(request_line)` may answer "503", "drop" or "cut"."""

    def __init__(self, target_port, delay=0):
        self.target_port, self.delay = target_port, delay
        self.fault = lambda request: None
        self.requests = []
        self.port = free_port()

    def __enter__(self):
        ready = threading.Event()
        self._thread = threading.Thread(target=asyncio.run, args=[self._serve(ready)], daemon=True)
        self._thread.start()
        ready.wait()
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()

    async def _serve(self, ready):
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        server = await asyncio.start_server(self._connect, "127.0.0.1", self.port, limit=2**22)
        ready.set()
        await self._stop.wait()
        server.close()

    async def _connect(self, from_client, to_client):
        from_server, to_server = await asyncio.open_connection(
            "127.0.0.1", self.target_port, limit=2**22
        )
        cut = asyncio.Event()
        directions = [
            asyncio.create_task(self._pass_requests(from_client, to_server, to_client, cut)),
            asyncio.create_task(self._pass_answers(from_server, to_client, cut)),
        ]
        with suppress(asyncio.CancelledError):
            await asyncio.wait(directions, return_when=asyncio.FIRST_COMPLETED)
        for direction in directions:
            direction.cancel()
        to_client.close()
        to_server.close()

    async def _pass_requests(self, from_client, to_server, to_client, cut):
        with suppress(OSError):
            while data := await from_client.read(2**22):
                if data.startswith(_METHODS):
                    self.requests.append(data.partition(b"\r\n")[0].decode())
                    fault = self.fault(self.requests[-1])
                    if fault == "503":
                        head = f"HTTP/1.1 503 Slow Down\r\nContent-Length: {len(SLOW_DOWN)}\r\n"
                        to_client.write(f"{head}Connection: close\r\n\r\n".encode() + SLOW_DOWN)
                    if fault in ("503", "drop"):
                        return
                    if fault == "cut":
                        cut.set()
                    await asyncio.sleep(self.delay)
                to_server.write(data)
                await to_server.drain()

    async def _pass_answers(self, from_server, to_client, cut):
        with suppress(OSError):
            while data := await from_server.read(2**22):
                if cut.is_set():
                    to_client.write(data[: len(data) // 2])
                    return
                to_client.write(data)
                await to_client.drain()
