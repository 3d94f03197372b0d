"""Real object stores on loopback, and a relay in front of them that counts requests and can break them."""

import contextlib
import http.client
import json
import os
import shutil
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from kit import ROOT, wait_for

STORES = ROOT / ".stores"
WEED = shutil.which("weed", path=STORES / "seaweedfs/bin") or shutil.which("weed")
AZURITE = shutil.which("azurite-blob", path=STORES / "azurite/node_modules/.bin")
KEY_ID, SECRET = "DUMMYKEYID", "dummy-secret-key"


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def request(port, method, path, body=None, headers=None):
    """The status, the headers and the body; a status of 0 if nothing listens."""
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
        try:
            connection.request(method, path, body, headers or {})
            reply = connection.getresponse()
            return reply.status, reply.getheaders(), reply.read()
        except ConnectionError:
            return 0, [], b""


def environment(port, cache):
    """Every cloud gets an endpoint and dummy credentials, so that no client looks for a metadata service."""
    kept = {k: v for k, v in os.environ.items() if not k.upper().startswith(("AWS_", "GOOGLE_", "AZURE_", "STEPLENS_"))}
    endpoint = f"http://127.0.0.1:{port}"
    return {k: v for k, v in kept.items() if not k.lower().endswith("_proxy") and k != "SERVICE_ACCOUNT"} | {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": KEY_ID,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "GOOGLE_BASE_URL": endpoint,
        "GOOGLE_BEARER_TOKEN": "dummy-bearer-token",
        "AZURE_STORAGE_ENDPOINT": f"{endpoint}/dummy",
        "AZURE_STORAGE_ACCOUNT_NAME": "dummy",
        "AZURE_STORAGE_ACCOUNT_KEY": "ZHVtbXktYWNjb3VudC1rZXk=",
        "STEPLENS_CACHE_DIR": str(cache),
    }


@contextlib.contextmanager
def running(command, folder, is_ready, **options):
    with open(folder / "log", "w") as log, subprocess.Popen(command, stdout=log, stderr=log, **options) as process:
        try:
            wait_for(lambda: process.poll() is not None or is_ready())
            assert process.poll() is None, (folder / "log").read_text()[-2000:]
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def seaweedfs(folder):
    """Gives the port of its S3 API. `logs` is open to anyone, as the tests' own requests are unsigned."""
    keys = {"name": "user", "credentials": [{"accessKey": KEY_ID, "secretKey": SECRET}]}
    lister = {"name": "lister", "credentials": [{"accessKey": "LISTER", "secretKey": SECRET}], "actions": ["List"]}
    anyone = {"name": "anonymous", "actions": [f"{right}:logs" for right in ("Admin", "Read", "Write", "List")]}
    identities = [keys | {"actions": ["Read", "Write", "List"]}, lister, anyone]
    (folder / "s3.json").write_text(json.dumps({"identities": identities}))
    names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    flags = {
        "dir": ".",
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.peers": "none",
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 2000,
        "volume.max": 32,
        "volume.minFreeSpace": "1MiB",
        "filer.localSocket": "filer.sock",
        "s3": "true",
        "s3.config": "s3.json",
        "s3.localSocket": "s3.sock",
        "s3.port.iceberg": 0,
    }
    port = ports["s3.port"]

    # It takes one write at once, and then none until its master has warmed up.
    def is_ready():
        return request(port, "PUT", "/logs")[0] and all(
            request(port, "PUT", f"/logs/{n}", b"x")[0] == 200 for n in "ab"
        )

    command = [WEED, "server", *(f"-{name}={value}" for name, value in (flags | ports).items())]
    with running(command, folder, is_ready, cwd=folder):
        yield port
    for own in ports.values():
        for left_behind in Path("/tmp").glob(f"seaweedfs-*-{own}.sock"):
            left_behind.unlink()


class Relay(ThreadingHTTPServer):
    """`meddle(method, path, range)` may give a status to answer with, or "cut" to break off halfway through a reply."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, store_port):
        super().__init__(("127.0.0.1", 0), Handler)
        self.store_port, self.port = store_port, self.server_address[1]
        self.requests, self.meddle = [], lambda *_: None
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def handle_error(self, *_):
        """A client that gives up closes its other connections."""

    def bytes_of(self, ending):
        return sum(size for method, path, size in self.requests if method == "GET" and path.endswith(ending))


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = self.server.meddle(self.command, self.path, self.headers.get("Range", ""))
        if isinstance(fault, int):
            # As S3 does, the reply quotes the request.
            status, headers, reply = fault, [], f"<Error><Code>Meddled</Code>{self.path}{self.headers}</Error>".encode()
        else:
            # The S3 server takes a bearer token for one of its own.
            sent = {name: value for name, value in self.headers.items() if not value.startswith("Bearer ")}
            status, headers, reply = request(self.server.store_port, self.command, self.path, body, sent)
        self.server.requests.append((self.command, self.path, len(reply)))
        self.send_response_only(status)
        headers = {name.lower(): value for name, value in headers if name.lower() != "transfer-encoding"}
        for name, value in ({"content-length": len(reply)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(reply[: len(reply) // 2] if fault == "cut" else reply)
        self.close_connection = self.close_connection or fault == "cut"

    do_DELETE = do_GET = do_HEAD = do_POST = do_PUT = relay


def trace(name="work", events=3, size=0):
    """A Chrome trace of `events` kernels of 10 us, padded to `size` bytes."""
    kernel = {"ph": "X", "cat": "kernel", "name": name, "pid": 0, "tid": 7, "dur": 10, "args": {"device": 0}}
    text = json.dumps([kernel | {"ts": 20 * number} for number in range(events)], separators=(",", ":"))
    spaced = text.replace("},{", "}," + " " * (max(0, size - len(text)) // max(1, events - 1)) + "{")
    return f'{{"traceEvents":{spaced}}}'.encode()
