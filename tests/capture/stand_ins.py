"""Servers on loopback, for what no real job does on demand: a profiler that a test scripts, and a bucket."""

import hashlib
import http.server
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qs, unquote, urlsplit

import grpc
from google.protobuf import empty_pb2, unknown_fields


def fields(message):
    """A protobuf message by field numbers. A map's entries, which repeat, are in a list."""
    found = {}
    for field in unknown_fields.UnknownFieldSet(empty_pb2.Empty.FromString(message)):
        found.setdefault(field.field_number, []).append(field.data)
    return {number: values if number == 12 else values[0] for number, values in found.items()}


def options_of(request):
    options = fields(fields(request)[4])
    entries = map(fields, options.get(12, []))
    return options | {12: {entry[1].decode(): fields(entry[2]) for entry in entries}}


def reply_with(space):
    size, length = len(space), b""
    while size >= 128:
        size, length = size >> 7, length + bytes([size & 127 | 128])
    return b"\x42" + length + bytes([size]) + space


class Profiler:
    """Answers each method that it is given with `method(request, context)`, and keeps the requests."""

    def __init__(self, **methods):
        self.requests = []

        def handler(method):
            def answer(request, context):
                self.requests.append(request)
                return method(request, context)

            return grpc.unary_unary_rpc_method_handler(answer)

        handlers = {name: handler(method) for name, method in methods.items()}
        service = grpc.method_handlers_generic_handler("tensorflow.ProfilerService", handlers)
        self.server = grpc.server(ThreadPoolExecutor(4), [service])
        self.address = f"127.0.0.1:{self.server.add_insecure_port('127.0.0.1:0')}"
        self.file = self.address.replace(":", "_") + ".xplane.pb"
        self.server.start()

    def close(self):
        self.server.stop(0)


class Http(http.server.ThreadingHTTPServer):
    """Answers with the status, the headers and the body that `answer(request, body)` gives."""

    def __init__(self, answer):
        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                status, headers, body = answer(self, self.rfile.read(int(self.headers["Content-Length"] or 0)))
                self.send_response(status)
                for name, value in ({"Content-Length": len(body)} | headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(b"" if self.command == "HEAD" else body)

            do_HEAD = do_PUT = do_POST = do_DELETE = do_GET

            def log_message(self, *_):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        self.address = f"127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class Bucket(Http):
    """`gs://bucket`, as much of it as a capture uses, with its objects in `folder`."""

    def __init__(self, folder):
        super().__init__(self.answer)
        self.folder, self.takes_objects = folder / "bucket", True
        self.env = {"GOOGLE_BASE_URL": f"http://{self.address}", "GOOGLE_BEARER_TOKEN": "dummy"}
        self.env["STEPLENS_CACHE_DIR"] = str(folder / "cache")

    def answer(self, request, body):
        url = urlsplit(request.path)
        file, query = self.folder.parent / unquote(url.path).strip("/"), parse_qs(url.query)
        if "list-type" in query:
            return 200, {}, self.listing(query.get("prefix", [""])[0]).encode()
        if request.command in ("POST", "DELETE"):
            return 200, {}, b"<InitiateMultipartUploadResult><UploadId>1</UploadId></InitiateMultipartUploadResult>"
        if request.command == "PUT":
            if not self.takes_objects:
                return 403, {}, b""
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(body)
            return 200, {"ETag": tag(file)}, b""
        if not file.is_file():
            return 404, {}, b""
        whole, headers = file.read_bytes(), {"ETag": tag(file), "Last-Modified": "Thu, 01 Jan 2026 00:00:00 GMT"}
        if not request.headers["Range"]:
            return 200, headers, whole
        first, last = map(int, request.headers["Range"].removeprefix("bytes=").split("-"))
        part = whole[first : last + 1]
        return 206, headers | {"Content-Range": f"bytes {first}-{first + len(part) - 1}/{len(whole)}"}, part

    def listing(self, prefix):
        entries = (
            f"<Contents><Key>{file.relative_to(self.folder)}</Key><Size>{file.stat().st_size}</Size>"
            f"<ETag>{tag(file)}</ETag><LastModified>2026-01-01T00:00:00Z</LastModified></Contents>"
            for file in sorted((self.folder / prefix).rglob("*"))
            if file.is_file()
        )
        return f"<ListBucketResult>{''.join(entries)}</ListBucketResult>"


def tag(file):
    return f'"{hashlib.md5(file.read_bytes()).hexdigest()}"'
