"""Passes the plugin's requests on to a `steplens view` that only this process can reach."""

import http.client
import ipaddress
import json
import os
import socket
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, quote, urlsplit

from .._errors import Error
from .._viewer import Viewer

Environment = dict[str, Any]
Headers = list[tuple[str, str]]
Begin = Callable[[str, Headers], object]
Application = Callable[[Environment, Begin], Iterable[bytes]]

MOUNT = "/data/plugin/steplens"
# Neither cookies nor credentials, which are TensorBoard's business.
PASSED_ON = ("HTTP_HOST", "HTTP_ORIGIN", "HTTP_SEC_FETCH_", "HTTP_X_STEPLENS_", "CONTENT_TYPE")
# TensorBoard's server sets these for its own connection.
KEPT_BACK = ("connection", "date", "keep-alive", "transfer-encoding")
LARGEST_BODY = 1 << 20


class Relay:
    """A WSGI application. The viewer starts at the first request, so a tab that nobody opens costs nothing."""

    def __init__(self, paths: list[str], flags: list[str], allowed_hosts: list[str]) -> None:
        self._paths, self._flags = paths, flags
        self._allowed_hosts = {name.strip().lower() for name in allowed_hosts if name.strip()}
        self._viewer: Viewer | None = None
        self._lock = threading.Lock()

    def __call__(self, environment: Environment, begin: Begin) -> Iterable[bytes]:
        route = environment["PATH_INFO"].removeprefix(MOUNT)
        if route == "/entry.js":
            return _answer(begin, "200 OK", "text/javascript", Path(__file__).with_name("entry.js").read_text("utf-8"))
        if environment["REQUEST_METHOD"] not in ("GET", "HEAD") and not self._is_own(environment.get("HTTP_HOST", "")):
            reason = "this host name is foreign; if it is your proxy's, pass it to --steplens_allowed_hosts"
            return _refuse(begin, "403 Forbidden", route, reason)
        length = environment.get("CONTENT_LENGTH") or "0"
        if not length.isdecimal() or int(length) > LARGEST_BODY:
            return _refuse(begin, "413 Content Too Large", route, "the request is too large")
        try:
            connection, reply = self._ask(environment, route, environment["wsgi.input"].read(int(length)))
        except (Error, OSError, http.client.HTTPException) as error:
            return _refuse(begin, "503 Service Unavailable", route, f"steplens cannot show this folder: {error}")
        headers = [(name, value) for name, value in reply.getheaders() if name.lower() not in KEPT_BACK]
        if not reply.getheader("Content-Type"):
            headers.append(("Content-Type", "text/plain"))
        begin(f"{reply.status} {reply.reason}", headers)
        return _stream(connection, reply)

    def _ask(
        self, environment: Environment, route: str, body: bytes
    ) -> tuple[http.client.HTTPConnection, http.client.HTTPResponse]:
        connection, url = self._connect()
        passed_on = {key: value for key, value in environment.items() if key.startswith(PASSED_ON) and value}
        # The viewer compares the origin with the host, which a proxy may have changed. The browser knows better.
        if passed_on.get("HTTP_SEC_FETCH_SITE") == "same-origin":
            passed_on.pop("HTTP_ORIGIN", None)
        headers = {key.removeprefix("HTTP_").replace("_", "-").title(): value for key, value in passed_on.items()}
        # WSGI gives bytes as Latin-1, and has decoded the path but not the query.
        target = url.path.rstrip("/") + quote(route, encoding="latin-1")
        if query := environment.get("QUERY_STRING"):
            target += "?" + quote(query, safe="%&=+", encoding="latin-1")
        connection.request(environment["REQUEST_METHOD"], target, body or None, headers)
        return connection, connection.getresponse()

    def _connect(self) -> tuple[http.client.HTTPConnection, SplitResult]:
        """Starts the viewer if it is not running, as when it has run out of memory."""
        with self._lock:
            if self._viewer is None or not self._viewer.is_running:
                # A job may make its folder after TensorBoard has started.
                paths = [path for path in self._paths if "://" in path or os.path.exists(path)] or self._paths
                self._viewer = Viewer(["--port", "0", *self._flags, "--", *paths], run="", height=0)
            url = urlsplit(self._viewer.url)
        return http.client.HTTPConnection(url.netloc), url

    def _is_own(self, authority: str) -> bool:
        """TensorBoard answers to any name, so a foreign site whose name leads here would count as its own origin."""
        try:
            name = urlsplit(f"//{authority}").hostname or ""
            own = {"localhost", socket.gethostname().lower(), *self._allowed_hosts}
            return name in own or authority.lower() in own or _is_address(name) or name == socket.getfqdn().lower()
        except ValueError:
            return False


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


def _stream(connection: http.client.HTTPConnection, reply: http.client.HTTPResponse) -> Iterator[bytes]:
    try:
        while block := reply.read(256 << 10):
            yield block
    finally:
        connection.close()


def _refuse(begin: Begin, status: str, route: str, reason: str) -> list[bytes]:
    if route.startswith("/api/"):
        return _answer(begin, status, "application/json", json.dumps({"error": reason}))
    return _answer(begin, status, "text/plain", f"{reason}\nReload the page to try again.\n")


def _answer(begin: Begin, status: str, kind: str, text: str) -> list[bytes]:
    body = text.encode()
    headers = {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body))}
    begin(status, [*headers.items(), ("X-Content-Type-Options", "nosniff"), ("Cache-Control", "no-store")])
    return [body]
