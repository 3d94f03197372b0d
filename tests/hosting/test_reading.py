"""Traces in a real S3 server."""

import gzip
import json
import os
import pty
import random
import struct
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from kit import ROOT, wait_for
from store_kit import KEY_ID, SECRET, free_ports, request, trace

MB = 1_000_000


@pytest.mark.parametrize("scheme", ["s3", "gs"])
def test_a_bucket_gives_what_a_folder_gives(store, scheme):
    url, folder = store.url.replace("s3", scheme, 1), str(ROOT / "tests/fixtures/jax")
    store.run("upload", folder, url)
    for command in [["report"], ["show", "inputs"], ["show", "hlo-ops"]]:
        local = store.run(*command, folder, "--format", "json")
        assert store.run(*command, url, "--format", "json") == local.replace(folder, url)
    assert json.loads(store.run("diff", folder, url, "--format", "json"))["verdict"] == "same"
    assert store.run("convert", url, "--to", "nvtxt", "-o", "-") == store.run("convert", folder, "--to=nvtxt", "-o-")


def test_a_trace_beyond_the_first_page_of_a_listing_is_found(store):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: store.put(f"a/{number}.safetensors", b"weights"), range(1010)))
    store.put("z/trace.json", trace())
    assert store.kernels() == {"work": 3}
    assert sum("list-type" in path for _, path, _ in store.relay.requests) == 2
    assert not any("safetensors" in path for method, path, _ in store.relay.requests if "list-type" not in path)


def test_what_is_no_trace_is_not_downloaded(store):
    noise = random.Random(1).randbytes(2 * MB)
    records = b"".join(b'{"text": "%s"}\n' % noise[at : at + 50].hex().encode() for at in range(0, MB, 50))
    others = {
        "shard": noise,
        "shard.gz": gzip.compress(noise, 0),
        "data.jsonl": records,
        "d.gz": gzip.compress(records),
    }
    others["metrics.db"] = b"SQLite format 3\0" + noise
    for name, data in (others | {".git/trace.json": trace("hidden"), "no name": gzip.compress(trace())}).items():
        store.put(name.replace(" ", "%20"), data)
    assert store.kernels() == {"work": 3}
    assert all(0 < store.relay.bytes_of(name) < 200_000 for name in others)
    assert len(store.cached()) == 1
    assert "shard: not a trace" in store.run("report", f"{store.url}/shard", status=1)
    assert len(store.cached()) == 1


def capture(start_s):
    """An XSpace of 1 MB whose one event is called after the second at which it was recorded."""

    def varint(number):
        return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)

    def field(number, *parts):
        return bytes([number << 3 | 2]) + varint(sum(map(len, parts))) + b"".join(parts)

    def entry(number, key, name):
        return field(number, struct.pack("BB", 8, key), field(2, struct.pack("BB", 8, key), field(2, name)))

    line = field(3, field(2, b"main"), field(4, b"\x08\x01\x10\x01\x18\x64"))
    host = field(1, field(2, b"/host:CPU"), line, entry(4, 1, b"at-%d" % start_s), entry(4, 2, b"x" * MB))
    times = [field(6, bytes([8, key, 24]), varint((1_700_000_000 + start_s + key) * 10**9)) for key in (1, 2)]
    names = [entry(5, 1, b"profile_start_time"), entry(5, 2, b"profile_stop_time")]
    return host + field(1, field(2, b"Task Environment"), *names, *times)


def test_only_the_chosen_capture_is_downloaded(store):
    for name, start in [("old", 0), ("newest", 200), ("middle", 100)]:
        store.put(f"plugins/profile/{name}/host.xplane.pb", capture(start))
        store.put(f"plugins/profile/{name}/host.trace.json.gz", gzip.compress(trace()))

    def downloaded():
        names = ["old", "middle", "newest"]
        return [name for name in names if store.relay.bytes_of(f"{name}/host.xplane.pb") > MB]

    assert "at-200" in store.run("show", "events", store.url, "--format", "csv")
    assert downloaded() == ["newest"]
    assert "at-0" in store.run("show", "events", store.url, "--format", "csv", "--run", "old")
    assert downloaded() == ["old", "newest"]
    assert store.relay.bytes_of(".json.gz") == 0


