"""Runs an emulator, and keeps other people's clients from reaching anything else."""

import json
import os
import socketserver
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, TypeAlias

Json: TypeAlias = Any

ROOT = Path(__file__).resolve().parents[2]
DISCOVERY = ROOT / ".tools/discovery"


class Emulator:
    """A running emulator, and one connection to it."""

    def __init__(self, url: str, pid: int) -> None:
        self.url = url
        self.pid = pid
        self._connection = HTTPConnection(url.removeprefix("http://"), timeout=60)

    def send(self, verb: str, path: str, body: Json = None) -> tuple[int, Json]:
        self._connection.request(verb, path, None if body is None else json.dumps(body).encode())
        response = self._connection.getresponse()
        return response.status, json.load(response)

    def call(self, verb: str, path: str, body: Json = None) -> Json:
        """Sends a request that must succeed."""
        status, reply = self.send(verb, path, body)
        if status != 200:
            raise RuntimeError(f"{verb} {path} gave {status}: {reply}")
        return reply

    def refusals(self) -> list[str]:
        """The logged requests that got any error but "not found"."""
        requests = self.call("GET", "/emulator/requests")["requests"]
        return [f"{it['status']} {it['path']}" for it in requests if it["status"] not in (200, 404)]

    def methods_called(self) -> set[str]:
        return {it["method"] for it in self.call("GET", "/emulator/requests")["requests"]}


@contextmanager
def running(*flags: str, profile: str = "debug") -> Iterator[Emulator]:
    command = [str(ROOT / "target" / profile / "gce-emulator"), *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield Emulator(process.stdout.readline().strip(), process.pid)
        finally:
            process.terminate()


@contextmanager
def checked(operation_time: str = "0s") -> Iterator[Emulator]:
    """An emulator that holds every request and response to the discovery documents."""
    with running("--discovery", str(DISCOVERY), "--operation-time", operation_time) as emulator:
        yield emulator


class _Refusal(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        self.rfile.readline()
        self.wfile.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")


@contextmanager
def sealed_environment() -> Iterator[dict[str, str]]:
    """An environment with no credentials, whose proxy and metadata server refuse everything."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Refusal) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"127.0.0.1:{server.server_address[1]}"
        proxies = {
            "http_proxy": f"http://{address}",
            "https_proxy": f"http://{address}",
            "no_proxy": "127.0.0.1,localhost",
        }
        try:
            yield {
                **proxies,
                **{name.upper(): value for name, value in proxies.items()},
                "PATH": os.environ["PATH"],
                "GCE_METADATA_HOST": address,
                "GCE_METADATA_IP": address,
                "GOOGLE_OAUTH_ACCESS_TOKEN": "dummy",
                "CHECKPOINT_DISABLE": "1",
            }
        finally:
            server.shutdown()


def expect(what: str, actual: object, expected: object) -> None:
    if actual != expected:
        raise SystemExit(f"FAILED: {what}: expected {expected!r}, got {actual!r}")
    print(f"ok: {what}")