def test_a_large_object_comes_in_parallel_ranges_and_shows_progress(store):
    store.put("trace.json", trace(events=500, size=10 * MB))
    together, is_shown = threading.Barrier(3, timeout=60), threading.Event()

    def hold(method, path, asked):
        if asked and asked != "bytes=0-8191":
            together.wait()
            is_shown.wait(60)

    store.relay.meddle = hold
    terminal, screen = pty.openpty()
    command = [store.binary, "show", "kernels", store.url, "--format", "json"]
    with subprocess.Popen(command, env=store.env | {"TERM": "xterm"}, stdout=subprocess.PIPE, stderr=screen) as process:
        os.close(screen)
        shown = b""
        while b"downloading" not in shown:
            shown += os.read(terminal, 4096)
        is_shown.set()
        assert json.load(process.stdout)["rows"][0]["count"] == 500
    os.close(terminal)
    assert not together.broken


def test_the_cache_is_private_and_notices_a_change(store):
    store.put("trace.json", trace("first"))
    assert store.kernels() == {"first": 3}
    assert [path.stat().st_mode & 0o777 for path in [store.cache / "objects", *store.cached()]] == [0o700, 0o600]
    store.relay.requests.clear()
    # A listing and a request for one object must agree on its version.
    assert store.kernels() == store.kernels(f"{store.url}/trace.json") == {"first": 3}
    assert store.relay.bytes_of("trace.json") == 0
    store.put("trace.json", trace("other"))
    assert store.kernels() == {"other": 3}


def test_the_cache_is_bounded_and_evicts_the_least_recently_used(store):
    for name, size in [("a", MB), ("b", MB), ("c", MB), ("huge", 3 * MB)]:
        store.put(name, trace(name, size=size))

    def is_fetched(name):
        store.relay.requests.clear()
        assert store.kernels(f"{store.url}/{name}", STEPLENS_CACHE_MB="2.5") == {name: 3}
        assert sum(path.stat().st_size for path in store.cached()) <= 2.5 * MB
        return store.relay.bytes_of(f"/{name}") > 0

    fetched = [is_fetched(name) for name in ["a", "b", "a", "c", "a", "huge", "c", "b"]]
    assert fetched == [True, True, False, True, False, True, False, True]


def test_processes_share_one_download_and_survive_a_killed_one(store):
    data, is_killed = trace(size=MB), threading.Event()
    store.put("trace.json", data)
    whole = f"bytes=0-{len(data) - 1}"
    waiting = []

    def hold(method, path, asked):
        if asked == whole:
            waiting.append(path)
            is_killed.wait(60)

    store.relay.meddle = hold
    with store.start("report", store.url) as victim:
        wait_for(lambda: waiting)
        others = [store.start("show", "kernels", store.url, "--format", "json") for _ in range(3)]
        wait_for(lambda: store.relay.bytes_of("trace.json") == 4 * 8192)
        victim.kill()
    is_killed.set()
    assert [json.loads(other.communicate()[0])["rows"][0]["count"] for other in others] == [3, 3, 3]
    assert len(waiting) == 2
    assert [path.read_bytes() for path in store.cached()] == [data]


def test_broken_replies_are_retried(store):
    store.put("trace.json", trace(events=500, size=MB))
    faults = ["cut", 503, "cut", 500]
    store.relay.meddle = lambda method, path, asked: faults.pop() if asked and faults else None
    assert store.kernels() == {"work": 500}
    assert not faults


def test_an_object_that_is_replaced_during_its_download_is_refused(store):
    store.put("trace.json", trace("first", size=6 * MB))

    def replace(method, path, asked):
        if asked.startswith(f"bytes={4 << 20}-"):
            wait_for(lambda: store.relay.bytes_of("trace.json") > 4 << 20)
            store.put("trace.json", trace("other", size=6 * MB))

    store.relay.meddle = replace
    assert "trace.json: the object changed while it was being read" in store.run("report", store.url, status=1)
    assert store.cached() == []


def test_each_fault_has_its_own_message(store):
    store.put("old/trace.json", trace())
    store.put("new/trace.json", trace(size=MB))

    def message(url=store.url, **env):
        errors = store.run("report", url, status=1, STEPLENS_STORE_RETRIES="1", **env)
        assert KEY_ID not in errors and SECRET not in errors
        return errors

    assert f"{store.url}: access denied: the store answered 403 SignatureDoesNotMatch" in message(
        AWS_SECRET_ACCESS_KEY="a-wrong-secret"
    )
    assert "trace.json: access denied: the store answered 403 AccessDenied" in message(AWS_ACCESS_KEY_ID="LISTER")
    assert f"{store.url}/typo: not found: the bucket has no object" in message(f"{store.url}/typo")
    assert "s3://absent/a: not found: there is no such bucket" in message("s3://absent/a")
    assert "the store cannot be reached" in message(AWS_ENDPOINT_URL=f"http://127.0.0.1:{free_ports(1)[0]}")
    assert "AWS_ENDPOINT_URL must be a URL" in message(AWS_ENDPOINT_URL="127.0.0.1:1")
    assert "AWS_ACCESS_KEY_ID has a line break" in message(AWS_ACCESS_KEY_ID=f"{KEY_ID}\n")
    # The older run must not stand in for the one that broke off.
    store.relay.meddle = lambda method, path, asked: "cut" if "/new/" in path and asked != "bytes=0-8191" else None
    assert "new/trace.json: the transfer was interrupted" in message()
    assert [path.stat().st_size for path in store.cached()] == [len(trace())]


@pytest.mark.parametrize("status", [400, 403, 404, 500])
def test_no_message_has_a_credential(store, status):
    store.relay.meddle = lambda *_: status
    env = {
        "AWS_SESSION_TOKEN": "hunter2-session",
        "GOOGLE_BEARER_TOKEN": "hunter2-bearer",
        "STEPLENS_STORE_RETRIES": "0",
    }
    for url in [store.url, "gs://logs/a", "az://logs/a?sv=1&sig=hunter2"]:
        for command in [["report", url], ["view", f"--logdir={url}"], ["show", "steps", "-", "-o", url]][
            status > 403 :
        ]:
            errors = store.run(*command, status=1, **env)
            assert url.split("?")[0] in errors or status == 400
            assert "hunter2" not in errors and KEY_ID not in errors
    assert any("sig=hunter2" in path for _, path, _ in store.relay.requests)


def test_credentials_in_a_url_are_refused_without_being_shown(store):
    for url in ["s3://ID:hunter2/x@logs/a", "s3://logs/a?X-Amz-Signature=hunter2", "https://localhost/a?sig=hunter2"]:
        assert "hunter2" not in store.run("report", url, status=1)
    assert "hunter2" not in store.run("show", "az://logs/a?sig=hunter2", status=2)
    key = '{"private_key": "hunter2", "disable_oauth": "hunter2"}'
    for name in ["GOOGLE_SERVICE_ACCOUNT_KEY", "GOOGLE_SERVICE_ACCOUNT"]:
        assert "hunter2" not in store.run("report", "gs://logs/a", status=1, **{name: key})
    assert store.relay.requests == []


def test_the_viewer_watches_a_bucket(store):
    store.put("code/train.py", b"print(1)\n")
    arguments = ["view", f"{store.url}/runs/", "--source", f"{store.url}/code", "--port", "0", "--no-open"]
    with store.start(*arguments) as viewer:
        try:
            port = int(viewer.stdout.readline().rstrip("/\n").rsplit(":", 1)[1])

            def api(route):
                return json.loads(request(port, "GET", f"/api/{route}")[2])

            assert api("runs")["runs"] == []
            store.put("runs/a/trace.json", trace())
            assert [run["name"] for run in wait_for(lambda: api("runs")["runs"])] == [f"{store.url}/runs/a"]
            assert api("tables/kernels")["rows"][0][:3] == ["work", "compute", 3]
            assert api("source?file=/job/train.py")["text"] == "print(1)\n"

            # Asking for an unknown run searches at once.
            store.relay.meddle = lambda *_: 403
            assert "no run is called" in api("report?run=absent")["error"]
            listing = api("runs")
            assert len(listing["runs"]) == 1 and "access denied" in listing["problems"][0]
        finally:
            viewer.kill()


def test_python_opens_a_url(store, installed):
    store.put("trace.json", trace())
    code = """
        import pathlib, sys, steplens
        for path in [sys.argv[1], pathlib.Path(sys.argv[1])]:
            print(steplens.open(path).table("kernels").to_pandas()["count"].sum())
        try:
            steplens.open(sys.argv[1] + "/typo").report()
        except steplens.InputError as error:
            print(error)
    """
    done = installed.run(code, store.url, env=store.env)
    assert done.stdout.startswith(f"3\n3\n{store.url}/typo: not found")


def test_a_cluster_reads_a_bucket(store, installed):
    store.run("upload", ROOT / "examples/ddp", store.url)
    code = """
        import json, multiprocessing, sys, steplens
        from concurrent.futures import ProcessPoolExecutor
        with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
            print(json.dumps(steplens.open(sys.argv[1], cluster=pool).report()))
    """
    found = json.loads(installed.run(code, store.url, env=store.env).stdout)
    assert found["ranks"] and found == json.loads(store.run("report", store.url, "--format", "json"))
